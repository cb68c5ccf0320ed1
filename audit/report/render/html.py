"""One self-contained page, with no script and no request."""

import json
from functools import partial

import jinja2
from markupsafe import Markup

from audit.report import summary
from audit.report.gist import gist, place
from audit.report.pictures import Bars, Histogram, Listing, Picture
from audit.report.render import changes, common, grids
from audit.report.render.words import words_used
from audit.report.results import Report
from audit.wording import printable

# Each takes a moment to draw, and later findings mostly repeat the first.
FINDINGS_DRAWN = 6


def render_html(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("audit.report.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "thousands": "{:,}".format,
        "as_json": partial(json.dumps, ensure_ascii=False),
        "svg": _svg,
        "series": _series,
    }
    environment.tests["listing"] = lambda picture: isinstance(picture, Listing)
    return environment.get_template("report.html").render(
        report=report,
        summary=summary,
        common=common,
        words=words_used(report),
        grids=grids,
        changes=changes,
        gist=gist,
        place=place,
        findings_drawn=FINDINGS_DRAWN,
    )


def _svg(picture: Picture) -> Markup:
    # matplotlib is slow to import, and many reports have no picture.
    from audit.report.render.plots import svg_of

    assert not isinstance(picture, Listing)
    return svg_of(picture)


def _series(picture: Picture) -> list[str]:
    """The names for its legend, if it needs one."""
    names = (
        picture.values
        if isinstance(picture, Bars)
        else picture.counts
        if isinstance(picture, Histogram)
        else {}
    )
    return list(names) if len(names) > 1 else []
