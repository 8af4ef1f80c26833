"""Trees as lists of nodes over a grid, and the reading of scikit-learn's trees."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._rules.conditions import GridTest, from_grid
from .._table.columns import Array
from .._table.features import Feature


class Node(NamedTuple):
    depth: int
    #: The test that leads here from the parent; the root has none.
    test: GridTest | None
    class_code: int
    counts: list[int]

    @property
    def tally(self) -> str:
        return f"{self.counts[self.class_code]}/{sum(self.counts)}"


@dataclass(frozen=True, eq=False)
class Tree:
    #: In depth-first order.
    nodes: tuple[Node, ...]
    features: tuple[Feature, ...]
    cuts: tuple[Array, ...]
    #: The cuts to print, if they are not those applied.
    shown: tuple[Array, ...] | None = None

    @property
    def is_leaf(self) -> list[bool]:
        depths = [node.depth for node in self.nodes]
        return [following <= depth for depth, following in zip(depths, [*depths[1:], 0])]

    def texts(self) -> list[str]:
        return [
            ""
            if node.test is None
            else from_grid(node.test, self.features, self.cuts, self.shown).text
            for node in self.nodes
        ]

    def compact(self) -> "Tree":
        """The same tree without the features that it does not use."""
        used = sorted({node.test[0] for node in self.nodes if node.test is not None})
        nodes = (
            node._replace(test=node.test and (used.index(node.test[0]), *node.test[1:]))
            for node in self.nodes
        )
        return replace(
            self,
            nodes=tuple(nodes),
            features=tuple(self.features[at] for at in used),
            cuts=tuple(self.cuts[at] for at in used),
        )


def walk(
    structure: Any, branches: Callable[[int], Sequence[GridTest]]
) -> tuple[list[Node], list[int]]:
    """The nodes of a scikit-learn `tree_` in depth-first order, and their numbers there."""
    left = structure.children_left.tolist()
    right = structure.children_right.tolist()
    values = structure.value[:, 0]
    nodes, numbers = [], []
    pending: list[tuple[int, int, GridTest | None]] = [(0, 0, None)]
    while pending:
        number, depth, test = pending.pop()
        nodes.append(Node(depth, test, int(values[number].argmax()), []))
        numbers.append(number)
        if left[number] >= 0:
            to_left, to_right = branches(number)
            pending += [(right[number], depth + 1, to_right), (left[number], depth + 1, to_left)]
    return nodes, numbers


def split_codes(
    place: int, last_left: int, size: int, missing_goes_left: bool | None
) -> tuple[GridTest, GridTest]:
    """The two tests of a threshold among `size` ordered codes. With None, a gap takes neither."""
    right = (last_left + 1, size - 1) if last_left + 1 < size else (1, 0)
    return (place, 0, min(last_left, size - 1), None, missing_goes_left is True), (
        place,
        *right,
        None,
        missing_goes_left is False,
    )


def _single_precision(thresholds: Array) -> tuple[Array, Array]:
    """scikit-learn rounds values to 32 bits before it compares them. Returns the greatest
    doubles that still go left, and the shortest decimals for the greatest singles that do."""
    below = thresholds.astype(np.float32)
    below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
    middle = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
    applied = np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))
    return applied, below.astype(str).astype(np.float64)


def read_sklearn_tree(structure: Any, features: Sequence[Feature]) -> tuple[Tree, Array]:
    """The tree, and each leaf's class shares. A flag's levels stand for 0 and 1."""
    columns = structure.feature
    thresholds = structure.threshold
    goes_left = structure.missing_go_to_left
    places = np.full(len(columns), np.iinfo(np.int32).max)
    cuts = []
    shown = []
    for column, feature in enumerate(features):
        splits = np.flatnonzero((columns == column) & np.isfinite(thresholds))
        applied, printed = _single_precision(thresholds[splits])
        distinct, first, inverse = np.unique(applied, return_index=True, return_inverse=True)
        places[splits] = inverse if feature.is_numeric else 0
        cuts.append(distinct)
        shown.append(printed[first])

    def branches(number: int) -> tuple[GridTest, GridTest]:
        column = int(columns[number])
        size = len(cuts[column]) + 1 if features[column].is_numeric else 2
        return split_codes(column, int(places[number]), size, bool(goes_left[number]))

    nodes, numbers = walk(structure, branches)
    tree = Tree(tuple(nodes), tuple(features), tuple(cuts), tuple(shown))
    return tree, structure.value[:, 0][numbers][tree.is_leaf]
