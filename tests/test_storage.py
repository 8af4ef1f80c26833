import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import plainfit as pf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

import plain_reader
from support import HERE, MODELS, assert_same_model, mixed

pytestmark = pytest.mark.filterwarnings("ignore:.*holds the labels")
SAVED = sorted((HERE / "saved").glob("*/*.json"))


def observed(model, frame):
    if isinstance(model, pf.Binner):
        return model.transform(frame).to_csv(lineterminator="\n")
    shares = pd.DataFrame(model.predict_proba(frame)).round(9).to_csv(lineterminator="\n")
    return f"{model.summary()}\n{shares}"


def saved_rows():
    path = HERE / "saved" / "format-1" / "rows.csv"
    return pd.read_csv(path, keep_default_na=False, na_values=[""], parse_dates=["day"])


def rules_in(text):
    """Whatever the layout: each sentence, or branch of a tree, with its outcome."""
    lines = (" ".join(line.split()) for line in text.splitlines())
    found = (
        re.search(r"(If .* then .*?|^\|.*?)(?: \([^(]*(rows?|\d)\)| \((rule|P).*)?$", own)
        for own in lines
    )
    return [own[1] for own in found if own]


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_released_files_still_open_and_save_again(path, tmp_path):
    """Beside each file is what its own release printed and predicted."""
    model, recorded = pf.load(path), path.with_suffix(".txt").read_text()
    now = observed(model, saved_rows())
    assert now.splitlines()[-len(saved_rows()) :] == recorded.splitlines()[-len(saved_rows()) :]
    assert rules_in(now) == rules_in(recorded)
    model.save(tmp_path / "again.json", full=True)
    assert observed(pf.load(tmp_path / "again.json"), saved_rows()) == now


def test_a_condition_of_format_1_still_passes_no_new_level():
    model = pf.load(HERE / "saved" / "format-1" / "RcarClassifier.json")
    on_colour = {at for at, text in enumerate(model.rules_.texts()) if "colour" in text}
    fired = model.explain(saved_rows().assign(colour="new"))["rules"]
    assert on_colour and not on_colour & set(fired.sum())
    assert len(model.mined_rules_) == 38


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
        model().fit(frame, frame.x > 0).save(tmp_path / "model.json")
        assert "hidden" not in (tmp_path / "model.json").read_text()


@pytest.mark.parametrize("model", [pf.PrismClassifier, pf.OneRTreeClassifier, pf.RcarClassifier])
def test_a_file_holds_only_the_levels_that_it_shows(model, tmp_path):
    X = pd.DataFrame({"sender": [f"person{at}" for at in range(150)] * 4 + ["robot"] * 300})
    fitted, path = model().fit(X, (X.sender == "robot").to_numpy()), tmp_path / "model.json"
    for full in (False, True):
        fitted.save(path, full=full)
        assert ("person" in path.read_text()) == full
        assert_same_model(fitted, pf.load(path), pd.concat([X, X[:1].assign(sender="new")]))


def test_rcar_saves_its_path_only_when_asked(tmp_path):
    model, path = pf.RcarClassifier().fit(pf.datasets.vote(), "party"), tmp_path / "model.json"
    model.save(path)
    assert path.stat().st_size < 12_000
    with pytest.raises(ValueError, match="full=True"):
        pf.load(path).coef(0.1)
    model.save(path, full=True)
    pd.testing.assert_frame_equal(pf.load(path).coef(0.1), model.coef(0.1))


def test_saving_neighbours_says_what_the_file_holds(tmp_path):
    with pytest.warns(UserWarning, match="150 training rows, and their values of 'Petal"):
        pf.KnnVarClassifier(max_steps=1).fit(pf.datasets.iris(), "Species").save(tmp_path / "a")


@pytest.mark.parametrize("model", [*MODELS, pf.Binner, lambda: pf.PrismClassifier("textbook")])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_file_follows_the_schema_and_predicts_without_plainfit(model, classes, tmp_path):
    def table(seed):
        frame = mixed(500, seed, classes)
        return (
            frame.assign(count=pd.Categorical(frame["count"], range(9), True))
            if classes == 2
            else frame
        )

    fitted, new = model().fit(table(0), "y"), table(1).replace({"colour": {"blue": "new"}})
    fitted.save(tmp_path / "model.json")
    document = json.loads((tmp_path / "model.json").read_text())
    schema = Path(pf.__file__).parent / "_export" / "model_file" / "schema.json"
    jsonschema.validate(document, json.loads(schema.read_text()))
    if hasattr(fitted, "rules_"):
        plain = new.assign(day=new.day.dt.as_unit("us").astype("int64")).astype(object)
        rows = plain.where(plain.notna(), None).to_dict("records")
        shares = [plain_reader.probabilities(document, row) for row in rows]
        np.testing.assert_allclose(shares, fitted.predict_proba(new), rtol=1e-9)
        labels = [plain_reader.predict(document, row) for row in rows]
        assert labels == fitted.predict(new).tolist()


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
        (lambda text: text.replace('"format_version": 2', '"format_version": 3'), "newer"),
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
