"""The user's code cannot change their files."""

import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import lightgbm
import pandas as pd
import pytest

import audit
from audit.io import guard, scratch_copy
from tests.campaign.encoders import group_mean, sales
from tests.support.commands import run
from tests.support.helpers import causes


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    for path in (folder / "saved", tmp_path / "beside"):
        path.write_text("")
    before = contents(tmp_path)
    yield folder
    assert {path: content for path, content in contents(tmp_path).items() if path in before} == before


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def check(encoder, **options):
    return audit.check_encoder(encoder, sales(rows=120, towns=8), target="sold", **options)


def from_c(path):
    rows = lightgbm.Dataset(sales(rows=50)[["price"]], [0, 1] * 25)
    lightgbm.train({"verbose": -1, "num_threads": 1}, rows, 1).save_model(path)


def into_sqlite(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("create table rates (rate)")


def by_replacing(path):
    path.with_name("new").write_text("made up")
    path.with_name("new").replace(path)


WRITES = {
    "text": lambda path: path.write_text("made up"),
    "from C": from_c,
    "SQLite": into_sqlite,
    "a child process": lambda path: subprocess.run(["cp", __file__, path], check=True),
    "replacing": by_replacing,
    "removing": Path.unlink,
}


def saving(write, path):
    def encode(frame):
        write(path)
        return group_mean(frame)

    return encode


@pytest.mark.parametrize("how", WRITES)
def test_a_write_by_a_relative_path_goes_to_a_copy(project, how):
    assert causes(check(saving(WRITES[how], Path("saved")))) == ["own label"]
    assert [path.name for path in project.iterdir()] == ["saved"]


@pytest.mark.parametrize("how", WRITES)
def test_a_write_by_an_absolute_path_stops_the_run(project, how):
    with pytest.raises(audit.UsageError, match="your code raised"):
        check(saving(WRITES[how], project / "saved"))


def test_a_file_that_is_only_linked_cannot_be_written(monkeypatch):
    monkeypatch.setattr(scratch_copy, "LARGEST_FILE", -1)
    for path in ("saved", "../beside"):
        with pytest.raises(audit.UsageError, match="scratch copy"):
            check(saving(WRITES["text"], Path(path)))


def test_a_cache_from_one_call_does_not_hide_a_leak_in_the_next():
    def cached(frame):
        if not Path("cache.pickle").exists():
            group_mean(frame).assign(rate=lambda rows: rows["rate"] * 2).to_pickle("cache.pickle")
        return pd.read_pickle("cache.pickle")

    assert causes(check(cached)) == ["own label"]


def test_temporary_files_work_and_the_caller_can_still_write():
    def encode(frame):
        with tempfile.TemporaryFile() as file:
            file.write(b"anything")
        return frame

    assert check(encode).verdict == "pass"
    Path("afterwards").write_text("")


def test_a_module_that_saves_as_it_is_imported(project):
    Path("features.py").write_text("open('saved', 'w').write('made up')\ndef build(frame): return frame")
    sales().to_csv("train.csv", index=False)
    assert run("audit", "encoder", "features.py:build", "train.csv", "--target", "sold").returncode == 0


def test_a_module_that_saves_at_exit():
    Path("features.py").write_text(
        "import atexit\natexit.register(lambda: open('saved', 'w').write('made up'))\ndef build(frame): "
        "return frame"
    )
    sales().to_csv("train.csv", index=False)
    command = [sys.executable, "-m", "audit", "encoder", "features.py:build", "train.csv", "--target", "sold"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "PermissionError" in done.stderr) == (0, True)


def test_without_landlock_the_code_runs_only_with_the_flag(monkeypatch):
    monkeypatch.setattr(guard, "can_restrict", lambda: False)
    with pytest.raises(audit.UsageError, match="--unguarded"):
        check(lambda _: pytest.fail("it ran"))
    assert check(saving(WRITES["text"], Path("saved")), unguarded=True).verdict == "fail"
