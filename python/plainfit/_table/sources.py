"""Tables that are read a block at a time: what they share, and Dask frames."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar

import pandas as pd

from .._runtime import Runtime
from .features import Feature
from .frames import Frame, PandasFrame, as_frame, distinct_names

T = TypeVar("T")
Work = Callable[[Frame, Runtime], T]


class Stream(ABC):
    """A table that need not fit in memory."""

    names: list[Hashable]
    is_named = True

    @abstractmethod
    def fold(
        self,
        columns: Sequence[Hashable],
        work: Work[T],
        merge: Callable[[T, T], T],
        runtime: Runtime,
    ) -> T:
        """One pass: `work` on each block of these columns, merged in the order of the rows."""

    def expect(self, features: Mapping[Hashable, Feature]) -> None:  # noqa: B027
        """Says what these columns held in training, before a model is applied to each row."""

    @abstractmethod
    def collect(self, columns: Sequence[Hashable]) -> Frame:
        """These columns, in memory."""

    @abstractmethod
    def map(self, columns: Sequence[Hashable], work: Work[Any], runtime: Runtime) -> Any:
        """A lazy table of `work`'s results, which are tables of the blocks' own kind."""


class DaskStream(Stream):
    def __init__(self, native: Any) -> None:
        self.native = native
        self.names = distinct_names(native.columns.tolist())

    def fold(
        self,
        columns: Sequence[Hashable],
        work: Work[T],
        merge: Callable[[T, T], T],
        runtime: Runtime,
    ) -> T:
        from dask import delayed

        def on_partition(partition: pd.DataFrame) -> list[T]:
            # In a list, so that Dask takes no result for a task of its own.
            return [work(PandasFrame(partition), Runtime())]

        parts = [delayed(on_partition)(part) for part in self.native[list(columns)].to_delayed()]
        join = delayed(lambda first, second: [merge(first[0], second[0])])
        while len(parts) > 1:
            parts = [
                join(*parts[at : at + 2]) if at + 1 < len(parts) else parts[at]
                for at in range(0, len(parts), 2)
            ]
        return parts[0].compute()[0]

    def collect(self, columns: Sequence[Hashable]) -> Frame:
        return PandasFrame(self.native[list(columns)].compute())

    def map(self, columns: Sequence[Hashable], work: Work[Any], runtime: Runtime) -> Any:
        def on_partition(partition: pd.DataFrame) -> Any:
            return work(PandasFrame(partition), Runtime())

        chosen = self.native[list(columns)]
        empty = pd.DataFrame(
            {name: pd.Series(dtype=dtype) for name, dtype in chosen.dtypes.items()},
            index=pd.Index([], dtype=chosen.index.dtype, name=chosen.index.name),
        )
        return chosen.map_partitions(on_partition, meta=on_partition(empty))


def is_dask(data: Any) -> bool:
    frames = sys.modules.get("dask.dataframe")
    return frames is not None and isinstance(data, frames.DataFrame | frames.Series)


def as_source(data: Any) -> Frame | Stream:
    if isinstance(data, Stream):
        return data
    if isinstance(data, str | os.PathLike):
        from .files import Files

        return Files(data)
    if is_dask(data):
        return DaskStream(data)
    return as_frame(data)
