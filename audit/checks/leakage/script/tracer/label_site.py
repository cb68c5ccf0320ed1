"""Where a model's labels first appear: mostly a column of the data, and sometimes one made later."""

import numpy as np
import pandas as pd

from audit.arrays import Floats
from audit.checks.leakage.script.records import UNKNOWN, Site, Trace
from audit.checks.leakage.script.tracer.cells import Cells

SAMPLE = 2_000


def find_site(trace: Trace, cells: dict[int, Cells], labels: int, target: str | None) -> Site | None:
    """The earliest table behind these labels with a column that settles them. `target` names it, if given."""
    version = trace.versions[labels]
    if version.rows is None:
        return None
    sample = np.flatnonzero(version.rows != UNKNOWN)
    sample = sample[:: max(1, len(sample) // SAMPLE)]
    values = pd.Series(label_values(cells[labels])[sample])
    own_name = version.names[0] if version.names and version.width == 1 else None
    for at in trace.ancestors(labels):
        other = trace.versions[at]
        if other.rows is None or at not in cells:
            continue
        positions = (
            pd.Series(range(len(other.rows)), other.rows)
            .groupby(level=0)
            .first()
            .reindex(version.rows[sample])
        )
        if (is_there := positions.notna().to_numpy()).mean() < 0.3:
            continue
        names: list[str | None] = [*other.names] if other.names else [None] * other.width
        if target and target in names:
            return Site(at, names.index(target), target)
        matrix = cells[at].label_columns[positions[is_there].to_numpy(int)]
        ranked = []
        for column, its in zip(cells[at].label_places, matrix.T, strict=True):
            is_named = bool(own_name) and names[column] == own_name
            if _settles(its, values[is_there], is_named):
                ranked.append((not is_named, len(np.unique(its)), -column))
        if ranked and not target:
            return Site(at, -min(ranked)[2], names[-min(ranked)[2]])
    return None


def label_values(labels: Cells) -> Floats:
    """Several columns of labels, such as dummies, count as one."""
    return labels.matrix[:, 0] if labels.width == 1 else labels.hashes.astype(np.float64)


def _settles(column: Floats, labels: "pd.Series[float]", is_named: bool) -> bool:
    """Whether the labels are a function of it, and not just because no two of its values are alike."""
    by_value = labels.groupby(column)
    lowest = by_value.min()
    if len(lowest) < 2 or lowest.nunique() < 2:
        return False
    # A script may cap or fill a few labels, under the same name.
    enough = 0.9 if is_named else 0.999
    steps = np.diff(lowest.to_numpy())
    is_in_order = max((steps >= 0).mean(), (steps <= 0).mean()) > enough
    return bool(
        (lowest == by_value.max()).mean() > enough
        and (is_in_order or len(lowest) < len(labels) / 4 or np.array_equal(column, labels))
    )
