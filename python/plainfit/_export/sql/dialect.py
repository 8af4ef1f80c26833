"""Names, literals and a column's value, as each database spells them."""

import datetime
import math
from decimal import Decimal

from ..._checks import option
from ..._data.values import Kind

DIALECTS = ("duckdb", "sqlite", "postgres")
_BYTES = {"duckdb": "unhex('{}')", "sqlite": "X'{}'", "postgres": "decode('{}', 'hex')"}
_POSTGRES_NUMBERS = "'int2'::regtype, 'int4', 'int8', 'float4', 'float8', 'numeric'"
_NUMERAL = "^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]{1,3})?$"


class Dialect:
    def __init__(self, name: str) -> None:
        self.name = option("dialect", name, DIALECTS)
        self.is_sqlite = name == "sqlite"

    def _quoted(self, text: str, quote: str) -> str:
        if "\0" in text:
            raise ValueError(f"SQL cannot hold the NUL character in {text!r}")
        return quote + text.replace(quote, quote * 2) + quote

    def identifier(self, name: object) -> str:
        # SQLite reads a double-quoted name as text if there is no such column.
        return self._quoted(str(name), "`" if self.is_sqlite else '"')

    def number(self, value: float) -> str:
        """A literal that is read as a double, never as a decimal."""
        text = repr(float(value))
        if self.name == "postgres":
            return f"'{text}'::float8"
        if math.isinf(value):
            return text.replace("inf", "9e999") if self.is_sqlite else f"'{text}'::DOUBLE"
        return text if "e" in text else f"{text}e0"

    def literal(self, value: object) -> str:
        if value is None:
            return "NULL"
        if isinstance(value, bool):
            return str(value).upper()
        if isinstance(value, int | Decimal):
            return str(value)
        if isinstance(value, float):
            return self.number(value)
        if isinstance(value, bytes):
            return _BYTES[self.name].format(value.hex())
        text = self._quoted(str(value), "'")
        if isinstance(value, datetime.date) and not self.is_sqlite:
            if not isinstance(value, datetime.datetime):
                return f"DATE {text}"
            return f"{'TIMESTAMPTZ' if value.tzinfo else 'TIMESTAMP'} {text}"
        # An escape string means the same whatever `standard_conforming_strings` is.
        return (
            "E" + text.replace("\\", "\\\\") if self.name == "postgres" and "\\" in text else text
        )

    def value(self, column: str, kind: Kind) -> str:
        """A column as a double or as microseconds, NULL where it is missing."""
        if kind == "number":
            double = f"CAST({column} AS DOUBLE PRECISION)"
            return double if self.is_sqlite else f"NULLIF({double}, 'NaN')"
        if self.name == "duckdb":
            return f"epoch_us({column})"
        if self.name == "postgres":
            return f"(EXTRACT(EPOCH FROM {column}) * 1000000)"
        if kind == "duration":
            raise ValueError(f"SQLite has no type for the durations in {column}")
        text = f"('1970-01-01 ' || {column})" if kind == "clock" else column
        # SQLite's own functions round to milliseconds, so the fraction is read apart.
        fraction = f"round(CAST('0' || substr({text}, 20, 7) AS REAL) * 1e6)"
        local = f"strftime('%s', substr({text}, 1, 19)) * 1000000 + {fraction}"
        if kind != "instant":
            return f"({local})"
        # They also know only one way to write an offset, of +09, +0900 and +09:00.
        offset = f"replace(ltrim(substr({text}, 20), '.0123456789 '), ':', '')"
        hours = f"CAST(substr({offset}, 1, 3) AS INTEGER)"
        minutes = f"CAST(substr({offset}, 1, 1) || substr({offset}, 4, 2) AS INTEGER)"
        return f"({local} - ({hours} * 60 + {minutes}) * 60000000)"

    def number_if_any(self, column: str) -> str:
        """The double that a column of any type holds or spells, or else NULL."""
        if self.name == "duckdb":
            return f"TRY_CAST({column} AS DOUBLE)"
        if self.is_sqlite:
            # Beside a number, SQLite takes text for one only if all of it is.
            return f"CASE WHEN CAST({column} AS NUMERIC) = {column} THEN CAST({column} AS REAL) END"
        text = f"CAST({column} AS TEXT)"
        # By way of text, a REAL would not widen to the double that it does in Python.
        return (
            f"CASE WHEN pg_typeof({column}) = 'float4'::regtype THEN {text}::float4::float8 "
            f"WHEN {text} ~ '{_NUMERAL}' OR {text} LIKE '%Infinity' THEN {text}::float8 END"
        )

    def holds_numbers(self, column: str) -> str:
        if self.name == "postgres":
            return f"pg_typeof({column}) IN ({_POSTGRES_NUMBERS})"
        return (
            f"typeof({column}) <> 'text'"
            if self.is_sqlite
            else f"substr(typeof({column}), 1, 4) NOT IN ('VARC', 'ENUM')"
        )

    def pick(self, numbers: list[float], place: str) -> str:
        """One of many numbers, by its place from zero. As one text they are quick to parse."""
        listed = ",".join(map(repr, numbers))
        if self.is_sqlite:
            return f"json_extract('[{listed}]', '$[' || {place} || ']')"
        array = (
            f"'{{{listed}}}'::float8[]" if self.name == "postgres" else f"'[{listed}]'::DOUBLE[]"
        )
        return f"({array})[{place} + 1]"

    def extreme(self, name: str, values: list[str]) -> str:
        """GREATEST or LEAST, in runs, as a function takes only so many arguments."""
        if len(values) > 100:
            values = [
                self.extreme(name, values[at : at + 100]) for at in range(0, len(values), 100)
            ]
        spelt = {"GREATEST": "MAX", "LEAST": "MIN"}[name] if self.is_sqlite else name
        return f"{spelt}({', '.join(values)})" if len(values) > 1 else values[0]
