"""The 1R tree, and any tree as rules."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import _core
from .._binning.grid import grid_of_thresholds, make_grid
from .._binning.settings import Binning
from .._data.sample import draw_sample, sample_rows
from .._data.training import Training
from .._rules.rule_list import RuleList
from .._rules.tree import Tree, TreeFit
from .._types import Array
from .measuring import by_confidence, count_answered, measured, shares_of_nodes, warn_of_nothing


class TreeOptions(NamedTuple):
    max_size: int
    max_depth: int | None
    #: The least shares of the rows in a node that is split, and in a leaf.
    min_to_split: float
    min_in_leaf: float = 0
    is_nested: bool = False


def _fit(training: Training, tree: Tree, *, smooths: bool) -> TreeFit:
    rules = tree.rules(training.schema)
    answered = count_answered(training, rules)
    shares = tree.node_counts(answered).astype(float)
    if smooths:
        shares = shares_of_nodes(training, shares, tree.parents, were_picked=True)
    shares *= training.class_weights
    nodes = (
        node._replace(class_code=int(code))
        for node, code in zip(tree.nodes, _core.heaviest(shares))
    )
    found = measured(
        training, rules, answered, np.vstack([shares[tree.is_leaf][: len(rules)], shares[0]])
    )
    return TreeFit(
        found.learnt,
        found.shares,
        found.answered,
        tree.size,
        tree=replace(tree, nodes=tuple(nodes)),
    )


def search_tree(training: Training, options: TreeOptions) -> "_core.RankedNodes":
    return _core.learn_tree(
        training.runtime, sample=draw_sample(training, sample_rows(training)), options=options
    )


def default_tree(
    training: Training, max_size: int, max_depth: int | None, min_rows: int
) -> TreeFit:
    training = training.with_ranges()
    found = search_tree(training, TreeOptions(max_size, max_depth, min_rows / training.rows))
    if len(found["nodes"]) == 1:
        warn_of_nothing(training)
    return _fit(training, Tree.learnt(found["nodes"], training.features), smooths=True)


def textbook_tree(
    training: Training,
    criterion: str,
    binning: Binning,
    max_size: int,
    max_depth: int,
    min_rows: int,
) -> TreeFit:
    """OneR again in each branch; to a lesser depth if that is needed to fit `max_size`."""
    grid, weighting = grid_of_thresholds(training), training.target.weighting
    min_mass = min(
        math.ceil(min_rows / weighting.printed_unit) if weighting else min_rows, 2**32 - 1
    )
    while True:
        found = _core.grow_tree(
            training.runtime,
            grid=grid,
            criterion=criterion,
            binning=binning.request(training.scale),
            max_depth=max_depth,
            min_mass_to_split=min_mass,
        )
        tree = Tree.learnt(found, training.features)
        max_depth = max(node.depth for node in tree.nodes) - 1
        if tree.size <= max_size or max_depth < 1:
            return _fit(training, tree, smooths=False)


def leaves_as_rules(training: Training, tree: Tree, shares: Array) -> RuleList:
    """`shares` are the tree's own: of each leaf, and last of the root."""
    rules = tree.rules(training.schema)
    shares = shares[-1 - len(rules) :].copy()
    found = measured(
        training, rules, count_answered(training, rules), shares, shares.argmax(axis=1)
    )
    return replace(found, size=tree.size)


def pruned_rules(training: Training, tree: Tree, prune: str) -> RuleList:
    bounds: list[set[float]] = [set() for _ in tree.features]
    for _, test, _ in tree.nodes:
        if test and test.bounds and tree.features[test.feature].is_numeric:
            bounds[test.feature].update(filter(math.isfinite, test.bounds))
    grid = make_grid(
        training,
        tree.features,
        [np.array(sorted(own), float) for own in bounds],
        codes_other_levels=True,
    )
    found = _core.pruned_leaf_rules(training.runtime, nodes=tree.nodes, grid=grid, prune=prune)
    return by_confidence(training, tree.rules(training.schema, found))
