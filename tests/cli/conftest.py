from typing import NamedTuple

import pytest

from biasvar.cli import main


class Ended(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def biasvar(tmp_path, monkeypatch, capsys):
    """Run a command in an empty directory, on a terminal of 80 columns."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def command(line):
        ended = Ended(main(line.split()), *capsys.readouterr())
        assert "Traceback" not in ended.err
        return ended

    return command


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("biasvar.plot.suitable", lambda result: {})
