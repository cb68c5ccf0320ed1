"""A kind of change, and the edits to tree JSON that many kinds share."""

from collections.abc import Callable
from typing import NamedTuple

from tests.campaign.foreign import recount

SIMPLE = ("foreign simple", "ours simple")


class Change(NamedTuple):
    """Each seed plants it in another model or place, taking the `bases` in turn."""

    name: str
    bases: tuple[str, ...]
    plant: Callable


def in_trees(name, change, bases=SIMPLE):
    """`change` gets the site and its parsed tree JSON."""

    def plant(site):
        def edit(model):
            change(site, model)
            if "trees" in model:
                recount(model)

        site.edit(site.trees, edit)

    return Change(name, bases, plant)


def in_walker(name, *pairs, bases=("foreign simple",)):
    return Change(name, bases, lambda site: site.edit_walker(*pairs))


def splits(model):
    """Each as its tree's list, and its offset in it."""
    return [(tree, at) for tree in model["trees"] for at in range(0, len(tree), 4) if tree[at] >= 0]


def leaves(model):
    return [(tree, at) for tree in model["trees"] for at in range(0, len(tree), 4) if tree[at] < 0]


def alter(nodes, field, change):
    for tree, at in nodes:
        tree[at + field] = change(tree[at + field])


def swap_children(nodes):
    for tree, at in nodes:
        tree[at + 2], tree[at + 3] = tree[at + 3], tree[at + 2]
