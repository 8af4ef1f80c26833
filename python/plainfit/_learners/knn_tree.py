"""kNN in the leaves of a small tree (Buttrey and Karo 2002).

One tree is grown, and its first splits make the smaller ones, so each node is searched once for
all sizes. That search sees only some of the rows. The folds are dealt from the others, and share
its variables, so no held-out row helped to choose them.
"""

from dataclasses import replace

import numpy as np

from .. import _core
from .._data.folds import assign_folds, usable_folds
from .._data.training import Training
from .._rules.rules import Rules
from .._rules.tree import Tree
from .._types import Array, Unchecked
from .measuring import count_answered
from .neighbours import NeighboursFit, leaf_of_rows
from .stepwise import Stepwise
from .tree import TreeOptions, search_tree

#: One row in this many is searched, and the rest are held out; of a large table, out of so many.
SEARCHED_ONE_IN = 3
MAX_ROWS = 30_000


def no_leaves(training: Training) -> Rules:
    return Tree.learnt([], []).rules(training.schema)


def _leaves(training: Training, found: "_core.RankedNodes", count: int) -> Rules:
    nodes = [
        node
        for node, rank in zip(found["nodes"], found["ranks"])
        if rank < count - 1 or not node["depth"]
    ]
    rules = Tree.learnt(nodes, training.features).rules(training.schema)
    counts = count_answered(training, rules)[:-1]
    return replace(rules, class_codes=counts.argmax(axis=1).astype(np.uint32)).with_counts(counts)


def learn_knn_tree(
    training: Training,
    search: Stepwise,
    max_leaves: int,
    min_rows: int,
    nfolds: int,
    random_state: Unchecked,
) -> NeighboursFit:
    block, labels = training.memory
    options = TreeOptions(max_leaves - 1, None, 0, min_rows / training.rows, is_nested=True)
    found = search_tree(training, options)
    trees = [_leaves(training, found, count) for count in range(1, len(found["nodes"]) // 2 + 2)]
    rates = errors = np.empty(0)
    if len(trees) > 1:
        nfolds = usable_folds(training.classes, training.profile.class_rows, nfolds)
        rates, rows = _held_out_rates(training, search, trees, nfolds, random_state)
        errors = np.sqrt(rates * (1 - rates).clip(0) / rows)
    leaves = trees[int(np.argmax(rates <= (rates + errors)[rates.argmin()])) if len(rates) else 0]
    leaf_of = np.where(labels.takes_part, leaf_of_rows(leaves, block), -1)
    models = tuple(
        search.run(training, np.flatnonzero(leaf_of == leaf)) for leaf in range(max(len(leaves), 1))
    )
    return NeighboursFit(leaves, models, leaf_rates=rates, leaf_rates_se=errors)


def _held_out_rates(
    training: Training, search: Stepwise, trees: list[Rules], nfolds: int, random_state: Unchecked
) -> tuple[Array, int]:
    """The error rate of each tree, and the number of rows that it was measured on."""
    block, labels = training.memory
    # Rows are dealt into many small heaps, of which a large table uses only the first.
    heaps = 100 * SEARCHED_ONE_IN * nfolds
    heap_of = assign_folds(labels, heaps, random_state)
    is_used = labels.takes_part & (heap_of < max(heaps * MAX_ROWS / training.rows, heaps / 100))
    is_searched = is_used & (heap_of % SEARCHED_ONE_IN == 0)
    is_held_out, fold_of = is_used & ~is_searched, heap_of // SEARCHED_ONE_IN % nfolds
    known: dict[bytes, float] = {}

    def errors_in(is_inside: Array) -> float:
        searched = np.flatnonzero(is_inside & is_searched)
        searched = searched if len(searched) > 1 else np.flatnonzero(is_inside & labels.takes_part)
        model = replace(search, ks=[k for k in search.ks if k < len(searched)] or [1]).run(
            training, searched
        )
        rows = np.flatnonzero(is_inside & is_used)
        columns, errors = [axis.read(block, rows) for axis in model.axes], 0.0
        for fold in range(nfolds):
            is_tested = is_held_out[rows] & (fold_of[rows] == fold)
            if is_tested.any() and not is_tested.all():
                known_rows = tuple(column[~is_tested] for column in columns)
                own = replace(model, columns=known_rows, labels=labels.codes[rows[~is_tested]])
                truth = labels.codes[rows[is_tested]]
                errors += training.class_weights[truth] @ (
                    own.vote(block, rows[is_tested]).winners != truth
                )
        return errors

    def errors_of(leaves: Rules) -> float:
        leaf_of = leaf_of_rows(leaves, block)
        insides = {
            np.packbits(inside).tobytes(): inside
            for inside in (leaf_of == leaf for leaf in range(max(len(leaves), 1)))
        }
        known.update(
            {key: errors_in(inside) for key, inside in insides.items() if key not in known}
        )
        return sum(map(known.__getitem__, insides))

    weight = training.class_weights[labels.codes[is_held_out]].sum()
    rates = np.array(list(map(errors_of, trees))) / (weight or 1)
    return rates, max(int(is_held_out.sum()), 1)
