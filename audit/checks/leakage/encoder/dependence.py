"""What it means that a cell moved with a label that it should not know.

A leak gives that label about as much weight as any other. A prior or a scaler gives it a trace, which every
other row's label has too.
"""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from audit.checks.leakage.encoder.flips import Move, Series, Step, flipped_again
from audit.checks.leakage.encoder.trial import Trial

# A move is direct if it is at least this share of the largest that the same change causes, and where every
# cell moves, this many times the usual one.
DIRECT, STANDS_OUT = 0.25, 5
STANDS_ALONE = 3  # times the largest
# A mean over all rows gives each label the same weight, within this factor.
ALIKE = 1.05
NEARLY_ALL = 0.9
ATTEMPTS = 3


class Kind(Enum):
    """The worst comes first."""

    LEAK = auto()
    UNCLEAR = auto()  # centring could have brought it about
    STATISTIC = auto()  # of all rows
    NEW_FOLDS = auto()  # which the code draws from the labels by itself


@dataclass(frozen=True)
class Dependence:
    kind: Kind
    move: Move


def dependence(trial: Trial, name: str, series: Series, moves: list[Move], n_tried: int) -> Dependence | None:
    """`moves` are those among `n_tried` flips in which a watched cell moved."""
    shared = [move for move in moves if _is_shared(move, series, trial)]
    # What moves no further than every other cell does is the work of a scaler.
    special = [move for move in moves if move not in shared and abs(move.size) > STANDS_OUT * move.usual]
    # A prior gives each label just the same weight. A scaler's weights vary.
    shared = [
        move for move in shared if abs(move.size) * ALIKE >= np.abs(series.by_strangers(move, trial)).min()
    ]
    if not special:
        return Dependence(Kind.STATISTIC, shared[0]) if len(shared) > len(moves) / 2 else None
    direct = [move for move in special if _is_direct(move)]
    strongest = max(
        direct or special, key=lambda move: abs(move.size) / (move.largest or abs(move.size) / 1e9)
    )
    leak = Dependence(Kind.UNCLEAR if all(move.may_be_centring for move in special) else Kind.LEAK, strongest)
    is_one_way = len({move.size > 0 for move in special}) == 1
    if is_one_way and len(special) >= NEARLY_ALL * n_tried and n_tried > ATTEMPTS:
        return leak
    has_new_folds = (
        sum(move.is_scattered for move in moves) > len(moves) / 2
        and len({move.size > 0 for move in moves}) > 1
    )
    if not has_new_folds and len(direct) > max(ATTEMPTS, n_tried / 2):
        return leak
    # A bin's edge or a new fold moves a cell now and then, but not whatever the other labels are.
    attempts = ATTEMPTS * (2 if strongest.is_scattered else 1)
    if direct and repeated(trial, name, strongest.flipped, strongest.row, strongest.step, attempts):
        return leak
    if has_new_folds:
        return Dependence(Kind.NEW_FOLDS, strongest)
    is_still_elsewhere = [move for move in special if not move.usual]
    return (
        Dependence(Kind.STATISTIC, strongest) if len(shared + is_still_elsewhere) > len(moves) / 2 else None
    )


def repeated(
    trial: Trial, name: str, flipped: int, row: int, step: Step, attempts: int = ATTEMPTS
) -> Move | None:
    """A direct move of that cell, if among other labels it makes one always the same way, or mostly alone."""
    moves: list[Move] = []
    for attempt in range(attempts):
        move = flipped_again(trial, flipped, row, step, attempt).get(name)
        moves += [move] if move and _is_direct(move) else []
        if attempt + 1 - len(moves) > 1:
            return None
    is_one_way = len(moves) == attempts and len({move.size > 0 for move in moves}) == 1
    return moves[0] if is_one_way or sum(map(_stands_alone, moves)) > 1 else None


def _is_direct(move: Move) -> bool:
    return abs(move.size) >= DIRECT * move.largest and abs(move.size) > STANDS_OUT * move.usual


def _stands_alone(move: Move) -> bool:
    return abs(move.size) > STANDS_ALONE * move.largest


def _is_shared(move: Move, series: Series, trial: Trial) -> bool:
    """Whether each stranger's label moves the cell as far."""
    others = np.abs(series.by_strangers(move, trial))
    return bool(len(others) and abs(move.size) <= ALIKE * others.min())
