"""Trees on two columns, small enough that every input that matters can be tried."""

import itertools
import math

import numpy as np
from hypothesis import strategies as st

# LightGBM reads any input from -TINY to TINY as zero.
TINY = 1.0000000180025095e-35
BELOW_TINY = math.nextafter(-TINY, -1)
THRESHOLDS = [-1.5, BELOW_TINY, -TINY, 0.0, TINY, 1.0, math.nextafter(1, 2), 2.5]
# One input from every stretch on which no split below can change its mind.
NEAR = {math.nextafter(t, toward) for t in (*THRESHOLDS, -1, 2, 3) for toward in (-9, t, 9)}
POINTS = [*sorted(NEAR | {-9.0, 9.0}), math.nan]
EVERY_ROW = np.array(list(itertools.product(POINTS, repeat=2)))
COLUMNS, LEAVES = st.integers(0, 1), st.sampled_from([1.0, 2.0])


def trees(split):
    return st.recursive(LEAVES, split, max_leaves=6)


def any_split(child):
    numeric = st.sampled_from([*THRESHOLDS, math.inf]), child, child, st.sampled_from([0, 2, 4, 6, 8, 10])
    return st.tuples(COLUMNS, *numeric) | st.tuples(
        COLUMNS, st.frozensets(st.integers(0, 2), min_size=1), child, child
    )


def plain_split(child):
    return st.tuples(COLUMNS, st.sampled_from(THRESHOLDS), child, child)
