"""CSV as people save it: read right, or refused with the cause."""

from compression import zstd

import pandas as pd
import plainfit as pf
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:.*instance")
IRIS = pf.datasets.iris()
CLEAN = IRIS.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)
SAME = {
    "semicolons": CLEAN.replace(",", ";"),
    "space after commas": CLEAN.replace(",", ", "),
    "padded title": f"Flowers,,,,\n,,,,\n{CLEAN}",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "mixed line ends and a line of spaces": CLEAN.replace("a\n", "a\r\n").replace(
        "\n7,", "\n  \n7,"
    ),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "title": f"Flowers measured in 1935\n\n{CLEAN}",
    "empty rows": f"{HEADER}\n\n{BODY},,,,\n\n,,,,\n",
}
MENDED = {
    "decimal commas": (IRIS.to_csv(index=False, sep=";", decimal=",").encode(), ["--decimal", ","]),
    "no header": (BODY.encode(), ["--names", HEADER]),
    "utf-16": (CLEAN.encode("utf-16"), ["--encoding", "utf-16"]),
    "latin-1": (CLEAN.replace("Sepal", "Sépal").encode("latin-1"), ["--encoding", "latin-1"]),
    "dashes": (CLEAN.replace("\n5.1,", "\n-,").encode(), ["--na", "-"]),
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
    path.write_text(start + "-,yes\n")
    with pytest.raises(ValueError, match="--na '-'"):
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
    assert model.predict(path).tolist() == ["a", "c", "b"]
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


@pytest.mark.parametrize("mark", ["NA", "N/A", "null", "?", "", " "])
def test_marks_are_gaps_among_numbers_and_levels_among_words(tmp_path, mark):
    (tmp_path / "a.csv").write_text("x,word,y\n" + f"1.5,u,a\n{mark},NA,b\n" * 5)
    for dropped, rule in (("word", "x is missing"), ("x", "word = NA")):
        model = pf.OneRClassifier().fit(pf.Files(tmp_path / "a.csv", drop=[dropped]), "y")
        assert rule in model.rules_.texts()


def test_only_double_quotes_quote_however_late_they_come(tmp_path):
    towns = ["Delft", "Bari"] * 40_000
    towns[9], towns[500], towns[-1] = "'t Zand", "Forli'", 'Hill, "North"'
    pd.DataFrame({"town": towns, "y": list("ab") * 40_000}).to_csv(tmp_path / "a.csv", index=False)
    model = pf.OneR(tmp_path / "a.csv")
    assert (model.total_instances_, len(model.rules_)) == (80_000, 5)


def test_types_hold_for_every_file(tmp_path):
    (tmp_path / "1.csv").write_text("ticket,y\n" + "17,a\n18,b\n" * 5)
    (tmp_path / "2.csv").write_text("ticket,y\nPC 17,b\nA/5 21,a\n")
    assert pf.OneR(tmp_path).rules_.texts()[::2] == ["ticket = 17", "ticket = A/5 21"]


@pytest.mark.parametrize("header", ['"","x","y"', '"x","y"'])
def test_row_names_of_a_table_of_text(tmp_path, header):
    rows = [f'"{at}","{"uv"[at % 2]}","{"ab"[at % 2]}"' for at in range(12)]
    (tmp_path / "a.csv").write_text("\n".join([header, *rows]))
    with pytest.warns(UserWarning, match="saved index"):
        assert pf.OneRClassifier().fit(tmp_path / "a.csv", "y").feature_ == "x"


@pytest.mark.parametrize(
    ("cells", "message", "options", "first"),
    [
        (["14/02/23", "15/03/24"], "four-digit years", {"date_format": "%d/%m/%y"}, "2023-02-14"),
        (["950", "1.250"], "thousands or decimals", {"decimal": ","}, "950"),
        (["950", "1,250.5"], "decimal mark", {"decimal": "."}, "950"),
    ],
)
def test_short_years_and_thousands_are_not_guessed(tmp_path, cells, message, options, first):
    (tmp_path / "a.csv").write_text(f"x;y\n{cells[0]};a\n{cells[1]};b\n")
    with pytest.raises(ValueError, match=f"'x'.*{message}"):
        pf.OneR(tmp_path / "a.csv")
    assert pf.OneR(pf.Files(tmp_path / "a.csv", **options)).rules_.texts()[0] == f"x = {first}"


@pytest.mark.parametrize("rows_before", [0, 5_000])
def test_bytes_that_are_not_utf_8_suggest_a_codec(tmp_path, rows_before):
    text = "x,y\n" + "u,a\n" * rows_before + "Zoë,b\n"
    (tmp_path / "a.csv").write_bytes(text.encode("cp1252"))
    with pytest.raises(ValueError, match=r"not UTF-8.*cp1252"):
        pf.OneR(tmp_path / "a.csv")
    assert "Zoë" in str(pf.OneR(pf.Files(tmp_path / "a.csv", encoding="cp1252")))


@pytest.mark.parametrize("ending", ["", "\n"])
def test_a_quote_that_is_never_closed_loses_no_rows(tmp_path, ending):
    start = "x,y\n" + "1,a\n" * 300
    (tmp_path / "a.csv").write_text(start + '1,"oops' + "\n9,b" * 500 + ending)
    with pytest.raises(ValueError, match="quote before 'oops' is never closed"):
        pf.OneR(tmp_path / "a.csv")
    (tmp_path / "a.csv").write_text(start + '2,"two\nlines"' + ending)
    assert pf.OneR(tmp_path / "a.csv").classes_.tolist() == ["a", "two\nlines"]


@pytest.mark.parametrize("first", [[9] * 50, range(50)])
def test_a_stray_cell_shifts_no_column(tmp_path, first):
    (tmp_path / "a.csv").write_text("x,y\n" + "".join(f"{x},a,\n" for x in first) + "77,b,note\n")
    with pytest.raises(ValueError, match=r"2 names.*some rows have 3 cells"):
        pf.Files(tmp_path / "a.csv")


def test_a_title_with_many_commas_suggests_skip(tmp_path):
    (tmp_path / "a.csv").write_text("Census, 2024, table 3\nx,y\n" + "1,a\n9,b\n" * 5)
    with pytest.raises(ValueError, match="--skip 1"):
        pf.Files(tmp_path / "a.csv")
    assert pf.Files(tmp_path / "a.csv", skip=1).names == ["x", "y"]


@pytest.mark.parametrize(
    "cells",
    [
        [*range(18, 80), "-", "unknown", "refused", "n.a."],
        ["<0.5", 0.5, 1.5, 2.5, 3.5],
        [f"{at}.5 kg" for at in range(30)],
        [f"USD {at}.50" for at in range(30)],
    ],
)
def test_numbers_with_marks_or_units_do_not_become_levels(tmp_path, cells):
    (tmp_path / "a.csv").write_text("x,y\n" + "".join(f"{cell},a\n" for cell in cells) * 3)
    with pytest.raises(ValueError, match=r"'x' holds numbers.*--text 'x'"):
        pf.OneR(tmp_path / "a.csv")


@pytest.mark.parametrize(
    "cells",
    [
        [1, 2, 3, 4, "more"],
        ["36 months", "60 months"],
        [f"A{at}.5" for at in range(30)],
        [*range(250, 350), 250.01, *(f"V{at}" for at in range(10, 16))],
    ],
)
def test_codes_that_resemble_numbers_stay_levels(tmp_path, cells):
    (tmp_path / "a.csv").write_text("x,y\n" + "".join(f"{cell},a\n" for cell in cells) * 3)
    assert len(pf.OneR(tmp_path / "a.csv").rules_) == len(cells)


def test_spaces_beside_quoted_separators(tmp_path):
    rows = [f'{number}, {number % 2},{{0}}"{"ab"[number % 2]}, TX"\n' for number in range(30)]
    (path := tmp_path / "a.csv").write_text("ref, x, city\n" + "".join(rows).format(""))
    assert pf.OneRClassifier().fit(path, "city").classes_.tolist() == ["a, TX", "b, TX"]
    path.write_text("ref, x, city\n" + "".join(rows).format(" "))
    with pytest.raises(ValueError, match="space before its quote"):
        pf.Files(path)


def test_compressed_files(tmp_path):
    for suffix in ("gz", "bz2", "xz", "zip"):
        IRIS.to_csv(tmp_path / f"a.csv.{suffix}", index=False)
    (tmp_path / "a.csv.zst").write_bytes(zstd.compress(IRIS.to_csv(index=False).encode()))
    for suffix in ("gz", "bz2", "xz", "zst"):
        assert str(pf.OneR(tmp_path / f"a.csv.{suffix}")) == str(pf.OneR(IRIS))
    with pytest.raises(ValueError, match="zip archive"):
        pf.Files(tmp_path / "a.csv.zip")


def test_intervals_match_their_text_in_a_file(tmp_path):
    X = IRIS[["Petal.Width"]].apply(pd.cut, bins=4)
    X.to_csv(tmp_path / "a.csv", index=False)
    model = pf.OneRClassifier().fit(X, IRIS.Species)
    model.save(tmp_path / "model.json")
    for own in (model, pf.load(tmp_path / "model.json")):
        assert own.predict(tmp_path / "a.csv").tolist() == model.predict(X).tolist()
