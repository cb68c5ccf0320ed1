"""Simulated sessions with their features and scores, for testing an extractor in any language."""

import json
from collections.abc import Mapping

from lightgbm import Booster

from colorpoly.buckets import Grids
from colorpoly.features import FEATURE_NAMES
from colorpoly.heads import HEADS
from colorpoly.scoring import head_rows
from colorpoly.sessions import parse_sessions
from colorpoly.sessions.simulate import verification_rows
from colorpoly.training.fit import raw_scores

VERIFICATION_FILE = "evidence/verification.json"
CASES = 32


def verification_batch(boosters: Mapping[str, Booster], grids: Grids) -> bytes:
    sessions = verification_rows(CASES)
    rows = head_rows(parse_sessions(sessions), grids)
    scores = {name: raw_scores(boosters[name], rows[name]) for name in rows}
    width = len(FEATURE_NAMES)
    cases = [
        {
            "session": session,
            "features": rows[HEADS[0].name][index, :width].tolist(),
            "totals": {
                name: total
                for head in HEADS
                for name, total in zip(head.totals, rows[head.name][index, width:].tolist(), strict=True)
            },
            "scores": {name: float(raw[index]) for name, raw in scores.items()},
        }
        for index, session in enumerate(sessions)
    ]
    batch = {"format_version": 1, "feature_names": FEATURE_NAMES, "cases": cases}
    return (json.dumps(batch, separators=(",", ":"), allow_nan=False) + "\n").encode()
