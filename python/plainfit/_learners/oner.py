"""OneR: one rule for each level, or group of levels, of the single best feature."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .. import _core
from .._binning.cuts import Bins, count_in_one_pass, count_slots, find_bins
from .._binning.settings import Binning
from .._data.features import Feature
from .._data.training import Training
from .._rules.conditions import Condition, equals, in_bins, in_range
from .._rules.evaluate import Bodies
from .._rules.rule_list import RuleList
from .._rules.rules import Rules
from .._types import Array, Label
from .measuring import measured, shares_of_groups, warn_of_nothing

DEFAULT_BINNING = Binning("quick_mdlp")
#: Fewer rows cannot show evidence for anything, so each level keeps its own rule.
FEWEST_ROWS_TO_GROUP = 20


class ChiSquared(NamedTuple):
    statistic: float
    df: int
    p_value: float


class SplitOptions(NamedTuple):
    criterion: str = "loo"
    prefer_unused: bool = False
    ties_by_test: bool = False
    merge_bins: bool = True


class Slots(NamedTuple):
    masses: Array
    squares: Array | None
    are_bins: bool
    are_ordered: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class OneRFit(RuleList):
    #: Each feature's name and correct rows, best first.
    ranking: tuple[tuple[Label, int], ...]
    test: ChiSquared
    #: Whether it is Holte's OneR, whose shares are plain and which prints as in R.
    is_textbook: bool


def textbook_oner(
    training: Training, binning: Binning, options: SplitOptions, *, smooths: bool = False
) -> OneRFit:
    """Each level or bin predicts its majority, and the criterion picks the feature."""
    bins = find_bins(training, binning)
    tables = count_slots(training, bins)
    mergeable = [
        len(table) - 1 if own.is_numeric and options.merge_bins else 0
        for own, table in zip(training.features, tables)
    ]
    ranked = _core.fit_splits(
        training.runtime, tables=tables, mergeable=mergeable, options=options, scale=training.scale
    )
    best = ranked["order"][0]
    feature = training.features[best]
    own = bins.get(feature)
    tests = [
        _condition(feature, own, slots, names_values=not options.merge_bins)
        for slots in ranked["groups"]
    ]
    return _fit(training, ranked, tables[best], tests, is_textbook=not smooths)


def default_oner(training: Training, max_size: int) -> OneRFit:
    """Bins and levels in a few groups that differ in risk."""
    if training.rows < FEWEST_ROWS_TO_GROUP:
        small = textbook_oner(training, DEFAULT_BINNING, SplitOptions(), smooths=True)
        if len(small.learnt) > 1 and small.size <= max_size:
            return small
    training = training.with_ranges()
    features, weighting = list(training.features), training.target.weighting
    bins = {
        own: _parting_infinities(training, own, found)
        for own, found in find_bins(training, DEFAULT_BINNING).items()
    }
    tables = count_slots(training, bins)
    squares: list[Array | None] = [None] * len(features)
    if weighting and not weighting.are_counts:
        squares = [*count_in_one_pass(training, features, bins, weighting.squared)]
    ranked = _core.group_slots(
        training.runtime,
        features=[
            Slots(masses, squared, own.is_numeric, own.is_ordered)
            for own, masses, squared in zip(features, tables, squares)
        ],
        scale=training.scale,
        square_unit=weighting.square_unit if weighting else 1,
        max_size=max_size,
    )
    if not ranked["groups"]:
        warn_of_nothing(training)
    best = ranked["order"][0]
    tests = [
        _condition(features[best], bins.get(features[best]), slots) for slots in ranked["groups"]
    ]
    return _fit(training, ranked, tables[best], tests, is_textbook=False)


def _parting_infinities(training: Training, feature: Feature, bins: Bins) -> Bins:
    """With a cut at each end of the finite values, if some are infinite."""
    summary = training.summary(feature)
    if not summary.infinite:
        return bins
    ends = [bins.low, bins.high] if summary.finite else [0.0]
    return Bins(np.unique([*bins.cuts, *filter(math.isfinite, ends)]), -math.inf, math.inf)


def _condition(
    feature: Feature, bins: Bins | None, slots: list[int], *, names_values: bool = False
) -> Condition:
    missing = slots[-1] == (len(feature.levels) if bins is None else len(bins.cuts) + 1)
    slots = slots[:-1] if missing else slots
    if not slots:
        return Condition(0, missing=True)
    first, last = slots[0], slots[-1]
    if bins is None:
        is_range = (
            feature.is_ordered and 0 < last - first == len(slots) - 1 < len(feature.levels) - 1
        )
        named = in_range(0, feature, first, last) if is_range else Condition(0, levels=tuple(slots))
        return named._replace(missing=missing)
    if names_values and bins.values is not None:
        return equals(0, bins.values[first])
    edges = bins.edges
    return in_bins(0, bins.cuts, first, last)._replace(shown=(edges[first], edges[last + 1]))


def _without_holes(tests: list[Condition]) -> list[Condition]:
    """Lets the intervals take in the bins that no training row fell in, and print as they apply."""
    intervals = [test for test in tests if test.bounds]
    ends = [-math.inf, *(test.at_most for test in intervals[:-1]), math.inf]
    widened = [Condition(0, *bounds) for bounds in pairwise(ends)] if intervals else []
    return widened + tests[len(intervals) :]


def _fit(
    training: Training,
    ranked: "_core.Ranked",
    table: Array,
    tests: list[Condition],
    *,
    is_textbook: bool,
) -> OneRFit:
    feature, groups = training.features[ranked["order"][0]], ranked["groups"]
    if feature.is_numeric and not is_textbook:
        tests = _without_holes(tests)
    answered, everything = (
        np.zeros((len(groups) + 1, table.shape[1]), np.uint32),
        training.profile.class_masses,
    )
    for own, slots in zip(answered, groups):
        table[slots].sum(axis=0, dtype=np.uint32, out=own)
    answered[-1] = 0 if groups else everything
    if is_textbook:
        shares = answered * training.class_weights
        shares[-1] = everything * training.class_weights
        winners = np.append(ranked["class_codes"] or [], _core.heaviest(shares[-1:])).astype(
            np.uint32
        )
    else:
        shares, winners = (
            shares_of_groups(training, answered, were_picked=False) * training.class_weights,
            None,
        )
    empty = np.zeros(len(tests), np.uint32)
    rules = Rules(
        training.schema,
        (feature,) if tests else (),
        tuple(tests),
        *Bodies.singles(len(tests)),
        empty,
        empty,
        empty,
    )
    found = measured(training, rules, answered, shares, winners)
    correct = training.rows_of(np.array(ranked["correct"])).round().astype(int).tolist()
    correct[ranked["order"][0]] = found.correct
    return OneRFit(
        found.learnt,
        found.shares,
        found.answered,
        size=int(found.learnt.sizes[1:].sum()),
        ranking=tuple((training.features[place].name, correct[place]) for place in ranked["order"]),
        test=ChiSquared(**_core.chi_squared(table=answered[:-1], unit=training.scale.unit)),
        is_textbook=is_textbook,
    )
