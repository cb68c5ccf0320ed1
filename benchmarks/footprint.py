"""The time and peak memory of a whole command."""

import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

COLORPOLY = (sys.executable, "-m", "colorpoly")


@dataclass(frozen=True)
class Footprint:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:7.2f} s {self.megabytes:7,.0f} MB"


def footprint(*command: object) -> Footprint:
    """Memory is the resident size of the process and its children together, sampled as it runs."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([*map(str, command)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.02 if time.perf_counter() - started < 5 else 0.1)
    if process.returncode:
        sys.exit(f"failed: {command}")
    return Footprint(time.perf_counter() - started, peak / 1e6)
