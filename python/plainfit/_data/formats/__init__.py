"""A reader for each format. pyarrow does the reading, so this is imported only for files."""

import datetime
import io
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import pandas as pd

from ..._checks import require
from ..._types import Foreign, Label
from .cells import CsvOptions
from .csv import CsvReader
from .parquet import ParquetReader

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")


class Reader(Protocol):
    names: list[str]

    def batches(
        self, names: list[str], rows: int, text: Collection[Label], skips_empty: bool
    ) -> Iterator[Foreign]:
        """At least one Arrow batch or table, each of about so many `rows`."""

    def as_written(self, names: list[str]) -> Iterator[Foreign]:
        """Batches of these columns, with nothing made of them."""


def _from_excel(path: str) -> pd.DataFrame:
    require("openpyxl", "cli")
    cells = pd.read_excel(path, header=None, dtype=object, keep_default_na=False)
    # A duration must be spelt as pandas spells it, or it would be taken for a time of day or text.
    return cells.map(
        lambda cell: str(pd.Timedelta(cell)) if isinstance(cell, datetime.timedelta) else cell
    )


def _from_arff(path: str) -> pd.DataFrame:
    from scipy.io.arff import loadarff

    try:
        table = pd.DataFrame(loadarff(path)[0])
    except (ValueError, NotImplementedError) as error:
        raise ValueError(
            f"{error}; an .arff file must have dense rows, no string attribute and ASCII levels"
        ) from error
    texts = {name: table[name].str.decode("utf-8") for name in table.select_dtypes(object)}
    return table.assign(**{name: text.where(text != "?") for name, text in texts.items()})


def _as_csv(path: str) -> tuple[bytes, list[str]]:
    """A sheet has titles, marks and codes just as CSV does, and so is read by the same rules. Also
    gives the columns that the file declares to hold levels."""
    is_sheet = path.lower().endswith(".xlsx")
    try:
        table = _from_excel(path) if is_sheet else _from_arff(path)
    except ImportError:
        raise
    except Exception as error:
        raise ValueError(f"{type(error).__name__}: {error}") from error
    buffer = io.BytesIO()
    table.to_csv(buffer, header=not is_sheet, index=False)
    nominal = [] if is_sheet else table.select_dtypes(exclude=["number", "datetime"]).columns
    return buffer.getvalue(), list(nominal)


def open_reader(paths: Sequence[str], root: str, options: CsvOptions) -> Reader:
    if paths[0].lower().endswith(PARQUET_SUFFIXES):
        return ParquetReader(paths, root, options.text)
    if paths[0].lower().endswith((".xlsx", ".arff")):
        contents, nominal = zip(*map(_as_csv, paths))
        text = (*options.text, *nominal[0])
        return CsvReader(contents, replace(options, sep=",", encoding="utf-8", text=text))
    return CsvReader(paths, options)
