"""The bucket grids, from bucket_scores.npz or bucket_scores.json."""

import io
import lzma
import zipfile
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from audit.arrays import Floats
from audit.errors import Unreadable, Unsupported
from audit.io.npy import read_npy
from audit.io.source import Source
from audit.io.strict_json import doubles
from audit.once import once
from colorpoly.io.text import refuse_placeholder

GRID_NAMES = ("girly_grid", "masc_grid", "age_grid", "mood_grid")
CONSTANTS = {"pick_value": 16 / 70, "not_pick_value": -7 / 70, "bucket_width": 32, "bucket_center_offset": 16}
MAX_UNPACKED_BYTES = 16 * 2**20
ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError, RuntimeError)


@dataclass(frozen=True, eq=False)
class Grids:
    values: dict[str, Floats]  # (512,)
    constants: dict[str, float]


@once
def read_grids(file: Source) -> Grids:
    with file.reading("property.grids"):
        is_json = file.path.suffix.lower() == ".json"
        return read_grids_json(file.validate("grids")) if is_json else read_grids_npz(file.content())


def read_grids_npz(content: bytes) -> Grids:
    refuse_placeholder(content)
    arrays = {}
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise Unsupported(f"unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MiB")
            for name in (*GRID_NAMES, *CONSTANTS):
                if archive.namelist().count(f"{name}.npy") != 1:
                    raise Unreadable(f"must hold one array named {name}")
                with archive.open(f"{name}.npy") as member:
                    arrays[name] = read_npy(member.read(MAX_UNPACKED_BYTES)).astype(np.float64)
    except ARCHIVE_ERRORS:
        raise Unreadable("is not a whole .npz archive") from None
    for name, array in arrays.items():
        if name in GRID_NAMES and array.shape != (8, 8, 8):
            raise Unreadable(f"has a {name} of shape {array.shape}, not (8, 8, 8)")
        if name in CONSTANTS and array.size != 1:
            raise Unreadable(f"has a {name} that is not one number")
        if not np.isfinite(array).all():
            raise Unreadable(f"has a {name} that is not finite")
    return Grids(
        {name: arrays[name].ravel() for name in GRID_NAMES}, {name: arrays[name].item() for name in CONSTANTS}
    )


def read_grids_json(document: dict[str, Any]) -> Grids:
    return Grids(
        {name: doubles(document[name]) for name in GRID_NAMES},
        {name: float(doubles(document[name])) for name in CONSTANTS},
    )
