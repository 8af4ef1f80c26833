"""Tables, recorded results and models that several tests use."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import plainfit as pf
import pytest

HERE = Path(__file__).parent
RULE_MODELS = [
    pf.OneRClassifier,
    pf.PrismClassifier,
    pf.OneRTreeClassifier,
    pf.TreeRulesClassifier,
    pf.RcarClassifier,
]
MODELS = [*RULE_MODELS, pf.KnnVarClassifier, pf.KnnTreeClassifier]
METHODS = [
    "length",
    "content",
    "clusters",
    "naive",
    "logreg",
    "infogain",
    "optimal",
    "holte",
    "mdlp",
    "quick_mdlp",
]


def table(name):
    """A public table with its target last. Those that may not be copied come from PLAINFIT_DATA."""
    for folder in (
        Path(pf.datasets.__file__).parent,
        HERE / "data",
        os.environ.get("PLAINFIT_DATA"),
    ):
        if folder and (path := Path(folder, f"{name}.csv")).exists():
            return pd.read_csv(path, keep_default_na=False, na_values=[""])
    return pytest.skip(f"set PLAINFIT_DATA to a folder that holds {name}.csv")


def cases(name):
    recorded = json.loads((HERE / "cases" / f"{name}.json").read_text())
    return pytest.mark.parametrize("case", recorded, ids=[case["data"] for case in recorded])


def split(frame):
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def as_text(frame):
    return frame.astype(object).map(str, na_action="ignore")


def mixed(rows=400, seed=0, classes=3):
    """Numbers, counts, text, flags and dates, with gaps. Each bears on the last column, `y`."""
    rng = np.random.default_rng(seed)
    size, count = rng.normal(size=rows).round(2), rng.integers(0, 9, rows)
    colour = rng.choice(["red", "green", "blue", "NA"], rows)
    flag = rng.random(rows) < 0.4
    days = rng.integers(0, 400, rows)
    score = (
        1.5 * size
        + 0.4 * count
        + 2.0 * (colour == "red")
        + 1.5 * flag
        + 2.0 * (days > 200)
        + rng.normal(0, 0.3, rows)
    )
    labels = np.array(["low", "mid", "top"])[
        np.searchsorted(np.quantile(score, np.arange(1, classes) / classes), score)
    ]
    frame = pd.DataFrame(
        {
            "size": size,
            "count": count,
            "colour": colour,
            "flag": flag,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
            "y": labels,
        }
    )
    frame.loc[rng.random(rows) < 0.08, "colour"] = None
    frame.loc[(labels == "low") & (rng.random(rows) < 0.3), "size"] = np.nan
    return frame


def assert_same_model(first, second, X, other_X=None):
    assert str(first.summary()) == str(second.summary())
    np.testing.assert_array_equal(
        first.predict_proba(X), second.predict_proba(X if other_X is None else other_X)
    )
