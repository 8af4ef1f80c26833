"""Every way to part a column's rows by one condition, and what the parts are worth."""

import math
from collections import Counter
from itertools import combinations


def partings(values, is_numeric):
    """Each as a flag for every row. None is a missing value."""
    present = sorted({value for value in values if value is not None})
    if is_numeric:
        sets = [present[:end] for end in range(len(present) + 1)]
        sets += [[value] for value in present]
    else:
        sets = [own for size in range(len(present) + 1) for own in combinations(present, size)]
    for named in sets:
        for gaps in [False] if is_numeric and named != present[: len(named)] else [False, True]:
            passes = [gaps if value is None else value in named for value in values]
            yield passes
            yield [not own for own in passes]


def log_likelihood(labels):
    return sum(count * math.log(count / len(labels)) for count in Counter(labels).values())


def entropy_gain(passes, labels):
    sides = ([label for own, label in zip(passes, labels) if own == side] for side in (True, False))
    return sum(map(log_likelihood, sides)) - log_likelihood(labels)


def newton_gain(passes, labels):
    """Newton's estimate for the first class, with Bernstein's correction."""
    share, inside = labels.count(0) / len(labels), sum(passes)
    residual = sum((label == 0) - share for own, label in zip(passes, labels) if own)
    curvature = share * (1 - share) * inside * (1 - inside / len(labels))
    return residual**2 / (2 * curvature + 1 + abs(residual) / 2)


def list_likelihood(rules, labels):
    """Of the labels under an ordered list, whose rules are flags for every row."""
    first = [
        next((at for at, rule in enumerate(rules) if rule[row]), -1) for row in range(len(labels))
    ]
    groups = ([label for own, label in zip(first, labels) if own == at] for at in set(first))
    return sum(map(log_likelihood, groups))
