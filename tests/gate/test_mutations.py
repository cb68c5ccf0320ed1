"""No damage to a file may crash the gate, or pass with changed behaviour. MUTATIONS=2000 searches longer."""

import copy
import json
import os
import re
from contextlib import suppress
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from py_mini_racer import MiniRacer

import audit
from audit.child import Worker
from audit.errors import Unreadable
from audit.evidence import bundle
from audit.files.rows import read_rows
from audit.files.schemas import check_schema, published_schema
from audit.model.lightgbm.oracle import HOST
from audit.model.lightgbm.text import read_booster
from audit.model.random_rows import whole_rows
from audit.report.render.html import render_html
from audit.report.render.json import render_json
from audit.survey.grid_files import read_grids_npz
from benchmarks.campaign import models
from benchmarks.campaign.site import Site
from colorpoly.export import export_models
from tests.gate.test_rows import NAMES, npy
from tests.support import FIXTURES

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


def seeded(share=1.0):
    return settings(max_examples=int(EXAMPLES * share), deadline=None, derandomize=True, database=None)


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


RANDOM = st.integers(0, 2**32).map(Random)


@pytest.fixture(scope="module")
def one_lightgbm():
    """Starting LightGBM for each example would be most of the time."""
    worker = Worker(HOST)
    close, worker.close, worker.set_up = (
        worker.close,
        lambda: None,
        lambda *a, **k: worker.submit(*a, **k).result(),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bundle, "Worker", lambda module: worker if module == HOST else Worker(module))
        yield worker
    close()


@pytest.fixture(scope="module")
def small_models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    heads = export_models({name: models.train(name, trees=2, leaves=5) for name in FLAVOURS}, folder)
    return {head.name: head for head in heads}, (folder / "tree_walker.js").read_text()


@seeded(4)
@given(flavour=st.sampled_from(FLAVOURS), in_booster=st.booleans(), random=RANDOM)
def test_trees_and_boosters(small_models, one_lightgbm, tmp_path_factory, flavour, in_booster, random):
    head, folder = small_models[0][flavour], tmp_path_factory.mktemp("case")
    text = re.sub(r"tree_sizes=.*\n", "", head.booster_text.partition("\nfeature_importances")[0]).encode()
    text += head.booster_text.partition("end of parameters")[2].encode()
    trees = head.tree_json
    if in_booster:
        text = mutate_bytes(text, random)
    else:
        trees = random.choice(
            [mutate_bytes(trees, random), json.dumps(mutate_json(json.loads(trees), random)).encode()]
        )
    (folder / "m.txt").write_bytes(text)
    (folder / "m_trees.json").write_bytes(trees)
    report = audit.check(folder, boosters={"m": folder / "m.txt"}, select=["structure", "parity"])
    render_json(report)
    if report.verdict == "pass":
        rows = np.nan_to_num(whole_rows(read_booster(head.booster_text).forest, exact_everywhere=False)[:200])
        expected = one_lightgbm.submit("predict", str(folder / "m.txt"), rows, True, seconds=60).result()
        with MiniRacer() as page:
            page.eval(f"{small_models[1]}; const model = {trees.decode()};")
            scores = page.eval(f"JSON.stringify({rows.tolist()}.map((row) => TreeWalker.score(model, row)))")
        assert np.array_equal(np.reshape(json.loads(scores), expected.shape), expected)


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


@seeded(0.5)
@given(random=RANDOM)
def test_the_manifest(one_lightgbm, random):
    with Site("trained") as site:
        manifest = site.read("manifest.json")
        changed = mutate_json(manifest, random)
        site.write("manifest.json", json.dumps(changed))
        report = site.audit(
            select=["manifest", "provenance.sessions", "provenance.folds", "provenance.scores"]
        )
    render_html(report).encode()
    if report.verdict == "pass":
        for unneeded in (".gitattributes", "tree_walker.d.ts"):
            for files in (manifest["files"], changed["files"]):
                files.pop(unneeded, None)
        assert without_free_text(changed) == without_free_text(manifest)


@pytest.fixture(scope="module")
def folds_site():
    with Site("folds") as site:
        yield site, site.folds[:2]


@seeded()
@given(random=RANDOM)
def test_folds(folds_site, random):
    site, sound = folds_site
    site.folds = mutate_json(sound, random)
    if site.audit().verdict == "pass":
        for fold in site.folds:
            assert not set(fold["fit"]) & set(fold["scored"])
            for name, grid in fold["grids"].items():
                assert np.allclose(grid, site.pipeline.grid(name, fold["fit"]), rtol=0, atol=1e-4)


@seeded(5)
@given(random=RANDOM)
def test_grid_archives(random):
    content = (FIXTURES / "models-js/bucket_scores.npz").read_bytes()
    with suppress(Unreadable):
        grids, sound = read_grids_npz(mutate_bytes(content, random)), read_grids_npz(content)
        assert grids.constants == sound.constants
        assert all(np.array_equal(grids.values[name], sound.values[name]) for name in sound.values)


@seeded(10)
@given(content=st.sampled_from([b'id,a,b_c\n"x",0.5,2\ny,-3,\n', npy(np.ones((2, 2)))]), random=RANDOM)
def test_row_files(content, random):
    with suppress(Unreadable):
        rows = read_rows(mutate_bytes(content, random), NAMES, {})
        assert (rows.dtype, rows.shape[1]) == (np.float64, 2)


@seeded(5)
@given(schema=st.sampled_from(["trees", "trees-extended", "folds"]), random=RANDOM)
def test_the_quick_schema_check_agrees_with_the_stock_validator(small_models, schema, random):
    if schema == "folds":
        sound = {
            "format_version": 1,
            "folds": [{"name": "a", "fit": [0, 1], "scored": [2], "grids": {"g": [0.5] * 512}}],
        }
    else:
        sound = json.loads(
            small_models[0]["binary" if schema == "trees" else random.choice(FLAVOURS[1:])].tree_json
        )
    document = mutate_json(sound, random)
    try:
        check_schema(document, schema)
    except Unreadable:
        assert not Draft202012Validator(published_schema(schema)).is_valid(document)
    else:
        Draft202012Validator(published_schema(schema)).validate(document)
