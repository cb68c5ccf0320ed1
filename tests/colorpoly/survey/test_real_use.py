"""The page in real time, on a slow network, with the back-forward cache on, in each engine."""

import json
import time

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from colorpoly.features.timing import question_times
from colorpoly.sessions import parse_sessions
from colorpoly.survey import dump_sessions
from tests.colorpoly.survey.respondent import PICKS
from tests.colorpoly.survey.slow_network import SlowNetwork
from tests.support import browsers

pytestmark = pytest.mark.sweep


@pytest.fixture(scope="module", params=["chromium", "firefox", "webkit"])
def driver(request):
    with getattr(browsers, request.param)() as driver:
        yield driver


@pytest.fixture
def network(url):
    with SlowNetwork(url) as network:
        yield network
        network.replies_flow.set()
        network.shutdown()


class Person:
    def __init__(self, driver, url, database, dump):
        self.driver, self.url, self._database, self._dump = driver, url, database, dump
        self._earlier = 0
        self._earlier = len(self.surveys())

    def surveys(self):
        dump_sessions(self._database, self._dump)
        return json.loads(self._dump.read_text())[self._earlier :]

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def until(self, condition, *arguments):
        wait = WebDriverWait(self.driver, 20, 0.03)
        wait.until(lambda _: self.run(f"return {condition}", *arguments), f"{condition} {arguments}")

    def sees(self, selector, text):
        shown = "[...document.querySelectorAll(arguments[0])].filter((one) => one.offsetHeight)"
        self.until(f"{shown}.some((one) => one.textContent.includes(arguments[1]))", selector, text)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def place_of(self, selector):
        return self.run("return JSON.stringify(arguments[0].getBoundingClientRect())", self.find(selector))

    def pause(self):
        self.until("!document.querySelector('[data-paused]')")

    def tap(self, selector):
        self.sees(f"{selector}:enabled", "")
        self.pause()
        self.run("arguments[0].scrollIntoView({block: 'center'})", self.find(selector))
        # Firefox's own command for a click would keep the page out of the back-forward cache.
        ActionChains(self.driver, duration=0).click(self.find(selector)).perform()

    def type(self, keys):
        ActionChains(self.driver).send_keys(keys).perform()

    def start(self):
        self.driver.get(self.url)
        self.tap("#start")
        self.sees("#step", " 1 of 21")

    def reach_the_last_pick(self):
        self.start()
        self.skip_to_the_last_pick()

    def skip_to_the_last_pick(self):
        """The first twenty would take a quarter of a minute, so the page is reloaded with them in place."""
        picks = [{"position": int(digit), "ms": 1000 * at} for at, digit in enumerate(PICKS[:20], 1)]
        self.run(
            """const [key] = Object.keys(sessionStorage), visit = JSON.parse(sessionStorage[key]);
            sessionStorage[key] = JSON.stringify({...visit, picks: arguments[0], started: visit.started -
            2e4});
            location.reload();""",
            picks,
        )
        self.sees("#step", "21 of 21")

    def pick(self, position):
        self.tap(f"#swatches button:nth-child({position + 1})")

    def finish(self):
        self.reach_the_last_pick()
        self.pick(0)
        self.sees("#age .value", "years old")

    def confirm_age(self):
        self.tap("#age .right")
        self.sees("#age .status", "Saved")

    def sees_a_fresh_survey(self):
        self.sees("#start:enabled", "Start")
        assert self.run("return [document.querySelectorAll('.guess').length, sessionStorage.length]") == [
            0,
            0,
        ]


@pytest.fixture
def person(driver, network, database, tmp_path):
    return Person(driver, network.url, database, tmp_path / "dump.json")


def test_a_slow_save_does_not_interrupt_typing_in_another_card(person, network):
    person.finish()
    network.replies_flow.clear()
    person.tap("#gender .right")
    person.tap("#age .wrong")
    person.pause()
    person.type("6")
    person.sees("#gender .status", "Saving")
    network.replies_flow.set()
    person.sees("#gender .status", "Saved")
    person.type("5" + Keys.ENTER)
    person.sees("#age .status", "Saved: 65")
    assert [survey["confirmed_age"] for survey in person.surveys()] == [65]


def test_the_next_person_who_presses_back_gets_a_fresh_survey(person, driver):
    person.finish()
    person.confirm_age()
    person.run("addEventListener('pageshow', ({persisted}) => (localStorage.wasCached = persisted))")
    driver.get(person.url + "health")
    person.run("history.back()")
    person.sees_a_fresh_survey()
    assert person.run("return localStorage.wasCached") == "true"
    assert person.surveys()[0]["confirmed_age"] is not None


def test_the_next_person_who_opens_the_link_gets_a_fresh_survey(person, driver):
    person.finish()
    person.confirm_age()
    driver.refresh()
    person.sees("#age .status", "Saved")
    driver.get(person.url)
    person.sees_a_fresh_survey()
    person.run("history.back()")
    time.sleep(1)
    person.sees_a_fresh_survey()


def test_a_changed_last_pick_is_one_survey_without_the_time_spent_on_the_guesses(person):
    person.finish()
    (first,) = person.surveys()
    time.sleep(1)
    person.pause()
    began = time.time()
    person.tap("#repick")
    person.pick(3)
    seconds = time.time() - began
    person.confirm_age()
    (second,) = person.surveys()
    before, after = question_times(parse_sessions([first, second]))
    assert (second["id"], second["valg"]) == (first["id"], PICKS[:20] + "3")
    assert after[:20].tolist() == before[:20].tolist()
    assert 500 < after[20] - before[20] <= 1000 * seconds + 50


def test_start_again_always_asks_and_stays_in_place(person, network):
    def asks():
        place = person.place_of("#again")
        person.tap("#again")
        person.sees("dialog", "Start again?")
        assert person.place_of("#again") == place
        person.tap("#stay")
        return place

    person.reach_the_last_pick()
    places = [asks()]
    network.is_down = True
    person.pick(0)
    person.sees("#waiting", "did not work")
    places.append(asks())
    network.is_down = False
    person.tap("#retry")
    person.tap("#gender .wrong")
    places.append(asks())
    for button in ("#gender .cancel", "#gender .skip", "#age .skip", "#mood .skip"):
        person.tap(button)
    person.sees("#tally", "Thank you")
    places.append(asks())
    # A desktop's scroll bar takes some width.
    assert len({round(json.loads(place)["top"]) for place in places}) == 1
    person.tap("#again")
    person.tap("#clear")
    person.sees_a_fresh_survey()


def test_back_on_the_results_asks_and_loses_nothing(person):
    person.finish()
    person.confirm_age()
    for _ in range(2):
        person.run("history.back()")
        person.sees("dialog", "guesses will be cleared")
        person.tap("#stay")
        person.sees("#age .status", "Saved")
    person.driver.refresh()
    person.sees("#age .status", "Saved")


def test_two_taps_450_ms_apart_are_one_pick(person):
    """The page sends them itself, since a busy machine would stretch a driver's pause."""
    person.start()
    person.pause()
    person.run(
        """const swatch = document.querySelector("#swatches button");
        const tap = () => new MouseEvent("click", {bubbles: true, cancelable: true});
        const first = tap(), second = tap();
        Object.defineProperty(second, "timeStamp", {value: first.timeStamp + 450});
        swatch.dispatchEvent(first);
        setTimeout(() => (swatch.dispatchEvent(second), window.hasTapped = true), 450);"""
    )
    person.until("window.hasTapped")
    person.sees("#step", "2 of 21")
    person.pick(0)
    person.sees("#step", "3 of 21")


def test_trying_again_shows_while_the_service_is_still_down(person, network):
    person.reach_the_last_pick()
    network.is_down = True
    person.pick(0)
    for count in (2, 3):
        person.tap("#retry")
        person.sees("#failure", f"Tried {count} times")
    network.is_down = False
    network.replies_flow.clear()
    person.tap("#retry")
    person.sees("#failure", "Trying again")
    network.replies_flow.set()
    person.sees("#age .value", "years old")
    network.is_down = True
    for text in ("could not be reached", "Tried 2 times"):
        person.tap("#age .right")
        person.sees("#age .status", text)
    assert len(person.surveys()) == 1


@pytest.mark.parametrize("has_failed_before", [False, True])
def test_skip_in_a_copy_of_the_tab_leaves_the_stored_answer(person, driver, network, has_failed_before):
    """A copy starts afresh unless the browser takes it for a reload, so this one is reloaded."""
    person.finish()
    if has_failed_before:
        network.is_down = True
        person.tap("#age .right")
        person.sees("#age .status", "may be stored")
        network.is_down = False
    copied = person.run("return {...sessionStorage}")
    person.confirm_age()
    person.run("Object.assign(sessionStorage, arguments[0])", copied)
    driver.refresh()
    person.tap("#age .skip")
    person.sees("#age .status", "Skipped")
    for head in ("gender", "mood"):
        person.tap(f"#{head} .skip")
    person.sees("#tally", "Thank you")
    assert person.surveys()[0]["confirmed_age"] is not None


FITS = """
const page = document.documentElement, shown = (selector) =>
  [...document.querySelectorAll(selector)].filter((one) => one.offsetHeight);
const faults = page.scrollWidth > page.clientWidth ? ["it scrolls sideways"] : [];
if (document.body.dataset.screen !== "results" && page.scrollHeight > innerHeight) faults.push("it scrolls");
for (const one of shown("button")) {
  const isCut = one.scrollWidth > one.clientWidth || one.offsetHeight > 60 && !one.closest("#swatches");
  if (isCut || Math.min(one.offsetWidth, one.offsetHeight) < 44) faults.push(one.outerHTML);
}
for (const one of shown(".choices")) if (one.offsetHeight > 60) faults.push("the choices wrap");
for (const one of shown("#swatches button")) if (one.offsetHeight < 100) faults.push("a small colour");
return faults;
"""


@pytest.mark.parametrize(("width", "height"), [(320, 454), (280, 540)])
def test_everything_fits_the_smallest_phones(person, driver, network, width, height):
    """These sizes are left inside the browser. No desktop window gets so small, so a frame stands in."""

    def fits(selector, text):
        person.sees(selector, text)
        assert person.run(FITS) == []

    driver.get(person.url + "survey.js")
    person.run(
        """const frame = Object.assign(document.createElement("iframe"), arguments[0]);
        document.body.replaceChildren(frame);""",
        {"src": person.url, "width": width, "height": height},
    )
    driver.switch_to.frame(0)
    fits("#start:enabled", "Start")
    person.tap("#start")
    person.skip_to_the_last_pick()
    fits("#step", "21 of 21")
    network.is_down = True
    person.pick(0)
    fits("#failure", "could not be reached")
    network.is_down = False
    person.tap("#retry")
    fits("#age .value", "years old")
    person.confirm_age()
    for button in ("#age .change", "#gender .wrong", "#mood .wrong", "#again"):
        person.tap(button)
    fits("dialog", "Start again?")
