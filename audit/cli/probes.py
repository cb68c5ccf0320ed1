"""`audit probes`: rows for a program that the gate cannot run."""

import csv
import io
import re
from functools import partial
from pathlib import Path

import numpy as np

from audit.arrays import Floats
from audit.artifacts.black_box import contract_of
from audit.artifacts.user_data import ROWS, UserData
from audit.errors import UsageError
from audit.io.workspace import Workspace
from audit.models.libraries import holds_a_pickle, open_any_file
from audit.models.pickles import SUFFIXES
from audit.models.pipeline.model import PipelineModel
from audit.models.reference import ReferenceModel
from audit.options.declared import ProbesOptions
from audit.probes.coverage import Probes
from audit.probes.special_rows import with_special_rows
from audit.report.observations import Failed, NotRun
from colorpoly.io.writing import write_whole

FORMULA = re.compile(r"\s*([=@].|[-+].*[(|!])", re.DOTALL)
GO_TOGETHER = "--domain rows and --rows FILE go together"


def write_probes(booster: Path, out: Path, options: ProbesOptions) -> int:
    """Writes the rows, and returns their number."""
    write = {".csv": _as_csv, ".npy": _as_npy, ".parquet": _as_parquet}.get(out.suffix.lower())
    if not write:
        raise UsageError("--out takes a .csv or a .npy file, or for a pipeline .parquet")
    if options.domain and not options.rows:
        raise UsageError(GO_TOGETHER)
    if options.rows and not options.rows.is_file():
        raise UsageError(f"{options.rows} is not there")
    if holds_a_pickle(booster) and not SUFFIXES & {*booster.suffixes}:
        raise UsageError(
            f"{booster} is a pickle, and loading one runs its code. If you trust it, name it .pkl"
        )
    data = UserData({ROWS: options.rows})
    with Workspace() as workspace:
        model = open_any_file(
            booster.stem, workspace.file(booster, ""), workspace, NotRun(f"{booster} is not there")
        )
        if isinstance(model, PipelineModel):
            model = model.with_rows(partial(data.read, ROWS)) if options.rows else model
        elif options.rows and not options.domain:
            raise UsageError(GO_TOGETHER)
        try:
            # With every round, they serve for code that stops at the best one too.
            model = model.with_rounds(rounds.total) if (rounds := model.rounds()) else model
            forest, contract = (
                model.forest(),
                contract_of(options, model, lambda: data.read(ROWS, model.columns())),
            )
            rows = with_special_rows(Probes(forest, contract).rows, forest, contract)
        except Failed as damage:
            raise UsageError(f"{booster} cannot be used. {damage.finding.message}") from None
        except NotRun as reason:
            raise UsageError(str(reason)) from None
        content = write(model, rows)
    # Nothing marks earlier probes apart from the user's own rows.
    if out.exists() and any(out.samefile(file) for file in (booster, options.rows) if file):
        raise UsageError(f"{out} is also an input; choose another name")
    if out.exists() and (not (options.force or out.read_bytes() in (b"", content))):
        raise UsageError(
            f"{out} exists and holds something else; choose another name, or replace it with --force"
        )
    write_whole({out: content})
    return len(rows)


def _as_npy(model: ReferenceModel, rows: Floats) -> bytes:
    if isinstance(model, PipelineModel) and model.columns().categories:
        raise UsageError("the pipeline has columns of categories, which need --out FILE.csv")
    stream = io.BytesIO()
    np.save(stream, rows)
    return stream.getvalue()


def _as_parquet(model: ReferenceModel, rows: Floats) -> bytes:
    if not isinstance(model, PipelineModel):
        raise UsageError("--out takes a .csv or a .npy file, except for a pipeline")
    try:
        return bytes(model.raw_columns().frame(rows).to_parquet())
    except ImportError:
        raise UsageError("Parquet needs `pip install pyarrow`") from None


def _as_csv(model: ReferenceModel, rows: Floats) -> bytes:
    """Spells each double as briefly as reads back exactly, and NaN as most languages read it."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    # A spreadsheet would run a heading that begins like a formula. The gate's reader drops the space again.
    writer.writerow(f" {name}" if name[0] in "=+-@" else name for name in model.columns().names)
    if isinstance(model, PipelineModel):
        for column in model.raw_columns().columns:
            # A scorer needs each name exactly, so none can be escaped.
            if any(FORMULA.match(str(value)) for value in column.values or ()):
                raise UsageError(
                    f"a spreadsheet would run a category of {column.name} as a formula; use --out "
                    "FILE.parquet"
                )
        columns = zip(model.raw_columns().columns, rows.T, strict=True)
        writer.writerows(zip(*(column.written(numbers) for column, numbers in columns), strict=True))
    else:
        writer.writerows([repr(value).replace("nan", "NaN") for value in row] for row in rows.tolist())
    return text.getvalue().encode()
