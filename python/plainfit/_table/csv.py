"""DuckDB's reading of CSV, with checks that its guesses lose nothing.

DuckDB detects the layout and the types from the first rows. The checks here only refuse, naming
the option that mends it, where those guesses would silently give another table.
"""

import re
from typing import Any

from .._checks import find_column, option, whole
from .frames import distinct_names

#: Flags are left out, so that "yes" and "no" stay the labels that the file holds.
TYPES = ["BIGINT", "DOUBLE", "DATE", "TIME", "TIMESTAMP", "TIMESTAMPTZ", "VARCHAR"]
#: DuckDB skips any number of narrow lines above a wide one. More than this are not a title.
MAX_TITLE_LINES = 6
GAP_MARKS = (
    "('na', 'n/a', '#n/a', '#na', 'nan', 'null', 'none', 'nil', 'missing', '?', '-', '--', '.', '')"
)
#: A number with any grouping, sign, currency or percent mark.
NUMBER_LIKE = r"[\s\pZ\p{Sc}(+\x{2212}-]*[0-9][0-9.,''\s\pZ]*([eE][+-]?[0-9]+)?[\s\pZ\p{Sc}%)-]*"
#: Spellings that DuckDB does not detect, and that can mean only one date.
DATE_FORMATS = [
    *("%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y"),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
]


def _as_date(column: str) -> str:
    # The pattern only spares other text the slow attempts.
    is_likely = rf"regexp_matches({column}, '^ *(\d+[ -]|\pL+ \d)')"
    return f"CASE WHEN {is_likely} THEN try_strptime(trim({column}), {DATE_FORMATS}) END"


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _option(name: str, value: str) -> str:
    return f"--{name.replace('_', '-')} {value} (in Python, plainfit.Files(path, {name}=...))"


def _arguments(options: dict[str, Any]) -> str:
    return ", ".join(f"{name} = ${name}" for name in options)


class CsvTable:
    def __init__(
        self,
        connection: Any,
        paths: list[str],
        sep: str | None,
        decimal: str,
        encoding: str,
        na: list[str],
        skip: int | None,
        text: list[str],
        date_format: str | None,
    ) -> None:
        given = {
            "sep": sep,
            "skip": None if skip is None else whole("skip", skip, 0),
            "dateformat": date_format,
            "timestampformat": date_format if date_format and "%H" in date_format else None,
        }
        self._options: dict[str, Any] = {
            name: value for name, value in given.items() if value is not None
        }
        self._options |= {
            "decimal_separator": option("decimal", decimal, (".", ",")),
            "encoding": encoding,
            "nullstr": ["", *na],
        }
        # A row that starts with # is data.
        self._options |= {"comment": "", "auto_type_candidates": TYPES}
        self._options |= {} if skip is None else {"header": True}
        self._paths = paths
        sniffed = f"sniff_csv($paths, {_arguments(self._options)})"
        sniff = f"SELECT Columns, Delimiter, SkipRows, DateFormat, TimestampFormat FROM {sniffed}"
        columns, self._separator, skipped, *formats = connection.execute(
            sniff, self._options | {"paths": paths[0]}
        ).fetchall()[0]
        self.types: dict[str, str] = {column["name"]: column["type"] for column in columns}
        self._is_day_first_guessed = date_format is None and any(
            found and not found.startswith("%Y") for found in formats
        )
        self._check_header(0 if skip is not None else skipped)
        self._check_names(connection, skipped)
        #: Columns whose type needs no further check.
        self._settled: set[str] = set()
        self._spelled_dates: set[str] = set()
        for name in text:
            self.keep_text(name)

    def is_text(self, name: str) -> bool:
        return self.types[name] == "VARCHAR"

    def keep_text(self, name: str) -> None:
        find_column(name, list(self.types))
        self.types[name] = "VARCHAR"
        self._settled.add(name)
        self._spelled_dates.discard(name)

    def _check_names(self, connection: Any, skipped: int) -> None:
        """DuckDB renames a second `x` to `x_1`."""
        if any(name.endswith("_1") and name[:-2] in self.types for name in self.types):
            options = self._options | {"header": False, "skip": skipped, "all_varchar": True}
            query = f"FROM read_csv($paths, {_arguments(options)}) LIMIT 1"
            header = connection.execute(query, options | {"paths": self._paths[0]}).fetchall()[0]
            distinct_names([name for name in header if name is not None])

    def _check_header(self, skipped: int) -> None:
        names = list(self.types)
        if skipped > MAX_TITLE_LINES:
            raise ValueError(
                f"line {skipped + 1} has more cells than those above it; mend it or, if it is the "
                f"header, pass {_option('skip', str(skipped))}"
            )
        if 2 * sum(bool(re.fullmatch(r"column\d+", name)) for name in names) > len(names) - (
            len(names) == 2
        ):
            raise ValueError(
                "found no row of column names at the top of the file; if there is one, pass the "
                f"number of lines above it, even 0, as {_option('skip', 'LINES')}"
            )
        if len(names) == 1 and re.search(r"[,;\t|]", names[0]):
            raise ValueError(
                f"the file reads as one column, {names[0][:40]!r}, as its rows differ in length "
                f"or one holds only spaces; mend them, or pass {_option('sep', 'CHARACTER')}"
            )

    def _read(self, types: dict[str, str], *, empty: bool = False) -> tuple[str, dict[str, Any]]:
        """The table without its empty rows, or only those. In a lone column they are gaps."""
        filled = " OR ".join(f"{quote_name(name)} IS NOT NULL" for name in types)
        wanted = f"({filled if len(types) > 1 else 'true'}) != {empty}"
        options = self._options | {"header": True, "types": types}
        source = f"read_csv($paths, {_arguments(options)}) WHERE {wanted}"
        return source, options | {"paths": self._paths}

    def count_empty_rows(self, connection: Any) -> int:
        source, options = self._read(dict.fromkeys(self.types, "VARCHAR"), empty=True)
        return connection.execute(f"SELECT count(*) FROM {source}", options).fetchall()[0][0]

    def source(self, connection: Any, names: list[str]) -> tuple[str, dict[str, Any]]:
        """What to select these columns from, with its parameters. New columns are checked first."""
        # Columns that are not asked for are read as text, which cannot fail.
        as_text = dict.fromkeys(self.types, "VARCHAR")
        if pending := [
            name
            for name in names
            if name not in self._settled and self.types[name] not in ("DOUBLE", "TIME")
        ]:
            widened = {name: self.types[name].replace("BIGINT", "DOUBLE") for name in pending}
            source, options = self._read(as_text | widened)
            facts = connection.execute(
                f"SELECT {', '.join(map(self._facts, pending))} FROM {source}", options
            ).fetchall()[0]
            self.types |= {
                name: self._checked_type(name, found) for name, found in zip(pending, facts)
            }
            self._settled.update(pending)
        source, options = self._read(as_text | {name: self.types[name] for name in names})
        dates = [quote_name(name) for name in names if name in self._spelled_dates]
        if dates:
            parsed = ", ".join(f"{_as_date(column)} AS {column}" for column in dates)
            source = f"(SELECT * REPLACE ({parsed}) FROM {source})"
        return source, options

    def _facts(self, name: str) -> str:
        """An aggregate over the whole column, where DuckDB saw only the first rows."""
        column = quote_name(name)
        if self.types[name] == "BIGINT":
            return f"bool_and({column} = floor({column}))"
        if self.types[name] != "VARCHAR":
            return f"bool_or(day({column}) > 12) OR bool_and(day({column}) = month({column}))"
        plain = (
            f"translate({column}, ',.', '.x')"
            if self._options["decimal_separator"] == ","
            else column
        )
        is_number = f"TRY_CAST({plain} AS DOUBLE) IS NOT NULL"
        is_mark = f"lower(trim({column})) IN {GAP_MARKS}"
        facts = {
            "filled": f"count({column})",
            "numbers": f"count_if({is_number})",
            "marks": f"count_if({is_mark} AND NOT {is_number})",
            "alike": f"count_if({is_number} OR regexp_full_match({column}, '{NUMBER_LIKE}'))",
            "dates": f"count({_as_date(column)})",
            "distinct": f"approx_count_distinct(TRY_CAST({plain} AS DOUBLE))",
            "undated": f"min({column}) FILTER ({_as_date(column)} IS NULL)",
            "spaced": f"bool_and(starts_with({column}, ' '))",
            "padded": f"bool_or(regexp_matches({column}, '^0[0-9]'))",
            "mark": f"min({column}) FILTER ({is_mark} AND NOT {is_number})",
            "other": f"min({column}) FILTER (NOT ({is_number} OR {is_mark}))",
        }
        return "{" + ", ".join(f"'{key}': {value}" for key, value in facts.items()) + "}"

    def _checked_type(self, name: str, facts: Any) -> str:
        if self.types[name] == "BIGINT":
            # DuckDB would round a fraction that comes after the rows that it sampled.
            return "BIGINT" if facts else "DOUBLE"
        if self.types[name] != "VARCHAR":
            if self._is_day_first_guessed and facts is False:
                raise ValueError(
                    f"the dates in column {name!r} could have the day or the month first; pass "
                    f"{_option('date_format', '%d/%m/%Y')}"
                )
            return self.types[name]
        filled = facts["filled"]
        numbers = facts["numbers"] or 0
        alike = facts["alike"] or 0
        if numbers == filled:
            return "DOUBLE" if filled and not facts["padded"] else "VARCHAR"
        if facts["dates"] == filled:
            self._spelled_dates.add(name)
            return "VARCHAR"
        if facts["spaced"] and "sep" not in self._options:
            raise ValueError(
                f"every value in column {name!r} starts with a space; if that belongs to the "
                f"separator, pass {_option('sep', repr(self._separator + ' '))}; to keep it, pass "
                f"--sep {self._separator!r}"
            )
        if 2 * facts["dates"] > filled:
            raise ValueError(
                f"column {name!r} holds dates, but {facts['undated']!r} does not read as one; if "
                f"that means missing, pass {_option('na', repr(facts['undated']))}; to keep it as "
                f"text, pass --text {name!r}"
            )
        is_all_alike = alike and alike + facts["marks"] == filled
        if not (
            is_all_alike or alike >= 0.9 * filled or (2 * alike > filled and facts["distinct"] > 20)
        ):
            return "VARCHAR"
        odd = facts["mark"] if facts["other"] is None else facts["other"]
        mark = "," if self._options["decimal_separator"] == "." else "."
        if re.fullmatch(rf"\s*[+-]?\d*[{mark}]\d+([eE][+-]?\d+)?\s*", odd):
            advice = f"if {mark!r} is the decimal mark, pass {_option('decimal', mark)}"
        else:
            advice = f"if that means missing, pass {_option('na', repr(odd))}"
        raise ValueError(
            f"column {name!r} holds numbers, but {odd!r} does not read as one; {advice}; to keep "
            f"it as text, pass --text {name!r}"
        )

    @staticmethod
    def explain(error: Exception) -> str:
        """DuckDB's error on one line, with our options in place of its advice."""
        lines = [line.strip() for line in str(error).splitlines()]
        cause = [
            line
            for line in lines
            if line and not line.startswith(("Original Line", "Possible", "The search"))
        ][:2]
        text = " ".join(cause)[:300]
        if "unicode" in text or "encod" in text:
            return f"{text} Pass {_option('encoding', 'latin-1 or utf-16')}"
        if "convert" in text:
            return (
                f"{text}; if that means missing, pass {_option('na', 'TEXT')}; see also --decimal "
                "and --text"
            )
        return (
            f"{text} Look for mixed line ends, stray quotes or rows of another length; or pass "
            f"--skip and {_option('sep', 'CHARACTER')}"
            if "CSV" in text or "sniff" in text
            else text
        )
