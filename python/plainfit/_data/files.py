"""Files as a source: which files a path means, and their rows in Arrow batches."""

import copy
import glob
import os
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from .._checks import find_column, require
from .._runtime import Runtime, read_ahead
from .._types import Array, Foreign, Label, Table
from .blocks import Block
from .frames import as_frame
from .sources import Columns, Headings, LocalSource, Work, check_length

if TYPE_CHECKING:
    from .formats import Reader

BLOCK_CELLS = 8_000_000


class Files:
    """A path, glob or folder of files, to pass wherever a table goes.

    A plain path does the same, so this is needed only for the options. All but `drop` are for CSV.

    Args:
        path: The suffix tells Parquet, `.xlsx` and `.arff`; anything else is CSV.
        sep: The separator, if it is not a comma, semicolon, tab or bar.
        decimal: The decimal mark, "." or ",". The other is then taken for a thousands mark.
        encoding: Any Python codec, such as "cp1252".
        na: Texts that mean a missing value in any column, besides an empty cell.
        skip: The number of lines above the header.
        names: The names of the columns, for a file that has no header.
        text: Columns to read as text, even if they look like numbers.
        date_format: Such as "%d/%m/%Y".
        drop: Columns to leave out.

    Attributes:
        paths: The files, in the order in which they are read.
        names: The names of the columns.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        sep: str | None = None,
        decimal: str | None = None,
        encoding: str = "utf-8",
        na: Sequence[str] = (),
        skip: int | None = None,
        names: Sequence[str] | None = None,
        text: Sequence[str] = (),
        date_format: str | None = None,
        drop: Sequence[str] = (),
    ) -> None:
        require("pyarrow", "cli")
        from .formats.cells import CsvOptions

        self.path = os.fspath(path)
        given = None if names is None else _as_tuple(names)
        self._options = CsvOptions(
            sep, decimal, encoding, _as_tuple(na), skip, given, _as_tuple(text), date_format
        )
        self._drop = _as_tuple(drop)
        self._opened = FileSource(self)
        self.paths, self.names = self._opened.paths, self._opened.names

    def _open(self) -> FileSource:
        """The files as they are now."""
        return self._opened if self._opened.is_current() else FileSource(self)

    def batches(self, columns: Sequence[Label]) -> Iterator[Foreign]:
        """Arrow record batches of these columns, in the order of the rows."""
        import pyarrow as pa

        source = self._open()
        tables = source.batches([source.names[find_column(name, source.names)] for name in columns])
        return (batch for table in tables for batch in pa.table(table).to_batches())


class FileSource(LocalSource):
    def __init__(self, files: Files) -> None:
        from .formats import open_reader

        self.path, self.paths = files.path, _expand(files.path)
        self._stamps = _stamps(self.paths)
        with self._naming_errors():
            self.reader: Reader = open_reader(self.paths, _root(self.path), files._options)
        dropped = [find_column(name, self.reader.names) for name in files._drop]
        self.names = [name for at, name in enumerate(self.reader.names) if at not in dropped]
        self._text: frozenset[Label] = frozenset()
        self._skips_empty_rows = False

    def is_current(self) -> bool:
        return _stamps(_expand(self.path)) == self._stamps

    def for_training(self) -> Self:
        source = copy.copy(self)
        source._skips_empty_rows = True
        return source

    def keeping_text(self, names: Iterable[Label]) -> Self:
        source = copy.copy(self)
        source._text = self._text.union(names)
        return source

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        """Whatever goes wrong while a file changes, the change is the cause."""
        import pyarrow as pa

        try:
            yield
        except (ValueError, OSError, pa.ArrowException) as error:
            self._check_unchanged()
            raise ValueError(f"cannot read {self.path}: {error}") from error
        self._check_unchanged()

    def _check_unchanged(self) -> None:
        if _stamps(self.paths) != self._stamps:
            raise ValueError(
                f"{self.path} changed while it was being read; try again when it is at rest"
            )

    def batches(self, names: Sequence[Label]) -> Generator[Foreign]:
        rows = max(BLOCK_CELLS // max(len(names), 8), 10_000)
        self._check_unchanged()
        with self._naming_errors():
            yield from self.reader.batches(
                list(map(str, names)), rows, self._text, self._skips_empty_rows
            )

    def as_written(self, names: list[str]) -> Iterator[Foreign]:
        """Any of the file's columns, with nothing made of them; a dropped one or an index too."""
        with self._naming_errors():
            yield from self.reader.as_written(names)

    def blocks(self, columns: Columns, runtime: Runtime) -> Iterator[Block]:
        read, done = self.own_positions(columns), 0
        places, quiet = self.places(columns, read), runtime._replace(progress=None)
        with closing(read_ahead(self.batches([self.names[at] for at in read]))) as batches:
            for number, batch in enumerate(batches):
                start, done = done, done + batch.num_rows
                if all(done <= extra.rows for extra in self.extras):
                    extras = [extra.take(np.arange(start, done)) for extra in self.extras]
                    yield Block([as_frame(batch), *extras], places, quiet, number)
                if runtime.progress is not None:
                    runtime.progress(done, 0)
        for extra in self.extras:
            check_length("y or sample_weight", done, extra.rows)

    def map_tables(self, columns: Columns, work: Work[Table], runtime: Runtime) -> Table:
        import pyarrow as pa

        tables = map(work, self.blocks(columns, runtime._replace(progress=None)))
        first = next(tables)
        batches = (batch for table in chain([first], tables) for batch in table.to_batches())
        return pa.RecordBatchReader.from_batches(first.schema, batches)

    def map_rows(
        self,
        columns: Columns,
        work: Work[Array | pd.DataFrame],
        runtime: Runtime,
        headings: Headings,
    ) -> Table:
        parts = list(map(work, self.blocks(columns, runtime)))
        if isinstance(parts[0], pd.DataFrame):
            return pd.concat(parts, ignore_index=True)
        return np.concatenate(parts)


def _as_tuple(values: Sequence[str]) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values)


def _stamps(paths: Sequence[str]) -> list[object]:
    statuses = (os.stat(path) if os.path.exists(path) else None for path in paths)
    return [
        own and (path, own.st_ino, own.st_size, own.st_mtime_ns)
        for path, own in zip(paths, statuses)
    ]


def _root(path: str) -> str:
    """The folder that a path names. Only folders below it are partitions."""
    path = os.path.expanduser(path)
    root = path if os.path.exists(path) else re.split(r"[*?\[]", path)[0]
    return os.path.abspath(root if os.path.isdir(path) else os.path.dirname(root))


def _natural(path: str) -> list[str | int]:
    return [int(piece) if at % 2 else piece for at, piece in enumerate(re.split(r"([0-9]+)", path))]


def _expand(path: str) -> list[str]:
    from .formats import PARQUET_SUFFIXES

    path = os.path.expanduser(path)
    if os.path.isfile(path):
        return [os.path.abspath(path)]
    is_folder, root = os.path.isdir(path), _root(path)
    pattern = os.path.join(glob.escape(path), "**", "*") if is_folder else path
    found = [
        os.path.abspath(own) for own in glob.glob(pattern, recursive=True) if os.path.isfile(own)
    ]
    # Writers keep their drafts and logs under such names, unless the pattern asks for them.
    scratch = tuple(
        mark for mark in "_." if not os.path.basename(path).startswith(mark) or is_folder
    )
    found = [
        own
        for own in found
        if not any(part.startswith(scratch) for part in os.path.relpath(own, root).split(os.sep))
    ]
    if is_folder:
        found = [own for own in found if own.lower().endswith(PARQUET_SUFFIXES)] or found
    if not found:
        raise FileNotFoundError(f"no file matches {path}")
    return sorted(found, key=_natural)
