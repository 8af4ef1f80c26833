"""Conditions bound to a block's columns, as the evaluator in Rust takes them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import _core
from .._binning.grid import joined_labels
from .._data.blocks import Block
from .._data.columns import Native
from .._data.features import Feature
from .._data.labels import Labels
from .._data.training import Training
from .._runtime import Runtime
from .._types import Array
from .conditions import Condition


class Bodies(NamedTuple):
    """Rule `r` holds where all the conditions numbered `items[starts[r]:starts[r + 1]]` do."""

    starts: Array
    items: Array

    @staticmethod
    def singles(count: int) -> Bodies:
        return Bodies(np.arange(count + 1), np.arange(count, dtype=np.uint32))


class Checks(NamedTuple):
    runtime: Runtime
    columns: list[Native]
    conditions: Sequence[Condition]
    rows: int


def bind(block: Block, features: Sequence[Feature], conditions: Sequence[Condition]) -> Checks:
    return Checks(block.runtime, block.columns(features), conditions, block.rows)


def count_covered(
    training: Training, features: Sequence[Feature], conditions: Sequence[Condition], bodies: Bodies
) -> Array:
    """The training mass of each class that each rule covers."""

    def count(block: Block, labels: Labels) -> Array:
        return _core.count_covered(bind(block, features, conditions), bodies=bodies, labels=labels)

    counts: Array = training.fold(count, np.add, features)
    return counts.reshape(-1, len(training.classes))


def pack(
    training: Training, features: Sequence[Feature], conditions: Sequence[Condition]
) -> tuple[Array, Labels]:
    """A bitset for each condition over all training rows, and the labels of those rows."""

    def pack_block(block: Block, labels: Labels) -> list[tuple[Array, Labels]]:
        words = _core.pack_conditions(bind(block, features, conditions))
        return [(words.reshape(len(conditions), -(-block.rows // 64)), labels)]

    def padded(labels: Labels) -> Labels:
        """To whole words, with rows that take no part."""
        more = 0, -len(labels.codes) % 64
        weights = None if labels.weights is None else np.pad(labels.weights, more)
        return Labels(
            np.pad(labels.codes, more, constant_values=labels.classes), labels.classes, weights
        )

    blocks = training.fold(pack_block, list.__add__, features)
    if len(blocks) == 1:
        return blocks[0]
    return np.concatenate([words for words, _ in blocks], axis=1), joined_labels(
        [padded(labels) for _, labels in blocks]
    )
