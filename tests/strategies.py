"""Hypothesis strategies. Large tables are drawn from a seed, so that they stay cheap to make."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

seeds = st.integers(0, 2**32 - 1)

SHAPES = {
    "normal": lambda rng, signal: signal,
    "ties": lambda rng, signal: (2 * signal).round(),
    "tenths": lambda rng, signal: signal.round(1),
    "skewed": lambda rng, signal: np.exp(2 * signal),
    "offset": lambda rng, signal: 1e9 + (100 * signal).round(),
    "outliers": lambda rng, signal: np.where(rng.random(len(signal)) < 0.002, 1e7 * signal, signal),
    "spike": lambda rng, signal: np.maximum(signal, 0.5),
    "constant": lambda rng, signal: np.full(len(signal), 3.0),
}


@st.composite
def labelled_column(draw, sizes=(2, 5, 20, 150, 6_000)):
    """Values and class codes. Columns past 4,096 rows are searched by histogram."""
    rng, rows = np.random.default_rng(draw(seeds)), draw(st.sampled_from(sizes))
    classes = draw(st.integers(2, 4))
    y = rng.choice(classes, rows, p=rng.dirichlet([3] * classes))
    signal = rng.normal(size=rows) + draw(st.sampled_from([0, 0.5, 3])) * y
    return SHAPES[draw(st.sampled_from(list(SHAPES)))](rng, signal), y


@st.composite
def level_table(draw, rows=(1, 7, 40, 130), columns=(1, 5), gaps=True):
    """Correlated text columns, and a last column `y` that partly follows them."""
    rng, count = np.random.default_rng(draw(seeds)), draw(st.sampled_from(rows))
    group, classes = rng.integers(0, 4, count), draw(st.integers(2, 3))

    def column(levels):
        codes = np.where(
            rng.random(count) < 0.6,
            rng.integers(0, levels, 4)[group],
            rng.integers(0, levels, count),
        )
        return np.array(list("abcd"), object)[codes]

    frame = pd.DataFrame(
        {f"x{j}": column(draw(st.integers(1, 4))) for j in range(draw(st.integers(*columns)))}
    )
    if gaps and draw(st.booleans()):
        frame = frame.mask(rng.random(frame.shape) < 0.15)
    return frame.assign(y=column(classes))


@st.composite
def point_table(draw, rows=(6, 25, 90, 330), columns=(1, 4)):
    """Numeric and text columns rich in ties and twins, and a last column `y`."""
    rng, count = np.random.default_rng(draw(seeds)), draw(st.sampled_from(rows))
    y, frame = rng.integers(0, draw(st.integers(2, 3)), count), {}
    for j in range(draw(st.integers(*columns))):
        signal = rng.normal(size=count) + rng.choice([0, 0.7, 1.5]) * rng.permutation(3)[y]
        shape = draw(st.sampled_from([*SHAPES, "normal", "text"]))
        frame[f"x{j}"] = (
            np.array(list("abc"), object)[signal.round().astype(int) % 3]
            if shape == "text"
            else SHAPES[shape](rng, signal)
        )
    return pd.DataFrame(frame).assign(y=y)


def rows_of(frame):
    """Plain lists, with None for a missing value."""
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
