"""Writing a release: what is kept, what is refused, and what a kill leaves behind."""

import os
import pickle
import subprocess
import sys
from dataclasses import replace

import pytest

from colorpoly.errors import InputError
from colorpoly.export import export_models, name_heads
from colorpoly.release import read_release, swap, write_release
from tests.campaign.site import Site, exported, train
from tests.support.commands import run


def snapshot(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def names_in(folder):
    return [path.name for path in folder.iterdir()]


def head(name, flavour="binary"):
    return replace(exported(flavour, 0), name=name)


def test_a_second_export_adds_and_replaces_heads_and_leaves_other_files(tmp_path, monkeypatch):
    write_release(tmp_path / "out", [head("a"), head("b")])
    monkeypatch.chdir(tmp_path / "out")
    for name in ("index.html", ".gitattributes"):
        (tmp_path / "out" / name).write_text("mine")
    write_release(".", [head("b", "regression"), head("c")])
    release = read_release(".")
    release.verify()
    assert [entry["objective"] for entry in release.manifest["heads"].values()] == [
        "binary",
        "regression",
        "binary",
    ]
    assert (
        snapshot(tmp_path / "out").items()
        >= {"index.html": b"mine", ".gitattributes": b"mine\n* -text\n"}.items()
    )
    assert names_in(tmp_path) == ["out"]


def test_the_same_model_gives_the_same_bytes_however_it_was_saved(tmp_path):
    text = train("binary", 0).model_to_string()
    (tmp_path / "m_model.txt").write_bytes(text.encode())
    (tmp_path / "m.txt").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    for name, out in (("m_model.txt", "a"), ("m.txt", "b")):
        assert run("colorpoly", "export", tmp_path / name, "--out", tmp_path / out).returncode == 0
    assert snapshot(tmp_path / "a") == snapshot(tmp_path / "b") != {}
    with pytest.raises(InputError, match="two models would both become m_trees"):
        name_heads([tmp_path / "m.txt", tmp_path / "m_model.txt"])


def test_another_exporters_files_are_replaced_only_by_force():
    with Site("foreign binary") as site:
        before = snapshot(site.folder)
        with pytest.raises(InputError, match="--force"):
            write_release(site.folder, [head("model")])
        assert snapshot(site.folder) == before
        write_release(site.folder, [head("model")], force=True)
        read_release(site.folder).verify()


def test_a_trained_head_is_replaced_only_by_force_and_then_claims_no_training():
    with Site("trained") as site:
        write_release(site.folder, [head("extra")])
        assert "training" in site.read("manifest.json")
        with pytest.raises(InputError, match="came from `colorpoly train`"):
            write_release(site.folder, [head("age")])
        write_release(site.folder, [head("age")], force=True)
        report = site.audit(select=["manifest", "leakage"])
    assert (report.verdict, report.scope) == ("pass", "export partly examined; leakage not examined")


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


@pytest.mark.parametrize(("name", "protocol"), [("model.pkl", 0), ("model.bin", 5)])
def test_a_pickle_is_never_loaded(tmp_path, monkeypatch, name, protocol):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(pickle.dumps(Trap(), protocol))
    with pytest.raises(InputError, match="save_model") as refusal:
        export_models({"m": name})
    assert names_in(tmp_path) == [name]

    (tmp_path / name).write_bytes(pickle.dumps(train("binary", 0)))
    exec(str(refusal.value).splitlines()[-1].strip(), {})
    assert (tmp_path / "model_model.txt").read_text().startswith("tree\n")


KILLED_WRITER = """
import os, pickle, sys
from colorpoly.release import write_release
heads = pickle.load(sys.stdin.buffer)
def die_at(step):
    steps = iter(range(step))
    def hook(event, _):
        if event.startswith(("os.", "open", "ctypes.", "shutil.")) and next(steps, None) is None:
            os._exit(9)
    sys.addaudithook(hook)
for step in range(int(sys.argv[2])):
    if not os.fork():
        die_at(step)
        write_release(f"{sys.argv[1]}/{step}/out", heads)
        os._exit(0)
    os.wait()
"""


@pytest.mark.sweep
def test_a_kill_before_any_file_operation_leaves_one_whole_release(tmp_path):
    old, new, steps = [head("a"), head("b")], [head("a", "regression"), head("b", "regression")], 190
    for step in range(steps):
        write_release(tmp_path / f"{step}/out", old)
        (tmp_path / f"{step}/out/mine.txt").write_text("mine")
    before = snapshot(tmp_path / "0/out")
    subprocess.run(
        [sys.executable, "-c", KILLED_WRITER, tmp_path, str(steps)], input=pickle.dumps(new), check=True
    )
    states = [snapshot(tmp_path / f"{step}/out") for step in range(steps)]
    assert names_in(tmp_path / f"{steps - 1}") == ["out"], "the last run must not have been killed"
    assert states[0] == before != states[-1]
    assert all(state in (before, states[-1]) for state in states)


@pytest.mark.parametrize("can_swap", [True, False])
def test_a_full_disk_leaves_the_previous_release(tmp_path, monkeypatch, can_swap):
    write_release(tmp_path / "out", [head("a")])
    before, room = snapshot(tmp_path), iter(range(3))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    if not can_swap:
        monkeypatch.setattr(swap, "_make_twin", lambda *_: False)
    with pytest.raises(InputError, match="No space"):
        write_release(tmp_path / "out", [head("a", "regression")])
    assert snapshot(tmp_path) == before


def test_another_file_under_the_attestations_name_is_kept(tmp_path):
    (tmp_path / "evidence").mkdir()
    (tmp_path / "evidence/attestation.json").write_text("signed off")
    write_release(tmp_path, [head("a")])
    assert (tmp_path / "evidence/attestation.json").read_text() == "signed off"
