"""The packed rows, judged by LightGBM and by brute force."""

import math
from types import SimpleNamespace

import lightgbm
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audit.models.lightgbm.text import read_booster
from audit.probes.coverage import Probes
from audit.trees import evaluate
from audit.trees.contract import COLORPOLY, OTHER_EXPORTERS
from tests.campaign import models
from tests.campaign.booster_text import booster_text
from tests.campaign.site import train
from tests.support.small_trees import EVERY_ROW, TINY, any_split, trees


def probe(text, contract=COLORPOLY, spoil=lambda leaves: leaves):
    forest, booster = read_booster(text).forest, lightgbm.Booster(model_str=text)

    def leaves(rows):
        numbers = booster.predict(rows, pred_leaf=True, num_threads=1).reshape(len(rows), -1)
        return numbers + forest.roots + np.diff(forest.starts) // 2

    probes = Probes(forest, contract)
    coverage = probes.coverage(lambda rows, row, tree: spoil(leaves(rows))[row, tree])
    return forest, SimpleNamespace(rows=probes.rows, coverage=coverage), leaves


def values_met(forest, rows):
    """For each split, the values that these rows bring to it."""
    met = {}
    for tree in range(forest.n_trees):
        for row in rows:
            for node in evaluate.path(forest, tree, row)[:-1]:
                met.setdefault(node, set()).add(repr(float(row[forest.feature[node]])))
    return met


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(trees(any_split), min_size=1, max_size=4), st.sampled_from([COLORPOLY, OTHER_EXPORTERS]))
def test_the_rows_reach_every_leaf_that_any_row_can(forest_trees, contract):
    forest, probes, leaves = probe(booster_text(forest_trees, 2), contract)
    reachable = set(leaves(EVERY_ROW[~contract.excused_cells(forest, EVERY_ROW).any(axis=1)]).ravel())
    assert set(leaves(probes.rows).ravel()) == reachable
    assert (probes.coverage.leaves_reached, probes.coverage.leaves_reachable) == (len(reachable),) * 2
    assert probes.coverage.is_whole
    assert not contract.excused_cells(forest, probes.rows).any()


def test_a_split_meets_its_threshold_the_next_double_zero_and_nan_wherever_it_can_see_them():
    tree = (0, 1.5, (1, 2.5, 1.0, (0, -2.5, 2.0, 3.0)), (0, 3.5, 4.0, 5.0))
    forest, probes, _ = probe(booster_text([tree, tree], 2))
    met = values_met(forest, probes.rows)
    for split in np.flatnonzero(forest.is_split):
        threshold = float(forest.value[split])
        assert met[split] >= {repr(threshold), repr(math.nextafter(threshold, 9))}
        assert (met[split] >= {"0.0", "nan"}) == (threshold != 3.5)


def test_each_category_and_the_values_at_zero_are_tried():
    zero_goes_left = 6
    forest, probes, _ = probe(
        booster_text([(0, frozenset({1, 7, 30}), (1, 2.5, 1.0, 2.0, zero_goes_left), 3.0)], 2)
    )
    met = values_met(forest, probes.rows)
    assert met[0] >= {"1.0", "7.0", "30.0", "31.0", "33.0", "1.5", "-1.0", "0.0", "nan"}
    assert met[1] >= {repr(TINY), repr(-TINY), repr(math.nextafter(TINY, 1)), "5e-324", "nan"}


@pytest.mark.parametrize("flavour", models.FLAVOURS)
def test_every_kind_of_model_is_covered_whole(flavour):
    forest, probes, leaves = probe(train(flavour, 0).model_to_string())
    assert probes.coverage.is_whole
    assert probes.coverage.leaves_reached == len(np.unique(leaves(probes.rows))) == (~forest.is_split).sum()
    assert len(probes.rows) < 1500


def test_a_linear_leaf_is_reached_both_with_numbers_and_with_nan():
    forest, probes, leaves = probe(train("linear", 0).model_to_string())
    reached, with_nan = leaves(probes.rows), 0
    for leaf, line in forest.linear.items():
        inputs = probes.rows[(reached == leaf).any(axis=1)][:, [column for column, _ in line.terms]]
        assert not np.isnan(inputs).any(axis=1).all()
        with_nan += np.isnan(inputs).any()
    assert with_nan > len(forest.linear) / 2 > 100


def test_coverage_is_lightgbms_word_and_not_the_packers():
    text = booster_text([(0, 1.5, (1, 2.5, 1.0, 2.0), 3.0)], 2)
    _, probes, _ = probe(text, spoil=lambda leaves: np.full_like(leaves, leaves[0, 0]))
    assert (probes.coverage.leaves_reached, probes.coverage.leaves_reachable) == (1, 3)
    assert not probes.coverage.is_whole
