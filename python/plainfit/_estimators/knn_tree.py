"""kNN in the leaves of a small tree (Buttrey and Karo 2002)."""

from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from .._checks import whole
from .._data.screening import prepare
from .._export import knn_text
from .._export.report import aligned
from .._learners.knn_tree import learn_knn_tree
from .._learners.neighbours import NeighboursFit
from .._learners.stepwise import Stepwise
from .._runtime import Runtime
from .._types import Table, Unchecked
from .knn import DEFAULT_KS, NeighboursClassifier

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class KnnTreeClassifier(NeighboursClassifier):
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
        costs: The cost of missing each class, as in the rule models.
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
        k_vec: Unchecked = DEFAULT_KS,
        scaling: int = 1,
        backward: bool = False,
        max_steps: int = -1,
        costs: Unchecked = None,
        class_weight: Unchecked = None,
        random_state: Unchecked = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.max_leaves = max_leaves
        self.min_samples_leaf = min_samples_leaf
        self.nfolds = nfolds
        self.k_vec = k_vec
        self.scaling = scaling
        self.backward = backward
        self.max_steps = max_steps
        self.costs = costs
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Table, y: Table) -> Self:
        """Grow the tree, and search each leaf. `y` holds the labels, or names their column."""
        data = self._labelled(X, y)
        search = replace(
            Stepwise.checked(self.k_vec, self.scaling, self.backward, self.max_steps),
            marks_gaps=True,
        )
        max_leaves, nfolds = (
            whole("max_leaves", self.max_leaves, 1, 100),
            whole("nfolds", self.nfolds, 2),
        )
        min_rows = max(whole("min_samples_leaf", self.min_samples_leaf, 1), min(search.ks) + 1)

        def learn(runtime: Runtime) -> NeighboursFit:
            training = prepare(data.in_memory(runtime), runtime, class_weight=self.class_weight)
            return learn_knn_tree(training, search, max_leaves, min_rows, nfolds, self.random_state)

        return self._run(learn)._warn_if_empty()

    @property
    def n_leaves_(self) -> int:
        return len(self._fit.models)

    @property
    def leaves_(self) -> pd.DataFrame:
        return knn_text.leaves_table(self._fit)

    @property
    def cv_(self) -> pd.DataFrame:
        curve = pd.DataFrame({"error": self._fit.leaf_rates, "error_se": self._fit.leaf_rates_se})
        curve.insert(0, "leaves", np.arange(len(curve)) + 1)
        return curve

    def _text(self) -> str:
        return knn_text.knn_tree_text(self._fit)

    def _details(self) -> list[str]:
        rows = [
            (leaves, f"{rate:.4f}", f"{error:.4f}")
            for leaves, rate, error in self.cv_.itertuples(index=False)
        ]
        return [aligned([("Leaves", "Held-out error", "Standard error"), *rows])] if rows else []

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The held-out error by number of leaves."""
        from .._export.plots.curves import plot_errors_by_leaves

        return plot_errors_by_leaves(self.cv_, self.n_leaves_, ax)
