import json
from dataclasses import replace

import lightgbm
import pytest
from playwright.sync_api import expect

from colorpoly.release import read_release
from colorpoly.scoring import head_rows, survey_grids
from colorpoly.sessions import parse_sessions
from colorpoly.survey import dump_sessions
from colorpoly.survey.assets import page_assets
from tests.support import FIXTURES

RELEASE = FIXTURES / "models-js"
PICKS = "012332100213130220311"
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def page(browser):
    with browser.new_context(**PHONE) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert not errors


def surveys(database, tmp_path):
    dump_sessions(database, tmp_path / "dump.json")
    return json.loads((tmp_path / "dump.json").read_text())


def test_the_whole_survey_gives_lightgbms_scores_for_the_dumped_session(page, url, database, tmp_path):
    requests, seen = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url + "color-polygraph")
    expect(page.get_by_text("What is stored")).to_be_visible()
    expect(page.get_by_text("trained on simulated data")).to_be_visible()
    page.get_by_role("button", name="Start").tap()
    swatches = page.locator("#swatches button")
    for number, digit in enumerate(PICKS):
        expect(page.locator("#step")).to_contain_text(f"{number + 1} of 21")
        seen += swatches.evaluate_all(
            "all => all.map(one => one.style.background.match(/\\d+/g).map(Number))"
        )
        swatch = swatches.nth(int(digit))
        if number < 3:
            [swatch.tap, swatch.click, lambda swatch=swatch: swatch.press("Enter")][number]()
        else:
            page.keyboard.press(str(int(digit) + 1))

    page.click("#gender .wrong")
    page.get_by_label("non-binary").check()
    page.click("#gender form button")
    page.click("#age .right")
    page.click("#age .change")
    page.click("#age .wrong")
    page.get_by_label("My age").fill("97")
    page.keyboard.press("Enter")
    expect(page.locator("#age .status")).to_have_text("Saved: 97 years old.")
    page.click("#mood .right")
    expect(page.locator("#tally")).to_contain_text("1 of 3")

    stored = surveys(database, tmp_path)[-1]
    session = parse_sessions([stored])
    assert stored["valg"] == PICKS
    assert seen == [*session.offered[0].tolist(), *session.r1[0].tolist(), *session.r2[0].tolist()]
    assert session.final[0].tolist() == seen[80 + int(PICKS[20])]
    assert (stored["confirmed_gender"], stored["confirmed_age"]) == (2, 97)
    assert stored["confirmed_mood"] == round(stored["pred_mood"])
    for head, rows in head_rows(session, survey_grids(read_release(RELEASE))).items():
        expected = lightgbm.Booster(model_file=RELEASE / f"evidence/{head}_model.txt").predict(
            rows, raw_score=True
        )
        assert float(page.locator(f"#{head}").get_attribute("data-raw-score")).hex() == expected[0].hex()
    assert all(request.startswith(url + "color-polygraph") for request in requests)
    assert sum("_trees.json" in request for request in requests) == 3
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_failed_requests_can_be_tried_again_without_losing_the_picks(page, url, database, tmp_path):
    before, broken = len(surveys(database, tmp_path)), {"/survey", "tree_walker.js", "age_trees.json", "/age"}

    def network(route):
        route.abort() if route.request.url.partition("?")[0].endswith(tuple(broken)) else route.continue_()

    page.route("**/*", network)
    page.goto(url)
    page.get_by_role("button", name="Start").click()
    page.keyboard.type("3" * 21)
    for mended, message in (
        ("/survey", "reached"),
        ("tree_walker.js", "models"),
        ("age_trees.json", "models"),
    ):
        expect(page.get_by_role("alert")).to_contain_text(message)
        broken.remove(mended)
        page.get_by_role("button", name="Try again").click()
    page.click("#age .right")
    expect(page.locator("#age .status")).to_contain_text("try again")
    broken.clear()
    for button in ("#age .right", "#gender .skip", "#mood .skip"):
        page.click(button)
    expect(page.locator("#tally")).to_have_text("Thank you!")

    (stored,) = surveys(database, tmp_path)[before:]
    assert stored["valg"] == "2" * 21
    assert stored["confirmed_age"] == round(stored["pred_age"])
    assert (stored["confirmed_gender"], stored["pred_gender"], stored["confirmed_mood"]) == (None, None, None)


def test_a_new_release_during_the_visit_brings_its_own_trees(page, url):
    def from_a_new_release(route):
        response = route.fetch()
        route.fulfill(response=response, headers=response.headers | {"colorpoly-release": "newer"})

    page.route("**/survey", from_a_new_release)
    page.goto(url)
    page.get_by_role("button", name="Start").click()
    with page.expect_request("**/age_trees.json?release=newer"):
        page.keyboard.type("1" * 21)
    expect(page.locator("#age .value")).to_contain_text("years old")


def test_a_held_key_picks_once(page, url):
    page.goto(url)
    page.get_by_role("button", name="Start").click()
    for _ in range(5):
        page.keyboard.down("1")
    expect(page.locator("#step")).to_contain_text("2 of 21")


def test_models_of_real_sessions_are_not_called_simulated():
    release = read_release(RELEASE)
    real = replace(release, manifest=release.manifest | {"training": {"simulated": False}})
    assert b'id="simulated" hidden' in page_assets(real)["/"].content
