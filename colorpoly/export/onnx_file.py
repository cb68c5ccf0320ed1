"""Writing one model as an ONNX file."""

import json
import re
from dataclasses import replace
from pathlib import Path

from colorpoly.errors import InputError
from colorpoly.io.seals import is_sealed, sealed
from colorpoly.io.writing import write_whole
from colorpoly.outputs import check_output, check_replaceable, opening
from colorpoly.release import ExportedHead

# The IR version, then the producer's name.
OURS = re.compile(rb"\x08.\x12\x09colorpoly", re.DOTALL)
TAKES_CODES = "an ONNX file takes each category's code, not its name"


def is_onnx(out: Path) -> bool:
    return out.suffix.lower() == ".onnx"


def write_onnx(out: Path, head: ExportedHead, *, force: bool) -> ExportedHead:
    """Writes the file. Returns the model, with only those notes that apply to ONNX."""
    try:
        from colorpoly.export.onnx_graph import onnx_model
    except ImportError:
        raise InputError(
            'ONNX needs more libraries: install colorpoly with its extra, as in "PATH[onnx]"'
        ) from None
    check_output(out)
    check_replaceable(
        out,
        "an earlier ONNX export",
        lambda path: bool(OURS.match(opening(path))),
        force=force,
        is_ours=lambda path: is_sealed(path, "onnx"),
    )
    try:
        content = onnx_model(json.loads(head.tree_json))
    except InputError as error:
        raise InputError(f"{head.name}: {error}") from None
    write_whole({out: sealed(content, "onnx")})
    has_names = "\npandas_categorical:[[" in head.booster_text
    return replace(head, notes=[TAKES_CODES] if has_names else [])
