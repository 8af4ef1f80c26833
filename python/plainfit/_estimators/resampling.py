"""A table in memory, from which `compare` and `stability` take parts to fit on."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .._data.columns import LevelCodes
from .._data.dataset import Dataset
from .._data.sample import drawer, steps_for
from .._data.screening import prepare
from .._data.training import Training, profile_table
from .._data.weights import read_weights
from .._runtime import Runtime
from .._types import Array, Table

#: Of a file or a Dask frame, about so many rows or cells at most are brought into memory.
MAX_ROWS, MAX_CELLS = 500_000, 20_000_000


@contextmanager
def quietly() -> Iterator[None]:
    """The whole table has given its warnings, which each part would repeat."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        yield


@dataclass(frozen=True, eq=False)
class Resident:
    training: Training
    #: The rows that take part, and the class and weight of every row.
    rows: Array
    codes: Array
    weights: Array | None

    @staticmethod
    def of(data: Dataset, runtime: Runtime, *, may_sample: bool = True) -> "Resident":
        rows_of = None
        if may_sample and data.source.only_block(data.columns(), runtime) is None:
            # Rows are drawn evenly, and keep their weights.
            whole = profile_table(replace(data, weight=None), runtime, keep_codes=False)
            steps = steps_for(
                whole, min(MAX_ROWS, MAX_CELLS / len(data.features)), favours_rare=False
            )
            draw, read = drawer(whole, steps, 0), whole.labeller()
            rows_of = (lambda block: draw(block, read(block), ())["rows"]) if steps.any() else None
        training = prepare(data.in_memory(runtime, rows_of), runtime)
        block, labels = training.memory
        weights = None if training.target.weighting is None else read_weights(block)
        return Resident(training, np.flatnonzero(labels.takes_part), labels.codes, weights)

    def X(self, rows: Array, *, is_whole: bool = False) -> Table:
        """The usable columns, or with `is_whole` all the features."""
        block = self.training.memory.block
        keys = (
            range(len(self.training.schema.names))
            if is_whole
            else [own.position for own in self.training.features]
        )
        return block.frames[0].rebuild(list(map(block.position, keys)), {}, rows)

    def y(self, rows: Array) -> pd.Series:
        """Under a name of its own, since the table has been searched for copies of it."""
        return pd.Series(
            self.training.schema.classes[self.codes[rows]],
            name=("target", self.training.schema.target),
        )

    def copies(self) -> Array | None:
        """A number for each row that takes part, which its copies share; None if rows repeat no
        more than their columns' few values would make them."""
        block, count = self.training.memory.block, len(self.rows)
        hashes, chance = np.zeros(count, np.uint64), 1.0
        for column in block.columns(self.training.features):
            values = (
                np.minimum(column.codes, column.levels, dtype=np.int64)
                if isinstance(column, LevelCodes)
                else column.to_numpy(block.runtime)
            )[self.rows]
            hashes = hashes * np.uint64(0x9E3779B97F4A7C15) + pd.util.hash_array(values)
            chance *= _chance_of_a_match(
                pd.factorize(values[:: count // 10_000 + 1], use_na_sentinel=False)[0]
            )
        groups, distinct = pd.factorize(hashes)
        is_natural = len(distinct) <= 32 or _chance_of_a_match(groups) < 10 * chance
        return None if len(distinct) == count or is_natural else groups


def _chance_of_a_match(groups: Array) -> float:
    """That two different rows are in one group."""
    sizes = np.bincount(groups).astype(float)
    return float(sizes @ (sizes - 1) / max(len(groups) * (len(groups) - 1), 1))
