"""The bins of one numeric column, and the settings that find them."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._checks import option, whole
from .columns import Array
from .features import Feature
from .values import format_interval

UNSUPERVISED = ("length", "content", "clusters")
SUPERVISED = ("logreg", "infogain", "naive", "optimal", "holte", "mdlp", "quick_mdlp")
METHODS = UNSUPERVISED + SUPERVISED
MAX_BINS = 10_000
DEFAULT_BINS = 5


@dataclass(frozen=True, eq=False)
class Bins:
    cuts: Array
    #: The ends shown in the outer labels.
    low: float
    high: float
    #: The one value in each bin, if the column keeps a level for each value.
    values: list[float] | None = None

    @property
    def edges(self) -> list[float]:
        return [self.low, *self.cuts.tolist(), self.high]

    def labels(self, feature: Feature) -> list[str]:
        # Databases spell one time in many ways, so times always get intervals.
        if self.values is not None and feature.kind == "number":
            return [feature.format(value) for value in self.values]
        return [format_interval(low, high, feature.kind) for low, high in pairwise(self.edges)]


class Binning(NamedTuple):
    """A method with its settings. `bins` of None means one for each class, or else five."""

    method: str
    bins: int | None = None
    min_bucket: float = 6
    #: The caller's own cuts: for every column, or by column name.
    own_cuts: Any = None
    weights: list[float] | None = None

    @staticmethod
    def checked(name: str, method: Any, nbins: Any = None, min_bucket: Any = 6) -> "Binning":
        bins = None if nbins is None else whole("nbins", nbins, 2, MAX_BINS)
        min_bucket = whole("min_bucket", min_bucket, 1)
        if isinstance(method, Mapping | list | tuple | range | np.ndarray):
            return Binning("length", DEFAULT_BINS, own_cuts=method)
        option(name, method, METHODS)
        if method in UNSUPERVISED:
            return Binning(method, bins or DEFAULT_BINS)
        return Binning(method, bins if method == "optimal" else None, min_bucket)

    def for_classes(self, weights: list[float]) -> "Binning":
        """The settings as Rust takes them. Only the supervised methods weigh classes."""
        weights = weights if self.method in SUPERVISED else [1.0] * len(weights)
        return self._replace(bins=self.bins or max(len(weights), 2), weights=weights)


#: The thresholds that covering rules and trees may test.
THRESHOLDS = Binning("thresholds", 256)
