"""One person at the survey's page. The page's clock moves only when the test moves it."""

import json

from playwright.sync_api import expect

from colorpoly.survey import dump_sessions

PICKS = "012332100213130220311"
THINKING_MS = 2000


class Respondent:
    def __init__(self, page, url, database, folder):
        self.page, self.url, self._database, self._dump = page, url, database, folder / "dump.json"
        self._earlier = len(self._all_surveys())
        # The clock's stand-in for `performance` has no entries, by which the page knows a reload.
        page.context.add_init_script("window.entries = performance.getEntriesByType.bind(performance)")
        page.clock.install(time=1_700_000_000)
        page.context.add_init_script("performance.getEntriesByType = entries")
        page.clock.pause_at(1_700_000_100)

    def _all_surveys(self):
        dump_sessions(self._database, self._dump)
        return json.loads(self._dump.read_text())

    def surveys(self):
        return self._all_surveys()[self._earlier :]

    def stored(self, head):
        (survey,) = self.surveys()
        return survey[f"confirmed_{head}"]

    def wait(self, ms=THINKING_MS):
        self.page.clock.run_for(ms)

    def tap(self, selector):
        expect(self.page.locator(selector)).to_be_visible()
        self.wait()
        self.page.tap(selector)

    def middle_of(self, selector):
        box = self.page.locator(selector).bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def press(self, key):
        self.wait()
        self.page.keyboard.press(key)

    def pick(self, positions):
        for position in positions:
            self.press(str(int(position) + 1))

    def start(self, picks=""):
        self.page.goto(self.url)
        self.tap("#start")
        self.pick(picks)

    def finish(self):
        self.start(PICKS)
        self.sees("#age .value", "years old")

    def start_again(self):
        self.tap("#again")
        with self.page.expect_event("load"):
            self.tap("#clear")

    def sees(self, selector, text):
        expect(self.page.locator(selector)).to_be_visible()
        expect(self.page.locator(selector)).to_contain_text(text)

    def is_at(self, question):
        self.sees("#step", f"· {question} of 21")

    def colours(self):
        return self.page.locator("#swatches button").evaluate_all(
            "all => all.map(one => one.style.background.match(/\\d+/g).map(Number))"
        )

    def lose_reply(self, pattern):
        """Once. The server does get the request."""

        def lose(route):
            route.fetch()
            route.abort()

        self.page.route(pattern, lose, times=1)
