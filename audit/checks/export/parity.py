from dataclasses import replace
from typing import Any

import numpy as np

from audit.artifacts.artifact import Artifact, Readable
from audit.artifacts.onnx.file import OnnxFile
from audit.artifacts.onnx.rounding import moved_thresholds
from audit.checks.export.context import Evidence
from audit.checks.export.special_inputs import EdgeTrial
from audit.diagnosis.trees import EXPORT_AGAIN
from audit.models.lightgbm.text import Booster
from audit.probes.random_rows import random_rows
from audit.report.results import Counterexample, Finding
from audit.report.rule import Caveat, Established, NotApplicable, NotRun, Observations, Rule
from audit.trees import evaluate
from audit.trees.contract import OTHER_EXPORTERS
from audit.wording import Lines, count, score, some


def equivalence(file: Readable) -> Observations:
    """The exported trees equal the booster's, for every input.

    For tree JSON that means every double. Another exporter's plain trees are excused at the two inputs of
    parity.edges.

    The two forests are compared tree by tree, whatever their node order. A difference that no input can reach
    is no fault. One that even a single double can reach is a fault. A failure comes with a generated row and
    LightGBM's real raw score for it, and with its cause when one cause explains every difference.

    A leaf that differs fails even if the difference is too small to show in any sum.
    """
    if not (difference := file.difference()):
        yield Established(
            f"{file.name}: {count(file.forest().n_trees, 'tree')} equal for "
            f"{file.contract().inputs}{file.rounding()}."
        )
        return
    alignment, shown = difference
    cause = file.explain(alignment)
    if evaluate.differing(shown.expected[None], shown.actual[None])[0]:
        scores = f"scores {score(shown.expected)} in LightGBM and {score(shown.actual)} from this file."
    else:
        scores = f"scores {score(shown.expected)} in both: the rounding of the sum hides the difference."
    message = Lines(shown.difference, f"{shown.row_phrase} {scores}", cause.sentence)
    example = Counterexample.of(shown.row, shown.expected, shown.actual, shown.deciding)
    yield Finding(message, file.source.name, shown.tree, shown.node, example, cause=cause.name, fix=cause.fix)


def objective(file: Readable) -> Observations:
    """The export has the booster's classes and link.

    Equal raw scores still give wrong predictions if a page applies the wrong link. The plain layout can say
    only "regression" (no link) or "binary" (the standard sigmoid).
    """
    export, booster = file.forest(), file.model.forest()
    if not (cause := file.wrong_link()):
        yield Established(f"{file.name}: {booster.link}, {count(booster.n_classes, 'output')}.")
        return
    # A little off the thresholds, where rounding would show as well.
    rows = random_rows(booster, OTHER_EXPORTERS)[:1] * 1.001
    expected = file.model.predictions(rows)[0]
    padded = np.pad(rows, ((0, 0), (0, max(0, export.n_features - booster.n_features))))
    actual = file.apply_link(evaluate.raw_scores(export, padded))[0]
    yield Finding(
        Lines(
            cause.sentence,
            f"After the link, a row gives {score(expected)} in LightGBM and {score(actual)} from this file.",
        ),
        file.source.name,
        counterexample=Counterexample.of(rows[0], expected, actual),
        cause=cause.name,
        fix=cause.fix,
    )


def columns(file: Readable) -> Observations:
    """The export has the booster's columns, and its names for features, categories and classes.

    A page that passes a row by name relies on these. A file without names is checked for its count alone.

    A booster's text does not show which column holds an ordered category; replay.rows checks that on your
    rows. Nor does it have the classes' labels. They are compared if you pass the fitted classifier.
    Otherwise the verdict says that they were not, and without --target, labels out of sorted order warn.
    """
    export, booster = file.forest(), file.model.booster()
    ours, theirs = [name.replace(" ", "_") for name in export.feature_names], booster.forest.feature_names
    # An exporter may know the names of columns that LightGBM only numbered.
    if not booster.forest.has_real_names and export.has_real_names:
        ours = []
    renamed = [column for column, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b]
    categories = dict(sorted(file.category_names().items()))
    labels = file.own_labels()
    if export.n_features != len(theirs):
        problem = f"It takes {count(export.n_features, 'column')}, and the booster {len(theirs):,}."
    elif renamed:
        problem = (
            f"Column {renamed[0]} is {ours[renamed[0]]} here and {theirs[renamed[0]]} in the booster; "
            f"{count(len(renamed), 'name')} in all."
        )
    elif categories and not _could_be_boosters(categories, booster):
        problem = "Its category names are not the booster's pandas_categorical, column for column."
    elif labels and len(labels) != max(2, booster.forest.n_classes):
        problem = f"It has {count(len(labels), 'label')} for {max(2, booster.forest.n_classes):,} classes."
    elif labels and _contradict(labels, fitted := file.model.labels or _numbers_if_permuted(labels)):
        problem = f"Its labels are {some(labels)}, and the classifier's {some(fitted)}."
    else:
        yield Established(f"{file.name}: {count(len(theirs), 'column')}{', named alike' if ours else ''}.")
        if labels and not file.model.labels:
            yield from _unconfirmed(file, labels)
        if categories and [*categories] != booster.categorical_columns and not file.data.rows:
            yield Caveat("taking the export's word for", "which columns hold categories")
        return
    yield Finding(problem, file.source.name, fix=EXPORT_AGAIN)


def _could_be_boosters(categories: dict[int, list[object]], booster: Booster) -> bool:
    """Whether the export's lists fit the booster: in its order, and long enough for its codes."""
    return [*categories.values()] == booster.pandas_categories and all(
        column < booster.forest.n_features and booster.could_hold_codes(column, len(names))
        for column, names in categories.items()
    )


def _unconfirmed(file: Readable, labels: list[Any]) -> Observations:
    if labels != list(range(len(labels))):
        yield Caveat("without checking", "the labels' names")
    # With a target, the scores show whether the labels fit.
    if labels != sorted(labels) and file.data.target is None:
        message = (
            f"Its labels are {some(labels)}, but a fitted LGBMClassifier has its labels in sorted order."
        )
        fix = "Check that they are in the order of the classes, by passing --rows and --target."
        yield Finding(message, file.source.name, cause="labels not sorted", fix=fix, warning=True)


def _numbers_if_permuted(labels: list[object]) -> list[object]:
    """Without the fitted classifier, wrong labels show only if they are class numbers out of order."""
    numbers: list[object] = list(range(len(labels)))
    return numbers if {*labels} == {*numbers} else labels


def _contradict(labels: list[object], fitted: list[object]) -> bool:
    """An export may give names to classes that the classifier only numbered."""
    is_numbered = fitted == list(range(len(fitted)))
    return labels != fitted and (not is_numbered or bool({*labels} & {*fitted}))


def rounding(file: Readable) -> Observations:
    """Rounding an ONNX file's thresholds to float32 sends none of your rows down another branch.

    LightGBM's thresholds are doubles, and most converters round them. Where one was rounded up, exactly one
    float32 takes the wrong branch, and real values land there more often than one would think. A float32
    input also rounds your rows. Only your rows can show whether that matters.

    If the rounding changes no input's branch, the rule holds. Otherwise it needs --rows. It fails if any of
    them reaches another leaf than in LightGBM, and warns if none does.
    """
    if not (isinstance(file, OnnxFile) and file.rounds()):
        raise NotApplicable("Its thresholds and inputs are doubles.")
    booster, rounded, contract = file.model.forest(), file.reference(), file.contract()
    moved = int(moved_thresholds(booster, rounded, contract).sum())
    tally = f"{moved:,} of {count(int(booster.is_numeric.sum()), 'threshold')}"
    yield Caveat("up to", "float32 rounding")
    if moved and not file.data.rows:
        raise NotRun(
            f"At {tally}, rounding to float32 sends some inputs the wrong way. "
            "Pass --rows FILE, with real rows, to see whether it matters."
        )
    for flag in file.data.rows:
        rows = file.user_rows(flag).numbers
        if len(turned := np.flatnonzero(file.rounded_astray(rows))):
            thresholds_only = replace(rounded, value=np.where(booster.is_split, rounded.value, booster.value))
            actual = evaluate.apply_link(
                booster, evaluate.raw_scores(thresholds_only, contract.nearest(rows[turned]))
            )
            delta = evaluate.max_delta(file.model.predictions(rows[turned]), actual)
            message = Lines(
                f"{len(turned):,} of your {count(len(rows), 'row')} ({len(turned) / len(rows):.1%}) "
                f"take another branch than in LightGBM: {some(turned)}.",
                f"That changes the prediction by up to {delta:.3g}.",
                "The file rounds "
                f"{'its thresholds and your rows' if contract.float32 else 'its thresholds'} to float32.",
            )
            yield Finding(
                message,
                file.source.name,
                rows=turned.tolist(),
                cause="float32 rounding",
                fix=file.mend,
            )
            return
    if moved:
        risk = (
            f"At {tally}, rounding to float32 sends some inputs the wrong way. "
            "None of your rows is among them."
        )
        yield Finding(risk, file.source.name, cause="float32 rounding", fix=file.mend, warning=True)
    else:
        yield Established(f"{file.name}: no float32 input can tell its thresholds from the booster's.")


def edges(artifact: Artifact) -> Observations:
    """Other people's code also agrees with LightGBM at NaN and at -1.0000000180025095e-35.

    LightGBM always reads that tiny number as zero. It reads NaN as zero too, in a column that had no missing
    values in training. A comparison with <= does neither, so nearly every honest walker differs there. The
    gate brings each value to every split that can see it, and runs the walker's score and predict. If there
    is no walker, it assumes one that only compares with <=.

    A difference is a warning, and the verdict's line names it. It is a failure if your --rows or
    --served-rows hold such a value in a column where it matters. colorpoly's walker gets no such allowance.
    """
    contract, forest = artifact.contract(), artifact.model.forest()
    if not contract.excused:
        raise NotApplicable("The other parity and replay rules cover these inputs too.")
    for edge in contract.excused:
        trial = EdgeTrial(artifact, edge)
        if not (anywhere := trial.difference(np.ones(forest.n_features, dtype=bool))):
            yield Established(f"{artifact.name}: equal at {edge}, on {count(len(trial.rows), 'row')}.")
            continue
        in_use = np.zeros(forest.n_features, dtype=bool)
        for flag in artifact.data.rows:
            in_use |= edge.cells(forest, artifact.user_rows(flag).numbers).any(axis=0)
        # A file of scores cannot be asked about those columns alone; replay.rows judges its own rows.
        met = trial.difference(in_use) if in_use.any() and artifact.takes_any_row else None
        shown = met or anywhere
        weight = "Your rows hold that value in such a column." if met else "This is left out of max|delta|."
        yield Caveat("except at", edge)
        yield Finding(
            Lines(f"LightGBM reads {edge.in_full} as 0, and this does not.", shown.sentence, weight),
            artifact.code.name,
            counterexample=shown.counterexample,
            cause=f"differs at {edge}",
            fix=f"Replace {edge} by 0 before scoring, or ship colorpoly's own export, which is exact there.",
            warning=not met,
        )


RULES = [
    Rule("parity.equivalence", "trees equal to the booster's", equivalence, Evidence.readable),
    Rule("parity.objective", "same classes and link", objective, Evidence.readable),
    Rule("parity.columns", "same columns", columns, Evidence.readable),
    Rule("parity.rounding", "rounded thresholds change nothing", rounding, Evidence.readable),
    Rule("parity.edges", "equal at NaN and -1e-35 too", edges, Evidence.artifacts, runs_code=True),
]
