"""Predictions against the truth."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from . import _core
from ._checks import warn
from ._report import Report, p_value_text, with_margins
from ._runtime import running
from ._table.columns import Categorical
from ._table.features import NO_CUTS
from ._table.frames import Frame, as_frame, as_series, to_array
from ._table.sources import is_dask
from ._table.target import as_target, read_labels, to_labels
from ._table.values import MISSING_LABEL, sort_levels


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A confusion matrix and the figures that follow from it. It prints as a report.

    Attributes:
        conf_matrix: A frame of counts, with predictions in rows and actual classes in columns.
    """

    conf_matrix: pd.DataFrame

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
        labels = "Prediction \\ Actual", list(matrix.index), list(matrix.columns)
        return Report(
            f"Confusion matrix (absolute):\n{with_margins(*labels, matrix.to_numpy())}\n\n"
            f"Confusion matrix (relative):\n"
            f"{with_margins(*labels, matrix.to_numpy() / total, '{:.2f}')}\n\n"
            f"Accuracy: {self.accuracy:.4g} ({self.correct_instances}/{total})\n"
            f"Error rate: {self.error_rate:.4g} ({total - self.correct_instances}/{total})\n"
            f"Error rate reduction (vs. base rate): {self.error_reduction:.4g} "
            f"({p_value_text(self.p_value)})"
        )

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def _last_column(data: Any) -> Frame:
    data = data.compute() if is_dask(data) else data
    is_table = as_series(data) is None and (hasattr(data, "columns") or to_array(data).ndim == 2)
    return as_frame(data) if is_table else as_target(data)[0]


def eval_model(prediction: Any, actual: Any) -> Evaluation:
    """Compare predictions with the truth.

    Args:
        prediction: Labels. A missing one counts as an error.
        actual: Labels, or a table whose last column holds them. Rows without one are dropped.

    Examples:
        >>> import plainfit as pf
        >>> pf.eval_model(["a", "b", "b", "b"], ["a", "a", "b", "b"]).accuracy
        0.75
    """
    frames = {"prediction": _last_column(prediction), "actual": _last_column(actual)}
    rows, others = (frame.rows for frame in frames.values())
    if rows != others:
        raise ValueError(f"prediction has {rows} rows but actual has {others}")
    with running(None, "eval_model") as runtime:
        predicted, true = (
            read_labels(frame, len(frame.names) - 1, name, runtime)
            for name, frame in frames.items()
        )
        classes = sort_levels({*predicted.levels, *true.levels}) or [None]
        codes = Categorical(to_labels(predicted, classes, runtime).codes, classes)
        (table,) = _core.count_classes(
            runtime, [codes.native], [NO_CUTS], to_labels(true, classes, runtime)
        )
    counts = table.reshape(-1, len(classes)).astype(np.int64)
    if not counts.any():
        raise ValueError("actual holds no label to compare with")
    if dropped := rows - int(counts.sum()):
        warn(f"{dropped} instance(s) removed due to a missing actual label")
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
        for places, name in ((shown, "Prediction"), (used, "Actual"))
    )
    return Evaluation(pd.DataFrame(counts[np.ix_(shown, used)], index, columns))


def _kinds(labels: Categorical) -> set[bool]:
    return {isinstance(label, str) for label in labels.levels}
