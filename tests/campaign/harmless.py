"""Changes that leave every score as it was."""

import json
import re
import shutil
from unittest import mock

import lightgbm
import numpy as np

from audit.checks.survey import under_test as subject
from colorpoly.export import export_head
from colorpoly.release import write_release
from tests.campaign import foreign
from tests.campaign.change import SIMPLE, Change, in_trees, in_walker
from tests.campaign.encoder_faults import HONEST_ENCODERS
from tests.campaign.fold_faults import retrain
from tests.campaign.foreign import COMPARISON, EACH_TREE, FETCH
from tests.campaign.library_faults import HARMLESS_IN_LIBRARIES
from tests.campaign.lone_artifacts import HARMLESS_LONE
from tests.campaign.models import labelled_rows, train
from tests.campaign.pipeline import GRIDS
from tests.campaign.preprocessing_faults import HARMLESS_IN_PIPELINES
from tests.campaign.script_faults import HONEST_SCRIPTS
from tests.campaign.table_faults import HONEST_TABLES
from tests.campaign.versions import HARMLESS_VERSIONS
from tests.support.machine import FIXTURES

FOREIGN, TRAINED, FOLDS = ("foreign simple",), ("trained",), ("folds",)
EVERY_LAYOUT = tuple(
    f"ours {flavour}"
    for flavour in ("missing", "categorical", "numbered", "linear", "multiclass", "zero", "forest")
)
START = "let sum = 0;"


def reformat(name, dump, bases=SIMPLE):
    return Change(name, bases, lambda site: site.write(site.trees, dump(site.read(site.trees))))


def respell(name, spell):
    def dump(model):
        trees = ",".join(f"[{','.join(map(spell, tree))}]" for tree in model["trees"])
        return json.dumps(model | {"trees": None}).replace("null", f"[{trees}]")

    return reformat(name, dump)


def shuffle_nodes(site, model):
    for tree in model["trees"]:
        nodes = np.array(tree, dtype=object).reshape(-1, 4)
        order = np.append(0, 1 + site.random.permutation(len(nodes) - 1))
        nodes[:, 2:] = np.argsort(order)[nodes[:, 2:].astype(int)].tolist()
        tree[:] = nodes[order].ravel().tolist()


def restructure(name, change):
    def rebuild(node):
        return change(
            node if not isinstance(node, tuple) else (*node[:2], rebuild(node[2]), rebuild(node[3]))
        )

    def edit(_, model):
        model["trees"] = [foreign.flatten(rebuild(foreign.nest(tree))) for tree in model["trees"]]

    return in_trees(name, edit)


def dead_branch(node):
    return (*node[:2], (*node[:2], node[2], 99.0), node[3]) if isinstance(node, tuple) else node


def rotate(node):
    if isinstance(node, tuple) and isinstance(node[2], tuple) and node[2][0] == node[0]:
        column, high, (_, low, first, second), third = node
        return (column, low, first, (column, high, second, third)) if low < high else node
    return node


def in_booster(name, change):
    return Change(
        name, FOREIGN, lambda site: site.booster.write_bytes(change(site.booster.read_text()).encode())
    )


def in_sessions(name, dump):
    def plant(site):
        path = site.root / "sessions.json"
        path.write_bytes(dump(json.loads(path.read_text())).encode())

    return Change(name, TRAINED, plant)


def other_folds(name, **how):
    def plant(site):
        site.folds = site.pipeline.folds(site.usable, site.random, 2 + site.seed, **how)

    return Change(name, FOLDS, plant)


def nested_folds(site):
    outer = site.folds[0]
    inner = site.pipeline.folds(outer["fit"], site.random)
    site.folds += [
        fold | {"name": f"inner {fold['name']}", "parent": outer["name"], "note": 1} for fold in inner
    ]


def folds_with_crlf(site):
    (path,) = site.root.glob("folds-*.json")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))


def move_release(site):
    site.folder = shutil.move(site.folder, site.root / "a folder with spaces" / "v2")
    site.options |= {"sessions": site.root / "sessions.json", "folds": next(FIXTURES.glob("folds-*.json"))}


def attest_and_remove_data(site):
    site.audit(attest=True, select=["leakage", "provenance"])
    for path in site.root.glob("*.json"):
        path.unlink()


def reorder_corners(site):
    sound, order = subject.trilinear_weights, site.random.permutation(8)
    reordered = mock.patch.object(
        subject, "trilinear_weights", lambda c: [part[..., order] for part in sound(c)]
    )
    site.enter_context(reordered)


def split_walker(site):
    site.write("walk.js", foreign.WALKER.replace("window.TreeWalker =", "export const walker ="))
    site.write("tree_walker.js", 'export { walker as TreeWalker } from "./walk.js";')


def train_longer_since_baseline(site):
    site.options["baseline"] = site.root / "old"
    write_release(
        site.root / "old", [export_head("model", train(site.flavour, site.seed, trees=10).model_to_string())]
    )
    site.options["rows"], site.options["target"] = labelled_rows(
        site.flavour, np.random.default_rng([site.seed, 1])
    )


HARMLESS = [
    *HARMLESS_LONE,
    *HONEST_ENCODERS,
    *HONEST_TABLES,
    *HONEST_SCRIPTS,
    *HARMLESS_VERSIONS,
    Change("a better model than the last release", ("ours regression",), train_longer_since_baseline),
    Change("a classifier with its labels", ("ours binary", "ours multiclass"), lambda site: site.label()),
    Change("our export, untouched", ("ours simple", *EVERY_LAYOUT, "ours poisson"), lambda site: None),
    Change("another exporter", FOREIGN, lambda site: None),
    in_trees("nodes in random order", shuffle_nodes),
    restructure("nodes depth first", lambda node: node),
    restructure("branches that no input reaches", dead_branch),
    restructure(
        "leaves split into equal halves",
        lambda node: node if isinstance(node, tuple) else (7, 0.25, node, node),
    ),
    restructure("splits on one column rotated", rotate),
    reformat("indented JSON", lambda model: json.dumps(model, indent=2), (*SIMPLE, *EVERY_LAYOUT)),
    reformat("CRLF line ends", lambda model: json.dumps(model, indent=1).replace("\n", "\r\n")),
    reformat("a byte order mark", lambda model: "\ufeff" + json.dumps(model)),
    reformat("keys sorted", lambda model: json.dumps(model, sort_keys=True)),
    reformat(
        "no counts",
        lambda model: json.dumps({k: v for k, v in model.items() if k not in ("n_trees", "n_nodes")}),
    ),
    reformat(
        "further keys", lambda model: json.dumps(model | {"trained_on": "March", "metrics": {"auc": 0.9}})
    ),
    respell("indexes written as 3.0", lambda number: repr(float(number))),
    respell("numbers with 17 digits", lambda number: f"{number:.17g}"),
    respell("numbers with exponents", lambda number: f"{number:.20E}"),
    in_booster("a booster with CRLF", lambda text: text.replace("\n", "\r\n")),
    in_booster("a booster with a byte order mark", lambda text: "\ufeff" + text),
    in_booster("a booster without tree_sizes", lambda text: re.sub(r"tree_sizes=.*\n", "", text)),
    in_booster(
        "a booster loaded and saved again", lambda text: lightgbm.Booster(model_str=text).model_to_string()
    ),
    in_walker(
        "a walker that loops to n_trees",
        EACH_TREE,
        "for (let t = 0; t < model.n_trees; t++) { const tree = model.trees[t];",
    ),
    in_walker(
        "a walker that knows its 40 trees",
        EACH_TREE,
        "for (let t = 0; t < 40; t++) { const tree = model.trees[t];",
    ),
    in_walker(
        "a walker that caches on the model",
        "of model.trees",
        "of (model.packed ??= model.trees.map((t) => Float64Array.from(t)))",
    ),
    in_walker(
        "a walker that caches in a WeakMap",
        "window.",
        "const cache = new WeakMap(); window.",
        "of model.trees",
        "of cache.get(model) ?? cache.set(model, model.trees.map((t) => [...t])).get(model)",
    ),
    in_walker(
        "a walker that compiles its trees",
        "  score(model, x) {",
        """  score(model, x) {
    const code = (t, at) => t[at] < 0 ? `(${t[at + 1]})`
      : `(x[${t[at]}] <= ${t[at + 1]} ? ${code(t, 4 * t[at + 2])} : ${code(t, 4 * t[at + 3])})`;
    model.run ??= new Function("x", `return 0 + ${model.trees.map((t) => code(t, 0)).join(" + ")}`);
    return model.run(x);
  },
  unused(model, x) {""",
    ),
    in_walker("a walker that tests > instead", COMPARISON, "!(x[tree[at]] > tree[at + 1])"),
    in_walker("a walker that counts NaN as zero", COMPARISON, "(x[tree[at]] || 0) <= tree[at + 1]"),
    in_walker(
        "a walker that refuses NaN", START, f"if (x.some(Number.isNaN)) throw new Error('NaN'); {START}"
    ),
    in_walker("a walker that copies its row", START, f"x = Float64Array.from(x); {START}"),
    in_walker("a walker that logs", "window.", "console.log('walker ready'); window."),
    in_walker("a walker declared with const", "window.TreeWalker", "'use strict'; const TreeWalker"),
    in_walker(
        "a walker in a UMD wrapper",
        "window.TreeWalker",
        "(typeof module === 'object' ? module.exports : self).TreeWalker",
    ),
    in_walker("a walker with a tanh sigmoid", "1 / (1 + Math.exp(-x))", "0.5 + Math.tanh(x / 2) / 2"),
    in_walker(
        "a load that repacks the trees",
        FETCH,
        f"({{ packed: (await {FETCH}).trees.map((t) => Float64Array.from(t)) }})",
        "of model.trees",
        "of model.packed",
    ),
    in_walker(
        "a load that decodes bytes",
        FETCH,
        "JSON.parse(new TextDecoder().decode(await (await fetch(url)).arrayBuffer()))",
    ),
    in_walker(
        "a load that wraps the name",
        "fetch(url)",
        "fetch(new URL(`m/${url}.json?v=${performance.now()}`, location.href))",
    ),
    in_walker("a load that waits", FETCH, f"(await new Promise((go) => setTimeout(go, 50)), {FETCH})"),
    in_walker(
        "a load that checks its response",
        FETCH,
        "fetch(url).then((r) => navigator.onLine && r.url.endsWith('.json') && r.json())",
    ),
    in_walker(
        "a load that imports the file",
        FETCH,
        "(await import(new URL(url, location.href), { with: { type: 'json' } })).default",
    ),
    Change(
        "a walker with a Latin-1 comment",
        FOREIGN,
        lambda s: s.write("tree_walker.js", f"// Tromsø\n{foreign.WALKER}".encode("latin-1")),
    ),
    in_walker("a walker with no load", f"  load: async (url) => {FETCH},\n", ""),
    in_walker("a walker that clones its row", START, f"x = structuredClone(x); {START}"),
    in_walker(
        "a walker that reads the query",
        "window.",
        "const debug = new URLSearchParams(location.search).has('debug'); window.",
    ),
    in_walker(
        "a walker that looks for a DOM",
        "window.",
        "const base = typeof document === 'undefined' ? '' : document.baseURI; window.",
    ),
    in_walker("a module's default export", "window.TreeWalker =", "export default"),
    in_walker("a module's named exports", "window.TreeWalker =", "export const { load, sigmoid, score } ="),
    in_walker("a module that sets the global", "window.", "await import.meta.url; window."),
    Change("a module in two files", FOREIGN, split_walker),
    Change("two models in one page", FOREIGN, lambda site: site.add_model("other")),
    in_walker(
        "our walker with a licence header", "(function () {", "/*! (c) */\n(function () {", bases=EVERY_LAYOUT
    ),
    Change(
        "a web app's manifest.json",
        FOREIGN,
        lambda site: site.write("manifest.json", '{"name": "App", "icons": []}'),
    ),
    Change(
        "other files in the folder",
        (*SIMPLE, *TRAINED),
        lambda site: (site.folder / "package.json").write_text("{"),
    ),
    Change(
        "the manifest reformatted",
        TRAINED,
        lambda s: s.write("manifest.json", json.dumps(s.read("manifest.json"), sort_keys=True)),
    ),
    Change(
        "grids as float32",
        TRAINED,
        lambda s: s.edit_grids(lambda a: a.update({n: a[n].astype(np.float32) for n in GRIDS})),
    ),
    Change("current compressed copies", (*SIMPLE, *TRAINED), lambda site: site.compress(site.trees)),
    Change("the folds file with CRLF", TRAINED, folds_with_crlf),
    Change("the release moved", TRAINED, move_release),
    Change("attested, without its data", TRAINED, attest_and_remove_data),
    Change("trained again", TRAINED, retrain),
    Change("a temporal split", TRAINED, lambda site: retrain(site, split="temporal")),
    Change("corners in another order", TRAINED, reorder_corners),
    in_sessions(
        "sessions indented, with CRLF", lambda rows: json.dumps(rows, indent=1).replace("\n", "\r\n")
    ),
    in_sessions(
        "sessions with addresses removed", lambda rows: json.dumps([[*row[:2], "", *row[3:]] for row in rows])
    ),
    other_folds("another pipeline's folds"),
    other_folds("fold grids in float32", dtype=np.float32),
    other_folds("fold grids summed backwards", dtype=np.float32, style="backwards"),
    other_folds("fold grids in one float32 pass", dtype=np.float32, style="one pass"),
    Change("nested folds", FOLDS, nested_folds),
]
HARMLESS += HARMLESS_IN_LIBRARIES + HARMLESS_IN_PIPELINES
