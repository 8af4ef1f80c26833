"""Every model on the same folds."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state
from sklearn.utils.validation import has_fit_parameter

from .._checks import find_column, option, warn, whole
from .._data.dataset import Dataset
from .._data.folds import assign_folds, usable_folds
from .._data.frames import as_column, as_frame
from .._data.labels import label_request
from .._data.sources import check_length
from .._runtime import running
from .._types import Array, Foreign, Label, Table, Unchecked
from .catalogue import MODELS, estimator_class
from .knn import NeighboursClassifier
from .resampling import Part, Resident, quietly

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SCORES = ("accuracy", "balanced_accuracy", "roc_auc", "log_loss")
#: Nearest neighbours are fitted on at most this many of a fold's rows.
KNN_ROWS = 2_000
#: Log loss takes no probability for less than this.
LEAST_PROBABILITY = 1e-4


class Comparison(pd.DataFrame):
    """A frame with a row for each model.

    `accuracy`, `balanced_accuracy`, `roc_auc` and `log_loss` are means over the folds. Accuracy,
    and the score that chose, have their standard errors under `_se`. `size` and `conditions` are
    means too, missing for kNN. `rows` is how many a fit had, which is fewer on a sample, and
    `seconds` how long it took. `chosen` marks the smallest model within one standard error of the
    best.
    """

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The score that chose, against size."""
        from .._export.plots.curves import plot_comparison

        return plot_comparison(self, [name for name in SCORES if f"{name}_se" in self][-1], ax)


class _Trial(NamedTuple):
    accuracy: float = np.nan
    balanced_accuracy: float = np.nan
    roc_auc: float = np.nan
    log_loss: float = np.nan
    size: float = np.nan
    conditions: float = np.nan
    rows: float = np.nan
    seconds: float = np.nan


def compare(
    data: Table,
    target: Label = None,
    *,
    models: Sequence[str] | Mapping[str, Foreign] | None = None,
    scoring: str = "roc_auc",
    nfolds: int = 5,
    cv: Unchecked = None,
    groups: Table = None,
    sample_weight: Table = None,
    weights_are: str = "relative",
    random_state: Unchecked = 0,
    n_jobs: int | None = None,
) -> Comparison:
    """Cross-validate the majority guess and every model, with its defaults, on the same folds.

    Args:
        data: A table. A large file or Dask frame is sampled, unless `cv` or `groups` is given.
        target: The name of the target; by default the last column.
        models: Some of "oner", "prism", "tree", "rcar", "knn" and "knn_tree", or a dict of
            estimators by name. A model that cannot fit the table is reported and has no figures.
        scoring: What chooses: "roc_auc", "log_loss", "accuracy" or "balanced_accuracy". With more
            than two classes, `roc_auc` is the mean of each against the rest.
        nfolds: The number of stratified folds. Copies of a row stay in one fold, unless the table
            has so few patterns that repeats are natural.
        cv: In place of those, a scikit-learn splitter or a list of training and test positions.
        groups: A label for each row, or the name of their column. A group stays in one fold.
        sample_weight: A weight for each row, or the name of their column, for fits and scores.
            Models that take no weights are fitted without, or on rows drawn by their counts.
        weights_are: "relative", or "counts" of the rows that each stands for. If one of `models`
            says "counts", that holds for all.
        random_state: Seeds the folds.
        n_jobs: Threads; None means every core.

    Examples:
        >>> import plainfit as pf
        >>> result = pf.compare(pf.datasets.vote(), "party", scoring="accuracy")
        >>> result.query("chosen").index.tolist()
        ['oner']
    """
    scoring = option("scoring", "log_loss" if scoring == "neg_log_loss" else scoring, SCORES)
    estimators = {"majority": DummyClassifier(), **_estimators(models, n_jobs)}
    # Counts describe the table, so the folds and all the models must take them alike.
    weighable = {name: own for name, own in estimators.items() if hasattr(own, "weights_are")}
    if any(own.weights_are == "counts" for own in weighable.values()):
        weights_are = "counts"
    if weights_are == "counts":
        for name, own in weighable.items():
            estimators[name] = clone(own).set_params(weights_are=weights_are)
    split = Dataset.split(data, target).with_weights(sample_weight, weights_are)
    with running(n_jobs, "compare") as runtime:
        quiet = runtime._replace(progress=None)
        if isinstance(groups, str):
            position = find_column(groups, split.source.names)
            held, places = split.source.collect({0: position}, quiet)
            groups = held.frame.rebuild([places[0]], {}, None)
            split = replace(split, features=[at for at in split.features if at != position])
        table = Resident.of(split, quiet, may_sample=cv is None and groups is None)
        if len(table.rows) < 2:
            raise ValueError("compare needs at least 2 labelled rows")
        folds = _folds(table, cv, groups, whole("nfolds", nfolds, 2), random_state)
        trials: dict[str, list[_Trial]] = {name: [] for name in estimators}
        for train, test in folds:
            parts = _Fold(table, train, test, samples_knn=not isinstance(models, Mapping))
            for name, estimator in estimators.items():
                has_failed = bool(trials[name]) and np.isnan(trials[name][-1].accuracy)
                trials[name].append(_Trial() if has_failed else parts.trial(name, estimator))
                assert runtime.progress is not None
                runtime.progress(sum(map(len, trials.values())), len(folds) * len(estimators))
    return _tabulate(trials, scoring)


def _estimators(models: Unchecked, n_jobs: int | None) -> dict[str, Foreign]:
    if isinstance(models, Mapping):
        return dict(models)
    names = list(MODELS) if models is None else [models] if isinstance(models, str) else models
    return {
        name: estimator_class(option("each of models", name, list(MODELS)))(n_jobs=n_jobs)
        for name in names
    }


def _folds(
    table: Resident, cv: Unchecked, groups: Table, nfolds: int, random_state: Unchecked
) -> list[tuple[Part, Part]]:
    training, labels = table.training, table.training.memory.labels
    if groups is not None:
        column = as_frame(groups) if hasattr(groups, "columns") else as_column("groups", groups)
        check_length("groups", len(labels.codes), column.rows)
        groups = column.read(
            0, label_request("groups", training.runtime)._replace(max_levels=column.rows)
        ).codes  # type: ignore[union-attr]
    if cv is not None and not isinstance(cv, int):
        splits = check_cv(cv).split(np.zeros((len(labels.codes), 1)), labels.codes, groups)
        places = np.arange(len(labels.codes))
        folds = [tuple(places[part][labels.takes_part[part]] for part in split) for split in splits]
        return [
            (table.part(train), table.part(test))
            for train, test in folds
            if len(train) and len(test)
        ]
    nfolds = nfolds if cv is None else whole("cv", cv, 2)
    if groups is None and table.is_aggregated:
        return _folds_of_observations(table, nfolds, random_state)
    nfolds = usable_folds(training.classes, training.profile.class_rows, nfolds)
    groups = table.copies if groups is None else pd.factorize(groups[table.rows])[0]
    if groups is None:
        fold_of = assign_folds(labels, nfolds, random_state)[table.rows]
    else:
        # Each group is dealt as a row of its rarest class would be.
        rarest_last = np.argsort(
            -training.profile.class_rows[labels.codes[table.rows]], kind="stable"
        )
        codes = np.zeros(groups.max() + 1, np.uint16)
        codes[groups[rarest_last]] = labels.codes[table.rows][rarest_last]
        if len(codes) < 2:
            raise ValueError("groups must hold at least 2 groups")
        nfolds = min(nfolds, len(codes))
        fold_of = assign_folds(labels._replace(codes=codes), nfolds, random_state)[groups]
    held_out = (fold_of == fold for fold in range(nfolds))
    return [(table.part(table.rows[~own]), table.part(table.rows[own])) for own in held_out]


def _folds_of_observations(
    table: Resident, nfolds: int, random_state: Unchecked
) -> list[tuple[Part, Part]]:
    """Each observation falls in a fold by chance, as it would in the repeated table."""
    random, counts = check_random_state(random_state), table.observations
    class_rows = np.bincount(table.codes[table.rows], counts, len(table.training.classes))
    left, folds = counts, []
    for remaining in range(usable_folds(table.training.classes, class_rows, nfolds), 0, -1):
        held = random.binomial(left, 1 / remaining)
        folds.append((table.observed(counts - held), table.observed(held)))
        left = left - held
    return [(train, test) for train, test in folds if len(train.rows) and len(test.rows)]


class _Fold:
    def __init__(self, table: Resident, train: Part, test: Part, *, samples_knn: bool) -> None:
        self.table, self.train, self.test, self.samples_knn = table, train, test, samples_knn
        self.X, self.y, self.held_out = table.X(train.rows), table.y(train.rows), table.X(test.rows)

    def _rows_for(self, estimator: Foreign, takes_weights: bool) -> Array:
        (rows, weights), random = self.train, check_random_state(0)
        if weights is not None and self.table.is_aggregated and not takes_weights:
            count = int(min(np.ceil(weights.sum()), KNN_ROWS))
            return np.sort(random.choice(rows, count, p=weights / weights.sum()))
        if (
            self.samples_knn
            and isinstance(estimator, NeighboursClassifier)
            and len(rows) > KNN_ROWS
        ):
            return np.sort(random.choice(rows, KNN_ROWS, replace=False))
        return rows

    def trial(self, name: str, estimator: Foreign) -> _Trial:
        takes_weights = has_fit_parameter(estimator, "sample_weight")
        rows = self._rows_for(estimator, takes_weights)
        X, y = (
            (self.X, self.y)
            if rows is self.train.rows
            else (self.table.X(rows), self.table.y(rows))
        )
        extras = self.train.fit_arguments() if takes_weights else {}
        try:
            with quietly():
                started = time.perf_counter()
                model = clone(estimator).fit(X, y, **extras)
                seconds = time.perf_counter() - started
                scores = self._scores(model)
        except ValueError as error:
            warn(f"{name} is left out: {error}")
            return _Trial()
        size = 0 if name == "majority" else getattr(model, "size_", np.nan)
        conditions = model.rules_.conditions.sum() if hasattr(model, "rules_") else size
        return _Trial(*scores, size, conditions, len(rows), seconds)

    def _scores(self, model: Foreign) -> tuple[float, float, float, float]:
        classes, truth = (
            pd.Index(self.table.training.schema.classes),
            self.table.codes[self.test.rows],
        )
        weights = np.ones(len(truth)) if self.test.weights is None else self.test.weights
        shares = np.full((len(truth), len(classes)), np.nan)
        if hasattr(model, "predict_proba"):
            shares.fill(0)
            shares[:, classes.get_indexer(model.classes_)] = model.predict_proba(self.held_out)
        is_likeliest = isinstance(model, NeighboursClassifier) and model._fit.decision.is_likeliest
        is_right = (
            shares.argmax(axis=1)
            if is_likeliest
            else classes.get_indexer(model.predict(self.held_out))
        ) == truth
        totals = np.bincount(truth, weights)
        present = np.flatnonzero(totals)
        recalls = np.bincount(truth, weights * is_right)[present] / totals[present]
        can_rank = len(present) > 1 and not np.isnan(shares).any()
        ranked = present[len(classes) == 2 :] if can_rank else present[:0]
        areas = [
            roc_auc_score(truth == code, shares[:, code], sample_weight=weights) for code in ranked
        ]
        losses = -np.log(shares[np.arange(len(truth)), truth].clip(LEAST_PROBABILITY))
        return (
            np.average(is_right, weights=weights),
            recalls.mean(),
            float(np.mean(areas or np.nan)),
            np.average(losses, weights=weights),
        )


def _tabulate(trials: dict[str, list[_Trial]], scoring: str) -> Comparison:
    by_fold = pd.concat(
        {name: pd.DataFrame(own) for name, own in trials.items()}, names=["model", "fold"]
    ).groupby("model", sort=False)
    has_failed = by_fold["accuracy"].count() < by_fold.size()
    table = by_fold.mean().mask(has_failed, axis=0)
    for name in dict.fromkeys(["accuracy", scoring]):
        table.insert(
            table.columns.get_loc(name) + 1, f"{name}_se", by_fold[name].sem().mask(has_failed)
        )
    # With one class in every fold, nothing can be ranked.
    scoring = scoring if table[scoring].notna().any() else "accuracy"
    merit = (table[scoring] * (-1 if scoring == "log_loss" else 1)).to_numpy()
    is_close = (
        merit >= (merit - table[f"{scoring}_se"].fillna(0).to_numpy())[np.nanargmax(merit)] - 1e-12
    )
    # kNN keeps its training rows, so it counts as larger than any rules.
    chosen = np.lexsort([-merit, table["size"].fillna(np.inf), ~is_close])[0]
    return Comparison(table.assign(chosen=np.arange(len(table)) == chosen))
