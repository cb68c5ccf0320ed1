"""What each of the survey's columns is, in words."""

import re

WORDS = {
    **{"off": "the 64 colours offered", "r1": "the first round's picks", "r2": "the second round's picks"},
    **{"final": "the favourite colour", "mean": "average", "std": "spread"},
    **{
        "r": "red",
        "g": "green",
        "b": "blue",
        "h": "hue",
        "s": "saturation",
        "l": "lightness",
        "y": "brightness",
    },
    **{"u": "blueness", "v": "redness", "light": "lightness", "sat": "saturation", "gray": "grey"},
    **{"lab_L": "perceived lightness", "lab_a": "green-to-red tone", "lab_b": "blue-to-yellow tone"},
    **{"most_sat": "most saturated", "least_sat": "least saturated", "min": "shortest", "max": "longest"},
    **{"girly": "girls", "masc": "boys", "age": "older people", "mood": "happier people"},
}
CHANNEL = "([rgbhslyuv]|warmth|chroma|lab_.)"
# A question's number counts from 0 in a name, and from 1 in words.
PATTERNS = {
    "signed_total": "how much more the picks lean to girls' colours than to boys'",
    "(girly|masc|age|mood)_total": "how far the picks lean to the colours that {0} chose",
    f"(off|r1|r2)_{CHANNEL}_(mean|std)": "the {2} of {1} in {0}",
    f"final_{CHANNEL}": "the {0} of the favourite colour",
    "sel_(r1|r2)_d(.)": "how much more {1} {0} have than what was offered",
    "voxel_div_(r1|r2)|(r1)_(?:internal_spread|centroid_mean_dist)": "how varied {0} are",
    rf"q(\d+)_chosen_{CHANNEL}": "the {1} of the pick in question {0}",
    r"q(\d+)_d(.)": "how much more {1} the pick in question {0} has than the other three",
    r"q(\d+)_decisive": "how much the pick in question {0} stands out from the other three",
    r"q(\d+)_pos": "which position was picked in question {0}",
    rf"r2q(\d)_chosen_{CHANNEL}": "the {1} of the second round's pick {0}",
    r"r2q(\d)_pos": "the position of the second round's pick {0}",
    "(mean|std)_decisiveness|r1_relative_decisive_(mean|std)": "the {0} of how much each pick stands out",
    r"pos_(\d)_frac": "how often position {0} was picked",
    "pos_entropy": "how evenly the four positions were picked",
    r"hist_v\d+": "the share of picks in one of 64 regions of colour",
    "final_to_(r1|r2)_mean": "how far the favourite colour is from the average of {0}",
    "(final|r1)_to_(girl|boy)_proto(?:_mean)?": "the distance from {0} to a typical {1}'s colour",
    "final_proto_log_ratio": "whether the favourite colour is nearer a typical girl's or boy's",
    "final_to_([a-z]+)": "how far the favourite colour is from {0}",
    "final_closest_ref": "the named colour nearest to the favourite",
    "r1_consec_(mean|std)": "the {0} of the steps from one pick to the next",
    "r1_(warmth|light|sat)_slope": "the trend in {0} from the first pick to the last",
    "r1_offered_diversity_(mean|std)": "the {0} of how varied each question's colours are",
    "extreme_(.+)_frac": "how often the {0} colour was picked",
    r"r1_tbucket_\d|time_(?:rushed|dwelled)_frac": "the share of picks made at a certain pace",
    "(mean|std|min|max|median)_q_ms": "the {0} of the times taken over a question",
    "(first|last)5_mean_ms": "the average time for the {0} five questions",
    "(r1|r2|final)(?:_mean)?_ms": "the time taken over {0}",
    r"t_q(\d+)": "the time for question {0}",
    "total_sec": "the time for the whole survey",
    "time_slope": "whether the picks got faster or slower",
    "time_cv": "how uneven the pace was",
    "time_x_low_entropy": "the pace, weighted by how often the same position was picked",
    "time_per_decisive": "the pace, beside how much the picks stand out",
    "hour_.+": "the time of day",
}


def in_words(name: str) -> str | None:
    for pattern, words in PATTERNS.items():
        if match := re.fullmatch(pattern, name):
            parts = (part for part in match.groups() if part)
            return words.format(
                *(int(part) + 1 if part.isdigit() else WORDS.get(part, part) for part in parts)
            )
    return None
