import math
from collections import Counter
from itertools import pairwise

from .binning import in_gaps, majority
from .oner import score


def tests_of(column, values):
    """Each test as (column, operator, value), in the order that breaks ties."""
    levels = sorted({value for value in values if value is not None})
    if all(isinstance(level, str) for level in levels):
        return [(column, "=", level) for level in levels] + [(column, "missing", None)]
    return [(column, sign, cut) for cut in in_gaps(pairwise(levels)) for sign in ("<=", ">")] + [
        (column, "missing", None)
    ]


def passes(row, test):
    column, sign, value = test
    if sign == "missing" or row[column] is None:
        return sign == "missing" and row[column] is None
    return row[column] == value if sign == "=" else (row[column] <= value) == (sign == "<=")


def covered(rows, rule):
    return [row for row in rows if all(passes(row, test) for test in rule)]


def counts(rows, label):
    return sum(row[-1] == label for row in rows), len(rows)


def chi_squared(part, whole):
    (p, t), (all_p, all_t) = part, whole
    spread, excess = t * (all_t - t) * all_p * (all_t - all_p), p * all_t - all_p * t
    return all_t * excess * abs(excess) / spread if spread else 0


def merit(criterion, part, whole):
    if criterion == "infogain":
        return part[0] * math.log(part[0] * whole[1] / (part[1] * whole[0]))
    return chi_squared(part, whole) if criterion == "chisq" else part[0] / part[1]


def wilson(right, rows, z=1.6448536269514722):
    rate = 1 - right / rows
    return (
        rate + z * z / (2 * rows) + z * math.sqrt(rate * (1 - rate) / rows + (z / rows) ** 2 / 4)
    ) / (1 + z * z / rows)


def pruned(rule, rows, label, prune):
    for place in reversed(range(len(rule))):
        rest = rule[:place] + rule[place + 1 :]
        full, short = counts(covered(rows, rule), label), counts(covered(rows, rest), label)
        if (
            wilson(*short) <= wilson(*full)
            if prune == "pessimistic"
            else abs(chi_squared(full, short)) < 3.841458820694124
        ):
            return pruned(rest, rows, label, prune)
    return rule


def grow(rows, label, tests, criterion):
    rule = []
    while (whole := counts(rows, label))[0] < whole[1]:
        options = []
        for test in tests:
            part = counts(covered(rows, [test]), label)
            # A test that every row passes may be used once for each text column.
            is_text = all(other[1] in ("=", "missing") for other in tests if other[0] == test[0])
            if part[0] and (
                part[1] < whole[1] or (is_text and all(used[0] != test[0] for used in rule))
            ):
                options.append(((round(merit(criterion, part, whole), 10), part[0]), test))
        if not options:
            break
        test = max(options, key=lambda option: option[0])[1]
        rule = [used for used in rule if used[:2] != test[:2]] + [test]
        rows = covered(rows, [test])
    return rule


def prism(rows, criterion, prune):
    """Rules as (tests, class). The class is last in each row."""
    tests = [
        test
        for column, values in enumerate(list(zip(*rows))[:-1])
        for test in tests_of(column, values)
    ]
    rules = []
    for label in sorted({row[-1] for row in rows}):
        left = rows
        while counts(left, label)[0]:
            rule = grow(left, label, tests, criterion)
            if not (rule := pruned(rule, left, label, prune) if prune else rule):
                break
            rules.append((rule, label))
            left = [row for row in left if not covered([row], rule)]
    return rules


def predict(rules, rows, row):
    """The most confident rule that fires, or else the majority of the rows that none covers."""
    classes = len({other[-1] for other in rows})

    def laplace(rule):
        right, count = counts(covered(rows, rule[0]), rule[1])
        return (right + 1) / (count + classes)

    if fired := [rule for rule in rules if covered([row], rule[0])]:
        return max(fired, key=laplace)[1]
    uncovered = [other for other in rows if not any(covered([other], tests) for tests, _ in rules)]
    return majority(Counter(other[-1] for other in uncovered or rows))


def tree_predict(rows, row, criterion, depth):
    """The 1R tree on text columns, followed down for one of its training rows."""
    *columns, y = map(list, zip(*rows))
    scores = {
        at: round(score(column, y, criterion), 8)
        for at, column in enumerate(columns)
        if len(set(column)) > 1
    }
    if not depth or not scores or len(set(y)) == 1:
        return majority(Counter(y))
    best = max(scores, key=scores.get)
    return tree_predict(
        [other for other in rows if other[best] == row[best]], row, criterion, depth - 1
    )
