"""A waiver excuses one kind of finding."""

import json
import re
import zlib
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import audit
from audit.io.saved_report import load_report
from audit.report import waivers
from audit.report.findings import Finding
from audit.report.render.html import render_html
from audit.report.render.json import render_json
from audit.report.render.junit import render_junit
from audit.report.render.markdown import render_markdown
from audit.report.render.sarif import render_sarif
from audit.report.waivers import Waiver
from colorpoly.export import export_models
from tests.campaign.site import Site, train
from tests.support.helpers import failures, faults, result
from tests.support.penguins import fit, penguins

TRAIN, TEST = (frame.assign(noise=np.arange(len(frame)) % 7) for frame in (penguins(), penguins(400, seed=1)))
FALL = ("budget.baseline", "evidence/m_model.txt", "scores fell")


@pytest.fixture(autouse=True)
def with_a_baseline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    export_models({"m": fit(TRAIN.drop(columns="noise"))}, "old")


def waive(rule, *narrowings):
    tables = [
        f'[[tool.colorpoly.audit.waivers]]\nrule = "{rule}"\nreason = "Agreed."\n{lines}\n'
        for lines in narrowings
    ]
    Path("pyproject.toml").write_text("".join(tables))


def compare(frame, trees, **options):
    export_models({"m": fit(frame, n_estimators=trees)}, **options)
    return audit.check("models-js", baseline="old", rows=TEST, target="species", select="budget.baseline")


@pytest.mark.parametrize(("days", "verdict", "said"), [(1, "pass", "until"), (-1, "fail", "expired after")])
def test_every_format_shows_who_gave_it_and_once_expired_it_excuses_nothing(days, verdict, said):
    until = datetime.now(UTC).date() + timedelta(days)
    waive("budget.baseline", f'by = "the web team"\nuntil = {until}')
    report = compare(TRAIN, 12)
    assert report.verdict == verdict
    for render in (str, render_html, render_junit, render_markdown, render_sarif):
        assert f"(by the web team, {said} {until})" in " ".join(render(report).split())
    Path("report.json").write_text(render_json(report))
    assert [(one.by, one.until) for one in load_report(Path("report.json")).waivers] == [
        ("the web team", until)
    ]


def test_it_holds_on_its_last_day():
    waiver, finding = Waiver("budget.size", "Agreed.", until=date(2030, 1, 31)), Finding("Too large.")
    excused = [waivers.waive(finding, [waiver], day) for day in (date(2030, 1, 31), date(2030, 2, 1))]
    assert [bool(one.waived_because) for one in excused] == [True, False]


@pytest.mark.parametrize(
    "line", ['until = "next week"', "until = 2030", "until = 2030-01-31T12:00:00", 'by = " "']
)
def test_terms_that_cannot_be_read_are_an_error(line):
    waive("budget.baseline", line)
    with pytest.raises(audit.UsageError, match=line.split()[0]):
        audit.check("old")


def test_one_that_would_cover_two_kinds_is_an_error_whose_advice_works():
    waive("budget.baseline", "")
    with pytest.raises(audit.UsageError, match="2 kinds") as error:
        compare(TRAIN, 1)
    columns, scores = sorted(re.findall(r'cause = "[^"]*"', str(error.value)))
    waive("budget.baseline", columns)
    assert faults(compare(TRAIN, 1)) == [FALL]
    waive("budget.baseline", columns, scores)
    assert result(compare(TRAIN, 1), "budget.baseline").status == "waived"


@pytest.mark.parametrize("narrowing", ["", 'file = "m_trees.json"', 'cause = "columns changed"'])
def test_one_kind_is_excused_however_the_waiver_is_narrowed(narrowing):
    waive("budget.baseline", narrowing)
    assert result(compare(TRAIN, 12), "budget.baseline").status == "waived"


def test_one_left_over_from_a_new_column_does_not_excuse_the_next_releases_fall():
    waive("budget.baseline", "")
    with pytest.raises(audit.UsageError, match='cause = "scores fell"'):
        compare(TRAIN.drop(columns="noise"), 1)
    waive("budget.baseline", 'file = "evidence/m_model.txt"')
    assert compare(TRAIN.drop(columns="noise"), 1).verdict == "pass"


def test_one_for_a_new_column_does_not_hide_that_the_categories_were_recoded():
    recoded = TRAIN.assign(island=pd.Categorical(TRAIN["island"].astype(str)))
    waive("budget.baseline", 'cause = "columns changed"')
    assert faults(compare(recoded, 12)) == [("budget.baseline", "m_trees.json", "categories changed")]
    # A column that has only moved keeps its categories.
    assert compare(TRAIN[["noise", *TRAIN.columns[:-1]]], 12).verdict == "pass"


def test_one_for_renamed_columns_does_not_hide_wrong_labels():
    with Site("ours binary") as site:
        site.edit(
            site.trees, lambda model: model.update(feature_names=model["feature_names"][::-1], classes=[1, 0])
        )
        waive("parity.columns", 'cause = "column names"')
        assert faults(site.audit(select="parity.columns")) == [("parity.columns", site.trees, "label names")]


def test_one_for_unlisted_files_never_excuses_personal_data():
    waive("manifest.others", "")
    Path("old/index.html").write_text("")
    assert result(audit.check("old", select="manifest"), "manifest.others").status == "waived"
    TEST.to_csv("old/test.csv")
    for _ in ("beside it", "in its place"):
        with pytest.raises(audit.UsageError, match='cause = "personal data"'):
            audit.check("old", select="manifest")
        Path("old/index.html").unlink(missing_ok=True)


def test_a_difference_with_no_cause_can_be_named_too():
    model = json.loads(Path("old/m_trees.json").read_text())
    nodes = model["forest"][0]["nodes"]
    nodes[5 * nodes[::5].index(-1) + 1] += 1
    Path("old/m_trees.json").write_text(json.dumps(model))
    assert faults(audit.check("old", select="parity.equivalence")) == [
        ("parity.equivalence", "m_trees.json", None)
    ]
    waive("parity.equivalence", 'cause = "unexplained"')
    assert audit.check("old", select="parity.equivalence").verdict == "pass"


def test_one_is_not_called_unused_where_its_finding_was_not_looked_for():
    waive("budget.baseline", 'cause = "scores fell"')
    export_models({"m": fit(TRAIN.drop(columns="noise"), n_estimators=1)})
    assert audit.check("models-js", baseline="old", select="budget.baseline", strict=True).verdict == "pass"


def test_a_near_miss_is_shown_the_finding_that_it_may_have_meant():
    waive("budget.baseline", 'cause = "column changed"')
    assert 'cause = "columns changed"' in result(compare(TRAIN, 12), "budget.baseline").findings[-1].fix


@pytest.mark.parametrize(("share", "has_cause"), [(0, True), (0.01, False)])
def test_a_cause_must_explain_every_wrong_row_so_that_its_waiver_hides_no_second_fault(share, has_cause):
    booster = train("regression", 0)

    def score(rows):
        is_hit = np.array([zlib.crc32(row.tobytes()) % 1000 < 1000 * share for row in rows])
        return booster.predict(rows, num_iteration=3) + 9999 * is_hit

    (finding,) = failures(audit.check(score, boosters=booster, select="replay.whole"))
    assert (finding.cause is not None) == has_cause
