import json
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from jsonschema import Draft202012Validator, validate
from markdown_it import MarkdownIt
from msgspec.structs import replace

import audit
from audit.io.saved_report import load_report
from audit.io.schemas import published_schema
from audit.report.render.html import render_html
from audit.report.render.json import render_json, report_schema
from audit.report.render.junit import render_junit
from audit.report.render.markdown import render_markdown
from audit.report.render.sarif import render_sarif
from audit.report.render.terminal import render_terminal
from audit.report.waivers import Waiver
from tests.campaign.booster_text import booster_text
from tests.support.helpers import foreign_folder, result
from tests.support.machine import FIXTURES, ROOT, shared

HOSTILE = "<img src=x onerror=alert(1)>[bold]`|[a](b)\x1b[2J\x07&]]>\u202e@everyone"
SHOWN = "<img src=x onerror=alert(1)>[bold]`|[a](b)\\x1b[2J\\x07&]]>\\u202e@everyone"


@pytest.fixture(scope="module")
def passing():
    return audit.check(FIXTURES / "models-js")


@pytest.fixture(scope="module")
def failing(tmp_path_factory):
    """With hostile text as a file's name, a feature's name, a walker's error and a waiver's reason."""
    folder = tmp_path_factory.mktemp("failing")
    foreign_folder(folder, [(0, 0.5, 1.0, 2.0)], [(0, 0.6, 1.0, 2.0)])
    (folder / "m_trees.json").rename(folder / f"{HOSTILE}_trees.json")
    (folder / "m.txt").write_text(
        booster_text([(0, 0.5, 1.0, 2.0)], 2).replace("f0", HOSTILE.replace(" ", "_"))
    )
    (folder / "lonely_trees.json").write_text((folder / f"{HOSTILE}_trees.json").read_text())
    (folder / "tree_walker.js").write_text(f"TreeWalker = {{ score() {{ throw {json.dumps(HOSTILE)}; }} }}")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder.parent)
        report = audit.check(folder, boosters={HOSTILE: folder / "m.txt"})
    return replace(report, waivers=[Waiver("budget.size", HOSTILE)])


@pytest.fixture(params=["passing", "failing"])
def report(request):
    return request.getfixturevalue(request.param)


def test_every_published_schema_is_a_schema_and_the_reports_is_current():
    for path in (ROOT / "schemas").glob("*.json"):
        Draft202012Validator.check_schema(json.loads(path.read_text()))
    assert published_schema("report") == report_schema()


def test_json_meets_its_schema_and_reads_back(report, tmp_path):
    (tmp_path / "report.json").write_text(render_json(report))
    validate(json.loads(render_json(report)), published_schema("report"))
    assert load_report(tmp_path / "report.json") == report


def test_sarif_is_valid_with_help_and_a_location_on_every_result(failing):
    sarif = json.loads(render_sarif(failing))
    validate(sarif, json.loads(shared("sarif-2.1.0.schema.json").read_text()))
    (run,) = sarif["runs"]
    assert all(rule["help"]["text"] for rule in run["tool"]["driver"]["rules"])
    places = {
        unquote(r["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]) for r in run["results"]
    }
    folder = failing.location
    assert places >= {f"{folder}/tree_walker.js", f"{folder}/{HOSTILE}_trees.json"}
    assert places <= {file.location for file in failing.files}
    assert "/" not in folder


def sarif_run(report):
    return json.loads(render_sarif(report))["runs"][0]


def test_sarif_is_one_that_github_takes(passing, failing):
    assert sarif_run(replace(passing, verdict="incomplete"))["invocations"][0]["executionSuccessful"] is True
    broken = result(failing, "parity.equivalence")
    waived = replace(
        broken, status="waived", findings=[replace(f, waived_because="Agreed") for f in broken.findings]
    )
    assert sarif_run(replace(failing, results=[broken]))["results"] != []
    assert sarif_run(replace(failing, results=[waived]))["results"] == []


@pytest.mark.parametrize(
    ("name", "old", "new", "rule", "starts"),
    [
        ("m_trees.json", "0.75", "0.76", "parity.equivalence", "[\n   1,"),
        ("m_trees.json", "0.75", "oops", "schema.strict", "oops"),
        ("m.txt", "threshold=0.75", "threshold=x", "structure.booster", "Tree=1"),
        ("tree_walker.js", "return sum", "return sun", "replay.whole", "return sun"),
        ("tree_walker.js", "return sum", "return )", "replay.whole", "return )"),
    ],
)
def test_sarif_gives_the_real_line(tmp_path, name, old, new, rule, starts):
    options = foreign_folder(tmp_path, [(0, 0.5, 1.0, 2.0), (1, 0.75, 1.0, 2.0)])
    (tmp_path / "m_trees.json").write_text(
        json.dumps(json.loads((tmp_path / "m_trees.json").read_text()), indent=1)
    )
    text = (tmp_path / name).read_text().replace(old, new)
    (tmp_path / name).write_text(text)
    (found,) = [
        r
        for r in sarif_run(audit.check(tmp_path, select=[rule], **options))["results"]
        if r["level"] == "error"
    ]
    assert (
        found["locations"][0]["physicalLocation"]["region"]["startLine"]
        == text[: text.index(starts)].count("\n") + 1
        > 1
    )


def test_locations_are_relative_to_the_repository(passing):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    assert "fixtures/models-js/manifest.json" in [file.location for file in passing.files]
    assert len(passing.run.git_commit) >= 40


def test_junit_counts_failures_and_rules_not_run(passing, failing):
    assert (
        ElementTree.fromstring(render_junit(passing)).attrib.items()
        >= {"failures": "0", "errors": "0"}.items()
    )
    root = ElementTree.fromstring(render_junit(failing))
    assert {*root.attrib} <= {"name", "time", "tests", "failures", "errors"}  # as in Jenkins' junit-10.xsd
    statuses = [result.status for result in failing.results]
    assert (int(root.get("failures")), int(root.get("errors"))) == (
        statuses.count("fail"),
        statuses.count("not_run"),
    )
    assert SHOWN in root.find(".//testcase[@name='replay.whole']/failure").text
    assert ElementTree.fromstring(render_junit(replace(passing, verdict="incomplete"))).get("errors") == "1"


def test_text_stays_text_in_markdown(failing):
    html = MarkdownIt("commonmark").enable("table").render(render_markdown(failing))
    assert not any(live in html for live in ("<img", "<a ", "\x1b", "\u202e"))
    assert (
        "&lt;img src=x onerror=alert(1)&gt;[bold]`|[a](b)" in html.partition("<td>")[2].partition("</td>")[0]
    )


@pytest.mark.parametrize("width", [30, 80, 200])
def test_text_stays_text_in_a_terminal_of_any_width(failing, width):
    text = render_terminal(failing, width).plain
    assert max(map(len, text.splitlines()[:-1])) <= width
    assert text.splitlines()[-1] == f"FAIL: {failing.scope}"
    assert SHOWN.replace(" ", "") in "".join(text.split())
    assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize("render", [render_html, render_json, render_junit, render_markdown, render_sarif])
def test_waivers_and_simulated_data_show_in_every_format(passing, render):
    text = render(replace(passing, waivers=[Waiver("budget.size", "Agreed in March")]))
    assert "Agreed in March" in text
    assert "simulated" in text
    assert "sim-1-" not in text


def test_the_pages_load_with_no_error_and_no_request(passing, failing, browser, tmp_path):
    for report in (passing, failing):
        path = tmp_path / f"{report.verdict}.html"
        path.write_text(render_html(report), encoding="utf-8")
        page, events = browser.new_page(viewport={"width": 360, "height": 700}), []
        for event in ("console", "pageerror", "dialog", "request"):
            page.on(event, lambda thing, events=events: events.append(getattr(thing, "url", thing)))
        page.goto(path.as_uri())
        assert events == [path.as_uri()]
        assert page.inner_text("h1").startswith(report.verdict.upper())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.locator("img, script").count() == 0
        assert (SHOWN in page.inner_text("body")) == (report is failing)
        assert page.locator("svg[role=img]").count() == 6 * (report is passing)
        assert path.stat().st_size < 10**6
