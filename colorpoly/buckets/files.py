"""The shipped grids as files: the same numbers for Python and for other languages."""

import io
import json
import zipfile
from typing import Any

import numpy as np

from colorpoly.buckets.deltas import BUCKETS, CENTRE_OFFSET, DECLINED, EVENT_UNITS, WIDTH, WINNER
from colorpoly.buckets.grids import Grids
from colorpoly.errors import InputError
from colorpoly.heads import HEADS

NPZ_FILE, JSON_FILE = "bucket_scores.npz", "bucket_scores.json"
_CONSTANTS: dict[str, Any] = {
    "pick_value": np.float64(WINNER / EVENT_UNITS),
    "not_pick_value": np.float64(DECLINED / EVENT_UNITS),
    "bucket_width": np.int32(WIDTH),
    "bucket_center_offset": np.int32(CENTRE_OFFSET),
}


def grid_files(grids: Grids) -> dict[str, bytes]:
    cubes = {name: grid.reshape(8, 8, 8) for name, grid in grids.items()}
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as npz:
        for name, value in (cubes | _CONSTANTS).items():
            # A bare ZipInfo has a fixed date, and stored members do not depend on zlib's version.
            with npz.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.save(member, value)
    flat = {name: value.tolist() for name, value in (grids | _CONSTANTS).items()}
    return {NPZ_FILE: archive.getvalue(), JSON_FILE: (json.dumps(flat) + "\n").encode()}


def read_grids(content: bytes) -> Grids:
    """The four grids from the content of bucket_scores.json."""
    try:
        stored = json.loads(content)
        return {
            name: np.array(stored[name], np.float64).reshape(BUCKETS) for head in HEADS for name in head.grids
        }
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise InputError(f"{JSON_FILE} does not hold four grids of {BUCKETS} numbers") from None
