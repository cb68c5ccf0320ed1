import re
from typing import Any

from audit.evidence import Evidence
from audit.evidence.head import Head
from audit.evidence.loaded import Damaged, Missing, Unclaimed
from audit.release.folder import GRIDS_NPZ, MANIFEST
from audit.report.results import Finding, Table
from audit.report.rule import Established, Observations, each
from audit.report.words import count

FEW_SESSIONS = 50


def baseline(evidence: Evidence) -> Observations:
    """The columns mean what they did in the baseline release, and no score has clearly fallen.

    Pass the release now in use as --baseline DIR. Pages and extractors rely on the column order, so any
    change to it fails; waive this rule for a release that changes them together.

    A score fails when it is worse by more than the width of the baseline's 95% interval. One that has only
    left that interval warns, since a new hold-out alone often does that.
    """
    old_heads, old_record = _read_baseline(evidence)
    new_record = evidence.training.record if evidence.folder.claims("training") else None
    table = Table("Baseline", ["Head", "Measure", "Baseline", "This release"], [])

    def check(head: Head) -> Observations:
        old = old_heads.get(head.name)
        before = _measures(old) if old else {}
        table.rows.extend(
            [head.name, key, before.get(key, "none"), new] for key, new in _measures(head).items()
        )
        if old is None:
            yield Established(f"{head.name} is new.")
            return
        yield from _compare_columns(old, head)
        old_scores, new_scores = _scores(old_record, head.name), _scores(new_record, head.name)
        if old_scores and not new_scores:
            raise Missing(f"The baseline has scores for {head.name}, but this release records none.")
        for metric, was in old_scores.items():
            table.rows.append([head.name, metric, _with_interval(was), _with_interval(new_scores[metric])])
            yield from _compare_score(head.name, metric, was, new_scores[metric]["value"])

    yield from each(evidence.heads, check)
    for name in sorted(old_heads.keys() - {head.name for head in evidence.heads}):
        yield Finding(f"The baseline has the head {name}, and this release does not.", warning=True)
    yield table


def disclosure(evidence: Evidence) -> Observations:
    """The release's data differs from the baseline's by more than a few sessions.

    A grid is a mean over sessions. Two published grids whose data differ by one session reveal that person's
    colours, gender, age and mood. This warns when the counts differ by fewer than 50. It cannot see sessions
    that were replaced by as many others.
    """
    _, old = _read_baseline(evidence)
    if old is None:
        raise Unclaimed("The baseline records no training.")
    new = evidence.training.record
    change = new["sessions"]["usable"] - old["sessions"]["usable"]
    same_grids = evidence.folder.file(GRIDS_NPZ).sha256 == evidence.baseline.folder.manifest["files"].get(
        GRIDS_NPZ
    )
    difference = f"{count(abs(change), 'session')} {'fewer' if change < 0 else 'more'} than the baseline"
    if same_grids:
        yield Established("The grids are the baseline's.")
    elif abs(change) < FEW_SESSIONS:
        yield Finding(
            f"It has other grids, from {difference}. If the rest of the data is the same, the two releases' "
            "grids side by side describe those few people.",
            GRIDS_NPZ,
            fix=f"Wait for at least {FEW_SESSIONS} new sessions, or do not publish the grids.",
            warning=True,
        )
    else:
        yield Established(f"It was trained on {difference}.")


def _read_baseline(evidence: Evidence) -> tuple[dict[str, Head], dict[str, Any] | None]:
    old = evidence.baseline
    try:
        heads = {head.name: head for head in old.heads if head.export}
        return heads, old.training.record if old.folder.claims("training") else None
    except Damaged as damage:
        # A fault in the old release is not this one's.
        raise Missing(
            f"The baseline's {damage.finding.file} cannot be used. {damage.finding.message}"
        ) from None


def _measures(head: Head) -> dict[str, str]:
    sizes = {
        "bytes": len(head.trees.content),
        "trees": head.export.n_trees,
        "columns": head.export.n_features,
    }
    return {name: f"{size:,}" for name, size in sizes.items()}


def _scores(record: dict[str, Any] | None, head: str) -> dict[str, Any]:
    return dict(record["heads"][head]["scores"]) if record and head in record["heads"] else {}


def _with_interval(score: dict[str, float]) -> str:
    return f"{score['value']:.3f} ({score['low']:.3f} to {score['high']:.3f})"


def _compare_columns(old: Head, new: Head) -> Observations:
    before, after = old.export, new.export
    fix = "Keep the baseline's columns, or ship the page and extractor with this model and waive the rule."
    named = all(
        any(not re.fullmatch(r"Column_\d+", name) for name in forest.feature_names)
        for forest in (before, after)
    )
    pairs = list(zip(before.feature_names, after.feature_names, strict=False)) if named else []
    moved = [column for column, (was, now) in enumerate(pairs) if was != now]
    recoded = [
        column
        for column, names in old.category_names.items()
        if new.category_names.get(column, [])[: len(names)] != names
    ]
    if moved:
        was, now = pairs[moved[0]]
        message = (
            f"Column {moved[0]} was {was} and is now {now}; {count(len(moved), 'column')} changed meaning."
        )
    elif before.n_features != after.n_features:
        message = f"It takes {count(after.n_features, 'column')}, and the baseline {before.n_features:,}."
    elif recoded:
        message = f"The category codes of {after.column_name(recoded[0])} changed meaning."
    else:
        yield Established(
            f"{new.name}: the same {'columns' if named else 'number of columns (not both are named)'}."
        )
        return
    yield Finding(message, new.trees.name, fix=fix)


def _compare_score(head: str, metric: str, was: dict[str, float], now: float) -> Observations:
    loss, slack = (
        (now - was["value"], was["high"] - now) if metric == "mae" else (was["value"] - now, now - was["low"])
    )
    if slack < 0:
        clear = loss > was["high"] - was["low"]
        how = "by more than the width of that interval" if clear else "and outside that interval"
        message = f"{head}: {metric} went from {_with_interval(was)} to {now:.3f}, worse {how}."
        yield Finding(
            message, MANIFEST, fix="Look at what changed in the data or settings.", warning=not clear
        )
