"""What goes wrong in the JavaScript."""

from benchmarks.campaign.change import in_walker
from benchmarks.campaign.foreign import COMPARISON, EACH_TREE

START, ADD, RETURN = "let sum = 0;", "sum += tree[at + 1];", "return sum;"
SIGMOID = "1 / (1 + Math.exp(-x))"


def in_ours(name, flavour, *pairs):
    return in_walker(name, *pairs, bases=(f"ours {flavour}",))


WALKER_FAULTS = [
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
        "(await fetch(url)).json()",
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
    in_ours(
        "null read as zero", "missing", "if (value === null) return NaN;", "if (value === null) return 0;"
    ),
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
    in_ours(
        "named rows read in key order",
        "simple",
        "model.feature_names.map((name) => byName.get(name))",
        "[...byName.values()]",
    ),
]
