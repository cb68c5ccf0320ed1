"""Rows that the gate cannot follow: where it lost them, and where it can take them up again."""

from collections.abc import Iterable

from audit.checks.leakage.script.evaluations import Evaluation
from audit.checks.leakage.script.records import Place, Trace, Version


def lost_inputs(evaluations: Iterable[Evaluation]) -> list[Version]:
    return [lost for one in evaluations if (lost := one.lost()) and (lost is one.training or one.is_scored)]


def where_lost(trace: Trace, version: Version) -> tuple[Place, str]:
    while unknown := [at for at in version.parents if trace.versions[at].rows is None]:
        version = trace.versions[unknown[0]]
    if version.parents:
        return version.key.place, "The gate lost track of the rows here."
    return version.key.place, (
        "These rows come from something that the gate cannot follow. It knows pandas, "
        "NumPy's files and scikit-learn's datasets."
    )


def to_take_up(trace: Trace, lost: Version) -> list[Version]:
    """The first whole tables behind it. An array is whole once it is passed to a library."""
    found: set[int] = set()
    for at in trace.ancestors(trace.versions.index(lost)):
        one = trace.versions[at]
        is_whole = one.width > 1 and (one.names or one.was_passed) and len(one.hashes) >= len(lost.hashes) / 2
        if one.rows is None and is_whole and found.isdisjoint(trace.ancestors(at)):
            found.add(at)
    return [trace.versions[at] for at in sorted(found)]
