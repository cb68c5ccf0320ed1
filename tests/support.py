"""What every test may need: the installed commands, outside programs and the shared data."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"
BIN = Path(sys.executable).parent


def run(command, *arguments, **options):
    """Run `colorpoly` or `audit` as a user would."""
    return subprocess.run(
        [BIN / command, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )


def program(name):
    """The path of an outside program. CI installs them all, so there a missing one is a failure."""
    path = shutil.which(name)
    if path is None:
        stop = pytest.fail if os.environ.get("REQUIRE_PROGRAMS") else pytest.skip
        stop(f"{name} is not installed")
    return path


def shared(name):
    """A file of the data set that may not be copied into the project."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"{name} is not beside the checkout")
    return path
