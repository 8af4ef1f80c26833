"""A table in memory, from which `compare` and `stability` take parts to fit on."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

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


class Part(NamedTuple):
    """Some of a table's rows, and their weights if it has any."""

    rows: Array
    weights: Array | None

    def fit_arguments(self) -> dict[str, Array]:
        return {} if self.weights is None else {"sample_weight": self.weights}


@dataclass(frozen=True, eq=False)
class Resident:
    training: Training
    #: The rows that take part, and the class and weight of every row.
    rows: Array
    codes: Array
    weights: Array | None

    @staticmethod
    def of(data: Dataset, runtime: Runtime, *, may_sample: bool = True) -> Resident:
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

    def part(self, rows: Array) -> Part:
        return Part(rows, None if self.weights is None else self.weights[rows])

    @cached_property
    def observations(self) -> Array:
        """For each row that takes part, the observations that it stands for."""
        if self.weights is None or not self.training.data.weights_are_counts:
            return np.ones(len(self.rows), np.int64)
        return np.ceil(self.weights[self.rows]).clip(1, 2**53).astype(np.int64)

    @cached_property
    def is_aggregated(self) -> bool:
        """Whether rows count separate observations, which a split must part as it would rows."""
        return self.observations.max() > 1 and self.copies is None

    def observed(self, taken: Array) -> Part:
        """The part with so many of each row's observations."""
        assert self.weights is not None
        weights = taken * (self.weights[self.rows] / self.observations)
        return Part(self.rows[taken > 0], weights[taken > 0])

    @cached_property
    def copies(self) -> Array | None:
        """A number for each row that takes part, which its copies share; None if rows repeat no
        more than their columns' few values would make them."""
        block, count, sizes = self.training.memory.block, len(self.rows), self.observations
        hashes, chance, stride = np.zeros(count, np.uint64), 1.0, count // 10_000 + 1
        for column in block.columns(self.training.features):
            values = (
                np.minimum(column.codes, column.levels, dtype=np.int64)
                if isinstance(column, LevelCodes)
                else column.to_numpy(block.runtime)
            )[self.rows]
            hashes = hashes * np.uint64(0x9E3779B97F4A7C15) + pd.util.hash_array(values)
            codes = pd.factorize(values[::stride], use_na_sentinel=False)[0]
            chance *= _chance_of_a_match(codes, sizes[::stride])
        groups, distinct = pd.factorize(hashes)
        is_natural = len(distinct) <= 32 or _chance_of_a_match(groups, sizes) < 10 * chance
        return None if len(distinct) == sizes.sum() or is_natural else groups


def _chance_of_a_match(groups: Array, observations: Array) -> float:
    """That two different observations are in one group."""
    sizes = np.bincount(groups, observations)
    return float(sizes @ (sizes - 1) / max(sizes.sum() * (sizes.sum() - 1), 1))
