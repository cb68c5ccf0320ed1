import json

import numpy as np
import pandas as pd
import pytest

from colorpoly.errors import InputError
from colorpoly.features import FEATURE_NAMES, extract_features
from colorpoly.sessions import parse_sessions, simulate_rows
from tests.support.machine import ROOT

LIVE = json.loads((ROOT / "tests/colorpoly/features/feature-cases.json").read_text())


def test_names_and_values_are_the_live_systems():
    features = extract_features(parse_sessions([case["session"] for case in LIVE["cases"]]))
    assert LIVE["names"] == FEATURE_NAMES
    assert features.dtype == np.float64
    np.testing.assert_allclose(features, [case["features"] for case in LIVE["cases"]], rtol=0, atol=1e-9)


def test_a_session_has_the_same_bits_alone_or_in_any_batch():
    rows = [*(case["session"] for case in LIVE["cases"]), *simulate_rows(1100, unusable=0)]
    rows[30][7] = [ms + 0.1 for ms in rows[30][7]]
    sessions = parse_sessions(rows)
    together = extract_features(sessions)
    for chosen in (*([row] for row in range(0, 60, 3)), [1023, 1024], np.arange(len(rows))[::-1]):
        assert extract_features(sessions.take(chosen)).tobytes() == together[chosen].tobytes()


def test_equal_means_are_equal_bits():
    sessions = parse_sessions(simulate_rows(500, unusable=0))
    means = extract_features(sessions)[:, FEATURE_NAMES.index("r1_r_mean")]
    assert means.tolist() == (sessions.r1[:, :, 0].sum(axis=1) / (16 * 255)).tolist()


def test_an_exact_tie_goes_to_the_first():
    group = [[3, 0, 2], [33, 0, 32], [0, 0, 9], [0, 0, 9]]
    assert 33 / 255 - 32 / 255 > 3 / 255 - 2 / 255  # floats would call the second warmer
    colours = [group * 16, [group[0]] * 16, [group[0]] * 4, group[0]]
    features = extract_features(parse_sessions([[1, 0, 0, 9, 9, "j", "0" * 21, [0] * 21, colours]]))
    assert features[0, FEATURE_NAMES.index("extreme_warmest_frac")] == 1


def test_an_unscorable_session_has_no_features():
    with pytest.raises(InputError):
        extract_features(parse_sessions([None]))


def test_the_command_writes_every_scorable_session_in_file_order(command, saved, rows, tmp_path):
    rows[1][5], rows[2][8], rows[3][0] = "u", "no data", "=1+1"
    expected = extract_features(parse_sessions(rows[:2] + rows[3:]))
    for arguments in (["f.npy"], ["f.csv"], ["ids.csv", "--ids"]):
        code, output = command("features", saved(rows), "--out", *arguments)
        assert code == 0
        assert "11 of 12 rows" in output
        assert "no colour data" in output
    plain, with_ids = (pd.read_csv(name, dtype=str) for name in ("f.csv", "ids.csv"))
    assert list(plain) == FEATURE_NAMES
    assert np.load("f.npy").tobytes() == plain.map(float).to_numpy().tobytes() == expected.tobytes()
    assert with_ids.loc[2, ["id", "row"]].tolist() == ["'=1+1", "3"]


def test_the_command_never_overwrites_its_input(command, saved, rows):
    path = saved(rows, "sessions.csv")
    assert command("features", path, "--out", "sessions.csv")[0] == 2
    assert json.loads(path.read_text()) == rows
