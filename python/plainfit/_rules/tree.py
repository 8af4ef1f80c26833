"""A tree as a list of nodes, and the rule list of its leaves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import _core
from .._data.features import Feature
from .._data.training import Schema
from .._types import Array
from .conditions import Condition
from .rule_list import RuleList, information
from .rules import Rules


class Node(NamedTuple):
    depth: int
    #: The condition that leads here from the parent; the root has none.
    condition: Condition | None
    class_code: int


@dataclass(frozen=True, eq=False)
class Tree:
    #: In depth-first order.
    nodes: tuple[Node, ...]
    features: tuple[Feature, ...]

    @staticmethod
    def learnt(found: "Sequence[_core.NodeFields]", features: Sequence[Feature]) -> Tree:
        """Without the features that it does not use."""
        conditions = [
            own["condition"] and Condition.of(own["condition"], features) for own in found
        ]
        used = sorted({condition.feature for condition in conditions if condition})
        places = {old: new for new, old in enumerate(used)}
        nodes = (
            Node(
                own["depth"],
                condition and condition._replace(feature=places[condition.feature]),
                own["class_code"],
            )
            for own, condition in zip(found, conditions)
        )
        return Tree(tuple(nodes), tuple(features[old] for old in used))

    @cached_property
    def is_leaf(self) -> Array:
        depths = np.array([node.depth for node in self.nodes])
        return np.concatenate([depths[1:], [0]]) <= depths

    @cached_property
    def parents(self) -> list[int]:
        """The root is its own."""
        parents, path = [], [0]
        for place, node in enumerate(self.nodes):
            del path[node.depth + 1 :]
            parents.append(path[-1])
            path.append(place)
        return parents

    @property
    def size(self) -> int:
        """Each branch of a split after the first costs its test."""
        nodes = (node for place, node in enumerate(self.nodes) if self.parents[place] != place - 1)
        return sum(_core.condition_sizes([node.condition for node in nodes if node.condition]))

    def texts(self) -> list[str]:
        tests = (node.condition for node in self.nodes)
        return [
            test.text(self.features[test.feature], whole=False) if test else "" for test in tests
        ]

    def rules(self, schema: Schema, found: "_core.Learnt | None" = None) -> Rules:
        """One for each leaf; or those `found` by pruning these. Bounds print as they do here."""
        rules = Rules.learnt(schema, self.features, found or _core.leaf_rules(self.nodes))
        shown = {
            (self.features[test.feature], applied): printed
            for _, test, _ in self.nodes
            if test and test.bounds and test.shown
            for applied, printed in zip(test.bounds, test.shown)
        }

        def with_shown(test: Condition) -> Condition:
            if not shown or test.bounds is None or not np.isfinite(test.bounds).any():
                return test
            low, high = (
                shown.get((rules.features[test.feature], bound), bound) for bound in test.bounds
            )
            return test._replace(shown=(low, high))

        return replace(rules, tests=tuple(map(with_shown, rules.tests)))

    def node_counts(self, answered: Array) -> Array:
        """Each node's rows of each class, from those of the leaves and, last, of no leaf."""
        counts = np.zeros((len(self.nodes), answered.shape[1]), np.result_type(answered, np.int64))
        counts[0] = answered[-1]
        if len(self.nodes) > 1:
            counts[self.is_leaf] = answered[:-1]
        for place in range(len(self.nodes) - 1, 0, -1):
            counts[self.parents[place]] += counts[place]
        return counts


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeFit(RuleList):
    tree: Tree

    def importances(self) -> Array:
        """By the log-likelihood that the splits on each feature gain."""
        tree, totals = self.tree, np.zeros(len(self.schema.names))
        counts = tree.node_counts(self.answered)
        for node, own, parent in zip(tree.nodes, counts, tree.parents):
            if node.condition and own.any():
                totals[tree.features[node.condition.feature].position] += information(
                    own, counts[parent]
                )
        return totals / (totals.sum() or 1)
