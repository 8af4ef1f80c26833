"""The fitted form of a binner, which replaces numeric columns by their bins."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import _core
from .._data.blocks import Block
from .._data.columns import narrowest_codes
from .._data.features import Feature
from .._data.frames import Recoded
from .._data.training import Schema, Training
from .._data.values import MISSING_LABEL
from .._types import Array, Table
from .cuts import Bins, find_bins
from .settings import Binning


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
    #: "labels", "ordinal", or "auto": labels in frames, and bin numbers in arrays.
    encode: str

    @property
    def features(self) -> list[Feature]:
        return [column.feature for column in self.columns]

    def recoded(self, block: Block) -> dict[int, Recoded]:
        """The binned columns, by their position in the block's frame."""
        dtype = narrowest_codes(max((len(column.labels) for column in self.columns), default=0))
        all_codes = _core.recode(
            block.runtime,
            columns=block.columns(self.features),
            cuts=[column.bins.cuts for column in self.columns],
            lookups=[np.arange(len(column.labels) + 1, dtype=dtype) for column in self.columns],
            rows=block.rows,
        )
        is_ordinal = self.encode == "ordinal" or (
            self.encode == "auto" and not block.frames[0].is_named
        )
        changed = {}
        for column, codes in zip(self.columns, all_codes):
            has_gaps = column.has_gaps or (
                block.is_new and codes.max(initial=0) == len(column.labels)
            )
            labels = [*column.labels, MISSING_LABEL] if has_gaps else column.labels
            changed[block.position(column.feature.position)] = Recoded(
                codes, None if is_ordinal else labels
            )
        return changed

    def transform(self, block: Block, keys: Sequence[int], rows: Array | None = None) -> Table:
        """The block's kind of table, with these of its columns."""
        return block.frames[0].rebuild(list(map(block.position, keys)), self.recoded(block), rows)


def fit_binner(
    training: Training, binning: Binning, labels: Sequence[str] | None, encode: str
) -> BinnerFit:
    columns = (
        BinnedColumn(
            feature,
            replace(bins, counts=None),
            _labels(feature, bins, labels),
            training.has_gaps(feature),
        )
        for feature, bins in find_bins(training, binning).items()
    )
    return BinnerFit(training.schema, tuple(columns), encode)


def _labels(feature: Feature, bins: Bins, given: Sequence[str] | None) -> list[str]:
    labels, count = (
        [] if given is None or isinstance(given, str) else list(map(str, given)),
        len(bins.cuts) + 1,
    )
    if given is None or (len(labels) > count and bins.values is not None):
        return bins.labels(feature)
    if len(labels) != count or len({*labels} - {MISSING_LABEL}) != count:
        raise ValueError(
            f"labels must be {count} distinct names, one for each bin of {feature.name!r}, got "
            f"{given!r}"
        )
    return labels
