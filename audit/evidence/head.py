"""One model: its tree JSON, the booster that it should equal, and the user's rows for it."""

from pathlib import Path

from audit.artifacts.tree_layouts import is_extended, read_tree_json
from audit.child import Worker
from audit.errors import Unreadable, UsageError
from audit.evidence.loaded import Missing, Unclaimed, loaded
from audit.files.rows import read_rows
from audit.files.source import Source
from audit.files.text import read_bytes
from audit.model.forest import Floats, Forest
from audit.model.lightgbm.oracle import Oracle
from audit.model.lightgbm.text import Booster, read_booster


class BoosterFile:
    def __init__(self, source: Source, lightgbm: Worker, if_absent: str) -> None:
        self.source, self._lightgbm, self._if_absent = source, lightgbm, if_absent

    @loaded
    def model(self) -> Booster:
        if not self.source.exists:
            raise Missing(self._if_absent)
        with self.source.reading():
            return read_booster(self.source.text)

    @loaded
    def oracle(self) -> Oracle:
        """LightGBM sees only text that the gate's own reader has found sound."""
        with self.source.reading():
            return Oracle(self._lightgbm, str(self.source.path), self.model.text, self.model.forest)


class Head:
    def __init__(
        self,
        name: str,
        trees: Source,
        booster: BoosterFile,
        ours: bool,
        rows: Path | None,
        served: Path | None,
    ) -> None:
        self.name, self.trees, self.booster, self.ours = name, trees, booster, ours
        self.rows_path, self.served_path = rows, served

    @property
    def exact_everywhere(self) -> bool:
        """False for another exporter's plain layout, which is excused at -TINY and at NaN."""
        return self.ours or is_extended(self.trees.document)

    @loaded
    def export(self) -> Forest:
        with self.trees.reading():
            return read_tree_json(self.trees.document, nan_is_zero=self.ours)

    @property
    def category_names(self) -> dict[int, list[object]]:
        return {int(column): names for column, names in self.trees.document.get("category_names", {}).items()}

    @loaded
    def rows(self) -> Floats:
        return self._read_rows(self.rows_path, "--rows")

    @loaded
    def served_rows(self) -> Floats:
        return self._read_rows(self.served_path, "--served-rows")

    def _read_rows(self, path: Path | None, flag: str) -> Floats:
        if path is None:
            raise Unclaimed(f"No {flag} were given.")
        booster = self.booster.model
        unplaced = booster.pandas_categories and not self.category_names
        try:
            return read_rows(
                read_bytes(path), booster.forest.feature_names, None if unplaced else self.category_names
            )
        except Unreadable as error:
            # The user's rows are not part of the release, so this is no verdict on it.
            raise UsageError(f"{flag}: {path} {error}") from None
