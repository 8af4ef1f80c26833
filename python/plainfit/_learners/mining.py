"""From a table to items, and from items to class association rules."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import _core
from .._binning.cuts import find_bins
from .._binning.settings import Binning
from .._checks import number, whole
from .._data.labels import Labels
from .._data.training import Training
from .._rules.conditions import Condition, in_bins
from .._rules.evaluate import Bodies, count_covered, pack
from .._rules.rules import Rules
from .._types import Array

MAX_RULES = 5_000_000


class Thresholds(NamedTuple):
    #: The least mass with the items and the class, for each class.
    min_rows: list[int]
    min_confidence: float
    max_items: int
    max_rules: int


@dataclass(frozen=True)
class Mining:
    """Checked settings."""

    support: float
    confidence: float
    max_items: int
    max_rules: int
    missing_items: bool = False

    @staticmethod
    def checked(s: object, c: object, maxl: object, max_rules: object) -> Mining:
        support = number("the support s", s, 0, 1, above=True)
        confidence = number("the confidence c", c, 0, 1)
        return Mining(
            support, confidence, whole("maxl", maxl, 2) - 1, whole("max_rules", max_rules, 1)
        )

    def min_mass(self, total: int) -> int:
        """Compared as shares, so that a rule on the threshold stays."""
        least = math.ceil(self.support * total)
        return min(mass for mass in (least - 1, least, least + 1) if mass / total >= self.support)


class Miner:
    def __init__(self, training: Training, settings: Mining) -> None:
        self.training, self.settings = training, settings
        least = settings.min_mass(int(training.profile.class_masses.sum()))
        self.thresholds = Thresholds(
            [least] * len(training.classes),
            settings.confidence,
            settings.max_items,
            settings.max_rules,
        )
        bins = find_bins(training, Binning("mdlp"))
        self.items: list[Condition] = []
        for place, feature in enumerate(training.features):
            if not feature.is_numeric:
                # Only spares bitsets: counts of all rows keep every level frequent in a fold.
                frequent = np.flatnonzero(
                    (training.level_counts(feature)[:-1] >= least).any(axis=1)
                )
                self.items += [Condition(place, levels=(code,)) for code in frequent.tolist()]
            elif len(cuts := bins[feature].cuts):
                self.items += [in_bins(place, cuts, at, at) for at in range(len(cuts) + 1)]
            if settings.missing_items and training.has_gaps(feature):
                self.items.append(Condition(place, missing=True))

    @cached_property
    def packed(self) -> tuple[Array, Labels]:
        return pack(self.training, self.training.features, self.items)

    def mine(self, *, by_counts: bool = False) -> Rules:
        """With `by_counts`, no bitset of all the rows is made. Weights always go that way."""
        training, items = self.training, self.items
        columns = [item.feature for item in items]

        def count(starts: Array, candidates: Array) -> Array:
            return count_covered(
                training, training.features, items, Bodies(starts, candidates)
            ).ravel()

        if by_counts or self.packed[1].weights is not None:
            arrays = _core.mine_by_passes(columns=columns, thresholds=self.thresholds, count=count)
        else:
            bitsets, labels = self.packed
            arrays = _core.mine(
                training.runtime,
                items=bitsets,
                columns=columns,
                labels=labels,
                thresholds=self.thresholds,
            )
        rules = Rules.of_arrays(training.schema, training.features, items, arrays)
        return replace(
            rules, covered=training.rows_of(rules.covered), correct=training.rows_of(rules.correct)
        )
