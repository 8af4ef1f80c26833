"""A table as coordinates, the search for its best variables, and the votes in their space."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._checks import flag, number, whole
from .._runtime import Runtime
from .._table.blocks import Block, Labels
from .._table.columns import Array
from .._table.features import Feature
from .._table.training import Training
from .base import favour
from .first_match import heaviest

#: Levels past this many of the commonest are pooled, with any that are new.
MAX_LEVELS = 15
MAX_K = 1_000_000
#: Squares of larger values would overflow.
MAX_VALUE = 1e150
MICROSECONDS_A_DAY = 864e8


@dataclass(frozen=True, eq=False)
class Axis:
    """How one feature becomes a coordinate."""

    feature: Feature
    #: For a categorical feature: the coordinate of each level, of an unseen one, and of a gap.
    places: Array | None = None
    #: For a numeric one: the value that fills a gap, and what distances are divided by.
    median: float = math.nan
    divisor: float = 1.0

    @staticmethod
    def of(feature: Feature, training: Training) -> "Axis":
        if feature.is_numeric:
            return Axis(feature, divisor=1.0 if feature.kind == "number" else MICROSECONDS_A_DAY)
        counts = np.insert(training.level_counts[feature.position].sum(axis=1), -1, 0)
        commonest = np.argsort(-counts, kind="stable")[: min(MAX_LEVELS, np.count_nonzero(counts))]
        places = np.full(len(counts), float(MAX_LEVELS))
        places[commonest] = np.arange(len(commonest))
        return Axis(feature, places)

    def read(self, block: Block, rows: Array | None = None) -> Array:
        column = block.column(self.feature)
        if self.places is not None:
            values = self.places.take(column[0], mode="clip")  # type: ignore[index]
        else:
            values = column.to_numpy(block.runtime)  # type: ignore[union-attr]
        values = values if rows is None else values[rows]
        if (np.abs(values) > MAX_VALUE).any():
            raise ValueError(
                f"column {self.feature.name!r} holds an infinity (inf) or a value beyond "
                f"{MAX_VALUE:g}, "
                "from which no distance can be measured"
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
        axes: Sequence[Axis], columns: Sequence[Array], labels: Array, worth: list[int]
    ) -> "Points":
        return Points(
            columns, [axis.places is not None for axis in axes], Labels(labels, len(worth)), worth
        )


class Plan(NamedTuple):
    ks: list[int]
    backward: bool
    max_steps: int
    forced: list[int]
    min_gain: int


class Ballots(NamedTuple):
    winners: Array
    #: Rows by classes.
    votes: Array
    voters: list[list[int]]
    distances: list[list[float]]

    @property
    def shares(self) -> Array:
        return favour(self.votes, self.winners)


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The training rows in the space of the chosen variables, and how those were found."""

    axes: tuple[Axis, ...]
    columns: tuple[Array, ...]
    labels: Array
    #: Where each of these rows stood in the training table.
    rows: Array | None
    worth: list[int]
    k: int
    is_scaled: bool
    ks: list[int]
    #: By search (raw, then scaled) and step: the position of the feature moved, and error rates.
    searches: tuple[tuple[tuple[int | None, Array], ...], ...]
    #: Each usable feature's position, scaled divisor, and number of filled gaps.
    spreads: tuple[tuple[int, float, int], ...]

    @property
    def rates(self) -> Array:
        return self.searches[self.is_scaled][-1][1]

    @property
    def masses(self) -> Array:
        return np.bincount(self.labels, minlength=len(self.worth)) * self.worth

    @cached_property
    def _cache(self) -> dict[str, _core.KnnIndex]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_cache"}

    def _index(self, runtime: Runtime) -> _core.KnnIndex:
        if not self._cache:
            points = Points.of(self.axes, self.columns, self.labels, self.worth)
            self._cache["index"] = _core.KnnIndex(
                runtime, points, [1 / axis.divisor for axis in self.axes]
            )
        return self._cache["index"]

    def _ballots(self, found: Any, rows: int) -> Ballots:
        if found is None:
            nobody: list[Any] = [[]] * rows
            return Ballots(
                np.full(rows, heaviest(self.masses)),
                np.tile(self.masses, (rows, 1)),
                nobody,
                nobody,
            )
        return Ballots(found[0], found[1].reshape(rows, len(self.worth)), *found[2:])

    def vote(self, block: Block, rows: Array | None = None, max_voters: int = 0) -> Ballots:
        """With no variable, every training row votes."""
        columns = [axis.read(block, rows) for axis in self.axes]
        found = (
            self._index(block.runtime).predict(block.runtime, columns, self.k, max_voters)
            if columns
            else None
        )
        return self._ballots(found, block.rows if rows is None else len(rows))

    def leave_one_out(self, runtime: Runtime) -> Ballots:
        return self._ballots(
            self._index(runtime).leave_one_out(runtime, self.k) if self.axes else None,
            len(self.labels),
        )


@dataclass(frozen=True)
class Search:
    """Checked settings of the stepwise search."""

    ks: list[int]
    scaling: int
    backward: bool
    max_steps: int
    min_improvement: float = 0.0
    #: Positions among the table's features.
    forced: Sequence[int] = ()

    @staticmethod
    def checked(
        k_vec: Any, scaling: Any, backward: Any, max_steps: Any, min_improvement: Any = 0.0
    ) -> "Search":
        ks = [whole("each k in k_vec", k, 1) for k in np.ravel(np.asarray(k_vec, object))]
        if not ks:
            raise ValueError("k_vec must hold at least one number of neighbours")
        steps = whole("max_steps", -1 if max_steps is None else max_steps, -(2**31))
        improvement = number("min_improvement", min_improvement, 0, 1)
        return Search(
            list(dict.fromkeys(ks)),
            whole("scaling", scaling, 0, 2),
            flag("backward", backward),
            steps if steps >= 0 else 2**31,
            improvement,
        )

    def run(self, training: Training, rows: Array | None = None, client: Any = None) -> Neighbours:
        """Searches among the given rows of a table in memory, or all of them."""
        (block, labels), runtime = training.memory, training.runtime
        if rows is None and training.rows < block.rows:
            rows = np.flatnonzero(labels.takes_part)
        codes = labels.codes if rows is None else labels.codes[rows]
        raw = [Axis.of(feature, training) for feature in training.features]
        columns = [axis.read(block, rows) for axis in raw]
        gaps = [int(np.isnan(column).sum()) for column in columns]
        measured = _core.knn_spreads(runtime, columns)
        raw = [
            axis if axis.places is not None else replace(axis, median=median)
            for axis, (median, _, _) in zip(raw, measured)
        ]
        scaled = [
            self._scaled(axis, deviation, mad) for axis, (_, deviation, mad) in zip(raw, measured)
        ]
        top = max(training.weights)
        worth = [
            1 if min(training.weights) == top else max(1, round(weight / top * 2**20))
            for weight in training.weights
        ]
        points = Points.of(raw, columns, codes, worth)
        spaces = (
            [raw, scaled] if any(a.divisor != b.divisor for a, b in zip(raw, scaled)) else [raw]
        )
        ks, outcomes = self._search(points, spaces, runtime, client)

        fewest = [steps[-1][1].min() for _, steps in outcomes]
        is_scaled = bool(fewest[-1] < fewest[0])
        chosen, steps = outcomes[is_scaled]
        positions = [axis.feature.position for axis in raw]
        return Neighbours(
            axes=tuple(spaces[is_scaled][at] for at in chosen),
            columns=tuple(columns[at] for at in chosen),
            labels=codes,
            rows=rows,
            worth=worth,
            k=ks[0] if (codes == codes[0]).all() else min(zip(steps[-1][1], ks))[1],
            is_scaled=is_scaled,
            ks=ks,
            searches=tuple(
                tuple((None if at is None else positions[at], rates) for at, rates in steps)
                for _, steps in outcomes
            ),
            spreads=tuple(zip(positions, [axis.divisor for axis in scaled], gaps)),
        )

    def _scaled(self, axis: Axis, deviation: float, mad: float) -> Axis:
        spread = [0.0, deviation, mad or deviation][self.scaling]
        return (
            replace(axis, divisor=spread)
            if axis.places is None and spread > 1 / MAX_VALUE
            else axis
        )

    def _search(
        self, points: Points, spaces: list[list[Axis]], runtime: Runtime, client: Any
    ) -> tuple[list[int], list[Any]]:
        """The usable k in the caller's order, and each search's chosen axes and steps."""
        codes = points.labels.codes
        ks = [k for k in self.ks if k < len(codes)]
        if (codes == codes[0]).all():
            return ks or self.ks, [([], [(None, np.zeros(len(ks or self.ks)))])]
        if not ks or max(ks) > MAX_K:
            raise ValueError(
                f"k_vec must hold a k below the number of rows, {len(codes)}, and none above "
                f"{MAX_K:,}"
            )
        total = int(np.bincount(codes, minlength=len(points.worth)) @ points.worth)
        forced = [at for at, axis in enumerate(spaces[0]) if axis.feature.position in self.forced]
        plan = Plan(
            sorted(ks),
            self.backward,
            self.max_steps,
            forced,
            max(1, math.ceil(self.min_improvement * total - 1e-9)),
        )
        weightings = [[1 / axis.divisor for axis in axes] for axes in spaces]
        outcomes = _core.knn_search(
            runtime,
            points,
            plan,
            weightings,
            None if client is None else _remote(client, points, plan.ks),
        )
        order = np.searchsorted(plan.ks, ks)
        return ks, [
            (chosen, [(at, np.array(errors)[order] / total) for at, errors in steps])
            for chosen, steps in outcomes
        ]


def _score_share(request: bytes, points: Points, ks: list[int]) -> bytes:
    return _core.knn_score_step(Runtime(), points, ks, request)


def _remote(client: Any, points: Points, ks: list[int]) -> tuple[Any, int]:
    """Scores a share of each step's candidates on every thread of a Dask cluster."""
    # A task rather than scattered data, so that a lost worker's copy can be made again.
    shared = client.submit(lambda: points, pure=False)

    def score(requests: list[bytes]) -> list[bytes]:
        # Left to itself, the scheduler would run every share where the points already are.
        workers = [worker for worker, count in client.nthreads().items() for _ in range(count)]
        shares = [
            client.submit(_score_share, request, shared, ks, workers=at, allow_other_workers=True)
            for request, at in zip(requests, cycle(workers or [None]))
        ]
        return client.gather(shares)

    return score, max(sum(client.nthreads().values()), 1)
