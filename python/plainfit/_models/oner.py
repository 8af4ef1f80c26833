"""OneR: one rule for each level of the single best feature."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from .. import _core
from .._checks import flag, option
from .._report import aligned, p_value_text, percent, with_margins
from .._rules.conditions import Condition, among, between, bin_bounds, equals, is_missing
from .._rules.rules import MAX_PRINTED, Rules
from .._runtime import Runtime
from .._table.bins import Binning, Bins
from .._table.dataset import Dataset
from .._table.features import Feature
from .._table.training import Training
from .base import favour
from .first_match import FirstMatchClassifier, RuleList, heaviest

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CRITERIA = ("accuracy", "infogain", "chisq", "loo")
TIES_METHODS = ("first", "chisq")


class ChiSquared(NamedTuple):
    statistic: float
    df: int
    p_value: float


class SplitOptions(NamedTuple):
    criterion: str
    weights: list[float]
    prefer_unused: bool
    ties_by_test: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class OneRFit(RuleList):
    #: Each feature's name and correct rows, best first.
    ranking: tuple[tuple[Hashable, int], ...]
    test: ChiSquared


class OneRClassifier(FirstMatchClassifier[OneRFit]):
    """Predict from the one feature whose levels, or bins, tell the classes apart best.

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
        class_weight: None, "balanced", or a dict of weights by class.
        n_jobs: Threads; None means every core.

    Attributes:
        feature_: The name of the chosen feature.
        rules_: Its `Rules`.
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
        binning: Any = "quick_mdlp",
        *,
        nbins: int | None = None,
        min_bucket: int = 6,
        criterion: str = "loo",
        ties_method: str = "first",
        class_ties: str = "first",
        merge_bins: bool = True,
        unseen: str = "majority",
        class_weight: Any = None,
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
        self.class_weight = class_weight
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # One feature cannot tell apart classes that overlap in every single feature.
        tags.classifier_tags.poor_score = True
        return tags

    def _split_options(self) -> SplitOptions:
        option("unseen", self.unseen, ("majority", "missing"))
        flag("merge_bins", self.merge_bins)
        return SplitOptions(
            criterion=option("criterion", self.criterion, CRITERIA),
            weights=[],
            prefer_unused=option("class_ties", self.class_ties, ("first", "unused")) == "unused",
            ties_by_test=option("ties_method", self.ties_method, TIES_METHODS) == "chisq",
        )

    def _learn(self, data: Dataset, runtime: Runtime) -> OneRFit:
        options = self._split_options()
        binning = Binning.checked("binning", self.binning, self.nbins, self.min_bucket)
        training = Training(data, runtime, binning, self.class_weight, keep_codes=False)
        if not (features := training.features):
            raise ValueError("no feature is left to choose from: every column is an identifier")
        bins = training.find_bins()
        binned = dict(zip(bins, training.count_bins(bins)))
        tables = [
            binned[f] if f.is_numeric else training.level_counts[f.position] for f in features
        ]
        mergeable = [
            len(table) - 1 if f.is_numeric and self.merge_bins else 0
            for f, table in zip(features, tables)
        ]
        flat = [table.ravel().view(np.uint64) for table in tables]
        order, correct, (branches, test) = _core.fit_splits(
            runtime, flat, mergeable, options._replace(weights=training.weights)
        )

        feature = features[order[0]]
        firsts, _, classes = np.array(branches).T
        tests = self._conditions(feature, bins.get(feature), branches)
        # Empty slots between two rules add nothing to the first.
        counts = np.add.reduceat(tables[order[0]], firsts)
        prior = training.schema.class_counts * training.weights
        numbers = np.arange(len(tests) + 1)
        measures = classes.astype(np.uint32), counts.sum(axis=1), counts[numbers[:-1], classes]
        return OneRFit(
            Rules(
                training.schema,
                (feature,),
                tests,
                numbers,
                numbers[:-1].astype(np.uint32),
                *measures,
            ),
            favour(
                np.vstack([counts * training.weights, prior]), np.append(classes, heaviest(prior))
            ),
            np.vstack([counts, np.zeros_like(counts[0])]),
            ranking=tuple((features[place].name, correct[place]) for place in order),
            test=ChiSquared(*test),
        )

    def _conditions(
        self, feature: Feature, bins: Bins | None, branches: list[tuple[int, int, int]]
    ) -> tuple[Condition, ...]:
        edges = [] if bins is None else bins.edges

        def condition(first: int, end: int) -> Condition:
            if first == (len(feature.levels) if bins is None else len(bins.cuts) + 1):
                return is_missing(0, feature)
            if bins is None:
                return among(0, feature, [first])
            if bins.values is not None and not self.merge_bins:
                return equals(0, feature, bins.values[first])
            return between(
                0, feature, *bin_bounds(bins.cuts, first, end - 1), (edges[first], edges[end])
            )

        return tuple(condition(first, end) for first, end, _ in branches)

    @property
    def _abstains(self) -> bool:
        return self.unseen == "missing"

    @property
    def feature_(self) -> Hashable:
        return self._state.ranking[0][0]

    @property
    def chi2_(self) -> ChiSquared:
        return self._state.test

    @property
    def ranking_(self) -> pd.DataFrame:
        names, correct = zip(*self._state.ranking)
        index = pd.Index(names, name="feature", tupleize_cols=False)
        return pd.DataFrame(
            {"correct": correct, "accuracy": np.divide(correct, self.total_instances_)}, index
        )

    def _levels(self) -> list[str]:
        prefix = len(self.rules_.features[0].label) + 1
        return [test.text[prefix:].removeprefix("= ") for test in self.rules_.tests]

    @property
    def cont_table_(self) -> pd.DataFrame:
        index = pd.Index(self.classes_, name=self.target_)
        columns = pd.Index(self._levels(), name=self.feature_)
        return pd.DataFrame(self._state.answered[:-1].T, index, columns)

    def _ranking_text(self) -> str:
        rows = [("", "", "Attribute", "Accuracy")]
        total = self.total_instances_
        places: dict[int, int] = {}
        for place, (name, correct) in enumerate(self._state.ranking, 1):
            rows.append(
                (
                    str(places.setdefault(correct, place)),
                    "*" * (place == 1),
                    str(name),
                    percent(correct / total),
                )
            )
        return aligned(rows, left=4)

    def _footer(self) -> str:
        return self._accuracy()

    def _details(self) -> list[str]:
        test = self.chi2_
        counts = self._state.answered[:-1][:MAX_PRINTED]
        table = with_margins(
            str(self.target_),
            list(self.classes_),
            self._levels()[:MAX_PRINTED],
            counts.T,
            stars=True,
        )
        shown = "" if len(counts) == len(self.rules_) else f", first {MAX_PRINTED} levels"
        return [
            f"Contingency table of {self.target_} by {self.feature_}{shown}, with each column's "
            f"maximum starred:\n{table}",
            f"Pearson's chi-squared test:\nX-squared = {test.statistic:.5g}, df = {test.df}, "
            f"{p_value_text(test.p_value)}",
        ]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """A mosaic: a column for each level, as wide as its rows, divided by class."""
        from .._plots.rules import plot_mosaic

        return plot_mosaic(self.cont_table_, ax)
