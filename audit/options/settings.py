"""The settings: `[tool.colorpoly.audit]` in the nearest pyproject.toml."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from audit.errors import UsageError
from audit.options.declared import WITH_SETTINGS
from audit.options.option import options_of
from audit.options.policy import refuse_unknown_keys
from audit.report.families import FAMILIES

SETTINGS = {
    one.setting: one for group in WITH_SETTINGS for one in options_of(group).values() if one.is_setting
}
ONLY_OUR_KEYS = {"min-scores", "max-scores", "max-bytes", "max-gzip-bytes", "boosters", "served-rows"}
TABLE = ("tool", "colorpoly", "audit")


def load_settings(audited: Path | None) -> tuple[dict[str, Any], Path | None]:
    """Returns the settings by option name, and their file.

    Any that it would overlook are an error.
    """
    path, table = _nearest_table(audited)
    if path is None:
        return {}, None
    try:
        if not isinstance(table, dict):
            raise UsageError("tool.colorpoly.audit must be a table")
        refuse_unknown_keys(table, SETTINGS)
        parsed = {SETTINGS[key].name: SETTINGS[key].type.parse(value, key) for key, value in table.items()}
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    return {name: _beside(path, value) for name, value in parsed.items()}, path


def _beside(file: Path, value: Any) -> Any:
    """Makes the paths in a setting relative to its file."""
    if isinstance(value, dict):
        return {key: _beside(file, item) for key, item in value.items()}
    return file.parent / value if isinstance(value, Path) else value


def _nearest_table(audited: Path | None) -> tuple[Path | None, Any]:
    path, table = next(_tables_from(Path.cwd()), (None, None))
    place = audited.resolve() if audited and audited.exists() else None
    # The settings nearest to what is audited are the ones that were written for it.
    own, _ = next(_tables_from(place), (None, None)) if place else (None, None)
    for file in filter(None, (path, own)):
        if place and file.parent.is_relative_to(place):
            raise UsageError(
                f"{file} has settings, but is inside the audited folder, which may not set the terms of "
                "its own audit. Keep the models in a folder of their own, and audit that"
            )
    if own and not (path and path.parent.is_relative_to(own.parent)):
        raise UsageError(f"{own} has settings that would be overlooked. Run the gate from {own.parent}")
    return path, table


def _tables_from(start: Path) -> Iterator[tuple[Path, Any]]:
    """Each table of settings from this folder upward, with its file."""
    for path in (folder / "pyproject.toml" for folder in (start, *start.parents)):
        if path.is_file() and (table := _read_table(path)) is not None:
            yield path, table


def _read_table(path: Path) -> Any:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        for name, table in _tables_in(document, ()):
            if name[: len(TABLE)] != TABLE and _is_meant_for_the_gate(name, table):
                raise UsageError(f"it has [{'.'.join(name)}], but the table's name is [{'.'.join(TABLE)}]")
        tools = document.get("tool", {})
        refuse_unknown_keys(tools.get("colorpoly", {}), ["audit"])
        return tools.get("colorpoly", {}).get("audit")
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    except (ValueError, AttributeError, TypeError, OSError) as error:
        raise UsageError(f"{path} cannot be read: {error}") from None


def _tables_in(
    table: dict[str, Any], name: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
    for key, value in table.items():
        if isinstance(value, dict) and len(name) < len(TABLE):
            yield (*name, key), value
            yield from _tables_in(value, (*name, key))


def _is_meant_for_the_gate(name: tuple[str, ...], table: dict[str, Any]) -> bool:
    """Whether a table has our settings under a name like ours."""
    keys = {key.replace("_", "-") for key in table}
    if any(re.search("(?i)colou?r.?pol", part) for part in name):
        return bool(keys & SETTINGS.keys())
    # Another tool may have a table named "audit", with an `ignore` of its own.
    ignores_rules = any(family in str(table.get("ignore")) for family in FAMILIES)
    is_only_ours = bool(keys) and keys <= SETTINGS.keys() and ("ignore" not in keys or ignores_rules)
    return name in (("audit",), ("tool", "audit")) and (is_only_ours or bool(keys & ONLY_OUR_KEYS))
