"""The segments of the user's rows that get worse, or whose predictions change most."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from audit.arrays import Bools
from audit.checks.compare.pair import Pair
from audit.checks.compare.paired_scores import paired_target
from audit.checks.compare.subgroups import Subgroup, binned, subgroups
from audit.report.changes import Segment
from audit.report.observations import Unavailable

# Another seed changes predictions too, and more in some places than in others. So beyond chance is not
# enough: a segment must also pass these, which training again seldom does.
WORSE_BY = 0.4  # of the old error
FAR, TIMES_THE_OTHERS = 0.4, 3  # of the old predictions' spread; of the other rows' change


def changed_segments(pair: Pair) -> Iterator[Segment]:
    """Yields those that get worse first. The others are found among the rows that are left."""
    outcomes, columns, target = pair.outcomes(), binned(pair.cells()), None
    usable, sizes = outcomes.is_finite, outcomes.sizes
    with suppress(Unavailable):  # the rule on scores says why
        target = paired_target(pair)
    before, after = (
        np.where(usable, target.errors(scores) if target else 0, 0) for scores in (outcomes.old, outcomes.new)
    )

    def described(group: Subgroup, is_worse: bool) -> Segment:
        rows = group.rows & usable
        changes = float(sizes[rows].mean()), float(sizes[left].mean())
        segment = Segment(pair.name, " and ".join(group.conditions), int(rows.sum()), *changes, is_worse)
        if not target:
            return segment
        old, new = float(before[rows].mean()), float(after[rows].mean())
        return replace(segment, error=target.error_name, old_error=old, new_error=new)

    def is_much_worse(rows: Bools, _: Bools) -> bool:
        usual = max(before[rows].mean(), before[usable].mean())
        return bool(after[rows].mean() - before[rows].mean() > WORSE_BY * usual)

    def moves_far(rows: Bools, others: Bools) -> bool:
        spread = max(outcomes.spread, outcomes.old[rows].std(axis=0).max())
        return bool(sizes[rows].mean() > max(FAR * spread, TIMES_THE_OTHERS * sizes[others].mean()))

    left, found = usable.copy(), []
    searches = [(after - before, is_much_worse, True)] * bool(target) + [(sizes, moves_far, False)]
    for values, is_large, is_worse in searches:
        for group in list(subgroups(columns, values, left, is_large)):
            left &= ~group.rows
            found.append((group, is_worse))
    # "Elsewhere" is in none of them.
    yield from (described(group, is_worse) for group, is_worse in found)
