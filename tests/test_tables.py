"""Every kind of table gives the model of its plain equivalent, or a clear error."""

import datetime
import decimal

import numpy as np
import pandas as pd
import plainfit as pf
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.pipeline import make_pipeline

from support import MODELS, assert_same_model, mixed, split

each_model = pytest.mark.parametrize("model", MODELS)
pytestmark = pytest.mark.filterwarnings("ignore:no usable rule")


def chunked(frame, text_type=None):
    whole = pa.table(pd.concat([frame[:5], frame], ignore_index=True))
    if text_type is not None:
        whole = whole.set_column(2, "colour", whole["colour"].cast(text_type))
    whole = whole.slice(5)
    return pa.concat_tables(
        [whole.slice(0, 3), whole.slice(3, 0), whole.slice(3, 70), whole.slice(73)]
    )


def with_text_type(kind):
    return lambda frame: chunked(frame, kind)


CONVERSIONS = {
    "polars": pl.from_pandas,
    "polars lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "polars categorical": lambda frame: pl.from_pandas(frame).cast(
        {"colour": pl.Categorical, "day": pl.Date, "count": pl.UInt8}
    ),
    "polars enum": lambda frame: pl.from_pandas(frame).cast(
        {"colour": pl.Enum(["NA", "blue", "green", "red", "unused"])}
    ),
    "arrow strings": with_text_type(pa.string()),
    "arrow large strings": with_text_type(pa.large_string()),
    "arrow string views": with_text_type(pa.string_view()),
    "arrow batch": lambda frame: pa.RecordBatch.from_pandas(frame),
    "nullable": pd.DataFrame.convert_dtypes,
    "arrow in pandas": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda frame: frame.astype({"colour": "category", "flag": "category"}),
    "objects": lambda frame: frame.astype(object).where(frame.notna(), None),
}


@each_model
@pytest.mark.parametrize("kind", CONVERSIONS)
def test_every_kind_of_frame_gives_one_model(model, kind):
    frame = mixed(200)
    plain, converted = model().fit(frame, "y"), CONVERSIONS[kind](frame)
    assert_same_model(plain, model().fit(converted, "y"), frame, converted)
    assert_same_model(plain, plain, frame, converted)


def misaligned(X):
    shifted = np.empty(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    shifted[:] = X
    return shifted


ARRAYS = {
    "fortran": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "float16": lambda X: X.astype(np.float16),
    "int8": lambda X: X.astype(np.int8),
    "swapped": lambda X: X.astype(">f8"),
    "misaligned": misaligned,
    "strided": lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
    "read only": lambda X: np.broadcast_to(X, X.shape),
    "objects": lambda X: X.astype(object),
    "lists": np.ndarray.tolist,
}


@each_model
@pytest.mark.parametrize("kind", ARRAYS)
def test_every_kind_of_array_gives_one_model(model, kind):
    X = np.random.default_rng(0).integers(-40, 40, (150, 3)).astype(float)
    y = X[:, 1] + X[:, 2] / 2 > 0
    assert_same_model(model().fit(X, y), model().fit(ARRAYS[kind](X), y), X, ARRAYS[kind](X))


@given(
    st.lists(st.text(max_size=20) | st.none(), min_size=1, max_size=12),
    st.sampled_from([pa.string(), pa.large_string(), pa.string_view()]),
)
def test_text_is_encoded_by_value(n_jobs, values, kind):
    column = pa.array(values * 9_000, kind)
    y = np.tile(range(len(values)), 9_000)
    model = pf.OneRClassifier("length", n_jobs=n_jobs).fit(
        pa.table({"x": pa.chunked_array([column[:1001], column[1001:]])}), y
    )
    levels = sorted({value for value in values if value is not None}) + [None] * (None in values)
    assert model.cont_table_.to_numpy().tolist() == [
        [9_000 * (value == level) for level in levels] for value in values
    ]


def test_many_levels_across_threads(n_jobs):
    codes = np.random.default_rng(0).integers(0, 3_000, 150_000)
    frame = pl.DataFrame({"x": codes}).cast(pl.String)
    assert pf.OneRClassifier(n_jobs=n_jobs).fit(frame, codes % 7).score(frame, codes % 7) == 1


@each_model
@pytest.mark.parametrize(
    "labels", [["no", "yes"], [3, 7], [False, True], [2.0, 5.0], [2**62, 2**62 + 1]]
)
@pytest.mark.parametrize(
    "convert", [np.array, pd.Series, pl.Series, pd.Categorical, pd.array, list]
)
def test_labels_come_back_as_they_went_in(model, labels, convert):
    X = np.repeat([[0.0], [1.0]], 10, axis=0)
    y = [label for label in labels[::-1] for _ in range(10)]
    fitted = model().fit(X, convert(y))
    assert fitted.classes_.tolist() == labels
    assert fitted.predict(X).tolist() == y
    assert type(fitted.predict(X).tolist()[0]) is type(labels[0])


@each_model
def test_new_tables_are_matched_by_name_and_value(model):
    X, y = split(mixed())
    fitted, before = model().fit(X, y), X.copy()
    expected = fitted.predict_proba(X)
    other = X.iloc[:, ::-1].assign(
        extra=[[]] * len(X),
        colour=pd.Categorical(X.colour, ["red", "spare", "NA", "green", "blue"]),
    )
    for new in (
        other,
        pl.from_pandas(other.drop(columns="extra")),
        X[[feature for feature in X if feature in {used.name for used in fitted._used_features()}]],
    ):
        np.testing.assert_array_equal(fitted.predict_proba(new), expected)
    pd.testing.assert_frame_equal(X, before)
    np.testing.assert_array_equal(fitted.classes_[expected.argmax(axis=1)], fitted.predict(X))
    assert fitted.predict(X[:0]).shape == (0,)


@each_model
def test_a_row_of_none_is_missing(model):
    X, y = split(mixed())
    fitted, blank = model().fit(X, y), pd.DataFrame([dict.fromkeys(X)])
    expected = fitted.predict_proba(X.astype({"count": float, "flag": object}).reindex([-1]))
    for new in (blank, blank.astype(float), pl.from_pandas(blank)):
        np.testing.assert_array_equal(fitted.predict_proba(new), expected)


@each_model
def test_a_wrong_column_at_prediction_is_named(model):
    fitted = model().fit(pd.DataFrame({"width": range(20)}), np.arange(20) > 9)
    with pytest.raises(ValueError, match="no column 'width'; did you mean 'Width'"):
        fitted.predict(pd.DataFrame({"Width": [1]}))
    for value in ("wide", pd.Timestamp("2020-01-01")):
        with pytest.raises(ValueError, match="'width' held numbers"):
            fitted.predict(pd.DataFrame({"width": [value]}))


@each_model
def test_an_identifier_is_left_out(model):
    frame = mixed(120)
    with pytest.warns(UserWarning, match="identifiers.*'customer'"):
        fitted = model().fit(frame.assign(customer=[f"c{at}" for at in range(120)]), "y")
    np.testing.assert_array_equal(fitted.predict(frame), model().fit(frame, "y").predict(frame))


@each_model
@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [0], "duplicate column names: 'a'"),
        (pa.table([[1], [2]], names=["a", "a"]), [0], "duplicate column names: 'a'"),
        (pd.DataFrame({"a": []}), [], "empty"),
        (pd.DataFrame(index=[0]), [0], "no column to learn from"),
        (sparse.eye(2).tocsr(), [0, 1], "sparse"),
        (pd.DataFrame({"z": [1j, 2j]}), [0, 1], "Complex.*'z'"),
        (pl.DataFrame({"nested": [[1], [2]]}), [0, 1], "'nested'"),
        (np.eye(2), ["a", None], "missing in 1 row"),
        (np.eye(2), [0.5, 1], "fractions"),
        (np.eye(2), [0], "2 rows"),
        (np.ones((2_000, 1)), np.arange(2_000), "1,000 classes"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(model, X, y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model().fit(X, y)


@each_model
@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([None] * 4, "abbb"),
        ([np.nan] * 4, "abbb"),
        ([1.0] * 4, "abbb"),
        ([1.0], "b"),
        ([1.0, 2.0, 3.0], "bbb"),
    ],
)
def test_degenerate_tables_give_the_majority(model, x, y):
    X = pd.DataFrame({"x": x})
    assert set(model().fit(X, list(y)).predict(X)) == {"b"}


CELLS = [
    st.floats(),
    st.floats(width=32),
    st.integers(-(2**63), 2**63 - 1),
    st.booleans(),
    st.text(max_size=3),
    st.dates(datetime.date(1700, 1, 1), datetime.date(2200, 1, 1)),
    st.times(),
    st.datetimes(
        datetime.datetime(1700, 1, 1),
        datetime.datetime(2200, 1, 1),
        timezones=st.just(datetime.UTC),
    ),
    st.timedeltas(datetime.timedelta(-999), datetime.timedelta(999)),
    st.integers(-999, 999).map(lambda cents: decimal.Decimal(cents) / 100),
]


@st.composite
def odd_tables(draw):
    rows, repeats = draw(st.integers(2, 8)), draw(st.sampled_from([1, 12]))
    kinds = draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3))
    columns = {
        f"x{at}": draw(st.lists(kind | st.none(), min_size=rows, max_size=rows)) * repeats
        for at, kind in enumerate(kinds)
    }
    make = draw(
        st.sampled_from([pd.DataFrame, pa.table, lambda data: pl.from_arrow(pa.table(data))])
    )
    return make(columns), draw(st.lists(st.integers(0, 2), min_size=rows, max_size=rows)) * repeats


@each_model
@given(odd_tables())
def test_odd_tables_end_in_a_whole_model_or_a_named_error(model, tmp_path, odd):
    X, y = odd
    try:
        fitted = model().fit(X, y)
    except ValueError as error:
        assert "Knn" in model.__name__
        assert "holds an infinity" in str(error)
        return
    shares = fitted.predict_proba(X)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    np.testing.assert_array_equal(
        fitted.classes_[shares.argmax(axis=1)], fitted.explain(X)["prediction"]
    )
    if hasattr(fitted, "correct_instances_"):
        assert (fitted.predict(X) == y).sum() == fitted.correct_instances_
    fitted.save(tmp_path / "model.json")
    assert_same_model(fitted, pf.load(tmp_path / "model.json"), X)


def test_the_functions_drop_unlabelled_rows_and_warn_of_unused_levels():
    frame = pf.datasets.contact_lenses().astype(
        {"age": pd.CategoricalDtype(["young", "pre-presbyopic", "presbyopic", "spare"])}
    )
    holed = pd.concat([frame, frame[:2].assign(**{"contact-lenses": None})])
    for function in (pf.OneR, pf.prism, pf.cv_rcar, pf.knn_var):
        with pytest.warns(UserWarning) as caught:
            model = function(holed, target="contact-lenses")
        assert [str(warning.message)[:13] for warning in caught][:2] == [
            "2 instance(s)",
            "unused levels",
        ]
        assert caught[0].filename == __file__
        assert len(model.predict(frame)) == 24
    assert pf.OneRClassifier("length").fit(
        frame[["age"]], frame.astigmatism
    ).cont_table_.columns.tolist() == ["young", "pre-presbyopic", "presbyopic"]


@pytest.mark.parametrize("levels", [3, 200, 5_000])
def test_long_object_columns_are_read_by_value(levels):
    # Equal texts at different addresses, and three kinds of gap.
    pool = np.array([f"v{n % levels}" for n in range(2 * levels)] + [None, np.nan, pd.NA], object)
    x = pd.Series(np.random.default_rng(0).choice(pool, 30_000), dtype=object).to_frame("x")
    y = x.x.isna() | (x.x == "v1")
    models = [pf.OneRClassifier().fit(table, y) for table in (x, x.astype("string"))]
    assert_same_model(*models, x)
    assert models[0].correct_instances_ == len(x)


def test_two_spellings_of_a_level_are_named():
    X, y = pd.DataFrame({"x": ["red", "blue", "RED "] * 3}), [0, 1, 0] * 3
    with pytest.warns(UserWarning, match="'x', 'red' and 'RED ' are different levels"):
        pf.OneRClassifier().fit(X, y)
    model = pf.OneRClassifier().fit(X[:2], y[:2])
    with pytest.warns(UserWarning, match="'x', 'red' and 'RED ' are different levels"):
        model.predict(X)


@pytest.mark.parametrize("step", [pf.Binner, pf.KnnVarClassifier])
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_set_output_keeps_names_with_their_columns(step, library):
    iris = pf.datasets.iris()
    X, y = iris.iloc[:, :4], iris.Species
    steps = make_pipeline(step(), pf.OneRClassifier()).set_output(transform=library).fit(X, y)
    assert steps.score(iris.iloc[:, ::-1], y) == steps.score(X, y) > 0.9


def test_the_names_of_an_array_match_a_frame():
    X = np.array([[0, 5], [0, 7]] * 9)
    model = pf.OneRClassifier().fit(X, X[:, 1])
    assert model.predict(pd.DataFrame({"x1": [7], "x0": [0]})).tolist() == [7]


@pytest.mark.parametrize("convert", [pa.table, pl.DataFrame])
def test_decimals_become_the_nearest_floats(convert):
    table = convert({"a": [decimal.Decimal("1.15"), decimal.Decimal("7.35")], "y": ["a", "b"]})
    assert pf.OneR(table).rules_.texts() == ["a = 1.15", "a = 7.35"]


@pytest.mark.parametrize("model", MODELS)
def test_text_that_spells_the_missing_label_is_no_gap(model):
    X, y = pd.DataFrame({"a": ["<missing>", "b", None] * 20}), list("abc") * 20
    assert model().fit(X, y).predict(X).tolist() == y


def test_odd_arrow_dictionaries():
    levels = pa.DictionaryArray.from_arrays([0, 1, 2, 3], ["a", "a", None, "b"])
    model = pf.OneRClassifier().fit(pa.table({"x": levels}), [0, 0, 1, 2])
    assert model.rules_.texts() == ["x = a", "x = b", "x is missing"]
    with pytest.raises(TypeError, match="column 'x'"):
        model.fit(pa.table(pd.DataFrame({"x": pd.cut([1, 3], [0, 2, 4])})), [0, 1])
    with_nan = pa.DictionaryArray.from_arrays([0, 1, 0, 1], [1.5, float("nan")])
    assert model.fit(pa.table({"x": with_nan}), [0, 1, 0, 1]).rules_.texts()[-1] == "x is missing"


@each_model
@pytest.mark.parametrize(
    "y",
    [
        pd.Series([4, 9] * 15, dtype="Int64").astype("category"),
        pl.Series([4, 9] * 15, dtype=pl.Int128),
    ],
)
def test_targets_of_unusual_integers(model, y):
    X = pd.DataFrame({"x": [0.0, 1.0] * 15})
    assert model().fit(X, y).predict(X).tolist() == [4, 9] * 15


def test_optbin_drops_a_row_of_string_views():
    table = pa.table({"t": pa.array(["u", None, "v"], pa.string_view()), "y": list("aab")})
    with pytest.warns(UserWarning, match="1 instance"):
        assert pf.optbin(table)["t"].to_pylist() == ["u", "v"]


def test_the_last_day_of_the_calendar():
    X = pd.DataFrame({"until": [datetime.date(9999, 12, 31), datetime.date(2020, 1, 1)] * 15})
    assert pf.OneRClassifier().fit(X, [1, 0] * 15).predict(X).tolist() == [1, 0] * 15


def test_a_categorical_past_the_limit_of_levels():
    rows = 1_000_100
    X = pd.DataFrame({"key": pd.Categorical(np.arange(rows)), "x": np.arange(rows) % 3})
    with pytest.warns(UserWarning, match="identifiers.*'key'"):
        assert pf.OneRClassifier().fit(X, X.x.to_numpy() > 0).feature_ == "x"
