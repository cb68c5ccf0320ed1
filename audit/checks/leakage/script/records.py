"""What the gate asks of one run of a script, and what that run records.

A row's id says which row of which source it is, and is the same in every run.
"""

import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from audit.arrays import Floats, Ints

UNKNOWN = -1
ROWS_IN_A_SOURCE = 1 << 32
# Fewer rows are no table, but an example or a summary.
FEWEST_ROWS = 8
# The name of a score that the script works out with no metric of scikit-learn's.
BY_HAND = "by hand"


class Place(NamedTuple):
    """In a notebook, `line` counts within the `cell`."""

    file: str
    line: int
    cell: int | None = None


class Key(NamedTuple):
    """Names a table or a call, so that it can be found again in another run."""

    kind: str
    place: Place
    number: int  # among those of its kind and place


@dataclass(eq=False)
class Version:
    """A table as it stood after some statement. Versions refer to each other by their index in the trace."""

    key: Key
    rows: Ints | None
    hashes: NDArray[np.uint32]  # one for each row
    names: list[str] | None
    width: int
    parents: list[int]
    step: Key | None = None  # the transformer that made it
    cells: Floats | None = None  # as numbers, for a model's input that is not too wide
    was_passed: bool = False  # first seen in a library's call

    @property
    def mark(self) -> tuple[Place, int]:
        """Finds it again in a run that numbers its tables otherwise."""
        return self.key.place, zlib.crc32(self.hashes.data)


@dataclass(eq=False)
class Source:
    """A table that the script read. Rows that a sampler made up have `made_from` in place of a frame."""

    name: str
    version: int
    frame: Any = None
    made_from: Ints | None = None
    path: str | None = None


class Site(NamedTuple):
    """The table and column in which some labels first appear."""

    version: int
    column: int
    name: str | None


@dataclass(eq=False)
class Labels:
    values: Floats
    rows: Ints | None
    site: Site | None


@dataclass(eq=False)
class Step:
    """A transformer or a sampler was fitted."""

    key: Key
    name: str
    rows: Ints | None
    learnt: int | None = None  # a digest of its state, if it was given labels


@dataclass(eq=False)
class Fit:
    """A model was fitted. Cross-validation and searches have the positions of one fold's two sides."""

    key: Key
    name: str
    settings: dict[str, str]
    features: int
    labels: Labels
    digest: int  # of all that decides the model
    watches_rows: bool = False  # as for early stopping
    n_rounds: int | None = None  # that it kept, if it watches rows
    fold: tuple[Ints, Ints] | None = None
    earlier_rows: Ints | None = None  # those of the model that it goes on from
    chosen: dict[str, str] | None = None  # the settings that a search chose


@dataclass(eq=False)
class Prediction:
    key: Key
    fit: Key | None  # None if the gate did not see the model fitted
    features: int
    digest: int = 0


@dataclass(eq=False)
class Score:
    """A metric was worked out. `digests` are those of its two arguments, which come in either order."""

    key: Key
    name: str
    value: float | None
    prediction: Key | None
    labels: Labels | None
    digests: tuple[int, int]


@dataclass(eq=False)
class Choice:
    """A variable was given a fitted model."""

    key: Key
    fit: Key


Event = Step | Fit | Prediction | Score | Choice


@dataclass(eq=False)
class Trace:
    """`error` is what stopped the script. `gaps` are things that the tracer could not follow."""

    versions: list[Version] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    events: dict[Key, Event] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    gaps: list[tuple[Place | None, str]] = field(default_factory=list)
    refused: list[Place] = field(default_factory=list)
    made_up_files: list[str] = field(default_factory=list)  # the script made them, and they count as its data
    has_tiny_test: bool = False  # a score on too few rows to follow
    error: tuple[Place | None, str] | None = None

    def ancestors(self, version: int) -> list[int]:
        """With itself, the earliest first."""
        found, left = {version}, [version]
        while left:
            new = {*self.versions[left.pop()].parents} - found
            found |= new
            left += new
        return sorted(found)


@dataclass(frozen=True, eq=False)
class Edit:
    """Other labels or values for some rows of the table that has this key.

    `level` 0 is the boldest change. Code may refuse it or filter it out, so milder ones follow.
    """

    what: Literal["labels", "values"]
    table: Key
    rows: Ints
    used: Ints
    label_column: int | None
    level: int = 0
    changes_text: bool = False
    fixed_columns: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Plan:
    """The first run records its splits and models. The others replay those, and may stop early."""

    is_first: bool = False
    edits: tuple[Edit, ...] = ()
    stop_after: Key | None = None
    # These keep the first run's result even if their input is another. Nothing that is watched depends on it.
    not_fitted_again: frozenset[Key] = frozenset()
    # These transformers are fitted without those rows, to show what the score would be without the leak.
    repaired: frozenset[Key] = frozenset()
    held_out: Ints | None = None
    # The marks of tables whose rows come from nowhere that the gate knows. They count as sources.
    taken_up: frozenset[tuple[Place, int]] = frozenset()


@dataclass(frozen=True)
class Setting:
    """What all runs share. `copy` is where the root of the file system is in the scratch folder."""

    script: Path
    arguments: list[str]
    target: str | None
    folder: Path
    copy: Path
    records: Path
    is_guarded: bool


def known(rows: Ints | None) -> Ints:
    """The distinct ids among these."""
    return np.empty(0, np.int64) if rows is None else np.unique(rows[rows != UNKNOWN])
