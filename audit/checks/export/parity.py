"""Whether what ships equals the model, for every input."""

from dataclasses import replace

import numpy as np

from audit.artifacts.comparison import Comparison
from audit.artifacts.onnx.comparison import OnnxComparison
from audit.artifacts.onnx.pipeline import PipelineComparison
from audit.artifacts.onnx.rounding import error_bound, moved_thresholds, rounded_like
from audit.checks.export.onnx_outputs import link_in_the_runtime
from audit.checks.export.pipelines import compare_cuts, compare_rounding
from audit.checks.export.special_inputs import SpecialTrial
from audit.checks.export.subjects import each_model, each_scorer, require_comparable
from audit.checks.rule import rule
from audit.diagnosis.cause import EXPORT_AGAIN
from audit.diagnosis.names import compared_names, name_differences, unconfirmed_names
from audit.diagnosis.preprocessing import ROUNDING
from audit.diagnosis.readable import link_finding, trees_finding
from audit.diagnosis.user_rows import special_input
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import NotApplicable, NotRun, Observations, Passed
from audit.trees import evaluate
from audit.wording import Lines, count, rounded, some

TREES = "the trees against the model's, split by split"


@rule(
    "parity.equivalence",
    "trees equal to the booster's",
    topic=TREES,
    each=each_model,
    needs=Comparison.readable,
    is_main=True,
)
def equivalence(comparison: Comparison) -> Observations:
    """The exported trees equal the booster's, for every input.

    For tree JSON that means every double. Another exporter's plain trees are excused at the two inputs of
    parity.edges.

    The two forests are compared tree by tree, whatever their node order. A difference that no input can reach
    is no fault. One that even a single double can reach is a fault. A failure comes with a generated row and
    the model's real raw score for it, and with its cause when one cause explains every difference.

    A leaf that differs fails even if the difference is too small to show in any sum.

    For a pipeline, each split on both sides is first pulled back through the preprocessing to a raw column.
    So another fill value, category or order of columns fails too, though none of your rows may show it. That
    the preprocessing keeps numbers in order is only tried, so the verdict says "checked at every split".
    """
    if isinstance(comparison, PipelineComparison):
        yield from compare_cuts(comparison)
        return
    if finding := trees_finding(comparison):
        yield finding
        return
    file, reference = comparison.readable(), comparison.model.forest()
    sentence = (
        f"{file.name}: {count(reference.n_trees, 'tree')} equal for {file.contract().inputs(reference)}"
    )
    if isinstance(comparison, OnnxComparison) and comparison.artifact.graph().float32_numbers:
        bound = error_bound(reference, rounded_like(file.forest(), reference))
        sentence += ", up to float32 rounding. "
        sentence += f"On the same leaves, that moves a raw score by {rounded(bound, 2)} at most"
    yield Passed(f"{sentence}.")


@rule(
    "parity.objective",
    "same classes and link",
    topic="the outputs and their link",
    each=each_model,
    needs=Comparison.readable,
)
def objective(comparison: Comparison) -> Observations:
    """The export has the booster's classes and link.

    Equal raw scores still give wrong predictions if a page applies the wrong link. The plain layout can say
    only "regression" (no link) or "binary" (the standard sigmoid). For ONNX, onnxruntime must confirm the
    gate's reading of the graph on a few rows.
    """
    finding, wanted = link_finding(comparison), comparison.model.signature()
    if isinstance(comparison, OnnxComparison) and not finding:
        finding = link_in_the_runtime(comparison)
    yield finding or Passed(f"{comparison.name}: {wanted.link}, {count(wanted.n_outputs, 'output')}.")


@rule(
    "parity.columns",
    "same columns",
    topic="the columns and labels",
    each=each_model,
    needs=Comparison.readable,
)
def columns(comparison: Comparison) -> Observations:
    """The export has the booster's columns, and its names for features, categories and classes.

    A page that passes a row by name relies on these. A file without names is checked for its count alone.

    A booster's text does not show which column holds an ordered category; replay.rows checks that on your
    rows. Nor does it have the classes' labels. They are compared if you pass the fitted classifier.
    Otherwise --target must show their order: for every two classes, the model must tell their rows apart the
    right way round, beyond chance. The wrong way round fails. If it cannot tell, the verdict says that the
    labels were not checked, and labels out of sorted order warn.
    """
    causes = list(name_differences(comparison))
    for cause in causes:
        yield Finding(cause.sentence, comparison.artifact.source.name, cause=cause.name, fix=EXPORT_AGAIN)
    if not causes:
        named = ", named alike" if compared_names(comparison) else ""
        yield Passed(f"{comparison.name}: {count(comparison.model.signature().n_features, 'column')}{named}.")
        yield from unconfirmed_names(comparison)


def was_stopped_early(comparison: Comparison) -> None:
    if not comparison.model.rounds():
        raise NotApplicable("The model has no rounds past its best one.")


@rule(
    "parity.rounds",
    "stops where the model does",
    topic="early stopping",
    each=each_scorer,
    needs=was_stopped_early,
    runs_code=True,
)
def ending(comparison: Comparison) -> Observations:
    """What ships stops at the same round as a model that was stopped early.

    XGBoost keeps the trees past its best iteration. Its scikit-learn classes leave them out, and a Booster
    does not. A fitted object says which is meant, and an artifact that does otherwise fails. A file does not
    say: an artifact that stops at the best iteration passes, and one that has every tree warns.
    """
    artifact, rounds = comparison.artifact, comparison.model.rounds()
    assert rounds
    to_best = f"Convert booster[:{rounds.best}], which has only those rounds."
    has_all = f"It has all {rounds.total:,} rounds of trees, and the best iteration is at {rounds.best:,}."
    if rounds.is_known and comparison.follows_the_other_ending():
        if rounds.used == rounds.best:
            yield Finding(
                f"{has_all} The model stops there.",
                artifact.source.name,
                cause="best iteration ignored",
                fix=to_best,
            )
        else:
            message = f"It stops at round {rounds.best:,}, and a Booster uses all {rounds.total:,}."
            fix = f"If it should stop there, check it against booster[:{rounds.best}]."
            yield Finding(message, artifact.source.name, cause="stops early", fix=fix)
    elif rounds.is_known or rounds.used == rounds.best:
        yield Passed(f"{artifact.name}: held to {rounds.used:,} of {rounds.total:,} rounds.")
    else:
        yield Caveat("for", "all trees, past the best iteration")
        message = Lines(
            has_all, "Booster.predict uses them all too, but XGBClassifier and XGBRegressor stop there."
        )
        yield Finding(
            message, artifact.source.name, cause="best iteration ignored", fix=to_best, warning=True
        )


def is_rounded(comparison: Comparison) -> None:
    if not (isinstance(comparison, OnnxComparison) and comparison.artifact.rounds()):
        raise NotApplicable("This is for an ONNX file in float32.")


@rule(
    "parity.rounding",
    "rounded thresholds change nothing",
    topic="the rounding of thresholds",
    each=each_model,
    needs=is_rounded,
)
def rounding(comparison: OnnxComparison) -> Observations:
    """Rounding an ONNX file's thresholds to float32 sends none of your rows down another branch.

    A model's thresholds may be doubles, and most converters round them. Where one was rounded up, exactly one
    float32 takes the wrong branch, and real values land there more often than one would think. A float32
    input also rounds your rows. Only your rows can show whether that matters.

    If the rounding changes no input's branch, the rule holds. Otherwise it needs --rows. It fails if any of
    them reaches another leaf than in the model, and warns if none does. For a pipeline, the rounding of its
    preprocessing counts too: a scaler in float32 often moves real values across XGBoost's thresholds.
    Those are values from training, so in a column of small integers that fails even if no row of yours has
    one.
    """
    yield Caveat("up to", ROUNDING)
    if isinstance(comparison, PipelineComparison):
        yield from compare_rounding(comparison)
        return
    file, model, contract = comparison.artifact, comparison.model, comparison.artifact.contract()
    exact, as_float32 = model.forest(), comparison.reference_forest()
    moved = int(moved_thresholds(exact, as_float32, contract).sum())
    tally = f"{moved:,} of {count(int(exact.is_numeric.sum()), 'threshold')}"
    risk = f"At {tally}, rounding to float32 sends some inputs the wrong way."
    if moved and not comparison.data.rows:
        raise NotRun(f"{risk} Pass --rows FILE, with real rows, to see whether it matters.", needs="--rows")
    for flag in comparison.data.rows:
        rows = comparison.user_rows(flag).numbers
        if len(rerouted := np.flatnonzero(comparison.rerouted_by_rounding(comparison.user_rows(flag)))):
            thresholds_only = replace(
                as_float32,
                summation=exact.summation,
                value=np.where(exact.is_split, as_float32.value, exact.value),
            )
            actual = evaluate.apply_link(
                exact, evaluate.raw_scores(thresholds_only, contract.nearest(rows[rerouted]))
            )
            delta = evaluate.max_delta(
                model.scores(model.as_read(comparison.user_rows(flag))[rerouted], raw=False), actual
            )
            message = Lines(
                f"{len(rerouted):,} of your {count(len(rows), 'row')} ({len(rerouted) / len(rows):.1%}) "
                f"take another branch than in {model.library}: {some(rerouted)}.",
                f"That changes the prediction by up to {rounded(delta)}.",
                f"The file rounds its thresholds{' and your rows' if contract.float32 else ''} to float32.",
            )
            yield Finding(
                message, file.source.name, rows=rerouted.tolist(), cause=ROUNDING, fix=file.fix(ROUNDING)
            )
            return
    if moved:
        message = Lines(f"{risk} None of your rows is among them.")
        yield Finding(message, file.source.name, cause=ROUNDING, fix=file.fix(ROUNDING), warning=True)
    else:
        yield Passed(f"{file.name}: no float32 input can tell its thresholds from the booster's.")


def has_special_inputs(comparison: Comparison) -> None:
    if not comparison.artifact.contract().excused:
        raise NotApplicable("The other parity and replay rules cover these inputs too.")


@rule(
    "parity.edges",
    "equal at special inputs too",
    topic="scores at special inputs, such as NaN",
    each=each_scorer,
    needs=has_special_inputs,
    runs_code=True,
)
def edges(comparison: Comparison) -> Observations:
    """Other people's code also agrees with the model at NaN and at -1.0000000180025095e-35.

    LightGBM always reads that tiny number as zero. It reads NaN as zero too, in a column that had no missing
    values in training. A comparison with <= does neither, so nearly every hand-written walker differs there.
    The other libraries send NaN in such a column to a default side, which converters often drop.
    The gate brings each value to every split that can see it, and runs the walker's score and predict. If
    there is no walker, it assumes one that only compares with <=.

    A difference is a warning, and the verdict's line names it. It is a failure if your --rows or
    --served-rows hold such a value in a column where it matters. colorpoly's walker gets no such allowance.
    """
    require_comparable(comparison)
    artifact, forest = comparison.artifact, comparison.model.forest()
    for special in artifact.contract().special_inputs(forest):
        trial, label = SpecialTrial(comparison, special), special.label(forest)
        if (domain := artifact.contract().domain) and not len(trial.rows):
            yield NotApplicable(
                f"{label} is outside the domain of your rows."
                if domain.is_of_rows
                else f"The other rules cover {label} too."
            )
            continue
        if not (anywhere := trial.difference(np.ones(forest.n_features, dtype=bool))):
            yield Passed(
                f"{artifact.name}: equal at {label} on {count(len(trial.rows), 'row')}, "
                f"{artifact.how_it_runs()}."
            )
            continue
        in_use = np.zeros(forest.n_features, dtype=bool)
        for flag in comparison.data.rows:
            in_use |= special.cells(forest, comparison.user_rows(flag).numbers).any(axis=0)
        # A file of scores cannot be asked about those columns alone; replay.rows judges its own rows.
        met = trial.difference(in_use) if in_use.any() and comparison.takes_any_row else None
        sentence, counterexample = met or anywhere
        weight = "Your rows hold that value in such a column." if met else "This is left out of max|delta|."
        cause = special_input(comparison, special)
        yield Caveat("except at", label)
        yield Finding(
            Lines(cause.sentence, sentence, weight),
            artifact.code.name,
            counterexample=counterexample,
            cause=cause.name,
            fix=cause.fix,
            warning=not met,
        )
