"""Columns that look like groups, such as a customer's id, and that cross the split."""

import re
from typing import Any

import numpy as np

from audit.checks.leakage.data.columns import NAMED_AS_AN_ID
from audit.checks.leakage.data.tables import Tables

NAMED_AS_A_GROUP = re.compile(
    r"(?i)(customer|client|patient|subject|user|account|household|device|session)(_?(no|number))?$"
)
FEWEST_GROUPS, LARGEST_USUAL_GROUP = 20, 30
SHARE_THAT_CROSSES = 0.05


def likely_groups(tables: Tables) -> list[Any]:
    table = tables.table
    assert table.holdout is not None
    found = []
    for name in tables.features():
        cells, codes = table.frame[name], tables.codes(name)
        is_named = bool(NAMED_AS_A_GROUP.search(str(name)) or NAMED_AS_AN_ID.search(str(name)))
        has_small_groups = cells.dtype.kind == "O" and len(codes) / (codes.max() + 1) <= LARGEST_USUAL_GROUP
        if (is_named or has_small_groups) and codes.max() + 1 >= FEWEST_GROUPS and not tables.is_unique(name):
            crosses = (
                np.isin(codes[table.holdout], codes[table.training]) & cells.notna().to_numpy()[table.holdout]
            )
            if crosses.mean() >= SHARE_THAT_CROSSES and name not in table.roles.values():
                found.append((not is_named, name))
    return [name for _, name in sorted(found, key=lambda pair: pair[0])]
