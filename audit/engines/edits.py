"""Rows written as edits: each is the row before it with one column changed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from audit.model.forest import Floats, Ints

CELLS_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class Edits:
    """The rows for a run of trees. Each tree's rows begin from a row of zeros."""

    first_tree: int
    starts: Ints  # (trees + 1,)
    columns: Ints
    values: Floats

    def dense(self, width: int) -> Iterator[tuple[int, Floats]]:
        """Each tree and its rows, a block at a time. The next block overwrites the last."""
        block = np.zeros((max(1, CELLS_AT_ONCE // width), width))
        for offset, (start, end) in enumerate(zip(self.starts[:-1], self.starts[1:], strict=True)):
            used, slots = np.unique(self.columns[start:end], return_inverse=True)
            values = np.append(0.0, self.values[start:end])
            latest = np.zeros((1, len(used)), dtype=np.int32)  # the edit that each used column shows
            for low in range(0, end - start, len(block)):
                count = min(len(block), end - start - low)
                edits = np.zeros((count, len(used)), dtype=np.int32)
                edits[0] = latest[-1]
                edits[np.arange(count), slots[low : low + count]] = np.arange(low + 1, low + count + 1)
                latest = np.maximum.accumulate(edits)
                block[:count, used] = values[latest]
                yield self.first_tree + offset, block[:count]
            block[: end - start, used] = 0
