"""A report that --json wrote."""

from pathlib import Path

import msgspec

from audit.errors import Unreadable, UsageError
from audit.io.files import read_bytes
from audit.io.strict_json import parse_json
from audit.report.results import Report
from colorpoly.io.text import decode


def load_report(path: Path) -> Report:
    try:
        return msgspec.convert(parse_json(decode(read_bytes(path))), Report)
    except Unreadable as error:
        raise UsageError(f"{path} {error}") from None
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UsageError(f"{path} is not a report from `audit check --json`: {error}") from None
