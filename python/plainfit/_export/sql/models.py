"""A whole model as one expression, or as a SELECT. Each rule and score is computed once."""

from collections import Counter
from collections.abc import Sequence

from ..._data.labels import plain_labels
from ..._rules.rule_list import RuleList
from ..._rules.rule_scores import RuleScores, Votes
from .conditions import rule_bodies
from .dialect import Dialect

#: Sums are bracketed in runs of this many terms, as parsers limit the depth of an expression.
RUN = 40
#: Scores are held within this, as PostgreSQL raises an error on overflow and on underflow.
MAX_SCORE = 300
#: With more probabilities than this, a SELECT looks them up in arrays.
MAX_ARMS = 1_000


def _sum(terms: Sequence[str], joint: str = "\n  + ") -> str:
    while len(terms) > RUN:
        terms = [f"({joint.join(terms[at : at + RUN])})" for at in range(0, len(terms), RUN)]
    return f"({joint.join(terms)})"


def _first_match(bodies: Sequence[str], outcomes: Sequence[str]) -> str:
    arms = "".join(f"  WHEN {body} THEN {outcome}\n" for body, outcome in zip(bodies, outcomes))
    return f"CASE\n{arms}  ELSE {outcomes[-1]}\nEND" if arms else outcomes[-1]


def _outcomes(sql: Dialect, fit: RuleList, code: int | None) -> list[str]:
    """The class, or a class's probability: for each rule as it is tried, and for the default."""
    labels = plain_labels(fit.schema.classes)
    values = (
        [labels[own] for own in fit.winners[fit.places]]
        if code is None
        else fit.shares[fit.places, code].tolist()
    )
    return list(map(sql.literal, [*values[:-1], None if fit.abstains else values[-1]]))


def _scores(sql: Dialect, fit: RuleScores, starts: Sequence[float]) -> list[str]:
    terms = [[sql.number(start)] for start in starts]
    for body, code, weight in zip(
        rule_bodies(sql, fit.rules), fit.votes.class_codes, fit.votes.weights
    ):
        terms[code].append(f"CASE WHEN {body} THEN {sql.number(weight)} ELSE 0 END")
    return list(map(_sum, terms))


def _best_class(sql: Dialect, fit: RuleScores, scores: list[str]) -> str:
    """The first class of the highest score."""
    labels = list(map(sql.literal, plain_labels(fit.schema.classes)))
    if len(labels) < 3:
        return f"CASE WHEN {scores[-1]} > {scores[0]}\n  THEN {labels[-1]} ELSE {labels[0]} END"
    if sql.name == "duckdb":
        return f"([{', '.join(labels)}])[list_grade_up([\n" + ",\n".join(scores) + "], 'DESC')[1]]"
    rows = ",\n".join(
        f"({place}, {label}, {score})" for place, (label, score) in enumerate(zip(labels, scores))
    )
    return (
        f"(WITH scores(place, label, score) AS (VALUES\n{rows})\n"
        "SELECT label FROM scores ORDER BY score DESC, place LIMIT 1)"
    )


def _odds(sql: Dialect, votes: Votes, scores: Sequence[str]) -> list[str]:
    is_bounded = abs(votes.intercepts).max() + abs(votes.weights).sum() < MAX_SCORE

    def held(score: str) -> str:
        return sql.extreme(
            "LEAST", [sql.extreme("GREATEST", [score, str(-MAX_SCORE)]), str(MAX_SCORE)]
        )

    return [f"EXP({score if is_bounded else held(score)})" for score in scores]


def expression(sql: Dialect, fit: RuleList | RuleScores, code: int | None) -> str:
    """The prediction, or the probability of the class with that `code`."""
    if isinstance(fit, RuleList):
        return _first_match(rule_bodies(sql, fit.applied), _outcomes(sql, fit, code))
    if code is None:
        return _best_class(sql, fit, _scores(sql, fit, fit.deciding_votes.intercepts.tolist()))
    scores = _scores(sql, fit, fit.intercepts.tolist())
    if len(scores) == 2:
        (against,) = _odds(sql, fit.votes, [f"{'-' * code}{scores[1]}"])
        return f"(1 / (1 + {against}))"
    odds = _odds(sql, fit.votes, scores)
    return f"({odds[code]} / {_sum(odds)})"


def _by_number(outcomes: list[str]) -> str:
    usual = Counter(outcomes).most_common(1)[0][0]
    arms = "".join(
        f" WHEN {place} THEN {own}" for place, own in enumerate(outcomes) if own != usual
    )
    return f"CASE plainfit_rule{arms} ELSE {usual} END" if arms else usual


def _share_by_number(sql: Dialect, fit: RuleList, code: int) -> str:
    if fit.shares.size <= MAX_ARMS:
        return _by_number(_outcomes(sql, fit, code))
    # Past the end of the numbers is NULL.
    shares = fit.shares[fit.places, code].tolist()
    return sql.pick(shares[:-1] if fit.abstains else shares, "plainfit_rule")


def select(
    sql: Dialect, fit: RuleList | RuleScores, table: Sequence[str], keep: Sequence[str]
) -> str:
    """The `keep` columns, `prediction`, and `p_CLASS` for each class."""
    kept, count = list(map(sql.identifier, keep)), len(fit.schema.classes)
    # Without a fence the planner would copy an inner expression to each place that uses it.
    fence = {"duckdb": "", "sqlite": " LIMIT -1 OFFSET 0", "postgres": " OFFSET 0"}[sql.name]

    def layer(columns: Sequence[str], source: str) -> str:
        return "SELECT " + ",\n".join([*kept, *columns]) + f"\nFROM {source}"

    def inner(columns: Sequence[str], source: str) -> str:
        return f"({layer(columns, source)}{fence}) AS scored"

    source = ".".join(map(sql.identifier, table))
    if isinstance(fit, RuleList):
        number = _first_match(rule_bodies(sql, fit.applied), list(map(str, range(len(fit.places)))))
        source = inner([f"{number} AS plainfit_rule"], source)
        prediction = _by_number(_outcomes(sql, fit, None))
        shares = [_share_by_number(sql, fit, code) for code in range(count)]
    else:
        names = [f"plainfit_{code}" for code in range(count)]
        source = inner(
            [
                f"{score} AS {name}"
                for score, name in zip(_scores(sql, fit, fit.intercepts.tolist()), names)
            ],
            source,
        )
        shifts = (fit.deciding_votes.intercepts - fit.intercepts).tolist()
        best = _best_class(
            sql,
            fit,
            [
                f"{name} + {sql.number(shift)}" if shift else name
                for name, shift in zip(names, shifts)
            ],
        )
        odds = _odds(sql, fit.votes, names)
        source = inner(
            [*names, f"{best} AS plainfit_best", f"{_sum(odds, ' + ')} AS plainfit_total"], source
        )
        prediction, shares = "plainfit_best", [f"{own} / plainfit_total" for own in odds]
    headings = map(
        sql.identifier,
        ["prediction", *(f"p_{label}" for label in plain_labels(fit.schema.classes))],
    )
    return layer(
        [f"{value} AS {heading}" for value, heading in zip([prediction, *shares], headings)], source
    )
