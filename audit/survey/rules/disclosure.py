from audit.evidence import Evidence
from audit.release.folder import GRIDS_NPZ
from audit.report.message import Lines
from audit.report.results import Finding
from audit.report.rule import Established, Failed, NotApplicable, NotRun, Observations
from audit.survey.grid_files import read_grids
from audit.survey.under_test import FEWEST_SESSIONS, Published, few_changed


def disclosure(evidence: Evidence) -> Observations:
    """The release's sessions are the baseline's, or differ from them by at least 50.

    A grid is a mean over sessions. Two published grids whose data differ by one session reveal that person's
    colours, gender, age and mood. The grids themselves show about how many sessions were added, removed,
    replaced or relabelled, and `colorpoly train` goes by the same count. Releases that were both trained on
    simulated sessions are exempt.
    """
    baseline = evidence.baseline()
    if not (baseline.claims("grids") and evidence.claims("grids")):
        raise NotApplicable("This release and the baseline do not both have grids.")
    if not (baseline.claims("training") and evidence.claims("training")):
        raise NotRun("Both releases have grids, but one has lost the record of its training.")
    if all(release.folder().training_record()["simulated"] for release in (baseline, evidence)):
        raise NotApplicable("Both releases were trained on simulated sessions.")
    try:
        old = _published(baseline)
    except Failed as damage:
        raise NotRun(f"The baseline's {GRIDS_NPZ} cannot be used. {damage.finding.message}") from None
    if few := few_changed(old, _published(evidence)):
        why = "Anyone who has both could subtract their grids, and read those people's gender, age and mood."
        fix = f"Do not publish it. Train again once at least {FEWEST_SESSIONS} sessions have changed."
        yield Finding(Lines(f"It differs from the baseline only by {few}.", why), GRIDS_NPZ, fix=fix)
    else:
        yield Established("Its grids are the baseline's, or differ from them by many sessions.")


def _published(release: Evidence) -> Published:
    folder = release.folder()
    return Published(
        read_grids(folder.file(GRIDS_NPZ)).values, int(folder.training_record()["sessions"]["usable"])
    )
