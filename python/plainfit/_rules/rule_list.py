"""The fitted form in which one rule answers for each row: OneR, covering rules and trees."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import rel_entr

from .. import _core
from .._data.blocks import Block
from .._data.features import Feature
from .._data.training import Schema
from .._types import Array
from .decision import Decision
from .evaluate import Bodies
from .rules import Rules


@dataclass(frozen=True, eq=False)
class RuleList:
    #: As they were learnt, each with its likeliest class.
    learnt: Rules
    #: For each rule, and last for the default: the probability of each class.
    shares: Array
    #: Likewise, the training rows of each class for which it answers.
    answered: Array
    size: int
    #: The order in which rules are tried, if that is not their own.
    priority: Array | None = None
    #: Whether the rules can overlap, so that their order matters.
    is_ordered: bool = False
    #: Whether the default is a missing value.
    abstains: bool = False
    decision: Decision = field(default_factory=Decision)

    @property
    def schema(self) -> Schema:
        return self.learnt.schema

    @property
    def features(self) -> tuple[Feature, ...]:
        return self.learnt.features

    @cached_property
    def winners(self) -> Array:
        return self.decision.choose(self.shares)

    @cached_property
    def rules(self) -> Rules:
        """With the classes that the decision gives them."""
        rules, winners = self.learnt, self.winners.astype(np.uint32)
        right = self.answered[np.arange(len(winners)), winners]
        bodies = Bodies(np.zeros(2, np.int64), np.empty(0, np.uint32))
        default = Rules(
            self.schema, (), (), *bodies, winners[-1:], self.answered[-1:].sum(axis=1), right[-1:]
        )
        if not self.decision.is_likeliest:
            # Overlapping rules are measured on all that they cover, of which only shares are kept.
            estimated = (self.shares[np.arange(len(rules)), winners[:-1]] * rules.covered).round()
            changed = right[:-1] if self.priority is None else estimated.astype(rules.correct.dtype)
            correct = np.where(winners[:-1] == rules.class_codes, rules.correct, changed)
            rules = replace(rules, class_codes=winners[:-1], correct=correct)
        return replace(rules, default=None if self.abstains else default)

    @cached_property
    def applied(self) -> Rules:
        return self.learnt if self.priority is None else self.learnt[self.priority]

    @property
    def places(self) -> Array:
        """The number of each rule as it is tried, and then of the default."""
        count = len(self.learnt)
        return np.arange(count + 1) if self.priority is None else np.append(self.priority, count)

    @property
    def correct(self) -> int:
        return round(self.answered[np.arange(len(self.winners)), self.winners].sum().item())

    def answer(self, block: Block) -> Array:
        """The number of the rule that answers for each row."""
        first = _core.first_fired(self.applied.bind(block), bodies=self.applied.bodies)
        return first if self.priority is None else self.places[first]

    def labels_of(self, answers: Array) -> Array:
        labels = self.schema.classes[self.winners]
        if self.abstains and answers.max(initial=0) == len(self.learnt):
            labels = np.append(labels[:-1].astype(object), np.array([None]))
        return labels.take(answers)

    @property
    def given_shares(self) -> Array:
        return (
            np.vstack([self.shares[:-1], self.shares[-1] * np.nan])
            if self.abstains
            else self.shares
        )

    def predict(self, block: Block) -> Array:
        return self.labels_of(self.answer(block))

    def predict_proba(self, block: Block) -> Array:
        return self.given_shares.take(self.answer(block), axis=0)

    def importances(self) -> Array:
        """By what each rule's rows tell about the class, against the class shares."""
        return self.learnt.importances(information(self.answered[:-1], self.schema.class_counts))


def information(counts: Array, wider: Array) -> Array:
    """For each row of counts, the log-likelihood that its own shares gain over those of `wider`."""
    expected = counts.sum(axis=-1, keepdims=True) * (wider / wider.sum())
    return rel_entr(counts, expected).sum(axis=-1).clip(0)
