"""Calls as R scripts make them, and the warnings where the results differ."""

import numpy as np
import pandas as pd
import plainfit as pf
import pytest
from scipy.stats import binomtest

IRIS = pf.datasets.iris()


def test_options_by_position_and_formulas_by_name(capsys):
    assert pf.OneR(IRIS, "chisq", True).ties_method == "chisq"
    assert "Attribute" in capsys.readouterr().out
    expected = pf.optbin(IRIS, method="infogain")
    for binned in (
        pf.optbin(IRIS, "infogain"),
        pf.optbin("Species ~ .", IRIS, "info"),
        pf.optbin(formula="Species ~ .", data=IRIS, method="infogain"),
    ):
        pd.testing.assert_frame_equal(binned, expected)
    assert pf.OneR(formula="Species ~ Sepal.Width", data=IRIS).feature_ == "Sepal.Width"


def test_is_oner():
    assert list(map(pf.is_OneR, [pf.OneR(IRIS), pf.OneRClassifier(), IRIS])) == [True, False, False]


def test_eval_model_titles_zeros_and_figures_by_class():
    checked = pf.eval_model(list("aabbb"), list("aaabb"), ("Said", "Truth"), ".")
    assert [line.split() for line in str(checked).splitlines()[1:3]] == [
        ["Said", "\\", "Truth", "a", "b", "Sum"],
        ["a", "2", ".", "2"],
    ]
    assert checked.recall.tolist() == [2 / 3, 1]
    assert checked.precision.tolist() == [1, 2 / 3]
    assert checked.accuracy_interval == pytest.approx(tuple(binomtest(4, 5).proportion_ci()))


GAPS = pd.DataFrame({"x": [1.0, 2, 3, None], "y": ["a", None, "b", "b"]})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pf.maxlevels(GAPS), "2 instance.*R would keep them"),
        (lambda: pf.optbin(GAPS, na_omit=False), "1 instance.*R would keep them"),
        (lambda: pf.eval_model(list("aabb"), GAPS), "1 instance.*R would count them as wrong"),
        (lambda: pf.OneR(IRIS.assign(y=np.arange(150) // 15)), "R would put them in 5 bins"),
    ],
)
def test_a_difference_from_r_is_told(call, message):
    with pytest.warns(UserWarning, match=message):
        call()
