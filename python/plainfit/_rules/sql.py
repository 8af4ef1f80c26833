"""Rules as one SQL expression. Every name and value from the user is quoted."""

import datetime
import math
from decimal import Decimal
from typing import Any

import pandas as pd

from .._checks import listed, option
from .._table.columns import Array
from .._table.features import Feature
from .._table.values import MISSING_LABEL, Kind, format_value, is_interval, parse_range
from .conditions import Condition
from .rules import Rules

DIALECTS = ("duckdb", "sqlite", "postgres")
#: Sums are bracketed in runs of this many terms, as parsers limit the depth of an expression.
RUN = 200


class Writer:
    def __init__(self, dialect: str) -> None:
        self.dialect = option("dialect", dialect, DIALECTS)

    def _quoted(self, text: str, quote: str) -> str:
        if "\0" in text:
            raise ValueError(f"SQL cannot hold the NUL character in {text!r}")
        return quote + text.replace(quote, quote * 2) + quote

    def name(self, feature: Feature) -> str:
        # SQLite reads a double-quoted name as text if there is no such column.
        return self._quoted(str(feature.name), "`" if self.dialect == "sqlite" else '"')

    def number(self, value: float) -> str:
        """A literal that is read as a double, never as a decimal."""
        text = repr(float(value))
        if self.dialect == "postgres":
            return f"'{text}'::float8"
        if math.isinf(value):
            return text.replace("inf", "9e999") if self.dialect == "sqlite" else f"'{text}'::DOUBLE"
        return text if "e" in text else f"{text}e0"

    def literal(self, value: Any) -> str:
        if value is None:
            return "NULL"
        if isinstance(value, bool):
            return str(value).upper()
        if isinstance(value, int | Decimal):
            return str(value)
        if isinstance(value, float):
            return self.number(value)
        if isinstance(value, bytes):
            return _BYTES[self.dialect].format(value.hex())
        text = self._quoted(str(value), "'")
        if isinstance(value, datetime.date) and self.dialect != "sqlite":
            if not isinstance(value, datetime.datetime):
                return f"DATE {text}"
            return f"{'TIMESTAMPTZ' if value.tzinfo else 'TIMESTAMP'} {text}"
        # An escape string means the same whatever `standard_conforming_strings` is.
        return (
            "E" + text.replace("\\", "\\\\")
            if self.dialect == "postgres" and "\\" in text
            else text
        )

    def value(self, column: str, kind: Kind) -> str:
        """A column as a double or as microseconds, NULL where it is missing."""
        if kind == "number":
            double = f"CAST({column} AS DOUBLE PRECISION)"
            return double if self.dialect == "sqlite" else f"NULLIF({double}, 'NaN')"
        if self.dialect == "duckdb":
            return f"epoch_us({column})"
        if self.dialect == "postgres":
            return f"(EXTRACT(EPOCH FROM {column}) * 1000000)"
        if kind == "duration":
            raise ValueError(f"SQLite has no type for the durations in {column}")
        # SQLite's own functions round to milliseconds, so the fraction is read apart.
        text = f"('1970-01-01 ' || {column})" if kind == "clock" else column
        seconds = (
            f"strftime('%s', substr({text}, 1, 19) || ltrim(substr({text}, 20), '.0123456789'))"
        )
        return f"({seconds} * 1000000 + round(CAST('0' || substr({text}, 20, 7) AS REAL) * 1e6))"

    def within(self, value: str, kind: Kind, above: float, at_most: float) -> str:
        def bound(number: float) -> str:
            return (
                self.number(number)
                if kind == "number"
                else f"{math.floor(number)} /* {format_value(number, kind)} */"
            )

        if math.isfinite(above) and math.nextafter(above, math.inf) == at_most:
            return f"{value} = {bound(at_most)}"
        sides = [
            f"{value} {sign} {bound(number)}"
            for sign, number in ((">", above), ("<=", at_most))
            if math.isfinite(number)
        ]
        return " AND ".join(sides) or f"{value} IS NOT NULL"

    def condition(self, feature: Feature, test: Condition) -> str:
        column = self.name(feature)
        value = self.value(column, feature.kind) if feature.is_numeric else column
        choices = []
        if test.above is not None and test.at_most is not None:
            choices.append(self.within(value, feature.kind, test.above, test.at_most))
        if test.levels:
            choices += self._levels(feature, test.levels)
        if test.missing:
            choices.append(f"{value} IS NULL")
        return f"({' OR '.join(choices)})" if len(choices) > 1 else "".join(choices) or "FALSE"

    def _levels(self, feature: Feature, codes: tuple[int, ...]) -> list[str]:
        """Like `predict`, a binned feature takes its labels or the raw values."""
        column, kind = self.name(feature), _binned_kind(feature)
        levels = [feature.levels[code] for code in codes]
        if kind is None:
            literals = ", ".join(map(self.literal, levels))
            return [f"{column} = {literals}" if len(levels) == 1 else f"{column} IN ({literals})"]
        text = f"CAST({column} AS TEXT)"
        ranges = feature.ranges(kind)
        castable = column if self.dialect == "sqlite" else text
        raw = f"CASE WHEN substr({text}, 1, 1) NOT IN ('(', '[', '<') THEN {castable} END"
        if kind != "number" and self.dialect != "sqlite":
            raw = f"CAST({raw} AS {_TIME_TYPES[kind]})"
        elif self.dialect == "duckdb":
            raw = f"TRY_CAST({column} AS DOUBLE)"
        value = self.value(raw, kind)
        choices = [f"{text} IN ({', '.join(self.literal(str(level)) for level in levels)})"]
        choices += [
            self.within(value, kind, math.nextafter(ranges[code][0], -math.inf), ranges[code][1])
            for code in codes
            if code in ranges
        ]
        if feature.missing_code in codes:
            choices.append(
                f"({value} IS NULL AND COALESCE(substr({text}, 1, 1), '') NOT IN ('(', '['))"
            )
        return choices

    def bodies(self, rules: Rules) -> list[str]:
        tests = tuple(self.condition(rules.features[test.feature], test) for test in rules.tests)
        bounds = zip(rules.starts.tolist(), rules.starts[1:].tolist())
        return [
            " AND ".join(map(tests.__getitem__, rules.items[start:end])) or "TRUE"
            for start, end in bounds
        ]

    def first_match(self, rules: Rules, outcomes: list[Any]) -> str:
        """`outcomes` holds a value for each rule, and last for the default."""
        *values, default = map(self.literal, outcomes)
        arms = [f"  WHEN {body} THEN {value}\n" for body, value in zip(self.bodies(rules), values)]
        return f"CASE\n{''.join(arms)}  ELSE {default}\nEND" if arms else default

    def _scores(self, rules: Rules, scored: Array, intercepts: Array) -> list[str]:
        assert rules.weight is not None
        terms = [[self.number(intercept)] for intercept in intercepts]
        for body, code, weight in zip(self.bodies(rules), scored, rules.weight):
            terms[code].append(f"CASE WHEN {body} THEN {self.number(weight)} ELSE 0 END")
        runs = [
            ["\n  + ".join(own[at : at + RUN]) for at in range(0, len(own), RUN)] for own in terms
        ]
        return [
            f"({own[0]})" if len(own) == 1 else "(" + " + ".join(f"({run})" for run in own) + ")"
            for own in runs
        ]

    def _extreme(self, name: str, values: list[str]) -> str:
        name = {"GREATEST": "MAX", "LEAST": "MIN"}[name] if self.dialect == "sqlite" else name
        if len(values) > 100:
            values = [
                self._extreme("GREATEST", values[:100]),
                self._extreme("GREATEST", values[100:]),
            ]
        return f"{name}({', '.join(values)})" if len(values) > 1 else values[0]

    def best_score(self, rules: Rules, scored: Array, intercepts: Array) -> str:
        scores = self._scores(rules, scored, intercepts)
        labels = list(map(self.literal, plain_labels(rules.schema.classes)))
        if len(labels) == 2:
            return f"CASE WHEN {scores[1]} > {scores[0]}\n  THEN {labels[1]} ELSE {labels[0]} END"
        arms = "".join(f"WHEN {score} THEN {label}\n" for score, label in zip(scores, labels))
        return f"CASE {self._extreme('GREATEST', scores)}\n{arms}END"

    def probability(self, rules: Rules, scored: Array, intercepts: Array, code: int) -> str:
        # Scores are clamped, as PostgreSQL raises an error on overflow and on underflow.
        odds = [
            f"EXP({self._extreme('LEAST', [self._extreme('GREATEST', [score, '-300']), '300'])})"
            for score in self._scores(rules, scored, intercepts)
        ]
        return f"({odds[code]} / ({' + '.join(odds)}))"


_BYTES = {"duckdb": "unhex('{}')", "sqlite": "X'{}'", "postgres": "decode('{}', 'hex')"}
_TIME_TYPES = {
    "datetime": "TIMESTAMP",
    "instant": "TIMESTAMPTZ",
    "duration": "INTERVAL",
    "clock": "TIME",
}


def _binned_kind(feature: Feature) -> Kind | None:
    """What a feature's levels are bins of, or the numbers that they spell; else None."""
    levels = [level for level in feature.levels if level != MISSING_LABEL]
    if levels and all(map(is_interval, levels)):
        text = str(levels[-1])
        guess: Kind = (
            "duration"
            if "day" in text
            else "instant"
            if text[:-1].endswith(("Z", "+00:00"))
            else "datetime"
            if text.count("-") >= 4
            else "clock"
        )
        kinds: tuple[Kind, ...] = ("number", guess)
        return next(
            (kind for kind in kinds if all(parse_range(level, kind) for level in levels)), None
        )
    spells_numbers = all(parse_range(level, "number") for level in levels)
    return "number" if spells_numbers and len(levels) < len(feature.levels) else None


def plain_labels(classes: Array) -> list[Any]:
    return list(pd.Index(classes)) if classes.dtype.kind in "mM" else classes.tolist()


def class_code(rules: Rules, label: Any) -> int:
    labels = plain_labels(rules.schema.classes)
    if label not in labels:
        raise ValueError(
            f"probability_of must be one of the classes {listed(labels)}, got {label!r}"
        )
    return labels.index(label)
