import numpy as np
import pandas as pd
import plainfit as pf
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from reference import binning as reference
from strategies import labelled_column
from support import METHODS, cases, split, table


def cuts_of(x, y, method, **options):
    return pf.Binner(method, **options).fit(np.asarray(x)[:, None], y).cuts_["x0"].tolist()


def bounds(label):
    return [float(end) for end in label[1:-1].split(",")]


@pytest.mark.parametrize("method", ["infogain", "holte", "mdlp"])
@given(labelled_column())
def test_cuts_in_gaps_match_the_reference(method, n_jobs, column):
    x, y = column
    means = np.sort(pd.Series(x - x[0]).groupby(y).mean())
    assume(method != "infogain" or (np.diff(means) > 1e-9).all() or x.std() == 0)
    assert cuts_of(x, y, method, n_jobs=n_jobs) == reference.cuts(
        method, x.tolist(), y.tolist(), max(len(set(y)), 2)
    )


@pytest.mark.parametrize("method", ["length", "content", "clusters", "naive", "logreg"])
@given(labelled_column(), st.integers(2, 7))
def test_cuts_at_points_match_the_reference(method, n_jobs, column, nbins):
    x, y = column
    bins = max(len(set(y)), 2) if method in ("naive", "logreg") else nbins
    assume(
        method not in ("naive", "logreg")
        or (np.diff(np.sort(pd.Series(x - x[0]).groupby(y).mean())) > 1e-9).all()
        or x.std() == 0
    )
    expected = reference.cuts(method, x.tolist(), y.tolist(), bins)
    if method == "clusters" and (x != x.round()).any() and len(set(x)) > bins:
        # A fraction midway between two centres goes to either, as the sums happen to round.
        jitter = 1e-10 * np.cos(1e3 * x)
        above, below = (reference.clusters((x + s * jitter).tolist(), y, bins) for s in (1, -1))
        assume(len(above) == len(below) and np.allclose(above, below))
    found = cuts_of(x, y, method, nbins=nbins, n_jobs=n_jobs)
    assert len(found) == len(expected)
    # A cut that lies on a half may round either way.
    widths = np.diff([x.min(), *expected, x.max()])
    room = 2 * min(0.02, len(x) ** -0.5) * np.minimum(widths[:-1], widths[1:])
    assert (abs(np.subtract(found, expected)) <= room + 1e-15 * abs(x).max()).all()


def test_clusters_from_a_histogram_are_a_fixed_point(n_jobs):
    x = np.exp(np.random.default_rng(0).normal(size=250_000))
    found = cuts_of(x, None, "clusters", n_jobs=n_jobs)
    assert len(found) == 4
    np.testing.assert_allclose(reference.lloyd_step(x, found), found, rtol=0.005)


@given(labelled_column(), st.integers(2, 6))
def test_optimal_is_exact_with_the_fewest_cuts(n_jobs, column, nbins):
    x, y = column
    correct, fewest = reference.optimal(x.tolist(), y.tolist(), nbins)
    cuts = cuts_of(x, y, "optimal", nbins=nbins, n_jobs=n_jobs)
    assert pd.crosstab(np.searchsorted(cuts, x), y).max(axis=1).sum() == correct
    assert len(cuts) == (fewest if len(set(x)) > nbins else len(set(x)) - 1)


@given(labelled_column(sizes=(17_000, 90_000)), st.sampled_from([None, {0: 3}]))
def test_a_single_cut_in_a_long_column_is_exact(n_jobs, column, weights):
    x, y = column[0], column[1] % 2
    model = pf.OneRClassifier("optimal", class_weight=weights, n_jobs=n_jobs).fit(x[:, None], y)
    worth = np.where(y == 0, 3 if weights else 1, 1)
    groups = np.unique(x, return_inverse=True)[1]
    below = np.array([np.bincount(groups, worth * (y == c)).cumsum() for c in (0, 1)])
    best = (below.max(axis=0) + (below[:, -1:] - below).max(axis=0)).max()
    is_right = model.predict(x[:, None]) == y
    assert (worth @ is_right, model.correct_instances_) == (best, is_right.sum())


@pytest.mark.parametrize("method", METHODS)
def test_large_columns_give_one_answer_for_any_order_layout_and_threads(method, n_jobs):
    rng = np.random.default_rng(1)
    y = rng.integers(0, 3, 70_001)
    X = rng.normal(size=(len(y), 3)) + y[:, None] * [0, 0.3, 2]
    X[rng.random(X.shape) < 0.02] = np.nan
    order = rng.permutation(len(y))
    plain = pf.Binner(method, n_jobs=1).fit(np.asfortranarray(X), y)
    shuffled = pf.Binner(method, n_jobs=n_jobs).fit(X[order], y[order])
    assert plain.labels_ == shuffled.labels_
    expected = [
        np.where(np.isnan(x), len(cuts) + 1, np.searchsorted(cuts, x))
        for x, cuts in zip(X.T, plain.cuts_.values())
    ]
    np.testing.assert_array_equal(shuffled.transform(X).T, expected)


@cases("cuts")
def test_recorded_holte_and_optimal(case):
    X, y = split(table(case["data"]))
    X = X.select_dtypes("number")
    assert (
        pf.OneRClassifier("holte", criterion="accuracy").fit(X, y).correct_instances_
        == case["holte_best_correct"]
    )
    for nbins in (2, 3, 5):
        expected = {name: by_bins[str(nbins)] for name, by_bins in case["optimal_correct"].items()}
        assert (
            pf.OneRClassifier("optimal", nbins=nbins).fit(X, y).ranking_["correct"].to_dict()
            == expected
        )


@pytest.mark.parametrize("method", METHODS)
@given(st.lists(st.tuples(st.floats(), st.integers(0, 2)), min_size=1, max_size=30))
def test_any_floats_fall_in_the_bin_that_the_label_says(method, rows):
    x, y = map(np.array, zip(*rows))
    binner = pf.Binner(method, nbins=3, encode="labels").fit(x[:, None], y)
    cuts, labels = binner.cuts_["x0"], binner.labels_["x0"]
    assert (cuts[1:] > cuts[:-1]).all()
    with np.errstate(over="ignore"):
        probes = np.concatenate(
            [cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf), [-np.inf, np.inf]]
        )
    assert binner.transform(probes[:, None])[:, 0].tolist() == [
        labels[at] for at in np.searchsorted(cuts, probes)
    ]
    for value, label in zip(x, binner.transform(x[:, None])[:, 0]):
        if np.isfinite(value):
            assert (
                bounds(label)[0] < value <= bounds(label)[1]
                if label.startswith("(")
                else value == float(label) or value == float(np.float32(label))
            )


@given(labelled_column())
def test_quick_mdlp_is_mdlp_on_small_tables(column):
    x, y = (values[:4096] for values in column)
    assert cuts_of(x, y, "quick_mdlp") == cuts_of(x, y, "mdlp")


@pytest.mark.parametrize(("noise", "lost"), [(0, 0), (0.01, 100), (0.3, 300)])
def test_quick_mdlp_loses_few_rows_on_large_tables(n_jobs, noise, lost):
    rng = np.random.default_rng(0)
    x = np.append(np.exp(3 * rng.normal(size=200_000)), 1e300)[:, None]
    y = np.digitize(x[:, 0], [0.123456, 0.7, 55]) % 3 + (rng.random(len(x)) < noise)
    quick, exact = (pf.OneRClassifier(m, n_jobs=n_jobs).fit(x, y) for m in ("quick_mdlp", "mdlp"))
    assert quick.correct_instances_ == (quick.predict(x) == y).sum()
    assert quick.correct_instances_ >= exact.correct_instances_ - lost


def test_the_first_label_shows_the_least_value():
    frame = pd.DataFrame({"x": np.arange(150, 191), "y": np.arange(150, 191) > 166})
    model = pf.OneR(frame)
    assert model.rules_.texts()[0] == "x = (149.96,158]"
    assert model.explain(frame[:1])["rule"][0] == 0
    assert (model.predict(frame) == frame.y).sum() == model.correct_instances_


@pytest.mark.parametrize("method", ["logreg", "infogain", "optimal", "mdlp"])
def test_years_keep_their_digits(method):
    frame = pd.DataFrame({"year": np.repeat(np.arange(2001, 2013), 5)}).eval("y = year > 2007")
    assert pf.OneR(pf.optbin(frame, method=method)).correct_instances_ == len(frame)


@pytest.mark.parametrize("method", ["logreg", "naive", "infogain", "optimal", "holte", "mdlp"])
def test_six_separate_classes_get_six_bins(method):
    y = np.repeat([3, 0, 5, 1, 4, 2], 10)
    binned = pf.optbin(
        pd.DataFrame({"x": 10.0 * np.repeat(range(6), 10) + np.tile(range(10), 6) / 10, "y": y}),
        method=method,
    )
    assert binned.x.nunique() == 6
    assert pf.OneR(binned).correct_instances_ == 60


def test_few_values_keep_a_level_each():
    assert list(
        pf.optbin(pd.DataFrame({"x": [2, 6] * 3, "y": list("aabbcc")})).x.cat.categories
    ) == ["2", "6"]
    assert pf.bin([0.3] * 4 + [0.8], nbins=8, method="content").tolist() == ["0.3"] * 4 + ["0.8"]


@pytest.mark.parametrize("method", ["length", "content", "clusters"])
def test_gaps_and_infinities_move_no_cut(method):
    plain = pf.bin(pd.Series([1, 2, 8, 9]), 2, method=method).tolist()
    kept = pf.bin(pd.Series([1, 2, None, 8, 9, np.inf]), 2, method=method, na_omit=False)
    assert kept.tolist() == [*plain[:2], "<missing>", *plain[2:], plain[-1]]
    with pytest.warns(UserWarning, match="1 instance"):
        assert pf.bin(pd.Series([1, 2, None, 8, 9]), 2, method=method).index.tolist() == [
            0,
            1,
            3,
            4,
        ]


@pytest.mark.parametrize(
    "convert", [pd.DataFrame.copy, pl.from_pandas, pa.table, pd.DataFrame.to_numpy]
)
def test_the_kind_of_table_comes_back(convert):
    source = convert(pf.datasets.iris())
    for result in (
        pf.bin(source),
        pf.optbin(source),
        pf.maxlevels(source),
        pf.Binner().fit_transform(source),
    ):
        assert type(result) is type(source)
        assert result.shape == (150, 5)
    assert pf.OneR(pf.optbin(source)).correct_instances_ == 144


@pytest.mark.parametrize(
    "convert", [pd.Series, pl.Series, np.array, lambda values: pa.chunked_array([values])]
)
def test_a_column_comes_back_as_a_column(convert):
    binned = pf.bin(convert([1, 2, 8, 9]), 2, ["low", "high"], "cont")
    assert type(binned) is type(convert([1]))
    assert [str(value) for value in binned] == ["low", "low", "high", "high"]


def test_dates_print_as_dates_and_bin_from_raw_values():
    frame = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=60), "y": np.arange(60) > 30})
    model = pf.OneR(pf.optbin(frame, method="mdlp"))
    assert model.rules_.texts() == [
        "day = (2019-12-31,2020-01-31]",
        "day = (2020-01-31,2020-02-29]",
    ]
    assert (model.predict(frame) == frame.y).all()


def test_maxlevels_drops_only_categorical_columns():
    frame = pd.DataFrame(
        {"n": range(30), "id": [f"c{i}" for i in range(30)], "few": ["a", "b", None] * 10}
    )
    assert list(pf.maxlevels(frame, na_omit=False)) == ["n", "few"]
    assert list(pf.maxlevels(frame, 2, na_omit=False)) == ["n"]
    with pytest.warns(UserWarning, match="10 instance"):
        assert pf.maxlevels(frame).shape == (20, 3)


def test_optbin_follows_a_formula_and_makes_a_bin_for_each_class():
    binned = pf.optbin("Species ~ Petal.Width + Sepal.Width", pf.datasets.iris(), "length")
    assert list(binned) == ["Petal.Width", "Sepal.Width", "Species"]
    assert binned["Petal.Width"].nunique() == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nbins": 1}, "nbins"),
        ({"nbins": 10**9}, "nbins"),
        ({"method": "c"}, "method"),
        ({"labels": ["a"]}, "labels"),
        ({"nbins": 2, "labels": ["a", "a"]}, "labels"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        pf.bin(pf.datasets.iris(), **options)
