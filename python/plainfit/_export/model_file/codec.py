"""Names, levels, classes and parameters as JSON values and back, exactly.

A value that JSON lacks is an object whose "$" names its type. Only these types can be built.
"""

import datetime
import decimal
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..._types import Array

type Json = Any
TAG = "$"
#: For each scalar type that JSON lacks: how it is written as text, and read back.
_SCALARS: dict[str, tuple[type, Callable[[Json], str], Callable[[str], object]]] = {
    "float": (float, repr, float),
    "timestamp": (pd.Timestamp, pd.Timestamp.isoformat, pd.Timestamp),
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "duration": (datetime.timedelta, lambda value: str(pd.Timedelta(value)), pd.Timedelta),
    "decimal": (decimal.Decimal, str, decimal.Decimal),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
}


def encode(value: object) -> Json:
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = pd.Index([value])[0]
    value = value.item() if isinstance(value, np.generic) else value
    if (
        value is None
        or isinstance(value, str | int)
        or (isinstance(value, float) and math.isfinite(value))
    ):
        return value
    if isinstance(value, list):
        return list(map(encode, value))
    if isinstance(value, np.ndarray):
        return {
            TAG: "array",
            "dtype": value.dtype.str,
            "shape": list(value.shape),
            "items": _items(value.ravel()),
        }
    tag, parts = _parts(value)
    return {TAG: tag, "value": parts}


def _items(values: Array) -> list[Json]:
    return values.view(np.int64).tolist() if values.dtype.kind in "mM" else encode(values.tolist())


def _parts(value: object) -> tuple[str, Json]:
    if isinstance(value, tuple):
        return "tuple", encode(list(value))
    if isinstance(value, range):
        return "range", [value.start, value.stop, value.step]
    if isinstance(value, Mapping):
        return "dict", encode([list(pair) for pair in value.items()])
    if isinstance(value, pd.Interval):
        return "interval", encode([value.left, value.right, value.closed])
    if isinstance(value, pd.Period):
        return "period", [str(value), value.freqstr]
    for tag, (kind, write, _) in _SCALARS.items():
        if isinstance(value, kind):
            return tag, write(value)
    raise TypeError(
        f"a model that holds {value!r}, of type {type(value).__name__}, cannot be saved as JSON"
    )


def decode(value: Json) -> Json:
    """Any other object stays a dictionary, with its values decoded."""
    if isinstance(value, list):
        return [decode(item) if isinstance(item, list | dict) else item for item in value]
    if not isinstance(value, dict):
        return value
    tag, fields = value.get(TAG), {name: decode(field) for name, field in value.items()}
    if tag == "array":
        return array_of(fields["items"], fields["dtype"]).reshape(fields["shape"])
    if tag in _SCALARS:
        return _SCALARS[tag][2](fields["value"])
    if tag in ("tuple", "dict"):
        return (tuple if tag == "tuple" else dict)(fields["value"])
    builders = {"range": range, "interval": pd.Interval, "period": pd.Period}
    return builders[tag](*fields["value"]) if tag in builders else fields


def array_of(items: list[Json], dtype: str) -> Array:
    kind = np.dtype(dtype)
    if kind.kind not in "biufmMOUS" or kind.itemsize * len(items) > 2**33:
        raise ValueError(f"unexpected array type {dtype!r}")
    return np.fromiter(items, object, len(items)).astype(kind)
