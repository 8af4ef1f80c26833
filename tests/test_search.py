"""The search for conditions and lists, against trying everything."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import plainfit as pf
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from plainfit import _core
from plainfit._data.dataset import Dataset
from plainfit._data.sample import draw_sample
from plainfit._data.screening import prepare
from plainfit._rules.conditions import Condition
from plainfit._rules.evaluate import bind
from plainfit._runtime import Runtime

from reference import search as reference
from strategies import level_table, rows_of, seeds

pytestmark = pytest.mark.filterwarnings("ignore:no usable rule")


@st.composite
def small_values(draw):
    """Levels, and whole numbers so few that each has a bin. Long ones are coded on threads."""
    frame = draw(level_table(rows=(7, 40, 130, 5_000), columns=(2, 5)))
    for name in frame.columns[:-1:2]:
        frame[name] = frame[name].map({"a": -3, "b": 0, "c": 1, "d": 8}).astype(float)
    return frame


def best_conditions(frame, n_jobs, by_residuals):
    """For each column that has one: the rows that pass its best condition, and the gain."""
    training = prepare(Dataset.of(frame, "y"), Runtime(n_jobs))
    sample, features = draw_sample(training, len(frame)), training.features
    found = _core.best_single_conditions(training.runtime, sample=sample, by_residuals=by_residuals)

    def passing(fields):
        words = _core.pack_conditions(
            bind(training.memory.block, features, [Condition.of(fields, features)])
        )
        return np.unpackbits(words.view(np.uint8), count=len(frame), bitorder="little").tolist()

    return {
        features[own["condition"]["feature"]].name: (passing(own["condition"]), abs(own["gain"]))
        for own in found
    }


@given(small_values(), st.booleans())
def test_the_scan_finds_the_best_condition_and_its_gain(n_jobs, frame, by_residuals):
    assume(frame.y.nunique() > 1)
    frame = frame.iloc[:, [0, 1, 0, 1, 0, -1]].set_axis([*"abcde", "y"], axis=1)
    labels = np.unique(frame.y, return_inverse=True)[1].tolist()
    gain_of = reference.newton_gain if by_residuals else reference.entropy_gain
    found = best_conditions(frame, n_jobs, by_residuals)
    for name, values in zip(frame.columns[:2], zip(*rows_of(frame))):
        passes, gain = found.get(name, ([0] * len(frame), 0))
        assert gain == pytest.approx(gain_of(passes, labels), rel=1e-3, abs=1e-4)
        is_numeric = frame[name].dtype.kind == "f"
        gains = {tuple(own) for own in reference.partings(values, is_numeric)}
        best = max(gain_of(own, labels) for own in gains)
        assert gain <= best * 1.001 + 1e-4
        # Sets are sought along an order of the levels, which may miss the very best of many.
        is_exact = is_numeric or len(set(values)) < 4
        assert gain >= best * (0.999 if is_exact else 0.7) - 1e-4


@given(seeds, st.sampled_from([1, 2]), st.sampled_from([2, 3]))
def test_the_list_is_nearly_the_best_of_its_size(seed, size, classes):
    rng = np.random.default_rng(seed)
    patterns = rng.integers(0, 8, 1_500)
    X = pd.DataFrame({name: patterns >> bit & 1 == 1 for bit, name in enumerate("abc")})
    shares = rng.dirichlet([0.5] * classes, 8)[patterns]
    y = (rng.random((len(X), 1)) > shares.cumsum(axis=1)).sum(axis=1).tolist()
    singles = [(X[name] == side).tolist() for name in X for side in (False, True)]
    pairs = [[np.logical_and(*pair).tolist()] for pair in combinations(singles, 2)]
    lists = [*product(singles, repeat=size), *pairs * (size == 2)]
    nothing = reference.log_likelihood(y)
    best = max(reference.list_likelihood(rules, y) for rules in lists) - nothing
    model = pf.PrismClassifier(max_size=size).fit(X, y)
    answered = model.explain(X)["rule"].fillna(-1)
    rules = [(answered == number).tolist() for number in range(len(model.rules_))]
    assert model.size_ <= size
    # A condition must gain some nats to be kept.
    assert reference.list_likelihood(rules, y) - nothing >= 0.9 * best - 8 * size
