from collections import Counter
from itertools import combinations


def rules(names, rows, s, c, maxl):
    """Every rule as (text, class, covered, correct). The class is last in each row."""
    covered, correct = Counter(), Counter()
    for *values, label in rows:
        items = [f"{name} = {value}" for name, value in zip(names, values) if value is not None]
        for length in range(1, maxl):
            for body in map(" and ".join, combinations(items, length)):
                covered[body] += 1
                correct[body, label] += 1
    return {
        (body, label, covered[body], right)
        for (body, label), right in correct.items()
        if right / len(rows) >= s and right / covered[body] >= c
    }
