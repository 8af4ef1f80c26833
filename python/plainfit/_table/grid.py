"""The training table as level and bin codes, on which covering rules and trees are learnt."""

from typing import NamedTuple

import numpy as np

from .. import _core
from .blocks import Block, Labels
from .columns import Array
from .features import NO_CUTS, Feature
from .training import Training

MAX_GRID_LEVELS = 65_000


class Grid(NamedTuple):
    #: Codes, their number, and whether they are ordered bins. That number marks a missing value.
    columns: list[tuple[Array, int, bool]]
    labels: Labels
    weights: list[float]


def make_grid(training: Training, features: list[Feature], cuts: list[Array]) -> Grid:
    """Each block sends its codes, in one byte a cell where they fit."""
    sizes = [
        len(found) + 1 if feature.is_numeric else len(feature.levels)
        for feature, found in zip(features, cuts)
    ]
    for feature, size in zip(features, sizes):
        if size > MAX_GRID_LEVELS:
            raise ValueError(
                f"column {feature.name!r} has more than {MAX_GRID_LEVELS:,} levels, the limit for "
                "covering rules and trees"
            )
    lookups = [np.minimum(np.arange(size + 2), size).astype(np.uint16) for size in sizes]
    travels = not training.is_in_memory

    def encode(block: Block, labels: Labels) -> list[list[Array]]:
        codes = _core.recode(block.runtime, block.columns(features), cuts, lookups, block.rows)
        if travels:
            codes = [column.astype(np.min_scalar_type(column.max(initial=0))) for column in codes]
        return [[*codes, labels.codes]]

    blocks = training.fold(encode, lambda first, second: first + second)
    *columns, labels = (
        [np.concatenate(pieces, dtype=np.uint16) for pieces in zip(*blocks)]
        if travels
        else blocks[0]
    )
    shapes = [
        (codes, size, feature.is_numeric) for codes, size, feature in zip(columns, sizes, features)
    ]
    return Grid(shapes, Labels(labels, len(training.classes)), training.weights)


def find_thresholds(training: Training) -> list[Array]:
    """The cuts of each feature in the training table's order; none for a categorical one."""
    bins = training.find_bins()
    return [bins[feature].cuts if feature.is_numeric else NO_CUTS for feature in training.features]
