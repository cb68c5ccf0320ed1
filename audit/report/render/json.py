"""The report as JSON, and its schema."""

import json
from typing import Any

import msgspec

from audit.report.results import Report


def render_json(report: Report) -> str:
    return json.dumps(msgspec.to_builtins(report), indent=1, allow_nan=False) + "\n"


def report_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Report)}
