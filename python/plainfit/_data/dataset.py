"""The roles of a table's columns: features, target and weights."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from .._checks import find_column, option
from .._runtime import Runtime
from .._types import Array, Label, Table
from .dask import DaskSource, is_dask
from .files import Files
from .frames import as_frame
from .labels import TARGET, TargetBins
from .sources import Columns, MemorySource, Source, Work
from .weights import WEIGHT


def as_source(data: Table) -> Source:
    if isinstance(data, Source):
        return data
    if isinstance(data, str | os.PathLike):
        return Files(data)._opened
    if isinstance(data, Files):
        return data._open()
    return DaskSource(data) if is_dask(data) else MemorySource(as_frame(data))


@dataclass(frozen=True)
class Dataset:
    source: Source
    #: Positions in the source.
    features: Sequence[int]
    target: int | None = None
    weight: int | None = None
    target_name: Label = None
    weights_are_counts: bool = False
    #: Whether the target was passed beside the table, which may then hold it too; and unnamed.
    has_outside_target: bool = False
    has_unnamed_target: bool = False
    #: As in R, every number is a feature, and unused levels get a warning.
    follows_r: bool = False
    #: Whether rows with a missing label, or with any gap, are dropped with a warning.
    drops_unlabelled: bool = False
    drops_incomplete: bool = False
    #: What to add to the warning about dropped rows, where R would keep them.
    unlike_r: str = ""
    target_bins: TargetBins | None = None

    @property
    def names(self) -> list[Label]:
        return [self.source.names[position] for position in self.features]

    def columns(self, features: Sequence[int] | None = None) -> Columns:
        """The columns of a pass over some of the features, or all."""
        keys = range(len(self.features)) if features is None else features
        roles = {TARGET: self.target, WEIGHT: self.weight}
        return {key: self.features[key] for key in keys} | {
            key: at for key, at in roles.items() if at is not None
        }

    def in_memory(self, runtime: Runtime, rows_of: Work[Array] | None = None) -> Dataset:
        """`rows_of` picks the rows to keep from each block, unless all are in memory already."""
        source, at = self.source.collect(self.columns(), runtime, rows_of)
        features = [at[key] for key in range(len(self.features))]
        return replace(
            self, source=source, features=features, target=at.get(TARGET), weight=at.get(WEIGHT)
        )

    def _without(self, position: int) -> list[int]:
        return [other for other in self.features if other != position]

    def with_target(self, position: int) -> Dataset:
        return replace(
            self,
            source=self.source.for_training(),
            features=self._without(position),
            target=position,
            target_name=self.source.names[position],
        )

    def with_weights(self, sample_weight: Table, weights_are: object) -> Dataset:
        """`sample_weight` is None, a column of weights, or the name of one."""
        are_counts = option("weights_are", weights_are, ("relative", "counts")) == "counts"
        if sample_weight is None:
            return self
        if isinstance(sample_weight, str):
            source, position = self.source, find_column(sample_weight, self.source.names)
        else:
            source, position = self.source.beside("sample_weight", sample_weight)
        return replace(
            self,
            source=source,
            features=self._without(position),
            weight=position,
            weights_are_counts=are_counts,
        )

    @staticmethod
    def of(X: Table, y: Table = None) -> Dataset:
        """From the arguments of `fit`. `y` may also name a column of `X`."""
        if isinstance(X, Dataset):
            return X
        source = as_source(X)
        whole = Dataset(source, range(len(source.names)))
        if y is None:
            return whole
        if isinstance(y, str):
            return whole.with_target(find_column(y, source.names))
        source, position = source.beside("y", y)
        column = source.extras[-1]
        name = (
            y.name
            if is_dask(y) and y.ndim == 1
            else column.names[0]
            if getattr(column, "is_named", False)
            else getattr(y, "name", None)
        )
        has_name = name is not None and name != ""
        return Dataset(
            source,
            whole.features,
            position,
            None,
            name if has_name else "y",
            has_outside_target=True,
            has_unnamed_target=not has_name,
        )

    @staticmethod
    def split(table: Table, target: Label = None) -> Dataset:
        """A table that holds its target: the named column, or else the last. As in R, rows
        without a label are dropped."""
        source = as_source(table)
        if not source.names:
            raise ValueError("the table is empty: it has no columns")
        position = len(source.names) - 1 if target is None else find_column(target, source.names)
        return Dataset(source, range(len(source.names)), drops_unlabelled=True).with_target(
            position
        )
