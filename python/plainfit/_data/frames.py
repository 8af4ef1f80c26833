"""One view of every kind of table in memory, and the way back to the caller's kind."""

import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import narwhals as nw
import numpy as np
import pandas as pd

from .._checks import listed, warn
from .._types import Array, Foreign, Label, Table
from .columns import Column, Request, from_arrow, from_numpy, from_pandas


class Recoded(NamedTuple):
    """A new column: signed codes into `labels`, or into nothing if they are bin numbers."""

    codes: Array
    labels: Sequence[str] | None


def distinct_names(names: Sequence[Label]) -> list[Label]:
    if len(set(names)) < len(names):
        twice = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"the table has duplicate column names: {listed(twice)}")
    return list(names)


class Frame(ABC):
    """Columns are converted only when they are read. The caller's table is never changed."""

    #: Whether columns are matched by name, rather than by position.
    is_named = True

    def __init__(self, native: Table, names: Sequence[Label], rows: int) -> None:
        self.native = native
        self.names = distinct_names(names)
        self.rows = rows

    @abstractmethod
    def read(self, position: int, request: Request) -> Column: ...

    @abstractmethod
    def rebuild(
        self, positions: Sequence[int], changed: Mapping[int, Recoded], rows: Array | None
    ) -> Table:
        """The caller's kind of table, with these columns, and these rows or else all."""

    def take(self, rows: Array) -> Frame:
        return as_frame(self.rebuild(range(len(self.names)), {}, rows))

    def followed_by(self, others: Sequence[Self]) -> Frame:
        natives = [nw.from_native(frame.native, eager_only=True) for frame in [self, *others]]
        return as_frame(nw.concat(natives).to_native())


class PandasFrame(Frame):
    def __init__(self, native: pd.DataFrame) -> None:
        super().__init__(native, native.columns.tolist(), len(native))

    def read(self, position: int, request: Request) -> Column:
        name = self.names[position]
        is_plain = type(name) is str and not isinstance(self.native.columns, pd.MultiIndex)
        return from_pandas(
            self.native[name] if is_plain else self.native.iloc[:, position], request
        )

    def rebuild(
        self, positions: Sequence[int], changed: Mapping[int, Recoded], rows: Array | None
    ) -> Table:
        def column(position: int) -> Foreign:
            if position not in changed:
                values = self.native.iloc[:, position].array
                return values.copy() if rows is None else values.take(rows)
            codes, labels = changed[position]
            codes = codes if rows is None else codes.take(rows)
            return (
                codes
                if labels is None
                else pd.Categorical.from_codes(codes, labels, validate=False)
            )

        index = self.native.index if rows is None else self.native.index.take(rows)
        table = pd.DataFrame(dict(enumerate(map(column, positions))), index=index, copy=False)
        table.columns = self.native.columns[list(positions)]
        return table

    def followed_by(self, others: Sequence[Self]) -> Frame:
        # An empty partition's types are only Dask's guess.
        natives = [frame.native for frame in [self, *others] if frame.rows]
        return PandasFrame(pd.concat(natives or [self.native]))


class SeriesFrame(Frame):
    def __init__(self, native: pd.Series) -> None:
        super().__init__(native, [native.name], len(native))

    def read(self, position: int, request: Request) -> Column:
        return from_pandas(self.native, request)

    def rebuild(
        self, positions: Sequence[int], changed: Mapping[int, Recoded], rows: Array | None
    ) -> Table:
        return PandasFrame(self.native.to_frame(self.native.name)).rebuild(positions, changed, rows)


class ArrowFrame(Frame):
    """A polars frame or a pyarrow table."""

    def __init__(self, frame: nw.DataFrame[Foreign]) -> None:
        super().__init__(frame.to_native(), frame.columns, len(frame))
        self._frame = frame
        self._library = nw.get_native_namespace(frame)
        self._is_polars = frame.implementation.is_polars()

    def read(self, position: int, request: Request) -> Column:
        return from_arrow(self._frame.get_column(str(self.names[position])), request)

    def _categories(self, codes: Array, labels: Sequence[str] | None) -> Foreign:
        library = self._library
        if labels is None:
            return library.Series(codes) if self._is_polars else library.array(codes)
        if self._is_polars:
            return library.Series(labels, dtype=library.Enum(labels)).gather(codes)
        return library.DictionaryArray.from_arrays(codes, library.array(labels, library.string()))

    def _rows_of(self, values: Foreign, rows: Array) -> Foreign:
        if self._is_polars:
            return values.gather(rows)
        if values.type == self._library.string_view():
            # Arrow cannot take rows of string views.
            values = values.cast("large_string")
        return values.take(rows)

    def rebuild(
        self, positions: Sequence[int], changed: Mapping[int, Recoded], rows: Array | None
    ) -> Table:
        def column(position: int) -> Foreign:
            if position not in changed:
                values = self.native[self.names[position]]
                return values if rows is None else self._rows_of(values, rows)
            codes, labels = changed[position]
            return self._categories(codes if rows is None else codes[rows], labels)

        columns = {self.names[position]: column(position) for position in positions}
        return self._library.DataFrame(columns) if self._is_polars else self._library.table(columns)


class ArrayFrame(Frame):
    is_named = False

    def __init__(self, native: Array) -> None:
        super().__init__(
            native, [f"x{position}" for position in range(native.shape[1])], len(native)
        )

    def read(self, position: int, request: Request) -> Column:
        return from_numpy(self.native[:, position], request)

    def rebuild(
        self, positions: Sequence[int], changed: Mapping[int, Recoded], rows: Array | None
    ) -> Table:
        def column(position: int) -> Array:
            codes, labels = changed.get(position, (self.native[:, position], None))
            codes = codes if rows is None else codes[rows]
            return codes if labels is None else np.array(labels, object)[codes]

        columns = [column(position) for position in positions]
        if not columns:
            return self.native[slice(None) if rows is None else rows, :0]
        return np.array(columns).T

    def followed_by(self, others: Sequence[Self]) -> Frame:
        return ArrayFrame(np.concatenate([frame.native for frame in [self, *others]]))


def to_array(data: Table) -> Array:
    """Nested lists keep their types, and masked values become missing."""
    if isinstance(data, np.ma.MaskedArray):
        gap: Foreign = np.nan if data.dtype.kind in "fiu" else None
        return np.where(np.ma.getmaskarray(data), gap, data.data)
    array = np.asarray(data)
    return (
        np.asarray(data, object)
        if array.dtype.kind == "U" and isinstance(data, list | tuple)
        else array
    )


def as_frame(data: Table) -> Frame:
    if isinstance(data, Frame):
        return data
    if isinstance(data, pd.DataFrame):
        return PandasFrame(data)
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(data):
        raise TypeError("sparse input is not supported; pass a dense table, as from X.toarray()")
    if isinstance(data, dict):
        return PandasFrame(pd.DataFrame(data))
    if nw.dependencies.is_polars_lazyframe(data):
        data = data.collect()
    if hasattr(data, "__arrow_c_stream__") and as_series(data) is None:
        if not nw.dependencies.is_polars_dataframe(data):
            import pyarrow as pa

            data = data if isinstance(data, pa.Table) else pa.table(data)
            distinct_names(data.column_names)
        return ArrowFrame(nw.from_native(data, eager_only=True))
    array = to_array(data)
    if array.ndim != 2:
        raise ValueError(
            f"expected a table or a 2D array, got a {array.ndim}D {type(data).__name__}. "
            "Reshape your data with array.reshape(-1, 1) for one feature, or "
            "array.reshape(1, -1) for one row"
        )
    return ArrayFrame(array)


def as_series(data: Table) -> Frame | None:
    """A pandas, polars or Arrow column as a table of one column; None for anything else."""
    if isinstance(data, pd.Series):
        return SeriesFrame(data)
    if isinstance(data, pd.Index | pd.api.extensions.ExtensionArray):
        return SeriesFrame(pd.Series(data))
    if nw.dependencies.is_polars_series(data):
        return ArrowFrame(nw.from_native(data.to_frame(), eager_only=True))
    arrow = nw.dependencies.get_pyarrow()
    if arrow is not None and isinstance(data, arrow.Array | arrow.ChunkedArray):
        return ArrowFrame(nw.from_native(arrow.table({"": data}), eager_only=True))
    return None


def as_column(name: str, data: Table) -> Frame:
    """Labels or weights as a table of one column. `name` is that of the argument."""
    if (frame := as_series(data)) is not None:
        return frame
    array = None if hasattr(data, "columns") else to_array(data)
    if array is not None and array.ndim == 1:
        return ArrayFrame(array[:, None])
    frame = as_frame(data) if array is None or array.ndim == 2 else None
    if frame is None or len(frame.names) != 1:
        raise ValueError(f"{name} should be a 1d array, with one value for each row")
    from sklearn.exceptions import DataConversionWarning

    warn(f"A column-vector {name} was passed when a 1d array was expected.", DataConversionWarning)
    return frame
