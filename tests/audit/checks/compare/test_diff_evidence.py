"""What a comparison may say on few rows, or on labels of one class."""

import numpy as np
import pandas as pd
import pytest

import audit
from audit.report import summary
from tests.support.helpers import causes, result

ROWS = pd.DataFrame({"x": np.random.default_rng(0).random(600)})


def saved(classes, n_classes=3):
    return np.eye(n_classes)[classes] * 0.7 + 0.3 / n_classes


@pytest.mark.parametrize("n_positive", [0, 1, 4])
def test_labels_of_nearly_one_class_cannot_show_a_better_model(n_positive):
    labels = (np.arange(600) < n_positive).astype(int)
    report = audit.diff(np.where(labels, 0.9, 0.2), np.full(600, 0.01), rows=ROWS, target=labels)
    assert (report.verdict, "have one class" in str(report)) == ("incomplete", True)


def test_a_class_that_collapses_is_named_though_accuracy_rises():
    labels, at = np.repeat([0, 1, 2], [270, 270, 60]), np.arange(600)
    old = np.where((labels < 2) & (at % 4 == 0), 1 - labels, labels)
    new = np.where((labels == 2) & (at % 3 > 0), 0, labels)
    report = audit.diff(saved(old), saved(new), rows=ROWS, target=labels)
    (finding,) = result(report, "diff.rows").findings
    assert (finding.cause, "60 were right, and now 20 are" in finding.message) == ("class got worse", True)
    assert causes(audit.diff(saved(old), saved(labels), rows=ROWS, target=labels)) == []


def test_what_was_not_compared_is_not_called_the_same():
    amounts = ROWS["x"].to_numpy()[:12] * 100
    report = audit.diff(amounts + 1, amounts + 2, rows=ROWS[:12])
    assert "scores were not compared" in summary.headline(report).sentence
    assert ("segments" in dict(summary.not_checked(report)), "No segment" in str(report)) == (True, False)
