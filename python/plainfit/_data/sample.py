"""The bounded sample on which the default learners search, and which keeps rare classes.

Rows are drawn by where they stand in the table, so every source gives the same sample. A large
class is thinned and not weighted up again. That shifts only the class shares, which are later
counted on all rows, and leaves each row of the sample worth one row of evidence.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .. import _core
from .._types import Array
from .blocks import Block
from .features import Feature
from .labels import Labels
from .training import Training

#: The usual number of rows; more for many classes or levels, and fewer for very many columns.
SAMPLE_ROWS = 50_000
MAX_SAMPLE_ROWS, MIN_SAMPLE_ROWS = 400_000, 5_000
ROWS_FOR_A_CLASS, ROWS_FOR_A_LEVEL = 200, 25
SAMPLE_CELLS = 10_000_000
#: A table is searched whole if it is at most this many times the sample.
NEARLY_ALL = 1.3


class SampleColumn(NamedTuple):
    levels: int | None
    is_time: bool
    is_ordered: bool
    trend: int


class Sample(NamedTuple):
    columns: list[SampleColumn]
    #: By column, then row: numbers or the codes of levels, with NaN for missing values.
    values: Array
    codes: Array
    classes: int
    #: Each row's weight, and how many separate observations share it.
    masses: Array
    copies: Array
    seed: int
    #: For each class, the table's mass that a unit of the sample's stands for.
    expansions: Array
    is_whole: bool


def sample_rows(training: Training) -> int:
    levels = max((len(feature.levels) for feature in training.features), default=0)
    wanted = max(SAMPLE_ROWS, ROWS_FOR_A_CLASS * len(training.classes), ROWS_FOR_A_LEVEL * levels)
    affordable = SAMPLE_CELLS // max(len(training.features), 1)
    return max(min(wanted, affordable, MAX_SAMPLE_ROWS), MIN_SAMPLE_ROWS)


def observations(training: Training) -> Array:
    """For each class: its rows, or what its rows count for if weights are counts."""
    weighting = training.target.weighting
    return (
        training.schema.class_counts
        if weighting and weighting.are_counts
        else training.profile.class_rows
    )


def steps_for(training: Training, rows: float, *, favours_rare: bool = True) -> Array:
    """For each class, the mass from one drawn row to the next; zero if all its rows are taken."""
    counts = observations(training)
    if counts.sum() <= NEARLY_ALL * rows:
        return np.zeros(len(counts))
    quotas = np.maximum(
        rows * counts / counts.sum(), rows / (3 * len(counts)) if favours_rare else 10
    )
    return np.where(counts > quotas, training.profile.class_masses / quotas, 0)


def drawer(
    training: Training, steps: Array, seed: int
) -> "Callable[[Block, Labels, Sequence[Feature]], _core.Drawn]":
    """Draws a block's rows, with the values of some features. A pass that uses it must read all
    the columns, so that its blocks are those of the profile."""
    masses = training.profile.block_masses
    before = np.cumsum(masses, axis=0) - masses

    def draw(block: Block, labels: Labels, features: Sequence[Feature]) -> "_core.Drawn":
        return _core.draw_rows(
            block.runtime,
            columns=block.columns(features),
            labels=labels,
            steps=steps.tolist(),
            before=before[block.number].tolist(),
            seed=seed,
        )

    return draw


def draw_sample(
    training: Training, rows: float, seed: int = 0, trends: Mapping[Feature, int] | None = None
) -> Sample:
    features, steps = training.features, steps_for(training, rows)
    draw = drawer(training, steps, seed)

    def piece(block: Block, labels: Labels) -> list[tuple[Array, ...]]:
        drawn = draw(block, labels, features)
        taken = drawn["rows"]
        weights = (
            np.ones(len(taken), np.uint32) if labels.weights is None else labels.weights[taken]
        )
        return [
            (
                drawn["values"].reshape(len(features), len(taken)),
                labels.codes[taken],
                drawn["hits"],
                weights,
            )
        ]

    pieces = training.fold(piece, list.__add__)
    values, codes, hits, weights = (
        pieces[0] if len(pieces) == 1 else (np.concatenate(own, axis=-1) for own in zip(*pieces))
    )
    weighting = training.target.weighting
    unit = weighting.printed_unit if weighting else 1.0
    masses = np.where(hits, hits, weights * float(unit))
    is_relative = weighting is not None and not weighting.are_counts
    copies = (
        np.ones(len(codes), np.uint32)
        if is_relative
        else masses.round().clip(1, 2**31).astype(np.uint32)
    )
    columns = [
        SampleColumn(
            None if own.is_numeric else len(own.levels),
            own.kind != "number",
            own.is_ordered,
            (trends or {}).get(own, 0),
        )
        for own in features
    ]
    expansions = np.where(steps, steps, 1 / unit)
    return Sample(
        columns, values, codes, len(steps), masses, copies, seed, expansions, not steps.any()
    )
