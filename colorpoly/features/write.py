"""Features as a file."""

import re
from itertools import chain
from pathlib import Path

import numpy as np

from colorpoly.errors import InputError
from colorpoly.features.extract import FEATURE_NAMES, extract_features
from colorpoly.outputs import check_output, check_replaceable, check_unpublished, first_line, opening
from colorpoly.sessions import Sessions, read_sessions
from colorpoly.sessions.write import private_file, spreadsheet_text, write_csv


def write_features(
    source: Path | str, out: Path | str, *, with_ids: bool = False, force: bool = False
) -> Sessions:
    """Write a row for each scorable session, in file order, as `.csv` or `.npy`. Returns what was read."""
    out = Path(out)
    as_csv = out.suffix.lower() == ".csv"
    if not as_csv and (with_ids or out.suffix.lower() != ".npy"):
        raise InputError(f"{out} must end in {'.csv to hold ids' if with_ids else '.csv or .npy'}")
    check_output(out, Path(source))
    check_unpublished(out)
    check_replaceable(out, "an earlier file of features", _holds_features, force=force)
    sessions = read_sessions(source)
    rows = np.flatnonzero(sessions.scorable).tolist()
    if not rows:
        raise InputError(f"no session in {source} can be scored: {'; '.join(sorted(set(sessions.faults)))}")
    features = extract_features(sessions.take(rows))
    if as_csv:
        header = ["id", "row"] if with_ids else []
        labels = ([spreadsheet_text(sessions.ids[row]), row] if with_ids else [] for row in rows)
        lines = (label + values.tolist() for label, values in zip(labels, features, strict=True))
        write_csv(out, chain([header + FEATURE_NAMES], lines))
    else:
        with private_file(out) as file:
            np.save(file, features)
    return sessions


def _holds_features(path: Path) -> bool:
    if path.suffix.lower() == ".csv":
        return first_line(path).removeprefix("id,row,") == ",".join(FEATURE_NAMES)
    header = rb"\x93NUMPY.{4}\{'descr': '<f8', 'fortran_order': False, 'shape': \(\d+, %d\)" % len(
        FEATURE_NAMES
    )
    return bool(re.match(header, opening(path), re.DOTALL))
