"""Every rule, by family."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from audit.checks.compare import budget
from audit.checks.export import manifest, parity, replay, schema, skew, structure
from audit.checks.leakage import rules as leakage
from audit.checks.leakage.encoder import rules as encoder
from audit.errors import UsageError
from audit.options.settings import Settings, suggestion
from audit.report.rule import NotApplicable, Observations, Rule

FAMILIES = "schema structure manifest parity replay property leakage provenance skew budget encoder".split()  # noqa: SIM905
OF_A_RELEASE = FAMILIES[:-1]
# Enough to list them as not applicable, without importing them.
SURVEY_TITLES = {
    "property.weights": "weights sum to 1",
    "property.deltas": "deltas sum to 0",
    "property.totals": "totals equal the lookups",
    "property.grids": "grids are well formed",
    "leakage.repeats": "no repeat crosses a fold",
    "leakage.grids": "fold grids hold only their fit rows",
    "provenance.sessions": "the sessions are the ones named",
    "provenance.folds": "the folds are the ones named",
    "provenance.grids": "shipped grids recomputed",
    "provenance.boosters": "boosters fit their training data",
    "provenance.scores": "scores recomputed",
    "provenance.verification": "verification batch reproduced",
    "budget.disclosure": "grids single nobody out",
}


def all_rules(*, with_survey: bool = True, own_grids: bool = True) -> list[Rule]:
    rules = [
        rule
        for family in (schema, structure, manifest, parity, replay, leakage, skew, budget, encoder)
        for rule in family.RULES
    ]
    if with_survey:
        from audit.checks.survey.rules import survey_rules

        rules += survey_rules(SURVEY_TITLES, own_grids)
    else:
        rules += [Rule(name, title, _not_a_survey, topic=None) for name, title in SURVEY_TITLES.items()]
    return sorted(rules, key=lambda rule: FAMILIES.index(rule.family))


def _not_a_survey(_: object) -> Observations:
    yield NotApplicable(
        "This is for the colour survey, and the folder has neither grids nor a training record."
    )


def rules_named(names: Iterable[str], rules: Sequence[Rule]) -> list[Rule]:
    """Each name is a family or a whole rule."""
    names, known = list(names), [*FAMILIES, *(rule.name for rule in rules)]
    for name in names:
        if name not in known:
            raise UsageError(f"there is no rule or family named {name}. {suggestion(name, known)}")
    return [rule for rule in rules if rule.name in names or rule.family in names]


def for_families(families: Sequence[str], settings: Settings) -> Settings:
    """All commands share one table of settings. This drops the entries for other commands' rules."""
    rules_named([*settings.select, *settings.require], all_rules(with_survey=False))
    select, require = (
        [name for name in names if name.partition(".")[0] in families]
        for names in (settings.select, settings.require)
    )
    return replace(settings, select=select, require=require)


def selected(rules: Sequence[Rule], settings: Settings) -> list[Rule]:
    """Also refuses a name in the settings that is no rule's."""
    rules_named(settings.require, rules)
    names = [rule.name for rule in rules]
    for waiver in settings.waivers:
        if waiver.rule not in names:
            raise UsageError(
                f"a waiver needs a whole rule's name, not {waiver.rule}. {suggestion(waiver.rule, names)}"
            )
    unwanted = rules_named(settings.ignore, rules)
    return [rule for rule in rules_named(settings.select, rules) or rules if rule not in unwanted]
