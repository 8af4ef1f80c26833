"""RCAR: rules whose weights add up, fitted by a lasso logistic model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from .._checks import find_column, flag, number, option, warn, whole
from .._data.dataset import Dataset
from .._data.features import Feature
from .._data.sample import observations
from .._data.screening import prepare
from .._data.sources import Work
from .._data.training import Training
from .._export import text
from .._export.explain import explain_scores
from .._learners.measuring import given_bound, size_bound
from .._learners.mining import MAX_RULES, Mining
from .._learners.rcar import Penalty, RcarFit, ScoreOptions, mined_rcar, searched_rcar
from .._rules.rules import Rules
from .._runtime import Runtime
from .._types import Array, Label, MaxSize, Table, Unchecked
from .rule_models import RuleClassifier

if TYPE_CHECKING:
    from matplotlib.axes import Axes

USUAL_MAXL = 4
#: It takes four conditions to correct the overlap of two rules of two. On fewer rows than this, a
#: fourth more often fits noise.
ROWS_FOR_LONGER_RULES = 20_000


class RcarClassifier(RuleClassifier[RcarFit]):
    """A few rules whose weights add up to the log-odds, fitted by a lasso.

    By default the rules come from a search of the table, from the residuals of those found so far.
    With `s`, they are all the class association rules that have that support.

    Args:
        s: The least support, to mine rules rather than search for them.
        c: The least confidence. None means 0.7 if `s` is given, and else no threshold.
        maxl: The longest rule, counting the class: 4 allows three conditions. None means 4, or
            5 where the search has 20,000 rows or more.
        lambd: "cv" cross-validates the penalty. Or one penalty; or several, or None for the
            default grid, which fit a path and leave the choice to `predict(X, lambd=...)`.
        nfolds: Folds for "cv". Each finds its own rules. Without `s`, one of them stands for all
            on a large table.
        select: "cv" takes the largest penalty with the fewest "errors", or the largest whose
            held-out "deviance" is close to the least.
        rule_budget: The most rules that the search may find.
        max_rules: Mining with a given `s` raises an error past this many rules.
        missing_items: Whether a missing value may pass a condition.
        monotonic_cst: For two classes, and without `s`: 1 where the probability of the second
            may only rise with a column, and -1 where it may only fall. A dict by name, or a list
            with a value for each column, in which 0 is no constraint.
        random_state: Seeds the folds and the sample.
        max_size: The most that `size_` may be. "auto" is 30, and 10 more for each class past two;
            None lifts the bound. With `s`, "auto" does too.
        costs: The cost of missing each class, as a dict in which an unnamed class has 1. `predict`
            takes the class with the greatest probability times cost.
        class_weight: None, "balanced", or a dict of weights by class. These shift probabilities.
        weights_are: Row weights are "relative", or "counts" of the rows that each stands for.
        n_jobs: Threads; None means every core.

    Attributes:
        rules_: The `Rules` kept, with their `weight`. For two classes a weight adds to the
            log-odds of the second; for more, to the score of the rule's prediction.
        size_: The size of all their conditions.
        intercept_: A number for two classes, else one for each class.
        mined_rules_: All the `Rules` that were found or mined.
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
        maxl: int | None = None,
        lambd: Unchecked = "cv",
        *,
        nfolds: int = 5,
        select: str = "deviance",
        rule_budget: int = 2_000,
        max_rules: int = MAX_RULES,
        missing_items: bool = True,
        monotonic_cst: Unchecked = None,
        random_state: Unchecked = 0,
        max_size: MaxSize = "auto",
        costs: Unchecked = None,
        class_weight: Unchecked = None,
        weights_are: str = "relative",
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
        self.monotonic_cst = monotonic_cst
        self.random_state = random_state
        self.max_size = max_size
        self.costs = costs
        self.class_weight = class_weight
        self.weights_are = weights_are
        self.n_jobs = n_jobs

    def _penalty(self) -> Penalty:
        validates = isinstance(self.lambd, str) and bool(option("lambd", self.lambd, ["cv"]))
        given = None if validates or self.lambd is None else _checked_penalties(self.lambd)
        nfolds, select = (
            whole("nfolds", self.nfolds, 2),
            option("select", self.select, ("deviance", "errors")),
        )
        return Penalty(validates, given, nfolds, select, self.random_state)

    def _learn(self, data: Dataset, runtime: Runtime) -> RcarFit:
        support, confidence = (1.0, 0.0) if self.s is None else (self.s, 0.7)
        settings = Mining.checked(
            support,
            confidence if self.c is None else self.c,
            USUAL_MAXL if self.maxl is None else self.maxl,
            self.max_rules,
        )
        settings = replace(settings, missing_items=flag("missing_items", self.missing_items))
        budget, penalty = whole("rule_budget", self.rule_budget, 1), self._penalty()
        if self.s is not None:
            if self.monotonic_cst is not None:
                raise ValueError("monotonic_cst needs the search for rules; leave out s")
            training = prepare(
                data.in_memory(runtime) if penalty.validates else data,
                runtime,
                class_weight=self.class_weight,
            )
            return mined_rcar(training, settings, penalty, given_bound(self.max_size))
        training = prepare(data, runtime, class_weight=self.class_weight).with_ranges()
        max_size = size_bound(self.max_size, len(training.classes))
        goes_deeper = self.maxl is None and observations(training).sum() >= ROWS_FOR_LONGER_RULES
        max_conditions = settings.max_items + int(goes_deeper)
        options = ScoreOptions(
            max_size, budget, max_conditions, settings.confidence, settings.missing_items
        )
        return searched_rcar(training, options, penalty, _trends(self.monotonic_cst, training))

    def _at(self, lambd: float | None) -> Self:
        """This model with another penalty chosen."""
        if lambd is None:
            return self
        path = self._fit.whole()[1]
        if (penalty := number("lambd", lambd, 0, math.inf)) < path.penalties[-1] * (1 - 1e-9):
            warn(
                f"lambd={lambd:g} is below the fitted path, so its last solution "
                f"({path.penalties[-1]:g}) is used; fit with that lambd to reach it"
            )
        return self._with(replace(self._fit, penalty=penalty, solution=path.at(penalty)))

    @property
    def mined_rules_(self) -> Rules:
        return self._fit.whole()[0]

    @property
    def lambd_(self) -> float | None:
        return self._fit.penalty

    @property
    def intercept_(self) -> float | Array:
        return self.intercept()

    @property
    def path_(self) -> pd.DataFrame:
        return pd.DataFrame(self._fit.table._asdict())

    @property
    def cv_(self) -> pd.DataFrame:
        if (found := self._fit.validation) is None:
            raise AttributeError("cv_ exists only after cross-validation")
        steps = self.path_[["lambd", "df"]][: len(found.error)]
        return steps.assign(
            error=found.error,
            error_se=found.error_se,
            deviance=found.deviance,
            deviance_se=found.deviance_se,
        )

    @property
    def cv_accuracy_(self) -> float:
        if (accuracy := text.held_out_accuracy(self._fit)) is None:
            raise AttributeError("cv_accuracy_ exists only after cross-validation")
        return accuracy

    def coef(self, lambd: float | None = None) -> pd.DataFrame:
        """The rules kept at a penalty, as a frame like `rules_.to_frame()`."""
        return self._at(lambd).rules_.to_frame()

    def intercept(self, lambd: float | None = None) -> float | Array:
        """The intercept at a penalty: a number for two classes, else one for each class."""
        intercepts = self._at(lambd)._fit.scores.intercepts
        return float(intercepts[1] - intercepts[0]) if len(intercepts) == 2 else intercepts

    def predict(self, X: Table, lambd: float | None = None) -> Table:
        """The class of each row, at the chosen penalty or at `lambd`."""
        return RuleClassifier.predict(self._at(lambd), X)

    def predict_proba(self, X: Table, lambd: float | None = None) -> Table:
        """Probabilities of shape (rows, classes), at the chosen penalty or at `lambd`."""
        return RuleClassifier.predict_proba(self._at(lambd), X)

    def explain(
        self, X: Table, lambd: float | None = None, *, of: Label = None, top: int | None = None
    ) -> pd.DataFrame:
        """For each row: the `prediction`, its `probability`, and the rules that fired.

        Args:
            X: The rows.
            lambd: A penalty other than the chosen one.
            of: A class, to get its probability, and only the rules that push towards it.
            top: Keeps so many rules: those that push most towards that class, or the prediction.
        """
        return RuleClassifier.explain(self._at(lambd), X, of=of, top=top)

    def _explainer(self, of: int | None, top: int | None) -> Work[pd.DataFrame]:
        return partial(explain_scores, self._fit.scores, of=of, top=top)

    def to_sql(
        self,
        dialect: str = "duckdb",
        probability_of: Label = None,
        lambd: float | None = None,
        *,
        table: str | Sequence[str] | None = None,
        keep: Sequence[str] = (),
    ) -> str:
        """As for the other rule models, at the chosen penalty or at `lambd`."""
        return RuleClassifier.to_sql(
            self._at(lambd), dialect, probability_of, table=table, keep=keep
        )

    def _text(self) -> str:
        return text.scores_text(self._fit)

    def _details(self) -> list[str]:
        return [] if self.lambd_ is None else [text.path_text(self._fit)]

    def _html(self) -> str:
        return (
            super()._html()
            if self.lambd_ is None
            else text.scores_html(self._fit, type(self).__name__)
        )

    def plot(self, ax: "Axes | None" = None, *, kind: str | None = None) -> "Axes":
        """Draw the kept rules' "weights", the coefficient "path", or the "cv" curve.

        By default: the weights; but the path if no penalty is chosen, and the curve for `cv_rcar`.
        """
        from .._export.plots import curves, rules

        fit = self._fit
        usual = (
            "path"
            if fit.penalty is None
            else "cv"
            if fit.validation and not fit.is_searched
            else "weights"
        )
        kind = option("kind", kind or usual, ("weights", "path", "cv"))
        if kind == "cv":
            return curves.plot_validation(
                self.cv_, fit.validation.select if fit.validation else "", fit.penalty, ax
            )
        return (
            curves.plot_path(fit.whole()[1], fit.penalty, ax)
            if kind == "path"
            else rules.plot_weights(self.rules_, ax)
        )


def _checked_penalties(lambd: Unchecked) -> list[float]:
    values = np.ravel(np.asarray(lambd, object)).tolist()
    if not values:
        raise ValueError("lambd must hold at least one penalty")
    return sorted({number("lambd", value, 0, 1e100) for value in values}, reverse=True)


def _trends(constraints: Unchecked, training: Training) -> dict[Feature, int]:
    if constraints is None:
        return {}
    names = training.schema.names
    if not isinstance(constraints, Mapping):
        if np.shape(constraints) != (len(names),):
            raise ValueError(
                f"monotonic_cst must be a dict, or hold a value for each of the {len(names)} "
                "columns"
            )
        constraints = dict(zip(names, np.asarray(constraints).tolist()))
    signs = {
        find_column(name, names): whole("each value of monotonic_cst", sign, -1, 1)
        for name, sign in constraints.items()
    }
    trends = {own: signs[own.position] for own in training.features if signs.get(own.position)}
    if trends and len(training.classes) > 2:
        raise ValueError(f"monotonic_cst needs two classes, but there are {len(training.classes)}")
    for feature in trends:
        if not (feature.is_numeric or feature.is_ordered or len(feature.levels) <= 2):
            raise ValueError(
                f"monotonic_cst names {feature.name!r}, whose levels have no order; make it an "
                "ordered categorical"
            )
    return trends
