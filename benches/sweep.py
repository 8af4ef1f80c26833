"""Time every call on every kind of table, to find the one that lags.

python benches/sweep.py [CALL ...] [--rows N ...] [--seed N]

A line gives the time on a pandas frame of ten float columns, its growth since the size before,
and the time on each other kind of table as a multiple of it. `wide` has as many cells, in 500
columns. The last four kinds hold text. Nearest neighbours get a fiftieth of the rows.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import plainfit as pf
import polars as pl
import pyarrow as pa

import workloads
from harness import best_time, duration

METHODS = ["length", "content", "clusters", "naive", "logreg"]
METHODS += ["infogain", "optimal", "holte", "mdlp", "quick_mdlp"]
MODELS = {
    "oner": pf.OneRClassifier,
    "list": pf.PrismClassifier,
    "tree": pf.OneRTreeClassifier,
    "rcar": pf.RcarClassifier,
    "knn": lambda: pf.KnnVarClassifier(max_steps=4),
    "knn_tree": lambda: pf.KnnTreeClassifier(max_steps=4),
}


def tables(rows: int, seed: int) -> Iterator[tuple[str, Any, pd.Series]]:
    X = workloads.numeric(rows, 10, 3, seed)
    y = X.pop("y")
    yield "pandas", X, y
    yield "polars", pl.from_pandas(X), y
    yield "arrow", pa.table(X), y
    yield "c-order", np.ascontiguousarray(X), y
    yield "float32", X.astype(np.float32), y
    yield "integers", (X * 10).astype(np.int64), y
    yield "gaps", X.mask(np.random.default_rng(seed).random(X.shape) < 0.02), y
    yield "text y", X, y.astype("str")
    X = workloads.numeric(rows, 10, 12, seed)
    yield "12 classes", X.iloc[:, :-1], X["y"]
    X = workloads.numeric(max(rows // 50, 20), 500, 3, seed)
    yield "wide", X.iloc[:, :-1], X["y"]
    X = workloads.categorical(rows, 10, seed)
    y = X.pop("y")
    yield "category", X, y
    yield "str", X.astype("str"), y
    yield "object", X.astype(object), y
    yield "polars str", pl.from_pandas(X).cast(pl.String), y


def joined(X: Any, y: pd.Series) -> Any:
    """One table with the target last."""
    if isinstance(X, np.ndarray):
        return np.column_stack([X, y.cat.codes])
    if isinstance(X, pa.Table):
        return X.append_column("y", pa.array(y))
    return X.assign(y=y) if isinstance(X, pd.DataFrame) else X.with_columns(y=pl.from_pandas(y))


def on_table(call: Callable[[Any], Any]) -> Callable[[Any, pd.Series], Callable[[], Any]]:
    def prepare(X: Any, y: pd.Series) -> Callable[[], Any]:
        table = joined(X, y)
        return lambda: call(table)

    return prepare


def fitting(make: Callable[[], Any]) -> Callable[[Any, pd.Series], Callable[[], Any]]:
    return lambda X, y: lambda: make().fit(X, y)


def weighted(make: Callable[[], Any]) -> Callable[[Any, pd.Series], Callable[[], Any]]:
    def prepare(X: Any, y: pd.Series) -> Callable[[], Any]:
        weights = np.random.default_rng(0).exponential(size=len(y))
        return lambda: make().fit(X, y, sample_weight=weights)

    return prepare


def using(make: Callable[[], Any], method: str) -> Callable[[Any, pd.Series], Callable[[], Any]]:
    def prepare(X: Any, y: pd.Series) -> Callable[[], Any]:
        use = getattr(make().fit(X[:5_000], y[:5_000]), method)
        return use if method == "to_sql" else lambda: use(X)

    return prepare


def mining(call: Callable[..., Any]) -> Callable[[Any, pd.Series], Callable[[], Any]]:
    return on_table(lambda table: call(table, table.shape[1], s=0.02, c=0.6, maxl=3))


CALLS = {
    "OneR": on_table(pf.OneR),
    "bin": on_table(pf.bin),
    "optbin": on_table(pf.optbin),
    "maxlevels": on_table(pf.maxlevels),
    "prism": on_table(lambda table: pf.prism(table, max_rules=50)),
    "mine_cars": mining(pf.mine_cars),
    "to_frame": mining(lambda *table, **options: pf.mine_cars(*table, **options).to_frame()),
    "rcar": mining(pf.rcar),
    "cv_rcar": mining(pf.cv_rcar),
    "eval_model": lambda X, y: lambda: pf.eval_model(y, y),
    **{f"Binner.{name}": fitting(lambda name=name: pf.Binner(name)) for name in METHODS},
    "Binner.transform": using(pf.Binner, "transform"),
    **{f"{name}.fit": fitting(make) for name, make in MODELS.items()},
    **{f"{name}.weighted": weighted(MODELS[name]) for name in ("oner", "list", "tree", "rcar")},
    "Binner.weighted": weighted(lambda: pf.Binner("quick_mdlp")),
    "compare": on_table(pf.compare),
    **{
        f"{name}.{method}": using(make, method)
        for method in ("predict", "predict_proba", "explain", "to_sql")
        for name, make in MODELS.items()
        if hasattr(make(), method)
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calls", nargs="*", metavar="CALL", help=f"some of: {', '.join(CALLS)}")
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 10_000, 1_000_000])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    made = cache(lambda rows: list(tables(rows, options.seed)))
    kinds = [kind for kind, _, _ in made(100)][1:]
    print(f"{'call':22} {'rows':>9} {'pandas':>9} growth", *(f"{kind:>7}" for kind in kinds))
    for name in options.calls or CALLS:
        before = np.nan
        for rows in options.rows:
            rows = max(rows // 50, 100) if name.startswith("knn") else rows
            times = [best_time(CALLS[name](X, y), 0.1)[0] for _, X, y in made(rows)]
            ratios = (f"{t / times[0]:{max(len(kind), 7)}.1f}" for kind, t in zip(kinds, times[1:]))
            start = f"{name:22} {rows:9,} {duration(times[0]):>9} {times[0] / before:6.1f}"
            print(start, *ratios, flush=True)
            before = times[0]


if __name__ == "__main__":
    main()
