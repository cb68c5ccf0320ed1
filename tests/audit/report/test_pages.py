"""The HTML report in real browsers: on a phone, on paper and in the dark."""

import base64
import html
import io

import pytest
from msgspec.structs import replace
from pypdf import PdfReader
from selenium.webdriver.common.print_page_options import PrintOptions

import audit
from audit.report.render.html import render_html
from colorpoly.export import export_models
from tests.campaign.kinds import planted
from tests.support import browsers
from tests.support.machine import FIXTURES
from tests.support.penguins import fit, penguins

PHONE = 360
# Open what is folded, then list whatever passes the page's edge or hides part of its content.
CUT_OFF = """
document.querySelectorAll("details").forEach((one) => (one.open = true));
const width = document.documentElement.clientWidth;
return [...document.querySelectorAll("body *:not(svg *)")]
  .filter((one) => one.getBoundingClientRect().right > width + 1 ||
    (getComputedStyle(one).overflowX !== "visible" && one.scrollWidth > one.clientWidth + 1))
  .map((one) => one.outerHTML.slice(0, 80));
"""
TEXTS = """return [...document.querySelectorAll("h1, td, .card p, pre")]
  .filter((one) => !one.closest(".part:not([open])")).map((one) => one.textContent)"""


@pytest.fixture(scope="module")
def reports():
    """Between them they have every section."""
    found = {"sound": audit.check(FIXTURES / "models-js")}
    faults = ("one threshold off by one double", "a worse model than the last release")
    for fault in (*faults, "versions: labels shuffled", "script: the target left in"):
        with planted(fault, seed=1) as site:
            found[fault] = replace(site.audit(), subject="a_long_path_with_no_space/" * 6)
    return found


@pytest.fixture(scope="module")
def firefox():
    with browsers.firefox() as driver:
        yield driver


def missing_from(pdf, texts):
    """Text that runs off the paper is left out of a PDF."""
    printed = "".join("".join(page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages).split())
    printed = printed.replace("ﬁ", "fi").replace("ﬂ", "fl").replace("ﬀ", "ff").replace("ﬃ", "ffi")
    words = {word for text in texts for word in text.split()}
    assert len(words) > 30
    return sorted(word for word in words if word not in printed)


@pytest.mark.sweep
def test_nothing_is_cut_off_in_chromium(reports, browser):
    for report in reports.values():
        with browser.new_page(viewport={"width": PHONE, "height": 700}) as page:
            page.set_content(render_html(report))
            pdf = page.pdf(format="A4")
            assert missing_from(pdf, page.evaluate(f"() => {{ {TEXTS} }}")) == []
            for width in (PHONE, *range(680, 841, 5)):
                page.set_viewport_size({"width": width, "height": 700})
                assert page.evaluate(f"() => {{ {CUT_OFF} }}") == []


@pytest.mark.sweep
def test_a_pass_prints_on_two_pages(reports, browser, tmp_path):
    export_models({"m": fit(penguins())}, tmp_path)
    for report in (reports["sound"], audit.check(tmp_path, rows=penguins(), target="species")):
        with browser.new_page() as page:
            page.set_content(render_html(report))
            pdf = page.pdf(format="A4", margin=dict.fromkeys(("top", "left", "right", "bottom"), "1cm"))
            assert len(PdfReader(io.BytesIO(pdf)).pages) <= 2


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("scheme", "media", "is_light"),
    [("dark", "screen", True), ("dark", "print", False), ("light", "screen", False)],
)
def test_a_plots_text_stands_out_in_the_dark_and_on_paper(reports, browser, scheme, media, is_light):
    with browser.new_page() as page:
        page.emulate_media(color_scheme=scheme, media=media)
        page.set_content(render_html(reports["versions: labels shuffled"]))
        fills = page.locator(".plot text").evaluate_all("all => all.map((one) => getComputedStyle(one).fill)")
    assert {int(fill.removeprefix("rgb(").split(",")[0]) > 128 for fill in fills} == {is_light}


@pytest.mark.sweep
def test_a_table_that_scrolls_would_be_noticed(reports, browser):
    with browser.new_page(viewport={"width": PHONE, "height": 700}) as page:
        page.set_content(render_html(reports["sound"]))
        page.add_style_tag(content="table { display: block; overflow: auto } td { min-width: 400px }")
        assert missing_from(page.pdf(format="A4"), page.evaluate(f"() => {{ {TEXTS} }}"))
        assert page.evaluate(f"() => {{ {CUT_OFF} }}")


@pytest.mark.sweep
def test_nothing_is_cut_off_in_firefox(reports, firefox, tmp_path):
    a4 = PrintOptions()
    a4.set_page_size(PrintOptions.A4)
    for report in reports.values():
        page = tmp_path / "report.html"
        page.write_text(render_html(report), encoding="utf-8")
        firefox.get(page.as_uri())
        assert missing_from(base64.b64decode(firefox.print_page(a4)), firefox.execute_script(TEXTS)) == []
        # Firefox's window cannot be as narrow as a phone.
        frame = f'<iframe width="{PHONE}" srcdoc="{html.escape(render_html(report))}"></iframe>'
        page.write_text(f'<meta charset="utf-8">{frame}', encoding="utf-8")
        firefox.get(page.as_uri())
        firefox.switch_to.frame(0)
        assert firefox.execute_script(CUT_OFF) == []


@pytest.mark.sweep
def test_the_first_screen_has_the_verdict_and_what_was_not_checked(reports, browser):
    with browser.new_page(viewport={"width": 1280, "height": 720}) as page:
        page.set_content(render_html(reports["sound"]))
        for words in ("It may ship", "does not show that the model is accurate", "serving skew", "Contents"):
            box = page.get_by_text(words).first.bounding_box()
            assert box["y"] + box["height"] < 720
        links = [link.get_attribute("href") for link in page.locator("nav a").all()]
        assert [page.locator(link).count() for link in links] == [1] * len(links) != []
