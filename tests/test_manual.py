"""The manual shows what the product does today. `make docs` brings it up to date."""

import re

import pytest

from docs.make_examples import (
    follow,
    output_of,
    prepare_for_the_readme,
    prepare_genes,
    prepare_leaky_tables,
    rules_page,
)
from tests.support.helpers import code_blocks
from tests.support.machine import ROOT, served

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")]


def without_figures(text):
    """Another LightGBM may grow other trees."""
    return re.sub(r"-?\d[\d.,e-]*", "0", text).split()


def test_the_readmes_examples_give_what_it_shows(tmp_path):
    prepare_for_the_readme(tmp_path)
    page = ROOT / "README.md"
    assert without_figures(follow(page, tmp_path)) == without_figures(page.read_text())
    assert page.read_text().count("\nFAIL: ") == 2


@pytest.mark.sweep
def test_the_walkthrough_gives_what_it_shows(tmp_path, browser):
    page = ROOT / "docs/walkthrough.md"
    assert without_figures(follow(page, tmp_path)) == without_figures(page.read_text())
    assert re.findall(r"^(PASS|FAIL): ", page.read_text(), flags=re.MULTILINE) == ["PASS", "FAIL"]
    (command,) = code_blocks(page, "sh")
    assert output_of(command, tmp_path).endswith("FAIL: export failed; leakage not examined\n")
    assert "\nPASS: " in output_of(command.replace("dist/", "models-js/"), tmp_path)
    with served(tmp_path) as url, browser.new_page() as tab:
        tab.goto(url)
        assert tab.inner_text("#answer:not(:empty)") == "versicolor"


@pytest.mark.sweep
def test_the_pipeline_goes_from_a_failure_to_a_pass(tmp_path):
    page = ROOT / "docs/pipelines.md"
    assert without_figures(follow(page, tmp_path)) == without_figures(page.read_text())
    assert re.findall(r"^(PASS|FAIL): ", page.read_text(), flags=re.MULTILINE) == ["FAIL", "PASS"]


def test_the_comparison_names_its_planted_segment(tmp_path):
    page = ROOT / "docs/diff.md"
    assert without_figures(shown := follow(page, tmp_path)) == without_figures(page.read_text())
    assert "Where age > 80" in shown


def test_the_leaky_tables_give_what_the_page_shows(tmp_path):
    prepare_leaky_tables(tmp_path)
    page = ROOT / "docs/data.md"
    assert follow(page, tmp_path) == page.read_text()


def test_the_leaky_script_gives_what_the_page_shows(tmp_path):
    prepare_genes(tmp_path)
    page = ROOT / "docs/scripts.md"
    assert without_figures(follow(page, tmp_path)) == without_figures(page.read_text())


def test_the_page_of_rules_is_current():
    assert (ROOT / "docs/rules.md").read_text() == rules_page()


def test_links_lead_to_a_page_and_a_heading():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (path or page.name)
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, anchor)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), flags=re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
