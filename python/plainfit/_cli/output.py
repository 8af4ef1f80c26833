"""Writing predictions: in the format that a suffix names, and whole or not at all."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from .._atomic import replacing
from .._types import Foreign, Table

_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "zstd"}
_SEPARATORS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t"}
_PARQUET = (".parquet", ".pq")


def check_output(path: Path | None, *inputs: Table) -> None:
    """Refuses before the work starts, and never writes over what is being read."""
    if path is None:
        return
    if not path.resolve().parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
    read = [
        name
        for own in inputs
        for name in getattr(own, "paths", [own])
        if isinstance(name, str | Path)
    ]
    if path.exists() and any(path.samefile(name) for name in read):
        raise ValueError(f"cannot write {path}: it is one of the inputs")


def _suffixes(path: Path | None) -> tuple[str, str]:
    """Those of the format and of the compression."""
    path = Path(path.name.lower() if path else "out")
    return (
        (Path(path.stem).suffix, path.suffix) if path.suffix in _COMPRESSIONS else (path.suffix, "")
    )


def check_suffix(path: Path | None) -> None:
    kind, compression = _suffixes(path)
    if kind not in _SEPARATORS and (kind not in _PARQUET or compression):
        raise ValueError(
            f"cannot write {path}: --out takes .csv or .tsv, with .gz, .bz2, .xz or .zst if you "
            "like, or .parquet"
        )


def _as_text_cell(value: object) -> object:
    """A leading quote keeps a spreadsheet from running a cell as a formula."""
    is_formula = (
        isinstance(value, str)
        and len(value) > 1
        and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    )
    return f"'{value}" if is_formula and pd.isna(pd.to_numeric(value, errors="coerce")) else value


def _write_csv(tables: Iterator[Foreign], file: BinaryIO, separator: str, kept: int) -> None:
    """The first so many columns are `kept` ones, which stay as they were."""
    for place, table in enumerate(tables):
        frame = table.to_pandas(integer_object_nulls=True, ignore_metadata=True)
        for name in {"prediction", "explanation"}.intersection(frame.columns[kept:]):
            frame[name] = frame[name].astype("category").map(_as_text_cell, na_action="ignore")
        frame.to_csv(file, sep=separator, header=place == 0, index=False, lineterminator="\n")


def _write_parquet(tables: Iterator[Foreign], file: BinaryIO) -> None:
    from pyarrow.parquet import ParquetWriter

    first = next(tables)
    with ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def write_tables(tables: Iterator[Foreign], path: Path | None, kept: int) -> None:
    kind, compression = _suffixes(path)
    # Standard output is filled only once every row is done, so an error leaves nothing there.
    with tempfile.TemporaryFile() if path is None else replacing(path) as draft:
        if kind in _PARQUET:
            return _write_parquet(tables, draft)
        with (
            import_module(f"compression.{_COMPRESSIONS[compression]}").open(draft, "wb")
            if compression
            else nullcontext(draft) as file
        ):
            _write_csv(tables, file, _SEPARATORS[kind], kept)
        if path is None:
            draft.seek(0)
            shutil.copyfileobj(draft, sys.stdout.buffer)
    return None
