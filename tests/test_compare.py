"""`compare` and `stability`."""

import numpy as np
import pandas as pd
import plainfit as pf
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, TimeSeriesSplit, cross_validate

from support import mixed, split


def test_the_smallest_close_model_is_chosen():
    result = pf.compare(pf.datasets.iris(), target="Species")
    assert result.index.tolist() == ["majority", "oner", "prism", "tree", "rcar", "knn", "knn_tree"]
    assert result.roc_auc["majority"] == 0.5
    best, sizes = result.loc[result.roc_auc.idxmax()], result["size"].fillna(np.inf)
    is_close = result.roc_auc >= best.roc_auc - best.roc_auc_se - 1e-9
    assert sizes[result.chosen].tolist() == [sizes[is_close].min()]
    assert len(result.plot().containers) == 7


def test_a_rare_class_is_not_left_to_the_majority():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=4_000)})
    frame["y"] = rng.random(4_000) < np.where(frame.x > 1, 0.25, 0.03)
    assert pf.compare(frame, models=["prism"]).chosen.tolist() == [False, True]
    assert pf.compare(frame, models=["prism"], scoring="accuracy").chosen["majority"]


@pytest.mark.parametrize("cv", [StratifiedKFold(3), TimeSeriesSplit(3)])
def test_scores_are_those_of_scikit_learn(cv):
    frame, names = mixed(600), ["accuracy", "balanced_accuracy", "roc_auc_ovr", "neg_log_loss"]
    expected = cross_validate(pf.PrismClassifier(), *split(frame), cv=cv, scoring=names)
    row = pf.compare(frame, models=["prism"], cv=cv).loc["prism"]
    assert [row.accuracy, row.balanced_accuracy, row.roc_auc, -row.log_loss] == pytest.approx(
        [expected[f"test_{name}"].mean() for name in names]
    )


def test_weights_reach_the_fit_and_the_scores():
    frame, train, test = mixed(600), np.arange(400), np.arange(400, 600)
    weights = np.where(frame.y == "top", 4.0, 1.0)
    model = pf.PrismClassifier().fit(frame[:400], "y", sample_weight=weights[train])
    expected = log_loss(
        frame.y[test], model.predict_proba(frame[400:]), sample_weight=weights[test]
    )
    result = pf.compare(frame, models=["prism"], cv=[(train, test)], sample_weight=weights)
    assert result.log_loss["prism"] == pytest.approx(expected)


def test_copies_and_groups_stay_in_one_fold():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(120, 3))).assign(y=np.arange(120) % 2)
    copies = pd.concat([frame] * 4)
    assert pf.compare(copies, models=["knn"]).accuracy["knn"] < 0.7
    near = copies.add([1, 1, 1, 0] * rng.normal(0, 1e-3, copies.shape)).astype({"y": int})
    assert pf.compare(near, models=["knn"]).accuracy["knn"] > 0.95
    named = near.assign(person=near.index.astype(str))
    assert pf.compare(named, "y", models=["knn"], groups="person").accuracy["knn"] < 0.7


def test_natural_repeats_are_dealt_like_any_rows():
    codes = np.arange(2_000) % 40
    frame = pd.DataFrame({"shop": codes.astype(str), "y": codes % 3 == 0})
    assert pf.compare(frame, models=["oner"]).accuracy["oner"] == 1


def test_a_file_is_compared_and_samples_are_stated(tmp_path):
    frame = mixed(5_000)
    frame.to_parquet(tmp_path / "a.parquet")
    stored, held = (pf.compare(own, models=["tree", "knn"]) for own in (tmp_path, frame))
    pd.testing.assert_frame_equal(stored.drop(columns="seconds"), held.drop(columns="seconds"))
    assert held.rows.round().tolist() == [4_000, 4_000, 2_000]


def test_other_models_are_taken_and_one_that_fails_is_survived():
    frame = pf.datasets.iris().assign(huge=np.inf)
    with pytest.warns(UserWarning, match="knn is left out.*'huge'"):
        result = pf.compare(
            frame, "Species", models={"knn": pf.KnnVarClassifier(), "dummy": DummyClassifier()}
        )
    assert result.accuracy.isna().tolist() == [False, True, False]


def test_a_class_too_small_for_the_folds_is_named():
    frame = mixed(100, classes=2)
    frame.loc[:1, "y"] = "rare"
    for call in (lambda: pf.compare(frame, models=["oner"]), lambda: pf.cv_rcar(frame, target="y")):
        with pytest.warns(UserWarning) as caught:
            call()
        assert any("'rare' has fewer rows than the" in str(own.message) for own in caught)


@pytest.mark.parametrize("model", [pf.PrismClassifier, pf.RcarClassifier])
def test_stability_tells_a_firm_rule_from_a_toss_up(model):
    rng = np.random.default_rng(3)
    X = pd.DataFrame(rng.normal(size=(3_000, 3)), columns=["firm", "either", "noise"])
    y = rng.logistic(size=len(X)) + 4 * (X.firm > 0.5) + 2 * (X.either > 0) > 2
    X["or"] = X.either + rng.normal(0, 0.003, len(X))
    found = pf.stability(model(), X, y)
    frequency = found.columns.frequency
    assert (frequency["firm"], frequency["noise"] < 0.2) == (1, True)
    assert min(frequency["either"], frequency["or"]) < 0.9 < frequency["either"] + frequency["or"]
    assert found.rules.frequency.max() > 0.7
    assert "100%  firm" in str(found)


def test_counts_are_parted_as_the_repeated_rows_would_be():
    rng = np.random.default_rng(5)
    rows = pd.DataFrame(rng.choice(list("abcd"), (6_000, 3)), columns=list("pqr"))
    rows["y"] = rng.random(len(rows)) < np.where(rows.p == "a", 0.7, 0.3)
    counted = rows.value_counts().reset_index()
    repeated = pf.compare(rows, "y", models=["tree", "rcar"])
    found = pf.compare(counted, "y", sample_weight="count", weights_are="counts")
    np.testing.assert_allclose(found.roc_auc[repeated.index], repeated.roc_auc, atol=0.02)
    assert found.roc_auc["knn"] > 0.6
    model = pf.PrismClassifier(weights_are="counts")
    own = pf.compare(counted, "y", sample_weight="count", models={"prism": model})
    assert own.roc_auc["prism"] == found.roc_auc["prism"]
    assert pf.stability(model, counted, "y", sample_weight="count").rules.frequency[0] == 1


def test_counted_copies_of_noise_stay_in_one_fold():
    rng = np.random.default_rng(6)
    noise = pd.DataFrame(rng.normal(size=(300, 6))).assign(n=20, y=rng.random(300) < 0.5)
    found = pf.compare(noise, "y", models=["tree"], sample_weight="n", weights_are="counts")
    assert found.roc_auc["tree"] < 0.6
