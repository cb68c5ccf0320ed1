import json

import numpy as np
import pytest

import audit
from audit.checks.survey import leaks
from audit.checks.survey.grids import GridMaker
from colorpoly.sessions import parse_sessions, simulate_rows
from tests.campaign.kinds import planted
from tests.campaign.pipeline import GRIDS, Pipeline
from tests.campaign.site import Site
from tests.support.commands import run
from tests.support.helpers import code_blocks, failures, result
from tests.support.machine import FIXTURES, ROOT

HEADS = {"gender": GRIDS[:2], "age": GRIDS[2:3], "mood": GRIDS[3:]}


@pytest.fixture(scope="module")
def full_size():
    sessions = parse_sessions(list(simulate_rows(6710, seed=5, unusable=0)))
    return Pipeline(sessions), GridMaker(sessions)


def explain(full_size, head, fit, scored, used, **how):
    pipeline, maker = full_size
    stored = {name: pipeline.grid(name, used, **how).astype(np.float64) for name in HEADS[head]}
    return leaks.LeakFinder(maker, [np.arange(6710)]).explain(stored, fit, scored)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("head", ["gender", "age"])
@pytest.mark.parametrize("count", [1, 200])
def test_leaked_rows_among_6710_are_named_exactly(full_size, head, dtype, count):
    random = np.random.default_rng(count)
    scored, fit = np.split(random.permutation(6710), [1342])
    leaked = random.choice(scored, count, replace=False)
    explanation = explain(full_size, head, fit, scored, np.append(fit, leaked), dtype=dtype)
    assert explanation == leaks.Explanation(leaks.LEAKED_ROWS, tuple(sorted(leaked)))


def test_a_leaked_row_whose_age_is_nearest_the_mean_is_named_too(full_size):
    ages = full_size[0].targets["age_grid"]
    scored, fit = np.split(np.arange(6710), [1342])
    leaked = scored[np.abs(ages[scored] - ages[fit].mean()).argmin()]
    assert explain(full_size, "age", fit, scored, np.append(fit, leaked), dtype=np.float32).rows == (leaked,)


def test_200_honest_pipelines_raise_no_alarm(full_size):
    for seed in range(200):
        random = np.random.default_rng(seed)
        rows = random.permutation(6710)[: int(np.exp(random.uniform(np.log(100), np.log(6710))))]
        scored, fit = np.split(rows, [len(rows) // random.integers(2, 11)])
        how = {
            "dtype": (np.float32, np.float64)[seed % 5 == 0],
            "style": ("mean", "pairwise", "product", "backwards")[seed % 4],
        }
        assert explain(full_size, list(HEADS)[seed % 3], fit, scored, fit, **how) is None, seed


def test_one_pass_float32_is_at_most_a_warning(full_size):
    scored, fit = np.split(np.arange(6710), [1342])
    for head in ("age", "mood"):
        explanation = explain(full_size, head, fit, scored, fit, dtype=np.float32, style="one pass")
        assert explanation in (None, leaks.Explanation(leaks.ROUNDING))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("grids built before the split", leaks.ALL_ROWS),
        ("the target centred before the split", leaks.CENTRED_ON_ALL),
        ("classes coded the other way", leaks.CLASSES_SWAPPED),
        ("another fold's grids reused", leaks.UNEXPLAINED),
    ],
)
def test_the_cause_is_named(fault, cause):
    with planted(fault) as site:
        (finding,) = failures(site.audit())
    assert (finding.cause, finding.rows) == (cause, None)


def test_a_named_row_comes_with_no_hint_of_its_gender():
    def report_with(gender, names):
        with Site("folds") as site:
            fold = site.folds[0]
            row = next(row for row in fold["scored"] if site.sessions.gender[row] == gender)
            fold["grids"] = site.pipeline.grids([*fold["fit"], row], names)
            return row, result(site.audit(), "leakage.grids")

    (girl, first), (boy, second) = report_with(1, GRIDS[:2]), report_with(0, GRIDS[:2])
    assert (first.findings[0].rows, second.findings[0].rows) == ([girl], [boy])
    assert first.findings[0].message.replace(f" {girl}.", f" {boy}.") == second.findings[0].message
    assert first.established == second.established
    assert report_with(1, GRIDS[:1])[1].findings[0].rows is None


def test_a_repeat_under_another_id_is_named_with_its_twin():
    with Site("folds") as site:
        rows = json.loads((site.root / "sessions.json").read_text())
        original = site.folds[0]["fit"][0]
        (site.root / "sessions.json").write_text(json.dumps([*rows, ["someone else", *rows[original][1:]]]))
        site.folds[0]["scored"].append(len(rows))
        (finding,) = failures(site.audit())
    assert finding.rows == [original, len(rows)]


def test_overlap_needs_no_sessions_and_whole_folds_are_not_listed(tmp_path):
    def check(fit, scored):
        fold = {"name": "a", "fit": fit, "scored": scored, "grids": {}}
        (tmp_path / "folds.json").write_text(json.dumps({"format_version": 1, "folds": [fold]}))
        return audit.check_folds(tmp_path / "folds.json")

    assert failures(check([0, 1, 2], [2, 3]))[0].rows == [2]
    assert failures(check([*range(50)], [*range(50)]))[0].rows is None
    assert check([0, 1], [2, 3]).verdict == "incomplete"


def test_a_fold_without_known_grids_is_not_passed():
    with Site("folds") as site:
        site.folds[1]["grids"]["height_grid"] = [0] * 512
        assert result(site.audit(), "leakage.grids").status == "not_run"


@pytest.mark.parametrize(
    ("recipe", "scope"), [(0, "the other features, but only for the scored rows"), (1, "the other features")]
)
def test_the_manuals_recipes_write_folds_files_that_pass(tmp_path, monkeypatch, recipe, scope):
    monkeypatch.chdir(tmp_path)
    with Site("folds") as site:
        names = {
            "rows": site.usable,
            "build_grids": lambda fit: {g: site.pipeline.grid(g, fit) for g in GRIDS},
        }
        for block in code_blocks(ROOT / "docs/survey/folds.md", "python")[: recipe + 1]:
            exec(block, names)
    report = audit.check_folds("folds.json", FIXTURES / "sessions.json")
    assert (report.verdict, report.scope.endswith(scope)) == ("pass", True)


def inner_folds(site, rows, **keys):
    return [
        fold | {"name": f"inner {fold['name']}"} | keys for fold in site.pipeline.folds(rows, site.random)
    ]


def nested(site):
    return [site.folds[0], *inner_folds(site, site.folds[0]["fit"], parent="fold-1")]


GAPS = {
    "trained on its fit rows, with no inner folds": lambda s: [f | {"trained": f["fit"]} for f in s.folds],
    "an inner fold left out": lambda s: nested(s)[:-1],
    "stages with no parent": lambda s: [
        s.folds[0] | {"stage": "outer"},
        *inner_folds(s, s.usable, stage="inner"),
    ],
    "a misspelt parent": lambda s: [s.folds[0], *inner_folds(s, s.usable, parnet="fold-1")],
    "a parent under another name": lambda s: [s.folds[0], *inner_folds(s, s.usable, inside="fold-1")],
    "a parent misspelt in one fold": lambda s: [*nested(s), s.folds[1] | {"Parent": "fold-1"}],
    "trained under another name": lambda s: [f | {"train_idx": s.usable.tolist()} for f in s.folds],
    "rows inside another key": lambda s: [f | {"meta": {"test": s.usable.tolist()}} for f in s.folds],
    "a grid omitted in one fold": lambda s: [
        s.folds[0] | {"grids": s.pipeline.grids(s.folds[0]["fit"], GRIDS[:3])},
        *s.folds[1:],
    ],
    "another table": lambda s: [f | {"grids": {"shop": [0, 1, 1]}} for f in s.folds],
    "another table, by name": lambda s: [f | {"grids": {"shop": {"north": 0.5}}} for f in s.folds],
    "another table of one of our names": lambda s: [f | {"grids": {"age_grid": [0.5] * 10}} for f in s.folds],
}


@pytest.mark.parametrize("gap", GAPS)
def test_a_file_that_shows_its_own_gap_is_incomplete(gap):
    with Site("folds") as site:
        site.folds = GAPS[gap](site)
        assert site.audit().verdict == "incomplete"


def test_keys_that_hide_nothing_are_left_alone():
    with Site("folds") as site:
        site.folds = [
            fold | {"id": fold["name"], "stage": fold["name"], "shape": [8, 8, 8], "train_auc": 0.9}
            for fold in site.folds
        ]
        assert site.audit().verdict == "pass"


@pytest.mark.parametrize("unfilled", [{"trained": []}, dict.fromkeys(["trained", "head", "stage", "parent"])])
def test_an_unfilled_key_is_as_good_as_none(unfilled):
    with Site("folds") as site:
        site.folds = [fold | unfilled for fold in site.folds]
        report = site.audit()
    assert report.verdict == "pass"
    assert "only for the scored rows" in report.scope


@pytest.mark.parametrize(("innermost", "verdict"), [([0], "pass"), ([0, 9], "fail")])
def test_folds_nest_three_deep(tmp_path, innermost, verdict):
    folds = [
        {"name": "final", "fit": [0, 1, 2, 3], "scored": [9]},
        {"name": "a", "fit": [0, 1], "scored": [2, 3], "parent": "final"},
        {"name": "b", "fit": [2, 3], "scored": [0, 1], "parent": "final"},
        {"name": "a1", "fit": innermost, "scored": [1], "parent": "a"},
        {"name": "a2", "fit": [1], "scored": [0], "parent": "a"},
    ]
    (tmp_path / "f.json").write_text(json.dumps({"format_version": 1, "folds": folds}))
    report = audit.check_folds(tmp_path / "f.json", select="leakage.holdout")
    assert report.verdict == verdict
    assert all(finding.cause == "hold-out used" for finding in failures(report))


def test_audit_folds_takes_the_rule_flags_and_settings(tmp_path):
    fold = {"name": "a", "fit": [0, 1, 2], "scored": [3, 4], "grids": {"shop": [0, 1, 1]}}
    (tmp_path / "folds.json").write_text(json.dumps({"format_version": 1, "folds": [fold]}))

    def code(*flags):
        return run("audit", "folds", "folds.json", *flags, cwd=tmp_path).returncode

    assert [
        code(),
        code("--select", "leakage.overlap"),
        code("--ignore", "leakage.grids,leakage.repeats"),
    ] == [3, 0, 0]
    assert code("--select", "leakage.overlap", "--require", "leakage.holdout") == 3
    settings = "[tool.colorpoly.audit]\nselect = ['schema', 'leakage.overlap']\nrequire = ['schema']"
    (tmp_path / "pyproject.toml").write_text(settings)
    assert code() == 0
