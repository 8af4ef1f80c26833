"""The 1R tree, and any tree as rules."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

from .. import _core
from .._checks import find_column, listed, option, whole
from .._rules.rules import MAX_PRINTED
from .._runtime import Runtime
from .._table.bins import THRESHOLDS, Binning
from .._table.columns import Array
from .._table.dataset import Dataset
from .._table.features import Feature
from .._table.grid import find_thresholds, make_grid
from .._table.training import Training
from .base import favour
from .first_match import (
    FirstMatchClassifier,
    RuleList,
    by_confidence,
    count_answered,
    heaviest,
    rules_from_grid,
)
from .nodes import Node, Tree, read_sklearn_tree
from .prism import CRITERIA, PRUNINGS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_DEPTH = 100


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeFit(RuleList):
    tree: Tree


def _leaf_list(training: Training, tree: Tree, masses: Array, default: Array) -> RuleList:
    """A rule for each leaf, with the leaf's class masses."""
    learnt = _core.leaf_rules(training.runtime, tree.nodes, None)
    rules = rules_from_grid(training.schema, learnt, tree.features, tree.cuts, tree.shown)
    answered = count_answered(training, rules)
    shares = favour(
        np.vstack([masses[: len(rules)], default]), np.append(rules.class_codes, heaviest(default))
    )
    return RuleList(rules.with_counts(answered[:-1]), shares, answered)


class OneRTreeClassifier(FirstMatchClassifier[TreeFit]):
    """Apply OneR again inside each branch.

    Args:
        criterion: How features are compared: "accuracy", "infogain" or "chisq".
        max_depth: The most splits on the way to a leaf.
        min_samples_split: The fewest rows in a node that is split.
        binning: How a node bins numbers: "mdlp", "optimal", "holte" or "infogain".
        class_weight: None, "balanced", or a dict of weights by class.
        n_jobs: Threads; None means every core.

    Attributes:
        rules_: The `Rules`, one for each leaf.
        default_: The class for an unseen level, or for a gap where training had none.

    Examples:
        >>> import plainfit as pf
        >>> len(pf.OneRTreeClassifier(max_depth=1).fit(pf.datasets.iris(), "Species").rules_)
        3
    """

    def __init__(
        self,
        criterion: str = "chisq",
        *,
        max_depth: int | None = 3,
        min_samples_split: int = 4,
        binning: str = "mdlp",
        class_weight: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.binning = binning
        self.class_weight = class_weight
        self.n_jobs = n_jobs

    def _learn(self, data: Dataset, runtime: Runtime) -> TreeFit:
        criterion = option("criterion", self.criterion, CRITERIA)
        binning = Binning(option("binning", self.binning, ("mdlp", "optimal", "holte", "infogain")))
        max_depth = (
            MAX_DEPTH
            if self.max_depth is None
            else whole("max_depth", self.max_depth, 1, MAX_DEPTH)
        )
        min_rows = whole("min_samples_split", self.min_samples_split, 2)
        training = Training(data, runtime, THRESHOLDS, self.class_weight)
        cuts = find_thresholds(training)
        grid = make_grid(training, training.features, cuts)
        nodes = _core.grow_tree(
            runtime, grid, criterion, binning.for_classes(training.weights), max_depth, min_rows
        )
        tree = Tree(
            tuple(Node(*node) for node in nodes), tuple(training.features), tuple(cuts)
        ).compact()
        masses = np.array([node.counts for node in tree.nodes]) * training.weights
        leaves = _leaf_list(training, tree, masses[tree.is_leaf], masses[0])
        return TreeFit(leaves.rules, leaves.shares, leaves.answered, tree=tree)

    def _text(self) -> str:
        tree, lines = self._state.tree, []
        for node, text, is_leaf in zip(
            tree.nodes[1 : 10 * MAX_PRINTED], tree.texts()[1:], tree.is_leaf[1:]
        ):
            outcome = f": {self.classes_[node.class_code]} ({node.tally})"
            lines.append("|   " * (node.depth - 1) + text + outcome * is_leaf)
        if hidden := len(tree.nodes) - 1 - len(lines):
            lines.append(f"... and {hidden:,} more nodes")
        return "\n".join([*lines, self._footer()])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The tree, from its root on the left to a line for each leaf."""
        from .._plots.rules import plot_tree

        return plot_tree(self._state.tree, self._state.schema, ax)


class TreeRulesClassifier(FirstMatchClassifier[RuleList]):
    """A tree as rules: one for each leaf, predicting as the tree does, unless pruned.

    Args:
        tree: A `OneRTreeClassifier` (the default) or a scikit-learn classification tree. A fitted
            one is used as it is; otherwise a copy is fitted.
        prune: None, "pessimistic" or "chisq". Pruned rules may overlap, and the most confident
            answers.
        n_jobs: Threads; None means every core.
    """

    def __init__(
        self, tree: Any = None, *, prune: str | None = None, n_jobs: int | None = None
    ) -> None:
        self.tree = tree
        self.prune = prune
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> "TreeRulesClassifier":
        """Make the rules, and measure or prune them on these rows."""
        data = self._labelled(X, y)
        tree = OneRTreeClassifier(n_jobs=self.n_jobs) if self.tree is None else self.tree
        if not isinstance(tree, OneRTreeClassifier) and not (
            hasattr(tree, "decision_path")
            and hasattr(tree, "predict_proba")
            and not hasattr(tree, "n_estimators")
        ):
            raise TypeError(
                "tree must be a OneRTreeClassifier or a scikit-learn classification tree, got "
                f"{type(tree).__name__}"
            )
        return self._fit(data, tree=tree if hasattr(tree, "classes_") else clone(tree).fit(X, y))

    def _learn(self, data: Dataset, runtime: Runtime, tree: Any = None) -> RuleList:
        prune = option("prune", self.prune, PRUNINGS)
        training = Training(data, runtime, None, tree.class_weight, keeps_identifiers=True)
        if not np.array_equal(training.schema.classes, tree.classes_):
            raise ValueError(
                f"y must hold the tree's classes, {listed(np.ravel(tree.classes_).tolist())}, but "
                f"it holds {listed(training.classes)}"
            )
        structure, masses, default = (
            _read_own(tree, training)
            if isinstance(tree, OneRTreeClassifier)
            else _read_sklearn(tree, training)
        )
        if prune is None:
            return _leaf_list(training, structure, masses, default)
        grid = make_grid(training, list(structure.features), list(structure.cuts))
        learnt = _core.leaf_rules(runtime, structure.nodes, (prune, grid))
        return by_confidence(
            training,
            rules_from_grid(
                training.schema, learnt, structure.features, structure.cuts, structure.shown
            ),
        )


def _positions(tree: Any, names: list[Any] | None, training: Training) -> list[int]:
    """Where the tree's features stand in this table."""
    schema = training.schema
    if names is not None and schema.is_named:
        return [find_column(name, schema.names) for name in names]
    if tree.n_features_in_ != len(schema.names):
        raise ValueError(
            f"X has {len(schema.names)} features, but the tree was fitted on {tree.n_features_in_}"
        )
    return list(range(len(schema.names)))


def _read_own(model: OneRTreeClassifier, training: Training) -> tuple[Tree, Array, Array]:
    state = model._state
    positions = _positions(
        model, list(state.schema.names) if state.schema.is_named else None, training
    )
    features = (
        replace(
            f, position=positions[f.position], name=training.schema.names[positions[f.position]]
        )
        for f in state.tree.features
    )
    return replace(state.tree, features=tuple(features)), state.shares[:-1], state.shares[-1]


def _read_sklearn(model: Any, training: Training) -> tuple[Tree, Array, Array]:
    flags = {
        f.position
        for f in training.features
        if f.levels and all(isinstance(level, bool) for level in f.levels)
    }

    def feature(position: int) -> Feature:
        name = training.schema.names[position]
        return (
            Feature(name, position, "category", (False, True))
            if position in flags
            else Feature(name, position, "number")
        )

    names = model.feature_names_in_.tolist() if hasattr(model, "feature_names_in_") else None
    tree, masses = read_sklearn_tree(
        model.tree_, list(map(feature, _positions(model, names, training)))
    )
    return tree, masses, model.tree_.value[0, 0]
