"""Turns groups of options into a command's flags."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from audit.options.declared import REPORTS, SURVEY, VERDICT
from audit.options.option import Option, options_of
from audit.options.values import SWITCH


class InSections(TyperCommand):
    """Its help has the options under their sections. Typer does that only through rich, which is slow."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {
            name: [] for name in ("Arguments", "Options", VERDICT, REPORTS, SURVEY)
        }
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                section = (
                    getattr(parameter, "rich_help_panel", None) or f"{parameter.param_type_name}s".title()
                )
                sections[section].append(record)
        for name, records in sections.items():
            if records:
                with formatter.section(name):
                    formatter.write_dl(records)


def with_flags(**groups: type) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Gives a command the flags of each group. The parameter of a group's name gets them as keywords."""
    flags = {name: [one for one in options_of(group).values() if one.help] for name, group in groups.items()}

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def run(**given: Any) -> Any:
            keywords = {
                name: {one.name: _value(one, given.pop(one.name)) for one in flags[name]} for name in flags
            }
            return command(**given, **keywords)

        own = [one for one in inspect.signature(command).parameters.values() if one.name not in groups]
        parameters = [*own, *(_parameter(one) for group in flags.values() for one in group)]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {one.name: one.annotation for one in parameters}
        return run

    return decorate


def _parameter(option: Option) -> inspect.Parameter:
    # Each use of a flag is kept. The parser would drop all but the last, and the others would go unchecked.
    kind: Any = bool if option.type is SWITCH else list[str] | None
    names = filter(None, (option.flag, option.short_flag))
    flag = typer.Option(
        *names, metavar=option.type.metavar or None, help=option.help, rich_help_panel=option.section or None
    )
    default = inspect.Parameter.empty if option.is_required else False if kind is bool else None
    return inspect.Parameter(
        option.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, flag]
    )


def _value(option: Option, given: Any) -> Any:
    if not given:
        return None
    return True if option.type is SWITCH else option.type.from_flags(given, option.flag)
