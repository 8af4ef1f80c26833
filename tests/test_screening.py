"""Columns that must not be learnt from, and values that must match however they are spelt."""

import numpy as np
import pandas as pd
import plainfit as pf
import pytest

from support import MODELS

IRIS = pf.datasets.iris()
each_model = pytest.mark.parametrize("model", MODELS)


@each_model
@pytest.mark.parametrize("name", ["Unnamed: 0", "rownames", "id", "row_id", "PassengerId"])
def test_indexes_and_numbered_ids_are_left_out(model, name):
    with pytest.warns(UserWarning, match=f"left out.*'{name}'; to keep such a column, rename it"):
        fitted = model().fit(IRIS.assign(**{name: np.arange(150) + 40}), "Species")
    expected = model().fit(IRIS, "Species").predict_proba(IRIS)
    np.testing.assert_array_equal(fitted.predict_proba(IRIS), expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "values"),
    [("year", np.arange(150)), ("paid", np.arange(150)), ("shop_id", np.arange(150) // 2 * 9)],
)
def test_other_whole_numbers_stay(name, values):
    assert pf.OneRClassifier().fit(IRIS.assign(**{name: values}), "Species").feature_ == name


@each_model
@pytest.mark.parametrize("y", [IRIS.Species, IRIS.Species.to_numpy()])
def test_the_target_left_in_x_is_left_out(model, y):
    with pytest.warns(UserWarning, match="the target itself: 'Species'"):
        fitted = model().fit(IRIS, y)
    assert len(fitted.predict(IRIS.drop(columns="Species"))) == 150


def test_numbers_held_as_text_are_named():
    X = pd.DataFrame({"price": ["1.5", "2.25", "n/a"] * 9})
    with pytest.warns(UserWarning, match="numbers held as text in 'price'"):
        assert "price = 1.5" in str(pf.OneRClassifier().fit(X, [0, 1, 1] * 9))


DAYS = pd.to_datetime(["2024-02-28", "2024-03-01"])
SPELLINGS = {
    "flags": [[False, True], ["FALSE", "TRUE"], ["false", "true"], [0, 1], [0.0, 1.0]],
    "codes": [[7, 12], [7.0, 12.0], ["7", "12"], pd.Categorical([7, 12]), np.uint8([7, 12])],
    "fractions": [np.float32([0.1, 0.7]), np.float64([0.1, 0.7])],
    "days": [DAYS, DAYS.date, ["2024-02-28", "2024-03-01"], pd.Categorical(DAYS)],
    "long codes": [[2**62, 2**62 + 1], [str(2**62), str(2**62 + 1)]],
}


@pytest.mark.parametrize(
    "fit", [*(lambda frame, model=model: model().fit(frame, "y") for model in MODELS), pf.OneR]
)
@pytest.mark.parametrize("kind", SPELLINGS)
def test_a_value_matches_its_other_spellings(fit, kind):
    frames = [
        pd.DataFrame({"x": values, "y": ["a", "b"]}).iloc[[0, 1] * 20] for values in SPELLINGS[kind]
    ]
    for fitted in map(fit, frames):
        assert [fitted.predict(new[:2]).tolist() for new in frames] == [["a", "b"]] * len(frames)


@pytest.mark.parametrize("kind", ["category", str])
def test_a_model_of_bins_takes_raw_values_held_as_levels(kind):
    model = pf.OneR(pf.optbin(IRIS))
    np.testing.assert_array_equal(model.predict(IRIS.astype(kind)), model.predict(IRIS))


@each_model
def test_a_batch_with_no_known_level_gets_a_warning(model):
    fitted = model().fit(pd.DataFrame({"sex": ["male", "female"] * 20}), [0, 1] * 20)
    with pytest.warns(UserWarning, match="'sex' has no known level"):
        fitted.predict(pd.DataFrame({"sex": ["M", "F"] * 20}))
