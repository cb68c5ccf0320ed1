"""The plans of the two experiments: which cells are changed, and what need not be done again."""

import numpy as np

from audit.arrays import Ints
from audit.checks.leakage.script.clock import clock_of
from audit.checks.leakage.script.evaluations import events, readings
from audit.checks.leakage.script.investigation import Split
from audit.checks.leakage.script.records import ROWS_IN_A_SOURCE, Edit, Fit, Key, Plan, Site, Step, known

# Its result may become a feature, so it is always worked out again.
STACKING = "cross_val_predict"


def other_labels(split: Split, sites: list[tuple[Site, Ints]], level: int) -> Plan:
    trace, trained = split.first.trace, known(split.first.fit.labels.rows)
    edits = [
        Edit("labels", trace.versions[site.version].key, rows, np.union1d(rows, trained), site.column, level)
        for site, rows in sites
    ]
    own_folds = [one.fit.key for one in split.tests if not one.prediction and one.fit.name != STACKING]
    # Any later line may choose a model by these labels.
    last = list(trace.events)[-1] if any(one.prediction for one in split.tests) else split.tests[-1].key
    return Plan(edits=tuple(edits), stop_after=last, not_fitted_again=frozenset(own_folds))


def other_values(split: Split, rows: Ints, stop_after: Key, level: int) -> Plan:
    first, trace, clock = split.first, split.first.trace, clock_of(split.first)
    has_words = any("Vectorizer" in step.name for step in events(trace, Step))
    label_columns = {site.version: site.column for site, _ in first.label_sites}
    edits, used = [], np.union1d(first.trained, rows)
    for at in readings(trace):
        version = trace.versions[at]
        if version.rows is not None and version.rows[0] // ROWS_IN_A_SOURCE in rows // ROWS_IN_A_SOURCE:
            fixed = tuple(
                place for place, name in enumerate(version.names or ()) if clock and name == clock.column
            )
            edits.append(
                Edit("values", version.key, rows, used, label_columns.get(at), level, has_words, fixed)
            )
    fits = [one.key for one in events(trace, Fit) if one.name != STACKING]
    return Plan(edits=tuple(edits), stop_after=stop_after, not_fitted_again=frozenset(fits))
