import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import fastmetric as fm
from tests.samples import assert_same, run_python

X = np.random.default_rng(0).normal(size=(90, 5))
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


@pytest.fixture
def old(tmp_path):
    """A result that was there before. Nothing may harm it."""
    path = tmp_path / "result.npy"
    np.save(path, X)
    yield path
    assert_same(np.load(path), X)


@pytest.mark.parametrize("output", [fm.cdist, fm.pdist])
@pytest.mark.parametrize("rows", [0, 1, 2, 90])
@pytest.mark.parametrize("part", [1, 5000, 10**6])
def test_a_path_gives_a_read_only_map(output, rows, part, backend, tmp_path, monkeypatch):
    monkeypatch.setattr("fastmetric.outputs.matrices.FILE_PART", part)
    result = output(X[:rows], out=tmp_path / "d.npy", dtype="f4")
    assert isinstance(result, np.memmap)
    assert not result.flags.writeable
    assert_same(np.load(tmp_path / "d.npy"), output(X[:rows], dtype="f4"))
    assert os.listdir(tmp_path) == ["d.npy"]


def test_maps_in_and_out(tmp_path, small_cells):
    np.save(tmp_path / "x.npy", X.astype("f4"))
    x = np.load(tmp_path / "x.npy", mmap_mode="r")
    out = np.lib.format.open_memmap(tmp_path / "d.npy", "w+", float, (90, 90))
    assert fm.cdist(x, out=out) is out
    assert_same(np.asarray(out), fm.cdist(X.astype("f4")))


@posix
def test_replacing_keeps_the_mode_and_the_link(tmp_path):
    (tmp_path / "real.npy").touch(0o600)
    (tmp_path / "link.npy").symlink_to("real.npy")
    fm.pdist(X, out=str(tmp_path / "link.npy"))
    assert (tmp_path / "real.npy").stat().st_mode & 0o777 == 0o600
    assert_same(np.load(tmp_path / "real.npy"), fm.pdist(X))


def test_refuses_a_wrong_path(old):
    with pytest.raises(ValueError, match=r"\.npy"):
        fm.pdist(X, out=old.with_suffix(".csv"))
    with pytest.raises(ValueError, match="file of an input"):
        fm.pdist(np.load(old, mmap_mode="r"), out=old)
    with pytest.raises(FileNotFoundError):
        fm.pdist(X, out=old.parent / "nowhere" / "d.npy")


def test_too_little_disk_is_refused_before_any_work(old, monkeypatch):
    usage = shutil.disk_usage(old.parent)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(OSError, match="of disk is free"):
        fm.pdist(X, lambda u, v: 1 // 0, out=old)


@posix
def test_a_write_that_fails_midway_is_an_os_error(old):
    code = f"""
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
        try:
            fm.cdist(np.eye(100), out={str(old)!r})
        except OSError:
            print("refused")
    """
    assert run_python(code) == "refused"
    assert os.listdir(old.parent) == [old.name]


@posix
@pytest.mark.parametrize("signal", ["SIGINT", "SIGKILL"])
def test_a_signal_leaves_the_old_file(signal, old):
    code = (
        "import os, signal, fastmetric as fm\n"
        f"kill = lambda u, v: os.kill(os.getpid(), signal.{signal})\n"
        f"fm.pdist([[0], [1]], kill, out={str(old)!r})"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode != 0
    assert len(os.listdir(old.parent)) == 1 + (signal == "SIGKILL")


@pytest.mark.large
@pytest.mark.parametrize(("output", "n"), [(fm.cdist, 46_341), (fm.pdist, 65_537)])
def test_entries_past_two_to_the_31(output, n):
    bits = fm.Bits.from_ints(np.random.default_rng(0).integers(2**63, size=n))
    values = output(bits, metric="hamming_count", dtype=np.uint8).ravel()
    assert len(values) > 2**31
    tail = output(bits[-200:], metric="hamming_count", dtype=np.uint8)
    tail = tail[-1] if tail.ndim == 2 else tail
    assert_same(values[-len(tail) :], tail)
