"""Whether a column leaks its row's own label, from the evidence of both `shuffles` and `flips`."""

import numpy as np

from audit.checks.leakage.encoder.flips import flips, leak
from audit.checks.leakage.encoder.response import Proof, Response
from audit.checks.leakage.encoder.shuffles import PERMUTATIONS, Tracked, shuffles
from audit.checks.leakage.encoder.trial import Trial
from audit.report.findings import Finding
from audit.wording import Lines, count, some

MADE_UP = "The gate made these labels up for the experiment."
CROSS_FIT = (
    "Encode each row from other rows' labels only. With scikit-learn's TargetEncoder, call fit_transform in "
    "place of fit().transform(). Otherwise encode each of five folds from the other four."
)


def moving_columns(trial: Trial) -> list[str]:
    return list(
        dict.fromkeys([*shuffles(trial), *(name for series in flips(trial) for name in series.columns)])
    )


def own_label_finding(trial: Trial, name: str) -> Finding | None:
    sums, responses = (
        shuffles(trial).get(name),
        [one.columns[name] for one in flips(trial) if name in one.columns],
    )
    rows = sums.leaking_rows().tolist() if sums else []
    if sums and (rows or sums.leaks_on_average()):
        proofs = [
            one for response in responses for one in response.proofs.values() if one.before != one.after
        ]
        proof = (
            next((one for one in proofs if one.row in rows), None)
            if rows
            else leak(trial, name) or next(iter(proofs), None)
        )
        told = _told(proof) if proof else _on_average(trial, sums)
    elif proof := leak(trial, name):
        told = _told(proof)
    else:
        return _through_a_mean(trial, name, responses[0]) if responses else None
    is_whole_target = name.isdigit() and len(rows) == trial.table.labelled.sum()
    message = Lines(
        "It moves with the row's own label.",
        f"{told} {MADE_UP}",
        f"In {count(len(rows), 'row')} it gives the label away: {some(rows)}." if rows else None,
        "If it is the target itself, return a DataFrame in which it keeps its name."
        if is_whole_target
        else None,
    )
    listed = rows or ([proof.row] if proof else None)
    return Finding(message, trial.name, rows=listed, cause="own label", fix=CROSS_FIT, column=name)


def _through_a_mean(trial: Trial, name: str, response: Response) -> Finding | None:
    if not (proof := response.through_a_mean()):
        return None
    size, spread = np.abs(response.own).max(), response.spread()
    share = f", which is {size / spread:.2%} of the column's spread" if spread > size else ""
    message = Lines(
        "It moves with the row's own label, but only through a mean over all rows: "
        f"by {size:.2g} at most{share}.",
        f"{_told(proof)} {MADE_UP}",
    )
    fix = "That is harmless on many rows. To be rid of it, take the mean from the training folds alone."
    return Finding(
        message,
        trial.name,
        rows=[proof.row],
        cause="a mean over all rows",
        fix=fix,
        warning=True,
        column=name,
    )


def _told(proof: Proof) -> str:
    return (
        f"With the label of row {proof.row} changed from {proof.label_before} to {proof.label_after}, "
        f"its value goes from {proof.before} to {proof.after}."
    )


def _on_average(trial: Trial, sums: Tracked) -> str:
    row = int(np.abs(sums.correlations()).argmax())
    lower, higher = (
        trial.labels.spelled(labels[row]) for labels in (trial.labels.lower, trial.labels.higher)
    )
    return (
        f"Over {PERMUTATIONS} permutations of the labels, its value in row {row} differs by "
        f"{abs(sums.with_label[row]) / PERMUTATIONS * 2:.3g} "
        f"on average between the row's own label being {lower} and {higher}."
    )
