"""Rows that try one special input, such as NaN, at every split that can see it."""

from dataclasses import replace

import numpy as np

from audit.arrays import Floats
from audit.once import once
from audit.probes.packing import pack
from audit.probes.targets import every_target
from audit.trees.contract import Contract, SpecialInput
from audit.trees.forest import Forest


@once
def special_rows(forest: Forest, contract: Contract, special: SpecialInput) -> Floats:
    """Makes rows that hold this special input, and none of the others that the contract excuses."""
    contract = replace(contract, excused=tuple(other for other in contract.excused if other is not special))
    targets = every_target(forest, contract)
    is_wanted = np.isclose(targets.value, special.number(forest), 0, 0, equal_nan=True)
    targets = targets[is_wanted]
    rows = pack(forest, targets, contract)[0]
    if special is SpecialInput.NAN:
        # For code that refuses NaN even where no split looks.
        rows = np.vstack([rows, contract.confine(np.full((1, rows.shape[1]), np.nan))])
    return rows[special.cells(forest, rows).any(axis=1)] if contract.domain else rows


def with_special_rows(rows: Floats, forest: Forest, contract: Contract) -> Floats:
    """Adds the rows for each special input, with and without it. No row stands twice."""
    parts = [rows]
    for special in contract.special_inputs(forest):
        added = special_rows(forest, contract, special)
        parts += [contract.confine(np.where(special.cells(forest, added), 0, added)), added]
    return np.array(list({row.tobytes(): row for row in np.vstack(parts)}.values()))
