"""The verification batch, once it has met its schema."""

from typing import Any

from audit.arrays import Floats
from audit.io.strict_json import doubles

TOTALS = {
    "gender": ("girly_total", "masc_total", "signed_total"),
    "age": ("age_total",),
    "mood": ("mood_total",),
}


def verification_rows(document: dict[str, Any], head: str) -> Floats:
    return doubles(
        [case["features"] + [case["totals"][name] for name in TOTALS[head]] for case in document["cases"]]
    )
