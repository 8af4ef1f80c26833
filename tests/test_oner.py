import numpy as np
import pandas as pd
import plainfit as pf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reference import oner as reference
from strategies import level_table, rows_of, seeds
from support import cases, split, table


def test_iris_figure_for_figure(capsys):
    iris = pf.datasets.iris()
    model = pf.OneR(pf.optbin(iris), verbose=True)
    ranking = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
    assert ranking == [
        ["1", "*", "Petal.Width", "96%"],
        ["2", "Petal.Length", "95.33%"],
        ["3", "Sepal.Length", "74.67%"],
        ["4", "Sepal.Width", "55.33%"],
    ]
    assert model.summary().startswith(
        "If Petal.Width = (0.0976,0.791] then Species = setosa\n"
        "If Petal.Width = (0.791,1.63]   then Species = versicolor\n"
        "If Petal.Width = (1.63,2.5]     then Species = virginica\n"
        "144 of 150 instances classified correctly (96%)"
    )
    assert "X-squared = 266.35, df = 4, p-value < 2.2e-16" in model.summary()
    assert model.cont_table_.to_numpy().tolist() == [[50, 0, 0], [0, 48, 2], [0, 4, 46]]
    evaluation = pf.eval_model(model.predict(iris), iris)
    assert (evaluation.accuracy, evaluation.error_rate, evaluation.error_reduction) == (
        0.96,
        0.04,
        0.94,
    )
    assert evaluation.conf_matrix.loc["versicolor", "virginica"] == 4


def test_life_insurance():
    X, y = split(pf.datasets.life_insurance())
    assert pf.OneRClassifier().fit(X[["gender"]], y).correct_instances_ == 11
    model = pf.OneRClassifier("optimal").fit(X[["age"]], y)
    assert (model.rules_.tests[0].at_most, model.correct_instances_) == (44, 12)
    assert pf.OneRClassifier(class_ties="unused").fit(
        X[["card_insurance"]], y
    ).rules_.prediction.tolist() == ["no", "yes"]
    flipped = y.map({"no": "z", "yes": "a"})
    assert pf.OneRClassifier().fit(X[["card_insurance"]], flipped).rules_.prediction.tolist() == [
        "a",
        "a",
    ]
    model = pf.OneRClassifier(class_ties="unused").fit(X[["card_insurance"]], flipped)
    assert model.rules_.prediction.tolist() == ["z", "a"]
    assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == model.predict(X)).all()


@cases("oner")
@pytest.mark.filterwarnings("ignore:unused levels")
def test_recorded_results_from_r(case):
    frame, method = table(case["data"]).dropna(), case["binning"]
    binned = (
        pf.bin(frame, method=method)
        if method in ("length", "content")
        else pf.optbin(frame, method=method)
    )
    model = pf.OneR(binned, ties_method=case["ties_method"])
    assert (model.feature_, model.correct_instances_, model.total_instances_) == (
        case["feature"],
        case["correct"],
        case["total"],
    )
    assert model.chi2_ == pytest.approx(
        (case["chi2"], case["df"], case["p_value"]), rel=1e-9, abs=1e-300
    )
    assert model.rules_.prediction.tolist() == case["classes_by_level"]
    for name, rows in case["rows_in_nonempty_bins"].items():
        assert [count for count in binned[name].value_counts(sort=False) if count] == rows
    np.testing.assert_array_equal(model.predict(frame), model.predict(binned))


@given(level_table(rows=(2, 7, 40)), st.sampled_from(["accuracy", "infogain", "chisq", "loo"]))
def test_matches_the_reference(n_jobs, frame, criterion):
    *columns, y = map(list, zip(*rows_of(frame)))
    best, classes = reference.fit(columns, y, criterion)
    model = pf.OneRClassifier(criterion=criterion, n_jobs=n_jobs).fit(frame, "y")
    assert model.feature_ == frame.columns[best]
    assert model.predict(frame).tolist() == [classes[level] for level in columns[best]]


@given(
    seeds,
    st.sampled_from([63, 2049, 120_001]),
    st.sampled_from([2, 5, 40]),
    st.sampled_from([2, 7, 30, 300]),
)
def test_counting_by_masks_and_by_rows(n_jobs, seed, rows, classes, levels):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, classes, rows)
    codes = rng.integers(-1, min(levels, rows // 3), rows)
    expected = np.zeros((classes, levels + 1), int)
    np.add.at(expected, (y, codes), 1)
    expected = expected[expected.any(axis=1)][:, expected.any(axis=0)]
    for column in (
        pd.Categorical.from_codes(codes, range(levels)),
        np.where(codes < 0, np.nan, codes),
    ):
        model = pf.OneRClassifier(list(range(levels - 1)), merge_bins=False, n_jobs=n_jobs).fit(
            pd.DataFrame({"x": column}), y
        )
        np.testing.assert_array_equal(model.cont_table_, expected)


def test_p_values_are_compared_below_the_smallest_float():
    weak = np.repeat([0, 1, 0, 1], [9000, 1000, 1000, 9000])
    strong = np.repeat([0, 1, 2, 1], [8000, 1000, 2000, 9000])
    frame = pd.DataFrame({"weak": weak, "strong": strong, "y": np.repeat([0, 1], 10_000)})
    assert pf.OneR(frame).feature_ == "weak"
    assert pf.OneR(frame, ties_method="chi").feature_ == "strong"


@pytest.mark.parametrize(
    ("formula", "features"),
    [
        ("y ~ .", ["a", "b c", "d-e"]),
        ("y~a+`d-e`", ["a", "d-e"]),
        ("`y` ~ . - a - `b c`", ["d-e"]),
        ("a ~ y", ["y"]),
    ],
)
def test_formulas(formula, features):
    frame = pd.DataFrame(dict.fromkeys(["a", "b c", "y", "d-e"], (0, 1)))
    assert list(pf.OneR(formula, frame).feature_names_in_) == features


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("Species ~ Petal.Widht", "did you mean 'Petal.Width'"),
        ("Species ~", "formula"),
        ("Species", "formula"),
        ("a + b ~ .", "one target"),
    ],
)
def test_bad_formulas(formula, message):
    with pytest.raises(ValueError, match=message):
        pf.OneR(formula, pf.datasets.iris())


def test_incomplete_rows_are_dropped_and_counted():
    with pytest.warns(UserWarning, match="16 instance"):
        assert pf.OneR(pf.datasets.breastcancer()).total_instances_ == 683
    with pytest.raises(ValueError, match=r"missing values in 'blank'$"):
        pf.OneR(pd.DataFrame({"x": [1, None], "blank": None, "y": ["a", "b"]}))


def test_dropped_rows_move_no_cut():
    frame = pd.DataFrame(
        {"x": [*range(10), 1000], "z": ["u"] * 10 + [None], "y": list("aaaabbbbbbc")}
    )
    with pytest.warns(UserWarning, match="1 instance"):
        assert pf.OneR(frame).summary() == pf.OneR(frame[:10]).summary()


def test_a_target_with_fractions_is_binned_only_by_the_function():
    iris = pf.datasets.iris()
    assert pf.OneR("Petal.Width ~ .", iris).classes_[0] == "(0.0976,0.58]"
    with pytest.raises(ValueError, match=r"'Petal\.Width' has fractions"):
        pf.OneRClassifier().fit(iris, "Petal.Width")


def test_unseen_levels_and_empty_bins():
    frame = pd.DataFrame({"x": [0, 1, 2, 3, 4, 100], "y": list("aaaaab")})
    new = pd.DataFrame({"x": [50, -1e9, 1e9, None]})
    assert pf.OneR(frame).predict(new).tolist() == ["a", "a", "b", "a"]
    np.testing.assert_allclose(pf.OneR(frame).predict_proba(new)[0], [5 / 6, 1 / 6])
    assert pf.OneRClassifier("length", unseen="missing").fit(frame, "y").predict(new).tolist() == [
        None,
        "a",
        "b",
        None,
    ]


def test_the_text_na_is_not_missing():
    model = pf.OneRClassifier().fit(pd.DataFrame({"x": ["NA", "NA", None, None]}), list("aabb"))
    assert model.rules_.texts() == ["x = NA", "x is missing"]


def test_pandas_intervals_predict_from_raw_numbers():
    x = pd.Series([0.0, 1, 2, 3, 4, 5])
    for right, at_two in ((True, "a"), (False, "b")):
        binned = pd.DataFrame({"x": pd.cut(x, [-1, 2, 6], right=right)})
        model = pf.OneRClassifier().fit(binned, np.where(binned.x.cat.codes, "b", "a"))
        assert model.predict(pd.DataFrame({"x": [-50, 2, 50]})).tolist() == ["a", at_two, "b"]


def test_own_cuts():
    iris = pf.datasets.iris()
    assert (
        pf.OneRClassifier({"Petal.Width": [0.8, 1.75]}).fit(iris, "Species").rules_.texts()[1]
        == "Petal.Width = (0.8,1.75]"
    )
    with pytest.raises(ValueError, match="increasing"):
        pf.OneRClassifier([2, 1]).fit(iris, "Species")


def test_eval_model_edges():
    evaluation = pf.eval_model(["a", None, "c", "b"], ["a", "a", "a", "b"])
    assert (evaluation.correct_instances, evaluation.total_instances) == (2, 4)
    assert evaluation.p_value == pytest.approx(1 - 0.25**4 - 4 * 0.75 * 0.25**3)
    with pytest.raises(ValueError, match="2 rows"):
        pf.eval_model([1, 2], [1])
    with pytest.raises(ValueError, match="different kinds"):
        pf.eval_model([1, 2], ["1", "2"])
