"""Skill against size on fourteen real tables, beside LightGBM and a tuned tree.

python benches/accuracy.py [TABLE ...] [--chart FILE]

Skill is 0 for guessing the class shares and 1 for tuned LightGBM, by held-out log loss. Each model
is fitted within three bounds on its size, which grow by a third for each class past two.
"""

import argparse
import warnings
from collections.abc import Iterator
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import plainfit as pf
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.tree import DecisionTreeClassifier

from real_tables import TABLES, as_categories, log_loss, skill, split

BOUNDS = (10, 30, 100)
MODELS = [pf.RcarClassifier, pf.OneRTreeClassifier, pf.PrismClassifier, pf.OneRClassifier]
#: The tree takes numbers, so text is one-hot, with a column for each of the commonest levels.
ONE_HOT_LEVELS = 50


def boosting(X: pd.DataFrame, new: pd.DataFrame, y: pd.Series) -> np.ndarray:
    """With 4 or 31 leaves and early stopping, chosen on a fifth of the rows; then fitted on all."""
    X, new = as_categories(X, new)
    inner, held, inner_y, held_y = train_test_split(X, y, test_size=0.2, stratify=y, random_state=0)

    def model(leaves: int, rounds: int) -> Any:
        return lightgbm.LGBMClassifier(
            num_leaves=leaves, n_estimators=rounds, learning_rate=0.05, verbose=-1
        )

    def trial(leaves: int) -> tuple[float, int, int]:
        stop = [lightgbm.early_stopping(50, verbose=False)]
        fit = model(leaves, 2_000).fit(inner, inner_y, eval_set=[(held, held_y)], callbacks=stop)
        return log_loss(fit.predict_proba(held), fit.classes_, held_y), leaves, fit.best_iteration_

    return model(*min(map(trial, (4, 31)))[1:]).fit(X, y).predict_proba(new)


def one_hot(X: pd.DataFrame, new: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    both = pd.concat([X, new])
    for name in X.select_dtypes(exclude=["number", "bool"]):
        common = X[name].value_counts().index[:ONE_HOT_LEVELS]
        both[name] = both[name].astype(object).where(both[name].isin(common))
    both = pd.get_dummies(both).astype(float)
    values = both.fillna(both[: len(X)].median()).to_numpy()
    return values[: len(X)], values[len(X) :]


def tuned_tree(X: np.ndarray, new: np.ndarray, y: np.ndarray, size: int) -> tuple[np.ndarray, int]:
    leaves = np.unique(np.geomspace(2, size + 1, 6).round().astype(int))
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=20, random_state=0)
    search = GridSearchCV(tree, {"max_leaf_nodes": leaves}, scoring="neg_log_loss", cv=3, n_jobs=-1)
    tree = search.fit(X, y).best_estimator_
    return tree.predict_proba(new), tree.get_n_leaves() - 1


def results(name: str) -> Iterator[tuple[str, str, int, float, int]]:
    X, new, y, truth = split(TABLES[name]())
    classes, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    guess = log_loss(np.tile(counts / len(y), (len(truth), 1)), classes, truth)
    best = log_loss(boosting(X, new, pd.Series(codes)), classes, truth)
    numbers = one_hot(X, new)
    for bound in BOUNDS:
        size = bound + bound // 3 * (len(classes) - 2)
        fits = {model.__name__: model(max_size=size).fit(X, y) for model in MODELS}
        found = {label: (fit.predict_proba(new), fit.size_) for label, fit in fits.items()}
        found["Tuned tree"] = tuned_tree(*numbers, codes, size)
        for label, (shares, used) in found.items():
            yield name, label, bound, skill(log_loss(shares, classes, truth), guess, best), used


def draw(means: pd.DataFrame, path: str) -> None:
    from matplotlib import pyplot

    figure, ax = pyplot.subplots(figsize=(7, 3.6), layout="constrained")
    ax.axhline(1, color="0.2", linewidth=1, label="Tuned LightGBM")
    for label, own in means.groupby("model", sort=False):
        ax.plot(own["size"], own["skill"], "o-" if "Classifier" in label else "s--", label=label)
    ax.set(xscale="log", xlabel="Mean size, in conditions", ylabel="Mean skill", ylim=(0.3, 1.03))
    ax.set_xticks([5, 10, 20, 50, 100], labels=["5", "10", "20", "50", "100"])
    ax.minorticks_off()
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"of: {', '.join(TABLES)}")
    parser.add_argument("--chart", help="write skill against size to this picture")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = [row for name in options.tables or TABLES for row in results(name)]
    found = pd.DataFrame(rows, columns=["table", "model", "bound", "skill", "size"])
    usual = found[found["bound"] == 30].pivot(index="table", columns="model", values="skill")
    means = found.groupby(["model", "bound"], sort=False)[["skill", "size"]].mean().reset_index()
    print(usual.round(2).to_string(), means.round(3).to_string(index=False), sep="\n\n")
    if options.chart:
        draw(means, options.chart)


if __name__ == "__main__":
    main()
