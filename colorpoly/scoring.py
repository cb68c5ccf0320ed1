"""Predictions from a release's deployed files, with the browser walker's raw scores."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from colorpoly.buckets import Grids, head_totals, read_grids, smooth_deltas
from colorpoly.buckets.files import JSON_FILE
from colorpoly.errors import InputError
from colorpoly.features import FEATURE_NAMES, extract_features
from colorpoly.heads import HEADS, Head
from colorpoly.outputs import check_output, check_replaceable, check_unpublished, first_line
from colorpoly.release import Release, read_release
from colorpoly.sessions import Sessions, read_sessions
from colorpoly.sessions.table import Floats, Ints
from colorpoly.sessions.write import spreadsheet_text, write_csv, write_rows

TINY = 1.0000000180025095e-35  # LightGBM reads anything this close to zero as zero
WALKS_AT_ONCE = 2**15
SESSIONS_AT_ONCE = 4096
COLUMNS = ("id", "row", "gender_raw", "girl_probability", "age", "mood", "reason")


@dataclass(frozen=True, eq=False)
class Trees:
    """Every node of a model in the plain layout."""

    roots: Ints
    feature: Ints  # -1 at a leaf
    value: Floats  # the threshold, or the leaf's value
    children: Ints  # (nodes, 2), counted from the model's first node
    largest: int

    @classmethod
    def parse(cls, content: bytes, n_features: int) -> "Trees":
        trees = [np.array(tree, np.float64).reshape(-1, 4) for tree in json.loads(content)["trees"]]
        sizes = np.array([len(tree) for tree in trees])
        nodes, roots = np.concatenate(trees), sizes.cumsum() - sizes
        feature, children = nodes[:, 0], nodes[:, 2:]
        in_range = (children >= 0) & (children < sizes.repeat(sizes)[:, None])
        if not (sizes.all() and in_range.all() and ((feature >= -1) & (feature < n_features)).all()):
            raise ValueError("an index is out of range")
        children = children.astype(np.intp) + roots.repeat(sizes)[:, None]
        return cls(roots, feature.astype(np.intp), nodes[:, 1].copy(), children, int(sizes.max()))

    def score(self, rows: Floats) -> Floats:
        rows, sums = np.asfortranarray(np.where(np.abs(rows) > TINY, rows, 0.0)), np.zeros(len(rows))
        step = max(1, WALKS_AT_ONCE // len(rows))
        for first in range(0, len(self.roots), step):
            # One tree at a time, since LightGBM adds them in order.
            for values in self._walk(rows, self.roots[first : first + step]):
                sums += values
        return sums

    def _walk(self, rows: Floats, roots: Ints) -> Floats:
        """Takes every row down these trees at once, a level at a time. Returns (trees, rows) of leaves."""
        cells, children, reached = rows.T.ravel(), self.children.ravel(), roots.repeat(len(rows))
        walks = np.flatnonzero(self.feature[reached] >= 0)
        nodes, numbers = reached[walks], walks % len(rows)
        for _ in range(self.largest):
            if not len(walks):
                return self.value[reached].reshape(len(roots), -1)
            goes_right = cells[self.feature[nodes] * len(rows) + numbers] > self.value[nodes]
            reached[walks] = nodes = children[2 * nodes + goes_right]
            going_on = np.flatnonzero(self.feature[nodes] >= 0)
            walks, nodes, numbers = walks[going_on], nodes[going_on], numbers[going_on]
        raise InputError("a tree of this release has a cycle; `audit check` will say where")


@dataclass(frozen=True)
class Scores:
    lines: list[dict[str, Any]] = field(repr=False)  # one for each row of the file, keyed by COLUMNS
    simulated: bool  # whether the release was trained on simulated sessions
    unreadable_times: int

    def table(self) -> list[list[Any]]:
        """The header and the lines, safe to open in a spreadsheet."""
        lines = ([*(line | {"id": spreadsheet_text(line["id"])}).values()] for line in self.lines)
        return [[*COLUMNS], *lines]


def survey_grids(release: Release) -> Grids:
    """The grids of a release whose heads take this extractor's columns."""
    for head in HEADS:
        entry = release.manifest["heads"].get(head.name)
        if not isinstance(entry, dict) or entry.get("feature_names") != column_names(head):
            raise InputError(
                f"{release.folder} has no {head.name} head for the survey's features; "
                "`colorpoly train` makes one"
            )
    return read_grids(release.read(JSON_FILE))


def trained_on_simulated(release: Release) -> bool:
    return bool(release.manifest.get("training", {}).get("simulated"))


def column_names(head: Head) -> list[str]:
    return [*FEATURE_NAMES, *head.totals]


def head_rows(sessions: Sessions, grids: Grids) -> dict[str, Floats]:
    """What each head is given for new sessions: the 474 features, then its totals."""
    features, smooth = extract_features(sessions), smooth_deltas(sessions)
    return {head.name: np.hstack([features, head_totals(head, smooth, grids)]) for head in HEADS}


def score_sessions(release: Release, sessions: Sessions) -> Scores:
    """A line for every session. One that cannot be scored has the reason instead of predictions."""
    grids = survey_grids(release)
    models = {head.name: _read_trees(release, head) for head in HEADS}
    lines: list[dict[str, Any]] = [
        dict.fromkeys(COLUMNS) | {"id": name, "row": row, "reason": fault or None}
        for row, (name, fault) in enumerate(zip(sessions.ids, sessions.faults, strict=True))
    ]
    scorable = np.flatnonzero(sessions.scorable)
    for start in range(0, len(scorable), SESSIONS_AT_ONCE):
        rows = scorable[start : start + SESSIONS_AT_ONCE]
        gender, age, mood = (
            models[name].score(x) for name, x in head_rows(sessions.take(rows), grids).items()
        )
        predictions = np.column_stack([gender, 1 / (1 + np.exp(-gender)), age, mood])
        for row, values in zip(rows, predictions.tolist(), strict=True):
            lines[row].update(zip(COLUMNS[2:6], values, strict=True))
    return Scores(lines, trained_on_simulated(release), sessions.unreadable_times)


def score_file(
    release: Path | str, source: Path | str, out: Path | str | None = None, *, force: bool = False
) -> Scores:
    """Score a sessions file and, given `out`, write the lines as `.csv` or `.json`."""
    if out is not None:
        _check_scores_output(Path(out), Path(source), force)
    scores = score_sessions(read_release(release), read_sessions(source))
    if out is not None and Path(out).suffix.lower() == ".csv":
        write_csv(Path(out), scores.table())
    elif out is not None:
        write_rows(Path(out), scores.lines)
    return scores


def _check_scores_output(out: Path, source: Path, force: bool) -> None:
    if out.suffix.lower() not in (".csv", ".json"):
        raise InputError(f"{out} must end in .csv or .json")
    check_output(out, source)
    check_unpublished(out)
    check_replaceable(out, "an earlier file of scores", _holds_scores, force=force)


def _holds_scores(path: Path) -> bool:
    if path.suffix.lower() == ".csv":
        return first_line(path) == ",".join(COLUMNS)
    try:
        return tuple(json.loads(path.read_bytes())[0]) == COLUMNS
    except (ValueError, LookupError, TypeError, RecursionError):
        return False


def _read_trees(release: Release, head: Head) -> Trees:
    name = f"{head.name}_trees.json"
    try:
        return Trees.parse(release.read(name), len(column_names(head)))
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        raise InputError(
            f"{release.folder / name} is not a model in the plain layout; run `audit check`"
        ) from None
