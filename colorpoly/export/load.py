"""A model's text, and the cheap checks that LightGBM lacks."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from colorpoly.errors import InputError
from colorpoly.export.other_models import refuse_folder, refuse_other_file, refuse_other_object

if TYPE_CHECKING:
    from lightgbm import Booster, LGBMModel

Model: TypeAlias = "Path | str | Booster | LGBMModel"

MAX_BYTES = 256 * 2**20
NOT_FINITE = re.compile(r"\n(leaf_value|leaf_const|leaf_coeff)=.*?(nan|inf)", re.IGNORECASE)
NAN_THRESHOLD = re.compile(r"\n(threshold)=.*?(nan)", re.IGNORECASE)


def name_heads(arguments: Sequence[Path | str]) -> dict[str, Path]:
    """NAME=FILE gives the name. Otherwise NAME_model.txt and NAME.txt are both the model NAME."""
    named = [_named(str(argument)) for argument in arguments]
    check_head_names([name for name, _ in named])
    return dict(named)


def _named(argument: str) -> tuple[str, Path]:
    name, _, file = argument.partition("=")
    if file and not Path(argument).exists():
        # The shell does not expand a ~ that follows the =.
        return name, Path(file).expanduser()
    return Path(argument).stem.removesuffix("_model"), Path(argument)


def check_head_names(names: Sequence[str]) -> None:
    if not names:
        raise InputError("no model was given")
    folded = [name.casefold() for name in names]
    for name in names:
        if not name or not name.isprintable() or "/" in name or "\\" in name:
            raise InputError(f"{name!r} cannot be a model's name, which becomes part of a file name")
        if folded.count(name.casefold()) > 1:
            raise InputError(f"two models would both become {name}_trees.json; rename one")


def model_text(model: Model) -> str:
    if isinstance(model, str | Path):
        return _read_file(Path(model))
    refuse_other_object(model)
    try:
        # With no argument, this stops at best_iteration.
        return str(getattr(model, "booster_", model).model_to_string())
    except AttributeError:
        raise InputError(f"this {type(model).__name__} is not a fitted LightGBM model") from None


def _read_file(path: Path) -> str:
    if path.is_dir():
        refuse_folder(path)
    if not path.is_file():
        raise InputError("no such file")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    content = path.read_bytes()
    refuse_other_file(path, content)
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; write it with LightGBM's save_model") from None


def header_of(text: str) -> dict[str, str]:
    lines = text.partition("\nTree=")[0].split("\n")
    return {key: value for key, _, value in (line.partition("=") for line in lines)}


def tree_blocks(text: str) -> list[str]:
    return text.partition("\nend of trees")[0].split("\nTree=")[1:]


def check_text(text: str) -> None:
    if not text.strip():
        raise InputError("it is empty")
    if text.startswith("version https://git-lfs"):
        raise InputError("it is a Git LFS pointer; fetch the model with `git lfs pull`")
    if not text.startswith("tree\n") or "\0" in text:
        raise InputError("it is not a LightGBM text model; write one with save_model")
    trees, ended, tail = text.encode().partition(b"\nend of trees")
    starts = [match.start() for match in re.finditer(rb"\nTree=", trees)]
    if not starts:
        raise InputError("it has no trees, or was cut short")
    header = header_of(text)
    # Up to version 2 there was no such line, and before that no version either.
    if not ended and header.get("version", "v2") != "v2":
        raise InputError("it was cut short among the trees")
    if b"\nparameters:" in tail and b"\nend of parameters" not in tail:
        raise InputError("it was cut short among the parameters")
    if "tree_sizes" in header:
        sizes = header["tree_sizes"].split()
        if len(sizes) != len(starts):
            raise InputError(f"it has {len(starts):,} trees, but its tree_sizes line lists {len(sizes):,}")
        ends = [*starts[1:], len(trees)] if ended else starts[1:]
        for index, end in enumerate(ends):
            if sizes[index] != str(end - starts[index]):
                raise InputError(f"tree {index} is not as long as tree_sizes says; the file was altered")
    for index, block in enumerate(tree_blocks(text)):
        if odd := NOT_FINITE.search(block) or NAN_THRESHOLD.search(block):
            raise InputError(
                f"tree {index} has {odd[2]} in its {odd[1]}, so some rows have no score. Training diverged; "
                "look for infinite labels or weights, or lower the learning rate"
            )
