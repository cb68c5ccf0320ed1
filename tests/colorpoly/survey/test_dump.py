import json
import sqlite3
from contextlib import closing

import pytest

from colorpoly.errors import InputError
from colorpoly.sessions import simulate_rows
from colorpoly.survey import dump_sessions, store
from colorpoly.survey.protocol import read_submission
from colorpoly.survey.store import Store
from colorpoly.training import load_training_data
from tests.support.commands import run
from tests.support.service import submission

# Databases like this one exist, so every later version must read it. Do not edit it to follow the code.
VERSION_ONE = """
PRAGMA application_id = 1129336652;
PRAGMA user_version = 1;
CREATE TABLE surveys (
    arrival INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, client_submitted_at INTEGER NOT NULL,
    offered_json TEXT NOT NULL, r1_json TEXT NOT NULL, r2_json TEXT NOT NULL, final_color_json TEXT NOT NULL,
    valg TEXT NOT NULL, tider_json TEXT NOT NULL, pred_gender REAL, pred_age REAL, pred_mood REAL,
    confirmed_gender INTEGER, confirmed_age INTEGER, confirmed_mood INTEGER);
INSERT INTO surveys VALUES
    (1, 'b', 5, '[]', '[]', '[]', '[]', '001', '[]', 0.25, NULL, NULL, 0, NULL, NULL),
    (2, 'a', 4, '[]', '[]', '[]', '[]', '002', '[]', NULL, NULL, NULL, NULL, NULL, NULL);
"""


def made(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


def test_a_version_one_database_dumps_in_order_of_arrival(tmp_path):
    database = made(tmp_path / "what? #1.db", VERSION_ONE)
    assert "2 sessions" in run("colorpoly", "dump", database, tmp_path / "out.json").stdout
    rows = json.loads((tmp_path / "out.json").read_text())
    assert [(row["id"], row["valg"], row["confirmed_gender"]) for row in rows] == [
        ("b", "001", 0),
        ("a", "002", None),
    ]


def test_training_reads_a_dump(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "PAGE", 7)
    rows = list(simulate_rows(101, unusable=0))
    with closing(Store(tmp_path / "survey.db", create=True)) as answers:
        assert dump_sessions(tmp_path / "survey.db", tmp_path / "out.json") == 0
        for row in rows:
            survey, _ = read_submission(json.dumps(submission(row)).encode())
            answers.add(survey)
            labels = {"gender": int(row[5] == "j"), "age": row[3], "mood": row[4]}
            for head, label in labels.items() if row is not rows[0] else ():
                answers.confirm(survey["id"], head, 0.5, label)
        assert dump_sessions(tmp_path / "survey.db", tmp_path / "out.json") == 101
    data = load_training_data(tmp_path / "out.json")
    assert data.rows.tolist() == [*range(1, 101)]
    assert data.targets["age"].tolist() == [row[3] for row in rows[1:]]


def test_a_dump_overwrites_only_an_earlier_dump(tmp_path):
    database, out = made(tmp_path / "survey.db", VERSION_ONE), tmp_path / "sessions.json"
    out.write_text(other := json.dumps([*simulate_rows(2)]))
    with pytest.raises(InputError, match="not an earlier dump"):
        dump_sessions(database, out)
    with pytest.raises(InputError, match="also the input"):
        dump_sessions(database, database, force=True)
    assert out.read_text() == other
    assert dump_sessions(database, out, force=True) == dump_sessions(database, out) == 2


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("CREATE TABLE accounts (name)", "not a database of"),
        (VERSION_ONE + "PRAGMA user_version = 2", "newer colorpoly"),
        (None, "not a database"),
    ],
    ids=["another program's", "newer", "not SQLite"],
)
def test_another_kind_of_file_is_refused_and_left_alone(tmp_path, script, cause):
    path = tmp_path / "other.db"
    made(path, script) if script else path.write_text("[1, 2, 3]" * 99)
    before = path.read_bytes()
    with pytest.raises(InputError, match=cause):
        Store(path, create=True)
    assert path.read_bytes() == before


def test_a_missing_database_is_not_created(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        dump_sessions(tmp_path / "typo.db", tmp_path / "out.json")
    assert not [*tmp_path.iterdir()]
