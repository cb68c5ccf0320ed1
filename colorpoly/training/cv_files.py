"""A cross-validation as CSV tables and SVG pictures."""

from pathlib import Path

import numpy as np

from colorpoly.buckets import bucket_centre
from colorpoly.errors import InputError
from colorpoly.outputs import check_output, check_replaceable, first_line, opening
from colorpoly.sessions.table import Floats
from colorpoly.sessions.write import private_file, write_csv
from colorpoly.training.cv import LEANINGS, CrossValidation

HEADERS = {
    "leaderboard": ["features", "head", "metric", "value", "sessions"],
    "importance": ["head", "rank", "feature", "feature_set", "gain", "share"],
    "buckets": ["bucket", "r", "g", "b", "signed", "age", "mood"],
}
KEY = "Each dot is a bucket in its own colour."
TITLES = {"signed": "Gender: girly grid less masc grid", "age": "Age grid", "mood": "Mood grid"}
CELL, PANEL, MARGIN, TOP = 26, 250, 44, 104
TOWARD, AGAINST = "#b35806", "#542788"


def prepare_cv_folder(folder: Path, *inputs: Path, force: bool = False) -> None:
    """Fail now, rather than after the fits, if the files cannot go there."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; the tables and pictures need a folder")
    for name in (*(f"{table}.csv" for table in HEADERS), *(f"{grid}_grid.svg" for grid in TITLES)):
        check_output(folder / name, *inputs)
        check_replaceable(folder / name, "from an earlier `colorpoly cv`", _is_earlier_output, force=force)
    folder.mkdir(parents=True, exist_ok=True)


def _is_earlier_output(path: Path) -> bool:
    if path.suffix == ".csv":
        return first_line(path) == ",".join(HEADERS[path.stem])
    return opening(path).startswith(b"<svg xmlns") and KEY.encode() in opening(path)


def write_cv_files(result: CrossValidation, folder: Path | str, *, force: bool = False) -> list[Path]:
    """Write the leaderboard, the importance and the grids into a folder, and return the files."""
    prepare_cv_folder(Path(folder), force=force)
    origin = "simulated" if result.simulated else "survey"
    tables: dict[str, list[list[object]]] = {
        "leaderboard": [
            [features, head, metric, value, origin]
            for features, heads in result.scores.items()
            for head, metrics in heads.items()
            for metric, value in metrics.items()
        ],
        "importance": [
            [head, rank, each.feature, each.feature_set, each.gain, each.share]
            for head, ranked in result.importance.items()
            for rank, each in enumerate(ranked, 1)
        ],
        "buckets": [
            [bucket, *bucket_centre(bucket), *values]
            for bucket, values in enumerate(np.column_stack([result.grids[name] for name in TITLES]).tolist())
        ],
    }
    written = []
    for name, table in tables.items():
        written.append(Path(folder) / f"{name}.csv")
        write_csv(written[-1], [HEADERS[name], *table])
    for name, grid in result.grids.items():
        written.append(Path(folder) / f"{name}_grid.svg")
        with private_file(written[-1]) as file:
            file.write(_picture(name, grid, result.simulated).encode())
    return written


def _picture(name: str, grid: Floats, simulated: bool) -> str:
    """Eight slices of the cube. A dot is the bucket's colour, and the square behind it is its value."""
    width, height, largest = MARGIN + 4 * PANEL, TOP + 2 * PANEL + 10, float(np.abs(grid).max()) or 1.0
    toward, against = (group for group, (of, _) in LEANINGS.items() if of == name)
    title = TITLES[name] + (" (simulated sessions)" if simulated else "")
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{MARGIN}" y="32" font-size="20">{title}</text>',
        f'<text x="{MARGIN}" y="58">{KEY} Its square leans to '
        f'<tspan fill="{TOWARD}">■ {toward} (up to +{largest:.3g})</tspan> or '
        f'<tspan fill="{AGAINST}">■ {against} (down to -{largest:.3g})</tspan>.</text>',
    ]
    for blue in range(8):
        left, top = MARGIN + PANEL * (blue % 4), TOP + PANEL * (blue // 4)
        parts.append(f'<g transform="translate({left} {top})">')
        parts.append(f'<text y="-8">blue {bucket_centre(blue)[2]}</text>')
        parts.append(f'<text x="{8 * CELL}" y="{8 * CELL + 14}" text-anchor="end" fill="#666">red →</text>')
        parts.append('<text transform="rotate(-90)" y="-6" text-anchor="end" fill="#666">green →</text>')
        parts += (_cell(bucket, float(grid[bucket]), largest) for bucket in range(blue, 512, 8))
        parts.append("</g>")
    return "\n".join([*parts, "</svg>\n"])


def _cell(bucket: int, value: float, largest: float) -> str:
    x, y, colour = CELL * (bucket // 64), CELL * (7 - bucket // 8 % 8), f"rgb{bucket_centre(bucket)}"
    return (
        f'<g><title>{colour}: {value:+.4g}</title><rect x="{x}" y="{y}" width="{CELL}" height="{CELL}" '
        f'fill="{TOWARD if value > 0 else AGAINST}" fill-opacity="{abs(value) / largest:.3f}"/>'
        f'<circle cx="{x + CELL // 2}" cy="{y + CELL // 2}" r="5" fill="{colour}" stroke="white"/></g>'
    )
