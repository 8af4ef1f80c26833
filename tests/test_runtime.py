"""Forks, threads, interrupts and progress."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support import MODELS, mixed

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")
SETUP = """
import os, numpy as np, pandas as pd, plainfit as pf
rng = np.random.default_rng(0)
X, y = rng.normal(size=(300_000, 12)), rng.integers(0, 2, 300_000)
"""


def run(script, **environment):
    return subprocess.run(
        [sys.executable, "-c", SETUP + script],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )


@posix
def test_a_forked_child_can_fit():
    script = """
first = str(pf.OneRClassifier("length").fit(X, y))
if not os.fork():
    os._exit(0 if str(pf.OneRClassifier("length").fit(X, y)) == first else 1)
print(os.wait()[1])
"""
    assert run(script).stdout == "0\n"


@pytest.mark.parametrize("model", MODELS)
def test_eight_threads_predict_at_once(model):
    fitted, new = model().fit(mixed(), "y"), mixed(40_000, seed=1)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(fitted.predict_proba, [new] * 8))
    np.testing.assert_array_equal(results, [fitted.predict_proba(new)] * 8)


@posix
@pytest.mark.parametrize(
    "call",
    [
        "pf.KnnVarClassifier(backward=True).fit(X, y)",
        "pf.mine_cars(pd.DataFrame(rng.random((20_000, 60)) < 0.9), s=0.01, c=1, maxl=30, "
        "max_rules=2**30)",
        "pf.cv_rcar(pd.DataFrame(rng.random((60_000, 40)) < 0.5), s=0.05, c=0.5, maxl=4)",
        "pf.PrismClassifier('textbook', max_rules=10**6).fit(np.tile(X, (4, 1)), np.tile(y, 4) ^ "
        "(rng.random(1_200_000) < 0.3))",
    ],
    ids=["knn", "mining", "lasso", "prism"],
)
def test_ctrl_c_ends_a_long_fit_that_shows_progress(call):
    script = (
        f"{SETUP}try:\n    {call}\nexcept KeyboardInterrupt:\n    "
        "print(pf.OneR(pf.datasets.iris()).feature_)"
    )
    environment = os.environ | {"PLAINFIT_PROGRESS": "1"}
    with subprocess.Popen(
        [sys.executable, "-c", script],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as child:
        try:
            # The bar is drawn only while Rust is at work.
            assert child.stderr.read(1) == b"\r"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=20)[0] == b"Petal.Width\n"
        finally:
            child.kill()


def test_the_vector_level_can_be_forced():
    from plainfit import _core

    lowest = _core.vector_levels()[-1]
    assert run("print(pf.vector_level())", PLAINFIT_SIMD=lowest).stdout.strip() == lowest


def test_a_missing_extra_gives_the_install_command():
    script = "import sys; sys.modules['matplotlib'] = None; pf.OneR(pf.datasets.iris()).plot()"
    assert 'pip install ".[plot]"' in run(script).stderr
