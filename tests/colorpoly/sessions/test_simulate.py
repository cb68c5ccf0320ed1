import json

from colorpoly.sessions import parse_sessions, read_sessions, select_usable, simulate_rows
from colorpoly.sessions.select import REPEAT
from colorpoly.sessions.simulate import verification_rows


def test_the_count_is_of_usable_sessions_and_the_rest_fail_in_many_ways():
    sessions = parse_sessions(simulate_rows(300, unusable=0.25))
    selection = select_usable(sessions)
    assert (len(selection.rows), len(sessions)) == (300, 400)
    assert len(selection.dropped()) == 7
    assert REPEAT in selection.dropped()
    assert sessions.simulated


def test_the_winners_are_the_colours_that_were_picked(rows):
    for row in rows:
        offered, r1, r2, final = row[8]
        colours = [*offered, *r1, *r2]
        assert [colours[4 * question + int(digit)] for question, digit in enumerate(row[6])] == [
            *r1,
            *r2,
            final,
        ]


def test_the_seed_decides_the_file(command, tmp_path):
    files = []
    for seed in (7, 8, 7):
        assert command("simulate", "s.json", "--count", 20, "--seed", seed)[0] == 0
        files.append((tmp_path / "s.json").read_bytes())
    assert files[0] == files[2] != files[1]


def test_the_verification_batch_is_no_seeds_sessions():
    batch = {str(row[8][0]) for row in verification_rows(32)}
    for seed in (0, 1, 2, 42):
        assert batch.isdisjoint(str(row[8][0]) for row in simulate_rows(32, seed, unusable=0))


def test_real_sessions_are_overwritten_only_by_force(command, saved, rows):
    rows[5][0] = "1234"
    path = saved(rows)
    code, output = command("simulate", path, "--count", 5)
    assert (code, json.loads(path.read_text())) == (2, rows)
    assert "--force" in output
    assert command("simulate", path, "--count", 5, "--unusable", 0, "--force")[0] == 0
    assert len(read_sessions(path)) == 5
