"""The child process that converts one model.

It reads a line of options and then the booster's text. It writes a line of summary and then the tree JSON.
"""

import gc
import json
import os
import re
import sys
from typing import Any

from colorpoly.errors import InputError
from colorpoly.export.categories import Example, category_fields
from colorpoly.export.flatten import flatten_forest
from colorpoly.export.layout import lay_out
from colorpoly.export.load import header_of
from colorpoly.export.models import REFUSED

# dump_model() nests a tree's nodes, and reading that recurses once for each level.
RECURSION_LIMIT = 10_000
UNUSED_FIELDS = re.compile(
    r"\n(shrinkage|split_gain|internal_value|internal_weight|leaf_weight)=.*(nan|inf).*"
)


def convert(text: str, classes: list[Any] | None, example: Example | None, keeps_names: bool) -> bytes:
    header = header_of(text)
    names = [name for name in header.get("feature_names", "").split(" ") if name]
    dump = _dump_model(text, len(names))
    categories, notes = category_fields(
        text, header, dump["pandas_categorical"] if keeps_names else None, example
    )
    model = lay_out(
        dump, flatten_forest(dump, text), names, categories | ({"classes": classes} if classes else {})
    )
    summary = {
        "layout": model.get("layout", "plain"),
        "objective": model["objective"],
        "n_trees": model["n_trees"],
        "feature_names": names,
        "notes": notes,
    }
    return f"{json.dumps(summary)}\n{json.dumps(model, separators=(',', ':'), allow_nan=False)}".encode()


def _dump_model(text: str, n_names: int) -> dict[str, Any]:
    import lightgbm

    # dump_model() does not escape feature names.
    harmless = " ".join(f"f{column}" for column in range(n_names))
    text = re.sub(r"(?m)^feature_names=.*", f"feature_names={harmless}", text, count=1)
    # It also writes nan and inf bare. In these fields they change no score, and zeros keep the trees' sizes.
    text = UNUSED_FIELDS.sub(lambda line: re.sub("(?<=[= -])(nan|inf)", "0.0", line[0]), text)
    try:
        return lightgbm.Booster(model_str=text).dump_model()
    except RecursionError:
        raise InputError("a tree is too deep to export; train with a max_depth of 1,000 or less") from None
    except (lightgbm.basic.LightGBMError, ValueError) as error:
        raise InputError(f"LightGBM cannot read it: {' '.join(str(error).split())}") from None


def main() -> None:
    # LightGBM logs to standard output.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # It also imports these if it can, which takes several times as long as the export.
    sys.modules.update(dict.fromkeys(("sklearn", "pandas", "matplotlib", "dask", "pyarrow")))  # type: ignore[arg-type]
    sys.setrecursionlimit(RECURSION_LIMIT)
    # The nodes have no cycles, and the collector would walk them again and again.
    gc.disable()
    with output:
        try:
            options = json.loads(sys.stdin.buffer.readline())
            output.write(convert(sys.stdin.buffer.read().decode(), **options))
        except InputError as error:
            output.write(json.dumps(error.args).encode())
            sys.exit(REFUSED)


if __name__ == "__main__":
    main()
