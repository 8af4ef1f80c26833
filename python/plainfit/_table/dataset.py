"""Which columns of a table are features and which is the target, wherever the rows are."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._checks import find_column
from .frames import ArrayFrame, Frame
from .sources import DaskStream, Stream, as_source, is_dask
from .target import as_target


@dataclass(frozen=True)
class Dataset:
    source: Frame | Stream
    #: The positions of the features in the source.
    features: Sequence[int]
    target_name: Hashable = None
    #: The target's position in the source, or a table that holds it alone.
    target: int | Frame | None = None
    #: Rows with a missing label are dropped with a warning, as R does, rather than refused.
    follows_r: bool = False
    drops_incomplete: bool = False
    #: The bins of a target with fractions.
    target_bins: Any = None

    @property
    def names(self) -> list[Hashable]:
        return [self.source.names[position] for position in self.features]

    @property
    def needed(self) -> list[Hashable]:
        """The columns to read from a stream: the features, then the target."""
        return self.names if self.target is None else [*self.names, self.target_name]

    @property
    def roles(self) -> "Dataset":
        """Without the rows, for sending to a worker."""
        return replace(self, source=ArrayFrame(np.empty((0, 0))))

    def on(self, frame: Frame) -> "Dataset":
        """The same roles, for a block that holds the needed columns."""
        count = len(self.features)
        return replace(
            self, source=frame, features=range(count), target=None if self.target is None else count
        )

    def in_memory(self) -> "Dataset":
        return (
            self.on(self.source.collect(self.needed)) if isinstance(self.source, Stream) else self
        )

    @staticmethod
    def of(X: Any, y: Any = None) -> "Dataset":
        """From the arguments of `fit`. `y` may also name a column of `X`."""
        if isinstance(X, Dataset):
            return X
        if is_dask(X) and is_dask(y):
            name = "y" if y.name is None else y.name
            if name in X.columns:
                raise ValueError(f"X must not hold the target column {name!r} as well as y")
            X, y = DaskStream(X.assign(**{str(name): y})), str(name)
        source = as_source(X)
        every = range(len(source.names))
        if y is None:
            return Dataset(source, every)
        if isinstance(y, str):
            position = find_column(y, source.names)
            return Dataset(source, [other for other in every if other != position], y, position)
        if isinstance(source, Stream):
            raise ValueError("with a file or a Dask frame, y must name the target column")
        labels, name = as_target(y)
        if labels.rows != source.rows:
            raise ValueError(
                f"X has {source.rows} rows but y has {labels.rows}: inconsistent numbers of samples"
            )
        return Dataset(source, every, name, labels)
