"""Columns 0-397: what was offered and picked, in RGB and HSL."""

import math

import numpy as np

from colorpoly.features import spaces
from colorpoly.features.arithmetic import (
    Columns,
    Numbers,
    length,
    mean,
    named,
    pair_distances,
    shares,
    slope,
    std,
    total,
)
from colorpoly.sessions import Sessions

REFERENCES = {
    "pink": (255, 182, 193),
    "red": (220, 40, 40),
    "orange": (255, 140, 0),
    "yellow": (250, 220, 20),
    "green": (50, 170, 60),
    "cyan": (20, 200, 220),
    "blue": (40, 60, 220),
    "purple": (140, 60, 200),
    "brown": (140, 90, 50),
    "gray": (128, 128, 128),
    "black": (20, 20, 20),
    "white": (240, 240, 240),
}
_DESCRIPTION = ("r", "g", "b", "h", "s", "l", "warmth", "chroma")
_ENTROPY_TERMS = np.array([0.0, *(count / 16 * math.log(16 / count) for count in range(1, 17))])


def colour_columns(sessions: Sessions) -> Columns:
    offered, r1, r2, final = sessions.offered, sessions.r1, sessions.r2, sessions.final
    return {
        **_round_summary("off", offered),
        **_round_summary("r1", r1),
        **_round_summary("r2", r2),
        **named("final_{}", "rgbhslyuv", np.hstack([final / 255, spaces.hsl(final), spaces.yuv(final)])),
        "final_warmth": spaces.warmth(final) / 255,
        "final_chroma": spaces.chroma(final) / 255,
        **named("sel_r1_d{}", "rgb", (4 * total(r1) - total(offered)) / (64 * 255)),
        **named("sel_r2_d{}", "rgb", (4 * total(r2) - total(r1)) / (16 * 255)),
        "voxel_div_r1": _distinct_cubes(r1) / 16,
        "voxel_div_r2": _distinct_cubes(r2) / 4,
        "r1_internal_spread": 2 * total(pair_distances(r1)) / (256 * 255),
        **_questions(sessions),
        **_positions(sessions.picks[:, :16]),
        **named("hist_v{:02d}", range(64), shares(spaces.cube_index(r1, 64), 64)),
        **_final_distances(sessions),
        **_path(r1),
        **_extreme_picks(sessions),
    }


def groups_of_four(colours: Numbers) -> Numbers:
    """(n, 64, 3) to (n, 16, 4, 3)."""
    return colours.reshape(len(colours), 16, 4, 3)


def picked(groups: Numbers, picks: Numbers) -> Numbers:
    """The colour at each round-1 position, which need not be the stored winner."""
    return np.take_along_axis(groups, picks[:, :16, None, None], axis=2)[:, :, 0]


def thrice_the_lead(groups: Numbers, picks: Numbers) -> Numbers:
    """Three times (the picked colour less the mean of the other three)."""
    return np.asarray(4 * picked(groups, picks) - total(groups.swapaxes(1, 2)))


def _round_summary(name: str, colours: Numbers) -> Columns:
    hsl = {
        "h": (spaces.hue(colours), 1),
        "s": (spaces.saturation(colours), 1),
        "l": (spaces.lightness(colours), 510),
    }
    return {
        **named(name + "_{}_mean", "rgb", mean(colours, 255)),
        **named(name + "_{}_std", "rgb", std(colours, 255)),
        **{f"{name}_{key}_mean": mean(values, unit) for key, (values, unit) in hsl.items()},
        **{f"{name}_{key}_std": std(values, unit) for key, (values, unit) in hsl.items()},
    }


def _distinct_cubes(colours: Numbers) -> Numbers:
    ordered = np.sort(spaces.cube_index(colours, 32), axis=1)
    return np.asarray(1 + np.count_nonzero(np.diff(ordered, axis=1), axis=1))


def _describe(colours: Numbers) -> Numbers:
    return np.dstack(
        [colours / 255, spaces.hsl(colours), spaces.warmth(colours) / 255, spaces.chroma(colours) / 255]
    )


def _questions(sessions: Sessions) -> Columns:
    groups, picks = groups_of_four(sessions.offered), sessions.picks
    lead = thrice_the_lead(groups, picks)
    decisiveness = length(lead) / 765
    chosen = [f"chosen_{key}" for key in _DESCRIPTION]
    round_one = np.dstack([_describe(picked(groups, picks)), lead / 765, decisiveness, picks[:, :16]])
    round_two = np.dstack([_describe(sessions.r2), picks[:, 16:20]])
    columns: Columns = {}
    for question in range(16):
        keys = (*chosen, "dr", "dg", "db", "decisive", "pos")
        columns |= named(f"q{question:02d}_{{}}", keys, round_one[:, question])
    columns |= {"mean_decisiveness": mean(decisiveness), "std_decisiveness": std(decisiveness)}
    for question in range(4):
        columns |= named(f"r2q{question}_{{}}", (*chosen, "pos"), round_two[:, question])
    return columns


def _positions(picks: Numbers) -> Columns:
    share = shares(picks, 4)
    counts = np.sort(share * 16, axis=1).astype(int)  # sorted, so that equal entropies are equal bits
    return {**named("pos_{}_frac", range(4), share), "pos_entropy": total(_ENTROPY_TERMS[counts])}


def _final_distances(sessions: Sessions) -> Columns:
    final = sessions.final
    distances = length(final[:, None] - np.array([*REFERENCES.values()])) / 255
    return {
        **named("final_to_{}", REFERENCES, distances),
        "final_closest_ref": distances.argmin(axis=1),
        "final_to_r1_mean": length(16 * final - total(sessions.r1)) / (16 * 255),
        "final_to_r2_mean": length(4 * final - total(sessions.r2)) / (4 * 255),
    }


def _path(r1: Numbers) -> Columns:
    steps = length(np.diff(r1, axis=1))
    return {
        "r1_consec_mean": mean(steps, 255),
        "r1_consec_std": std(steps, 255),
        "r1_centroid_mean_dist": mean(length(16 * r1 - total(r1)[:, None]), 16 * 255),
        "r1_warmth_slope": slope(spaces.warmth(r1), 255),
        "r1_light_slope": slope(spaces.lightness(r1), 510),
        "r1_sat_slope": slope(spaces.saturation(r1)),
    }


def _extreme_picks(sessions: Sessions) -> Columns:
    groups, picks = groups_of_four(sessions.offered), sessions.picks[:, :16]
    columns = {}
    for most, least, measure in (
        ("warmest", "coolest", spaces.warmth),
        ("lightest", "darkest", spaces.lightness),
        ("most_sat", "least_sat", spaces.saturation),
    ):
        values = measure(groups)
        columns[f"extreme_{most}_frac"] = mean(values.argmax(axis=2) == picks)
        columns[f"extreme_{least}_frac"] = mean(values.argmin(axis=2) == picks)
    return columns
