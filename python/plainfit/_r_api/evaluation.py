"""Predictions against the truth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc, betaincinv

from .._checks import warn
from .._data.columns import NO_CUTS, Categorical, LevelCodes
from .._data.dask import is_dask
from .._data.frames import Frame, as_column, as_frame, as_series, to_array
from .._data.labels import checked_labels, count_classes, label_request, to_labels
from .._data.values import MISSING_LABEL, sort_levels
from .._export.report import Report, aligned, p_value_text, with_margins
from .._runtime import running
from .._types import Table


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A confusion matrix and the figures that follow from it. It prints as a report.

    Attributes:
        conf_matrix: A frame of counts, with predictions in rows and actual classes in columns.
        zero_print: What a count of zero prints as.
    """

    conf_matrix: pd.DataFrame
    zero_print: str = "0"

    @property
    def correct_instances(self) -> int:
        return int(np.trace(self.conf_matrix.to_numpy()))

    @property
    def total_instances(self) -> int:
        return int(self.conf_matrix.to_numpy().sum())

    @property
    def accuracy(self) -> float:
        return self.correct_instances / self.total_instances

    @property
    def error_rate(self) -> float:
        return (self.total_instances - self.correct_instances) / self.total_instances

    @property
    def accuracy_interval(self) -> tuple[float, float]:
        """Clopper and Pearson's exact 95% interval."""
        right, wrong = self.correct_instances, self.total_instances - self.correct_instances
        low = float(betaincinv(right, wrong + 1, 0.025)) if right else 0.0
        return low, float(betaincinv(right + 1, wrong, 0.975)) if wrong else 1.0

    def _share_of(self, totals: pd.Series, name: str) -> pd.Series:
        classes = self.conf_matrix.columns
        right = pd.Series(np.diag(self.conf_matrix), classes.rename("class"), name=name)
        return right / totals.iloc[: len(classes)].to_numpy()

    @property
    def recall(self) -> pd.Series:
        """For each class, the share of its rows that were given it."""
        return self._share_of(self.conf_matrix.sum(), "recall")

    @property
    def precision(self) -> pd.Series:
        """For each class, the share of the rows given it that have it; missing if none was."""
        return self._share_of(self.conf_matrix.sum(axis=1), "precision")

    @property
    def _commonest(self) -> int:
        return int(self.conf_matrix.sum().max())

    @property
    def error_reduction(self) -> float:
        """The share of errors saved against always guessing the commonest class."""
        base_errors = self.total_instances - self._commonest
        return (
            (self.correct_instances - self._commonest) / base_errors
            if base_errors
            else float("nan")
        )

    @property
    def p_value(self) -> float:
        """The one-sided binomial test of being right more often than that guess."""
        return float(
            bdtrc(
                self.correct_instances - 1,
                self.total_instances,
                self._commonest / self.total_instances,
            )
        )

    def summary(self) -> Report:
        matrix, total = self.conf_matrix, self.total_instances
        labels = (
            f"{matrix.index.name} \\ {matrix.columns.name}",
            list(matrix.index),
            list(matrix.columns),
        )
        zero = None if self.zero_print == "0" else self.zero_print
        by_class = [
            (label, f"{recall:.4f}", f"{precision:.4f}")
            for label, recall, precision in zip(matrix.columns, self.recall, self.precision)
        ]
        low, high = self.accuracy_interval
        absolute = with_margins(*labels, matrix.to_numpy(), zero=zero)
        relative = with_margins(*labels, matrix.to_numpy() / total, "{:.2f}", zero=zero)
        return Report(
            f"Confusion matrix (absolute):\n{absolute}\n\n"
            f"Confusion matrix (relative):\n{relative}\n\n"
            f"{aligned([('Class', 'Recall', 'Precision'), *by_class])}\n\n"
            f"Accuracy: {self.accuracy:.4g} ({self.correct_instances}/{total})\n"
            f"95% interval for accuracy: {low:.4g} to {high:.4g}\n"
            f"Error rate: {self.error_rate:.4g} ({total - self.correct_instances}/{total})\n"
            f"Error rate reduction (vs. base rate): {self.error_reduction:.4g} "
            f"({p_value_text(self.p_value)})"
        )

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def _last_column(data: Table) -> Frame:
    data = data.compute() if is_dask(data) else data
    is_table = as_series(data) is None and (hasattr(data, "columns") or to_array(data).ndim == 2)
    return as_frame(data) if is_table else as_column("labels", data)


def eval_model(
    prediction: Table,
    actual: Table,
    dimnames: Sequence[str] = ("Prediction", "Actual"),
    zero_print: str = "0",
) -> Evaluation:
    """Compare predictions with the truth.

    Args:
        prediction: Labels. A missing one counts as an error.
        actual: Labels, or a table whose last column holds them. Rows without one are dropped.
        dimnames: The titles of the matrix's rows and columns.
        zero_print: What a count of zero prints as.

    Examples:
        >>> import plainfit as pf
        >>> pf.eval_model(["a", "b", "b", "b"], ["a", "a", "b", "b"]).accuracy
        0.75
    """
    if isinstance(dimnames, str) or len(dimnames) != 2:
        raise ValueError(f"dimnames must hold two titles, got {dimnames!r}")
    frames = {"prediction": _last_column(prediction), "actual": _last_column(actual)}
    rows, others = (frame.rows for frame in frames.values())
    if rows != others:
        raise ValueError(f"prediction has {rows} rows but actual has {others}")
    with running(None, "eval_model") as runtime:
        predicted, true = (
            checked_labels(frame.read(len(frame.names) - 1, label_request(name, runtime)), name)
            for name, frame in frames.items()
        )
        classes = sort_levels({*predicted.levels, *true.levels}) or [None]
        codes = LevelCodes(to_labels(predicted, classes, runtime).codes, len(classes))
        counts = count_classes(runtime, [codes], [NO_CUTS], to_labels(true, classes, runtime))[
            0
        ].astype(np.int64)
    if not counts.any():
        raise ValueError("actual holds no label to compare with")
    if dropped := rows - int(counts.sum()):
        warn(
            f"{dropped} instance(s) removed due to a missing actual label; R would count them as "
            "wrong"
        )
    if counts[:-1].any() and not np.trace(counts) and _kinds(predicted) != _kinds(true):
        raise ValueError(
            f"prediction and actual hold different kinds of label, such as {predicted.levels[0]!r} "
            f"and {true.levels[0]!r}"
        )
    used = np.flatnonzero(counts[:-1].any(axis=1) | counts.any(axis=0))
    shown = np.append(used, len(classes)) if counts[-1].any() else used
    labels = [*classes, MISSING_LABEL]
    index, columns = (
        pd.Index([labels[at] for at in places], name=name)
        for places, name in zip((shown, used), dimnames)
    )
    return Evaluation(pd.DataFrame(counts[np.ix_(shown, used)], index, columns), str(zero_print))


def _kinds(labels: Categorical) -> set[bool]:
    return {isinstance(label, str) for label in labels.levels}
