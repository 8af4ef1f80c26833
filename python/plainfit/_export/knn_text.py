"""Nearest-neighbour models as text and tables."""

import pandas as pd

from .._learners.neighbours import NeighboursFit
from .report import aligned
from .text import decision_lines


def history(fit: NeighboursFit, scaled: bool) -> pd.DataFrame:
    model, rows = fit.models[0], []
    for number, step in enumerate(model.searches[scaled]):
        action = "start" if step.position is None else "drop" if model.is_backward else "add"
        name = None if step.position is None else fit.schema.names[step.position]
        rate, k = min(zip(step.rates.tolist(), model.ks))
        rows.append(
            (
                number,
                action,
                f"{name} is missing" if step.marks_gaps else name,
                k,
                round(rate * len(model.labels)),
                rate,
            )
        )
    return pd.DataFrame(rows, columns=["step", "action", "feature", "k", "errors", "rate"])


def steps_text(fit: NeighboursFit) -> str:
    def table(scaled: int) -> str:
        rows = [
            (step, action if action == "start" else f"{action} {name}", k, f"{rate:.4f}")
            for step, action, name, k, _, rate in history(fit, bool(scaled)).itertuples(index=False)
        ]
        return f"{'Scaled' if scaled else 'Raw'} search\n" + aligned(
            [("Step", "Move", "k", "Error rate"), *rows], left=2
        )

    return "\n\n".join(map(table, range(len(fit.models[0].searches))))


def knn_text(fit: NeighboursFit) -> str:
    model, names = fit.models[0], fit.schema.names
    lines = [
        f"kNN classifier on {len(model.labels)} observations",
        f"Uses {len(fit.features)} of {len(names)} variables, "
        f"{'scaled' if model.is_scaled else 'not scaled'}: "
        + (", ".join(str(axis.name) for axis in model.axes) or "none"),
        f"Leave-one-out error rate {model.rates.min():.4g} at k = {model.k}",
    ]
    if fit.test_rate is not None:
        lines.append(f"Test error rate {fit.test_rate:.4g}")
    if filled := [
        f"{names[own.position]} ({own.filled_gaps})" for own in model.spreads if own.filled_gaps
    ]:
        lines.append(f"Missing numbers take the training median: {', '.join(filled)}")
    return "\n".join([*lines, *decision_lines(fit.decision, fit.schema.classes)])


def leaves_table(fit: NeighboursFit) -> pd.DataFrame:
    rows = [
        (
            rule,
            len(model.labels),
            [axis.name for axis in model.axes],
            model.k,
            model.is_scaled,
            model.rates.min(),
        )
        for rule, model in zip(fit.leaves.texts() or ["true"], fit.models)
    ]
    return pd.DataFrame(rows, columns=["rule", "rows", "variables", "k", "scaled", "rate"])


def knn_tree_text(fit: NeighboursFit) -> str:
    lines = [f"kNN in {len(fit.models)} {'leaf' if len(fit.models) == 1 else 'leaves'}"]
    for rule, rows, variables, k, scaled, rate in leaves_table(fit).itertuples(index=False):
        vote = (
            f"k = {k} on {'scaled ' * scaled}{', '.join(map(str, variables))}"
            if variables
            else "the majority"
        )
        lines.append(f"If {rule} then {vote} ({rows} rows, leave-one-out error rate {rate:.4g})")
    return "\n".join([*lines, *decision_lines(fit.decision, fit.schema.classes)])
