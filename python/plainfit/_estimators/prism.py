"""Covering rules: a short ordered list for noisy data, and textbook PRISM."""

from collections.abc import Iterator

from .._binning.settings import THRESHOLDS
from .._checks import flag, limit, number, option, whole
from .._data.dataset import Dataset
from .._data.screening import prepare
from .._data.training import Schema
from .._export.report import aligned
from .._learners.covering import (
    MAX_TRACE_STEPS,
    RULE_LIMIT,
    CoveringOptions,
    TraceStep,
    learn_list,
    learn_prism,
)
from .._learners.measuring import given_bound, size_bound
from .._rules.rule_list import RuleList
from .._runtime import Runtime
from .._types import MaxSize, Unchecked
from .rule_models import ListClassifier

CRITERIA = ("accuracy", "infogain", "chisq")
PRUNINGS = (None, "pessimistic", "chisq")


class PrismClassifier(ListClassifier[RuleList]):
    """Cover the rows with rules, each grown one test at a time.

    Args:
        strategy: "list" gives a short ordered list, in which the first rule that fires gives the
            probabilities. "textbook" is Cendrowska's PRISM, in which the most confident answers.
        criterion: How tests are compared: "accuracy", "infogain" or "chisq".
        prune: None, "pessimistic" or "chisq": drops conditions from each rule as it is made.
        complexity: For "list", scales the evidence that a condition needs. Raise it for fewer.
        min_coverage: The fewest training rows that a rule may cover.
        max_conditions: The most conditions in a rule.
        max_rules: The most rules. Without it, "textbook" raises an error past 10,000.
        verbose: For "textbook", prints every candidate's p/t at each step.
        max_size: The most that `size_` may be. "auto" is 30, and 10 more for each class past two;
            None lifts the bound. For "textbook", "auto" does too.
        costs: The cost of missing each class, as a dict in which an unnamed class has 1. `predict`
            takes the class with the greatest probability times cost.
        class_weight: None, "balanced", or a dict of weights by class. These shift probabilities.
        weights_are: Row weights are "relative", or "counts" of the rows that each stands for.
        n_jobs: Threads; None means every core.

    Attributes:
        rules_: The `Rules`.
        size_: The size of all their conditions.
        default_: The class given when no rule fires.

    Examples:
        >>> import plainfit as pf
        >>> pf.PrismClassifier().fit(pf.datasets.vote(), "party").size_ <= 30
        True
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
        max_size: MaxSize = "auto",
        costs: Unchecked = None,
        class_weight: Unchecked = None,
        weights_are: str = "relative",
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
        self.max_size = max_size
        self.costs = costs
        self.class_weight = class_weight
        self.weights_are = weights_are
        self.n_jobs = n_jobs

    def _learn(self, data: Dataset, runtime: Runtime) -> RuleList:
        options = CoveringOptions(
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
        training = prepare(
            data,
            runtime,
            max_values=0 if is_list else THRESHOLDS.max_values,
            class_weight=self.class_weight,
        )
        if is_list:
            return learn_list(
                training, options, size_bound(self.max_size, len(training.classes)), complexity
            )
        fit, trace = learn_prism(training, options, given_bound(self.max_size), traces=verbose)
        if verbose:
            print("\n".join(_trace_lines(trace, training.schema)))
        return fit


def _trace_lines(trace: list[TraceStep], schema: Schema) -> Iterator[str]:
    for step in trace:
        so_far = " and ".join([*step.earlier, "?"])
        yield f"If {so_far} then {schema.target} = {schema.classes[step.class_code]}"
        rows = [
            ("  *" * (place == step.chosen), text, f"{p:.10g}/{t:.10g}")
            for place, (text, p, t) in enumerate(step.candidates)
        ]
        yield aligned(rows, left=2)
    if len(trace) == MAX_TRACE_STEPS:
        yield f"The trace ends after {MAX_TRACE_STEPS:,} steps."
