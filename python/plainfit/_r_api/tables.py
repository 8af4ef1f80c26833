"""The R-named functions that return a table: `bin`, `optbin` and `maxlevels`."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from .._binning.binned import fit_binner
from .._binning.settings import SUPERVISED, UNSUPERVISED, Binning
from .._checks import abbreviated, flag, whole
from .._data.blocks import Block
from .._data.dask import is_dask
from .._data.dataset import Dataset, as_source
from .._data.frames import as_series, to_array
from .._data.labels import TARGET
from .._data.profile import LevelFacts, NumberFacts
from .._data.sources import Source
from .._data.training import Training, profile_table, warn_of_dropped_rows
from .._runtime import running
from .._types import Array, Label, Table
from .formula import by_position, split_table


def _kept_rows(training: Training) -> Callable[[Block], Array | None]:
    """Warns if rows are dropped. The function lists a block's other rows."""
    warn_of_dropped_rows(training)
    if training.profile.class_rows.sum() == training.profile.rows:
        return lambda block: None
    read = training.labeller()
    return lambda block: np.flatnonzero(read(block).takes_part)


def _binned(
    data: Dataset, binning: Binning, labels: Sequence[str] | None, n_jobs: int | None
) -> Table:
    """The features and then the target, for the rows that took part."""
    with running(n_jobs, "bin") as runtime:
        training = profile_table(data, runtime, max_values=binning.max_values, keep_codes=False)
        rows_of, fit = _kept_rows(training), fit_binner(training, binning, labels, "labels")
        keys = [*range(len(data.features)), *[TARGET] * (data.target is not None)]
        return data.source.map_tables(
            data.columns(), lambda block: fit.transform(block, keys, rows_of(block)), runtime
        )


def _as_table(data: Table) -> tuple[Source, Callable[[Table], Table]]:
    """A table or a single column as a table, and the way back."""
    if is_dask(data) and data.ndim == 1:
        return as_source(data.to_frame()), lambda table: table[table.columns[0]]
    if (frame := as_series(data)) is not None:
        if isinstance(frame.native, pd.Series):
            return as_source(frame), lambda table: table.iloc[:, 0].rename(frame.native.name)
        return as_source(frame), lambda table: table[frame.names[0]]
    if isinstance(data, np.ndarray | list | tuple | range) and (array := to_array(data)).ndim == 1:
        return as_source(array[:, None]), lambda table: table[:, 0]
    return as_source(data), lambda table: table


def bin(
    data: Table,
    nbins: int = 5,
    labels: Sequence[str] | None = None,
    method: str = "length",
    na_omit: bool = True,
    *,
    n_jobs: int | None = None,
) -> Table:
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
    table = Dataset(source, range(len(source.names)), drops_incomplete=flag("na_omit", na_omit))
    return restore(_binned(table, Binning.checked("method", method, nbins), labels, n_jobs))


def optbin(
    x: Table = None,
    data: Table = None,
    method: str = "logreg",
    na_omit: bool = True,
    nbins: int | None = None,
    *,
    formula: str | None = None,
    target: Label = None,
    n_jobs: int | None = None,
) -> Table:
    """Bin every numeric feature where the classes change.

    Args:
        x: A table whose last column is the target, or a formula such as "y ~ a + b".
        data: The table, if `x` is a formula; the result then has the target last. Otherwise, as in
            R, the options may start here.
        method: "logreg", "infogain" or "naive"; or any other method of `Binner`.
        na_omit: Drop incomplete rows, with a warning. Otherwise gaps get the level `<missing>`.
        nbins: For the methods that take a number of bins; by default one for each class.
        formula: In place of `x`.
        target: The name of the target, if it is not last. It is moved to the end.
        n_jobs: Threads; None means every core.

    Returns:
        The same kind of table, binned.
    """
    x, data, method, na_omit = by_position(x, formula, data, (method, "logreg"), (na_omit, True))
    method = method if method in UNSUPERVISED else abbreviated("method", method, SUPERVISED)
    split = split_table(x, data, target, drops_incomplete=flag("na_omit", na_omit))
    split = (
        split if na_omit else replace(split, unlike_r="; R would keep them, with na.omit = FALSE")
    )
    binning = Binning.checked("method", method, nbins)
    return _binned(split, binning._replace(bins=None) if nbins is None else binning, None, n_jobs)


def maxlevels(
    data: Table, maxlevels: int = 20, na_omit: bool = True, *, n_jobs: int | None = None
) -> Table:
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
    table = Dataset(
        source,
        range(len(source.names)),
        drops_incomplete=flag("na_omit", na_omit),
        unlike_r="; R would keep them, as na_omit=False does",
    )
    with running(n_jobs, "maxlevels") as runtime:
        training = profile_table(table, runtime, keep_codes=False)
        rows_of = _kept_rows(training)
        keys = [
            key
            for key, facts in enumerate(training.profile.columns)
            if isinstance(facts, NumberFacts)
            or (isinstance(facts, LevelFacts) and facts.counts.any(axis=1).sum() <= most)
        ]

        def select(block: Block) -> Table:
            return block.frames[0].rebuild(list(map(block.position, keys)), {}, rows_of(block))

        return source.map_tables(table.columns(), select, runtime)
