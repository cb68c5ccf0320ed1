"""Commands that turn sessions into a file, or make them."""

import shlex
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from colorpoly.cli.options import Force, ReleaseFolder, SessionsFile
from colorpoly.cli.terminal import printable


def simulate(
    out: Annotated[Path, typer.Argument(help="The sessions file to write.")],
    count: Annotated[
        int, typer.Option(metavar="N", help="Usable sessions; unusable rows come on top.")
    ] = 6710,
    seed: Annotated[int, typer.Option(metavar="S", help="The same seed gives the same file.")] = 0,
    unusable: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of rows that are unusable.")
    ] = 0.2,
    force: Force = False,
) -> None:
    """Make up sessions with a planted signal, to try things on."""
    from colorpoly.sessions import write_simulated

    write_simulated(out, count, seed, unusable=unusable, force=force)
    print(printable(f"{out}: {count:,} usable simulated sessions. They tell nothing about people."))
    print(printable(f"Next: colorpoly train {shlex.quote(str(out))}"))


def features(
    sessions: SessionsFile,
    out: Annotated[Path, typer.Option(help="FILE.csv, with the names, or FILE.npy.")],
    ids: Annotated[
        bool, typer.Option("--ids", help="Start each CSV line with the session's id and row.")
    ] = False,
    force: Force = False,
) -> None:
    """Write the 474 features of every session that can be scored."""
    from colorpoly.cli.display import say, show_reasons, show_unreadable_times
    from colorpoly.features.write import write_features

    read = write_features(sessions, out, with_ids=ids, force=force)
    say(f"{out}: 474 features for {read.scorable.sum():,} of {len(read):,} rows")
    show_reasons("left out because", dict(Counter(filter(None, read.faults)).most_common()))
    show_unreadable_times(read.unreadable_times)


def score(
    release: ReleaseFolder,
    sessions: SessionsFile,
    out: Annotated[
        Path | None, typer.Option(help="FILE.csv or FILE.json, instead of standard output.")
    ] = None,
    force: Force = False,
) -> None:
    """Predict gender, age and mood for sessions, labelled or not."""
    from colorpoly.cli.display import console, show_unreadable_times, table
    from colorpoly.scoring import score_file
    from colorpoly.sessions.write import csv_lines

    scores = score_file(release, sessions, out, force=force)
    if out is None and sys.stdout.isatty():
        shown = table("id", ">P(girl)", ">age", ">mood", "not scored because")
        for line in scores.lines:
            numbers = (("girl_probability", 3), ("age", 1), ("mood", 1))
            cells = ("" if line["reason"] else f"{line[key]:.{digits}f}" for key, digits in numbers)
            shown.add_row(printable(line["id"]), *cells, line["reason"])
        console.print(shown)
    elif out is None:
        print(printable(*(line.removesuffix("\n") for line in csv_lines(scores.table()))))
    scored = sum(not line["reason"] for line in scores.lines)
    notes = [f"Scored {scored:,} of {len(scores.lines):,} rows{f' into {out}' if out else ''}."]
    show_unreadable_times(scores.unreadable_times)
    if scores.simulated:
        notes.append("The release was trained on simulated sessions: it tells nothing about people.")
    print(printable(*notes), file=sys.stderr)
