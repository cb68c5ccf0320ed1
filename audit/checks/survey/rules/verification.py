"""Whether the installed code still gives what a release recorded."""

import numpy as np

from audit.artifacts.folder import GRIDS_NPZ, VERIFICATION, undeployed
from audit.checks.rule import rule
from audit.checks.survey import buckets, under_test
from audit.checks.survey.batch import TOTALS, verification_rows
from audit.checks.survey.boosters import shipped_model
from audit.checks.survey.context import SurveyContext, the_training
from audit.checks.survey.grid_files import read_grids
from audit.checks.survey.grids import FLOAT32, HEAD_GRIDS
from audit.checks.survey.rules.provenance import ORIGIN
from audit.checks.survey.training_traces import FEATURE_TOLERANCE
from audit.errors import Unreadable
from audit.io.strict_json import doubles
from audit.report.findings import Finding
from audit.report.observations import Observations, Passed
from audit.wording import count, some


@rule(
    "provenance.verification",
    "verification batch reproduced",
    topic=ORIGIN,
    each=the_training,
    needs=SurveyContext.training_record,
)
def verification(context: SurveyContext) -> Observations:
    """The verification batch still gives its recorded features, totals and scores.

    The batch is simulated sessions, recorded when the release was trained. If the installed extractor or the
    shipped grids no longer give its numbers, new sessions would be scored on features unlike the training
    data's. Features may differ by 1e-9, since cbrt, log and sin vary between machines; raw scores by nothing.
    This rule needs no personal data.
    """
    source = context.folder().file(VERIFICATION)
    if not source.exists:
        raise undeployed(source.name)
    batch = context.folder().document(VERIFICATION)
    with source.reading("provenance.verification"):
        try:
            sessions = under_test.parse_sessions([case["session"] for case in batch["cases"]])
        except under_test.InputError as error:
            raise Unreadable(f"holds no sessions: {error}") from None
        if not sessions.scorable.all():
            raise Unreadable("holds a session that cannot be scored")
        recorded = {head: verification_rows(batch, head) for head in TOTALS}
        scores = {head: doubles([case["scores"][head] for case in batch["cases"]]) for head in TOTALS}

    features, n_features = under_test.extract_features(sessions), len(under_test.FEATURE_NAMES)
    close = np.isclose(recorded["age"][:, :n_features], features, FEATURE_TOLERANCE, FEATURE_TOLERANCE)
    wrong = [
        name
        for name, same in zip(under_test.FEATURE_NAMES, np.atleast_1d(close.all(axis=0)), strict=True)
        if not same
    ]
    if batch["feature_names"] != list(under_test.FEATURE_NAMES):
        wrong.append("the feature names")
    grids, smooth = read_grids(context.folder().file(GRIDS_NPZ)).values, buckets.smooth_deltas(sessions)
    for head, rows in recorded.items():
        # Enough for grids that were stored as float32.
        slack = 20 * FLOAT32 * max(np.abs(grids[name]).max() for name in HEAD_GRIDS[head])
        with np.errstate(all="ignore"):
            if not np.allclose(rows[:, n_features:], buckets.totals(smooth, grids, head), 0, slack):
                wrong.append(f"the totals of {head}")
        if (shipped_model(context, head).scores(rows, raw=True)[:, 0] != scores[head]).any():
            wrong.append(f"the scores of {head}")
    if wrong:
        fix = "Train again with the installed colorpoly, or serve with the version that trained this release."
        yield Finding(
            f"These no longer come out as recorded: {some(wrong)}.",
            VERIFICATION,
            cause="not reproduced",
            fix=fix,
        )
    else:
        yield Passed(f"{count(len(sessions), 'simulated session')} give their features, totals and scores.")
