"""Columns 441-473: the picks in Lab, where distance follows what the eye sees, and the pace."""

import numpy as np

from colorpoly.features.arithmetic import Columns, length, mean, named, pair_distances, std
from colorpoly.features.colours import groups_of_four, thrice_the_lead
from colorpoly.features.spaces import lab
from colorpoly.features.timing import question_times
from colorpoly.sessions import Sessions

_GIRL, _BOY = mean(
    lab(
        np.array(
            [
                [(255, 182, 193), (255, 105, 180), (200, 100, 200), (220, 40, 40)],
                [(40, 60, 220), (60, 130, 220), (50, 170, 60), (60, 60, 60)],
            ]
        )
    )
)


def perceptual_columns(sessions: Sessions) -> Columns:
    offered, r1, r2, final = map(lab, (sessions.offered, sessions.r1, sessions.r2, sessions.final))
    columns = named("final_lab_{}", "Lab", final)
    for name, colours in (("r1", r1), ("r2", r2), ("off", offered)):
        columns |= named(name + "_lab_{}_mean", "Lab", mean(colours))
        columns |= named(name + "_lab_{}_std", "Lab", std(colours))

    to_girl, to_boy = length(final - _GIRL), length(final - _BOY)
    groups = groups_of_four(offered)
    diversity = mean(pair_distances(groups).swapaxes(1, 2))  # (n, 16)
    decisiveness = length(thrice_the_lead(groups, sessions.picks)) / 3 / (diversity + 1)
    times = question_times(sessions)
    return columns | {
        "final_to_girl_proto": to_girl,
        "final_to_boy_proto": to_boy,
        "final_proto_log_ratio": np.log((to_boy + 1) / (to_girl + 1)),
        "r1_to_girl_proto_mean": mean(length(r1 - _GIRL)),
        "r1_to_boy_proto_mean": mean(length(r1 - _BOY)),
        "r1_offered_diversity_mean": mean(diversity),
        "r1_offered_diversity_std": std(diversity),
        "r1_relative_decisive_mean": mean(decisiveness),
        "r1_relative_decisive_std": std(decisiveness),
        "time_rushed_frac": mean(times < 1000),
        "time_dwelled_frac": mean(times > 7000),
        "time_cv": std(times) / (mean(times) + 1),
    }
