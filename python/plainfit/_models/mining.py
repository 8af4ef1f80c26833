"""From a table to items, and from items to class association rules."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._checks import number, whole
from .._rules.conditions import Condition, among, between, bin_bounds, is_missing
from .._rules.evaluate import Bodies, count_covered, pack
from .._rules.rules import Rules
from .._table.blocks import Labels
from .._table.columns import Array
from .._table.features import Feature
from .._table.training import Training

MAX_RULES = 5_000_000
#: Automatic mining keeps at most this many cuts of a column.
MAX_STEPS = 7


class Thresholds(NamedTuple):
    min_rows: list[int]
    min_confidence: float
    max_items: int
    max_rules: int


@dataclass(frozen=True)
class Mining:
    """Checked settings. Without a support, the miner finds its own within `budget` rules."""

    support: float | None
    confidence: float
    max_items: int
    max_rules: int
    budget: int = 0
    missing_items: bool = False

    @staticmethod
    def checked(s: Any, c: Any, maxl: Any, max_rules: Any) -> "Mining":
        support = None if s is None else number("the support s", s, 0, 1, above=True)
        confidence = number("the confidence c", c, 0, 1)
        return Mining(
            support, confidence, whole("maxl", maxl, 2) - 1, whole("max_rules", max_rules, 1)
        )

    def min_rows(self, training: Training) -> list[int]:
        """The fewest rows of each class. Compared as shares, so a rule on the threshold stays."""
        if self.support is None:
            return [max(2, rows // 100) for rows in training.schema.class_counts.tolist()]
        least = math.ceil(self.support * training.rows)
        fewest = min(
            rows for rows in (least - 1, least, least + 1) if rows / training.rows >= self.support
        )
        return [fewest] * len(training.classes)


class Miner:
    def __init__(self, training: Training, settings: Mining) -> None:
        self.training, self.settings = training, settings
        self.min_rows = settings.min_rows(training)
        bins, self.items = training.find_bins(), []
        for place, feature in enumerate(training.features):
            self.items += (
                self._bin_items(place, feature, bins[feature].cuts)
                if feature.is_numeric
                else self._level_items(place, feature)
            )
            if settings.missing_items and training.has_gaps(feature):
                self.items.append(is_missing(place, feature))

    def _level_items(self, place: int, feature: Feature) -> list[Condition]:
        # Only spares bitsets: counts over all rows never rule out a level frequent in a fold.
        counts = self.training.level_counts[feature.position][:-1]
        least = np.array(self.min_rows)
        return [
            among(place, feature, [code])
            for code in np.flatnonzero((counts >= least).any(axis=1)).tolist()
        ]

    def _bin_items(self, place: int, feature: Feature, cuts: Array) -> list[Condition]:
        if self.settings.support is not None:
            return [
                between(place, feature, *bin_bounds(cuts, at, at))
                for at in range(len(cuts) + 1)
                if len(cuts)
            ]
        # Both sides of each cut, from which the lasso can build a smooth trend with few rules.
        chosen = np.unique(
            np.linspace(0, len(cuts) - 1, min(len(cuts), MAX_STEPS)).round().astype(int)
        )
        sides = [
            side for cut in cuts[chosen].tolist() for side in ((-math.inf, cut), (cut, math.inf))
        ]
        return [between(place, feature, *side) for side in sides]

    @cached_property
    def packed(self) -> tuple[Array, Labels]:
        return pack(self.training, self.training.features, self.items)

    def mine(self, *, by_counts: bool = False) -> Rules:
        """With `by_counts`, no bitset of all the rows is made."""
        training = self.training
        settings = self.settings
        items = self.items
        columns = [item.feature for item in items]
        runtime = training.runtime
        thresholds = Thresholds(
            self.min_rows, settings.confidence, settings.max_items, settings.max_rules
        )

        def count(*candidates: Array) -> Array:
            return count_covered(training, training.features, items, Bodies(*candidates)).ravel()

        if by_counts:
            arrays = _core.mine_by_passes(columns, thresholds, count)
        elif settings.support is None:
            arrays = _core.mine_productive(
                runtime,
                self.packed[0],
                columns,
                self.packed[1],
                settings.max_items,
                settings.budget,
            )
        else:
            arrays = _core.mine(runtime, self.packed[0], columns, self.packed[1], thresholds)
        rules = Rules(training.schema, tuple(training.features), tuple(items), *arrays)
        return (
            rules.filter(min_confidence=settings.confidence)
            if settings.support is None and settings.confidence
            else rules
        )
