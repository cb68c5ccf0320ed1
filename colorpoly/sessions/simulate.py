"""Made-up sessions with a planted signal. Scores on them tell nothing about people."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator, SeedSequence

from colorpoly.errors import InputError
from colorpoly.heads import MOODS
from colorpoly.outputs import check_output, check_replaceable, check_unpublished
from colorpoly.sessions.read import MAX_ROWS, read_sessions
from colorpoly.sessions.select import MAX_AGE, MAX_SECONDS, MIN_AGE, MIN_SECONDS
from colorpoly.sessions.table import QUESTIONS, SIMULATED_PREFIX, Floats, Ints
from colorpoly.sessions.write import write_rows

FULL_SIZE = 6710
UNUSABLE_SHARE = 0.2

# Each is the centre of a bucket.
PLANTED = {
    "girls": (240, 112, 176),
    "boys": (48, 80, 208),
    "old": (48, 144, 80),
    "young": (240, 208, 48),
    "happy": (112, 240, 240),
    "glum": (80, 16, 48),
}
REACH = 60  # the RGB distance at which a colour's pull has fallen to 61%
OPENING_TIME = 1_583_020_800  # 1 March 2020
BATCH = 4096

Row = list[Any]


def simulate_rows(count: int, seed: int = 0, *, unusable: float = UNUSABLE_SHARE) -> Iterator[Row]:
    """Nine-field rows: `count` usable sessions, among spoiled ones that make up the share `unusable`."""
    if count < 1 or seed < 0 or not 0 <= unusable < 1:
        raise InputError(
            "the count must be 1 or more, the seed 0 or more, and the unusable share 0 to below 1"
        )
    if count / (1 - unusable) > MAX_ROWS:
        raise InputError(f"that is more rows than the {MAX_ROWS:,} that a sessions file may have")
    return _rows(SeedSequence(seed), str(seed), count, round(count * unusable / (1 - unusable)))


def verification_rows(count: int) -> list[Row]:
    """Sessions from a stream of their own, which no seed below 2**128 gives."""
    return list(_rows(SeedSequence(0, spawn_key=(1,)), "verification", count, 0))


def write_simulated(
    out: Path | str,
    count: int = FULL_SIZE,
    seed: int = 0,
    *,
    unusable: float = UNUSABLE_SHARE,
    force: bool = False,
) -> None:
    """Write a sessions file. Without `force`, only simulated sessions are overwritten."""
    out = Path(out)
    rows = simulate_rows(count, seed, unusable=unusable)
    check_output(out)
    check_unpublished(out)
    check_replaceable(out, "simulated sessions", _is_all_simulated, force=force)
    write_rows(out, rows)


def _is_all_simulated(path: Path) -> bool:
    try:
        return read_sessions(path).all_simulated
    except InputError:
        return False


def _rows(seed: SeedSequence, label: str, count: int, spoiled: int) -> Iterator[Row]:
    rng = np.random.default_rng(seed)
    is_spoiled = np.append(False, rng.permutation(count + spoiled - 1) < spoiled)
    time = OPENING_TIME
    last_usable: Row = []
    for start in range(0, len(is_spoiled), BATCH):
        for index, answers in enumerate(_respondents(rng, min(BATCH, len(is_spoiled) - start)), start):
            time += int(rng.exponential(3000))
            known_time = time if rng.random() > 0.05 else 0
            row = [f"{SIMULATED_PREFIX}{label}-{index:06d}", known_time, f"203.0.113.{index % 256}", *answers]
            if is_spoiled[index]:
                _spoil(row, last_usable, rng)
            else:
                last_usable = row
            yield row


def _respondents(rng: Generator, n: int) -> Iterator[Row]:
    """Age, mood, gender, picks, times and colours."""
    girl = rng.random(n) < 0.5
    age = np.where(rng.random(n) < 0.65, rng.normal(13, 3, n), rng.normal(38, 13, n))
    age = age.round().clip(MIN_AGE, MAX_AGE).astype(int)
    mood = (MOODS[1] * rng.beta(3.5, 2, n)).round().astype(int)
    old, happy = np.log(age / 18) / 0.55, (mood - 38) / 11
    pulls = np.column_stack([1.5 * girl, 1.5 * ~girl, 0.7 * old, -0.7 * old, 0.5 * happy, -0.5 * happy])
    # Everyone departs from their group, and has a favourite colour of their own.
    pulls = np.column_stack([pulls + rng.normal(0, 0.8, pulls.shape), np.full(n, 2.0)])
    liked = np.concatenate([np.tile([*PLANTED.values()], (n, 1, 1)), rng.integers(0, 256, (n, 1, 3))], axis=1)

    rounds, picks = [rng.integers(0, 256, (n, 64, 3))], []
    for _ in range(3):
        positions, winners = _play_round(rounds[-1], liked, pulls, rng)
        picks.append(positions)
        rounds.append(winners)
    digits, elapsed = np.hstack(picks), _elapsed(old, rng)
    for i in range(n):
        offered, r1, r2, (final,) = (colours[i].tolist() for colours in rounds)
        labels = int(age[i]), int(mood[i]), "j" if girl[i] else "g"
        yield [*labels, "".join(map(str, digits[i].tolist())), elapsed[i].tolist(), [offered, r1, r2, final]]


def _play_round(colours: Ints, liked: Ints, pulls: Floats, rng: Generator) -> tuple[Ints, Ints]:
    squared = ((colours[:, :, None] - liked[:, None]) ** 2).sum(axis=3)  # (n, colours, liked)
    appeal = (pulls[:, None] * np.exp(-squared / (2 * REACH**2))).sum(axis=2)
    appeal += rng.gumbel(0, 0.45, appeal.shape)
    positions = appeal.reshape(len(colours), -1, 4).argmax(axis=2)
    chosen = positions + 4 * np.arange(positions.shape[1])
    return positions, np.take_along_axis(colours, chosen[..., None], axis=1)


def _elapsed(old: Floats, rng: Generator) -> Ints:
    pace = 7.7 + 0.12 * old + rng.normal(0, 0.3, len(old))
    steps = rng.lognormal(pace[:, None], 0.5, (len(old), QUESTIONS))
    steps[:, 0] *= 2  # reading the instructions
    elapsed = steps.cumsum(axis=1)
    total = elapsed[:, -1:]
    return np.asarray(np.rint(elapsed * total.clip(1000 * MIN_SECONDS, 1000 * MAX_SECONDS) / total), np.int64)


def _spoil(row: Row, last_usable: Row, rng: Generator) -> None:
    """Make a row unusable in one of the ways that real rows are."""
    match rng.integers(10):
        case 0:
            row[3] = 0
        case 1:
            row[3] = 99
        case 2 | 3:
            row[5] = "u"
        case 4:
            row[7] = [ms * 9000 // row[7][-1] for ms in row[7]]
        case 5:
            row[7][-1] += 1000 * MAX_SECONDS
        case 6:
            row[8] = "no data"
        case _:
            row[2:] = last_usable[2:]
