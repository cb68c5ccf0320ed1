"""The survey's rules."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from audit.evidence import Evidence
from audit.files.source import Source
from audit.report.rule import Rule, with_evidence
from audit.survey.grid_files import grid_files
from audit.survey.rules import disclosure, leakage, properties, provenance, shipped_grids, verification

TOPICS = {"property": "bucket arithmetic", "leakage": "leakage", "provenance": "provenance"}


def _once_if_there_are_grids(evidence: Evidence) -> list[Source]:
    return grid_files(evidence)[:1]


# Each rule's check and, if it has any, its subjects.
CHECKS: dict[str, tuple[Any, ...]] = {
    "property.weights": (properties.weights, _once_if_there_are_grids),
    "property.deltas": (properties.deltas, _once_if_there_are_grids),
    "property.totals": (properties.totals, _once_if_there_are_grids),
    "property.grids": (shipped_grids.grids, with_evidence(grid_files)),
    "leakage.repeats": (leakage.repeats,),
    "leakage.grids": (leakage.grids,),
    "provenance.sessions": (provenance.sessions,),
    "provenance.folds": (provenance.folds,),
    "provenance.grids": (provenance.grids, provenance.each_grid_file),
    "provenance.boosters": (provenance.boosters, provenance.each_stage),
    "provenance.scores": (provenance.scores, provenance.each_head),
    "provenance.verification": (verification.verification,),
    "budget.disclosure": (disclosure.disclosure,),
}


def survey_rules(titles: Mapping[str, str]) -> list[Rule]:
    rules = [Rule(name, titles[name], *parts) for name, parts in CHECKS.items()]
    return [replace(rule, topic=TOPICS.get(rule.family)) for rule in rules]
