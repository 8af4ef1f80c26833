"""What every estimator shares: its fitted form, the matching of new tables, and files."""

import copy
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from .._binning.binned import BinnerFit
from .._checks import find_column, number, whole
from .._data.blocks import Block
from .._data.dask import is_dask
from .._data.dataset import Dataset, as_source
from .._data.features import Feature
from .._data.frames import as_frame
from .._data.labels import by_class, class_code, plain_labels
from .._data.sources import Columns, Headings, Source, Work
from .._export.report import Report
from .._learners.neighbours import NeighboursFit
from .._learners.rcar import RcarFit
from .._rules.decision import Decision
from .._rules.rule_list import RuleList
from .._runtime import Runtime, running
from .._types import Array, Foreign, Label, Table, Unchecked

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def on_new_rows[T](work: Work[T]) -> Work[T]:
    def marked(block: Block) -> T:
        block.is_new = True
        return work(block)

    return marked


def output_library(transformer: object) -> str | None:
    """The library whose frames `set_output` has asked for, if any."""
    own = getattr(transformer, "_sklearn_output_config", {})
    library = own.get("transform", get_config()["transform_output"])
    return None if library == "default" else library


def for_output(table: Table, library: str | None) -> Table:
    """scikit-learn can make a frame only of an array, or of a pandas or polars frame."""
    if library is None or isinstance(table, np.ndarray | pd.DataFrame):
        return table
    if is_dask(table):
        return table.compute()
    frame = nw.from_native(as_frame(table).native, eager_only=True)
    return frame.to_pandas() if library == "pandas" else frame.to_polars()


class Estimator[F: RuleList | RcarFit | NeighboursFit | BinnerFit](BaseEstimator):
    """All that a fit learns is one immutable form, which needs no parameter to predict. The fitted
    attributes are views of it."""

    n_jobs: int | None

    @property
    def _fit(self) -> F:
        if "_fitted" not in vars(self):
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )
        return vars(self)["_fitted"]

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

    def __sklearn_tags__(self) -> Foreign:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _with(self, fit: F) -> Self:
        other = copy.copy(self)
        other._fitted = fit
        return other

    @property
    def n_features_in_(self) -> int:
        return len(self._fit.schema.names)

    @property
    def feature_names_in_(self) -> Array:
        schema = self._fit.schema
        if not (schema.is_named and all(isinstance(name, str) for name in schema.names)):
            raise AttributeError(
                "feature_names_in_ exists only after a fit on columns named by strings"
            )
        return np.array(schema.names, object)

    def _feature_names_out(self, input_features: Table) -> Array:
        names = np.array([str(name) for name in self._fit.schema.names], object)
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

    def _used_features(self) -> Sequence[Feature]:
        return self._fit.features

    def _open(self, X: Table) -> tuple[Source, Columns]:
        """A new table, and where each used feature stands: by name in frames, else by position."""
        features, schema, source = self._used_features(), self._fit.schema, as_source(X)
        if source.is_named and (schema.is_named or set(source.names) <= set(schema.names)):
            places = {name: place for place, name in enumerate(source.names)}
            columns = {
                own.position: places[own.name]
                if own.name in places
                else find_column(own.name, source.names)
                for own in features
            }
        elif len(source.names) == len(schema.names):
            columns = {feature.position: feature.position for feature in features}
        else:
            raise ValueError(
                f"X has {len(source.names)} features, but {type(self).__name__} is expecting "
                f"{len(schema.names)} features as input."
            )
        texts = (
            source.names[columns[own.position]]
            for own in features
            if own.levels and own.reading.is_text
        )
        return source.keeping_text(texts), columns

    def save(self, path: str | os.PathLike[str], *, full: bool = False) -> None:
        """Write the model as JSON, which `plainfit.load` reads. A failure changes no file.

        Args:
            path: The file.
            full: Also keep what the model does not show: all the levels of its columns, and
                RCAR's mined rules and path.
        """
        from .._export import model_file

        kind = next(own for own in type(self).__mro__ if own.__module__.startswith(__package__))
        values = {name: getattr(self, name) for name in kind._get_param_names()}  # type: ignore[attr-defined]
        # Objects that only served the fit are left out: a source tree, a random generator.
        parameters = {
            name: None if name == "tree" or isinstance(value, np.random.RandomState) else value
            for name, value in values.items()
        }
        model_file.save(model_file.Saved(kind.__name__, parameters, self._fit), path, full=full)


def _cut_off(threshold: float, classes: Array) -> Decision:
    if len(classes) != 2:
        raise ValueError(f"a threshold needs two classes, but there are {len(classes)}; use costs")
    return Decision(threshold=number("threshold", threshold, 0, 1))


class Classifier[C: RuleList | RcarFit | NeighboursFit](ClassifierMixin, Estimator[C]):
    costs: Unchecked
    #: That of the model that this is a clone of, until it is fitted.
    _inherited_threshold: float | None = None

    @property
    def _threshold(self) -> float | None:
        is_fitted = self.__sklearn_is_fitted__()
        return self._fit.decision.threshold if is_fitted else self._inherited_threshold

    def __sklearn_clone__(self) -> Self:
        other = super().__sklearn_clone__()
        if self._threshold is not None:
            other._inherited_threshold = self._threshold
        return other

    def _labelled(self, X: Table, y: Table) -> Dataset:
        data = Dataset.of(X, y)
        if data.target is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        return data

    def _run(self, learn: Callable[[Runtime], C]) -> Self:
        if not (self.costs is None or hasattr(self.costs, "items")):
            raise ValueError(f"costs must be None or a dict by class, got {self.costs!r}")
        with running(self.n_jobs, type(self).__name__) as runtime:
            fit = learn(runtime)
        if self.costs is not None:
            fit = replace(
                fit,
                decision=Decision(
                    by_class("costs", dict(self.costs), plain_labels(fit.schema.classes))
                ),
            )
        elif self._threshold is not None and len(fit.schema.classes) > 1:
            fit = replace(fit, decision=_cut_off(self._threshold, fit.schema.classes))
        self._fitted = fit
        return self

    @property
    def classes_(self) -> Array:
        return self._fit.schema.classes

    @property
    def target_(self) -> Label:
        return self._fit.schema.target

    def with_threshold(self, threshold: float) -> Self:
        """A copy that predicts the second of two classes where its probability is above this.

        It takes the place of any `costs`, and outlasts a clone or a new fit.
        """
        other = self._with(replace(self._fit, decision=_cut_off(threshold, self.classes_)))
        other.costs = None
        return other

    def _apply(self, X: Table, work: Work[Array | pd.DataFrame]) -> Table:
        """`work` must hold the fitted form, not this estimator: it may run after another fit."""
        source, columns = self._open(X)
        with running(self.n_jobs, "predict") as runtime:
            return source.map_rows(
                columns, on_new_rows(work), runtime, Headings(self.target_, self.classes_)
            )

    def predict(self, X: Table) -> Table:
        """The class of each row, as an array of the training labels; lazy for a Dask frame.

        Frames are matched by column name, and need only the columns that the model uses.
        """
        return self._apply(X, self._fit.predict)

    def predict_proba(self, X: Table) -> Table:
        """Probabilities of shape (rows, classes), in the order of `classes_`."""
        return self._apply(X, self._fit.predict_proba)

    def score(self, X: Table, y: Table, sample_weight: Table = None) -> float:
        """The accuracy on some rows. For a frame, `y` may name its column, as in `fit`."""
        if isinstance(y, str) and (frame := as_frame(X)).is_named:
            y = nw.from_native(X)[frame.names[find_column(y, frame.names)]].to_numpy()
        return super().score(X, y, sample_weight)

    def _explainer(self, of: int | None, top: int | None) -> Work[pd.DataFrame]:
        raise NotImplementedError

    def explain(self, X: Table, *, of: Label = None, top: int | None = None) -> pd.DataFrame:
        """For each row: the `prediction`, its `probability`, and an `explanation` in words.

        Args:
            X: The rows.
            of: A class, to get its probability in place of the prediction's.
            top: Where several rules fire, keeps so many: those that push most towards that class.
        """
        code = None if of is None else class_code("of", of, self.classes_)
        return self._apply(X, self._explainer(code, None if top is None else whole("top", top, 1)))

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

    def _repr_mimebundle_(self, **options: object) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**options)
        return {"text/plain": str(self), "text/html": self._html()}
