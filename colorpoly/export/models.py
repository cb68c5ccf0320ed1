"""The export itself. LightGBM runs in a child process, because a damaged model can crash or hang it."""

import json
import signal
import subprocess
import sys
import warnings
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from colorpoly.errors import InputError
from colorpoly.export.load import Model, check_head_names, check_text, model_text
from colorpoly.release import ExportedHead, write_release

CHILDREN_AT_ONCE = 2
SECONDS_TO_START = 60
SECONDS_PER_MEGABYTE = 5
REFUSED = 3  # the child's exit code when it gives a reason
CRASH_SIGNALS = (signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE, signal.SIGILL)
FIRST_WINDOWS_CRASH_CODE = 0xC0000000


def export_models(
    models: Mapping[str, Model], out: Path | str = "models-js", *, force: bool = False
) -> list[ExportedHead]:
    """Write models, by head name, into the release at `out`, beside the heads that it already has.

    A model is the path of a text model, a `lightgbm.Booster`, or a fitted `LGBMClassifier`,
    `LGBMRegressor` or `LGBMRanker`. Raises `InputError`, having written nothing, if one cannot be exported.
    Whatever the page must do differently for a model is a `UserWarning`.
    """
    heads = export_quietly(models, out, force=force)
    for head in heads:
        for note in head.notes:
            warnings.warn(f"{head.name}: {note}", stacklevel=2)
    return heads


def export_quietly(models: Mapping[str, Model], out: Path | str, *, force: bool) -> list[ExportedHead]:
    """For a caller that shows each head's notes itself."""
    check_head_names(list(models))

    def export(name: str, model: Model) -> ExportedHead:
        try:
            return export_head(name, model_text(model))
        except InputError as error:
            cause, *advice = error.args
            raise InputError(
                f"{model if isinstance(model, str | Path) else name}: {cause}", *advice
            ) from None

    with ThreadPoolExecutor(CHILDREN_AT_ONCE) as pool:
        heads = list(pool.map(export, models, models.values()))
    write_release(out, heads, force=force)
    return heads


def export_head(name: str, booster_text: str) -> ExportedHead:
    check_text(booster_text)
    seconds = SECONDS_TO_START + SECONDS_PER_MEGABYTE * len(booster_text) // 1_000_000
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", "colorpoly.export.child"],
            input=booster_text.encode(),
            capture_output=True,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"LightGBM did not finish reading it in {seconds} s") from None
    if child.returncode == REFUSED and child.stdout:
        raise InputError(child.stdout.decode())
    if -child.returncode in CRASH_SIGNALS or child.returncode >= FIRST_WINDOWS_CRASH_CODE:
        raise InputError(
            "reading it crashes LightGBM: it is damaged, or has a tree that is thousands of levels deep. "
            "Save the model again, or train with a max_depth"
        )
    if child.returncode:
        last_words = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"the process that reads it was stopped, with code {child.returncode}. {last_words}")
    summary, _, tree_json = child.stdout.partition(b"\n")
    return ExportedHead(name=name, tree_json=tree_json, booster_text=booster_text, **json.loads(summary))
