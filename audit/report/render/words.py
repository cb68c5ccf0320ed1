"""The words that a reader may not know. The glossary lists them all, and a report those that it uses."""

import re

from audit.report.render.grids import SURVEY_WORDS
from audit.report.results import Report
from audit.wording import METRICS

WORDS = {
    "Models": {
        "booster": "The trained model, or the file that its save_model writes. "
        "The gate takes it as the truth.",
        "threshold": "The number that a split compares a column with, to send a row left or right.",
        "leaf": "Where a row ends in a tree.",
        "cut": "The raw value at which a pipeline's split turns, given its preprocessing.",
        "raw score": "The sum of the leaves that a row ends in.",
        "link": "The function that turns a raw score into a prediction, such as a probability.",
        "float32": "A number with about 7 digits. A double has about 16.",
        "NaN": "A missing value.",
        "-1e-35": "One tiny number that some models read as zero. Real data hardly ever holds it.",
        "walker": "The JavaScript that scores a row with the exported trees.",
        "manifest": "An exported folder's list of its files, with their hashes.",
    },
    "The gate": {
        "rule": "One check, such as parity.equivalence. The part before the dot is its family.",
        "cause": "A finding's kind, such as a stale fill value.",
        "parity": "The proof that two sets of trees give the same score for every input.",
        "replay": "The test that runs what ships, and compares its scores with the model's.",
        "probe": "A row that the gate makes up, to reach a leaf or one side of a threshold.",
        "max|delta|": "The largest difference from the model's score, over the rows that were replayed.",
        "extractor": "The code that computes a row's features.",
        "skew": "The same case getting other features in production than in training.",
        "baseline": "The version now in use, which the new one is compared with.",
        "segment": "A group of rows that one or two conditions pick out.",
        "waiver": "A setting that excuses one kind of finding, with a reason.",
        "attested": "Passed earlier, where the personal data is kept, with no file changed since.",
    },
    "Scores": {
        "AUC": "The probability that a row of one class is ranked above a row of the other; 1 is perfect.",
        "F1": "A balance of missed cases and false ones; 1 is perfect.",
        "log loss": "An error that grows when the model is sure and wrong.",
        "Brier score": "The mean squared error of the probabilities.",
        "MAE": "The mean size of the errors.",
        "RMSE": "Like MAE, but large errors count more.",
        "R2": "The share of the target's variance that the model explains; 1 is perfect.",
        "pinball loss": "The error of a predicted quantile.",
    },
    "Leakage": {
        "label": "One row's value in the target, which is the column that a model predicts.",
        "leak": "Something in training that will not be known in use. "
        "It makes a model look better than it is.",
        "encoder": "Code that turns a table into features.",
        "hold-out": "Rows that are kept out of training, to measure the model on.",
        "fold": "One of several splits of the rows, into some to fit on and others to score.",
    },
    "The colour survey": SURVEY_WORDS,
}


def words_used(report: Report) -> dict[str, str]:
    shown = [result for result in report.results if result.status not in ("not_applicable", "deselected")]
    texts = [f"{result.status} {result.claim} {' '.join(result.lacking)}" for result in shown]
    texts += [f"{finding.message} {finding.fix}" for result in shown for finding in result.findings]
    texts += [METRICS.get(score.metric, "") for score in report.scores]
    texts += [row[1] for row in report.baseline.rows if row[1:]] if report.baseline else []
    text = " ".join([*texts, "probe max|delta|" if report.replays else ""])
    return {
        word: meaning
        for group in WORDS.values()
        for word, meaning in group.items()
        if re.search(rf"(?<!\w){re.escape(word)}s?(?!\w)", text)
    }
