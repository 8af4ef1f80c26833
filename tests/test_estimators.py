"""What scikit-learn expects of every estimator."""

import copy
import pickle

import numpy as np
import pandas as pd
import plainfit as pf
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from support import MODELS, assert_same_model, mixed, split, table

ESTIMATORS = [*(model() for model in MODELS), pf.Binner(), pf.Binner("mdlp")]
COUNTING = [
    clone(own).set_params(weights_are="counts") for own in ESTIMATORS if hasattr(own, "weights_are")
]


def expected_failures(estimator):
    reason = "relative weights are no evidence of more rows"
    is_relative = getattr(estimator, "weights_are", None) == "relative"
    return {"check_sample_weight_equivalence_on_dense_data": reason} if is_relative else {}


@parametrize_with_checks(ESTIMATORS + COUNTING, expected_failed_checks=expected_failures)
@pytest.mark.filterwarnings("ignore:no usable", "ignore:the class")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", MODELS)
def test_pipelines_searches_and_processes(model):
    X, y = split(mixed(200))
    pipeline = make_pipeline(pf.Binner("content"), model())
    np.testing.assert_array_equal(
        cross_val_score(pipeline, X, y, cv=2, n_jobs=2), cross_val_score(pipeline, X, y, cv=2)
    )
    search = GridSearchCV(pipeline, {"binner__nbins": [2, 4]}, cv=2, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.4


@pytest.mark.parametrize("model", MODELS)
def test_pickle_and_clone(model):
    frame = mixed(200)
    fitted = model().fit(frame, "y")
    fitted.predict(frame)
    assert_same_model(fitted, pickle.loads(pickle.dumps(fitted)), frame)
    assert_same_model(fitted, clone(fitted).fit(frame, "y"), frame)


TIED = pd.DataFrame({"weak": list("ppqqrrss"), "strong": list("pppqqqqq"), "y": list("aaabbbba")})
TIED_LEVEL = pd.DataFrame({"x": list("ppqq"), "y": list("aaab")})
WEIGHTS = {"top": 20}
SHARED = {"class_weight": WEIGHTS, "costs": WEIGHTS}
RULES = SHARED | {"max_size": 2, "weights_are": "counts"}
SEARCH = SHARED | {"k_vec": [4], "scaling": 0, "backward": True, "max_steps": 1}
#: For each parameter: another value; or that value with the settings and table that show it.
CHANGES = {
    pf.Binner: {
        "method": "content",
        "nbins": 3,
        "labels": list("abcde"),
        "encode": "ordinal",
        "min_bucket": (30, {"method": "holte"}, None),
        "weights_are": ("counts", {"method": "mdlp"}, None),
    },
    pf.OneRClassifier: RULES
    | {
        "binning": "length",
        "nbins": (3, {"binning": "length"}, None),
        "min_bucket": (30, {"binning": "holte"}, None),
        "criterion": ("accuracy", {}, TIED.assign(weak=list("pqrstuvw"))),
        "ties_method": (
            "chisq",
            {"criterion": "accuracy"},
            pd.concat(
                [TIED.assign(weak=list("pqrsssss"), strong=list("pppqqqqq"))] * 5, ignore_index=True
            ),
        ),
        "class_ties": ("unused", {}, TIED_LEVEL),
        "merge_bins": (False, {"binning": "length"}, None),
        "unseen": ("missing", {}, TIED_LEVEL),
    },
    pf.PrismClassifier: RULES
    | {
        "strategy": "textbook",
        "criterion": "chisq",
        "prune": ("pessimistic", {"strategy": "textbook"}, None),
        "complexity": 4,
        "min_coverage": 40,
        "max_conditions": 1,
        "max_rules": 1,
        "verbose": (True, {"strategy": "textbook"}, TIED),
    },
    pf.OneRTreeClassifier: RULES
    | {
        "criterion": "accuracy",
        "max_depth": 1,
        "min_samples_split": 200,
        "binning": "optimal",
    },
    pf.TreeRulesClassifier: RULES
    | {
        "tree": (DecisionTreeClassifier(), {}, pf.datasets.iris()),
        "prune": "chisq",
    },
    pf.RcarClassifier: RULES
    | {
        "s": 0.1,
        "c": 0.95,
        "maxl": 2,
        "lambd": 0.1,
        "nfolds": 3,
        "select": ("errors", {}, pf.datasets.breastcancer()),
        "rule_budget": 3,
        "monotonic_cst": (
            {"count": 1},
            {},
            mixed(classes=2).assign(count=lambda own: -own["count"]),
        ),
        "missing_items": False,
        "random_state": 1,
    },
    pf.KnnVarClassifier: SEARCH
    | {"force": ["flag"], "min_improvement": 0.1, "return_all_rates": True, "verbose": 1}
    | {"missing_flags": (False, {}, pd.DataFrame({"x": [1.0, None] * 9, "y": list("ab") * 9}))},
    pf.KnnTreeClassifier: SEARCH
    | {"max_leaves": 2, "min_samples_leaf": 100, "nfolds": 3, "random_state": 1},
}


def observe(model, frame, capsys, **extras):
    X, y = split(frame)
    model.fit(X, y, **extras)
    if isinstance(model, pf.Binner):
        return model.transform(X).to_csv()
    return (
        model.summary(),
        model.predict(X.reindex([-1])).tolist(),
        str(getattr(model, "rate_", "")),
        capsys.readouterr().out,
    )


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (model, name)
        for model in CHANGES
        for name in model().get_params()
        if (model, name) != (pf.RcarClassifier, "max_rules")
    ],
)
@pytest.mark.filterwarnings("ignore:no (rule|usable)")
def test_each_parameter_has_an_effect_but_n_jobs(model, name, capsys):
    change = 1 if name == "n_jobs" else CHANGES[model][name]
    value, settings, frame = change if isinstance(change, tuple) else (change, {}, None)
    frame = mixed() if frame is None else frame
    extras = {"sample_weight": np.full(len(frame), 30)} if name == "weights_are" else {}
    before, after = (
        observe(model(**settings | own), frame, capsys, **extras) for own in ({}, {name: value})
    )
    assert (before == after) == (name == "n_jobs")


def test_max_rules_stops_mining():
    with pytest.raises(pf.LimitError, match="max_rules=2 "):
        pf.RcarClassifier(s=0.1, max_rules=2).fit(mixed(), "y")


@pytest.mark.parametrize("model", MODELS)
def test_parameters_set_after_a_fit_change_nothing(model):
    frame, new = mixed(), mixed(50, seed=1).assign(colour="new")
    fitted, changes = model().fit(frame, "y"), CHANGES[model]
    later = copy.copy(fitted).set_params(
        **{name: own[0] if isinstance(own, tuple) else own for name, own in changes.items()}
    )
    assert_same_model(fitted, later, new)
    np.testing.assert_array_equal(fitted.predict(new), later.predict(new))


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (model, name)
        for model in CHANGES
        for name in model().get_params()
        if name not in ("force", "random_state")
    ],
)
def test_a_bad_parameter_is_named(model, name):
    with pytest.raises((ValueError, TypeError), match=name):
        model(**{name: "nonsense"}).fit(mixed(60), "y")


def mean_accuracy(model, names):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return np.mean(
        [
            cross_validate(model, *split(table(name)), cv=folds)["test_score"].mean()
            for name in names
        ]
    )


#: Weka 3.6 on the same folds: its OneR, and JRip.
WEKA = {
    "breastcancer": (0.9127, 0.9556),
    "vote": (0.9563, 0.954),
    "glass": (0.5651, 0.7048),
    "diabetes": (0.7213, 0.7474),
    "credit_g": (0.666, 0.704),
    "wine": (0.7979, 0.944),
    "tictactoe": (0.6994, 0.9812),
    "car": (0.7002, 0.8756),
    "credit": (0.7205, 0.7548),
}


@pytest.mark.parametrize("tables", [6, 9])
@pytest.mark.parametrize(
    ("model", "peer", "margins"),
    [
        (pf.OneRClassifier, 0, (0, 0)),
        (pf.PrismClassifier, 1, (-0.01, 0)),
        (pf.RcarClassifier, 1, (0, 0.015)),
    ],
)
def test_default_accuracy_against_weka(model, peer, margins, tables):
    names = list(WEKA)[:tables]
    assert (
        mean_accuracy(model(), names)
        > np.mean([WEKA[name][peer] for name in names]) + margins[tables == 9]
    )
