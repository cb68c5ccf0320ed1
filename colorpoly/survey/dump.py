"""A survey database as a sessions file."""

import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

from colorpoly.errors import InputError
from colorpoly.outputs import check_output, check_replaceable, check_unpublished
from colorpoly.sessions import read_sessions
from colorpoly.sessions.write import write_rows
from colorpoly.survey.store import Store


def dump_sessions(database: Path | str, out: Path | str, *, force: bool = False) -> int:
    """Write every session, confirmed or not, in order of arrival, and return how many there are.

    Without `force`, the only file that it overwrites is one whose sessions are all in the database.
    """
    database, out = Path(database), Path(out)
    check_output(out, database)
    check_unpublished(out)
    with closing(Store(database)) as store:
        try:
            check_replaceable(
                out, f"an earlier dump of {database}", partial(_is_earlier_dump, store), force=force
            )
            return write_rows(out, store.surveys())
        except sqlite3.Error as error:
            raise InputError(f"cannot read {database}: {error}") from None


def _is_earlier_dump(store: Store, path: Path) -> bool:
    try:
        return set(read_sessions(path).ids) <= {survey["id"] for survey in store.surveys()}
    except InputError:
        return path.stat().st_size < 8 and path.read_bytes().split() == [b"[", b"]"]
