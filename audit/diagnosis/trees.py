"""Naming the one cause that explains every difference between two forests, where there is one."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from operator import methodcaller

import numpy as np

from audit.arrays import Bools, Floats
from audit.diagnosis.cause import Cause
from audit.trees.alignment import Alignment, align, subtree_hashes
from audit.trees.evaluate import to_float32

ALL_DIGITS = "Export again, writing numbers as doubles with all 17 digits."
NEEDS_MORE = "Ship colorpoly's own export, whose extended layout can express this model."
CHECK_ITERATIONS = "Export again, and check num_iteration and best_iteration."
NOUNS = {
    "shapes": "places with a leaf on one side only",
    "children": "swapped children",
    "columns": "split columns",
    "thresholds": "thresholds",
    "missing": "routes for missing values",
    "categories": "category sets",
    "linear": "linear leaves",
    "leaves": "leaves",
}

Counts = dict[str, int]
Rounding = Callable[[Floats], Floats]


def diagnose_trees(alignment: Alignment) -> Cause:
    counts = {kind: int(pairs.sum()) for kind, pairs in alignment.differences.items() if pairs.any()}
    export, reference = alignment.export, alignment.reference
    same_length = export.n_trees == reference.n_trees
    attempts = (
        [_whole_trees, _rewired, _renumbered, _retrained] if same_length else [_whole_trees, _retrained]
    )
    for attempt in attempts:
        if cause := attempt(alignment, counts):
            return cause
    if same_length and alignment.differs.sum() == 1:
        return Cause(None, "No other node differs.")
    listed = [f"{NOUNS[kind]} ({count:,})" for kind, count in counts.items()]
    if not same_length:
        listed.append(f"the number of trees ({export.n_trees:,} for {reference.n_trees:,})")
    return Cause(None, f"No one cause explains the differences in {', '.join(listed)}.")


def _whole_trees(alignment: Alignment, _: Counts) -> Cause | None:
    export, reference = alignment.export, alignment.reference
    unused: dict[int, deque[int]] = defaultdict(deque)
    for tree, key in enumerate(subtree_hashes(reference)[reference.roots].tolist()):
        unused[key].append(tree)
    hashes = subtree_hashes(export)[export.roots].tolist()
    partners = np.array([unused[key].popleft() if unused[key] else -1 for key in hashes])
    matched = partners[partners >= 0]
    extra, missing = export.n_trees - len(matched), reference.n_trees - len(matched)
    if (extra and missing) or align(export, reference, alignment.contract, partners).differs.any():
        return None
    if missing:
        first = np.setdiff1d(np.arange(reference.n_trees), matched)[0]
        sentence = (
            f"Trees are missing: {missing:,} of the booster's {reference.n_trees:,}, from tree {first}."
        )
        return Cause("trees missing", sentence, CHECK_ITERATIONS)
    if extra:
        sentence = f"There are extra trees: {extra:,} that the booster lacks, from tree {partners.argmin()}."
        return Cause("trees extra", sentence, CHECK_ITERATIONS)
    if astray := int(((partners - np.arange(len(partners))) % reference.n_classes != 0).sum()):
        sentence = f"The trees are the booster's, but {astray:,} of {len(partners):,} add to another output."
        return Cause("trees in the wrong outputs", sentence, "Export again, giving each tree its own output.")
    moved = int((partners != np.arange(len(partners))).sum())
    sentence = f"The trees are the booster's, but {moved:,} are reordered, and order changes a sum's bits."
    return Cause("trees reordered", sentence, "Export again, keeping the trees in the booster's order.")


def _rewired(alignment: Alignment, counts: Counts) -> Cause | None:
    export, reference, n_splits = alignment.export, alignment.reference, int(alignment.splits.sum())
    if counts.keys() == {"children"}:
        sentence = f"There are children swapped at {counts['children']:,} of {n_splits:,} splits."
        return Cause("children swapped", sentence)
    if counts.keys() == {"columns"} and counts["columns"] >= min(2, n_splits):
        moved = alignment.differences["columns"]
        in_export, in_reference = (
            export.feature[alignment.in_export[moved]],
            reference.feature[alignment.in_reference[moved]],
        )
        shifts = in_export - in_reference
        if len(np.unique(shifts % reference.n_features)) == 1:
            shift, first = shifts[np.abs(shifts).argmin()], reference.column_name(int(in_reference.min()))
            sentence = (
                f"{counts['columns']:,} splits have their columns shifted by {shift:+}, from {first} on."
            )
            return Cause("columns shifted", sentence, "Export again, with the columns in the training order.")
        pairs = np.unique(
            [
                export.feature[alignment.in_export[alignment.splits]],
                reference.feature[alignment.in_reference[alignment.splits]],
            ],
            axis=1,
        )
        if len({*pairs[0]}) == len({*pairs[1]}) == pairs.shape[1]:
            first = reference.column_name(int(in_reference[0]))
            sentence = f"Its columns are in another order: {first} is {in_export[0]}, not {in_reference[0]}."
            return Cause(
                "columns reordered", sentence, "Export again, with the columns in the training order."
            )
    if counts.keys() <= {"missing", "categories", "linear"} and not export.zeroes_tiny_inputs:
        needs = " and ".join(NOUNS[kind] for kind in counts)
        return Cause("layout too plain", f"The model has {needs} that the plain layout lacks.", NEEDS_MORE)
    return None


def _renumbered(alignment: Alignment, counts: Counts) -> Cause | None:
    export, reference, differences = alignment.export, alignment.reference, alignment.differences
    # A threshold rounded across zero also changes where NaN goes.
    kinds, changed = counts.keys() - {"missing"}, differences["thresholds"] | differences["leaves"]
    if not kinds <= {"thresholds", "leaves"} or (differences["missing"] & ~changed).any():
        return None
    groups = {"thresholds": alignment.numeric, "leaves": alignment.leaves}
    groups = {kind: pairs for kind, pairs in groups.items() if kind in kinds}
    tally = " and ".join(f"{counts[kind]:,} of {pairs.sum():,} {kind}" for kind, pairs in groups.items())
    each_is = f"{tally} differ, and each is the booster's"

    def explains(rounded: Rounding, pairs: Bools) -> bool:
        for sample in (np.flatnonzero(changed)[:20], np.flatnonzero(pairs)):
            in_export, in_reference = (
                export.value[alignment.in_export[sample]],
                alignment.in_reference[sample],
            )
            # Our exporter moves tiny thresholds by one double, and a later rounding starts from there.
            if not (
                (rounded(reference.value[in_reference]) == in_export)
                | (rounded(reference.cut[in_reference]) == in_export)
            ).all():
                return False
        return True

    if any(explains(rounded, changed) for rounded in _float32_roundings()):
        return Cause("rounded to float32", f"{each_is} rounded to float32.", ALL_DIGITS)
    in_export, in_reference = (
        export.value[alignment.in_export[changed]],
        reference.value[alignment.in_reference[changed]],
    )
    if not in_export.any() and (np.abs(in_reference) == reference.zero_band).all():
        tiny = f"{reference.zero_band:.0e}"
        return Cause("tiny thresholds zeroed", f"{each_is} {tiny} or -{tiny} written as 0.", ALL_DIGITS)
    # Any one number may look rounded by chance, so those that did not change must fit as well.
    for name, rounded in _decimal_roundings():
        if explains(rounded, np.logical_or.reduce(list(groups.values()))):
            return Cause(name, f"{each_is} {name}.", ALL_DIGITS)
    return _rescaled(in_export, in_reference, each_is) if kinds == {"leaves"} and len(in_export) > 1 else None


def _rescaled(in_export: Floats, in_reference: Floats, each_is: str) -> Cause | None:
    with np.errstate(all="ignore"):
        ratios, offsets = in_export / in_reference, in_export - in_reference
    if abs(ratios[0] - 1) > 1e-12 and np.allclose(ratios, ratios[0], rtol=1e-14, atol=0):
        fix = "Export the leaves as they are: shrinkage is already in them."
        return Cause("leaves scaled", f"{each_is} scaled by {ratios[0]:.13g}.", fix)
    if abs(offsets[0]) > 1e-9 and np.allclose(offsets, offsets[0], rtol=1e-9, atol=0):
        fix = "Export the leaves as they are, with no base score added."
        return Cause("leaves offset", f"{each_is} with {offsets[0]:.10g} added.", fix)
    return None


def _retrained(alignment: Alignment, counts: Counts) -> Cause | None:
    trees, total = (
        len(alignment.differing_trees()),
        min(alignment.export.n_trees, alignment.reference.n_trees),
    )
    reshaped = "shapes" in counts or counts.keys() >= {"columns", "leaves"}
    if not (reshaped and 2 * trees > total and alignment.differs.mean() > 0.25):
        return None
    return Cause(
        "a different training run",
        f"{trees:,} of {total:,} trees differ throughout: this is a different training run.",
        "Export this booster, or pass the one that these trees came from.",
    )


def _printed(style: str) -> Rounding:
    return lambda values: np.array([float(format(value, style)) for value in values.tolist()])


def _float32_roundings() -> Iterator[Rounding]:
    """What each number looks like after float32: as a double again, or as it is printed."""
    yield to_float32
    yield lambda values: to_float32(values).astype(np.float32).astype(str).astype(np.float64)
    yield lambda values: _printed(".9g")(to_float32(values))


def _decimal_roundings() -> Iterator[tuple[str, Rounding]]:
    for digits in range(1, 17):
        yield f"rounded to {digits} digits", _printed(f".{digits}g")
    for digits in range(20):
        yield f"rounded to {digits} digits after the point", _printed(f".{digits}f")
        yield f"rounded to {digits} digits after the point", methodcaller("round", digits)
