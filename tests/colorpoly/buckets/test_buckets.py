import itertools
import json
import re
from fractions import Fraction

import numpy as np
import pytest

from colorpoly.buckets import (
    build_grids,
    discrete_deltas,
    head_totals,
    read_grids,
    smooth_deltas,
    trilinear_weights,
)
from colorpoly.heads import AGE, GENDER, HEADS
from colorpoly.sessions import parse_sessions
from tests.support.machine import FIXTURES, ROOT, shared

RELEASE = FIXTURES / "models-js"


def events(row):
    offered, r1, r2, final = row[8]
    declined = [colour for at, colour in enumerate(offered) if at % 4 != int(row[6][at // 4])]
    return [(colour, -7) for colour in declined] + [(colour, 16) for colour in (*r1, *r2, final)]


def test_weights_sum_to_one_and_average_to_the_clamped_colour():
    colours = np.array(list(itertools.product([0, 15, 16, 17, 47, 48, 100, 239, 240, 241, 255], repeat=3)))
    buckets, weights = trilinear_weights(colours)
    centres = 16 + 32 * np.stack(np.unravel_index(buckets, (8, 8, 8)), axis=-1)
    assert (weights >= 0).all()
    assert (weights.sum(axis=1) == 1).all()
    assert np.array_equal((weights[..., None] * centres).sum(axis=1), colours.clip(16, 240))


def test_deltas_are_the_69_events_added_one_by_one(rows):
    rows[0][6] = "0" * 21  # positions that disagree with the winners
    centres, sessions = np.arange(16, 256, 32), parse_sessions(rows)
    for row, discrete, smooth in zip(rows, discrete_deltas(sessions), smooth_deltas(sessions), strict=True):
        cubes, spread = np.zeros((2, 8, 8, 8), int)
        for colour, value in events(row):
            cubes[tuple(channel // 32 for channel in colour)] += value
            tents = np.maximum(32 - abs(np.clip(colour, 16, 240)[:, None] - centres), 0)
            spread += value * np.einsum("r,g,b->rgb", *tents)
        assert discrete.tolist() == cubes.ravel().tolist()
        assert smooth.tolist() == spread.ravel().tolist()
        assert discrete.sum() == smooth.sum() == 0


def test_grids_are_the_exact_means_rounded_once(rows):
    sessions = parse_sessions(rows)
    deltas = discrete_deltas(sessions)
    exact, ages = deltas.astype(object) * Fraction(1, 70), sessions.age.astype(int).astype(object)
    expected = {
        "girly_grid": exact[sessions.gender == 1].sum(axis=0) / int(sessions.gender.sum()),
        "masc_grid": exact[sessions.gender == 0].sum(axis=0) / int((1 - sessions.gender).sum()),
        "age_grid": (ages - Fraction(ages.sum(), 12)) @ exact / 12,
    }
    grids = build_grids(GENDER, deltas, sessions.gender) | build_grids(AGE, deltas[::-1], sessions.age[::-1])
    for name, grid in expected.items():
        assert grids[name].tolist() == [*map(float, grid)]


def test_totals_are_the_live_systems():
    live = np.load(shared("live-export/bucket_scores.npz"))
    cases = json.loads((ROOT / "tests/colorpoly/features/feature-cases.json").read_text())["cases"]
    smooth = smooth_deltas(parse_sessions([case["session"] for case in cases]))
    for head in HEADS:
        totals = head_totals(head, smooth, {name: live[name].ravel().astype(float) for name in head.grids})
        expected = [[case["totals"][name] for name in head.totals] for case in cases]
        np.testing.assert_allclose(totals, expected, rtol=0, atol=1e-12)
    ours = np.load(RELEASE / "bucket_scores.npz")
    assert {name: ours[name].shape for name in ours} == {name: live[name].shape for name in live}


def test_both_files_hold_the_same_grids():
    cubes = np.load(RELEASE / "bucket_scores.npz")
    for name, grid in read_grids((RELEASE / "bucket_scores.json").read_bytes()).items():
        assert cubes[name].tobytes() == grid.tobytes()


def test_the_manuals_few_lines_give_a_new_sessions_totals(monkeypatch):
    monkeypatch.chdir(FIXTURES)
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/survey/method.md").read_text(), re.DOTALL)[1], names)
    for case in json.loads((RELEASE / "evidence/verification.json").read_text())["cases"]:
        totals = names["totals"](*case["session"][8], case["session"][6])
        assert totals == pytest.approx(case["totals"], rel=0, abs=1e-12)
