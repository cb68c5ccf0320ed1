"""The `colorpoly` command. Commands import their work late, so that `--help` stays quick."""

import sys
from typing import Annotated

import typer

from colorpoly import __version__
from colorpoly.cli import cv, export, sessions, survey, train
from colorpoly.cli.terminal import printable
from colorpoly.errors import InputError
from colorpoly.io.termination import clean_termination

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in (
    sessions.simulate,
    sessions.features,
    cv.cv,
    train.train,
    sessions.score,
    export.export,
    survey.serve,
    survey.dump,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"colorpoly {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Export any LightGBM model for the browser, and train three models on a colour survey."""


def main() -> None:
    try:
        with clean_termination():
            app(prog_name="colorpoly")
    except (InputError, OSError) as error:
        lines = error.args if isinstance(error, InputError) else [str(error)]
        print(f"error: {printable(*lines)}", file=sys.stderr)
        sys.exit(2)
