"""Every rule, in the order of their need. A damaged file is the finding of the first rule that needs it."""

from collections.abc import Iterable

from audit.errors import UsageError
from audit.leakage import rules as leakage
from audit.report.rule import Rule
from audit.rules import baseline, budget, interface, manifest, parity, replay, schema, skew, structure
from audit.settings import suggestion
from audit.survey.rules import fold_grids, properties, provenance, shipped_grids, verification

RULES = (
    Rule("schema.strict", "strict JSON", schema.strict),
    Rule("schema.valid", "files meet their schemas", schema.valid),
    Rule("manifest.hashes", "files match their hashes", manifest.hashes),
    Rule("manifest.models", "nothing missing or unlisted", manifest.models),
    Rule("structure.trees", "each tree is a tree", structure.trees),
    Rule("structure.booster", "boosters are whole", structure.booster),
    Rule("manifest.columns", "counts and names agree", manifest.columns),
    Rule("parity.equivalence", "equal to LightGBM for every input", parity.equivalence),
    Rule("parity.objective", "same classes and link", parity.objective),
    Rule("parity.columns", "same columns and names", parity.columns),
    Rule("parity.edges", "equal at NaN and -1e-35 too", parity.edges),
    Rule("replay.whole", "walker exact on the whole model", replay.whole, runs_walker=True),
    Rule("replay.leaves", "walker exact at every leaf and split", replay.leaves, runs_walker=True),
    Rule("replay.rows", "walker exact on your rows", replay.rows, runs_walker=True),
    Rule("replay.interface", "sigmoid, predict and load agree", interface.interface, runs_walker=True),
    Rule("property.weights", "weights sum to 1", properties.weights),
    Rule("property.deltas", "deltas sum to 0", properties.deltas),
    Rule("property.totals", "totals equal the lookups", properties.totals),
    Rule("property.grids", "grids are well formed", shipped_grids.grids),
    Rule("provenance.sessions", "the sessions are the ones named", provenance.sessions),
    Rule("leakage.overlap", "no row is scored by its own grid", leakage.overlap),
    Rule("leakage.holdout", "the hold-out stays out", leakage.holdout),
    Rule("leakage.repeats", "no repeat crosses a fold", leakage.repeats),
    Rule("leakage.grids", "fold grids hold only their fit rows", fold_grids.grids),
    Rule("provenance.folds", "the folds are the ones named", provenance.folds),
    Rule("provenance.grids", "shipped grids recomputed", provenance.grids),
    Rule("provenance.boosters", "boosters fit their training data", provenance.boosters),
    Rule("provenance.scores", "scores recomputed", provenance.scores),
    Rule("provenance.verification", "verification batch reproduced", verification.verification),
    Rule("skew.scores", "served rows score the same", skew.scores),
    Rule("budget.size", "files within their size limits", budget.size),
    Rule("budget.scores", "scores within their limits", budget.scores),
    Rule("budget.baseline", "no worse than the baseline", baseline.baseline),
    Rule("budget.disclosure", "grids single nobody out", baseline.disclosure),
    Rule("budget.speed", "under 10 ms a row", budget.speed, runs_walker=True),
)
FAMILIES = (
    "schema",
    "structure",
    "manifest",
    "parity",
    "replay",
    "property",
    "leakage",
    "provenance",
    "skew",
    "budget",
)


def rules_named(names: Iterable[str]) -> list[Rule]:
    """Each name is a family or a whole rule."""
    names = list(names)
    known = [*FAMILIES, *(rule.name for rule in RULES)]
    for name in names:
        if name not in known:
            raise UsageError(f"there is no rule or family named {name}. {suggestion(name, known)}")
    return [rule for rule in RULES if rule.name in names or rule.family in names]


def by_family() -> list[Rule]:
    return sorted(RULES, key=lambda rule: FAMILIES.index(rule.family))
