"""The gate and the walker beside their yardsticks: python -m benchmarks.gate RELEASE [LIVE_EXPORT]"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import deno
import numpy as np
from jsonschema import Draft202012Validator

from audit.checks.survey.batch import verification_rows
from audit.io.schemas import published_schema
from benchmarks.footprint import footprint
from tests.campaign import foreign

BIN = Path(sys.executable).parent
RUNS = 5
TIME_WALKERS = """
const { sources, trees, rows } = await new Response(Deno.stdin.readable).json();
globalThis.window = globalThis;
const runs = sources.map((source) => {
  (0, eval)(source);
  return new Function("walker", "model", "rows", `return () => { // ${source.length}
    const started = performance.now();
    for (const row of rows) walker.score(model, row);
    return (performance.now() - started) / rows.length;
  }`)(TreeWalker, JSON.parse(trees), rows);
});
console.log(JSON.stringify(Array.from({ length: 21 }, () => runs.map((run) => run()))));
"""


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def command(name, *arguments):
    return lambda: subprocess.run([BIN / name, *arguments], check=True, stdout=subprocess.DEVNULL)


def in_turn(*works, runs=RUNS):
    """Medians, with the runs interleaved so that a busy moment slows all alike."""
    times = [[seconds(work) for work in works] for _ in range(runs)]
    return map(statistics.median, zip(*times, strict=True))


def gate_beside_jsonschema(release):
    validator = Draft202012Validator(published_schema("trees"))
    documents = [json.loads(path.read_bytes()) for path in release.glob("*_trees.json")]
    gate, stock = in_turn(
        command("audit", "check", release), lambda: [validator.validate(d) for d in documents]
    )
    print(f"audit check {gate:.1f} s; stock jsonschema on the tree files {stock:.1f} s; {gate / stock:.2f}x")
    print(f"its footprint: {footprint(BIN / 'audit', 'check', release)}")


def walker_beside_plain_loop(release):
    batch = json.loads((release / "evidence/verification.json").read_bytes())
    for head in ("gender", "age", "mood"):
        rows = np.tile(verification_rows(batch, head), (10, 1))
        job = {
            "sources": [(release / "tree_walker.js").read_text(), foreign.WALKER],
            "trees": (release / f"{head}_trees.json").read_text(),
            "rows": rows.tolist(),
        }
        times = subprocess.check_output(
            [deno.find_deno_bin(), "eval", TIME_WALKERS], input=json.dumps(job).encode()
        )
        mine, theirs = np.median(json.loads(times), axis=0)
        print(f"walker, {head}: {mine:.3f} ms; plain loop {theirs:.3f} ms; {mine / theirs:.2f}x")


def foreign_head(folder):
    with tempfile.TemporaryDirectory() as scratch:
        walker = Path(scratch) / "walker.js"
        walker.write_text(foreign.WALKER)
        flags = ("--booster", f"gender={folder / 'gender_model.txt'}", "--walker", walker)
        (taken,) = in_turn(command("audit", "check", folder / "models-js", *flags))
    print(f"audit check on another exporter's full-size model {taken:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="a full-size trained release, with its data in place")
    parser.add_argument("live_export", type=Path, nargs="?", help="holds gender_model.txt and models-js/")
    arguments = parser.parse_args()
    gate_beside_jsonschema(arguments.release)
    if arguments.live_export:
        foreign_head(arguments.live_export)
    walker_beside_plain_loop(arguments.release)
    for name, taken in zip(
        ("audit", "colorpoly"),
        in_turn(command("audit", "--help"), command("colorpoly", "--help")),
        strict=True,
    ):
        print(f"{name} --help {taken:.2f} s")


if __name__ == "__main__":
    main()
