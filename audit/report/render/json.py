"""The report as JSON, its schema, and reading a saved one."""

import json
from pathlib import Path
from typing import Any

import msgspec

from audit.errors import Unreadable, UsageError
from audit.files.strict_json import parse_json
from audit.files.text import decode, read_bytes
from audit.report.results import Report


def render_json(report: Report) -> str:
    return json.dumps(msgspec.to_builtins(report), indent=1, allow_nan=False) + "\n"


def report_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Report)}


def load_report(path: Path) -> Report:
    try:
        return msgspec.convert(parse_json(decode(read_bytes(path))), Report)
    except Unreadable as error:
        raise UsageError(f"{path} {error}") from None
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UsageError(f"{path} is not a report from `audit check --json`: {error}") from None
