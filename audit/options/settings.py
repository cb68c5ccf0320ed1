"""What the user asked for: `[tool.colorpoly.audit]` in the nearest pyproject.toml, under the flags."""

import difflib
import math
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from audit.errors import UsageError
from audit.report.results import LOWER_IS_BETTER, Waiver

Size = Annotated[int, Meta(gt=0)]
# Another tool may have a table named "audit", but hardly with these.
ONLY_OUR_KEYS = {"min-scores", "max-scores", "max-bytes", "max-gzip-bytes", "boosters", "served-rows"}


class Settings(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    select: list[str] = []
    ignore: list[str] = []
    require: list[str] = []
    strict: bool = False
    boosters: dict[str, Path] = {}
    rows: dict[str, Path] = {}
    served_rows: dict[str, Path] = {}
    target: str | dict[str, str] = {}
    walker: Path | None = None
    sessions: Path | None = None
    folds: Path | None = None
    grids: Path | None = None
    baseline: Path | None = None
    max_bytes: Size | None = None
    max_gzip_bytes: Size | None = None
    min_scores: dict[str, dict[str, float]] = {}
    max_scores: dict[str, dict[str, float]] = {}
    waivers: list[Waiver] = []

    def files(self) -> list[Path]:
        return [*self.boosters.values(), *self.personal_files(), *filter(None, (self.walker, self.grids))]

    def personal_files(self) -> list[Path]:
        return [*self.rows.values(), *self.served_rows.values(), *filter(None, (self.sessions, self.folds))]

    def refuse_absent_files(self) -> None:
        for path in self.files():
            if not path.is_file():
                raise UsageError(f"{path} is {'not a file' if path.exists() else 'not there'}")
        if self.baseline and not self.baseline.is_dir():
            raise UsageError(f"the baseline {self.baseline} is not a folder")


def suggestion(word: str, choices: Iterable[str]) -> str:
    choices = list(choices)
    close = difflib.get_close_matches(word, choices, n=1)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(choices)}."


def load_settings(audited: Path | None) -> tuple[Settings, Path | None]:
    """The settings, and their file. Those inside `audited` are ignored, or it could waive its faults."""
    path, table = _nearest_table(audited)
    return _convert(table, path) if path else Settings(), path


def with_flags(settings: Settings, flags: dict[str, Any]) -> Settings:
    given = {name: value for name, value in flags.items() if value}
    for name in ("boosters", "rows", "served_rows"):
        given[name] = getattr(settings, name) | given.get(name, {})
    given["require"] = list(dict.fromkeys([*settings.require, *given.get("require", ())]))
    return msgspec.structs.replace(settings, **given)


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
    """Run from outside a project, the gate would pass its release without that project's limits."""
    for folder in audited.resolve().parents if audited and audited.exists() else ():
        path = folder / "pyproject.toml"
        if path.is_file() and _read_table(path) is not None:
            raise UsageError(f"{path} has settings that would be overlooked. Run the gate from {folder}")


def _read_table(path: Path) -> Any:
    try:
        tools = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("tool", {})
        if {*tools.get("audit", ())} & ONLY_OUR_KEYS:
            raise UsageError(f"{path} has [tool.audit], but the table's name is [tool.colorpoly.audit]")
        ours = tools.get("colorpoly", {})
        _refuse_unknown_keys(ours, ["audit"], path)
        return ours.get("audit")
    except (ValueError, AttributeError, TypeError, OSError) as error:
        raise UsageError(f"{path} cannot be read: {error}") from None


def _convert(table: Any, path: Path) -> Settings:
    def beside_the_file(_: type, value: Any) -> Path:
        return path.parent / msgspec.convert(value, str)

    if isinstance(table, dict):
        _refuse_unknown_keys(table, Settings.__struct_encode_fields__, path)
        for key in ("min-scores", "max-scores"):
            if isinstance(table.get(key), dict) and not all(
                isinstance(by, dict) for by in table[key].values()
            ):
                raise UsageError(f"{path}: a limit names its model too, as in {key}.MODEL.SCORE = 0.8")
        for waiver in table["waivers"] if isinstance(table.get("waivers"), list) else []:
            _refuse_unknown_keys(waiver if isinstance(waiver, dict) else {}, Waiver.__struct_fields__, path)
    try:
        settings = msgspec.convert(table, Settings, dec_hook=beside_the_file)
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}, [tool.colorpoly.audit]: {error}") from None
    for waiver in settings.waivers:
        if not waiver.reason.strip():
            raise UsageError(f"{path}: the waiver of {waiver.rule} needs a reason")
    for limits in (*settings.min_scores.values(), *settings.max_scores.values()):
        if not all(map(math.isfinite, limits.values())):
            raise UsageError(f"{path}: a limit on a score must be a finite number")
    for limits in settings.min_scores.values():
        for metric, limit in limits.items():
            if limit > 1 and metric not in LOWER_IS_BETTER:
                raise UsageError(f"{path}: {metric} cannot be above 1; write 0.8 for 80%")
    return settings


def _refuse_unknown_keys(table: Iterable[str], known: Iterable[str], path: Path) -> None:
    for key in table:
        if key not in known:
            raise UsageError(f"{path}: unknown setting {key}. {suggestion(key, known)}")
