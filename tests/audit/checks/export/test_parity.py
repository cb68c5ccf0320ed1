import math

import lightgbm
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import audit
from audit.artifacts.tree_layouts import read_tree_json
from audit.diagnosis.trees import diagnose_trees
from audit.models.lightgbm.text import read_booster
from audit.trees import evaluate
from audit.trees.alignment import align
from audit.trees.contract import COLORPOLY, OTHER_EXPORTERS
from audit.trees.equivalence import differences
from tests.campaign import foreign
from tests.campaign.booster_text import booster_text
from tests.campaign.kinds import planted
from tests.support.helpers import booster_forest, foreign_folder, plain_forest, result, row_of
from tests.support.small_trees import EVERY_ROW, THRESHOLDS, TINY, any_split, plain_split, trees


@st.composite
def similar(draw, tree, split):
    """The tree with a few of its parts drawn again, so that many pairs are equal or nearly so."""
    if draw(st.integers(0, 7)) == 0:
        return draw(trees(split))
    if not isinstance(tree, tuple):
        return tree
    nudge = isinstance(tree[1], float) and draw(st.integers(0, 5)) == 0
    threshold = draw(st.sampled_from(THRESHOLDS)) if nudge else tree[1]
    return (tree[0], threshold, draw(similar(tree[2], split)), draw(similar(tree[3], split)), *tree[4:])


def lightgbm_scores(tree, rows=EVERY_ROW):
    return lightgbm.Booster(model_str=booster_text([tree], 2)).predict(rows, num_threads=1)


def assert_agrees_with_brute_force(export, tree, export_scores, contract, counted):
    found = list(differences(align(export, booster_forest([tree], 2), contract)))
    assert bool(found) == (export_scores(EVERY_ROW) != lightgbm_scores(tree))[counted].any()
    for difference in found:
        row = np.array([[difference.values.get(column, 7.0) for column in range(2)]])
        assert export_scores(row) != lightgbm_scores(tree, row)


@pytest.mark.sweep
@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.data())
def test_parity_agrees_with_brute_force_on_every_kind_of_split(data):
    tree = data.draw(trees(any_split))
    other = data.draw(similar(tree, any_split))
    export = booster_forest([other], 2)
    assert_agrees_with_brute_force(
        export, tree, lambda rows: lightgbm_scores(other, rows), COLORPOLY, slice(None)
    )


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.data(), st.booleans())
def test_parity_agrees_with_brute_force_on_plain_exports(data, ours):
    tree = data.draw(trees(plain_split))
    other = data.draw(similar(tree, plain_split))

    def walked(row, node=other):
        while isinstance(node, tuple):
            value = 0 if ours and math.isnan(row[node[0]]) else row[node[0]]
            node = node[2] if value <= node[1] else node[3]
        return node

    counted = slice(None) if ours else ~(np.isnan(EVERY_ROW) | (EVERY_ROW == -TINY)).any(axis=1)
    contract = COLORPOLY if ours else OTHER_EXPORTERS
    export = plain_forest([other], 2, contract)
    assert_agrees_with_brute_force(
        export, tree, lambda rows: np.array([*map(walked, rows)]), contract, counted
    )


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(trees(any_split))
def test_the_numpy_walk_agrees_with_lightgbm(tree):
    assert np.array_equal(
        evaluate.raw_scores(booster_forest([tree], 2), EVERY_ROW)[:, 0], lightgbm_scores(tree)
    )


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("thresholds as float32", "rounded to float32"),
        ("leaves as float32", "rounded to float32"),
        ("thresholds to 6-15 digits", "rounded to {digits} digits"),
        ("thresholds at 1e-35 written as 0", "tiny thresholds zeroed"),
        ("one split's children swapped", "children swapped"),
        ("all children swapped", "children swapped"),
        ("a tree lost", "trees missing"),
        ("a tree written twice", "trees extra"),
        ("trees sorted by name", "trees reordered"),
        ("shrinkage applied twice", "leaves scaled"),
        ("a base score added", "leaves offset"),
        ("another training run's trees", "a different training run"),
        ("one threshold off by one double", None),
        ("two columns exchanged", "columns reordered"),
    ],
)
@pytest.mark.parametrize("seed", [0, 2], ids=["foreign", "ours"])
def test_the_cause_is_named(fault, cause, seed):
    with planted(fault, seed) as site:
        contract = COLORPOLY if site.origin == "ours" else OTHER_EXPORTERS
        export = read_tree_json(site.read(site.trees), contract)
        alignment = align(export, read_booster(site.booster.read_text()).forest, contract)
    assert diagnose_trees(alignment).name == (cause and cause.format(digits=6 + seed))


def test_shifted_columns_are_named_even_when_they_wrap_around():
    booster = booster_forest([(0, 0.5, (2, 0.5, 1.0, 2.0), 3.0)], 3)
    export = plain_forest([(1, 0.5, (0, 0.5, 1.0, 2.0), 3.0)], 3)
    assert diagnose_trees(align(export, booster, OTHER_EXPORTERS)).name == "columns shifted"


@pytest.mark.parametrize(
    "fault", ["one threshold off by one double", "NaN's direction ignored", "one category dropped from a set"]
)
def test_a_counterexample_carries_lightgbms_own_score(fault):
    with planted(fault) as site:
        (finding,) = result(site.audit(select=["parity.equivalence"]), "parity.equivalence").findings
        real = lightgbm.Booster(model_file=site.booster).predict(row_of(finding), raw_score=True)[0]
    assert finding.counterexample.expected == real != finding.counterexample.actual


def test_the_finding_points_to_the_node_as_the_export_numbers_it(tmp_path):
    def forest(threshold):
        return [5.0, (0, 0.5, (1, 1.5, 1.0, 2.0), (1, threshold, 3.0, 4.0))]

    options = foreign_folder(tmp_path, forest(2.5), forest(math.nextafter(2.5, 3)))
    (finding,) = result(audit.check(tmp_path, select=["parity"], **options), "parity.equivalence").findings
    assert (finding.file, finding.tree, finding.node) == ("m_trees.json", 1, 4)
    assert foreign.flatten(forest(2.5)[1])[4 * 4 + 1] == 2.5
    assert finding.counterexample.features[1] == math.nextafter(2.5, 3)
    assert (finding.counterexample.expected, finding.counterexample.actual) == (9.0, 8.0)


def test_a_difference_that_the_sum_hides_still_fails(tmp_path):
    options = foreign_folder(
        tmp_path, [1e6, (0, 0.5, 1e-3, 2.0)], [1e6, (0, 0.5, math.nextafter(1e-3, 1), 2.0)]
    )
    report = audit.check(tmp_path, **options)
    (finding,) = result(report, "parity.equivalence").findings
    assert report.verdict == "fail"
    assert "rounding of the sum hides" in finding.message
    assert finding.counterexample.expected == finding.counterexample.actual == 1e6 + 1e-3
