"""What a reader needs first, in words: whether it may ship, what was checked, and what was not.

All of it is drawn from the results, so a report that was saved earlier gets it too.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from audit.report.results import Report, Result, Score
from audit.wording import count, joined

RAN = ("pass", "warn", "waived", "fail", "attested")
NOT_ACCURACY = (
    "The gate checks that what ships is the model that was trained. "
    "Even a full pass does not show that the model is accurate."
)
NOT_ACCURACY_OF_FEATURES = (
    "The gate checks what the code does with the labels in the table. "
    "Even a full pass does not rule out other leaks, or show that a model will be accurate."
)
NO_LIMITS = "No limit on scores is set."


@dataclass(frozen=True)
class Topic:
    """`rules` are families or whole rules. With no `hint`, it is not worth naming where it does not apply."""

    words: str
    rules: tuple[str, ...]
    hint: str | None = None


ACCURACY = Topic("accuracy", ("budget.scores",), "needs --rows and --target, or limits in the settings")
TOPICS = (
    Topic("the files' format", ("schema", "structure")),
    Topic("the files' hashes, and what else is in the folder", ("manifest",)),
    Topic(
        "the trees against LightGBM's, for every input",
        ("parity.equivalence", "parity.objective", "parity.columns"),
        "they cannot be read, so they are only tested",
    ),
    Topic("the rounding of thresholds", ("parity.rounding",)),
    Topic(
        "the code that runs the model",
        ("replay.whole", "replay.leaves", "replay.interface", "parity.edges"),
    ),
    Topic("predictions on your own rows", ("replay.rows",), "needs --rows"),
    Topic("the survey's colour arithmetic", ("property",)),
    Topic("target leakage in training", ("leakage",), "for feature code, run audit encoder"),
    Topic("the release's origin in its training data", ("provenance",)),
    Topic("serving skew", ("skew",), "needs --served-rows: the same cases, as production computes them"),
    ACCURACY,
    Topic("comparison with the last release", ("budget.baseline",), "needs --baseline"),
    Topic("the risk that two releases give a person away", ("budget.disclosure",)),
    Topic("size limits", ("budget.size",), "none is set"),
    Topic("speed", ("budget.speed",)),
    Topic("leaks from a row's own label", ("encoder.own-label", "encoder.leave-one-out")),
    Topic("leaks from the hold-out", ("encoder.holdout",), "needs --holdout"),
    Topic("leaks from later rows", ("encoder.time",), "needs --time"),
    Topic("groups on both sides of the hold-out", ("encoder.groups",), "needs --groups"),
)


@dataclass(frozen=True)
class Headline:
    tone: str  # a verdict, or "warn" for a pass that is not plain
    label: str
    sentence: str


def headline(report: Report) -> Headline:
    findings = [finding for result in report.results for finding in result.findings]
    is_features = any(result.family == "encoder" for result in report.results)
    if report.verdict == "fail":
        return Headline(
            "fail",
            "FAIL",
            f"Do not {'use these features' if is_features else 'ship'}: the gate found a fault.",
        )
    if report.verdict == "incomplete" and not any(
        result.status in (*RAN, "not_run") for result in report.results
    ):
        return Headline(
            "incomplete", "INCOMPLETE", "Nothing was checked: none of the selected rules applies here."
        )
    if report.verdict == "incomplete":
        return Headline(
            "incomplete",
            "INCOMPLETE",
            f"Do not {'rely on them' if is_features else 'ship'} yet: something could not be checked.",
        )
    waived = [finding for finding in findings if finding.waived_because]
    warnings = [finding for finding in findings if finding.warning and not finding.waived_because]
    qualifiers = {
        "in part": (
            any(result.status == "deselected" for result in report.results),
            "Some checks were left out, so do not rely on this run alone.",
        ),
        "with waivers": (
            waived,
            f"The gate found {count(len(waived), 'fault')} that someone has excused, not mended. "
            "Go ahead only if you accept their reason.",
        ),
        "with warnings": (
            warnings,
            f"Read {'the warning' if len(warnings) == 1 else 'the warnings'} before you rely on it.",
        ),
    }
    if found := {label: sentence for label, (applies, sentence) in qualifiers.items() if applies}:
        return Headline("warn", f"PASS {joined(found)}", " ".join(found.values()))
    return Headline(
        "pass",
        "PASS",
        f"{'No leak was found' if is_features else 'It may ship'}: every check that applies held.",
    )


def limit_of_a_pass(report: Report) -> str:
    return (
        NOT_ACCURACY_OF_FEATURES
        if any(result.family == "encoder" for result in report.results)
        else NOT_ACCURACY
    )


def checked(report: Report) -> list[tuple[str, str]]:
    """Each topic that was examined, and its worst status. That is "partial" if only part of it held."""
    worst_first, found = ("fail", "waived", "warn", "attested", "pass"), []
    for topic in TOPICS:
        statuses = _statuses(topic, report.results)
        worst = next((status for status in worst_first if status in statuses), None)
        if worst in ("pass", "attested") and statuses & {"not_run", "deselected"}:
            worst = "partial"
        if worst and topic is ACCURACY and _has_no_limits(report):
            found.append(("that the model beats predicting the average", worst))
        elif worst:
            found.append((topic.words, worst))
    return found


def not_checked(report: Report) -> list[tuple[str, str]]:
    """Each topic that was not examined, or only in part, and why."""
    found = []
    for topic in TOPICS:
        statuses = _statuses(topic, report.results)
        words = f"part of {topic.words}" if statuses & {*RAN} else topic.words
        is_skipped = statuses == {"not_applicable"}
        if "not_run" in statuses:
            found.append((words, "the gate could not; see below"))
        elif "deselected" in statuses and (
            topic.hint or statuses & {*RAN} or not _is_survey_only(topic, report)
        ):
            found.append((words, "left out of this run"))
        elif topic is ACCURACY and (report.scores if is_skipped else _has_no_limits(report)):
            found.append(("limits on accuracy", "none is set"))
        elif is_skipped and topic.hint:
            found.append((words, topic.hint))
    if {result.family for result in report.results} == {"leakage"}:
        found.append(("the models themselves", "run audit check"))
    return found


def doubt_about(score: Score, results: Sequence[Result]) -> str | None:
    """Why a score cannot be called verified."""
    status = {result.rule: result.status for result in results}
    leakage = [result for result in results if result.family == "leakage"]
    if any(not finding.warning for result in leakage for finding in result.findings):
        return "a leak may inflate it"
    if score.on_your_rows:
        return None
    if status.get("provenance.scores") == "attested":
        return "only attested"
    if status.get("provenance.scores") not in ("pass", "warn"):
        return "only claimed"
    return (
        None
        if all(result.status in ("pass", "warn", "not_applicable") for result in leakage)
        else "leakage not checked"
    )


def _has_no_limits(report: Report) -> bool:
    return any(NO_LIMITS in result.established for result in report.results)


def _statuses(topic: Topic, results: Sequence[Result]) -> set[str]:
    return {result.status for result in results if result.rule in topic.rules or result.family in topic.rules}


def _is_survey_only(topic: Topic, report: Report) -> bool:
    return not report.grids and topic.rules in (("property",), ("provenance",), ("budget.disclosure",))
