"""Pictures of rules and trees."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._models.nodes import Tree
from .._rules.rules import Rules
from .._table.columns import Array
from .._table.training import Schema
from .canvas import axes_or_new, class_colours, class_legend, label

MAX_BARS = 25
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


def plot_rule_bars(rules: Rules, answered: Array, default: Any, ax: Axes | None) -> Axes:
    shown = _largest(answered[:-1].sum(axis=1), MAX_BARS)
    texts = [
        f"{text} → {outcome}"
        for text, outcome in zip(rules[shown].texts(), rules.prediction[shown])
    ]
    ax = _rows_of_text(ax, [*texts, f"otherwise → {default}"])
    counts = answered[[*shown, -1]]
    colours = class_colours(rules.schema.class_counts.tolist())
    for own, ends, colour in zip(counts.T, np.cumsum(counts, axis=1).T, colours):
        ax.barh(range(len(counts)), own, left=ends - own, color=colour)
    ax.set_xlabel("Training rows that the rule answers for")
    if len(shown) < len(rules):
        ax.set_title(f"The {len(shown)} largest of {len(rules):,} rules", fontsize="medium")
    class_legend(ax, rules.schema.target, list(rules.schema.classes), colours)
    return ax


def plot_weights(rules: Rules, ax: Axes | None) -> Axes:
    shown, schema = rules[:MAX_BARS], rules.schema
    assert shown.weight is not None
    ax = _rows_of_text(ax, shown.texts())
    colours = class_colours(schema.class_counts.tolist())
    is_binary = len(schema.classes) == 2
    codes = (shown.weight > 0).astype(int) if is_binary else shown.class_codes
    ax.barh(range(len(shown)), shown.weight, color=[colours[code] for code in codes])
    ax.axvline(0, color="0.3", linewidth=0.8)
    ax.set_xlabel(
        f"Log-odds of {label(schema.classes[1], 30)}" if is_binary else "Added to the class's score"
    )
    if len(shown) < len(rules):
        ax.set_title(f"The {len(shown)} largest of {len(rules):,} weights", fontsize="medium")
    class_legend(ax, schema.target, list(schema.classes), colours)
    return ax


def plot_tree(tree: Tree, schema: Schema, ax: Axes | None) -> Axes:
    """Levels that would pass `MAX_LEAVES` lines are folded into their parents."""
    depths = np.array([node.depth for node in tree.nodes])
    ends = [
        int(np.count_nonzero((depths == depth) | ((depths < depth) & tree.is_leaf)))
        for depth in range(depths.max() + 1)
    ]
    deepest = min(max(int(np.searchsorted(ends, MAX_LEAVES, "right")) - 1, 1), len(ends) - 1, 5)
    shown = [
        (node, text, is_leaf)
        for node, text, is_leaf in zip(tree.nodes, tree.texts(), tree.is_leaf)
        if node.depth <= deepest
    ]
    lines = min(ends[deepest], MAX_LEAVES)
    colours = class_colours(schema.class_counts.tolist())
    ax = axes_or_new(ax, 2.6 * deepest + 3, 0.8 + 0.42 * lines)
    line = 0
    #: The line on which the open node at each depth stands.
    parents: dict[int, int] = {}
    for node, text, is_leaf in shown:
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
            outcome = f"{label(schema.classes[node.class_code], 22)} {node.tally}"
            ax.text(
                node.depth + 0.02,
                line,
                outcome if is_leaf else f"{outcome} …",
                fontsize=8,
                va="center",
                bbox={
                    "boxstyle": "round",
                    "facecolor": colours[node.class_code],
                    "alpha": 0.35,
                    "linewidth": 0,
                },
            )
            line += 1
    ax.set(xlim=(-0.05, deepest + 1), ylim=(lines - 0.5, -1))
    ax.set_axis_off()
    return ax
