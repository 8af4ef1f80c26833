"""The default estimators beside `LGBMClassifier()`: the time of a fit, and the held-out log loss.

python benches/defaults.py [TABLE ...] [--seed N] [--size SHARE] [--data FOLDER]
"""

import argparse
import os
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import plainfit as pf
from lightgbm import LGBMClassifier

import workloads
from harness import best_time, duration
from real_tables import TABLES, as_categories, log_loss, split

MODELS = [pf.RcarClassifier, pf.PrismClassifier, pf.OneRTreeClassifier, pf.OneRClassifier]


def tables(options: argparse.Namespace) -> dict[str, Callable[[], pd.DataFrame]]:
    def numeric(rows: int, classes: int) -> pd.DataFrame:
        return workloads.numeric(int(rows * options.size), 20, classes, options.seed)

    made = {
        "numbers": lambda: numeric(1_000_000, 2),
        "levels": lambda: workloads.categorical(int(1_000_000 * options.size), 20, options.seed),
        "20-classes": lambda: numeric(50_000, 20),
        **{name: TABLES[name] for name in ("flights", "diamonds", "election", "lending")},
    }
    if workloads.find(options.data, "letter"):
        letter = workloads.public(options.data, "letter")
        made["letter"] = lambda: letter.rename(columns={letter.columns[-1]: "y"})
    return made


def race(name: str, table: pd.DataFrame) -> str:
    X, new, y, truth = split(table)
    coded, new_coded = as_categories(X, new)
    peer, boosted = best_time(lambda: LGBMClassifier(verbose=-1).fit(coded, y))
    peer_loss = log_loss(boosted.predict_proba(new_coded), boosted.classes_, truth)
    cells = [name, f"{len(X):,} x {X.shape[1]}", duration(peer)]
    for model in MODELS:
        ours, fit = best_time(lambda model=model: model().fit(X, y))
        loss = log_loss(fit.predict_proba(new), fit.classes_, truth)
        cells.append(f"{peer / ours:.1f}x ({loss / peer_loss:.2f})")
    return f"| {' | '.join(cells)} |"


def other_ratios(options: argparse.Namespace) -> dict[str, float]:
    """Each is the first time over the second."""

    def seconds(model: Callable[[], object], table: pd.DataFrame, **extras: object) -> float:
        return best_time(lambda: model().fit(table, "y", **extras))[0]

    table = workloads.numeric(int(100_000 * options.size), 20, 3, options.seed)
    X, small = table.drop(columns="y"), table[: len(table) // 5]
    boosting = best_time(lambda: LGBMClassifier(verbose=-1).fit(X, table["y"]))[0]
    ratios = {
        "five LightGBM fits / compare": 5 * boosting / best_time(lambda: pf.compare(table))[0],
        "KnnTreeClassifier / KnnVarClassifier": seconds(pf.KnnTreeClassifier, small)
        / seconds(pf.KnnVarClassifier, small),
    }
    table = workloads.numeric(int(1_000_000 * options.size), 20, 2, options.seed)
    weights = np.random.default_rng(options.seed).exponential(size=len(table))
    for model in MODELS:
        weighted = seconds(model, table, sample_weight=weights)
        ratios[f"{model.__name__}, weighted / plain"] = weighted / seconds(model, table)
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help='a row, or "others"')
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--size", type=float, default=1.0, help="scales the rows of made-up tables")
    parser.add_argument("--data", type=Path, help="a folder with letter.csv, to add that table")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"seed {options.seed}, {os.cpu_count()} cores, {pf.vector_level()}", file=sys.stderr)
    headings = ["Table", "Size", "LightGBM", *(model.__name__ for model in MODELS)]
    print(f"| {' | '.join(headings)} |\n" + "|---" * len(headings) + "|")
    for name, make in tables(options).items():
        if name in (options.tables or [name]):
            print(race(name, make()), flush=True)
    if "others" in (options.tables or ["others"]):
        for name, ratio in other_ratios(options).items():
            print(f"{name}: {ratio:.2f}")


if __name__ == "__main__":
    main()
