"""A condition as SQL. Levels match just as they do in `predict`, whatever the column's type."""

import math
from collections.abc import Sequence

import pandas as pd

from ... import _core
from ..._data.features import Feature
from ..._data.values import EXACT_INTEGERS, FLAG_WORDS, Kind, format_value
from ..._rules.conditions import Condition
from ..._rules.rules import Rules
from .dialect import Dialect

_TIME_TYPES = {
    "datetime": "TIMESTAMP",
    "instant": "TIMESTAMPTZ",
    "duration": "INTERVAL",
    "clock": "TIME",
}


def _any_of(choices: Sequence[str]) -> str:
    return f"({' OR '.join(choices)})" if len(choices) > 1 else "".join(choices) or "FALSE"


def _among(value: str, literals: Sequence[str]) -> list[str]:
    if len(literals) < 2:
        return [f"{value} = {literal}" for literal in literals]
    return [f"{value} IN ({', '.join(literals)})"]


def _with_twins(numbers: Sequence[float]) -> list[float]:
    return [*numbers, *filter(None, map(_core.single_precision_twin, numbers))]


class _Column:
    def __init__(self, sql: Dialect, feature: Feature) -> None:
        self.sql, self.feature = sql, feature
        self.name = sql.identifier(feature.name)
        self.text = f"CAST({self.name} AS TEXT)"

    def _time(self, micros: float, kind: Kind) -> str:
        return f"{math.floor(micros)} /* {format_value(micros, kind)} */"

    def _within(self, value: str, kind: Kind, above: float, at_most: float) -> str:
        def bound(number: float) -> str:
            return self.sql.number(number) if kind == "number" else self._time(number, kind)

        sides = [
            f"{value} {sign} {bound(number)}"
            for sign, number in ((">", above), ("<=", at_most))
            if math.isfinite(number)
        ]
        return " AND ".join(sides) or f"{value} IS NOT NULL"

    def _number(self) -> str:
        if not self.feature.is_flag:
            return self.sql.value(self.name, self.feature.kind)
        number = self.sql.value(self.text, "number")
        return f"CASE lower({self.text}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {number} END"

    def _numbers(self, test: Condition) -> list[str]:
        value, kind = self._number(), self.feature.kind
        if test.point is not None and kind == "number":
            return _among(value, list(map(self.sql.number, _with_twins([test.point]))))
        return [] if test.bounds is None else [self._within(value, kind, *test.bounds)]

    def _bins(self, codes: Sequence[int], kind: Kind) -> list[str]:
        """A binned feature takes its labels or the raw values."""
        if kind == "number":
            value = self.sql.number_if_any(self.name)
            value = f"NULLIF({value}, 'NaN')" if self.sql.name == "duckdb" else value
        else:
            raw = f"CASE WHEN substr({self.text}, 1, 1) NOT IN ('(', '[', '<') THEN {self.text} END"
            value = self.sql.value(
                raw if self.sql.is_sqlite else f"CAST({raw} AS {_TIME_TYPES[kind]})", kind
            )
        ranges = filter(None, (self.feature.reading.ranges[code] for code in codes))
        labels = [self.sql.literal(str(self.feature.levels[code])) for code in codes]
        return [
            *_among(self.text, labels),
            *(
                self._within(value, kind, math.nextafter(low, -math.inf), high)
                for low, high in ranges
            ),
        ]

    def _levels(self, codes: Sequence[int]) -> list[str]:
        sql, feature = self.sql, self.feature
        if feature.reading.bin_kind:
            return self._bins(codes, feature.reading.bin_kind)
        named = [(feature.levels[code], feature.values[code]) for code in codes]
        is_plain = feature.reading.is_text or any(
            isinstance(level, bytes) for level in feature.levels
        )
        if is_plain and not any(value for _, value in named):
            return _among(self.name, [sql.literal(level) for level, _ in named])
        texts, flags, times = list[str](), list[str](), dict[Kind, list[str]]()
        numbers, of_text = list[float](), list[float]()
        for level, value in named:
            is_text = isinstance(level, str)
            texts += [str(level)] * (is_text or value is None)
            if value is None:
                continue
            if value.kind != "number" and is_text:
                texts += _spellings_of_time(str(level))
            elif value.kind != "number":
                times.setdefault(value.kind, []).append(self._time(value.number, value.kind))
            elif abs(value.number) > EXACT_INTEGERS and isinstance(value.number, int):
                texts.append(str(value.number))
            else:
                (of_text if is_text else numbers).append(value.number)
                if value.number in (0, 1) and (
                    not is_text or str(level).lower() in (*FLAG_WORDS, "0", "1")
                ):
                    flags += [list(FLAG_WORDS)[int(value.number)], str(int(value.number))]
        choices = _among(self.text, list(map(sql.literal, dict.fromkeys(texts))))
        choices += _among(f"lower({self.text})", list(map(sql.literal, flags)))
        number = sql.number_if_any(self.name)
        choices += _among(number, list(map(sql.number, _with_twins(numbers))))
        choices += [
            f"({sql.holds_numbers(self.name)} AND {own})"
            for own in _among(number, list(map(sql.number, _with_twins(of_text))))
        ]
        for kind, literals in times.items():
            moment = self.name if sql.is_sqlite else f"CAST({self.name} AS {_TIME_TYPES[kind]})"
            choices += _among(sql.value(moment, kind), literals)
        return choices

    def _is_missing(self) -> str:
        if self.feature.is_numeric:
            return f"{self._number()} IS NULL"
        if self.feature.reading.is_text or self.sql.is_sqlite:
            return f"{self.name} IS NULL"
        is_nan = f"{self.sql.holds_numbers(self.name)} AND lower({self.text}) = 'nan'"
        return f"({self.name} IS NULL OR ({is_nan}))"

    def condition(self, test: Condition) -> str:
        feature, codes = self.feature, test.codes(self.feature)
        choices = self._numbers(test) if feature.is_numeric else self._levels(codes)
        missing = self._is_missing()
        # In a binned column a gap has a level, and passes as that level does.
        passes_gaps = (
            test.missing if feature.gap_code < 0 else (feature.gap_code in codes) != test.negated
        )
        if test.negated:
            others = f" AND NOT COALESCE({_any_of(choices)}, FALSE)" if choices else ""
            choices = [
                f"(NOT {missing}{others})"
                if missing.startswith("(")
                else f"({missing.removesuffix('NULL')}NOT NULL{others})"
            ]
        return _any_of(choices + [missing] * passes_gaps)


def _spellings_of_time(text: str) -> list[str]:
    """How a database writes a date or a time as text, for a level that was text itself."""
    moment = pd.Timestamp(text)
    return [] if moment.tzinfo else [str(moment), str(moment).removesuffix(" 00:00:00")]


def rule_bodies(sql: Dialect, rules: Rules) -> list[str]:
    columns = [_Column(sql, feature) for feature in rules.features]
    tests = [columns[test.feature].condition(test) for test in rules.tests]
    bounds = zip(rules.starts.tolist(), rules.starts[1:].tolist())
    return [
        " AND ".join(map(tests.__getitem__, rules.items[start:end])) or "TRUE"
        for start, end in bounds
    ]
