"""Naming the one cause that explains every difference between two forests, where there is one."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from audit.analysis.alignment import Alignment, align, subtree_marks
from audit.forest import Floats

EXPORT_AGAIN = "Export again from this booster."
ALL_DIGITS = "Export again, writing numbers as doubles with all 17 digits."
NEEDS_MORE = "Export with `colorpoly export`, whose extended layout can express this model."
NOUNS = {
    "shapes": "nodes that are a leaf on one side only",
    "children": "swapped children",
    "columns": "split columns",
    "thresholds": "thresholds",
    "missing": "routes for missing values",
    "categories": "category sets",
    "linear": "linear leaves",
    "leaves": "leaves",
}


@dataclass(frozen=True)
class Cause:
    name: str | None
    sentence: str
    fix: str = EXPORT_AGAIN


def explain(alignment: Alignment) -> Cause:
    counts = {kind: int(pairs.sum()) for kind, pairs in alignment.differences.items() if pairs.any()}
    export, booster = alignment.export, alignment.booster
    cause = _whole_trees(alignment)
    if export.n_trees == booster.n_trees:
        cause = cause or _rewired(alignment, counts) or _renumbered(alignment, counts)
    cause = cause or _retrained(alignment, counts)
    listed = [f"{NOUNS[kind]}: {count:,}" for kind, count in counts.items()]
    if export.n_trees != booster.n_trees:
        listed.append(f"trees: {export.n_trees:,} here and {booster.n_trees:,} in the booster")
    return cause or Cause(None, f"Differences in all: {'; '.join(listed)}.")


def _retrained(alignment: Alignment, counts: dict[str, int]) -> Cause | None:
    trees, total = len(alignment.differing_trees()), min(alignment.export.n_trees, alignment.booster.n_trees)
    if 2 * trees <= total or alignment.differs.mean() < 0.25 or not counts.keys() & {"leaves", "shapes"}:
        return None
    if not counts.keys() & {"columns", "shapes"}:
        return None
    return Cause(
        "a different training run",
        f"{trees:,} of {total:,} trees differ throughout: this is a different training run.",
        "Export this booster, or pass the one that these trees came from.",
    )


def _whole_trees(alignment: Alignment) -> Cause | None:
    export, booster = alignment.export, alignment.booster
    unused: dict[int, deque[int]] = defaultdict(deque)
    for tree, mark in enumerate(subtree_marks(booster)[booster.roots].tolist()):
        unused[mark].append(tree)
    marks = subtree_marks(export)[export.roots].tolist()
    partners = np.array([unused[mark].popleft() if unused[mark] else -1 for mark in marks])
    matched = partners[partners >= 0]
    extra, missing = export.n_trees - len(matched), booster.n_trees - len(matched)
    if (extra and missing) or align(export, booster, alignment.exact_everywhere, partners).differs.any():
        return None
    if missing:
        first = np.setdiff1d(np.arange(booster.n_trees), matched)[0]
        sentence = f"Trees are missing: {missing:,} of the booster's {booster.n_trees:,}, from tree {first}."
        return Cause("trees missing", sentence, "Export again, and check num_iteration and best_iteration.")
    if extra:
        sentence = f"There are extra trees: {extra:,} that the booster lacks, from tree {partners.argmin()}."
        return Cause("trees extra", sentence, "Export again, and check num_iteration and best_iteration.")
    moved = int((partners != np.arange(len(partners))).sum())
    sentence = f"The trees are the booster's, but {moved:,} are reordered, and order changes a sum's bits."
    return Cause("trees reordered", sentence, "Export again, keeping the trees in the booster's order.")


def _rewired(alignment: Alignment, counts: dict[str, int]) -> Cause | None:
    export, booster, differences = alignment.export, alignment.booster, alignment.differences
    kinds, n_splits = set(counts), int(alignment.splits.sum())
    if kinds == {"children"}:
        return Cause(
            "children swapped", f"Children are swapped at {counts['children']:,} of {n_splits:,} splits."
        )
    if kinds == {"columns"}:
        ours, theirs = export.feature[alignment.ours], booster.feature[alignment.theirs]
        shifts = np.unique((ours - theirs)[differences["columns"]])
        if len(shifts) == 1 and (counts["columns"] > 1 or n_splits == 1):
            first = booster.column_name(int(theirs[differences["columns"]].min()))
            sentence = (
                f"Columns are shifted by {shifts[0]:+} from {first} on, in {counts['columns']:,} splits."
            )
            return Cause("columns shifted", sentence, "Export again, with the columns in the training order.")
    if kinds <= {"missing", "categories", "linear"} and not export.zeroes_tiny_inputs:
        needs = " and ".join(NOUNS[kind] for kind in counts)
        return Cause("layout too plain", f"The model has {needs} that the plain layout lacks.", NEEDS_MORE)
    return None


def _renumbered(alignment: Alignment, counts: dict[str, int]) -> Cause | None:
    export, booster, differences = alignment.export, alignment.booster, alignment.differences
    # A threshold rounded across zero also changes where NaN goes.
    kinds, numbers = set(counts) - {"missing"}, differences["thresholds"] | differences["leaves"]
    if not kinds <= {"thresholds", "leaves"} or (differences["missing"] & ~numbers).any():
        return None
    ours, theirs = export.value[alignment.ours[numbers]], booster.value[alignment.theirs[numbers]]
    totals = {"thresholds": int(alignment.numeric.sum()), "leaves": int(alignment.leaves.sum())}
    tally = " and ".join(
        f"{counts[kind]:,} of {total:,} {kind}" for kind, total in totals.items() if kind in kinds
    )
    # Our exporter moves tiny thresholds by one double, and a later rounding starts from there.
    moved = booster.cut[alignment.theirs[numbers]]

    def explains(rounded: Callable[[Floats], Floats], part: slice) -> bool:
        return bool(((rounded(theirs[part]) == ours[part]) | (rounded(moved[part]) == ours[part])).all())

    for name, rounded in _roundings():
        if explains(rounded, slice(20)) and explains(rounded, slice(None)):
            return Cause(name, f"{tally} differ, and each is the booster's {name}.", ALL_DIGITS)
    if kinds == {"leaves"} and len(ours) > 1:
        with np.errstate(all="ignore"):
            ratios, offsets = ours / theirs, ours - theirs
        if abs(ratios[0] - 1) > 1e-9 and np.allclose(ratios, ratios[0], rtol=1e-12, atol=0):
            sentence = f"{tally} differ, and each is the booster's scaled by {ratios[0]:.10g}."
            return Cause(
                "leaves scaled", sentence, "Export the leaves as they are: shrinkage is already in them."
            )
        if abs(offsets[0]) > 1e-9 and np.allclose(offsets, offsets[0], rtol=1e-9, atol=0):
            sentence = f"{tally} differ, and each is the booster's with {offsets[0]:.10g} added."
            return Cause(
                "leaves offset", sentence, "Export the leaves as they are: LightGBM has no base score."
            )
    return None


def _roundings() -> Iterator[tuple[str, Callable[[Floats], Floats]]]:
    def single(values: Floats) -> np.ndarray:
        with np.errstate(over="ignore"):
            return values.astype(np.float32)

    def printed(style: str) -> Callable[[Floats], Floats]:
        return lambda values: np.array([float(format(value, style)) for value in values.tolist()])

    yield "rounded to float32", lambda values: single(values).astype(np.float64)
    yield "rounded to float32", lambda values: single(values).astype(str).astype(np.float64)
    yield "rounded to float32", lambda values: printed(".9g")(single(values).astype(np.float64))
    for digits in range(1, 17):
        yield f"rounded to {digits} digits", printed(f".{digits}g")
    for digits in range(20):
        yield f"rounded to {digits} digits after the point", printed(f".{digits}f")
        yield f"rounded to {digits} digits after the point", lambda values, n=digits: values.round(n)  # type: ignore[misc]
