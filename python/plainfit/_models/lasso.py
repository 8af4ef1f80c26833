"""A lasso path over mined rules, and its cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .. import _core
from .._checks import warn
from .._rules.evaluate import Bodies, count_covered
from .._rules.rules import Rules
from .._table.blocks import Labels
from .._table.columns import Array
from .._table.folds import assign_folds
from .mining import Miner


class Problem(NamedTuple):
    items: Array
    rules: Bodies
    labels: Labels
    weights: list[float]

    @staticmethod
    def of(miner: Miner, rules: Rules) -> "Problem":
        return Problem(miner.packed[0], rules.bodies, miner.packed[1], miner.training.weights)


class Votes(NamedTuple):
    """What each rule adds to one class's score, and where the scores start."""

    classes: Array
    weights: Array
    intercepts: Array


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

    def weights_at(self, step: int) -> Array:
        weights = np.zeros(len(self.terms))
        span = slice(*self.starts[step : step + 2])
        weights[self.numbers[span]] = self.weights[span]
        return weights

    def rules_kept(self) -> Array:
        """The number of distinct rules with a weight at each penalty."""
        steps = np.repeat(np.arange(len(self.penalties)), np.diff(self.starts))
        is_first = (
            np.diff(
                steps * (self.term_rules.max(initial=0) + 1) + self.term_rules[self.numbers],
                prepend=-1,
            )
            != 0
        )
        return np.bincount(steps[is_first], minlength=len(self.penalties))

    def at(self, penalty: float) -> tuple[Rules, Votes]:
        """The solution, linear in the penalty between those solved. Largest weights first."""
        step = int(
            np.searchsorted(-self.penalties, -penalty * (1 + 1e-9)).clip(
                max=len(self.penalties) - 1
            )
        )
        weights = self.weights_at(step)
        intercepts = self.intercepts[step]
        if step and penalty > self.penalties[step] * (1 + 1e-9):
            share = (penalty - self.penalties[step]) / (
                self.penalties[step - 1] - self.penalties[step]
            )
            weights += share * (self.weights_at(step - 1) - weights)
            intercepts = intercepts + share * (self.intercepts[step - 1] - intercepts)
        order = np.argsort(-np.abs(weights), kind="stable")[: np.count_nonzero(weights)]
        rules = replace(self.terms[order], weight=weights[order]).compact()
        scored = np.ones_like(rules.class_codes) if len(intercepts) == 2 else rules.class_codes
        return rules, Votes(scored, weights[order], intercepts)


def _warn_unless(converged: Sequence[bool]) -> None:
    if not all(converged):
        warn(
            f"the lasso did not converge at {len(converged) - sum(converged)} of its penalties; "
            "try a larger lambd",
            ConvergenceWarning,
        )


def fit_path(miner: Miner, mined: Rules, penalties: Sequence[float] | None) -> Path:
    training = miner.training
    classes = len(miner.training.classes)
    solutions = _core.fit_path(training.runtime, Problem.of(miner, mined), penalties)
    solved, explained, converged, intercepts, rules, scored, weights = zip(*solutions)
    _warn_unless(converged)
    keys, numbers = np.unique(
        np.concatenate(rules).astype(np.int64) * classes + np.concatenate(scored),
        return_inverse=True,
    )
    terms = mined[keys // classes].compact()
    if classes > 2:
        terms = replace(terms, class_codes=(keys % classes).astype(np.uint32))
        terms = terms.with_counts(
            count_covered(training, terms.features, terms.tests, terms.bodies)
        )
    starts = np.cumsum([0, *map(len, weights)])
    # A class of no weight scores minus infinity, which could be neither mixed nor exported.
    finite = np.maximum(intercepts, -700.0)
    return Path(
        np.array(solved),
        np.array(explained),
        finite,
        terms,
        keys // classes,
        starts,
        numbers,
        np.concatenate(weights),
    )


@dataclass(frozen=True, eq=False)
class Validation:
    """Held-out results, as folds by penalties, and the weight of each fold's rows."""

    penalties: Array
    errors: Array
    losses: Array
    sizes: Array

    def mean(self, totals: Array) -> Array:
        return totals.sum(axis=0) / self.sizes.sum()

    def standard_error(self, totals: Array) -> Array:
        spread = (
            self.sizes @ (totals / self.sizes[:, None] - self.mean(totals)) ** 2 / self.sizes.sum()
        )
        return np.sqrt(spread / max(len(self.sizes) - 1, 1))


def cross_validate(
    miner: Miner,
    penalties: Sequence[float],
    nfolds: int,
    random_state: object,
    patience: int | None,
) -> Validation:
    """Each fold bins and mines on its own training rows, so that held-out rows inform nothing."""
    training, labels = miner.training, miner.training.memory[1]
    fold_of, nfolds = assign_folds(labels, nfolds, random_state)
    folds, sizes = [], []
    for fold in range(nfolds):
        own = Miner(training.subset(fold_of != fold), miner.settings)
        held_out = labels.only(fold_of == fold)
        kept = own.training.schema.class_counts
        size = (training.schema.class_counts - kept) @ np.array(training.weights)
        if size > 0 and kept @ np.array(training.weights) > 0:
            folds.append((Problem.of(own, own.mine()), held_out))
            sizes.append(size)
    scores = _core.cross_validate(training.runtime, folds, penalties, patience)
    _warn_unless([converged for fold in scores for _, _, converged in fold])
    # A fold that stopped early stands at its last solution.
    reached = max(map(len, scores), default=1)
    table = np.array([fold + fold[-1:] * (reached - len(fold)) for fold in scores]).reshape(
        len(scores), reached, 3
    )
    return Validation(np.array(penalties[:reached]), table[..., 0], table[..., 1], np.array(sizes))
