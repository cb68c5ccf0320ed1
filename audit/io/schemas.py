"""Checking a document against a published schema."""

import json
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators

from audit.errors import Unreadable, Unsupported

KEYS_THAT_NAME_A_KIND = ("format_version", "layout", "objective", "link")
NUMBER = {"type": "number"}


def check_schema(document: Any, name: str) -> None:
    _refuse_unknown_kinds(document, name)
    error = next(_validator(name).iter_errors(document), None)
    if error:
        place = list(error.absolute_path)
        tree = place[1] if len(place) > 1 and place[0] in ("trees", "forest") else None
        raise Unreadable(f"does not meet {name}.schema.json: {_describe(error)}", tree=tree)


def _refuse_unknown_kinds(document: Any, name: str) -> None:
    """Raises Unsupported for a kind that a later version or another exporter may know."""
    if not isinstance(document, dict):
        return
    for key in KEYS_THAT_NAME_A_KIND:
        rule, kind = _validator(name).schema["properties"].get(key, {}), document.get(key)
        known = rule.get("enum") or [rule.get("const", kind)]
        if type(kind) is type(known[0]) and kind not in known:
            raise Unsupported(f"has the {key} {str(kind)[:80]}, which this version of the gate does not know")


def published_schema(name: str) -> dict[str, Any]:
    schema: dict[str, Any] = json.loads((files("audit.schemas") / f"{name}.schema.json").read_bytes())
    return schema


@cache
def _validator(name: str) -> Any:
    return validators.extend(Draft202012Validator, {"items": _items})(published_schema(name))  # type: ignore[no-untyped-call]


def _items(validator: Any, items: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
    """Gives jsonschema only the suspect arrays, since it takes seconds on a model's numbers."""
    if not (isinstance(instance, list) and _plainly_valid(items, instance)):
        yield from Draft202012Validator.VALIDATORS["items"](validator, items, instance, schema)


def _plainly_valid(items: Any, array: list[Any]) -> bool:
    types = set(map(type, array))
    if items == NUMBER or NUMBER in items.get("anyOf", ()):
        return types <= {int, float}
    if items == {"type": "integer", "minimum": 0}:
        return types == {int} and min(array) >= 0
    return items == {"type": "string"} and types == {str}


def _describe(error: ValidationError) -> str:
    """Says what was wanted and never what was found, which may be huge or personal."""
    place = error.json_path.removeprefix("$").removeprefix(".")[:200] or "the top level"
    wanted = json.dumps(error.validator_value)[:200]
    match error.validator:
        case "required":
            return f"in {place}, {error.message}"
        case "type":
            return f"{place} must be of type {wanted}"
        case "const" | "enum":
            return f"{place} must be {'one of ' if error.validator == 'enum' else ''}{wanted}"
        case "minItems" | "maxItems":
            return (
                f"{place} must have at {'least' if error.validator == 'minItems' else 'most'} {wanted} items"
            )
    return f"{place} breaks the rule {error.validator}: {wanted}"
