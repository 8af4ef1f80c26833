"""Parquet and CSV files, streamed in Arrow batches by DuckDB."""

import glob
import os
from collections.abc import Callable, Generator, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import reduce
from itertools import chain
from typing import Any

from .._checks import require, warn
from .._runtime import Runtime
from .csv import CsvTable, quote_name
from .features import Feature
from .frames import Frame, as_frame
from .sources import Stream, T, Work

BATCH_CELLS = 8_000_000


class Files(Stream):
    """A path, glob or folder of Parquet or CSV files, to pass wherever a table goes.

    A plain path does the same, so this is needed only for the options, which are all for CSV.
    DuckDB detects whatever is not given.

    Args:
        path: Files that end in `.parquet` or `.pq` are Parquet, and others CSV.
        sep: The separator.
        decimal: The decimal mark, "." or ",".
        encoding: "utf-8", "utf-16" or "latin-1".
        na: Texts that mean a missing value, besides an empty cell.
        skip: The number of lines above the header.
        text: Columns to read as text, even if they look like numbers.
        date_format: Such as "%d/%m/%Y".
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        sep: str | None = None,
        decimal: str = ".",
        encoding: str = "utf-8",
        na: Sequence[str] = (),
        skip: int | None = None,
        text: Sequence[str] = (),
        date_format: str | None = None,
    ) -> None:
        self.path = os.fspath(path)
        self.paths = _expand(os.fspath(path))
        self._options = {"paths": [glob.escape(path) for path in self.paths]}
        self._csv: CsvTable | None = None
        with self._connect() as connection:
            if self.paths[0].lower().endswith((".parquet", ".pq")):
                found = connection.execute("DESCRIBE FROM read_parquet($paths)", self._options)
                self.names = [row[0] for row in found.fetchall()]
            else:
                self._csv = CsvTable(
                    connection,
                    self._options["paths"],
                    sep,
                    decimal,
                    encoding,
                    _as_list(na),
                    skip,
                    _as_list(text),
                    date_format,
                )
                self.names = list(self._csv.types)

    @contextmanager
    def _connect(self) -> Iterator[Any]:
        duckdb = require("duckdb", "cli")
        require("pyarrow", "cli")
        # No extension is fetched. No file is cached or read ahead, so that memory stays small.
        settings = {"autoinstall_known_extensions": False, "enable_external_file_cache": False}
        try:
            with duckdb.connect(config=settings) as connection:
                connection.execute("SET enable_progress_bar = false")
                connection.execute("SET disable_parquet_prefetching = true")
                yield connection
        except (duckdb.Error, OSError) as error:
            raise ValueError(f"cannot read {self.path}: {CsvTable.explain(error)}") from error

    def expect(self, features: Mapping[Hashable, Feature]) -> None:
        if self._csv is None:
            return
        for name, feature in features.items():
            if feature.is_text or (not feature.is_numeric and self._csv.is_text(str(name))):
                self._csv.keep_text(str(name))
        with self._connect() as connection:
            if empty := self._csv.count_empty_rows(connection):
                warn(f"{empty} row(s) of {self.path} hold no value at all, and are left out")

    def _query(self, connection: Any, columns: Sequence[Hashable]) -> Any:
        names = [str(name) for name in columns]
        source, options = (
            ("read_parquet($paths)", self._options)
            if self._csv is None
            else self._csv.source(connection, names)
        )
        return connection.sql(
            f"SELECT {', '.join(map(quote_name, names))} FROM {source}", params=options
        )

    def batches(self, columns: Sequence[Hashable]) -> Generator[Any, None, None]:
        """Arrow record batches of these columns, in the order of the rows. At least one."""
        import pyarrow as pa

        with self._connect() as connection:
            reader = self._query(connection, columns).to_arrow_reader(
                max(BATCH_CELLS // max(len(columns), 8), 10_000)
            )
            yield next(reader, None) or pa.RecordBatch.from_pylist([], reader.schema)
            yield from reader

    def results(self, columns: Sequence[Hashable], work: Work[T], runtime: Runtime) -> Iterator[T]:
        rows = 0
        with closing(self.batches(columns)) as batches, ThreadPoolExecutor(1) as reader:
            # The first is read here, where Ctrl-C lands, as it may wait for a check of the file.
            batch = next(batches)
            while batch is not None:
                following = reader.submit(next, batches, None)
                yield work(as_frame(batch), runtime._replace(progress=None))
                rows += batch.num_rows
                if runtime.progress is not None:
                    runtime.progress(rows, 0)
                batch = following.result()

    def fold(
        self,
        columns: Sequence[Hashable],
        work: Work[T],
        merge: Callable[[T, T], T],
        runtime: Runtime,
    ) -> T:
        return reduce(merge, self.results(columns, work, runtime))

    def collect(self, columns: Sequence[Hashable]) -> Frame:
        import pyarrow as pa

        return as_frame(pa.Table.from_batches(list(self.batches(columns))))

    def map(self, columns: Sequence[Hashable], work: Work[Any], runtime: Runtime) -> Any:
        import pyarrow as pa

        tables = self.results(columns, work, runtime._replace(progress=None))
        first = next(tables)
        return pa.RecordBatchReader.from_batches(
            first.schema,
            (batch for table in chain([first], tables) for batch in table.to_batches()),
        )


def _as_list(values: Sequence[str]) -> list[str]:
    return [values] if isinstance(values, str) else list(values)


def _expand(path: str) -> list[str]:
    path = os.path.expanduser(path)
    pattern = os.path.join(glob.escape(path), "**", "*.parquet") if os.path.isdir(path) else path
    paths = (
        [path]
        if os.path.isfile(path)
        else sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True)))
    )
    if not paths:
        raise FileNotFoundError(f"no file matches {pattern}")
    return [os.path.abspath(path) for path in paths]
