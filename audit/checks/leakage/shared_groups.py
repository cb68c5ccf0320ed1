"""Whether a group has rows on both sides of a split."""

import numpy as np

from audit.checks.leakage.table import Table
from audit.report.findings import Finding
from audit.report.observations import NotRun, Passed
from audit.wording import Lines, count


def judge_shared_groups(table: Table, first_held_out: int = 0) -> Finding | Passed:
    """Held-out rows are numbered from `first_held_out`, if they came as a table of their own."""
    members, held_out, training = table.groups, table.holdout, table.training
    assert members is not None and held_out is not None
    if not ((members[held_out] >= 0).any() and (members[training] >= 0).any()):
        raise NotRun("On one side of the hold-out no row has a group, so groups were not checked.")
    shared, n_groups = (
        np.intersect1d(members[held_out], members[training & (members >= 0)]),
        int(members.max()) + 1,
    )
    if not len(shared):
        return Passed(f"None of {count(n_groups, 'group')} is both held out and trained on.")
    rows = np.flatnonzero(held_out & np.isin(members, shared))
    partner = int((training & (members == members[rows[0]])).argmax())
    message = Lines(
        f"{len(shared):,} of {count(n_groups, 'group')} have rows on both sides of the split.",
        f"That is {len(rows):,} of the {count(int(held_out.sum()), 'test row')}. Test row "
        f"{rows[0] - first_held_out} has the group of training row {partner}.",
    )
    fix = "Split by group, as GroupShuffleSplit does."
    fix += " If the model will only meet groups that it knows, such as your shops, leave out --groups."
    return Finding(message, rows=(rows - first_held_out).tolist(), cause="shared groups", fix=fix)
