"""A Dask frame as a source. Work runs on its workers, and only the results travel."""

import sys
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import pandas as pd

from .._runtime import Runtime
from .._types import Array, Foreign, Table
from .blocks import Block
from .frames import Frame, PandasFrame, as_column, distinct_names
from .sources import Columns, Headings, Source, Work, check_length, with_own_index


def is_dask(data: object) -> bool:
    frames = sys.modules.get("dask.dataframe")
    return frames is not None and isinstance(data, frames.DataFrame | frames.Series)


class DaskSource(Source):
    """Each extra column is a list of delayed pieces, one for each partition."""

    def __init__(self, native: Table) -> None:
        self.native = native
        self.names = distinct_names(native.columns.tolist())

    def _extra(self, name: str, values: Table) -> list[Foreign]:
        from dask import compute, delayed

        parts = self.native.to_delayed(optimize_graph=False)
        if is_dask(values):
            pieces = values.to_delayed(optimize_graph=False)
            if len(pieces) != len(parts):
                raise ValueError(
                    f"X has {len(parts)} partitions but {name} has {len(pieces)}, so their rows "
                    "cannot be paired; put them in one table, and name the column"
                )
            return pieces
        column = as_column(name, values)
        ends = np.cumsum([0, *compute(*map(delayed(len), parts))])
        check_length(name, ends[-1], column.rows)
        return [
            delayed(column.take(np.arange(*bounds)), traverse=False) for bounds in pairwise(ends)
        ]

    def fold[T](
        self, columns: Columns, work: Work[T], merge: Callable[[T, T], T], runtime: Runtime
    ) -> T:
        from dask import delayed

        read = self.own_positions(columns)
        places = self.places(columns, read)

        def on_partition(number: int, partition: pd.DataFrame, *extras: Foreign) -> list[T]:
            frames = [
                own if isinstance(own, Frame) else PandasFrame(pd.DataFrame(own))
                for own in (partition, *extras)
            ]
            # In a list, so that Dask takes no result for a task of its own.
            return [work(Block(frames, places, Runtime(), number))]

        # Optimising may join partitions, which would part them from those of the extra columns.
        partitions = self.native[[self.names[at] for at in read]].to_delayed(
            optimize_graph=not self.extras
        )
        parts = [
            delayed(on_partition)(number, *own)
            for number, own in enumerate(zip(partitions, *self.extras))
        ]
        join = delayed(lambda first, second: [merge(first[0], second[0])])
        while len(parts) > 1:
            pairs = (parts[at : at + 2] for at in range(0, len(parts), 2))
            parts = [join(*pair) if len(pair) == 2 else pair[0] for pair in pairs]
        return parts[0].compute()[0]

    def map_tables(self, columns: Columns, work: Work[Table], runtime: Runtime) -> Table:
        read = self.own_positions(columns)
        places = self.places(columns, read)

        def on_partition(partition: pd.DataFrame) -> Table:
            return work(Block([PandasFrame(partition)], places, Runtime()))

        chosen = self.native[[self.names[at] for at in read]]
        empty = pd.DataFrame(
            {name: pd.Series(dtype=dtype) for name, dtype in chosen.dtypes.items()},
            index=pd.Index([], dtype=chosen.index.dtype, name=chosen.index.name),
        )
        return chosen.map_partitions(on_partition, meta=on_partition(empty))

    def map_rows(
        self,
        columns: Columns,
        work: Work[Array | pd.DataFrame],
        runtime: Runtime,
        headings: Headings,
    ) -> Table:
        def labelled(block: Block) -> Table:
            result, index = work(block), block.frames[0].native.index
            if isinstance(result, pd.DataFrame):
                return with_own_index(result, block)
            if result.ndim == 1:
                return pd.Series(result, index, result.dtype, headings.series)
            return pd.DataFrame(result, index, headings.frame)

        return self.map_tables(columns, labelled, runtime)
