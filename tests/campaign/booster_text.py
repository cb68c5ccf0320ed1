"""Models that no training run would give, written as LightGBM text."""


def booster_text(trees, n_features, objective="regression"):
    """LightGBM's text for hand-made trees. A split is (feature, threshold, left, right[, decision_type])."""
    header = {
        "version": "v4",
        "num_class": 1,
        "num_tree_per_iteration": 1,
        "label_index": 0,
        "max_feature_idx": n_features - 1,
        "objective": objective,
        "feature_names": " ".join(f"f{column}" for column in range(n_features)),
        "feature_infos": " ".join(["[-9:9]"] * n_features),
    }
    blocks = [f"Tree={index}\n{_lines(_tree_fields(tree))}\n\n" for index, tree in enumerate(trees)]
    return f"tree\n{_lines(header)}\n{''.join(blocks)}end of trees\n"


def _lines(fields):
    return "".join(f"{key}={value}\n" for key, value in fields.items())


def _tree_fields(tree):
    splits, leaves, words, bounds = [tree] if isinstance(tree, tuple) else [], [], [], [0]
    if not splits:
        leaves.append(tree)
    rows = []
    for feature, threshold, left, right, *decision in splits:
        children = []
        for child in (left, right):
            (splits if isinstance(child, tuple) else leaves).append(child)
            children.append(len(splits) - 1 if isinstance(child, tuple) else -len(leaves))
        if isinstance(threshold, frozenset):
            words.append(sum(1 << code for code in threshold))
            bounds.append(len(words))
            threshold, decision = len(words) - 1, [1]
        rows.append((feature, threshold, *(decision or [2]), *children))
    keys = ("split_feature", "threshold", "decision_type", "left_child", "right_child")
    lists = {key: [row[at] for row in rows] for at, key in enumerate(keys)} | {"leaf_value": leaves}
    lists |= {"leaf_count": [1] * len(leaves)}
    lists |= {"cat_boundaries": bounds, "cat_threshold": words} if words else {}
    return {"num_leaves": len(leaves), "num_cat": len(words)} | {
        k: " ".join(map(repr, v)) for k, v in lists.items()
    }
