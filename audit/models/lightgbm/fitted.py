"""What the gate takes from a fitted LightGBM object."""

from typing import Any

from audit.io.rows import Names
from audit.models.backend import predicts_in_its_own_way


def text_of(fitted: Any) -> tuple[str, Names | None, bool] | None:
    """Its text, its labels, and whether it has pred_early_stop; or None if it is no such object."""
    try:
        text = getattr(fitted, "booster_", fitted).model_to_string()
    except AttributeError:
        return None
    if not (isinstance(text, str) and text.startswith("tree")) or predicts_in_its_own_way(fitted):
        return None
    stops_early = hasattr(fitted, "get_params") and bool(fitted.get_params().get("pred_early_stop"))
    return text, fitted.classes_.tolist() if hasattr(fitted, "classes_") else None, stops_early
