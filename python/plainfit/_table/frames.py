"""One view of every kind of table in memory, and the way back to the caller's kind."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from .._checks import listed
from .columns import Array, Column, Request, from_arrow, from_numpy, from_pandas


class Recoded(NamedTuple):
    """A new column: signed codes into `labels`, or into nothing if they are bin numbers."""

    codes: Array
    labels: Sequence[str] | None


def distinct_names(names: Sequence[Hashable]) -> list[Hashable]:
    if len(set(names)) < len(names):
        twice = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"the table has duplicate column names: {listed(twice)}")
    return list(names)


class Frame(ABC):
    """Columns are converted only when they are read. The caller's table is never changed."""

    #: Whether columns are matched by name, rather than by position.
    is_named = True

    def __init__(self, native: Any, names: Sequence[Hashable], rows: int) -> None:
        self.native = native
        self.names = distinct_names(names)
        self.rows = rows

    @abstractmethod
    def read(self, position: int, request: Request) -> Column: ...

    @abstractmethod
    def rebuild(
        self, positions: Sequence[int], changed: Mapping[int, Recoded], keep: Array | None
    ) -> Any:
        """The caller's kind of table, with these columns, and the rows marked in `keep`."""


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
        self, positions: Sequence[int], changed: Mapping[int, Recoded], keep: Array | None
    ) -> Any:
        rows = None if keep is None else np.flatnonzero(keep)

        def column(position: int) -> Any:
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


class ArrowFrame(Frame):
    """A polars frame or a pyarrow table."""

    def __init__(self, frame: "nw.DataFrame[Any]") -> None:
        super().__init__(frame.to_native(), frame.columns, len(frame))
        self._frame = frame

    def read(self, position: int, request: Request) -> Column:
        return from_arrow(self._frame.get_column(str(self.names[position])), request)

    def _categories(self, codes: Array, labels: Sequence[str] | None) -> Any:
        library = nw.get_native_namespace(self._frame)
        if not self._frame.implementation.is_polars():
            text = None if labels is None else library.array(labels, library.string())
            return (
                library.array(codes)
                if text is None
                else library.DictionaryArray.from_arrays(codes, text)
            )
        if labels is None:
            return library.Series(codes)
        return library.Series(labels, dtype=library.Enum(labels)).gather(codes)

    def rebuild(
        self, positions: Sequence[int], changed: Mapping[int, Recoded], keep: Array | None
    ) -> Any:
        def column(position: int) -> Any:
            if position not in changed:
                values = self.native[self.names[position]]
                return values if keep is None else values.filter(keep)
            codes, labels = changed[position]
            return self._categories(codes if keep is None else codes[keep], labels)

        columns = {self.names[position]: column(position) for position in positions}
        library = nw.get_native_namespace(self._frame)
        is_polars = self._frame.implementation.is_polars()
        return library.DataFrame(columns) if is_polars else library.table(columns)


class ArrayFrame(Frame):
    is_named = False

    def __init__(self, native: Array) -> None:
        super().__init__(
            native, [f"x{position}" for position in range(native.shape[1])], len(native)
        )

    def read(self, position: int, request: Request) -> Column:
        return from_numpy(self.native[:, position], request)

    def rebuild(
        self, positions: Sequence[int], changed: Mapping[int, Recoded], keep: Array | None
    ) -> Any:
        def column(position: int) -> Array:
            codes, labels = changed.get(position, (self.native[:, position], None))
            codes = codes if keep is None else codes[keep]
            return codes if labels is None else np.array(labels, object)[codes]

        columns = [column(position) for position in positions]
        if not columns:
            return self.native[slice(None) if keep is None else keep, :0]
        return np.array(columns).T


def to_array(data: Any) -> Array:
    """Nested lists keep their types, and masked values become missing."""
    if isinstance(data, np.ma.MaskedArray):
        gap: Any = np.nan if data.dtype.kind in "fiu" else None
        return np.where(np.ma.getmaskarray(data), gap, data.data)
    array = np.asarray(data)
    return (
        np.asarray(data, object)
        if array.dtype.kind == "U" and isinstance(data, list | tuple)
        else array
    )


def as_frame(data: Any) -> Frame:
    if isinstance(data, Frame):
        return data
    if isinstance(data, pd.DataFrame):
        return PandasFrame(data)
    if sparse.issparse(data):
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


def as_series(data: Any) -> Frame | None:
    """A pandas, polars or Arrow column as a table of one column; None for anything else."""
    if isinstance(data, pd.Series):
        return SeriesFrame(data)
    if isinstance(data, pd.Index | pd.api.extensions.ExtensionArray):
        return SeriesFrame(pd.Series(data))
    if nw.dependencies.is_polars_series(data):
        return ArrowFrame(nw.from_native(data.to_frame(), eager_only=True))
    arrow = nw.dependencies.get_pyarrow()
    if arrow is not None and isinstance(data, arrow.Array | arrow.ChunkedArray):
        return ArrowFrame(nw.from_native(arrow.table({"y": data}), eager_only=True))
    return None


class SeriesFrame(Frame):
    def __init__(self, native: pd.Series) -> None:
        super().__init__(native, [native.name], len(native))

    def read(self, position: int, request: Request) -> Column:
        return from_pandas(self.native, request)

    def rebuild(
        self, positions: Sequence[int], changed: Mapping[int, Recoded], keep: Array | None
    ) -> Any:
        return PandasFrame(self.native.to_frame(self.native.name)).rebuild(positions, changed, keep)
