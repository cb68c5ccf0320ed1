"""The time and peak memory of a whole command."""

import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

AUDIT = (sys.executable, "-m", "audit")
COLORPOLY = (sys.executable, "-m", "colorpoly")
SAMPLE_SECONDS = 0.02


@dataclass(frozen=True)
class Footprint:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:7.2f} s {self.megabytes:7,.0f} MB"


def footprint(*command, exit_codes=(0,), **options) -> Footprint:
    """Memory is the resident size of the process and its children together, sampled as it runs."""
    started, peak, children = time.perf_counter(), 0, set()
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen([*map(str, command)], stdout=output, stderr=output, **options)
        while process.poll() is None:
            with suppress(psutil.Error):
                # A child that is just starting shows its parent's memory, so it counts from the next look.
                known, children = children, set(process.children(recursive=True))
                peak = max(peak, sum(member.memory_info().rss for member in (process, *known & children)))
            time.sleep(SAMPLE_SECONDS)
        if process.returncode not in exit_codes:
            output.seek(0)
            sys.exit(f"failed: {command}\n{output.read()}")
    return Footprint(time.perf_counter() - started, peak / 1e6)
