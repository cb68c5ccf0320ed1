"""The families of rules, in the order of a report."""

from collections.abc import Iterable
from typing import Literal, NamedTuple


class Family(NamedTuple):
    title: str
    area: str  # the part of the verdict's line that its rules speak for
    about: Literal["release", "versions", "features", "tables", "script"] = "release"


FAMILIES = {
    "schema": Family("the JSON is well formed", "export"),
    "structure": Family("the files are complete", "export"),
    "manifest": Family("the folder is as it was released", "export"),
    "parity": Family("it equals the trained model", "export"),
    "replay": Family("the code gives the model's scores", "export"),
    "property": Family("the survey's arithmetic holds", "bucket arithmetic"),
    "leakage": Family("no label leaks into training", "leakage"),
    "provenance": Family("it came from its training data", "provenance"),
    "skew": Family("served rows score the same", "skew"),
    "budget": Family("no limit that is set is exceeded", "budget"),
    "diff": Family("the new version can replace the old", "new version", "versions"),
    "encoder": Family("nothing leaks into the features", "leakage", "features"),
    "data": Family("the tables show no leak", "leakage", "tables"),
    "script": Family("the script's scores are honest", "leakage", "script"),
}


def family_of(rule: str) -> str:
    return rule.partition(".")[0]


def about(families: Iterable[str]) -> str:
    """What a run with these families looked at. A saved report may have some that this version lacks."""
    return next((FAMILIES[family].about for family in families if family in FAMILIES), "release")
