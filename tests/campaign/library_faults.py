"""Faults and harmless changes in what ships for XGBoost, scikit-learn and CatBoost."""

import numpy as np
import onnx
from sklearn.linear_model import Ridge

from tests.campaign import libraries
from tests.campaign.change import Change

BASES = ("other",)
# For each library, models that its converter gets right.
SOUND = {
    "XGBoost": ("Regression", "With NaN", "Several classes", "`count:poisson`"),
    "scikit-learn": (
        "Forest, binary",
        "Boosting, regression",
        "Forest, several classes",
        "Boosting, several classes",
    ),
    "CatBoost": ("Regression", "With NaN", "Several classes", "With NaN as the largest"),
}


def _choose(site, library, titles=None):
    titles = titles or SOUND[library]
    title = titles[site.seed % len(titles)]
    site.model = site.options["model"] = libraries.fitted(library, title, site.seed)
    return title


def in_onnx(library, name, change=None, titles=None):
    """`change` gets the site, and the ensemble's attributes by name."""

    def plant(site):
        title = _choose(site, library, titles)
        site.subject = libraries.to_onnx(site.model, site.root)
        site.options["rows"] = libraries.rows_for(title, 5).astype(np.float32)
        if change:
            model = onnx.load(site.subject)
            node = next(node for node in model.graph.node if node.op_type.startswith("Tree"))
            change(site, {attribute.name: attribute for attribute in node.attribute})
            onnx.save(model, site.subject)

    return Change(f"{library}: {name}", BASES, plant)


def in_function(library, name, change, titles=None, **options):
    """`change` gets the site, the library's own prediction and the rows."""

    def plant(site):
        _choose(site, library, titles)
        predict = libraries.predictor(site.model)
        site.subject = lambda rows: change(site, predict, rows)
        site.options |= options

    return Change(f"{library}: {name}", BASES, plant)


def _root(site, attributes):
    """A root, which every input reaches."""
    is_root = np.array(attributes["nodes_nodeids"].ints) == 0
    return site.choose(
        np.flatnonzero(is_root & (np.array(attributes["nodes_modes"].strings) != b"LEAF")).tolist()
    )


def move_a_threshold(site, attributes):
    attributes["nodes_values"].floats[_root(site, attributes)] += 1e-4


def split_on_another_column(site, attributes):
    columns, at = attributes["nodes_featureids"].ints, _root(site, attributes)
    columns[at] = (columns[at] + 1) % libraries.N_COLUMNS


def turn_nan(site, attributes):
    tracks = attributes["nodes_missing_value_tracks_true"].ints
    tracks[:] = [1 - track for track in tracks]


def scale_the_leaves(_, attributes):
    weights = next(value for name, value in attributes.items() if name.endswith("_weights")).floats
    weights[:] = [weight * 1.0001 for weight in weights]


def move_the_base(_, attributes):
    attributes["base_values"].floats[0] += 1e-3


def ties_go_left(_, attributes):
    modes = attributes["nodes_modes"].strings
    modes[:] = [b"BRANCH_LEQ" if mode == b"BRANCH_LT" else mode for mode in modes]


def _nudge(_, predict, rows):
    return predict(rows + np.where(np.arange(rows.shape[1]) == 2, 1e-4, 0))


def _in_doubles(site):
    """m2cgen's code compares doubles, where the library compares float32."""
    _choose(site, "XGBoost", ("Regression", "Binary"))
    site.subject = libraries.to_script(site.model, site.root)


def _doubles_with_strict(site):
    _in_doubles(site)
    site.options["strict"] = True


def _linear(change):
    def plant(site):
        rows = libraries.draw(100, site.seed)
        model = site.options["model"] = Ridge().fit(rows, libraries.targets(rows, 0)["number"])
        site.subject, site.options["rows"] = lambda given: model.predict(change(given, rows)), rows

    return plant


def _every_tree(site):
    _choose(site, "XGBoost", ("Early stopping",))
    site.subject = lambda rows: site.model.get_booster().inplace_predict(rows)


WITH_NAN = {
    "XGBoost": ("With NaN",),
    "scikit-learn": ("Histogram, binary, with NaN",),
    "CatBoost": ("With NaN",),
}
WITH_BASE = {
    "XGBoost": ("Regression", "Binary"),
    "scikit-learn": ("Boosting, binary",),
    "CatBoost": ("Regression",),
}
LIBRARY_FAULTS = [
    *(
        change
        for library in SOUND
        for change in (
            in_onnx(library, "a threshold moved by 1e-4", move_a_threshold),
            in_onnx(library, "a split on another column", split_on_another_column),
            in_onnx(library, "leaves larger by 1e-4", scale_the_leaves),
            in_onnx(library, "NaN turned", turn_nan, WITH_NAN[library]),
            in_onnx(library, "the base score moved", move_the_base, WITH_BASE[library]),
            in_function(library, "a function with a column moved by 1e-4", _nudge),
            in_function(
                library,
                "a function that fills NaN",
                lambda _, predict, rows: predict(np.nan_to_num(rows)),
                WITH_NAN[library],
            ),
        )
    ),
    in_onnx("XGBoost", "ties go left", ties_go_left),
    Change("XGBoost: the best iteration ignored", BASES, _every_tree),
    Change("XGBoost: doubles not rounded, with --strict", BASES, _doubles_with_strict),
    Change(
        "no trees: inputs clipped to the rows' range",
        BASES,
        _linear(lambda given, rows: given.clip(rows.min(), rows.max())),
    ),
]
HARMLESS_IN_LIBRARIES = [
    *(in_onnx(library, "its converter's ONNX") for library in SOUND),
    *(in_function(library, "its own predict", lambda _, predict, rows: predict(rows)) for library in SOUND),
    Change("XGBoost: m2cgen's script", BASES, _in_doubles),
    Change("no trees: its own predict", BASES, _linear(lambda given, _: given)),
]
