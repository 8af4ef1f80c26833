"""Explanations, summaries, pictures and notebook views."""

import numpy as np
import pandas as pd
import plainfit as pf
import pytest
from matplotlib.axes import Axes

from support import MODELS, RULE_MODELS, mixed, split


@pytest.mark.parametrize("model", MODELS)
def test_explain_agrees_with_predict(model):
    X, y = split(mixed())
    fitted, new = model().fit(X, y), X[::-3]
    explained = fitted.explain(new)
    assert explained.index.equals(new.index)
    np.testing.assert_array_equal(explained["prediction"], fitted.predict(new))
    np.testing.assert_array_equal(explained["probability"], fitted.predict_proba(new).max(axis=1))
    assert explained["explanation"].str.len().min() > 0


@pytest.mark.parametrize("model", RULE_MODELS)
def test_the_default_says_why(model):
    fitted = model().fit(pd.DataFrame({"x": list("ab") * 20}), list("uv") * 20)
    reasons = fitted.explain(pd.DataFrame({"x": ["new", None]}))["explanation"].tolist()
    assert reasons == [
        "default: no rule fired; x has an unseen level",
        "default: no rule fired; x is missing",
    ]


def test_the_weights_that_fired_add_up_to_the_probability():
    vote = pf.datasets.vote()
    model = pf.rcar(vote, lambd=0.02)
    scores = [
        model.intercept_ + model.rules_.weight[list(fired)].sum()
        for fired in model.explain(vote)["rules"]
    ]
    np.testing.assert_allclose(1 / (1 + np.exp(-np.array(scores))), model.predict_proba(vote)[:, 1])


def test_neighbours_are_positions_in_the_training_table():
    frame = pd.DataFrame({"y": [None, "a", "a", "b", "b"], "x": [0, 1, 2, 8, 10]})
    with pytest.warns(UserWarning, match="1 instance"):
        row = pf.knn_var(frame, k_vec=[1]).explain(pd.DataFrame({"x": [9]})).iloc[0]
    assert (sorted(row["neighbours"]), row["distances"], row["explanation"]) == (
        [3, 4],
        [1, 1],
        "2 of the 2 nearest rows are b",
    )


@pytest.mark.parametrize("model", MODELS)
def test_users_text_stays_text(model):
    X = pd.DataFrame({"=<b>$x^$": ["<i>$_$", "b"] * 40})
    fitted = model().fit(X, pd.Series(["<u>", "$v^$"] * 40, name="<s>"))
    for page in (fitted._repr_html_(), fitted._repr_mimebundle_()["text/html"]):
        assert "&lt;b&gt;$x" in page
        assert not any(tag in page for tag in ("<b>$", "<i>", "<u>", "<s>"))
    fitted.plot().figure.canvas.draw()
    if hasattr(fitted, "rules_"):
        assert fitted.rules_.to_frame().to_csv(index=False).splitlines()[1].startswith("`=<b>")


@pytest.mark.parametrize(
    ("model", "options"),
    [
        *((model, {}) for model in MODELS),
        (pf.RcarClassifier, {"kind": "path"}),
        (pf.RcarClassifier, {"kind": "cv"}),
        (pf.KnnVarClassifier, {"kind": "step"}),
    ],
)
@pytest.mark.filterwarnings("error:constrained_layout", "ignore:no usable rule")
@pytest.mark.parametrize("levels", [1, 90])
def test_plots_fit_their_figure_with_long_names_and_many_levels(model, options, levels):
    codes = np.random.default_rng(0).integers(0, levels, 900)
    X = pd.DataFrame(
        {"a very long column name " * 5: [f"{'a long level name ' * 4}{code}" for code in codes]}
    )
    ax = model().fit(X, [f"{'a long class ' * 4}{code % 3}" for code in codes]).plot(**options)
    assert isinstance(ax, Axes)
    ax.figure.canvas.draw()
    drawn, page = ax.get_tightbbox(), ax.figure.bbox.padded(2)
    assert page.contains(*drawn.min) and page.contains(*drawn.max)


def test_a_list_prints_numbers_probabilities_rows_and_its_default():
    X = pd.DataFrame({"x": np.repeat(["a", "b"], [100, 900])})
    model = pf.PrismClassifier().fit(X, np.repeat(["bad", "ok", "bad", "ok"], [40, 60, 18, 882]))
    assert str(model).splitlines()[1:] == [
        "0. If x = a then y = ok  (P(bad) = 0.369, 100 rows)",
        "   Otherwise y = ok      (P(bad) = 0.023, 900 rows)",
        "Training accuracy: 942 of 1000 instances classified correctly (94.2%)",
    ]
    assert "Otherwise" in model.summary().split("Confidence")[1]
    assert "<td>P(bad) = 0.023</td>" in model._repr_html_().split("<td>Otherwise</td>")[1]
    assert model.rules_.to_frame(default=True).covered.tolist() == [100, 900]
    assert model.rules_.to_frame().rule.tolist() == ["x = a"]
    drawn = model.plot()
    assert drawn.get_yticklabels()[0].get_text().startswith("0. ")
    assert any("100" in text.get_text() for text in drawn.texts)


def test_a_long_set_is_cut_short_only_in_print():
    codes = np.arange(8_000) % 40
    X = pd.DataFrame({"shop": [f"s{code:02}" for code in codes]})
    model = pf.RcarClassifier().fit(X, codes < 12)
    assert "shop in {s00, s01, s02, s03, s04, ... 7 more}" in str(model)
    assert all("s11" in text for text in (model.rules_.to_frame().rule[0], model.to_sql()))
    assert model.size_ == 3
