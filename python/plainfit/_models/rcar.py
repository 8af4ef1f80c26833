"""RCAR: class association rules, weighted by a lasso logistic model."""

import html
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import _core
from .._checks import flag, listed, number, option, warn, whole
from .._report import aligned, percent
from .._rules.rules import MAX_PRINTED, Rules
from .._rules.sql import Writer, class_code
from .._runtime import Runtime
from .._table.bins import Binning
from .._table.blocks import Block
from .._table.columns import Array
from .._table.dataset import Dataset
from .._table.features import Feature
from .._table.training import Training
from .base import Classifier
from .first_match import why_default
from .lasso import Votes
from .mining import MAX_RULES, Miner, Mining
from .rcar_fit import RcarFit, fit_along, fit_validated

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class RcarClassifier(Classifier[RcarFit]):
    """Mine class association rules, and keep the few that a lasso logistic model needs.

    Args:
        s: The least support. None finds thresholds for each class within `rule_budget`.
        c: The least confidence. None means 0.7 if `s` is given, and else no threshold.
        maxl: The longest rule, counting the class: 4 allows three conditions.
        lambd: "cv" cross-validates the penalty. Or one penalty; or several, or None for the
            default grid, which fit a path and leave the choice to `predict(X, lambd=...)`.
        nfolds: Folds for "cv". Each bins and mines on its own training rows.
        select: "cv" takes the largest penalty with the fewest "errors", or the largest whose
            held-out "deviance" is close to the least.
        rule_budget: How many rules the lasso chooses from when `s` is None.
        max_rules: Mining with a given `s` raises an error past this many rules.
        missing_items: Whether "is missing" is a condition.
        class_weight: None, "balanced", or a dict of weights by class.
        random_state: Seeds the folds.
        n_jobs: Threads; None means every core.

    Attributes:
        rules_: The `Rules` kept, with their `weight`. For two classes a weight adds to the
            log-odds of the second; for more, to the score of the rule's prediction.
        intercept_: A number for two classes, else one for each class.
        mined_rules_: All the `Rules` that were mined.
        path_: A frame of `df`, `dev` and `lambd`.
        lambd_: The chosen penalty, or None.
        cv_: A frame of held-out `error` and `deviance`, with standard errors, by `lambd`.
        cv_accuracy_: The held-out accuracy at `lambd_`.

    Examples:
        >>> import plainfit as pf
        >>> pf.RcarClassifier().fit(pf.datasets.vote(), "party").cv_accuracy_ > 0.94
        True
    """

    def __init__(
        self,
        s: float | None = None,
        c: float | None = None,
        maxl: int = 4,
        lambd: Any = "cv",
        *,
        nfolds: int = 5,
        select: str = "deviance",
        rule_budget: int = 2_000,
        max_rules: int = MAX_RULES,
        missing_items: bool = True,
        class_weight: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.s = s
        self.c = c
        self.maxl = maxl
        self.lambd = lambd
        self.nfolds = nfolds
        self.select = select
        self.rule_budget = rule_budget
        self.max_rules = max_rules
        self.missing_items = missing_items
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _learn(self, data: Dataset, runtime: Runtime) -> RcarFit:
        confidence = self.c if self.c is not None else 0 if self.s is None else 0.7
        settings = replace(
            Mining.checked(self.s, confidence, self.maxl, self.max_rules),
            budget=whole("rule_budget", self.rule_budget, 1),
            missing_items=flag("missing_items", self.missing_items),
        )
        validates = isinstance(self.lambd, str) and option("lambd", self.lambd, ["cv"])
        penalties = None if validates or self.lambd is None else _checked_penalties(self.lambd)
        whole("nfolds", self.nfolds, 2)
        option("select", self.select, ("deviance", "errors"))
        binning = Binning("quick_mdlp" if self.s is None else "mdlp")
        training = Training(
            data.in_memory() if validates else data, runtime, binning, self.class_weight
        )
        miner = Miner(training, settings)
        mined = miner.mine()
        if validates:
            fit = fit_validated(miner, mined, self.nfolds, self.random_state, self.select)
        else:
            fit = fit_along(miner, mined, penalties)
        self._warn_of_gaps(fit)
        return replace(fit, mined=mined.compact())

    def _warn_of_gaps(self, fit: RcarFit) -> None:
        classes = fit.schema.classes
        advice = "lower the support s or the confidence c"
        if (
            len(classes) > 1
            and not fit.path.rules_kept().any()
            and (not len(fit.mined) or not fit.path.penalties[0])
        ):
            cause = (
                f"; {advice}" if self.s is not None else ", as no condition tells the classes apart"
            )
            warn(f"no usable rule was found, so the model is the intercept alone{cause}")
        elif self.s is not None and len(
            lacking := classes[np.bincount(fit.mined.class_codes, minlength=len(classes)) == 0]
        ):
            warn(f"no rule was mined for the class {listed(lacking.tolist())}; {advice}")

    def _solution(self, lambd: float | None) -> tuple[Rules, Votes]:
        state = self._state
        if lambd is None:
            return state.chosen
        smallest = state.path.penalties[-1]
        if number("lambd", lambd, 0, math.inf) < smallest * (1 - 1e-9):
            warn(
                f"lambd={lambd:g} is below the fitted path, so its last solution ({smallest:g}) is "
                "used; fit with that lambd to reach it"
            )
        return state.path.at(float(lambd))

    def _used_features(self) -> Sequence[Feature]:
        return self._state.chosen[0].features

    def _at(self, lambd: float | None) -> "RcarClassifier":
        """This model with another penalty chosen."""
        if lambd is None:
            return self
        other = type(self)(**self.get_params())
        other._fitted = replace(self._state, penalty=lambd)
        vars(other._fitted)["chosen"] = self._solution(lambd)
        return other

    @property
    def mined_rules_(self) -> Rules:
        return self._state.mined

    @property
    def rules_(self) -> Rules:
        return self._state.chosen[0]

    @property
    def lambd_(self) -> float | None:
        return self._state.penalty

    @property
    def intercept_(self) -> Any:
        return self.intercept()

    @property
    def path_(self) -> pd.DataFrame:
        path, shown = self._state.path, self._state.shown
        return pd.DataFrame(
            {
                "df": path.rules_kept()[shown],
                "dev": path.deviance_explained[shown],
                "lambd": path.penalties[shown],
            }
        )

    @property
    def cv_(self) -> pd.DataFrame:
        if (found := self._state.validation) is None:
            raise AttributeError("cv_ exists only after cross-validation")
        columns = {
            "lambd": found.penalties,
            "df": self._state.path.rules_kept()[self._state.shown][: len(found.penalties)],
        }
        for name, totals in (("error", found.errors), ("deviance", 2 * found.losses)):
            columns |= {name: found.mean(totals), f"{name}_se": found.standard_error(totals)}
        return pd.DataFrame(columns)

    @property
    def cv_accuracy_(self) -> float:
        curve = self.cv_
        return float(1 - curve["error"][curve["lambd"] == self.lambd_].iloc[0])

    def coef(self, lambd: float | None = None) -> pd.DataFrame:
        """The rules kept at a penalty, as a frame like `rules_.to_frame()`."""
        return self._solution(lambd)[0].to_frame()

    def intercept(self, lambd: float | None = None) -> Any:
        """The intercept at a penalty: a number for two classes, else one for each class."""
        intercepts = self._solution(lambd)[1].intercepts
        return float(intercepts[1] - intercepts[0]) if len(intercepts) == 2 else intercepts

    def predict(self, X: Any, lambd: float | None = None) -> Any:
        """The class of each row, at the chosen penalty or at `lambd`."""
        return Classifier.predict(self._at(lambd), X)

    def predict_proba(self, X: Any, lambd: float | None = None) -> Any:
        """Probabilities of shape (rows, classes), at the chosen penalty or at `lambd`."""
        return Classifier.predict_proba(self._at(lambd), X)

    def explain(self, X: Any, lambd: float | None = None) -> pd.DataFrame:
        """For each row: the `prediction`, its `probability`, and the rules that fired."""
        return Classifier.explain(self._at(lambd), X)

    def _predict(self, block: Block) -> Array:
        rules, votes = self._state.chosen
        return self.classes_.take(_core.best_class(rules.bind(block), rules.bodies, votes))

    def _predict_proba(self, block: Block) -> Array:
        rules, votes = self._state.chosen
        return _core.class_probabilities(rules.bind(block), rules.bodies, votes).reshape(
            -1, len(self.classes_)
        )

    def _explain(self, block: Block) -> pd.DataFrame:
        rules, votes = self._state.chosen
        groups, patterns = _core.fired_patterns(rules.bind(block), rules.bodies)
        scored = self.classes_[votes.classes]
        terms = [
            f"{text} ({weight:+.3g} for {label})"
            for text, weight, label in zip(rules.texts(), votes.weights, scored)
        ]
        texts = np.array(["; ".join(map(terms.__getitem__, fired)) for fired in patterns], object)[
            groups
        ]
        is_default = texts == ""
        texts[is_default] = why_default(block, rules.features, is_default)
        fired = np.fromiter(map(tuple, patterns), object, len(patterns))[groups]
        return pd.DataFrame(
            {
                "prediction": self._predict(block),
                "probability": self._predict_proba(block).max(axis=1),
                "rules": fired,
                "explanation": pd.Series(texts, dtype=object),
            }
        )

    def to_sql(
        self, dialect: str = "duckdb", probability_of: Any = None, lambd: float | None = None
    ) -> str:
        """One SQL expression that gives what `predict` gives.

        Args:
            dialect: "duckdb", "sqlite" or "postgres".
            probability_of: A class, to get its probability instead.
            lambd: A penalty other than the chosen one.
        """
        rules, votes = self._solution(lambd)
        writer = Writer(dialect)
        write = (
            writer.best_score
            if probability_of is None
            else partial(writer.probability, code=class_code(rules, probability_of))
        )
        return write(rules, votes.classes, votes.intercepts)

    def _path_text(self) -> str:
        rows = [
            (step, df, f"{100 * dev:.2f}", f"{lambd:.4g}")
            for step, (df, dev, lambd) in enumerate(self.path_.itertuples(index=False), 1)
        ]
        return aligned([("", "Df", "%Dev", "Lambda"), *rows])

    def _footer(self) -> str:
        intercepts = self._state.chosen[1].intercepts
        starts = [f"{value:+.3g} for {label}" for value, label in zip(intercepts, self.classes_)]
        lines = [
            f"Start from {', '.join(starts[len(starts) == 2 :])}; "
            + (
                "a total above zero predicts it." if len(starts) == 2 else "the highest total wins."
            ),
            f"{len(self.rules_)} weights on {len(self.mined_rules_)} mined rules, at lambda = "
            f"{self.lambd_:.4g}",
        ]
        if self._state.validation is not None:
            lines.append(f"Cross-validated accuracy: {percent(self.cv_accuracy_)}")
        return "\n".join(lines)

    def _text(self) -> str:
        if self.lambd_ is None:
            return f"Lasso path over {len(self.mined_rules_)} mined rules\n{self._path_text()}"
        return f"{self.rules_.to_text(10 * MAX_PRINTED)}\n{self._footer()}"

    def _details(self) -> list[str]:
        return [] if self.lambd_ is None else [self._path_text()]

    def _html(self) -> str:
        if self.lambd_ is None:
            return super()._html()
        footer = html.escape(self._footer()).replace("\n", "<br>")
        return f"<p><b>RcarClassifier</b></p>{self.rules_._repr_html_()}<p>{footer}</p>"

    def plot(self, ax: "Axes | None" = None, *, kind: str | None = None) -> "Axes":
        """Draw the kept rules' "weights", the coefficient "path", or the "cv" curve.

        By default: the curve after cross-validation, the weights at one penalty, else the path.
        """
        from .._plots import curves, rules

        state = self._state
        default = (
            "cv" if state.validation is not None else "path" if state.penalty is None else "weights"
        )
        kind = option("kind", kind or default, ("weights", "path", "cv"))
        if kind == "cv":
            return curves.plot_validation(self.cv_, self.lambd_, ax)
        return (
            curves.plot_path(state.path, state.penalty, ax)
            if kind == "path"
            else rules.plot_weights(self.rules_, ax)
        )


def _checked_penalties(lambd: Any) -> list[float]:
    values = np.ravel(np.asarray(lambd, object)).tolist()
    if not values:
        raise ValueError("lambd must hold at least one penalty")
    return sorted({number("lambd", value, 0, 1e100) for value in values}, reverse=True)
