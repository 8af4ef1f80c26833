"""Parquet and CSV files, from Python and from the command line."""

import io
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import plainfit as pf
import pytest
from plainfit.__main__ import main
from plainfit._data import files

from support import METHODS, assert_same_model, mixed

pytestmark = pytest.mark.filterwarnings("ignore:.*instance")


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(list(arguments))
        return status, *capfd.readouterr()

    return run


@pytest.fixture(params=["parquet", "csv"])
def stored(request, tmp_path, monkeypatch):
    """A table sorted by class, and a glob of three files that hold it, read in small batches."""
    monkeypatch.setattr(files, "BLOCK_CELLS", 1)
    frame = mixed(25_000).astype({"flag": int}).sort_values("y", ignore_index=True)
    for at, part in enumerate([frame[:14_000], frame[:0], frame[14_000:]]):
        getattr(part, f"to_{request.param}")(tmp_path / f"part{at}.{request.param}", index=False)
    return frame, str(tmp_path / f"part*.{request.param}")


def test_files_give_the_answers_of_memory(stored):
    frame, path = stored
    for fit in (
        pf.OneR,
        lambda table: pf.PrismClassifier().fit(table, "y"),
        lambda table: pf.rcar(table, 6, 0.05, 0.6, 3, 0.01),
    ):
        assert_same_model(fit(frame), fit(path), frame, path)
    for method in METHODS:
        assert pf.Binner(method).fit(path, "y").labels_ == pf.Binner(method).fit(frame, "y").labels_
    pd.testing.assert_frame_equal(
        pf.mine_cars(path, 6, 0.01).to_frame(), pf.mine_cars(frame, 6, 0.01).to_frame()
    )
    assert pf.optbin(path).read_all()["size"].to_pylist() == pf.optbin(frame)["size"].tolist()


IRIS = pf.datasets.iris()
CLEAN = IRIS.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)
SAME = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "title": f"Flowers measured in 1935\n\n{CLEAN}",
    "empty rows": f"{HEADER}\n\n{BODY},,,,\n\n,,,,\n",
}
MENDED = {
    "decimal commas": (IRIS.to_csv(index=False, sep=";", decimal=",").encode(), ["--decimal", ","]),
    "space after commas": (CLEAN.replace(",", ", ").encode(), ["--sep", ", "]),
    "padded title": (f"Flowers,,,,\n,,,,\n{CLEAN}".encode(), ["--skip", "2"]),
    "utf-16": (CLEAN.encode("utf-16"), ["--encoding", "utf-16"]),
    "latin-1": (CLEAN.replace("Sepal", "Sépal").encode("latin-1"), ["--encoding", "latin-1"]),
    "NA": (CLEAN.replace("\n5.1,", "\nNA,").encode(), ["--na", "NA"]),
    "question marks": (CLEAN.replace("\n5.1,", "\n?,").encode(), ["--na", "?"]),
}


@pytest.mark.parametrize("kind", SAME)
def test_csv_as_people_save_it(cli, tmp_path, kind):
    (tmp_path / "table.csv").write_bytes(SAME[kind].encode())
    assert cli("fit", "table.csv", "--target", "Species") == cli(
        "fit", "iris", "--target", "Species"
    )


@pytest.mark.parametrize("kind", MENDED)
def test_a_doubtful_csv_names_the_option_that_mends_it(cli, tmp_path, kind):
    content, options = MENDED[kind]
    (tmp_path / "table.csv").write_bytes(content)
    status, out, error = cli("fit", "table.csv", "--target", "Species")
    assert (status, out, error.count("\n")) == (1, "", 1)
    assert options[0] in error
    assert cli("fit", "table.csv", "--target", "Species", *options) == cli(
        "fit", "iris", "--target", "Species"
    )


def test_what_comes_after_the_sampled_rows_is_not_lost(tmp_path):
    path, start = tmp_path / "late.csv", "x,y\n" + "2,no\n" * 60_000
    path.write_text(start + "1.5,yes\n")
    assert pf.OneR(path).rules_.texts() == ["x = 1.5", "x = 2"]
    path.write_text(start + "?,yes\n")
    with pytest.raises(ValueError, match=r"\?.*--na"):
        pf.OneR(path)
    path.write_text("x,y\n" + ",no\n" * 60_000 + "".join(f"{at},yes\n" for at in range(30)))
    assert "x" in pf.Binner().fit(path).cuts_


def test_text_stays_as_it_is_written(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("doors,zip,y\n" + "#1,007,yes\n2,010,no\n3,010,no\n5more,007,yes\n" * 3)
    model = pf.OneR(path)
    assert (model.total_instances_, model.classes_.tolist()) == (12, ["no", "yes"])
    assert pf.OneR("y ~ zip", path).rules_.texts() == ["zip = 007", "zip = 010"]


@pytest.mark.parametrize("spelling", ["%d %b %Y", '"%B %d, %Y"', " %Y-%m-%d", "%m/%d/%Y"])
def test_dates_in_other_spellings(tmp_path, spelling):
    path, days = tmp_path / "dates.csv", pd.date_range("2020-01-01", periods=60)
    rows = "".join(f"{day.month},{day:{spelling}}\n" for day in days)
    path.write_text(f"y,day\n{rows}")
    expected = pf.OneRClassifier().fit(pd.DataFrame({"day": days, "y": days.month}), "y")
    assert str(pf.OneRClassifier().fit(path, "y")) == str(expected)


def test_a_mark_among_dates_is_named(tmp_path):
    (tmp_path / "dates.csv").write_text("day,y\n2020-01-01,a\n2020-01-02,b\nunknown,b\n")
    with pytest.raises(ValueError, match="--na 'unknown'"):
        pf.OneR(tmp_path / "dates.csv")


def test_ambiguous_dates_are_not_guessed(tmp_path):
    path = tmp_path / "dates.csv"
    path.write_text("day,y\n01/02/2024,a\n03/04/2024,b\n")
    with pytest.raises(ValueError, match="--date-format"):
        pf.OneR(path)
    assert pf.OneR(pf.Files(path, date_format="%m/%d/%Y")).rules_.texts()[0] == "day = 2024-01-02"


@pytest.mark.parametrize("model", ["oner", "prism", "rcar", "knn", "tree"])
def test_fit_save_predict_and_sql(cli, tmp_path, model):
    frame = mixed()
    frame.to_csv(tmp_path / "table.csv", index=False)
    assert (
        cli("fit", "table.csv", "--target", "y", "--model", model, "--save", "model.json")[0] == 0
    )
    expected = pf.load("model.json").predict(frame).tolist()
    assert (
        pd.read_csv(io.StringIO(cli("predict", "model.json", "table.csv")[1])).prediction.tolist()
        == expected
    )
    assert cli("predict", "model.json", "table.csv", "--out", "out.parquet", "--proba") == (
        0,
        "",
        "",
    )
    written = pd.read_parquet("out.parquet")
    assert written.prediction.tolist() == expected
    np.testing.assert_allclose(written[["p_low", "p_mid", "p_top"]].sum(axis=1), 1)
    status, sql, error = cli("sql", "model.json")
    if model == "knn":
        assert (status, "only rule models" in error) == (1, True)
    else:
        assert [
            row[0] for row in duckdb.sql(f"SELECT {sql} FROM 'table.csv'").fetchall()
        ] == expected


def test_a_label_is_not_written_as_a_formula(cli, tmp_path):
    (tmp_path / "table.csv").write_text("x,y\na,=1+1\nb,-5\nc,@x\n")
    cli("fit", "table.csv", "--target", "y", "--save", "model.json")
    assert cli("predict", "model.json", "table.csv")[1] == "prediction\n'=1+1\n-5\n'@x\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit iris --target species", "did you mean 'Species'"),
        ("fit absent.csv --target y", "no file matches"),
        ("fit iris", "--target"),
        ("fit iris --target Species --model forest", "--model"),
        ("fit table.csv --target Species --save table.csv", "one of the inputs"),
        ("predict model.json vote --out out.csv", "no column 'Petal.Width'"),
        ("predict table.csv iris --out out.csv", "not JSON"),
        ("sql model.json --dialect oracle", "dialect"),
    ],
)
def test_errors_are_one_line_and_write_nothing(cli, tmp_path, arguments, message):
    cli("fit", "iris", "--target", "Species", "--save", "model.json")
    (tmp_path / "table.csv").write_text(CLEAN)
    (tmp_path / "out.csv").write_text("old")
    before = {path: path.read_text() for path in tmp_path.iterdir()}
    status, out, error = cli(*arguments.split())
    assert (status > 0, out, error.count("\n")) == (True, "", 1)
    assert message in error
    assert {path: path.read_text() for path in tmp_path.iterdir()} == before


def test_compare_runs_as_a_program():
    output = subprocess.check_output(
        [
            sys.executable,
            "-m",
            "plainfit",
            "compare",
            "vote",
            "--target",
            "party",
            "--model",
            "oner",
        ],
        text=True,
    )
    assert output.splitlines()[-1].split()[::5] == ["oner", "*"]


@pytest.mark.parametrize("levels", [["1.10", "1.1"], ["09:00", "12:00"], ["7", "8"]])
def test_text_in_training_is_text_in_prediction(tmp_path, levels):
    model = pf.OneRClassifier().fit(pd.DataFrame({"c": [*levels, "x"] * 4}), list("bca") * 4)
    (tmp_path / "new.csv").write_text("\n".join(["c", *levels]))
    assert model.predict(tmp_path / "new.csv").tolist() == ["b", "c"]


def test_no_row_is_dropped_in_silence(tmp_path):
    path = tmp_path / "new.csv"
    model = pf.OneRClassifier().fit(pd.DataFrame({"x": [1, 2, None] * 8}), list("abc") * 8)
    path.write_text("x\n1\n\n2\n")
    assert model.predict(path).tolist() == ["a", "c", "b"]
    path.write_text("x,z\n1,a\n,\n2,b\n")
    with pytest.warns(UserWarning, match="1 row"):
        assert model.predict(path).tolist() == ["a", "b"]
    path.write_text("x,y\n" + "u,a\nv,b\n" * 100 + "x,z,y\n" + "u,1,b\nv,2,a\n" * 3)
    with pytest.raises(ValueError, match="line 202"):
        pf.OneR(path)


def test_repeated_and_numeric_headers(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("x,x,y\n1,2,a\n")
    with pytest.raises(ValueError, match="'x'"):
        pf.Files(path)
    path.write_text("x,x_1,y\n1,2,a\n")
    assert pf.Files(path).names == ["x", "x_1", "y"]
    path.write_text("2019,2020,y\n1,2,a\n3,4,b\n")
    assert pf.Files(path, skip=0).names == ["2019", "2020", "y"]
