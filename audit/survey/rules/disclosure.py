from audit.evidence import Evidence
from audit.release.folder import GRIDS_NPZ
from audit.report.message import count
from audit.report.results import Finding
from audit.report.rule import Established, NotApplicable, Observations

FEW_SESSIONS = 50


def disclosure(evidence: Evidence) -> Observations:
    """The release's data differs from the baseline's by more than a few sessions.

    A grid is a mean over sessions. Two published grids whose data differ by one session reveal that person's
    colours, gender, age and mood. This warns when the counts differ by fewer than 50. It cannot see sessions
    that were replaced by as many others.
    """
    baseline = evidence.baseline().folder()
    if not baseline.claims("training"):
        raise NotApplicable("The baseline records no training.")
    old, new = baseline.training_record(), evidence.folder().training_record()
    change = new["sessions"]["usable"] - old["sessions"]["usable"]
    same_grids = evidence.folder().file(GRIDS_NPZ).sha256() == baseline.manifest()["files"].get(GRIDS_NPZ)
    difference = f"{count(abs(change), 'session')} {'fewer' if change < 0 else 'more'} than the baseline"
    if same_grids:
        yield Established("The grids are the baseline's.")
    elif abs(change) < FEW_SESSIONS:
        yield Finding(
            f"It has other grids, from {difference}. If the rest of the data is the same, the two releases' "
            "grids side by side describe those few people.",
            GRIDS_NPZ,
            fix=f"Wait for at least {FEW_SESSIONS} new sessions, or do not publish the grids.",
            warning=True,
        )
    else:
        yield Established(f"It was trained on {difference}.")
