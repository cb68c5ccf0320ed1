"""Finding a model's columns among a table's headings."""

from collections.abc import Callable, Iterable, Sequence

from audit.errors import Unreadable
from audit.wording import some


def as_in_the_model(
    headings: Iterable[object], names: Sequence[str], spell: Callable[[str], str]
) -> list[str]:
    """Each heading as the model spells it. Another letter case matches, if that is unambiguous."""
    wanted = {*names}
    spelled = ((spell(cell), spell(cell.strip())) for cell in map(str, headings))
    header = [exact if exact in wanted else trimmed for exact, trimmed in spelled]
    absent = wanted - {*header}
    by_folded = {name.casefold(): name for name in absent}
    if len(by_folded) < len(absent):
        return header
    return [cell if cell in wanted else by_folded.get(cell.casefold(), cell) for cell in header]


def positions(header: list[str], names: Sequence[str], target: str | None = None) -> list[int]:
    """Where each name is, and last the target if there is one."""
    present = {*header}
    if absent := [name for name in names if name not in present]:
        raise Unreadable(f"lacks {len(absent):,} of the model's columns in its header: {some(absent)}")
    if target is not None and target not in present:
        raise Unreadable(f"has no column {target}, which is the target")
    wanted = [*names, *filter(None, [target])]
    distinct = {*wanted}
    if sum(heading in distinct for heading in header) > len(distinct):
        raise Unreadable("has one of the model's columns, or the target, twice in its header")
    place = {heading: at for at, heading in enumerate(header)}
    return [place[name] for name in wanted]
