"""The functions that carry the names, arguments and defaults of the R packages.

Each splits one table into features and target, and returns a fitted estimator.
"""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from ._checks import abbreviated, flag
from ._evaluation import eval_model
from ._formula import split_table
from ._models.knn import KnnVarClassifier
from ._models.mining import MAX_RULES, Miner, Mining
from ._models.oner import TIES_METHODS, OneRClassifier
from ._models.prism import CRITERIA, PRUNINGS, PrismClassifier
from ._models.rcar import RcarClassifier
from ._models.trees import TreeRulesClassifier
from ._rules.rules import Rules
from ._runtime import running
from ._table.bins import Binning, Bins
from ._table.dataset import Dataset
from ._table.features import Feature
from ._table.frames import Frame
from ._table.sources import is_dask
from ._table.target import ContinuousTargetError
from ._table.training import Training


def OneR(
    x: Any,
    data: Any = None,
    ties_method: str = "first",
    verbose: bool = False,
    *,
    target: Hashable = None,
    n_jobs: int | None = None,
) -> OneRClassifier:
    """Find the one feature that predicts the target best.

    Numbers, and a target with fractions, are binned into five equal widths. Incomplete rows are
    dropped with a warning.

    Args:
        x: A table whose last column is the target, or a formula such as "y ~ . - id".
        data: The table, if `x` is a formula.
        ties_method: Among equal features, take the "first" or the lowest p-value ("chisq").
        verbose: Print the ranking of the features.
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
    ties_method = abbreviated("ties_method", ties_method, TIES_METHODS)
    model = OneRClassifier(
        "length", criterion="accuracy", ties_method=ties_method, merge_bins=False, n_jobs=n_jobs
    )
    split = split_table(x, data, target, drops_incomplete=True)
    try:
        model.fit(split, None)
    except ContinuousTargetError:
        model.fit(replace(split, target_bins=_bin_target(split, n_jobs)), None)
    if verbose:
        print(model._ranking_text())
    return model


def _bin_target(split: Dataset, n_jobs: int | None) -> tuple[Feature, Bins]:
    assert isinstance(split.target, int)
    table = replace(split, features=[*split.features, split.target], target=None)
    with running(n_jobs, "bin") as runtime:
        binning = Binning.checked("method", "length")
        training = Training(
            table, runtime, binning, keep_codes=False, keeps_identifiers=True, quiet=True
        )
        return list(training.find_bins().items())[-1]


def prism(
    x: Any,
    data: Any = None,
    criterion: str = "accuracy",
    prune: str | None = None,
    *,
    min_coverage: int = 1,
    max_conditions: int | None = None,
    max_rules: int | None = None,
    verbose: bool = False,
    target: Hashable = None,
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
    tree: Any, X: Any, y: Any, prune: str | None = None, *, n_jobs: int | None = None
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
    data: Any,
    y_rank: int = 1,
    s: float = 0.3,
    c: float = 0.7,
    maxl: int = 6,
    *,
    max_rules: int = MAX_RULES,
    target: Hashable = None,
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
    settings = Mining.checked(_given(s), c, maxl, max_rules)
    with running(n_jobs, "mine_cars") as runtime:
        training = Training(
            split_table(data, None, target, y_rank=y_rank), runtime, Binning("mdlp")
        )
        return Miner(training, settings).mine(by_counts=not training.is_in_memory)


def _given(s: float | None) -> float:
    return float("nan") if s is None else s


def rcar(
    data: Any,
    y_rank: int = 1,
    s: float = 0.3,
    c: float = 0.7,
    maxl: int = 6,
    lambd: Any = None,
    *,
    max_rules: int = MAX_RULES,
    target: Hashable = None,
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
    data: Any,
    y_rank: int = 1,
    s: float = 0.3,
    c: float = 0.7,
    maxl: int = 6,
    nfolds: int = 10,
    random_state: Any = 0,
    *,
    max_rules: int = MAX_RULES,
    target: Hashable = None,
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


def knn_var(
    train: Any,
    test: Any = None,
    k_vec: Any = range(1, 32, 2),
    theyre_the_same: bool = False,
    return_all_rates: bool = False,
    scaling: int = 1,
    backward: bool = False,
    max_steps: int = -1,
    save_call: bool = False,
    verbose: int = 0,
    use_big: bool = True,
    *,
    target: Hashable = None,
    n_jobs: int | None = None,
    client: Any = None,
) -> KnnVarClassifier:
    """Choose the variables, k and scaling of a kNN classifier by leave-one-out error.

    Arguments that are not listed are as in `KnnVarClassifier`.

    Args:
        train: A table whose first column is the target.
        test: A table like it, whose error rate becomes `test_rate_`.
        theyre_the_same: Says that `test` is the training table, and so is not scored.
        save_call: Keeps the arguments as text in `call_`.
        use_big: Has no effect, as memory is always linear in the rows.
        target: The name of the target, if it is not first.
        client: A Dask client whose workers score the candidates. With a Dask frame, the current
            client is used if there is one.
    """
    flag("use_big", use_big)
    model = KnnVarClassifier(
        k_vec,
        scaling=scaling,
        backward=backward,
        max_steps=max_steps,
        return_all_rates=return_all_rates,
        verbose=verbose,
        n_jobs=n_jobs,
    )
    split = split_table(train, None, target, y_rank=1)
    model.fit(
        split, None, client=_current_client() if client is None and is_dask(train) else client
    )
    if test is not None and not theyre_the_same:
        tested = split_table(test, None, split.target_name, y_rank=1).in_memory()
        model._fitted = replace(model._state, test_rate=_error_rate(model, tested))
    if save_call:
        arguments = {
            "k_vec": k_vec,
            "scaling": scaling,
            "backward": backward,
            "max_steps": max_steps,
            "target": split.target_name,
        }
        model._fitted = replace(
            model._state,
            call=f"knn_var({', '.join(f'{name}={value!r}' for name, value in arguments.items())})",
        )
    return model


def _current_client() -> Any:
    from distributed import default_client

    try:
        return default_client()
    except ValueError:
        return None


def _error_rate(model: KnnVarClassifier, tested: Dataset) -> float:
    assert isinstance(tested.source, Frame) and isinstance(tested.target, int)
    features = tested.source.rebuild(tested.features, {}, None)
    actual = tested.source.rebuild([tested.target], {}, None)
    return eval_model(model.predict(features), actual).error_rate
