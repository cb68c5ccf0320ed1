"""Whether two versions' trees are the same function, and rows that could show that they are not."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from audit.arrays import Floats
from audit.checks.compare.cells import Cells, cells_of_numbers
from audit.checks.compare.pair import Pair
from audit.checks.compare.versions.version import Version
from audit.once import once
from audit.probes.coverage import Probes
from audit.probes.random_rows import random_rows
from audit.trees.alignment import align
from audit.trees.contract import Contract
from audit.trees.equivalence import Difference, differences
from audit.trees.forest import Forest

DIFFERENCES_KEPT, ROWS_FOR_EACH = 12, 8


@dataclass(frozen=True)
class Proof:
    """`differences` has the first few trees that some input can tell apart."""

    differences: list[Difference]
    adds_alike: bool
    inputs: str

    @property
    def holds(self) -> bool:
        return self.adds_alike and not self.differences


@once
def proof(pair: Pair) -> Proof | None:
    """None unless both have trees, over the same columns and categories."""
    pair.require_readable_names()
    old, new = _forest(pair, pair.old), _forest(pair, pair.new)
    if not (old and new) or old.n_classes != new.n_classes or pair.keys(pair.old) != pair.keys(pair.new):
        return None
    if pair.columns(pair.old).categories != pair.columns(pair.new).categories:
        return None
    # What one of them excuses is known by the other's trees.
    first, second = (old, new) if pair.old.inputs().excused else (new, old)
    contract = _inputs(pair, pair.new)
    found = list(islice(differences(align(first, second, contract)), DIFFERENCES_KEPT))
    return Proof(found, _arithmetic(old) == _arithmetic(new), contract.inputs(second))


def rows_at_differences(pair: Pair) -> Cells | None:
    """Ordinary rows that reach other leaves in the two."""
    if not (found := proof(pair)) or not found.differences or not (forest := _forest(pair, pair.new)):
        return None
    contract = _inputs(pair, pair.new)
    rows = np.tile(random_rows(forest, contract)[:ROWS_FOR_EACH], (len(found.differences), 1))
    for at, difference in enumerate(found.differences):
        rows[at * ROWS_FOR_EACH : (at + 1) * ROWS_FOR_EACH, [*difference.values]] = [
            *difference.values.values()
        ]
    if contract.domain:
        rows = np.where(contract.domain.is_whole, np.ceil(rows), rows)
    return _as_cells(pair, pair.new, contract.confine(rows))


def rows_near_splits(pair: Pair) -> Iterator[Cells]:
    """Random rows from each version's thresholds."""
    for version in pair.sides[::-1]:
        if forest := _forest(pair, version):
            rows = random_rows(forest, _inputs(pair, version))
            # The ordinary half comes first, since those make the plainer example.
            yield from (_as_cells(pair, version, half) for half in np.array_split(rows, 2))


def probe_rows(pair: Pair) -> Iterator[Cells]:
    """Rows for every leaf and split of each version."""
    for version in pair.sides[::-1]:
        if forest := _forest(pair, version):
            contract = replace(_inputs(pair, version), is_unreadable=True)
            yield _as_cells(pair, version, Probes(forest, contract).rows)


@once
def _forest(pair: Pair, version: Version) -> Forest | None:
    forest = pair.forest(version)
    # An ONNX file need not say how many columns it takes.
    return forest and replace(forest, n_features=max(forest.n_features, len(pair.keys(version))))


def _inputs(pair: Pair, version: Version) -> Contract:
    """The inputs that both take, in this version's own numbers."""
    old, new = pair.old.inputs(), pair.new.inputs()
    return Contract(
        excused=old.excused or new.excused,
        takes_nan=old.takes_nan and new.takes_nan,
        takes_infinity=old.takes_infinity and new.takes_infinity,
        whole_categories=True,
        domain=version.inputs().domain,
    )


def _arithmetic(forest: Forest) -> tuple[object, ...]:
    base, float32, scale = forest.summation
    return np.broadcast_to(base, forest.n_classes).tolist(), float32, scale, forest.link.name, forest.scale


def _as_cells(pair: Pair, version: Version, numbers: Floats) -> Cells:
    """A column that only the other version takes gets one plain value."""
    other = pair.other(version)
    plain = cells_of_numbers(
        np.zeros((len(numbers), len(pair.keys(other)))), pair.columns(other), pair.keys(other)
    )
    for at in pair.columns(other).text:
        plain[pair.keys(other)[at]] = np.full(len(numbers), "", dtype=object)
    keys = pair.keys(version)
    own = cells_of_numbers(numbers[:, : len(keys)], pair.columns(version), keys)
    return own | {key: cells for key, cells in plain.items() if key not in own}
