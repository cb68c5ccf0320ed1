"""Grids from labelled deltas, and totals from grids."""

from typing import TypeAlias

import numpy as np

from colorpoly.buckets.deltas import BATCH, EVENT_UNITS, WEIGHT_UNITS
from colorpoly.errors import InputError
from colorpoly.heads import Head
from colorpoly.sessions.table import Floats, Ints

Grids: TypeAlias = dict[str, Floats]  # 512 values by name


def build_grids(head: Head, discrete: Ints, target: Floats) -> Grids:
    """The head's grids from these rows. Numerators are exact, so the order of the rows changes nothing."""
    labels, count = target.astype(np.int64), len(target)
    weighted, overall, label_sum = labels @ discrete, discrete.sum(axis=0), int(labels.sum())
    if not head.is_binary:
        return {head.grids[0]: (count * weighted - label_sum * overall) / (EVENT_UNITS * count**2)}
    if label_sum in (0, count):
        raise InputError("a fold's sessions are all of one gender; its grids need both girls and boys")
    girls = weighted / (EVENT_UNITS * label_sum)
    boys = (overall - weighted) / (EVENT_UNITS * (count - label_sum))
    return dict(zip(head.grids, (girls, boys), strict=True))


def head_totals(head: Head, smooth: Ints, grids: Grids) -> Floats:
    """(n, 3) for gender and (n, 1) for the others, in the order of `head.totals`."""
    totals = [_dot(smooth, grids[name]) for name in head.grids]
    if head.is_binary:
        totals.append(totals[0] - totals[1])
    return np.column_stack(totals)


def _dot(smooth: Ints, grid: Floats) -> Floats:
    """Added in bucket order: a matrix product's bits would depend on the batch and the machine."""
    sums = np.empty(len(smooth))
    for start in range(0, len(smooth), BATCH):
        sums[start : start + BATCH] = (smooth[start : start + BATCH] * grid).cumsum(axis=1)[:, -1]
    return sums / (EVENT_UNITS * WEIGHT_UNITS)
