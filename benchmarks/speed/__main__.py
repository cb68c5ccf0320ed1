"""Prints the manual's tables of speed and memory: python -m benchmarks.speed"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.footprint import footprint
from benchmarks.speed.inputs import input_folder
from benchmarks.speed.works import BOTH_PREDICT, DEEPCHECKS, FEATURES, GOALS, RELEASED, SPOT_CHECK

HERE = Path(__file__).parent
# A fault or an incomplete run is a verdict too.
VERDICTS = (0, 1, 3)
MOST_RUNS = 5
# By table, the seconds after which a work and its yardstick are not run again.
TABLES = {"goals": (GOALS, 40), "features": (FEATURES, 5)}
TIME_A_CALL = """{setup}
import audit, time
started = time.perf_counter()
{call}
print(time.perf_counter() - started)
"""


def install(folder, commit=None):
    """Installs a commit, or else the checkout, as users get it. Returns the environment that runs it."""
    source, packages = folder / "source", folder / "packages"
    subprocess.run(["git", "clone", "--quiet", HERE.parents[1], source], check=True)
    if commit:
        subprocess.run(["git", "-C", source, "checkout", "--quiet", commit], check=True)
    else:
        for package in ("audit", "colorpoly"):
            shutil.rmtree(source / package)
            shutil.copytree(HERE.parents[1] / package, source / package)
    footprint(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        packages,
        source,
    )
    if commit:
        # Without this, 7b5c0cc now and then crashes as two threads load these at once.
        (packages / "sitecustomize.py").write_text("import sysconfig; sysconfig.get_config_vars()")
    return os.environ | {
        "PYTHONPATH": os.pathsep.join([str(packages), str(HERE)]),
        "ORT_DISABLE_TELEMETRY": "1",
    }


def command_seconds(command, **options):
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode not in VERDICTS or "Traceback" in done.stderr:
        sys.exit(f"failed: {command}\n{done.stderr}")
    return time.perf_counter() - started


def call_seconds(setup, call, python=sys.executable, **options):
    program = TIME_A_CALL.format(setup=setup, call=call)
    done = subprocess.run([python, "-c", program], capture_output=True, text=True, **options)
    return sys.exit(f"failed: {call}\n{done.stderr}") if done.returncode else float(done.stdout.split()[-1])


def in_turn(seconds, *timers):
    """The first timer's median, and its median ratio to the second. A busy moment slows both alike."""
    pairs, deadline = [], time.perf_counter() + seconds
    while len(pairs) < MOST_RUNS and (not pairs or time.perf_counter() < deadline):
        pairs.append([timer() for timer in timers])
    return statistics.median(new for new, _ in pairs), statistics.median(new / old for new, old in pairs)


def measure(work, folder, installs, patience, deepchecks):
    """The cells of one line: the command's time, ratio and memory, and the call's time and ratio."""
    command = other_command = [sys.executable, "-m", *work.command.split()]
    setup, other_call, other_setup, other_python = work.setup, work.call, None, sys.executable
    if work.old_program:
        other_command = [sys.executable, "-c", work.old_program]
    if work.beside == SPOT_CHECK:
        module, model = work.spot_check
        other_command = [sys.executable, HERE / f"{module}.py", "model.onnx", model, "rows.csv"]
        setup, other_call = (
            f"{setup}from {module} import spot_check",
            "spot_check('model.onnx', booster, rows)",
        )
    if work.beside == BOTH_PREDICT:
        other_command = [sys.executable, HERE / "both_predict.py", "old.txt", "model.txt", "rows.csv"]
        setup, other_call = (
            f"{setup}from both_predict import both_predict",
            "both_predict(old, booster, rows)",
        )
    if work.beside == DEEPCHECKS:
        other_command, other_python = (
            [deepchecks, HERE / "by_deepchecks.py", "train.csv", "test.csv"],
            deepchecks,
        )
        other_setup, other_call = (
            f"{setup}from by_deepchecks import by_deepchecks",
            "by_deepchecks(train, test)",
        )
    new, old = ({"cwd": folder, "env": installs[name]} for name in (None, RELEASED))
    # Sampling memory takes time, so it has a run of its own. That also warms the disk's cache.
    megabytes = footprint(*command, exit_codes=VERDICTS, **new).megabytes
    seconds, ratio = in_turn(
        patience, lambda: command_seconds(command, **new), lambda: command_seconds(other_command, **old)
    )
    cells = [
        f"{seconds:.2f} s",
        f"{ratio:.2f}" + (f" (goal {work.goal})" if work.goal else ""),
        f"{megabytes:,.0f} MB",
    ]
    if not work.call:
        return [*cells, "", ""]
    seconds, ratio = in_turn(
        patience,
        lambda: call_seconds(setup, work.call, **new),
        lambda: call_seconds(other_setup or setup, other_call, other_python, **old),
    )
    return [*cells, f"{seconds:.2f} s", f"{ratio:.2f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=Path, help="a folder in which to keep the inputs for the next run")
    parser.add_argument(
        "--only",
        nargs="+",
        default=[""],
        help='the lines whose work, input or table ("goals") has such a text',
    )
    parser.add_argument(
        "--deepchecks", help="a Python that has deepchecks; without it, its lines are left out"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        installs = {
            commit: install(Path(scratch, commit or "checkout"), commit) for commit in (None, RELEASED)
        }
        root = (arguments.inputs or Path(scratch, "inputs")).resolve()
        for table, (works, patience) in TABLES.items():
            print(
                "\n| Work | Input | Beside | Command | Ratio | Memory | Python call | Ratio |\n"
                + "|---" * 8
                + "|"
            )
            for work, name in [(one, name) for one in works for name in one.inputs]:
                if work.beside == DEEPCHECKS and not arguments.deepchecks:
                    continue
                if any(text in f"{table} {work.title} {name}" for text in arguments.only):
                    cells = measure(work, input_folder(root, name), installs, patience, arguments.deepchecks)
                    print(f"| {' | '.join([work.title, name, work.beside, *cells])} |", flush=True)


if __name__ == "__main__":
    main()
