from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from audit.analysis import walk
from audit.analysis.whole_rows import whole_rows
from audit.engines.v8 import Answers, PageModel
from audit.evidence import Evidence
from audit.evidence.head import Head
from audit.evidence.loaded import Missing, Unclaimed
from audit.evidence.walker import WalkerFile
from audit.forest import Floats
from audit.results import Counterexample, Finding
from audit.rules.mismatch import MEND_WALKER
from audit.rules.page import must_be_exact, on_each_head
from audit.rules.rule import Established, Observations
from audit.rules.wording import score

# V8's exp and C's differ in their last bits, so only raw scores can be exact.
LINK_TOLERANCE = 1e-12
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

    sigmoid and predict must match LightGBM's link within 1e-12, and a model that came through load must score
    as the file does. Another exporter's walker is held to those that it has. colorpoly's must have them all,
    take null, typed arrays and rows keyed by name, and throw on a row of the wrong length.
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
            if finding := _judge(trial, head, walker):
                yield finding
                return
            tried.append(trial.what)
        if walker.ours and not _throws(model.answers(rows[:1], form="short")):
            yield Finding(
                "It does not throw on a row that is one value short.", walker.source.name, fix=MEND_WALKER
            )
        if not tried:
            raise Unclaimed("The walker has only score, or nothing else that runs outside a browser.")
        yield Established(f"{head.name}: {', '.join(tried)}.")

    return on_each_head(evidence, check)


def _trials(head: Head, walker: WalkerFile, model: PageModel, rows: Floats, raw: Floats) -> Iterator[Trial]:
    if walker.ours or ("sigmoid" in model.page.methods() and head.export.link.name == "sigmoid"):
        answers = Answers(model.page.sigmoid(RAW_SCORES)[:, None], None, 0)
        yield Trial("sigmoid", RAW_SCORES, np.exp(-np.logaddexp(0, -RAW_SCORES)), answers, LINK_TOLERANCE)
    answers = model.answers(rows, "predict")
    if walker.ours or not answers.problem:
        yield Trial("predict", rows, head.booster.oracle.predictions(rows), answers, LINK_TOLERANCE)
    for form, what in OTHER_FORMS.items() if walker.ours else ():
        if form != "named" or len(set(head.export.feature_names)) == rows.shape[1]:
            yield Trial(what, rows, raw, model.answers(rows, form=form))
    problem = model.load_through_walker()
    if problem is None:
        yield Trial("load", rows, raw, model.answers(rows))
    elif walker.ours:
        yield Trial("load", rows, raw, Answers(np.full_like(raw, np.nan), (0, problem), 0))


def _judge(trial: Trial, head: Head, walker: WalkerFile) -> Finding | None:
    what, rows, expected, answers, tolerance = trial
    close = np.isclose(answers.scores, expected, tolerance, tolerance, equal_nan=True)
    wrong = np.asarray(~close.all(axis=1))
    at = answers.problem[0] if answers.problem else int(wrong.argmax())
    if not (answers.problem or wrong[at]):
        return None
    right, given = expected[at], answers.scores[at]
    outcome = answers.problem[1] if answers.problem else f"gives {score(given)} instead of {score(right)}"
    return Finding(
        f"Trying {what} on {head.name}, the walker {outcome}.",
        walker.source.name,
        counterexample=Counterexample.of(rows[at], right, given),
        fix=MEND_WALKER,
    )


def _throws(answers: Answers) -> bool:
    return bool(answers.problem and answers.problem[1].startswith("throws"))
