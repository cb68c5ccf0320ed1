"""A survey database as a sessions file."""

import sqlite3
from contextlib import closing
from pathlib import Path

from colorpoly.errors import InputError
from colorpoly.sessions import read_sessions
from colorpoly.sessions.write import check_output, write_rows
from colorpoly.survey.store import Store


def dump_sessions(database: Path | str, out: Path | str, *, force: bool = False) -> int:
    """Write every session, confirmed or not, in order of arrival, and return how many there are.

    Without `force`, the only file that it overwrites is one whose sessions are all in the database.
    """
    database, out = Path(database), Path(out)
    check_output(out, database)
    with closing(Store(database)) as store:
        try:
            if out.exists() and not force and not _is_earlier_dump(out, store):
                raise InputError(
                    f"{out} exists and is not an earlier dump of {database}; "
                    "choose another name, or use --force"
                )
            return write_rows(out, store.surveys())
        except sqlite3.Error as error:
            raise InputError(f"cannot read {database}: {error}") from None


def _is_earlier_dump(path: Path, store: Store) -> bool:
    try:
        return set(read_sessions(path).ids) <= {survey["id"] for survey in store.surveys()}
    except InputError:
        return path.stat().st_size < 8 and path.read_bytes().split() in ([], [b"[", b"]"])
