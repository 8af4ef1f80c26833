from collections import Counter

import numpy as np
import pandas as pd
import plainfit as pf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reference import mining as reference
from strategies import level_table, rows_of
from support import as_text, cases, table


def as_set(rules):
    return set(zip(rules.texts(), rules.prediction, rules.covered, rules.correct))


@cases("rcar")
def test_recorded_counts_from_arules(case):
    frame = as_text(table(case["data"]))
    frame = frame.dropna() if case["drop_incomplete_rows"] else frame
    rules = pf.mine_cars(frame, frame.shape[1], case["s"], case["c"], case["maxl"])
    assert (len(rules), rules.correct.sum()) == (case["rules"], case["sum_of_counts"])
    assert Counter(map(str, rules.conditions)) == case["rules_by_conditions"]


@given(
    level_table(columns=(1, 6)),
    st.sampled_from([0.01, 0.1, 0.25, 1]),
    st.sampled_from([0, 0.5, 0.8, 1]),
    st.integers(2, 7),
)
def test_matches_enumeration(n_jobs, frame, s, c, maxl):
    rules = pf.mine_cars(frame, frame.shape[1], s, c, maxl, n_jobs=n_jobs)
    assert as_set(rules) == reference.rules(list(frame), rows_of(frame), s, c, maxl)
    assert len(as_set(rules)) == len(rules)


def test_repacked_bitsets_match_enumeration(n_jobs):
    rng = np.random.default_rng(0)
    frame = (
        pd.DataFrame(rng.choice(list("abcd"), (1_500, 12), p=[0.4, 0.3, 0.2, 0.1]))
        .add_prefix("x")
        .assign(y=rng.choice(["u", "v"], 1_500))
    )
    rules = pf.mine_cars(frame, 13, 0.004, 0.6, 5, n_jobs=n_jobs)
    assert as_set(rules) == reference.rules(list(frame), rows_of(frame), 0.004, 0.6, 5)
    assert rules.texts() == pf.mine_cars(frame[::-1], 13, 0.004, 0.6, 5, n_jobs=1).texts()


def test_a_rule_on_the_threshold_is_kept():
    frame = pd.DataFrame({"y": ["a"] * 7 + ["b"] * 93, "x": ["u"] * 10 + ["v"] * 90})
    assert ("x = u", "a", 10, 7) in as_set(pf.mine_cars(frame, s=0.07, c=0.7))


@pytest.mark.parametrize("s", [0, 5, np.nan, "0.1", None])
def test_support_out_of_range(s):
    with pytest.raises(ValueError, match=r"support s .* \(0, 1\]"):
        pf.mine_cars(pf.datasets.vote(), s=s)


@pytest.mark.parametrize("c", [0.7, 1])
def test_an_explosion_stops_at_the_limit(c):
    frame = pd.DataFrame({"y": list("aaab")} | {f"x{j}": list("uuuu") for j in range(40)})
    with pytest.raises(ValueError, match=r"max_rules=5000000.*lower maxl"):
        pf.mine_cars(frame, c=c, maxl=40)


def test_numbers_are_binned_by_mdlp():
    assert "Petal.Width <= 0.8" in pf.mine_cars(pf.datasets.iris(), target="Species").texts()


def test_rules_sort_filter_and_slice():
    rules = pf.mine_cars(pf.datasets.vote(), s=0.2)
    frame = rules.to_frame()
    assert list(frame) == [
        "rule",
        "conditions",
        "prediction",
        "covered",
        "correct",
        "support",
        "confidence",
        "lift",
    ]
    chosen = frame[
        (frame.prediction == "democrat")
        & (frame.confidence >= 0.99)
        & (frame.conditions <= 3)
        & frame.rule.str.contains("crime =")
    ]
    found = rules.filter(
        prediction="democrat", min_confidence=0.99, max_conditions=3, feature="crime"
    ).sort(["lift", "support"])
    expected = chosen.sort_values(["lift", "support"], ascending=False, kind="stable")
    assert len(found) > 5
    pd.testing.assert_frame_equal(found.to_frame(), expected.reset_index(drop=True))
    assert rules[-1].texts() == rules[::-1][:1].texts() == [frame.rule.iloc[-1]]
    assert str(rules).endswith(f"and {len(rules) - 100:,} more rules")
    assert str(rules[:0]) == "No rules"
