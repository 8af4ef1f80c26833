"""kNN whose variables, k and scaling are chosen by leave-one-out error."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin

from .._checks import find_column, flag, listed, option, whole
from .._report import aligned
from .._runtime import Runtime, running
from .._table.blocks import Block
from .._table.columns import Array
from .._table.dataset import Dataset
from .._table.features import Feature
from .._table.frames import Frame
from .._table.sources import Stream, as_source
from .._table.training import Schema, Training
from .base import Classifier
from .neighbours import Ballots, Neighbours, Search

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DEFAULT_KS = tuple(range(1, 32, 2))
#: `explain` lists this many tied voters past the k-th.
EXTRA_VOTERS = 50


@dataclass(frozen=True, eq=False)
class KnnFit:
    schema: Schema
    neighbours: Neighbours
    test_rate: float | None = None
    call: str | None = None


def explain_votes(
    neighbours: Neighbours, block: Block, classes: Array, rows: Array | None = None
) -> pd.DataFrame:
    ballots: Ballots = neighbours.vote(block, rows, neighbours.k + EXTRA_VOTERS)
    voters = ballots.voters
    counts = ballots.votes // np.array(neighbours.worth, ballots.votes.dtype)
    if neighbours.rows is not None:
        places = neighbours.rows.tolist()
        voters = [list(map(places.__getitem__, own)) for own in voters]
    tallies = pd.MultiIndex.from_arrays(
        [counts[np.arange(len(counts)), ballots.winners], counts.sum(axis=1), ballots.winners]
    )
    groups, distinct = pd.factorize(tallies)
    who = "nearest rows" if neighbours.axes else "training rows (no variable was chosen)"
    texts = np.array(
        [f"{own} of the {total} {who} are {classes[code]}" for own, total, code in distinct], object
    )
    return pd.DataFrame(
        {
            "prediction": classes[ballots.winners],
            "probability": ballots.shares.max(axis=1),
            "neighbours": pd.Series(voters, dtype=object),
            "distances": pd.Series(ballots.distances, dtype=object),
            "explanation": texts[groups],
        }
    )


class KnnVarClassifier(TransformerMixin, Classifier[KnnFit]):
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
        k_vec: Any = DEFAULT_KS,
        *,
        scaling: int = 1,
        backward: bool = False,
        max_steps: int = -1,
        force: Sequence[Hashable] | None = None,
        min_improvement: float = 0.0,
        return_all_rates: bool = False,
        verbose: int = 0,
        class_weight: Any = None,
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
        self.class_weight = class_weight
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, client: Any = None) -> Self:
        """Search for the variables. With a Dask `client`, its workers score the candidates."""
        self._fit(self._labelled(X, y), client=client)
        if self.verbose:
            print(self._steps_text())
        return self

    def _learn(self, data: Dataset, runtime: Runtime, client: Any = None) -> KnnFit:
        search = Search.checked(
            self.k_vec, self.scaling, self.backward, self.max_steps, self.min_improvement
        )
        flag("return_all_rates", self.return_all_rates)
        whole("verbose", int(self.verbose) if isinstance(self.verbose, bool) else self.verbose, 0)
        training = Training(data.in_memory(), runtime, None, self.class_weight)
        return KnnFit(
            training.schema,
            replace(search, forced=self._forced(training)).run(training, client=client),
        )

    def _forced(self, training: Training) -> list[int]:
        names = training.schema.names
        wanted = (
            []
            if self.force is None
            else [self.force]
            if np.isscalar(self.force)
            else list(self.force)
        )

        def position(name: Any) -> int:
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

    def _used_features(self) -> Sequence[Feature]:
        return [axis.feature for axis in self._state.neighbours.axes]

    @property
    def which_(self) -> Array:
        return np.isin(
            np.arange(self.n_features_in_), [feature.position for feature in self._used_features()]
        )

    @property
    def best_k_(self) -> int:
        return self._state.neighbours.k

    @property
    def k_vec_(self) -> Array:
        return np.array(self._state.neighbours.ks)

    @property
    def rate_(self) -> Any:
        rates = self._state.neighbours.rates
        return rates.copy() if self.return_all_rates else float(rates.min())

    @property
    def scaled_(self) -> bool:
        return self._state.neighbours.is_scaled

    @property
    def n_(self) -> int:
        return len(self._state.neighbours.labels)

    @property
    def pure_(self) -> bool:
        return len(self.classes_) == 1

    @property
    def col_sds_(self) -> Array:
        divisors = {position: divisor for position, divisor, _ in self._state.neighbours.spreads}
        return np.array([divisors.get(position, 1.0) for position in range(self.n_features_in_)])

    @property
    def test_rate_(self) -> float:
        if self._state.test_rate is None:
            raise AttributeError("test_rate_ exists only after knn_var with a separate test table")
        return self._state.test_rate

    @property
    def call_(self) -> str:
        if self._state.call is None:
            raise AttributeError("call_ exists only after knn_var with save_call=True")
        return self._state.call

    @property
    def loo_predictions_(self) -> Array:
        with running(self.n_jobs, "leave one out") as runtime:
            return self.classes_[self._state.neighbours.leave_one_out(runtime).winners]

    def _history(self, scaled: bool) -> pd.DataFrame:
        neighbours = self._state.neighbours
        names = self._state.schema.names
        rows = []
        for step, (position, rates) in enumerate(neighbours.searches[scaled]):
            action = "start" if position is None else "drop" if self.backward else "add"
            rate, k = min(zip(rates.tolist(), neighbours.ks))
            rows.append(
                (
                    step,
                    action,
                    None if position is None else names[position],
                    k,
                    round(rate * self.n_),
                    rate,
                )
            )
        return pd.DataFrame(rows, columns=["step", "action", "feature", "k", "errors", "rate"])

    @property
    def history_(self) -> pd.DataFrame:
        return self._history(self.scaled_)

    def _predict(self, block: Block) -> Array:
        return self.classes_[self._state.neighbours.vote(block).winners]

    def _predict_proba(self, block: Block) -> Array:
        return self._state.neighbours.vote(block).shares

    def _explain(self, block: Block) -> pd.DataFrame:
        return explain_votes(self._state.neighbours, block, self.classes_)

    def get_support(self, indices: bool = False) -> Array:
        """Which features were chosen: a mask, or their positions."""
        return np.flatnonzero(self.which_) if indices else self.which_

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return self._feature_names_out(input_features)[self.which_]

    def transform(self, X: Any) -> Any:
        """The same kind of table, with the chosen columns alone."""
        self._used_features()
        source = as_source(X)

        def select(frame: Frame, _: Runtime) -> Any:
            return frame.rebuild(list(self._locate(frame).values()), {}, None)

        return (
            source.map(self._needed(source), select, Runtime())
            if isinstance(source, Stream)
            else select(source, Runtime())
        )

    def _text(self) -> str:
        state = self._state
        names = [str(feature.name) for feature in self._used_features()]
        lines = [
            f"kNN classifier on {self.n_} observations",
            f"Uses {len(names)} of {self.n_features_in_} variables, "
            f"{'scaled' if self.scaled_ else 'not scaled'}: {', '.join(names) or 'none'}",
            f"Leave-one-out error rate {state.neighbours.rates.min():.4g} at k = {self.best_k_}",
        ]
        if state.test_rate is not None:
            lines.append(f"Test error rate {state.test_rate:.4g}")
        if filled := [
            f"{state.schema.names[position]} ({gaps})"
            for position, _, gaps in state.neighbours.spreads
            if gaps
        ]:
            lines.append(f"Missing numbers take the training median: {', '.join(filled)}")
        return "\n".join(lines)

    def _steps_text(self) -> str:
        def table(scaled: int) -> str:
            steps = self._history(bool(scaled)).itertuples(index=False)
            rows = [
                (step, action if action == "start" else f"{action} {name}", k, f"{rate:.4f}")
                for step, action, name, k, _, rate in steps
            ]
            return f"{'Scaled' if scaled else 'Raw'} search\n" + aligned(
                [("Step", "Move", "k", "Error rate"), *rows], left=2
            )

        return "\n\n".join(map(table, range(len(self._state.neighbours.searches))))

    def _details(self) -> list[str]:
        return [self._steps_text()]

    def plot(self, ax: "Axes | None" = None, *, kind: str = "k") -> "Axes":
        """The error by "k", with a line for each step; or the best error by "step"."""
        from .._plots.curves import plot_errors_by_k, plot_errors_by_step

        neighbours = self._state.neighbours
        if option("kind", kind, ("k", "step")) == "step":
            return plot_errors_by_step(self.history_, ax)
        return plot_errors_by_k(
            self.history_,
            self.k_vec_,
            [rates for _, rates in neighbours.searches[self.scaled_]],
            ax,
        )
