"""CSV: where its header is, and its rows. pyarrow splits every cell off as text; `cells` types
them. A file is parsed once, into a temporary file from which every pass reads."""

import csv
import io
import lzma
import re
import tempfile
import weakref
from collections import Counter, deque
from collections.abc import Collection, Generator, Iterator, Sequence
from functools import reduce
from itertools import chain, islice
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..._checks import find_column, listed
from ..._runtime import read_ahead
from ..._types import Foreign, Label
from ..frames import distinct_names
from .cells import ColumnParser, CsvOptions, advice

SAMPLE_LINES = 200
_NUMBER = re.compile(r"\s*[+-]?[0-9.]+\s*")
_CUT_QUOTE = re.compile(r' +"[^"]*')


class _File:
    """One file, or its bytes, with the layout that its first lines show."""

    def __init__(self, content: str | bytes, options: CsvOptions) -> None:
        self.content, self.options = content, options
        with self._open_text() as file:
            lines = [
                line.removeprefix("\ufeff")
                for line in islice(file, (options.skip or 0) + SAMPLE_LINES)
            ]
        if any("\ufffd" in line or "\0" in line for line in lines[:2]):
            raise options.undecodable()
        lines = lines[options.skip or 0 :]
        layouts = [
            (*_widths(lines, sep), sep) for sep in (options.sep or ",;\t|").strip(" ") or " "
        ]
        *_, self.width, self.sep = max(layouts, key=lambda own: own[:3])
        reader = csv.reader(lines, delimiter=self.sep)
        rows = [(row, reader.line_num) for row in reader if "".join(row).strip()]
        if options.skip is None:
            rows = rows[_count_titles([row for row, _ in rows], self.width) :]
        if not rows:
            raise ValueError("the file is empty")
        body = [row for row, _ in rows[options.names is None :]]
        first = rows[0][0]
        _refuse_cut_quotes([row for row, _ in rows])
        self.is_spaced = _are_spaced(body) or (any(first[1:]) and _are_spaced([first]))
        self.skip = (options.skip or 0) + rows[0][1] - (options.names is not None)
        self.header = list(options.names or self._header(first, body))
        self.width = (
            max(len(self.header), self.width)
            if not body
            else Counter(map(len, body)).most_common(1)[0][0]
        )
        self._fit_header(body)

    def _open(self) -> Foreign:
        if isinstance(self.content, bytes):
            return pa.input_stream(pa.py_buffer(self.content))
        if self.content.lower().endswith(".zip"):
            raise ValueError("it is a zip archive; unpack it first")
        is_xz = self.content.lower().endswith(".xz")
        return pa.input_stream(lzma.open(self.content) if is_xz else self.content)

    def _open_text(self) -> IO[str]:
        return io.TextIOWrapper(self._open(), self.options.encoding, "replace")

    def _header(self, header: list[str], body: list[list[str]]) -> list[str]:
        numeric = [
            bool(_NUMBER.fullmatch(name))
            for name, cell in zip(header, body[0] if body else [])
            if _NUMBER.fullmatch(cell)
        ]
        is_counted = [name for name in header if name] == [
            str(at) for at in range(len(header) - (not header[0]))
        ]
        if self.options.skip is None and numeric and all(numeric) and not is_counted:
            raise ValueError(
                f"the first row, {listed(header, 4)}, holds numbers; if the file has no header, "
                f"pass {advice('names', 'A,B,C')}; if that is its header, pass --skip 0"
            )
        return [name.strip().strip('"') if self.is_spaced else name for name in header]

    def _fit_header(self, body: list[list[str]]) -> None:
        """Unnamed columns at the end that hold nothing come from trailing separators."""
        while self.header and not self.header[-1].strip():
            self.header.pop()
        filled = max(
            (at + 1 for row in body for at, cell in enumerate(row[: self.width]) if cell.strip()),
            default=0,
        )
        if self.options.names is None and self._has_row_names(body, filled):
            self.header.insert(0, "")
        if filled > len(self.header) or self.width < len(self.header):
            cells = (
                f"some rows have {filled}"
                if filled > len(self.header)
                else f"most rows have {self.width}"
            )
            raise ValueError(
                f"there are {len(self.header)} names, {listed(self.header, 4)}, but {cells} "
                f"cells; if those are a title, pass {advice('skip', '1')}"
            )
        self.header = [name or f"Unnamed: {at}" for at, name in enumerate(self.header)]

    def _has_row_names(self, body: list[list[str]], filled: int) -> bool:
        """R writes them with no name above. A stray cell at the end of a row is not that."""
        if not (self.header and self.header[0] and filled == len(self.header) + 1):
            return False
        long_rows = sum(bool("".join(row[filled - 1 :]).strip()) for row in body)
        return 2 * long_rows > len(body) == len({row[0] for row in body})

    def batches(
        self, names: list[str], na: Sequence[str]
    ) -> Iterator[tuple[list[Foreign], Foreign]]:
        """The cells of some columns, and which rows have a value in any column."""
        every = [str(at) for at in range(self.width)]
        own = [str(find_column(name, self.header)) for name in names]
        reader = pyarrow.csv.open_csv(
            self._open(),
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=1 << 22,
                skip_rows=self.skip,
                column_names=every,
                encoding=self.options.encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.sep,
                newlines_in_values=True,
                ignore_empty_lines=self.width > 1,
                invalid_row_handler=lambda row: (
                    "error" if row.text.strip(f" \t{self.sep}") else "skip"
                ),
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(every, pa.string()),
                null_values=["", *na],
                strings_can_be_null=True,
            ),
        )
        last = None
        for batch in reader:
            yield [self._unspaced(batch[at]) for at in own], self._filled(batch)
            last = batch[every[-1]][-1].as_py() if batch.num_rows else last
        self._check_last_cell(last or "")

    def _check_last_cell(self, cell: str) -> None:
        """pyarrow lets a quote that is never closed take the rest of the file."""
        if len(lines := cell.strip().splitlines()) > 1:
            with self._open_text() as file:
                ending = "".join(deque(filter(str.strip, file), 1))
            if not ending.rstrip().endswith('"'):
                raise ValueError(f"the quote before {lines[0][:40]!r} is never closed")

    def _unspaced(self, cells: Foreign) -> Foreign:
        if not self.is_spaced:
            return cells
        cells = pc.replace_substring_regex(pc.utf8_ltrim(cells, " "), '^"(.*)"$', r"\1")
        return pc.if_else(pc.is_in(cells, pa.array(["", *self.options.na])), None, cells)

    def _filled(self, batch: Foreign) -> Foreign:
        for spare in map(str, range(len(self.header), self.width)):
            if pc.any(pc.not_equal(pc.utf8_trim_whitespace(batch[spare]), "")).as_py():
                raise ValueError(f"some rows have more cells than the {len(self.header)} names")
        return reduce(pc.or_, (self._unspaced(cells).is_valid() for cells in batch.columns))


def _are_spaced(rows: list[list[str]]) -> bool:
    """Whether a space follows each separator."""
    return bool(rows) and all(not cell or cell[0] == " " for row in rows for cell in row[1:])


def _refuse_cut_quotes(rows: list[list[str]]) -> None:
    for cell in chain.from_iterable(rows):
        if _CUT_QUOTE.fullmatch(cell):
            raise ValueError(
                f"the quoted cell {cell!r} has a space before its quote, which lets it be split; "
                "save the file without spaces after the separator"
            )


def _widths(lines: list[str], sep: str) -> tuple[bool, int, int]:
    """Whether most lines have several cells, how many lines have the commonest number, and that."""
    widths = Counter(len(row) for row in csv.reader(lines, delimiter=sep) if "".join(row).strip())
    width, count = max(widths.items(), key=lambda pair: pair[::-1], default=(1, 0))
    return width > 1, count, width


def _count_titles(rows: list[list[str]], width: int) -> int:
    """A title fills one cell, or far fewer than the rows do."""

    def is_title(at: int) -> bool:
        filled = [bool(cell.strip()) for cell in rows[at]]
        numbers = [any(map(_NUMBER.fullmatch, row)) for row in rows[at + 1 : at + 3]]
        is_short = len(filled) < width - 1 or (len(filled) < width and numbers == [False, True])
        below = sum(bool(cell.strip()) for row in rows[at + 1 : at + 2] for cell in row)
        is_lone = filled[0] and not any(filled[1:]) and below > 1
        return is_short or is_lone or (2 * sum(filled) < below and len(filled) >= width)

    return next((at for at in range(len(rows)) if not is_title(at)), 0)


class CsvReader:
    def __init__(self, contents: Sequence[str | bytes], options: CsvOptions) -> None:
        self._options = options
        self._files = [_File(content, options) for content in contents]
        self.names = list(map(str, distinct_names(self._files[0].header)))
        for name in options.text:
            find_column(name, self.names)
        self._parsers: dict[str, ColumnParser] = {}
        self._spool: IO[bytes] = io.BytesIO()
        self._end = 0

    def _cells(
        self, names: list[str], *, as_written: bool = False
    ) -> Generator[tuple[list[Foreign], Foreign]]:
        for file in self._files:
            try:
                yield from file.batches(names, () if as_written else self._options.na)
            except (UnicodeError, pa.ArrowInvalid) as error:
                if isinstance(error, UnicodeError) or "UTF8" in str(error):
                    raise self._options.undecodable() from error
                if "Empty CSV" not in str(error):
                    raise ValueError(str(error).replace("Row #", "line ")[:300]) from error

    def as_written(self, names: list[str]) -> Iterator[Foreign]:
        yield pa.record_batch([pa.array([], pa.string())] * len(names), names=names)
        for cells, _ in self._cells(names, as_written=True):
            yield pa.record_batch(cells, names=names)

    def _parse(self, names: list[str], text: Collection[Label]) -> None:
        """Starts again if a late cell shows that earlier ones were given the wrong type."""
        separator = self._files[0].sep
        parsers = {
            name: ColumnParser(name, self._options, separator, name in text) for name in names
        }
        while any([parser.start() for parser in parsers.values()]):  # noqa: C419
            spool = tempfile.SpooledTemporaryFile(1 << 25)  # noqa: SIM115
            weakref.finalize(self, spool.close)
            for cells, filled in read_ahead(self._cells(names)):
                columns = [parser.parse(own) for parser, own in zip(parsers.values(), cells)]
                batch = pa.record_batch(
                    [*columns, filled], names=list(map(str, range(len(names) + 1)))
                )
                with pa.ipc.new_stream(spool, batch.schema) as writer:
                    writer.write_batch(batch)
            self._spool, self._end = spool, spool.tell()
        for parser in parsers.values():
            parser.check()
        self._parsers = parsers

    def batches(
        self, names: list[str], rows: int, text: Collection[Label], skips_empty: bool
    ) -> Iterator[Foreign]:
        text = {*text, *self._options.text}
        if any(
            name not in self._parsers or self._parsers[name].keeps_text != (name in text)
            for name in names
        ):
            self._parse(names, text)
        spool, end, parsers, offset = self._spool, self._end, self._parsers, 0
        places = {name: place for place, name in enumerate(parsers)}
        schema = pa.schema([(name, parsers[name].type) for name in names])
        held = schema.empty_table()
        while offset < end:
            spool.seek(offset)
            stored = pa.ipc.open_stream(spool).read_all()
            offset, filled = spool.tell(), stored.column(len(parsers))
            table = pa.table(
                [
                    stored.column(places[name]).cast(parsers[name].type, safe=False)
                    for name in names
                ],
                schema=schema,
            )
            held = pa.concat_tables(
                [
                    held,
                    table.filter(filled) if skips_empty and not pc.all(filled).as_py() else table,
                ]
            )
            if held.num_rows >= rows and offset < end:
                yield held
                held = schema.empty_table()
        yield held
