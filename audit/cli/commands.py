"""Each command: it takes its flags, makes one call, and shows the result."""

import atexit
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from audit.cli.flags import InSections, with_flags
from audit.cli.output import Outputs
from audit.cli.progress import progress
from audit.options.declared import (
    CheckOptions,
    DiffOptions,
    EncoderOptions,
    FoldsOptions,
    OutputOptions,
    ProbesOptions,
    ScriptOptions,
    TableOptions,
)
from audit.options.option import build
from audit.wording import printable

Keywords = dict[str, Any]

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"audit, from colorpoly {version('colorpoly')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """The pre-release gate for tree models. Exit codes: 0 pass, 1 fail, 2 no verdict, 3 incomplete."""


@app.command(cls=InSections)
@with_flags(keywords=CheckOptions, output=OutputOptions)
def check(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="PATH",
            help="A folder of *_trees.json files; an .onnx, .js, .json or scores file; or FILE.py:NAME.",
        ),
    ],
    keywords: Keywords,
    output: Keywords,
) -> None:
    """Check what ships against the model that it came from."""
    outputs = Outputs(output)
    with outputs.audit() as audit:
        report = audit.check(path, keywords)
    outputs.deliver(report)


@app.command(cls=InSections)
@with_flags(keywords=DiffOptions, output=OutputOptions)
def diff(
    old: Annotated[Path, typer.Argument(help="The version now in use.")],
    new: Annotated[Path, typer.Argument(help="The one that would replace it.")],
    keywords: Keywords,
    output: Keywords,
) -> None:
    """Say what changed between two versions of a model.

    Each is a model's file, a pipeline, an .onnx or .js file, FILE.py:NAME, a release folder, or predictions
    that were saved for --rows. Naming a pickle loads it, which runs its code.
    """
    outputs = Outputs(output)
    with outputs.audit() as audit:
        report = audit.diff(old, new, keywords)
    outputs.deliver(report)


@app.command(cls=InSections)
@with_flags(keywords=ProbesOptions)
def probes(
    booster: Annotated[
        Path,
        typer.Argument(
            metavar="MODEL", help="As save_model writes it, or a pickle. Loading that runs its code."
        ),
    ],
    keywords: Keywords,
) -> None:
    """Write rows that try every leaf and split, to score in any language and then check."""
    from audit.cli.probes import write_probes
    from audit.models.libraries import holds_a_pickle

    options = build(ProbesOptions, keywords, {})
    out = options.out or Path("probes.csv")
    with progress("making rows"):
        n_rows = write_probes(booster, out, options)
    flags = [
        "--model" if holds_a_pickle(booster) else "--booster",
        str(booster),
        "--rows",
        str(out),
        *(["--input", options.input] if options.input else []),
        *(["--domain", options.domain] if options.domain else []),
    ]
    print(printable(f"Wrote {n_rows:,} rows to {out}. Score them in order, keeping all 17 digits. Then:"))
    print(printable(f"  {shlex.join(['audit', 'check', 'scores.csv', *flags])}"))


@app.command(cls=InSections)
@with_flags(keywords=EncoderOptions, output=OutputOptions)
def encoder(
    code: Annotated[
        str, typer.Argument(metavar="FILE.py:NAME", help="A function of the DataFrame, or a transformer.")
    ],
    rows: Annotated[Path, typer.Argument(help="Training rows with their labels: CSV or Parquet.")],
    keywords: Keywords,
    output: Keywords,
) -> None:
    """Find leakage in feature code. This runs that code, 50 to 100 times."""
    outputs = Outputs(output)
    outputs.refuse_to_overwrite(rows)
    from audit.io.guard import can_restrict, restrict_writes

    with outputs.audit() as audit:
        try:
            report = audit.check_encoder(code, rows, keywords)
        finally:
            # The code may have left handlers that save at exit. The last one to be registered runs first.
            if can_restrict():
                atexit.register(restrict_writes)
    outputs.deliver(report)


@app.command(cls=InSections)
@with_flags(keywords=ScriptOptions, output=OutputOptions)
def leakage(
    script: Annotated[Path, typer.Argument(help="A Python script, or a Jupyter notebook.")],
    keywords: Keywords,
    output: Keywords,
    arguments: Annotated[list[str] | None, typer.Argument(help="The script's own, after --.")] = None,
) -> None:
    """Find leaks in an unchanged script or notebook. This runs it a few times, in a scratch folder."""
    outputs = Outputs(output)
    with outputs.audit() as audit:
        report = audit.check_script(script, arguments or [], keywords)
    outputs.deliver(report)


@app.command(cls=InSections)
@with_flags(keywords=TableOptions, output=OutputOptions)
def data(
    train: Annotated[Path, typer.Argument(help="Training rows with their labels: CSV or Parquet.")],
    keywords: Keywords,
    output: Keywords,
    test: Annotated[Path | None, typer.Argument(help="Test rows, unless --holdout picks them.")] = None,
) -> None:
    """Find leaks in tables: copies or groups across the split, and columns that hold the answer."""
    outputs = Outputs(output)
    with outputs.audit() as audit:
        report = audit.check_data(train, test, keywords)
    outputs.deliver(report)


@app.command(cls=InSections)
@with_flags(keywords=FoldsOptions, output=OutputOptions)
def folds(
    folds: Annotated[Path, typer.Argument(help="A folds.json from any pipeline.")],
    keywords: Keywords,
    output: Keywords,
) -> None:
    """Check the colour survey's folds file for leakage, without a release."""
    outputs = Outputs(output)
    with outputs.audit() as audit:
        report = audit.check_folds(folds, keywords)
    outputs.deliver(report)


@app.command(cls=InSections)
@with_flags(output=OutputOptions)
def report(
    saved: Annotated[Path, typer.Argument(help="A report written by --json.")], output: Keywords
) -> None:
    """Render a saved report again, and exit with its verdict."""
    from audit.io.saved_report import load_report

    outputs = Outputs(output)
    outputs.refuse_to_overwrite(saved)
    loaded = load_report(saved)
    print(printable(f"This report is from {loaded.run.date}; nothing is checked again."), file=sys.stderr)
    outputs.deliver(loaded)


@app.command()
def rules() -> None:
    """List every rule."""
    from audit.checks.catalogue import all_rules

    for rule in all_rules():
        print(f"{rule.name:<25}{rule.title}")
    print("\n`audit explain RULE` says more.")


@app.command()
def explain(rule: Annotated[str, typer.Argument(help="A rule, or a family.")]) -> None:
    """Say what a rule checks, why, and where it stops."""
    from rich.console import Console
    from rich.text import Text

    from audit.checks.catalogue import rules_named

    pages = [Text.assemble((one.name, "bold"), f"\n{one.claim}\n\n{one.help}") for one in rules_named([rule])]
    Console().print(Text("\n\n").join(pages))
