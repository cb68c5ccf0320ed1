"""One rule for every command: nothing is replaced but an earlier output, and nobody's data is published."""

import shutil
from contextlib import closing

import pytest

from colorpoly.survey.store import Store
from tests.campaign.site import train
from tests.support.machine import FIXTURES

RELEASE, SESSIONS = FIXTURES / "models-js", FIXTURES / "sessions.json"
# Each command, and the file that it writes.
WRITERS = [
    (["simulate", "OUT", "--count", 5], "out.json"),
    (["features", SESSIONS, "--out", "OUT"], "out.csv"),
    (["features", SESSIONS, "--ids", "--out", "OUT"], "out.csv"),
    (["features", SESSIONS, "--out", "OUT"], "out.npy"),
    (["score", RELEASE, SESSIONS, "--out", "OUT"], "out.csv"),
    (["score", RELEASE, SESSIONS, "--out", "OUT"], "out.json"),
    (["dump", "survey.db", "OUT"], "out.json"),
]


@pytest.fixture(autouse=True)
def database(tmp_path):
    with closing(Store(tmp_path / "survey.db", create=True)):
        pass


def writing(arguments, path):
    return [path if argument == "OUT" else argument for argument in arguments]


@pytest.mark.parametrize(("arguments", "name"), WRITERS)
def test_only_an_earlier_output_or_an_empty_file_is_replaced(command, tmp_path, arguments, name):
    path = tmp_path / name
    path.write_text("my,data\n")
    code, output = command(*writing(arguments, path))
    assert (code, path.read_text()) == (2, "my,data\n")
    assert "--force" in output

    assert command(*writing(arguments, path), "--force")[0] == 0
    written = path.read_bytes()
    assert command(*writing(arguments, path))[0] == 0
    path.write_text("")
    assert (command(*writing(arguments, path))[0], path.read_bytes()) == (0, written)


def test_one_commands_output_is_not_anothers(command):
    assert command("features", SESSIONS, "--out", "out.csv")[0] == 0
    assert command("score", RELEASE, SESSIONS, "--out", "out.csv")[0] == 2


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        *WRITERS,
        (["train", SESSIONS, "--folds", "OUT"], "f.json"),
        (["serve", RELEASE, "--db", "OUT"], "s.db"),
    ],
)
@pytest.mark.parametrize("place", ["other", "other/deeper", "link"])
def test_personal_data_goes_into_no_release_even_by_force(command, tmp_path, arguments, name, place):
    shutil.copytree(RELEASE, tmp_path / "other")
    (tmp_path / "link").symlink_to("other")
    force = [] if arguments[0] == "serve" else ["--force"]
    code, output = command(*writing(arguments, f"{place}/{name}"), *force)
    assert (code, (tmp_path / place / name).exists()) == (2, False)
    assert "would be published" in output


@pytest.mark.parametrize("name", ["importance.csv", "age_grid.svg"])
def test_cv_keeps_a_file_of_the_users_that_has_one_of_its_names(command, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert command("cv", SESSIONS, "--out", ".", "--trees", 1)[0] == 2
    assert (tmp_path / name).read_text() == "mine"


def test_cv_replaces_its_own_files(command):
    assert [command("cv", SESSIONS, "--out", "cv", "--trees", 1)[0] for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(
    "name", ["tree_walker.js", "tree_walker.d.ts", "age_trees.json", "evidence/age_model.txt"]
)
def test_an_edited_file_of_a_release_is_replaced_only_by_force(command, tmp_path, name):
    train("binary", 0).save_model(tmp_path / "age.txt")
    command("export", "age.txt")
    path = tmp_path / "models-js" / name
    original = path.read_bytes()
    path.write_bytes(original.replace(b"\n", b"\r\n"))
    assert command("export", "age.txt")[0] == 0

    path.write_bytes(original + b"// mine")
    code, output = command("export", "age.txt")
    assert (code, path.read_bytes()) == (2, original + b"// mine")
    assert f"{name} has changed" in output
    assert (command("export", "age.txt", "--force")[0], path.read_bytes()) == (0, original)


def test_train_replaces_an_exported_model_or_an_edited_walker_only_by_force(command, tmp_path):
    train("binary", 0).save_model(tmp_path / "age.txt")
    command("export", "age.txt")
    training = ["train", shutil.copy(SESSIONS, tmp_path), "--trees", 1]
    assert "age in this release came from `colorpoly export`" in command(*training)[1]
    assert not list(tmp_path.glob("folds-*"))
    assert command(*training, "--force")[0] == 0
    (tmp_path / "models-js/tree_walker.js").write_text("mine")
    assert "tree_walker.js has changed" in command(*training)[1]


def test_a_name_cannot_start_a_line_of_a_log(command):
    _, output = command("export", "x\n::error::hello ##[error].txt")
    assert output.count("\n") == 1
    assert "##[" not in output
