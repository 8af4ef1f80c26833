"""RCAR: rules, mined or searched for, weighted by a lasso logistic model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import _core
from .._checks import listed, warn
from .._data.blocks import Block
from .._data.features import Feature
from .._data.folds import assign_folds, seed_of, usable_folds
from .._data.labels import Labels
from .._data.sample import draw_sample, drawer, observations, sample_rows, steps_for
from .._data.training import Schema, Training
from .._rules.decision import Decision
from .._rules.evaluate import Bodies
from .._rules.rule_scores import RuleScores
from .._rules.rules import Rules
from .._types import Array, Unchecked
from .lasso import Fold, Path, Problem, Validation, fit_path
from .measuring import warn_of_nothing
from .mining import Miner, Mining

#: From this many rows, one held-out part stands for the folds, unless there are few classes and
#: some are too rare to judge by it.
ROWS_FOR_ONE_FOLD, MANY_CLASSES = 5_000, 32
#: The weights are fitted on at most so many patterns of rules, and patterns times classes.
MAX_PATTERNS, MAX_PATTERN_CELLS, MIN_PATTERNS = 1_000_000, 8_000_000, 20_000


class Penalty(NamedTuple):
    """How the penalty is chosen: by folds, or from the `given` ones, or not at all."""

    validates: bool
    given: list[float] | None
    nfolds: int
    select: str
    random_state: Unchecked


class ScoreOptions(NamedTuple):
    max_size: int
    max_rules: int
    max_conditions: int
    min_confidence: float
    gaps: bool


class Folds(NamedTuple):
    folds: int
    tried: int
    serves_all: bool
    weights: list[float]


class PathTable(NamedTuple):
    """The rules kept, the deviance explained and the penalty, at each step that was asked for."""

    df: Array
    dev: Array
    lambd: Array


class UnavailableError(ValueError, AttributeError):
    """Also an AttributeError, so that `hasattr(model, "rules_")` works on a bare path."""


@dataclass(frozen=True, eq=False)
class RcarFit:
    schema: Schema
    table: PathTable
    mined_count: int
    #: The solution at the chosen penalty, if there is one.
    penalty: float | None
    solution: RuleScores | None
    validation: Validation | None
    #: Whether the rules were searched for, rather than mined with a given support.
    is_searched: bool
    #: A model file holds these only if it is asked to.
    mined: Rules | None
    path: Path | None
    decision: Decision = field(default_factory=Decision)

    @cached_property
    def scores(self) -> RuleScores:
        if self.solution is None:
            raise UnavailableError(
                "this is a whole path with no chosen penalty: pass lambd= (see path_), or choose "
                "one with cv_rcar"
            )
        return replace(self.solution, decision=self.decision)

    @property
    def features(self) -> tuple[Feature, ...]:
        return self.scores.features

    def whole(self) -> tuple[Rules, Path]:
        if self.mined is None or self.path is None:
            raise UnavailableError(
                "this model was saved without its mined rules and path; save it with full=True"
            )
        return self.mined, self.path

    def predict(self, block: Block) -> Array:
        return self.scores.predict(block)

    def predict_proba(self, block: Block) -> Array:
        return self.scores.predict_proba(block)


def _fit(
    training: Training,
    mined: Rules,
    path: Path,
    asked: Sequence[float] | None,
    validation: Validation | None,
    max_size: int | None,
) -> RcarFit:
    """With `max_size`, the penalty is cross-validated; else it is chosen if one was `asked`."""
    shown = (
        np.arange(len(path.penalties))
        if asked is None
        else np.flatnonzero(np.isin(path.penalties, asked))
    )
    table = PathTable(
        path.rules_kept()[shown], path.deviance_explained[shown], path.penalties[shown]
    )
    step = 0 if len(shown) == 1 or max_size is not None else None
    if validation is not None and max_size is not None:
        fitting = int(np.logical_and.accumulate(path.sizes()[shown] <= max_size).sum())
        step = validation.best_step(fitting, training.rows)
    penalty = None if step is None else float(table.lambd[step])
    solution = None if penalty is None else path.at(penalty)
    return RcarFit(
        training.schema,
        table,
        len(mined),
        penalty,
        solution,
        validation,
        path.groups_classes,
        mined.compact(),
        path,
    )


def _problem(miner: Miner, mined: Rules) -> Problem:
    items, labels = miner.packed
    return Problem(items, mined.bodies, labels, miner.training.scale)


def mined_rcar(training: Training, settings: Mining, penalty: Penalty, max_size: int) -> RcarFit:
    """For folds, the table must be in memory."""
    miner = Miner(training, settings)
    mined = miner.mine()
    path = fit_path(training, _problem(miner, mined), mined, penalty.given)
    validation = (
        _cross_validate(training, settings, path.penalties.tolist(), penalty)
        if penalty.validates
        else None
    )
    classes, advice = training.schema.classes, "lower the support s or the confidence c"
    if len(classes) > 1 and not len(path.terms) and (not len(mined) or not path.penalties[0]):
        warn(f"no usable rule was found, so the model is the intercept alone; {advice}")
    elif len(lacking := classes[np.bincount(mined.class_codes, minlength=len(classes)) == 0]):
        warn(f"no rule was mined for the class {listed(lacking.tolist())}; {advice}")
    return _fit(
        training, mined, path, penalty.given, validation, max_size if penalty.validates else None
    )


def _cross_validate(
    training: Training, settings: Mining, penalties: list[float], penalty: Penalty
) -> Validation | None:
    """Each fold bins and mines on its own training rows, so that held-out rows inform nothing."""
    labels, weights = training.memory.labels, np.array(training.scale.weights)
    nfolds = usable_folds(training.classes, training.profile.class_rows, penalty.nfolds)
    fold_of = assign_folds(labels, nfolds, penalty.random_state)
    folds, sizes = [], []
    for fold in range(nfolds):
        own = training.subset(fold_of != fold)
        size = (training.profile.class_masses - own.profile.class_masses) @ weights
        if size > 0 and own.profile.class_masses @ weights > 0:
            miner = Miner(own, settings)
            folds.append(Fold(_problem(miner, miner.mine()), labels.only(fold_of == fold)))
            sizes.append(size)
    scores = _core.cross_validate(training.runtime, folds=folds, penalties=penalties)
    return Validation.of_folds(scores, sizes, penalty.select)


def searched_rcar(
    training: Training, options: ScoreOptions, penalty: Penalty, trends: Mapping[Feature, int]
) -> RcarFit:
    """The rules come from a sample, and their weights from the counts of all the rows."""
    seed, counts = seed_of(penalty.random_state), observations(training)
    nfolds = usable_folds(training.classes, counts, penalty.nfolds) if penalty.validates else 1
    # A held-out part comes on top of the rows that are searched.
    sample = draw_sample(
        training, sample_rows(training) * nfolds / max(nfolds - 1, 1), seed, trends
    )
    has_each_class = np.median(counts) >= 10 * nfolds and counts.min() >= nfolds
    has_enough = sample.copies.sum() >= ROWS_FOR_ONE_FOLD and (
        has_each_class or len(counts) > MANY_CLASSES
    )
    tried = 0 if not penalty.validates else 1 if has_enough else nfolds
    weights = sample.expansions / sample.expansions.min() * training.class_weights
    folds = Folds(
        nfolds, tried, serves_all=tried == 1 and not sample.is_whole, weights=weights.tolist()
    )
    found = _core.learn_scores(training.runtime, sample=sample, options=options, folds=folds)
    del sample

    rules = Rules.learnt(training.schema, training.features, found["learnt"])
    if len(training.classes) == 2:
        rules = replace(
            rules, class_codes=np.array([role["sign"] > 0 for role in found["roles"]], np.uint32)
        )
    covers, labels, covered = _count_patterns(training, rules, seed)
    rules = rules.with_counts(training.rows_of(covered))
    validation = Validation.of_folds(found["fold_scores"], found["fold_sizes"], penalty.select)
    asked = penalty.given
    if penalty.validates:
        asked = found["penalties"][: 1 if validation is None else len(validation.error)]
    problem = Problem(covers, Bodies.singles(len(rules)), labels, training.scale, found["roles"])
    fit = _fit(
        training,
        rules,
        fit_path(training, problem, rules, asked),
        asked,
        validation,
        options.max_size if penalty.validates else None,
    )
    if not len(rules) or (penalty.validates and not len(fit.scores.rules)):
        warn_of_nothing(training, "is the intercept alone")
    return fit


def _count_patterns(training: Training, rules: Rules, seed: int) -> tuple[Array, Labels, Array]:
    """A weighted row for each class and pattern of rules that fire: the rules' bitsets over those
    rows, and their labels. Also the mass of each class that each rule covers."""
    classes = len(training.classes)
    capacity = max(min(MAX_PATTERNS, MAX_PATTERN_CELLS // classes), MIN_PATTERNS)

    def count(block: Block, labels: Labels) -> tuple[_core.Patterns, Array]:
        checks, bodies = rules.bind(block), rules.bodies
        patterns = _core.count_patterns(checks, bodies=bodies, labels=labels, capacity=capacity)
        return patterns, _core.count_covered(checks, bodies=bodies, labels=labels)

    patterns, covered = training.fold(
        count,
        lambda first, second: (first[0].merge(second[0]), first[1] + second[1]),
        rules.features,
    )
    rows = patterns.rows() or _patterns_of_sample(training, rules, capacity, seed)
    covers = rows["covers"].reshape(len(rules), -(-len(rows["codes"]) // 64))
    return covers, Labels(rows["codes"], classes, rows["masses"]), covered.reshape(-1, classes)


def _patterns_of_sample(
    training: Training, rules: Rules, capacity: int, seed: int
) -> "_core.PatternRows":
    """Where nearly every row has a pattern of its own, some rows stand for the others."""
    steps = np.ceil(steps_for(training, capacity / 1.4))
    draw = drawer(training, steps, seed + 1)

    def count(block: Block, labels: Labels) -> _core.Patterns:
        drawn, weights = draw(block, labels, ()), np.zeros(block.rows, np.uint32)
        rows, own = drawn["rows"], 1 if labels.weights is None else labels.weights[drawn["rows"]]
        weights[rows] = np.where(drawn["hits"], drawn["hits"] * steps[labels.codes[rows]], own)
        labels = labels.only(weights > 0)._replace(weights=weights)
        return _core.count_patterns(
            rules.bind(block), bodies=rules.bodies, labels=labels, capacity=2 * capacity
        )

    rows = training.fold(count, _core.Patterns.merge).rows()
    assert rows is not None
    return rows
