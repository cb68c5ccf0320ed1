"""NaN and -1e-35, at which another exporter's walker may differ from LightGBM."""

import numpy as np
import pytest

import audit
from tests.campaign import foreign
from tests.campaign.site import Site
from tests.support.helpers import foreign_folder, result, row_of
from tests.support.small_trees import TINY

# LightGBM sends NaN right in column 0, and left in column 1.
TREES = [(0, -1.5, 1.0, 2.0), (1, 0.5, 0.25, 0.5)]
NAN_RIGHT, NAN_LEFT = foreign.COMPARISON, "!(x[tree[at]] > tree[at + 1])"
NAN_AS_ZERO = "(x[tree[at]] || 0) <= tree[at + 1]"


def check(folder, trees, comparison=NAN_RIGHT, **rows):
    options = foreign_folder(folder, trees)
    (folder / "tree_walker.js").write_text(foreign.WALKER.replace(foreign.COMPARISON, comparison))
    for option, values in rows.items():
        np.save(folder / f"{option}.npy", values)
        options[option] = {"m": folder / f"{option}.npy"}
    return audit.check(folder, **options)


@pytest.mark.parametrize(
    ("trees", "comparison", "scope"),
    [
        (TREES[:1], NAN_RIGHT, "export verified;"),
        (TREES[:1], NAN_LEFT, "export verified, except at NaN;"),
        (TREES[1:], NAN_RIGHT, "export verified, except at NaN;"),
        (TREES[1:], NAN_LEFT, "export verified;"),
        (TREES, NAN_AS_ZERO, "export verified;"),
        ([(0, -TINY, 1.0, 2.0)], NAN_AS_ZERO, "export verified, except at -1e-35;"),
        ([(0, -TINY, 1.0, 2.0)], NAN_LEFT, "export verified, except at NaN and -1e-35;"),
    ],
)
def test_the_walker_is_really_tried_and_the_verdict_says_where_it_differs(tmp_path, trees, comparison, scope):
    report = check(tmp_path, trees, comparison)
    assert (report.verdict, report.scope) == ("pass", f"{scope} leakage not examined")
    assert len(result(report, "parity.edges").findings) == scope.count("NaN") + scope.count("-1e-35")
    assert {batch.max_delta for batch in report.replays} == {0}


def test_the_warning_has_a_counterexample(tmp_path):
    (warning,) = result(check(tmp_path, TREES[:1], NAN_LEFT), "parity.edges").findings
    assert (warning.warning, warning.file) == (True, "tree_walker.js")
    assert np.isnan(row_of(warning)[0, 0])
    assert (warning.counterexample.expected, warning.counterexample.actual) == (2, 1)


@pytest.mark.parametrize(("row", "verdict"), [([np.nan, 1], "pass"), ([1, np.nan], "fail")])
def test_the_users_nan_fails_only_in_a_column_where_the_walker_differs(tmp_path, row, verdict):
    assert check(tmp_path, TREES, rows=[row]).verdict == verdict


def test_it_fails_even_if_those_very_rows_miss_the_split(tmp_path):
    report = check(tmp_path, [(0, -1.5, (1, 0.5, 1.0, 2.0), 3.0)], rows=[[1, np.nan]])
    assert [result(report, rule).status for rule in ("parity.edges", "replay.rows")] == ["fail", "pass"]


def test_served_rows_go_through_the_walker(tmp_path):
    report = check(tmp_path, TREES, rows=[[1, 1], [1, 0]], served_rows=[[1, 1], [1, np.nan]])
    for rule in ("replay.rows", "skew.scores"):
        (finding,) = result(report, rule).findings
        assert (finding.rows, finding.counterexample) == ([1], None)


def test_nan_is_not_excused_in_a_column_that_had_missing_values(tmp_path):
    nan_goes_right = 8
    report = check(tmp_path, [(0, 0.5, 1.0, 2.0, nan_goes_right)], NAN_LEFT)
    assert result(report, "replay.leaves").status == "fail"


def test_with_no_walker_the_file_is_read_with_a_bare_comparison(tmp_path):
    options = foreign_folder(tmp_path, TREES)
    (tmp_path / "tree_walker.js").unlink()
    (warning,) = result(audit.check(tmp_path, select=["parity"], **options), "parity.edges").findings
    assert (warning.warning, warning.file) == (True, "m_trees.json")


def test_a_plain_walker_on_our_trees_is_excused_and_ours_is_not_asked(tmp_path):
    (tmp_path / "plain.js").write_text(foreign.WALKER)
    with Site("ours binary") as site:
        report = site.audit(walker=tmp_path / "plain.js")
    assert (report.verdict, report.scope) == ("pass", "export verified, except at NaN; leakage not examined")
    assert [finding.file for finding in result(report, "parity.edges").findings] == [
        str(tmp_path / "plain.js")
    ]


def test_a_walker_that_cannot_run_is_not_blamed_for_nan(tmp_path):
    report = check(tmp_path, TREES, "document.body")
    assert (result(report, "parity.edges").status, result(report, "parity.edges").findings) == ("not_run", [])
