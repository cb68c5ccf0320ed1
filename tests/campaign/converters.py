"""Real converters, run on small models of each kind."""

import lightgbm
import m2cgen
import numpy as np
import onnxmltools
import treelite
from onnxmltools.convert.common.data_types import FloatTensorType

import audit
from colorpoly.errors import InputError
from colorpoly.export.models import export_quietly
from tests.campaign import models

KINDS = {
    "regression": "Regression",
    "binary": "Binary",
    "multiclass": "Several classes",
    "missing": "Missing values",
    "categorical": "Categories",
    "dart": "DART",
    "poisson": "Poisson",
    "ova": "One against all",
    "slope": "`sigmoid=0.5`",
    "sqrt": "`reg_sqrt`",
    "zero": "`zero_as_missing`",
    "linear": "`linear_tree`",
    "forest": "Random forest, binary",
    "averaged": "Random forest, regression",
}


class Refused(Exception):
    """The converter says itself that it cannot convert the model."""


def by_onnxmltools(booster, folder, **options):
    types = [("input", FloatTensorType([None, booster.num_feature()]))]
    model = onnxmltools.convert_lightgbm(booster, initial_types=types, **options)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def by_m2cgen(booster, folder):
    # It takes only scikit-learn's wrappers, and reads nothing from them but the booster.
    is_classifier = booster.dump_model(1)["objective"].startswith(("binary", "multiclass"))
    wrapper = lightgbm.LGBMClassifier() if is_classifier else lightgbm.LGBMRegressor()
    wrapper._Booster, wrapper.fitted_ = booster, True
    wrapper._n_classes = max(2, booster.num_model_per_iteration())
    try:
        (folder / "model.js").write_text(m2cgen.export_to_javascript(wrapper))
    except (AssertionError, ValueError) as error:
        raise Refused from error
    return folder / "model.js"


def by_treelite(booster, _):
    try:
        model = treelite.frontend.from_lightgbm(booster)
    except treelite.TreeliteError as error:
        raise Refused from error
    return lambda rows: treelite.gtil.predict(model, rows, nthread=1)


def by_colorpoly(booster, folder):
    try:
        export_quietly({"model": booster}, folder / "exact.onnx", None, None, force=True)
    except InputError as error:
        raise Refused from error
    return folder / "exact.onnx"


CONVERTERS = {
    "onnxmltools": by_onnxmltools,
    "m2cgen": by_m2cgen,
    "treelite": by_treelite,
    "colorpoly": by_colorpoly,
}


def audited(converter, flavour, folder):
    """None if the converter refuses the model."""
    booster = models.train(flavour, trees=12, leaves=8)
    try:
        converted = CONVERTERS[converter](booster, folder)
    except Refused:
        return None
    return audit.check(
        converted, boosters=booster, rows=models.draw_rows(flavour, 200, np.random.default_rng(1))
    )


def outcome(report):
    if report is None:
        return "refuses it"
    findings = [finding for result in report.results for finding in result.findings]
    if report.verdict != "pass":
        causes = [finding.cause for finding in findings if finding.cause and not finding.warning]
        return f"**{report.verdict}**: {causes[0] if causes else 'scores differ'}"
    warnings = [finding.cause.replace("differs at", "except at") for finding in findings]
    return "pass" + (
        f", with {warnings[0]}" if warnings == ["float32 rounding"] else "".join(f", {w}" for w in warnings)
    )
