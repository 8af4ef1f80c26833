"""The stepwise search for the variables, k and scaling of kNN, by leave-one-out error."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import NamedTuple

import numpy as np

from .. import _core
from .._checks import flag, number, whole
from .._data.features import Feature
from .._data.training import Training
from .._runtime import Runtime
from .._types import Array, Foreign, Unchecked
from .neighbours import MAX_VALUE, Axis, Neighbours, Points, Spread, Step

MAX_K = 1_000_000
MICROSECONDS_A_DAY = 864e8


class Plan(NamedTuple):
    ks: list[int]
    backward: bool
    max_steps: int
    forced: list[int]
    min_gain: int


class Remote(NamedTuple):
    answer: Callable[[list[bytes]], list[bytes]]
    shares: int


def _axis(feature: Feature, training: Training) -> Axis:
    if feature.is_numeric:
        return Axis(feature, divisor=1.0 if feature.kind == "number" else MICROSECONDS_A_DAY)
    # The commonest levels get the smallest coordinates, which the coarse filter measures best.
    counts = np.insert(training.level_counts(feature).sum(axis=1, dtype=np.int64), -1, 0)
    places = np.empty(len(counts))
    places[np.argsort(-counts, kind="stable")] = np.arange(len(counts))
    return Axis(feature, places)


@dataclass(frozen=True)
class Stepwise:
    """Checked settings of the search."""

    ks: list[int]
    scaling: int
    backward: bool
    max_steps: int
    min_improvement: float = 0.0
    #: Whether a number's being missing is a variable of its own.
    marks_gaps: bool = False
    #: Positions among the table's features.
    forced: Sequence[int] = ()

    @staticmethod
    def checked(
        k_vec: Unchecked,
        scaling: object,
        backward: object,
        max_steps: object,
        min_improvement: object = 0.0,
    ) -> Stepwise:
        ks = [whole("each k in k_vec", k, 1) for k in np.ravel(np.asarray(k_vec, object))]
        if not ks:
            raise ValueError("k_vec must hold at least one number of neighbours")
        steps = whole("max_steps", -1 if max_steps is None else max_steps, -(2**31))
        return Stepwise(
            list(dict.fromkeys(ks)),
            whole("scaling", scaling, 0, 2),
            flag("backward", backward),
            steps if steps >= 0 else 2**31,
            number("min_improvement", min_improvement, 0, 1),
        )

    def run(
        self, training: Training, rows: Array | None = None, client: Foreign = None
    ) -> Neighbours:
        """Searches among the given rows of a table in memory, or all of them."""
        (block, labels), runtime = training.memory, training.runtime
        if rows is None and training.rows < block.rows:
            rows = np.flatnonzero(labels.takes_part)
        codes = labels.codes if rows is None else labels.codes[rows]
        raw = [_axis(feature, training) for feature in training.features]
        raw += [
            Axis(own, marks_gaps=True)
            for own in training.numeric
            if self.marks_gaps and training.has_gaps(own)
        ]
        columns = [axis.read(block, rows) for axis in raw]
        gaps = [int(np.isnan(column).sum()) for column in columns]
        spreads = _core.knn_spreads(runtime, columns=columns)
        raw = [
            axis if axis.is_categorical else replace(axis, median=own["median"])
            for axis, own in zip(raw, spreads)
        ]
        scaled = list(map(self._scaled, raw, spreads))
        spaces = (
            [raw, scaled] if any(a.divisor != b.divisor for a, b in zip(raw, scaled)) else [raw]
        )
        points = Points.of(raw, columns, codes, _worth(training.class_weights))
        ks, outcomes = self._search(points, spaces, runtime, client)

        fewest = [steps[-1].rates.min() for _, steps in outcomes]
        is_scaled = bool(fewest[-1] < fewest[0])
        chosen, steps = outcomes[is_scaled]
        return Neighbours(
            axes=tuple(spaces[is_scaled][at] for at in chosen),
            columns=tuple(columns[at] for at in chosen),
            labels=codes,
            rows=rows,
            worth=points.worth,
            k=ks[0] if (codes == codes[0]).all() else min(zip(steps[-1].rates, ks))[1],
            is_scaled=is_scaled,
            is_backward=self.backward,
            ks=ks,
            searches=tuple(steps for _, steps in outcomes),
            spreads=tuple(
                Spread(axis.feature.position, axis.divisor, count)
                for axis, count in zip(scaled, gaps)
                if not axis.marks_gaps
            ),
        )

    def _scaled(self, axis: Axis, spread: "_core.Spread") -> Axis:
        divisor = [0.0, spread["deviation"], spread["median_deviation"] or spread["deviation"]][
            self.scaling
        ]
        return (
            replace(axis, divisor=divisor)
            if not axis.is_categorical and divisor > 1 / MAX_VALUE
            else axis
        )

    def _search(
        self, points: Points, spaces: list[list[Axis]], runtime: Runtime, client: Foreign
    ) -> tuple[list[int], list[tuple[list[int], tuple[Step, ...]]]]:
        """The usable k in the caller's order, and each search's chosen axes and steps."""
        codes, axes = points.labels.codes, spaces[0]
        ks = [k for k in self.ks if k < len(codes)]
        if (codes == codes[0]).all():
            return ks or self.ks, [([], (Step(None, np.zeros(len(ks or self.ks))),))]
        if not ks or max(ks) > MAX_K:
            raise ValueError(
                f"k_vec must hold a k below the number of rows, {len(codes)}, and none above "
                f"{MAX_K:,}"
            )
        total = int(np.bincount(codes, minlength=len(points.worth)) @ points.worth)
        forced = [
            at
            for at, axis in enumerate(axes)
            if axis.feature.position in self.forced and not axis.marks_gaps
        ]
        min_gain = max(1, math.ceil(self.min_improvement * total - 1e-9))
        plan = Plan(sorted(ks), self.backward, self.max_steps, forced, min_gain)
        outcomes = _core.knn_search(
            runtime,
            points=points,
            plan=plan,
            weightings=[[1 / axis.divisor for axis in space] for space in spaces],
            remote=None if client is None else _remote(client, points, plan.ks),
        )
        order = np.searchsorted(plan.ks, ks)

        def step(moved: int | None, errors: list[int]) -> Step:
            rates = np.array(errors)[order] / total
            return (
                Step(None, rates)
                if moved is None
                else Step(axes[moved].feature.position, rates, axes[moved].marks_gaps)
            )

        return ks, [
            (own["chosen"], tuple(map(step, own["moves"], own["errors"]))) for own in outcomes
        ]


def _worth(class_weights: Array) -> list[int]:
    top = class_weights.max()
    return [
        1 if class_weights.min() == top else max(1, round(weight / top * 2**20))
        for weight in class_weights
    ]


def _score_share(request: bytes, points: Points, ks: list[int]) -> bytes:
    return _core.knn_answer(Runtime(), points=points, ks=ks, request=request)


def _remote(client: Foreign, points: Points, ks: list[int]) -> Remote:
    """Scores a share of each step's candidates on every thread of a Dask cluster."""
    # A task rather than scattered data, so that a lost worker's copy can be made again.
    shared = client.submit(lambda: points, pure=False)

    def answer(requests: list[bytes]) -> list[bytes]:
        # Left to itself, the scheduler would run every share where the points already are.
        workers = [worker for worker, count in client.nthreads().items() for _ in range(count)]
        shares = [
            client.submit(_score_share, request, shared, ks, workers=at, allow_other_workers=True)
            for request, at in zip(requests, cycle(workers or [None]))
        ]
        return client.gather(shares)

    return Remote(answer, max(sum(client.nthreads().values()), 1))
