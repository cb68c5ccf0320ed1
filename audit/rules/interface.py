from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from audit.engines.v8 import Answers, PageModel
from audit.evidence import Evidence
from audit.evidence.head import Head
from audit.evidence.loaded import Missing, Unclaimed
from audit.evidence.walker import WalkerFile
from audit.model import walk
from audit.model.forest import Floats
from audit.model.random_rows import whole_rows
from audit.report.results import Counterexample, Finding
from audit.report.rule import Established, Observations
from audit.report.words import score
from audit.rules.mismatch import MEND_WALKER
from audit.rules.page import must_be_exact, on_each_head

# V8's exp and C's differ in their last bits, so only raw scores can be exact.
LINK_TOLERANCE = 1e-12
# Others often clamp the sigmoid at 20, where it is 2e-9 from its limit.
FOREIGN_LINK_TOLERANCE = 1e-8
RAW_SCORES = np.concatenate([np.linspace(-40, 40, 321), [-800.0, 800.0]])[:, None]
EVERY_NTH_ROW = 10
OTHER_FORMS = {"nulls": "null for NaN", "typed": "a Float64Array", "named": "a row keyed by name"}


class Trial(NamedTuple):
    what: str
    rows: Floats
    expected: Floats
    answers: Answers
    tolerance: float = 0


def interface(evidence: Evidence) -> Observations:
    """The walker's other functions agree with its score and with LightGBM.

    sigmoid and predict must match LightGBM's link, and a model that came through load must score as the file
    does. colorpoly's walker must also take null, typed arrays and rows keyed by name, and throw on a row of
    the wrong length.

    Another exporter's walker is tried on the functions that it has, and a wrong number fails. If one throws,
    or answers in some other form, that is a warning: it may be broken, or need more of a browser than the
    gate has.
    """

    def check(head: Head, walker: WalkerFile, model: PageModel) -> Observations:
        booster = head.booster.model.forest
        rows = whole_rows(booster, exact_everywhere=must_be_exact(head, walker))[::EVERY_NTH_ROW].copy()
        for column, names in head.category_names.items():
            if column < booster.n_features:
                rows[~np.isin(rows[:, column], np.arange(len(names))), column] = np.nan
        raw = head.booster.oracle.raw_scores(rows)
        if walk.differing(raw, model.answers(rows).scores).any() or head.export.link != booster.link:
            raise Missing(f"The scores of {head.name} are at fault already; see parity and replay.whole.")
        tried = []
        for trial in _trials(head, walker, model, rows, raw):
            finding = _judge(trial, head, walker)
            if finding is None:
                tried.append(trial.what)
                continue
            yield finding
            if not finding.warning:
                return
        if walker.ours and not _throws(model.answers(rows[:1], form="short")):
            yield Finding(
                "It does not throw on a row that is one value short.", walker.source.name, fix=MEND_WALKER
            )
        if not tried:
            raise Unclaimed("The walker has no other function to try.")
        yield Established(f"{head.name}: {', '.join(tried)}.")

    return on_each_head(evidence, check)


def _trials(head: Head, walker: WalkerFile, model: PageModel, rows: Floats, raw: Floats) -> Iterator[Trial]:
    methods = ("sigmoid", "predict", "load") if walker.ours else model.page.methods()
    tolerance = LINK_TOLERANCE if walker.ours else FOREIGN_LINK_TOLERANCE
    if "sigmoid" in methods and (walker.ours or head.export.link.name == "sigmoid"):
        answers = Answers(model.page.sigmoid(RAW_SCORES)[:, None], None, 0)
        yield Trial("sigmoid", RAW_SCORES, np.exp(-np.logaddexp(0, -RAW_SCORES)), answers, tolerance)
    if "predict" in methods:
        expected, answers = head.booster.oracle.predictions(rows), model.answers(rows, "predict")
        other_meanings = {"the raw score": raw, "a class label": expected.round()}
        for meaning, values in other_meanings.items() if head.export.link.name == "sigmoid" else ():
            if np.array_equal(answers.scores, values) and not np.array_equal(expected, values):
                answers = Answers(answers.scores, (0, f"gives {meaning}, not a probability"), 0)
        yield Trial("predict", rows, expected, answers, tolerance)
    for form, what in OTHER_FORMS.items() if walker.ours else ():
        if form != "named" or len(set(head.export.feature_names)) == rows.shape[1]:
            yield Trial(what, rows, raw, model.answers(rows, form=form))
    if "load" in methods:
        problem = model.load_through_walker()
        yield Trial(
            "load", rows, raw, Answers(raw * np.nan, (0, problem), 0) if problem else model.answers(rows)
        )


def _judge(trial: Trial, head: Head, walker: WalkerFile) -> Finding | None:
    what, rows, expected, answers, tolerance = trial
    close = np.isclose(answers.scores, expected, tolerance, tolerance, equal_nan=True)
    wrong = np.asarray(~close.all(axis=1))
    at = answers.problem[0] if answers.problem else int(wrong.argmax())
    if not (answers.problem or wrong[at]):
        return None
    right, given = expected[at], answers.scores[at]
    outcome = answers.problem[1] if answers.problem else f"gives {score(given)} instead of {score(right)}"
    if answers.problem and not walker.ours:
        message = f"Its {what} was not checked: in the gate, on {head.name}, the walker {outcome}."
        return Finding(
            message, walker.source.name, fix="If your page calls it, try it in a browser.", warning=True
        )
    return Finding(
        f"Trying {what} on {head.name}, the walker {outcome}.",
        walker.source.name,
        counterexample=Counterexample.of(rows[at], right, given),
        fix=MEND_WALKER,
    )


def _throws(answers: Answers) -> bool:
    return bool(answers.problem and answers.problem[1].startswith("throws"))
