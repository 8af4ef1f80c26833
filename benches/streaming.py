"""OneR on a Parquet file that it never holds in memory, beside streaming the same batches.

python benches/streaming.py [--rows N] [--seed N]

The file, about 80 bytes a row, is made in a temporary folder and removed.
"""

import argparse
import math
import multiprocessing
import tempfile
from collections.abc import Hashable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import plainfit as pf
import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from harness import best_time, duration, peak_memory

CHUNK = 1_000_000
FITS = {"OneR": pf.OneR, "OneRClassifier": lambda table: pf.OneRClassifier().fit(table, "y")}


class WatchedFiles(pf.Files):
    """Notes the columns of each pass."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.passes: list[Sequence[Hashable]] = []

    def batches(self, columns: Sequence[Hashable]) -> Iterator[Any]:
        self.passes.append(columns)
        return super().batches(columns)


def write(path: Path, rows: int, seed: int) -> None:
    rng = np.random.default_rng(seed)

    def chunk(rows: int) -> pa.Table:
        x = rng.standard_normal((10, rows))
        codes = np.digitize(x[3] + 0.8 * x[7] + 0.4 * rng.standard_normal(rows), [-0.6, 0.6])
        y = pa.DictionaryArray.from_arrays(codes, ["c0", "c1", "c2"])
        return pa.table({f"x{j}": x[j] for j in range(10)} | {"y": y})

    with ParquetWriter(path, chunk(0).schema, use_dictionary=["y"]) as writer:
        for start in range(0, rows, CHUNK):
            writer.write_table(chunk(min(CHUNK, rows - start)))


def measure(path: Path, name: str, rows: int) -> str:
    watched, files = WatchedFiles(path), pf.Files(path)
    _, memory = peak_memory(lambda: FITS[name](watched))
    ours = bare = math.inf
    for _ in range(2):
        fitting, model = best_time(lambda: FITS[name](path))
        streaming, seen = best_time(
            lambda: [sum(map(len, files.batches(columns))) for columns in watched.passes]
        )
        ours, bare = min(ours, fitting), min(bare, streaming)
    assert {model.total_instances_, *seen} == {rows}
    times = f"{duration(ours)} | {duration(bare)} | {ours / bare:.2f}x"
    return f"| {name} | {rows:,} | {len(seen)} | {times} | {memory:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(
        "| Call | Rows | Passes | Ours | Streaming alone | Ratio | Peak MB |\n" + "|---" * 7 + "|"
    )
    for rows in (options.rows // 10, options.rows):
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "table.parquet")
            write(path, rows, options.seed)
            for name in FITS:
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                    print(process.submit(measure, path, name, rows).result(), flush=True)


if __name__ == "__main__":
    main()
