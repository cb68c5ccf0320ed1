import shlex
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from audit.cli.output import Outputs
from audit.errors import UsageError
from audit.options.values import ONLY_MODEL

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)


def _file(help_text: str, *names: str) -> Any:
    return typer.Option(*names, metavar="FILE", help=help_text)


def _per_model(help_text: str) -> Any:
    return typer.Option(metavar="[NAME=]FILE", help=help_text)


def _column(help_text: str) -> Any:
    return typer.Option(metavar="COLUMN", help=help_text)


def _rules(help_text: str) -> Any:
    return typer.Option(metavar="RULES", help=help_text)


Sessions = Annotated[Path | None, _file("The sessions that the model was trained on.")]
Json = Annotated[Path | None, _file("Write the report as JSON; - is standard output.", "--json")]
Html = Annotated[Path | None, _file("Write it as one self-contained page.")]
Markdown = Annotated[Path | None, _file("Write it for a pull request.")]
Junit = Annotated[Path | None, _file("Write it as JUnit XML.")]
Sarif = Annotated[Path | None, _file("Write it as SARIF 2.1.0.")]
Summary = Annotated[bool, typer.Option("--github-summary", help="Append it to the GitHub job's summary.")]
Force = Annotated[bool, typer.Option("--force", help="Replace a file that is not an earlier report.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="List every rule, not only each family.")]
Select = Annotated[list[str] | None, _rules("Run only these families or rules.")]
Ignore = Annotated[list[str] | None, _rules("Leave these out.")]
Require = Annotated[list[str] | None, _rules("Exit with 3 unless these families or rules ran.")]
Input = Annotated[str | None, typer.Option(metavar="float32", help="The code takes only float32 inputs.")]
Strict = Annotated[bool, typer.Option("--strict", help="Make warnings fail.")]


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


@app.command()
def check(
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="PATH", help="A folder of *_trees.json files; or an .onnx, .js, .json or scores file."
        ),
    ],
    booster: Annotated[list[str] | None, _per_model("The file from LightGBM's save_model.")] = None,
    walker: Annotated[
        Path | None, _file("A walker to run, script or module, besides the folder's own.")
    ] = None,
    function: Annotated[
        str | None, typer.Option(metavar="NAME", help="The script's function, if it is not score.")
    ] = None,
    raw: Annotated[
        bool, typer.Option("--raw", help="The code gives raw scores, as raw_score=True does.")
    ] = False,
    input: Input = None,
    tolerance: Annotated[
        float | None, typer.Option(metavar="X", help="The error that you accept in a score.")
    ] = None,
    rows: Annotated[list[str] | None, _per_model("Your own rows to replay: CSV, Parquet or .npy.")] = None,
    served_rows: Annotated[
        list[str] | None, _per_model("The same rows, as production computes them.")
    ] = None,
    target: Annotated[
        list[str] | None, typer.Option(metavar="[NAME=]COLUMN", help="The label among your rows, for scores.")
    ] = None,
    sessions: Sessions = None,
    folds: Annotated[Path | None, _file("The folds file.")] = None,
    grids: Annotated[Path | None, _file("A bucket_scores.npz or .json kept outside the folder.")] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The release folder now in use, to compare with.")
    ] = None,
    attest: Annotated[
        bool, typer.Option("--attest", help="Write down that the checks on personal data passed, for CI.")
    ] = False,
    select: Select = None,
    ignore: Ignore = None,
    require: Require = None,
    strict: Strict = False,
    json: Json = None,
    html: Html = None,
    markdown: Markdown = None,
    junit: Junit = None,
    sarif: Sarif = None,
    github_summary: Summary = False,
    force: Force = False,
    verbose: Verbose = False,
) -> None:
    """Check what ships against the LightGBM model that it came from."""
    _refuse_repeats(["--walker", "--function", "--sessions", "--folds", "--grids", "--baseline"])
    outputs = Outputs(json, html, markdown, junit, sarif, github_summary, force, verbose)
    from audit import api as gate

    with outputs.invocation() as invocation:
        report = gate.check(
            folder,
            boosters=_by_model(booster, "--booster"),
            walker=walker,
            function=function,
            raw=raw,
            input=input,
            tolerance=tolerance,
            rows=_by_model(rows, "--rows"),
            served_rows=_by_model(served_rows, "--served-rows"),
            target=_targets(target or []),
            sessions=sessions,
            folds=folds,
            grids=grids,
            baseline=baseline,
            select=select or (),
            ignore=ignore or (),
            require=require or (),
            strict=strict,
            attest=attest,
            invocation=invocation,
        )
    outputs.deliver(report)


@app.command()
def probes(
    booster: Annotated[Path, typer.Argument(help="A LightGBM text model.")],
    out: Annotated[Path, _file("A .csv or .npy file for the rows.")] = Path("probes.csv"),
    input: Input = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a file that holds something else.")] = False,
) -> None:
    """Write rows that try every leaf and split, to score in any language and then check."""
    from audit.artifacts.kinds import Terms
    from audit.cli.probes import write_probes
    from audit.wording import printable

    n_rows = write_probes(booster, out, Terms(input=input), force=force)
    flags = ["--booster", str(booster), "--rows", str(out), *(["--input", input] if input else [])]
    print(printable(f"Wrote {n_rows:,} rows to {out}. Score them in order, keeping all 17 digits. Then:"))
    print(printable(f"  {shlex.join(['audit', 'check', 'scores.csv', *flags])}"))


@app.command()
def encoder(
    code: Annotated[
        str, typer.Argument(metavar="FILE.py:NAME", help="A function of the DataFrame, or a transformer.")
    ],
    rows: Annotated[Path, typer.Argument(help="Training rows with their labels: CSV or Parquet.")],
    target: Annotated[str, _column("The labels.")],
    holdout: Annotated[str | None, _column("True in the hold-out's rows; or COLUMN=VALUE.")] = None,
    time: Annotated[str | None, _column("When each row happened.")] = None,
    groups: Annotated[str | None, _column("Whose row it is, such as a customer.")] = None,
    select: Select = None,
    ignore: Ignore = None,
    require: Require = None,
    strict: Strict = False,
    json: Json = None,
    html: Html = None,
    markdown: Markdown = None,
    junit: Junit = None,
    sarif: Sarif = None,
    github_summary: Summary = False,
    force: Force = False,
    verbose: Verbose = False,
) -> None:
    """Find target leakage in feature code. This runs that code, about 100 times."""
    _refuse_repeats(["--target", "--holdout", "--time", "--groups"])
    outputs = Outputs(json, html, markdown, junit, sarif, github_summary, force, verbose)
    outputs.refuse_to_overwrite(rows)
    from audit import api as gate
    from audit.cli.encoder import import_encoder, read_frame

    frame, (function, file) = read_frame(rows), import_encoder(code)
    with outputs.invocation() as invocation:
        report = gate.check_encoder(
            function,
            frame,
            target=target,
            holdout=holdout,
            time=time,
            groups=groups,
            select=select or (),
            ignore=ignore or (),
            require=require or (),
            strict=strict,
            invocation=replace(invocation, code=file),
        )
    outputs.deliver(report)


@app.command()
def folds(
    folds: Annotated[Path, typer.Argument(help="A folds.json from any pipeline.")],
    sessions: Sessions = None,
    select: Select = None,
    ignore: Ignore = None,
    require: Require = None,
    strict: Strict = False,
    json: Json = None,
    html: Html = None,
    markdown: Markdown = None,
    junit: Junit = None,
    sarif: Sarif = None,
    github_summary: Summary = False,
    force: Force = False,
    verbose: Verbose = False,
) -> None:
    """Check a folds file for leakage, without a release."""
    _refuse_repeats(["--sessions"])
    outputs = Outputs(json, html, markdown, junit, sarif, github_summary, force, verbose)
    from audit import api as gate

    with outputs.invocation() as invocation:
        report = gate.check_folds(
            folds,
            sessions,
            select=select or (),
            ignore=ignore or (),
            require=require or (),
            strict=strict,
            invocation=invocation,
        )
    outputs.deliver(report)


@app.command()
def report(
    saved: Annotated[Path, typer.Argument(help="A report written by --json.")],
    json: Json = None,
    html: Html = None,
    markdown: Markdown = None,
    junit: Junit = None,
    sarif: Sarif = None,
    github_summary: Summary = False,
    force: Force = False,
    verbose: Verbose = False,
) -> None:
    """Render a saved report again, and exit with its verdict."""
    from audit.io.saved_report import load_report
    from audit.wording import printable

    outputs = Outputs(json, html, markdown, junit, sarif, github_summary, force, verbose)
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

    from audit.checks.catalogue import all_rules, rules_named

    pages = [
        Text.assemble((one.name, "bold"), f"\n{one.claim}\n\n{one.explanation}")
        for one in rules_named([rule], all_rules())
    ]
    Console().print(Text("\n\n").join(pages))


def _refuse_repeats(flags: Iterable[str]) -> None:
    """Given a flag twice, the parser would keep the last value, and the first would go unchecked."""
    given = [argument.partition("=")[0] for argument in sys.argv]
    for flag in flags:
        if given.count(flag) > 1:
            raise UsageError(f"{flag} can be given only once; run the gate once for each")


def _by_model(pairs: list[str] | None, flag: str) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for pair in pairs or ():
        name, _, file = pair.partition("=")
        if not file or Path(pair).exists():
            name, file = ONLY_MODEL, pair
        if name in files:
            raise UsageError(f"{flag} is given twice for {name or 'one model'}; with several, use NAME=FILE")
        # The shell does not expand a ~ that follows the =.
        files[name] = Path(file).expanduser()
    return files


def _targets(given: list[str]) -> str | dict[str, str]:
    if len(given) == 1 and "=" not in given[0]:
        return given[0]
    columns = {name: column for name, _, column in (pair.partition("=") for pair in given)}
    if len(columns) < len(given) or not all(columns.values()):
        raise UsageError("--target takes one COLUMN, or NAME=COLUMN once for each model")
    return columns
