import fastmetric as fm
from fastmetric.command import main


def test_info(capsys):
    assert main(["info"]) == 0
    assert f"back end: {fm.backend()}" in capsys.readouterr().out


def test_demo(capsys):
    assert main(["demo", "--rows", "200"]) == 0
    printed = capsys.readouterr().out
    assert "200 x 200" in printed
    assert "speed-up" in printed
