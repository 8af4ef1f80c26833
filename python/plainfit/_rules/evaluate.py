"""Conditions bound to a block's columns, as the evaluator in Rust takes them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._runtime import Runtime
from .._table.blocks import Block, Labels
from .._table.columns import Array
from .._table.features import Feature, Native
from .._table.training import Training
from .conditions import Condition


class Bodies(NamedTuple):
    """Rule `r` holds where all the conditions numbered `items[starts[r]:starts[r + 1]]` do."""

    starts: Array
    items: Array


class Checks(NamedTuple):
    runtime: Runtime
    columns: list[Native]
    conditions: list[Any]
    rows: int


def bind(block: Block, features: Sequence[Feature], conditions: Sequence[Condition]) -> Checks:
    return Checks(
        block.runtime,
        block.columns(features),
        [condition.native for condition in conditions],
        block.rows,
    )


def count_covered(
    training: Training, features: Sequence[Feature], conditions: Sequence[Condition], bodies: Bodies
) -> Array:
    """The training rows of each class that each rule covers."""

    def count(block: Block, labels: Labels) -> Array:
        return _core.count_covered(bind(block, features, conditions), bodies, labels)

    return training.fold(count, lambda first, second: first + second).reshape(
        -1, len(training.classes)
    )


def pack(
    training: Training, features: Sequence[Feature], conditions: Sequence[Condition]
) -> tuple[Array, Labels]:
    """A bitset for each condition over all training rows, and the labels of those rows."""

    def pack_block(block: Block, labels: Labels) -> list[tuple[Array, Array]]:
        words = _core.pack_conditions(bind(block, features, conditions))
        return [(words.reshape(len(conditions), -(-block.rows // 64)), labels.codes)]

    blocks = training.fold(pack_block, lambda first, second: first + second)
    classes = len(training.classes)
    if len(blocks) == 1:
        return blocks[0][0], Labels(blocks[0][1], classes)
    # Each block is padded to whole words with rows that take no part.
    codes = [np.pad(codes, (0, -len(codes) % 64), constant_values=classes) for _, codes in blocks]
    return np.concatenate([words for words, _ in blocks], axis=1), Labels(
        np.concatenate(codes), classes
    )
