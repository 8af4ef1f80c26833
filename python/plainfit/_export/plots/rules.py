"""Pictures of rules and trees."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..._rules.rule_list import RuleList
from ..._rules.rules import Rules
from ..._rules.tree import TreeFit
from ..._types import Array
from ..text import probability_texts, rows_text
from .canvas import axes_or_new, class_colours, class_legend, label

MAX_BARS = 30
MAX_WEIGHTS = 40
MAX_LEAVES = 60


def _largest(sizes: Array, most: int) -> Array:
    return np.sort(np.argsort(-sizes, kind="stable")[:most])


def plot_mosaic(table: pd.DataFrame, ax: Axes | None) -> Axes:
    """`table` holds classes by levels. The smallest levels are pooled past `MAX_BARS`."""
    counts = table.to_numpy()
    shown = _largest(table.sum().to_numpy(), MAX_BARS)
    names = [label(name, 30) for name in table.columns[shown]]
    if len(shown) < counts.shape[1]:
        names.append(f"{counts.shape[1] - len(shown):,} others")
        counts = np.column_stack([counts[:, shown], np.delete(counts, shown, axis=1).sum(axis=1)])
    totals = counts.sum(axis=0)
    colours = class_colours(counts.sum(axis=1))
    # Every level gets room for its name, however few rows it has.
    widths = totals / totals.sum()
    room = np.maximum(widths + 0.012, 0.045)
    centres = np.cumsum(room) - room / 2
    is_crowded = (np.array(list(map(len, names))) / 62 > room).any()
    ax = axes_or_new(ax, 8, 5.4 if is_crowded else 4.2)
    for shares, tops, colour in zip(counts / totals, np.cumsum(counts / totals, axis=0), colours):
        ax.bar(centres, shares, widths, tops - shares, color=colour, linewidth=0)
    ax.set_xticks(centres, names, fontsize="small", rotation=90 if is_crowded else 0)
    ax.set(
        xlabel=label(table.columns.name, 70),
        ylabel="Share of the level's rows",
        xlim=(0, room.sum()),
        ylim=(0, 1),
    )
    class_legend(ax, table.index.name, list(table.index), colours)
    return ax


def _rows_of_text(ax: Axes | None, texts: list[str]) -> Axes:
    labels = [label(text, 62, 3) for text in texts]
    lines = max((text.count("\n") + 1 for text in labels), default=1)
    ax = axes_or_new(ax, 10, max(3, 1.2 + len(texts) * (0.12 + 0.16 * lines)))
    ax.set_yticks(range(len(texts)), labels, fontsize="small")
    ax.set_ylim(max(len(texts), 1) - 0.4, -0.6)
    return ax


def plot_rule_bars(fit: RuleList, ax: Axes | None) -> Axes:
    rules, answered, outcomes = fit.rules, fit.answered, fit.schema.classes[fit.winners]
    shown = _largest(answered[:-1].sum(axis=1), MAX_BARS)
    texts = [
        f"{number}. {text} → {outcomes[number]}"
        for number, text in zip(shown, rules[shown].compact().texts(whole=False))
    ]
    ax = _rows_of_text(ax, [*texts, f"Otherwise → {outcomes[-1]}"])
    counts, notes = answered[[*shown, -1]], probability_texts(fit, np.append(shown, -1))
    colours = class_colours(rules.schema.class_counts.tolist())
    for own, ends, colour in zip(counts.T, np.cumsum(counts, axis=1).T, colours):
        ax.barh(range(len(counts)), own, left=ends - own, color=colour)
    for line, (total, note) in enumerate(zip(counts.sum(axis=1), notes)):
        ax.text(
            total,
            line,
            f" {label(note, 30)}, {rows_text(total)}",
            fontsize=8,
            va="center",
            clip_on=True,
        )
    ax.set_xlim(0, 2 * counts.sum(axis=1).max())
    ax.set_xlabel("Training rows that the rule answers for")
    if len(shown) < len(rules):
        ax.set_title(f"The {len(shown)} largest of {len(rules):,} rules", fontsize="medium")
    class_legend(ax, rules.schema.target, list(rules.schema.classes), colours)
    return ax


def plot_weights(rules: Rules, ax: Axes | None) -> Axes:
    assert rules.weight is not None
    numbers = _largest(abs(rules.weight), MAX_WEIGHTS)
    shown, schema, weights = rules[numbers].compact(), rules.schema, rules.weight[numbers]
    lines = zip(numbers, shown.texts(whole=False), shown.covered)
    ax = _rows_of_text(
        ax, [f"{number}. {text} ({rows_text(rows)})" for number, text, rows in lines]
    )
    colours = class_colours(schema.class_counts.tolist())
    is_binary = len(schema.classes) == 2
    codes = (weights > 0).astype(int) if is_binary else shown.class_codes
    ax.barh(range(len(shown)), weights, color=[colours[code] for code in codes])
    ax.axvline(0, color="0.3", linewidth=0.8)
    ax.set_xlabel(
        f"Log-odds of {label(schema.classes[1], 30)}" if is_binary else "Added to the class's score"
    )
    if len(shown) < len(rules):
        ax.set_title(f"The {len(shown)} largest of {len(rules):,} weights", fontsize="medium")
    class_legend(ax, schema.target, list(schema.classes), colours)
    return ax


def plot_tree(fit: TreeFit, ax: Axes | None) -> Axes:
    """Levels that would pass `MAX_LEAVES` lines are folded into their parents."""
    tree, schema = fit.tree, fit.schema
    depths = np.array([node.depth for node in tree.nodes])
    counts, numbers = tree.node_counts(fit.answered), np.cumsum(tree.is_leaf) - 1
    ends = [
        int(np.count_nonzero((depths == depth) | ((depths < depth) & tree.is_leaf)))
        for depth in range(depths.max() + 1)
    ]
    deepest = min(max(int(np.searchsorted(ends, MAX_LEAVES, "right")) - 1, 1), len(ends) - 1, 8)
    shown = [
        (place, node, text, is_leaf)
        for place, (node, text, is_leaf) in enumerate(zip(tree.nodes, tree.texts(), tree.is_leaf))
        if node.depth <= deepest
    ]
    lines = min(ends[deepest], MAX_LEAVES)
    colours = class_colours(schema.class_counts.tolist())
    ax = axes_or_new(ax, 2.6 * deepest + 3, 0.8 + 0.42 * lines)
    line = 0
    #: The line on which the open node at each depth stands.
    parents: dict[int, int] = {}
    for place, node, text, is_leaf in shown:
        if line >= MAX_LEAVES:
            ax.set_title(f"The first {MAX_LEAVES} of {ends[deepest]:,} branches", fontsize="medium")
            break
        parents[node.depth] = line
        if node.depth:
            ax.plot(
                [node.depth - 1, node.depth - 1, node.depth],
                [parents[node.depth - 1], line, line],
                color="0.55",
                linewidth=1,
            )
            ax.text(
                node.depth - 0.97,
                line - 0.04,
                label(text, 38, 2),
                fontsize=8,
                va="bottom",
                linespacing=0.95,
            )
        if is_leaf or node.depth == deepest:
            code = fit.winners[numbers[place]] if is_leaf else node.class_code
            tally = f"{counts[place, code]:,.0f}/{counts[place].sum():,.0f}"
            outcome = f"{label(schema.classes[code], 18)} {tally}"
            ax.text(
                node.depth + 0.02,
                line,
                f"{numbers[place]}. {outcome}" if is_leaf else f"{outcome} …",
                fontsize=8,
                va="center",
                bbox={
                    "boxstyle": "round",
                    "facecolor": colours[code],
                    "alpha": 0.35,
                    "linewidth": 0,
                },
            )
            line += 1
    ax.set(xlim=(-0.05, deepest + 1), ylim=(lines - 0.5, -1))
    ax.set_axis_off()
    return ax
