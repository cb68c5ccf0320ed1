import shlex
from pathlib import Path
from typing import Annotated

import typer

from colorpoly.cli.terminal import printable


def export(
    models: Annotated[
        list[str],
        typer.Argument(
            metavar="[NAME=]FILE...", help="LightGBM text models. NAME_model.txt and NAME.txt need no NAME=."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The release folder.")] = Path("models-js"),
    force: Annotated[
        bool,
        typer.Option(
            "--force", help="Replace another exporter's models, an edited file, or a trained model."
        ),
    ] = False,
) -> None:
    """Export LightGBM models as a release that a browser can run."""
    from colorpoly.export.load import name_heads
    from colorpoly.export.models import export_quietly

    for head in export_quietly(name_heads(models), out, force=force):
        print(
            printable(
                f"{out / head.tree_file}: trees {head.n_trees:,}, columns {len(head.feature_names):,}, "
                f"{head.layout} layout, {len(head.tree_json) / 1000:,.0f} kB"
            )
        )
        for note in head.notes:
            print(f"  note: {printable(note)}")
    print("The browser needs the *_trees.json files and tree_walker.js.")
    print(printable(f"Next: audit check {shlex.quote(str(out))}"))
