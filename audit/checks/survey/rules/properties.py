"""Property tests of colorpoly's bucket arithmetic."""

import itertools
import random
import tempfile
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from audit.checks.rule import rule
from audit.checks.survey import buckets, under_test
from audit.checks.survey.context import SurveyContext
from audit.report.findings import Finding
from audit.report.observations import NotApplicable, Observations, Passed
from audit.wording import Lines

EXAMPLES = 60
EDGE_CHANNELS = (0, 15, 16, 17, 31, 32, 33, 48, 127, 128, 239, 240, 241, 255)
# 64 colours, then 21 picks, then 21 winners, which a session may store apart from its picks.
SESSION_BYTES = 192 + 21 + 21
EDGE_SESSIONS = [bytes([value]) * SESSION_BYTES for value in EDGE_CHANNELS]
FIX = "Fix colorpoly.buckets, or install a released colorpoly."
ARITHMETIC = "the survey's colour arithmetic"


def has_own_grids(context: SurveyContext) -> None:
    context.require_survey()
    if not context.claims("grids"):
        raise NotApplicable("This tests colorpoly's own arithmetic, which this folder does not rest on.")


@rule("property.weights", "weights sum to 1", topic=ARITHMETIC, needs=has_own_grids, is_main=True)
def weights(_: SurveyContext) -> Observations:
    """Trilinear weights are non-negative, sum to exactly 1, and fall on the right buckets.

    A bucket's centre lands in that one bucket, a midpoint splits in halves and the middle of a cell in
    eighths. Channels below 16 or above 240 are clamped. This tests the installed colorpoly, on the edges and
    corners of the colour cube and on colours drawn from a fixed seed. Hypothesis makes a failing case
    simpler.
    """

    def fault(drawn: bytes) -> str | None:
        colours = np.frombuffer(drawn, dtype=np.uint8).reshape(-1, 3).astype(np.int64)
        indexes, shares = under_test.trilinear_weights(colours)
        centres = 16 + 32 * np.stack([indexes // 64, indexes // 8 % 8, indexes % 8], axis=-1)
        clamped = colours.clip(16, 240)
        between = (clamped % 32 != 16).sum(axis=1)
        at_landmark = (clamped % 16 == 0).all(axis=1)
        even = ((shares == 0) | (shares == 0.5 ** between[:, None])).all(axis=1)
        faults = {
            "has a negative weight": (shares < 0).any(axis=1),
            "has weights that do not sum to 1": shares.sum(axis=1) != 1,
            "has weight on no bucket": ((indexes < 0) | (indexes >= 512)).any(axis=1),
            "is not split evenly among its nearest centres": at_landmark & ~even,
            "is not the weighted mean of its centres": (
                (shares[..., None] * centres).sum(axis=1) != clamped
            ).any(axis=1),
        }
        return next(
            (f"The colour {colours[bad][0].tolist()} {what}." for what, bad in faults.items() if bad.any()),
            None,
        )

    edges = bytes(itertools.chain.from_iterable(itertools.product(EDGE_CHANNELS, repeat=3)))
    every_level = bytes(
        channel for level in range(256) for channel in (level, (level + 85) % 256, 255 - level)
    )
    return _hold(fault, 3, [edges, every_level], "colours")


@rule("property.deltas", "deltas sum to 0", topic=ARITHMETIC, needs=has_own_grids, is_main=True)
def deltas(_: SurveyContext) -> Observations:
    """A session's discrete and smooth deltas sum to exactly zero, and the discrete one is the gate's own.

    The 21 winners and the 48 declined colours cancel. If they did not, every total would carry an offset.
    This tests the installed colorpoly on sessions drawn from a fixed seed.
    """

    def fault(drawn: bytes) -> str | None:
        sessions = under_test.parse_sessions([_session(drawn)])
        discrete, smooth = under_test.discrete_deltas(sessions)[0], under_test.smooth_deltas(sessions)[0]
        if discrete.sum() != 0 or smooth.sum() != 0:
            return f"Its deltas sum to {discrete.sum()} (discrete) and {smooth.sum()} (smooth), not 0."
        own = np.bincount(buckets.event_cubes(sessions)[0], buckets.EVENT_VALUES, minlength=512)
        return None if np.array_equal(discrete, own) else "Its discrete delta is not the gate's."

    return _hold(fault, SESSION_BYTES, EDGE_SESSIONS, "sessions")


@rule("property.totals", "totals equal the lookups", topic=ARITHMETIC, needs=has_own_grids, is_main=True)
def totals(_: SurveyContext) -> Observations:
    """A smooth delta times a grid equals the sum of each event's interpolated lookup.

    These are the two ways to compute a total, and an extractor in another language may use either. With a
    grid of whole numbers both are exact, so they must be equal.
    """
    grid = np.random.default_rng(0).integers(-(10**6), 10**6, 512)

    def fault(drawn: bytes) -> str | None:
        sessions = under_test.parse_sessions([_session(drawn)])
        product = under_test.smooth_deltas(sessions)[0] @ grid / buckets.WEIGHT_UNITS
        indexes, shares = under_test.trilinear_weights(buckets.event_colours(sessions)[0])
        lookups = (grid[indexes] * shares).sum(axis=1) @ buckets.EVENT_VALUES
        own = buckets.smooth_deltas(sessions)[0] @ grid
        if product == lookups == own:
            return None
        return f"On one grid, its smooth delta gives {product}, its lookups {lookups}, and the gate {own}."

    return _hold(fault, SESSION_BYTES, EDGE_SESSIONS, "sessions")


def _session(drawn: bytes) -> list[Any]:
    rounds = [[list(drawn[at : at + 3]) for at in range(0, 192, 3)]]
    winners = iter(drawn[213:])
    while len(rounds[-1]) > 1:
        rounds.append([rounds[-1][at + next(winners) % 4] for at in range(0, len(rounds[-1]), 4)])
    picks = "".join(str(byte % 4) for byte in drawn[192:213])
    return [
        "generated",
        0,
        "",
        20,
        30,
        "j",
        picks,
        list(range(1000, 22000, 1000)),
        [*rounds[:3], rounds[3][0]],
    ]


def _hold(fault: Callable[[bytes], str | None], size: int, fixed: Iterable[bytes], noun: str) -> Observations:
    def describe(drawn: bytes) -> str | None:
        try:
            return fault(drawn)
        except Exception as error:
            return f"colorpoly raises {error!r}."

    if (example := next(filter(describe, [*fixed, *_draws(size)]), None)) is None:
        yield Passed(f"It holds on the edge cases, and on {EXAMPLES} drawn {noun}.")
        return
    example = _shrunk_example(describe, size) or example
    if size == SESSION_BYTES:
        *_, picks, _, (offered, *winners) = _session(example)
        usual = max(offered, key=offered.count)
        unlike = {at: colour for at, colour in enumerate(offered) if colour != usual}
        colours = f"{usual}" + (f" except, by position, {unlike}" if unlike else "")
        session = (
            f"A generated session has the picks {picks}, the final {winners[-1]}, and every colour {colours}."
        )
        yield Finding(Lines(session, describe(example)), cause="broken property", fix=FIX)
    else:
        yield Finding(str(describe(example)), cause="broken property", fix=FIX)


def _draws(size: int) -> list[bytes]:
    """Cases in which a share of the bytes, from none to all, lie on a bucket's edge."""
    generator, shape = np.random.default_rng(0), (EXAMPLES, size)
    is_edge = generator.random(shape) < np.linspace(0, 1, EXAMPLES)[:, None]
    drawn = np.where(is_edge, generator.choice(EDGE_CHANNELS, shape), generator.integers(256, size=shape))
    return [case.tobytes() for case in drawn.astype(np.uint8)]


def _shrunk_example(fails: Callable[[bytes], object], size: int) -> bytes | None:
    """Looks for the simplest case that fails."""
    import hypothesis  # it takes longer to import than the properties take to hold

    settings = hypothesis.settings(max_examples=EXAMPLES, database=None, deadline=None, derandomize=True)
    # Hypothesis keeps caches in its home even without a database, and has no call that says where that is.
    callers_home = vars(hypothesis.configuration).get("__hypothesis_home_directory")
    with tempfile.TemporaryDirectory() as home:
        hypothesis.configuration.set_hypothesis_home_dir(home)
        try:
            drawn = hypothesis.strategies.binary(min_size=size, max_size=size)
            return hypothesis.find(
                drawn, lambda case: bool(fails(case)), settings=settings, random=random.Random(0)
            )
        except hypothesis.errors.NoSuchExample:
            return None
        finally:
            hypothesis.configuration.set_hypothesis_home_dir(callers_home)
