"""Rows of either layout to `Sessions`. A bad row gets a fault and keeps its place."""

import math
import re
from array import array
from collections.abc import Iterable
from itertools import chain
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from colorpoly.sessions.table import QUESTIONS, UNREADABLE_TIME, Ints, Sessions

NOT_A_SESSION = "not a session row"
NO_COLOURS = "no colour data"
LONG_SURVEY = "the long survey (256 colours)"
BAD_COLOURS = "colours are not 64, 16, 4 and 1 of [r, g, b], 0-255"
BAD_PICKS = "picks (valg) are not 21 digits 0-3"
NUMERIC_PICKS = "picks (valg) are a number, which loses digits; save them as text"
BAD_TIMES = "times (tider) are not 21 numbers"
STRAY_WINNER = "a winner is not among the previous round's colours"

COLOUR_KEYS = ("offered_json", "r1_json", "r2_json", "final_color_json")
FIRST_SECOND = 100_000_000  # 1973; anything earlier is in the wrong unit
LAST_SECOND = 253_402_000_000  # late in the year 9999, where datetime ends

Channel = Annotated[int, Meta(ge=0, le=255)]
Colour = tuple[Channel, Channel, Channel]


# msgspec studies a Struct's types once, and a bare type's at every call.
class _Rounds(msgspec.Struct, array_like=True, forbid_unknown_fields=True):
    offered: Annotated[list[Colour], Meta(min_length=64, max_length=64)]
    r1: Annotated[list[Colour], Meta(min_length=16, max_length=16)]
    r2: Annotated[list[Colour], Meta(min_length=4, max_length=4)]
    final: Colour


class _Clock(msgspec.Struct, array_like=True):
    elapsed: Annotated[list[Annotated[float, Meta(ge=-1e15, le=1e15)]], Meta(min_length=21, max_length=21)]


class _Row(NamedTuple):
    """What both layouts say. The address is left behind here."""

    id: Any = None
    time: int = 0
    gender: float = math.nan
    age: Any = None
    mood: Any = None
    picks: Any = None
    elapsed: Any = None
    colours: Any = None


class _Answers(NamedTuple):
    colours: bytes = bytes(85 * 3)
    picks: bytes = b"0" * QUESTIONS
    elapsed: list[float] = [0.0] * QUESTIONS


class _UnscorableError(Exception):
    pass


def parse_sessions(rows: Iterable[Any]) -> Sessions:
    """Read nine-field rows, or objects in the database layout, as JSON decodes them."""
    ids, faults = [], []
    times, labels, elapsed = array("q"), array("d"), array("d")
    colours, picks = bytearray(), bytearray()
    for value in rows:
        row = _Row()
        try:
            row = _either_layout(value)
            answers, fault = _answers(row), ""
        except _UnscorableError as error:
            answers, fault = _Answers(), str(error)
        ids.append(_id(row.id))
        faults.append(fault)
        times.append(row.time)
        labels.extend((row.gender, _whole(row.age) or math.nan, _whole(row.mood)))
        elapsed.extend(answers.elapsed)
        colours += answers.colours
        picks += answers.picks

    gender, age, mood = np.array(labels).reshape(-1, 3).T
    rgb = np.frombuffer(colours, np.uint8).reshape(-1, 85, 3).astype(np.int32)
    positions = np.frombuffer(picks, np.uint8).reshape(-1, QUESTIONS).astype(np.int32) - ord("0")
    clock = np.array(elapsed).reshape(-1, QUESTIONS)
    for stray in np.flatnonzero(~_winners_were_offered(rgb)):
        faults[stray] = STRAY_WINNER
        rgb[stray] = positions[stray] = clock[stray] = 0
    rounds = rgb[:, :64], rgb[:, 64:80], rgb[:, 80:84], rgb[:, 84]
    return Sessions(ids, faults, np.array(times), gender, age, mood, positions, clock, *rounds)


def _either_layout(value: Any) -> _Row:
    if isinstance(value, list | tuple) and len(value) == 9:
        name, time, _, age, mood, letter, picks, elapsed, colours = value
        gender = {"j": 1.0, "g": 0.0}.get(str(letter).strip().lower(), math.nan)
        return _Row(name, _seconds(time, 1), gender, age, mood, picks, elapsed, colours)
    if isinstance(value, dict) and not value.keys().isdisjoint((*COLOUR_KEYS, "valg", "tider_json")):
        code = _whole(value.get("confirmed_gender"))
        return _Row(
            value.get("id"),
            _seconds(value.get("client_submitted_at"), 1000),
            code if code in (0, 1) else math.nan,
            value.get("confirmed_age"),
            value.get("confirmed_mood"),
            value.get("valg"),
            value.get("tider_json"),
            [value.get(key) for key in COLOUR_KEYS],
        )
    raise _UnscorableError(NOT_A_SESSION)


def _answers(row: _Row) -> _Answers:
    colours = _colours(row.colours)
    if isinstance(row.picks, int | float):
        raise _UnscorableError(NUMERIC_PICKS)
    if not isinstance(row.picks, str) or not re.fullmatch("[0-3]{21}", row.picks.strip()):
        raise _UnscorableError(BAD_PICKS)
    try:
        clock = msgspec.convert([_unpacked(row.elapsed)], _Clock, strict=False)
    except ValueError:
        raise _UnscorableError(BAD_TIMES) from None
    return _Answers(colours, row.picks.strip().encode(), clock.elapsed)


def _colours(field: Any) -> bytes:
    field = _unpacked(field)
    parts = [*map(_unpacked, field)] if isinstance(field, list | tuple) else [field]
    if all(map(_is_blank, parts)):
        raise _UnscorableError(NO_COLOURS)
    if isinstance(parts[0], list) and len(parts[0]) == 256:
        raise _UnscorableError(LONG_SURVEY)
    try:
        rounds = msgspec.convert(parts, _Rounds, strict=False)
    except ValueError:
        raise _UnscorableError(BAD_COLOURS) from None
    return bytes(chain(*rounds.offered, *rounds.r1, *rounds.r2, rounds.final))


def _unpacked(value: Any) -> Any:
    """A list may arrive as JSON text of one."""
    try:
        return msgspec.json.decode(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.strip().lower() in ("", "no data", "null"))


def _number(value: Any) -> float:
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _whole(value: Any) -> float:
    number = _number(value)
    return number if number.is_integer() and abs(number) < 2**53 else math.nan


def _seconds(value: Any, per_second: int) -> int:
    seconds = 0 if _is_blank(value) else _number(value) // per_second
    return int(seconds) if seconds == 0 or FIRST_SECOND <= seconds < LAST_SECOND else UNREADABLE_TIME


def _id(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if isinstance(value, str | int | float) else ""


def _winners_were_offered(rgb: Ints) -> Any:
    codes = rgb[..., 0] << 16 | rgb[..., 1] << 8 | rgb[..., 2]
    rounds = np.split(codes, [64, 80, 84], axis=1)
    return np.logical_and.reduce(
        [(rounds[at + 1][:, :, None] == rounds[at][:, None]).any(axis=2).all(axis=1) for at in range(3)]
    )
