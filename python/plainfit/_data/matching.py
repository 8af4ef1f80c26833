"""Brings a column into line with a feature: as numbers of its kind, or as codes into its levels.

A level matches itself. Unless both are text, it also matches what spells the same value: 7, 7.0
and "007"; or a date and its ISO text. A flag matches however it is spelt.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
import pandas as pd

from .. import _core
from .._checks import listed, warn
from .._runtime import Runtime
from .._types import Array, Label
from .columns import (
    NO_CUTS,
    Categorical,
    Column,
    LevelCodes,
    Native,
    Numeric,
    Request,
    from_pandas,
    narrowest_codes,
    recode,
    unsigned,
)
from .features import Feature, value_of
from .values import EXACT_INTEGERS, FLAG_WORDS, GAP_MARKS, Kind, look_alikes

#: A column of more levels is not searched for spellings of one value.
MAX_COMPARED = 2_000
#: A batch with no known level gets a warning from this many rows.
TELLING_ROWS = 20

_KIND_NAMES = {
    "number": "numbers",
    "datetime": "dates without a time zone",
    "instant": "dates with a time zone",
    "duration": "durations",
    "clock": "times of day",
    "category": "text or categories",
}


def warn_of_look_alikes(name: Label, levels: Sequence[Label], others: Iterable[Label]) -> None:
    if len(levels) <= MAX_COMPARED and (pair := look_alikes(levels, islice(others, MAX_COMPARED))):
        warn(
            f"in column {name!r}, {pair[0]!r} and {pair[1]!r} are different levels, though only "
            "letter case, spacing or Unicode form tells them apart"
        )


def needs_exact_integers(feature: Feature) -> bool:
    """Whether numbers must be read as labels, since floats would merge the feature's levels."""
    return bool(feature.levels) and any(
        value.kind == "number" and abs(value.number) > EXACT_INTEGERS
        for value in feature.codes_by_value
    )


def match(feature: Feature, column: Column, runtime: Runtime) -> Native:
    if isinstance(column, Numeric) and column.kind == feature.kind:
        return column.values
    if isinstance(column, Numeric):
        return _from_numbers(feature, column, runtime)
    if not isinstance(column, Categorical):
        raise _mismatch(feature, "category")
    if feature.is_numeric:
        return _numbers_from_levels(feature, column, runtime)
    other = len(feature.levels)
    lookup = [_code(feature, level) for level in column.levels]
    fits = other + 1 < 2 ** (8 * column.codes.itemsize)
    if (
        fits
        and feature.gap_code < 0
        and lookup == list(range(len(lookup)))
        and len(lookup) <= other
    ):
        return LevelCodes(column.codes, other + 1)
    return _recoded(feature, column.native, [*lookup, feature.gap_code], NO_CUTS, runtime)


def _code(feature: Feature, level: Label) -> int:
    other = len(feature.levels)
    if (code := feature.codes.get(level)) is not None:
        return code
    bin_kind = feature.reading.bin_kind
    value = value_of(level) if feature.codes_by_value or bin_kind else None
    if value is not None and value.kind == bin_kind:
        bins = _ranges_of_levels(feature, value.kind)
        return next((code for code, (low, high) in bins if low <= value.number <= high), other)
    if value is None or (code := feature.codes_by_value.get(value)) is None:
        return feature.codes.get(str(level), other)
    texts = [own.lower() for own in (level, feature.levels[code]) if isinstance(own, str)]
    is_flag = any(text in FLAG_WORDS for text in texts) and set(texts) <= {*FLAG_WORDS, "0", "1"}
    return code if len(texts) < 2 or is_flag else other


def _recoded(
    feature: Feature, column: Native, lookup: Sequence[int] | Array, cuts: Array, runtime: Runtime
) -> LevelCodes:
    codes = recode(runtime, column, np.asarray(lookup, narrowest_codes(len(feature.levels))), cuts)
    return LevelCodes(unsigned(codes), len(feature.levels) + 1)


def _numbers_from_levels(feature: Feature, column: Categorical, runtime: Runtime) -> _core.Numbers:
    """Text, flags or categories that all spell values of the feature's kind, or gaps."""
    codes = np.minimum(column.codes, len(column.levels), dtype=np.uint32)
    used = np.flatnonzero(np.bincount(codes)[: len(column.levels)])
    numbers = np.full(len(column.levels) + 1, np.nan)
    levels = [column.levels[code] for code in used]
    numbers[used] = _parse_together(levels, feature.kind, runtime)
    for code in used[np.isnan(numbers[used])]:
        level = column.levels[code]
        value = value_of(level)
        if value is not None and value.kind == feature.kind:
            numbers[code] = value.number
        elif not (isinstance(level, str) and level.strip().lower() in GAP_MARKS):
            raise _mismatch(feature, "category", f", such as {level!r}")
    return _core.Numbers.from_numpy(numbers[codes])


def _parse_together(levels: list[Label], kind: Kind, runtime: Runtime) -> Array:
    """The quick way for many levels that are all plain numbers or ISO dates; else all NaN."""
    try:
        if kind == "number":
            return np.array(levels, np.float64)
        if (
            kind in ("datetime", "instant")
            and (first := value_of(levels[0]))
            and first.kind == kind
        ):
            moments = pd.to_datetime(pd.Series(levels), format="ISO8601", utc=kind == "instant")
            column = from_pandas(moments, Request(None, runtime, 0))
            if isinstance(column, Numeric) and column.kind == kind:
                return column.values.to_numpy(runtime)
    except ValueError, TypeError, IndexError, OverflowError:
        pass
    return np.full(len(levels), np.nan)


def _ranges_of_levels(feature: Feature, kind: Kind) -> list[tuple[int, tuple[float, float]]]:
    """Each level that raw values of a kind can have, with a closed range of them."""
    if feature.reading.bin_kind == kind:
        return [(code, bounds) for code, bounds in enumerate(feature.reading.ranges) if bounds]
    points = [
        (code, float(value.number))
        for value, code in feature.codes_by_value.items()
        if value.kind == kind
    ]
    twins = [(code, _core.single_precision_twin(number)) for code, number in points]
    return [(code, (number, number)) for code, number in [*points, *twins] if number is not None]


def _from_numbers(feature: Feature, column: Numeric, runtime: Runtime) -> Native:
    """Raw values for a feature whose levels are bins or values; or a column of gaps alone."""
    ranges = [] if feature.is_numeric else _ranges_of_levels(feature, column.kind)
    reading = feature.reading
    may_hold_them = reading.listed_share is not None and not reading.is_text
    expects_others = feature.is_numeric or (
        bool(feature.levels) and not ranges and not may_hold_them
    )
    if expects_others and not np.isnan(column.values.to_numpy(runtime)).all():
        raise _mismatch(feature, column.kind)
    if feature.is_numeric:
        return column.values
    edges = np.array([(math.nextafter(low, -math.inf), high) for _, (low, high) in ranges])
    cuts = np.unique(edges[np.isfinite(edges)])
    lookup = np.full(len(cuts) + 2, len(feature.levels))
    lookup[-1] = feature.gap_code
    for code, bounds in reversed(ranges):
        first, last = np.searchsorted(cuts, bounds)
        lookup[first : last + 1] = code
    return _recoded(feature, column.values, lookup, cuts, runtime)


def warn_if_empty(feature: Feature, column: Column) -> None:
    if isinstance(column, Categorical) and not column.levels and len(column.codes) >= TELLING_ROWS:
        warn(
            f"column {feature.name!r} is empty in all of {len(column.codes):,} rows; if it holds a "
            "sheet's formulas, save the sheet again with their values"
        )


def warn_of_new_levels(feature: Feature, column: Column, matched: Native) -> None:
    """For a column of a new table, whose levels may be known ones spelt in another way."""
    if not isinstance(matched, LevelCodes):
        return
    other = len(feature.levels)
    if isinstance(column, Categorical):
        new = (
            level
            for level in column.levels
            if level not in feature.codes and _code(feature, level) == other
        )
        if (first := next(new, None)) is None:
            return
        warn_of_look_alikes(feature.name, feature.levels, [first, *islice(new, MAX_COMPARED)])
    if (matched.codes[:4096] < other).any() or (matched.codes < other).any():
        return
    rows, share = np.count_nonzero(matched.codes == other), feature.reading.listed_share
    if rows >= TELLING_ROWS and (1 - (1 if share is None else share)) ** rows < 1e-4:
        warn(
            f"column {feature.name!r} has no known level, such as {listed(feature.levels[:2])}, in "
            f"any of its {rows:,} rows; are they spelt or coded in another way?"
        )


def _mismatch(feature: Feature, found: Kind, example: str = "") -> ValueError:
    return ValueError(
        f"column {feature.name!r} held {_KIND_NAMES[feature.kind]} in training, "
        f"but here it holds {_KIND_NAMES[found]}{example}"
    )
