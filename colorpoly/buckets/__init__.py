"""Bucket scores: RGB space as 8 x 8 x 8 cubes, and what each group of respondents thinks of each."""

from colorpoly.buckets.deltas import bucket_centre, discrete_deltas, smooth_deltas, trilinear_weights
from colorpoly.buckets.files import grid_files, read_grids
from colorpoly.buckets.grids import Grids, build_grids, head_totals

__all__ = [
    "Grids",
    "bucket_centre",
    "build_grids",
    "discrete_deltas",
    "grid_files",
    "head_totals",
    "read_grids",
    "smooth_deltas",
    "trilinear_weights",
]
