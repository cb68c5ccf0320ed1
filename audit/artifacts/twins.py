"""A script and a module that are known to be one walker, and so can share the rows between them."""

from audit.arrays import Ints
from audit.artifacts.comparison import Comparison
from audit.artifacts.javascript.page import Page
from audit.artifacts.walked_trees import WalkedTrees
from audit.io.rows import Rows
from audit.models.predictor import Predictions, gathered
from audit.once import once
from audit.report.observations import Unavailable

# The SHA-256 of each tree_walker.js that colorpoly has made, and of the module that it was made from. Both
# hold the same functions, which keep no state and never ask how they were loaded.
TWINS = {
    (
        "dd812d0e79ab525c049af51823440a568db2de0ea7131409e92c91dcd29a3521",
        "61b085e811507d05dcd72ab4241ad516544115cabfbda069b879a3a102675a9e",
    ),
}


def are_twins(pages: list[Page]) -> bool:
    if len(pages) != 2 or pages[0].plain_contract != pages[1].plain_contract:
        return False
    try:
        return any(
            pages[0].code.text_has_hash(script) and pages[1].code.text_has_hash(module)
            for script, module in TWINS
        )
    except Unavailable:
        return False


class Twin(Comparison):
    """One of the two, with one model. It scores every other row, and gives the scores of both."""

    artifact: WalkedTrees
    pair: "tuple[Twin, Twin]"

    def probe_predictions(self) -> Predictions:
        return self._of_both(None)

    def user_predictions(self, flag: str) -> Predictions:
        return self._of_both(flag)

    @once
    def _of_both(self, flag: str | None) -> Predictions:
        # Its own share first, while its twin does the other.
        self._share(flag)
        places, parts = zip(*(twin._share(flag) for twin in self.pair), strict=True)
        return gathered(parts, places)

    @once
    def _share(self, flag: str | None) -> tuple[Ints, Predictions]:
        """Scores its share of the user's rows, or with no flag, of the probes."""
        rows = self.user_rows(flag) if flag else Rows(self.probe_rows(), self.probe_rows())
        places = self.model.quick_order(rows)[self.artifact.share_of(len(rows.numbers))]
        return places, self.artifact.predict_table(rows.take(places))


def as_twins(script: list[Comparison], module: list[Comparison]) -> list[Comparison]:
    """Takes each model under the script and under the module, and gives them back in that order."""
    pairs = [
        (Twin(first.artifact, first.data), Twin(second.artifact, second.data))
        for first, second in zip(script, module, strict=True)
    ]
    for pair in pairs:
        for half, twin in enumerate(pair):
            twin.pair, twin.artifact.page.half = pair, half
            # So no further page is needed to try loads that overlap.
            twin.artifact.page.loads_overlap = half == 1
    return [pair[half] for half in (0, 1) for pair in pairs]
