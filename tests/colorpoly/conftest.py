import json
import sys

import pytest

from colorpoly.cli import main
from colorpoly.sessions import simulate_rows


@pytest.fixture
def rows():
    return list(simulate_rows(12, seed=3, unusable=0))


@pytest.fixture
def saved(tmp_path):
    """Save rows, or bytes, as a file."""

    def save(content, name="sessions.json"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return tmp_path / name

    return save


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Run `colorpoly` in this process, which has already paid for the imports: (exit code, all output)."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["colorpoly", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run
