"""Sessions as arrays. A row's position is its position in the file, whether or not it is usable."""

import hashlib
from dataclasses import dataclass, fields
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.signedinteger[Any]]

QUESTIONS = 21
UNREADABLE_TIME = -1
SIMULATED_PREFIX = "sim-"


@dataclass(frozen=True, eq=False, repr=False)
class Sessions:
    """A row that cannot be scored has a `fault`, and zeros for its picks, times and colours."""

    ids: list[str]
    faults: list[str]  # empty for a scorable row
    time: Ints  # Unix seconds, 0 when unknown, or UNREADABLE_TIME
    gender: Floats  # 1 girl, 0 boy, otherwise NaN
    age: Floats  # NaN when blank
    mood: Floats
    picks: Ints  # (n, 21) positions
    elapsed: Floats  # (n, 21) cumulative ms
    offered: Ints  # (n, 64, 3)
    r1: Ints  # (n, 16, 3)
    r2: Ints  # (n, 4, 3)
    final: Ints  # (n, 3)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def scorable(self) -> NDArray[np.bool_]:
        return np.array([not fault for fault in self.faults], dtype=bool)

    @property
    def simulated(self) -> bool:
        return any(name.startswith(SIMULATED_PREFIX) for name in self.ids)

    @property
    def all_simulated(self) -> bool:
        return all(name.startswith(SIMULATED_PREFIX) for name in self.ids)

    @property
    def mixed(self) -> bool:
        return self.simulated and not self.all_simulated

    @property
    def unreadable_times(self) -> int:
        """How many scorable sessions have a time that is not a Unix time. Their hour counts as unknown."""
        return int((self.time[self.scorable] == UNREADABLE_TIME).sum())

    def take(self, rows: ArrayLike | slice) -> "Sessions":
        """The sessions at these positions, or under this mask or slice."""
        index: Any = rows if isinstance(rows, slice) or np.size(rows) else slice(0)
        positions = np.arange(len(self))[index]

        def part(column: Any) -> Any:
            return [column[row] for row in positions] if isinstance(column, list) else column[positions]

        return Sessions(*(part(getattr(self, field.name)) for field in fields(self)))

    def digest(self) -> str:
        """SHA-256 of the parsed content. Manifests store it, so its definition must never change."""
        digest = hashlib.sha256(b"colorpoly sessions 1\n%d\n" % len(self))
        for name in self.ids:
            encoded = name.encode(errors="surrogatepass")
            digest.update(b"%d:%s" % (len(encoded), encoded))
        for labels in (self.gender, self.age, self.mood):
            digest.update(np.isnan(labels).tobytes())
            digest.update(np.nan_to_num(labels).astype("<i8").tobytes())
        digest.update(np.maximum(self.time, 0).astype("<i8").tobytes())
        digest.update((self.elapsed + 0.0).astype("<f8").tobytes())  # adding zero turns -0 into 0
        for small in (self.scorable, self.picks, self.offered, self.r1, self.r2, self.final):
            digest.update(small.astype(np.uint8).tobytes())
        return digest.hexdigest()
