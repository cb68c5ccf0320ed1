"""What goes wrong in cross-validation loops."""

import hashlib
import json

import numpy as np

from colorpoly.training import Settings, load_training_data, train_release
from tests.campaign.change import Change
from tests.campaign.pipeline import GRIDS

FOLDS, TRAINED = ("folds",), ("trained",)


def in_a_fold(name, change):
    return Change(name, FOLDS, lambda site: change(site, site.choose(site.folds)))


def leak(count):
    def change(site, fold):
        leaked = site.random.choice(fold["scored"], count, replace=False).tolist()
        names = site.choose([GRIDS[:2], GRIDS[2:3], GRIDS[3:]])
        dtype = (np.float64, np.float32)[site.seed % 2]
        fold["grids"] |= site.pipeline.grids(fold["fit"] + leaked, names, dtype=dtype)

    return change


def swap_classes(_, fold):
    grids = fold["grids"]
    grids["girly_grid"], grids["masc_grid"] = grids["masc_grid"], grids["girly_grid"]


def off_by_one_boundary(site, fold):
    fold["fit"].append(site.choose(fold["scored"]))
    fold["grids"] = site.pipeline.grids(fold["fit"])


def inner_folds_of_all_rows(site, fold):
    for inner in site.pipeline.folds(site.usable, site.random):
        site.folds.append(inner | {"name": f"inner {inner['name']}", "parent": fold["name"]})


def renumber(position):
    def plant(site):
        for fold in site.folds:
            fold.update({side: position(site, np.array(fold[side])).tolist() for side in ("fit", "scored")})

    return plant


def retrain(site, keep_repeats=False, **settings):
    data = load_training_data(site.root / "sessions.json", keep_repeats=keep_repeats)
    return train_release(data, site.folder, Settings(trees=3 + site.seed, **settings))


def disguise_in_fold_training(site):
    honest = site.read("manifest.json")["training"]
    retrain(site, encoding="in-fold")
    claim = {"path": honest["folds"]["path"]}
    claim["sha256"] = hashlib.sha256((site.folder / claim["path"]).read_bytes()).hexdigest()
    manifest = site.read("manifest.json")
    manifest["training"]["folds"] = claim
    manifest["training"]["settings"]["encoding"] = "cross-fit"
    site.write("manifest.json", json.dumps(manifest))


FOLD_FAULTS = [
    in_a_fold("one row leaked into a grid", leak(1)),
    in_a_fold("twenty rows leaked into a grid", leak(20)),
    in_a_fold(
        "grids built before the split", lambda site, fold: fold.update(grids=site.pipeline.grids(site.usable))
    ),
    in_a_fold(
        "the target centred before the split",
        lambda s, f: f.update(grids=s.pipeline.grids(f["fit"], centre_on=s.usable)),
    ),
    in_a_fold(
        "grids built from the scored side",
        lambda site, fold: fold.update(grids=site.pipeline.grids(fold["scored"])),
    ),
    in_a_fold(
        "another fold's grids reused", lambda s, f: f.update(grids=s.folds[s.folds.index(f) - 1]["grids"])
    ),
    in_a_fold("classes coded the other way", swap_classes),
    in_a_fold("a slice that overlaps by one row", off_by_one_boundary),
    in_a_fold("inner folds drawn before the hold-out", inner_folds_of_all_rows),
    Change(
        "positions counted after filtering",
        FOLDS,
        renumber(lambda site, rows: np.searchsorted(site.usable, rows)),
    ),
    Change("positions counted from one", FOLDS, renumber(lambda _, rows: rows + 1)),
    Change("repeats left in", TRAINED, lambda site: retrain(site, keep_repeats=True)),
    Change("in-fold encoding", TRAINED, lambda site: retrain(site, encoding="in-fold")),
    Change("in-fold encoding, recorded as cross-fitted", TRAINED, disguise_in_fold_training),
]
