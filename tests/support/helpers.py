import json
import re

import numpy as np

from audit.artifacts.tree_layouts import read_tree_json
from audit.models.lightgbm.text import read_booster
from audit.trees.contract import OTHER_EXPORTERS
from tests.campaign import foreign
from tests.campaign.booster_text import booster_text
from tests.support.machine import ROOT


def result(report, rule):
    return next(result for result in report.results if result.rule == rule)


def cells(report, rule):
    return [cell for cell in report.ledger.cells if cell.rule == rule]


def faults(report):
    """Each failure's rule, file and cause."""
    found = ((result.rule, finding) for result in report.results for finding in result.findings)
    return [(rule, one.file, one.cause) for rule, one in found if not one.warning and not one.waived_because]


def failures(report):
    return [f for result in report.results for f in result.findings if not f.warning and not f.waived_because]


def causes(report):
    """Of failures and warnings alike."""
    return [finding.cause for result in report.results for finding in result.findings]


def booster_forest(trees, n_features):
    return read_booster(booster_text(trees, n_features)).forest


def plain_model(trees, n_features):
    return {"objective": "regression", "n_features": n_features, "trees": [foreign.flatten(t) for t in trees]}


def plain_forest(trees, n_features, contract=OTHER_EXPORTERS):
    return read_tree_json(plain_model(trees, n_features), contract)


def foreign_folder(path, trees, exported=None, n_features=2):
    """Returns the options that audit it."""
    (path / "m_trees.json").write_text(json.dumps(plain_model(exported or trees, n_features)))
    (path / "tree_walker.js").write_text(foreign.WALKER)
    (path / "m.txt").write_text(booster_text(trees, n_features))
    return {"boosters": {"m": path / "m.txt"}}


def row_of(finding):
    return np.array(
        [[np.nan if value is None else float(value) for value in finding.counterexample.features]]
    )


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), flags=re.DOTALL)


def assert_listed_if_it_fails(row, library):
    """The manual's table for a library has just the kinds of model that some converter gets wrong."""
    page = (ROOT / "docs/check-an-export/libraries.md").read_text()
    (table,) = (part for part in page.split("\n\n") if part.lower().startswith(f"| {library.lower()} "))
    listed = [line for line in table.splitlines() if line.split("|")[1] == row.split("|")[1]]
    assert listed == [row] * ("**fail**" in row)
