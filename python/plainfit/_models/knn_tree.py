"""kNN in the leaves of a small tree (Buttrey and Karo 2002)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from .. import _core
from .._checks import whole
from .._report import aligned
from .._rules.conditions import GridTest
from .._rules.rules import Rules
from .._runtime import Runtime
from .._table.bins import THRESHOLDS
from .._table.blocks import Block
from .._table.columns import Array
from .._table.dataset import Dataset
from .._table.features import Feature
from .._table.folds import assign_folds
from .._table.grid import find_thresholds, make_grid
from .._table.training import Schema, Training
from .base import Classifier
from .first_match import count_answered, rules_from_grid
from .knn import DEFAULT_KS, explain_votes
from .neighbours import MAX_LEVELS, Neighbours, Search
from .nodes import split_codes, walk

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class KnnTreeFit:
    #: A rule for each leaf; none if the tree is its root alone.
    leaves: Rules
    models: tuple[Neighbours, ...]
    #: The held-out error rate and its standard error, for one leaf, two leaves, and so on.
    rates: Array
    standard_errors: Array

    @property
    def schema(self) -> Schema:
        return self.leaves.schema


def _route(leaves: Rules, block: Block) -> Array:
    """Each row's leaf. A row that no rule covers goes to the largest."""
    fired = _core.first_fired(leaves.bind(block), leaves.bodies)
    return np.append(np.arange(len(leaves)), leaves.covered.argmax() if len(leaves) else 0)[fired]


class _Grower:
    """Grows scikit-learn's trees on bin numbers and level flags, and reads them as rules."""

    def __init__(self, training: Training, min_rows: int) -> None:
        self.training, self.min_rows = training, min_rows
        self.cuts = find_thresholds(training)
        self.grid = make_grid(training, training.features, self.cuts)
        #: For each column of the matrix: its feature, and the level that it flags, if any.
        self.sources: list[tuple[int, int | None]] = []
        for place, feature in enumerate(training.features):
            counts = (
                None if feature.is_numeric else training.level_counts[feature.position].sum(axis=1)
            )
            levels = (
                [None]
                if counts is None
                else np.argsort(-counts, kind="stable")[:MAX_LEVELS].tolist()
            )
            self.sources += [(place, level) for level in levels]
        self.matrix = np.zeros(
            (len(self.grid.labels.codes), max(len(self.sources), 1)), np.float32, order="F"
        )
        for column, (place, level) in enumerate(self.sources):
            codes, size, _ = self.grid.columns[place]
            self.matrix[:, column] = (
                np.where(codes == size, np.nan, codes) if level is None else codes == level
            )

    def _branches(self, structure: Any, node: int) -> Sequence[GridTest]:
        place, level = self.sources[structure.feature[node]]
        size = self.grid.columns[place][1]
        has_gaps = self.training.has_gaps(self.training.features[place])
        if level is None:
            return split_codes(
                place,
                int(min(structure.threshold[node], size)),
                size,
                bool(structure.missing_go_to_left[node]) if has_gaps else None,
            )
        others = (
            place,
            1,
            0,
            [code for code in range(size) if code != level],
            has_gaps and level != size,
        )
        return others, (place, 1, 0, None, True) if level == size else (
            place,
            level,
            level,
            None,
            False,
        )

    def grow(self, rows: Array, leaves: int) -> Rules:
        nodes, training = [], self.training
        if leaves > 1:
            codes = self.grid.labels.codes[rows]
            tree = DecisionTreeClassifier(
                max_leaf_nodes=leaves, min_samples_leaf=self.min_rows, random_state=0
            )
            structure = tree.fit(
                self.matrix[rows], codes, sample_weight=np.array(training.weights)[codes] + 1e-12
            ).tree_
            nodes = walk(structure, lambda node: self._branches(structure, node))[0]
            nodes = [
                node._replace(class_code=int(tree.classes_[node.class_code])) for node in nodes
            ]
        rules = rules_from_grid(
            training.schema,
            _core.leaf_rules(training.runtime, nodes, None),
            training.features,
            self.cuts,
        )
        return rules.with_counts(count_answered(training, rules)[:-1])


class KnnTreeClassifier(Classifier[KnnTreeFit]):
    """Split the rows with a small tree, and fit `KnnVarClassifier`'s model in each leaf.

    The number of leaves is the smallest whose cross-validated error is within one standard error
    of the best.

    Args:
        max_leaves: The most leaves to try.
        min_samples_leaf: The fewest training rows in a leaf.
        nfolds: The number of folds.
        k_vec: The numbers of neighbours to try in each leaf.
        scaling: As in `KnnVarClassifier`.
        backward: As in `KnnVarClassifier`.
        max_steps: As in `KnnVarClassifier`.
        class_weight: None, "balanced", or a dict of weights by class.
        random_state: Seeds the folds.
        n_jobs: Threads; None means every core.

    Attributes:
        n_leaves_: The chosen number of leaves.
        leaves_: A frame with each leaf's `rule`, `rows`, `variables`, `k`, `scaled` and `rate`.
        cv_: A frame of held-out `error` and `error_se` by number of `leaves`.
    """

    def __init__(
        self,
        max_leaves: int = 5,
        *,
        min_samples_leaf: int = 30,
        nfolds: int = 5,
        k_vec: Any = DEFAULT_KS,
        scaling: int = 1,
        backward: bool = False,
        max_steps: int = -1,
        class_weight: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.max_leaves = max_leaves
        self.min_samples_leaf = min_samples_leaf
        self.nfolds = nfolds
        self.k_vec = k_vec
        self.scaling = scaling
        self.backward = backward
        self.max_steps = max_steps
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _learn(self, data: Dataset, runtime: Runtime) -> KnnTreeFit:
        search = Search.checked(self.k_vec, self.scaling, self.backward, self.max_steps)
        max_leaves = whole("max_leaves", self.max_leaves, 1, 100)
        nfolds = whole("nfolds", self.nfolds, 2)
        min_rows = max(whole("min_samples_leaf", self.min_samples_leaf, 1), min(search.ks) + 1)
        training = Training(data.in_memory(), runtime, THRESHOLDS, self.class_weight)
        grower = _Grower(training, min_rows)
        sizes = min(max_leaves, training.rows // min_rows)
        rates = errors = np.empty(0)
        if sizes > 1:
            fold_of, nfolds = assign_folds(training.memory[1], nfolds, self.random_state)
            wrong = [
                list(_held_out_errors(grower, search, fold_of == fold, sizes))
                for fold in range(nfolds)
            ]
            rates = np.sum(wrong, axis=0) / training.rows
            errors = np.sqrt(rates * (1 - rates).clip(0) / training.rows)
        size = int(np.argmax(rates <= (rates + errors)[rates.argmin()])) + 1 if sizes > 1 else 1
        rows = np.flatnonzero(training.memory[1].takes_part)
        leaves = grower.grow(rows, size)
        leaf_of = _route(leaves, training.memory[0])[rows]
        models = tuple(
            search.run(training, rows[leaf_of == leaf]) for leaf in range(max(len(leaves), 1))
        )
        return KnnTreeFit(leaves, models, rates, errors)

    def _used_features(self) -> Sequence[Feature]:
        state = self._state
        return [
            *state.leaves.features,
            *(axis.feature for model in state.models for axis in model.axes),
        ]

    @property
    def n_leaves_(self) -> int:
        return len(self._state.models)

    @property
    def leaves_(self) -> pd.DataFrame:
        rows = [
            (
                rule,
                len(model.labels),
                [axis.feature.name for axis in model.axes],
                model.k,
                model.is_scaled,
                model.rates.min(),
            )
            for rule, model in zip(self._state.leaves.texts() or ["true"], self._state.models)
        ]
        return pd.DataFrame(rows, columns=["rule", "rows", "variables", "k", "scaled", "rate"])

    @property
    def cv_(self) -> pd.DataFrame:
        state = self._state
        return pd.DataFrame(
            {
                "leaves": np.arange(len(state.rates)) + 1,
                "error": state.rates,
                "error_se": state.standard_errors,
            }
        )

    def _by_leaf(self, block: Block) -> Iterator[tuple[Neighbours, Array]]:
        leaf_of = _route(self._state.leaves, block)
        return (
            (model, np.flatnonzero(leaf_of == leaf))
            for leaf, model in enumerate(self._state.models)
        )

    def _predict(self, block: Block) -> Array:
        return self.classes_[self._predict_proba(block).argmax(axis=1)]

    def _predict_proba(self, block: Block) -> Array:
        shares = np.empty((block.rows, len(self.classes_)))
        for model, rows in self._by_leaf(block):
            shares[rows] = model.vote(block, rows).shares
        return shares

    def _explain(self, block: Block) -> pd.DataFrame:
        parts = [
            explain_votes(model, block, self.classes_, rows).assign(leaf=rule).set_axis(rows)
            for (model, rows), rule in zip(self._by_leaf(block), self.leaves_["rule"])
        ]
        return pd.concat([part for part in parts if len(part)] or parts[:1]).sort_index()

    def _text(self) -> str:
        lines = [f"kNN in {self.n_leaves_} {'leaf' if self.n_leaves_ == 1 else 'leaves'}"]
        for rule, rows, variables, k, scaled, rate in self.leaves_.itertuples(index=False):
            vote = (
                f"k = {k} on {'scaled ' * scaled}{', '.join(map(str, variables))}"
                if variables
                else "the majority"
            )
            lines.append(
                f"If {rule} then {vote} ({rows} rows, leave-one-out error rate {rate:.4g})"
            )
        return "\n".join(lines)

    def _details(self) -> list[str]:
        rows = [
            (leaves, f"{rate:.4f}", f"{error:.4f}")
            for leaves, rate, error in self.cv_.itertuples(index=False)
        ]
        return [aligned([("Leaves", "Held-out error", "Standard error"), *rows])] if rows else []

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The held-out error by number of leaves."""
        from .._plots.curves import plot_errors_by_leaves

        return plot_errors_by_leaves(self.cv_, self.n_leaves_, ax)


def _held_out_errors(
    grower: _Grower, search: Search, is_held_out: Array, max_leaves: int
) -> Iterator[float]:
    """For each size of tree. Larger trees share most of their leaves with smaller ones."""
    training = grower.training
    block, labels = training.memory
    weights = np.array(training.weights)
    rows = np.flatnonzero(labels.takes_part & ~is_held_out)
    held_out = np.flatnonzero(labels.takes_part & is_held_out)
    known: dict[str, float] = {}
    for size in range(1, max_leaves + 1):
        leaves = grower.grow(rows, size)
        leaf_of = _route(leaves, block)
        texts = leaves.texts() or [""]
        for leaf, text in enumerate(texts):
            if text not in known:
                own = rows[leaf_of[rows] == leaf]
                tested = held_out[leaf_of[held_out] == leaf]
                small = replace(search, ks=[k for k in search.ks if k < len(own)] or [1])
                truth = labels.codes[tested]
                known[text] = weights[truth] @ (
                    small.run(training, own).vote(block, tested).winners != truth
                )
        yield sum(known[text] for text in texts)
