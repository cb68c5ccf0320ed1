"""Features that depend on a row's own label only when labels and values go together.

Gaps that are filled with the median of the row's class are such. With made-up labels, every class has the
same.
"""

from collections.abc import Iterator

import numpy as np

from audit.checks.leakage.encoder.trial import Trial
from audit.checks.leakage.perturbation import Perturbation
from audit.report.findings import Finding

MOST_COLUMNS, ROWS_TRIED = 4, 4
STANDS_ALONE = 3  # times the largest move of another cell


def leaks_near_real_labels(trial: Trial, accused: list[str]) -> Iterator[Finding]:
    """Changes one real label at a time, in rows whose cell is another when half the labels are."""
    labels, before = trial.labels, trial.on_real_labels()
    is_changed = trial.table.training & (trial.random("by class").random(len(labels.real)) < 0.5)
    others = labels.changed_in(is_changed, labels.real)
    moves = sorted(trial.run(Perturbation(others)).moves(before), key=lambda one: np.count_nonzero(one[1]))
    for name, moved in [one for one in moves if one[0] not in accused][:MOST_COLUMNS]:
        rows = np.flatnonzero(is_changed & (moved != 0))
        by_size = rows[np.argsort(-np.abs(moved[rows]), kind="stable")].tolist()
        # The largest may have moved with the others' labels alone.
        spread = by_size[:: -(-len(by_size) // ROWS_TRIED) or 1]
        tried = [row for row in spread if _moves_alone(trial, name, row, int(others[row]))]
        if tried and len(tried) >= len(spread) / 2:
            yield Finding(
                f"It moves with the row's own label, as in row {tried[0]}.",
                trial.name,
                rows=tried,
                cause="own label",
                fix="A new row has no label, so do not group by it. Fill gaps from the other columns.",
                column=name,
            )


def _moves_alone(trial: Trial, name: str, row: int, label: int) -> bool:
    after = trial.run(Perturbation.of_one_label(trial.labels.real, row, label))
    sizes = np.abs(dict(after.moves(trial.on_real_labels())).get(name, np.zeros(after.n_rows)))
    return bool(sizes[row] > STANDS_ALONE * np.delete(sizes, row).max())
