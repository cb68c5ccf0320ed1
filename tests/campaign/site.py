"""A sound folder on disk, ready to have one change planted in it."""

import gzip
import hashlib
import json
import shutil
import tempfile
from contextlib import ExitStack, chdir
from functools import cache
from pathlib import Path

import brotli
import numpy as np

import audit
from colorpoly.export import export_head
from colorpoly.release import write_release
from colorpoly.sessions import read_sessions, select_usable
from tests.campaign import foreign, models
from tests.campaign.pipeline import Pipeline
from tests.support.machine import FIXTURES

train = cache(models.train)


@cache
def exported(flavour, seed):
    return export_head("model", train(flavour, seed).model_to_string())


class Site(ExitStack):
    """`base` is an origin and a flavour, as in "ours binary", or the name of what is audited, as in "folds".

    The flavour "simple" is binary or regression.
    The origin is "ours", "foreign", or "lone" for one that has only its booster until `subject` is set.
    "other" starts empty, for another library's model.
    """

    def __init__(self, base, seed=0):
        super().__init__()
        self.root = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.folder, self.options, self.seed = self.root / "models-js", {}, seed
        self.random = np.random.default_rng(seed)
        self.origin, _, flavour = base.partition(" ")
        self.flavour = ("binary", "regression")[seed % 2] if flavour == "simple" else flavour
        self.head, self.subject = "model", None
        if self.origin == "trained":
            shutil.copytree(FIXTURES, self.root, dirs_exist_ok=True)
            self.head = ("gender", "age", "mood")[seed % 3]
        elif self.origin == "folds":
            self.sessions = read_sessions(shutil.copy(FIXTURES / "sessions.json", self.root))
            self.usable = select_usable(self.sessions, min_age=6, max_age=68, keep_repeats=False).rows
            self.pipeline = Pipeline(self.sessions)
            self.folds = self.pipeline.folds(self.usable, self.random)
        elif self.origin == "ours":
            write_release(self.folder, [exported(self.flavour, seed)])
        elif self.origin in ("encoder", "tables", "script", "other"):
            return
        elif self.origin == "lone":
            self.model = train(self.flavour, seed, trees=12)
            self.options["boosters"] = self.root / "model.txt"
            self.model.save_model(self.root / "model.txt")
        else:
            self.folder.mkdir()
            self.write(self.trees, json.dumps(foreign.export(train(self.flavour, seed))))
            self.write("tree_walker.js", foreign.WALKER)
            self.options["boosters"] = {"model": self.root / "model.txt"}
            train(self.flavour, seed).save_model(self.root / "model.txt")
        self.booster = (
            self.root / "model.txt" if self.options else self.folder / f"evidence/{self.head}_model.txt"
        )

    @property
    def trees(self):
        return f"{self.head}_trees.json"

    def add_model(self, name):
        """To another exporter's folder, with the same columns."""
        booster = train(self.flavour, self.seed + 2)
        self.write(f"{name}_trees.json", json.dumps(foreign.export(booster)))
        self.options["boosters"][name] = self.root / f"{name}.txt"
        booster.save_model(self.root / f"{name}.txt")

    def label(self, labels=("ant", "bee", "cat")):
        self.edit(self.trees, lambda model: model.update(classes=labels[: model.get("n_classes", 2)]))

    def choose(self, items):
        return items[self.random.integers(len(items))]

    def read(self, name):
        return json.loads((self.folder / name).read_bytes())

    def write(self, name, content):
        """The manifest follows, as if the exporter had made the change: no hash may be what catches it."""
        content = content.encode() if isinstance(content, str) else content
        (self.folder / name).write_bytes(content)
        if name != "manifest.json" and (self.folder / "manifest.json").exists():
            manifest = self.read("manifest.json")
            manifest["files"][name] = hashlib.sha256(content).hexdigest()
            if name == self.trees and content.endswith(b"}"):
                model = json.loads(content)
                entry = manifest["heads"][self.head]
                entry |= {key: model[key] for key in entry.keys() & model.keys() - {"trees"}}
            self.write("manifest.json", json.dumps(manifest))

    def compress(self, name):
        content = (self.folder / name).read_bytes()
        (self.folder / f"{name}.gz").write_bytes(gzip.compress(content))
        (self.folder / f"{name}.br").write_bytes(brotli.compress(content, quality=4))

    def edit(self, name, change):
        document = self.read(name)
        change(document)
        self.write(name, json.dumps(document))

    def edit_walker(self, *pairs, name="tree_walker.js"):
        source = (self.folder / name).read_text()
        for old, new in zip(pairs[::2], pairs[1::2], strict=True):
            if old not in source:
                raise LookupError(f"the walker no longer has {old!r}")
            source = source.replace(old, new)
        self.write(name, source)

    def edit_grids(self, change, names=("bucket_scores.npz", "bucket_scores.json")):
        with np.load(self.folder / "bucket_scores.npz") as archive:
            arrays = dict(archive)
        change(arrays)
        if "bucket_scores.npz" in names:
            np.savez(self.root / "grids.npz", **arrays)
            self.write("bucket_scores.npz", (self.root / "grids.npz").read_bytes())
        if "bucket_scores.json" in names:
            flat = {
                name: np.ravel(array).tolist() if np.ndim(array) else float(array)
                for name, array in arrays.items()
            }
            self.write("bucket_scores.json", json.dumps(flat))

    def audit(self, **options):
        if self.origin == "encoder":
            return audit.check_encoder(self.subject, **self.options | options)
        if self.origin == "tables":
            return audit.check_data(*self.subject, **self.options | options)
        if self.origin == "script":
            with chdir(self.root):
                return audit.check_script(self.subject, **self.options | options)
        if self.origin == "versions":
            return audit.diff(*self.subject, **self.options | options)
        if self.origin != "folds":
            return audit.check(
                self.subject if self.origin in ("lone", "other") else self.folder, **self.options | options
            )
        (self.root / "folds.json").write_text(json.dumps({"format_version": 1, "folds": self.folds}))
        return audit.check_folds(self.root / "folds.json", self.root / "sessions.json")
