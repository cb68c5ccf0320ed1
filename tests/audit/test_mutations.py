"""No damage to a file may crash the gate, or pass with changed behaviour.

Each test counts its outcomes, and fails unless both were met. MUTATIONS=2000 searches longer.
"""

import copy
import json
import os
import re
from collections import Counter
from random import Random

import lightgbm
import numpy as np
import pytest
from jsonschema import Draft202012Validator

import audit
from audit.checks.survey.grid_files import read_grids_npz
from audit.errors import Unreadable
from audit.io.rows import Columns, read_rows
from audit.io.schemas import check_schema, published_schema
from audit.models.lightgbm.text import read_booster
from audit.probes.random_rows import random_rows
from audit.report.render.html import render_html
from audit.report.render.json import render_json
from audit.trees.contract import OTHER_EXPORTERS
from colorpoly.export import export_models
from tests.audit.io.test_rows import NAMES, npy
from tests.campaign import models
from tests.campaign.site import Site
from tests.support.machine import FIXTURES, walker_scores

pytestmark = pytest.mark.sweep

EXAMPLES = int(os.environ.get("MUTATIONS", "40"))
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    0.5,
    7,
    2**31,
    10**30,
    10**400,
    -1e308,
    "",
    "x",
    "../x",
    "\ud800",
    "Infinity",
    [],
    {},
]
ODD_WORDS = [
    b"",
    b"0",
    b"-1",
    b"1",
    b"7",
    b"99999999999999999999",
    b"1e999",
    b"nan",
    b"inf",
    b"\n",
    b"\xff",
    b"x",
]
FLAVOURS = ["binary", "missing", "categorical", "linear", "multiclass"]


def assert_meets_both(outcomes, trial, share=1.0):
    """`trial` takes a seeded generator, asserts what it can, and names its outcome."""
    counts = Counter(trial(Random(seed)) for seed in range(int(EXAMPLES * share)))
    assert counts.keys() == set(outcomes), counts


def mutate_bytes(content, random):
    at = random.randrange(len(content))
    if random.random() < 0.7 and (word := re.compile(rb"-?[\d.]+").search(content, at)):
        return content[: word.start()] + random.choice(ODD_WORDS) + content[word.end() :]
    flipped = bytes([content[at] ^ 1 << random.randrange(8)])
    return random.choice(
        [content[:at], content[:at] + flipped + content[at + 1 :], content[:at] + content[at + 9 :]]
    )


def mutate_json(document, random):
    parent = changed = copy.deepcopy(document)
    while True:
        key = random.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not (isinstance(parent[key], dict | list) and parent[key] and random.random() < 0.9):
            break
        parent = parent[key]
    if random.random() < 0.2:
        del parent[key]
    else:
        parent[key] = random.choice(ODD_VALUES)
    return changed


@pytest.fixture(scope="module")
def small_models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    heads = export_models({name: models.train(name, trees=2, leaves=5) for name in FLAVOURS}, folder)
    return {head.name: head for head in heads}, (folder / "tree_walker.js").read_text()


def test_trees_and_boosters(small_models, tmp_path):
    def trial(random):
        head = small_models[0][random.choice(FLAVOURS)]
        text = re.sub(
            r"tree_sizes=.*\n", "", head.booster_text.partition("\nfeature_importances")[0]
        ).encode()
        text += head.booster_text.partition("end of parameters")[2].encode()
        trees = head.tree_json
        if random.random() < 0.5:
            text = mutate_bytes(text, random)
        elif random.random() < 0.5:
            trees = mutate_bytes(trees, random)
        else:
            trees = json.dumps(mutate_json(json.loads(trees), random)).encode()
        (tmp_path / "m.txt").write_bytes(text)
        (tmp_path / "m_trees.json").write_bytes(trees)
        report = audit.check(
            tmp_path,
            boosters={"m": tmp_path / "m.txt"},
            select=["structure", "parity"],
            ignore=["parity.edges"],
        )
        render_json(report)
        if report.verdict != "pass":
            return "stopped"
        rows = np.nan_to_num(random_rows(read_booster(head.booster_text).forest, OTHER_EXPORTERS)[:200])
        expected = lightgbm.Booster(model_str=text.decode()).predict(rows, raw_score=True, num_threads=1)
        assert walker_scores(small_models[1], trees.decode(), rows.tolist()) == expected.tolist()
        return "harmless"

    assert_meets_both(["stopped", "harmless"], trial, share=4)


# Changing these alters nothing that the gate or a page relies on.
FREE_TEXT = {
    "generator",
    "versions",
    "lightgbm",
    "trees",
    "split",
    "encoding",
    "low",
    "high",
    "min_age",
    "max_age",
}


def without_free_text(document):
    if not isinstance(document, dict):
        return document
    return {key: without_free_text(value) for key, value in document.items() if key not in FREE_TEXT}


def test_the_manifest():
    def trial(random):
        with Site("trained") as site:
            manifest = site.read("manifest.json")
            changed = mutate_json(manifest, random)
            site.write("manifest.json", json.dumps(changed))
            report = site.audit(
                select=["manifest", "provenance.sessions", "provenance.folds", "provenance.scores"]
            )
        render_html(report).encode()
        if report.verdict != "pass":
            return "stopped"
        for unneeded in (".gitattributes", "tree_walker.d.ts", "tree_walker.d.mts"):
            for files in (manifest["files"], changed["files"]):
                files.pop(unneeded, None)
        assert without_free_text(changed) == without_free_text(manifest)
        return "harmless"

    assert_meets_both(["stopped", "harmless"], trial, share=0.5)


def test_folds():
    def trial(random):
        site.folds = mutate_json(sound, random)
        if site.audit().verdict != "pass":
            return "stopped"
        for fold in site.folds:
            assert not set(fold["fit"]) & set(fold["scored"])
            for name, grid in fold["grids"].items():
                assert np.allclose(grid, site.pipeline.grid(name, fold["fit"]), rtol=0, atol=1e-4)
        return "harmless"

    with Site("folds") as site:
        sound = site.folds[:2]
        assert_meets_both(["stopped", "harmless"], trial)


def test_grid_archives():
    content = (FIXTURES / "models-js/bucket_scores.npz").read_bytes()
    sound = read_grids_npz(content)

    def trial(random):
        try:
            grids = read_grids_npz(mutate_bytes(content, random))
        except Unreadable:
            return "refused"
        assert grids.constants == sound.constants
        assert all(np.array_equal(grids.values[name], sound.values[name]) for name in sound.values)
        return "harmless"

    assert_meets_both(["refused", "harmless"], trial, share=25)


def test_row_files():
    def trial(random):
        content = random.choice([b'id,a,b_c\n"x",0.5,2\ny,-3,\n', npy(np.ones((2, 2)))])
        try:
            rows = read_rows(mutate_bytes(content, random), Columns(NAMES)).numbers
        except Unreadable:
            return "refused"
        assert (rows.dtype, rows.shape[1]) == (np.float64, 2)
        return "read"

    assert_meets_both(["refused", "read"], trial, share=10)


@pytest.mark.parametrize("schema", ["trees", "trees-extended", "folds"])
def test_the_quick_schema_check_agrees_with_the_stock_validator(small_models, schema):
    fold = {"name": "a", "fit": [0, 1], "scored": [2], "grids": {"age_grid": [0.5] * 512}}
    sound = {
        "trees": [json.loads(small_models[0]["binary"].tree_json)],
        "trees-extended": [json.loads(small_models[0][flavour].tree_json) for flavour in FLAVOURS[1:]],
        "folds": [{"format_version": 1, "folds": [fold]}],
    }

    def trial(random):
        document = mutate_json(random.choice(sound[schema]), random)
        is_valid = Draft202012Validator(published_schema(schema)).is_valid(document)
        try:
            check_schema(document, schema)
        except Unreadable:
            assert not is_valid
            return "invalid"
        assert is_valid
        return "valid"

    assert_meets_both(["invalid", "valid"], trial, share=2)
