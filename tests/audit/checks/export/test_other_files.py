"""What else is in a folder, and would be published with it."""

import gzip
import shutil
from contextlib import closing

import numpy as np
import pytest

from colorpoly.features.write import write_features
from colorpoly.scoring import score_file
from colorpoly.survey.store import Store
from tests.campaign.site import Site
from tests.support.helpers import failures, result


@pytest.fixture
def site():
    with Site("trained") as site:
        yield site


@pytest.mark.parametrize("base", ["ours binary", "foreign binary"])
@pytest.mark.parametrize("name", ["model_trees.json", "tree_walker.js"])
def test_a_compressed_copy_must_be_current(base, name):
    with Site(base) as site:
        site.compress(name)
        assert site.audit(select=["manifest"], strict=True).verdict == "pass"
        site.write(name, (site.folder / name).read_bytes() + b" ")
        assert [finding.file for finding in failures(site.audit(select=["manifest"]))] == [
            f"{name}.br",
            f"{name}.gz",
        ]


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("age_trees.json.gz", "fail"),
        ("age_trees.json.br", "fail"),
        ("old_trees.json.gz", "fail"),
        ("age_trees.json.zst", "incomplete"),
    ],
)
def test_a_copy_that_cannot_be_compared_does_not_pass(site, name, verdict):
    (site.folder / name).write_bytes(b"not what it says")
    assert site.audit(select=["manifest"]).verdict == verdict


def make_personal_files(site):
    sessions = site.root / "sessions.json"
    next(site.root.glob("folds-*.json")).rename(site.root / "splits.txt")
    (site.root / "sessions.json.gz").write_bytes(gzip.compress(sessions.read_bytes()))
    write_features(sessions, site.root / "features.csv", with_ids=True)
    write_features(sessions, site.root / "features.npy")
    np.save(site.root / "rows.npy", np.zeros((3, 477)))
    for name in ("scores.csv", "scores.json"):
        score_file(site.folder, sessions, site.root / name)
    with closing(Store(site.root / "answers.sqlite", create=True)):
        pass
    return sorted(path for path in site.root.iterdir() if path.is_file() and path.suffix not in ("", ".py"))


def test_personal_data_fails_whatever_it_is_called_and_wherever_it_is(site):
    (site.folder / "data").mkdir()
    moved = [shutil.move(path, site.folder / "data") for path in make_personal_files(site)]
    assert len(moved) == 9
    found = failures(site.audit(select=["manifest.others"]))
    assert [str(site.folder / finding.file) for finding in found] == moved


def test_other_files_are_named(site):
    assert result(site.audit(select=["manifest.others"]), "manifest.others").status == "pass"
    (site.folder / "index.html").write_text("<p>off_r_mean</p>")
    (site.folder / "evidence/importance.csv").write_text("feature,gain\noff_r_mean,1\noff_g_mean,2\n")
    (warning,) = result(site.audit(select=["manifest.others"]), "manifest.others").findings
    assert (warning.warning, warning.cause) == (True, "unlisted files")
    assert warning.message.endswith("evidence/importance.csv, index.html.")


def test_personal_data_is_found_behind_a_link_and_in_utf_16(site):
    (site.root / "data").mkdir()
    (site.root / "data/s.json").write_text((site.root / "sessions.json").read_text(), encoding="utf-16")
    (site.folder / "linked").symlink_to(site.root / "data")
    (site.root / "data/loop").symlink_to(site.folder)
    assert [finding.file for finding in failures(site.audit(select=["manifest.others"]))] == ["linked/s.json"]


def test_a_tools_folder_and_an_older_release_are_named_but_do_not_fail(site):
    shutil.copytree(site.folder / "evidence", site.folder / "old/evidence")
    (site.folder / "node_modules/a").mkdir(parents=True)
    (warning,) = result(site.audit(select=["manifest.others"]), "manifest.others").findings
    assert warning.warning
    assert all(name in warning.message for name in ("node_modules", "old/evidence/verification.json"))
