"""The first pass over a table: its classes, ranges, levels and gaps. Profiles of blocks add up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .. import _core
from .._types import Array, Label
from .blocks import MAX_LEVELS, Block
from .columns import NO_CUTS, Categorical, Column, Numeric, TooManyLevels
from .labels import Labels, Target, count_classes, count_labels
from .values import Kind, sort_levels

#: The most cells in one column's table of levels by classes.
MAX_CELLS = 100_000_000


class Summary(NamedTuple):
    """The finite range, the masses of three kinds of value, and the finite values if few."""

    low: float
    high: float
    finite: int
    missing: int
    infinite: int
    values: list[float] | None


class NumberFacts(NamedTuple):
    kind: Kind
    summary: Summary


class LevelFacts(NamedTuple):
    levels: list[Label]
    #: Masses by level and class, with a last row for missing values.
    counts: Array
    has_own_order: bool
    is_ordered: bool


type Facts = NumberFacts | LevelFacts | TooManyLevels


def check_cells(name: Label, levels: int, classes: int) -> None:
    if levels * classes > MAX_CELLS:
        raise _core.LimitError(
            f"column {name!r} has {levels:,} levels or bins, which with {classes:,} classes "
            f"passes the limit of {MAX_CELLS:,} counts; leave it out"
        )


def missing_mass(facts: Facts) -> int:
    if isinstance(facts, NumberFacts):
        return facts.summary.missing
    return int(facts.counts[-1].sum()) if isinstance(facts, LevelFacts) else 0


@dataclass(frozen=True, eq=False)
class Profile:
    names: Sequence[Label]
    rows: int
    #: The rows that have no label; and those that take part, by class.
    unlabelled: int
    class_rows: Array
    classes: list[Label]
    class_dtype: DTypeLike
    #: The mass of each class in each block. With these a block knows where its rows stand.
    block_masses: Array
    columns: tuple[Facts, ...]
    #: Each column's missing mass, before incomplete rows were dropped.
    gaps: Array
    max_values: int

    @property
    def class_masses(self) -> Array:
        return self.block_masses.sum(axis=0)

    def merge(self, other: Profile) -> Profile:
        classes, _ = _union(self.classes, other.classes)
        first, second = (profile.with_classes(classes) for profile in (self, other))
        block_masses = np.vstack([first.block_masses, second.block_masses])
        if not (self.rows and other.rows):
            return replace(first if self.rows else second, block_masses=block_masses)
        dtypes = [np.dtype(own.class_dtype) for own in (self, other) if own.rows > own.unlabelled]
        is_one_kind = len({dtype.kind for dtype in dtypes}) == 1
        return replace(
            first,
            rows=self.rows + other.rows,
            unlabelled=self.unlabelled + other.unlabelled,
            class_rows=first.class_rows + second.class_rows,
            class_dtype=np.result_type(*dtypes) if is_one_kind else next(iter(dtypes), object),
            block_masses=block_masses,
            columns=tuple(map(self._merge_facts, self.names, first.columns, second.columns)),
            gaps=self.gaps + other.gaps,
        )

    def with_classes(self, classes: list[Label]) -> Profile:
        """The same counts under another list of classes."""
        if classes == self.classes:
            return self
        known = {label: place for place, label in enumerate(self.classes)}
        places = np.array([known.get(label, -1) for label in classes], int)

        def moved(counts: Array) -> Array:
            taken = counts.take(places, axis=-1)
            taken[..., places < 0] = 0
            return taken

        columns = (
            own._replace(counts=moved(own.counts)) if isinstance(own, LevelFacts) else own
            for own in self.columns
        )
        return replace(
            self,
            classes=classes,
            class_rows=moved(self.class_rows),
            block_masses=moved(self.block_masses),
            columns=tuple(columns),
        )

    def _merge_facts(self, name: Label, first: Facts, second: Facts) -> Facts:
        if not isinstance(first, NumberFacts) and not isinstance(second, NumberFacts):
            return merge_levels(name, first, second)
        if (
            isinstance(first, NumberFacts)
            and isinstance(second, NumberFacts)
            and first.kind == second.kind
        ):
            merged = _core.merge_summaries(
                first=first.summary, second=second.summary, max_values=self.max_values
            )
            return NumberFacts(first.kind, Summary(**merged))
        # A block in which a column is all gaps cannot show its type.
        for typed, blank in ((first, second), (second, first)):
            if (
                isinstance(blank, LevelFacts)
                and not blank.levels
                and isinstance(typed, NumberFacts)
            ):
                missing = typed.summary.missing + missing_mass(blank)
                return typed._replace(summary=typed.summary._replace(missing=missing))
        raise ValueError(f"column {name!r} holds different types in different blocks of rows")


def _union(first: list[Label], second: list[Label]) -> tuple[list[Label], list[int]]:
    """All values, those of `first` in their places, and the place of each of `second`."""
    places = {value: place for place, value in enumerate(first)}
    of_second = [places.setdefault(value, len(places)) for value in second]
    return list(places), of_second


def count_levels(block: Block, name: Label, column: Column, labels: Labels) -> Facts:
    if not isinstance(column, Categorical):
        return TooManyLevels()
    check_cells(name, len(column.levels), labels.classes)
    (counts,) = count_classes(block.runtime, [column.native], [NO_CUTS], labels)
    return LevelFacts(column.levels, counts, column.has_own_order, column.is_ordered)


def merge_levels(name: Label, first: Facts, second: Facts) -> Facts:
    if not (isinstance(first, LevelFacts) and isinstance(second, LevelFacts)):
        return TooManyLevels()
    levels, places = _union(first.levels, second.levels)
    if len(levels) > MAX_LEVELS:
        return TooManyLevels()
    check_cells(name, len(levels), first.counts.shape[1])
    counts = np.zeros((len(levels) + 1, first.counts.shape[1]), np.uint32)
    counts[: len(first.levels)], counts[-1] = first.counts[:-1], first.counts[-1]
    counts[[*places, -1]] += second.counts
    # Blocks that list different categories agree on no order, as when pandas joins them.
    agree = first.has_own_order and second.has_own_order and first.levels == second.levels
    return LevelFacts(levels, counts, agree, agree and first.is_ordered and second.is_ordered)


def summarise(
    block: Block, columns: Sequence[_core.Numbers], labels: Labels, max_values: int
) -> list[Summary]:
    found = _core.summarise(block.runtime, columns=columns, labels=labels, max_values=max_values)
    return [Summary(**fields) for fields in found]


@dataclass(frozen=True)
class Profiler:
    """Profiles a block. It holds no rows, so it can travel to a worker."""

    target: Target
    #: The features to describe, by key.
    names: dict[int, Label]
    max_values: int
    drops_incomplete: bool = False
    keep_codes: bool = True

    def __call__(self, block: Block) -> Profile:
        column = self.target.column(block)
        classes = sort_levels(column.levels) or [None]
        labels = self.target.labels(block, classes)
        rows = count_labels(block.runtime, labels._replace(weights=None))
        unlabelled = block.rows - int(rows.sum())
        if unlabelled and (weighting := self.target.weighting):
            unlabelled = int(np.count_nonzero(~labels.takes_part & (weighting.fixed(block) > 0)))
        facts = self._describe(block, labels)
        gaps = np.array(list(map(missing_mass, facts)), np.int64)
        if self.drops_incomplete and gaps.any():
            labels = self.target.labels(block, classes, np.flatnonzero(gaps).tolist())
            rows, facts = count_labels(block.runtime, labels), self._describe(block, labels)
        masses = rows if labels.weights is None else count_labels(block.runtime, labels)
        return Profile(
            list(self.names.values()),
            block.rows,
            unlabelled,
            rows,
            classes,
            column.dtype,
            masses[None],
            facts,
            gaps,
            self.max_values,
        )

    def _describe(self, block: Block, labels: Labels) -> tuple[Facts, ...]:
        facts: dict[int, Facts] = {}
        numeric: dict[int, Numeric] = {}
        for key, name in self.names.items():
            column = block.raw(key, keep_codes=self.keep_codes)
            if isinstance(column, Numeric):
                numeric[key] = column
            else:
                facts[key] = count_levels(block, name, column, labels)
        summaries = summarise(
            block, [column.values for column in numeric.values()], labels, self.max_values
        )
        facts |= {
            key: NumberFacts(numeric[key].kind, summary) for key, summary in zip(numeric, summaries)
        }
        return tuple(facts[key] for key in self.names)
