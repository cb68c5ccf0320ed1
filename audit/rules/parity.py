import numpy as np

from audit.artifacts.artifact import Artifact
from audit.artifacts.edges import EdgeTrial
from audit.artifacts.tree_file import TreeFile
from audit.evidence import Evidence
from audit.model import evaluate
from audit.model.alignment import align
from audit.model.causes import EXPORT_AGAIN, NEEDS_MORE, explain
from audit.model.contract import OTHER_EXPORTERS
from audit.model.counterexample import find_counterexample
from audit.model.lightgbm.text import Booster
from audit.model.random_rows import random_rows
from audit.report.message import Lines, count, score, some
from audit.report.results import Counterexample, Finding
from audit.report.rule import Caveat, Established, NotApplicable, Observations, Rule


def equivalence(file: TreeFile) -> Observations:
    """The export equals the booster for every input that it answers for.

    That is every double, but for the two inputs of parity.edges in another exporter's plain trees.

    The two forests are compared tree by tree, whatever their node order. A split counts by what it does, so
    a difference that no input can reach is no fault, and one that a single double can reach is. A failure
    comes with a generated row and LightGBM's real raw score for it, and with its cause when one cause
    explains every difference.

    A difference that the rounding of the sum hides in every row tried still fails.
    """
    alignment = align(file.forest(), file.model.forest(), file.contract())
    shown = find_counterexample(alignment, file.model.raw_scores)
    if shown is None:
        yield Established(
            f"{file.name}: {count(file.forest().n_trees, 'tree')} equal for {file.contract().inputs}."
        )
        return
    cause = explain(alignment)
    if evaluate.differing(shown.expected[None], shown.actual[None])[0]:
        scores = f"scores {score(shown.expected)} in LightGBM and {score(shown.actual)} from this file."
    else:
        scores = f"scores {score(shown.expected)} in both: the rounding of the sum hides the difference."
    message = Lines(shown.difference, f"{shown.row_phrase} {scores}", cause.sentence)
    example = Counterexample.of(shown.row, shown.expected, shown.actual)
    yield Finding(message, file.source.name, shown.tree, shown.node, example, cause=cause.name, fix=cause.fix)


def objective(file: TreeFile) -> Observations:
    """The export has the booster's classes and link.

    Equal raw scores still give wrong predictions if a page applies the wrong link. The plain layout can say
    only "regression" (no link) or "binary" (the standard sigmoid).
    """
    export, booster = file.forest(), file.model.forest()
    if (export.link, export.n_classes) == (booster.link, booster.n_classes):
        yield Established(f"{file.name}: {booster.link}, {count(booster.n_classes, 'output')}.")
        return
    rows = random_rows(booster, OTHER_EXPORTERS)[:1]
    expected = file.model.predictions(rows)[0]
    padded = np.pad(rows, ((0, 0), (0, max(0, export.n_features - booster.n_features))))
    actual = evaluate.apply_link(export, evaluate.raw_scores(export, padded))[0]
    yield Finding(
        Lines(
            f"It has {count(export.n_classes, 'output')} with the link {export.link}, and the booster "
            f"{count(booster.n_classes, 'output')} with the link {booster.link}.",
            f"After the link, a row gives {score(expected)} in LightGBM and {score(actual)} from this file.",
        ),
        file.source.name,
        counterexample=Counterexample.of(rows[0], expected, actual),
        fix=NEEDS_MORE if file.contract().excused else EXPORT_AGAIN,
    )


def columns(file: TreeFile) -> Observations:
    """The export has the booster's columns, and its names for features, categories and classes.

    A page that passes a row by name relies on these. A file without names is checked for its count alone.

    A booster's text does not show which column holds an ordered category; replay.rows checks that on your
    rows. Nor does it have the classes' labels. They are compared if you pass the fitted classifier.
    """
    export, booster = file.forest(), file.model.booster()
    ours, theirs = [name.replace(" ", "_") for name in export.feature_names], booster.forest.feature_names
    # An exporter may know the names of columns that LightGBM only numbered.
    if not booster.forest.has_real_names and export.has_real_names:
        ours = []
    renamed = [column for column, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b]
    categories = dict(sorted(file.category_names().items()))
    labels = file.document().get("classes")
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
    elif labels and file.model.labels and _contradict(labels, file.model.labels):
        problem = f"Its labels are {some(labels)}, and the classifier's {some(file.model.labels)}."
    else:
        yield Established(f"{file.name}: {count(len(theirs), 'column')}{', named alike' if ours else ''}.")
        if categories and [*categories] != booster.categorical_columns and not file.data.rows:
            yield Caveat("taking the export's word for", "which columns hold categories")
        return
    yield Finding(problem, file.source.name, fix=EXPORT_AGAIN)


def _could_be_boosters(categories: dict[int, list[object]], booster: Booster) -> bool:
    """LightGBM stores the lists in order. Each must be long enough for the codes that its column had."""
    return [*categories.values()] == booster.pandas_categories and all(
        column < booster.forest.n_features and booster.could_hold_codes(column, len(names))
        for column, names in categories.items()
    )


def _contradict(labels: list[object], fitted: list[object]) -> bool:
    """An export may give names to classes that the classifier only numbered."""
    is_numbered = fitted == list(range(len(fitted)))
    return labels != fitted and (not is_numbered or bool({*labels} & {*fitted}))


def edges(artifact: Artifact) -> Observations:
    """Another exporter's walker also agrees with LightGBM at NaN and at -1.0000000180025095e-35.

    LightGBM reads both as zero: NaN where a column had no missing values in training, and the other always.
    A bare <= does not, so nearly every honest walker differs there. The gate brings each value to every split
    that can see it, and runs the walker's score and predict. With no walker it reads the file with a bare <=.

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
        met = trial.difference(in_use) if in_use.any() else None
        shown = met or anywhere
        weight = "Your rows hold that value in such a column." if met else "This is left out of max|delta|."
        yield Caveat("except at", edge)
        yield Finding(
            Lines(f"LightGBM reads {edge.in_full} as 0, and this does not.", shown.sentence, weight),
            artifact.code.name,
            counterexample=shown.counterexample,
            cause=f"differs at {edge}",
            fix="Replace it by 0 before scoring, or export with `colorpoly export`, which is exact there.",
            warning=not met,
        )


RULES = [
    Rule("parity.equivalence", "trees equal to the booster's", equivalence, Evidence.tree_files),
    Rule("parity.objective", "same classes and link", objective, Evidence.tree_files),
    Rule("parity.columns", "same columns", columns, Evidence.tree_files),
    Rule("parity.edges", "equal at NaN and -1e-35 too", edges, Evidence.artifacts, runs_code=True),
]
