"""The bins of numeric columns, and their counts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from .. import _core
from .._checks import find_column
from .._data.blocks import Block
from .._data.columns import NO_CUTS
from .._data.features import Feature
from .._data.labels import Labels, count_classes
from .._data.profile import check_cells
from .._data.training import Training
from .._data.values import format_interval, parse_range, shortened
from .._types import Array, Unchecked
from .settings import Binning


@dataclass(frozen=True, eq=False)
class Bins:
    cuts: Array
    #: The ends shown in the outer labels.
    low: float
    high: float
    #: The one value in each bin, if the column keeps a level for each value.
    values: list[float] | None = None
    #: Masses by bin and class, if the search for the cuts saw them on its way.
    counts: Array | None = field(default=None, repr=False)

    @property
    def edges(self) -> list[float]:
        return [self.low, *self.cuts.tolist(), self.high]

    def labels(self, feature: Feature) -> list[str]:
        # Databases spell one time in many ways, so times always get intervals.
        if self.values is not None and feature.kind == "number":
            return [feature.format(value) for value in self.values]
        return [format_interval(low, high, feature.kind) for low, high in pairwise(self.edges)]


def find_bins(training: Training, binning: Binning) -> dict[Feature, Bins]:
    """The bins of every numeric feature."""
    features, request = training.numeric, binning.request(training.scale)
    summaries = list(map(training.summary, features))
    is_time = [feature.kind != "number" for feature in features]

    def run_pass(probes: bytes) -> bytes:
        def run(block: Block, labels: Labels) -> bytes:
            return _core.run_probes(
                block.runtime, probes=probes, columns=block.columns(features), labels=labels
            )

        return training.fold(run, _core.merge_findings, features)

    if whole := training.only_block():
        columns = whole.block.columns(features)
        found = _core.find_cuts(
            training.runtime,
            binning=request,
            summaries=summaries,
            is_time=is_time,
            columns=columns,
            labels=whole.labels,
        )
    else:
        found = _core.find_cuts_by_passes(
            binning=request, summaries=summaries, is_time=is_time, run_pass=run_pass
        )
    bins = {feature: _bins(own, len(training.classes)) for feature, own in zip(features, found)}
    return bins if binning.own_cuts is None else _with_own_cuts(bins, binning.own_cuts)


def _bins(found: "_core.Cuts", classes: int) -> Bins:
    values, counts = found["values"], found["counts"]
    short = values and list(map(shortened, values))
    values = short if short and len(set(short)) == len(short) else values
    return Bins(
        found["cuts"],
        found["low"],
        found["high"],
        values,
        None if counts is None else counts.reshape(-1, classes),
    )


def _with_own_cuts(bins: dict[Feature, Bins], own: Unchecked) -> dict[Feature, Bins]:
    features, names = list(bins), [feature.name for feature in bins]
    for name, values in (own if isinstance(own, Mapping) else dict.fromkeys(names, own)).items():
        feature = features[find_column(name, names)]
        parsed = [
            parse_range(value, feature.kind) for value in np.ravel(np.asarray(values, object))
        ]
        cuts = np.array([np.nan if bounds is None else bounds[1] for bounds in parsed])
        if not np.isfinite(cuts).all() or (np.diff(cuts) <= 0).any():
            raise ValueError(
                f"the cuts for {name!r} must be finite and strictly increasing, got {values!r}"
            )
        low, high = bins[feature].low, bins[feature].high
        bins[feature] = Bins(
            cuts, -np.inf if (cuts <= low).any() else low, np.inf if (cuts >= high).any() else high
        )
    return bins


def count_in_one_pass(
    training: Training,
    features: list[Feature],
    bins: Mapping[Feature, Bins],
    weigh: Callable[[Block], Array] | None = None,
) -> list[Array]:
    """Each feature's masses by bin or level and by class, with a last row for missing values.
    `weigh` gives the rows other weights."""
    cuts = [bins[feature].cuts if feature.is_numeric else NO_CUTS for feature in features]
    for feature, own in zip(features, cuts):
        check_cells(feature.name, len(own), len(training.classes))

    def count(block: Block, labels: Labels) -> list[Array]:
        labels = labels if weigh is None else labels._replace(weights=weigh(block))
        tables = count_classes(block.runtime, block.columns(features), cuts, labels)
        # No training row has a level that is not the feature's.
        return [
            table if own.is_numeric else np.delete(table, -2, axis=0)
            for own, table in zip(features, tables)
        ]

    return (
        training.fold(count, lambda first, second: list(map(np.add, first, second)), features)
        if features
        else []
    )


def count_slots(training: Training, bins: Mapping[Feature, Bins]) -> list[Array]:
    """Likewise for every feature, with a pass only for those that have not been counted."""
    known = {
        own: bins[own].counts if own.is_numeric else training.level_counts(own)
        for own in training.features
    }
    uncounted = [feature for feature, counts in known.items() if counts is None]
    counted = dict(zip(uncounted, count_in_one_pass(training, uncounted, bins)))
    return [counted[feature] if counts is None else counts for feature, counts in known.items()]
