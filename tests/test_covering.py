import numpy as np
import pandas as pd
import plainfit as pf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from reference import covering as reference
from strategies import level_table, point_table, rows_of, seeds
from support import as_text, assert_same_model, cases, mixed, split, table

criteria = st.sampled_from(["accuracy", "infogain", "chisq"])


@cases("prism")
def test_recorded_rules_from_weka(case):
    rules = pf.prism(as_text(table(case["data"]))).rules_
    expected = [
        (" and ".join(f"{name} = {level}" for name, level in rule["if"].items()), rule["then"])
        for rule in case["rules"]
    ]
    assert list(zip(rules.texts(), rules.prediction)) == expected


def test_the_contact_lenses_trace(capsys):
    pf.prism(pf.datasets.contact_lenses(), verbose=True)
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    chosen = [line for line in lines if line.startswith("*")]
    assert chosen[:4] == [
        "* astigmatism = yes 4/12",
        "* tear-prod-rate = normal 4/6",
        "* spectacle-prescrip = myope 3/3",
        "* age = young 1/7",
    ]
    assert lines[:4] == [
        "If ? then contact-lenses = hard",
        "age = pre-presbyopic 1/8",
        "age = presbyopic 1/8",
        "age = young 2/8",
    ]


@pytest.mark.parametrize("prune", ["pessimistic", "chisq"])
def test_9_of_10_is_pruned_to_17_of_20(prune):
    rows = (
        [("p", "u", "a")] * 9
        + [("p", "u", "b")]
        + [("p", "v", "a")] * 8
        + [("p", "v", "b")] * 2
        + [("q", "u", "b")] * 20
    )
    frame = pd.DataFrame(rows, columns=["first", "second", "y"])
    assert pf.prism(frame).rules_.texts()[0] == "first = p and second = u"
    assert pf.prism(frame, prune=prune).rules_.texts()[0] == "first = p"


@given(
    level_table(rows=(1, 7, 40)) | point_table(rows=(6, 25)),
    criteria,
    st.sampled_from([None, "pessimistic", "chisq"]),
)
def test_prism_matches_the_reference(n_jobs, frame, criterion, prune):
    frame = frame.loc[
        :,
        [
            name == "y" or frame[name].dtype.kind != "f" or frame[name].nunique() > 1
            for name in frame
        ],
    ].assign(blank="b")[lambda own: [*own.columns.drop("y"), "y"]]
    rows = rows_of(frame)
    expected = reference.prism(rows, criterion, prune)
    model = pf.prism(frame, None, criterion, prune, n_jobs=n_jobs)
    measured = [
        (
            label,
            *reference.counts(reference.covered(rows, tests), label),
            len({test[0] for test in tests}),
        )
        for tests, label in expected
    ]
    rules = model.rules_
    assert list(zip(rules.prediction, rules.correct, rules.covered, rules.conditions)) == measured
    assert model.predict(frame).tolist() == [reference.predict(expected, rows, row) for row in rows]


def test_identical_rows_with_different_classes():
    model = pf.prism(pd.DataFrame({"x": list("uuuv"), "y": list("abbb")}))
    assert model.rules_.confidence.min() < 1
    assert model.predict(pd.DataFrame({"x": ["u"]})).tolist() == ["b"]


@pytest.mark.parametrize("strategy", ["list", "textbook"])
@pytest.mark.parametrize("prune", [None, "pessimistic", "chisq"])
def test_limits_hold_on_the_final_model(strategy, prune):
    flags = pd.DataFrame(np.random.default_rng(0).random((600, 5)) < 0.7)
    model = pf.PrismClassifier(strategy, prune=prune, max_conditions=2).fit(
        flags, flags[0] & flags[1] & flags[2]
    )
    assert model.rules_.conditions.max() == 2
    rules = (
        pf.PrismClassifier(strategy, prune=prune, min_coverage=25, max_rules=3)
        .fit(mixed(900), "y")
        .rules_
    )
    assert len(rules) == 3
    assert rules.covered.min() >= 25


def test_textbook_prism_gives_up_on_large_noise():
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match=r"10,000 rules.*PrismClassifier\(\)"):
        pf.prism(pd.DataFrame(rng.integers(0, 4, (40_000, 11))).astype("category"))


def test_the_list_needs_no_interval_for_a_middle_class():
    x = np.random.default_rng(0).random((600, 1))
    y = np.digitize(x[:, 0], [0.45, 0.6])
    model = pf.PrismClassifier().fit(x, y)
    assert (model.size_, model.score(x, y)) == (2, 1)


def test_similar_rules_on_many_rows_are_counted_exactly(n_jobs):
    X = np.random.default_rng(0).integers(0, 40, (60_000, 4))
    y = ((X[:, 0] > 20) & (X[:, 1] > 9)) | ((X[:, 0] > 18) & (X[:, 2] < 4)) | (X[:, 3] == 39)
    model = pf.PrismClassifier(n_jobs=n_jobs).fit(X, y)
    assert (model.correct_instances_, model.size_) == (len(X), 5)


def test_the_textbook_tree_joins_neighbouring_leaves_of_one_class():
    x = np.repeat([1, 2, 3], 200)[:, None]
    model = pf.OneRTreeClassifier("chisq").fit(x, [0] * 340 + [1] * 260)
    assert model.rules_.covered.tolist() == [400, 200]


@pytest.mark.parametrize("model", [pf.PrismClassifier, pf.OneRTreeClassifier, pf.RcarClassifier])
def test_row_order_and_threads_change_nothing(model, n_jobs):
    frame = mixed(20_000)
    assert_same_model(
        model(n_jobs=1).fit(frame, "y"), model(n_jobs=n_jobs).fit(frame[::-1], "y"), frame
    )


@given(level_table(rows=(7, 40)), criteria, st.integers(1, 3))
def test_the_1r_tree_matches_the_reference(n_jobs, frame, criterion, depth):
    rows = rows_of(frame)
    model = pf.OneRTreeClassifier(
        criterion, max_depth=depth, min_samples_split=2, n_jobs=n_jobs
    ).fit(frame, "y")
    assert model.predict(frame).tolist() == [
        reference.tree_predict(rows, row, criterion, depth) for row in rows
    ]


def test_the_1r_tree_prints_as_a_tree_and_becomes_rules():
    X, y = split(mixed())
    tree = pf.OneRTreeClassifier().fit(X, y)
    assert "\n|   " in str(tree)
    new = mixed(seed=5).replace({"colour": {"blue": "new"}})
    rules = pf.rules_from_tree(tree, X.iloc[:, ::-1], y)
    np.testing.assert_allclose(rules.predict_proba(new), tree.predict_proba(new), atol=1e-6)
    assert (
        pf.rules_from_tree(tree, X, y, "pess").rules_.conditions.sum()
        < rules.rules_.conditions.sum()
    )


@given(seeds, st.sampled_from([1, 3, None]), st.booleans())
def test_rules_predict_exactly_as_a_scikit_learn_tree(seed, depth, has_gaps):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(120, 3)) * [1, 1e-3, 1e6], columns=list("abc"))
    X = X.mask(rng.random(X.shape) < 0.2 * has_gaps).assign(flag=rng.random(120) < 0.5)
    y = rng.choice(["u", "v", "w"], 120)
    tree = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(X, y)
    cuts = tree.tree_.threshold[np.isfinite(tree.tree_.threshold)]
    near = [
        cuts,
        np.nextafter(cuts, np.inf),
        cuts * (1 + 3e-8),
        cuts * (1 - 3e-8),
        cuts * (1 + 9e-8),
        [np.nan] * 9,
    ]
    new = pd.concat(
        [
            X,
            pd.DataFrame(rng.choice(np.concatenate(near), (600, 3)), columns=list("abc")).assign(
                flag=rng.random(600) < 0.5
            ),
        ]
    )
    model = pf.rules_from_tree(tree, X, y)
    assert len(model.rules_) == tree.get_n_leaves()
    np.testing.assert_array_equal(model.predict(new), tree.predict(new))
    np.testing.assert_allclose(model.predict_proba(new), tree.predict_proba(new), atol=1e-6)


@pytest.mark.parametrize("prune", ["pessimistic", "chisq"])
def test_pruning_shortens_a_scikit_learn_tree(prune):
    X, y = split(table("diabetes"))
    tree = DecisionTreeClassifier(random_state=0).fit(X, y)
    pruned = pf.rules_from_tree(tree, X, y, prune)
    assert (
        pruned.rules_.conditions.sum()
        < 0.7 * pf.rules_from_tree(tree, X, y).rules_.conditions.sum()
    )
    assert pruned.score(X, y) > 0.8


@given(seeds, st.sampled_from([DecisionTreeClassifier, ExtraTreeClassifier]))
def test_rules_match_a_scikit_learn_tree_on_flags_with_gaps(seed, kind):
    rng = np.random.default_rng(seed)
    flags = pd.DataFrame(rng.random((80, 3)) < 0.5, columns=list("abc")).astype("boolean")
    X, y = flags.mask(rng.random(flags.shape) < 0.25), rng.integers(0, 3, 80)
    tree = kind(random_state=seed).fit(X, y)
    np.testing.assert_allclose(
        pf.rules_from_tree(tree, X, y).predict_proba(X), tree.predict_proba(X), atol=1e-6
    )


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, ExtraTreeClassifier])
def test_categorical_splits_of_scikit_learn_are_not_read_as_cuts(kind):
    X, y = pd.DataFrame({"x": [0, 1, 2] * 9}), list("aba") * 9
    for tree in (kind(categorical_features=["x"]), kind(categorical_features=["x"]).fit(X, y)):
        with pytest.raises(ValueError, match="categorical_features"):
            pf.TreeRulesClassifier(tree).fit(X, y)


def test_an_unfitted_scikit_learn_tree_takes_a_named_target():
    iris = pf.datasets.iris()
    model = pf.TreeRulesClassifier(DecisionTreeClassifier()).fit(iris, "Species")
    assert model.score(iris, iris.Species) == 1
