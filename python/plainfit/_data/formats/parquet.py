"""Parquet, as pandas and Dask read it."""

from collections.abc import Collection, Iterator, Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from ..._checks import find_column
from ..._types import Foreign, Label


class ParquetReader:
    def __init__(self, paths: Sequence[str], root: str) -> None:
        # pandas tells Arrow of its periods when it first converts one.
        pa.array(pd.PeriodIndex([], freq="D").array)
        dataset = ds.dataset(paths, format="parquet", partitioning="hive", partition_base_dir=root)
        self._parts = list(dataset.get_fragments())
        schemas = [part.physical_schema for part in self._parts]
        partitions = [field for field in dataset.schema if field.name not in schemas[0].names]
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
        for part in self._parts:
            keys = ds.get_partition_keys(part.partition_expression)
            with pq.ParquetFile(part.path, pre_buffer=False) as file:
                stored = set(file.schema_arrow.names).intersection(names)
                for batch in file.iter_batches(rows, columns=sorted(stored)):
                    is_empty = False
                    columns = [
                        batch[field.name].cast(field.type)
                        if field.name in stored
                        else pa.repeat(pa.scalar(keys.get(field.name), field.type), batch.num_rows)
                        for field in schema
                    ]
                    yield pa.record_batch(columns, schema=schema)
        if is_empty:
            yield pa.RecordBatch.from_pylist([], schema)

    def as_written(self, names: list[str]) -> Iterator[Foreign]:
        for name in names:
            find_column(name, self._schema.names)
        return self.batches(names, 1 << 16, (), skips_empty=False)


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
