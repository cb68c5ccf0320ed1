"""An ONNX file as the gate reads it, for the proof."""

import re
import shlex
from dataclasses import replace

import numpy as np

from audit.arrays import Floats
from audit.artifacts.artifact import Readable, UserData
from audit.artifacts.onnx import rounding
from audit.artifacts.onnx.flows import Label, Scores
from audit.artifacts.onnx.graph import TEST_IT_INSTEAD, Graph, read_graph
from audit.diagnosis import onnx as links
from audit.diagnosis.trees import Cause, explain
from audit.io.source import Source
from audit.models.reference import Model
from audit.once import once
from audit.report.rule import NotRun
from audit.trees import evaluate
from audit.trees.alignment import Alignment
from audit.trees.contract import Contract
from audit.trees.forest import Forest, Link
from audit.wording import count


class OnnxAsRead(Readable):
    def __init__(self, name: str, source: Source, model: Model, data: UserData, raw: bool) -> None:
        self.name, self.source, self.code, self.model, self.data = name, source, source, model, data
        self._raw_is_enough = raw

    @property
    def mend(self) -> str:  # type: ignore[override]
        export = f"colorpoly export {self.model.as_argument()}"
        if self.model.forest().linear:
            return f"Train without linear_tree, or ship tree JSON: `{export}`"
        out = shlex.quote(f"{self.source.path.stem}-exact.onnx")
        return (
            "Write an exact file. It takes doubles, and its outputs are raw_score and prediction: "
            f"`{export} --out {out}`"
        )

    @once
    def graph(self) -> Graph:
        with self.source.reading():
            return read_graph(self.source.content())

    @once
    def forest(self) -> Forest:
        forest = self.graph().forest
        if self.graph().declares_width:
            return forest
        return replace(forest, n_features=max(forest.n_features, self.model.forest().n_features))

    def contract(self) -> Contract:
        gives_raw = self._is_raw(self.graph().outputs[self._main_output()])
        return Contract(float32=self.graph().float32_input, whole_categories=True, gives_raw=gives_raw)

    def own_labels(self) -> list[object] | None:
        return list(self.graph().labels or ()) or None

    def labels(self) -> list[object] | None:
        return self.model.labels or self.own_labels()

    def reference(self) -> Forest:
        return self._reference(self._factor_in_leaves())

    @once
    def _reference(self, factor: float) -> Forest:
        booster = self.model.forest()
        booster = replace(booster, value=np.where(booster.is_split, booster.value, booster.value * factor))
        return rounding.rounded_like(self.forest(), booster) if self.graph().float32_numbers else booster

    @once
    def _factor_in_leaves(self) -> float:
        """A converter may put a slope or an average into the leaves."""
        booster, ours = self.model.forest(), self.forest()
        sizes = [np.abs(forest.value[~forest.is_split]).sum() for forest in (ours, booster)]
        factor = links.scale_of(booster)
        return (
            factor
            if abs(sizes[0] - factor * sizes[1]) < abs(sizes[0] - sizes[1]) and not self._raw_is_enough
            else 1
        )

    def rounding(self) -> str:
        if not self.graph().float32_numbers:
            return ""
        booster = self.model.forest()
        bound = rounding.error_bound(booster, rounding.rounded_like(self.forest(), booster))
        return f", up to float32 rounding. On the same leaves, that moves a raw score by {bound:.2g} at most"

    def explain(self, alignment: Alignment) -> Cause:
        kinds, booster = (
            {kind for kind, pairs in alignment.differences.items() if pairs.any()},
            self.model.forest(),
        )
        if booster.linear:
            sentence = "The booster has linear leaves, which ONNX cannot express, and their terms are lost."
            return Cause("linear terms lost", sentence, self.mend)
        if kinds == {"missing"} and booster.zero_is_missing.any() and not self.forest().zero_is_missing.any():
            return Cause(
                "zero_as_missing ignored",
                "The booster has zero_as_missing, which the file ignores.",
                self.mend,
            )
        cause = explain(alignment)
        if cause.name == "layout too plain":
            return Cause(None, "Missing values or categories go other ways than in the booster.", self.mend)
        if cause.name in ("trees missing", "trees extra", "a different training run"):
            return replace(
                cause, fix=f"Check that this is the booster that it was made from. If so: {self.mend}"
            )
        return replace(cause, fix=self.mend)

    def wrong_link(self) -> Cause | None:
        """One output must be the prediction. The others may be raw scores or labels."""
        outputs, booster = self.graph().outputs, self.model.forest()
        if self.forest().n_classes != booster.n_classes:
            sentence = (
                f"It has trees for {count(self.forest().n_classes, 'output')}, and the booster for "
                f"{booster.n_classes:,}."
            )
            return Cause(None, sentence, self.mend)
        scores = [flow for flow in outputs.values() if isinstance(flow, Scores)]
        faults = {flow: links.difference(flow, booster, self._factor_in_leaves()) for flow in scores}
        may_be_raw = self._raw_is_enough or None in faults.values()
        for flow, fault in sorted(faults.items(), key=lambda pair: links.is_raw(pair[0])):
            if fault and not (may_be_raw and self._is_raw(flow)):
                return Cause(*fault, self.mend)
        for name, output in outputs.items():
            is_misnamed = (
                re.match("pred|prob", name) and self._is_raw(output) and booster.link != Link("identity")
            )
            if is_misnamed and not self._raw_is_enough:
                return Cause("link lost", f"Its output {name} holds raw scores, without the link.", self.mend)
        if unknown := [name for name, flow in outputs.items() if flow is None]:
            raise NotRun(
                f"The gate cannot follow how {self.source.name} works out {unknown[0]}. {TEST_IT_INSTEAD}."
            )
        if not scores:
            raise NotRun(f"{self.source.name} gives only labels. Convert it with its probabilities too.")
        return None

    def apply_link(self, raw: Floats) -> Floats:
        flows = [flow for flow in self.graph().outputs.values() if isinstance(flow, Scores)]
        flow = min(flows, key=links.is_raw, default=Scores((), False))
        return flow.factor * evaluate.apply_link(
            replace(self.forest(), link=Link(flow.link)), flow.scale * raw + flow.base
        )

    @once
    def _main_output(self) -> str:
        """The output to compare: the raw score if there is one, and otherwise the prediction."""
        outputs = self.graph().outputs
        return min(
            outputs, key=lambda name: (isinstance(outputs[name], Label), not self._is_raw(outputs[name]))
        )

    def _is_raw(self, flow: object) -> bool:
        return isinstance(flow, Scores) and links.is_raw(flow) and self._factor_in_leaves() == 1
