from audit.artifacts.artifact import Artifact, Readable
from audit.checks.export.context import Evidence
from audit.report.rule import Established, Observations, Rule
from audit.wording import count


def trees(file: Readable) -> Observations:
    """Each exported tree is a tree.

    Indexes are whole and in range, there is no cycle, shared node or orphan, and n_trees and n_nodes are
    true. A walker given anything else loops forever or reads past the end of a list.
    """
    forest = file.forest()
    yield Established(f"{file.name}: {count(forest.n_trees, 'tree')}, {count(len(forest.feature), 'node')}.")


def booster(file: Artifact) -> Observations:
    """Each booster is a whole LightGBM model.

    LightGBM trusts its text format, and a damaged file can crash it, hang it or score wrongly without a word.
    So the gate reads the text itself first, and only then has LightGBM load it, in a child process.
    """
    file.model.load_in_lightgbm()
    yield Established(f"{file.name}: LightGBM loads all of {file.model.source.name}.")


RULES = [
    Rule("structure.trees", "each tree is a tree", trees, Evidence.readable),
    Rule("structure.booster", "boosters are whole", booster, Evidence.models),
]
