"""Every rule, by the context that it runs in."""

from collections.abc import Collection, Iterable
from typing import Any

from audit.checks.compare import baseline, budget, diff, scores
from audit.checks.compare.context import CompareContext, DiffContext
from audit.checks.export import manifest, other_inputs, parity, pipelines, replay, schema, skew, structure
from audit.checks.export.context import ExportContext
from audit.checks.leakage import fold_rules
from audit.checks.leakage.context import DataContext, EncoderContext, FoldsContext, ScriptContext
from audit.checks.leakage.data import rules as data
from audit.checks.leakage.encoder import rules as encoder
from audit.checks.leakage.script import rules as script
from audit.checks.rule import Context, Rule, rules_in
from audit.checks.survey.context import SurveyContext
from audit.checks.survey.rules import disclosure, leakage, properties, provenance, shipped_grids, verification
from audit.errors import UsageError
from audit.options.declared import RuleOptions
from audit.report.families import FAMILIES, family_of
from audit.wording import suggestion

RULES: dict[type[Context], list[Rule]] = {
    ExportContext: rules_in(schema, structure, manifest, parity, replay, other_inputs, pipelines, skew),
    CompareContext: rules_in(budget, scores, baseline),
    DiffContext: rules_in(diff),
    FoldsContext: rules_in(fold_rules),
    SurveyContext: rules_in(properties, shipped_grids, leakage, provenance, verification, disclosure),
    EncoderContext: rules_in(encoder),
    DataContext: rules_in(data),
    ScriptContext: rules_in(script),
}


def all_rules() -> list[Rule]:
    rules = (rule for rules in RULES.values() for rule in rules)
    return sorted(rules, key=lambda rule: list(FAMILIES).index(rule.family))


def rules_named(names: Iterable[str]) -> list[Rule]:
    """The rules that these names stand for. Each is a family or a whole rule."""
    names, known = list(names), [*FAMILIES, *(rule.name for rule in all_rules())]
    for name in names:
        if name not in known:
            raise UsageError(f"there is no rule or family named {name}. {suggestion(name, known)}")
    return [rule for rule in all_rules() if rule.name in names or rule.family in names]


def settings_for(families: Collection[str], settings: dict[str, Any]) -> dict[str, Any]:
    """Drops what the settings say of other commands' rules, since all commands share them."""
    lists = {key: settings[key] for key in ("select", "require") if key in settings}
    rules_named(name for names in lists.values() for name in names)
    return settings | {
        key: [name for name in names if family_of(name) in families] for key, names in lists.items()
    }


def selected(options: RuleOptions) -> list[Rule]:
    """The rules that the options leave in. A name among them that is no rule's is an error."""
    rules_named(options.require)
    names = [rule.name for rule in all_rules()]
    for waiver in options.waivers:
        if waiver.rule not in names:
            raise UsageError(
                f"a waiver needs a whole rule's name, not {waiver.rule}. {suggestion(waiver.rule, names)}"
            )
    ignored = rules_named(options.ignore)
    return [rule for rule in rules_named(options.select) or all_rules() if rule not in ignored]
