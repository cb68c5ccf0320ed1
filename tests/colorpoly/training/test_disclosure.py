"""Two releases must not differ by only a few people."""

import json
import re
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import audit
from colorpoly.buckets import build_grids, discrete_deltas
from colorpoly.buckets.disclosure import Members, Published, count_few, estimate_few
from colorpoly.errors import InputError
from colorpoly.heads import HEADS
from colorpoly.release.record import read_record
from colorpoly.sessions import parse_sessions, simulate_rows
from colorpoly.training import Settings, load_training_data, train_release
from tests.support.helpers import result
from tests.support.machine import ROOT

RECORD = Path("release-record.json")
PEOPLE = [[f"person {at}", *row[1:]] for at, row in enumerate(simulate_rows(300, unusable=0))]


class Both(NamedTuple):
    members: Members
    published: Published


@pytest.fixture(scope="module")
def release():
    sessions = parse_sessions(list(simulate_rows(3300, seed=1, unusable=0)))
    deltas = discrete_deltas(sessions)

    def of(rows, **corrections):
        labels = {head.name: getattr(sessions, head.name)[rows] for head in HEADS}
        for name, count in corrections.items():
            labels[name][:count] = (labels[name][:count] + 1) % (2 if name == "gender" else 60)
        grids = [build_grids(head, deltas[rows], labels[head.name]) for head in HEADS]
        published = Published({name: grid for part in grids for name, grid in part.items()}, len(rows))
        return Both(Members.of(deltas[rows], labels, b"key"), published)

    of.gender = sessions.gender
    return of


def counted(old, new):
    return getattr(count_few(old.members, new.members), "words", None)


def estimated(old, new):
    return getattr(estimate_few(old.published, new.published), "words", None)


CHANGES = {
    "added": lambda release, n, k: release(np.arange(n + k)),
    "removed": lambda release, n, k: release(np.arange(k, n)),
    "replaced": lambda release, n, k: release(np.arange(k, n + k)),
    "gender": lambda release, n, k: release(np.arange(n), gender=k),
    "age": lambda release, n, k: release(np.arange(n), age=k),
    "mood": lambda release, n, k: release(np.arange(n), mood=k),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_count_is_exact(release, change):
    old = release(np.arange(400))
    outcomes = {k: counted(old, CHANGES[change](release, 400, k)) for k in range(60)}
    assert {k: int(few.split()[0]) for k, few in outcomes.items() if few} == {k: k for k in range(1, 50)}


@pytest.mark.parametrize("size", [400, 3000])
@pytest.mark.parametrize("change", ["added", "removed", "replaced", "gender"])
def test_the_estimate_tells_few_from_many(release, change, size):
    old = release(np.arange(size))
    enough = {"replaced": 100, "gender": 150}.get(change, 50)
    outcomes = {k: estimated(old, CHANGES[change](release, size, k)) for k in (0, 1, 2, 25, 49, enough, 200)}
    assert [k for k, few in outcomes.items() if few] == [1, 2, 25, 49]
    assert outcomes[1] == "about 1 session"


def test_the_estimate_never_lets_49_replaced_sessions_through(release):
    for order in (np.random.default_rng(seed).permutation(3300) for seed in range(40)):
        assert estimated(release(order[:1000]), release(order[49:1049]))


@pytest.mark.parametrize("measure", [counted, estimated])
@pytest.mark.parametrize(
    ("rows", "corrections"),
    [(400, {"age": 1}), (400, {"mood": 1}), (400, {"mood": 200, "age": 1}), (401, {"gender": 200})],
)
def test_many_changes_to_one_grid_hide_nobody_in_another(release, measure, rows, corrections):
    assert measure(release(np.arange(400)), release(np.arange(rows), **corrections))


@pytest.mark.parametrize("measure", [counted, estimated])
def test_many_new_girls_do_not_hide_a_few_new_boys(release, measure):
    girls, boys = (400 + np.flatnonzero(release.gender[400:] == gender) for gender in (1, 0))
    old, with_boys = release(np.arange(400)), lambda k: release(np.r_[0:400, girls[:100], boys[:k]])
    assert [k for k in range(12) if measure(old, with_boys(k))] == list(range(1, 10))
    assert measure(old, with_boys(1)).endswith("1 boy")


def test_order_is_no_change_and_copies_of_a_session_count_once(release):
    assert counted(release(np.arange(400)), release(np.arange(400)[::-1])) is None
    assert counted(release(np.arange(400)), release(np.r_[0:400, [400] * 60])) == "1 session"


def test_the_number_of_girls_is_read_from_the_grids_even_in_float32(release):
    published = release(np.arange(3000)).published
    rounded = {name: grid.astype(np.float32).astype(float) for name, grid in published.grids.items()}
    assert published.girls() == Published(rounded, 3000).girls() == release.gender[:3000].sum()


@pytest.fixture
def train(command):
    def run(rows, out, *flags, name="sessions.json"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(json.dumps(rows))
        code, output = command("train", name, "--trees", 1, "--out", out, *flags)
        return code, " ".join(output.split())

    return run


def gate(new, old):
    return result(audit.check(new, baseline=old, select=["budget.disclosure"]), "budget.disclosure")


def test_train_refuses_what_is_near_any_release_wherever_it_goes(train):
    assert [train(PEOPLE[:150], out)[0] for out in ("first", "again")] == [0, 0]
    assert train(PEOPLE[:200], "first", name="later.json")[0] == 0
    for gone in (*Path().glob("folds-*"), Path("sessions.json")):
        gone.unlink()
    shutil.rmtree("again")
    before = RECORD.read_bytes()
    renamed = [[f"new {row[0]}", row[1] + 3600, *row[2:]] for row in PEOPLE]
    for rows, few in (
        (PEOPLE[1:150], "1 session"),
        (renamed[:249], "49 sessions"),
        (PEOPLE[49:199], "49 sess"),
    ):
        code, output = train(rows, "elsewhere", name="another name.json")
        assert code == 2
        assert all(
            words in output for words in (f"only by {few}", "went to first on", "subtract", "never published")
        )
    assert (RECORD.read_bytes(), Path("elsewhere").exists(), list(Path().glob("folds-*"))) == (
        before,
        False,
        [],
    )
    assert train(PEOPLE[50:250], "elsewhere")[0] == 0


@pytest.mark.sweep
def test_a_forced_release_is_on_record_and_takes_no_other_off_it(train):
    assert [train(PEOPLE[:150], "old")[0], train(PEOPLE[:170], "new", "--force")[0]] == [0, 0]
    for flags in ([], ["--force"]):
        output = train(PEOPLE[1:170], "third", *flags)[1]
        assert re.findall(r"went to (\w+) .*? only by (\d+)", output) == [("old", "20"), ("new", "1")]
    assert [train(PEOPLE[:count], "next")[0] for count in (110, 210, 220)] == [2, 2, 0]
    found = gate("new", "old")
    assert (found.status, "by 20 sessions" in found.findings[0].message) == ("fail", True)
    assert "budget failed" in audit.check("new", baseline="old", select="budget").scope


def test_the_gate_counts_by_the_record_and_does_not_guess_without_it(train):
    assert [train(PEOPLE[:150], "old")[0], train(PEOPLE[60:210], "new")[0]] == [0, 0]
    assert train(PEOPLE[:300], "larger")[0] == 0
    assert gate("new", "old").status == "pass"
    RECORD.unlink()
    assert (gate("new", "old").status, gate("larger", "old").status) == ("not_run", "pass")


def test_the_record_is_private_and_stays_out_of_releases(train):
    assert train(PEOPLE[:150], "models-js")[0] == 0
    record = read_record(RECORD)
    assert RECORD.stat().st_mode & 0o777 == 0o600
    assert b"person" not in RECORD.read_bytes()
    stored = json.loads(RECORD.read_bytes())["record"]
    (members,) = (entry["members"] for entry in stored["releases"].values())
    for file in filter(Path.is_file, Path("models-js").rglob("*")):
        for secret in (stored["fingerprint_key"], members["fingerprints"][:24], RECORD.name):
            assert secret.encode() not in file.read_bytes()

    (entry,), data = record.releases.values(), load_training_data("sessions.json")
    by_key = {key: Members.of(data.discrete, data.targets, key) for key in (record.fingerprint_key, b"")}
    assert [members == entry.members for members in by_key.values()] == [True, False]
    for place in ("models-js/record.json", "new/record.json"):
        code, output = train(PEOPLE[:150], "new", "--record", place, "--force", name="c/sessions.json")
        assert (code, "would be published" in output, Path(place).exists()) == (2, True, False)
    shutil.copy(RECORD, "models-js/notes.json")
    (finding,) = result(audit.check("models-js", select="manifest.others"), "manifest.others").findings
    assert (finding.file, finding.warning) == ("notes.json", False)


@pytest.mark.sweep
def test_the_record_may_be_kept_elsewhere_but_not_passed_over(train):
    assert train(PEOPLE[:150], "old", "--record", "kept.json", "--folds", "old-folds.json")[0] == 0
    assert not RECORD.exists()
    assert train(PEOPLE[:151], "new", "--record", "kept.json")[0] == 2
    Path("kept.json").rename(RECORD)
    assert train(PEOPLE[:151], "new", "--record", "fresh.json")[0] == 2
    assert train(PEOPLE[:200], "new", "--folds", RECORD, "--force")[0] == 2
    assert len(read_record(RECORD).releases) == 1
    assert [train(PEOPLE[:count], "new", "--record", "next.json")[0] for count in (200, 250)] == [0, 0]


def test_no_flag_replaces_the_record_or_other_sessions(train, command):
    assert train(PEOPLE[:150], "old", name="first.json")[0] == 0
    before = [path.read_bytes() for path in (RECORD, Path("first.json"))]
    assert train(PEOPLE[:200], "new", "--folds", "first.json", "--force")[0] == 2
    assert command("simulate", RECORD, "--force")[0] == 2
    assert [path.read_bytes() for path in (RECORD, Path("first.json"))] == before


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("name", "out"), [("b/dump.json", "a/live"), ("b/dump.json", "a/new"), ("a/b/dump.json", "c/d")]
)
def test_a_dump_in_a_new_folder_goes_on_from_the_nearest_record(train, name, out):
    outputs = [train(PEOPLE[:count], "a/live", name="a/dump.json")[1] for count in (150, 250)]
    assert ["first release on that record" in output for output in outputs] == [True, False]
    code, output = train(PEOPLE[1:150], out, name=name)
    assert (code, "only by 1 session" in output) == (2, True)


@pytest.mark.sweep
def test_a_release_that_could_not_be_written_is_not_on_record(train):
    Path("blocked/age_trees.json").mkdir(parents=True)
    assert "in the way" in train(PEOPLE[:150], "blocked", "--force")[1]
    assert train(PEOPLE[:151], "new")[0] == 0


@pytest.mark.sweep
def test_a_damaged_record_stops_training_even_with_force(train):
    assert train(PEOPLE[:150], "old")[0] == 0
    whole = RECORD.read_bytes()
    at = whole.index(b'"fingerprints":"') + 20
    emptied = json.loads(whole)
    emptied["record"]["releases"] = {}
    one_letter = whole[:at] + (b"B" if whole[at : at + 1] == b"A" else b"A") + whole[at + 1 :]
    for damaged in (
        b"",
        whole[:-40],
        one_letter,
        json.dumps(emptied).encode(),
        b"[]",
        b'{"format_version":1}',
    ):
        RECORD.write_bytes(damaged)
        code, output = train(PEOPLE, "new", "--force")
        assert (code, "is damaged" in output, "Restore it" in output) == (2, True, True)
        assert (RECORD.read_bytes(), Path("new").exists()) == (damaged, False)
    RECORD.write_text(json.dumps(json.loads(whole), indent=2, sort_keys=True), newline="\r\n")
    assert train(PEOPLE, "new")[0] == 0


@pytest.mark.parametrize("commit", ["4e76fad", "7b5c0cc"])
def test_a_release_from_before_the_record_stays_protected(train, commit):
    stored = ROOT / "tests/stored" / commit
    (folds,) = stored.glob("folds-*.json")
    shutil.copy(folds, ".")
    data = load_training_data(stored / "sessions.json")
    rows = json.loads((stored / "sessions.json").read_bytes())
    people = [[f"person {at}", *rows[at][1:]] for at in data.rows]
    code, output = train(people[1:], "new")
    assert (code, f"left {folds.name} differs from this one only by about 1 session" in output) == (2, True)

    newcomers = [[f"new {at}", *row[1:]] for at, row in enumerate(simulate_rows(60, seed=77, unusable=0))]
    assert train(people + newcomers, "new")[0] == 0
    Path(folds.name).unlink()
    assert train(people[1:], "new")[0] == 2


@pytest.mark.sweep
def test_the_release_that_is_replaced_goes_on_record(train):
    assert train(PEOPLE[:150], "models-js", name="january/sessions.json")[0] == 0
    shutil.rmtree("january")
    steps = ((151, "models-js"), (220, "models-js"), (151, "elsewhere"))
    assert [train(PEOPLE[:count], out, name="june/sessions.json")[0] for count, out in steps] == [2, 0, 2]


def test_an_older_folds_file_that_cannot_be_read_stops_training(train):
    Path("folds-0123456789ab.json").write_text('{"format_version":1,"folds":[')
    code, output = train(PEOPLE[:150], "new")
    assert (code, "cannot be read" in output) == (2, True)
    assert train(PEOPLE[:150], "new", "--force")[0] == 0


@pytest.mark.sweep
def test_a_stopped_training_is_no_release_and_a_concurrent_one_is(train):
    def training(count, out, meanwhile):
        Path(f"{out}.json").write_text(json.dumps(PEOPLE[:count]))
        steps = iter([meanwhile])
        settings, data = Settings(trees=1, jobs=1), load_training_data(f"{out}.json")
        train_release(data, out, settings, progress=lambda *_: next(steps, list)())

    def stop():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        training(150, "stopped", stop)
    with pytest.raises(InputError, match=r"went to quick on .* only by 1 session"):
        training(151, "slow", lambda: training(152, "quick", list))
    assert [Path(out).exists() for out in ("stopped", "slow", "quick")] == [False, False, True]


@pytest.mark.sweep
@pytest.mark.parametrize(("new_id", "code"), [("sim-0-9999", 0), ("a real child", 2)])
def test_only_wholly_simulated_sessions_are_exempt(command, saved, new_id, code):
    *rows, last = simulate_rows(151, unusable=0)
    assert command("train", saved(rows), "--trees", 1)[0] == 0
    assert not RECORD.exists()
    assert command("train", saved([*rows, [new_id, *last[1:]]]), "--trees", 1)[0] == code


@pytest.mark.sweep
@pytest.mark.parametrize(("padding", "status"), [(0, "fail"), (60, "not_run")])
def test_simulated_sessions_hide_nobody(command, saved, padding, status):
    simulated = list(simulate_rows(220, unusable=0))
    real = [[f"person {at}", *row[1:]] for at, row in enumerate(simulated[:151])]
    old, new = real[:150] + simulated[151:152], real + simulated[151 : 152 + padding]
    code, output = command("train", saved(old), "--trees", 1)
    assert (code, "hide nobody" in output) == (2, True)
    for rows, out in ((old, "old"), (new, "new")):
        assert command("train", saved(rows), "--trees", 1, "--out", out, "--force")[0] == 0
    report = audit.check("new", baseline="old", select="budget.disclosure")
    assert result(report, "budget.disclosure").status == status
    assert command("train", saved(real), "--trees", 1, "--out", "new")[0] == 2
