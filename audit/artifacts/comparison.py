"""An artifact beside its model: which rows to try, and what it must give for them."""

from dataclasses import replace
from itertools import islice

import numpy as np

from audit.arrays import Bools, Floats
from audit.artifacts.artifact import Artifact, TreeArtifact
from audit.artifacts.user_data import ROWS, UserData
from audit.io.rows import Names, Rows
from audit.models.predictor import Predictions
from audit.models.reference import Allowance, ReferenceModel
from audit.once import once
from audit.probes.coverage import Coverage, Probes
from audit.probes.random_rows import random_rows
from audit.report.observations import NotApplicable
from audit.trees.alignment import Alignment, align
from audit.trees.contract import Contract
from audit.trees.equivalence import Difference, differences
from audit.trees.evaluate import differing
from audit.trees.forest import Forest, Link

DIFFERENCES_KEPT = 12
SLIGHTLY = 1e-3


class Comparison:
    """Holds an artifact to its model's own scores. A kind that needs other terms has a subclass."""

    # False if the artifact has only the predictions that it was given.
    takes_any_row = True

    def __init__(self, artifact: Artifact, data: UserData) -> None:
        self.artifact, self.data = artifact, data
        self.name, self.model = artifact.name, artifact.model

    def reference_scores(self, rows: Floats) -> Floats:
        """The model's scores, raw or after the link as the artifact gives them."""
        return self.model.scores(rows, self.artifact.contract().gives_raw)

    def expected(self, rows: Floats, reference_scores: Floats) -> Floats:
        """The scores that the artifact must give."""
        return reference_scores

    def mismatches(self, expected: Floats, actual: Floats) -> Bools:
        contract, link = self.artifact.contract(), self.model.signature().link
        wrong = contract.mismatches(link, expected, actual)
        if isinstance(self.artifact, TreeArtifact) or not wrong.any():
            return wrong
        # Code that the gate cannot read may round as the library does, or not.
        return wrong & self.allowance().is_exceeded(
            Link("identity") if contract.gives_raw else link, expected, actual
        )

    @once
    def allowance(self) -> Allowance:
        allowance = self.artifact.allowance()
        if self.model.has_trees():
            return allowance
        return replace(allowance, size=float(np.nanmedian(np.abs(self.user_scores(ROWS)).max(axis=1))))

    def special_mismatches(self, rows: Floats, expected: Floats, actual: Floats) -> Bools:
        """The same for rows that may hold a special input."""
        return self.mismatches(expected, actual)

    @once
    def follows_the_other_ending(self) -> bool:
        """For a model with `rounds`: whether the artifact has the other number of them."""
        rounds = self.model.rounds()
        assert rounds
        other = self.model.with_rounds(rounds.other)
        if isinstance(self.artifact, TreeArtifact):
            return self.artifact.forest().n_trees == other.forest().n_trees
        if self.takes_any_row and other.has_trees():
            numbers = random_rows(other.forest(), self.artifact.contract())
            rows = Rows(numbers, numbers)
        elif self.data.rows:
            rows = self.user_rows(ROWS)
        else:
            return False
        actual, raw = self.artifact.predict_table(rows).scores, self.artifact.contract().gives_raw
        here, there = (
            self.mismatches(model.table_scores(rows, raw), actual).mean() for model in (self.model, other)
        )
        return bool(there < min(here, 0.5))

    def rerouted_by_rounding(self, rows: Rows) -> Bools:
        """Which rows take another branch than in the model, through rounding that `expected` allows for."""
        return np.zeros(len(rows.numbers), dtype=bool)

    def probe_rows(self) -> Floats:
        return probes(self.model, self.artifact.contract()).rows

    def probe_scores(self) -> Floats:
        """The model's scores for the probe rows."""
        return _probe_scores(self.model, self.artifact.contract())

    @once
    def probe_predictions(self) -> Predictions:
        return self.artifact.predict(self.probe_rows())

    def coverage(self) -> Coverage:
        return _coverage(self.model, self.artifact.contract())

    def user_rows(self, flag: str) -> Rows:
        return self.data.read(flag, self.artifact.columns())

    def is_users(self, flag: str) -> Bools:
        """Which of the given rows are the user's own, and not the gate's."""
        return np.ones(len(self.user_rows(flag).numbers), dtype=bool)

    def user_scores(self, flag: str) -> Floats:
        """The model's scores for the user's rows."""
        return self.model.table_scores(self.user_rows(flag), self.artifact.contract().gives_raw)

    @once
    def user_predictions(self, flag: str) -> Predictions:
        return self.artifact.predict_table(self.user_rows(flag))

    def wrong_user_rows(self, flag: str) -> Bools:
        return self.compare_rows(
            self.user_rows(flag), self.user_scores(flag), self.user_predictions(flag).scores
        )[0]

    def compare_rows(self, rows: Rows, expected: Floats, actual: Floats) -> tuple[Bools, Bools]:
        """Which rows are wrong, and which of those only take another branch through float32 arithmetic.

        A model with no trees is smooth, so there such arithmetic makes no row wrong, if it moves it little.
        """
        wrong = self.strays(expected, actual)
        is_rounding, raw = np.zeros_like(wrong), self.artifact.contract().gives_raw
        if wrong.any() and (ends := self.model.range_in_float32(rows.take(np.flatnonzero(wrong)), raw)):
            is_rounding[wrong] = ~self.strays(actual[wrong].clip(*ends), actual[wrong])
            is_rounding &= np.isfinite(actual).all(axis=1)
            if self.model.may_be_smooth():
                wrong &= ~is_rounding | differing(
                    expected, actual, SLIGHTLY, SLIGHTLY * self.allowance().size
                )
        return wrong, wrong & is_rounding

    def strays(self, reference_scores: Floats, actual: Floats) -> Bools:
        """Which rows are further from the library's own scores than right code could be."""
        return self.mismatches(reference_scores, actual)

    def target_labels(self) -> Names | None:
        """The names of the classes, as the user's target has them."""
        return self.artifact.signature().labels or self.model.signature().labels

    def readable(self) -> TreeArtifact:
        if not isinstance(self.artifact, TreeArtifact):
            raise NotApplicable(
                "The gate cannot read the trees in it, so they are tested and not proved.",
                needs="a file whose trees can be read: ONNX or tree JSON",
            )
        return self.artifact

    def in_the_files_units(self, raw: Floats) -> Floats:
        """The model's raw scores, as a right file's own trees would add up."""
        return raw

    def require_provable(self) -> None:
        """Raises `NotRun` if the file may well be right, in a form that the proof does not cover."""

    def reference_forest(self) -> Forest:
        """The model's trees, as nearly as this kind of file can hold them."""
        return self.model.forest()

    @once
    def alignment(self) -> Alignment:
        return align(self.readable().forest(), self.reference_forest(), self.artifact.contract())

    @once
    def differences(self) -> list[Difference]:
        """The first few trees that some input can tell from the model's. There are none if all are equal."""
        return list(islice(differences(self.alignment()), DIFFERENCES_KEPT))


# These are kept on the model, so that its walkers share them.
@once
def probes(model: ReferenceModel, contract: Contract) -> Probes:
    return Probes(model.forest(), contract)


@once
def _probe_scores(model: ReferenceModel, contract: Contract) -> Floats:
    return model.scores(probes(model, contract).rows, contract.gives_raw)


@once
def _coverage(model: ReferenceModel, contract: Contract) -> Coverage:
    return probes(model, contract).coverage(model.leaves)
