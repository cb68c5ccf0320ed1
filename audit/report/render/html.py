"""One self-contained page, with no script and no request."""

import json

import jinja2
from markupsafe import Markup

from audit.report import summary
from audit.report.render import changes, common, grids
from audit.report.render.words import words_used
from audit.report.results import Report
from audit.wording import printable


def render_html(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("audit.report.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"thousands": "{:,}".format, "as_json": json.dumps}
    template = environment.get_template("report.html")
    return template.render(
        report=report, summary=summary, common=common, words=words_used(report), grids=grids, changes=changes
    )
