"""Rows in memory, as Rust takes them: a whole table, or one block of a larger one."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._runtime import Runtime
from .columns import Array, Categorical, Column, Request
from .features import Feature, Native
from .frames import Frame

#: A categorical column with more levels than this is an identifier, however long the table.
MAX_LEVELS = 1_000_000


class Labels(NamedTuple):
    """Each row's class. A row with the code `classes` takes no part."""

    codes: Array
    classes: int

    @staticmethod
    def single(rows: int) -> "Labels":
        return Labels(np.zeros(rows, np.uint16), 1)

    @property
    def takes_part(self) -> Array:
        return self.codes < self.classes

    def only(self, rows: Array) -> "Labels":
        return Labels(np.where(rows, self.codes, np.uint16(self.classes)), self.classes)


class Block:
    """Reads each feature's column from a frame at most once."""

    def __init__(
        self,
        frame: Frame,
        positions: Sequence[int] | Mapping[int, int],
        runtime: Runtime,
        max_levels: int = MAX_LEVELS,
    ) -> None:
        #: Where each feature stands in the frame.
        self.frame, self.positions = frame, positions
        self.runtime = runtime
        self.rows = frame.rows
        self._max_levels = max_levels
        self._columns: dict[int, Column] = {}
        self._conformed: dict[tuple[int, Any], Native] = {}

    def name(self, position: int) -> Hashable:
        return self.frame.names[self.positions[position]]

    def raw(self, position: int, *, keep_codes: bool = True) -> Column:
        if position in self._columns:
            return self._columns[position]
        request = Request(self.name(position), self.runtime, self._max_levels)
        column = self.frame.read(self.positions[position], request)
        if keep_codes or not (isinstance(column, Categorical) and column.is_transient):
            self._columns[position] = column
        return column

    def column(self, feature: Feature) -> Native:
        key = (feature.position, feature)
        if key not in self._conformed:
            self._conformed[key] = feature.conform(
                self.raw(feature.position), self.rows, self.runtime
            )
        return self._conformed[key]

    def columns(self, features: Sequence[Feature]) -> list[Native]:
        return [self.column(feature) for feature in features]
