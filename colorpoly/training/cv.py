"""Five-fold cross-validation of the three feature sets."""

from dataclasses import dataclass, field

import numpy as np

from colorpoly.buckets import Grids
from colorpoly.features import BASE_COUNT, FEATURE_NAMES
from colorpoly.heads import HEADS, Head
from colorpoly.scoring import column_names
from colorpoly.sessions.table import Floats
from colorpoly.training.data import TrainingData
from colorpoly.training.encode import EncodedFold, encode
from colorpoly.training.fit import Fitter, Progress, raw_scores
from colorpoly.training.metrics import measure
from colorpoly.training.plan import plan_cv
from colorpoly.training.settings import Settings

AVERAGE = "average"
FEATURE_SETS = {"base": BASE_COUNT, "perceptual": len(FEATURE_NAMES), "buckets": None}  # leading columns used
LEANINGS = {"girls": ("signed", 1), "boys": ("signed", -1), "old": ("age", 1), "young": ("age", -1)}
LEANINGS |= {"happy": ("mood", 1), "glum": ("mood", -1)}


@dataclass(frozen=True)
class Importance:
    feature: str
    feature_set: str  # the first that has it
    gain: float
    share: float


@dataclass(frozen=True, eq=False)
class CrossValidation:
    scores: dict[str, dict[str, dict[str, float]]]  # by AVERAGE or feature set, then head, then metric
    importance: dict[str, list[Importance]] = field(repr=False)  # by head, largest gain first
    grids: Grids = field(repr=False)  # signed (girly less masc), age and mood, from all rows
    simulated: bool

    def leaning(self, group: str, count: int) -> list[int]:
        """The buckets that lean most to one of LEANINGS."""
        grid, sign = LEANINGS[group]
        return [int(bucket) for bucket in np.argsort(-sign * self.grids[grid], kind="stable")[:count]]


def cross_validate(
    data: TrainingData, settings: Settings | None = None, *, progress: Progress | None = None
) -> CrossValidation:
    """Score pooled out-of-fold predictions, and take gain importance from a fit on all rows."""
    settings = settings or Settings()
    plans = {head: [encode(data, fold) for fold in plan_cv(data, head, settings.encoding)] for head in HEADS}
    jobs = [(fold, name) for plan in plans.values() for fold in plan[:-1] for name in FEATURE_SETS]
    jobs += [(plan[-1], "buckets") for plan in plans.values()]
    fitter = Fitter(data, settings, sum(settings.trees_for(each.fold.head) for each, _ in jobs), progress)

    def work(job: tuple[EncodedFold, str]) -> Floats:
        """Predictions for the scored rows or, where there are none, each column's gain."""
        encoded, feature_set = job
        booster = fitter.fit(encoded, FEATURE_SETS[feature_set])
        if len(encoded.fold.scored):
            return raw_scores(booster, encoded.scored_matrix(data))
        return np.asarray(booster.feature_importance("gain"))

    results = dict(zip(jobs, fitter.run(work, jobs), strict=True))
    scores: dict[str, dict[str, dict[str, float]]] = {name: {} for name in (AVERAGE, *FEATURE_SETS)}
    for head, (*folds, _) in plans.items():
        truth = np.concatenate([data.target(head.name, each.fold.scored) for each in folds])
        scores[AVERAGE][head.name] = measure(head, truth, _average_guess(head, truth))
        for name in FEATURE_SETS:
            scores[name][head.name] = measure(
                head, truth, np.concatenate([results[each, name] for each in folds])
            )

    grids = {name: grid for plan in plans.values() for name, grid in plan[-1].grids.items()}
    return CrossValidation(
        scores=scores,
        importance={head.name: _ranked(head, results[plan[-1], "buckets"]) for head, plan in plans.items()},
        grids={
            "signed": grids["girly_grid"] - grids["masc_grid"],
            "age": grids["age_grid"],
            "mood": grids["mood_grid"],
        },
        simulated=data.simulated,
    )


def _average_guess(head: Head, truth: Floats) -> Floats:
    """One constant for all rows: each fold's own mean would rank the rows, and so score below chance."""
    mean = truth.mean()
    return np.full(len(truth), np.log(mean / (1 - mean)) if head.is_binary else mean)


def _ranked(head: Head, gains: Floats) -> list[Importance]:
    names, whole = column_names(head), float(gains.sum()) or 1.0

    def feature_set(column: int) -> str:
        return next(name for name, width in FEATURE_SETS.items() if width is None or column < width)

    return [
        Importance(names[column], feature_set(column), float(gains[column]), float(gains[column]) / whole)
        for column in np.argsort(-gains, kind="stable").tolist()
    ]
