"""Booster text on standard input; a line of summary, then the tree JSON, on standard output."""

import json
import json.scanner
import os
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from colorpoly.errors import InputError
from colorpoly.export.categories import category_names
from colorpoly.export.flatten import flatten_forest
from colorpoly.export.layout import lay_out
from colorpoly.export.load import header_of

MANY_LEAVES = 1000


def convert(text: str) -> bytes:
    header = header_of(text)
    names = [name for name in header.get("feature_names", "").split(" ") if name]
    dump = _dump_model(text, len(names))
    categories, notes = category_names(text, header, dump["pandas_categorical"])
    model = lay_out(dump, flatten_forest(dump, text), names, categories)
    summary = {
        "layout": model.get("layout", "plain"),
        "objective": model["objective"],
        "n_trees": model["n_trees"],
        "feature_names": names,
        "notes": notes,
    }
    return f"{json.dumps(summary)}\n{json.dumps(model, separators=(',', ':'), allow_nan=False)}".encode()


def _dump_model(text: str, n_names: int) -> dict[str, Any]:
    # LightGBM imports these if it can, which takes longer than the export.
    sys.modules.update(dict.fromkeys(("sklearn", "pandas", "matplotlib", "dask", "pyarrow")))  # type: ignore[arg-type]
    import lightgbm

    # dump_model() does not escape feature names.
    harmless = " ".join(f"f{column}" for column in range(n_names))
    text = re.sub(r"(?m)^feature_names=.*", f"feature_names={harmless}", text, count=1)
    try:
        booster = lightgbm.Booster(model_str=text)
        if any(int(count) > MANY_LEAVES for count in re.findall(r"\nnum_leaves=(\d{1,9})", text)):
            _use_the_slow_json_reader()
        return booster.dump_model()
    except RecursionError:
        raise InputError("a tree is too deep to export") from None
    except (lightgbm.basic.LightGBMError, ValueError) as error:
        raise InputError(f"LightGBM cannot read it: {' '.join(str(error).split())}") from None


def _use_the_slow_json_reader() -> None:
    """From Python 3.12, the quick one has a fixed limit on depth."""

    def loads(text: str, **options: Any) -> Any:
        decoder: Any = json.JSONDecoder(**options)
        decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
        return decoder.decode(text)

    json.loads = loads  # type: ignore[assignment]


def main() -> None:
    # LightGBM logs to standard output.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # dump_model() recurses once per level, in C++ and again in the JSON reader.
    sys.setrecursionlimit(200_000)
    threading.stack_size(256 * 2**20)
    try:
        with output, ThreadPoolExecutor(1) as roomy_thread:
            output.write(roomy_thread.submit(convert, sys.stdin.buffer.read().decode()).result())
    except InputError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
