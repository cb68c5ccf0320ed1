"""The walker beside a plain loop, on a trained release: python -m benchmarks.walker RELEASE"""

import json
import subprocess
import sys
from pathlib import Path

import deno
import numpy as np

from audit.checks.survey.batch import verification_rows
from tests.campaign import foreign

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


if __name__ == "__main__":
    walker_beside_plain_loop(Path(sys.argv[1]))
