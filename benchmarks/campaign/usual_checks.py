"""What people do today. Each check is True if it raises an alarm."""

import json
import subprocess

import lightgbm
import numpy as np
from jsonschema import Draft202012Validator

from audit.artifacts.folder import SCHEMAS
from audit.io.schemas import published_schema
from colorpoly.buckets import head_totals, smooth_deltas
from colorpoly.features import extract_features
from colorpoly.heads import HEADS
from colorpoly.sessions import parse_sessions, simulate_rows
from tests.campaign import models
from tests.support.machine import FIXTURES

NAMES = ("Schemas alone", "16 rows at 1e-5", "1,000 rows, allclose")
# It loads one model and scores its rows, as a quick test does.
IN_NODE = """
const fs = require("fs"), [file, trees] = process.argv.slice(1), source = fs.readFileSync(file, "utf8");
globalThis.window = globalThis.self = globalThis;
globalThis.location = new URL("https://page.invalid/");
const print = console.log; console.log = () => {};
const model = JSON.parse(new TextDecoder().decode(fs.readFileSync(trees)));
const rows = JSON.parse(fs.readFileSync(0, "utf8")).map((row) => row.map((x) => x ?? NaN));
(async () => {
  const module = /^(export|await) /m.test(source) ? await import(file) : undefined;
  if (!module) require("vm").runInThisContext(source.replace("typeof module", "0"));
  const walker = module?.score ? module : module?.default ?? module?.TreeWalker ?? TreeWalker;
  globalThis.fetch = async () => new Response(JSON.stringify(model));
  const loaded = walker.load ? await walker.load("model_trees.json") : model;
  print(JSON.stringify(rows.map((row) => [walker.score(loaded, row)].flat())));
})();
"""


def usual_checks(site):
    files = {site.trees: "trees"} | (SCHEMAS if site.origin != "foreign" else {})
    invalid = not all(
        _meets(schema, site.folder / name) for name, schema in files.items() if (site.folder / name).exists()
    )
    rows = _fresh_rows(site)
    booster = site.folder / f"evidence/{site.head}_model.txt" if site.origin == "trained" else site.booster
    if "end of trees" not in booster.read_text("utf-8-sig"):
        return invalid, True, True  # LightGBM would crash, which is an alarm of a kind
    expected = lightgbm.Booster(model_str=booster.read_text("utf-8-sig")).predict(rows, raw_score=True)
    expected = expected.reshape(len(rows), -1)
    actual = _walker_scores(site, rows)
    if actual is None or actual.shape != expected.shape:
        return invalid, True, True
    return invalid, not np.abs(actual - expected)[:16].max() <= 1e-5, not np.allclose(actual, expected)


def _meets(schema, path):
    try:
        document = json.loads(path.read_bytes())
    except ValueError:
        return False
    return Draft202012Validator(
        published_schema("trees-extended" if "forest" in document else schema)
    ).is_valid(document)


def _fresh_rows(site):
    """From the same source as the training data."""
    if site.origin != "trained":
        return models.draw_rows(site.flavour, 1000, np.random.default_rng([site.seed, 1]))
    return _FRESH_SESSION_ROWS[site.head]


def _session_rows():
    sessions = parse_sessions(list(simulate_rows(1000, seed=99, unusable=0)))
    with np.load(FIXTURES / "models-js/bucket_scores.npz") as archive:
        grids = {name: array.ravel() for name, array in archive.items()}
    features, smooth = extract_features(sessions), smooth_deltas(sessions)
    return {head.name: np.hstack([features, head_totals(head, smooth, grids)]) for head in HEADS}


# Made now, before any fault is planted in the functions that make them.
_FRESH_SESSION_ROWS = _session_rows()


def _walker_scores(site, rows):
    command = [
        "node",
        "--experimental-detect-module",
        "-e",
        IN_NODE,
        site.folder / "tree_walker.js",
        site.folder / site.trees,
    ]
    try:
        rows_json = json.dumps(rows.tolist()).replace("NaN", "null")
        node = subprocess.run(
            command, input=rows_json, capture_output=True, text=True, timeout=20, check=True
        )
        return np.array(json.loads(node.stdout), dtype=float)
    except (subprocess.SubprocessError, ValueError):
        return None
