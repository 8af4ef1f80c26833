"""scikit-learn's trees as our own."""

import math
from collections.abc import Sequence

import numpy as np

from .._data.features import Feature
from .._rules.conditions import Condition
from .._rules.tree import Node, Tree
from .._types import Array, Foreign


def _single_precision(thresholds: Array) -> tuple[Array, Array]:
    """scikit-learn rounds values to 32 bits before it compares them. Returns the greatest
    doubles that still go left, and the shortest decimals for the greatest singles that do."""
    with np.errstate(over="ignore", invalid="ignore"):
        below = thresholds.astype(np.float32)
        below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
        middle = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
        applied = np.where(
            middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf)
        )
    return applied, below.astype(str).astype(np.float64)


def _branches(
    place: int, feature: Feature, cut: tuple[float, float], gaps_go_left: bool
) -> list[Condition]:
    """A flag's levels stand for 0 and 1. An infinite threshold parts gaps from all values."""
    applied, shown = cut
    if not feature.is_numeric:
        left, right = (
            Condition(place, levels=tuple(code for code in (0, 1) if (code <= applied) == side))
            for side in (True, False)
        )
    elif math.isfinite(applied):
        left = Condition(place, -math.inf, applied, shown=(-math.inf, shown))
        right = Condition(place, applied, math.inf, shown=(shown, math.inf))
    else:
        left, right = Condition(place, negated=True), Condition(place)
    return [left._replace(missing=gaps_go_left), right._replace(missing=not gaps_go_left)]


def read_sklearn_tree(structure: Foreign, features: Sequence[Feature]) -> tuple[Tree, Array]:
    """The tree; and the class shares of each leaf, and last of the root."""
    children = list(zip(structure.children_left.tolist(), structure.children_right.tolist()))
    columns, values = structure.feature.tolist(), structure.value[:, 0]
    cuts = list(zip(*(own.tolist() for own in _single_precision(structure.threshold))))
    gaps_go_left, classes = (
        structure.missing_go_to_left.astype(bool).tolist(),
        values.argmax(axis=1).tolist(),
    )
    nodes, numbers = [], []
    pending: list[tuple[int, int, Condition | None]] = [(0, 0, None)]
    while pending:
        number, depth, condition = pending.pop()
        nodes.append(Node(depth, condition, classes[number]))
        numbers.append(number)
        if children[number][0] >= 0:
            tests = _branches(
                columns[number], features[columns[number]], cuts[number], gaps_go_left[number]
            )
            pending += [(child, depth + 1, test) for child, test in zip(children[number], tests)][
                ::-1
            ]
    tree = Tree(tuple(nodes), tuple(features))
    return tree, np.vstack([values[numbers][tree.is_leaf], values[0]])
