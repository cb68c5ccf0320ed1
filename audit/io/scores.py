"""Scores that some other program gave, one line for each row."""

from collections.abc import Sequence

import numpy as np

from audit.arrays import Floats
from audit.errors import Unreadable
from audit.io.npy import read_npy
from audit.io.rows import Columns
from audit.wording import count
from colorpoly.io.compressed import unpacked
from colorpoly.io.text import decode


def read_scores(
    content: bytes, n_rows: int, widths: Sequence[int], columns: Columns, chosen: Sequence[str] = ()
) -> Floats:
    """Reads CSV or .npy. `widths` are how many columns of scores it may have, and `chosen` their headings."""
    content = unpacked(content)
    if content.startswith(b"\x93NUMPY"):
        if chosen:
            raise Unreadable("is an array, so it has no headings for --column to name")
        array = np.atleast_1d(read_npy(content))
        scores = array.reshape(len(array), array.size // max(1, len(array))).astype(np.float64)
        if scores.shape[1] > 1 and (np.diff(scores[:, 0]) == 1).all():
            scores = scores[:, 1:]
    else:
        # pandas takes a while to import.
        from audit.io.scores_table import read_scores_table

        scores = read_scores_table(decode(content), n_rows, widths, columns, chosen)
    if len(scores) != n_rows:
        raise Unreadable(f"has scores for {count(len(scores), 'row')}, and --rows has {n_rows:,}")
    if scores.shape[1] not in widths:
        raise Unreadable(
            f"has {count(scores.shape[1], 'column')} of scores, and the model gives {widths[0]:,}"
        )
    return scores
