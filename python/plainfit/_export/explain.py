"""For each row: its prediction, a probability, and the reasons in words.

`of` is the class whose probability is wanted; by default each row's prediction.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .. import _core
from .._data.blocks import Block
from .._data.columns import LevelCodes
from .._data.features import Feature
from .._learners.neighbours import Neighbours, NeighboursFit
from .._rules.rule_list import RuleList
from .._rules.rule_scores import RuleScores
from .._types import Array

#: Tied voters past the k-th are listed up to this many.
EXTRA_VOTERS = 50


def _why_default(block: Block, features: Sequence[Feature], rows: Array) -> Array:
    """For the marked rows, the missing values and unseen levels that kept rules from firing."""
    reasons = np.full(np.count_nonzero(rows), "", object)
    for feature in features if len(reasons) else ():
        column = block.column(feature)
        if isinstance(column, LevelCodes):
            codes = column.codes[rows]
            if feature.saved_reading is None:
                reasons[codes == len(feature.levels)] += f"; {feature.label} has an unseen level"
            missing = codes > len(feature.levels)
        else:
            missing = np.isnan(column.to_numpy(block.runtime)[rows])
        reasons[missing] += f"; {feature.label} is missing"
    return "default: no rule fired" + reasons


def explain_list(fit: RuleList, block: Block, of: int | None) -> pd.DataFrame:
    answers, rules = fit.answer(block), fit.learnt
    texts = np.array([*rules.texts(whole=False), ""], object)[answers]
    is_default = answers == len(rules)
    texts[is_default] = _why_default(block, rules.features, is_default)
    shares = fit.given_shares[np.arange(len(rules) + 1), fit.winners if of is None else of]
    numbers = pd.arrays.IntegerArray(answers.astype(np.int64), is_default)
    return pd.DataFrame(
        {
            "prediction": fit.labels_of(answers),
            "probability": shares[answers],
            "rule": numbers,
            "explanation": texts,
        }
    )


def explain_scores(fit: RuleScores, block: Block, of: int | None, top: int | None) -> pd.DataFrame:
    """With a class or a `top`, only the rules that push towards the class, the strongest first."""
    rules, classes, votes = fit.rules, fit.schema.classes, fit.votes
    fired = _core.fired_patterns(rules.bind(block), bodies=rules.bodies)
    groups, patterns, codes = fired["groups"], fired["patterns"], fit.predict_codes(block)
    wanted = codes if of is None else np.full(block.rows, of)
    terms = [
        f"{text} ({weight:+.3g} for {label})"
        for text, weight, label in zip(
            rules.texts(whole=False), votes.weights, classes[votes.class_codes]
        )
    ]
    is_default = np.array([not pattern for pattern in patterns], bool)[groups]
    fillers = [""] * len(patterns)
    if of is not None or top is not None:
        code_of = np.zeros(len(patterns), int)
        code_of[groups] = wanted
        # Of two classes, a weight against the second is one for the first.
        pushes = {
            code: np.where(
                votes.class_codes == code, votes.weights, -votes.weights * (len(classes) == 2)
            ).tolist()
            for code in set(code_of.tolist())
        }
        patterns = [
            sorted(
                (rule for rule in pattern if pushes[code][rule] > 0),
                key=pushes[code].__getitem__,
                reverse=True,
            )[:top]
            for pattern, code in zip(patterns, code_of.tolist())
        ]
        fillers = [f"no rule that fired pushes towards {label}" for label in classes[code_of]]
    texts = np.array(
        [
            "; ".join(map(terms.__getitem__, own)) or filler
            for own, filler in zip(patterns, fillers)
        ],
        object,
    )[groups]
    texts[is_default] = _why_default(block, rules.features, is_default)
    return pd.DataFrame(
        {
            "prediction": classes.take(codes),
            "probability": fit.predict_proba(block)[np.arange(block.rows), wanted],
            "rules": np.fromiter(map(tuple, patterns), object, len(patterns))[groups],
            "explanation": pd.Series(texts, dtype=object),
        }
    )


def _explain_votes(
    fit: NeighboursFit, model: Neighbours, block: Block, rows: Array | None, of: int | None
) -> pd.DataFrame:
    ballots, classes = model.vote(block, rows, model.k + EXTRA_VOTERS), fit.schema.classes
    shares, voters = ballots.shares, ballots.voters
    codes = fit.decision.choose(shares)
    every, wanted = np.arange(len(codes)), codes if of is None else np.full(len(codes), of)
    counts = ballots.votes // np.array(model.worth, ballots.votes.dtype)
    if model.rows is not None:
        places = model.rows.tolist()
        voters = [list(map(places.__getitem__, own)) for own in voters]
    groups, tallies = pd.factorize(
        pd.MultiIndex.from_arrays([counts[every, wanted], counts.sum(axis=1), wanted])
    )
    who = "nearest rows" if model.axes else "training rows (no variable was chosen)"
    texts = np.array(
        [f"{own} of the {total} {who} are {classes[code]}" for own, total, code in tallies], object
    )
    return pd.DataFrame(
        {
            "prediction": classes[codes],
            "probability": shares[every, wanted],
            "neighbours": pd.Series(voters, dtype=object),
            "distances": pd.Series(ballots.distances, dtype=object),
            "explanation": texts[groups],
        }
    )


def explain_neighbours(fit: NeighboursFit, block: Block, of: int | None) -> pd.DataFrame:
    parts = []
    for (model, rows), leaf in zip(fit.by_leaf(block), fit.leaves.texts(whole=False) or ["true"]):
        part = _explain_votes(fit, model, block, rows, of)
        part = part if fit.leaf_rates is None else part.assign(leaf=leaf)
        parts.append(part if rows is None else part.set_axis(rows))
    return pd.concat([part for part in parts if len(part)] or parts[:1]).sort_index()
