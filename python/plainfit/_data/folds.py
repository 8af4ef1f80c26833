"""Stratified folds."""

from collections.abc import Sequence

import numpy as np
from sklearn.utils import check_random_state

from .._checks import listed, warn
from .._types import Array, Label, Unchecked
from .labels import Labels


def usable_folds(classes: Sequence[Label], class_rows: Array, nfolds: int) -> int:
    """Fewer folds if the second class has fewer rows. Warns of classes too small to be judged."""
    if len(classes) > 1 and (
        small := [label for label, rows in zip(classes, class_rows) if rows < nfolds]
    ):
        warn(
            f"the class {listed(small)} has fewer rows than the {nfolds} folds, too few for "
            "cross-validated figures to say anything about it"
        )
    return int(min(nfolds, max(2, np.sort(class_rows)[-2:][0])))


def assign_folds(labels: Labels, nfolds: int, random_state: Unchecked) -> Array:
    """Each row's fold."""
    shuffled = check_random_state(random_state).permutation(len(labels.codes))
    by_class = shuffled[np.argsort(labels.codes[shuffled], kind="stable")]
    folds = np.empty(len(shuffled), np.int32)
    folds[by_class] = np.arange(len(shuffled)) % nfolds
    return folds


def seed_of(random_state: Unchecked) -> int:
    if isinstance(random_state, int | np.integer) and random_state >= 0:
        return int(random_state) % 2**64
    return int(check_random_state(random_state).randint(2**31))
