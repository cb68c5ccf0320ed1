"""Every option of every command."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from audit.options import values
from audit.options.option import option
from audit.options.policy import LIMITS, WAIVERS
from audit.options.values import (
    COLUMN,
    COLUMNS,
    FILE,
    MODELS,
    MORE_RULES,
    ROWS,
    RULES,
    SIZE,
    SWITCH,
    TARGETS,
    VERSION,
)

if TYPE_CHECKING:
    from audit.report.waivers import Waiver

VERDICT, REPORTS, SURVEY = "Which rules count", "Reports", "Only for the colour survey"

FUNCTION = values.text("NAME", r"(?!\d)[\w$]+(\.[\w$]+)*", "a name, such as score or Model.score")
INPUT = values.text("float32", "float32|float64", "float32 or float64")
NAME = values.text("COLUMN", "(?s).+", "a column's name")
DOMAIN = values.text("rows", "rows", "the word rows")


@dataclass(kw_only=True, eq=False, repr=False)
class RuleOptions:
    """Which rules run, and how their findings count."""

    select: list[str] = option(RULES, "Run only these families or rules.", section=VERDICT)
    ignore: list[str] = option(RULES, "Leave these out.", section=VERDICT)
    require: list[str] = option(
        MORE_RULES, "Exit with 3 unless these families or rules ran on every model.", section=VERDICT
    )
    strict: bool = option(SWITCH, "Make warnings fail.", section=VERDICT)
    waivers: "list[Waiver]" = option(WAIVERS)


@dataclass(kw_only=True, eq=False, repr=False)
class InputOptions:
    input: str | None = option(INPUT, "The code takes only float32 inputs.", is_setting=False)
    domain: str | None = option(DOMAIN, "Keep within the ranges and categories of --rows.", is_setting=False)


@dataclass(kw_only=True, eq=False, repr=False)
class ReadingOptions:
    """Where a script or a file of scores has its predictions."""

    function: str | None = option(FUNCTION, "The script's function, if it is not score.", is_setting=False)
    column: list[str] = option(COLUMNS, "Where a file of scores has them, if in doubt.", is_setting=False)


@dataclass(kw_only=True, eq=False, repr=False)
class PredictorOptions(ReadingOptions, InputOptions):
    """What the user says of code that the gate cannot read."""

    raw: bool = option(SWITCH, "The code gives raw scores, before the link.", is_setting=False)
    tolerance: float | None = option(
        values.TOLERANCE, "The error that you accept in a score.", is_setting=False
    )


@dataclass(kw_only=True, eq=False, repr=False)
class FoldsOptions(RuleOptions):
    sessions: Path | None = option(FILE, "The sessions that the model was trained on.", section=SURVEY)


@dataclass(kw_only=True, eq=False, repr=False)
class CheckOptions(PredictorOptions, FoldsOptions):
    boosters: dict[str, Any] = option(
        MODELS, "The trained model, as save_model writes it. Never a pickle.", flag="--booster"
    )
    model: dict[str, Any] = option(
        MODELS,
        "The same, or any fitted model by joblib or pickle. Loading that runs its code.",
        is_setting=False,
    )
    walker: Path | None = option(FILE, "A walker to run, script or module, besides the folder's own.")
    rows: dict[str, Any] = option(ROWS, "Your own rows to replay: CSV, Parquet or .npy.")
    served_rows: dict[str, Any] = option(ROWS, "The same rows, as production computes them.")
    target: dict[str, Any] = option(TARGETS, "The label among your rows, for scores.")
    baseline: Any = option(VERSION, "The version now in use, as audit diff takes it. A pickle's code runs.")
    folds: Path | None = option(FILE, "The folds file.", section=SURVEY)
    grids: Path | None = option(FILE, "A bucket_scores.npz or .json kept outside the folder.", section=SURVEY)
    attest: bool = option(
        SWITCH,
        "Write down that the checks on personal data passed, for CI.",
        section=SURVEY,
        is_setting=False,
    )
    max_bytes: int | None = option(SIZE)
    max_gzip_bytes: int | None = option(SIZE)
    min_scores: dict[str, dict[str, float]] = option(LIMITS)
    max_scores: dict[str, dict[str, float]] = option(LIMITS)


@dataclass(kw_only=True, eq=False, repr=False)
class DiffOptions(ReadingOptions, RuleOptions):
    rows: dict[str, Any] = option(ROWS, "Rows for both to score: CSV, Parquet or .npy.", is_setting=False)
    target: dict[str, Any] = option(TARGETS, "The label among your rows, for scores.", is_setting=False)
    exact: bool = option(SWITCH, "Fail on any difference. Two sets of trees need no rows.", is_setting=False)


@dataclass(kw_only=True, eq=False, repr=False)
class TableOptions(RuleOptions):
    """What the columns of a table are for."""

    target: Any = option(COLUMN, "The labels.", is_setting=False, is_required=True)
    holdout: Any = option(COLUMN, "True in the hold-out's rows; or COLUMN=VALUE.", is_setting=False)
    time: Any = option(COLUMN, "When each row happened.", is_setting=False)
    groups: Any = option(COLUMN, "Whose row it is, such as a customer.", is_setting=False)


@dataclass(kw_only=True, eq=False, repr=False)
class GuardOptions:
    unguarded: bool = option(
        SWITCH, "Run the code with nothing to keep it from changing your files.", is_setting=False
    )


@dataclass(kw_only=True, eq=False, repr=False)
class EncoderOptions(GuardOptions, TableOptions):
    pass


@dataclass(kw_only=True, eq=False, repr=False)
class ScriptOptions(GuardOptions, RuleOptions):
    target: str | None = option(NAME, "The column of labels, if the gate cannot tell.", is_setting=False)
    groups: str | None = option(NAME, "The column that says whose row it is.", is_setting=False)
    timeout: float | None = option(
        values.SECONDS, "The longest that one run may take, in place of 600.", is_setting=False
    )


@dataclass(kw_only=True, eq=False, repr=False)
class ProbesOptions(InputOptions):
    out: Path | None = option(FILE, "A .csv, .npy or .parquet file for the rows, in place of probes.csv.")
    rows: Path | None = option(FILE, "Real rows, for a pipeline or for --domain.")
    force: bool = option(SWITCH, "Replace a file that holds something else.")


@dataclass(kw_only=True, eq=False, repr=False)
class OutputOptions:
    """Where the command line sends a report."""

    json: Path | None = option(FILE, "Write the report as JSON; - is standard output.", section=REPORTS)
    html: Path | None = option(FILE, "Write it as one self-contained page.", section=REPORTS)
    markdown: Path | None = option(FILE, "Write it for a pull request.", section=REPORTS)
    junit: Path | None = option(FILE, "Write it as JUnit XML.", section=REPORTS)
    sarif: Path | None = option(FILE, "Write it as SARIF 2.1.0.", section=REPORTS)
    github_summary: bool = option(SWITCH, "Append it to the GitHub job's summary.", section=REPORTS)
    force: bool = option(SWITCH, "Replace a file that is not an unedited report.", section=REPORTS)
    verbose: bool = option(SWITCH, "List every rule, not only each family.", section=REPORTS, short_flag="-v")


# All commands share one table of settings.
WITH_SETTINGS = (CheckOptions, FoldsOptions, EncoderOptions)
