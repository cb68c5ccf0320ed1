import errno
import io
import json
import os
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest

import audit
from audit.checks.survey.grid_files import read_grids_npz
from audit.errors import Unreadable
from audit.io.source import Source
from audit.io.workspace import Workspace
from audit.models.lightgbm.adapter import LightGBMModel
from audit.models.lightgbm.oracle import Oracle
from colorpoly.errors import InputError
from colorpoly.export import export_models
from tests.campaign.booster_text import booster_text
from tests.campaign.site import Site, train
from tests.support.helpers import failures, foreign_folder, result

TREES = [(0, 0.5, 1.0, 2.0)]
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"
STATIC = ["schema", "structure.trees", "manifest"]


def model(tree, **more):
    return json.dumps({"objective": "regression", "n_features": 2, "trees": [tree]} | more).encode()


LEAF = [-1, 1.0, 0, 0]
TREE_FILES = [
    (b"", "schema.strict", "is empty"),
    (b"\x89PNG\xff\xfe", "schema.strict", "not UTF-8"),
    (model(LEAF).decode().encode("utf-16"), "schema.strict", "not UTF-8"),
    (LFS, "schema.strict", "git lfs pull"),
    (model(LEAF)[:-5], "schema.strict", "cut short"),
    (b"<html>404</html>", "schema.strict", "is not JSON"),
    (model([-1, float("inf"), 0, 0]), "schema.strict", "holds Infinity"),
    (model(LEAF)[:-1] + b', "trees": []}', "schema.strict", "repeats the key 'trees'"),
    (b"[" + b"9" * 5000 + b"]", "schema.strict", "thousands of digits"),
    (b"[]", "schema.valid", 'must be of type "object"'),
    (model([-1, "1", 0, 0]), "schema.valid", "trees[0][1] must be"),
    (model([-1, True, 0, 0]), "schema.valid", "trees[0][1] must be"),
    (model([-1, None, 0, 0]), "schema.valid", "trees[0][1] must be"),
    (model(LEAF, trees=[]), "schema.valid", "at least 1"),
    (model(LEAF, objective=7), "schema.valid", "objective must be one of"),
    (model(LEAF).replace(b"1.0", b"1e999"), "structure.trees", "too large for a double"),
    (model([*LEAF, 0]), "structure.trees", "a node takes 4"),
    (model([0, 0.5, 0, 1, *LEAF]), "structure.trees", "a cycle"),
    (model([0, 0.5, 1, 1, *LEAF]), "structure.trees", "shared node"),
    (model([*LEAF, *LEAF]), "structure.trees", "orphan"),
    (model([*LEAF, 0, 0.5, 1, 2, *LEAF]), "structure.trees", "cut off from the root"),
    (model([0, 0.5, 1, 3, *LEAF, *LEAF]), "structure.trees", "not in its tree"),
    (model([0.5, 0.5, 1, 2, *LEAF, *LEAF]), "structure.trees", "not a whole number"),
    (model([2, 0.5, 1, 2, *LEAF, *LEAF]), "structure.trees", "counted from one"),
    (model([-2, 1.0, 0, 0]), "structure.trees", "negative column"),
    (model(LEAF, n_nodes=2), "structure.trees", "n_nodes is 2"),
]


@pytest.mark.parametrize(("content", "rule", "said"), TREE_FILES, ids=[case[2] for case in TREE_FILES])
def test_a_bad_tree_file_gives_one_finding(tmp_path, content, rule, said):
    (tmp_path / "m_trees.json").write_bytes(content)
    report = audit.check(tmp_path, select=STATIC)
    (finding,) = failures(report)
    assert result(report, rule).findings == [finding]
    assert said in finding.message


def test_rules_that_need_a_damaged_file_do_not_run_and_it_fails_whichever_are_selected(tmp_path):
    options = foreign_folder(tmp_path, TREES)
    (tmp_path / "m_trees.json").write_text("{")
    report = audit.check(tmp_path, **options)
    assert len(failures(report)) == 1
    assert {result(report, rule).status for rule in ("parity.equivalence", "replay.leaves")} == {"not_run"}
    for selected in ("parity", "replay", "structure"):
        assert result(
            audit.check(tmp_path, select=[selected], **options), "schema.strict"
        ).findings == failures(report)


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda path: path.symlink_to(path.parent.parent / "outside.json"), "outside the folder"),
        (lambda path: path.symlink_to(path), "cannot be read"),
        (os.mkfifo, "not a regular file"),
        (lambda path: path.mkdir(), "not a regular file"),
    ],
)
def test_what_is_no_ordinary_file_is_refused_unread(tmp_path, make, said):
    (tmp_path / "outside.json").write_bytes(model(LEAF))
    (tmp_path / "folder").mkdir()
    make(tmp_path / "folder/m_trees.json")
    (finding,) = failures(audit.check(tmp_path / "folder", select=STATIC))
    assert said in finding.message


@pytest.mark.parametrize("name", ["../secret", "/etc/hostname", "a\0b"])
def test_a_manifest_cannot_send_the_gate_outside_the_folder(name):
    with Site("ours binary") as site:
        site.edit("manifest.json", lambda manifest: manifest["files"].update({name: "0" * 64}))
        report = site.audit(select=["manifest.hashes"])
    assert failures(report)[0].cause == "outside the folder"
    assert name not in [file.name for file in report.files]


def test_line_ends_rewritten_in_our_release_are_named():
    with Site("ours binary") as site:
        site.booster.write_bytes(site.booster.read_bytes().replace(b"\n", b"\r\n"))
        assert failures(site.audit(select=["manifest.hashes"]))[0].cause == "line ends changed"


def same_length(pattern, replacement):
    return lambda text: re.sub(pattern, replacement, text, count=1)


BOOSTER_DAMAGE = {
    "empty": lambda text: "",
    "pointer": lambda text: LFS.decode(),
    "cut in the header": lambda text: text[:60],
    "cut among the trees": lambda text: text[: len(text) // 2],
    "cut in the parameters": lambda text: text[: text.index("[num_leaves")],
    "tree_sizes too long": same_length("tree_sizes=", "tree_sizes=99 "),
    "tree_sizes one short": same_length(r"(tree_sizes=.*) \d+", r"\1"),
    "a non-number": same_length(r"threshold=..", "threshold=x."),
    "a child that is the root": same_length(r"left_child=\d", "left_child=0"),
    "a column out of range": same_length(r"split_feature=\d \d", "split_feature=999"),
}


@pytest.mark.parametrize("damage", BOOSTER_DAMAGE)
def test_a_booster_that_would_crash_hang_or_fool_lightgbm_is_refused_by_both_halves(tmp_path, damage):
    options = foreign_folder(tmp_path, TREES)
    (tmp_path / "m.txt").write_text(BOOSTER_DAMAGE[damage](train("binary", 0).model_to_string()))
    report = audit.check(tmp_path, select=["structure", "parity"], **options)
    assert failures(report) == result(report, "structure.booster").findings != []
    with pytest.raises(InputError):
        export_models({"m": tmp_path / "m.txt"}, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_crash_in_lightgbm_is_one_boosters_fault_and_spares_the_others(tmp_path):
    text = train("binary", 0).model_to_string()
    (tmp_path / "sound").write_text(booster_text(TREES, 2))
    (tmp_path / "cut").write_text(text[: len(text) // 2])
    sound, cut = (Source(name, tmp_path / name, "structure.booster") for name in ("sound", "cut"))
    with Workspace() as workspace:
        model = LightGBMModel("sound", sound, workspace)
        model.load()
        with pytest.raises(Unreadable, match="crashed"):
            workspace.shared(Oracle).load(cut)
        assert model.scores(np.array([[1.0, 0.0]]), raw=True).tolist() == [[2.0]]


def test_an_archive_is_refused_before_it_is_unpacked():
    bomb = io.BytesIO()
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("girly_grid.npy", bytes(20 * 2**20))
    with pytest.raises(Unreadable, match="limit of 16 MiB"):
        read_grids_npz(bomb.getvalue())


def test_a_booster_given_for_an_undeployed_one_counts_by_its_text():
    with Site("ours binary") as site:
        (site.root / "m.txt").write_bytes(site.booster.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
        site.booster.unlink()
        assert site.audit(boosters={"model": site.root / "m.txt"}, select=["manifest"]).verdict == "pass"


UNKNOWN_TREE_FILES = [
    (b"[" * 100_000, "limit of 64 levels"),
    (model(LEAF, n_features=200_000), "limit of 100,000"),
    (model(LEAF, objective="poisson"), "the objective poisson"),
    (model({"split_feature": 0}), "neither of the tree layouts"),
    (b'{"name": "tree", "tree_info": []}', "neither of the tree layouts"),
    (None, "limit of 256 MiB"),
]


@pytest.mark.parametrize(
    ("content", "said"), UNKNOWN_TREE_FILES, ids=[said for _, said in UNKNOWN_TREE_FILES]
)
def test_a_tree_file_of_an_unknown_kind_or_past_a_limit_is_not_called_wrong(tmp_path, content, said):
    (tmp_path / "m_trees.json").write_bytes(content or b"")
    if content is None:
        os.truncate(tmp_path / "m_trees.json", 2**33)
    report = audit.check(tmp_path, select=STATIC)
    assert report.verdict == "incomplete"
    assert said in result(report, "structure.trees").lacking[0]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("objective=regression", "objective=survival", "the objective survival"),
        ("version=v4", "version=v5", "format v5"),
        ("tree\n", '{"learner": {}}', "Tree JSON cannot hold"),
        ("tree\n", "forest\n", "not a model as save_model writes it"),
    ],
)
def test_nor_is_such_a_booster(tmp_path, old, new, said):
    options = foreign_folder(tmp_path, TREES)
    (tmp_path / "m.txt").write_text(booster_text(TREES, 2).replace(old, new))
    report = audit.check(tmp_path, select=["structure", "parity"], **options)
    assert report.verdict == "incomplete"
    assert said in result(report, "parity.equivalence").lacking[0]


def test_nor_is_a_manifest_from_a_later_version():
    with Site("ours binary") as site:
        site.edit("manifest.json", lambda manifest: manifest.update(format_version=2))
        assert site.audit().verdict == "incomplete"


def test_a_file_that_the_machine_cannot_read_gives_no_verdict(tmp_path, monkeypatch):
    def refuse(path):
        raise PermissionError(errno.EACCES, "Permission denied")

    foreign_folder(tmp_path, TREES)
    monkeypatch.setattr(Path, "read_bytes", refuse)
    with pytest.raises(audit.UsageError, match="no verdict: Permission denied"):
        audit.check(tmp_path, select=STATIC)
