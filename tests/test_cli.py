"""The `plainfit` command."""

import io
import subprocess
import sys
from compression import bz2, gzip, lzma, zstd

import duckdb
import numpy as np
import pandas as pd
import plainfit as pf
import pytest

from support import mixed

pytestmark = pytest.mark.filterwarnings("ignore:.*instance")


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
        ("predict model.json iris --out out.xlsx", "--out takes"),
        ("predict model.json table.csv --keep nothing", "no column 'nothing'"),
        ("fit iris --target Species --set depth=3", "no parameter 'depth'"),
        ("fit iris --target Species --cost rose=3", "'rose'"),
        ("fit vote --target Class --cost democrat=3 --threshold 0.2", "give one"),
        ("fit iris --target Species --model knn --weight Petal.Width", "no row weights"),
    ],
)
def test_errors_are_one_line_and_write_nothing(cli, tmp_path, arguments, message):
    cli("fit", "iris", "--target", "Species", "--save", "model.json")
    (tmp_path / "table.csv").write_text(pf.datasets.iris().to_csv(index=False))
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
    assert output.splitlines()[-1].startswith("oner") and output.endswith("*\n")


@pytest.mark.parametrize(
    ("suffix", "codec"), {"gz": gzip, "bz2": bz2, "xz": lzma, "zst": zstd}.items()
)
def test_kept_columns_stay_as_written_beside_their_rows(cli, tmp_path, suffix, codec):
    pf.OneRClassifier().fit(pd.DataFrame({"x": [1, 5, 5] * 9}), list("abb") * 9).save("model.json")
    (tmp_path / "new.csv").write_text("key,price,x\n007,1.50,1\n,,\nNA,2e3,5\n")
    arguments = f"predict model.json new.csv --keep price --keep key --out out.csv.{suffix}"
    assert cli(*arguments.split()) == (0, "", "")
    written = codec.decompress((tmp_path / f"out.csv.{suffix}").read_bytes())
    assert written == b"price,key,prediction\n1.50,007,a\n,,b\n2e3,NA,b\n"


def test_options_reach_the_model(cli, tmp_path):
    frame = mixed()
    frame.to_csv(tmp_path / "table.csv", index=False)
    options = "--weight count --cost top=4 --set max_size=5 --set weights_are=counts --drop day"
    out = cli(*f"fit table.csv --target y --model rcar --save model.json {options}".split())[1]
    model = pf.RcarClassifier(max_size=5, weights_are="counts", costs={"top": 4})
    assert out == f"{model.fit(frame.drop(columns='day'), 'y', sample_weight='count')}\n"
    out = cli("predict", "model.json", "table.csv", "--explain", "--of", "top", "--top", "1")[1]
    explained, expected = pd.read_csv(io.StringIO(out)), model.explain(frame, of="top", top=1)
    assert explained.explanation.tolist() == expected.explanation.tolist()
    np.testing.assert_allclose(explained.probability, expected.probability)
    assert (
        "log_loss_se" in cli("compare", "iris", "--target", "Species", "--scoring", "log_loss")[1]
    )


@pytest.mark.parametrize("code", ["import plainfit", "import plainfit.__main__ as m; m.main([])"])
def test_starting_loads_no_library(code):
    heavy = {"numpy", "pandas", "sklearn", "pyarrow", "plainfit._core"}
    script = f"{code}; import sys; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("set()\n")
