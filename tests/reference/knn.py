import numpy as np

TIE = 1 + 1e-9


def squares(column, queries, divisor):
    """What one variable adds to the squared distance from each query to each row."""
    if column.dtype == object:
        return (queries[:, None] != column).astype(float)
    return ((queries[:, None] - column) * (1 / divisor)) ** 2


def vote(distances, y, k):
    """The winner, and each class's votes."""
    voters = distances <= np.sort(distances)[k - 1] * TIE
    votes = np.bincount(y[voters], minlength=y.max() + 1)
    nearest = {label: distances[y == label].min() for label in np.flatnonzero(votes == votes.max())}
    return min(label for label, own in nearest.items() if own <= min(nearest.values()) * TIE), votes


def left_out(distances, y, k):
    distances = np.where(np.eye(len(y), dtype=bool), np.inf, distances)
    return np.array([vote(row, y, k)[0] for row in distances])


def divisor(column, scaling):
    if column.dtype == object or not scaling:
        return 1.0
    centred = column - np.median(column)
    return (np.median(abs(centred)) if scaling == 2 else 0) or centred.std(ddof=1) or 1.0


def search(columns, y, ks, scaling, backward, max_steps=-1):
    """The chosen variables, their errors and k."""
    parts = [squares(column, column, divisor(column, scaling)) for column in columns]

    def score(chosen):
        if not chosen:
            return len(y) - np.bincount(y).max(), min(ks)
        return min(
            ((left_out(sum(parts[at] for at in sorted(chosen)), y, k) != y).sum(), k) for k in ks
        )

    every = set(range(len(columns)))
    chosen = every if backward else set()
    best = score(chosen)
    while max_steps and (moves := sorted(chosen if backward else every - chosen)):
        found, move = min(
            ((score(chosen ^ {move}), move) for move in moves), key=lambda pair: pair[0][0]
        )
        if found[0] > best[0] or (found[0] == best[0] and not backward):
            break
        chosen, best, max_steps = chosen ^ {move}, found, max_steps - 1
    return sorted(chosen), *best


def knn_var(columns, y, ks, scaling, backward, max_steps=-1):
    """As `search`, and whether the scaled search won."""
    raw, scaled = (search(columns, y, ks, own, backward, max_steps) for own in (0, scaling))
    return (*scaled, True) if scaled[1] < raw[1] else (*raw, False)
