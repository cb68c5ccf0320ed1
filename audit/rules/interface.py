import numpy as np

from audit.analysis import walk
from audit.analysis.whole_rows import whole_rows
from audit.engines.v8 import Answers, PageModel
from audit.evidence import Evidence
from audit.evidence.head import Head
from audit.evidence.loaded import Unclaimed
from audit.evidence.walker import WalkerFile
from audit.forest import Bools, Floats
from audit.results import Counterexample, Finding
from audit.rules.mismatch import MEND_WALKER
from audit.rules.replay import must_be_exact, on_each_head
from audit.rules.rule import Established, Observations
from audit.rules.wording import score

# V8's exp and C's differ in their last bits, so only raw scores can be exact.
LINK_TOLERANCE = 1e-12
RAW_SCORES = np.concatenate([np.linspace(-40, 40, 321), [-800.0, 800.0]])
EVERY_NTH_ROW = 5
OTHER_FORMS = {"nulls": "null for NaN", "typed": "a Float64Array", "named": "a row keyed by name"}


def interface(evidence: Evidence) -> Observations:
    """The walker's other functions agree with its score and with LightGBM.

    sigmoid and predict must match LightGBM's link within 1e-12, and a model that came through load must score
    as the file does. Another exporter's walker is held to those that it has. colorpoly's must have them all,
    take null, typed arrays and rows keyed by name, and throw on a row of the wrong length.
    """

    def check(head: Head, walker: WalkerFile, model: PageModel) -> Observations:
        rows = whole_rows(head.booster.model.forest, exact_everywhere=must_be_exact(head, walker))[
            ::EVERY_NTH_ROW
        ]
        trial = _Trial(head, walker, model)
        trial.links(rows)
        if walker.ours:
            trial.row_forms(rows)
        trial.load(rows)
        yield from trial.findings[:1]
        if not trial.tried:
            raise Unclaimed("The walker has only score, or nothing else that runs outside a browser.")
        if not trial.findings:
            yield Established(f"{head.name}: {', '.join(trial.tried)}.")

    return on_each_head(evidence, check)


def _far(expected: Floats, actual: Floats) -> Bools:
    return np.asarray(
        ~np.isclose(actual, expected, LINK_TOLERANCE, LINK_TOLERANCE, equal_nan=True).all(axis=1)
    )


class _Trial:
    """Compares with the walker's own score, so that a fault in the trees is not reported again here."""

    def __init__(self, head: Head, walker: WalkerFile, model: PageModel) -> None:
        self.head, self.walker, self.model = head, walker, model
        self.methods = model.page.methods()
        self.tried: list[str] = []
        self.findings: list[Finding] = []

    def links(self, rows: Floats) -> None:
        if self.walker.ours or ("sigmoid" in self.methods and self.head.export.link.name == "sigmoid"):
            expected = np.exp(-np.logaddexp(0, -RAW_SCORES))[:, None]
            answers = Answers(self.model.page.sigmoid(RAW_SCORES)[:, None], None, 0)
            self._compare("sigmoid", RAW_SCORES[:, None], expected, answers, _far(expected, answers.scores))
        answers = self.model.answers(rows, "predict")
        if self.walker.ours or not answers.problem:
            expected = self.head.booster.oracle.predictions(rows)
            raw_is_right = ~walk.differing(
                self.head.booster.oracle.raw_scores(rows), self.model.answers(rows).scores
            )
            self._compare("predict", rows, expected, answers, _far(expected, answers.scores) & raw_is_right)

    def row_forms(self, rows: Floats) -> None:
        export, rows = self.head.export, rows.copy()
        for column, names in self.head.category_names.items():
            if column < export.n_features:
                rows[~np.isin(rows[:, column], np.arange(len(names))), column] = np.nan
        expected = self.model.answers(rows).scores
        for form, label in OTHER_FORMS.items():
            if form != "named" or len(set(export.feature_names)) == export.n_features:
                answers = self.model.answers(rows, form=form)
                self._compare(label, rows, expected, answers, walk.differing(expected, answers.scores))
        problem = self.model.answers(rows[:1], form="short").problem
        if not (problem and problem[1].startswith("throws")):
            self._fail("It does not throw on a row that is one value short.")

    def load(self, rows: Floats) -> None:
        expected = self.model.answers(rows).scores
        problem = self.model.load_through_walker()
        if problem is None:
            answers = self.model.answers(rows)
            self._compare("load", rows, expected, answers, walk.differing(expected, answers.scores))
        elif self.walker.ours:
            self._fail(f"TreeWalker.load {problem}.")

    def _compare(self, what: str, rows: Floats, expected: Floats, answers: Answers, wrong: Bools) -> None:
        self.tried.append(what)
        at = answers.problem[0] if answers.problem else int(wrong.argmax())
        if answers.problem or wrong[at]:
            right, given = expected[at], answers.scores[at]
            outcome = answers.problem[1] if answers.problem else f"gives {score(given)} for {score(right)}"
            self._fail(
                f"With {what}, on {self.head.name}, it {outcome}.", Counterexample.of(rows[at], right, given)
            )

    def _fail(self, message: str, counterexample: Counterexample | None = None) -> None:
        self.findings.append(
            Finding(message, self.walker.source.name, counterexample=counterexample, fix=MEND_WALKER)
        )
