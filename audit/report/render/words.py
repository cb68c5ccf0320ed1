"""The words in a report that a reader may not know."""

import re

from audit.report.results import Report

MEANINGS = {
    "booster": "The trained model, which the gate takes as the truth.",
    "walker": "The JavaScript that scores a row with the exported trees.",
    "threshold": "The number that a tree compares a column with, to send a row left or right.",
    "raw score": "The sum of the trees' outputs.",
    "link": "The function that turns a raw score into a prediction, such as a probability.",
    "float32": "A number with about 7 digits. A double has about 16.",
    "NaN": "A missing value.",
    "-1e-35": "One particular tiny number, which the model reads as zero. Real data hardly ever holds it.",
    "segment": "A group of rows that one or two conditions pick out.",
    "Brier score": "The mean squared error of the probabilities; lower is better.",
    "extractor": "The code that computes a row's features.",
    "hold-out": "Rows that are kept out of training, to measure the model on.",
    "session": "One person's run through the colour survey.",
    "grid": "A table, learned from labelled sessions, of which colours a group leans to.",
    "total": "A feature that a grid gives to a session.",
    "fold": "One split of the rows. Its grids are built from the fit rows, and used on the scored rows. "
    "An inner fold splits the fit rows again.",
    "pass-one": "The first training, which leaves out a hold-out. The models that ship come from the second.",
}


def words_used(report: Report) -> dict[str, str]:
    shown = [result for result in report.results if result.status not in ("not_applicable", "deselected")]
    texts = [result.claim for result in shown]
    texts += [f"{finding.message} {finding.fix}" for result in shown for finding in result.findings]
    text = " ".join([*texts, *(reason for result in shown for reason in result.lacking)])
    return {word: meaning for word, meaning in MEANINGS.items() if re.search(rf"(?<!\w){word}s?\b", text)}
