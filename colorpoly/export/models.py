"""The export itself. LightGBM runs in a child process, because a damaged model can crash or hang it."""

import json
import signal
import subprocess
import sys
import warnings
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from colorpoly.errors import InputError
from colorpoly.export.categories import Example
from colorpoly.export.example import category_columns
from colorpoly.export.labels import labels_of, lost_names
from colorpoly.export.load import Model, check_head_names, check_text, header_of, model_text
from colorpoly.export.onnx_file import is_onnx, write_onnx
from colorpoly.release import ExportedHead, write_release

CHILDREN_AT_ONCE = 2
SECONDS_TO_START = 60
SECONDS_PER_MEGABYTE = 5
REFUSED = 3  # the child's exit code when it gives a reason
CRASH_SIGNALS = (signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE, signal.SIGILL)
FIRST_WINDOWS_CRASH_CODE = 0xC0000000


def export_models(
    models: Mapping[str, Model],
    out: Path | str = "models-js",
    *,
    example: Any = None,
    classes: Any = None,
    force: bool = False,
) -> list[ExportedHead]:
    """Write models, by name, into the release at `out`, beside the models that it already has.

    If `out` ends in .onnx, it gets the one model as ONNX instead.

    A model is the path of a text model, a `lightgbm.Booster`, or a fitted `LGBMClassifier`,
    `LGBMRegressor` or `LGBMRanker`. `example` is a DataFrame or file of training rows, which shows the
    columns that hold categories. `classes` has a classifier's labels, if it does not know them itself.
    Either may be a dictionary by name.

    Raises `InputError`, having written nothing, if a model cannot be exported. Whatever the page must do
    differently for a model is a `UserWarning`.
    """
    heads = export_quietly(models, out, example, classes, force=force)
    for head in heads:
        for note in head.notes:
            warnings.warn(f"{head.name}: {note}", stacklevel=2)
    return heads


def export_quietly(
    models: Mapping[str, Model], out: Path | str, example: Any, classes: Any, *, force: bool
) -> list[ExportedHead]:
    """For a caller that shows each head's notes itself."""
    if not isinstance(models, Mapping):
        raise InputError('the models must be a dictionary by name, as in {"price": model}')
    check_head_names(list(models))
    if is_onnx(Path(out)) and (len(models) > 1 or example is not None or classes is not None):
        raise InputError("an ONNX file holds one model, and takes neither an example nor classes")
    if len(models) > 1 and not isinstance(classes, Mapping | None):
        raise InputError("with several models, say which one the classes are for, by its name")
    examples = _by_name(example, models, "example")
    labels = _by_name(classes, models, "classes")

    def export(name: str, model: Model) -> ExportedHead:
        try:
            text = model_text(model)
            check_text(text)
            kept, notes = labels_of(model, header_of(text), labels.get(name))
            columns = category_columns(examples.get(name), header_of(text).get("feature_names", "").split())
            head = export_head(name, text, kept, columns, keeps_names=not is_onnx(Path(out)))
            return replace(
                head, notes=[*head.notes, *notes, *lost_names(Path(out) / head.tree_file, head.tree_json)]
            )
        except InputError as error:
            cause, *advice = error.args
            raise InputError(
                f"{model if isinstance(model, str | Path) else name}: {cause}", *advice
            ) from None

    with ThreadPoolExecutor(CHILDREN_AT_ONCE) as pool:
        heads = list(pool.map(export, models, models.values()))
    if is_onnx(Path(out)):
        return [write_onnx(Path(out), heads[0], force=force)]
    write_release(out, heads, force=force)
    return heads


def _by_name(given: Any, models: Collection[str], what: str) -> Mapping[str, Any]:
    if not isinstance(given, Mapping):
        return {} if given is None else dict.fromkeys(models, given)
    for name in given:
        if name not in models:
            raise InputError(f"{what} is given for {name}, but the models are {', '.join(models)}")
    return given


def export_head(
    name: str,
    booster_text: str,
    classes: list[Any] | None = None,
    example: Example | None = None,
    keeps_names: bool = True,
) -> ExportedHead:
    """For text that LightGBM has just written, or that has passed `check_text`."""
    options = json.dumps({"classes": classes, "example": example, "keeps_names": keeps_names})
    seconds = SECONDS_TO_START + SECONDS_PER_MEGABYTE * len(booster_text) // 1_000_000
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", "colorpoly.export.child"],
            input=f"{options}\n{booster_text}".encode(),
            capture_output=True,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"LightGBM did not finish reading it in {seconds} s") from None
    if child.returncode == REFUSED and child.stdout:
        raise InputError(*json.loads(child.stdout))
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
