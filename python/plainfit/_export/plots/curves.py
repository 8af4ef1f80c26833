"""Pictures of paths, searches and comparisons."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..._learners.lasso import Path
from ..._types import Array
from .canvas import axes_or_new, label

MAX_LINES = 12


def _penalty_axis(ax: Axes, penalties: Array, kept: Array, chosen: float | None) -> Array:
    """Log lambda along the bottom, the number of rules along the top. Returns the logs."""
    positive = penalties[penalties > 0]
    floor = positive.min() / 2 if len(positive) else 1
    logs = np.log(np.maximum(penalties, floor))
    ticks = np.unique(np.linspace(0, len(logs) - 1, 9).round().astype(int))
    top = ax.secondary_xaxis("top")
    top.set_xticks(logs[ticks], [str(count) for count in kept[ticks]])
    top.set_xlabel("Rules kept")
    ax.set_xlabel("log(lambda)")
    if chosen is not None:
        ax.axvline(np.log(max(chosen, floor)), color="0.3", linestyle=":")
    return logs


def plot_path(path: Path, chosen: float | None, ax: Axes | None) -> Axes:
    ax = axes_or_new(ax)
    logs = _penalty_axis(ax, path.penalties, path.rules_kept(), chosen)
    ax.plot(logs, np.array([path.weights_at(step) for step in range(len(logs))]), linewidth=1)
    ax.set_ylabel("Weight")
    return ax


def plot_validation(
    curve: pd.DataFrame, select: str, chosen: float | None, ax: Axes | None
) -> Axes:
    ax = axes_or_new(ax)
    logs = _penalty_axis(ax, curve["lambd"].to_numpy(), curve["df"].to_numpy(), chosen)
    measure = "error" if select == "errors" else "deviance"
    ax.errorbar(logs, curve[measure], curve[f"{measure}_se"].fillna(0), fmt=".", ecolor="0.75")
    ax.set_ylabel("Held-out error rate" if select == "errors" else "Held-out deviance")
    return ax


def _moves(history: pd.DataFrame) -> list[str]:
    signs = {"add": "+", "drop": "-"}
    return [
        f"{signs[action]} {label(name, 28)}" if action in signs else action
        for action, name in zip(history["action"], history["feature"])
    ]


def plot_errors_by_k(
    history: pd.DataFrame, ks: Array, rates: Sequence[Array], ax: Axes | None
) -> Axes:
    ax, order = axes_or_new(ax, 8), np.argsort(ks)
    steps = np.unique(np.linspace(0, len(rates) - 1, MAX_LINES).round().astype(int))
    for step, shade in zip(steps, np.linspace(0.9, 0, len(steps))):
        ax.plot(
            ks[order],
            rates[step][order],
            ".-",
            color=colormaps["viridis"](shade),
            label=f"{step}: {_moves(history)[step]}",
        )
    ax.plot(
        history["k"].iloc[-1],
        history["rate"].iloc[-1],
        "o",
        color="crimson",
        fillstyle="none",
        markersize=11,
    )
    ax.set(xlabel="k", ylabel="Leave-one-out error rate")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(
        title="Step", loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize="small"
    )
    return ax


def plot_errors_by_step(history: pd.DataFrame, ax: Axes | None) -> Axes:
    ax = axes_or_new(ax, 7, max(3, 1 + 0.2 * len(history)))
    ax.plot(history["rate"], history["step"], "o-")
    ax.set_yticks(
        history["step"],
        [f"{move} (k = {k})" for move, k in zip(_moves(history), history["k"])],
        fontsize="small",
    )
    ax.set(xlabel="Leave-one-out error rate", ylim=(len(history) - 0.5, -0.5))
    return ax


def plot_errors_by_leaves(curve: pd.DataFrame, chosen: int, ax: Axes | None) -> Axes:
    ax = axes_or_new(ax)
    ax.errorbar(curve["leaves"], curve["error"], curve["error_se"], fmt="o-", ecolor="0.6")
    ax.axvline(chosen, color="0.3", linestyle=":")
    ax.set(xlabel="Leaves", ylabel="Held-out error rate")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


def plot_comparison(table: pd.DataFrame, scoring: str, ax: Axes | None) -> Axes:
    """Models without rules stand apart, on the right."""
    ax = axes_or_new(ax)
    table = pd.DataFrame(table).dropna(subset=scoring)
    places = np.log1p(table["size"].to_numpy())
    has_rules = ~np.isnan(places)
    end = max(np.nanmax(places), 1)
    places[~has_rules] = end * (1.2 + 0.08 * np.arange(np.count_nonzero(~has_rules)))
    for place, (name, row) in zip(places, table.iterrows()):
        marker = {"fmt": "*", "markersize": 15} if row["chosen"] else {"fmt": "o"}
        ax.errorbar(
            place,
            row[scoring],
            row[f"{scoring}_se"],
            label=label(name, 24) + " (chosen)" * row["chosen"],
            **marker,
        )
    counts = [
        count
        for count in (0, 1, 3, 10, 30, 100, 300, 1_000, 10_000)
        if np.log1p(count) <= end * 1.05
    ]
    apart = [] if has_rules.all() else [places[~has_rules].mean()]
    ax.set_xticks([*np.log1p(counts), *apart], [*map(str, counts), *["no rules"] * len(apart)])
    ax.set(xlabel="Size", ylabel=f"Cross-validated {scoring}")
    ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    return ax
