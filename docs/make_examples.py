"""Make the README's terminal report and picture again: make readme. Needs Chromium."""

import re
import shutil
from contextlib import chdir
from pathlib import Path

from playwright.sync_api import sync_playwright

import audit
from audit.report.render.html import render_html
from audit.report.render.terminal import render_terminal
from benchmarks.campaign.kinds import planted

ROOT = Path(__file__).parent.parent


def terminal_report():
    with planted("one threshold off by one double", seed=2) as site, chdir(site.root):
        report = audit.check("models-js")
    return render_terminal(report, 80).plain


def take_picture():
    with chdir(ROOT / "fixtures"):
        html = render_html(audit.check("models-js"))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 620})
        page.set_content(html)
        page.screenshot(path=ROOT / "docs/report.png")


if __name__ == "__main__":
    readme = ROOT / "README.md"
    block = f"```text\n{terminal_report()}\n```"
    readme.write_text(
        re.sub(r"```text\n.*?```", lambda _: block, readme.read_text(), count=1, flags=re.DOTALL)
    )
    take_picture()
