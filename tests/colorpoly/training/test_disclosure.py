"""Two releases must not differ by only a few people."""

import shutil

import numpy as np
import pytest

import audit
from colorpoly.buckets import build_grids, discrete_deltas
from colorpoly.buckets.disclosure import Published, few_changed
from colorpoly.heads import HEADS
from colorpoly.sessions import parse_sessions, simulate_rows
from tests.support.helpers import result


@pytest.fixture(scope="module")
def published():
    sessions = parse_sessions(list(simulate_rows(3300, seed=1, unusable=0)))
    deltas = discrete_deltas(sessions)

    def publish(rows, relabel=None, count=0):
        labels = {head.name: getattr(sessions, head.name)[rows] for head in HEADS}
        if relabel:
            labels[relabel][:count] = 1 - labels[relabel][:count] if relabel == "gender" else 40
        grids = [build_grids(head, deltas[rows], labels[head.name]) for head in HEADS]
        return Published({name: grid for part in grids for name, grid in part.items()}, len(rows))

    publish.gender = sessions.gender
    return publish


CHANGES = {
    "added": lambda publish, n, k: publish(np.arange(n + k)),
    "removed": lambda publish, n, k: publish(np.arange(k, n)),
    "replaced": lambda publish, n, k: publish(np.arange(k, n + k)),
    "relabelled": lambda publish, n, k: publish(np.arange(n), "gender", k),
}


@pytest.mark.parametrize("size", [400, 3000])
@pytest.mark.parametrize("change", CHANGES)
def test_1_to_49_changed_sessions_stand_out_and_many_do_not(published, change, size):
    old = published(np.arange(size))
    enough = 50 if change in ("added", "removed") else 100
    outcomes = {
        k: few_changed(old, CHANGES[change](published, size, k)) for k in (0, 1, 2, 25, 49, enough, 200)
    }
    assert [k for k, few in outcomes.items() if few] == [1, 2, 25, 49]
    assert outcomes[1] == "about 1 session"


@pytest.mark.parametrize("label", ["age", "mood"])
def test_a_corrected_label_stands_out(published, label):
    assert label in few_changed(published(np.arange(400)), published(np.arange(400), label, 1))


def test_many_new_girls_do_not_hide_one_new_boy(published):
    girls, boys = (400 + np.flatnonzero(published.gender[400:] == gender) for gender in (1, 0))
    new = published(np.concatenate([np.arange(400), girls[:100], boys[:1]]))
    assert few_changed(published(np.arange(400)), new) == "about 1 boy"


def test_the_number_of_girls_is_read_from_the_grids_even_in_float32(published):
    release = published(np.arange(3000))
    rounded = {name: grid.astype(np.float32).astype(float) for name, grid in release.grids.items()}
    assert release.girls() == Published(rounded, 3000).girls() == published.gender[:3000].sum()


def test_train_refuses_and_the_gate_fails(command, saved, tmp_path):
    rows = [[f"person {at}", *row[1:]] for at, row in enumerate(simulate_rows(200, unusable=0))]

    def train(count, *flags):
        return command("train", saved(rows[:count]), "--trees", 1, *flags)

    def gate():
        return result(
            audit.check("models-js", baseline="old", select=["budget.disclosure"]), "budget.disclosure"
        )

    assert [train(150)[0], train(150)[0]] == [0, 0]
    shutil.copytree("models-js", "old")
    code, output = train(151)
    assert (code, len(list(tmp_path.glob("folds-*")))) == (2, 1)
    assert all(words in output for words in ("about 1 session", "subtract", "never published"))
    assert gate().status == "pass"
    assert train(200)[0] == 0
    assert gate().status == "pass"

    assert train(151, "--force")[0] == 0
    assert "about 1 session" in gate().findings[0].message
    assert gate().status == "fail"
    assert "budget failed" in audit.check("models-js", baseline="old", select="budget").scope


@pytest.mark.parametrize(("new_id", "code"), [("sim-0-9999", 0), ("a real child", 2)])
def test_only_wholly_simulated_sessions_are_exempt(command, saved, new_id, code):
    *rows, last = simulate_rows(151, unusable=0)
    assert command("train", saved(rows), "--trees", 1)[0] == 0
    assert command("train", saved([*rows, [new_id, *last[1:]]]), "--trees", 1)[0] == code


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
