"""An ONNX file beside its model. In float32 it cannot give the model's scores, so it is held to its trees."""

from dataclasses import replace

import numpy as np

from audit.arrays import Bools, Floats, Ints
from audit.artifacts.comparison import Comparison
from audit.artifacts.onnx import rounding
from audit.artifacts.onnx.file import OnnxFile
from audit.artifacts.onnx.flows import Scores
from audit.artifacts.onnx.graph import TEST_IT_INSTEAD
from audit.io.rows import Names, Rows
from audit.once import once
from audit.probes.coverage import Coverage, Probes
from audit.probes.random_rows import random_rows
from audit.report.observations import NotRun
from audit.trees import evaluate
from audit.trees.forest import Forest, Summation

# For a link, by whether it is worked out in float32. onnxruntime's sigmoid is only good to about 1e-7.
LINK_TOLERANCE = {True: 1e-6, False: 1e-12}
ORDINARY_ROWS = 30
ROUGHLY = 1e-4
WALK_STEPS, FEWEST_WALKED = 2_000_000, 200


class OnnxComparison(Comparison):
    artifact: OnnxFile

    @once
    def reference_forest(self) -> Forest:
        export, forest = self.artifact.forest(), self._scaled_forest()
        # A library that scales its leaves may have left that to the converter, which rounds twice.
        slack = np.where(
            forest.is_split | (not forest.float32_input), 0, 3 * rounding.UNIT * np.abs(forest.value)
        )
        if moved := rounding.with_base_apart(export, forest):
            forest, slack = moved
        if self.artifact.tolerance:
            slack += rounding.slack_of_shortened_leaves(export, forest, self.artifact.tolerance)
        rounded = rounding.rounded_like(export, forest) if self.artifact.graph().float32_numbers else forest
        return rounding.with_near_leaves(export, rounded, slack) if slack.any() else rounded

    def _scaled_forest(self) -> Forest:
        """The model's trees, with whatever factor the file has in its leaves."""
        forest, factor = self.model.forest(), self.artifact.factor_in_leaves()
        base, _, scale = forest.summation
        value = np.where(forest.is_split, forest.value, forest.value * factor * (scale or 1))
        return replace(
            forest, value=value, summation=Summation(tuple(np.ravel(base) * factor) if np.any(base) else 0)
        )

    def base_needed(self) -> Floats:
        """What the file must add to its trees' sums, in their units."""
        return np.broadcast_to(
            self.reference_forest().summation.base, self.model.signature().n_outputs
        ).astype(float)

    def in_the_files_units(self, raw: Floats) -> Floats:
        return raw * self.artifact.factor_in_leaves() - self._base_added_later()

    def _base_added_later(self) -> Floats | float:
        return 0 if self.artifact.graph().base else self.base_needed()

    def special_mismatches(self, rows: Floats, expected: Floats, actual: Floats) -> Bools:
        return self._reach_other_leaves(rows)

    def _reach_other_leaves(self, rows: Floats) -> Bools:
        """Which rows get other leaves than the reference's. In proved trees, only NaN can do that."""
        self._require_equal_trees()
        export, reference = self.artifact.forest(), self.reference_forest()
        blocks = evaluate.in_blocks(export, self.artifact.contract().nearest(rows))
        return np.concatenate(
            [
                (evaluate.outputs(export, one) != evaluate.outputs(reference, one)).any(axis=(1, 2))
                for one in blocks
            ]
        )

    def expected(self, rows: Floats, reference_scores: Floats) -> Floats:
        """The gate's own walk of a float32 file. The parity rules judge the rounding."""
        if not self.artifact.rounds():
            return reference_scores
        return self.walk(rows, self.artifact.contract().gives_raw)

    def mismatches(self, expected: Floats, actual: Floats, output: str | None = None) -> Bools:
        graph = self.artifact.graph()
        flow = graph.outputs[output or self.artifact.main_output()]
        float32 = not isinstance(flow, Scores) or flow.float32
        is_one_sum = self.artifact.is_raw(flow) and len(np.unique(graph.ensemble_of_tree)) == 1
        is_exact = is_one_sum and float32 == graph.float32_numbers
        return evaluate.differing(
            expected, actual, max(self.artifact.tolerance, 0 if is_exact else LINK_TOLERANCE[float32])
        )

    def wrong_user_rows(self, flag: str) -> Bools:
        if not self.artifact.rounds():
            return super().wrong_user_rows(flag)
        rows, raw = self.user_rows(flag), self.artifact.contract().gives_raw
        actual = self.user_predictions(flag).scores
        wrong = self.rerouted_by_rounding(rows) | self.strays(self.user_scores(flag), actual)
        is_special = self.artifact.contract().excused_cells(self.model.forest(), rows.numbers).any(axis=1)
        wrong[is_special] |= self._reach_other_leaves(rows.numbers[is_special])
        # If rounding explains the largest errors, the others are no larger than rounding errors.
        kept, most = np.flatnonzero(~wrong), self.model.forest().affordable_rows(WALK_STEPS, FEWEST_WALKED)
        worst = kept[_furthest(self.user_scores(flag)[kept], actual[kept], most)]
        if not self.mismatches(self.walk(rows.numbers[worst], raw), actual[worst]).any():
            return wrong
        return wrong | self.mismatches(self.walk(rows.numbers, raw), actual)

    @once
    def rerouted_by_rounding(self, rows: Rows) -> Bools:
        if not self.artifact.rounds():
            return super().rerouted_by_rounding(rows)
        nearest = self.artifact.contract().nearest(rows.numbers)
        rerouted = rounding.rerouted_rows(
            self.model.forest(), self.reference_forest(), self.model.as_read(rows), nearest
        )
        if self.artifact.tolerance and rerouted.any():
            rerouted[rerouted] = self._changes_the_answer(
                self.model.as_read(rows)[rerouted], nearest[rerouted]
            )
        return rerouted

    def _changes_the_answer(self, rows: Floats, nearest: Floats) -> Bools:
        """Which rows get another class from the file, or a score past the tolerance."""
        raw = self.artifact.contract().gives_raw
        changes = evaluate.differing(
            self.model.scores(rows, raw), self.walk(nearest, raw), self.artifact.tolerance
        )
        if self.model.task().kind != "classification":
            return changes
        before, after = self.model.scores(rows, raw=False), self.walk(nearest, raw=False)
        return np.asarray(changes | (evaluate.predicted_classes(before) != evaluate.predicted_classes(after)))

    def strays(self, reference_scores: Floats, actual: Floats) -> Bools:
        if not self.artifact.rounds():
            return super().strays(reference_scores, actual)
        forest = self.model.forest()
        bound = rounding.error_bound(forest, rounding.rounded_like(self.artifact.forest(), forest))
        # No link is steeper than this allows for.
        return evaluate.differing(
            reference_scores,
            actual,
            4 * bound * max(1, forest.scale) + LINK_TOLERANCE[True] + 2 * self.artifact.tolerance,
        )

    def ordinary_rows(self) -> Floats:
        """A few rows that lie off the thresholds, and hold no missing or extreme value."""
        forest, contract = self.model.forest(), self.artifact.contract()
        rows = random_rows(forest, contract)[:ORDINARY_ROWS]
        return contract.confine(contract.nearest(np.where(forest.has_category_split, rows, rows * 1.001)))

    @once
    def require_provable(self) -> None:
        """Stops the proof where a base score that it cannot follow makes the trees differ, and no score."""
        if self.artifact.adds_a_base() and self.differences() and not np.any(self.base_needed()):
            rows = self.ordinary_rows()
            if (
                self.artifact.forest().n_features == rows.shape[1]
                and not evaluate.differing(
                    self.reference_scores(rows), self.artifact.predict(rows).scores, ROUGHLY
                ).any()
            ):
                raise NotRun(
                    f"{self.artifact.source.name} moves a base score out of its trees in a way that the gate "
                    f"cannot follow. {TEST_IT_INSTEAD}."
                )

    def probe_rows(self) -> Floats:
        return self._probes().rows

    @once
    def probe_scores(self) -> Floats:
        return self.reference_scores(self.probe_rows())

    @once
    def coverage(self) -> Coverage:
        return self._probes().coverage(self._leaves)

    def target_labels(self) -> Names | None:
        return self.model.signature().labels or self.artifact.signature().labels

    def walk(self, rows: Floats, raw: bool) -> Floats:
        return self.from_sums(self.sums(rows), raw)

    def from_sums(self, sums: Floats, raw: bool) -> Floats:
        return (
            sums
            if raw
            else evaluate.apply_link(
                self.model.forest(), (sums + self._base_added_later()) / self.artifact.factor_in_leaves()
            )
        )

    def sums(self, rows: Floats) -> Floats:
        """Adds the leaves as onnxruntime does on one thread: trees in order, then the base."""
        return self._sums(rows.tobytes(), rows.shape)

    @once
    def _sums(self, cells: bytes, shape: tuple[int, ...]) -> Floats:
        self._require_equal_trees()
        graph, forest = self.artifact.graph(), self.artifact.forest()
        precision = np.float32 if graph.float32_sums else np.float64
        ensembles, blocks = graph.ensemble_of_tree[:: forest.n_classes], []
        for block in evaluate.in_blocks(
            forest, self.artifact.contract().nearest(np.frombuffer(cells).reshape(shape))
        ):
            added = evaluate.outputs(forest, block).astype(precision)
            base = np.array(graph.base or 0, precision)
            sums = [
                (added[:, ensembles == one].cumsum(axis=1)[:, -1] + base).astype(float)
                for one in np.unique(ensembles)
            ]
            blocks.append(sum(map(evaluate.to_float32, sums)) if graph.float32_numbers else sum(sums))
        return evaluate.to_float32(np.vstack(blocks)) if graph.float32_numbers else np.vstack(blocks)

    def _require_equal_trees(self) -> None:
        # Otherwise a file that agrees with its own trees would seem to agree with the model.
        if self.differences():
            raise NotRun(
                f"{self.artifact.source.name} was not judged, since parity.equivalence finds that its trees "
                "are not the booster's. Fix that first."
            )

    @once
    def forest_to_probe(self) -> Forest:
        """The file's own trees, so that rows reach each of its leaves, with the model's inputs near zero."""
        forest = replace(self.artifact.forest(), complete_columns=self.model.forest().complete_columns)
        return forest if forest.zero_band else replace(forest, zero_band=self.model.forest().zero_band)

    @once
    def _probes(self) -> Probes:
        return Probes(self.forest_to_probe(), self.artifact.contract())

    def _leaves(self, rows: Floats, row_numbers: Ints, trees: Ints) -> Ints:
        return evaluate.leaves_from(
            self.artifact.forest(), rows, row_numbers, self.artifact.forest().roots[trees]
        )


def _furthest(expected: Floats, actual: Floats, most: int) -> Ints:
    """The rows with the largest errors, as amounts and as shares. NaN counts as the largest."""
    with np.errstate(all="ignore"):
        amounts = np.abs(actual - expected)
        shares = np.where(amounts == 0, 0, amounts / np.abs(expected))
    return np.union1d(*(np.argsort(errors.max(axis=1))[-most:] for errors in (amounts, shares)))
