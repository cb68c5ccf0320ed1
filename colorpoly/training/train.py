"""Both passes of the release protocol, and the record that the gate checks them against."""

import os
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lightgbm import Booster

from colorpoly.buckets import grid_files
from colorpoly.buckets.disclosure import Published
from colorpoly.errors import InputError
from colorpoly.export import export_head
from colorpoly.heads import HEADS
from colorpoly.outputs import check_output, check_unpublished
from colorpoly.release import ExportedHead, Training, check_destination, write_release
from colorpoly.release.record import RECORD_FILE, record_beside
from colorpoly.training.data import TrainingData
from colorpoly.training.disclosure import Guard, Recorded
from colorpoly.training.earlier import EarlierReleases
from colorpoly.training.encode import EncodedFold, encode
from colorpoly.training.fit import Fitter, Progress, raw_scores
from colorpoly.training.folds_file import FoldsFile, prepare_folds_file
from colorpoly.training.metrics import Score, measure_with_intervals
from colorpoly.training.plan import PASS_ONE, RELEASE, plan_release
from colorpoly.training.settings import LIGHTGBM, Settings
from colorpoly.training.verification import VERIFICATION_FILE, verification_batch


@dataclass(frozen=True)
class TrainedRelease:
    heads: list[ExportedHead]
    scores: dict[str, dict[str, Score]]  # pass one's, by head and metric
    holdout_rows: int
    folds: Path
    record: Path | None  # simulated sessions need none
    recorded: Recorded | None = None


@dataclass(frozen=True)
class _Scored:
    head: str
    booster_text: str
    scores: dict[str, Score]


@dataclass(frozen=True)
class _Shipped:
    booster: Booster
    exported: ExportedHead


def train_release(
    data: TrainingData,
    out: Path | str = "models-js",
    settings: Settings | None = None,
    *,
    folds: Path | str | None = None,
    record: Path | str | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> TrainedRelease:
    """Score each head on a hold-out, train it again on every row, and write the release at `out`.

    The folds file goes beside the sessions, or at `folds` (a file or a folder), and the record of releases
    beside them too, or at `record`. `force` replaces files that an earlier training did not write, and allows
    sessions that differ from an earlier release's by only a few. If anything fails, the previous release is
    whole.
    """
    out, settings = Path(out), settings or Settings()
    plan = [encode(data, fold) for fold in plan_release(data, settings)]
    grids = {name: grid for each in plan if each.fold.stage == RELEASE for name, grid in each.grids.items()}
    folds, record = Path(folds) if folds else None, _record_file(data, record)
    guard = Guard(data, Published(grids, len(data.rows)), EarlierReleases(data, out, folds, force), record)
    # First, so that nobody is sent to --force for a lesser reason without hearing of this one.
    guard.check()
    check_destination(out, [head.name for head in HEADS], force=force)
    folds_file = prepare_folds_file(plan, data.path, folds, force=force)
    _check_private(out, data.path, folds_file.path, *([record] if record else []))
    # Now rather than after minutes of training, in case their folders cannot be written.
    guard.record_folds(folds_file.path)
    folds_file.write()

    scored, shipped = _fit_both_passes(data, plan, settings, progress)
    files = grid_files(grids) | {_pass_one_file(each.head): each.booster_text.encode() for each in scored}
    files[VERIFICATION_FILE] = verification_batch(
        {each.exported.name: each.booster for each in shipped}, grids
    )
    trained = TrainedRelease(
        heads=[each.exported for each in shipped],
        scores={each.head: each.scores for each in scored},
        holdout_rows=max(len(each.fold.scored) for each in plan),
        folds=folds_file.path,
        record=record,
    )
    versions = {name: version(name) for name in ("numpy", "scikit-learn")}
    training = Training(_manifest_entry(data, settings, trained, folds_file, out), files, versions)
    with guard.recording() as recorded:
        write_release(out, trained.heads, training=training, force=force)
    return replace(trained, recorded=recorded)


def _record_file(data: TrainingData, wanted: Path | str | None) -> Path | None:
    if not data.is_anyones:
        return None
    path = Path(wanted or record_beside(data.path))
    path = path / RECORD_FILE if path.is_dir() else path
    check_output(path, data.path)
    return path


def _check_private(release: Path, sessions: Path, *written: Path) -> None:
    if len({path.resolve() for path in written}) < len(written):
        raise InputError(f"{written[0]} cannot be both the folds file and the record of releases")
    for path in written:
        check_unpublished(path)
    for path in (sessions, *written):
        if path.resolve().is_relative_to(release.resolve()):
            raise InputError(f"{path} is personal data, and would be published with the release in {release}")


def _fit_both_passes(
    data: TrainingData, plan: list[EncodedFold], settings: Settings, progress: Progress | None
) -> tuple[list[_Scored], list[_Shipped]]:
    fitter = Fitter(data, settings, sum(settings.trees_for(each.fold.head) for each in plan), progress)

    def work(encoded: EncodedFold) -> _Scored | _Shipped:
        booster, head = fitter.fit(encoded), encoded.fold.head
        if encoded.fold.stage != PASS_ONE:
            return _Shipped(booster, export_head(head.name, booster.model_to_string()))
        truth, raw = (
            data.target(head.name, encoded.fold.scored),
            raw_scores(booster, encoded.scored_matrix(data)),
        )
        return _Scored(head.name, booster.model_to_string(), measure_with_intervals(head, truth, raw))

    # Longest first, so that the cores finish together.
    jobs = sorted(plan, key=lambda each: -settings.trees_for(each.fold.head) * len(each.fold.fit))
    finished = dict(zip(jobs, fitter.run(work, jobs), strict=True))
    results = [finished[each] for each in plan]
    return [each for each in results if isinstance(each, _Scored)], [
        each for each in results if isinstance(each, _Shipped)
    ]


def _manifest_entry(
    data: TrainingData, settings: Settings, trained: TrainedRelease, folds_file: FoldsFile, out: Path
) -> dict[str, Any]:
    def relative(path: Path) -> str:
        return Path(os.path.relpath(path.parent.resolve() / path.name, out.resolve())).as_posix()

    return {
        "simulated": data.simulated,
        "mixed": data.mixed,
        "sessions": {
            "path": relative(data.path),
            "digest": data.digest,
            "rows": len(data.selection.reasons),
            "usable": len(data.rows),
        },
        "folds": {"path": relative(folds_file.path), "sha256": folds_file.sha256},
        "settings": {
            "split": settings.split,
            "encoding": settings.encoding,
            **data.filters,
            "trees": {head.name: settings.trees_for(head) for head in HEADS},
            "lightgbm": LIGHTGBM,
        },
        "holdout_rows": trained.holdout_rows,
        "heads": {
            name: {
                "pass_one_booster": _pass_one_file(name),
                "scores": {metric: asdict(score) for metric, score in scores.items()},
            }
            for name, scores in trained.scores.items()
        },
    }


def _pass_one_file(head: str) -> str:
    return f"evidence/{head}_pass_one.txt"
