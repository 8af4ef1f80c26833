"""Models in which one rule answers for each row: OneR, covering rules and trees."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from .. import _core
from .._report import accuracy_line, aligned, percent
from .._rules.conditions import GridTest, from_grid
from .._rules.evaluate import count_covered
from .._rules.rules import MAX_PRINTED, Rules
from .._rules.sql import Writer, class_code, plain_labels
from .._table.blocks import Block, Labels
from .._table.columns import Array
from .._table.features import NO_CUTS, Feature
from .._table.survey import count_classes
from .._table.training import Schema, Training
from .base import Classifier, favour

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class RuleList:
    rules: Rules
    #: For each rule, and last for the default: the probability of each class.
    shares: Array
    #: Likewise, the training rows of each class for which it answers.
    answered: Array
    #: The order in which rules are tried, if that is not their own.
    priority: Array | None = None

    @property
    def schema(self) -> Schema:
        return self.rules.schema

    @cached_property
    def winners(self) -> Array:
        return self.shares.argmax(axis=1)

    @cached_property
    def applied(self) -> Rules:
        return self.rules if self.priority is None else self.rules[self.priority]

    @property
    def places(self) -> Array:
        """The number of each rule as it is tried, and then of the default."""
        count = len(self.rules)
        return np.arange(count + 1) if self.priority is None else np.append(self.priority, count)

    def answer(self, block: Block) -> Array:
        """The number of the rule that answers for each row."""
        first = _core.first_fired(self.applied.bind(block), self.applied.bodies)
        return first if self.priority is None else self.places[first]

    @property
    def correct(self) -> int:
        return int(self.answered[np.arange(len(self.winners)), self.winners].sum())


def heaviest(masses: Array) -> int:
    """The first class of the greatest weight, allowing for rounding in the weights."""
    return int(np.argmax(masses >= masses.max() * (1 - 1e-13)))


def rules_from_grid(
    schema: Schema,
    learnt: tuple[list[GridTest], Any],
    features: Sequence[Feature],
    cuts: Sequence[Array],
    shown: Sequence[Array] | None = None,
) -> Rules:
    tests = tuple(from_grid(test, features, cuts, shown) for test in learnt[0])
    return Rules(schema, tuple(features), tests, *learnt[1]).compact()


def count_answered(training: Training, rules: Rules) -> Array:
    """The training rows of each class on which each rule is the first to fire; last, the rest."""

    def count(block: Block, labels: Labels) -> Array:
        first = _core.first_fired(rules.bind(block), rules.bodies).astype(np.uint32)
        return count_classes(block, [(first, len(rules))], [NO_CUTS], labels)[0]

    return training.fold(count, np.add)


def _smoothed(training: Training, rules: Rules, counts: Array, uncovered: Array) -> Array:
    """Laplace's estimates. The default takes the rows that no rule covers, or else all rows."""
    masses = np.vstack([counts, uncovered]) * training.weights
    if not masses[-1].any():
        masses[-1] = training.schema.class_counts * training.weights
    return favour(masses + 1, np.append(rules.class_codes, heaviest(masses[-1])))


def in_order(training: Training, rules: Rules) -> RuleList:
    """The first rule that fires answers, and is measured on the rows that reach it."""
    answered = count_answered(training, rules)
    return RuleList(
        rules.with_counts(answered[:-1]),
        _smoothed(training, rules, answered[:-1], answered[-1]),
        answered,
    )


def by_confidence(training: Training, rules: Rules) -> RuleList:
    """Of the rules that fire, the one with the highest Laplace confidence answers."""
    counts = count_covered(training, rules.features, rules.tests, rules.bodies)
    masses = counts * training.weights
    confidence = (masses[np.arange(len(rules)), rules.class_codes] + 1) / (
        masses.sum(axis=1) + masses.shape[1]
    )
    priority = np.argsort(-confidence, kind="stable")
    answered = count_answered(training, rules[priority])
    answered[priority] = answered[:-1].copy()
    return RuleList(
        rules.with_counts(counts),
        _smoothed(training, rules, counts, answered[-1]),
        answered,
        priority,
    )


def why_default(block: Block, features: Sequence[Feature], rows: Array) -> Array:
    """For the marked rows, the missing values and unseen levels that kept rules from firing."""
    reasons = np.full(np.count_nonzero(rows), "", object)
    for feature in features if len(reasons) else ():
        column = block.column(feature)
        if isinstance(column, tuple):
            codes = column[0][rows]
            reasons[codes == len(feature.levels)] += f"; {feature.label} has an unseen level"
            missing = codes > len(feature.levels)
        else:
            missing = np.isnan(column.to_numpy(block.runtime)[rows])
        reasons[missing] += f"; {feature.label} is missing"
    return "default: no rule fired" + reasons


L = TypeVar("L", bound=RuleList)


class FirstMatchClassifier(Classifier[L]):
    @property
    def rules_(self) -> Rules:
        return self._state.rules

    @property
    def default_(self) -> Any:
        """The class given when no rule fires."""
        return self.classes_[self._state.winners[-1]]

    @property
    def correct_instances_(self) -> int:
        return self._state.correct

    @property
    def total_instances_(self) -> int:
        return int(self._state.schema.class_counts.sum())

    @property
    def _abstains(self) -> bool:
        """Whether the default is a missing value."""
        return False

    def _used_features(self) -> Sequence[Feature]:
        return self._state.rules.features

    def _labels_of(self, answers: Array) -> Array:
        labels = self.classes_[self._state.winners]
        if self._abstains and answers.max(initial=0) == len(self.rules_):
            labels = np.append(labels[:-1].astype(object), np.array([None]))
        return labels.take(answers)

    def _shares(self) -> Array:
        shares = self._state.shares
        return np.vstack([shares[:-1], shares[-1] * np.nan]) if self._abstains else shares

    def _predict(self, block: Block) -> Array:
        return self._labels_of(self._state.answer(block))

    def _predict_proba(self, block: Block) -> Array:
        return self._shares().take(self._state.answer(block), axis=0)

    def _explain(self, block: Block) -> pd.DataFrame:
        answers, rules = self._state.answer(block), self.rules_
        texts = np.array([*rules.texts(), ""], object)[answers]
        is_default = answers == len(rules)
        texts[is_default] = why_default(block, rules.features, is_default)
        numbers = pd.arrays.IntegerArray(answers.astype(np.int64), is_default)
        probabilities = self._shares().max(axis=1)[answers]
        return pd.DataFrame(
            {
                "prediction": self._labels_of(answers),
                "probability": probabilities,
                "rule": numbers,
                "explanation": texts,
            }
        )

    def to_sql(self, dialect: str = "duckdb", probability_of: Any = None) -> str:
        """One SQL expression that gives what `predict` gives.

        Args:
            dialect: "duckdb", "sqlite" or "postgres".
            probability_of: A class, to get its probability instead.
        """
        state = self._state
        if probability_of is None:
            labels = plain_labels(self.classes_)
            outcomes = [labels[code] for code in state.winners[state.places]]
        else:
            outcomes = state.shares[state.places, class_code(state.rules, probability_of)].tolist()
        return Writer(dialect).first_match(
            state.applied, [*outcomes[:-1], None if self._abstains else outcomes[-1]]
        )

    def _policy(self) -> str:
        """How the rules combine, if they can overlap."""
        return (
            ""
            if self._state.priority is None
            else "Of the rules that fire, the most confident answers."
        )

    def _accuracy(self) -> str:
        return accuracy_line(self.correct_instances_, self.total_instances_)

    def _footer(self) -> str:
        default = None if self._abstains else self.default_
        return f"Otherwise {self.target_} = {default}\n{self._accuracy()}"

    def _text(self) -> str:
        return "\n".join(
            filter(None, [self._policy(), self.rules_.to_text(10 * MAX_PRINTED), self._footer()])
        )

    def _details(self) -> list[str]:
        rules = self.rules_[:MAX_PRINTED]
        rows = zip(
            range(len(rules)),
            rules.prediction,
            rules.covered,
            rules.correct,
            map(percent, rules.confidence),
        )
        return (
            [aligned([("Rule", "Class", "Covered", "Correct", "Confidence"), *rows], left=2)]
            if len(rules)
            else []
        )

    def _html(self) -> str:
        above, below = (
            html.escape(text).replace("\n", "<br>") for text in (self._policy(), self._footer())
        )
        return (
            f"<p><b>{type(self).__name__}</b> {above}</p>{self.rules_._repr_html_()}<p>{below}</p>"
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """A bar for each rule, of the training rows that it answers for, by class."""
        from .._plots.rules import plot_rule_bars

        return plot_rule_bars(self.rules_, self._state.answered, self.default_, ax)
