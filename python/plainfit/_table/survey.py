"""The first pass over a block: classes, ranges, levels and gaps. Surveys of blocks add up."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .blocks import MAX_LEVELS, Block, Labels
from .columns import Array, Categorical, Numeric, TooManyLevels
from .features import NO_CUTS, Native
from .values import Kind

#: The most cells in one column's table of levels by classes.
MAX_CELLS = 100_000_000


class Summary(NamedTuple):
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
    levels: list[Any]
    #: Levels by classes, with a last row for missing values.
    counts: Array
    has_own_order: bool


Facts = NumberFacts | LevelFacts | TooManyLevels


def count_classes(
    block: Block, columns: Sequence[Native], cuts: Sequence[Array], labels: Labels
) -> list[Array]:
    """For each column, its bins or levels by classes, with a last row for missing values."""
    tables = _core.count_classes(block.runtime, columns, cuts, labels)
    return [table.reshape(-1, labels.classes).view(np.int64) for table in tables]


def check_cells(name: Hashable, levels: int, classes: int) -> None:
    if levels * classes > MAX_CELLS:
        raise ValueError(
            f"column {name!r} has {levels:,} levels or bins, which with {classes:,} classes "
            f"passes the limit of {MAX_CELLS:,} counts; leave it out"
        )


def describe_columns(
    block: Block, labels: Labels, max_values: int, keep_codes: bool
) -> list[Facts]:
    facts: list[Any] = []
    for position in range(len(block.positions)):
        column = block.raw(position, keep_codes=keep_codes)
        if isinstance(column, Categorical):
            check_cells(block.name(position), len(column.levels), labels.classes)
            (counts,) = count_classes(block, [column.native], [NO_CUTS], labels)
            facts.append(LevelFacts(column.levels, counts, column.has_own_order))
        else:
            facts.append(column)
    numeric = [position for position, column in enumerate(facts) if isinstance(column, Numeric)]
    summaries = _core.summarise(
        block.runtime, [facts[at].values for at in numeric], labels, max_values
    )
    for position, summary in zip(numeric, summaries):
        facts[position] = NumberFacts(facts[position].kind, Summary(*summary))
    return facts


def count_missing(facts: Facts) -> int:
    if isinstance(facts, NumberFacts):
        return facts.summary.missing
    return int(facts.counts[-1].sum()) if isinstance(facts, LevelFacts) else 0


def skip_incomplete(block: Block, positions: Sequence[int], labels: Labels) -> Labels:
    """Text is encoded one column at a time, so that its codes are never all in memory."""
    numbers = []
    for position in positions:
        column = block.raw(position, keep_codes=False)
        if isinstance(column, Numeric):
            numbers.append(column.values)
        elif isinstance(column, Categorical):
            labels = labels._replace(
                codes=_core.skip_incomplete(block.runtime, [column.native], labels)
            )
    if numbers:
        labels = labels._replace(codes=_core.skip_incomplete(block.runtime, numbers, labels))
    return labels


def count_labels(block: Block, labels: Labels) -> Array:
    # A column of no levels has all its rows in the one slot for missing values.
    return count_classes(block, [(labels.codes, 0)], [NO_CUTS], labels)[0][0]


@dataclass(frozen=True)
class Survey:
    names: list[Hashable]
    rows: int
    #: Rows with a label, whether or not they were then dropped as incomplete.
    labelled: int
    classes: list[Any]
    class_dtype: Any
    class_counts: Array
    columns: list[Facts]
    #: Each column's missing values among the labelled rows.
    gaps: Array
    max_values: int

    def merge(self, other: "Survey") -> "Survey":
        if not (self.rows and other.rows):
            return self if self.rows else other
        classes, _ = _union(self.classes, other.classes)
        first, second = (survey.with_classes(classes) for survey in (self, other))
        same_type = np.dtype(self.class_dtype).kind == np.dtype(other.class_dtype).kind
        dtype = (
            np.result_type(self.class_dtype, other.class_dtype) if same_type else self.class_dtype
        )
        return replace(
            first,
            rows=self.rows + other.rows,
            labelled=self.labelled + other.labelled,
            class_dtype=dtype if self.labelled else other.class_dtype,
            class_counts=first.class_counts + second.class_counts,
            columns=[
                self._merge_facts(*facts)
                for facts in zip(self.names, first.columns, second.columns)
            ],
            gaps=self.gaps + other.gaps,
        )

    def with_classes(self, classes: list[Any]) -> "Survey":
        """The same counts under another list of classes."""
        if classes == self.classes:
            return self
        known = {label: place for place, label in enumerate(self.classes)}
        places = [known.get(label, -1) for label in classes]

        def moved(counts: Array) -> Array:
            return np.concatenate([counts, np.zeros_like(counts[..., :1])], axis=-1)[..., places]

        columns = [
            facts._replace(counts=moved(facts.counts)) if isinstance(facts, LevelFacts) else facts
            for facts in self.columns
        ]
        return replace(
            self, classes=classes, class_counts=moved(self.class_counts), columns=columns
        )

    def _merge_facts(self, name: Hashable, first: Facts, second: Facts) -> Facts:
        if isinstance(first, TooManyLevels) or isinstance(second, TooManyLevels):
            return TooManyLevels()
        if isinstance(first, LevelFacts) and isinstance(second, LevelFacts):
            return _merge_levels(first, second)
        if (
            isinstance(first, NumberFacts)
            and isinstance(second, NumberFacts)
            and first.kind == second.kind
        ):
            merged = _core.merge_summaries(first.summary, second.summary, self.max_values)
            return NumberFacts(first.kind, Summary(*merged))
        # A block in which a column is all gaps cannot show its type.
        for typed, blank in ((first, second), (second, first)):
            if (
                isinstance(typed, NumberFacts)
                and isinstance(blank, LevelFacts)
                and not blank.levels
            ):
                missing = typed.summary.missing + count_missing(blank)
                return NumberFacts(typed.kind, typed.summary._replace(missing=missing))
        raise ValueError(f"column {name!r} holds different types in different blocks of rows")


def _union(first: list[Any], second: list[Any]) -> tuple[list[Any], list[int]]:
    """All values, those of `first` in their places, and the place of each of `second`."""
    places = {value: place for place, value in enumerate(first)}
    of_second = [places.setdefault(value, len(places)) for value in second]
    return list(places), of_second


def _merge_levels(first: LevelFacts, second: LevelFacts) -> Facts:
    levels, places = _union(first.levels, second.levels)
    if len(levels) > MAX_LEVELS:
        return TooManyLevels()
    counts = np.zeros((len(levels) + 1, first.counts.shape[1]), np.int64)
    counts[[*range(len(first.levels)), -1]] += first.counts
    counts[[*places, -1]] += second.counts
    # Blocks that list different categories agree on no order, as when pandas joins them.
    has_own_order = first.has_own_order and second.has_own_order and first.levels == second.levels
    return LevelFacts(levels, counts, has_own_order)
