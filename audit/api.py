"""The gate's three ways in: a release or artifact, a folds file, and feature code."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import structs

from audit.artifacts import kinds
from audit.artifacts.folder import ATTESTATION, Folder
from audit.checks import catalogue
from audit.checks.export.context import Evidence
from audit.checks.survey.attestation import refuse_to_replace_another_file, write_attestation
from audit.errors import UsageError
from audit.options import values as arguments
from audit.options.settings import Settings, load_settings, with_flags
from audit.report.results import Report
from audit.report.rule import NotApplicable, Unavailable
from audit.runner import FROM_PYTHON, Invocation, examine
from audit.wording import count

File = Path | str
Names = str | Sequence[str]

ENCODER_CALLS = 100


def check(
    folder: File | Callable[[Any], Any],
    *,
    boosters: Any = None,
    walker: File | None = None,
    function: str | None = None,
    raw: bool = False,
    input: str | None = None,
    tolerance: float | None = None,
    rows: Any = None,
    served_rows: Any = None,
    target: Any = None,
    sessions: File | None = None,
    folds: File | None = None,
    grids: File | None = None,
    baseline: File | None = None,
    select: Names = (),
    ignore: Names = (),
    require: Names = (),
    strict: bool = False,
    attest: bool = False,
    invocation: Invocation = FROM_PYTHON,
) -> Report:
    """Audit a folder, a file, or a function from a 2-D array to scores, as `audit check` does.

    The keywords are its flags, and win over the settings.

    `boosters`, `rows`, `served_rows` and `target` are keyed by model, unless there is only one. A booster is
    a path, a `Booster` or a fitted LightGBM model. Rows are a path, a DataFrame or an array. The target is
    one of their columns, or a label for each row. Raises `UsageError` where the command would exit with 2.
    """
    subject, terms = arguments.subject(folder), kinds.Terms(function, raw, input, tolerance)
    kind, path = (
        kinds.kind_of(subject),
        subject if isinstance(subject, Path) else Path(f"{kinds.name_of(subject)}()"),
    )
    arguments.refuse_reordered_labels(rows, target)
    flags: dict[str, Any] = {}
    objects: dict[str, Any] = {}
    for key, given, convert in (
        ("boosters", boosters, arguments.booster),
        ("rows", rows, partial(arguments.rows, argument="rows")),
        ("served_rows", served_rows, partial(arguments.rows, argument="served_rows")),
        ("target", None if isinstance(target, str) else target, arguments.target),
    ):
        named = {name: convert(value) for name, value in _by_name(given, subject).items()}
        flags[key] = {name: value for name, value in named.items() if isinstance(value, Path | str)}
        objects[key] = {name: value for name, value in named.items() if name not in flags[key]}
    if isinstance(target, str):
        flags["target"] = target
    files = {"walker": walker, "sessions": sessions, "folds": folds, "grids": grids, "baseline": baseline}
    flags |= {key: arguments.path(file, key) for key, file in files.items() if file is not None}
    found, settings_file = load_settings(path)
    flags |= _rule_flags(select, ignore, require) | {"strict": strict}
    settings = with_flags(catalogue.for_families(catalogue.OF_A_RELEASE, found), flags)
    used = {"--walker": settings.walker, "--baseline": settings.baseline, "--attest": attest}
    used["--served-rows"] = bool(settings.served_rows or objects["served_rows"])
    kinds.refuse_other_kinds_flags(kind, [*terms.flags(), *filter(used.get, used)])
    if attest and (settings.boosters or objects["boosters"]):
        raise UsageError("--attest vouches for the release's own boosters, so it cannot go with --booster")
    in_python = arguments.InPython(**objects)
    with Evidence(subject, settings, attesting=attest, in_python=in_python, terms=terms) as evidence:
        evidence.require_models()
        if attest and not invocation.force:
            refuse_to_replace_another_file(evidence.folder())
        report = examine(evidence, catalogue.OF_A_RELEASE, path, invocation, settings_file)
        if attest:
            report = structs.replace(
                report, run=structs.replace(report.run, attestation=_attest(evidence, report))
            )
    return report


def check_folds(
    folds: File,
    sessions: File | None = None,
    *,
    select: Names = (),
    ignore: Names = (),
    require: Names = (),
    strict: bool = False,
    invocation: Invocation = FROM_PYTHON,
) -> Report:
    """Run the leakage rules alone on any pipeline's folds file, as `audit folds` does."""
    path = arguments.path(folds, "folds")
    found, settings_file = load_settings(None)
    given = found.sessions if sessions is None else arguments.path(sessions, "sessions")
    flags = _rule_flags(select, ignore, require) | {"strict": strict, "folds": path, "sessions": given}
    with Evidence(None, with_flags(_for_family("leakage", found), flags)) as evidence:
        return examine(evidence, ["leakage"], path, invocation, settings_file)


def check_encoder(
    encoder: Any,
    frame: Any,
    *,
    target: Any,
    holdout: Any = None,
    time: Any = None,
    groups: Any = None,
    select: Names = (),
    ignore: Names = (),
    require: Names = (),
    strict: bool = False,
    invocation: Invocation = FROM_PYTHON,
) -> Report:
    """Look for target leakage in feature code, as `audit encoder` does. It runs that code about 100 times.

    The encoder is a function from the whole DataFrame, target included, to one row of features for each row;
    or a scikit-learn transformer or pipeline. `holdout` is positions, a mask or a column's name. `time` and
    `groups` are columns' names, or a value for each row.
    """
    from audit.checks.leakage.encoder.table import read_table
    from audit.checks.leakage.encoder.trial import Trial

    found, settings_file = load_settings(None)
    flags = _rule_flags(select, ignore, require) | {"strict": strict}
    name = getattr(encoder, "__name__", type(encoder).__name__)
    subject = invocation.code or Path(f"{name}()")
    with Evidence(None, with_flags(_for_family("encoder", found), flags)) as evidence:
        if subject.is_file():
            evidence.given_file(subject, "encoder.own-label").content()
        evidence.encoder = Trial(
            encoder,
            str(subject),
            read_table(frame, target, holdout, time, groups),
            lambda calls: invocation.progress(f"running {name}", calls, max(calls, ENCODER_CALLS)),
        )
        by_calls = replace(invocation, progress=FROM_PYTHON.progress)
        return examine(evidence, ["encoder"], subject, by_calls, settings_file)


def _for_family(family: str, found: Settings) -> Settings:
    shared = Settings(found.select, found.ignore, found.require, found.strict, waivers=found.waivers)
    return catalogue.for_families([family], shared)


def _rule_flags(select: Names, ignore: Names, require: Names) -> dict[str, list[str]]:
    given = {"select": select, "ignore": ignore, "require": require}
    return {key: arguments.rule_names(names, key) for key, names in given.items()}


def _by_name(given: Any, subject: kinds.Lone) -> dict[str, Any]:
    named = arguments.by_model(given)
    if arguments.ONLY_MODEL in named:
        if not (isinstance(subject, Path) and subject.is_dir()):
            models = [kinds.name_of(subject)]
        else:
            models = Folder(subject).model_names()
        if len(models) != 1 or len(named) > 1:
            raise UsageError(
                f"{subject} holds {count(len(models), 'model')}, so say which each file is for, as NAME=FILE"
            )
        return {models[0]: named[arguments.ONLY_MODEL]}
    return named


def _attest(evidence: Evidence, report: Report) -> str:
    try:
        if not evidence.claims("training"):
            raise NotApplicable("Only a release that colorpoly trained rests on personal data.")
        from audit.checks.survey.training import require_personal_data

        require_personal_data(evidence)
        n_rules = write_attestation(evidence.folder(), report.results)
    except Unavailable as reason:
        if report.verdict != "fail":
            raise UsageError(f"there is nothing to attest. {reason}") from None
        return f"No attestation was written. {reason}"
    path = evidence.folder().path / ATTESTATION
    return (
        f"Wrote {path}, which vouches for the {count(n_rules, 'rule')} that held here on personal data. "
        "Commit it with the release."
    )
