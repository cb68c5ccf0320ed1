"""`audit probes`: rows for a program that the gate cannot run."""

import csv
import io
from contextlib import closing
from pathlib import Path

import numpy as np

from audit.arrays import Floats
from audit.artifacts.kinds import Terms
from audit.checks.export.special_inputs import rows_to_score
from audit.errors import UsageError
from audit.io.source import Source
from audit.models.lightgbm.oracle import Oracle
from audit.models.reference import Model
from audit.report.rule import Failed, NotRun


def write_probes(booster: Path, out: Path, terms: Terms, *, force: bool) -> int:
    """The number of rows."""
    if out.suffix.lower() not in (".csv", ".npy"):
        raise UsageError("--out takes a .csv or a .npy file")
    with closing(Oracle()) as oracle:
        model = Model(Source(str(booster), booster, ""), oracle, NotRun(f"{booster} is not there"))
        try:
            rows = rows_to_score(model, terms.contract())
        except Failed as damage:
            raise UsageError(f"{booster} cannot be used. {damage.finding.message}") from None
        except NotRun as reason:
            raise UsageError(str(reason)) from None
    content = _as_npy(rows) if out.suffix.lower() == ".npy" else _as_csv(rows, model.forest().feature_names)
    # Nothing marks earlier probes apart from the user's own rows.
    if out.exists() and (out.samefile(booster) or not (force or out.read_bytes() in (b"", content))):
        raise UsageError(
            f"{out} exists and holds something else; choose another name, or replace it with --force"
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(content)
    return len(rows)


def _as_npy(rows: Floats) -> bytes:
    stream = io.BytesIO()
    np.save(stream, rows)
    return stream.getvalue()


def _as_csv(rows: Floats, names: tuple[str, ...]) -> bytes:
    """Python's shortest spelling of a double reads back exactly. Most languages read NaN spelled this way."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    # A spreadsheet would run a heading that begins like a formula. The gate's reader drops the space again.
    writer.writerow(f" {name}" if name[0] in "=+-@" else name for name in names)
    writer.writerows([repr(value).replace("nan", "NaN") for value in row] for row in rows.tolist())
    return text.getvalue().encode()
