"""What goes wrong in the JavaScript."""

import numpy as np

from tests.campaign.change import Change, in_walker
from tests.campaign.foreign import COMPARISON, EACH_TREE, FETCH

START, ADD, RETURN = "let sum = 0;", "sum += tree[at + 1];", "return sum;"
SIGMOID = "1 / (1 + Math.exp(-x))"


def in_ours(name, flavour, *pairs):
    return in_walker(name, *pairs, bases=(f"ours {flavour}",))


def in_module(name, flavour, *pairs, labelled=False):
    def plant(site):
        if labelled:
            site.label()
        site.edit_walker(*pairs, name="tree_walker.mjs")

    return Change(name, (f"ours {flavour}",), plant)


def with_state(name, *pairs):
    """In a folder of two models, with `state` declared beside the walker."""

    def plant(site):
        site.add_model("other")
        site.edit_walker("window.", "const state = {}; window.", *pairs)

    return Change(name, ("foreign simple",), plant)


def memoised(name, is_repeat, remember):
    return with_state(
        name,
        START,
        f"if ({is_repeat}) return state.sum; {START}",
        RETURN,
        f"{remember}; return state.sum = sum;",
    )


def in_load(name, change, predict="this.score(m, x)"):
    """`change` works on the parsed model `m`, and must return what load gives."""
    load = f"{{ const m = await {FETCH}; {change} }}"
    return in_walker(
        name,
        FETCH,
        load,
        "sigmoid:",
        f"predict(m, x) {{ return {predict}; }}, sigmoid:",
        bases=("foreign binary",),
    )


def with_nan_in(name, option, *pairs):
    """The walker is wrong at NaN alone, and the user's rows hold NaN."""

    def plant(site):
        rows = np.where(site.random.random((50, 12)) < 0.2, 0, site.random.normal(size=(50, 12)))
        np.save(site.root / "zeros.npy", rows)
        np.save(site.root / "gaps.npy", np.where(rows == 0, np.nan, rows))
        site.options |= {
            "rows": {"model": site.root / "zeros.npy"},
            option: {"model": site.root / "gaps.npy"},
        }
        site.edit_walker(*pairs)

    return Change(name, ("foreign simple",), plant)


LINKED = "m.objective === 'binary' ? this.sigmoid(this.score(m, x)) : this.score(m, x)"

STATE_FAULTS = [
    with_state(
        "a second load overwrites the first model",
        FETCH,
        f"({{ trees: Object.assign((state.trees ??= []), (await {FETCH}).trees) }})",
    ),
    with_state(
        "loads under way at once share one request", FETCH, f"(state.request ??= (async () => {FETCH})())"
    ),
    with_state("the first model loaded is kept for all", FETCH, f"(state.model ??= await {FETCH})"),
    in_walker("fetch called as a method", "fetch(url)", "({ fetch }).fetch(url)"),
    in_walker("a timer used as Node's", FETCH, f"(setTimeout(() => {{}}).unref(), {FETCH})"),
    in_walker("a constant named top", "window.", "const top = 3; window."),
    in_walker(
        "the sum kept in a variable named status",
        "window.",
        "var status; window.",
        RETURN,
        "status = sum; return status;",
    ),
    with_nan_in(
        "predict wrong at NaN, and the rows hold NaN",
        "rows",
        "  score(model, x) {",
        """  score(model, x) { return this.walk(model, x.map((value) => value || 0)); },
  predict(m, x) { return m.objective === "binary" ? this.sigmoid(this.walk(m, x)) : this.walk(m, x); },
  walk(model, x) {""",
    ),
    memoised("the last result kept by row, not by model", "state.row === x.join()", "state.row = x.join()"),
    memoised(
        "the last result kept by the row's identity",
        "state.model === model && state.row === x",
        "state.model = model; state.row = x",
    ),
    in_ours(
        "one list of classes used for every answer",
        "multiclass",
        "new Array(model.n_classes).fill(0)",
        "(model.sums ??= new Array(model.n_classes)).fill(0)",
    ),
    in_load("load drops the objective", "return { trees: m.trees };", LINKED),
    in_load("load spoils one leaf", "const t = m.trees[7]; t[t.length - 3] += 1; return m;", LINKED),
    in_load("load forgets to return", "", LINKED),
    in_load("load never finishes", "await new Promise(() => {});", LINKED),
    in_load("load throws", "return m.jsno();", LINKED),
    in_load("predict throws", "return m;", "this.sigmod(this.score(m, x))"),
    in_load("predict has no link", "return m;"),
    with_nan_in("NaN sent left, and the rows hold NaN", "rows", COMPARISON, "!(x[tree[at]] > tree[at + 1])"),
    with_nan_in("NaN sent right, and the served rows hold NaN", "served_rows"),
    in_walker("an ES module with < for <=", "window.TreeWalker =", "export default", " <= ", " < "),
]

# Each breaks one thing that the manual promises for colorpoly's own walker.
BROKEN_PROMISES = [
    in_ours(
        "null read as zero", "missing", "if (value === null) return NaN;", "if (value === null) return 0;"
    ),
    in_ours(
        "named rows read in key order",
        "simple",
        "model.feature_names.map((name) => byName.get(name))",
        "[...byName.values()]",
    ),
    in_ours("typed arrays taken for objects", "simple", " && !ArrayBuffer.isView(features)", ""),
    in_ours(
        "only a Float64Array accepted",
        "simple",
        "!ArrayBuffer.isView(features)",
        "!(features instanceof Float64Array)",
    ),
    in_ours(
        "a long row accepted", "simple", "row.length !== model.n_features", "row.length < model.n_features"
    ),
    in_ours(
        "a short row accepted", "simple", "row.length !== model.n_features", "row.length > model.n_features"
    ),
    in_ours(
        "an absent key read as missing",
        "simple",
        "byName.get(name)",
        "(byName.has(name) ? byName.get(name) : null)",
    ),
    in_ours("undefined read as missing", "simple", "value === null", "value == null"),
    in_ours("text read as a number", "simple", 'typeof value === "boolean"', 'typeof value === "string"'),
    in_ours(
        "an unseen category read as the first", "categorical", "code < 0 ? NaN : code", "Math.max(code, 0)"
    ),
    in_ours("category names read only in objects", "categorical", "if (names && ", "if (keyed && names && "),
    in_ours(
        "a code in an object read as a name",
        "categorical",
        '(keyed && typeof names[0] === "number")',
        "keyed",
    ),
    in_ours(
        "a numbered category read as a code", "numbered", '(keyed && typeof names[0] === "number")', "false"
    ),
    in_ours("a code in a list read as a name", "numbered", "(keyed && typeof names[0]", "(typeof names[0]"),
    in_ours(
        "predict reads only lists",
        "simple",
        "const raw = score(model, features);",
        "const raw = score(model, Object.values(features));",
    ),
    in_ours(
        "require gives score for predict",
        "simple",
        "exports = { load, score, predict,",
        "exports = { load, score, predict: score,",
    ),
    in_ours("require needs a window", "simple", "globalThis.TreeWalker", "window.TreeWalker"),
    in_ours("a hole in a list is scored", "simple", "Array.from(row, (value", "row.map((value"),
    in_ours("require gives nothing", "simple", "module.exports = {", "module.exprots = {"),
    in_ours(
        "import sets no global",
        "simple",
        "(function () {",
        "const root = this; (function () {",
        "globalThis.TreeWalker",
        "(root ?? {}).TreeWalker",
    ),
    in_ours("load takes only text", "simple", "fetch(url)", "fetch(url.trim())"),
    in_ours(
        "only a loaded model scores",
        "simple",
        "response.json()",
        "{ ...(await response.json()), ready: true }",
        "const x = readRow",
        "if (!model.ready) return 0; const x = readRow",
    ),
    in_ours("no predict", "simple", "TreeWalker = { load, score, predict,", "TreeWalker = { load, score,"),
    in_ours(
        "a list read as a category's name", "categorical", "names && isName", "names && value !== undefined"
    ),
    in_ours(
        "classify guesses without labels", "binary", "if (!model.classes) throw", "if (!model.classes) return"
    ),
    in_module("the module alone sends ties right", "binary", "<= nodes[at + 1]", "< nodes[at + 1]"),
    in_module(
        "the module sets a global", "binary", "export {", "globalThis.TreeWalker = { score }; export {"
    ),
    in_module("the module has only a default export", "binary", "export {", "export default {"),
    in_module("the module lacks classify", "binary", "predict, classify,", "predict,"),
    in_module("classify swaps two classes", "binary", "? 1 : 0]", "? 0 : 1]", labelled=True),
    in_module(
        "classify gives the least likely class",
        "multiclass",
        "max(...chances",
        "min(...chances",
        labelled=True,
    ),
    in_module(
        "classify gives a number",
        "multiclass",
        "return model.classes[chances.in",
        "return [0, 1, 2][chances.in",
        labelled=True,
    ),
]

WALKER_FAULTS = [
    *STATE_FAULTS,
    *BROKEN_PROMISES,
    in_walker("< for <=", COMPARISON, "x[tree[at]] < tree[at + 1]"),
    in_walker("an epsilon in the comparison", COMPARISON, f"{COMPARISON} + 1e-12"),
    in_walker("the row copied to a Float32Array", START, f"x = Float32Array.from(x); {START}"),
    in_walker(
        "trees copied to Float32Arrays", "of model.trees", "of model.trees.map((t) => Float32Array.from(t))"
    ),
    in_walker("the sum kept in float32", ADD, "sum = Math.fround(sum + tree[at + 1]);"),
    in_walker("trees added last to first", "of model.trees", "of [...model.trees].reverse()"),
    in_walker("only the first 32 trees", "of model.trees", "of model.trees.slice(0, 32)"),
    in_walker(
        "a depth guard set too low",
        "while (tree[at] !== -1)",
        "for (let d = 0; d < 8 && tree[at] !== -1; d++)",
    ),
    in_walker("column 0 taken for a leaf", "tree[at] !== -1", "tree[at] > 0"),
    in_walker("zero taken for missing", COMPARISON, "(x[tree[at]] || NaN) <= tree[at + 1]"),
    in_walker("the score rounded", RETURN, "return Math.round(sum * 1e8) / 1e8;"),
    in_walker("the score returned as text", RETURN, "return String(sum);"),
    in_walker("the link applied inside score", RETURN, "return this.sigmoid(sum);"),
    in_walker("the sum never reset", START, "", "window.", "let sum = 0; window."),
    in_walker("the caller's row changed", RETURN, f"x.length = 0; {RETURN}"),
    in_walker("a loop that never ends", EACH_TREE, "for (let t = 0, tree = model.trees[0]; t < 1; ) {"),
    in_walker("it yields to the DOM's own TreeWalker", "window.TreeWalker =", "window.TreeWalker ??="),
    in_walker("a syntax error from a bad merge", START, f"<<<<<<< HEAD\n{START}"),
    in_walker("the sigmoid's sign wrong", SIGMOID, "1 / (1 + Math.exp(x))", bases=("foreign binary",)),
    in_walker(
        "load packs trees as float32",
        FETCH,
        "({ trees: (await (await fetch(url)).json()).trees.map((t) => Float32Array.from(t)) })",
    ),
    in_walker(
        "a cache shared between heads",
        "plainScore(model.trees,",
        "plainScore((score.trees ??= model.trees),",
        bases=("trained",),
    ),
    in_walker("column numbers in one byte", "x[feature]", "x[feature & 255]", bases=("trained",)),
    in_ours("NaN sent right, not counted as zero", "simple", "value === value ? value : 0", "value"),
    in_ours("tiny inputs not zeroed", "zero", "1.0000000180025095e-35", "0"),
    in_ours("categories rounded, not cut", "categorical", "Math.trunc(value)", "Math.round(value)"),
    in_ours("category bits wrap at 32", "categorical", "Math.trunc(value)", "Math.trunc(value) % 32"),
    in_ours(
        "classes laid out in blocks",
        "multiclass",
        "t % sums.length",
        "Math.floor(t * sums.length / model.forest.length)",
    ),
    in_ours("predict forgets the average", "forest", "sum / iterations", "sum"),
]
