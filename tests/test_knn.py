from itertools import permutations

import numpy as np
import pandas as pd
import plainfit as pf
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from reference import knn as reference
from strategies import point_table
from support import assert_same_model, cases, split, table


def outcome(model):
    return (
        model.get_support(indices=True).tolist(),
        round(model.rate_ * model.n_),
        model.best_k_,
        model.scaled_,
    )


def columns_of(X):
    return [X[name].to_numpy(float if X[name].dtype.kind == "f" else object) for name in X]


@cases("knn_var")
def test_recorded_results(case):
    frame = table(case["data"]).dropna()
    model = pf.knn_var(frame, target=frame.columns[-1], **case["options"])
    assert outcome(model) == (case["which"], case["errors"], case["best_k"], case["scaled"])
    assert (model.loo_predictions_ != frame.iloc[:, -1]).sum() == case["errors"]


@settings(max_examples=settings().max_examples // 2)
@given(
    point_table(rows=(6, 25, 90)),
    st.sets(st.integers(1, 20), min_size=1, max_size=3),
    st.integers(0, 2),
    st.booleans(),
)
def test_search_matches_the_reference(n_jobs, frame, ks, scaling, backward):
    (X, y), usable = split(frame), sorted(k for k in ks if k < len(frame))
    assume(usable and y.nunique() > 1)
    shuffled = frame.sample(frac=1, random_state=0)
    model = pf.KnnVarClassifier(list(ks), scaling=scaling, backward=backward, n_jobs=n_jobs).fit(
        shuffled, "y"
    )
    assert outcome(model) == reference.knn_var(
        columns_of(X), y.to_numpy(), usable, scaling, backward
    )


@settings(max_examples=settings().max_examples // 5)
@given(
    point_table(rows=(20, 45)),
    st.sampled_from([1, 3, 8]),
    st.sets(st.integers(1, 15), min_size=1, max_size=2),
)
@pytest.mark.filterwarnings("ignore:no usable variable")
def test_wide_search_matches_the_reference(n_jobs, frame, digits, ks):
    X, y = split(frame)
    assume(y.nunique() > 1)
    noise = np.random.default_rng(digits).normal(size=(len(X), 50)).round(digits)
    X = pd.DataFrame(noise).add_prefix("noise").join(X)
    model = pf.KnnVarClassifier(list(ks), max_steps=3, n_jobs=n_jobs).fit(X, y)
    assert outcome(model) == reference.knn_var(columns_of(X), y.to_numpy(), sorted(ks), 1, False, 3)


@given(point_table(rows=(30, 330, 700), columns=(1, 9)), st.sampled_from([1, 2, 9, 25, 140]))
def test_votes_match_the_reference_in_any_dimension(n_jobs, frame, k):
    train, new = frame[:-12], frame[-24:]
    X, y = split(train)
    assume(k < len(train) and set(y) == set(range(y.max() + 1)) and y.max() > 0)
    model = pf.KnnVarClassifier([k], scaling=0, backward=True, max_steps=0, n_jobs=n_jobs).fit(X, y)
    columns, y = columns_of(X), y.to_numpy()
    expected = reference.left_out(
        sum(reference.squares(column, column, 1) for column in columns), y, k
    )
    np.testing.assert_array_equal(model.loo_predictions_, expected)
    assert round(model.rate_ * len(y)) == (expected != y).sum()
    distances = sum(
        reference.squares(column, queries, 1)
        for column, queries in zip(columns, columns_of(new[X.columns]))
    )
    winners, votes = map(np.array, zip(*(reference.vote(row, y, k) for row in distances)))
    np.testing.assert_array_equal(model.predict(new), winners)
    np.testing.assert_array_equal(model.predict_proba(new).argmax(axis=1), winners)
    np.testing.assert_allclose(
        model.predict_proba(new), votes / votes.sum(axis=1, keepdims=True), atol=1e-6
    )


def test_a_deep_tree_finds_the_true_neighbours(n_jobs):
    rng = np.random.default_rng(0)
    X = np.exp(2 * rng.normal(size=(9_000, 3)))
    y = rng.integers(0, 3, len(X))
    new = np.vstack([np.exp(3 * rng.normal(size=(60, 3))), [[1e30, 0, 0]]])
    model = pf.KnnVarClassifier([7], scaling=0, force=[0, 1, 2], n_jobs=n_jobs).fit(X, y)
    assert model.predict(new).tolist() == [
        reference.vote(((X - row) ** 2).sum(axis=1), y, 7)[0] for row in new
    ]


@pytest.mark.parametrize(("columns", "decimals", "k"), [(30, 9, 5), (24, 0, 9), (12, 1, 150)])
def test_scans_of_many_dimensions_find_the_true_neighbours(n_jobs, columns, decimals, k):
    rng = np.random.default_rng(columns)
    X = pd.DataFrame(1e6 + rng.normal(size=(701, columns)).round(decimals)).add_prefix("x")
    X["level"] = rng.choice(list("abc"), len(X))
    X = pd.concat([X, X[: 40 * (decimals == 1)]], ignore_index=True)
    y = rng.integers(0, 3, len(X))
    model = pf.KnnVarClassifier([k], scaling=0, backward=True, max_steps=0, n_jobs=n_jobs).fit(X, y)
    distances = sum(reference.squares(column, column, 1) for column in columns_of(X))
    expected = reference.left_out(distances, y, k)
    np.testing.assert_array_equal(model.loo_predictions_, expected)
    assert round(model.rate_ * len(y)) == (expected != y).sum()
    assert model.predict(X).tolist() == [reference.vote(row, y, k)[0] for row in distances]


@pytest.mark.parametrize("backward", [False, True])
def test_row_order_and_threads_change_nothing(n_jobs, backward):
    frame = table("diabetes")
    first = pf.KnnVarClassifier(backward=backward, n_jobs=1).fit(frame, "class")
    assert_same_model(
        first,
        pf.KnnVarClassifier(backward=backward, n_jobs=n_jobs).fit(frame[::-1], "class"),
        frame,
    )


@pytest.mark.parametrize("labels", sorted(set(permutations("AABBBB"))))
def test_all_five_twins_vote(labels):
    model = pf.KnnVarClassifier([1], force=[0]).fit(np.ones((6, 1)), labels)
    assert model.loo_predictions_.tolist() == ["B"] * 6


def test_one_flag_on_200_000_rows():
    x = np.arange(200_000) % 2
    assert outcome(pf.KnnVarClassifier().fit(x[:, None], x ^ (np.arange(200_000) < 10))) == (
        [0],
        10,
        1,
        False,
    )


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_rounding_breaks_no_tie(order):
    X = np.array(list(permutations([0.1, 0.2, 0.5])))[:, order]
    model = pf.KnnVarClassifier([1], scaling=0, force=[0, 1, 2]).fit(X, list("abbbbc"))
    np.testing.assert_allclose(model.predict_proba([[0, 0, 0]]), [[1 / 6, 4 / 6, 1 / 6]])


def test_large_k_are_skipped():
    frame = pd.DataFrame({"y": list("aabb"), "x": [1, 2, 8, 9]})
    assert pf.knn_var(frame, return_all_rates=True).rate_.tolist() == [0, 1]
    with pytest.raises(ValueError, match="k_vec"):
        pf.knn_var(frame, k_vec=[4, 9])


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"k_vec": []}, "k_vec"),
        ({"k_vec": [0]}, "k_vec"),
        ({"k_vec": [1.5]}, "k_vec"),
        ({"scaling": 3}, "scaling"),
    ],
)
def test_bad_arguments_are_named(options, name):
    with pytest.raises(ValueError, match=name):
        pf.knn_var(pf.datasets.vote(), **options)


def test_an_infinity_names_its_column():
    iris = pf.datasets.iris()
    broken = iris.assign(**{"Petal.Width": np.inf})
    for call in (
        lambda: pf.knn_var(broken, target="Species"),
        lambda: pf.knn_var(iris, target="Species").predict(broken),
    ):
        with pytest.raises(ValueError, match=r"'Petal\.Width' holds an infinity"):
            call()


def test_gaps_take_the_median():
    frame = pf.datasets.breastcancer()
    model = pf.KnnVarClassifier(missing_flags=False).fit(frame, "Class")
    filled = frame.fillna(frame["Bare Nuclei"].median())
    assert outcome(model) == outcome(pf.KnnVarClassifier().fit(filled, "Class"))
    np.testing.assert_array_equal(model.predict_proba(frame), model.predict_proba(filled))
    assert "median: Bare Nuclei (16)" in model.summary()


def test_any_number_of_levels_are_told_apart():
    codes = np.arange(1_500) % 75
    assert (
        pf.KnnVarClassifier().fit(pd.DataFrame({"shop": codes.astype(str)}), codes % 3).rate_ == 0
    )


def test_a_gap_may_be_a_variable_but_not_in_the_r_function():
    frame = pd.DataFrame({"y": ["bad"] * 30 + ["good"] * 90, "x": [5.0] * 30 + [None] * 90})
    model = pf.KnnVarClassifier().fit(frame, "y")
    assert (model.rate_, model.history_.feature[1]) == (0, "x is missing")
    with pytest.warns(UserWarning, match="no usable variable"):
        assert pf.knn_var(frame).rate_ == 0.25


def test_test_table_call_and_one_class(capsys):
    iris = pf.datasets.iris().iloc[:, ::-1]
    model = pf.knn_var(iris[::2], iris[1::2], save_call=True, verbose=1)
    assert model.test_rate_ == np.mean(model.predict(iris[1::2]) != iris.Species[1::2])
    assert "scaling=1" in model.call_
    assert f"add {model.history_.feature[1]}" in capsys.readouterr().out
    assert not hasattr(pf.knn_var(iris, iris, theyre_the_same=True), "test_rate_")
    pure = pf.knn_var(iris[:50], k_vec=[5, 1], backward=True)
    assert (pure.pure_, *outcome(pure)) == (True, [], 0, 5, False)


def test_as_a_feature_selector():
    X, y = split(table("wine"))
    model = pf.KnnVarClassifier(force=["ash"], min_improvement=0.05).fit(X, y)
    assert "ash" in model.get_feature_names_out()
    assert (-model.history_.rate.diff().dropna() >= 0.05).all()
    pd.testing.assert_frame_equal(model.transform(X), X.loc[:, model.get_support()])


def test_leaves_get_their_own_variables():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-1, 1, (900, 6)), columns=list("abcdef")).assign(
        side=rng.choice(["l", "r"], 900)
    )
    y = np.where(X.side == "l", X.a + X.b + X.c > 0.7, X.d + X.e + X.f > -0.7)
    model = pf.KnnTreeClassifier().fit(X, y)
    assert model.leaves_.set_index("rule").variables.to_dict() == {
        "side = l": list("abc"),
        "side = r": list("def"),
    }
    left = X.side == "l"
    np.testing.assert_array_equal(
        model.predict(X[left]), pf.KnnVarClassifier().fit(X[left], y[left]).predict(X[left])
    )
    assert pf.KnnTreeClassifier().fit(X, X.a + X.b > 0).n_leaves_ == 1
