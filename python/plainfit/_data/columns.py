"""One column as numbers or as codes with levels, from NumPy, pandas or Arrow."""

from typing import NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from .. import _core
from .._runtime import Runtime
from .._types import Array, Foreign, Label
from .values import Kind

MANY_OBJECTS = 1_000
#: A polars Enum of more levels than this is taken as ordered. Shorter ones mostly list unordered
#: levels, and any set of theirs is as short as a range.
FEW_ENUM_LEVELS = 5
NO_CUTS: Array = np.empty(0)


class LevelCodes(NamedTuple):
    """Unsigned codes into so many `levels`; any larger code is missing."""

    codes: Array
    levels: int


#: A column as Rust takes it.
type Native = _core.Numbers | LevelCodes


class Numeric(NamedTuple):
    values: _core.Numbers
    kind: Kind = "number"


class Categorical(NamedTuple):
    """Unsigned codes into `levels`; any larger code is missing."""

    codes: Array
    levels: list[Label]
    #: Whether the levels' order is the column's own. Such levels may be unused.
    has_own_order: bool = False
    #: The NumPy type that holds the levels, for labels.
    dtype: DTypeLike = object
    #: Whether the codes were made from text in place, and are cheap to make again.
    is_transient: bool = False
    #: Whether that order runs from low to high.
    is_ordered: bool = False

    @property
    def native(self) -> LevelCodes:
        return LevelCodes(self.codes, len(self.levels))


class TooManyLevels(NamedTuple):
    """Stands in for a column whose encoding was given up."""

    has_fractions: bool = False


type Column = Numeric | Categorical | TooManyLevels


class Request(NamedTuple):
    """How to read a column."""

    name: Label
    runtime: Runtime
    max_levels: int
    #: Whether numbers and dates are labels, as in a target.
    as_labels: bool = False


def recode(runtime: Runtime, column: Native, lookup: Array, cuts: Array = NO_CUTS) -> Array:
    """The entry of `lookup` for each row's bin or level; the last is for missing values."""
    rows = len(column.codes if isinstance(column, LevelCodes) else column)
    return _core.recode(runtime, columns=[column], cuts=[cuts], lookups=[lookup], rows=rows)[0]


def unsigned(codes: Array) -> Array:
    """pandas' codes, in which -1 then becomes the largest value."""
    codes = codes.astype(np.int32) if codes.itemsize > 4 else codes
    return np.ascontiguousarray(codes).view(f"u{codes.itemsize}")


def narrowest_codes(levels: int) -> type[np.int8 | np.int32]:
    return np.int8 if levels < 126 else np.int32


def _unsupported(request: Request, dtype: object) -> TypeError:
    return TypeError(
        f"column {request.name!r} holds {dtype}; every argument must be a string, a number, "
        "a boolean or a date"
    )


def _times(values: Array, kind: Kind) -> Numeric:
    micros = values.astype(f"{values.dtype.char}8[us]", copy=False)
    floats = micros.view(np.int64).astype(np.float64)
    floats[np.isnat(micros)] = np.nan
    return Numeric(_core.Numbers.from_numpy(floats), kind)


def _recoded(codes: Array, numbers: Array, levels: int, request: Request) -> Array:
    """Each code replaced by its number, where -1 is missing."""
    if np.array_equal(numbers, np.arange(levels)):
        return codes
    lookup = np.concatenate([numbers, [-1]]).astype(narrowest_codes(levels))
    return unsigned(recode(request.runtime, LevelCodes(codes, len(numbers)), lookup))


def _renumbered(codes: Array, values: Array, request: Request) -> Categorical:
    """Merges codes whose values are equal, such as 0 and -0, and makes NaN missing."""
    numbers, levels = pd.factorize(values)
    codes = _recoded(codes, numbers, len(levels), request)
    levels = list(pd.Index(levels)) if values.dtype.kind in "mM" else levels.tolist()
    return Categorical(unsigned(codes), levels, dtype=values.dtype)


def _fixed_width(values: Array, request: Request) -> Categorical | TooManyLevels:
    data = np.ascontiguousarray(values).view(np.uint8)
    found = _core.encode_fixed_width(
        request.runtime, data=data, width=values.itemsize, max_levels=request.max_levels
    )
    if found is None:
        return TooManyLevels(values.dtype.kind == "f" and bool(np.nanmax(values % 1) > 0))
    return _renumbered(found["codes"], values[found["first_rows"]], request)


def _objects(values: Array, request: Request) -> Column:
    """A long column mostly repeats a few objects, so only one row at each address is looked at."""
    if len(values) >= MANY_OBJECTS:
        addresses = np.frombuffer(values.tobytes(), np.uint8)
        found = _core.encode_fixed_width(
            request.runtime,
            data=addresses,
            width=values.itemsize,
            max_levels=min(len(values) // 32, 10_000),
        )
        column = None if found is None else _distinct_objects(values[found["first_rows"]], request)
        if found is not None and isinstance(column, Categorical):
            numbers = column.codes.view(f"i{column.codes.itemsize}")
            return column._replace(
                codes=_recoded(found["codes"], numbers, len(column.levels), request)
            )
    return _distinct_objects(values, request)


def _moments(values: Array, request: Request) -> Column:
    present = ~pd.isna(values)
    is_aware = any(getattr(value, "tzinfo", None) for value in values[present][:1])
    try:
        return from_pandas(pd.to_datetime(pd.Series(values), utc=is_aware), request)
    except pd.errors.OutOfBoundsDatetime:
        # One value in nanoseconds makes pandas count those, and they end in 2262.
        moments = np.full(len(values), np.datetime64("NaT", "us"))
        moments[present] = [pd.Timestamp(value).as_unit("us").asm8 for value in values[present]]
        return _times(moments, "instant" if is_aware else "datetime")


def _distinct_objects(values: Array, request: Request) -> Column:
    """Python objects are read as the one type that they all have, if there is one."""
    held = pd.api.types.infer_dtype(values, skipna=True)
    if held in ("mixed", "mixed-integer"):
        held = pd.api.types.infer_dtype(values[~pd.isna(values)])
    if held == "complex":
        raise ValueError(f"Complex data not supported (column {request.name!r})")
    if not request.as_labels:
        if held in ("integer", "floating", "mixed-integer-float", "decimal"):
            try:
                return from_numpy(np.where(pd.isna(values), np.nan, values).astype(float), request)
            except OverflowError as error:
                raise ValueError(f"column {request.name!r} holds a number past 1e308") from error
        if held in ("datetime", "date", "datetime64"):
            return _moments(values, request)
        if held in ("timedelta", "timedelta64"):
            return from_pandas(pd.to_timedelta(pd.Series(values)), request)
        if held == "time":
            text = np.where(pd.isna(values), "NaT", values.astype(str))
            return _times(pd.to_timedelta(text).to_numpy(), "clock")
    try:
        codes, levels = pd.factorize(values)
    except TypeError as error:
        raise _unsupported(request, "lists or mappings") from error
    if len(levels) > request.max_levels:
        return TooManyLevels()
    plain = [level.item() if isinstance(level, np.generic) else level for level in levels]
    dtype = {"integer": np.int64, "floating": np.float64, "boolean": np.bool_}.get(held, object)
    if held == "integer" and any(not -(2**63) <= level < 2**63 for level in plain):
        dtype = object
    return Categorical(unsigned(codes.astype(narrowest_codes(len(levels)))), plain, dtype=dtype)


def from_numpy(values: Array, request: Request) -> Column:
    kind = values.dtype.kind
    if not values.dtype.isnative:
        values = values.astype(values.dtype.newbyteorder("="))
    if kind == "c":
        raise ValueError(f"Complex data not supported (column {request.name!r})")
    if kind == "f" and values.itemsize not in (4, 8):
        values = values.astype(np.float64)
    if kind in "OT":
        return _objects(values.astype(object, copy=False), request)
    if kind == "b":
        return Categorical(np.ascontiguousarray(values).view(np.uint8), [False, True], dtype=bool)
    if kind in "US" or (request.as_labels and kind in "fiumM"):
        return _fixed_width(values, request)
    if kind in "fiu":
        return Numeric(_core.Numbers.from_numpy(values))
    if kind in "mM":
        return _times(values, "datetime" if kind == "M" else "duration")
    raise _unsupported(request, values.dtype)


def _with_gaps(column: Column, missing: Array) -> Column:
    if not isinstance(column, Categorical) or not missing.any():
        return column
    largest = np.iinfo(column.codes.dtype).max
    return column._replace(
        codes=np.where(missing, largest, column.codes).astype(column.codes.dtype)
    )


def _categories(series: pd.Series, request: Request) -> Categorical | TooManyLevels:
    values = series.array
    if len(values.categories) > request.max_levels:
        values = values.remove_unused_categories()
    if len(values.categories) > request.max_levels:
        return TooManyLevels()
    own = values.categories.dtype
    plain = own if isinstance(own, np.dtype) else own.numpy_dtype if own.kind in "fiub" else object
    levels = values.categories.tolist()
    return Categorical(unsigned(values.codes), levels, True, plain, is_ordered=bool(values.ordered))


def from_pandas(series: pd.Series, request: Request) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return from_numpy(series.to_numpy(), request)
    if isinstance(dtype, pd.CategoricalDtype):
        return _categories(series, request)
    if isinstance(dtype, pd.ArrowDtype) or getattr(dtype, "storage", "").startswith("pyarrow"):
        import pyarrow as pa

        values = series.array.__arrow_array__()
        if isinstance(dtype, pd.StringDtype):
            return _arrow_text(pa.Table.from_arrays([values], ["values"]), request)
        return from_arrow(nw.from_native(values, series_only=True), request)
    if isinstance(dtype, pd.SparseDtype):
        raise TypeError(f"column {request.name!r} is sparse; sparse input is not supported")
    if isinstance(dtype, pd.DatetimeTZDtype) and not request.as_labels:
        return _times(series.dt.tz_convert(None).to_numpy(), "instant")
    if isinstance(dtype, pd.PeriodDtype) and not request.as_labels:
        return from_pandas(series.dt.to_timestamp(), request)
    if dtype.kind in "fiu" and not request.as_labels:
        return from_numpy(series.to_numpy(np.float64, na_value=np.nan), request)
    if dtype.kind in "fiub":
        filled = series.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return _with_gaps(from_numpy(filled, request), series.isna().to_numpy())
    return _objects(series.to_numpy(object), request)


def _arrow_text(table: Foreign, request: Request) -> Categorical | TooManyLevels:
    found = _core.encode_arrow(request.runtime, table=table, max_levels=request.max_levels)
    return (
        TooManyLevels()
        if found is None
        else Categorical(found["codes"], found["levels"], is_transient=True)
    )


def _arrow_dictionary(values: Foreign, request: Request) -> Column:
    """Arrow allows dictionaries that pandas does not: those are read as their plain values."""
    held = values.type.value_type
    if getattr(held, "storage_type", held).num_fields:
        raise _unsupported(request, held)
    levels = [chunk.dictionary for chunk in values.chunks]
    if any(
        own.is_null(nan_is_null=True).true_count or len(own.unique()) < len(own) for own in levels
    ):
        return from_arrow(nw.from_native(values.cast(held), series_only=True), request)
    return from_pandas(values.to_pandas(), request)


def _polars_categories(series: Foreign, request: Request) -> Categorical | TooManyLevels:
    physical = series.to_physical()
    numbers = physical.fill_null(strategy="max").fill_null(0) if series.null_count() else physical
    data = numbers.to_numpy()
    found = _core.encode_fixed_width(
        request.runtime,
        data=data.view(np.uint8),
        width=data.itemsize,
        max_levels=request.max_levels,
    )
    if found is None:
        return TooManyLevels()
    names = (
        series.fill_null(series.gather([physical.arg_max() or 0]))
        if series.null_count()
        else series
    )
    levels = [level for level in names.gather(found["first_rows"]).to_list() if level is not None]
    return Categorical(found["codes"], levels)


def from_arrow(series: nw.Series[Foreign], request: Request) -> Column:
    """A polars series or a pyarrow chunked array."""
    dtype, native = series.dtype, series.to_native()
    is_polars = series.implementation.is_polars()
    if dtype == nw.String:
        # pyarrow's cast to string views can leave out a buffer, and crash when that is exported.
        if not is_polars and any(b is None for part in native.chunks for b in part.buffers()[2:]):
            series = nw.from_native(native.cast("large_string"), series_only=True)
        return _arrow_text(series.alias("values").to_frame().to_native(), request)
    if dtype.is_nested():
        raise _unsupported(request, dtype)
    if dtype == nw.Enum and is_polars:
        codes = native.to_physical().cast(nw.get_native_namespace(series).Int32).fill_null(-1)
        levels = native.dtype.categories.to_list()
        return Categorical(
            unsigned(codes.to_numpy()), levels, True, is_ordered=len(levels) > FEW_ENUM_LEVELS
        )
    if dtype in (nw.Categorical, nw.Enum):
        if not is_polars:
            return _arrow_dictionary(native, request)
        return _with_gaps(_polars_categories(native, request), series.is_null().to_numpy())
    if not is_polars and getattr(native.type, "extension_name", "") == "pandas.period":
        return from_pandas(native.to_pandas(), request)
    is_wide = dtype in (nw.Int128, nw.UInt128)
    is_plain = (dtype.is_integer() and not is_wide) or dtype in (nw.Float32, nw.Float64)
    if dtype == nw.Boolean or (is_plain and request.as_labels):
        if not series.null_count():
            return from_numpy(series.to_numpy(), request)
        filled = series.fill_null(False if dtype == nw.Boolean else 0).to_numpy()
        return _with_gaps(from_numpy(filled, request), series.is_null().to_numpy())
    if dtype.is_numeric() and not request.as_labels:
        # A direct cast of a decimal can miss the nearest float.
        series = series.cast(nw.String) if dtype == nw.Decimal else series
        plain = series if is_plain else series.cast(nw.Float64)
        return Numeric(_core.Numbers.from_arrow(plain.alias("values").to_frame().to_native()))
    if dtype in (nw.Date, nw.Datetime, nw.Duration):
        column = from_numpy(series.to_numpy(), request)
        if isinstance(column, Numeric) and getattr(dtype, "time_zone", None):
            return Numeric(column.values, "instant")
        return column
    return _objects(np.fromiter(series.to_list(), object, len(series)), request)
