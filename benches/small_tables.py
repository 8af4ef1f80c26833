"""Cross-validated accuracy and size of the default models, beside recorded results from Weka 3.6.

python benches/small_tables.py [FOLDER]

Three of the nine tables are not in the repository, and are used if FOLDER holds them.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import plainfit as pf
from sklearn.model_selection import StratifiedKFold, cross_validate

import workloads

MODELS = {
    "oner": pf.OneRClassifier,
    "prism": pf.PrismClassifier,
    "tree": pf.OneRTreeClassifier,
    "rcar": pf.RcarClassifier,
}
#: The accuracy of Weka's OneR and JRip, and JRip's conditions, on these same folds.
WEKA = {
    "breastcancer": (0.9127, 0.9556, 7.8),
    "vote": (0.9563, 0.954, 2.8),
    "glass": (0.5651, 0.7048, 14.2),
    "diabetes": (0.7213, 0.7474, 8.6),
    "credit_g": (0.666, 0.704, 6.6),
    "wine": (0.7979, 0.944, 4.4),
    "tictactoe": (0.6994, 0.9812, 27.6),
    "car": (0.7002, 0.8756, 142.0),
    "credit": (0.7205, 0.7548, 24.6),
}


def score(model: object, table: pd.DataFrame) -> tuple[float, float]:
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    found = cross_validate(model, X, y, cv=folds, return_estimator=True, error_score="raise")
    return found["test_score"].mean(), np.mean([fit.size_ for fit in found["estimator"]])


def main() -> None:
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1]) if sys.argv[1:] else None
    names = [name for name in WEKA if workloads.find(folder, name)]
    results = pd.DataFrame(WEKA, ["Weka OneR", "JRip", "JRip size"])[names].T
    for label, model in MODELS.items():
        scores = [score(model(), workloads.public(folder, name)) for name in names]
        results[[label, f"{label} size"]] = scores
    results.loc["mean"] = results.mean()
    print(results.round(4).to_string())


if __name__ == "__main__":
    main()
