"""OneR: one rule for each level of the single best feature."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .._binning.settings import Binning
from .._checks import flag, option
from .._data.dataset import Dataset
from .._data.screening import prepare
from .._export import text
from .._learners.measuring import size_bound
from .._learners.oner import (
    DEFAULT_BINNING,
    ChiSquared,
    OneRFit,
    SplitOptions,
    default_oner,
    textbook_oner,
)
from .._runtime import Runtime
from .._types import Foreign, Label, MaxSize, Unchecked
from .rule_models import ListClassifier

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CRITERIA = ("auto", "accuracy", "infogain", "chisq", "loo")
TIES_METHODS = ("first", "chisq")


class OneRClassifier(ListClassifier[OneRFit]):
    """Predict from the one feature whose levels, or bins, tell the classes apart best.

    By default bins and levels fall into a few groups of different risk. Setting any of `binning`,
    `criterion`, `ties_method`, `class_ties` or `merge_bins` gives Holte's OneR instead, in which
    each level predicts its majority. Those left unset are then "quick_mdlp", "loo" and True.

    Args:
        binning: A method of `Binner`, a list of cuts, or a dict of cuts by column name. Columns
            that the dict leaves out get five equal widths.
        nbins: For the methods that take a number of bins. By default five, or for "optimal" one
            for each class.
        min_bucket: For "holte", the fewest rows of an interval's majority.
        criterion: How features are compared: "accuracy", "infogain", "chisq", or "loo", the
            leave-one-out accuracy, which does not reward a column for having many levels.
        ties_method: Among equal features, take the "first" or the lowest p-value ("chisq").
        class_ties: A tied level takes the "first" class, or prefers an "unused" one.
        merge_bins: Whether neighbouring bins of one class become one rule.
        unseen: An unseen level or empty bin gets the "majority", or a "missing" value.
        max_size: The most that `size_` may be. "auto" is 30, and 10 more for each class past two;
            None lifts the bound.
        costs: The cost of missing each class, as a dict in which an unnamed class has 1. `predict`
            takes the class with the greatest probability times cost.
        class_weight: None, "balanced", or a dict of weights by class. These shift probabilities.
        weights_are: Row weights are "relative", or "counts" of the rows that each stands for.
        n_jobs: Threads; None means every core.

    Attributes:
        feature_: The name of the chosen feature.
        rules_: Its `Rules`.
        size_: The size of every rule but the first.
        ranking_: A frame of `correct` and `accuracy` by feature, best first.
        cont_table_: A frame of training rows, classes by levels.
        chi2_: Pearson's test of that table: `statistic`, `df` and `p_value`.

    Examples:
        >>> import plainfit as pf
        >>> pf.OneRClassifier().fit(pf.datasets.iris(), "Species").feature_
        'Petal.Width'
    """

    def __init__(
        self,
        binning: Unchecked = "auto",
        *,
        nbins: int | None = None,
        min_bucket: int = 6,
        criterion: str = "auto",
        ties_method: str = "first",
        class_ties: str = "first",
        merge_bins: bool | None = None,
        unseen: str = "majority",
        max_size: MaxSize = "auto",
        costs: Unchecked = None,
        class_weight: Unchecked = None,
        weights_are: str = "relative",
        n_jobs: int | None = None,
    ) -> None:
        self.binning = binning
        self.nbins = nbins
        self.min_bucket = min_bucket
        self.criterion = criterion
        self.ties_method = ties_method
        self.class_ties = class_ties
        self.merge_bins = merge_bins
        self.unseen = unseen
        self.max_size = max_size
        self.costs = costs
        self.class_weight = class_weight
        self.weights_are = weights_are
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Foreign:
        tags = super().__sklearn_tags__()
        # One feature cannot tell apart classes that overlap in every single feature.
        tags.classifier_tags.poor_score = True
        return tags

    def _learn(self, data: Dataset, runtime: Runtime) -> OneRFit:
        abstains = option("unseen", self.unseen, ("majority", "missing")) == "missing"
        options = SplitOptions(
            criterion=option("criterion", self.criterion, CRITERIA).replace("auto", "loo"),
            prefer_unused=option("class_ties", self.class_ties, ("first", "unused")) == "unused",
            ties_by_test=option("ties_method", self.ties_method, TIES_METHODS) == "chisq",
            merge_bins=self.merge_bins is None or flag("merge_bins", self.merge_bins),
        )
        has_binning = not (isinstance(self.binning, str) and self.binning == "auto")
        binning = Binning.checked(
            "binning",
            self.binning if has_binning else DEFAULT_BINNING.method,
            self.nbins,
            self.min_bucket,
        )
        is_textbook = (
            has_binning
            or self.criterion != "auto"
            or self.merge_bins is not None
            or options != SplitOptions()
        )
        training = prepare(
            data,
            runtime,
            max_values=binning.max_values,
            class_weight=self.class_weight,
            keep_codes=False,
        )
        if not training.features:
            raise ValueError("no feature is left to choose from: every column is an identifier")
        if is_textbook:
            return replace(textbook_oner(training, binning, options), abstains=abstains)
        return replace(
            default_oner(training, size_bound(self.max_size, len(training.classes))),
            abstains=abstains,
        )

    @property
    def feature_(self) -> Label:
        return self._fit.ranking[0][0]

    @property
    def chi2_(self) -> ChiSquared:
        return self._fit.test

    @property
    def ranking_(self) -> pd.DataFrame:
        names, correct = zip(*self._fit.ranking)
        index = pd.Index(names, name="feature", tupleize_cols=False)
        return pd.DataFrame(
            {"correct": correct, "accuracy": np.divide(correct, self.total_instances_)}, index
        )

    @property
    def cont_table_(self) -> pd.DataFrame:
        return text.oner_table(self._fit)

    def _details(self) -> list[str]:
        return text.oner_details(self._fit)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """A mosaic: a column for each level, as wide as its rows, divided by class."""
        from .._export.plots.rules import plot_mosaic

        return plot_mosaic(self.cont_table_, ax) if len(self.rules_) else super().plot(ax)
