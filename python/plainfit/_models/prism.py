"""Covering rules: textbook PRISM, and a short ordered list for noisy data."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from .. import _core
from .._checks import flag, limit, number, option, whole
from .._report import aligned
from .._rules.conditions import GridTest, from_grid
from .._runtime import Runtime
from .._table.bins import THRESHOLDS
from .._table.columns import Array
from .._table.dataset import Dataset
from .._table.grid import find_thresholds, make_grid
from .._table.training import Training
from .first_match import FirstMatchClassifier, RuleList, by_confidence, in_order, rules_from_grid

CRITERIA = ("accuracy", "infogain", "chisq")
PRUNINGS = (None, "pessimistic", "chisq")
#: Without `max_rules`, textbook PRISM gives up past this many rules.
RULE_LIMIT = 10_000
MAX_TRACE_STEPS = 1_000


class Options(NamedTuple):
    criterion: str
    prune: str | None
    min_coverage: int
    max_conditions: int
    max_rules: int


class PrismClassifier(FirstMatchClassifier[RuleList]):
    """Cover the classes with rules, each grown one test at a time.

    Args:
        strategy: "list" gives a short ordered list, in which the first rule that fires answers.
            "textbook" is Cendrowska's PRISM, in which the most confident one does.
        criterion: How tests are compared: "accuracy", "infogain" (FOIL's gain) or "chisq".
        prune: None, "pessimistic" or "chisq": drops conditions from each rule as it is made.
        complexity: For "list", scales the price of a condition. Raise it for a shorter list.
        min_coverage: The fewest training rows that a rule may cover.
        max_conditions: The most conditions in a rule.
        max_rules: The most rules. Without it, "textbook" raises an error past 10,000.
        verbose: For "textbook", prints every candidate's p/t at each step.
        class_weight: None, "balanced", or a dict of weights by class.
        n_jobs: Threads; None means every core.

    Attributes:
        rules_: The `Rules`.
        default_: The class given when no rule fires.

    Examples:
        >>> import plainfit as pf
        >>> print(pf.PrismClassifier().fit(pf.datasets.vote(), "party").rules_[:1].prediction)
        ['republican']
    """

    def __init__(
        self,
        strategy: str = "list",
        *,
        criterion: str = "infogain",
        prune: str | None = None,
        complexity: float = 1.0,
        min_coverage: int = 1,
        max_conditions: int | None = None,
        max_rules: int | None = None,
        verbose: bool = False,
        class_weight: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.strategy = strategy
        self.criterion = criterion
        self.prune = prune
        self.complexity = complexity
        self.min_coverage = min_coverage
        self.max_conditions = max_conditions
        self.max_rules = max_rules
        self.verbose = verbose
        self.class_weight = class_weight
        self.n_jobs = n_jobs

    def _learn(self, data: Dataset, runtime: Runtime) -> RuleList:
        options = Options(
            criterion=option("criterion", self.criterion, CRITERIA),
            prune=option("prune", self.prune, PRUNINGS),
            min_coverage=whole("min_coverage", self.min_coverage, 1),
            max_conditions=limit("max_conditions", self.max_conditions),
            max_rules=RULE_LIMIT + 1
            if self.max_rules is None
            else whole("max_rules", self.max_rules, 1),
        )
        is_list = option("strategy", self.strategy, ("list", "textbook")) == "list"
        complexity = number("complexity", self.complexity, 0, 1e6, above=True)
        verbose = flag("verbose", self.verbose)
        training = Training(data, runtime, THRESHOLDS, self.class_weight)
        features, cuts = training.features, find_thresholds(training)
        grid = make_grid(training, features, cuts)
        if is_list:
            learnt = _core.learn_list(runtime, grid, options, complexity)
            return in_order(training, rules_from_grid(training.schema, learnt, features, cuts))
        learnt, trace = _core.prism(runtime, grid, options, MAX_TRACE_STEPS if verbose else 0)
        if verbose:
            print("\n".join(_Tracer(training, cuts).lines(trace)))
        if self.max_rules is None and len(learnt[1][2]) > RULE_LIMIT:
            raise ValueError(
                f"PRISM passed its limit of {RULE_LIMIT:,} rules, as it fits every noisy row; use "
                "PrismClassifier(), which is made for noisy data, or set prune, min_coverage or "
                "max_rules"
            )
        return by_confidence(training, rules_from_grid(training.schema, learnt, features, cuts))

    def _policy(self) -> str:
        return super()._policy() or "The first rule that fires answers."


@dataclass
class _Tracer:
    training: Training
    cuts: list[Array]

    def text(self, test: GridTest) -> str:
        return from_grid(test, self.training.features, self.cuts).text

    def lines(self, trace: list[Any]) -> Iterator[str]:
        for code, earlier, candidates, chosen in trace:
            body = " and ".join([*map(self.text, earlier), "?"])
            yield f"If {body} then {self.training.schema.target} = {self.training.classes[code]}"
            yield aligned(
                [
                    ("  *" if test == chosen else "", self.text(test), f"{p:.10g}/{t:.10g}")
                    for test, p, t in candidates
                ],
                left=2,
            )
        if len(trace) == MAX_TRACE_STEPS:
            yield f"The trace ends after {MAX_TRACE_STEPS:,} steps."
