from typing import NamedTuple

import pytest

from peakzoom.cli import main


class CommandResult(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def peakzoom(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty directory; it must end with the given status."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, status=0):
        try:
            exit_status = main([*line.split(), *map(str, more)])
        except SystemExit as stop:
            exit_status = stop.code
        result = CommandResult(exit_status, *capsys.readouterr())
        assert exit_status == status, result
        return result

    return run
