"""Whether this release and the last, taken together, give a person away."""

from contextlib import suppress

from audit.artifacts.folder import GRIDS_NPZ
from audit.checks.rule import Context, rule
from audit.checks.survey import under_test
from audit.checks.survey.context import SurveyContext
from audit.checks.survey.grid_files import read_grids
from audit.report.findings import Finding
from audit.report.observations import Failed, NotApplicable, NotRun, Observations, Passed
from audit.wording import Lines


def has_two_real_releases(context: SurveyContext) -> None:
    context.require_survey()
    baseline = context.release().baseline()
    if not (baseline.claims("grids") and context.claims("grids")):
        raise NotApplicable("This release and the baseline do not both have grids.")
    if not (baseline.claims("training") and context.claims("training")):
        raise NotRun("Both releases have grids, but one has lost the record of its training.")
    before, now = (release.folder().training_record() for release in (baseline, context))
    # "simulated" is true of a mix as well, and an older manifest does not say which it was.
    if before["simulated"] and now["simulated"] and not before.get("mixed") and now.get("mixed") is False:
        raise NotApplicable("Both releases were trained on simulated sessions.")


@rule(
    "budget.disclosure",
    "grids single nobody out",
    topic="the risk that two releases give a person away",
    needs=has_two_real_releases,
)
def disclosure(context: SurveyContext) -> Observations:
    """The release's sessions are the baseline's, or differ from them by at least 50.

    A grid is a mean over sessions. Two published grids whose data differ by one session reveal that person's
    colours, gender, age and mood. The count is exact where the record beside the sessions has both releases.
    Otherwise it is estimated from the grids, and an estimate near the limit makes the run incomplete.
    Releases that were both trained on simulated sessions alone are exempt. A mix of real and simulated
    sessions cannot be cleared.
    """
    baseline = context.release().baseline()
    before, now = (release.folder().training_record() for release in (baseline, context))
    try:
        old = _published(baseline)
    except Failed as damage:
        raise NotRun(f"The baseline's {GRIDS_NPZ} cannot be used. {damage.finding.message}") from None
    new = _published(context)
    members = _on_record(context, old, new)
    few = under_test.count_few(*members) if members else under_test.estimate_few(old, new)
    if few and few.is_near_limit:
        raise NotRun(
            f"By their grids, the two differ by {few.words}, which is too near the limit to tell. For an "
            "exact count, pass the --sessions that have the record of both releases beside them."
        )
    if few:
        why = "Anyone who has both could subtract their grids, and read those people's gender, age and mood."
        fewest = under_test.FEWEST_SESSIONS
        fix = f"Do not publish it. Train again once at least {fewest} sessions have changed."
        yield Finding(
            Lines(f"It differs from the baseline only by {few.words}.", why),
            GRIDS_NPZ,
            cause="few sessions changed",
            fix=fix,
        )
    elif before.get("mixed") or now.get("mixed"):
        raise NotRun(
            "One of the two mixes real sessions with simulated ones, which anyone can make again and "
            "subtract. So the grids do not show how many real people changed. Train on real sessions alone."
        )
    else:
        how = "the record of releases" if members else "an estimate from their grids"
        yield Passed(f"By {how}, it has the baseline's sessions, or differs from them by many.")


def _on_record(context: SurveyContext, *releases: "under_test.Published") -> list["under_test.Members"]:
    """The sessions of each, or nothing unless the record has them all."""
    if sessions := context.sessions_file():
        # The estimate is sound by itself, and only less sharp.
        with suppress(under_test.InputError):
            record = under_test.read_record(under_test.record_beside(sessions))
            found = [members for members in map(record.members_of, releases) if members]
            return found if len(found) == len(releases) else []
    return []


def _published(release: Context) -> "under_test.Published":
    folder = release.folder()
    return under_test.Published(
        read_grids(folder.file(GRIDS_NPZ)).values, int(folder.training_record()["sessions"]["usable"])
    )
