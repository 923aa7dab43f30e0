import numpy as np
import pytest

import fastmetric as fm
from fastmetric.command import main
from tests.samples import assert_same


def test_info(capsys):
    assert main(["info"]) == 0
    assert f"back end: {fm.backend()}" in capsys.readouterr().out


def test_demo(capsys):
    assert main(["demo", "--rows", "200"]) == 0
    printed = capsys.readouterr().out
    assert "200 x 200" in printed
    assert "speed-up" in printed


def test_matrix(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, w = np.random.default_rng(0).random((7, 3)), np.arange(3)
    for name, array in {"x": x, "y": x[:2], "w": w}.items():
        np.save(name, array)
    assert main("matrix x.npy y.npy -m minkowski -p p=3 -p w=w.npy -o d.npy".split()) == 0
    assert_same(np.load("d.npy"), fm.cdist(x, x[:2], "minkowski", p=3, w=w))
    assert main("matrix x.npy --condensed --dtype float32 -o d.npy".split()) == 0
    assert_same(np.load("d.npy"), fm.pdist(x, dtype="f4"))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_bytes(path.read_bytes()[:-9]),
        lambda path: path.write_bytes(path.read_bytes()[:30]),
        lambda path: path.write_bytes(path.read_bytes().replace(b"}", b"(")),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_text("1,2\n3,4\n"),
        lambda path: np.save(path, np.array([[{}]])),
        lambda path: path.unlink(),
    ],
)
def test_a_bad_file_is_one_line(spoil, tmp_path, capsys):
    np.save(tmp_path / "x.npy", np.eye(3))
    spoil(tmp_path / "x.npy")
    assert main(["matrix", str(tmp_path / "x.npy"), "-o", str(tmp_path / "d.npy")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "x.npy" in line
    assert not (tmp_path / "d.npy").exists()


def test_a_digit_as_the_missing_symbol_of_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x", [["a", "0"], ["a", "b"]])
    assert main("matrix x.npy --condensed -m hamming -p missing=0 -o d.npy".split()) == 0
    assert np.load("d.npy") == 0
