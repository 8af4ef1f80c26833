"""The type of a CSV column: the first that every one of its cells has.

Where that would be a guess, or would turn numbers or dates into text, the column is refused.
"""

import codecs
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..._checks import option, whole
from ..._types import Foreign
from ..values import FLAG_WORDS, GAP_MARKS

type Parse = Callable[[Foreign], Foreign]
_DAYS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%B %d %Y",
]
_DAYS += [
    f"{first}{mark}{second}{mark}%Y"
    for mark in "/.-"
    for first, second in (("%d", "%m"), ("%m", "%d"))
]
DATE_FORMATS = [
    day + time for day in _DAYS for time in ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
]
#: Only cells like this are tried as dates.
_DATE = re.compile(
    r"(\d{1,4}([-/.])\d\d?\2\d{2,4}|\d\d?[ -][A-Za-z]{3,9}[ -]\d{2,4}|[A-Za-z]{3,9} \d\d?,? "
    r"\d{4})([ T]\d.*)?"
)
#: A number with any grouping, sign, currency or percent mark.
_NUMBER = re.compile(
    r"[\s$€£¥(+\u2212-]*([0-9]+([.,'\s][0-9]{3})*([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]+)?[\s$€£¥%)-]*"
)
#: A number with a word before or after it, such as "USD 12.50" or "3.5kg".
_MEASURE = re.compile(r"([^\W\d]+ )?-?[0-9]+(?:[.,][0-9]+)?( ?[^0-9.,]+)?")
_FRACTION = re.compile(r"[0-9][.,][0-9]")
#: Text with fewer distinct cells than this may well be levels, whatever they look like.
FEW_LEVELS = 20
#: Texts that may or may not mean a missing value.
_DOUBTFUL_MARKS = {"-", "--", ".", "nil", "missing", "#na", "#value!", "#div/0!"}
#: A column of text is judged by this many of its distinct cells.
JUDGED_CELLS = 2_000


def advice(name: str, value: str) -> str:
    return f"--{name.replace('_', '-')} {value} (in Python, plainfit.Files(path, {name}=...))"


@dataclass(frozen=True)
class CsvOptions:
    sep: str | None
    decimal: str | None
    encoding: str
    na: tuple[str, ...]
    skip: int | None
    names: tuple[str, ...] | None
    text: tuple[str, ...]
    date_format: str | None

    def __post_init__(self) -> None:
        option("decimal", self.decimal, (None, ".", ","))
        whole("skip", self.skip or 0, 0)
        if self.sep is not None and len(self.sep.strip(" ").encode()) > 1:
            raise ValueError(f"sep must be one ASCII character, got {self.sep!r}")
        try:
            codecs.lookup(self.encoding)
        except LookupError as error:
            raise ValueError(f"encoding must name a Python codec, got {self.encoding!r}") from error

    def undecodable(self) -> ValueError:
        return ValueError(
            f"its bytes are not {self.encoding.upper()} text; pass the encoding that it has, such "
            f"as {advice('encoding', 'cp1252')} for Excel on Windows, or utf-16"
        )


def _integers(cells: Foreign) -> Foreign:
    return pc.cast(cells, pa.int64())


def _has_codes(cells: Foreign) -> bool:
    """Whether some whole numbers have a leading zero, or too many digits for an integer."""
    lengths = pc.binary_length(cells)
    odd = pc.or_(
        pc.and_(pc.starts_with(cells, "0"), pc.greater(lengths, 1)), pc.greater(lengths, 18)
    )
    return bool(pc.any(odd).as_py())


def _floats(cells: Foreign, decimal: str | None = None) -> Foreign:
    if decimal is not None:
        thousands = "," if decimal == "." else "."
        is_grouped = pc.match_substring_regex(cells, _grouped(thousands) + rf"(\{decimal}\d*)?$")
        # Any other such mark is left to fail.
        cells = pc.if_else(
            is_grouped,
            pc.replace_substring(cells, thousands, ""),
            pc.replace_substring(cells, thousands, "!"),
        )
        cells = pc.replace_substring(cells, decimal, ".")
    return pc.cast(cells, pa.float64())


def _grouped(mark: str) -> str:
    return rf"^[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+"


def _by_distinct(
    cells: Foreign, parse: Callable[[pd.Series], Foreign], shape: re.Pattern[str]
) -> Foreign:
    encoded = cells.dictionary_encode()
    if not shape.fullmatch(encoded.dictionary[0].as_py()):
        raise ValueError("not of this type")
    return pa.array(parse(encoded.dictionary.to_pandas())).take(encoded.indices)


def _dates(cells: Foreign, format: str, shape: re.Pattern[str] = _DATE) -> Foreign:
    return _by_distinct(
        cells,
        lambda texts: pd.to_datetime(texts, format=format, utc="%z" in format).dt.as_unit("us"),
        shape,
    )


def _flags(cells: Foreign) -> Foreign:
    words = re.compile("true|false", re.IGNORECASE)
    return _by_distinct(
        cells, lambda texts: [list(FLAG_WORDS).index(text.lower()) == 1 for text in texts], words
    )


def _durations(cells: Foreign) -> Foreign:
    return _by_distinct(
        cells,
        lambda texts: pd.to_timedelta(texts).dt.as_unit("us"),
        re.compile(r"-?\d+ days( [+\d:.]+)?"),
    )


def _clock_times(cells: Foreign) -> Foreign:
    return _moments(pc.binary_join_element_wise("1970-01-01", cells, " "), None).cast(
        pa.time64("us")
    )


def _moments(cells: Foreign, zone: str | None) -> Foreign:
    cells = (
        cells
        if "." not in cells.drop_null()[0].as_py()
        else pc.replace_substring_regex(cells, r"(\.\d{6})\d+", r"\1")
    )
    return pc.cast(cells, pa.timestamp("us", zone))


def _without_marks(cells: Foreign) -> Foreign:
    trimmed = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(pc.ascii_lower(trimmed), pa.array(GAP_MARKS)), None, trimmed)


def _attempt(parse: Parse, cells: Foreign) -> Foreign:
    try:
        return parse(cells)
    except ValueError, OverflowError:
        return None


def _are_mostly_fractions(texts: Collection[str]) -> bool:
    return 2 * sum(bool(_FRACTION.search(text)) for text in texts) > len(texts)


def _are_measures(texts: Collection[str]) -> bool:
    units = {match.groups() if (match := _MEASURE.fullmatch(text)) else () for text in texts}
    has_one_unit = len(units) == 1 and any(units.pop())
    return has_one_unit and len(texts) > FEW_LEVELS and _are_mostly_fractions(texts)


def _are_strays(odd: list[str], alike: list[str], *, among_dates: bool) -> bool:
    """Whether some distinct cells are marks among values, rather than codes among codes."""
    if all(text.lower() in _DOUBTFUL_MARKS for text in odd):
        return True
    if among_dates or _are_mostly_fractions(alike):
        return len(alike) > 2 * len(odd) or (among_dates and len(odd) < min(len(alike), 4))
    if any(map(str.isdigit, "".join(odd))):
        return len(odd) <= 3 and len(alike) > FEW_LEVELS * len(odd)
    return len(alike) > max(FEW_LEVELS, 5 * len(odd))


class ColumnParser:
    """Types one column, batch by batch. It keeps every type that could still be right."""

    def __init__(self, name: str, options: CsvOptions, separator: str, keeps_text: bool) -> None:
        self.name, self.keeps_text, self._options = name, keeps_text, options
        own = options.date_format
        parses: dict[str, Parse] = (
            {own: partial(_dates, format=own, shape=re.compile(".*"))} if own else {}
        )
        parses |= {
            "integers": _integers,
            "numbers": partial(_floats, decimal=options.decimal),
            "flags": _flags,
        }
        parses |= {
            "iso": partial(_moments, zone=None),
            "zoned": partial(_moments, zone="UTC"),
            "clock": _clock_times,
            "durations": _durations,
        }
        parses |= {} if own else {format: partial(_dates, format=format) for format in DATE_FORMATS}
        self._parses = {} if keeps_text else parses
        self.type = pa.string()
        self._needs_pass = True
        self._distinct: set[str] = set()
        # Beside commas a point is a decimal mark; elsewhere it may group thousands.
        self._may_be_grouped = options.decimal is None and separator != ","
        self._has_bare = separator == ";"
        self._reads_both_ways, self._example = True, ""

    def start(self) -> bool:
        """Begins a pass over the column. Returns whether this column needs one."""
        self._has_batches = False
        needs_pass, self._needs_pass = self._needs_pass, False
        return needs_pass

    def parse(self, cells: Foreign) -> Foreign:
        before, parsed = next(iter(self._parses), None), self._typed(cells)
        if parsed is None:
            if len(self._distinct) < JUDGED_CELLS and not self.keeps_text:
                self._distinct.update(cells.unique().drop_null()[:JUDGED_CELLS].to_pylist())
            parsed = cells
        after = next(iter(self._parses), None)
        if parsed.null_count < len(parsed):
            is_widened = (before, after) == ("integers", "numbers")
            self._needs_pass |= self._has_batches and before != after and not is_widened
            self.type = parsed.type
        self._has_batches |= cells.null_count < len(cells)
        return parsed

    def _typed(self, cells: Foreign) -> Foreign:
        if not self._parses:
            return None
        if cells.null_count == len(cells):
            return pa.nulls(len(cells))
        # Most batches hold no mark or stray space, and so need no search for them.
        first = next(iter(self._parses))
        parsed = _attempt(self._parses[first], cells) if self._has_batches else None
        if parsed is None:
            cells = _without_marks(cells)
            if cells.null_count == len(cells):
                return pa.nulls(len(cells))
            while (
                self._parses
                and (parsed := _attempt(next(iter(self._parses.values())), cells)) is None
            ):
                del self._parses[next(iter(self._parses))]
        return (
            None if parsed is None else self._noting_doubts(next(iter(self._parses)), cells, parsed)
        )

    def _noting_doubts(self, kind: str, cells: Foreign, parsed: Foreign) -> Foreign:
        is_whole = kind == "integers" or (
            kind == "numbers"
            and pc.all(pc.ascii_is_decimal(cells[:1000])).as_py()
            and pc.all(pc.ascii_is_decimal(cells)).as_py()
        )
        if is_whole and _has_codes(
            cells if kind == "numbers" else cells.filter(pc.starts_with(cells, "0"))
        ):
            self._parses = {}
            return None
        if kind == "numbers" and self._may_be_grouped:
            dotted = cells.filter(pc.match_substring(cells, "."))
            self._has_bare |= len(dotted) < len(cells) - cells.null_count
            self._may_be_grouped = pc.all(
                pc.match_substring_regex(dotted, _grouped(".") + "$"), min_count=0
            ).as_py()
            self._example = dotted[0].as_py() if len(dotted) else self._example
        if mirror := self._parses.get(
            re.sub(r"^%d(.)%m", r"%m\1%d", kind) if kind[:2] + kind[3:5] == "%d%m" else ""
        ):
            other = _attempt(mirror, cells)
            self._reads_both_ways &= other is not None
            self._example = (
                self._example
                if other is None or other.equals(parsed)
                else cells.drop_null()[0].as_py()
            )
        return parsed

    def check(self) -> None:
        """After the last pass."""
        kind, column = next(iter(self._parses), None), f"column {self.name!r}"
        as_text = f"to keep it as text, pass --text {self.name!r}"
        if kind == "numbers" and self._example and self._may_be_grouped and self._has_bare:
            raise ValueError(
                f"in {column}, the point in {self._example!r} could mark thousands or decimals; "
                f"pass the decimal mark, as {advice('decimal', ',')} or --decimal ."
            )
        if kind and kind.startswith("%d") and self._example and self._reads_both_ways:
            raise ValueError(
                f"the dates in {column} could have the day or the month first; pass "
                f"{advice('date_format', kind)}"
            )
        texts = {text.strip() for text in self._distinct if text.strip().lower() not in GAP_MARKS}
        if _are_measures(texts):
            raise ValueError(
                f"{column} holds numbers with a unit, such as {min(texts)!r}; take the unit out; "
                f"{as_text}"
            )
        for things, shape in (("dates", _DATE), ("numbers", _NUMBER)):
            alike = sorted(filter(shape.fullmatch, texts))
            odd = sorted(texts.difference(alike))
            if alike and odd and _are_strays(odd, alike, among_dates=things == "dates"):
                raise ValueError(
                    f"{column} holds {things}, but {odd[0]!r} is not one; if that means missing, "
                    f"pass {advice('na', repr(odd[0]))}; {as_text}"
                )
            spelt = [text for text in alike if not text.lstrip("+-").isdigit()]
            if spelt and not odd and things == "dates":
                raise ValueError(
                    f"{column} holds dates such as {spelt[0]!r}, but not in one known form with "
                    f"four-digit years; pass theirs, as {advice('date_format', '%d/%m/%y')}; "
                    f"{as_text}"
                )
            if spelt and not odd:
                example = max(spelt, key=lambda text: bool(re.search(r"[^0-9.+-]", text)))
                raise ValueError(
                    f"{column} holds numbers such as {example!r}; pass the decimal mark, as "
                    f"{advice('decimal', ',')} or --decimal . for thousands commas, or take out "
                    f"other marks; {as_text}"
                )
