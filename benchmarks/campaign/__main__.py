"""The fault campaign: python -m benchmarks.campaign [--places N]. Needs Node. Exits 1 if the gate errs."""

import argparse
import math
import os
import sys
from concurrent.futures import ProcessPoolExecutor

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

import numpy as np

from benchmarks.campaign.usual_checks import NAMES, usual_checks
from tests.campaign.harmless import HARMLESS
from tests.campaign.kinds import FAULTS, planted

# The usual checks look only at trees and walkers, so they are compared with the gate only there.
COMPARED = ("Tree JSON", "Walker")


def alarms(name, seed, is_fault, is_compared):
    """The gate's, then each usual check's. Incomplete counts against the gate either way."""
    with planted(name, seed) as site:
        verdict = site.audit().verdict
        if verdict != ("fail" if is_fault else "pass"):
            print(f"WRONG: {name}, seed {seed}: {verdict}", file=sys.stderr, flush=True)
        by_gate = verdict == "fail" if is_fault else verdict != "pass"
        return (by_gate, *usual_checks(site)) if is_compared else (by_gate,)


def line(title, kinds, outcomes):
    counts = [f"{count:,} ({100 * count // len(outcomes)}%)" for count in np.sum(outcomes, axis=0)]
    counts += [""] * (1 + len(NAMES) - len(counts))
    print(f"| {title} | {kinds} | {len(outcomes):,} | {' | '.join(counts)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--places", type=int, default=4, help="seeds for each kind of fault")
    places = parser.parse_args().places
    n_kinds = sum(map(len, FAULTS.values()))
    print(f"| Planted in | Kinds | Cases | The gate | {' | '.join(NAMES)} |\n{'|---' * 7}|")
    with ProcessPoolExecutor() as pool:

        def run(changes, seeds, is_fault, is_compared=False):
            cases = [
                (change.name, seed, is_fault, is_compared) for seed in range(seeds) for change in changes
            ]
            return list(pool.map(alarms, *zip(*cases, strict=True)))

        caught = []
        for title, changes in FAULTS.items():
            outcomes = run(changes, places, True, title in COMPARED)
            line(title, len(changes), outcomes)
            caught += [outcome[:1] for outcome in outcomes]
        line("**All faults caught**", n_kinds, caught)
        false_alarms = run(HARMLESS, math.ceil(places * n_kinds / len(HARMLESS)), False)
        line("**False alarms on harmless changes**", len(HARMLESS), false_alarms)
    sys.exit(not all(gate for gate, *_ in caught) or any(gate for gate, *_ in false_alarms))


if __name__ == "__main__":
    main()
