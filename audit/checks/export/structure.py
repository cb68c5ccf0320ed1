"""Whether the exported trees and the model's files are complete."""

from audit.artifacts.artifact import TreeArtifact
from audit.artifacts.comparison import Comparison
from audit.checks.export.schema import FORMAT
from audit.checks.export.subjects import each_model
from audit.checks.rule import rule
from audit.report.observations import NotApplicable, Observations, Passed
from audit.wording import count


def has_trees(comparison: Comparison) -> None:
    if not isinstance(comparison.artifact, TreeArtifact):
        raise NotApplicable("It has no trees that the gate can read.")


@rule("structure.trees", "each tree is a tree", topic=FORMAT, each=each_model, needs=has_trees, is_main=True)
def trees(comparison: Comparison) -> Observations:
    """Each exported tree is a tree.

    Indexes are whole and in range, there is no cycle, shared node or orphan, and n_trees and n_nodes are
    true. A walker given anything else loops forever or reads past the end of a list.
    """
    forest = comparison.readable().forest()
    yield Passed(f"{comparison.name}: {count(forest.n_trees, 'tree')}, {count(len(forest.feature), 'node')}.")


def start_loading(comparison: Comparison) -> None:
    comparison.model.start()
    comparison.model.load()


@rule(
    "structure.booster",
    "the model's file is complete",
    topic=FORMAT,
    each=each_model,
    prepare=start_loading,
)
def booster(comparison: Comparison) -> Observations:
    """Each booster is a whole model.

    A library trusts its own format, and a damaged file can crash it, hang it or score wrongly without a word.
    So the library loads it in a child process, and the gate checks the shape of its trees before any is used.
    A pickle that another version of its library saved gets a warning.
    """
    model = comparison.model
    model.load()
    yield from model.doubts()
    yield Passed(f"{model.name}: {model.library} loads all of {model.source.name}.")
