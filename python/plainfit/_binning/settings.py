"""A method of binning, with its checked settings."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .. import _core
from .._checks import option, whole
from .._data.labels import MAX_CLASSES, Scale
from .._types import Unchecked

UNSUPERVISED = ("length", "content", "clusters")
SUPERVISED = ("logreg", "infogain", "naive", "optimal", "holte", "mdlp", "quick_mdlp")
METHODS = UNSUPERVISED + SUPERVISED
MAX_BINS = 10_000
DEFAULT_BINS = 5


class CutRequest(NamedTuple):
    """The settings as Rust takes them."""

    method: str
    bins: int
    min_bucket: float
    scale: Scale


class Binning(NamedTuple):
    """`bins` of None means one for each class."""

    method: str
    bins: int | None = None
    min_bucket: float = 6
    #: The caller's own cuts: for every column, or by column name.
    own_cuts: Unchecked = None

    @staticmethod
    def checked(
        name: str, method: Unchecked, nbins: object = None, min_bucket: object = 6
    ) -> Binning:
        bins = None if nbins is None else whole("nbins", nbins, 2, MAX_BINS)
        bucket = whole("min_bucket", min_bucket, 1)
        if isinstance(method, Mapping | list | tuple | range | np.ndarray):
            return Binning("length", DEFAULT_BINS, own_cuts=method)
        option(name, method, METHODS)
        if method in UNSUPERVISED:
            return Binning(method, bins or DEFAULT_BINS)
        return Binning(method, bins if method == "optimal" else None, bucket)

    @property
    def max_values(self) -> int:
        """The distinct values that a profile must list, before the classes are known."""
        return _core.max_values(method=self.method, bins=self.bins or MAX_CLASSES)

    def request(self, scale: Scale) -> CutRequest:
        """Only the supervised methods weigh classes."""
        classes = len(scale.weights)
        if self.method not in SUPERVISED:
            scale = Scale(scale.unit, [scale.unit] * classes)
        return CutRequest(self.method, self.bins or max(classes, 2), self.min_bucket, scale)


#: The thresholds that textbook rules and trees may test.
THRESHOLDS = Binning("thresholds", 256)
