"""Real databases run the SQL. PostgreSQL needs a connection string in PLAINFIT_POSTGRES."""

import datetime
import os
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import plainfit as pf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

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


class Database:
    def __init__(self, dialect):
        self.dialect = dialect
        if dialect == "postgres":
            address = os.environ.get("PLAINFIT_POSTGRES") or pytest.skip(
                "PLAINFIT_POSTGRES is not set"
            )
            self.connection = pytest.importorskip("psycopg").connect(address, autocommit=True)
        else:
            self.connection = (
                duckdb.connect() if dialect == "duckdb" else sqlite3.connect(":memory:")
            )
        if dialect != "sqlite":
            self.connection.execute("SET TimeZone = 'Asia/Tokyo'")

    def _cell(self, value, is_double):
        if pd.isna(value):
            # In these two, a double may also be NaN.
            return float("nan") if is_double and self.dialect != "sqlite" else None
        value = value.to_pydatetime() if isinstance(value, pd.Timestamp) else value
        return (
            str(value)
            if self.dialect == "sqlite" and isinstance(value, datetime.date | datetime.time)
            else value
        )

    def load(self, frame):
        def kind(column):
            known = {
                "floating": "DOUBLE PRECISION",
                "integer": "BIGINT",
                "boolean": "BOOLEAN",
                "bytes": "BYTEA",
                "date": "DATE",
                "time": "TIME",
                "timedelta64": "INTERVAL",
            }
            moment = "TIMESTAMPTZ" if getattr(column.dtype, "tz", None) else "TIMESTAMP"
            return (known | {"datetime64": moment}).get(pd.api.types.infer_dtype(column), "TEXT")

        columns = ", ".join(
            f'"{name.replace(chr(34), chr(34) * 2)}" {kind(frame[name])}' for name in frame
        )
        self.connection.execute("DROP TABLE IF EXISTS scored")
        self.connection.execute(f"CREATE TEMP TABLE scored (place INTEGER, {columns})")
        row = f"({', '.join(['%s' if self.dialect == 'postgres' else '?'] * (frame.shape[1] + 1))})"
        doubles = [dtype.kind == "f" for dtype in frame.dtypes]
        cells = [
            cell
            for place, own in enumerate(frame.astype(object).to_numpy())
            for cell in (place, *map(self._cell, own, doubles))
        ]
        self.connection.execute(f"INSERT INTO scored VALUES {', '.join([row] * len(frame))}", cells)

    def select(self, expression):
        return [
            value
            for (value,) in self.connection.execute(
                f"SELECT {expression} FROM scored ORDER BY place"
            ).fetchall()
        ]

    def check(self, model, frame):
        self.load(frame)
        assert self.select(model.to_sql(self.dialect)) == model.predict(frame).tolist()
        shares = self.select(model.to_sql(self.dialect, probability_of=model.classes_.tolist()[-1]))
        np.testing.assert_allclose(
            np.array(shares, float), model.predict_proba(frame)[:, -1], rtol=1e-12
        )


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
