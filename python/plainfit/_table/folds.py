"""Stratified folds."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .blocks import Labels
from .columns import Array


def assign_folds(labels: Labels, nfolds: int, random_state: Any) -> tuple[Array, int]:
    """Each row's fold, and the number of folds: fewer if the second class has fewer rows."""
    counts = np.sort(np.bincount(labels.codes, minlength=labels.classes)[: labels.classes])
    nfolds = int(min(nfolds, max(2, counts[-2:][0])))
    shuffled = check_random_state(random_state).permutation(len(labels.codes))
    folds = np.empty(len(shuffled), np.int32)
    folds[shuffled[np.argsort(labels.codes[shuffled], kind="stable")]] = (
        np.arange(len(shuffled)) % nfolds
    )
    return folds, nfolds
