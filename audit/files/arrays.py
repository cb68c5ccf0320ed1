"""JSON lists of numbers as arrays."""

from typing import Any

import numpy as np

from audit.errors import Unreadable
from audit.model.forest import Floats


def doubles(numbers: Any) -> Floats:
    """JSON can write numbers, such as 1e999, that no double holds."""
    try:
        array = np.array(numbers, dtype=np.float64)
        if np.isfinite(array).all():
            return array
    except OverflowError:
        pass
    raise Unreadable("holds a number too large for a double")
