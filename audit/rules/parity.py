import re

import numpy as np

from audit.evidence import Evidence
from audit.evidence.head import Head
from audit.evidence.loaded import Unclaimed
from audit.model import walk
from audit.model.alignment import align
from audit.model.causes import EXPORT_AGAIN, NEEDS_MORE, explain
from audit.model.counterexample import find_counterexample
from audit.model.forest import BELOW_TINY, TINY, Kind
from audit.model.random_rows import excused_cells, whole_rows
from audit.report.results import Counterexample, Finding
from audit.report.rule import Established, Observations, each
from audit.report.words import count, score


def equivalence(evidence: Evidence) -> Observations:
    """The export equals the booster for every input.

    The two forests are compared tree by tree, whatever their node order. A split counts by what it does, so
    a difference that no input can reach is no fault, and one that a single double can reach is. A failure
    comes with a generated row and LightGBM's real raw score for it, and with its cause when one cause
    explains every difference.

    A difference that the rounding of the sum hides in every row tried still fails.
    """

    def check(head: Head) -> Observations:
        export, booster = head.export, head.booster.model.forest
        alignment = align(export, booster, head.exact_everywhere)
        shown = find_counterexample(alignment, lambda rows: head.booster.oracle.raw_scores(rows))
        if shown is None:
            inputs = "every input" if head.exact_everywhere else "every input but those of parity.edges"
            yield Established(f"{head.name}: {count(export.n_trees, 'tree')} equal for {inputs}.")
            return
        cause = explain(alignment)
        if walk.differing(shown.expected[None], shown.actual[None])[0]:
            scores = f"scores {score(shown.expected)} in LightGBM and {score(shown.actual)} from this file."
        else:
            scores = f"scores {score(shown.expected)} in both: the rounding of the sum hides the difference."
        yield Finding(
            f"{shown.difference}\n{shown.row_phrase} {scores}\n{cause.sentence}",
            head.trees.name,
            shown.tree,
            shown.node,
            Counterexample.of(shown.row, shown.expected, shown.actual),
            cause=cause.name,
            fix=cause.fix,
        )

    return each(evidence.heads, check)


def objective(evidence: Evidence) -> Observations:
    """The export has the booster's classes and link.

    Equal raw scores still give wrong predictions if a page applies the wrong link. The plain layout can say
    only "regression" (no link) or "binary" (the standard sigmoid).
    """

    def check(head: Head) -> Observations:
        export, booster = head.export, head.booster.model.forest
        if (export.link, export.n_classes) == (booster.link, booster.n_classes):
            yield Established(f"{head.name}: {booster.link}, {count(booster.n_classes, 'output')}.")
            return
        rows = whole_rows(booster, exact_everywhere=False)[:1]
        expected = head.booster.oracle.predictions(rows)[0]
        padded = np.pad(rows, ((0, 0), (0, max(0, export.n_features - booster.n_features))))
        actual = walk.apply_link(export, walk.raw_scores(export, padded))[0]
        yield Finding(
            f"It has {count(export.n_classes, 'output')} with the link {export.link}, and the booster "
            f"{count(booster.n_classes, 'output')} with the link {booster.link}.\n"
            f"After the link, a row gives {score(expected)} in LightGBM and {score(actual)} from this file.",
            head.trees.name,
            counterexample=Counterexample.of(rows[0], expected, actual),
            fix=EXPORT_AGAIN if head.exact_everywhere else NEEDS_MORE,
        )

    return each(evidence.heads, check)


def columns(evidence: Evidence) -> Observations:
    """The export has the booster's columns, and its names for features and categories.

    A page that passes a row by name relies on these. A file without names is checked for its count alone.
    """

    def check(head: Head) -> Observations:
        export, booster = head.export, head.booster.model
        ours = [name.replace(" ", "_") for name in export.feature_names]
        theirs = booster.forest.feature_names
        # Another exporter may know the names of columns that LightGBM only numbered.
        if not head.ours and all(re.fullmatch(r"Column_\d+", name) for name in theirs):
            ours = []
        renamed = [column for column, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b]
        by_column = sorted(head.category_names.items())
        problem = None
        if export.n_features != len(theirs):
            problem = f"It takes {count(export.n_features, 'column')}, and the booster {len(theirs):,}."
        elif renamed:
            problem = (
                f"Column {renamed[0]} is {ours[renamed[0]]} here and {theirs[renamed[0]]} in the booster; "
                f"{count(len(renamed), 'name')} in all."
            )
        elif by_column and (
            [column for column, _ in by_column] != booster.categorical_columns
            or [names for _, names in by_column] != booster.pandas_categories
        ):
            problem = "Its category names are not the booster's pandas_categorical, column for column."
        if problem:
            yield Finding(problem, head.trees.name, fix=EXPORT_AGAIN)
        else:
            yield Established(
                f"{head.name}: {count(len(theirs), 'column')}{', named alike' if ours else ''}."
            )

    return each(evidence.heads, check)


def edges(evidence: Evidence) -> Observations:
    """Another exporter's plain trees also agree with LightGBM at NaN and at -1.0000000180025095e-35.

    LightGBM reads both as zero: NaN where a column had no missing values in training, and the other always.
    A bare <= does not, so nearly every honest export differs there. That is a warning, and a failure only if
    your own --rows score differently. colorpoly's exports get no such allowance.
    """

    def check(head: Head) -> Observations:
        if head.exact_everywhere:
            raise Unclaimed("parity.equivalence covers these inputs too.")
        export, booster = head.export, head.booster.model.forest
        at_nan = int(((booster.kind == Kind.PLAIN) & booster.nan_left).sum())
        at_tiny = int((export.is_split & (export.cut == -TINY)).sum()) if BELOW_TINY in booster.cut else 0
        inputs = [f"{name} ({count(n, 'split')})" for name, n in (("NaN", at_nan), (-TINY, at_tiny)) if n]
        if not inputs:
            yield Established(f"{head.name}: no split treats them differently.")
            return
        counterexample = None
        if (export.n_features, export.n_classes) == (booster.n_features, booster.n_classes):
            rows = whole_rows(booster, exact_everywhere=True)
            rows = rows[excused_cells(booster, rows).any(axis=1)][:20]
            expected, actual = head.booster.oracle.raw_scores(rows), walk.raw_scores(export, rows)
            for at in np.flatnonzero(walk.differing(expected, actual))[:1]:
                counterexample = Counterexample.of(rows[at], expected[at], actual[at])
        yield Finding(
            f"A walker with a bare <= differs from LightGBM at {' and at '.join(inputs)}, which LightGBM "
            "reads as 0. This is left out of max|delta|.",
            head.trees.name,
            counterexample=counterexample,
            fix="Never pass these inputs, or export with `colorpoly export`, which is exact there too.",
            warning=True,
        )

    return each(evidence.heads, check)
