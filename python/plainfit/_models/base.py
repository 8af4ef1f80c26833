"""What every estimator shares: its fitted state, the matching of new tables, and files."""

import os
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, Generic, Protocol, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from .._checks import UNLIMITED, find_column
from .._report import Report
from .._runtime import Runtime, running
from .._table.blocks import Block
from .._table.columns import Array
from .._table.dataset import Dataset
from .._table.features import Feature
from .._table.frames import Frame
from .._table.sources import DaskStream, Stream, as_source
from .._table.training import Schema

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The most that a probability moves to make the predicted class the likeliest.
NUDGE = 1e-7


class State(Protocol):
    @property
    def schema(self) -> Schema: ...


S = TypeVar("S", bound=State)


class Estimator(BaseEstimator, Generic[S]):
    """All that a fit learns is one immutable record. The fitted attributes are views of it."""

    n_jobs: int | None

    @property
    def _state(self) -> S:
        if "_fitted" not in vars(self):
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )
        return vars(self)["_fitted"]

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _learn(self, data: Dataset, runtime: Runtime) -> S:
        raise NotImplementedError

    def _used_features(self) -> Sequence[Feature]:
        raise NotImplementedError

    def _fit(self, data: Dataset, **extras: Any) -> Self:
        with running(self.n_jobs, type(self).__name__) as runtime:
            self._fitted = self._learn(data, runtime, **extras)
        return self

    @property
    def n_features_in_(self) -> int:
        return len(self._state.schema.names)

    @property
    def feature_names_in_(self) -> Array:
        schema = self._state.schema
        if not (schema.is_named and all(isinstance(name, str) for name in schema.names)):
            raise AttributeError(
                "feature_names_in_ exists only after a fit on columns named by strings"
            )
        return np.array(schema.names, object)

    def _feature_names_out(self, input_features: Any) -> Array:
        names = np.array([str(name) for name in self._state.schema.names], object)
        if input_features is None:
            return names
        given = np.asarray(input_features, object)
        if len(given) != len(names):
            raise ValueError(
                f"input_features should have length equal to number of features ({len(names)}), "
                f"got {len(given)}"
            )
        if hasattr(self, "feature_names_in_") and (given != names).any():
            raise ValueError("input_features is not equal to feature_names_in_")
        return given

    def _locate(self, source: Frame | Stream) -> dict[int, int]:
        """Where each used feature stands in a new table: by name in frames, else by position."""
        schema, features = self._state.schema, self._used_features()
        if source.is_named and (schema.is_named or set(source.names) <= set(schema.names)):
            places = {name: place for place, name in enumerate(source.names)}
            return {
                f.position: places[f.name]
                if f.name in places
                else find_column(f.name, source.names)
                for f in features
            }
        if len(source.names) != len(schema.names):
            raise ValueError(
                f"X has {len(source.names)} features, but {type(self).__name__} is expecting "
                f"{len(schema.names)} features as input."
            )
        return {feature.position: feature.position for feature in features}

    def _block(self, frame: Frame, runtime: Runtime) -> Block:
        return Block(frame, self._locate(frame), runtime, UNLIMITED)

    def _needed(self, source: Stream) -> list[Hashable]:
        """The columns to read from a stream."""
        places = self._locate(source)
        source.expect({source.names[places[f.position]]: f for f in self._used_features()})
        if not self._state.schema.is_named:
            return source.names
        return [source.names[place] for place in sorted(places.values()) or [0]]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, which `plainfit.load` reads. A failure changes no file."""
        from .._storage import save

        save(self, path)


class Classifier(ClassifierMixin, Estimator[S]):
    def fit(self, X: Any, y: Any) -> Self:
        """Fit the model.

        Args:
            X: A pandas, polars, Arrow or Dask table, a 2-D array, or a path or glob of files.
            y: One label for each row, or the name of the column of `X` that holds them.
        """
        return self._fit(self._labelled(X, y))

    def _labelled(self, X: Any, y: Any) -> Dataset:
        data = Dataset.of(X, y)
        if data.target is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        return data

    @property
    def classes_(self) -> Array:
        return self._state.schema.classes

    @property
    def target_(self) -> Hashable:
        return self._state.schema.target

    def _predict(self, block: Block) -> Array:
        raise NotImplementedError

    def _predict_proba(self, block: Block) -> Array:
        raise NotImplementedError

    def _explain(self, block: Block) -> pd.DataFrame:
        raise NotImplementedError

    def _apply(self, X: Any, work: Callable[[Block], Any]) -> Any:
        """`work` on each block of rows: lazily for Dask, and joined for files."""
        self._used_features()
        source = as_source(X)

        def on_frame(frame: Frame, runtime: Runtime) -> Any:
            result = work(self._block(frame, runtime))
            if isinstance(frame.native, pd.DataFrame) and isinstance(result, pd.DataFrame):
                result.index = frame.native.index
            return result

        def on_partition(frame: Frame, runtime: Runtime) -> Any:
            result, index = on_frame(frame, runtime), frame.native.index
            if isinstance(result, pd.DataFrame):
                return result
            return (
                pd.Series(result, index, result.dtype, name)
                if result.ndim == 1
                else pd.DataFrame(result, index, classes)
            )

        name = self.target_
        classes = self.classes_
        is_dask = isinstance(source, DaskStream)
        with running(self.n_jobs, "predict") as runtime:
            if not isinstance(source, Stream):
                return on_frame(source, runtime)
            if is_dask:
                return source.map(self._needed(source), on_partition, runtime)
            parts = source.fold(
                self._needed(source), lambda *block: [on_frame(*block)], list.__add__, runtime
            )
        return (
            pd.concat(parts, ignore_index=True)
            if isinstance(parts[0], pd.DataFrame)
            else np.concatenate(parts)
        )

    def predict(self, X: Any) -> Any:
        """The class of each row, as an array of the training labels; lazy for a Dask frame.

        Frames are matched by column name, and need only the columns that the model uses.
        """
        return self._apply(X, self._predict)

    def predict_proba(self, X: Any) -> Any:
        """Probabilities of shape (rows, classes), in the order of `classes_`."""
        return self._apply(X, self._predict_proba)

    def explain(self, X: Any) -> pd.DataFrame:
        """For each row: the `prediction`, its `probability`, and an `explanation` in words."""
        return self._apply(X, self._explain)

    def _text(self) -> str:
        raise NotImplementedError

    def _details(self) -> list[str]:
        return []

    def summary(self) -> Report:
        """The model with its training figures, as text."""
        return Report("\n\n".join([self._text(), *self._details()]))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the model with matplotlib, and return the axes."""
        raise NotImplementedError

    def __str__(self) -> str:
        return self._text() if self.__sklearn_is_fitted__() else repr(self)

    def _html(self) -> str:
        return self.summary()._repr_html_()

    @property
    def _repr_html_(self) -> Callable[[], str]:
        return self._html if self.__sklearn_is_fitted__() else super()._repr_html_

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**options)
        return {"text/plain": str(self), "text/html": self._html()}


def favour(masses: Array, winners: Array) -> Array:
    """Shares of `masses` in each row, in which the row's winner is strictly the likeliest."""
    rows = np.arange(len(masses))
    shares = masses.astype(np.float64)
    top = shares.max(axis=1, initial=np.finfo(float).tiny)
    shares[rows, winners] = 0
    is_tied = shares.max(axis=1, initial=0) >= top * (1 - NUDGE / 2)
    shares[rows, winners] = np.where(is_tied, top * (1 + NUDGE), top)
    return shares / shares.sum(axis=1, keepdims=True)
