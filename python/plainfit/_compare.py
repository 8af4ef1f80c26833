"""Every model on the same folds."""

import time
import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ._checks import option, warn, whole
from ._formula import split_table
from ._models.knn import KnnVarClassifier
from ._models.knn_tree import KnnTreeClassifier
from ._models.oner import OneRClassifier
from ._models.prism import PrismClassifier
from ._models.rcar import RcarClassifier
from ._models.trees import OneRTreeClassifier
from ._runtime import running
from ._table.columns import Array
from ._table.folds import assign_folds
from ._table.frames import Frame
from ._table.training import Training

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MODELS: dict[str, Any] = {
    "oner": OneRClassifier,
    "prism": PrismClassifier,
    "tree": OneRTreeClassifier,
    "rcar": RcarClassifier,
    "knn": KnnVarClassifier,
    "knn_tree": KnnTreeClassifier,
}


class Comparison(pd.DataFrame):
    """A frame with a row for each model.

    `accuracy` is the mean over the folds and `accuracy_se` its standard error. `conditions` is the
    mean number in the model's rules, missing for kNN. `seconds` is the mean time of a fit.
    `chosen` marks the smallest model within one standard error of the best.
    """

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Accuracy against size."""
        from ._plots.curves import plot_comparison

        return plot_comparison(self, ax)


def compare(
    data: Any,
    target: Hashable = None,
    *,
    models: Sequence[str] | Mapping[str, Any] | None = None,
    nfolds: int = 5,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Comparison:
    """Cross-validate the majority guess and every model, with its defaults, on the same folds.

    Args:
        data: A table. It is held in memory.
        target: The name of the target; by default the last column.
        models: Some of "oner", "prism", "tree", "rcar", "knn" and "knn_tree", or a dict of
            estimators by name. A model that cannot fit the table is reported and has no figures.
        nfolds: The number of stratified folds.
        random_state: Seeds the folds.
        n_jobs: Threads; None means every core.

    Examples:
        >>> import plainfit as pf
        >>> pf.compare(pf.datasets.vote(), "party").query("chosen").index.tolist()
        ['oner']
    """
    estimators = _estimators(models, n_jobs)
    split = split_table(data, None, target).in_memory()
    assert isinstance(split.source, Frame)
    with running(n_jobs, "compare") as runtime:
        training = Training(split, runtime._replace(progress=None))
        labels = training.memory[1]
        columns = [split.features[feature.position] for feature in training.features]
        if training.rows < 2:
            raise ValueError("compare needs at least 2 labelled rows")
        fold_of, nfolds = assign_folds(labels, whole("nfolds", nfolds, 2), random_state)
        results: dict[str, list[Any]] = {name: [] for name in ["majority", *estimators]}
        for fold in range(nfolds):
            masks = [labels.takes_part & (fold_of != fold), labels.takes_part & (fold_of == fold)]
            train, test = (
                (split.source.rebuild(columns, {}, rows), labels.codes[rows]) for rows in masks
            )
            results["majority"].append((np.mean(test[1] == np.bincount(train[1]).argmax()), 0, 0))
            for place, (name, estimator) in enumerate(estimators.items()):
                failed = fold and np.isnan(results[name][0][0])
                results[name].append(
                    results[name][0]
                    if failed
                    else _trial(name, estimator, train, test, training.schema.classes)
                )
                assert runtime.progress is not None
                runtime.progress(fold * len(estimators) + place + 1, nfolds * len(estimators))
    return _tabulate(results)


def _estimators(models: Any, n_jobs: int | None) -> dict[str, Any]:
    if isinstance(models, Mapping):
        return dict(models)
    names = list(MODELS) if models is None else [models] if isinstance(models, str) else models
    return {
        name: MODELS[option("each of models", name, list(MODELS))](n_jobs=n_jobs) for name in names
    }


def _trial(
    name: str, estimator: Any, train: tuple[Any, Array], test: tuple[Any, Array], classes: Array
) -> tuple[float, float, float]:
    """Accuracy, conditions and seconds on one fold."""
    started = time.perf_counter()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            model = clone(estimator).fit(train[0], classes[train[1]])
        seconds = time.perf_counter() - started
        accuracy = float(np.mean(model.predict(test[0]) == classes[test[1]]))
    except ValueError as error:
        warn(f"{name} is left out: {error}")
        return np.nan, np.nan, np.nan
    return accuracy, model.rules_.conditions.sum() if hasattr(model, "rules_") else np.nan, seconds


def _tabulate(results: dict[str, list[Any]]) -> Comparison:
    figures = np.array(list(results.values()), float)
    accuracy, conditions, seconds = figures.mean(axis=1).T
    errors = figures[..., 0].std(axis=1, ddof=1) / np.sqrt(figures.shape[1])
    is_close = accuracy >= (accuracy - errors)[np.nanargmax(accuracy)] - 1e-12
    # kNN keeps its training rows, so it counts as larger than any rules.
    chosen = np.lexsort([-accuracy, np.nan_to_num(conditions, nan=np.inf), ~is_close])[0]
    columns = {
        "accuracy": accuracy,
        "accuracy_se": errors,
        "conditions": conditions,
        "seconds": seconds,
        "chosen": np.arange(len(results)) == chosen,
    }
    return Comparison(columns, index=pd.Index(list(results), name="model"))
