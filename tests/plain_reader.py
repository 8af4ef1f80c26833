"""Predicts from a model file of format 2, with nothing but the schema to go by.

A row is a dict by column name, with None for a gap and microseconds for a time.
"""

import math
import operator

TESTS = {
    "above": operator.gt,
    "at_most": operator.le,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "in": lambda value, levels: value in levels,
    "not_in": lambda value, levels: value not in levels,
}


def passes(condition, row):
    value = row[condition["feature"]]
    if value is None:
        return condition.get("missing", False)
    return all(test(value, condition[name]) for name, test in TESTS.items() if name in condition)


def probabilities(document, row):
    body = document["body"]
    rules = [body["rules"][at] for at in body.get("order", range(len(body["rules"])))]
    fired = [rule for rule in rules if all(passes(condition, row) for condition in rule["if"])]
    if body["type"] == "rule_list":
        return (fired[0] if fired else body["default"])["probabilities"]
    scores = list(body["intercepts"])
    for rule in fired:
        scores[rule["adds_to"]] += rule["weight"]
    return [math.exp(score) / sum(map(math.exp, scores)) for score in scores]


def predict(document, row):
    body, classes = document["body"], document["target"]["classes"]
    shares = probabilities(document, row)
    if "threshold" in body:
        return classes[shares[1] > body["threshold"]]
    worth = list(map(operator.mul, shares, body.get("costs", [1] * len(shares))))
    return classes[worth.index(max(worth))]
