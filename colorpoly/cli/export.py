import shlex
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any

import typer

from colorpoly.cli.terminal import printable
from colorpoly.errors import InputError


def export(
    models: Annotated[
        list[str],
        typer.Argument(
            metavar="[NAME=]FILE...", help="LightGBM text models. NAME_model.txt and NAME.txt need no NAME=."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The release folder, or for one model an .onnx file.")] = Path(
        "models-js"
    ),
    example: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]FILE", help="Some training rows, which show the columns of categories."),
    ] = None,
    classes: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]A,B,...", help="A classifier's labels, in the order of its classes_."),
    ] = None,
    force: Annotated[
        bool,
        typer.Option(
            "--force", help="Replace another exporter's models, an edited file, or a trained model."
        ),
    ] = False,
) -> None:
    """Export LightGBM models as a release that a browser can run, or as exact ONNX."""
    from colorpoly.export.labels import parse_labels
    from colorpoly.export.load import name_heads
    from colorpoly.export.models import export_quietly
    from colorpoly.export.onnx_file import is_onnx

    named = name_heads(models)
    examples = _per_model(example, named, "--example", lambda file: Path(file).expanduser())
    labels = _per_model(classes, named, "--classes", parse_labels)
    heads = export_quietly(named, out, examples, labels, force=force)
    if is_onnx(out):
        print(
            printable(
                f"{out}: trees {heads[0].n_trees:,}, in doubles, with the outputs raw_score and prediction"
            )
        )
        print(
            printable(
                *(f"  note: {note}" for note in heads[0].notes),
                f"Next: {shlex.join(['audit', 'check', str(out), '--booster', str(*named.values())])}",
            )
        )
        return
    for head in heads:
        print(
            printable(
                f"{out / head.tree_file}: trees {head.n_trees:,}, columns {len(head.feature_names):,}, "
                f"{head.layout} layout, {len(head.tree_json) / 1000:,.0f} kB"
            )
        )
        for note in head.notes:
            print(f"  note: {printable(note)}")
    print("The browser needs the *_trees.json files and tree_walker.mjs, or for a script tag tree_walker.js.")
    print(printable(f"Next: audit check {shlex.quote(str(out))}"))


def _per_model(
    given: list[str] | None, models: Collection[str], flag: str, read: Callable[[str], Any]
) -> Any:
    """One value for all the models, or a dictionary by name."""
    if not given:
        return None
    pairs = {name: value for name, _, value in (text.partition("=") for text in given) if name in models}
    if len(pairs) == len(given) and all(pairs.values()):
        return {name: read(value) for name, value in pairs.items()}
    # A label or a file's name may hold a = too, as in <=50K.
    name, is_pair, _ = given[0].partition("=")
    if len(given) > 1 or (is_pair and name.isidentifier() and not Path(given[0]).exists()):
        raise InputError(
            f"give {flag} once, or once for each model as NAME=...; the models are {', '.join(models)}"
        )
    return read(given[0])
