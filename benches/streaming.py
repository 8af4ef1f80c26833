"""Fits on files that are never held in memory, beside reading them and doing nothing.

python benches/streaming.py [--rows N] [--seed N]

The files, about 80 bytes a row of Parquet and 1 GB of CSV, are made in a temporary folder.
"""

import argparse
import multiprocessing
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import plainfit as pf
import pyarrow as pa
from pyarrow.csv import CSVWriter
from pyarrow.parquet import ParquetWriter

from harness import best_time, duration, peak_memory

CHUNK, CSV_ROWS = 1_000_000, 5_000_000
FITS = ["OneR", "OneRClassifier", "OneRTreeClassifier", "PrismClassifier", "RcarClassifier"]


def write(path: Path, rows: int, seed: int) -> None:
    rng = np.random.default_rng(seed)

    def chunk(rows: int) -> pa.Table:
        x = rng.standard_normal((10, rows))
        codes = np.digitize(x[3] + 0.8 * x[7] + 0.4 * rng.standard_normal(rows), [-0.6, 0.6])
        y = pa.DictionaryArray.from_arrays(codes, ["c0", "c1", "c2"])
        return pa.table({f"x{j}": x[j] for j in range(10)} | {"y": y})

    schema, is_csv = chunk(0).schema, path.suffix == ".csv"
    writer = (
        CSVWriter(path, schema) if is_csv else ParquetWriter(path, schema, use_dictionary=["y"])
    )
    with writer:
        for start in range(0, rows, CHUNK):
            writer.write_table(chunk(min(CHUNK, rows - start)))


def measure(path: Path, name: str, rows: int) -> str:
    def fit() -> object:
        return pf.OneR(path) if name == "OneR" else getattr(pf, name)().fit(path, "y")

    files = pf.Files(path)
    _, memory = peak_memory(fit)
    ours, model = best_time(fit)
    bare, seen = best_time(lambda: sum(map(len, files.batches(files.names))))
    assert seen == rows and model.classes_.tolist() == ["c0", "c1", "c2"]
    times = f"{duration(ours)} | {duration(bare)} | {ours / bare:.1f}x"
    return f"| {name} | {rows:,} | {times} | {memory:.0f} |"


def measure_csv(path: Path) -> str:
    """Both as whole processes. DuckDB must parse every column."""

    def run(*arguments: str) -> float:
        command = [sys.executable, *arguments]
        return best_time(lambda: subprocess.run(command, check=True, capture_output=True), 20)[0]

    ours = run("-m", "plainfit", "fit", str(path), "--target", "y")
    query = f"SELECT max(COLUMNS(*)) FROM '{path}'"
    bare = run("-c", f"import duckdb; duckdb.sql({query!r}).fetchall()")
    return (
        f"plainfit fit on {path.stat().st_size / 1e9:.2f} GB of CSV: {duration(ours)}, which is "
        f"{ours / bare:.1f}x one read by DuckDB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Call | Rows | Ours | One bare pass | Ratio | Peak MB |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for rows in (options.rows // 10, options.rows):
            write(path := Path(scratch, "table.parquet"), rows, options.seed)
            for name in FITS:
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                    print(process.submit(measure, path, name, rows).result(), flush=True)
        write(path := Path(scratch, "table.csv"), CSV_ROWS, options.seed)
        print(measure_csv(path))


if __name__ == "__main__":
    main()
