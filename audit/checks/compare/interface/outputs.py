"""Changes in what a version gives, and in an ONNX file's tensors."""

import json
import math
from collections.abc import Iterator

from audit.checks.compare.interface.change import COLUMNS, LABELS, OUTPUTS, Change
from audit.checks.compare.versions.version import Interface
from audit.io.rows import Names
from audit.wording import count, some


def of_outputs(was: Interface, now: Interface) -> Iterator[Change]:
    # Only a page gets the raw score, which a slope or an average changes.
    links = [
        one.link and (one.link if was.is_tree_json and now.is_tree_json else one.link.name)
        for one in (was, now)
    ]
    facts = ((was.n_outputs, now.n_outputs), (was.gives_probabilities, now.gives_probabilities), links)
    if any(None not in fact and fact[0] != fact[1] for fact in facts):
        yield Change(OUTPUTS, f"It gives {described(now)}, and the old version {described(was)}.")
    elif was.quantile and now.quantile and not math.isclose(was.quantile, now.quantile, rel_tol=1e-6):
        yield Change(
            OUTPUTS, f"It predicts {_estimate(now.quantile)}, and the old version {_estimate(was.quantile)}."
        )
    elif len({was.habits.plain_output, now.habits.plain_output} - {None}) > 1:
        yield Change(
            OUTPUTS,
            f"Its booster's predict gives {now.habits.plain_output}, "
            f"and the old one's {was.habits.plain_output}.",
        )


def _estimate(quantile: float) -> str:
    return "the mean or the median" if quantile == 0.5 else f"the quantile {quantile:g}"


def described(interface: Interface) -> str:
    """What a version gives, in words."""
    outputs = count(interface.n_outputs, "output") if interface.n_outputs else "scores"
    if interface.link:
        return f"{outputs} with the link {interface.link}"
    return f"{outputs}, as probabilities" if interface.gives_probabilities else outputs


def of_labels(was: Interface, now: Interface) -> Iterator[Change]:
    if not was.labels or (None not in (was.n_outputs, now.n_outputs) and was.n_outputs != now.n_outputs):
        return
    if now.labels and _as_text(was.labels) != _as_text(now.labels):
        are, were = (_as_text(labels)[:200] for labels in (now.labels, was.labels))
        yield Change(LABELS, f"Its labels are {are}, and the old version's are {were}.")
    elif not now.labels and was.is_tree_json and now.is_tree_json:
        yield Change(LABELS, f"It has no labels, and the old version's are {_as_text(was.labels)[:200]}.")


def _as_text(labels: Names) -> str:
    """As JSON, since Python takes True for 1."""
    plain = [int(one) if isinstance(one, float) and one.is_integer() else one for one in labels]
    return json.dumps(plain, ensure_ascii=False, default=str)


def of_tensors(
    were: tuple[dict[str, str], dict[str, str]], are: tuple[dict[str, str], dict[str, str]], are_columns: bool
) -> Iterator[Change]:
    """Callers of an ONNX file name each input and output. Named columns have been compared already."""
    for cause, noun, was, now in zip((COLUMNS, OUTPUTS), ("input", "output"), were, are, strict=True):
        if gone := [name for name in was if name not in now and not (are_columns and noun == "input")]:
            yield Change(cause, f"It has no {noun} named {some(gone)}, but {some(now)}.", "other names")
        if noun == "output" and [name for name in now if name in was] != [
            name for name in was if name in now
        ]:
            yield Change(cause, f"Its outputs are in the order {some(now)}, and were {some(was)}.")
        if retyped := [name for name in was if now.get(name, was[name]) != was[name]]:
            name = retyped[0]
            yield Change(cause, f"Its {noun} {name} is {now[name]}, and was {was[name]}.", "other types")
