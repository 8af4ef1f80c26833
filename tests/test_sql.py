"""SQL gives what `predict` gives."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import plainfit as pf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from databases import Database
from strategies import seeds
from support import RULE_MODELS, mixed

pytestmark = pytest.mark.filterwarnings("ignore:no usable rule", "ignore:unused levels")
texts = st.lists(
    st.sampled_from(
        ["'", '"', "`", "--", "<b>", "=", "\\", "é", " ", ";", "*/", "?", "$1", "%s", "x"]
    ),
    min_size=1,
    max_size=4,
).map("".join)


@pytest.fixture(scope="module", params=["duckdb", "sqlite", "postgres"])
def database(request):
    opened = Database(request.param)
    yield opened
    opened.connection.close()


def on_the_cuts(model, frame, rng):
    """New rows, whose numbers and dates sit on the model's cuts or just beside them."""
    new = frame.sample(80, random_state=0).reset_index(drop=True)
    for place, feature in enumerate(model.rules_.features):
        cuts = np.array(
            [
                cut
                for test in model.rules_.tests
                if test.feature == place
                for cut in (test.above, test.at_most)
                if cut is not None and np.isfinite(cut)
            ]
        )
        if len(cuts) and feature.kind == "number":
            new[feature.name] = rng.choice(
                [*cuts, *np.nextafter(cuts, np.inf), np.inf, -np.inf, np.nan], len(new)
            )
        elif len(cuts):
            new[feature.name] = pd.to_datetime(
                rng.choice(cuts, len(new)).astype(np.int64) + rng.integers(-1, 2, len(new)),
                unit="us",
            )
    return new.mask(
        pd.DataFrame(rng.random(new.shape) < 0.1, columns=new.columns)
        & (new.dtypes.map(lambda dtype: dtype.kind) != "b")
    )


@pytest.mark.parametrize(
    "model",
    [
        *RULE_MODELS,
        lambda: pf.PrismClassifier("textbook"),
        lambda: pf.OneRClassifier("length", unseen="missing"),
    ],
)
@settings(max_examples=settings().max_examples // 5)
@given(seeds, st.lists(texts, min_size=13, max_size=13, unique=True), st.sampled_from([2, 3]))
def test_sql_agrees_with_predict(database, model, seed, words, classes):
    frame = mixed(150, seed, classes)
    frame["colour"] = frame.colour.map(dict(zip(["red", "green", "blue", "NA"], words[5:])))
    y = frame.pop("y").map(dict(zip(["low", "mid", "top"], words[9:])))
    frame.columns = words[:5]
    fitted = model().fit(frame, y)
    new = on_the_cuts(fitted, frame, np.random.default_rng(seed))
    new.loc[::7, words[2]] = words[12]
    database.check(fitted, pd.concat([frame, new], ignore_index=True))


DAYS = pd.to_datetime(["2020-01-01 00:00", "2020-06-01 00:00", "2021-02-03 04:05"])
LONG = [2**62, 2**62 + 1, 2**62 + 2]
#: Ways to hold the same three values, or two. A model of any one must score all the others.
HELD_AS = {
    "flags": [
        ([False, True], "BOOLEAN"),
        ([0, 1], "SMALLINT"),
        ([0.0, 1.0], "DOUBLE PRECISION"),
        (["FALSE", "TRUE"], "TEXT"),
    ],
    "codes": [
        ([3, 7, 20], "INTEGER"),
        (pd.Categorical([3, 7, 20]), "BIGINT"),
        (np.float32([3, 7, 20]), "REAL"),
        (["3", "7", "20"], "TEXT"),
    ],
    "fractions": [
        ([0.1, 0.4, 1], "DOUBLE PRECISION"),
        (np.float32([0.1, 0.4, 1]), "REAL"),
        (["0.1", "0.4", "1"], "TEXT"),
    ],
    "halves": [(["0.5", "1", "2"], "TEXT"), ([0, 1, 2], "INTEGER")],
    "times": [(DAYS, "TIMESTAMP"), (pd.Categorical(DAYS), "TIMESTAMP")],
    "long codes": [(LONG, "BIGINT"), (list(map(str, LONG)), "TEXT")],
}


@settings(max_examples=2 * settings().max_examples)
@given(st.sampled_from([*RULE_MODELS, None]), st.sampled_from(list(HELD_AS)), st.data())
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_sql_agrees_whatever_type_holds_a_column(database, model, kind, data):
    (trained, _), (stored, type_name) = (data.draw(st.sampled_from(HELD_AS[kind])) for _ in "ab")
    labels = data.draw(st.permutations(list("aab" if len(trained) == 3 else "ab")))
    frame = pd.DataFrame({"x": trained, "y": labels}).loc[list(range(len(labels))) * 30]
    fitted = pf.OneR(pf.bin(frame)) if model is None else model().fit(frame, "y")
    new = pd.DataFrame({"x": stored})
    new = new if new.x.dtype.kind == "f" else new.convert_dtypes()
    database.check(fitted, new.reindex([*new.index, -1]), {"x": type_name})


def test_binned_values_held_in_single_precision(database):
    x = np.arange(11) / 10
    model = pf.OneR(pf.bin(pd.DataFrame({"x": x, "y": list("aaabbccddee")})))
    database.check(model, pd.DataFrame({"x": np.float32(x)}), {"x": "REAL"})


@pytest.mark.parametrize("as_levels", [False, True])
def test_sqlite_reads_any_iso_spelling(as_levels):
    def answers(moments, texts):
        X = pd.DataFrame({"x": pd.Categorical(moments) if as_levels else moments}).loc[[0, 1] * 15]
        model = pf.OneRClassifier().fit(X, [0, 1] * 15)
        query = f"SELECT {model.to_sql('sqlite')} FROM (SELECT ? AS x)"
        return [connection.execute(query, [text]).fetchone()[0] for text in texts]

    with closing(sqlite3.connect(":memory:")) as connection:
        texts = ["2020-06-01", "2020-06-01 00:00:00", "2020-06-01T00:00:00.000"]
        assert answers(DAYS[:2], texts) == [1] * 3
        hours = pd.date_range("2020-01-01", periods=2, freq="h", tz="UTC")
        zoned = [f"2020-01-01T{{}}:00:00{zone}" for zone in ("+0900", "+09", "+09:00")]
        assert (
            answers(hours, [text.format(hour) for hour in ("09", "10") for text in zoned])
            == [0] * 3 + [1] * 3
        )


@pytest.mark.parametrize("model", RULE_MODELS)
def test_cut_offs_agree(database, model):
    database.check(model(costs={"top": 7, "low": 0.5}).fit(mixed(), "y"), mixed(100, seed=1))
    frame = mixed(classes=2)
    fitted = model().fit(frame, "y")
    for threshold in [0.1, *fitted.predict_proba(frame[:3])[:, 1]]:
        database.check(fitted.with_threshold(threshold), frame[:60])


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (pf.RcarClassifier, 50),
        (lambda: pf.RcarClassifier(0.0005, lambd=1), 1_000),
        (pf.PrismClassifier, 1_000),
    ],
)
def test_many_classes(database, model, classes):
    X = pd.DataFrame({"x": np.arange(12 * classes) % classes}).astype("category")
    fitted = model().fit(X, X.x.astype(int).to_numpy())
    assert len(fitted.to_sql(database.dialect)) < 400 * classes
    database.check(fitted, X[:: classes + 1].astype(int))


def test_a_model_of_binned_columns_takes_raw_values_or_labels(database):
    frame = mixed(200)
    for name in ("size", "day"):
        binned = pf.optbin(frame[[name, "y"]], na_omit=False)
        database.check(pf.OneR(binned), frame[[name]])
        database.check(pf.OneR(binned), binned[[name]].astype(str))


def test_binned_dates_of_few_values(database):
    days = pd.to_datetime(["2020-01-01", "2020-01-01", "2021-01-01", "2021-01-01", None])
    frame = pd.DataFrame({"day": days, "y": list("aabbc")})
    database.check(pf.OneR(pf.bin(frame, na_omit=False)), frame)


def test_bytes(database):
    frame = pd.DataFrame({"x": [b"a'", b"\xff", b"\xff"], "y": list("abb")})
    database.check(pf.OneR(frame), frame)


def test_every_kind_of_time(database):
    moments = pd.Series(
        pd.date_range("2021-03-01", periods=40, freq="1234567891us", tz="Europe/Paris")
    )
    columns = [moments, moments.dt.time, (moments + pd.to_timedelta(range(40), "D")).dt.date]
    for column in columns + [moments - moments[20]] * (database.dialect != "sqlite"):
        frame = column.to_frame("x")
        database.check(pf.OneRClassifier().fit(frame, np.arange(40) > 17), frame)


def test_rules_of_a_scikit_learn_tree(database):
    frame = mixed(200)[["size", "count", "flag", "y"]]
    model = pf.rules_from_tree(
        DecisionTreeClassifier(random_state=0), frame.drop(columns="y"), frame.y
    )
    database.check(model, on_the_cuts(model, frame, np.random.default_rng(0)))


def test_a_sum_of_more_than_a_thousand_weights(database):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"y": rng.integers(0, 2, 2_500)}
        | {f"x{j}": rng.choice(list("abcd"), 2_500) for j in range(14)}
    )
    model = pf.rcar(frame, s=0.005, c=0.6, maxl=4, lambd=0.001)
    assert len(model.rules_) > 1_000
    database.check(model, frame[:30])


def test_bad_arguments():
    model = pf.OneR(pf.datasets.iris())
    with pytest.raises(ValueError, match="dialect"):
        model.to_sql("oracle")
    with pytest.raises(ValueError, match="probability_of"):
        model.to_sql(probability_of="rose")
