"""The report, and everything in it. `schemas/report.schema.json` is generated from these types."""

import datetime
import html
import shutil
from contextlib import suppress
from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from audit.report.changes import Changes
from audit.report.findings import Finding, Number, Table
from audit.report.ledger import Ledger, Status
from audit.report.pictures import Pictures
from audit.report.waivers import Waiver
from audit.wording import printable

Verdict = Literal["pass", "fail", "incomplete"]

EXIT_CODES: dict[Verdict, int] = {"pass": 0, "fail": 1, "incomplete": 3}
LOWER_IS_BETTER = ("mae", "rmse", "log_loss", "pinball")
HAVE_UNITS = ("mae", "rmse", "pinball")


def direction(metric: str) -> str:
    return f"{'lower' if metric in LOWER_IS_BETTER else 'higher'} is better"


class Result(Struct, frozen=True):
    """One rule's cells of the ledger, summed up.

    `established` says what was shown to hold, and `lacking` what was not examined and why.
    """

    rule: str
    status: Status
    title: str
    claim: str
    findings: list[Finding] = []
    established: list[str] = []
    lacking: list[str] = []

    @property
    def family(self) -> str:
        return self.rule.partition(".")[0]


class Replayed(Struct, frozen=True):
    """What one batch of rows showed about one model."""

    head: str  # the model's name
    batch: str
    rows: int
    max_delta: Number
    leaves_reached: int | None = None
    leaves_reachable: int | None = None
    splits_reached: int | None = None
    splits_reachable: int | None = None


class ModelFacts(Struct, frozen=True, omit_defaults=True):
    name: str
    bytes: int
    columns: int
    trees: int
    leaves: int
    depth: int
    importance: list[tuple[str, float]]
    meanings: dict[str, str] = {}  # of those columns, in words


class Score(Struct, frozen=True, omit_defaults=True):
    """A score with its 95% interval. It is `verified` if this run worked it out, and no leak inflates it.

    It is of the user's own rows, or else of the pass-one hold-out. `average` is what always predicting the
    average of the same rows would score.
    """

    head: str
    metric: str
    value: float
    low: float
    high: float
    holdout_rows: int
    verified: bool
    on_your_rows: bool = False
    average: float | None = None
    unit: str | None = None


class Grid(Struct, frozen=True):
    """One of the release's own grids, at index 64 r + 8 g + b."""

    name: str
    negative: str
    positive: str
    values: list[float]

    def __repr__(self) -> str:
        return f"<Grid {self.name}>"


class AuditedFile(Struct, frozen=True):
    """A file that was read. Its location is from the repository, or else the working directory."""

    name: str
    location: str
    bytes: int
    sha256: str


class Run(Struct, frozen=True, omit_defaults=True):
    date: str
    command: str | None
    git_commit: str | None
    settings_file: str | None
    versions: dict[str, str]
    attestation: str | None = None  # what --attest did

    @property
    def day(self) -> datetime.date:
        """Whether a waiver has expired goes by this, even if the report is shown later."""
        with suppress(ValueError):
            return datetime.date.fromisoformat(self.date[:10])
        return datetime.date.min


class Report(Struct, frozen=True, kw_only=True):
    """What the gate found. Every format is drawn from this alone."""

    format_version: Literal[1] = 1
    verdict: Verdict
    scope: str
    subject: str
    location: str
    simulated: bool = False
    results: list[Result]
    ledger: Ledger | UnsetType = UNSET  # a report from before there was one has only its results
    files: list[AuditedFile]
    waivers: list[Waiver] = []
    replays: list[Replayed] = []
    heads: list[ModelFacts] = []
    scores: list[Score] = []
    score_pictures: list[Pictures] | UnsetType = UNSET
    grids: list[Grid] = []
    folds: Table | None = None
    baseline: Table | None = None
    changes: Changes | UnsetType = UNSET  # only where two versions were compared
    run: Run

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    def __bool__(self) -> bool:
        """True only for a pass, so that `assert audit.check(...)` can fail."""
        return self.verdict == "pass"

    def __repr__(self) -> str:
        return f"<Report {self.verdict.upper()}: {printable(self.scope)}>"

    def __str__(self) -> str:
        from audit.report.render.terminal import render_terminal

        return render_terminal(self, shutil.get_terminal_size().columns).plain

    def _repr_html_(self) -> str:
        """Shows the page in a notebook. The frame keeps the report's styles to itself."""
        from audit.report.render.html import render_html

        page = html.escape(render_html(self))
        return f'<iframe sandbox title="Audit report" width="100%" height="640" srcdoc="{page}"></iframe>'
