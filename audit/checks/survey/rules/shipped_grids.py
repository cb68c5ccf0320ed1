"""Whether the published grids are well formed."""

import math

import numpy as np

from audit.arrays import Floats
from audit.artifacts.folder import GRIDS_JSON, GRIDS_NPZ
from audit.checks.rule import Subject, rule
from audit.checks.survey.context import SurveyContext
from audit.checks.survey.grid_files import CONSTANTS, GRID_NAMES, read_grids
from audit.checks.survey.grids import FLOAT32
from audit.checks.survey.rules.properties import ARITHMETIC
from audit.io.source import Source
from audit.report.findings import Finding
from audit.report.observations import Observations, Passed
from audit.trees.evaluate import to_float32
from audit.wording import rounded, some

# Shares of the sum of a grid's absolute values.
FLOAT32_DRIFT = 1024 * FLOAT32
DOUBLE_DRIFT = 1e-9
FIX = "Build the grids again."


def each_grid_file(context: SurveyContext) -> list[Subject]:
    return [Subject(context, file, file=file.name) for file in context.grid_files()]


@rule(
    "property.grids",
    "grids are well formed",
    topic=ARITHMETIC,
    each=each_grid_file,
    area=lambda context: "bucket arithmetic" if context.has_own_grids() else "grid format",
)
def grids(context: SurveyContext, file: Source) -> Observations:
    """The grids have the right shape and constants, are finite, sum to zero, and agree between their files.

    Every delta sums to zero, so a mean of deltas does too, within the precision that the grid is stored in.
    This checks bucket_scores.npz and bucket_scores.json in the folder, and a file given as --grids. Each
    must agree with the folder's bucket_scores.npz.
    """
    stored, npz = read_grids(file), context.folder().file(GRIDS_NPZ)
    # Only a release's own are known to have been summed as doubles.
    summed_as_doubles = context.claims("grids") and file.name in (GRIDS_NPZ, GRIDS_JSON)
    faults = [
        f"{name} is {stored.constants[name]!r}, not {value!r}"
        for name, value in CONSTANTS.items()
        if not math.isclose(stored.constants[name], value, rel_tol=2 * FLOAT32)
    ]
    for name, grid in stored.values.items():
        drift = DOUBLE_DRIFT if summed_as_doubles and not _is_float32(grid) else FLOAT32_DRIFT
        with np.errstate(all="ignore"):
            if not abs(grid.sum()) <= drift * np.abs(grid).sum() < np.inf:
                faults.append(f"{name} sums to {rounded(grid.sum())}, not 0")
    if faults:
        yield Finding(f"Its {'; '.join(faults)}.", file.name, cause="malformed grids", fix=FIX)
    else:
        yield Passed(f"{file.name}: 4 grids of 512, each summing to zero.")
    if file is not npz and npz.exists:
        twin = read_grids(npz).values
        if unlike := [name for name in GRID_NAMES if not _agree(stored.values[name], twin[name])]:
            yield Finding(
                f"It disagrees with {GRIDS_NPZ} on {some(unlike)}.",
                file.name,
                cause="grids disagree",
                fix=FIX,
            )


def _is_float32(grid: Floats) -> bool:
    """Whether these are float32 values, widened or printed in their shortest form."""
    shortest = to_float32(grid).astype(np.float32).astype(str).astype(np.float64)
    return np.array_equal(grid, to_float32(grid)) or np.array_equal(grid, shortest)


def _agree(first: Floats, second: Floats) -> bool:
    if _is_float32(first) or _is_float32(second):
        first, second = to_float32(first), to_float32(second)
    return np.array_equal(first, second)
