"""The survey's rules."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from audit.checks.export.context import Evidence
from audit.checks.survey.grid_files import grid_files
from audit.checks.survey.rules import disclosure, leakage, properties, provenance, shipped_grids, verification
from audit.report.rule import NotApplicable, Rule, with_evidence


def _if_colorpoly_made_the_grids(evidence: Evidence) -> list[Evidence]:
    if not evidence.claims("grids"):
        raise NotApplicable("This tests colorpoly's own arithmetic, which this folder does not rest on.")
    return [evidence]


# Each rule's check and, if it has any, its subjects.
CHECKS: dict[str, tuple[Any, ...]] = {
    "property.weights": (properties.weights, _if_colorpoly_made_the_grids),
    "property.deltas": (properties.deltas, _if_colorpoly_made_the_grids),
    "property.totals": (properties.totals, _if_colorpoly_made_the_grids),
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


def survey_rules(titles: Mapping[str, str], own_grids: bool) -> list[Rule]:
    topics = {"leakage": "leakage", "provenance": "provenance", "budget": "budget"}
    topics["property"] = "bucket arithmetic" if own_grids else "grid format"
    rules = [Rule(name, titles[name], *parts) for name, parts in CHECKS.items()]
    return [replace(rule, topic=topics.get(rule.family)) for rule in rules]
