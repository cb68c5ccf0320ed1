"""What converters get wrong in ONNX: in the trees, and in what the graph makes of their sum."""

import math
import re
from dataclasses import replace

import numpy as np

from audit.arrays import Floats
from audit.artifacts.onnx.file import OnnxFile
from audit.artifacts.onnx.flows import LINKS, Scores
from audit.artifacts.onnx.graph import TEST_IT_INSTEAD
from audit.artifacts.onnx.rounding import BASE_ERROR
from audit.diagnosis.cause import Cause
from audit.diagnosis.trees import diagnose_trees
from audit.report.observations import NotRun
from audit.trees import evaluate
from audit.trees.alignment import Alignment
from audit.trees.forest import Link
from audit.wording import count


def diagnose_onnx_trees(file: OnnxFile, alignment: Alignment) -> Cause:
    kinds = {kind for kind, pairs in alignment.differences.items() if pairs.any()}
    reference, fix = file.model.forest(), file.fix()
    if reference.linear:
        sentence = "The booster has linear leaves, which ONNX cannot express, and their terms are lost."
        return Cause("linear terms lost", sentence, fix)
    if kinds == {"missing"} and reference.zero_is_missing.any() and not file.forest().zero_is_missing.any():
        return Cause(
            "zero_as_missing ignored", "The booster has zero_as_missing, which the file ignores.", fix
        )
    if reference.sets and not file.forest().sets and "categories" in kinds:
        sentence = "The model has splits on categories, and the file compares their codes as numbers."
        return Cause("categories read as numbers", sentence, file.fix("categories read as numbers"))
    if kinds == {"missing"} and not file.forest().nan_left.any():
        lost = f"{alignment.differences['missing'].sum():,} of {count(int(alignment.splits.sum()), 'split')}"
        sentence = f"The file sends NaN right at every split, and the model sends it left at {lost}."
        return Cause("NaN direction lost", sentence, file.fix("NaN direction lost"))
    cause = diagnose_trees(alignment)
    if cause.name == "layout too plain":
        return Cause(None, "Missing values or categories go other ways than in the booster.", fix)
    if (
        cause.name in ("trees missing", "trees extra", "a different training run")
        and file.model.export_command()
    ):
        return replace(cause, fix=f"Check that this is the booster that it was made from. If so: {fix}")
    return replace(cause, fix=file.fix(cause.name))


def diagnose_onnx_link(file: OnnxFile, base: Floats) -> Cause | None:
    """How the outputs are wrong, if they are. One must be the prediction; the rest may be raw or labels.

    `base` is what each must add to the trees' sum.
    """
    cause = _diagnose_outputs(file, base)
    return cause and replace(cause, fix=cause.fix or file.fix(cause.name))


def _diagnose_outputs(file: OnnxFile, base: Floats) -> Cause | None:
    outputs, reference = file.graph().outputs, file.model.forest()
    if file.forest().n_classes != reference.n_classes:
        given = count(file.forest().n_classes, "output")
        return Cause(
            "wrong outputs", f"It has trees for {given}, and the booster for {reference.n_classes:,}."
        )
    causes = {
        flow: _diagnose_output(file, flow, base) for flow in outputs.values() if isinstance(flow, Scores)
    }
    may_be_raw = file.raw_is_enough or None in causes.values()
    for flow, cause in sorted(causes.items(), key=lambda pair: pair[0].is_sum):
        if cause and not (may_be_raw and file.is_raw(flow)):
            return replace(
                cause,
                fix=_fix_for_link(file, flow, base) if cause.name in ("link lost", "wrong link") else None,
            )
    for flow in causes:
        if cause := _diagnose_base(file, flow, base):
            return cause
    for name, output in outputs.items():
        is_misnamed = re.match("pred|prob", name) and file.is_raw(output) and not reference.link.is_identity
        if is_misnamed and not file.raw_is_enough:
            return Cause("link lost", f"Its output {name} holds raw scores, without the link.")
    if unknown := [name for name, flow in outputs.items() if flow is None]:
        raise NotRun(
            f"The gate cannot follow how {file.source.name} works out {unknown[0]}. {TEST_IT_INSTEAD}."
        )
    if not causes:
        raise NotRun(f"{file.source.name} gives only labels. Convert it with its probabilities too.")
    return None


def apply_onnx_link(file: OnnxFile, raw: Floats) -> Floats:
    """What the graph makes of these sums."""
    flows = [flow for flow in file.graph().outputs.values() if isinstance(flow, Scores)]
    flow = min(flows, key=lambda flow: flow.is_sum, default=Scores((), False))
    forest = replace(file.forest(), link=Link(flow.link))
    return flow.factor * evaluate.apply_link(forest, flow.scale * raw + flow.base)


def _diagnose_base(file: OnnxFile, flow: Scores, needed: Floats) -> Cause | None:
    added = np.zeros_like(needed) + (file.graph().base or 0) + flow.base / (flow.scale or 1)
    if _has_base_as_factor(flow, needed):
        added += math.log(flow.factor)
    # Before a link, a base near zero is the difference of two larger numbers.
    absolute = BASE_ERROR if needed.any() and file.model.signature().link.name != "identity" else 0
    if np.allclose(added, needed, BASE_ERROR, absolute):
        return None
    at, library = int(np.abs(added - needed).argmax()), file.model.library
    if not needed.any():
        return Cause("a base score", f"It adds {added[at]:.6g} to the trees' sum, and {library} does not.")
    sentence = f"It adds {added[at]:.7g} to the trees' sum, and {library} adds {needed[at]:.7g}."
    return Cause("wrong base score", sentence, f"Set base_values on the tree node to {_listed(needed)}.")


def _has_base_as_factor(flow: Scores, needed: Floats) -> bool:
    return flow.link == "exp" and flow.factor > 0 and bool(needed.any())


def _fix_for_link(file: OnnxFile, flow: Scores, base: Floats) -> str | None:
    """A change to the graph, where colorpoly has no export of its own to offer."""
    link = file.model.signature().link
    operator = next((operator for operator, name in LINKS.items() if name == link.name), None)
    if file.model.export_command() or link.slope != 1:
        return None
    if not operator:
        return "Apply the link in your own code, and pass --raw." if flow.link == "identity" else None
    if file.graph().labels and file.forest().n_classes == 2:
        return None  # onnxruntime takes two outputs for one binary score
    if file.graph().labels:
        transforms = {"sigmoid": "LOGISTIC", "softmax": "SOFTMAX"}
        steps = (
            [f"set post_transform on the tree node to {transforms[link.name]}"]
            if link.name in transforms
            else []
        )
    else:
        steps = [f"add a node, {operator}, after the trees"] if flow.link == "identity" else []
    if steps and _diagnose_base(file, flow, base):
        steps.append(f"set base_values on the tree node to {_listed(base)}")
    return f"In the graph, {' and '.join(steps)}." if steps else None


def _listed(numbers: Floats) -> str:
    return f"[{', '.join(f'{number:.9g}' for number in numbers)}]"


def _diagnose_output(file: OnnxFile, flow: Scores, base: Floats) -> Cause | None:
    reference, library = file.model.forest(), file.model.library
    link, n_trees = reference.link, reference.n_iterations
    if flow.link != link.name and flow.link == "identity":
        return Cause(
            "link lost",
            f"In onnxruntime it gives raw scores: the link, {link.name}, is lost. If you mean that, pass "
            "--raw.",
        )
    if flow.link != link.name:
        wanted = "no link" if link.name == "identity" else link.name
        return Cause("wrong link", f"It applies {flow.link}, and {library} {wanted}.")
    if flow.factor != 1 and not _has_base_as_factor(flow, base):
        return Cause(
            "prediction scaled", f"It divides the prediction by {1 / flow.factor:.6g} after the link."
        )
    scale = flow.scale * file.factor_in_leaves()
    if math.isclose(scale, reference.scale, rel_tol=2.0**-23 if flow.float32 else 2.0**-51):
        return None
    if link.average and scale == 1:
        return Cause(
            "average lost", f"It adds the random forest's {n_trees:,} trees, where {library} averages them."
        )
    if link.average:
        return Cause(
            "wrong average",
            f"It divides the sum by {1 / scale:.6g}, but the random forest has {n_trees:,} trees.",
        )
    if scale == 1:
        return Cause(
            "slope lost", f"It has lost the sigmoid's slope: the booster has sigmoid={link.slope:g}."
        )
    return Cause(
        "sum scaled", f"It multiplies the trees' sum by {scale:.6g}, and {library} by {reference.scale:.6g}."
    )
