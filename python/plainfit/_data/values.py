"""How numbers, dates and levels are ordered, printed and read back from labels."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Literal
from unicodedata import normalize

import numpy as np
import pandas as pd

from .. import _core
from .._types import Label, Unchecked

# Every kind of time is held as microseconds, which a float holds exactly for 285 years either
# side of 1970. An "instant" has a time zone and is held in UTC; a "clock" is a time of day.
type Kind = Literal["number", "datetime", "instant", "duration", "clock", "category"]

MISSING_LABEL = "<missing>"
#: Past this, floats no longer hold every whole number.
EXACT_INTEGERS = 2**53
#: In lower case: texts that mean a missing value among numbers, dates or flags.
GAP_MARKS = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "?")
FLAG_WORDS = {"false": False, "true": True}
_INTERVAL = re.compile(r"([(\[])([^,]+), ?([^,]+)([)\]])")


def sort_levels(levels: Iterable[Unchecked]) -> list[Label]:
    levels = list(levels)
    try:
        return sorted(levels)
    except TypeError:
        return sorted(levels, key=lambda level: (type(level).__name__, str(level)))


def look_alikes(levels: Iterable[Label], others: Iterable[Label]) -> tuple[str, str] | None:
    """Two texts, one from each, that differ only in letter case, spacing or Unicode form."""

    def plain(texts: Iterable[Label]) -> Iterator[tuple[str, str]]:
        # Codes of one letter often do differ by case alone.
        words = (text for text in texts if isinstance(text, str) and len(text) > 1)
        return ((" ".join(normalize("NFKC", word).casefold().split()), word) for word in words)

    known = dict(plain(levels))
    return next(
        ((known[key], word) for key, word in plain(others) if known.get(key, word) != word), None
    )


def shortened(value: float) -> float:
    """The number of few digits that a 32-bit float stands for; any other number as it is."""
    short = float(f"{value:.5e}")
    return short if _core.single_precision_twin(short) == value else value


def format_value(value: float, kind: Kind) -> str:
    """The shortest text that reads back as exactly this value."""
    if kind == "number" or not math.isfinite(value):
        return repr(float(value)).removesuffix(".0")
    if kind in ("datetime", "instant"):
        text = str(np.datetime64(int(value), "us")).replace("T", " ").removesuffix(".000000")
        return f"{text}Z" if kind == "instant" else text.removesuffix(" 00:00:00")
    if kind == "duration":
        return str(pd.Timedelta(np.timedelta64(int(value), "us"))).removesuffix(" 00:00:00")
    seconds, fraction = divmod(abs(int(value)), 10**6)
    text = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{fraction:06}"
    return "-" * (value < 0) + text.removesuffix(".000000")


def format_interval(low: float, high: float, kind: Kind) -> str:
    return f"({format_value(low, kind)},{format_value(high, kind)}]"


def _parse_value(value: Unchecked, kind: Kind) -> float:
    if kind == "number":
        return float(value)
    if isinstance(value, int | float):
        raise TypeError("a number is not a time")
    is_date = kind in ("datetime", "instant")
    moment = pd.Timestamp(value) if is_date else pd.Timedelta(str(value))
    return float(moment.as_unit("us").asm8.view("int64"))


def is_interval(level: object) -> bool:
    return isinstance(level, str | pd.Interval) and _INTERVAL.fullmatch(str(level)) is not None


def parse_range(level: object, kind: Kind) -> tuple[float, float] | None:
    """The closed range of values that a level names: `(a,b]`, a pandas interval, or one value."""
    try:
        if not (match := _INTERVAL.fullmatch(str(level))):
            value = _parse_value(level, kind)
            return None if math.isnan(value) else (value, value)
        low = _parse_value(match[2], kind)
        high = _parse_value(match[3], kind)
    except TypeError, ValueError, OverflowError:
        return None
    low = math.nextafter(low, math.inf) if match[1] == "(" else low
    return low, math.nextafter(high, -math.inf) if match[4] == ")" else high
