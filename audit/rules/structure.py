from audit.evidence import Evidence
from audit.evidence.head import Head
from audit.report.rule import Established, Observations, each
from audit.report.words import count


def trees(evidence: Evidence) -> Observations:
    """Each exported tree is a tree.

    Indexes are whole and in range, there is no cycle, shared node or orphan, and n_trees and n_nodes are
    true. A walker given anything else loops forever or reads past the end of a list.
    """

    def check(head: Head) -> Observations:
        forest = head.export
        yield Established(
            f"{head.name}: {count(forest.n_trees, 'tree')}, {count(len(forest.feature), 'node')}."
        )

    return each(evidence.heads, check)


def booster(evidence: Evidence) -> Observations:
    """Each booster is a whole LightGBM model.

    LightGBM trusts its text format, and a damaged file can crash it, hang it or score wrongly without a word.
    So the gate reads the text itself first, and only then has LightGBM load it, in a child process.
    """

    def check(head: Head) -> Observations:
        head.booster.oracle  # noqa: B018 (loading is the check)
        yield Established(f"{head.name}: LightGBM loads all of {head.booster.source.name}.")

    return each(evidence.heads, check)
