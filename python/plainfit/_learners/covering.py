"""Covering rules: a short ordered list for noisy data, and textbook PRISM."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import _core
from .._binning.grid import grid_of_thresholds
from .._data.sample import draw_sample, sample_rows
from .._data.training import Training
from .._rules.conditions import Condition
from .._rules.rule_list import RuleList
from .._rules.rules import Rules
from .measuring import by_confidence, count_answered, measured, shares_of_groups, warn_of_nothing

#: Without `max_rules`, textbook PRISM gives up past this many rules.
RULE_LIMIT = 10_000
MAX_TRACE_STEPS = 1_000


class CoveringOptions(NamedTuple):
    criterion: str
    prune: str | None
    min_coverage: int
    max_conditions: int
    max_rules: int


class TraceStep(NamedTuple):
    """One step of PRISM, in words: every candidate with its p and t, and the place of the best."""

    class_code: int
    earlier: list[str]
    candidates: list[tuple[str, float, float]]
    chosen: int


def learn_list(
    training: Training, options: CoveringOptions, max_size: int, complexity: float
) -> RuleList:
    training = training.with_ranges()
    found = _core.learn_list(
        training.runtime,
        sample=draw_sample(training, sample_rows(training)),
        options=options,
        max_size=max_size,
        min_share=options.min_coverage / training.rows if options.min_coverage > 1 else 0,
        complexity=complexity,
    )
    rules = Rules.learnt(training.schema, training.features, found)
    answered = count_answered(training, rules)
    # The search saw only a sample's share of the rows.
    while (
        options.min_coverage > 1
        and (is_short := training.rows_of(answered[:-1].sum(axis=1)) < options.min_coverage).any()
    ):
        rules = rules[np.arange(len(rules)) != is_short.argmax()].compact()
        answered = count_answered(training, rules)
    if not len(rules):
        warn_of_nothing(training)
    shares = shares_of_groups(training, answered, were_picked=True) * training.class_weights
    return replace(measured(training, rules, answered, shares), is_ordered=True)


def learn_prism(
    training: Training, options: CoveringOptions, max_size: int, *, traces: bool
) -> tuple[RuleList, list[TraceStep]]:
    weighting = training.target.weighting
    found = _core.prism(
        training.runtime,
        grid=grid_of_thresholds(training),
        options=options,
        min_mass=options.min_coverage / weighting.printed_unit
        if weighting and options.min_coverage > 1
        else options.min_coverage,
        max_trace=MAX_TRACE_STEPS if traces else 0,
    )

    def text(fields: "_core.ConditionFields") -> str:
        return Condition.of(fields, training.features).text(training.features[fields["feature"]])

    trace = [
        TraceStep(
            step["class_code"],
            list(map(text, step["earlier"])),
            [(text(own["condition"]), own["hits"], own["rows"]) for own in step["candidates"]],
            step["chosen"],
        )
        for step in found["trace"]
    ]
    rules = Rules.learnt(training.schema, training.features, found["learnt"])
    if options.max_rules == RULE_LIMIT + 1 == len(rules):
        raise _core.LimitError(
            f"PRISM passed its limit of {RULE_LIMIT:,} rules, as it fits every noisy row; use "
            "PrismClassifier(), which is made for noisy data, or set prune, min_coverage or "
            "max_rules"
        )
    return within_size(training, by_confidence(training, rules), max_size), trace


def within_size(training: Training, fit: RuleList, max_size: int) -> RuleList:
    """Overlapping rules, without those that get the fewest rows right for their size."""
    rules = fit.learnt
    if fit.size <= max_size:
        return fit
    order = np.argsort(-(rules.correct / rules.sizes), kind="stable")
    return by_confidence(
        training, rules[np.sort(order[np.cumsum(rules.sizes[order]) <= max_size])].compact()
    )
