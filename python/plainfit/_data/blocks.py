"""A block: a whole table in memory, or one partition of a larger one."""

from collections.abc import Callable, Hashable, Mapping, Sequence

from .._checks import UNLIMITED
from .._runtime import Runtime
from .._types import Foreign, Label
from .columns import Categorical, Column, Native, Numeric, Request
from .features import Feature
from .frames import Frame
from .matching import match, needs_exact_integers, warn_if_empty, warn_of_new_levels

#: A categorical column with more levels than this is an identifier, however long the table.
MAX_LEVELS = 1_000_000

#: A column's place: which of a block's frames, and the position there.
type Place = tuple[int, int]


class Block:
    """Reads each column at most once. Columns go by keys; that of a feature is its position.

    The first frame is the table's own. Others hold labels or weights that were passed beside it.
    """

    def __init__(
        self,
        frames: Sequence[Frame],
        places: Mapping[int, Place],
        runtime: Runtime,
        number: int = 0,
        memo: dict[Hashable, Foreign] | None = None,
    ) -> None:
        self.frames, self.places, self.runtime, self.number = frames, places, runtime, number
        self.rows = frames[0].rows
        #: Whether these are rows to predict, whose levels the model may not know.
        self.is_new = False
        self._memo = {} if memo is None else memo
        for other in frames[1:]:
            if other.rows != self.rows:
                raise ValueError(
                    f"a partition of X has {self.rows} rows, but that of y or sample_weight has "
                    f"{other.rows}; put them in one table, and name their columns"
                )

    def remember[T](self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._memo:
            self._memo[key] = make()
        return self._memo[key]

    def name(self, key: int) -> Label:
        frame, position = self.places[key]
        return self.frames[frame].names[position]

    def position(self, key: int) -> int:
        return self.places[key][1]

    def read(self, key: int, request: Request) -> Column:
        frame, position = self.places[key]
        return self.frames[frame].read(position, request)

    def raw(self, key: int, *, as_labels: bool = False, keep_codes: bool = True) -> Column:
        """Without `keep_codes`, text is encoded again when it is next needed, to save memory."""
        known = self.places[key], as_labels
        if known in self._memo:
            return self._memo[known]
        max_levels = UNLIMITED if self.is_new else MAX_LEVELS
        column = self.read(key, Request(self.name(key), self.runtime, max_levels, as_labels))
        if keep_codes or not (isinstance(column, Categorical) and column.is_transient):
            self._memo[known] = column
        return column

    def column(self, feature: Feature) -> Native:
        def matched() -> Native:
            column = self.raw(feature.position)
            if isinstance(column, Numeric) and needs_exact_integers(feature):
                column = self.raw(feature.position, as_labels=True)
            native = match(feature, column, self.runtime)
            if self.is_new:
                warn_if_empty(feature, column)
                warn_of_new_levels(feature, column, native)
            return native

        return self.remember((self.places[feature.position], feature), matched)

    def columns(self, features: Sequence[Feature]) -> list[Native]:
        return [self.column(feature) for feature in features]
