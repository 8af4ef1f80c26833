import numpy as np
import pandas as pd
import plainfit as pf
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from reference import lasso as reference
from strategies import level_table
from support import as_text, assert_same_model, cases, mixed, split, table

quiet = pytest.mark.filterwarnings("ignore:no (usable )?rule")


def objective(model, frame, lambd):
    kept = model.coef(lambd)
    codes = np.searchsorted(model.classes_, frame[model.target_])
    return reference.objective(
        model.predict_proba(frame, lambd=lambd),
        codes,
        reference.matrix(frame, kept.rule),
        kept.weight,
        lambd,
    )


@cases("rcar")
@quiet
def test_recorded_paths_from_glmnet(case):
    frame = as_text(table(case["data"]))
    frame = frame.dropna() if case["drop_incomplete_rows"] else frame
    model = pf.rcar(frame, frame.shape[1], case["s"], case["c"], case["maxl"])
    assert len(model.mined_rules_) == case["rules"]
    if "path" in case:
        assert (model.path_.lambd[0], len(model.path_)) == (
            pytest.approx(case["lambda_max"]),
            case["path_length"],
        )
    for point in case.get("path", []):
        assert objective(model, frame, point["lambd"]) == pytest.approx(
            point["objective"], rel=1e-5
        )
        assert model.predict_proba(frame[:5], lambd=point["lambd"])[:, 1] == pytest.approx(
            point["first_probabilities"], abs=1e-3
        )
        assert model.path_.dev[
            np.isclose(model.path_.lambd, point["lambd"])
        ].item() == pytest.approx(point["deviance_explained"], abs=1e-3)


@given(level_table(rows=(7, 40, 130, 700)), st.integers(0, 99))
@quiet
@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
def test_solutions_are_optimal(n_jobs, frame, step):
    assume(frame.y.nunique() > 1)
    model = pf.rcar(frame, frame.shape[1], 0.03, 0.4, 4, n_jobs=n_jobs)
    lambd = model.path_.lambd.iloc[step % len(model.path_)]
    probabilities = model.predict_proba(frame, lambd=lambd)
    codes = np.searchsorted(model.classes_, frame.y)
    slack, kept = 2e-3 * lambd + 1e-9, model.coef(lambd)
    assert (
        abs(
            reference.pulls(
                probabilities, codes, reference.matrix(frame, model.mined_rules_.texts())
            )
        )
        <= lambd + slack + 100 * slack * (lambd == 0)
    ).all()
    scored = (
        np.searchsorted(model.classes_, kept.prediction)
        if len(model.classes_) > 2
        else np.ones(len(kept), int)
    )
    pulls = reference.pulls(probabilities, codes, reference.matrix(frame, kept.rule))[
        np.arange(len(kept)), scored
    ]
    np.testing.assert_allclose(pulls, lambd * np.sign(kept.weight), atol=slack)
    np.testing.assert_allclose(
        probabilities.mean(axis=0), np.bincount(codes) / len(codes), atol=slack
    )


@given(level_table(rows=(40, 130), columns=(2, 3)), st.sampled_from([0.003, 0.03]))
@quiet
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_no_worse_than_scikit_learn(frame, lambd):
    model = pf.rcar(frame, frame.shape[1], 0.1, 0.5, 3, lambd)
    x = reference.matrix(frame, model.mined_rules_.texts())
    codes = np.searchsorted(model.classes_, frame.y)
    x = x[:, x.std(axis=0) > 0]
    assume(x.size and codes.any())
    scaled = (x - x.mean(axis=0)) / x.std(axis=0)
    peer = LogisticRegression(
        alpha=lambd * len(x), solver="saga", tol=1e-8, max_iter=3_000, random_state=0, l1_ratio=1
    ).fit(scaled, codes)
    expected = reference.objective(
        peer.predict_proba(scaled), codes, scaled, abs(peer.coef_).sum(axis=0), lambd
    )
    assert objective(model, frame, lambd) <= expected * (1 + 1e-5)


def test_row_order_threads_and_vector_level_change_no_bit(n_jobs):
    frame = mixed(5_000)
    first = pf.rcar(frame, 6, 0.02, 0.5, 4, 0.002, n_jobs=1)
    assert_same_model(first, pf.rcar(frame[::-1], 6, 0.02, 0.5, 4, 0.002, n_jobs=n_jobs), frame)


def test_any_penalty_along_the_path():
    vote = pf.datasets.vote()
    path = pf.rcar(vote)
    assert "Df" in str(path)
    assert not hasattr(path, "rules_")
    with pytest.raises(ValueError, match="lambd="):
        path.predict(vote)
    assert objective(path, vote, 0.0123) == pytest.approx(
        objective(pf.rcar(vote, lambd=0.0123), vote, 0.0123), rel=1e-4
    )
    assert path.coef(5).empty
    assert pf.rcar(vote, lambd=[0.01, 0.1]).path_.lambd.tolist() == [0.1, 0.01]
    with pytest.warns(UserWarning, match="below the fitted path"):
        path.coef(1e-9)


def test_cv_takes_the_largest_penalty_with_the_fewest_errors():
    model = pf.cv_rcar(pf.datasets.vote())
    assert model.lambd_ == model.cv_.lambd[model.cv_.error.idxmin()]
    assert model.cv_accuracy_ == 1 - model.cv_.error.min() > 0.95


def test_pure_noise_stays_near_chance():
    def accuracy(seed):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.choice(["a", "b"], (200, 21)))
        return pf.cv_rcar(frame, s=0.05, c=0.65, maxl=4).cv_accuracy_

    assert np.mean([accuracy(seed) for seed in range(5)]) < 0.58


def test_a_rare_class():
    frame = pd.DataFrame(
        {"y": ["no"] * 97 + ["yes"] * 3, "x": ["a", "b"] * 48 + ["a", "mark", "mark", "mark"]}
    )
    assert (pf.RcarClassifier().fit(frame, "y").predict(frame) == frame.y).all()
    with pytest.warns(UserWarning, match="class 'yes'"):
        pf.rcar(frame)


@pytest.mark.parametrize("fit", [pf.cv_rcar, lambda frame: pf.rcar(frame, lambd=0.1)])
@pytest.mark.parametrize("x", ["abcd" * 5, "u" * 20], ids=["no rule", "true of every row"])
def test_without_a_usable_rule_the_intercept_stands(fit, x):
    frame = pd.DataFrame({"y": ["a"] * 15 + ["b"] * 5, "x": list(x)})
    with pytest.warns(UserWarning, match="lower the support"):
        np.testing.assert_allclose(fit(frame).predict_proba(frame), [[0.75, 0.25]] * 20)


@quiet
def test_two_positives_in_ten_folds():
    frame = pd.DataFrame({"y": [0] * 28 + [1] * 2, "x": ["a"] * 28 + ["b"] * 2})
    assert pf.cv_rcar(frame).cv_accuracy_ == 1


@pytest.mark.parametrize("lambd", [0, 1e-4])
def test_a_perfect_rule_twice_is_finite_and_the_shortest_takes_the_weight(lambd):
    frame = pd.DataFrame({"y": list("aabb") * 5, "u": list("ppqq") * 5, "v": list("ppqq") * 5})
    model = pf.rcar(frame, lambd=lambd)
    assert np.isfinite(model.rules_.weight).all()
    assert set(model.rules_.conditions) == {1}
    assert (model.predict(frame) == frame.y).all()


def test_defaults_fit_a_raw_table():
    (X, y), (new, truth) = split(mixed(2_000)), split(mixed(2_000, seed=1))
    assert pf.RcarClassifier().fit(X, y).score(new, truth) > 0.8
