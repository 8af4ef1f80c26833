import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import plainfit as pf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from support import HERE, MODELS, assert_same_model, mixed

SAVED = sorted((HERE / "saved").glob("*/*.json"))


def observed(model, frame):
    if isinstance(model, pf.Binner):
        return model.transform(frame).to_csv(lineterminator="\n")
    shares = pd.DataFrame(model.predict_proba(frame)).round(9).to_csv(lineterminator="\n")
    return f"{model.summary()}\n{shares}"


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_released_files_still_open(path):
    rows = pd.read_csv(
        path.parent / "rows.csv", keep_default_na=False, na_values=[""], parse_dates=["day"]
    )
    assert observed(pf.load(path), rows) == path.with_suffix(".txt").read_text()


def test_every_model_has_a_released_file():
    assert {path.stem for path in SAVED} == {model.__name__ for model in [*MODELS, pf.Binner]}


def test_a_new_process_gives_the_same_answers(tmp_path):
    frame = mixed()
    models = [model().fit(frame, "y") for model in [*MODELS, pf.Binner]]
    assert "is missing" in str(models[0]) + str(models[1])
    for at, model in enumerate(models):
        model.save(tmp_path / f"{at}.json")
    script = (
        "import json, sys, plainfit, support, test_storage\n"
        "print(json.dumps([test_storage.observed(plainfit.load(path), support.mixed()) for path "
        "in sys.argv[1:]]))"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script, *sorted(tmp_path.iterdir())], cwd=HERE
    )
    assert json.loads(output) == [observed(model, frame) for model in models]


@pytest.mark.parametrize(
    "labels",
    [
        np.array([3, 7], np.uint8),
        np.array(["a", "b"]),
        np.array([b"a", b"b"]),
        np.array(["2020-01-01", "2021-01-01"], "M8[s]"),
        pd.date_range("2020", periods=2, tz="UTC"),
        pd.cut([1, 2], 2),
        pd.period_range("2020-01", periods=2, freq="M"),
        np.array([1, "a"], object),
    ],
)
def test_labels_and_parameters_are_exact(labels, tmp_path):
    X, y = pd.DataFrame({("a", 1): [0.1, 0.1 + 1e-16] * 9}), labels[[0, 1] * 9]
    model = pf.OneRClassifier({("a", 1): [0.1]}, class_weight="balanced").fit(X, y)
    model.save(tmp_path / "model.json")
    loaded = pf.load(tmp_path / "model.json")
    assert loaded.get_params() == model.get_params()
    assert loaded.classes_.dtype == model.classes_.dtype
    assert list(loaded.predict(X)) == list(y)


def test_a_path_and_a_tree_are_saved_whole(tmp_path):
    vote, iris = pf.datasets.vote(), pf.datasets.iris()
    pf.rcar(vote).save(tmp_path / "path.json")
    pd.testing.assert_frame_equal(
        pf.load(tmp_path / "path.json").coef(0.05), pf.rcar(vote).coef(0.05)
    )
    rules = pf.rules_from_tree(DecisionTreeClassifier(), iris.iloc[:, :4], iris.Species)
    rules.save(tmp_path / "tree.json")
    assert_same_model(rules, pf.load(tmp_path / "tree.json"), iris)


def test_a_file_holds_no_value_of_an_unused_column(tmp_path):
    frame = pd.DataFrame({"secret": ["hidden1", "hidden2"] * 40, "x": [0] * 40 + [1] * 40})
    for model in MODELS:
        model().fit(frame, frame.x).save(tmp_path / "model.json")
        assert "hidden" not in (tmp_path / "model.json").read_text() or model is pf.RcarClassifier


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path, model = tmp_path / "model.json", pf.OneR(pf.datasets.iris())
    path.write_text("old")

    def fail(_):
        raise OSError("disk full")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="disk full"):
        model.save(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("model.json", "old")]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: "[" * 100_000, "not JSON"),
        (lambda text: "{}", "not a plainfit model"),
        (lambda text: text.replace('"format_version":1', '"format_version":2'), "newer"),
        (lambda text: text.replace("setosa", "setoso"), "damaged"),
    ],
)
def test_bad_files_are_refused(change, message, tmp_path):
    path = tmp_path / "model.json"
    pf.OneR(pf.datasets.iris()).save(path)
    path.write_text(change(path.read_text()))
    with pytest.raises(ValueError, match=message):
        pf.load(path)


@given(st.data())
def test_any_damage_is_refused_or_harmless(tmp_path, data):
    source = data.draw(st.sampled_from(SAVED))
    content = bytearray(source.read_bytes())
    at = data.draw(st.integers(0, len(content) - 1))
    content[at : at + data.draw(st.integers(0, 9))] = data.draw(
        st.sampled_from([b"", b"9", b"-", b"null", b"]", b"1e999", b"\xff"])
    )
    (tmp_path / "model.json").write_bytes(content)
    try:
        loaded = pf.load(tmp_path / "model.json")
    except ValueError as error:
        assert "model.json" in str(error)
    else:
        assert observed(loaded, mixed(20)) == observed(pf.load(source), mixed(20))
