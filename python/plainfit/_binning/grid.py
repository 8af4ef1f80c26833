"""The training table as level and bin codes, on which textbook rules and trees are learnt."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import _core
from .._data.blocks import Block
from .._data.columns import NO_CUTS
from .._data.features import Feature
from .._data.labels import Labels, Scale
from .._data.training import Training
from .._types import Array
from .cuts import find_bins
from .settings import THRESHOLDS

MAX_GRID_LEVELS = 65_000


class GridColumn(NamedTuple):
    #: The code `levels` marks a missing value.
    codes: Array
    levels: int
    #: For a number, the cuts between its codes.
    cuts: Array | None


class Grid(NamedTuple):
    columns: list[GridColumn]
    labels: Labels
    scale: Scale


def joined_labels(parts: Sequence[Labels]) -> Labels:
    first = parts[0]
    weights = (
        None
        if first.weights is None
        else np.concatenate([own.weights for own in parts if own.weights is not None])
    )
    return (
        Labels(np.concatenate([own.codes for own in parts]), first.classes, weights)
        if len(parts) > 1
        else first
    )


def make_grid(
    training: Training,
    features: Sequence[Feature],
    cuts: Sequence[Array],
    *,
    codes_other_levels: bool = False,
) -> Grid:
    """With `codes_other_levels`, levels that a feature does not list get a code of their own."""
    sizes = [
        len(own) + 1 if feature.is_numeric else len(feature.levels) + codes_other_levels
        for feature, own in zip(features, cuts)
    ]
    for feature, size in zip(features, sizes):
        if size > MAX_GRID_LEVELS:
            raise _core.LimitError(
                f"column {feature.name!r} has more than {MAX_GRID_LEVELS:,} levels, the limit for "
                "textbook rules and trees"
            )
    lookups = [np.minimum(np.arange(size + 2), size).astype(np.uint16) for size in sizes]

    def encode(block: Block, labels: Labels) -> list[tuple[list[Array], Labels]]:
        codes = _core.recode(
            block.runtime,
            columns=block.columns(features),
            cuts=cuts,
            lookups=lookups,
            rows=block.rows,
        )
        # Blocks after the first wait in one byte a cell, where that holds them.
        narrowed = (
            own.astype(np.min_scalar_type(size)) if block.number else own
            for own, size in zip(codes, sizes)
        )
        return [(list(narrowed), labels)]

    blocks, labels = zip(*training.fold(encode, list.__add__, features))
    joined = (
        [np.concatenate(pieces, dtype=np.uint16) for pieces in zip(*blocks)]
        if blocks[1:]
        else blocks[0]
    )
    columns = [
        GridColumn(codes, size, own if feature.is_numeric else None)
        for codes, size, feature, own in zip(joined, sizes, features, cuts)
    ]
    return Grid(columns, joined_labels(labels), training.scale)


def grid_of_thresholds(training: Training) -> Grid:
    bins = find_bins(training, THRESHOLDS)
    cuts = [bins[feature].cuts if feature.is_numeric else NO_CUTS for feature in training.features]
    return make_grid(training, training.features, cuts)
