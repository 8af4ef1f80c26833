"""The fitted form in which the weights of all the rules that fire add up."""

import struct
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import _core
from .._data.blocks import Block
from .._data.features import Feature
from .._data.training import Schema
from .._runtime import Runtime
from .._types import Array
from .decision import Decision
from .evaluate import Bodies, Checks
from .rules import Rules

#: Far enough below any score to rule a class out, and finite, so that SQL can hold it.
IMPOSSIBLE = -700.0


class Votes(NamedTuple):
    """What each rule adds to one class's score, and where the scores start."""

    class_codes: Array
    weights: Array
    intercepts: Array


@dataclass(frozen=True, eq=False)
class RuleScores:
    #: With their weights.
    rules: Rules
    #: One for each class. Of two classes, the first always scores zero.
    intercepts: Array
    decision: Decision = field(default_factory=Decision)

    @property
    def schema(self) -> Schema:
        return self.rules.schema

    @property
    def features(self) -> tuple[Feature, ...]:
        return self.rules.features

    @property
    def size(self) -> int:
        return int(self.rules.sizes.sum())

    @cached_property
    def votes(self) -> Votes:
        assert self.rules.weight is not None
        return Votes(self.rules.scored_codes, self.rules.weight, self.intercepts)

    @cached_property
    def deciding_votes(self) -> Votes:
        """The votes with other starts, such that the highest total is the decision."""
        costs, threshold = self.decision.costs, self.decision.threshold
        if threshold is not None:
            return self.votes._replace(
                intercepts=np.array([_highest_score_within(threshold), self.intercepts[1]])
            )
        if costs is None:
            return self.votes
        shifts = np.log(
            costs / costs.max(), out=np.full(len(costs), 2 * IMPOSSIBLE), where=costs > 0
        )
        return self.votes._replace(intercepts=self.intercepts + shifts)

    def predict_codes(self, block: Block) -> Array:
        return _core.best_class(
            self.rules.bind(block), bodies=self.rules.bodies, votes=self.deciding_votes
        )

    def predict(self, block: Block) -> Array:
        return self.schema.classes.take(self.predict_codes(block))

    def predict_proba(self, block: Block) -> Array:
        shares = _core.class_probabilities(
            self.rules.bind(block), bodies=self.rules.bodies, votes=self.votes
        )
        return shares.reshape(-1, len(self.intercepts))

    def importances(self) -> Array:
        """By how much each rule moves the scores of the training rows: its standard deviation."""
        shares = (self.rules.covered / self.schema.class_counts.sum()).clip(0, 1)
        return self.rules.importances(abs(self.votes.weights) * np.sqrt(shares * (1 - shares)))


def _highest_score_within(probability: float) -> float:
    """The highest score of the second class that gives it at most this probability. It is sought
    among all floats, since a threshold is often one of the model's own probabilities."""

    def score_at(rank: int) -> float:
        size = struct.unpack("d", struct.pack("q", abs(rank)))[0]
        return size if rank > 0 else -size

    def probability_at(rank: int) -> float:
        votes = Votes(np.empty(0, int), np.empty(0), np.array([0, score_at(rank)]))
        return _core.class_probabilities(
            Checks(Runtime(), [], [], 1), bodies=Bodies.singles(0), votes=votes
        )[1]

    # One sign at a time, so that the range has a length that Python can count.
    top = struct.unpack("q", struct.pack("d", 1e4))[0]
    ranks = range(top) if probability_at(0) <= probability else range(-top, 1)
    return score_at(ranks[max(bisect_right(ranks, probability, key=probability_at) - 1, 0)])
