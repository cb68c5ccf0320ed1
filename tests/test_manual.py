"""The manual shows what the product does today. `make docs` brings it up to date."""

import re

import pytest

from docs.make_examples import GENERATED, PAGES, follow, output_of
from tests.support.machine import ROOT, served

MANUAL = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")]
VERDICTS = {
    "check-an-export/README.md": ["FAIL", "PASS"],
    "check-an-export/browser.md": ["PASS"],
    "gate-in-ci.md": ["PASS"],
    "survey/README.md": ["PASS"],
}


def without_figures(text):
    """Another LightGBM may grow other trees."""
    return re.sub(r"-?\d[\d.,e-]*", "0", text).split()


@pytest.mark.sweep
@pytest.mark.parametrize("name", [page.relative_to(ROOT / "docs").as_posix() for page in PAGES])
def test_each_example_gives_what_its_page_shows(name, tmp_path):
    page = ROOT / "docs" / name
    assert without_figures(shown := follow(page, tmp_path)) == without_figures(page.read_text())
    assert re.findall(r"^([A-Z]+): ", shown, flags=re.MULTILINE) == VERDICTS.get(name, ["FAIL"])


@pytest.mark.sweep
def test_the_web_page_names_the_flower_and_its_deployed_files_pass(tmp_path, browser):
    page = ROOT / "docs/check-an-export/browser.md"
    follow(page, tmp_path)
    with served(tmp_path) as url, browser.new_page() as tab:
        tab.goto(url)
        assert tab.inner_text("#answer:not(:empty)") == "versicolor"
    command = re.search(r"`(audit check dist .*?)`", page.read_text())[1]
    deploy = "mkdir dist; cp models-js/*_trees.json models-js/tree_walker.mjs dist"
    assert "\nPASS: " in output_of(f"{deploy}; {command}", tmp_path)


@pytest.mark.parametrize("page", GENERATED, ids=lambda page: page.name)
def test_the_generated_pages_are_current(page):
    assert page.read_text() == GENERATED[page]()


def test_links_lead_to_a_page_and_a_heading():
    for page in MANUAL:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (path or page.name)
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, anchor)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), flags=re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
