"""A leak: each row's own label is part of its town's mean."""


def build_features(frame):
    frame["town_rate"] = frame.groupby("town")["sold"].transform("mean")
    return frame
