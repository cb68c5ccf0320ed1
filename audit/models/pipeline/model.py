"""A whole pipeline as the truth. Its inputs are raw columns, and its trees are pulled back to those."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from audit.arrays import Floats, Ints
from audit.errors import Unreadable, Unsupported, UsageError
from audit.io.rows import Columns, Names, Rows, opened
from audit.io.source import Source
from audit.io.workspace import Workspace
from audit.models.backend import LINK_ERROR
from audit.models.connection import version_doubts
from audit.models.pipeline.black_box import Pipeline, Refused
from audit.models.pipeline.columns import RawColumns, Terms
from audit.models.pipeline.discovery import discover
from audit.models.pipeline.fitted import Outline
from audit.models.pipeline.pull_back import NO_COLUMN, ROUNDING, PulledBack, pull_back
from audit.models.pipeline.table import scores_or_reason, with_settled_types
from audit.models.pipeline.variations import raw_variations
from audit.models.predictor import Signature
from audit.models.reference import FLOAT32_AGREE, Allowance, ReferenceModel, Task, allowance_for_sums
from audit.once import once
from audit.probes.random_rows import random_rows
from audit.probes.variations import Variation
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import NotRun, Unavailable
from audit.trees import evaluate
from audit.trees.contract import Contract
from audit.trees.domain import Margins
from audit.trees.forest import Forest, Link

N_NUDGES = 12
SAMPLE_CONFIRMED = 100
# Reads the user's --rows.
ReadSample = Callable[[Columns], Rows]


class PipelineModel(ReferenceModel):
    """`last` is its last step, if that is of a library whose trees the gate knows."""

    library = "the pipeline"

    def __init__(
        self,
        name: str,
        source: Source,
        workspace: Workspace,
        pipeline: Pipeline,
        last: ReferenceModel | None,
        read_sample: ReadSample | None = None,
    ) -> None:
        super().__init__(name, source, workspace)
        self.pipeline, self.last, self._read_sample, self._terms = pipeline, last, read_sample, Terms()
        # By the id of what the user gave: the table, and the pipeline's scores for it.
        self._tables: dict[int, tuple[Any, Rows]] = {}
        self._scores: dict[int, Floats] = {}

    @classmethod
    def recognises(cls, start: bytes) -> bool:
        return False  # only a pickle holds one

    def with_rows(self, read_sample: ReadSample) -> "PipelineModel":
        return PipelineModel(self.name, self.source, self.workspace, self.pipeline, self.last, read_sample)

    def on_terms(self, terms: Terms) -> "PipelineModel":
        model = PipelineModel(
            self.name, self.source, self.workspace, self.pipeline, self.last, self._read_sample
        )
        model._terms, model._tables, model._scores = terms, self._tables, self._scores
        return model

    @once
    def outline(self) -> Outline:
        with self.source.reading():
            try:
                outline = self.pipeline.outline()
            except Refused as error:
                raise Unsupported(f"cannot be used as a fitted pipeline: {error.text}") from None
        self.workspace.versions |= outline.versions
        return outline

    @once
    def table(self) -> Rows:
        """The user's --rows, with no numbers yet."""
        self.outline()
        if not self._read_sample:
            raise NotRun(
                f"{self.source.name} is a pipeline, which is checked on raw rows. Pass --rows FILE.",
                needs="--rows",
            )
        return self._read_sample(Columns((), read=self._read_table))

    @once
    def raw_columns(self) -> RawColumns:
        frame, whole = self.table().typed, self.table().whole
        with self._calling():
            return discover(self.pipeline, frame, whole, self._terms)

    @once
    def sample(self) -> Rows:
        return self.raw_columns().encoded(self.table())

    @once
    def columns(self) -> Columns:
        raw = self.raw_columns()
        return Columns(
            raw.names,
            raw.categories(),
            by_position=self.outline().by_position,
            read=self._read_rows,
            build=raw.from_cells,
        )

    @once
    def signature(self) -> Signature:
        raw, outline = self.raw_columns(), self.outline()
        link = (
            self.forest().link
            if self.has_trees()
            else Link("identity", of_shares=outline.gives_probabilities)
        )
        n_outputs = self._scores[id(self.table().typed)].shape[1]
        labels = outline.labels if outline.gives_probabilities else None
        return Signature(len(raw.columns), n_outputs, link, raw.names, raw.categories(), labels)

    def task(self) -> Task:
        if self.last:
            return self.last.task()
        outline = self.outline()
        return Task(
            "classification" if outline.gives_probabilities else "other" if outline.labels else "regression"
        )

    @once
    def contract(self) -> Contract:
        return Contract(takes_infinity=False, whole_categories=True, domain=self.raw_columns().domain())

    def load(self) -> None:
        self.outline()
        if self.last:
            self.last.signature()

    def doubts(self) -> Iterator[Finding | Caveat]:
        return version_doubts(self.pipeline.session, self.source)

    @once
    def pulled_back(self) -> PulledBack:
        columns, sample = self.raw_columns(), self.sample()
        try:
            if not (self.last and self.last.has_trees()):
                raise Unsupported("does not end in trees that the gate can read")
            trees = self.last.forest()
            pulled = pull_back(trees, self.matrix, columns, sample)
            if NO_COLUMN in pulled.owners.values():
                raise Unsupported("makes a column that no single raw column was seen to move")
            self._confirm(trees, pulled.forest)
        except Refused:
            reason = "refuses some values only beside others, or does not give its trees a matrix of numbers"
        except Unsupported as error:
            reason = str(error)
        else:
            return pulled
        raise NotRun(
            f"The gate cannot follow the splits of {self.source.name} back to raw columns: it {reason}."
        )

    def forest(self) -> Forest:
        return self.pulled_back().forest

    def has_trees(self) -> bool:
        try:
            self.forest()
        except Unavailable:
            return False
        return True

    @once
    def margins(self) -> Margins:
        pulled, domain = self.pulled_back(), self.raw_columns().domain()
        forest = pulled.forest
        nodes = np.flatnonzero(forest.is_numeric & np.isfinite(forest.cut) & ~domain.is_whole[forest.feature])
        return Margins.around(forest.feature[nodes], pulled.lowest[nodes], pulled.highest[nodes])

    def matrix(self, frame: Any, wanted: Ints | None = None) -> Floats:
        """What its last step is given for these raw rows."""
        return self.pipeline.matrix(frame, wanted, self.last.signature().categories if self.last else {})

    def as_rows(self, numbers: Floats) -> Rows:
        return self.raw_columns().rows(numbers)

    def scores(self, rows: Floats, raw: bool) -> Floats:
        if not len(rows):
            return np.empty((0, self.signature().n_outputs))
        with self._calling():
            return self._frame_scores(self.raw_columns().frame(rows), raw)

    @once
    def table_scores(self, rows: Rows, raw: bool) -> Floats:
        if id(rows.typed) in self._scores and not self._differs_from_prediction(raw):
            return self._scores[id(rows.typed)]
        try:
            with self.source.reading():
                return self._frame_scores(rows.typed, raw)
        except Refused as error:
            raise UsageError(
                f"the pipeline cannot score the rows for {self.name}: it raises {error.kind}"
            ) from None

    def predicted_labels(self, rows: Floats) -> Names | None:
        return self.table_labels(self.as_rows(rows))

    def table_labels(self, rows: Rows) -> Names | None:
        with self._calling():
            return self.pipeline.labels(rows.typed) if self.outline().labels else None

    def variations(self, rows: Rows, within_range: bool) -> Iterator[Variation]:
        return raw_variations(self.raw_columns(), rows, within_range)

    def range_in_float32(self, rows: Rows, raw: bool) -> tuple[Floats, Floats] | None:
        """The least and greatest scores, as the numbers move by what float32 arithmetic could do to them."""
        random, columns = np.random.default_rng(0), self.raw_columns().columns
        frame = rows.typed.iloc[np.tile(np.arange(len(rows.numbers)), N_NUDGES)].reset_index(drop=True)
        for at in (at for at, column in enumerate(columns) if column.values is None):
            values, usual = np.tile(rows.numbers[:, at], N_NUDGES), np.abs(self.sample().numbers[:, at])
            size = np.abs(values) + np.nansum(usual) / len(usual)
            moved = values + ROUNDING * size * random.choice([-1, 0, 1], len(values))
            frame.isetitem(at, columns[at].typed(moved.clip(columns[at].grid[0], columns[at].grid[-1])))
        with suppress(Refused):
            scores = self._frame_scores(frame, raw).reshape(N_NUDGES, len(rows.numbers), -1)
            return scores.min(axis=0), scores.max(axis=0)
        return None

    def splits_at_data(self) -> bool:
        return bool(self.last and self.last.splits_at_data())

    def may_be_smooth(self) -> bool:
        return self.last is None

    @once
    def allowance(self) -> Allowance:
        """What ships a pipeline mostly works in float32, whatever its last step does."""
        if not self.has_trees():
            return Allowance(FLOAT32_AGREE, float32=True)
        return allowance_for_sums(self.forest(), self.contract(), float32=True)

    def importance(self) -> dict[str, float]:
        assert self.last
        by_name, shares = self.last.importance(), dict.fromkeys(self.raw_columns().names, 0.0)
        for feature, owner in self.pulled_back().owners.items():
            shares[self.raw_columns().names[owner]] += by_name.get(self.last.columns().names[feature], 0)
        return {name: share for name, share in shares.items() if share}

    def conversion_fix(self, cause: str | None) -> str | None:
        return self.last.conversion_fix(cause) if self.last else None

    def _frame_scores(self, frame: Any, raw: bool) -> Floats:
        if self.last and self._differs_from_prediction(raw):
            return self.last.scores(np.ascontiguousarray(self.matrix(frame)), True)
        return self.pipeline.scores(frame)

    def _differs_from_prediction(self, raw: bool) -> bool:
        return bool(raw and self.last and not self.last.signature().link.is_identity)

    def _confirm(self, trees: Forest, pulled: Forest) -> None:
        """Holds the pulled trees against the pipeline, on rows in which every column changes at once."""
        rows = np.vstack([random_rows(pulled, self.contract()), self.sample().numbers[:SAMPLE_CONFIRMED]])
        frame, used = self.raw_columns().frame(rows), np.unique(trees.feature[trees.is_split])
        matrix = np.zeros((len(rows), trees.n_features))
        matrix[:, used] = self.matrix(frame, used)
        if (evaluate.leaves(trees, matrix) != evaluate.leaves(pulled, rows)).any():
            raise Unsupported("makes a column from several, or from the other rows of a batch")
        walked = evaluate.apply_link(trees, evaluate.raw_scores(trees, matrix))
        if evaluate.differing(self.pipeline.scores(frame), walked, LINK_ERROR).any():
            raise Unsupported("does not predict just what its trees give")

    def _read_table(self, given: Any, target: str | None) -> Rows:
        from audit.io.raw_table import read_raw_table

        if id(given) not in self._tables:
            outline = self.outline()
            names = outline.names or next(
                (tuple(rows.typed.columns) for _, rows in self._tables.values()), ()
            )
            texts = [value for value in outline.constants.everything() if isinstance(value, str)]
            rows, as_text = read_raw_table(
                opened(given), Columns(names, by_position=outline.by_position), target, texts
            )
            rows = replace(rows, typed=with_settled_types(self.pipeline, rows.typed, as_text))
            self._scores[id(rows.typed)] = scores_or_reason(self.pipeline, rows)
            self._tables[id(given)] = given, rows
        return self._tables[id(given)][1]

    def _read_rows(self, given: Any, target: str | None) -> Rows:
        table = self._read_table(given, target)
        if table.typed is self.table().typed:
            return replace(self.sample(), target=table.target)
        for column in self.raw_columns().columns:
            if column.values is None and table.typed[column.name].dtype.kind not in "fiub":
                raise Unreadable(f"has text under {column.name}, where --rows has numbers")
        return self.raw_columns().encoded(table)

    @contextmanager
    def _calling(self) -> Iterator[None]:
        with self.source.reading():
            try:
                yield
            except Refused as error:
                raise Unsupported(
                    f"raises {error.kind} on rows that the gate made from values that it takes"
                ) from None
