import csv
import json
import shutil

import lightgbm
import numpy as np
import pytest

from colorpoly.errors import InputError
from colorpoly.release import read_release
from colorpoly.scoring import Trees, head_rows, score_sessions, survey_grids
from colorpoly.sessions import parse_sessions, simulate_rows
from colorpoly.sessions.write import spreadsheet_text
from tests.support.machine import FIXTURES, walker_scores

RELEASE = FIXTURES / "models-js"


@pytest.fixture
def deployed(tmp_path):
    return shutil.copytree(RELEASE, tmp_path / "deployed", ignore=shutil.ignore_patterns("evidence"))


def test_raw_scores_are_the_walkers_and_lightgbms_bit_for_bit(deployed):
    release, sessions = read_release(deployed), parse_sessions(simulate_rows(150, seed=9, unusable=0))
    lines = score_sessions(release, sessions).lines
    for head, rows in head_rows(sessions, survey_grids(release)).items():
        ours = [line["gender_raw" if head == "gender" else head] for line in lines]
        walker, trees = (release.read(name).decode() for name in ("tree_walker.js", f"{head}_trees.json"))
        assert ours == walker_scores(walker, trees, rows.tolist())
        booster = lightgbm.Booster(model_file=RELEASE / f"evidence/{head}_model.txt")
        assert ours == booster.predict(rows, raw_score=True).tolist()


def test_rows_on_thresholds_go_where_lightgbm_sends_them():
    trees = Trees.parse((RELEASE / "age_trees.json").read_bytes(), 475)
    rng, rows = np.random.default_rng(0), np.zeros((3000, 475))
    for column in set(trees.feature) - {-1}:
        thresholds = trees.value[trees.feature == column]
        rows[:, column] = rng.choice([*thresholds, *np.nextafter(thresholds, np.inf), 1e-36], len(rows))
    booster = lightgbm.Booster(model_file=RELEASE / "evidence/age_model.txt")
    assert trees.score(rows).tobytes() == booster.predict(rows, raw_score=True).tobytes()


def test_a_cycle_is_an_error_and_not_a_hang():
    with pytest.raises(InputError, match="cycle"):
        Trees.parse(b'{"trees": [[0, 1, 0, 1, -1, 5, 0, 0]]}', 1).score(np.zeros((1, 1)))


def test_the_verification_batch_has_the_scores_of_its_sessions():
    cases = json.loads((RELEASE / "evidence/verification.json").read_text())["cases"]
    lines = score_sessions(read_release(RELEASE), parse_sessions([case["session"] for case in cases])).lines
    for case, line in zip(cases, lines, strict=True):
        assert case["scores"] == {"gender": line["gender_raw"], "age": line["age"], "mood": line["mood"]}


def test_every_row_keeps_its_line(command, saved, rows, deployed, tmp_path):
    rows[0][3:6], rows[1][8], rows[2][0] = (0, "", "u"), "no data", '=HYPERLINK("x"),\n\x1b[2J'
    for out in ("s.csv", "s.json", "s.json"):
        code, output = command("score", deployed, saved(rows), "--out", out)
        assert code == 0
        assert "11 of 12" in output
        assert "simulated" in output
    with (tmp_path / "s.csv").open(newline="") as file:
        table, lines = list(csv.DictReader(file)), json.loads((tmp_path / "s.json").read_text())
    assert [line["id"] for line in lines] == [row[0] for row in rows]
    assert float(table[0]["age"]) == lines[0]["age"]
    assert lines[0]["girl_probability"] == pytest.approx(1 / (1 + np.exp(-lines[0]["gender_raw"])))
    assert (table[1]["age"], lines[1]["age"], table[1]["reason"]) == ("", None, "no colour data")
    assert table[2]["id"] == "'" + rows[2][0]
    assert "\x1b" not in command("score", deployed, "sessions.json")[1]


@pytest.mark.parametrize(
    "text", ["=A1", "+1", "-1", "@x", "\t=1", " =1", "007", "1e5", "1" * 16, "3-4", "Mar-1", "TRUE"]
)
def test_an_id_that_a_spreadsheet_would_alter_is_marked_as_text(text):
    assert spreadsheet_text(text) == "'" + text


@pytest.mark.parametrize("text", ["", "1234", "sim-0-000001", "0b0e5a1c-1234-4abc-8def-0123456789ab", "Åse"])
def test_other_ids_are_left_alone(text):
    assert spreadsheet_text(text) == text


@pytest.mark.parametrize("out", ["sessions.json", "other.json", "deployed/scores.csv", "scores.xlsx"])
def test_scores_overwrite_no_sessions_and_stay_out_of_the_release(command, saved, rows, deployed, out):
    paths = saved(rows), saved(rows, "other.json")
    assert command("score", deployed, paths[0], "--out", out)[0] == 2
    assert [json.loads(path.read_text()) for path in paths] == [rows, rows]
    assert not (deployed / "scores.csv").exists()


def test_an_altered_release_scores_nothing(command, saved, rows, deployed):
    with (deployed / "mood_trees.json").open("a") as file:
        file.write(" ")
    code, output = command("score", deployed, saved(rows))
    assert code == 2
    assert "does not match its hash" in output
