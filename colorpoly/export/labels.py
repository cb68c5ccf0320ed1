"""A classifier's labels. LightGBM's text has only class numbers."""

import csv
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from colorpoly.errors import InputError
from colorpoly.export.categories import fit_javascript
from colorpoly.export.layout import LINKS

CLASS_LINKS = ("sigmoid", "softmax")
UNSORTED = (
    "the classes are not in sorted order, which is how a fitted LGBMClassifier numbers them. "
    "Check that they are in the order of its classes_"
)


def parse_labels(text: str) -> list[Any]:
    """From the command line: a JSON list, or labels between commas, which are numbers if all are whole."""
    if text.startswith("["):
        try:
            return list(json.loads(text))
        except ValueError:
            raise InputError(f"--classes {text} is not a JSON list") from None
    labels = [label.strip() for label in next(csv.reader([text], skipinitialspace=True), [])]
    return list(map(int, labels)) if all(re.fullmatch(r"0|-?[1-9][0-9]*", x) for x in labels) else labels


def labels_of(model: Any, header: dict[str, str], given: Any) -> tuple[list[Any] | None, list[str]]:
    """The labels to keep, and notes on them."""
    link = LINKS.get(header.get("objective", "").partition(" ")[0])
    own = _plain(model.classes_) if hasattr(model, "classes_") else None
    if given is None:
        if own and not (link in CLASS_LINKS and fit_javascript(own)):
            return None, ["its labels cannot be kept, so the page must choose the class from the scores"]
        return own, []
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError("classes must be a list of labels")
    labels = _plain(given)
    if not fit_javascript(labels) or "" in labels or len(set(labels)) < len(labels):
        raise InputError("the classes must all differ, and be all text or all numbers")
    if own and labels != own and sorted(labels, key=str) == sorted(own, key=str):
        raise InputError("the classes are its own labels in another order; leave them out")
    if link not in CLASS_LINKS:
        raise InputError("its objective gives no probabilities, so it has no classes to label")
    n_classes = "2" if header.get("num_class") == "1" else header.get("num_class")
    if str(len(labels)) != n_classes:
        raise InputError(f"it has {n_classes} classes, but {len(labels)} labels were given")
    return labels, [] if own or labels == sorted(labels) else [UNSORTED]


def lost_names(earlier: Path, tree_json: bytes) -> list[str]:
    """A note, if the file that is about to be replaced has labels and the new one has none."""
    key = b',"classes":['
    if key in tree_json or not earlier.is_file() or key not in earlier.read_bytes():
        return []
    return ["the export that it replaces had labels, and now classify will throw. Give the classes again"]


def _plain(labels: Iterable[Any]) -> list[Any]:
    """Python's own numbers and text, in place of NumPy's."""
    return [label.item() if hasattr(label, "item") else label for label in labels]
