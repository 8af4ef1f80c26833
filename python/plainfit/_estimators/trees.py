"""The 1R tree, and any tree as rules."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from sklearn.base import clone

from .._binning.settings import THRESHOLDS, Binning
from .._checks import find_column, listed, option, whole
from .._data.dataset import Dataset
from .._data.features import Feature
from .._data.screening import prepare
from .._data.training import Training, profile_table
from .._data.weights import read_weights
from .._export import text
from .._learners.measuring import given_bound, size_bound
from .._learners.sklearn_tree import read_sklearn_tree
from .._learners.tree import default_tree, leaves_as_rules, pruned_rules, textbook_tree
from .._rules.rule_list import RuleList
from .._rules.tree import Tree, TreeFit
from .._runtime import Runtime
from .._types import Array, Foreign, Label, MaxSize, Unchecked
from .prism import CRITERIA, PRUNINGS
from .rule_models import ListClassifier

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_DEPTH = 100
TEXTBOOK_DEPTH = 3


class OneRTreeClassifier(ListClassifier[TreeFit]):
    """Apply OneR again inside each branch.

    By default the tree grows best first, while splits have evidence and fit `max_size`. Setting
    `criterion` or `binning` gives the textbook tree instead, with a branch for each level or bin
    in every node. The one left unset is then "chisq" or "mdlp".

    Args:
        criterion: How features are compared: "accuracy", "infogain" or "chisq".
        max_depth: The most columns split on the way to a leaf; splits in a row on one column
            count once. "auto" is no limit, or 3 for the textbook tree.
        min_samples_split: The fewest rows in a node that is split.
        binning: How a node bins numbers: "mdlp", "optimal", "holte" or "infogain".
        max_size: The most that `size_` may be. "auto" is 30, and 10 more for each class past two;
            None lifts the bound. For the textbook tree, "auto" does too.
        costs: The cost of missing each class, as a dict in which an unnamed class has 1. `predict`
            takes the class with the greatest probability times cost.
        class_weight: None, "balanced", or a dict of weights by class. These shift probabilities.
        weights_are: Row weights are "relative", or "counts" of the rows that each stands for.
        n_jobs: Threads; None means every core.

    Attributes:
        rules_: The `Rules`, one for each leaf.
        size_: The size of the test of every branch but the first of each split.
        default_: The class for a row that no branch takes, as with a gap where training had none.

    Examples:
        >>> import plainfit as pf
        >>> len(pf.OneRTreeClassifier(max_size=2).fit(pf.datasets.iris(), "Species").rules_)
        3
    """

    def __init__(
        self,
        criterion: str = "auto",
        *,
        max_depth: int | str | None = "auto",
        min_samples_split: int = 4,
        binning: str = "auto",
        max_size: MaxSize = "auto",
        costs: Unchecked = None,
        class_weight: Unchecked = None,
        weights_are: str = "relative",
        n_jobs: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.binning = binning
        self.max_size = max_size
        self.costs = costs
        self.class_weight = class_weight
        self.weights_are = weights_are
        self.n_jobs = n_jobs

    def _learn(self, data: Dataset, runtime: Runtime) -> TreeFit:
        criterion = option("criterion", self.criterion, ("auto", *CRITERIA))
        method = option("binning", self.binning, ("auto", "mdlp", "optimal", "holte", "infogain"))
        depth = (
            None
            if self.max_depth in ("auto", None)
            else whole("max_depth", self.max_depth, 1, MAX_DEPTH)
        )
        min_rows = whole("min_samples_split", self.min_samples_split, 2)
        if criterion == method == "auto":
            training = prepare(data, runtime, class_weight=self.class_weight)
            return default_tree(
                training, size_bound(self.max_size, len(training.classes)), depth, min_rows
            )
        training = prepare(
            data, runtime, max_values=THRESHOLDS.max_values, class_weight=self.class_weight
        )
        depth = depth or (MAX_DEPTH if self.max_depth is None else TEXTBOOK_DEPTH)
        binning = Binning(method.replace("auto", "mdlp"))
        return textbook_tree(
            training,
            criterion.replace("auto", "chisq"),
            binning,
            given_bound(self.max_size),
            depth,
            min_rows,
        )

    def _text(self) -> str:
        return text.tree_text(self._fit)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The tree, from its root on the left to a line for each leaf."""
        from .._export.plots.rules import plot_tree

        return plot_tree(self._fit, ax)


class TreeRulesClassifier(ListClassifier[RuleList]):
    """A tree as rules: one for each leaf, predicting as the tree does, unless pruned.

    Args:
        tree: A `OneRTreeClassifier` (the default) or a scikit-learn classification tree. A fitted
            one is used as it is; otherwise a copy is fitted.
        prune: None, "pessimistic" or "chisq". Pruned rules may overlap, and the most confident
            answers.
        max_size: The most that `size_` may be. "auto" is 30, and 10 more for each class past two;
            None lifts the bound. With a `tree` of your own, "auto" does too.
        costs: As in `OneRTreeClassifier`.
        class_weight: Likewise, for the default tree. Another has its own.
        weights_are: Likewise.
        n_jobs: Threads; None means every core.

    Attributes:
        rules_: The `Rules`.
        size_: That of the tree; or, once pruned, that of all the rules' conditions.
    """

    def __init__(
        self,
        tree: Foreign = None,
        *,
        prune: str | None = None,
        max_size: MaxSize = "auto",
        costs: Unchecked = None,
        class_weight: Unchecked = None,
        weights_are: str = "relative",
        n_jobs: int | None = None,
    ) -> None:
        self.tree = tree
        self.prune = prune
        self.max_size = max_size
        self.costs = costs
        self.class_weight = class_weight
        self.weights_are = weights_are
        self.n_jobs = n_jobs

    def _learn(self, data: Dataset, runtime: Runtime) -> RuleList:
        prune, tree = option("prune", self.prune, PRUNINGS), self.tree
        if tree is None:
            return _from_default_tree(
                prepare(data, runtime, class_weight=self.class_weight), self.max_size, prune
            )
        is_own = isinstance(tree, OneRTreeClassifier)
        if not is_own and not (
            hasattr(tree, "decision_path")
            and hasattr(tree, "predict_proba")
            and not hasattr(tree, "n_estimators")
        ):
            raise TypeError(
                "tree must be a OneRTreeClassifier or a scikit-learn classification tree, got "
                f"{type(tree).__name__}"
            )
        is_fitted = hasattr(tree, "classes_")
        training = profile_table(
            data if is_own or is_fitted else data.in_memory(runtime),
            runtime,
            class_weight=tree.class_weight,
        )
        if not is_fitted:
            tree = (
                tree._with(tree._learn(data, runtime))
                if is_own
                else _fit_sklearn(clone(tree), training)
            )
        if not np.array_equal(training.schema.classes, tree.classes_):
            raise ValueError(
                f"y must hold the tree's classes, {listed(np.ravel(tree.classes_).tolist())}, but "
                f"it holds {listed(training.classes)}"
            )
        structure, shares = (
            _read_own(tree._fit, training) if is_own else _read_sklearn(tree, training)
        )
        return (
            leaves_as_rules(training, structure, shares)
            if prune is None
            else pruned_rules(training, structure, prune)
        )


def _from_default_tree(training: Training, max_size: MaxSize, prune: str | None) -> RuleList:
    """Pruned rules repeat their conditions, so the tree shrinks until they fit."""
    bound = tree_size = size_bound(max_size, len(training.classes))
    while True:
        fit = default_tree(training, tree_size, None, OneRTreeClassifier().min_samples_split)
        rules = fit if prune is None else pruned_rules(training, fit.tree, prune)
        if rules.size <= bound:
            return rules
        tree_size = min(fit.size - 1, round(fit.size * (bound / rules.size) ** 0.7))


def _fit_sklearn(tree: Foreign, training: Training) -> Foreign:
    block, labels = training.memory
    X = block.frames[0].rebuild(
        [block.position(key) for key in range(len(training.schema.names))], {}, None
    )
    weights = None if training.target.weighting is None else read_weights(block)
    return tree.fit(
        X, training.schema.classes.take(labels.codes, mode="clip"), sample_weight=weights
    )


def _positions(names: list[Label] | None, count: int, training: Training) -> list[int]:
    """Where the tree's features stand in this table."""
    schema = training.schema
    if names is not None and schema.is_named:
        return [find_column(name, schema.names) for name in names]
    if count != len(schema.names):
        raise ValueError(f"X has {len(schema.names)} features, but the tree was fitted on {count}")
    return list(range(count))


def _read_own(fit: TreeFit, training: Training) -> tuple[Tree, Array]:
    names = fit.schema.names
    positions = _positions(list(names) if fit.schema.is_named else None, len(names), training)
    features = (
        replace(
            own,
            position=positions[own.position],
            name=training.schema.names[positions[own.position]],
        )
        for own in fit.tree.features
    )
    return replace(fit.tree, features=tuple(features)), fit.shares


def _read_sklearn(model: Foreign, training: Training) -> tuple[Tree, Array]:
    if model.is_categorical_ is not None:
        raise ValueError(
            "the tree has categorical_features, whose splits scikit-learn does not make public; "
            "use OneRTreeClassifier, which groups levels, or one-hot encode those columns"
        )
    known = {feature.position: feature for feature in training.features}

    def feature(position: int) -> Feature:
        own, name = known.get(position), training.schema.names[position]
        if own and own.levels and all(isinstance(level, bool) for level in own.levels):
            return Feature(name, position, "category", (False, True))
        return Feature(name, position, "number", is_flag=bool(own and own.is_flag))

    names = model.feature_names_in_.tolist() if hasattr(model, "feature_names_in_") else None
    return read_sklearn_tree(
        model.tree_, list(map(feature, _positions(names, model.n_features_in_, training)))
    )
