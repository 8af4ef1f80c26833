"""What a model remembers of a column."""

import datetime
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from .._types import Array, Label
from .values import (
    FLAG_WORDS,
    MISSING_LABEL,
    Kind,
    format_value,
    is_interval,
    parse_range,
    shortened,
)

_NUMERAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_ISO_DATE = re.compile(
    r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?(?P<zone>Z|[+-]\d\d(:?\d\d)?)?)?"
)


class Value(NamedTuple):
    """What a level spells. Flags are 0 and 1, and times are microseconds."""

    kind: Kind
    number: float


def _time_kind(level: object) -> Kind | None:
    if isinstance(level, str):
        match = _ISO_DATE.fullmatch(level)
        return None if match is None else "instant" if match["zone"] else "datetime"
    if isinstance(level, datetime.date | pd.Period):
        return "instant" if getattr(level, "tzinfo", None) else "datetime"
    if isinstance(level, datetime.timedelta):
        return "duration"
    return "clock" if isinstance(level, datetime.time) else None


def value_of(level: object) -> Value | None:
    """Whole numbers stay exact, however long."""
    if isinstance(level, str):
        if _NUMERAL.fullmatch(level):
            level = (
                int(level) if len(level) < 100 and level.lstrip("+-").isdigit() else float(level)
            )
        else:
            level = FLAG_WORDS.get(level.lower(), level)
    if isinstance(level, int):
        return Value("number", int(level))
    if isinstance(level, float | Decimal):
        return Value("number", shortened(float(level)))
    if (kind := _time_kind(level)) is None:
        return None
    bounds = parse_range(level.start_time if isinstance(level, pd.Period) else level, kind)
    return None if bounds is None else Value(kind, bounds[0])


def is_plain_numeral(level: object) -> bool:
    """Whether a level is a number, or its shortest text."""
    if not isinstance(level, str):
        return isinstance(level, int | float)
    value = value_of(level)
    return value is not None and level in (str(value.number), format_value(value.number, "number"))


@dataclass(frozen=True)
class Reading:
    """How new values find their level. It follows from all the training levels, of which a model
    file keeps only those that the model shows."""

    #: Whether the levels are words, which a file's cells must not be turned into numbers for.
    is_text: bool = False
    #: Whether two levels spell one value, so that only plain numerals may stand for theirs.
    is_ambiguous: bool = False
    #: Whether the levels come from binning, so that a gap has the level `<missing>`.
    labels_gaps: bool = False
    #: If the levels are intervals: what of, and the closed range of each. The outer two are open.
    bin_kind: Kind | None = None
    ranges: tuple[tuple[float, float] | None, ...] = ()
    #: The share of the training values that have a listed level, if some levels are not listed.
    listed_share: float | None = None

    @staticmethod
    def of(levels: Sequence[Label]) -> Reading:
        words = [level for level in levels if level != MISSING_LABEL]
        has_gap_label = len(words) < len(levels)
        if words and all(map(is_interval, words)) and (kind := _binned_kind(words)):
            return Reading(labels_gaps=has_gap_label, bin_kind=kind, ranges=_ranges(levels, kind))
        is_text = all(isinstance(word, str) for word in words) and not all(
            map(is_plain_numeral, words)
        )
        values = Counter(filter(None, map(value_of, words)))
        return Reading(is_text, max(values.values(), default=0) > 1, has_gap_label and not is_text)


def _binned_kind(labels: Sequence[Label]) -> Kind | None:
    text = str(labels[-1])[:-1]
    kinds: list[Kind] = ["number"]
    kinds += ["duration"] * ("day" in text)
    kinds += ["instant"] * bool(re.search(r"(Z|:\d\d[+-]\d\d:\d\d)$", text))
    kinds += ["datetime" if text.count("-") >= 4 else "clock"]
    return next((kind for kind in kinds if all(parse_range(label, kind) for label in labels)), None)


def _ranges(levels: Sequence[Label], kind: Kind) -> tuple[tuple[float, float] | None, ...]:
    ranges = [parse_range(level, kind) for level in levels]
    lowest, highest = min(filter(None, ranges)), max(filter(None, ranges))
    return tuple(
        own and (-math.inf if own == lowest else own[0], math.inf if own == highest else own[1])
        for own in ranges
    )


@dataclass(frozen=True, eq=False)
class Feature:
    """In a matched categorical column, the code after the last level marks any other level."""

    name: Label
    #: Among the features given to `fit`.
    position: int
    kind: Kind
    levels: tuple[Label, ...] = ()
    #: Whether conditions may name a range of the levels.
    is_ordered: bool = False
    #: Whether its numbers were all 0 or 1, so that a database may hold them as flags.
    is_flag: bool = False
    #: Each level's training mass.
    masses: Array | None = field(default=None, repr=False)
    saved_reading: Reading | None = None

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
    def reading(self) -> Reading:
        return self.saved_reading or Reading.of(self.levels)

    @cached_property
    def codes(self) -> dict[Label, int]:
        """An interval is also found by its text, which is how a file holds it."""
        codes = {level: code for code, level in enumerate(self.levels)}
        if self.reading.bin_kind is None:
            return codes
        return {str(level): code for level, code in codes.items()} | codes

    @cached_property
    def values(self) -> tuple[Value | None, ...]:
        """The value that may stand for each level."""
        is_ambiguous = self.reading.is_ambiguous
        return tuple(
            None if is_ambiguous and not is_plain_numeral(level) else value_of(level)
            for level in self.levels
        )

    @cached_property
    def codes_by_value(self) -> dict[Value, int]:
        return {value: code for code, value in enumerate(self.values) if value is not None}

    @property
    def gap_code(self) -> int:
        """The level of missing values in a binned column, or else -1."""
        code = self.codes.get(MISSING_LABEL, -1)
        return code if code >= 0 and self.reading.labels_gaps else -1

    def listing_only(self, codes: Sequence[int]) -> Feature:
        """The feature without its other levels, reading new values just as it did."""
        codes = sorted({*codes, self.gap_code} - {-1})
        if len(codes) == len(self.levels):
            return self
        reading = self.reading
        # A file of format 1 did not count the levels.
        share = 0.0 if self.masses is None else float(self.masses[codes].sum() / self.masses.sum())
        ranges = tuple(reading.ranges[code] for code in codes) if reading.ranges else ()
        return replace(
            self,
            levels=tuple(self.levels[code] for code in codes),
            masses=None,
            saved_reading=replace(reading, ranges=ranges, listed_share=round(share, 3)),
        )
