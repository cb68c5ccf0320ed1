"""NumPy's .npy format, without pickles and without believing a header's size."""

import io
import math
import tokenize
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from audit.errors import Unreadable


def read_npy(content: bytes) -> NDArray[Any]:
    stream = io.BytesIO(content)
    try:
        first_version = npy.read_magic(stream) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(stream)
        if dtype.kind not in "fiub":
            raise Unreadable(f"holds an array of type {dtype}, not of numbers")
        if math.prod(shape) * dtype.itemsize != len(content) - stream.tell():
            raise Unreadable("was cut or altered: an array is not the size that its header gives")
        array: NDArray[Any] = np.load(io.BytesIO(content), allow_pickle=False)
    except (ValueError, TypeError, SyntaxError, OverflowError, tokenize.TokenError):
        raise Unreadable("is not in NumPy's .npy format") from None
    return array
