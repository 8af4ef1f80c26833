"""Costs, thresholds, monotone effects and reasons."""

import numpy as np
import pandas as pd
import plainfit as pf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier

from strategies import seeds
from support import MODELS, RULE_MODELS, mixed

pytestmark = pytest.mark.filterwarnings("ignore:.*holds the labels")


def reloaded(model, folder):
    model.save(folder / "model.json")
    return pf.load(folder / "model.json")


@pytest.mark.parametrize("model", MODELS)
def test_costs_change_the_class_and_not_the_probabilities(model, tmp_path):
    frame = mixed()
    plain, costly = (model(costs=costs).fit(frame, "y") for costs in (None, {"top": 6}))
    shares = plain.predict_proba(frame)
    expected = plain.classes_[(shares * [1, 1, 6]).argmax(axis=1)]
    assert (expected != plain.predict(frame)).any()
    for own in (costly, reloaded(costly, tmp_path)):
        np.testing.assert_array_equal(own.predict_proba(frame), shares)
        np.testing.assert_array_equal(own.predict(frame), expected)
        np.testing.assert_array_equal(own.explain(frame)["prediction"], expected)
        assert "1 for mid, 6 for top" in str(own)


@pytest.mark.parametrize("model", MODELS)
def test_a_threshold_is_exact_even_at_one_of_the_probabilities(model, tmp_path):
    frame = mixed(classes=2)
    plain = model().fit(frame, "y")
    before, shares = plain.predict(frame), plain.predict_proba(frame)[:, 1]
    for threshold in [0, 0.1, *shares[:4], 1]:
        cut = plain.with_threshold(threshold)
        for own in (cut, reloaded(cut, tmp_path), clone(clone(cut)).fit(frame, "y")):
            np.testing.assert_array_equal(own.predict(frame) == "mid", shares > threshold)
            assert "Predicts mid where its probability is above" in str(own)
    np.testing.assert_array_equal(plain.predict(frame), before)


def test_a_threshold_needs_no_label_and_gives_way_to_costs():
    frame = mixed(classes=2)
    X, y = frame.drop(columns="y"), frame.y
    cut = pf.PrismClassifier(costs={"mid": 9}).fit(X, y).with_threshold(0.95)
    voted = VotingClassifier([("only", cut)]).fit(X, y)
    assert voted.predict(X).tolist() == cut.predict(X).tolist()
    assert cut.fit(X, y).score(frame, "y") == (voted.predict(X) == y).mean()
    assert "cost" in str(cut.set_params(costs={"mid": 9}).fit(X, y))


def test_bad_decisions_are_named():
    frame = mixed()
    with pytest.raises(ValueError, match="two classes"):
        pf.OneRClassifier().fit(frame, "y").with_threshold(0.5)
    with pytest.raises(ValueError, match="costs names 'Top'"):
        pf.OneRClassifier(costs={"Top": 2}).fit(frame, "y")
    with pytest.raises(ValueError, match="'colour', whose levels have no order"):
        pf.RcarClassifier(monotonic_cst={"colour": 1}).fit(mixed(classes=2), "y")


@settings(max_examples=settings().max_examples // 2)
@given(seeds, st.sampled_from([-1, 1]), st.sampled_from([-1, 1]))
@pytest.mark.filterwarnings("ignore:no usable rule")
def test_a_monotone_effect_holds_for_every_row(seed, first, second):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(0, 12, (1_500, 3)), columns=list("abc")).astype(float)
    signal = np.sin(X.a) * 2 + (X.a - 6) * (X.c - 6) / 8 + (X.b - 6) / 3 + 3 * (X.b == 4)
    y = signal + rng.logistic(size=len(X)) > 0
    model = pf.RcarClassifier(monotonic_cst={"a": first, "b": second})
    model.fit(X.mask(rng.random(X.shape) < 0.05), y)
    values = [-np.inf, *np.arange(0, 12, 0.5), np.inf, np.nan]
    grid = pd.MultiIndex.from_product([values] * 3, names=list("abc")).to_frame()
    shares = model.predict_proba(grid)[:, 1].reshape([len(values)] * 3)
    assert (first * np.diff(shares[:-1], axis=0)).min() >= -1e-12
    assert (second * np.diff(shares[:, :-1], axis=1)).min() >= -1e-12


@pytest.mark.parametrize("model", MODELS)
def test_explain_gives_the_probability_of_a_named_class(model):
    frame = mixed()
    fitted = model().fit(frame, "y")
    explained = fitted.explain(frame, of="mid", top=2)
    np.testing.assert_array_equal(explained["probability"], fitted.predict_proba(frame)[:, 1])
    np.testing.assert_array_equal(explained["prediction"], fitted.predict(frame))


@pytest.mark.parametrize(("of", "sign"), [("mid", 1), ("low", -1)])
def test_reasons_are_the_rules_that_push_most(of, sign):
    frame = mixed(2_000, classes=2)
    model = pf.RcarClassifier().fit(frame, "y")
    pushes = sign * model.rules_.weight
    expected = [
        tuple(sorted((rule for rule in fired if pushes[rule] > 0), key=lambda at: -pushes[at])[:2])
        for fired in model.explain(frame)["rules"]
    ]
    assert model.explain(frame, of=of, top=2)["rules"].tolist() == expected
    assert {len(own) for own in expected} >= {1, 2}


@pytest.mark.parametrize("model", RULE_MODELS)
def test_importances_rank_the_columns(model):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4_000, 3))
    importances = (
        model().fit(X, 3 * X[:, 2] + X[:, 0] + rng.logistic(size=4_000) > 0).feature_importances_
    )
    assert importances.sum() == pytest.approx(1)
    assert importances[2] > importances[0] >= importances[1]


@pytest.mark.parametrize("model", RULE_MODELS)
def test_a_threshold_survives_a_clone(model, tmp_path):
    frame = mixed(classes=2)
    plain = model().fit(frame, "y")
    strict = reloaded(plain.with_threshold(0.95), tmp_path)
    again = clone(strict).fit(frame, "y").predict(frame).tolist()
    assert again == strict.predict(frame).tolist() != plain.predict(frame).tolist()
    assert plain.costs is None
