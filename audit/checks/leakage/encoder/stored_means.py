"""Means of the real labels that changing one label does not show: stored ones, and scaled ones."""

from collections.abc import Iterator

from audit.checks.leakage.encoder.own_label import CROSS_FIT
from audit.checks.leakage.encoder.trial import Trial
from audit.checks.leakage.label_means import is_mean_of_labels
from audit.report.findings import Finding
from audit.wording import Lines

MOST_COLUMNS = 500


def scaled_means(trial: Trial, names: list[str]) -> Iterator[Finding]:
    """Over few categories, a label moves the others' cells as far as its own."""
    for name in names:
        if is_mean_of_labels(trial.real().numbers(name), trial.table, may_be_scaled=True):
            message = "Apart from its scale, it is the mean label of the rows that share its value."
            yield Finding(message, trial.name, cause="own label", fix=CROSS_FIT, column=name)


def stored_means(trial: Trial, names: list[str]) -> Iterator[Finding]:
    for name in names[:MOST_COLUMNS]:
        if is_mean_of_labels(trial.real().numbers(name), trial.table):
            message = Lines(
                "It is the mean of the real labels of the rows that share its value, their own among them.",
                "It does not move when the gate changes those, so it comes from a file, "
                "a cache or the table.",
            )
            fix = "Work it out from the frame that the code is given, each fold from the others."
            yield Finding(message, trial.name, cause="own label", fix=fix, column=name)
