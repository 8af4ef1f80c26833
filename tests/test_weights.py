"""Row weights: relative by default, or counts of repeated rows."""

import numpy as np
import pandas as pd
import plainfit as pf
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import AdaBoostClassifier
from sklearn.pipeline import make_pipeline

from strategies import seeds
from support import METHODS, RULE_MODELS, assert_same_model, mixed, split

each_model = pytest.mark.parametrize("model", RULE_MODELS)
pytestmark = pytest.mark.filterwarnings("ignore:no (usable )?rule")
WITHOUT_FOLDS = {
    "oner": pf.OneRClassifier,
    "textbook oner": lambda **options: pf.OneRClassifier("optimal", **options),
    "list": pf.PrismClassifier,
    "textbook prism": lambda **options: pf.PrismClassifier("textbook", **options),
    "tree": pf.OneRTreeClassifier,
    "textbook tree": lambda **options: pf.OneRTreeClassifier("chisq", **options),
    "rcar": lambda **options: pf.RcarClassifier(lambd=0.01, **options),
    "mined rcar": lambda **options: pf.RcarClassifier(0.05, lambd=0.02, **options),
}


@st.composite
def counted_tables(draw):
    """A table, a count for each row, and the table with each row repeated so often."""
    seed = draw(seeds)
    frame = mixed(draw(st.sampled_from([25, 150])), seed, draw(st.sampled_from([2, 3])))
    counts = np.random.default_rng(seed).integers(0, draw(st.sampled_from([3, 9])), len(frame))
    return frame, counts, frame.loc[frame.index.repeat(counts)]


@pytest.mark.parametrize("kind", WITHOUT_FOLDS)
@given(counted_tables())
def test_counts_give_the_model_of_the_repeated_table(kind, tables):
    (frame, counts, repeated), model = tables, WITHOUT_FOLDS[kind]
    weighted = model(weights_are="counts").fit(frame, "y", sample_weight=counts)
    assert_same_model(weighted, model().fit(repeated, "y"), frame)


@pytest.mark.parametrize("method", METHODS)
@given(counted_tables())
def test_counts_give_the_cuts_of_the_repeated_table(method, tables):
    frame, counts, repeated = tables
    weighted = pf.Binner(method, weights_are="counts").fit(frame, "y", sample_weight=counts)
    assert weighted.labels_ == pf.Binner(method).fit(repeated, "y").labels_


@given(seeds, st.sampled_from([63, 70_001]), st.sampled_from([2, 7, 300]))
def test_weighted_counting(n_jobs, seed, rows, levels):
    rng = np.random.default_rng(seed)
    codes, y = rng.integers(0, min(levels, rows // 4), rows), rng.integers(0, 3, rows)
    counts = rng.integers(1, 1_000, rows)
    model = pf.OneRClassifier("length", weights_are="counts", n_jobs=n_jobs)
    model.fit(pd.DataFrame({"x": pd.Categorical(codes)}), y, sample_weight=counts)
    expected = pd.crosstab(y, codes, counts, aggfunc="sum").fillna(0)
    np.testing.assert_array_equal(model.cont_table_, expected)


@each_model
def test_the_scale_of_relative_weights_changes_nothing(model):
    frame = mixed(1_000)
    weights = np.random.default_rng(0).exponential(size=len(frame))
    expected = model().fit(frame.assign(w=weights), "y", sample_weight="w")
    for scale in (1e-200, 7, 1e200):
        assert_same_model(expected, model().fit(frame, "y", sample_weight=weights * scale), frame)
    plain = model().fit(frame, "y")
    assert_same_model(plain, model().fit(frame, "y", sample_weight=np.full(1_000, 50)), frame)


@each_model
def test_a_weight_of_zero_drops_the_row(model):
    frame, is_kept = mixed(600), np.arange(600) % 3 > 0
    spoilt = frame.assign(size=frame["size"].where(is_kept, 1e9), y=frame.y.where(is_kept, "gone"))
    weighted = model().fit(spoilt, "y", sample_weight=is_kept * 2.5)
    assert_same_model(weighted, model().fit(frame[is_kept], "y"), frame)


@each_model
def test_weights_move_the_probabilities(model):
    X, y = pd.DataFrame({"x": np.repeat(["a", "b"], 2_000)}), np.arange(4_000) % 2
    weights = np.where((X.x == "a") & (y == 1), 3, 1)
    shares = model().fit(X, y, sample_weight=weights).predict_proba(X[::2_000])[:, 1]
    np.testing.assert_allclose(shares, [0.75, 0.5], atol=0.02)


@each_model
@pytest.mark.parametrize("seed", range(3))
def test_heavy_random_weights_on_noise_give_no_rule(model, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(5_000, 5))).assign(text=rng.choice(list("abcdef"), 5_000))
    weights = 1_000 * rng.lognormal(sigma=2, size=len(X))
    assert model().fit(X, rng.random(len(X)) < 0.3, sample_weight=weights).size_ == 0


@pytest.mark.parametrize("model", [*RULE_MODELS, pf.Binner])
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1, 1], "sample_weight.*negative"),
        ([1, None, 1], "sample_weight.*missing"),
        ([1, np.inf, 1], "sample_weight.*infinite"),
        ([0, 0, 0], "sample_weight.*all are zero"),
        (list("abc"), "sample_weight must hold numbers"),
        ([1, 1], "3 rows but sample_weight has 2"),
        ("weight", "no column 'weight'"),
    ],
)
def test_bad_weights_are_named(model, weights, message):
    with pytest.raises(ValueError, match=message):
        model().fit(pd.DataFrame({"x": [1, 2, 3]}), [0, 1, 1], sample_weight=weights)


def test_weights_are_routed_through_a_pipeline():
    X, y = split(mixed())
    weights = np.where(y == "top", 5, 1)
    with sklearn.config_context(enable_metadata_routing=True):
        steps = pf.Binner("content"), pf.PrismClassifier()
        routed = make_pipeline(*(step.set_fit_request(sample_weight=True) for step in steps))
        routed.fit(X, y, sample_weight=weights)
    binned = pf.Binner("content").fit(X, sample_weight=weights).transform(X)
    assert_same_model(routed[-1], pf.PrismClassifier().fit(binned, y, weights), binned)


def test_boosting_improves_on_one_rule():
    X = np.random.default_rng(0).normal(size=(2_000, 4))
    y = X.sum(axis=1) > 0
    boosted = AdaBoostClassifier(pf.OneRClassifier(), n_estimators=20).fit(X, y)
    assert boosted.score(X, y) > pf.OneRClassifier().fit(X, y).score(X, y) + 0.15


@each_model
def test_printing_says_when_rows_are_scaled_weights(model):
    frame, note = mixed(), "Rows are counted by their weights."
    weights = 1 + np.arange(len(frame)) % 3
    assert note in str(model().fit(frame, "y", sample_weight=weights))
    assert note not in str(model(weights_are="counts").fit(frame, "y", sample_weight=weights))
