"""What goes wrong in a release's manifest and grids, and in the code that computes its features."""

import json
import shutil
from contextlib import chdir
from unittest import mock

import numpy as np
import pandas as pd

from audit.checks.survey import under_test as subject
from colorpoly.buckets import deltas
from colorpoly.export import export_head
from colorpoly.release import write_release
from colorpoly.sessions import simulate_rows
from colorpoly.training import Settings, load_training_data, train_release
from tests.campaign.change import Change
from tests.campaign.models import TOWNS, draw_rows, labelled_rows
from tests.campaign.pipeline import GRIDS
from tests.campaign.site import exported, train

TRAINED, OURS = ("trained",), ("ours simple", "trained")


def in_manifest(name, change):
    return Change(
        name, TRAINED, lambda site: site.edit("manifest.json", lambda manifest: change(site, manifest))
    )


def in_grid(name, change, **where):
    def plant(site):
        grid = site.choose(GRIDS)
        site.edit_grids(lambda arrays: arrays.update({grid: change(site, grid, arrays[grid])}), **where)

    return Change(name, TRAINED, plant)


def in_code(name, module, attribute, change):
    """`change` gets the seed and the sound function or constant, and gives the faulty one."""

    def plant(site):
        site.enter_context(
            mock.patch.object(module, attribute, change(site.seed, getattr(module, attribute)))
        )

    return Change(name, TRAINED, plant)


def inflate_score(site, manifest):
    scores = manifest["training"]["heads"][site.head]["scores"]
    metric = site.choose(list(scores))
    scores[metric]["value"] += -0.01 if metric == "mae" else 0.01


def narrow_interval(site, manifest):
    score = site.choose(list(manifest["training"]["heads"][site.head]["scores"].values()))
    score.update(low=score["value"] - 1e-3, high=score["value"] + 1e-3)


def one_folds_grid(site, name, _):
    (path,) = site.root.glob("folds-*.json")
    folds = [
        fold for fold in json.loads(path.read_text())["folds"] if name in fold["grids"] and fold["scored"]
    ]
    return np.reshape(site.choose(folds)["grids"][name], (8, 8, 8))


def relabel_session(site):
    rows = json.loads((site.root / "sessions.json").read_text())
    row = site.choose([row for row in rows if row[5] in "gj"])
    row[5] = "g" if row[5] == "j" else "j"
    (site.root / "sessions.json").write_text(json.dumps(rows))


def ship_pass_one(site):
    head = export_head(site.head, (site.folder / f"evidence/{site.head}_pass_one.txt").read_text())
    for name, content in head.files().items():
        site.write(name, content)


def scaled_column(seed, extract):
    return lambda sessions: extract(sessions) * np.where(np.arange(474) == 6 + 12 * seed % 30, 360, 1)


def serve_other_units(site):
    rows = site.random.normal(size=(300, 12))
    np.save(site.root / "trained.npy", rows)
    np.save(site.root / "served.npy", rows * np.where(np.arange(12) == site.seed % 6, 1.05, 1))
    site.options |= {
        "rows": {"model": site.root / "trained.npy"},
        "served_rows": {"model": site.root / "served.npy"},
    }


def reweighted(change):
    def faulty(seed, sound):
        def weights(colours):
            buckets, shares = sound(colours)
            return buckets, change(shares, seed)

        return weights

    return faulty


def rewrite(name, change):
    """Behind the manifest's back."""
    return lambda site: (site.folder / name(site)).write_bytes(
        change((site.folder / name(site)).read_bytes())
    )


def cut_booster(site):
    text = site.booster.read_text()
    site.booster.write_text(text[: site.random.integers(1, text.index("end of trees"))])


def edit_folds_file(site):
    (path,) = site.root.glob("folds-*.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"note": site.seed}))


def limited(name, bases, setting):
    def plant(site):
        (site.root / "pyproject.toml").write_text(f"[tool.colorpoly.audit]\n{setting}\n")
        site.enter_context(chdir(site.root))

    return Change(name, bases, plant)


def reorder_baseline_columns(site):
    site.options["baseline"] = old = shutil.copytree(site.folder, site.root / "old")
    model = site.read(site.trees)
    (old / site.trees).write_text(json.dumps(model | {"feature_names": model["feature_names"][::-1]}))


def stale_copy(site):
    current = (site.folder / site.trees).read_bytes()
    (site.folder / site.trees).write_bytes(current.replace(b"1", b"2", 1))
    site.compress(site.trees)
    (site.folder / site.trees).write_bytes(current)
    (site.folder / f"{site.trees}{('.br', '.gz')[site.seed % 2]}").unlink()


def baseline_of(flavour):
    def plant(site):
        site.options["baseline"] = site.root / "old"
        write_release(site.root / "old", [exported(flavour, site.seed)])

    return plant


def one_more_child(site):
    rows = [[f"child {at}", *row[1:]] for at, row in enumerate(simulate_rows(151, site.seed, unusable=0))]
    for folder, count in ((site.root / "old", 150), (site.folder, 151)):
        (site.root / "sessions.json").write_text(json.dumps(rows[:count]))
        train_release(load_training_data(site.root / "sessions.json"), folder, Settings(trees=2), force=True)
    site.options["baseline"] = site.root / "old"


def serve_misspelt_towns(site):
    header = ",".join(f"x{column}" for column in range(12))
    misspell = (lambda town: f"{town} ", str.upper)[site.seed % 2]
    for option, towns in (("rows", TOWNS), ("served_rows", map(misspell, TOWNS))):
        site.options[option] = {"model": site.root / f"{option}.csv"}
        (site.root / f"{option}.csv").write_text("\n".join([header, *(town + ",1" * 11 for town in towns)]))


def relabel_since_baseline(site):
    site.label()
    site.options["baseline"] = shutil.copytree(site.folder, site.root / "old")
    site.label(("bee", "ant", "cat"))


def undertrain_since_baseline(site):
    site.options["baseline"] = shutil.copytree(site.folder, site.root / "old")
    write_release(
        site.folder, [export_head("model", train(site.flavour, site.seed, trees=3).model_to_string())]
    )
    site.options["rows"], site.options["target"] = labelled_rows(
        site.flavour, np.random.default_rng([site.seed, 1])
    )


def with_users_rows(name, plant):
    """`plant` gets the site, and a table of its rows whose column y has the model's own classes."""

    def with_rows(site):
        booster = train(site.flavour, site.seed)
        rows = pd.DataFrame(draw_rows(site.flavour, 300, site.random), columns=booster.feature_name())
        plant(site, rows.assign(y=booster.predict(rows, num_threads=1).argmax(axis=1)))

    return Change(name, ("ours multiclass",), with_rows)


def rotate_labels(site, rows):
    site.label(("bee", "cat", "ant"))
    site.options = {"rows": rows.assign(y=np.array(["ant", "bee", "cat"])[rows["y"]]), "target": "y"}


def serve_upper_case(site, rows):
    site.options = {"rows": rows, "served_rows": rows.rename(columns=str.upper)}


def deploy_a_wrong_walker(site):
    site.edit_walker("<=", "<", name="tree_walker.mjs")
    site.options["boosters"] = shutil.copy(site.booster, site.root)
    shutil.rmtree(site.folder / "evidence")
    for name in ("manifest.json", "tree_walker.js"):
        (site.folder / name).unlink()


MANIFEST_FAULTS = [
    with_users_rows("labels in the wrong order for the target", rotate_labels),
    with_users_rows("served rows with their keys in upper case", serve_upper_case),
    with_users_rows(
        "rows packed into the release",
        lambda site, rows: rows.to_csv(site.folder / site.choose(["a.zip", "a.txt", "a.csv.bz2", "a.xz"])),
    ),
    Change("a wrong walker among the deployed files", ("ours simple",), deploy_a_wrong_walker),
    Change(
        "labels reordered since the last release", ("ours binary", "ours multiclass"), relabel_since_baseline
    ),
    Change("a worse model than the last release", ("ours simple",), undertrain_since_baseline),
    Change("a stale compressed copy", ("foreign simple", *OURS), stale_copy),
    Change(
        "the sessions copied into the release",
        TRAINED,
        lambda s: shutil.copy(s.root / "sessions.json", s.folder),
    ),
    Change("three outputs where the last release had one", ("ours multiclass",), baseline_of("regression")),
    Change("a link that the last release did not have", ("ours poisson",), baseline_of("regression")),
    Change("one child more than the last release", TRAINED, one_more_child),
    Change("a booster cut short", ("foreign simple",), cut_booster),
    Change("the folds file edited after training", TRAINED, edit_folds_file),
    limited("a model over its size limit", OURS, "max-bytes = 20_000"),
    limited("a score under its limit", TRAINED, "min-scores.gender.auc = 0.99"),
    Change("columns reordered since the last release", OURS, reorder_baseline_columns),
    Change(
        "a model left from an old export",
        OURS,
        lambda s: shutil.copy(s.folder / s.trees, s.folder / "old_trees.json"),
    ),
    Change("a model not uploaded", OURS, lambda site: (site.folder / site.trees).unlink()),
    Change("the walker not uploaded", OURS, lambda site: (site.folder / "tree_walker.js").unlink()),
    Change("the manifest deleted", OURS, lambda site: (site.folder / "manifest.json").unlink()),
    Change(
        "a Git LFS pointer for a model",
        OURS,
        rewrite(lambda s: s.trees, lambda _: b"version https://git-lfs.github.com/spec/v1\n"),
    ),
    Change(
        "retrained, but not exported",
        ("ours simple",),
        lambda s: train(s.flavour, s.seed + 2).save_model(s.booster),
    ),
    Change("the pass-one model shipped", TRAINED, ship_pass_one),
    Change("the sessions edited after training", TRAINED, relabel_session),
    in_manifest(
        "column names out of order", lambda site, m: m["heads"][site.head]["feature_names"].reverse()
    ),
    in_manifest("a score inflated", inflate_score),
    in_manifest("an interval narrowed", narrow_interval),
    in_manifest(
        "simulated data passed off as real", lambda _, manifest: manifest["training"].update(simulated=False)
    ),
]

GRID_FAULTS = [
    in_grid("a grid in BGR order", lambda _, __, grid: grid.transpose()),
    in_grid("a grid as float16", lambda _, __, grid: grid.astype(np.float16).astype(float)),
    in_grid("a grid with its sign flipped", lambda _, __, grid: -grid),
    in_grid("sums in place of means", lambda _, __, grid: grid * 400),
    in_grid(
        "an empty bucket's NaN",
        lambda site, _, grid: np.where(grid == site.choose(grid.ravel()), np.nan, grid),
    ),
    in_grid("one fold's grid shipped", one_folds_grid),
    in_grid("a stale bucket_scores.json", one_folds_grid, names=["bucket_scores.json"]),
    Change(
        "girly and masc exchanged",
        TRAINED,
        lambda s: s.edit_grids(lambda a: a.update(girly_grid=a["masc_grid"], masc_grid=a["girly_grid"])),
    ),
    Change(
        "pick_value rounded",
        TRAINED,
        lambda s: s.edit_grids(lambda a: a.update(pick_value=round(16 / 70, 2 + s.seed % 4))),
    ),
]

CODE_FAULTS = [
    in_code(
        "weights rounded",
        subject,
        "trilinear_weights",
        reweighted(lambda shares, seed: shares.round(3 + seed % 6)),
    ),
    in_code(
        "upper and lower weights exchanged",
        subject,
        "trilinear_weights",
        reweighted(lambda shares, _: shares[..., ::-1]),
    ),
    in_code(
        "the nearest bucket for trilinear",
        subject,
        "smooth_deltas",
        lambda *_: lambda s: deltas.discrete_deltas(s) * 32768,
    ),
    in_code(
        "centres at the wrong offset", deltas, "CENTRE_OFFSET", lambda seed, _: (0, 15, 17, 32)[seed % 4]
    ),
    in_code(
        "event values that do not cancel",
        deltas,
        "_EVENT_VALUES",
        lambda seed, values: values + (np.arange(69) == 68 - seed),
    ),
    in_code(
        "the picked colour counted as declined",
        deltas,
        "_OTHER_POSITIONS",
        lambda seed, table: np.roll(table, 1 + seed % 3, axis=0),
    ),
    in_code("a feature in other units", subject, "extract_features", scaled_column),
    Change("the serving extractor misspells categories", ("ours categorical",), serve_misspelt_towns),
    Change("the serving extractor drifts", ("ours simple",), serve_other_units),
]
