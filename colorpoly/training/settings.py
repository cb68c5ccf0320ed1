"""What a user can choose about training, and what is fixed."""

from dataclasses import dataclass
from typing import Literal, get_args

from colorpoly.errors import InputError
from colorpoly.heads import Head

Split = Literal["stratified", "temporal"]
Encoding = Literal["cross-fit", "in-fold"]

SEED = 42
LIGHTGBM = {
    "num_leaves": 63,
    "max_depth": -1,
    "learning_rate": 0.03,
    "feature_fraction": 0.8,
    "bagging_fraction": 0.8,
    "bagging_freq": 5,
    "min_child_samples": 20,
    "reg_lambda": 1.0,
    "seed": SEED,
    "deterministic": True,
    "force_col_wise": True,
    # Fits run side by side instead, which is faster and leaves the machine's size out of the saved text.
    "num_threads": 1,
    "verbosity": -1,
}


@dataclass(frozen=True)
class Settings:
    trees: int | None = None  # for every head, instead of its own number
    split: Split = "stratified"
    encoding: Encoding = "cross-fit"
    jobs: int | None = None  # fits at once, by default one for each core; never changes a result

    def __post_init__(self) -> None:
        for name, choices in (("split", get_args(Split)), ("encoding", get_args(Encoding))):
            if getattr(self, name) not in choices:
                raise InputError(f"{name} must be {' or '.join(choices)}")
        for name in ("trees", "jobs"):
            if getattr(self, name) is not None and getattr(self, name) < 1:
                raise InputError(f"{name} must be 1 or more")

    def trees_for(self, head: Head) -> int:
        return self.trees or head.trees
