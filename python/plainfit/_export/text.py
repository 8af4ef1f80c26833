"""Rule models as text and HTML."""

import html

import numpy as np
import pandas as pd

from .._data.training import Schema
from .._learners.oner import OneRFit
from .._learners.rcar import RcarFit
from .._rules.decision import Decision
from .._rules.rule_list import RuleList
from .._rules.rules import MAX_PRINTED, Rules
from .._rules.tree import TreeFit
from .._types import Array
from .report import accuracy_line, aligned, p_value_text, percent, with_margins

MAX_LINES = 10 * MAX_PRINTED


def rows_text(rows: float) -> str:
    return "1 row" if round(rows) == 1 else f"{rows:,.0f} rows"


def _probability(share: float) -> str:
    """With enough digits that it never reads as 0 or 1."""
    rarer = min(share, 1 - share)
    return f"{share:.{3 if rarer == 0 else min(max(3, 1 - int(np.log10(rarer))), 9)}f}"


def probability_texts(fit: RuleList, numbers: Array) -> list[str]:
    """Of two classes every rule gives that of the rarer, so that rules compare at a glance."""
    classes, counts = fit.schema.classes, fit.schema.class_counts
    codes = (
        fit.winners[numbers]
        if len(classes) != 2
        else np.full(len(numbers), int(counts[1] <= counts[0]))
    )
    return [
        f"P({classes[code]}) = {_probability(fit.shares[number, code])}"
        for number, code in zip(numbers, codes)
    ]


def _notes(fit: RuleList, numbers: Array) -> list[str]:
    rows = np.append(fit.learnt.covered, fit.answered[-1].sum())[numbers]
    return [
        f"{text}, {rows_text(count)}" for text, count in zip(probability_texts(fit, numbers), rows)
    ]


def _numbered(sentences: list[str], notes: list[str], count: int) -> list[str]:
    """Lines past the first `count` get no number."""
    digits = len(str(max(count - 1, 0)))
    # A rule that was too long to align with the others does not push their notes aside either.
    aligned_at = min((line.rfind(" then ") for line in sentences[:count]), default=0)
    width = max((len(line) for line in sentences if line.rfind(" then ") <= aligned_at), default=0)
    numbers = [
        f"{number:>{digits}}." if number < count else " " * (digits + 1)
        for number in range(len(sentences))
    ]
    return [
        f"{number} {line:<{width}}  ({note})"
        for number, line, note in zip(numbers, sentences, notes)
    ]


def _more(hidden: int, things: str = "rules") -> list[str]:
    return [f"... and {hidden:,} more {things}"] * (hidden > 0)


def decision_lines(decision: Decision, classes: Array) -> list[str]:
    if decision.threshold is not None:
        return [f"Predicts {classes[1]} where its probability is above {decision.threshold:.6g}."]
    if decision.costs is None:
        return []
    costs = ", ".join(f"{cost:g} for {label}" for label, cost in zip(classes, decision.costs))
    return [f"Predicts the class with the greatest probability times cost: {costs}."]


def _policy(fit: RuleList) -> list[str]:
    if fit.priority is not None:
        return ["Of the rules that fire, the most confident answers."]
    return ["The first rule that fires answers."] * (fit.is_ordered and len(fit.learnt) > 0)


def _default(fit: RuleList) -> str:
    label = None if fit.abstains else fit.schema.classes[fit.winners[-1]]
    return f"Otherwise {fit.schema.target} = {label}"


def _weighting(schema: Schema) -> list[str]:
    """Rows are whole numbers, unless weights have been scaled to stand for them."""
    return ["Rows are counted by their weights."] * (schema.class_counts.dtype.kind == "f")


def _closing(fit: RuleList, *, as_in_r: bool = False) -> list[str]:
    accuracy = accuracy_line(fit.correct, round(fit.schema.class_counts.sum().item()))
    return [
        *decision_lines(fit.decision, fit.schema.classes),
        *_weighting(fit.schema),
        accuracy if as_in_r else f"Training accuracy: {accuracy}",
    ]


def list_text(fit: RuleList) -> str:
    if isinstance(fit, OneRFit) and fit.is_textbook:
        return "\n".join([fit.rules.to_text(MAX_LINES), *_closing(fit, as_in_r=True)])
    sentences = fit.rules.head(MAX_LINES).sentences()
    shown = len(sentences)
    *lines, last = _numbered(
        [*sentences, _default(fit)], _notes(fit, np.append(np.arange(shown), -1)), shown
    )
    return "\n".join(
        [
            *_policy(fit),
            *lines,
            *_more(len(fit.rules) - shown),
            last if shown else last.strip(),
            *_closing(fit),
        ]
    )


def tree_text(fit: TreeFit) -> str:
    tree, lines, number = fit.tree, [], 0
    notes = _notes(fit, np.append(np.arange(min(len(fit.rules), MAX_LINES)), -1))
    for node, text, is_leaf in zip(tree.nodes[1:MAX_LINES], tree.texts()[1:], tree.is_leaf[1:]):
        outcome = (
            f": {fit.schema.classes[fit.winners[number]]}  (rule {number}, {notes[number]})"
            if is_leaf
            else ""
        )
        lines.append("|   " * (node.depth - 1) + text + outcome)
        number += int(is_leaf)
    return "\n".join(
        [
            *lines,
            *_more(len(tree.nodes) - MAX_LINES, "nodes"),
            f"{_default(fit)}  ({notes[-1]})",
            *_closing(fit),
        ]
    )


def list_details(fit: RuleList) -> list[str]:
    def cells(rules: Rules, numbers: list[object]) -> list[tuple[object, ...]]:
        figures = zip(numbers, rules.prediction, rules.covered, rules.correct, rules.confidence)
        return [
            (number, label, f"{covered:.0f}", f"{correct:.0f}", percent(share))
            for number, label, covered, correct, share in figures
        ]

    rows = cells(fit.rules[:MAX_PRINTED], list(range(MAX_PRINTED)))
    rows += [] if fit.rules.default is None else cells(fit.rules.default, ["Otherwise"])
    return [aligned([("Rule", "Class", "Covered", "Correct", "Confidence"), *rows], left=2)]


def oner_table(fit: OneRFit) -> pd.DataFrame:
    """Training rows, as classes by levels."""
    rules = fit.learnt
    tests = [(test, test.test_text(rules.features[0], whole=False)) for test in rules.tests]
    levels = [
        text.removeprefix("= ") + " or missing" * (test.missing and text != "is missing")
        for test, text in tests
    ]
    index, columns = (
        pd.Index(fit.schema.classes, name=fit.schema.target),
        pd.Index(levels, name=fit.ranking[0][0]),
    )
    return pd.DataFrame(fit.answered[:-1].T, index, columns, np.result_type(fit.answered, np.int64))


def oner_details(fit: OneRFit) -> list[str]:
    if not len(fit.learnt):
        return list_details(fit)
    table, test = oner_table(fit).iloc[:, :MAX_PRINTED], fit.test
    shown = "" if table.shape[1] == len(fit.learnt) else f", first {MAX_PRINTED} levels"
    margins = with_margins(
        str(table.index.name),
        list(table.index),
        list(table.columns),
        table.to_numpy(),
        "{:.0f}",
        stars=True,
    )
    return [
        *([] if fit.is_textbook else list_details(fit)),
        f"Contingency table of {table.index.name} by {table.columns.name}{shown}, with each "
        f"column's maximum starred:\n{margins}",
        f"Pearson's chi-squared test:\nX-squared = {test.statistic:.5g}, df = {test.df}, "
        f"{p_value_text(test.p_value)}",
    ]


def ranking_text(fit: OneRFit) -> str:
    rows, places = [("", "", "Attribute", "Accuracy")], dict[int, int]()
    for place, (name, correct) in enumerate(fit.ranking, 1):
        accuracy = percent(correct / fit.schema.class_counts.sum())
        rows.append(
            (str(places.setdefault(correct, place)), "*" * (place == 1), str(name), accuracy)
        )
    return aligned(rows, left=4)


def _page(title: str, above: list[str], table: str, below: list[str]) -> str:
    first, last = ("<br>".join(map(html.escape, lines)) for lines in (above, below))
    return f"<p><b>{title}</b> {first}</p>{table}<p>{last}</p>"


def list_html(fit: RuleList, title: str) -> str:
    numbers = np.append(np.arange(min(len(fit.rules), MAX_PRINTED)), -1)
    table = fit.rules._repr_html_(probability_texts(fit, numbers))
    return _page(title, _policy(fit), table, _closing(fit))


def path_text(fit: RcarFit) -> str:
    rows = [
        (step, df, f"{100 * dev:.2f}", f"{lambd:.4g}")
        for step, (df, dev, lambd) in enumerate(zip(*fit.table), 1)
    ]
    return aligned([("", "Df", "%Dev", "Lambda"), *rows])


def held_out_accuracy(fit: RcarFit) -> float | None:
    if fit.validation is None:
        return None
    return 1 - float(fit.validation.error[fit.table.lambd.tolist().index(fit.penalty)])


def _scores_closing(fit: RcarFit) -> list[str]:
    scores, classes = fit.scores, fit.schema.classes
    found = "rules found" if fit.is_searched else "mined rules"
    lines = [
        f"{len(scores.rules)} weights of size {scores.size} on {fit.mined_count} {found}, at "
        f"lambda = {fit.penalty:.4g}"
    ]
    if (accuracy := held_out_accuracy(fit)) is not None:
        lines.append(
            "Cross-validated "
            f"accuracy{'' if fit.decision.is_likeliest else ' of the likeliest class'}: "
            f"{percent(accuracy)}"
        )
    if len(classes) == 2:
        method = (
            f"Start from {scores.intercepts[1]:+.3g} and add the weight of each rule that fires; "
            f"the probability of {classes[1]} is 1 / (1 + exp(-total))."
        )
    else:
        starts = ", ".join(
            f"{value:+.3g} for {label}" for value, label in zip(scores.intercepts, classes)
        )
        method = (
            f"Start from {starts}, and add the weight of each rule that fires; a class's "
            "probability is exp(its total), divided by the sum of that over all classes."
        )
    return [*lines, *decision_lines(fit.decision, classes), *_weighting(fit.schema), method]


def scores_text(fit: RcarFit) -> str:
    if fit.solution is None:
        return f"Lasso path over {fit.mined_count} mined rules\n{path_text(fit)}"
    rules = fit.scores.rules.head(MAX_LINES)
    lines = _numbered(rules.sentences(), list(map(rows_text, rules.covered)), len(rules)) or [
        "No rules"
    ]
    return "\n".join([*lines, *_more(len(fit.scores.rules) - len(rules)), *_scores_closing(fit)])


def scores_html(fit: RcarFit, title: str) -> str:
    return _page(title, [], fit.scores.rules._repr_html_(), _scores_closing(fit))
