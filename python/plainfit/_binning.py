"""The R-named functions that return a table: `bin`, `optbin` and `maxlevels`."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ._checks import abbreviated, flag, whole
from ._formula import split_table
from ._models.binner import Binner
from ._runtime import Runtime, running
from ._table.bins import SUPERVISED, UNSUPERVISED
from ._table.dataset import Dataset
from ._table.frames import Frame, as_frame, as_series, to_array
from ._table.sources import Stream, as_source, is_dask
from ._table.survey import LevelFacts, NumberFacts
from ._table.training import Training


def _binned(binner: Binner, data: Dataset, columns: Sequence[int]) -> Any:
    """Fits the binner, and bins these columns of the rows that took part."""
    with running(binner.n_jobs, "bin") as runtime:
        training = binner._survey(data, runtime)
        binner._fitted = binner._learn_from(training)
        source, kept_rows = data.source, training.row_filter()

        def recode(frame: Frame, runtime: Runtime) -> Any:
            return binner._recode(frame, runtime, kept_rows(frame, runtime), columns)

        return (
            source.map(source.names, recode, runtime)
            if isinstance(source, Stream)
            else recode(source, runtime)
        )


def _as_table(data: Any) -> tuple[Frame | Stream, Callable[[Any], Any]]:
    """A table or a single column as a table, and the way back."""
    if is_dask(data) and data.ndim == 1:
        return as_source(data.to_frame()), lambda table: table[table.columns[0]]
    if (frame := as_series(data)) is not None:
        if isinstance(frame.native, pd.Series):
            return frame, lambda table: table.iloc[:, 0].rename(frame.native.name)
        return frame, lambda table: table[frame.names[0]]
    if isinstance(data, np.ndarray | list | tuple | range) and (array := to_array(data)).ndim == 1:
        return as_frame(array[:, None]), lambda table: table[:, 0]
    return as_source(data), lambda table: table


def bin(
    data: Any,
    nbins: int = 5,
    labels: Sequence[str] | None = None,
    method: str = "length",
    na_omit: bool = True,
    *,
    n_jobs: int | None = None,
) -> Any:
    """Bin every numeric column, without looking at a target.

    Args:
        data: A table, a column or an array.
        nbins: The number of bins. A column with no more distinct values keeps a level for each.
        labels: Names for the bins, in place of `(a,b]`.
        method: Equal "length", equal "content", or k-means "clusters".
        na_omit: Drop incomplete rows, with a warning. Otherwise gaps get the level `<missing>`.
        n_jobs: Threads; None means every core.

    Returns:
        The same kind of object, binned.

    Examples:
        >>> import plainfit as pf
        >>> pf.bin([1, 2, 8, 9], nbins=2).tolist()
        ['(0.992,5]', '(0.992,5]', '(5,9.01]', '(5,9.01]']
    """
    method = abbreviated("method", method, UNSUPERVISED)
    if labels is not None and (isinstance(labels, str) or len(labels) != nbins):
        raise ValueError(f"labels must hold nbins={nbins} names, got {labels!r}")
    source, restore = _as_table(data)
    columns = range(len(source.names))
    binner = Binner(method, nbins=nbins, labels=labels, encode="labels", n_jobs=n_jobs)
    return restore(
        _binned(
            binner,
            Dataset(source, columns, follows_r=True, drops_incomplete=flag("na_omit", na_omit)),
            columns,
        )
    )


def optbin(
    x: Any,
    data: Any = None,
    method: str = "logreg",
    na_omit: bool = True,
    nbins: int | None = None,
    *,
    target: Hashable = None,
    n_jobs: int | None = None,
) -> Any:
    """Bin every numeric feature where the classes change.

    Args:
        x: A table whose last column is the target, or a formula such as "y ~ a + b".
        data: The table, if `x` is a formula. The result then has the target last.
        method: "logreg", "infogain" or "naive"; or any other method of `Binner`.
        na_omit: Drop incomplete rows, with a warning. Otherwise gaps get the level `<missing>`.
        nbins: For the methods that take a number of bins; by default one for each class.
        target: The name of the target, if it is not last. It is moved to the end.
        n_jobs: Threads; None means every core.

    Returns:
        The same kind of table, binned.
    """
    method = method if method in UNSUPERVISED else abbreviated("method", method, SUPERVISED)
    split = split_table(x, data, target, drops_incomplete=flag("na_omit", na_omit))
    assert isinstance(split.target, int)
    if nbins is None and method in UNSUPERVISED:
        with running(n_jobs, "bin") as runtime:
            nbins = max(
                len(Training(split, runtime, keeps_identifiers=True, quiet=True).classes), 2
            )
    return _binned(
        Binner(method, nbins=nbins, encode="labels", n_jobs=n_jobs),
        split,
        [*split.features, split.target],
    )


def maxlevels(
    data: Any, maxlevels: int = 20, na_omit: bool = True, *, n_jobs: int | None = None
) -> Any:
    """Drop the categorical columns that have too many levels, such as names and identifiers.

    Args:
        data: A table.
        maxlevels: The most levels that a column may have.
        na_omit: Drop incomplete rows first, with a warning. Otherwise gaps count as a level.
        n_jobs: Threads; None means every core.

    Returns:
        The same kind of table.
    """
    most = whole("maxlevels", maxlevels, 1)
    source = as_source(data)
    whole_table = Dataset(
        source, range(len(source.names)), follows_r=True, drops_incomplete=flag("na_omit", na_omit)
    )
    with running(n_jobs, "maxlevels") as runtime:
        training = Training(whole_table, runtime, keep_codes=False, keeps_identifiers=True)
        kept_rows = training.row_filter()
        columns = [
            position
            for position, facts in enumerate(training.survey.columns)
            if isinstance(facts, NumberFacts)
            or (isinstance(facts, LevelFacts) and facts.counts.any(axis=1).sum() <= most)
        ]

        def select(frame: Frame, runtime: Runtime) -> Any:
            return frame.rebuild(columns, {}, kept_rows(frame, runtime))

        return (
            source.map(source.names, select, runtime)
            if isinstance(source, Stream)
            else select(source, runtime)
        )
