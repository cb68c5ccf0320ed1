"""Two versions' predictions for the same rows, in one form."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.arrays import Bools, Floats, Ints
from audit.checks.compare.versions.version import Interface, Predicted
from audit.report.observations import NotApplicable, NotRun
from audit.trees.contract import Contract
from audit.trees.evaluate import class_probabilities, differing, predicted_classes, to_float32
from audit.trees.forest import Link
from audit.wording import count

# Two probabilities that were written with few digits add up to 1 within this.
ADD_UP = 1e-3


class OtherOutputs(NotApplicable):
    """The two give different things, so their predictions cannot be compared."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, needs="two versions with like outputs")


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Each side's predictions, as (rows, outputs). For a classifier, each has its classes too."""

    old: Floats
    new: Floats
    classes: tuple[Ints, Ints] | None
    has_link: bool

    @cached_property
    def changed(self) -> Bools:
        return self.moved | self.changed_class

    @cached_property
    def moved(self) -> Bools:
        """Which rows get another prediction. Links may differ in their last bits, as each exp does."""
        link = Link("sigmoid" if self.classes else "exp" if self.has_link else "identity")
        return Contract(gives_raw=False).mismatches(link, self.old, self.new)

    @cached_property
    def changed_class(self) -> Bools:
        return np.not_equal(*self.classes) if self.classes else np.zeros(len(self.old), bool)

    @cached_property
    def is_finite(self) -> Bools:
        return np.asarray(np.isfinite(self.old).all(axis=1) & np.isfinite(self.new).all(axis=1))

    @cached_property
    def sizes(self) -> Floats:
        """Each row's largest change, or 0 where a prediction is not finite."""
        with np.errstate(all="ignore"):
            return np.where(self.is_finite & self.moved, np.abs(self.new - self.old).max(axis=1), 0)

    @cached_property
    def spread(self) -> float:
        """How far the old predictions lie from their mean, which gives a change its scale."""
        return float(self.old[self.is_finite].std(axis=0).max()) if self.is_finite.any() else 0


def outcomes_of(
    before: Predicted, after: Predicted, was: Interface, now: Interface, are_saved: tuple[bool, bool]
) -> Outcomes:
    """Raises `OtherOutputs`. A side that does not say what it gives is known by its numbers."""
    (old, old_is_shares), (new, new_is_shares) = _in_one_form(before, was), _in_one_form(after, now)
    if old.shape != new.shape:
        raise OtherOutputs(f"It gives {count(new.shape[1], 'output')}, and the old version {old.shape[1]:,}.")
    stated = {was.gives_probabilities, now.gives_probabilities}
    if True in stated and old_is_shares != new_is_shares:
        giver, rest = ("It", "the old version") if new_is_shares else ("The old version", "this one")
        raise OtherOutputs(f"{giver} gives probabilities, and {rest} gives other numbers.")
    old, new = _as_saved(old, new) if are_saved[0] else old, _as_saved(new, old) if are_saved[1] else new
    has_link = any(one.link and not one.link.is_identity for one in (was, now))
    if not (old_is_shares and new_is_shares):
        return Outcomes(old, new, None, has_link)
    for scores, other, side in ((old, new, was), (new, old, now)):
        if (
            not side.gives_probabilities
            and np.isin(scores, (0, 1)).all()
            and not np.isin(other, (0, 1)).all()
        ):
            raise NotRun(
                "One version gives only classes, and the other probabilities. Give probabilities for both."
            )
    old_classes, new_classes = _classes(before, old), _classes(after, new)
    if was.labels and now.labels and was.labels != now.labels and {*was.labels} == {*now.labels}:
        order = np.array([was.labels.index(label) for label in now.labels])
        old, old_classes = (
            class_probabilities(old)[:, order][:, -old.shape[1] :],
            order.argsort()[old_classes],
        )
    return Outcomes(old, new, (old_classes, new_classes), has_link)


def _in_one_form(predicted: Predicted, interface: Interface) -> tuple[Floats, bool]:
    """Its scores, and whether they are probabilities. Of two classes, only the second's is kept."""
    scores = predicted.scores
    finite = scores[np.isfinite(scores).all(axis=1)]
    are_shares = interface.gives_probabilities
    if are_shares is None:
        adds_up = scores.shape[1] == 1 or (np.abs(finite.sum(axis=1) - 1) <= ADD_UP).all()
        are_shares = bool(adds_up and ((finite >= -ADD_UP) & (finite <= 1 + ADD_UP)).all())
    return (scores[:, 1:] if are_shares and scores.shape[1] == 2 else scores), are_shares


def _as_saved(scores: Floats, other: Floats) -> Floats:
    """A float32 is saved with only the digits that it needs, and so is read back as another double."""
    is_float32 = not differing(other, to_float32(other)).any() and (other % 1).any()
    return to_float32(scores) if is_float32 else scores


def _classes(predicted: Predicted, scores: Floats) -> Ints:
    return predicted_classes(scores) if predicted.classes is None else predicted.classes
