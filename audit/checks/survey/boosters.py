"""A trained release's boosters: the ones that ship, and those of pass one."""

from audit.artifacts.folder import MANIFEST, stays_inside, undeployed
from audit.checks.survey import under_test
from audit.checks.survey.batch import TOTALS
from audit.checks.survey.context import TRAIN_AGAIN, SurveyContext
from audit.models.libraries import open_file
from audit.models.lightgbm.adapter import LightGBMModel
from audit.models.reference import ReferenceModel
from audit.once import once
from audit.report.findings import Finding
from audit.report.observations import Failed


@once
def pass_one_model(context: SurveyContext, head: str) -> LightGBMModel:
    name = context.training_record()["heads"][head]["pass_one_booster"]
    if not stays_inside(name):
        message = f"It puts {head}'s pass-one booster outside the folder."
        raise Failed("manifest.models", Finding(message, MANIFEST, cause="misplaced model"))
    return _with_survey_columns(
        open_file(head, context.folder().file(name), context.workspace, undeployed(name))
    )


def shipped_model(context: SurveyContext, head: str) -> LightGBMModel:
    if comparison := context.release().export.models.get(head):
        return _with_survey_columns(comparison.model)
    message = f"It records the training of {head}, but has no such model."
    raise Failed("manifest.models", Finding(message, MANIFEST, cause="missing model"))


def _with_survey_columns(model: ReferenceModel) -> LightGBMModel:
    has_them = model.signature().feature_names == (*under_test.FEATURE_NAMES, *TOTALS[model.name])
    if not (has_them and isinstance(model, LightGBMModel)):
        message = f"Its columns are not those of the {model.name} head."
        raise Failed(
            "provenance.boosters", Finding(message, model.source.name, cause="other columns", fix=TRAIN_AGAIN)
        )
    return model
