"""Plain data to JSON values and back, exactly. Only the types listed here can be built."""

import dataclasses
import datetime
import decimal
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

TAG = "$"
#: For each scalar type that JSON lacks: how it is written as text, and read back.
_SCALARS: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "float": (float, repr, float),
    "timestamp": (pd.Timestamp, pd.Timestamp.isoformat, pd.Timestamp),
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "duration": (datetime.timedelta, lambda value: str(pd.Timedelta(value)), pd.Timedelta),
    "decimal": (decimal.Decimal, str, decimal.Decimal),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
}


class Codec:
    """`records` are the dataclasses and named tuples that may appear, by their name in a file."""

    def __init__(self, records: Mapping[str, type]) -> None:
        self._records = records
        self._names = {record: name for name, record in records.items()}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.datetime64 | np.timedelta64):
            value = pd.Index([value])[0]
        value = value.item() if isinstance(value, np.generic) else value
        if (
            value is None
            or isinstance(value, str | int)
            or (isinstance(value, float) and math.isfinite(value))
        ):
            return value
        if name := self._names.get(type(value)):
            fields = (
                value._fields
                if hasattr(value, "_fields")
                else [field.name for field in dataclasses.fields(value)]
            )
            return {TAG: name} | {field: self.encode(getattr(value, field)) for field in fields}
        if isinstance(value, list):
            return [self.encode(item) for item in value]
        if isinstance(value, np.ndarray):
            return {
                TAG: "array",
                "dtype": value.dtype.str,
                "shape": list(value.shape),
                "items": self._array_items(value.ravel()),
            }
        tag, parts = self._parts(value)
        return {TAG: tag, "value": parts}

    def _array_items(self, values: Any) -> list[Any]:
        if values.dtype.kind in "mM":
            return values.view(np.int64).tolist()
        is_plain = values.dtype.kind in "biuU" or (
            values.dtype.kind == "f" and np.isfinite(values).all()
        )
        return values.tolist() if is_plain else self.encode(values.tolist())

    def _parts(self, value: Any) -> tuple[str, Any]:
        if isinstance(value, tuple):
            return "tuple", self.encode(list(value))
        if isinstance(value, range):
            return "range", [value.start, value.stop, value.step]
        if isinstance(value, Mapping):
            return "dict", self.encode([list(pair) for pair in value.items()])
        if isinstance(value, pd.Interval):
            return "interval", self.encode([value.left, value.right, value.closed])
        if isinstance(value, pd.Period):
            return "period", [str(value), value.freqstr]
        for tag, (kind, write, _) in _SCALARS.items():
            if isinstance(value, kind):
                return tag, write(value)
        raise TypeError(
            f"a model that holds {value!r}, of type {type(value).__name__}, cannot be saved as JSON"
        )

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.decode(item) if isinstance(item, list | dict) else item for item in value]
        if not isinstance(value, dict):
            return value
        tag = value[TAG]
        fields = {name: self.decode(field) for name, field in value.items() if name != TAG}
        if tag in self._records:
            return self._records[tag](**fields)
        if tag == "array":
            return _array(**fields)
        if tag in _SCALARS:
            return _SCALARS[tag][2](fields["value"])
        if tag in ("tuple", "dict"):
            return (tuple if tag == "tuple" else dict)(fields["value"])
        return {"range": range, "interval": pd.Interval, "period": pd.Period}[tag](*fields["value"])


def _array(dtype: str, shape: list[int], items: list[Any]) -> Any:
    kind = np.dtype(dtype)
    if kind.kind not in "biufmMOUS" or kind.itemsize * len(items) > 2**33:
        raise ValueError(f"unexpected array type {dtype!r}")
    if kind.kind in "mM":
        return np.array(items, np.int64).view(kind).reshape(shape)
    return (
        np.fromiter(items, object, len(items)) if kind.kind == "O" else np.array(items, kind)
    ).reshape(shape)
