"""A lasso path over rules, and its held-out results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .. import _core
from .._checks import warn
from .._data.labels import Labels, Scale
from .._data.training import Training
from .._rules.evaluate import Bodies, count_covered
from .._rules.rule_scores import IMPOSSIBLE, RuleScores
from .._rules.rules import Rules
from .._types import Array

#: By deviance, a larger penalty is taken for this share of the held-out gain, and this many nats.
SLACK_SHARE, SLACK_NATS = 0.001, 0.25
#: A searched rule that moves the odds by less than this share is not worth a line.
LEAST_WEIGHT = 0.02


class Problem(NamedTuple):
    #: A bitset of rows for each condition.
    items: Array
    rules: Bodies
    labels: Labels
    scale: Scale
    #: Each rule's class and sign; without them it may add anything to any class.
    roles: "Sequence[_core.Role] | None" = None


class Fold(NamedTuple):
    problem: Problem
    held_out: Labels


@dataclass(frozen=True, eq=False)
class Path:
    """Solutions at falling penalties. A *term* is a rule that adds to one class's score."""

    penalties: Array
    deviance_explained: Array
    #: Penalties by classes. Of two classes, the first always scores zero.
    intercepts: Array
    #: Every term that is ever nonzero, with its counts, and the number of its mined rule.
    terms: Rules
    term_rules: Array
    #: The nonzero weights of each penalty in turn: where each penalty's start, and their terms.
    starts: Array
    numbers: Array
    weights: Array
    #: Whether a solution lists the terms of one class together.
    groups_classes: bool = False

    def weights_at(self, step: int) -> Array:
        weights = np.zeros(len(self.terms))
        span = slice(*self.starts[step : step + 2])
        weights[self.numbers[span]] = self.weights[span]
        return weights

    def _add_up(self, of_weights: Array) -> Array:
        return np.diff(np.concatenate([[0], np.cumsum(of_weights)])[self.starts])

    def rules_kept(self) -> Array:
        """The number of distinct rules with a weight at each penalty."""
        is_first = np.diff(self.term_rules[self.numbers], prepend=-1) != 0
        is_first[self.starts[self.starts < len(is_first)]] = True
        return self._add_up(is_first)

    def sizes(self) -> Array:
        return self._add_up(self.terms.sizes[self.numbers])

    def at(self, penalty: float) -> RuleScores:
        """The solution, linear in the penalty between those solved. Largest weights first."""
        step = min(
            int(np.searchsorted(-self.penalties, -penalty * (1 + 1e-9))), len(self.penalties) - 1
        )
        weights, intercepts = self.weights_at(step), self.intercepts[step]
        if step and penalty > self.penalties[step] * (1 + 1e-9):
            share = (penalty - self.penalties[step]) / (
                self.penalties[step - 1] - self.penalties[step]
            )
            weights += share * (self.weights_at(step - 1) - weights)
            intercepts = intercepts + share * (self.intercepts[step - 1] - intercepts)
        order = np.argsort(-np.abs(weights), kind="stable")[: np.count_nonzero(weights)]
        if self.groups_classes:
            order = order[np.argsort(self.terms.scored_codes[order], kind="stable")]
        return RuleScores(replace(self.terms[order], weight=weights[order]).compact(), intercepts)


def _warn_unless(converged: Sequence[bool]) -> None:
    if not all(converged):
        failures = len(converged) - sum(converged)
        warn(
            f"the lasso did not converge at {failures} of its penalties; try a larger lambd",
            ConvergenceWarning,
        )


def _without_slight_weights(solution: "_core.Solution") -> "_core.Solution":
    kept = abs(solution["weights"]) >= LEAST_WEIGHT
    return solution | {
        "rules": solution["rules"][kept],
        "class_codes": solution["class_codes"][kept],
        "weights": solution["weights"][kept],
    }


def fit_path(
    training: Training, problem: Problem, mined: Rules, penalties: Sequence[float] | None
) -> Path:
    solutions = _core.fit_path(training.runtime, problem=problem, penalties=penalties)
    _warn_unless([own["converged"] for own in solutions])
    if problem.roles is not None:
        solutions = list(map(_without_slight_weights, solutions))
    classes = len(training.classes)
    keys = np.concatenate(
        [own["rules"].astype(np.int64) * classes + own["class_codes"] for own in solutions]
    )
    keys, numbers = np.unique(keys, return_inverse=True)
    terms = mined[keys // classes].compact()
    if (terms.scored_codes != keys % classes).any():
        terms = replace(terms, class_codes=(keys % classes).astype(np.uint32))
        terms = terms.with_counts(
            training.rows_of(count_covered(training, terms.features, terms.tests, terms.bodies))
        )
    return Path(
        np.array([own["penalty"] for own in solutions]),
        np.array([own["deviance_explained"] for own in solutions]),
        # A class of no weight scores minus infinity, which could be neither mixed nor exported.
        np.maximum([own["intercepts"] for own in solutions], IMPOSSIBLE),
        terms,
        keys // classes,
        np.cumsum([0, *(len(own["weights"]) for own in solutions)]),
        numbers,
        np.concatenate([own["weights"] for own in solutions]),
        groups_classes=problem.roles is not None,
    )


@dataclass(frozen=True, eq=False)
class Validation:
    """Held-out means and their standard errors, at each penalty that some fold reached."""

    error: Array
    error_se: Array
    deviance: Array
    deviance_se: Array
    #: "errors" or "deviance": what chose the penalty.
    select: str

    @staticmethod
    def of(errors: Array, losses: Array, sizes: Array, select: str) -> Validation:
        """From totals by fold and penalty, and the weight of each fold's rows."""

        def summed(totals: Array) -> tuple[Array, Array]:
            mean = totals.sum(axis=0) / sizes.sum()
            spread = sizes @ (totals / sizes[:, None] - mean) ** 2 / sizes.sum()
            return mean, np.sqrt(spread / (len(sizes) - 1)) if len(sizes) > 1 else spread * np.nan

        return Validation(*summed(errors), *summed(2 * losses), select)

    @staticmethod
    def of_folds(
        scores: "Sequence[_core.FoldScores]", sizes: Sequence[float], select: str
    ) -> Validation | None:
        if not scores:
            return None
        _warn_unless([converged for fold in scores for converged in fold["converged"]])
        reached = max(len(fold["errors"]) for fold in scores)

        def table(rows: list[list[float]]) -> Array:
            """A fold that stopped early stands at its last solution."""
            return np.array([row + row[-1:] * (reached - len(row)) for row in rows])

        errors, losses = (
            table([fold["errors"] for fold in scores]),
            table([fold["losses"] for fold in scores]),
        )
        return Validation.of(errors, losses, np.array(sizes), select)

    def best_step(self, steps: int, rows: float) -> int:
        """The largest penalty that is as good as any, among the first so many `steps`."""
        if self.select == "errors":
            return int(np.argmax(self.error[:steps] <= self.error[:steps].min() + 1e-12))
        deviance = self.deviance[:steps]
        slack = SLACK_SHARE * (deviance[0] - deviance.min()) + 2 * SLACK_NATS / rows
        return int(np.argmax(deviance <= deviance.min() + slack))
