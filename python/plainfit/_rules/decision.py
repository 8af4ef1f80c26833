"""From probabilities to a class."""

from dataclasses import dataclass

import numpy as np

from .._types import Array

#: The most that a probability moves to make the predicted class the likeliest.
NUDGE = 1e-7


@dataclass(frozen=True, eq=False)
class Decision:
    """The likeliest class, unless there are costs or a threshold. The first class wins ties."""

    #: The cost of missing each class.
    costs: Array | None = None
    #: Of two classes, the second is predicted above this probability.
    threshold: float | None = None

    @property
    def is_likeliest(self) -> bool:
        return self.costs is None and self.threshold is None

    def choose(self, shares: Array) -> Array:
        if self.threshold is not None:
            return (shares[:, 1] > self.threshold).astype(np.intp)
        return (shares if self.costs is None else shares * self.costs).argmax(axis=1)


def favour(masses: Array, winners: Array) -> Array:
    """Shares of `masses` in each row, in which the row's winner is strictly the likeliest. Floats
    are changed in place, as a table of them may be huge."""
    rows = np.arange(len(masses))
    shares = masses.astype(np.float64, copy=False)
    top = shares.max(axis=1, initial=np.finfo(float).tiny)
    shares[rows, winners] = 0
    is_tied = shares.max(axis=1, initial=0) >= top * (1 - NUDGE / 2)
    shares[rows, winners] = np.where(is_tied, top * (1 + NUDGE), top)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares
