"""The one target: each row's class, with its weight."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from .. import _core
from .._checks import listed, number
from .._runtime import Runtime
from .._types import Array, Label, Unchecked
from .blocks import Block
from .columns import (
    NO_CUTS,
    Categorical,
    Column,
    LevelCodes,
    Native,
    Numeric,
    Request,
    TooManyLevels,
    recode,
    unsigned,
)
from .features import Feature
from .weights import Weighting

MAX_CLASSES = 1_000
#: The key by which a block gives the target.
TARGET = -1


class Labels(NamedTuple):
    """A row with the code `classes` takes no part. A *mass* is a sum of the `weights`, which are
    fixed-point; without them it is a number of rows."""

    codes: Array
    classes: int
    weights: Array | None = None

    @property
    def takes_part(self) -> Array:
        return self.codes < self.classes

    def only(self, rows: Array) -> Labels:
        return self._replace(codes=np.where(rows, self.codes, np.uint16(self.classes)))


class Scale(NamedTuple):
    """The rows of evidence that a unit of mass stands for; and that times each class's weight."""

    unit: float
    weights: list[float]


class ContinuousTargetError(ValueError):
    def __str__(self) -> str:
        return (
            f"Unknown label type: continuous. The target {self.args[0]!r} has fractions, but "
            "classes are needed; bin it first with plainfit.bin"
        )


def too_many_classes(name: Label) -> ValueError:
    return _core.LimitError(
        f"the target {name!r} has more than {MAX_CLASSES:,} classes, which is the limit"
    )


def label_request(name: Label, runtime: Runtime) -> Request:
    return Request(name, runtime, MAX_CLASSES + 1, as_labels=True)


def checked_labels(column: Column, name: Label) -> Categorical:
    if not isinstance(column, Categorical):
        has_fractions = isinstance(column, TooManyLevels) and column.has_fractions
        raise ContinuousTargetError(name) if has_fractions else too_many_classes(name)
    floats = [level for level in column.levels if isinstance(level, float)]
    if not all(map(math.isfinite, floats)):
        raise ValueError(f"Input y contains infinity (the target {name!r})")
    if not column.has_own_order and not all(level.is_integer() for level in floats):
        raise ContinuousTargetError(name)
    if len(column.levels) >= np.iinfo(np.uint16).max:
        raise too_many_classes(name)
    return column


def to_labels(column: Categorical, classes: Sequence[Label], runtime: Runtime) -> Labels:
    """Rows whose label is missing, or not among `classes`, take no part."""
    places = {label: place for place, label in enumerate(classes)}
    lookup = [*(places.get(level, len(classes)) for level in column.levels), len(classes)]
    return Labels(recode(runtime, column.native, np.array(lookup, np.uint16)), len(classes))


def count_classes(
    runtime: Runtime, columns: Sequence[Native], cuts: Sequence[Array], labels: Labels
) -> list[Array]:
    """For each column, its mass by bin or level and by class, with a last row for gaps."""
    tables = _core.count_classes(runtime, columns=columns, cuts=cuts, labels=labels)
    return [table.reshape(-1, labels.classes) for table in tables]


def count_labels(runtime: Runtime, labels: Labels) -> Array:
    # A column of no levels has all its rows in the one slot for missing values.
    return count_classes(runtime, [LevelCodes(labels.codes, 0)], [NO_CUTS], labels)[0][0].astype(
        np.int64
    )


class TargetBins(NamedTuple):
    """The bins of a target with fractions."""

    feature: Feature
    cuts: Array
    labels: list[Label]


@dataclass(frozen=True, eq=False)
class Target:
    """How a block's labels are read. It holds no rows, so it can travel to a worker."""

    #: None if there is no target, and so one class.
    name: Label
    is_given: bool
    bins: TargetBins | None = None
    weighting: Weighting | None = None

    def column(self, block: Block) -> Categorical:
        def read() -> Categorical:
            if not self.is_given:
                return Categorical(np.zeros(block.rows, np.uint8), [0])
            if self.bins is None:
                return checked_labels(
                    block.read(TARGET, label_request(self.name, block.runtime)), self.name
                )
            lookup = np.arange(len(self.bins.cuts) + 2, dtype=np.int8)
            codes = recode(block.runtime, block.column(self.bins.feature), lookup, self.bins.cuts)
            return Categorical(unsigned(codes), self.bins.labels)

        return block.remember(self, read)

    def labels(
        self, block: Block, classes: Sequence[Label], incomplete: Sequence[int] = ()
    ) -> Labels:
        """A row takes no part if it has no weight, or a gap in one of the `incomplete` columns."""

        def read() -> Labels:
            labels = to_labels(self.column(block), classes, block.runtime)
            if self.weighting is None:
                return labels
            weights = self.weighting.fixed(block)
            labels = labels.only(weights > 0) if self.weighting.has_zeros else labels
            return labels if self.weighting.is_even else labels._replace(weights=weights)

        def complete() -> Labels:
            return _skip_incomplete(block, incomplete, self.labels(block, classes))

        return block.remember(
            (self, tuple(classes), tuple(incomplete)), complete if incomplete else read
        )


def _skip_incomplete(block: Block, positions: Sequence[int], labels: Labels) -> Labels:
    """Text is encoded one column at a time, so that its codes are never all in memory."""

    def skipping(columns: list[Native]) -> Labels:
        return labels._replace(
            codes=_core.skip_incomplete(block.runtime, columns=columns, labels=labels)
        )

    numbers: list[Native] = []
    for position in positions:
        column = block.raw(position, keep_codes=False)
        if isinstance(column, Numeric):
            numbers.append(column.values)
        elif isinstance(column, Categorical):
            labels = skipping([column.native])
    return skipping(numbers) if numbers else labels


def label_array(labels: Sequence[Label], dtype: DTypeLike) -> Array:
    return np.fromiter(labels, object, len(labels)).astype(dtype)


def plain_labels(classes: Array) -> list[Label]:
    """As Python's own values, or pandas' times."""
    return list(pd.Index(classes)) if classes.dtype.kind in "mM" else classes.tolist()


def class_code(name: str, label: Label, classes: Array) -> int:
    labels = plain_labels(classes)
    if label not in labels:
        raise ValueError(f"{name} must be one of the classes {listed(labels)}, got {label!r}")
    return labels.index(label)


def by_class(name: str, values: Mapping[Label, Unchecked], classes: Sequence[Label]) -> Array:
    """A number for each class, from a dict in which an unnamed class has 1."""
    unknown = [label for label in values if label not in classes]
    # A fold may lack a rare class, but then no class lacks a number.
    if unknown and any(label not in values for label in classes):
        raise ValueError(f"{name} names {listed(unknown)}, but the classes are {listed(classes)}")
    numbers = np.array([number(name, values.get(label, 1), 0, 1e100) for label in classes])
    if not numbers.any():
        raise ValueError(f"{name} must give some class a number above zero")
    return numbers


def class_weights(class_weight: Unchecked, classes: Sequence[Label], masses: Array) -> Array:
    """The weight of one row of each class, scaled so that an average row weighs 1."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        weights = 1 / np.maximum(masses, 1)
    elif isinstance(class_weight, Mapping):
        weights = by_class("class_weight", class_weight, classes)
    else:
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, got {class_weight!r}")
    relative = weights / weights.max()
    return relative * (masses.sum() / (relative @ masses))
