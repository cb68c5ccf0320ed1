from dataclasses import replace

import lightgbm
import pytest
from playwright.sync_api import expect

from colorpoly.features.timing import question_times
from colorpoly.release import read_release
from colorpoly.scoring import head_rows, survey_grids
from colorpoly.sessions import parse_sessions
from colorpoly.survey.assets import page_assets
from tests.colorpoly.survey.respondent import PICKS, Respondent
from tests.support.machine import FIXTURES

RELEASE = FIXTURES / "models-js"
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def page(browser):
    with browser.new_context(**PHONE) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert not errors


@pytest.fixture
def child(page, url, database, tmp_path):
    return Respondent(page, url, database, tmp_path)


def test_the_whole_survey_gives_lightgbms_scores_for_the_dumped_session(child, page, url):
    requests, seen = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url + "color-polygraph")
    expect(page.get_by_text("What is stored")).to_be_visible()
    expect(page.get_by_text("trained on simulated data")).to_be_visible()
    child.tap("#start")
    for number, digit in enumerate(PICKS):
        child.is_at(number + 1)
        seen += child.colours()
        swatch = page.locator("#swatches button").nth(int(digit))
        if number < 3:
            child.wait()
            [swatch.tap, swatch.click, lambda swatch=swatch: swatch.press("Enter")][number]()
        else:
            child.pick(digit)

    child.tap("#gender .wrong")
    child.tap("[value=non-binary]")
    child.tap("#gender form .primary")
    child.sees("#gender .status", "Saved")
    for button in ("#age .right", "#age .change"):
        child.tap(button)
    page.get_by_label("My age").fill("97")
    child.press("Enter")
    child.sees("#age .status", "Saved: 97 years old.")
    child.tap("#mood .right")
    child.sees("#tally", "1 of 3")

    (stored,) = child.surveys()
    session = parse_sessions([stored])
    assert stored["valg"] == PICKS
    assert seen == [*session.offered[0].tolist(), *session.r1[0].tolist(), *session.r2[0].tolist()]
    assert session.final[0].tolist() == seen[80 + int(PICKS[20])]
    assert (stored["confirmed_gender"], stored["confirmed_age"]) == (2, 97)
    assert stored["confirmed_mood"] == round(stored["pred_mood"])
    for head, rows in head_rows(session, survey_grids(read_release(RELEASE))).items():
        booster = lightgbm.Booster(model_file=RELEASE / f"evidence/{head}_model.txt")
        expected = booster.predict(rows, raw_score=True)
        assert float(page.locator(f"#{head}").get_attribute("data-raw-score")).hex() == expected[0].hex()
    assert all(request.startswith(url + "color-polygraph") for request in requests)
    assert sum("_trees.json" in request for request in requests) == 3
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_quick_taps_count_once_and_never_answer_a_guess(child, page):
    def tap_three_times(selector):
        place = child.middle_of(selector)
        child.wait()
        for _ in range(3):
            page.touchscreen.tap(*place)
            child.wait(200)

    page.goto(child.url)
    expect(page.locator("#start")).to_be_in_viewport(ratio=1)
    tap_three_times("#start")
    child.is_at(1)
    tap_three_times("#swatches button:last-child")
    child.is_at(2)
    child.pick(PICKS[1:])
    child.sees("#age .value", "years old")
    for head, ms in (("gender", 200), ("age", 200), *[("gender", 900)] * 3):
        child.wait(ms)
        page.touchscreen.tap(*child.middle_of(f"#{head} .right"))
    expect(page.locator(".status")).to_have_text(["", "", ""])
    assert (child.stored("gender"), child.stored("age")) == (None, None)


def test_a_double_tap_does_not_fill_in_a_form(child, page):
    child.finish()
    for head, field in (("gender", "[value=man]"), ("mood", "[type=range]")):
        child.tap(f"#{head} .wrong")
        page.locator(field).scroll_into_view_if_needed()
        before = page.inner_text("#mood output")
        x, y = child.middle_of(field)
        page.touchscreen.tap(x - 5 if head == "gender" else x - 60, y)
        assert (page.locator(":checked").count(), page.inner_text("#mood output")) == (0, before)


def test_a_reply_moves_no_other_cards_buttons(child, page):
    def place():
        return page.locator("#age .right").evaluate("one => one.getBoundingClientRect().top + scrollY")

    child.finish()
    for button in ("#gender .wrong", "[value=man]"):
        child.tap(button)
    before = place()
    child.tap("#gender form .primary")
    child.sees("#gender .status", "Saved")
    assert place() == pytest.approx(before, abs=1)


def test_a_save_that_arrives_after_its_removal_is_dropped(child, page):
    held = []
    page.route("**/age", lambda route: (held.append(route.request), route.abort()), times=1)
    child.finish()
    child.tap("#age .right")
    child.sees("#age .status", "may be stored")
    child.tap("#again")
    child.sees("#ask", "An answer may be stored")
    child.tap("#stay")
    child.tap("#age .skip")
    child.sees("#age .status", "Skipped.")
    assert page.request.post(held[0].url, data=held[0].post_data).status == 409
    assert child.stored("age") is None


def test_a_press_that_began_too_early_and_a_held_key_do_not_pick(child, page):
    child.start()
    page.mouse.move(*child.middle_of("#swatches button:last-child"))
    page.mouse.down()
    child.wait()
    page.mouse.up()
    child.is_at(1)
    page.focus("#swatches button")
    for question, key in enumerate(("1", "Enter"), 2):
        for _ in range(3):
            child.wait()
            page.keyboard.down(key)
        page.keyboard.up(key)
        child.is_at(question)


def test_a_pick_can_be_undone_and_its_time_goes_to_the_new_one(child, page):
    child.start("0")
    second = child.colours()
    child.pick("3")
    child.tap("#undo")
    assert child.colours() == second
    child.pick("333")
    for question in (4, 3, 2):
        page.evaluate("history.back()")
        child.is_at(question)
        while not page.evaluate("location.hash"):
            pass  # the page is going forward again, to be ready for the next Back
    child.pick(PICKS[1:-1] + "3")
    child.tap("#repick")
    child.is_at(21)
    child.pick(PICKS[-1])
    child.sees("#age .value", "years old")
    (stored,) = child.surveys()
    session = parse_sessions([stored])
    assert (session.faults[0], stored["valg"]) == ("", PICKS)
    assert question_times(session)[0].tolist() == [2000, 12_000, *[2000] * 18, 4000]


def test_a_reload_keeps_the_picks_and_the_guesses(child, page):
    child.start(PICKS[:17])
    offered = child.colours()
    page.reload()
    child.is_at(18)
    assert child.colours() == offered
    child.pick(PICKS[17:])
    child.tap("#age .right")
    child.sees("#age .status", "Saved")
    shown = page.inner_text("#results")
    page.reload()
    child.sees("#age .status", "Saved")
    assert page.inner_text("#results") == shown
    assert [survey["valg"] for survey in child.surveys()] == [PICKS]
    expect(page.locator("#repick")).to_be_hidden()


def test_it_works_where_the_browser_refuses_storage(child, page):
    page.add_init_script("Object.defineProperty(window, 'sessionStorage', { get() { throw Error(); } })")
    child.finish()


def test_lost_replies_store_one_survey_and_no_skipped_answer(child):
    child.lose_reply("**/survey")
    child.start(PICKS)
    child.tap("#retry")
    child.lose_reply("**/age")
    child.tap("#age .right")
    child.sees("#age .status", "try again")
    assert child.stored("age") is not None
    child.lose_reply("**/mood")
    child.tap("#mood .right")
    child.sees("#mood .status", "try again")
    child.tap("#age .skip")
    child.sees("#age .status", "Skipped.")
    child.page.reload()
    child.sees("#mood .status", "may be stored")
    child.tap("#mood .skip")
    child.sees("#mood .status", "Skipped.")
    assert (child.stored("age"), child.stored("mood")) == (None, None)


def test_a_saved_answer_can_be_removed_and_the_page_says_if_that_failed(child, page):
    child.finish()
    for button in ("#gender .right", "#gender .change"):
        child.tap(button)
    page.route("**/gender", lambda route: route.abort(), times=1)
    child.tap("#gender .remove")
    child.sees("#gender .status", "may be stored")
    child.tap("#gender .remove")
    child.sees("#gender .status", "Removed.")
    (stored,) = child.surveys()
    assert (stored["confirmed_gender"], stored["pred_gender"]) == (None, None)


def test_with_a_correction_typed_the_guess_cannot_be_saved(child, page):
    child.finish()
    child.tap("#age .wrong")
    page.get_by_label("My age").fill("45")
    expect(page.locator("#age button:visible")).to_have_text(["Save", "Cancel"])
    child.tap("#age form .primary")
    child.sees("#age .status", "Saved")
    child.tap("#age .change")
    expect(page.get_by_label("My age")).to_have_value("45")
    expect(page.locator("#age button:visible")).to_have_text(["Save", "Cancel", "Remove my answer"])
    child.tap("#age .cancel")
    assert child.stored("age") == 45
    child.tap("#mood .wrong")
    page.get_by_label("My mood").fill("3")
    child.sees("#mood form", "Glum, 3 of 60")


@pytest.mark.parametrize("stalls", [True, False])
@pytest.mark.parametrize("file", ["tree_walker.js", "age_trees.json"])
def test_a_download_that_stalls_or_fails_can_be_tried_again(child, page, file, stalls):
    is_broken = True

    def network(route):
        if not is_broken:
            route.continue_()
        elif not stalls:
            route.abort()

    page.route(f"**/{file}*", network)
    page.goto(child.url, wait_until="domcontentloaded")
    child.tap("#start")
    child.pick(PICKS)
    while page.locator("#failure").is_hidden():
        child.wait()
    is_broken = False
    child.tap("#retry")
    child.sees("#age .value", "years old")
    assert len(child.surveys()) == 1


@pytest.mark.parametrize("file", ["picks.js", "style.css"])
def test_a_page_that_did_not_load_says_so_and_can_be_tried_again(child, page, file):
    page.route(f"**/{file}", lambda route: route.abort(), times=1)
    page.goto(child.url)
    expect(page.locator("#start")).to_be_disabled()
    page.evaluate("document.getAnimations().forEach((one) => one.finish())")
    child.sees("#unloaded", "has not loaded")
    page.get_by_role("link", name="Try again").tap()
    expect(page.locator("#unloaded")).to_have_count(0)
    child.tap("#start")
    child.is_at(1)


def test_the_keyboards_focus_always_shows(child, page):
    def focused():
        expect(page.locator(":focus")).to_be_in_viewport()
        expect(page.locator(":focus")).to_have_css("outline-style", "solid")
        return page.inner_text(":focus")

    page.goto(child.url)
    child.press("Tab")
    child.press("Enter")
    assert focused() == "Which do you like best?"
    child.pick(PICKS)
    child.sees("#age .value", "years old")
    assert focused().startswith("Your colour is")
    for head in ("gender", "age", "mood"):
        child.press("Tab")
        assert focused().endswith("right")
        child.press("Enter")
        child.sees(f"#{head} .status", "Saved")
        assert focused().startswith("Saved")
        child.press("Tab")
        assert focused() == "Change"


def test_the_next_person_starts_afresh(child, page):
    child.finish()
    child.tap("#age .wrong")
    page.get_by_label("My age").fill("45")
    child.start_again()
    child.tap("#start")
    child.pick("000")
    child.tap("#again")
    child.pick("0")
    child.is_at(4)
    child.tap("#stay")
    child.start_again()
    child.tap("#start")
    child.pick("1" * 21)
    child.tap("#age .wrong")
    expect(page.get_by_label("My age")).to_have_value("")
    assert [survey["valg"] for survey in child.surveys()] == [PICKS, "1" * 21]


def test_a_new_release_during_the_visit_brings_its_own_trees(child, page):
    def from_a_new_release(route):
        response = route.fetch()
        route.fulfill(response=response, headers=response.headers | {"colorpoly-release": "newer"})

    page.route("**/survey", from_a_new_release)
    with page.expect_request("**/age_trees.json?release=newer"):
        child.finish()


def test_models_of_real_sessions_are_not_called_simulated():
    release = read_release(RELEASE)
    real = replace(release, manifest=release.manifest | {"training": {"simulated": False}})
    assert b'id="simulated" hidden' in page_assets(real)["/"].content
