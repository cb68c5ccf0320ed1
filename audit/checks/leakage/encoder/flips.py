"""Changing one row's label at a time, and seeing what that does to its own cell and to the others."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from audit.arrays import Ints
from audit.checks.leakage.encoder.features import Features, as_numbers
from audit.checks.leakage.encoder.response import STANDS_OUT, Proof, Response
from audit.checks.leakage.encoder.shuffles import shuffles
from audit.checks.leakage.encoder.trial import Trial
from audit.once import once

FLIPS, FLIPS_FOR_OTHER_CLASSES = 32, 3
SUSPECTS, RESTLESS, RARE_VALUES = 4, 4, 4
OTHER_PERMUTATIONS = 3
FEW_VALUES = 12


@dataclass(frozen=True, eq=False)
class Series:
    """Several flips, each of one row's label, along the same `step`. They start from `labels`."""

    labels: Ints
    step: tuple[int, int]
    columns: dict[str, Response]


@once
def flips(trial: Trial) -> list[Series]:
    sample, labels = _sample(trial), trial.labels.base.copy()
    labels[sample] = trial.labels.steps[0][0]
    before, found = trial.run(labels), list[Series]()
    for step in trial.labels.steps:
        rows = _few_of(sample, before, _flip(trial, labels, sample[0], step[1])) if found else sample
        series, as_counted = Series(labels, step, {}), trial.labels.as_numbers(labels, step)
        start, end = map(trial.labels.spelled, step)
        for at, row in enumerate(rows.tolist()):
            after = _flip(trial, labels, row, step[1])
            for name, moved in after.moves(before):
                if name not in series.columns:
                    series.columns[name] = Response(rows, as_numbers(before.column(name)))
                proof = Proof(row, start, end, before.spelled(name, row), after.spelled(name, row))
                series.columns[name].record(at, moved, proof, as_counted, trial.table.training)
        found.append(series)
    # Code that remembers its earlier calls would have moved cells by itself.
    trial.require_repeat(before, labels)
    return found


def leak(trial: Trial, name: str) -> Proof | None:
    for series in (one for one in flips(trial) if name in one.columns):
        if proof := series.columns[name].sure_leak():
            return proof
        # A row at the edge of a stratified fold may jump too, but not whatever the other labels are.
        if proof := series.columns[name].likely_leak():
            ways = {
                _flip_among_others(trial, proof.row, series.step, permutation).get(name, 0)
                for permutation in range(OTHER_PERMUTATIONS)
            }
            if ways in ({1}, {-1}):
                return proof
    return None


@once
def _flip_among_others(trial: Trial, row: int, step: tuple[int, int], permutation: int) -> dict[str, float]:
    """Which way the row's own cell goes, in each column where it stands out."""
    labels = trial.labels.shuffled(trial.random(f"deal {permutation}"))
    before, after = (_flip(trial, labels, row, label) for label in step)
    return {
        name: float(np.sign(moved[row]))
        for name, moved in after.moves(before)
        if abs(moved[row]) > STANDS_OUT * np.abs(moved).mean()
    }


def _flip(trial: Trial, labels: Ints, row: int, label: int) -> Features:
    return trial.run(np.where(np.arange(len(labels)) == row, label, labels))


def _few_of(sample: Ints, before: Features, after_first: Features) -> Ints:
    """A few rows, among them one that the first flip did not move.

    If all were in one large group, that group's mean would look like a harmless mean over all rows.
    """
    left_alone = [row for _, moved in after_first.moves(before) for row in sample[moved[sample] == 0][:1]]
    return np.array(list(dict.fromkeys([sample[0], *left_alone, *sample]))[:FLIPS_FOR_OTHER_CLASSES])


def _sample(trial: Trial) -> Ints:
    """Rows at random, and some that are likelier to show a leak."""
    candidates = trial.random("flips").permutation(np.flatnonzero(trial.table.training))
    chosen, tracked = [*candidates[:FLIPS_FOR_OTHER_CLASSES]], shuffles(trial).values()
    if tracked:
        suspicion = np.max([np.abs(sums.correlations()) for sums in tracked], axis=0)
        unrest = np.max([sums.variances() / (sums.variances().sum() or 1) for sums in tracked], axis=0)
        chosen += [*candidates[np.argsort(-suspicion[candidates], kind="stable")[:SUSPECTS]]]
        chosen += [*candidates[np.argsort(-unrest[candidates], kind="stable")[:RESTLESS]]]
    rare = []
    for _, column in trial.table.frame.drop(columns=trial.table.target).items():
        codes = pd.factorize(as_numbers(column)[candidates], use_na_sentinel=False)[0]
        if 0 < codes.max() < FEW_VALUES:
            rare.append(candidates[(codes == np.bincount(codes).argmin()).argmax()])
    return np.array(list(dict.fromkeys([*chosen, *rare[:RARE_VALUES], *candidates[:FLIPS]]))[:FLIPS])
