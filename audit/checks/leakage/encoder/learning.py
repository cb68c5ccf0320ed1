"""Whether labels that are coin flips can be learnt from the features. With no leak, they cannot."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from audit.arrays import Bools, Floats, Ints
from audit.checks.leakage.encoder.features import Features
from audit.checks.leakage.encoder.flips import Step
from audit.checks.leakage.encoder.trial import Trial
from audit.checks.leakage.perturbation import Perturbation
from audit.diagnosis.labels import auc_and_z
from audit.models.libraries import Learner
from audit.once import once

# Folds leave a trace of the label too, the more so the more there are. Ten stay under this.
HIGHEST_AUC = 2 / 3
# A first draw that is this far under it settles the matter. Otherwise the mean of several does.
CLEARLY_UNDER, DRAWS = 0.1, 4
MOST_ROWS, MOST_CATEGORIES, MOST_COLUMNS = 1_500, 5, 30
OTHER_CLASSES = 0.1


@dataclass(frozen=True)
class Learnt:
    name: str
    auc: float
    step: Step


@once
def learner(trial: Trial) -> Learner:
    return Learner(trial.workspace)


def learnable(trial: Trial, names: list[str]) -> Iterator[Learnt]:
    """Yields each of these columns from which the labels can be learnt, for any class."""
    left = [*names]
    for step in trial.labels.steps[: 1 if trial.labels.is_amount else None]:
        features, _ = _draw(trial, step, 0)
        # With two classes among several, a transformer may name its columns otherwise.
        present = [name for name in left if name in features.places]
        for block in (present[at : at + MOST_COLUMNS] for at in range(0, len(present), MOST_COLUMNS)):
            is_worth_it = len(block) == 1 or _auc(trial, tuple(block), step, 0) > HIGHEST_AUC - CLEARLY_UNDER
            for name in block if is_worth_it else ():
                if (auc := _mean_auc(trial, name, step)) > HIGHEST_AUC:
                    left.remove(name)
                    yield Learnt(name, auc, step)


def _mean_auc(trial: Trial, name: str, step: Step) -> float:
    if (first := _auc(trial, (name,), step, 0)) < HIGHEST_AUC - CLEARLY_UNDER:
        return first
    return float(np.mean([_auc(trial, (name,), step, draw) for draw in range(DRAWS)]))


@once
def _auc(trial: Trial, names: tuple[str, ...], step: Step, draw: int) -> float:
    (features, labels), (rows, categories) = _draw(trial, step, draw), _rows_with_categories(trial)
    is_coin = np.isin(labels[rows], step)
    matrix = np.column_stack([categories, *(features.numbers(name)[rows] for name in names)])[is_coin]
    is_heads: Bools = labels[rows][is_coin] == step[1]
    scores = learner(trial).cross_validated(matrix.clip(-1e30, 1e30), is_heads)
    return auc_and_z(scores[is_heads], scores[~is_heads])[0]


@once
def _draw(trial: Trial, step: Step, draw: int) -> tuple[Features, Ints]:
    """The features for coin flips between two labels. A few rows keep others, so that no class is absent."""
    random, base = trial.random(f"coins {step} {draw}"), trial.labels.base
    is_kept = ~trial.table.labelled
    if len(trial.labels.steps) > 1 and not trial.labels.is_amount:
        is_kept |= ~np.isin(base, step) & (random.random(len(base)) < OTHER_CLASSES)
        is_kept[np.unique(base, return_index=True)[1]] = True
    labels = np.where(is_kept, base, random.choice(step, len(base)))
    return trial.run(Perturbation(labels)), labels


@once
def _rows_with_categories(trial: Trial) -> tuple[Ints, Floats]:
    """Training rows, and their codes in the columns that may be categories. It keeps categories whole."""
    rows, codes = np.flatnonzero(trial.table.training), trial.categories()
    matrix = np.column_stack([np.zeros(len(rows)), *codes[:MOST_CATEGORIES]])
    chosen = np.argsort(matrix[:, min(1, len(codes))], kind="stable")[:MOST_ROWS]
    return rows[chosen], matrix[chosen].astype(np.float64)
