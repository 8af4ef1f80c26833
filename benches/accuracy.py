"""Cross-validated accuracy and size of the default models, beside recorded results from Weka 3.6.

python benches/accuracy.py FOLDER [MODEL ...]
"""

import math
import sys
import warnings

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


def conditions(rules: pf.Rules) -> int:
    """Counted as JRip does: an interval is two."""
    sides = [
        1 + all(bound is not None and math.isfinite(bound) for bound in (test.above, test.at_most))
        for test in rules.tests
    ]
    return int(np.array(sides, int)[rules.items].sum())


def score(model: object, table: pd.DataFrame, seed: int = 0) -> tuple[float, float]:
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    found = cross_validate(
        model,
        table.iloc[:, :-1],
        table.iloc[:, -1],
        cv=folds,
        return_estimator=True,
        error_score="raise",
    )
    return found["test_score"].mean(), np.mean(
        [conditions(fit.rules_) for fit in found["estimator"]]
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder, *names = sys.argv[1:]
    results = pd.DataFrame(WEKA, ["Weka OneR", "JRip", "JRip size"]).T
    for name in names or MODELS:
        results[[name, f"{name} size"]] = [
            score(MODELS[name](), workloads.public(folder, table)) for table in WEKA
        ]
    results.loc["mean"] = results.mean()
    print(results.round(4).to_string())
