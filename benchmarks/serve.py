"""Submissions from many clients, with the service killed half-way: python -m benchmarks.serve"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.support.machine import FIXTURES
from tests.support.service import lost_answers, submit_through_a_kill


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--clients", type=int, default=16)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder, "survey.db")
        load = submit_through_a_kill(FIXTURES / "models-js", database, options.count, options.clients)
        lost = lost_answers(load, database)
    median, high, highest = 1000 * np.percentile(load.latencies, [50, 95, 99])
    print(f"{len(load.acknowledged):,} simulated submissions from {options.clients} clients on loopback")
    print(
        f"{len(load.interrupted)} interrupted by the kill and sent again; {len(lost)} acknowledged and lost"
    )
    print(f"{len(load.acknowledged) / load.seconds:.0f} requests a second")
    print(f"latency: median {median:.0f} ms, 95th percentile {high:.0f} ms, 99th {highest:.0f} ms")
    sys.exit(bool(lost))


if __name__ == "__main__":
    main()
