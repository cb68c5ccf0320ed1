"""Sessions at full size and at ten times that, and `colorpoly --help`: python -m benchmarks.features"""

import argparse
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

from benchmarks.footprint import COLORPOLY, footprint
from colorpoly.buckets import discrete_deltas, smooth_deltas
from colorpoly.features import extract_features
from colorpoly.sessions import read_sessions, select_usable, write_simulated
from colorpoly.sessions.simulate import FULL_SIZE

FEW_TREES = 5


def report(label: str, work: Callable[[], object]) -> None:
    print(f"  {label:<30}{min(timeit.repeat(work, number=1, repeat=3)):7.2f} s")


def one_size(count: int, folder: Path) -> None:
    path, release = folder / "sessions.json", folder / "models-js"
    write_simulated(path, count)
    sessions = read_sessions(path)
    usable = sessions.take(select_usable(sessions).rows)
    print(
        f"{count:,} usable simulated sessions in {len(sessions):,} rows, {path.stat().st_size / 1e6:.0f} MB"
    )
    report("read_sessions", lambda: read_sessions(path))
    report("extract_features", lambda: extract_features(usable))
    report("both deltas", lambda: (discrete_deltas(usable), smooth_deltas(usable)))
    for label, arguments in {
        "colorpoly features": ("features", path, "--out", folder / "features.npy"),
        f"colorpoly train --trees {FEW_TREES}": ("train", path, "--out", release, "--trees", FEW_TREES),
        "colorpoly score": ("score", release, path, "--out", folder / "scores.csv"),
    }.items():
        print(f"  {label:<30}{footprint(*COLORPOLY, *arguments)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=FULL_SIZE, help="the smaller number of usable sessions")
    count = parser.parse_args().count
    print("Functions and --help are the best of three runs; commands run once, process start included.")
    report(
        "colorpoly --help", lambda: subprocess.run([*COLORPOLY, "--help"], capture_output=True, check=True)
    )
    for size in (count, 10 * count):
        with tempfile.TemporaryDirectory() as folder:
            one_size(size, Path(folder))


if __name__ == "__main__":
    main()
