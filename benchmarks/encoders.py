"""What the gate finds in real encoders: python -m benchmarks.encoders [--seeds N]

With --seeds, it instead runs each on that many tables, and counts the verdicts.
"""

import argparse
import os
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version

from tests.campaign.encoders import ENCODERS, table_row, verdict

LIBRARIES = ("scikit-learn", "category_encoders", "feature-engine", "pandas")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--honest", action="store_true", help="leave out the encoders that leak")
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    titles = [title for title, (*_, leaks) in ENCODERS.items() if not (leaks and arguments.honest)]
    with ProcessPoolExecutor() as pool:
        if not arguments.seeds:
            print(
                f"| Encoder ({', '.join(f'{name} {version(name)}' for name in LIBRARIES)}) | The gate "
                "|\n|---|---|"
            )
            print(*pool.map(table_row, titles), sep="\n")
        for title in titles if arguments.seeds else ():
            print(
                title,
                dict(Counter(pool.map(verdict, [title] * arguments.seeds, range(arguments.seeds)))),
                flush=True,
            )


if __name__ == "__main__":
    main()
