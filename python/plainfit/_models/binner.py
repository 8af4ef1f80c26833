"""Binning as a scikit-learn transformer."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import TransformerMixin

from .. import _core
from .._checks import find_column, option
from .._runtime import Runtime, running
from .._table.bins import UNSUPERVISED, Binning, Bins
from .._table.blocks import Block
from .._table.columns import Array, narrowest_codes
from .._table.dataset import Dataset
from .._table.features import Feature
from .._table.frames import Frame, Recoded, as_frame
from .._table.sources import Stream, as_source
from .._table.training import Schema, Training
from .._table.values import MISSING_LABEL
from .base import Estimator


@dataclass(frozen=True, eq=False)
class BinnedColumn:
    feature: Feature
    bins: Bins
    labels: list[str]
    has_gaps: bool


@dataclass(frozen=True, eq=False)
class BinnerFit:
    schema: Schema
    columns: tuple[BinnedColumn, ...]


class Binner(TransformerMixin, Estimator[BinnerFit]):
    """Replace each numeric column by its bins, closed on the right. Other columns pass through.

    Args:
        method: "length", "content" or "clusters", which need no target; or "naive", "logreg",
            "infogain", "optimal", "holte", "mdlp" or "quick_mdlp"; or a list of cuts, or a dict
            of cuts by column name.
        nbins: For "length", "content" and "clusters" (five by default) and for "optimal" (one
            for each class). The other methods choose their own number.
        labels: Names for the bins, in place of `(a,b]`.
        min_bucket: For "holte", the fewest rows of an interval's majority.
        encode: "labels", "ordinal" for bin numbers, or "auto": labels in frames, numbers in arrays.
            A missing value gets the label `<missing>`, or the number after the last bin.
        n_jobs: Threads; None means every core.

    Attributes:
        cuts_: An array of cuts for each numeric column, by name.
        labels_: The bins' labels, likewise.

    Examples:
        >>> import plainfit as pf
        >>> pf.Binner("logreg").fit(pf.datasets.iris(), "Species").cuts_["Petal.Width"].tolist()
        [0.791, 1.63]
    """

    def __init__(
        self,
        method: Any = "length",
        *,
        nbins: int | None = None,
        labels: Sequence[str] | None = None,
        min_bucket: int = 6,
        encode: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.nbins = nbins
        self.labels = labels
        self.min_bucket = min_bucket
        self.encode = encode
        self.n_jobs = n_jobs

    @property
    def _is_supervised(self) -> bool:
        return isinstance(self.method, str) and self.method not in UNSUPERVISED

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._is_supervised
        tags.transformer_tags.preserves_dtype = []
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the cuts. `y` holds the labels or names their column, if the method needs them."""
        return self._fit(Dataset.of(X, y if self._is_supervised or isinstance(y, str) else None))

    def _learn(self, data: Dataset, runtime: Runtime) -> BinnerFit:
        return self._learn_from(self._survey(data, runtime))

    def _survey(self, data: Dataset, runtime: Runtime) -> Training:
        binning = Binning.checked("method", self.method, self.nbins, self.min_bucket)
        option("encode", self.encode, ("auto", "labels", "ordinal"))
        if self._is_supervised and data.target is None:
            raise ValueError(
                f"Binner with method={self.method!r} requires y to be passed, but the target y is "
                "None"
            )
        return Training(
            data if self._is_supervised or data.follows_r else replace(data, target=None),
            runtime,
            binning,
            keep_codes=False,
            keeps_identifiers=True,
        )

    def _learn_from(self, training: Training) -> BinnerFit:
        found = training.find_bins().items()
        columns = (
            BinnedColumn(feature, bins, self._labels(feature, bins), training.has_gaps(feature))
            for feature, bins in found
        )
        return BinnerFit(training.schema, tuple(columns))

    def _labels(self, feature: Feature, bins: Bins) -> list[str]:
        if self.labels is None:
            return bins.labels(feature)
        labels = [] if isinstance(self.labels, str) else [str(label) for label in self.labels]
        if len(labels) > len(bins.cuts) + 1 and bins.values is not None:
            return bins.labels(feature)
        if (
            len({*labels} - {MISSING_LABEL}) != len(bins.cuts) + 1
            or len(labels) != len(bins.cuts) + 1
        ):
            raise ValueError(
                f"labels must be {len(bins.cuts) + 1} distinct names, one for each bin of "
                f"{feature.name!r}, got {self.labels!r}"
            )
        return labels

    def _used_features(self) -> Sequence[Feature]:
        return [column.feature for column in self._state.columns]

    @property
    def cuts_(self) -> dict[Hashable, Array]:
        return {column.feature.name: column.bins.cuts for column in self._state.columns}

    @property
    def labels_(self) -> dict[Hashable, list[str]]:
        return {column.feature.name: list(column.labels) for column in self._state.columns}

    def _recode(
        self,
        frame: Frame,
        runtime: Runtime,
        keep: Array | None = None,
        shown: Sequence[int] | None = None,
    ) -> Any:
        """With `shown`, the frame is the training table, whose features are those columns."""
        block = self._block(frame, runtime) if shown is None else Block(frame, shown, runtime)
        columns = self._state.columns
        dtype = narrowest_codes(max((len(column.labels) for column in columns), default=0))
        lookups = [np.arange(len(column.labels) + 1, dtype=dtype) for column in columns]
        all_codes = _core.recode(
            runtime,
            block.columns(self._used_features()),
            [column.bins.cuts for column in columns],
            lookups,
            frame.rows,
        )
        is_ordinal = self.encode == "ordinal" or (self.encode == "auto" and not frame.is_named)
        changed = {}
        for column, codes in zip(columns, all_codes):
            # Rows of the training table have no gap that the fit did not see.
            has_gaps = column.has_gaps or (
                shown is None and codes.max(initial=0) == len(column.labels)
            )
            labels = [*column.labels, MISSING_LABEL] if has_gaps else column.labels
            changed[block.positions[column.feature.position]] = Recoded(
                codes, None if is_ordinal else labels
            )
        return frame.rebuild(range(len(frame.names)) if shown is None else shown, changed, keep)

    @property
    def _output_is_renamed(self) -> bool:
        """After `set_output`, scikit-learn puts the training names on whatever columns it gets."""
        own = getattr(self, "_sklearn_output_config", {})
        return own.get("transform", get_config()["transform_output"]) != "default"

    def transform(self, X: Any) -> Any:
        """The same kind of table, binned. Lazy for a Dask frame; a batch reader for files."""
        self._used_features()
        source = as_source(X)
        if self._output_is_renamed and source.is_named and self._state.schema.is_named:
            places = [find_column(name, source.names) for name in self._state.schema.names]
            source = as_frame(as_frame(source).rebuild(places, {}, None))
        with running(self.n_jobs, "bin") as runtime:
            return (
                source.map(source.names, self._recode, runtime)
                if isinstance(source, Stream)
                else self._recode(source, runtime)
            )

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return self._feature_names_out(input_features)
