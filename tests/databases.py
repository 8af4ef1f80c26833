"""Real databases. PostgreSQL needs a connection string in PLAINFIT_POSTGRES."""

import datetime
import os
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest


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
        if dialect == "postgres":
            self.connection.execute("SET statement_timeout = '30s'")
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

    def load(self, frame, types=None):
        """`types` names the database's type for some columns."""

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
            f'"{name.replace(chr(34), chr(34) * 2)}" {(types or {}).get(name) or kind(frame[name])}'
            for name in frame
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

    def check(self, model, frame, types=None):
        self.load(frame, types)
        assert self.select(model.to_sql(self.dialect)) == model.predict(frame).tolist()
        shares = self.select(model.to_sql(self.dialect, probability_of=model.classes_.tolist()[-1]))
        expected = model.predict_proba(frame)
        np.testing.assert_allclose(np.array(shares, float), expected[:, -1], rtol=1e-12)
        whole = model.to_sql(self.dialect, table="scored", keep="place")
        rows = sorted(self.connection.execute(whole).fetchall())
        assert [row[1] for row in rows] == model.predict(frame).tolist()
        np.testing.assert_allclose(np.array([row[2:] for row in rows], float), expected, rtol=1e-12)
