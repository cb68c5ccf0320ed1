"""How `audit leakage` does on labelled scripts, and what it costs: python -m benchmarks.scripts FOLDER

FOLDER/labels.json maps each script's path to {"label": "honest" or "leaky", "cwd": the folder to run it in}.
"""

import argparse
import ast
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from audit.checks.leakage.script.program import read_program

OUTCOMES = ("fail", "warn", "warn and incomplete", "incomplete", "pass", "error")


def timed(command, folder):
    started = time.perf_counter()
    environment = os.environ | {"MPLBACKEND": "Agg", "PLOTLY_RENDERER": "json"}
    done = subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    return done, time.perf_counter() - started


def own_seconds(root, name, cwd):
    """In a copy, since the script may write. A notebook's cells run as one script, without Jupyter."""
    with tempfile.TemporaryDirectory() as copy:
        top = Path(name).parts[0]
        shutil.copytree(root / top, Path(copy, top))
        script = Path(copy, name)
        if script.suffix == ".ipynb":
            cells = (ast.unparse(part.parse(name)) for part in read_program(script))
            (script := script.with_name("cells.py")).write_text("\n".join(["display = print", *cells]))
        done, seconds = timed([sys.executable, script], Path(copy, cwd))
    return None if done.returncode else seconds


def outcome(done):
    if done.returncode == 2:
        return "error"
    report = json.loads(done.stdout)
    warns = any(result.get("findings") for result in report["results"])
    if warns and report["verdict"] != "fail":
        return "warn" if report["verdict"] == "pass" else "warn and incomplete"
    return report["verdict"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    root, tally, ratios = parser.parse_args().folder.resolve(), Counter(), []
    for name, entry in json.loads((root / "labels.json").read_text()).items():
        done, seconds = timed(
            [sys.executable, "-m", "audit", "leakage", root / name, "--json", "-"], root / entry["cwd"]
        )
        tally[entry["label"], outcome(done)] += 1
        if own := own_seconds(root, name, entry["cwd"]):
            ratios.append(seconds / own)
        print(name, entry["label"], outcome(done), f"{seconds:.1f} s beside {own or 0:.1f} s", flush=True)
    print("| Label | Scripts | Fail | Warn | Warn, and incomplete | Incomplete | Pass | No verdict |")
    print(f"{'|---' * 8}|")
    for label in ("leaky", "honest"):
        counts = [tally[label, one] for one in OUTCOMES]
        print(f"| {label.title()} | {sum(counts)} | {' | '.join(map(str, counts))} |")
    print(
        f"Time beside the script's own, over {len(ratios)}: median {statistics.median(ratios):.1f}, "
        f"most {max(ratios):.1f}"
    )


if __name__ == "__main__":
    main()
