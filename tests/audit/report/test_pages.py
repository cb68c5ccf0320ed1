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
from tests.campaign.kinds import planted
from tests.support import browsers
from tests.support.machine import FIXTURES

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
TEXTS = "return [...document.querySelectorAll('h1, td, .card p, pre')].map((one) => one.textContent)"


@pytest.fixture(scope="module")
def reports():
    """Between them they have every section."""
    found = {"sound": audit.check(FIXTURES / "models-js")}
    for fault in ("one threshold off by one double", "a worse model than the last release"):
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
    assert len(words) > 40
    return sorted(word for word in words if word not in printed)


@pytest.mark.sweep
def test_nothing_is_cut_off_in_chromium(reports, browser):
    for report in reports.values():
        with browser.new_page(viewport={"width": PHONE, "height": 700}) as page:
            page.set_content(render_html(report))
            pdf = page.pdf(format="A4")
            assert missing_from(pdf, page.evaluate(f"() => {{ {TEXTS} }}")) == []
            assert page.evaluate(f"() => {{ {CUT_OFF} }}") == []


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


def test_the_first_screen_has_the_verdict_and_what_was_not_checked(reports, browser):
    with browser.new_page(viewport={"width": 1280, "height": 720}) as page:
        page.set_content(render_html(reports["sound"]))
        for words in ("It may ship", "does not show that the model is accurate", "serving skew", "Contents"):
            box = page.get_by_text(words).first.bounding_box()
            assert box["y"] + box["height"] < 720
        links = [link.get_attribute("href") for link in page.locator("nav a").all()]
        assert [page.locator(link).count() for link in links] == [1] * len(links) != []
