"""The R-named functions that give rules. Each splits one table into features and target."""

from dataclasses import replace

from .._binning.cuts import find_bins
from .._binning.settings import DEFAULT_BINS, Binning
from .._checks import abbreviated, warn
from .._data.dataset import Dataset
from .._data.labels import TARGET, ContinuousTargetError, TargetBins
from .._data.screening import prepare
from .._data.training import profile_table
from .._estimators.oner import TIES_METHODS, OneRClassifier
from .._estimators.prism import CRITERIA, PRUNINGS, PrismClassifier
from .._estimators.rcar import RcarClassifier
from .._estimators.trees import TreeRulesClassifier
from .._export.text import ranking_text
from .._learners.mining import MAX_RULES, Miner, Mining
from .._rules.rules import Rules
from .._runtime import running
from .._types import Foreign, Label, Table, Unchecked
from .formula import by_position, split_table


def OneR(
    x: Table = None,
    data: Table = None,
    ties_method: str = "first",
    verbose: bool = False,
    *,
    formula: str | None = None,
    target: Label = None,
    n_jobs: int | None = None,
) -> OneRClassifier:
    """Find the one feature that predicts the target best.

    Numbers, and a target with fractions, are binned into five equal widths. Incomplete rows are
    dropped with a warning.

    Args:
        x: A table whose last column is the target, or a formula such as "y ~ . - id".
        data: The table, if `x` is a formula. Otherwise, as in R, the options may start here.
        ties_method: Among equal features, take the "first" or the lowest p-value ("chisq").
        verbose: Print the ranking of the features.
        formula: In place of `x`.
        target: The name of the target, if it is not last.
        n_jobs: Threads; None means every core.

    Examples:
        >>> import plainfit as pf
        >>> print(pf.OneR(pf.optbin(pf.datasets.iris())))
        If Petal.Width = (0.0976,0.791] then Species = setosa
        If Petal.Width = (0.791,1.63]   then Species = versicolor
        If Petal.Width = (1.63,2.5]     then Species = virginica
        144 of 150 instances classified correctly (96%)
    """
    x, data, ties_method, verbose = by_position(
        x, formula, data, (ties_method, "first"), (verbose, False)
    )
    ties_method = abbreviated("ties_method", ties_method, TIES_METHODS)
    model = OneRClassifier(
        "length", criterion="accuracy", ties_method=ties_method, merge_bins=False, n_jobs=n_jobs
    )
    split = split_table(x, data, target, drops_incomplete=True)
    try:
        model.fit(split, None)
    except ContinuousTargetError:
        model.fit(replace(split, target_bins=_bin_target(split, n_jobs)), None)
    if model.classes_.dtype.kind in "iuf" and len(model.classes_) > DEFAULT_BINS:
        warn(
            f"the {len(model.classes_)} whole numbers of the target are taken as classes, where R "
            f"would put them in {DEFAULT_BINS} bins; for that, pass the table through plainfit.bin"
        )
    if verbose:
        print(ranking_text(model._fit))
    return model


def _bin_target(split: Dataset, n_jobs: int | None) -> TargetBins:
    assert split.target is not None
    table, binning = (
        replace(split, features=[*split.features, split.target], target=None),
        Binning("length", DEFAULT_BINS),
    )
    with running(n_jobs, "bin") as runtime:
        training = profile_table(table, runtime, max_values=binning.max_values, keep_codes=False)
        feature, bins = list(find_bins(training, binning).items())[-1]
    return TargetBins(replace(feature, position=TARGET), bins.cuts, [*bins.labels(feature)])


def is_OneR(x: object) -> bool:
    """Whether this is a fitted OneR model, as R's `is.OneR` tells."""
    return isinstance(x, OneRClassifier) and x.__sklearn_is_fitted__()


def prism(
    x: Table,
    data: Table = None,
    criterion: str = "accuracy",
    prune: str | None = None,
    *,
    min_coverage: int = 1,
    max_conditions: int | None = None,
    max_rules: int | None = None,
    verbose: bool = False,
    target: Label = None,
    n_jobs: int | None = None,
) -> PrismClassifier:
    """Cendrowska's PRISM: cover each class with rules that are pure, if they can be.

    `x`, `data` and `target` are as in `OneR`, and the other arguments as in `PrismClassifier`.
    """
    return PrismClassifier(
        "textbook",
        criterion=abbreviated("criterion", criterion, CRITERIA),
        prune=abbreviated("prune", prune, PRUNINGS),
        min_coverage=min_coverage,
        max_conditions=max_conditions,
        max_rules=max_rules,
        verbose=verbose,
        n_jobs=n_jobs,
    ).fit(split_table(x, data, target), None)


def rules_from_tree(
    tree: Foreign, X: Table, y: Table, prune: str | None = None, *, n_jobs: int | None = None
) -> TreeRulesClassifier:
    """Turn a fitted `OneRTreeClassifier` or scikit-learn tree into rules, one for each leaf.

    Args:
        tree: The fitted tree.
        X: The rows on which the rules are measured and pruned; usually the training rows.
        y: Their labels.
        prune: None to predict exactly as the tree does; or "pessimistic" or "chisq".
        n_jobs: Threads; None means every core.
    """
    return TreeRulesClassifier(
        tree, prune=abbreviated("prune", prune, PRUNINGS), n_jobs=n_jobs
    ).fit(X, y)


def mine_cars(
    data: Table,
    y_rank: int = 1,
    s: float = 0.3,
    c: float = 0.7,
    maxl: int = 6,
    *,
    max_rules: int = MAX_RULES,
    target: Label = None,
    n_jobs: int | None = None,
) -> Rules:
    """Mine every class association rule that has enough support and confidence.

    Numbers are binned by "mdlp". A missing cell gives no condition, and its row stays.

    Args:
        data: A table.
        y_rank: The target's column number, counted from 1.
        s: The least share of all rows that have the conditions and the class.
        c: The least share of the rows with the conditions that have the class.
        maxl: The longest rule, counting the class.
        max_rules: Mining stops with an error past this many rules.
        target: The name of the target, in place of `y_rank`.
        n_jobs: Threads; None means every core.
    """
    settings = Mining.checked(s, c, maxl, max_rules)
    with running(n_jobs, "mine_cars") as runtime:
        training = prepare(split_table(data, None, target, y_rank=y_rank), runtime)
        return Miner(training, settings).mine(by_counts=training.only_block() is None)


def rcar(
    data: Table,
    y_rank: int = 1,
    s: float = 0.3,
    c: float = 0.7,
    maxl: int = 6,
    lambd: Unchecked = None,
    *,
    max_rules: int = MAX_RULES,
    target: Label = None,
    n_jobs: int | None = None,
) -> RcarClassifier:
    """Mine rules as `mine_cars` does, and fit a lasso logistic path on them.

    `lambd` is one penalty, several, or None for the default grid of up to 100.
    """
    model = RcarClassifier(
        s, c, maxl, lambd, select="errors", max_rules=max_rules, missing_items=False, n_jobs=n_jobs
    )
    return model.fit(split_table(data, None, target, y_rank=y_rank), None)


def cv_rcar(
    data: Table,
    y_rank: int = 1,
    s: float = 0.3,
    c: float = 0.7,
    maxl: int = 6,
    nfolds: int = 10,
    random_state: Unchecked = 0,
    *,
    max_rules: int = MAX_RULES,
    target: Label = None,
    n_jobs: int | None = None,
) -> RcarClassifier:
    """`rcar` at the largest penalty with the fewest errors over stratified folds.

    Each fold bins and mines on its own training rows.
    """
    model = RcarClassifier(
        s,
        c,
        maxl,
        nfolds=nfolds,
        select="errors",
        max_rules=max_rules,
        missing_items=False,
        random_state=random_state,
        n_jobs=n_jobs,
    )
    return model.fit(split_table(data, None, target, y_rank=y_rank), None)
