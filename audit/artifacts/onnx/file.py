"""An ONNX file as onnxruntime runs it. Its outputs must match the trees that the gate read from it."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np

from audit.arrays import Bools, Floats
from audit.artifacts.artifact import Answers, Refusal, UserData
from audit.artifacts.black_box import second_class
from audit.artifacts.onnx.as_read import OnnxAsRead
from audit.artifacts.onnx.flows import Label, Scores
from audit.artifacts.onnx.rounding import rows_that_turn
from audit.artifacts.onnx.runtime import Runtime
from audit.io.source import Source
from audit.models.reference import Model
from audit.once import once
from audit.probes.coverage import Coverage, Probes
from audit.probes.random_rows import random_rows
from audit.report.results import Counterexample, Finding
from audit.report.rule import Caveat, Established, NotApplicable, NotRun, Observations
from audit.trees import evaluate
from audit.trees.forest import Link
from audit.wording import count, score

# For a link, by whether it is worked out in float32. onnxruntime's sigmoid is only good to about 1e-7.
LINK_TOLERANCE = {True: 1e-6, False: 1e-12}


class OnnxFile(OnnxAsRead):
    noun = "onnxruntime"

    def __init__(
        self, name: str, source: Source, model: Model, data: UserData, raw: bool, cleanup: ExitStack
    ) -> None:
        super().__init__(name, source, model, data, raw)
        self._runtime = Runtime(source, cleanup)

    def limits(self) -> Iterator[Caveat]:
        yield from super().limits()
        if self._raw_is_enough and self.model.forest().link != Link("identity"):
            yield Caveat("for", "raw scores")

    def scores(self, rows: Floats) -> Answers:
        return self._answers(self._main_output(), self._run(rows)[self._main_output()])

    def rounds(self) -> bool:
        return self.graph().float32_numbers or self.graph().float32_input

    def expected(self, rows: Floats, lightgbms: Floats) -> Floats:
        """A float32 file must match the gate's own walk of it. The parity rules judge the rounding."""
        if not self.rounds():
            return lightgbms
        self._require_same_trees()
        return self._own_walk(rows, self.contract().gives_raw)

    def rounded_astray(self, rows: Floats) -> Bools:
        if not self.rounds():
            return super().rounded_astray(rows)
        return rows_that_turn(self.model.forest(), self.reference(), self.contract(), rows)

    def wrong(self, expected: Floats, actual: Floats) -> Bools:
        return self._wrong(self.graph().outputs[self._main_output()], expected, actual)

    def probe_rows(self) -> Floats:
        return self._probes().rows

    @once
    def lightgbms_probe_scores(self) -> Floats:
        self._require_sound()
        return self.model.scores(self.probe_rows(), self.contract().gives_raw)

    @once
    def coverage(self) -> Coverage:
        return self._probes().coverage(lambda rows, row, tree: self._leaves(rows)[row, tree])

    def other_outputs(self) -> Observations:
        others = {
            name: flow for name, flow in self.graph().outputs.items() if flow and name != self._main_output()
        }
        if not others:
            raise NotApplicable("It has only one output.")
        rows = np.vstack([self.probe_rows(), random_rows(self.forest(), self.contract())])
        self._require_same_trees()
        outputs, predictions = self._run(rows), self._own_walk(rows, raw=False)
        for name, flow in others.items():
            if isinstance(flow, Label):
                yield self._check_labels(name, outputs[name], rows, predictions)
                continue
            expected = self._own_walk(rows, raw=True) if self._is_raw(flow) else predictions
            actual = self._answers(name, outputs[name]).scores
            if (wrong := self._wrong(flow, expected, actual)).any():
                at = wrong.argmax()
                message = (
                    f"For a row, its output {name} is {score(actual[at])}, and should be "
                    f"{score(expected[at])}."
                )
                yield Finding(
                    message,
                    self.source.name,
                    counterexample=Counterexample.of(rows[at], expected[at], actual[at]),
                    cause=f"wrong {name}",
                    fix=self.mend,
                )
            else:
                yield Established(f"{self.name}: its output {name}, on {count(len(rows), 'row')}.")

    def how_it_runs(self) -> str:
        return "in onnxruntime"

    def _check_labels(
        self, name: str, given: Any, rows: Floats, predictions: Floats
    ) -> Finding | Established | NotRun:
        chances = np.hstack([1 - predictions, predictions]) if predictions.shape[1] == 1 else predictions
        labels = self.own_labels() or list(range(chances.shape[1]))
        chosen = np.array(
            [labels.index(label) if label in labels else -1 for label in given.ravel().tolist()]
        )
        lead = chances.max(axis=1) - np.where(chosen >= 0, chances[np.arange(len(rows)), chosen], -1)
        has_quirk = predictions.shape[1] == 1 and (self.forest().value[~self.forest().is_split] >= 0).all()
        if (wrong := lead > LINK_TOLERANCE[True]).any():
            at, best = wrong.argmax(), chances[wrong.argmax()].argmax()
            message = (
                f"For a row, its output {name} is {given.ravel()[at]}, though {labels[best]} has the chance "
                f"{chances[at, best]:.4g}."
            )
            if has_quirk:
                message += " Where no leaf is negative, onnxruntime compares the raw score with 0.5."
            shown = Counterexample.of(rows[at], [best], [chosen[at]])
            return Finding(
                message, self.source.name, counterexample=shown, cause="wrong label", fix=self.mend
            )
        least = np.minimum.reduceat(
            np.where(self.forest().is_split, np.inf, self.forest().value), self.forest().roots
        ).sum()
        if has_quirk and least <= 0.5:
            return NotRun(
                f"No leaf is negative, so onnxruntime's {name} is wrong for a raw score up to 0.5, "
                "which no row had."
            )
        return Established(f"{self.name}: its output {name}, on {count(len(rows), 'row')}.")

    @once
    def _probes(self) -> Probes:
        """From the file's own thresholds, so that the rows reach each of its leaves."""
        self._require_sound()
        self._runtime.start()
        return Probes(self.forest(), self.contract())

    def _require_same_trees(self) -> None:
        """Otherwise a file that agrees with its own trees would seem to agree with LightGBM."""
        if self.difference():
            raise NotRun(
                f"{self.source.name} was not judged, since parity.equivalence finds that its trees are not "
                "the booster's. Mend that first."
            )

    def _require_sound(self) -> None:
        if self.forest().n_features != self.model.forest().n_features:
            raise NotRun(f"{self.name} has other columns than its booster; see parity.columns.")
        # An output that the gate cannot follow may still be shown to be wrong.
        if None not in self.graph().outputs.values() and self.wrong_link():
            raise NotRun(
                f"{self.source.name} was not run, since parity.objective finds its outputs wrong. "
                "Mend that first."
            )

    def _run(self, rows: Floats) -> dict[str, Any]:
        self._require_sound()
        return self._runtime.outputs(self.graph(), rows)

    def _answers(self, name: str, output: Any) -> Answers:
        booster = self.model.forest()
        if output.dtype.kind == "f" and output.shape[1] == booster.n_classes:
            return Answers(output)
        if output.dtype.kind == "f" and output.shape[1] == 2 and booster.is_binary:
            is_raw = self._is_raw(self.graph().outputs[name])
            return Answers(output[:, 1:]) if is_raw else second_class(Answers(output), 0)
        text = (
            f"gives {count(output[0].size, 'value')} where LightGBM gives {count(booster.n_classes, 'score')}"
        )
        return Answers(np.full((len(output), booster.n_classes), np.nan), Refusal(0, text))

    def _leaves(self, rows: Floats) -> Any:
        return np.vstack(
            [evaluate.leaves(self.forest(), block) for block in evaluate.in_blocks(self.forest(), rows)]
        )

    def _own_walk(self, rows: Floats, raw: bool) -> Floats:
        """As onnxruntime adds on one thread: each ensemble's trees in order, in its input's precision."""
        graph, forest = self.graph(), self.forest()
        precision = np.float32 if graph.float32_sums else np.float64
        of_round = graph.ensemble_of_tree[:: forest.n_classes]
        blocks = []
        for block in evaluate.in_blocks(forest, self.contract().nearest(rows)):
            added = evaluate.outputs(forest, block).astype(precision)
            sums = [
                added[:, of_round == one].cumsum(axis=1)[:, -1].astype(float) for one in np.unique(of_round)
            ]
            blocks.append(sum(map(evaluate.single, sums)) if graph.float32_numbers else sum(sums))
        total = evaluate.single(np.vstack(blocks)) if graph.float32_numbers else np.vstack(blocks)
        return total if raw else evaluate.apply_link(self.model.forest(), total / self._factor_in_leaves())

    def _wrong(self, flow: object, expected: Floats, actual: Floats) -> Bools:
        float32 = not isinstance(flow, Scores) or flow.float32
        is_one_sum = self._is_raw(flow) and len(np.unique(self.graph().ensemble_of_tree)) == 1
        is_exact = is_one_sum and float32 == self.graph().float32_numbers
        return evaluate.differing(expected, actual, 0 if is_exact else LINK_TOLERANCE[float32])
