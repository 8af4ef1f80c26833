from collections import Counter, defaultdict

from scipy.stats import chi2, chi2_contingency

from .binning import information, majority


def by_level(column, y):
    counts = defaultdict(Counter)
    for level, label in zip(column, y):
        counts[level][label] += 1
    return counts


def left_out_correct(column, y):
    right = 0
    for row, (level, label) in enumerate(zip(column, y)):
        others, labels = column[:row] + column[row + 1 :], y[:row] + y[row + 1 :]
        right += label == majority(
            by_level(others, labels).get(level) or Counter(labels) or {label: 1}
        )
    return right


def score(column, y, criterion):
    levels = by_level(column, y).values()
    if criterion == "accuracy":
        return sum(max(counts.values()) for counts in levels)
    if criterion == "infogain":
        return information(Counter(y)) - sum(map(information, levels))
    if criterion == "loo":
        return left_out_correct(column, y)
    test = chi2_contingency([[counts[label] for label in set(y)] for counts in levels])
    return -chi2.logsf(test.statistic, test.dof) if test.dof else 0


def fit(columns, y, criterion):
    """The position of the best feature, and the class of each of its levels."""
    scores = [round(score(column, y, criterion), 8) for column in columns]
    best = scores.index(max(scores))
    return best, {level: majority(counts) for level, counts in by_level(columns[best], y).items()}
