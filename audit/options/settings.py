"""The settings: `[tool.colorpoly.audit]` in the nearest pyproject.toml."""

import tomllib
from pathlib import Path
from typing import Any

from audit.errors import UsageError
from audit.options.declared import WITH_SETTINGS
from audit.options.option import options_of
from audit.options.policy import refuse_unknown_keys

SETTINGS = {
    one.setting: one for group in WITH_SETTINGS for one in options_of(group).values() if one.is_setting
}
# Another tool may have a table named "audit", but hardly with these.
ONLY_OUR_KEYS = {"min-scores", "max-scores", "max-bytes", "max-gzip-bytes", "boosters", "served-rows"}


def load_settings(audited: Path | None) -> tuple[dict[str, Any], Path | None]:
    """Returns the settings by option name, and their file.

    Those inside `audited` are ignored, or it could waive its own faults.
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
    passed_over = None
    for folder in (Path.cwd(), *Path.cwd().parents):
        path = folder / "pyproject.toml"
        if not path.is_file() or (table := _read_table(path)) is None:
            continue
        if not (audited and audited.is_dir() and folder.is_relative_to(audited.resolve())):
            return path, table
        passed_over = path
    if passed_over:
        raise UsageError(
            f"{passed_over} has settings, but is inside the audited folder, which may not set the terms of "
            "its own audit. Keep the models in a folder of their own, and audit that"
        )
    _refuse_to_overlook(audited)
    return None, None


def _refuse_to_overlook(audited: Path | None) -> None:
    """Stops a run from outside a project, which would pass its release without the project's limits."""
    for folder in audited.resolve().parents if audited and audited.exists() else ():
        path = folder / "pyproject.toml"
        if path.is_file() and _read_table(path) is not None:
            raise UsageError(f"{path} has settings that would be overlooked. Run the gate from {folder}")


def _read_table(path: Path) -> Any:
    try:
        tools = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("tool", {})
        if {*tools.get("audit", ())} & ONLY_OUR_KEYS:
            raise UsageError("it has [tool.audit], but the table's name is [tool.colorpoly.audit]")
        refuse_unknown_keys(tools.get("colorpoly", {}), ["audit"])
        return tools.get("colorpoly", {}).get("audit")
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    except (ValueError, AttributeError, TypeError, OSError) as error:
        raise UsageError(f"{path} cannot be read: {error}") from None
