"""A training table with its profile, and the one way in which learners pass over its rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import _core
from .._checks import listed, warn
from .._runtime import Runtime
from .._types import Array, Label, Unchecked
from .blocks import MAX_LEVELS, Block
from .columns import Request
from .dataset import Dataset
from .features import Feature
from .labels import (
    MAX_CLASSES,
    Labels,
    Scale,
    Target,
    class_weights,
    count_labels,
    label_array,
    too_many_classes,
)
from .profile import (
    MAX_CELLS,
    Facts,
    LevelFacts,
    NumberFacts,
    Profile,
    Profiler,
    Summary,
    count_levels,
    merge_levels,
    missing_mass,
    summarise,
)
from .values import EXACT_INTEGERS, sort_levels
from .weights import measure_weights

MAX_ROWS = 2**32 - 1
#: Text is an identifier if it has more levels than this, and than half its rows.
FEW_LEVELS = 20


@dataclass(frozen=True, eq=False)
class Schema:
    """What every model remembers of its training table as a whole."""

    names: tuple[Label, ...]
    is_named: bool
    target: Label
    classes: Array
    #: In rows. Relative weights are scaled to an average of one.
    class_counts: Array


class Labelled(NamedTuple):
    block: Block
    labels: Labels


@dataclass(frozen=True, eq=False)
class Training:
    data: Dataset
    runtime: Runtime
    target: Target
    profile: Profile
    #: Those that a learner may use.
    features: tuple[Feature, ...]
    class_weights: Array
    #: In a fold of a table in memory, the rows that take part.
    fold_rows: Array | None = None

    @property
    def classes(self) -> list[Label]:
        return self.profile.classes

    @property
    def scale(self) -> Scale:
        unit = self.target.weighting.unit if self.target.weighting else 1.0
        return Scale(unit, (unit * self.class_weights).tolist())

    def rows_of(self, masses: Array) -> Array:
        """Masses as the numbers of rows that a model shows."""
        unit = self.target.weighting.printed_unit if self.target.weighting else 1
        return masses if unit == 1 else (masses * unit).round(6)

    @property
    def rows(self) -> float:
        return self.schema.class_counts.sum().item()

    @cached_property
    def schema(self) -> Schema:
        classes = label_array(self.classes, self.profile.class_dtype)
        counts = self.rows_of(self.profile.class_masses)
        return Schema(
            tuple(self.profile.names),
            self.data.source.is_named,
            self.data.target_name,
            classes,
            counts,
        )

    @property
    def numeric(self) -> list[Feature]:
        return [feature for feature in self.features if feature.is_numeric]

    def summary(self, feature: Feature) -> Summary:
        facts = self.profile.columns[feature.position]
        assert isinstance(facts, NumberFacts)
        return facts.summary

    def level_counts(self, feature: Feature) -> Array:
        """Masses by the feature's levels and by class, with a last row for missing values."""
        facts = self.profile.columns[feature.position]
        assert isinstance(facts, LevelFacts)
        if list(feature.levels) == facts.levels:
            return facts.counts
        places = {level: place for place, level in enumerate(facts.levels)}
        return facts.counts[[*map(places.__getitem__, feature.levels), -1]]

    def has_gaps(self, feature: Feature) -> bool:
        return missing_mass(self.profile.columns[feature.position]) > 0

    def labeller(self) -> Callable[[Block], Labels]:
        """Reads a block's labels. It holds no reference to this object, so it can travel."""
        target, classes, rows = self.target, self.classes, self.fold_rows
        incomplete = (
            np.flatnonzero(self.profile.gaps).tolist() if self.data.drops_incomplete else []
        )

        def read(block: Block) -> Labels:
            labels = target.labels(block, classes, incomplete)
            return labels if rows is None else labels.only(rows)

        return read

    def fold[T](
        self,
        work: Callable[[Block, Labels], T],
        merge: Callable[[T, T], T],
        features: Sequence[Feature] | None = None,
    ) -> T:
        """One pass over some features, or all. `work` must hold no reference to this object."""
        read = self.labeller()
        is_all = features is None or self.data.drops_incomplete
        columns = self.data.columns(
            None if is_all else [feature.position for feature in features or ()]
        )
        result, rows = self.data.source.fold(
            columns,
            lambda block: (work(block, read(block)), block.rows),
            lambda first, second: (merge(first[0], second[0]), first[1] + second[1]),
            self.runtime,
        )
        if rows != self.profile.rows:
            raise ValueError(
                f"the table changed while it was being read, from {self.profile.rows:,} rows to "
                f"{rows:,}"
            )
        return result

    def only_block(self) -> Labelled | None:
        block = self.data.source.only_block(self.data.columns(), self.runtime)
        return None if block is None else Labelled(block, self.labeller()(block))

    @property
    def memory(self) -> Labelled:
        """For a learner that asked for its table in memory."""
        whole = self.only_block()
        assert whole is not None
        return whole

    def subset(self, rows: Array) -> Training:
        """Some rows of a table in memory, with the same features, classes and weights."""
        part = replace(self, fold_rows=rows)
        block, labels = part.memory
        numbers = [
            column for column in block.columns(self.numeric) if isinstance(column, _core.Numbers)
        ]
        columns = list(self.profile.columns)
        for feature, summary in zip(
            self.numeric, summarise(block, numbers, labels, self.profile.max_values)
        ):
            columns[feature.position] = NumberFacts(feature.kind, summary)
        masses = count_labels(self.runtime, labels)[None]
        return replace(
            part, profile=replace(self.profile, columns=tuple(columns), block_masses=masses)
        )

    def profile_as_labels(self, positions: Sequence[int], max_levels: int) -> Mapping[int, Facts]:
        """Another look at some numeric columns, with a level for each of their few values."""
        if not positions:
            return {}
        names = [self.profile.names[position] for position in positions]

        def describe(block: Block, labels: Labels) -> list[Facts]:
            requests = (
                Request(name, block.runtime, max_levels + 1, as_labels=True) for name in names
            )
            return [
                count_levels(block, own.name, block.read(at, own), labels)
                for at, own in zip(positions, requests)
            ]

        def merge(first: list[Facts], second: list[Facts]) -> list[Facts]:
            return list(map(merge_levels, names, first, second))

        features = [own for own in self.features if own.position in positions]
        return dict(zip(positions, self.fold(describe, merge, features)))

    def is_identifier(self, facts: Facts) -> bool:
        if not isinstance(facts, LevelFacts):
            return not isinstance(facts, NumberFacts)
        most = max(FEW_LEVELS, self.rows / 2)
        return len(facts.levels) > most and int(facts.counts[:-1].any(axis=1).sum()) > most

    def with_long_codes(self) -> Training:
        """Takes whole numbers for levels where floats cannot hold them, and they are few."""
        summaries = ((own, self.summary(own)) for own in self.numeric if own.kind == "number")
        long = [
            own.position
            for own, summary in summaries
            if EXACT_INTEGERS <= max(summary.high, -summary.low) <= 2**64
        ]
        columns = list(self.profile.columns)
        most = min(int(max(FEW_LEVELS, self.rows / 2)), MAX_LEVELS, MAX_CELLS // len(self.classes))
        for position, facts in self.profile_as_labels(long, most).items():
            is_inexact = isinstance(facts, LevelFacts) and any(
                isinstance(code, int) and float(code) != code for code in facts.levels
            )
            if is_inexact and not self.is_identifier(facts):
                columns[position] = facts
        if all(own is old for own, old in zip(columns, self.profile.columns)):
            return self
        profile = replace(self.profile, columns=tuple(columns))
        return replace(self, profile=profile, features=_features(profile))

    def with_ranges(self) -> Training:
        """Lets conditions name ranges of ordered levels, those without rows among them."""

        def ranged(feature: Feature) -> Feature:
            facts = self.profile.columns[feature.position]
            if not (isinstance(facts, LevelFacts) and facts.is_ordered and len(facts.levels) > 2):
                return feature
            return replace(
                feature,
                levels=tuple(facts.levels),
                is_ordered=True,
                masses=facts.counts[:-1].sum(axis=1),
            )

        return replace(self, features=tuple(map(ranged, self.features)))


def _features(profile: Profile) -> tuple[Feature, ...]:
    features = []
    for position, (name, facts) in enumerate(zip(profile.names, profile.columns)):
        if isinstance(facts, NumberFacts):
            values = facts.summary.values
            is_flag = facts.kind == "number" and bool(values) and set(values or ()) <= {0, 1}
            features.append(Feature(name, position, facts.kind, is_flag=is_flag))
        elif isinstance(facts, LevelFacts):
            totals = facts.counts[:-1].sum(axis=1).tolist()
            masses = {level: total for level, total in zip(facts.levels, totals) if total}
            levels = tuple(masses if facts.has_own_order else sort_levels(masses))
            features.append(
                Feature(
                    name,
                    position,
                    "category",
                    levels,
                    masses=np.array([masses[own] for own in levels]),
                )
            )
    return tuple(features)


def _check_rows(data: Dataset, profile: Profile) -> None:
    if not profile.rows:
        raise ValueError("the table is empty: it has 0 rows (0 samples)")
    if profile.rows > MAX_ROWS:
        raise _core.LimitError(f"the table has more than {MAX_ROWS:,} rows, which is the limit")
    labelled = profile.rows - profile.unlabelled
    if profile.unlabelled and not (data.drops_unlabelled and labelled):
        raise ValueError(
            f"Input y contains NaN: the target {data.target_name!r} is missing in "
            f"{profile.unlabelled:,} row(s); drop or fill them first"
        )
    if not profile.class_rows.any():
        order = np.argsort(-profile.gaps, kind="stable")[: np.count_nonzero(profile.gaps)]
        blank = order[profile.gaps[order] == labelled]
        blamed = [profile.names[position] for position in (blank if len(blank) else order)]
        raise ValueError(
            f"no complete row is left, because of the missing values in {listed(blamed)}"
        )


def warn_of_dropped_rows(training: Training) -> None:
    data, profile = training.data, training.profile
    dropped = (
        profile.rows - int(profile.class_rows.sum())
        if data.drops_incomplete
        else profile.unlabelled
    )
    if dropped:
        cause = (
            "missing values" if data.drops_incomplete else f"a missing target {data.target_name!r}"
        )
        warn(f"{dropped} instance(s) removed due to {cause}{data.unlike_r}")


def profile_table(
    data: Dataset,
    runtime: Runtime,
    *,
    max_values: int = 0,
    class_weight: Unchecked = None,
    keep_codes: bool = True,
) -> Training:
    """Every column that could be read is a feature. `max_values` of a number are listed."""
    if not data.features:
        frame = getattr(data.source, "frame", None)
        # scikit-learn's checks look for these words.
        shape = (
            frame and f": 0 feature(s) (shape=({frame.rows}, 0)) while a minimum of 1 is required."
        )
        raise ValueError(f"the table has no column to learn from{shape or ''}")
    weighting = None
    if data.weight is not None:
        weighting = measure_weights(data.source, data.weight, data.weights_are_counts, runtime)
    target = Target(data.target_name, data.target is not None, data.target_bins, weighting)
    # Two values tell a flag.
    profiler = Profiler(
        target, dict(enumerate(data.names)), max(max_values, 2), data.drops_incomplete, keep_codes
    )
    profile = data.source.fold(data.columns(), profiler, Profile.merge, runtime)
    _check_rows(data, profile)
    classes = sort_levels(label for label, rows in zip(profile.classes, profile.class_rows) if rows)
    if len(classes) > MAX_CLASSES:
        raise too_many_classes(data.target_name)
    profile = profile.with_classes(classes)
    weights = class_weights(class_weight, classes, profile.class_masses)
    return Training(data, runtime, target, profile, _features(profile), weights)
