"""Time and memory at ten times the size, and refusals past each limit: python -m benchmarks.scale"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np

from benchmarks.footprint import AUDIT, COLORPOLY, footprint
from colorpoly.sessions import read_sessions, write_simulated
from tests.campaign.booster_text import booster_text
from tests.campaign.pipeline import Pipeline

MEMORY_CAP, SECONDS_CAP = 3 * 2**30, 30


def bushy(random, n_columns, depth):
    if depth == 0:
        return float(random.normal())
    return (
        int(random.integers(n_columns)),
        float(random.normal()),
        *(bushy(random, n_columns, depth - 1) for _ in "lr"),
    )


def chain(random, depth):
    tree = 0.0
    for level in range(depth):
        tree = (level % 50, float(level), tree, float(random.normal()))
    return tree


def models(folder):
    random = np.random.default_rng(0)
    shapes = {
        "trees of 32 leaves": (1000, lambda size: ([bushy(random, 100, 5) for _ in range(size)], 100)),
        "levels in one tree": (500, lambda size: ([chain(random, size)], 50)),
        "columns, 500 trees": (500, lambda size: ([bushy(random, size, 5) for _ in range(500)], size)),
    }
    for title, (base, make) in shapes.items():
        for size in (base, 10 * base):
            (folder / "model.txt").write_text(booster_text(*make(size)))
            export = footprint(*COLORPOLY, "export", folder / "model.txt", "--out", folder / "out")
            print(
                f"{size:7,} {title:20} export {export}   audit {footprint(*AUDIT, 'check', folder / 'out')}"
            )


def sessions(folder):
    for size in (6710, 67100):
        write_simulated(folder / "sessions.json", size)
        train = footprint(
            *COLORPOLY, "train", folder / "sessions.json", "--out", folder / "trained", "--trees", 5
        )
        audit = footprint(*AUDIT, "check", folder / "trained")
        print(f"{size:7,} {'sessions, 5 trees':20} train  {train}   audit {audit}")


def folds(folder):
    write_simulated(folder / "sessions.json", 6710, unusable=0)
    pipeline = Pipeline(read_sessions(folder / "sessions.json"))
    for size in (50, 500):
        entries = pipeline.folds(np.arange(6710), np.random.default_rng(0), size)
        (folder / "folds.json").write_text(json.dumps({"format_version": 1, "folds": entries}))
        audit = footprint(*AUDIT, "folds", folder / "folds.json", "--sessions", folder / "sessions.json")
        print(f"{size:7,} {'folds':20} {'':27}  audit {audit}")


def refusals(folder):
    trees, booster = folder / "m_trees.json", ("--booster", f"m={folder / 'm.txt'}")
    (folder / "m.txt").write_text(booster_text([1.0], 1))
    for name in ("rows.csv", "served.csv"):
        (folder / name).write_text("f0\n" + "1\n" * 1_100_000)
    with zipfile.ZipFile(folder / "bomb.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("girly_grid.npy", bytes(2**30))
    opening = '{"objective": "regression", "n_features": 1, "trees": [[-1, 1, 0, 0'
    cases = {
        "file size": (lambda: (trees.touch(), os.truncate(trees, 2**33)), ("--select", "schema")),
        "nesting": (lambda: trees.write_text("[" * 10**8), ("--select", "schema")),
        "nodes": (
            lambda: trees.write_text(opening + ",-1,1,0,0" * 10**7 + "]]}"),
            ("--select", "structure.trees"),
        ),
        "rows": (
            lambda: trees.write_text(opening + "]]}"),
            (
                *booster,
                "--rows",
                f"m={folder / 'rows.csv'}",
                "--served-rows",
                f"m={folder / 'served.csv'}",
                "--select",
                "skew",
            ),
        ),
        "unpacked size": (lambda: None, ("--grids", folder / "bomb.npz", "--select", "property.grids")),
    }
    for limit, (prepare, flags) in cases.items():
        prepare()
        started = time.perf_counter()
        done = subprocess.run(
            [*AUDIT, "check", folder, *flags],
            capture_output=True,
            text=True,
            timeout=SECONDS_CAP,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
        )
        if "the limit of" not in " ".join((done.stdout + done.stderr).split()):
            sys.exit(f"not refused by its limit: {limit}\n{done.stdout}{done.stderr}")
        print(f"past the limit on {limit}: refused in {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    for part in (models, sessions, folds, refusals):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
