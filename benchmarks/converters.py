"""What the gate finds in real converters' output: python -m benchmarks.converters"""

import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.campaign import libraries
from tests.campaign.converters import CONVERTERS, KINDS, audited, outcome


def table():
    names = [f"{name} {version(name)}" for name in CONVERTERS]
    lines = [f"| LightGBM {version('lightgbm')} | {' | '.join(names)} |", "|---" * (len(names) + 1) + "|"]
    for flavour, title in KINDS.items():
        with tempfile.TemporaryDirectory() as folder:
            cells = [outcome(audited(name, flavour, Path(folder))) for name in CONVERTERS]
        lines.append(f"| {title} | {' | '.join(cells)} |")
    return "\n".join(lines)


def other_table(library):
    """The same for XGBoost, scikit-learn or CatBoost."""
    converters = libraries.CONVERTERS[library]
    names = [f"{name} {version(name)}" for name in converters]
    lines = [
        f"| {library} {libraries.VERSIONS[library]} | {' | '.join(names)} |",
        "|---" * (len(names) + 1) + "|",
    ]
    for title in libraries.LIBRARIES[library]:
        with tempfile.TemporaryDirectory() as folder:
            lines.append(libraries.table_row(library, title, Path(folder)))
    return "\n".join(lines)


if __name__ == "__main__":
    print(table(), *map(other_table, libraries.LIBRARIES), sep="\n\n")
