"""Binning as a scikit-learn transformer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from sklearn.base import TransformerMixin

from .._binning.binned import BinnerFit, fit_binner
from .._binning.settings import UNSUPERVISED, Binning
from .._checks import find_column, option
from .._data.blocks import Block
from .._data.dataset import Dataset
from .._data.training import profile_table
from .._runtime import running
from .._types import Array, Foreign, Label, Table, Unchecked
from .base import Estimator, for_output, on_new_rows, output_library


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
        weights_are: Row weights are "relative", or "counts" of the rows that each stands for.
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
        method: Unchecked = "length",
        *,
        nbins: int | None = None,
        labels: Sequence[str] | None = None,
        min_bucket: int = 6,
        encode: str = "auto",
        weights_are: str = "relative",
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.nbins = nbins
        self.labels = labels
        self.min_bucket = min_bucket
        self.encode = encode
        self.weights_are = weights_are
        self.n_jobs = n_jobs

    @property
    def _is_supervised(self) -> bool:
        return isinstance(self.method, str) and self.method not in UNSUPERVISED

    def __sklearn_tags__(self) -> Foreign:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._is_supervised
        tags.transformer_tags.preserves_dtype = []
        return tags

    def fit(self, X: Table, y: Table = None, sample_weight: Table = None) -> Self:
        """Find the cuts. `y` holds the labels or names their column, if the method needs them;
        and `sample_weight` likewise the rows' weights."""
        binning = Binning.checked("method", self.method, self.nbins, self.min_bucket)
        encode = option("encode", self.encode, ("auto", "labels", "ordinal"))
        data = Dataset.of(X, y if self._is_supervised or isinstance(y, str) else None)
        if self._is_supervised and data.target is None:
            raise ValueError(
                f"Binner with method={self.method!r} requires y to be passed, but the target y is "
                "None"
            )
        data = (data if self._is_supervised else replace(data, target=None)).with_weights(
            sample_weight, self.weights_are
        )
        with running(self.n_jobs, "Binner") as runtime:
            training = profile_table(data, runtime, max_values=binning.max_values, keep_codes=False)
            self._fitted = fit_binner(training, binning, self.labels, encode)
        return self

    @property
    def cuts_(self) -> dict[Label, Array]:
        return {column.feature.name: column.bins.cuts for column in self._fit.columns}

    @property
    def labels_(self) -> dict[Label, list[str]]:
        return {column.feature.name: list(column.labels) for column in self._fit.columns}

    def transform(self, X: Table) -> Table:
        """The same kind of table, binned. Lazy for a Dask frame; a batch reader for files."""
        fit, (source, columns) = self._fit, self._open(X)
        library = output_library(self)
        # After `set_output`, scikit-learn puts the training names on whatever columns it gets.
        by_name = library is not None and source.is_named and fit.schema.is_named
        shown = (
            [find_column(name, source.names) for name in fit.schema.names]
            if by_name
            else range(len(source.names))
        )
        keys = {-1 - place: position for place, position in enumerate(shown)}

        def recode(block: Block) -> Table:
            return fit.transform(block, list(keys))

        with running(self.n_jobs, "bin") as runtime:
            return for_output(
                source.map_tables({**columns, **keys}, on_new_rows(recode), runtime), library
            )

    def get_feature_names_out(self, input_features: Table = None) -> Array:
        return self._feature_names_out(input_features)
