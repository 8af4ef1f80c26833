"""The fitted form of kNN: the training rows in the space of the chosen variables."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import _core
from .._data.blocks import Block
from .._data.columns import LevelCodes
from .._data.features import Feature
from .._data.labels import Labels
from .._data.training import Schema
from .._rules.decision import Decision, favour
from .._rules.rules import Rules
from .._runtime import Runtime
from .._types import Array

#: Squares of larger values would overflow.
MAX_VALUE = 1e150


@dataclass(frozen=True, eq=False)
class Axis:
    """How one feature becomes a coordinate."""

    feature: Feature
    #: For a categorical feature: the coordinate of each level, of any other, and of a gap.
    places: Array | None = None
    #: For a numeric one: the value that fills a gap, and what distances are divided by.
    median: float = math.nan
    divisor: float = 1.0
    #: Whether the coordinate is only whether the number is missing.
    marks_gaps: bool = False

    @property
    def is_categorical(self) -> bool:
        return self.places is not None or self.marks_gaps

    @property
    def name(self) -> object:
        return f"{self.feature.name} is missing" if self.marks_gaps else self.feature.name

    def read(self, block: Block, rows: Array | None = None) -> Array:
        column = block.column(self.feature)
        if isinstance(column, LevelCodes):
            assert self.places is not None
            return self.places.take(
                column.codes if rows is None else column.codes[rows], mode="clip"
            )
        values = column.to_numpy(block.runtime)
        values = values if rows is None else values[rows]
        if self.marks_gaps:
            return np.isnan(values).astype(float)
        if (np.abs(values) > MAX_VALUE).any():
            raise ValueError(
                f"column {self.feature.name!r} holds an infinity (inf) or a value beyond "
                f"{MAX_VALUE:g}, from which no distance can be measured"
            )
        if not math.isnan(self.median):
            values[np.isnan(values)] = self.median
        return values


class Points(NamedTuple):
    columns: Sequence[Array]
    categorical: list[bool]
    labels: Labels
    #: What a row of each class counts for, as a vote and as an error.
    worth: list[int]

    @staticmethod
    def of(
        axes: Sequence[Axis], columns: Sequence[Array], codes: Array, worth: list[int]
    ) -> Points:
        return Points(
            columns, [axis.is_categorical for axis in axes], Labels(codes, len(worth)), worth
        )


class Ballots(NamedTuple):
    winners: Array
    #: Rows by classes.
    votes: Array
    voters: list[list[int]]
    distances: list[list[float]]

    @property
    def shares(self) -> Array:
        return favour(self.votes, self.winners)


class Step(NamedTuple):
    #: The position of the feature that was added or dropped; none at the start.
    position: int | None
    #: The error rate at each k.
    rates: Array
    marks_gaps: bool = False


class Spread(NamedTuple):
    position: int
    #: In the scaled search.
    divisor: float
    filled_gaps: int


@dataclass(frozen=True, eq=False)
class Neighbours:
    axes: tuple[Axis, ...]
    columns: tuple[Array, ...]
    labels: Array
    #: Where each of these rows stood in the training table.
    rows: Array | None
    worth: list[int]
    k: int
    #: How the variables were found: the raw search, and then the scaled one.
    is_scaled: bool
    is_backward: bool
    ks: list[int]
    searches: tuple[tuple[Step, ...], ...]
    spreads: tuple[Spread, ...]

    @property
    def rates(self) -> Array:
        return self.searches[self.is_scaled][-1].rates

    @cached_property
    def _cache(self) -> dict[str, _core.KnnIndex]:
        return {}

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_cache"}

    def _index(self, runtime: Runtime) -> _core.KnnIndex:
        if not self._cache:
            points = Points.of(self.axes, self.columns, self.labels, self.worth)
            self._cache["index"] = _core.KnnIndex(
                runtime, points=points, weights=[1 / axis.divisor for axis in self.axes]
            )
        return self._cache["index"]

    def _ballots(self, found: "_core.Ballots | None", rows: int) -> Ballots:
        if found is not None:
            return Ballots(
                found["winners"],
                found["votes"].reshape(rows, len(self.worth)),
                found["voters"],
                found["distances"],
            )
        masses = np.bincount(self.labels, minlength=len(self.worth)) * self.worth
        winners = np.repeat(_core.heaviest(masses[None].astype(float)), rows)
        return Ballots(winners, np.tile(masses, (rows, 1)), [[]] * rows, [[]] * rows)

    def vote(self, block: Block, rows: Array | None = None, max_voters: int = 0) -> Ballots:
        """With no variable, every training row votes."""
        columns, runtime = [axis.read(block, rows) for axis in self.axes], block.runtime
        found = (
            self._index(runtime).predict(runtime, columns=columns, k=self.k, max_voters=max_voters)
            if columns
            else None
        )
        return self._ballots(found, block.rows if rows is None else len(rows))

    def leave_one_out(self, runtime: Runtime) -> Ballots:
        found = self._index(runtime).leave_one_out(runtime, k=self.k) if self.axes else None
        return self._ballots(found, len(self.labels))


def leaf_of_rows(leaves: Rules, block: Block) -> Array:
    """A row that no rule covers goes to the largest leaf."""
    fired = _core.first_fired(leaves.bind(block), bodies=leaves.bodies)
    return np.append(np.arange(len(leaves)), leaves.covered.argmax() if len(leaves) else 0)[fired]


@dataclass(frozen=True, eq=False)
class NeighboursFit:
    """Neighbours in each leaf of a tree. Plain kNN has one leaf, and no rule."""

    leaves: Rules
    models: tuple[Neighbours, ...]
    decision: Decision = field(default_factory=Decision)
    #: Of a tree: the held-out error rate and its standard error, for one leaf, two, and so on.
    leaf_rates: Array | None = None
    leaf_rates_se: Array | None = None
    #: Of plain kNN: what the R-named function reports.
    returns_all_rates: bool = False
    test_rate: float | None = None
    call: str | None = None

    @property
    def schema(self) -> Schema:
        return self.leaves.schema

    @property
    def features(self) -> list[Feature]:
        used = [
            *self.leaves.features,
            *(axis.feature for model in self.models for axis in model.axes),
        ]
        return list(dict.fromkeys(used))

    def by_leaf(self, block: Block) -> list[tuple[Neighbours, Array | None]]:
        if len(self.models) == 1:
            return [(self.models[0], None)]
        leaf_of = leaf_of_rows(self.leaves, block)
        return [(model, np.flatnonzero(leaf_of == leaf)) for leaf, model in enumerate(self.models)]

    def predict_proba(self, block: Block) -> Array:
        shares = np.empty((block.rows, len(self.schema.classes)))
        for model, rows in self.by_leaf(block):
            shares[slice(None) if rows is None else rows] = model.vote(block, rows).shares
        return shares

    def predict(self, block: Block) -> Array:
        if len(self.models) == 1 and self.decision.is_likeliest:
            return self.schema.classes[self.models[0].vote(block).winners]
        return self.schema.classes[self.decision.choose(self.predict_proba(block))]
