"""Someone else's exporter and walker: the obvious ones, which are right for simple models only."""

WALKER = """window.TreeWalker = {
  load: async (url) => (await fetch(url)).json(),
  sigmoid: (x) => 1 / (1 + Math.exp(-x)),
  score(model, x) {
    let sum = 0;
    for (const tree of model.trees) {
      let at = 0;
      while (tree[at] !== -1) at = 4 * (x[tree[at]] <= tree[at + 1] ? tree[at + 2] : tree[at + 3]);
      sum += tree[at + 1];
    }
    return sum;
  },
};
"""
COMPARISON = "x[tree[at]] <= tree[at + 1]"
FETCH = "(await fetch(url)).json()"
EACH_TREE = "for (const tree of model.trees) {"


def export(booster):
    dump = booster.dump_model()
    trees = [flatten(_nested(info["tree_structure"])) for info in dump["tree_info"]]
    model = {"objective": "binary" if dump["objective"].startswith("binary") else "regression"}
    return recount(model | {"n_features": dump["max_feature_idx"] + 1, "trees": trees})


def _nested(node):
    if "split_feature" not in node:
        return node["leaf_value"]
    threshold = float(str(node["threshold"]).partition("||")[0])
    return node["split_feature"], threshold, _nested(node["left_child"]), _nested(node["right_child"])


def flatten(node, flat=None):
    """A tree is a leaf's value, or (feature, threshold, left, right). Nodes are numbered depth first."""
    flat = [] if flat is None else flat
    at = len(flat)
    if not isinstance(node, tuple):
        flat += [-1, node, 0, 0]
        return flat
    flat += [node[0], node[1], at // 4 + 1, 0]
    flat[at + 3] = len(flatten(node[2], flat)) // 4
    return flatten(node[3], flat)


def nest(flat, node=0):
    feature, value, left, right = flat[4 * node : 4 * node + 4]
    return value if feature < 0 else (feature, value, nest(flat, left), nest(flat, right))


def recount(model):
    model.update(n_trees=len(model["trees"]), n_nodes=sum(map(len, model["trees"])) // 4)
    return model
