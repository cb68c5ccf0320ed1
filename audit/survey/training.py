"""How a model was made: the sessions and the folds file, which are personal data kept outside the release."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from audit.errors import UsageError
from audit.evidence.loaded import Damaged, Lacking, MissingPrivate, Unclaimed, loaded
from audit.files.source import Source
from audit.leakage.folds import Fold, read_folds
from audit.model.forest import Ints
from audit.release.folder import MANIFEST, Folder
from audit.report.results import Finding
from audit.survey import under_test as subject

SIMULATED = "sim-"
ATTEST = "or run `audit check --attest` where the data is"


class Training:
    def __init__(self, folder: Folder | None, sessions: Path | None, folds: Path | None) -> None:
        self._folder, self._given_sessions, self._given_folds = folder, sessions, folds
        self.read_simulated_sessions = False

    @loaded
    def record(self) -> dict[str, Any]:
        """The manifest's account of the training."""
        if not (self._folder and self._folder.claims("training")):
            raise Unclaimed("The folder makes no claim about how its models were trained.")
        record: dict[str, Any] = self._folder.manifest["training"]
        return record

    @property
    def _is_claimed(self) -> bool:
        return bool(self._folder and self._folder.claims("training"))

    def _recorded_path(self, key: str) -> Path | None:
        assert self._folder
        name = self.record[key]["path"]
        path = Path(os.path.normpath(self._folder.path.resolve() / name))
        return path if name.isprintable() and os.path.isfile(path) else None  # noqa: PTH113 (never raises)

    def recorded_paths(self) -> list[Path]:
        try:
            return list(filter(None, map(self._recorded_path, ("sessions", "folds")))) if self.record else []
        except Lacking:
            return []

    @loaded
    def folds_source(self) -> Source:
        if self._given_folds:
            return Source(str(self._given_folds), self._given_folds, schema="folds")
        if not self._is_claimed:
            raise Unclaimed("There is no folds file; --folds gives one.")
        path = self._recorded_path("folds")
        if path is None:
            raise MissingPrivate(f"The folds file is not here. Pass --folds FILE, {ATTEST}.")
        return Source(self.record["folds"]["path"], path, schema="folds")

    @loaded
    def folds(self) -> dict[str, Fold]:
        with self.folds_source.reading():
            return read_folds(self.folds_source.document)

    @loaded
    def sessions(self) -> subject.Sessions:
        """Only ever the sessions that the manifest names: others would make an honest release look leaky."""
        path = self._given_sessions or (self._recorded_path("sessions") if self._is_claimed else None)
        if path is None:
            advice = f", {ATTEST}" if self._is_claimed else ""
            raise MissingPrivate(f"The sessions are not here. Pass --sessions FILE{advice}.")
        fix = "Pass the file that the release was trained on with --sessions, or train again."
        try:
            sessions = subject.read_sessions(path)
        except subject.InputError as error:
            if self._given_sessions:
                raise UsageError(f"--sessions: {error}") from None
            raise Damaged(
                Finding(f"The sessions that it names cannot be read: {error}", MANIFEST, fix=fix)
            ) from None
        if self._is_claimed and sessions.digest() != self.record["sessions"]["digest"]:
            message = (
                f"It names other sessions than those in {path.name}: their content differs. "
                f"The file has {len(sessions):,} rows, and training read {self.record['sessions']['rows']:,}."
            )
            raise Damaged(Finding(message, MANIFEST, fix=fix))
        self.read_simulated_sessions = any(name.startswith(SIMULATED) for name in sessions.ids)
        return sessions

    @loaded
    def usable_rows(self) -> Ints:
        settings = {key: self.record["settings"][key] for key in ("min_age", "max_age", "keep_repeats")}
        try:
            return np.asarray(subject.select_usable(self.sessions, **settings).rows, dtype=np.int64)
        except subject.InputError as error:
            raise Damaged(Finding(f"Its settings select no training data: {error}", MANIFEST)) from None
