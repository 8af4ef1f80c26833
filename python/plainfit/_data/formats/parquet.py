"""Parquet, as pandas and Dask read it."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..._checks import find_column, warn
from ..._types import Foreign, Label

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


class ParquetReader:
    def __init__(self, paths: Sequence[str], root: str, text: Collection[str]) -> None:
        # pandas tells Arrow of its periods when it first converts one.
        pa.array(pd.PeriodIndex([], freq="D").array)
        self._parts = {path: _partition_values(path, root) for path in paths}
        schemas = [pq.read_schema(path) for path in paths]
        # polars stores the values of its partitions in the files too, and those keep their type.
        stored = {name for schema in schemas for name in schema.names}
        partitions = [
            (name, pa.string() if name in text else _type_of_partition(name, self._parts.values()))
            for name in dict.fromkeys(name for keys in self._parts.values() for name in keys)
            if name not in stored
        ]
        self._schema = pa.unify_schemas(
            [*_plain_where_mixed(schemas), pa.schema(partitions)], promote_options="permissive"
        )
        indexes = [
            name for own in schemas for name in (own.pandas_metadata or {}).get("index_columns", [])
        ]
        self.names = [name for name in self._schema.names if name not in indexes]

    def batches(
        self, names: list[str], rows: int, text: Collection[Label], skips_empty: bool
    ) -> Iterator[Foreign]:
        schema, is_empty = pa.schema(map(self._schema.field, names)), True
        for path, keys in self._parts.items():
            with pq.ParquetFile(path, pre_buffer=False) as file:
                stored = set(file.schema_arrow.names).intersection(names)
                for name in set(names) - stored - set(keys):
                    warn(f"{path} has no column {name!r}, so its rows are missing there")
                for batch in file.iter_batches(rows, columns=sorted(stored)):
                    is_empty = False
                    columns = [
                        batch[field.name].cast(field.type)
                        if field.name in stored
                        else pa.repeat(_scalar(keys.get(field.name), field.type), batch.num_rows)
                        for field in schema
                    ]
                    yield pa.record_batch(columns, schema=schema)
        if is_empty:
            yield pa.RecordBatch.from_pylist([], schema)

    def as_written(self, names: list[str]) -> Iterator[Foreign]:
        for name in names:
            find_column(name, self._schema.names)
        return self.batches(names, 1 << 16, (), skips_empty=False)


def _partition_values(path: str, root: str) -> dict[str, str | None]:
    """From folders such as `year=2024`. Arrow's own reading would turn the code 01 into 1."""
    folders = os.path.relpath(path, root).split(os.sep)[:-1]
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    return {unquote(name): None if value == _NO_VALUE else unquote(value) for name, value in pairs}


def _type_of_partition(name: str, parts: Collection[dict[str, str | None]]) -> Foreign:
    values = {keys.get(name) for keys in parts}
    are_integers = all(value is None or _PLAIN_INTEGER.fullmatch(value) for value in values)
    return pa.int64() if are_integers else pa.string()


def _scalar(text: str | None, kind: Foreign) -> Foreign:
    return pa.scalar(None, kind) if text is None else pa.scalar(text).cast(kind)


def _plain_where_mixed(schemas: list[Foreign]) -> list[Foreign]:
    """Arrow does not unify a dictionary in one part with plain values in another."""
    plain = {
        field.name
        for schema in schemas
        for field in schema
        if not pa.types.is_dictionary(field.type) and field.type != pa.null()
    }

    def unified(field: Foreign) -> Foreign:
        is_mixed = field.name in plain and pa.types.is_dictionary(field.type)
        return field.with_type(field.type.value_type) if is_mixed else field

    return [pa.schema(map(unified, schema)) for schema in schemas]
