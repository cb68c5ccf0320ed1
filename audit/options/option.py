"""What an option is. Its flag, its Python keyword and its setting all derive from one field."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import field, fields
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from audit.options.values import VERSION, ValueType
from audit.wording import suggestion

T = TypeVar("T")


class Option(NamedTuple):
    """One option. With no `help` it is only a setting. Its flag is by default its name with dashes."""

    type: ValueType
    help: str = ""
    is_setting: bool = True
    is_required: bool = False
    flag: str = ""
    short_flag: str = ""
    section: str = ""  # of --help, if not the main one
    name: str = ""

    @property
    def setting(self) -> str:
        return self.name.replace("_", "-")


def option(type: ValueType, help: str = "", **more: Any) -> Any:
    """Declares a field of a dataclass as an option."""
    declared = Option(type, help, **more)
    if declared.is_required:
        return field(metadata={Option: declared})
    return field(default_factory=type.default, metadata={Option: declared})


def options_of(group: Any) -> dict[str, Option]:
    """A dataclass's options by name, its own before those that it inherits."""
    named = {one.name: one.metadata[Option]._replace(name=one.name) for one in fields(group)}
    order = dict.fromkeys(name for base in group.__mro__ for name in inspect.get_annotations(base))
    return {name: named[name]._replace(flag=named[name].flag or f"--{named[name].setting}") for name in order}


def build(group: type[T], keywords: Mapping[str, Any], settings: Mapping[str, Any]) -> T:
    """Makes a group of options from a caller's keywords, over the settings. None means not given."""
    declared = options_of(group)
    values = {name: settings[name] for name, one in declared.items() if one.is_setting and name in settings}
    for name, value in keywords.items():
        if name not in declared or not declared[name].help:
            known = (one.name for one in declared.values() if one.help)
            raise TypeError(f"there is no keyword {name}. {suggestion(name, known)}")
        if value is not None:
            given = declared[name].type.parse(value, name)
            values[name] = declared[name].type.merge(values[name], given) if name in values else given
    return group(**values)


def files_in(options: Any) -> list[Path]:
    """Every file that a group of options names."""
    given = (
        getattr(options, name) for name, one in options_of(type(options)).items() if one.type is not VERSION
    )
    items = (item for value in given for item in (value.values() if type(value) is dict else [value]))
    return [item for item in items if isinstance(item, Path)]


def with_keywords(group: type) -> Callable[[T], T]:
    """Shows the group's options, in place of **keywords, in a function's signature and help."""

    def decorate(function: Any) -> Any:
        signature = inspect.signature(function)
        own = {name: one for name, one in signature.parameters.items() if one.kind != one.VAR_KEYWORD}
        added = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=inspect.Parameter.empty if one.is_required else None,
            )
            for name, one in options_of(group).items()
            if one.help and name not in own
        ]
        function.__signature__ = signature.replace(parameters=[*own.values(), *added])
        return function

    return decorate
