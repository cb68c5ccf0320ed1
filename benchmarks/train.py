"""`colorpoly train` beside its six bare LightGBM fits on two threads: python -m benchmarks.train"""

import argparse
import tempfile
import time
from pathlib import Path

import lightgbm

from benchmarks.footprint import COLORPOLY, footprint
from colorpoly.sessions import write_simulated
from colorpoly.sessions.simulate import FULL_SIZE
from colorpoly.training import Settings, load_training_data
from colorpoly.training.encode import encode
from colorpoly.training.plan import plan_release
from colorpoly.training.settings import LIGHTGBM


def bare_fits(sessions: Path, settings: Settings) -> float:
    """Seconds inside LightGBM, on the matrices that `train` uses."""
    data, seconds = load_training_data(sessions), 0.0
    for fold in plan_release(data, settings):
        dataset = lightgbm.Dataset(
            encode(data, fold).training_matrix(data), data.target(fold.head.name, fold.fit)
        )
        parameters = {**LIGHTGBM, "objective": fold.head.objective, "num_threads": 2}
        started = time.perf_counter()
        lightgbm.train(parameters, dataset, settings.trees_for(fold.head), keep_training_booster=True)
        seconds += time.perf_counter() - started
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=FULL_SIZE, help="usable simulated sessions")
    parser.add_argument("--trees", type=int, help="in each head, instead of the full number")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sessions, release = Path(folder, "sessions.json"), Path(folder, "models-js")
        write_simulated(sessions, options.count)
        trees = ["--trees", options.trees] if options.trees else []
        whole = footprint(*COLORPOLY, "train", sessions, "--out", release, "--jobs", 2, *trees)
        bare = bare_fits(sessions, Settings(trees=options.trees))
        print(f"{options.count:,} simulated sessions, {options.trees or 'all'} trees")
        print(f"colorpoly train, two fits at once {whole}")
        print(f"six bare fits, two threads each   {bare:7.2f} s")
        print(f"ratio                             {whole.seconds / bare:7.2f}")
        for path in sorted(release.glob("*_trees.json")):
            print(f"{path.name:<33} {path.stat().st_size / 1e6:7.2f} MB")


if __name__ == "__main__":
    main()
