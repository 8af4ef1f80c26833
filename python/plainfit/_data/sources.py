"""The one interface to a table's rows, wherever they are; and its form for a table in memory."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple, Self

import pandas as pd

from .._runtime import Runtime
from .._types import Array, Foreign, Label, Table
from .blocks import Block, Place
from .frames import Frame, PandasFrame, as_column

type Work[T] = Callable[[Block], T]
#: The columns of a pass: for each key by which a block gives one, its position in the source.
type Columns = Mapping[int, int]


class Headings(NamedTuple):
    """The names for an array of results that becomes a Dask series, or a Dask frame."""

    series: Label
    frame: Array


class Source(ABC):
    """A table as numbered blocks of rows, which keep their order from one pass to the next."""

    names: list[Label]
    is_named = True
    #: Columns passed beside the table, whose positions follow its own.
    extras: tuple[Foreign, ...] = ()

    @abstractmethod
    def fold[T](
        self, columns: Columns, work: Work[T], merge: Callable[[T, T], T], runtime: Runtime
    ) -> T:
        """One pass: `work` on each block, merged in the order of the rows."""

    @abstractmethod
    def map_tables(self, columns: Columns, work: Work[Table], runtime: Runtime) -> Table:
        """`work` gives a table of the block's own kind. The result is lazy, unless in memory."""

    @abstractmethod
    def map_rows(
        self,
        columns: Columns,
        work: Work[Array | pd.DataFrame],
        runtime: Runtime,
        headings: Headings,
    ) -> Table:
        """`work` gives a result for each row. Those of all blocks come back in order."""

    def beside(self, name: str, values: Table) -> tuple[Self, int]:
        """The source with one more column, paired with its rows by position; and that position."""
        extended = copy.copy(self)
        extended.extras = (*self.extras, self._extra(name, values))
        return extended, len(self.names) + len(self.extras)

    def _extra(self, name: str, values: Table) -> Foreign:
        return as_column(name, values)

    def for_training(self) -> Self:
        """Without the rows of a file that hold no value at all."""
        return self

    def keeping_text(self, names: Iterable[Label]) -> Self:
        """With these columns of a file left as text, whatever they look like."""
        return self

    def own_positions(self, columns: Columns) -> list[int]:
        """The table's own columns to read: at least one, which gives the number of rows."""
        return sorted({at for at in columns.values() if at < len(self.names)}) or [0]

    def places(self, columns: Columns, read: Sequence[int]) -> dict[int, Place]:
        """Where the columns stand in a block whose first frame holds those that were `read`."""
        own, count = {position: at for at, position in enumerate(read)}, len(self.names)
        return {
            key: (0, own[at]) if at < count else (1 + at - count, 0) for key, at in columns.items()
        }

    def collect(
        self, columns: Columns, runtime: Runtime, rows_of: Work[Array] | None = None
    ) -> tuple[MemorySource, Columns]:
        """These columns in memory, with all rows or some; and their positions there."""

        def frames(block: Block) -> list[Sequence[Frame]]:
            if rows_of is None:
                return [block.frames]
            rows = rows_of(block)
            return [[frame.take(rows) for frame in block.frames]]

        blocks = self.fold(columns, frames, list.__add__, runtime)
        own, *extras = (first.followed_by(rest) for first, *rest in zip(*blocks))
        source, places = MemorySource(own), self.places(columns, self.own_positions(columns))
        source.extras = tuple(extras)
        starts = [0, *range(len(own.names), len(own.names) + len(extras))]
        return source, {key: starts[frame] + at for key, (frame, at) in places.items()}

    def only_block(self, columns: Columns, runtime: Runtime) -> Block | None:
        """The whole table, if it is in memory. Some passes are quicker a column at a time."""
        return None


class LocalSource(Source):
    """A source whose blocks come one after another, in this process."""

    @abstractmethod
    def blocks(self, columns: Columns, runtime: Runtime) -> Iterator[Block]: ...

    def fold[T](
        self, columns: Columns, work: Work[T], merge: Callable[[T, T], T], runtime: Runtime
    ) -> T:
        return reduce(merge, map(work, self.blocks(columns, runtime)))


def check_length(name: str, rows: int, values: int) -> None:
    if rows != values:
        raise ValueError(
            f"X has {rows} rows but {name} has {values}: inconsistent numbers of samples"
        )


def with_own_index[T](result: T, block: Block) -> T:
    if isinstance(result, pd.DataFrame) and isinstance(block.frames[0], PandasFrame):
        result.index = block.frames[0].native.index
    return result


class MemorySource(LocalSource):
    """One block, which keeps what it has read from one pass to the next."""

    def __init__(self, frame: Frame) -> None:
        self.frame, self.names, self.is_named = frame, frame.names, frame.is_named
        self._memo: dict[Hashable, Foreign] = {}

    def _extra(self, name: str, values: Table) -> Frame:
        extra = as_column(name, values)
        check_length(name, self.frame.rows, extra.rows)
        return extra

    def only_block(self, columns: Columns, runtime: Runtime) -> Block:
        count = len(self.names)
        places = {
            key: (0, at) if at < count else (1 + at - count, 0) for key, at in columns.items()
        }
        return Block([self.frame, *self.extras], places, runtime, memo=self._memo)

    def blocks(self, columns: Columns, runtime: Runtime) -> Iterator[Block]:
        yield self.only_block(columns, runtime)

    def collect(
        self, columns: Columns, runtime: Runtime, rows_of: Work[Array] | None = None
    ) -> tuple[MemorySource, Columns]:
        """Keeps all the rows, since they are here already."""
        return self, columns

    def map_tables(self, columns: Columns, work: Work[Table], runtime: Runtime) -> Table:
        return work(self.only_block(columns, runtime))

    def map_rows(
        self,
        columns: Columns,
        work: Work[Array | pd.DataFrame],
        runtime: Runtime,
        headings: Headings,
    ) -> Table:
        block = self.only_block(columns, runtime)
        return with_own_index(work(block), block)
