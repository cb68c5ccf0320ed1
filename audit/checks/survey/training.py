"""How a release was made: its sessions, which are personal data kept outside it, and its boosters."""

import numpy as np

from audit.arrays import Ints
from audit.artifacts.folder import MANIFEST, stays_inside, undeployed
from audit.checks.export.context import Evidence
from audit.checks.survey import under_test
from audit.checks.survey.batch import TOTALS
from audit.checks.survey.grids import GridMaker
from audit.errors import UsageError
from audit.models.reference import Model
from audit.once import once
from audit.report.results import Finding
from audit.report.rule import Failed, NeedsPersonalData, NotRun

PASS_THEM = "Pass the file that the release was trained on with --sessions, or train again."
TRAIN_AGAIN = "Train again, and keep the release, its sessions and its folds file together."


@once
def sessions(evidence: Evidence) -> under_test.Sessions:
    """The sessions that the manifest names. Any others would make an honest release look leaky."""
    given, is_trained = evidence.settings.sessions, evidence.claims("training")
    path = given or (evidence.folder().recorded_path("sessions") if is_trained else None)
    if path is None:
        raise (
            evidence.needs("sessions")
            if is_trained
            else NeedsPersonalData(
                "The gate needs the sessions that the folds refer to. Pass --sessions FILE."
            )
        )
    try:
        found = under_test.read_sessions(path)
    except under_test.InputError as error:
        if given:
            raise UsageError(f"--sessions: {error}") from None
        raise NotRun(f"The sessions that the manifest names cannot be used: {error}. {PASS_THEM}") from None
    named = evidence.folder().training_record()["sessions"] if is_trained else None
    if named and found.digest() != named["digest"]:
        message = (
            f"names other sessions than those in {path.name}: their content differs. "
            f"The file has {len(found):,} rows, and training read {named['rows']:,}."
        )
        # A slip on the command line is not the release's fault.
        raise NotRun(f"The manifest {message} {PASS_THEM}") if given else _other_sessions(f"It {message}")
    return found


def require_personal_data(evidence: Evidence) -> None:
    sessions(evidence)
    evidence.folds()


@once
def usable_rows(evidence: Evidence) -> Ints:
    settings = evidence.folder().training_record()["settings"]
    filters = {key: settings[key] for key in ("min_age", "max_age", "keep_repeats")}
    try:
        return np.asarray(under_test.select_usable(sessions(evidence), **filters).rows, dtype=np.int64)
    except under_test.InputError as error:
        raise _other_sessions(f"Its settings select no training data: {error}") from None


@once
def grid_maker(evidence: Evidence) -> GridMaker:
    return GridMaker(sessions(evidence))


@once
def pass_one_model(evidence: Evidence, head: str) -> Model:
    name = evidence.folder().training_record()["heads"][head]["pass_one_booster"]
    if not stays_inside(name):
        raise Failed(
            "manifest.models", Finding(f"It puts {head}'s pass-one booster outside the folder.", MANIFEST)
        )
    return _with_survey_columns(Model(evidence.folder().file(name), evidence.oracle, undeployed(name)), head)


def shipped_model(evidence: Evidence, head: str) -> Model:
    for file in evidence.tree_files():
        if file.name == head:
            return _with_survey_columns(file.model, head)
    raise Failed(
        "manifest.models", Finding(f"It records the training of {head}, but has no such model.", MANIFEST)
    )


def _with_survey_columns(model: Model, head: str) -> Model:
    if model.forest().feature_names != (*under_test.FEATURE_NAMES, *TOTALS[head]):
        finding = Finding(
            f"Its columns are not those of the {head} head.", model.source.name, fix=TRAIN_AGAIN
        )
        raise Failed("provenance.boosters", finding)
    return model


def _other_sessions(message: str) -> Failed:
    return Failed("provenance.sessions", Finding(message, MANIFEST, fix=PASS_THEM))
