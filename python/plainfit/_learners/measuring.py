"""From rules to a rule list: their rows are counted over the whole table, and become shares."""

from dataclasses import replace

import numpy as np

from .. import _core
from .._checks import UNLIMITED, warn, whole
from .._data.blocks import Block
from .._data.columns import NO_CUTS, LevelCodes
from .._data.labels import Labels, count_classes
from .._data.training import Training
from .._rules.decision import favour
from .._rules.evaluate import count_covered
from .._rules.rule_list import RuleList
from .._rules.rules import Rules
from .._types import Array


def size_bound(max_size: object, classes: int) -> int:
    if isinstance(max_size, str) and max_size == "auto":
        return 30 + 10 * max(classes - 2, 0)
    return UNLIMITED if max_size is None else whole('max_size, unless "auto" or None,', max_size, 1)


def given_bound(max_size: object) -> int:
    """The textbook learners have no bound unless the caller gives a number."""
    return size_bound(None if isinstance(max_size, str) and max_size == "auto" else max_size, 0)


def warn_of_nothing(training: Training, outcome: str = "gives every row the class shares") -> None:
    if len(training.classes) > 1:
        warn(
            "no usable rule was found, as no condition tells the classes apart; the model "
            f"{outcome}"
        )


def count_answered(training: Training, rules: Rules) -> Array:
    """The training mass of each class on which each rule is the first to fire; last, the rest."""

    def count(block: Block, labels: Labels) -> Array:
        first = _core.first_fired(rules.bind(block), bodies=rules.bodies).astype(np.uint32)
        return count_classes(block.runtime, [LevelCodes(first, len(rules))], [NO_CUTS], labels)[0]

    return (
        training.fold(count, np.add, rules.features)
        if len(rules)
        else training.profile.class_masses[None]
    )


def shares_of_nodes(
    training: Training, masses: Array, parents: list[int], *, were_picked: bool
) -> Array:
    """Each node's class shares, drawn towards its parent's and so never 0 or 1."""
    counts = np.ascontiguousarray(masses * training.scale.unit, float)
    return _core.shrunk_shares(counts=counts, parents=parents, were_picked=were_picked).reshape(
        counts.shape
    )


def shares_of_groups(training: Training, masses: Array, *, were_picked: bool) -> Array:
    """Likewise for groups that part the table. One with no rows gets the table's shares."""
    nodes = np.vstack([training.profile.class_masses, masses])
    return shares_of_nodes(training, nodes, [0] * len(nodes), were_picked=were_picked)[1:]


def measured(
    training: Training, rules: Rules, answered: Array, shares: Array, winners: Array | None = None
) -> RuleList:
    """`answered` are masses, and `shares`, of any scale, are used up. The default is last."""
    winners = _core.heaviest(shares) if winners is None else winners
    rows = training.rows_of(answered)
    rules = replace(rules, class_codes=winners[:-1].astype(np.uint32)).with_counts(rows[:-1])
    return RuleList(rules, favour(shares, winners), rows, int(rules.sizes.sum()))


def by_confidence(training: Training, rules: Rules) -> RuleList:
    """Of the rules that fire, the one with the highest Laplace confidence answers. The default
    takes the rows that no rule covers, or else all rows."""
    counts, weights = (
        count_covered(training, rules.features, rules.tests, rules.bodies),
        training.scale.weights,
    )
    masses = counts * weights
    confidence = (masses[np.arange(len(rules)), rules.class_codes] + 1) / (
        masses.sum(axis=1) + len(weights)
    )
    priority = np.argsort(-confidence, kind="stable")
    answered = count_answered(training, rules[priority])
    answered[priority] = answered[:-1].copy()
    rest = answered[-1:] * weights
    rest = rest if rest.any() else training.profile.class_masses[None] * weights
    shares = favour(
        np.vstack([masses, rest]) + 1, np.append(rules.class_codes, _core.heaviest(rest))
    )
    rules = rules.with_counts(training.rows_of(counts))
    return RuleList(rules, shares, training.rows_of(answered), int(rules.sizes.sum()), priority)
