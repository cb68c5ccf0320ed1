"""The families of rules, in the order of a report."""

from typing import NamedTuple


class Family(NamedTuple):
    title: str
    area: str  # the part of the verdict's line that its rules speak for


FAMILIES = {
    "schema": Family("the JSON is well formed", "export"),
    "structure": Family("the trees and boosters are whole", "export"),
    "manifest": Family("the folder is as it was released", "export"),
    "parity": Family("it equals the trained model", "export"),
    "replay": Family("the code gives the model's scores", "export"),
    "property": Family("the survey's arithmetic holds", "bucket arithmetic"),
    "leakage": Family("no label leaks into training", "leakage"),
    "provenance": Family("it came from its training data", "provenance"),
    "skew": Family("served rows score the same", "skew"),
    "budget": Family("no limit that is set is exceeded", "budget"),
    "encoder": Family("no label leaks into the features", "leakage"),
}


def family_of(rule: str) -> str:
    return rule.partition(".")[0]
