"""What the rule estimators share: weights, size and SQL; and what those with a rule list do."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Self

import pandas as pd

from .. import _core
from .._data.dataset import Dataset
from .._data.labels import class_code
from .._data.sources import Work
from .._export import text
from .._export.explain import explain_list
from .._export.sql import models as sql
from .._export.sql.dialect import Dialect
from .._learners.measuring import given_bound
from .._learners.rcar import RcarFit
from .._rules.rule_list import RuleList
from .._rules.rule_scores import RuleScores
from .._rules.rules import Rules
from .._runtime import Runtime
from .._types import Array, Label, MaxSize, Table
from .base import Classifier

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class RuleClassifier[R: RuleList | RcarFit](Classifier[R]):
    max_size: MaxSize
    weights_are: str

    def _learn(self, data: Dataset, runtime: Runtime) -> R:
        raise NotImplementedError

    def fit(self, X: Table, y: Table, sample_weight: Table = None) -> Self:
        """Fit the model.

        Args:
            X: A pandas, polars, Arrow or Dask table, a 2-D array, or a path or glob of files.
            y: One label for each row, or the name of the column of `X` that holds them.
            sample_weight: Likewise a weight for each row, or the name of their column.
        """
        data, bound = (
            self._labelled(X, y).with_weights(sample_weight, self.weights_are),
            given_bound(self.max_size),
        )

        def learn(runtime: Runtime) -> R:
            fit = self._learn(data, runtime)
            form = fit if isinstance(fit, RuleList) else fit.solution
            if form is not None and form.size > bound:
                raise _core.LimitError(
                    f"with these options the model has size {form.size}, past max_size={bound}; "
                    "raise that, or leave them at their defaults"
                )
            return fit

        return self._run(learn)

    @property
    def _form(self) -> RuleList | RuleScores:
        fit = self._fit
        return fit if isinstance(fit, RuleList) else fit.scores

    @property
    def rules_(self) -> Rules:
        return self._form.rules

    @property
    def size_(self) -> int:
        return self._form.size

    @property
    def feature_importances_(self) -> Array:
        return self._form.importances()

    def to_sql(
        self,
        dialect: str = "duckdb",
        probability_of: Label = None,
        *,
        table: str | Sequence[str] | None = None,
        keep: Sequence[str] = (),
    ) -> str:
        """SQL that gives what `predict` gives: one expression, or a whole SELECT.

        Args:
            dialect: "duckdb", "sqlite" or "postgres".
            probability_of: A class, to get its probability instead.
            table: A table's name, or its schema and name. The result is then a SELECT from it, of
                `prediction` and of `p_CLASS` for each class.
            keep: The table's columns to select ahead of those, such as its key.
        """
        if table is None:
            if keep:
                raise ValueError("keep needs a table to select from")
            code = (
                None
                if probability_of is None
                else class_code("probability_of", probability_of, self.classes_)
            )
            return sql.expression(Dialect(dialect), self._form, code)
        if probability_of is not None:
            raise ValueError("with a table every probability is selected; leave out probability_of")
        parts, kept = ([own] if isinstance(own, str) else own for own in (table, keep))
        return sql.select(Dialect(dialect), self._form, parts, kept)


class ListClassifier[L: RuleList](RuleClassifier[L]):
    @property
    def default_(self) -> Label:
        """The class given when no rule fires."""
        return self.classes_[self._fit.winners[-1]]

    @property
    def correct_instances_(self) -> int:
        return self._fit.correct

    @property
    def total_instances_(self) -> int:
        return round(self._fit.schema.class_counts.sum().item())

    def _explainer(self, of: int | None, top: int | None) -> Work[pd.DataFrame]:
        return partial(explain_list, self._fit, of=of)

    def _text(self) -> str:
        return text.list_text(self._fit)

    def _details(self) -> list[str]:
        return text.list_details(self._fit)

    def _html(self) -> str:
        return text.list_html(self._fit, type(self).__name__)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """A bar for each rule, of the training rows that it answers for, by class."""
        from .._export.plots.rules import plot_rule_bars

        return plot_rule_bars(self._fit, ax)
