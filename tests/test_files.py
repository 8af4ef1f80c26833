"""Files and folders give the model of the table in memory, and its predictions in order."""

import datetime

import dask.dataframe as dd
import numpy as np
import openpyxl
import pandas as pd
import plainfit as pf
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plainfit._data import files

from strategies import seeds
from support import METHODS, assert_same_model, mixed

pytestmark = pytest.mark.filterwarnings("ignore:.*instance")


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
        lambda table: pf.RcarClassifier().fit(table, "y", sample_weight="count"),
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


def write_parts(write):
    def to_folder(frame, folder, suffix, parts):
        for number, rows in enumerate(np.array_split(np.arange(len(frame)), parts)):
            write(frame.iloc[rows], folder / f"part.{number}.{suffix}", suffix)

    return to_folder


def by_arrow(frame, path, suffix):
    if suffix == "csv":
        pyarrow.csv.write_csv(pa.table(frame.reset_index(drop=True)), path)
    else:
        pyarrow.parquet.write_table(pa.table(frame), path)


def by_dask(frame, folder, suffix, parts):
    lazy = dd.from_pandas(frame, parts, sort=False)
    return lazy.to_csv(folder / "*.csv") if suffix == "csv" else lazy.to_parquet(folder)


WRITERS = {
    "pandas": write_parts(lambda frame, path, suffix: getattr(frame, f"to_{suffix}")(path)),
    "polars": write_parts(
        lambda frame, path, suffix: getattr(pl.from_pandas(frame), f"write_{suffix}")(path)
    ),
    "pyarrow": write_parts(by_arrow),
    "dask": by_dask,
}
WORDS = ["NA", "'s", "a,b", 'say "x"', "two\nlines", "Zoë", "null", "x;y", "1a", " pad"]


@st.composite
def written_tables(draw):
    """Sorted by class under a shuffled index, as leaks and lost rows then show."""
    seed, words = draw(seeds), draw(st.permutations(WORDS))
    frame = mixed(draw(st.sampled_from([60, 240])), seed).sort_values("y")
    frame["colour"] = frame.colour.map(dict(zip(["red", "green", "blue", "NA"], words)))
    frame["count"] = frame["count"].astype("Int64").mask(frame.index % 7 == 0)
    frame["moment"] = frame.day + pd.to_timedelta(frame.index % 5 * 1.25, "s")
    features = draw(
        st.lists(st.sampled_from(list(frame.columns.drop("y"))), min_size=1, unique=True)
    )
    return frame[[*features, "y"]]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.filterwarnings("ignore:left out as a saved index", "ignore:no usable rule")
@given(written_tables(), st.sampled_from([1, 12]))
def test_what_libraries_write_is_read_back(tmp_path_factory, writer, suffix, frame, parts):
    folder = tmp_path_factory.mktemp("table")
    WRITERS[writer](frame, folder, suffix, parts)
    model, stored = (pf.PrismClassifier().fit(table, "y") for table in (frame, folder))
    assert_same_model(model, stored, frame, folder)
    assert_same_model(model, model, frame, folder)


def test_parts_of_two_number_types_are_unified(tmp_path):
    pd.DataFrame({"x": [0, 1] * 9, "y": list("ab") * 9}).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"x": [0.25, 0.5] * 20, "y": list("ab") * 20}).to_parquet(tmp_path / "b.parquet")
    assert pf.OneR(tmp_path).correct_instances_ == 58


def test_scratch_files_are_skipped_and_only_folders_below_are_partitions(tmp_path):
    root = tmp_path / "run=3" / "flowers"
    IRIS.to_parquet(root, partition_cols=["Species"])
    for name in ("_temporary/a.parquet", ".draft.parquet"):
        (root / name).parent.mkdir(exist_ok=True)
        IRIS.to_parquet(root / name)
    model = pf.OneR(root)
    assert (model.target_, model.total_instances_, model.n_features_in_) == ("Species", 150, 4)


@pytest.mark.parametrize("values", [(2023, 2024), ("01", "1"), ("a/b", None), (True, False)])
@pytest.mark.parametrize("writer", ["pandas", "polars"])
def test_partitions_keep_their_values(tmp_path, values, writer):
    frame = pl.DataFrame({"key": values * 20, "y": list("ab") * 20})
    if writer == "polars":
        frame.write_parquet(tmp_path, partition_by="key")
    else:
        pyarrow.parquet.write_to_dataset(frame.to_arrow(), tmp_path, ["key"])
    assert pf.PrismClassifier().fit(tmp_path, "y").predict(frame).tolist() == frame["y"].to_list()


def test_a_partition_can_be_text(tmp_path):
    pd.DataFrame({"key": [1, 2] * 20, "y": list("ab") * 20}).to_parquet(
        tmp_path, partition_cols=["key"]
    )
    model = pf.OneRClassifier().fit(pf.Files(tmp_path, text=["key"]), "y")
    assert sorted(model.rules_.texts()) == ["key = 1", "key = 2"]


def test_a_part_without_a_used_column_is_named(tmp_path):
    model = pf.OneR(IRIS)
    IRIS.to_parquet(tmp_path / "a.parquet")
    IRIS.rename(columns=str.lower).to_parquet(tmp_path / "b.parquet")
    with pytest.warns(UserWarning, match=r"b\.parquet has no column 'Petal\.Width'"):
        model.predict(tmp_path)


def test_durations_and_formulas_in_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["wait", "Petal.Width", "y"])
    for hours in range(40):
        book.active.append([datetime.timedelta(hours=hours), "=1+1", "ab"[hours > 29]])
    book.save(path := tmp_path / "a.xlsx")
    model = pf.OneRClassifier().fit(pf.Files(path, drop=["Petal.Width"]), "y")
    assert model.predict(pd.DataFrame({"wait": pd.to_timedelta([29, 30], "h")})).tolist() == [
        "a",
        "b",
    ]
    with pytest.warns(UserWarning, match="empty in all of 40 rows"):
        pf.OneR(IRIS).predict(path)


@pytest.mark.parametrize(
    "column",
    [
        pd.to_timedelta(range(40), "h").as_unit("s"),
        pd.date_range("2024", periods=40, tz="Asia/Tokyo", unit="ms"),
        pd.period_range("2020-01", periods=40, freq="M"),
        pd.Categorical(np.repeat(["lo", "mid", "hi", "top"], 10), ["lo", "mid", "hi", "top"], True),
    ],
)
def test_parquet_keeps_units_periods_and_order(tmp_path, column):
    frame = pd.DataFrame({"x": column, "y": np.arange(40) >= 20})
    frame.to_parquet(tmp_path / "a.parquet")
    models = (pf.PrismClassifier().fit(own, "y") for own in (frame, tmp_path / "a.parquet"))
    assert_same_model(*models, frame)


def test_spreadsheets_and_arff(tmp_path):
    IRIS.to_excel(tmp_path / "a.xlsx", index=False, startrow=2)
    assert_same_model(pf.OneR(IRIS), pf.OneR(tmp_path / "a.xlsx"), IRIS)
    header = "@relation t\n@attribute size real\n@attribute kind {p,q}\n@attribute y {a,b}\n@data\n"
    (tmp_path / "a.arff").write_text(header + "1.5,p,a\n?,?,b\n" * 5)
    model = pf.OneRClassifier().fit(pf.Files(tmp_path / "a.arff", drop=["size"]), "y")
    assert model.rules_.texts() == ["kind = p", "kind is missing"]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_file_that_changes_between_passes_is_an_error(tmp_path, monkeypatch, suffix):
    path, read = tmp_path / f"a.{suffix}", files.FileSource.blocks
    getattr(IRIS, f"to_{suffix}")(path, index=False)

    def read_and_append(source, *arguments):
        yield from read(source, *arguments)
        getattr(pd.concat([IRIS, IRIS[:9]]), f"to_{suffix}")(path, index=False)

    monkeypatch.setattr(files.FileSource, "blocks", read_and_append)
    with pytest.raises(ValueError, match="changed while it was being read"):
        pf.OneR(path)


def test_set_output_on_tables_that_are_not_frames(tmp_path):
    IRIS.to_parquet(tmp_path / "a.parquet")
    binner = pf.Binner().set_output(transform="pandas").fit(IRIS)
    for table in (pa.table(IRIS), tmp_path / "a.parquet", dd.from_pandas(IRIS, 2)):
        assert binner.transform(table).to_csv() == binner.transform(IRIS).to_csv()


def test_arff_codes_are_levels_and_its_limits_are_named(tmp_path):
    rows = "@attribute y {a,b}\n@data\n" + "1,a\n2,b\n3,a\n" * 20
    (tmp_path / "a.arff").write_text("@relation t\n@attribute x {1,2,3}\n" + rows)
    assert "x in {1, 3}" in pf.OneRClassifier().fit(tmp_path / "a.arff", "y").rules_.texts()
    (tmp_path / "a.arff").write_text("@relation t\n@attribute x string\n" + rows)
    with pytest.raises(ValueError, match="no string attribute"):
        pf.Files(tmp_path / "a.arff")
