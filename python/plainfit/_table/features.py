"""What a model remembers of a column, and how a new column is brought into line with it."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from typing import Any

import numpy as np

from .. import _core
from .._checks import warn
from .._runtime import Runtime
from .columns import Array, Categorical, Column, Numeric, narrowest_codes, unsigned
from .values import MISSING_LABEL, Kind, format_value, is_interval, look_alikes, parse_range

NO_CUTS: Array = np.empty(0)
#: A column of more levels is not searched for spellings of one value.
MAX_COMPARED = 2_000
#: A column as Rust takes it: numbers, or codes with their number of levels.
Native = _core.Numbers | tuple[Array, int]

_KIND_NAMES = {
    "number": "numbers",
    "datetime": "dates without a time zone",
    "instant": "dates with a time zone",
    "duration": "durations",
    "clock": "times of day",
    "category": "text or categories",
}


def warn_of_look_alikes(name: Hashable, levels: Sequence[Any], others: Iterable[Any]) -> None:
    if len(levels) <= MAX_COMPARED and (pair := look_alikes(levels, islice(others, MAX_COMPARED))):
        warn(
            f"in column {name!r}, {pair[0]!r} and {pair[1]!r} are different levels, though only "
            "letter case, spacing or Unicode form tells them apart"
        )


@dataclass(frozen=True, eq=False)
class Feature:
    """In a conformed categorical column, the code after the last level marks an unseen one."""

    name: Hashable
    #: Among the features given to `fit`.
    position: int
    kind: Kind
    levels: tuple[Any, ...] = ()

    @property
    def is_numeric(self) -> bool:
        return self.kind != "category"

    @property
    def label(self) -> str:
        """The name as rules print it. Back quotes keep a spreadsheet from running it."""
        text = str(self.name)
        return f"`{text}`" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text

    def format(self, value: float) -> str:
        return format_value(value, self.kind)

    @cached_property
    def _codes(self) -> dict[Any, int]:
        """Flags and numbers also match the text that a CSV file holds for them."""
        codes: dict[Any, int] = {}
        for code, level in enumerate(self.levels):
            if isinstance(level, bool):
                codes |= dict.fromkeys([str(level), str(level).lower(), str(level).upper()], code)
            elif not isinstance(level, str):
                codes[str(level)] = code
            elif level.lower() in ("true", "false"):
                codes[level.lower() == "true"] = code
        return codes | {level: code for code, level in enumerate(self.levels)}

    def _code(self, level: Any) -> int:
        code = self._codes.get(level)
        return self._codes.get(str(level), len(self.levels)) if code is None else code

    @cached_property
    def is_text(self) -> bool:
        """Whether the levels are words, rather than values or bins that raw values could match."""
        words = [level for level in self.levels if level != MISSING_LABEL]
        if not all(isinstance(word, str) for word in words) or all(map(is_interval, words)):
            return False
        numbers = set(takewhile(bool, (parse_range(word, "number") for word in words)))
        return len(numbers) < len(words)

    @property
    def missing_code(self) -> int:
        """A binned column's level for missing values, or else -1."""
        code = self._codes.get(MISSING_LABEL, -1)
        return -1 if code < 0 or self.is_text else code

    def ranges(self, kind: Kind) -> dict[int, tuple[float, float]]:
        """The raw values that each level stands for. The outer bins take all beyond them."""
        parsed = {code: parse_range(level, kind) for code, level in enumerate(self.levels)}
        ranges = {code: bounds for code, bounds in parsed.items() if bounds is not None}
        if ranges and all(is_interval(self.levels[code]) for code in ranges):
            lowest = min(ranges, key=ranges.__getitem__)
            highest = max(ranges, key=ranges.__getitem__)
            ranges[lowest] = (-math.inf, ranges[lowest][1])
            ranges[highest] = (ranges[highest][0], math.inf)
        return ranges

    def conform(self, column: Column, rows: int, runtime: Runtime) -> Native:
        """The column as numbers of this kind, or as codes into these levels."""
        if isinstance(column, Numeric):
            if column.kind == self.kind:
                return column.values
            return self._from_numbers(column, rows, runtime)
        if not isinstance(column, Categorical):
            raise self._mismatch("category")
        if self.is_numeric:
            return self._from_levels(column)
        lookup = [*map(self._code, column.levels), self.missing_code]
        if len(self.levels) in lookup:
            unseen = (
                level for level, code in zip(column.levels, lookup) if code == len(self.levels)
            )
            warn_of_look_alikes(self.name, self.levels, unseen)
        if lookup == [*range(len(column.levels)), -1] and len(self.levels) + 1 < 2 ** (
            8 * column.codes.itemsize
        ):
            return column.codes, len(self.levels) + 1
        return self._recoded(column.native, NO_CUTS, lookup, rows, runtime)

    def _recoded(
        self, column: Native, cuts: Array, lookup: Any, rows: int, runtime: Runtime
    ) -> Native:
        lookup = np.asarray(lookup, narrowest_codes(len(self.levels)))
        (codes,) = _core.recode(runtime, [column], [cuts], [lookup], rows)
        return unsigned(codes), len(self.levels) + 1

    def _from_levels(self, column: Categorical) -> _core.Numbers:
        """Categories that are all numbers or flags, or a column that holds only gaps."""
        codes = np.minimum(column.codes, len(column.levels), dtype=np.uint32)
        values = np.full(len(column.levels) + 1, np.nan)
        for code in np.flatnonzero(np.bincount(codes)[: len(column.levels)]):
            level = column.levels[code]
            bounds = None if isinstance(level, str) else parse_range(level, self.kind)
            if bounds is None or bounds[0] != bounds[1]:
                raise self._mismatch("category", f", such as {level!r}")
            values[code] = bounds[0]
        return _core.Numbers.from_numpy(values[codes])

    def _from_numbers(self, column: Numeric, rows: int, runtime: Runtime) -> Native:
        """Raw values for a feature whose levels are bins or numbers, or only gaps."""
        ranges = {} if self.is_numeric else self.ranges(column.kind)
        expects_values = self.is_numeric or bool(self.levels)
        if not ranges and expects_values and not np.isnan(column.values.to_numpy(runtime)).all():
            raise self._mismatch(column.kind)
        if self.is_numeric:
            return column.values
        edges = np.array([(math.nextafter(low, -math.inf), high) for low, high in ranges.values()])
        cuts = np.unique(edges[np.isfinite(edges)])
        lookup = np.full(len(cuts) + 2, len(self.levels))
        lookup[-1] = self.missing_code
        for code, bounds in reversed(ranges.items()):
            first, last = np.searchsorted(cuts, bounds)
            lookup[first : last + 1] = code
        return self._recoded(column.values, cuts, lookup, rows, runtime)

    def _mismatch(self, found: Kind, example: str = "") -> ValueError:
        return ValueError(
            f"column {self.name!r} held {_KIND_NAMES[self.kind]} in training, "
            f"but here it holds {_KIND_NAMES[found]}{example}"
        )
