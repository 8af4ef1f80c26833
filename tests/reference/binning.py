import math
import sys
from collections import Counter
from itertools import pairwise
from statistics import fmean

import numpy as np


def cuts(method, x, y, bins):
    """The rounded cuts of finite values `x` with class codes `y`."""
    values = sorted(set(x))
    if len(values) <= (1 if method in ("holte", "mdlp") else bins):
        return in_gaps(pairwise(values))
    if method in POINTS:
        return rounded(POINTS[method](x, y, bins), x)
    return in_gaps({"infogain": infogain, "holte": holte, "mdlp": mdlp}[method](x, y))


def shortest(value, is_acceptable):
    roundings = (float(f"{value:.{digits - 1}e}") for digits in range(3, 17))
    return next(filter(is_acceptable, roundings), value)


def rounded(points, x):
    edges = [min(x), *sorted({point for point in points if min(x) <= point < max(x)}), max(x)]
    slack = min(0.02, len(x) ** -0.5)

    def one(before, cut, after):
        return shortest(
            cut, lambda short: abs(short - cut) <= slack * min(cut - before, after - cut)
        )

    return sorted({one(*around) for around in zip(edges, edges[1:], edges[2:])})


def in_gaps(gaps):
    def one(below, above):
        return shortest((below + above) / 2, lambda cut: below < cut < above)

    return sorted({one(*gap) for gap in gaps})


def length(x, y, bins):
    return [min(x) + (max(x) - min(x)) * (at / bins) for at in range(1, bins)]


def content(x, y, bins):
    ordered, ranks = sorted(x), [(len(x) - 1) * at / bins for at in range(1, bins)]
    return [ordered[int(r)] + (ordered[math.ceil(r)] - ordered[int(r)]) * (r % 1) for r in ranks]


def lloyd_step(x, points):
    groups = np.searchsorted(points, x)
    centres = [fmean(np.asarray(x)[groups == group]) for group in np.unique(groups)]
    return [(low + high) / 2 for low, high in pairwise(centres)]


def clusters(x, y, bins):
    centres = [min(x) + (max(x) - min(x)) * (at / (bins - 1)) for at in range(bins)]
    points = [(low + high) / 2 for low, high in pairwise(centres)]
    while (moved := lloyd_step(x, points)) != points:
        points = moved
    return points


def class_pairs(x, y):
    groups = [[value for value, label in zip(x, y) if label == own] for own in sorted(set(y))]
    return pairwise(sorted(groups, key=fmean))


def naive(x, y, bins):
    return [(fmean(low) + fmean(high)) / 2 for low, high in class_pairs(x, y)]


def even_odds(low, high):
    """R's `glm`: reweighted least squares, with the curve held past a predictor of 30."""
    origin, epsilon = (fmean(low) + fmean(high)) / 2, sys.float_info.epsilon
    x, y = np.array(low + high) - origin, np.repeat([0.0, 1.0], [len(low), len(high)])
    predictor, previous = (2 * y - 1) * math.log(3), math.inf
    for _ in range(25):
        odds = np.where(
            abs(predictor) > 30, epsilon ** -np.sign(predictor), np.exp(predictor.clip(-30, 30))
        )
        p = odds / (1 + odds)
        derivative = np.where(abs(predictor) > 30, epsilon, odds / (1 + odds) ** 2)
        deviance = -2 * np.log(np.where(y, p, 1 - p)).sum()
        if abs(deviance - previous) / (deviance + 0.1) < 1e-8:
            break
        weight, z = derivative**2 / (p * (1 - p)), predictor + (y - p) / derivative
        mean_x, mean_z = np.average(x, weights=weight), np.average(z, weights=weight)
        spread = weight @ (x - mean_x) ** 2
        slope = weight @ ((x - mean_x) * (z - mean_z)) / spread if spread else 0
        predictor, previous = mean_z + slope * (x - mean_x), deviance
    return min(max(origin + mean_x - mean_z / slope, fmean(low)), fmean(high)) if slope else origin


def logreg(x, y, bins):
    return [even_odds(low, high) for low, high in class_pairs(x, y)]


POINTS = {
    "length": length,
    "content": content,
    "clusters": clusters,
    "naive": naive,
    "logreg": logreg,
}


def tally(x, y):
    """Each distinct value in order, with its rows of each class."""
    counts = {value: Counter() for value in sorted(set(x))}
    for value, label in zip(x, y):
        counts[value][label] += 1
    return list(counts.items())


def information(counts):
    return -sum(count * math.log(count / counts.total()) for count in counts.values() if count)


def total(values):
    counts = Counter()
    for _, own in values:
        counts.update(own)
    return counts


def best_split(values):
    below, above, best = Counter(), total(values), (math.inf, None)
    for place, (_, counts) in enumerate(values[:-1], 1):
        below.update(counts)
        above.subtract(counts)
        if (cost := information(below) + information(above)) < best[0] - 1e-7:
            best = cost, place
    return best


def infogain(x, y):
    for low, high in class_pairs(x, y):
        values = tally(low + high, [0] * len(low) + [1] * len(high))
        if place := best_split(values)[1]:
            yield values[place - 1][0], values[place][0]


def mdlp(x, y):
    def description(counts):
        return len(counts) * information(counts) / counts.total()

    def divide(values):
        (cost, place), whole = best_split(values), total(values)
        if place is None or len(whole) < 2:
            return []
        below, above = values[:place], values[place:]
        price = math.log(whole.total() - 1) + math.log(3 ** len(whole) - 2) - description(whole)
        if information(whole) - cost <= price + description(total(below)) + description(
            total(above)
        ):
            return []
        return [*divide(below), (below[-1][0], above[0][0]), *divide(above)]

    return divide(tally(x, y))


def majority(counts):
    return min(counts, key=lambda label: (-counts[label], label))


def holte(x, y, min_bucket=6):
    buckets = []
    for value, counts in tally(x, y):
        held = buckets[-1]["counts"] if buckets else None
        if not held or (max(held.values()) >= min_bucket and majority(held) != majority(counts)):
            buckets.append({"low": value, "counts": Counter()})
        buckets[-1]["counts"].update(counts)
        buckets[-1]["high"] = value
    return [
        (a["high"], b["low"])
        for a, b in pairwise(buckets)
        if majority(a["counts"]) != majority(b["counts"])
    ]


def optimal(x, y, bins):
    """The most rows that `bins` intervals get right, and the fewest cuts that do it."""
    best = [dict.fromkeys(set(y), 0) for _ in range(bins)]
    for _, counts in tally(x, y):
        tops = [0, *(max(layer.values()) for layer in best)]
        best = [
            {label: max(right, top) + counts[label] for label, right in layer.items()}
            for layer, top in zip(best, tops)
        ]
    tops = [max(layer.values()) for layer in best]
    return tops[-1], tops.index(tops[-1])
