"""Commands that collect sessions."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from colorpoly.cli.options import ReleaseFolder
from colorpoly.cli.terminal import printable
from colorpoly.errors import InputError


def serve(
    release: ReleaseFolder,
    db: Annotated[Path, typer.Option(help="The SQLite file for the answers.")] = Path("survey.db"),
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(metavar="ORIGIN", help="A site whose pages may use the service; repeatable."),
    ] = None,
) -> None:
    """Run the survey: its page, its features and its store of answers."""
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise InputError('serving needs the serve extra; in the checkout, run: pip install ".[serve]"')
    from colorpoly.survey.server import serve_release

    def announce(url: str) -> None:
        print(printable(f"The survey is at {url}", f"Answers go to {db}. Ctrl-C stops it."), flush=True)

    serve_release(release, db, host=host, port=port, allow_origins=allow_origin or (), on_ready=announce)


def dump(
    db: Annotated[Path, typer.Argument(help="The database of `colorpoly serve`, which may be running.")],
    out: Annotated[Path, typer.Argument(help="The sessions file to write.")],
    force: Annotated[
        bool, typer.Option("--force", help="Overwrite a file that is not an earlier dump.")
    ] = False,
) -> None:
    """Write a survey database as a sessions file, for training."""
    from colorpoly.survey import dump_sessions

    count = dump_sessions(db, out, force=force)
    print(printable(f"{out}: {count:,} session{'s' * (count != 1)}. This file is personal data."))
