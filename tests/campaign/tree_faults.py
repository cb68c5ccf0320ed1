"""What goes wrong between a booster and its tree JSON."""

import json
import math

import numpy as np

from tests.campaign import foreign
from tests.campaign.change import SIMPLE, Change, alter, in_trees, leaves, splits, swap_children
from tests.campaign.site import train

COLUMN, VALUE, LEFT = 0, 1, 2


def every(nodes, field, change):
    return lambda site, model: alter(nodes(model), field, lambda value: change(value, site.seed))


def one(nodes, field, change):
    return lambda site, model: alter(
        [site.choose(nodes(model))], field, lambda value: change(value, site.seed)
    )


def single(value, _):
    return float(np.float32(value))


def one_ulp(value, seed):
    return math.nextafter(value, math.inf if seed // 2 % 2 else -math.inf)


def ordinary_splits(model):
    """Moving a threshold of -1e-35 down by one double mends it."""
    return [(tree, at) for tree, at in splits(model) if abs(tree[at + 1]) > 1e-30]


def exchange_columns(site, model):
    first, second = site.random.choice(6, 2, replace=False).tolist()
    alter(splits(model), COLUMN, lambda column: {first: second, second: first}.get(column, column))


def limit_depth(site, model):
    def prune(node, depth):
        if not isinstance(node, tuple):
            return node
        return (
            prune(node[2], 0) if depth == 0 else (*node[:2], *(prune(child, depth - 1) for child in node[2:]))
        )

    deepest = max(_depth(foreign.nest(tree)) for tree in model["trees"])
    model["trees"] = [foreign.flatten(prune(foreign.nest(tree), deepest - 1)) for tree in model["trees"]]


def _depth(node):
    return 1 + max(map(_depth, node[2:])) if isinstance(node, tuple) else 0


def cut_short(site):
    content = (site.folder / site.trees).read_bytes()
    site.write(site.trees, content[: site.random.integers(1, len(content) - 1)].rstrip(b"}"))


def another_run(site, model):
    model["trees"] = foreign.export(train(site.flavour, site.seed + 2))["trees"]


def extended_node(kinds, change):
    def edit(site, model):
        nodes = [
            (t, at)
            for t in model["forest"]
            for at in range(0, len(t["nodes"]), 5)
            if t["nodes"][at + 4] in kinds
        ]
        change(*site.choose(nodes))

    return edit


def flip_default(tree, at):
    tree["nodes"][at + 4] = {1: 2, 2: 1, 3: 4, 4: 3}[tree["nodes"][at + 4]]


def first_missing_splits(site, model):
    """Only the first split on its column is sure to see a missing value."""
    firsts = []
    for tree in model["forest"]:
        nodes = tree["nodes"]
        firsts += [
            (tree, at) for at in range(0, len(nodes), 5) if nodes[at + 4] and nodes[at] not in nodes[:at:5]
        ]
    flip_default(*site.choose(firsts))


def drop_category(tree, at):
    tree["sets"][tree["nodes"][at + 1]].pop()


def round_coefficient(tree, at):
    terms = tree["linear"][tree["nodes"][at + 2]]
    terms[2] = single(terms[2], 0)


def too_plain(name, flavour):
    return Change(name, (f"foreign {flavour}",), lambda site: None)


TREE_FAULTS = [
    in_trees("thresholds as float32", every(splits, VALUE, single)),
    in_trees("leaves as float32", every(leaves, VALUE, single)),
    in_trees(
        "thresholds to 6-15 digits", every(splits, VALUE, lambda v, seed: float(f"{v:.{6 + seed % 10}g}"))
    ),
    in_trees("leaves to 5-12 decimals", every(leaves, VALUE, lambda v, seed: round(v, 5 + seed % 8))),
    in_trees("thresholds at 1e-35 written as 0", every(splits, VALUE, lambda v, _: v * (abs(v) > 1e-30))),
    in_trees(
        "thresholds nudged for a < walker", every(splits, VALUE, lambda v, _: math.nextafter(v, math.inf))
    ),
    in_trees("one threshold off by one double", one(ordinary_splits, VALUE, one_ulp)),
    in_trees("one leaf off by one double", one(leaves, VALUE, one_ulp)),
    in_trees("one leaf loses its sign", one(leaves, VALUE, lambda v, _: -v)),
    in_trees("one split on the wrong column", one(splits, COLUMN, lambda column, _: (column + 1) % 12)),
    in_trees("one child index off by one", one(splits, LEFT, lambda child, _: child + 1)),
    in_trees("one split's children swapped", lambda site, model: swap_children([site.choose(splits(model))])),
    in_trees("all children swapped", lambda _, model: swap_children(splits(model))),
    in_trees("columns counted from one", every(splits, COLUMN, lambda column, _: column + 1)),
    in_trees("two columns exchanged", exchange_columns),
    in_trees("the last tree dropped", lambda _, model: model["trees"].pop()),
    in_trees("a tree lost", lambda site, model: model["trees"].pop(site.random.integers(39))),
    in_trees("a tree written twice", lambda site, model: model["trees"].append(site.choose(model["trees"]))),
    in_trees(
        "trees sorted by name",
        lambda _, m: m.update(trees=[m["trees"][i] for i in sorted(range(40), key=str)]),
    ),
    in_trees("shrinkage applied twice", every(leaves, VALUE, lambda v, _: v * 0.1)),
    in_trees(
        "a base score added", lambda _, m: alter(leaves({"trees": m["trees"][:1]}), VALUE, lambda v: v + 0.5)
    ),
    in_trees("the deepest level pruned", limit_depth),
    in_trees("another training run's trees", another_run),
    in_trees(
        "the wrong objective", lambda site, m: m.update(objective=("regression", "binary")[site.seed % 2])
    ),
    in_trees("a NaN leaf", one(leaves, VALUE, lambda *_: math.nan)),
    in_trees("a leaf written as text", one(leaves, VALUE, lambda v, _: str(v))),
    in_trees("feature names sorted", lambda _, model: model["feature_names"].sort(), ("ours simple",)),
    Change(
        "a stale n_trees", SIMPLE, lambda s: s.write(s.trees, json.dumps(s.read(s.trees) | {"n_trees": 39}))
    ),
    Change("an upload cut short", SIMPLE, cut_short),
    in_trees("one default direction flipped", first_missing_splits, ("ours missing", "ours zero")),
    in_trees("one category dropped from a set", extended_node({5}, drop_category), ("ours categorical",)),
    in_trees("category names sorted", lambda _, m: m["category_names"]["0"].sort(), ("ours categorical",)),
    in_trees("one linear coefficient as float32", extended_node({6}, round_coefficient), ("ours linear",)),
    in_trees("softmax taken for one-versus-all", lambda _, m: m.update(link="sigmoid"), ("ours multiclass",)),
    too_plain("NaN's direction ignored", "missing"),
    too_plain("zero_as_missing ignored", "zero"),
    too_plain("categories compared as numbers", "categorical"),
    too_plain("linear leaves taken as constants", "linear"),
    too_plain("classes summed together", "multiclass"),
    too_plain("a random forest not averaged", "forest"),
    too_plain("the sigmoid's slope ignored", "slope"),
    too_plain("reg_sqrt ignored", "sqrt"),
    too_plain("the log link ignored", "poisson"),
]
