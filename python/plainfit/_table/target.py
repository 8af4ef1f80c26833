"""Class labels: reading them, checking them, and weighting them."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from .. import _core
from .._checks import listed, number, warn
from .._runtime import Runtime
from .blocks import Labels
from .columns import Array, Categorical, Request, TooManyLevels
from .features import NO_CUTS
from .frames import ArrayFrame, Frame, as_frame, as_series, to_array

MAX_CLASSES = 1_000


class ContinuousTargetError(ValueError):
    def __init__(self, name: Hashable) -> None:
        super().__init__(name)

    def __str__(self) -> str:
        return (
            f"Unknown label type: continuous. The target {self.args[0]!r} has fractions, but "
            "classes are needed; bin it first with plainfit.bin"
        )


def too_many_classes(name: Hashable) -> ValueError:
    return ValueError(
        f"the target {name!r} has more than {MAX_CLASSES:,} classes, which is the limit"
    )


def as_target(y: Any) -> tuple[Frame, Hashable]:
    """Labels as a table of one column, and the name to print for them."""
    frame = as_series(y)
    if frame is None:
        is_table = hasattr(y, "columns")
        array = None if is_table else to_array(y)
        if array is not None and array.ndim == 1:
            return ArrayFrame(array[:, None]), "y"
        frame = as_frame(y) if array is None or array.ndim == 2 else None
        if frame is None or len(frame.names) != 1:
            raise ValueError("y should be a 1d array, with one label for each row")
        warn("A column-vector y was passed when a 1d array was expected.", DataConversionWarning)
    has_name = frame.is_named and frame.names[0] not in (None, "")
    return frame, frame.names[0] if has_name else "y"


def read_labels(frame: Frame, position: int, name: Hashable, runtime: Runtime) -> Categorical:
    column = frame.read(position, Request(name, runtime, MAX_CLASSES + 1, as_labels=True))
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


def to_labels(column: Categorical, classes: list[Any], runtime: Runtime) -> Labels:
    """Rows whose label is missing, or not among `classes`, take no part."""
    places = {label: place for place, label in enumerate(classes)}
    lookup = [*(places.get(level, len(classes)) for level in column.levels), len(classes)]
    (codes,) = _core.recode(
        runtime, [column.native], [NO_CUTS], [np.array(lookup, np.uint16)], len(column.codes)
    )
    return Labels(codes, len(classes))


def label_array(labels: list[Any], dtype: Any) -> Array:
    return np.fromiter(labels, object, len(labels)).astype(dtype)


def class_weights(class_weight: Any, classes: list[Any], counts: Array) -> list[float]:
    """The weight of one row of each class, scaled so that an average row weighs 1."""
    if class_weight is None:
        return [1.0] * len(classes)
    if isinstance(class_weight, str) and class_weight == "balanced":
        weights = 1 / np.maximum(counts, 1)
    elif isinstance(class_weight, Mapping):
        # A fold may lack a rare class, but then no class lacks a weight.
        unknown = [label for label in class_weight if label not in classes]
        if unknown and any(label not in class_weight for label in classes):
            raise ValueError(
                f"class_weight names {listed(unknown)}, but the classes are {listed(classes)}"
            )
        weights = np.array(
            [number("class_weight", class_weight.get(label, 1), 0, 1e100) for label in classes]
        )
    else:
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, got {class_weight!r}")
    if not weights @ counts > 0:
        raise ValueError("class_weight must give some class a weight above zero")
    return (weights / weights.max() * (counts.sum() / (weights / weights.max() @ counts))).tolist()
