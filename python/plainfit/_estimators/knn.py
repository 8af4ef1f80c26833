"""kNN whose variables, k and scaling are chosen by leave-one-out error."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin

from .._checks import find_column, flag, listed, option, warn, whole
from .._data.blocks import Block
from .._data.screening import prepare
from .._data.sources import Work
from .._data.training import Training
from .._export import knn_text
from .._export.explain import explain_neighbours
from .._learners.knn_tree import no_leaves
from .._learners.neighbours import Neighbours, NeighboursFit
from .._learners.stepwise import Stepwise
from .._runtime import Runtime, running
from .._types import Array, Foreign, Label, Table, Unchecked
from .base import Classifier, for_output, output_library

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DEFAULT_KS = tuple(range(1, 32, 2))


class NeighboursClassifier(Classifier[NeighboursFit]):
    def _explainer(self, of: int | None, top: int | None) -> Work[pd.DataFrame]:
        return partial(explain_neighbours, self._fit, of=of)

    def _warn_if_empty(self) -> Self:
        if len(self.classes_) > 1 and not self._fit.features:
            warn("no usable variable was found, so the model gives every row the class shares")
        return self

    def save(self, path: str | os.PathLike[str], *, full: bool = False) -> None:
        """Write the model as JSON, with the chosen columns of its training rows, and say so."""
        super().save(path, full=full)
        rows, names = (
            sum(len(model.labels) for model in self._fit.models),
            [own.name for own in self._fit.features],
        )
        warn(
            f"{path} holds the labels of all {rows:,} training rows"
            + f", and their values of {listed(names)}" * bool(names)
        )


class KnnVarClassifier(TransformerMixin, NeighboursClassifier):
    """Nearest neighbours on the few variables that leave-one-out error chooses.

    It also serves as a feature selector, through `get_support` and `transform`.

    Args:
        k_vec: The numbers of neighbours to try. Those not below the number of rows are skipped.
        scaling: 0 searches raw columns only; 1 also columns divided by their standard deviation;
            2 by their median absolute deviation. Scaled wins only if it is strictly better.
        backward: Start from every variable and drop, rather than from none and add.
        max_steps: The most variables to add or drop; below zero there is no limit.
        force: Names or positions of variables that are always in.
        min_improvement: The least fall in the error rate for which a variable enters or stays.
        return_all_rates: Makes `rate_` an array, with one rate for each k in `k_vec_`.
        verbose: Prints the steps.
        missing_flags: Whether a number's being missing is a variable of its own.
        costs: The cost of missing each class, as in the rule models.
        class_weight: None, "balanced", or a dict of weights by class, for votes and errors.
        n_jobs: Threads; None means every core.

    Attributes:
        which_: A boolean for each feature.
        best_k_: The chosen k.
        rate_: The leave-one-out error rate.
        scaled_: Whether the scaled search won.
        col_sds_: The divisor of each feature in the scaled search.
        history_: A frame with a row for each step of the winning search.
        loo_predictions_: The prediction for each training row with that row left out.

    Examples:
        >>> import plainfit as pf
        >>> model = pf.KnnVarClassifier().fit(pf.datasets.iris(), "Species")
        >>> model.best_k_, model.rate_
        (19, 0.02)
    """

    def __init__(
        self,
        k_vec: Unchecked = DEFAULT_KS,
        *,
        scaling: int = 1,
        backward: bool = False,
        max_steps: int = -1,
        force: Sequence[Label] | None = None,
        min_improvement: float = 0.0,
        return_all_rates: bool = False,
        verbose: int = 0,
        missing_flags: bool = True,
        costs: Unchecked = None,
        class_weight: Unchecked = None,
        n_jobs: int | None = None,
    ) -> None:
        self.k_vec = k_vec
        self.scaling = scaling
        self.backward = backward
        self.max_steps = max_steps
        self.force = force
        self.min_improvement = min_improvement
        self.return_all_rates = return_all_rates
        self.verbose = verbose
        self.missing_flags = missing_flags
        self.costs = costs
        self.class_weight = class_weight
        self.n_jobs = n_jobs

    def fit(self, X: Table, y: Table, client: Foreign = None) -> Self:
        """Search for the variables. With a Dask `client`, its workers score the candidates."""
        data = self._labelled(X, y)
        search = Stepwise.checked(
            self.k_vec, self.scaling, self.backward, self.max_steps, self.min_improvement
        )
        search = replace(search, marks_gaps=flag("missing_flags", self.missing_flags))
        all_rates = flag("return_all_rates", self.return_all_rates)
        whole("verbose", int(self.verbose) if isinstance(self.verbose, bool) else self.verbose, 0)

        def learn(runtime: Runtime) -> NeighboursFit:
            training = prepare(data.in_memory(runtime), runtime, class_weight=self.class_weight)
            model = replace(search, forced=self._forced(training)).run(training, client=client)
            return NeighboursFit(no_leaves(training), (model,), returns_all_rates=all_rates)

        self._run(learn)
        if self.verbose:
            print(knn_text.steps_text(self._fit))
        return self._warn_if_empty()

    def _forced(self, training: Training) -> list[int]:
        names = training.schema.names
        wanted = (
            []
            if self.force is None
            else [self.force]
            if np.isscalar(self.force)
            else list(self.force)
        )

        def position(name: Unchecked) -> int:
            is_position = (
                isinstance(name, int | np.integer) and name not in names and 0 <= name < len(names)
            )
            return int(name) if is_position else find_column(name, names)

        positions = list(map(position, wanted))
        if unusable := set(positions) - {feature.position for feature in training.features}:
            raise ValueError(
                "force names an identifier, which no model uses: "
                f"{listed(names[at] for at in sorted(unusable))}"
            )
        return positions

    @property
    def _model(self) -> Neighbours:
        return self._fit.models[0]

    @property
    def which_(self) -> Array:
        return np.isin(
            np.arange(self.n_features_in_), [feature.position for feature in self._fit.features]
        )

    @property
    def best_k_(self) -> int:
        return self._model.k

    @property
    def k_vec_(self) -> Array:
        return np.array(self._model.ks)

    @property
    def rate_(self) -> float | Array:
        return (
            self._model.rates.copy()
            if self._fit.returns_all_rates
            else float(self._model.rates.min())
        )

    @property
    def scaled_(self) -> bool:
        return self._model.is_scaled

    @property
    def n_(self) -> int:
        return len(self._model.labels)

    @property
    def pure_(self) -> bool:
        return len(self.classes_) == 1

    @property
    def col_sds_(self) -> Array:
        divisors = {spread.position: spread.divisor for spread in self._model.spreads}
        return np.array([divisors.get(position, 1.0) for position in range(self.n_features_in_)])

    @property
    def test_rate_(self) -> float:
        if self._fit.test_rate is None:
            raise AttributeError("test_rate_ exists only after knn_var with a separate test table")
        return self._fit.test_rate

    @property
    def call_(self) -> str:
        if self._fit.call is None:
            raise AttributeError("call_ exists only after knn_var with save_call=True")
        return self._fit.call

    @property
    def loo_predictions_(self) -> Array:
        with running(self.n_jobs, "leave one out") as runtime:
            return self.classes_[
                self._fit.decision.choose(self._model.leave_one_out(runtime).shares)
            ]

    @property
    def history_(self) -> pd.DataFrame:
        return knn_text.history(self._fit, self.scaled_)

    def get_support(self, indices: bool = False) -> Array:
        """Which features were chosen: a mask, or their positions."""
        return np.flatnonzero(self.which_) if indices else self.which_

    def get_feature_names_out(self, input_features: Table = None) -> Array:
        return self._feature_names_out(input_features)[self.which_]

    def transform(self, X: Table) -> Table:
        """The same kind of table, with the chosen columns alone."""
        source, columns = self._open(X)

        def select(block: Block) -> Table:
            return block.frames[0].rebuild(list(map(block.position, sorted(columns))), {}, None)

        return for_output(source.map_tables(columns, select, Runtime()), output_library(self))

    def _text(self) -> str:
        return knn_text.knn_text(self._fit)

    def _details(self) -> list[str]:
        return [knn_text.steps_text(self._fit)]

    def plot(self, ax: "Axes | None" = None, *, kind: str = "k") -> "Axes":
        """The error by "k", with a line for each step; or the best error by "step"."""
        from .._export.plots.curves import plot_errors_by_k, plot_errors_by_step

        if option("kind", kind, ("k", "step")) == "step":
            return plot_errors_by_step(self.history_, ax)
        return plot_errors_by_k(
            self.history_,
            self.k_vec_,
            [step.rates for step in self._model.searches[self.scaled_]],
            ax,
        )
