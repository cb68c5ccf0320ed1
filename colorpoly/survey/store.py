"""The answers, in SQLite. There is no column for an address, a user agent or free text."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from colorpoly.errors import InputError

APPLICATION_ID = 0x43504F4C  # "CPOL"
SCHEMA_VERSION = 1
PAGE = 500

_SCHEMA = """
CREATE TABLE surveys (
    arrival INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    client_submitted_at INTEGER NOT NULL,
    offered_json TEXT NOT NULL,
    r1_json TEXT NOT NULL,
    r2_json TEXT NOT NULL,
    final_color_json TEXT NOT NULL,
    valg TEXT NOT NULL,
    tider_json TEXT NOT NULL,
    pred_gender REAL,
    pred_age REAL,
    pred_mood REAL,
    confirmed_gender INTEGER,
    confirmed_age INTEGER,
    confirmed_mood INTEGER
)"""
_INSERT = """
INSERT INTO surveys
    (id, client_submitted_at, offered_json, r1_json, r2_json, final_color_json, valg, tider_json)
VALUES
    (:id, :client_submitted_at, :offered_json, :r1_json, :r2_json, :final_color_json, :valg, :tider_json)
ON CONFLICT (id) DO NOTHING
"""
_REPLACE_PICKS = """
UPDATE surveys SET
    client_submitted_at = :client_submitted_at, r1_json = :r1_json, r2_json = :r2_json,
    final_color_json = :final_color_json, valg = :valg, tider_json = :tider_json
WHERE id = :id AND offered_json = :offered_json AND client_submitted_at <= :client_submitted_at
    AND coalesce(confirmed_gender, confirmed_age, confirmed_mood) IS NULL
"""
_CONFIRM = {
    head: f"UPDATE surveys SET pred_{head} = ?, confirmed_{head} = ? WHERE id = ?"
    for head in ("gender", "age", "mood")
}


class Store:
    """A write is on disk when its method returns. Threads may share one store.

    It keeps SQLite's rollback journal rather than WAL, so that a copy of the one file has every answer.
    """

    def __init__(self, path: Path, *, create: bool = False) -> None:
        if create and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)
        if not path.is_file():
            raise InputError(f"cannot open {path}: there is no such file")
        self._lock = threading.Lock()
        try:
            self._db = sqlite3.connect(
                f"{path.resolve().as_uri()}?mode=rw",
                timeout=10,
                uri=True,
                isolation_level=None,
                check_same_thread=False,
            )
        except sqlite3.Error as error:
            raise InputError(f"cannot open {path}: {error}") from None
        self._db.row_factory = sqlite3.Row
        try:
            self._prepare(create)
        except (sqlite3.Error, InputError) as error:
            self.close()
            raise InputError(f"cannot open {path}: {error}") from None

    def _prepare(self, create: bool) -> None:
        self._db.execute("PRAGMA synchronous = EXTRA")
        # On macOS, a plain fsync leaves the write in the disk's cache.
        self._db.execute("PRAGMA fullfsync = ON")
        # Or a removed answer would stay in the file's free space.
        self._db.execute("PRAGMA secure_delete = ON")
        self._db.execute("BEGIN IMMEDIATE" if create else "BEGIN")
        if create and not self._value("SELECT count(*) FROM sqlite_master"):
            self._db.execute(_SCHEMA)
            self._db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            self._db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
        if self._value("PRAGMA application_id") != APPLICATION_ID:
            raise InputError("it is not a database of `colorpoly serve`")
        if (version := self._value("PRAGMA user_version")) != SCHEMA_VERSION:
            raise InputError(f"its schema version is {version}, which needs a newer colorpoly")
        self._db.execute("COMMIT")

    def _value(self, query: str) -> Any:
        return self._db.execute(query).fetchone()[0]

    def add(self, survey: Mapping[str, Any]) -> None:
        """A survey that is there already keeps its answers."""
        with self._lock:
            self._db.execute(_INSERT, survey)

    def replace_picks(self, survey: Mapping[str, Any]) -> bool:
        """False unless the survey is there with the same colours on offer, no later picks and no answer."""
        with self._lock:
            return self._db.execute(_REPLACE_PICKS, survey).rowcount == 1

    def confirm(self, survey_id: str, head: str, guess: float | None, answer: int | None) -> bool:
        """False if there is no such survey."""
        with self._lock:
            return self._db.execute(_CONFIRM[head], (guess, answer, survey_id)).rowcount == 1

    def get(self, survey_id: str) -> dict[str, Any] | None:
        with self._lock:
            rows = self._db.execute("SELECT * FROM surveys WHERE id = ?", (survey_id,)).fetchall()
        return dict(rows[0]) if rows else None

    def surveys(self) -> Iterator[dict[str, Any]]:
        """In order of arrival. Read a page at a time, so that a running service is never kept waiting."""
        query, last = "SELECT * FROM surveys WHERE arrival > ? ORDER BY arrival LIMIT ?", 0
        while True:
            with self._lock:
                page = [dict(row) for row in self._db.execute(query, (last, PAGE))]
            if not page:
                return
            for survey in page:
                last = survey.pop("arrival")
                yield survey

    def close(self) -> None:
        self._db.close()
