"""Each headline job: our call, the fastest peer's, and the check that they did the same work."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import plainfit as pf
import polars as pl
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import peers
import workloads


@dataclass
class Setting:
    seed: int
    size: float
    data: Path | None

    def numeric(self, rows: int, columns: int, classes: int) -> pd.DataFrame:
        return workloads.numeric(int(rows * self.size), columns, classes, self.seed)

    def categorical(self, rows: int, columns: int, noise: float = 0.05) -> pd.DataFrame:
        return workloads.categorical(int(rows * self.size), columns, self.seed, noise)

    def public(self, name: str) -> pd.DataFrame:
        return workloads.public(self.data, name)


@dataclass
class Race:
    ours: Callable[[], Any]
    peer: Callable[[], Any]
    agree: Callable[[Any, Any], bool] = operator.eq
    #: The peer returns its own time with its answer.
    peer_times_itself: bool = False


def split(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def oner(frame: pd.DataFrame) -> Race:
    # Our cuts are rounded to what is printed, which moves a few rows.
    return Race(
        lambda: pf.OneR(frame).correct_instances_,
        lambda: peers.oner_numpy(frame),
        lambda ours, peer: abs(ours - peer) <= 2 * len(frame) ** 0.5,
    )


def oner_text(frame: pd.DataFrame, library: str) -> Race:
    polars = pl.from_pandas(frame).cast(pl.String)
    table = polars if library == "polars" else frame.astype("str")
    return Race(lambda: pf.OneR(table).correct_instances_, lambda: peers.oner_text_polars(polars))


def optimal(frame: pd.DataFrame) -> Race:
    model = pf.OneRClassifier(binning="optimal", criterion="accuracy")
    return Race(
        lambda: model.fit(frame, "y").correct_instances_, lambda: peers.best_cut_numpy(frame)
    )


def logreg(frame: pd.DataFrame) -> Race:
    def agree(binned: pd.DataFrame, cuts: list[float]) -> bool:
        """Ours are kept between the class means, which matters on columns without signal."""
        means = frame.groupby("y", observed=True).mean()
        ours = [float(binned[name].cat.categories[0].split(",")[1][:-1]) for name in means]
        return bool(
            (
                abs(np.clip(cuts, means.min(), means.max()) - ours)
                < 0.05 * frame.iloc[:, :-1].std()
            ).all()
        )

    return Race(lambda: pf.optbin(frame), lambda: peers.logreg_cuts_sklearn(frame), agree)


def knn(frame: pd.DataFrame, **options: Any) -> Race:
    def agree(_: object, peer: tuple[list[int], int]) -> bool:
        """The peer settles ties otherwise, so the searches may part. We score its variables."""
        model = pf.KnnVarClassifier(force=peer[0], max_steps=0).fit(*split(frame))
        return abs(model.rate_ - peer[1] / len(frame)) < 0.02

    return Race(
        lambda: pf.knn_var(frame, target=frame.columns[-1], **options),
        lambda: peers.knn_var(frame, **options),
        agree,
    )


def knn_predict(frame: pd.DataFrame, **options: Any) -> Race:
    (X, y), half = split(frame), len(frame) // 2
    model = pf.KnnVarClassifier(**options).fit(X[:half], y[:half])
    points = (X / (model.col_sds_ if model.scaled_ else 1)).to_numpy()[:, model.which_]
    peer = KNeighborsClassifier(model.best_k_, n_jobs=-1).fit(points[:half], y[:half])
    # Tied votes are settled differently.
    return Race(
        lambda: model.predict(X[half:]),
        lambda: peer.predict(points[half:]),
        lambda ours, peer: np.mean(ours == peer) > 0.95,
    )


def mining(frame: pd.DataFrame, s: float, c: float, maxl: int) -> Race:
    rows, class_items = peers.transactions(frame)
    return Race(
        lambda: len(pf.mine_cars(frame, frame.shape[1], s, c, maxl)),
        lambda: len(peers.rules_pyfim(rows, class_items, s, c, maxl)),
    )


def lasso(frame: pd.DataFrame, s: float, c: float, maxl: int) -> Race:
    # glmnet's looser tolerance moves the point at which the path stops.
    return Race(
        lambda: pf.rcar(frame, frame.shape[1], s, c, maxl),
        lambda: peers.rcar_glmnet(frame, s, c, maxl),
        lambda model, peer: (
            len(model.mined_rules_) == peer[0] and abs(len(model.path_) - peer[1]) <= 5
        ),
    )


def covering(frame: pd.DataFrame, learner: str) -> Race:
    def ours() -> float:
        model = pf.prism(frame) if learner == "Prism" else pf.PrismClassifier().fit(frame, "y")
        return model.correct_instances_ / len(frame)

    return Race(
        ours,
        lambda: peers.weka(frame, learner),
        lambda ours, peer: abs(ours - peer) < 0.002,
        peer_times_itself=True,
    )


def small() -> Race:
    X, y = split(pf.datasets.iris())
    row = X[:1]
    return Race(
        lambda: pf.OneRClassifier().fit(X, y).predict(row)[0],
        lambda: DecisionTreeClassifier(max_depth=1).fit(X, y).predict(row)[0],
    )


def predict(frame: pd.DataFrame, model: Any) -> Race:
    X, y = split(frame)
    tree = DecisionTreeClassifier(max_depth=3).fit(X[:20_000], y[:20_000])
    model.fit(X[:20_000], y[:20_000])
    return Race(
        lambda: model.predict(X),
        lambda: tree.predict(X),
        lambda ours, peer: np.mean(ours == y) > np.mean(peer == y) - 0.15,
    )


@dataclass
class Job:
    title: str
    peer: str
    make: Callable[[Setting], Race]


JOBS = {
    "oner": Job("OneR, 5M x 20", "tuned NumPy", lambda at: oner(at.numeric(5_000_000, 20, 3))),
    "text-polars": Job(
        "OneR, 5M x 10 polars strings",
        "polars",
        lambda at: oner_text(at.categorical(5_000_000, 10), "polars"),
    ),
    "text-pandas": Job(
        "OneR, 5M x 10 pandas strings",
        "polars",
        lambda at: oner_text(at.categorical(5_000_000, 10), "pandas"),
    ),
    "optimal": Job(
        "Exact cuts, 2M x 20",
        "vectorised sort",
        lambda at: optimal(at.numeric(2_000_000, 20, 2)),
    ),
    "logreg": Job(
        "optbin, 2M x 20", "scikit-learn", lambda at: logreg(at.numeric(2_000_000, 20, 2))
    ),
    "iris": Job("OneR on iris, fit and predict", "scikit-learn stump", lambda at: small()),
    "knn": Job("knn_var, 20k x 16", "kd-trees, faiss", lambda at: knn(at.numeric(20_000, 16, 3))),
    "knn-large": Job(
        "knn_var, 200k x 16", "kd-trees, faiss", lambda at: knn(at.numeric(200_000, 16, 3))
    ),
    "knn-backward": Job(
        "knn_var backward, 5k x 16",
        "kd-trees, faiss",
        lambda at: knn(at.numeric(5_000, 16, 3), backward=True),
    ),
    "knn-wide": Job(
        "knn_var, 5k x 60", "kd-trees, faiss", lambda at: knn(at.numeric(5_000, 60, 3))
    ),
    "knn-wide-backward": Job(
        "knn_var backward, 2k x 60, 5 steps",
        "kd-trees, faiss",
        lambda at: knn(at.numeric(2_000, 60, 3), backward=True, max_steps=5),
    ),
    "knn-diabetes": Job(
        "knn_var, diabetes", "kd-trees, faiss", lambda at: knn(at.public("diabetes"))
    ),
    "knn-predict": Job(
        "kNN predict, 100k rows",
        "scikit-learn",
        lambda at: knn_predict(at.numeric(200_000, 8, 3)),
    ),
    "knn-predict-wide": Job(
        "kNN predict, 20k rows, 20 variables",
        "scikit-learn",
        lambda at: knn_predict(at.numeric(40_000, 20, 3), backward=True, max_steps=0),
    ),
    "mine-large": Job(
        "mine_cars, 1M x 20",
        "pyfim",
        lambda at: mining(at.categorical(1_000_000, 20), 0.01, 0.7, 5),
    ),
    "rcar-vote": Job(
        "rcar, vote", "pyfim, glmnet", lambda at: lasso(at.public("vote").dropna(), 0.2, 0.8, 6)
    ),
    "rcar-large": Job(
        "rcar, 50k x 15",
        "pyfim, glmnet",
        lambda at: lasso(at.categorical(50_000, 15), 0.02, 0.7, 4),
    ),
    "predict-oner": Job(
        "OneR predict, 1M x 20",
        "scikit-learn tree",
        lambda at: predict(at.numeric(1_000_000, 20, 3), pf.OneRClassifier()),
    ),
    "predict-prism": Job(
        "PRISM predict, 1M x 20",
        "scikit-learn tree",
        lambda at: predict(at.numeric(1_000_000, 20, 3), pf.PrismClassifier()),
    ),
    "predict-tree": Job(
        "1R tree predict, 1M x 20",
        "scikit-learn tree",
        lambda at: predict(at.numeric(1_000_000, 20, 3), pf.OneRTreeClassifier()),
    ),
    "predict-rcar": Job(
        "RCAR predict, 1M x 20",
        "scikit-learn tree",
        lambda at: predict(at.numeric(1_000_000, 20, 3), pf.RcarClassifier()),
    ),
}
#: These run only when named, as they need Debian's weka, or UCI's letter or mushroom in --data.
EXTRA_JOBS = {
    "knn-letter": Job(
        "knn_var, letter, 6 steps",
        "kd-trees, faiss",
        lambda at: knn(at.public("letter"), max_steps=6),
    ),
    "mine": Job(
        "mine_cars, mushroom",
        "pyfim",
        lambda at: mining(at.public("mushroom"), 0.01, 0.9, 6),
    ),
    "rcar-mushroom": Job(
        "rcar, mushroom",
        "pyfim, glmnet",
        lambda at: lasso(at.public("mushroom"), 0.1, 0.9, 4),
    ),
    "prism": Job(
        "prism, 200k x 20",
        "Weka Prism",
        lambda at: covering(at.categorical(200_000, 20, noise=0), "Prism"),
    ),
    "list": Job(
        "PrismClassifier, 200k x 20",
        "Weka JRip",
        lambda at: covering(at.categorical(200_000, 20), "JRip"),
    ),
}
