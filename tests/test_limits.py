"""Under a cap on memory, a job ends in its result or in an error, and the interpreter lives on."""

import subprocess
import sys

import pytest

SCRIPT = """
import resource, numpy as np, pandas as pd, plainfit as pf
rng = np.random.default_rng(0)
def flags(rows, columns): return pd.DataFrame(rng.random((rows, columns)) < 0.5)
def numbers(rows, columns): return rng.normal(size=(rows, columns)), rng.integers(0, 2, rows)
table = {table}
pf.RcarClassifier().fit(pf.datasets.vote(), "party")
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + {megabytes} * 2**20,) * 2)
try:
    {call}
    print("done")
except (MemoryError, pf.LimitError) as error:
    print("MemoryError" if isinstance(error, MemoryError) else "LimitError")
"""
LEVELS = (
    "pd.DataFrame({'x': pd.Categorical(np.arange(10**6) // %d), 'y': np.arange(10**6) %% 1000})"
)
CASES = {
    "lasso past its limit": ("flags(400_000, 42)", "pf.rcar(table, 1, 0.01, 0.4, 5)", "LimitError"),
    "lasso": ("flags(200_000, 40)", "pf.rcar(table, 1, 0.01, 0.4, 4)", "MemoryError"),
    "mining": (
        "flags(200, 90)",
        "pf.mine_cars(table, 1, 0.01, 0, 7, max_rules=10**9)",
        "MemoryError",
    ),
    "counts past their limit": (LEVELS % 5, "pf.OneR(table)", "LimitError"),
    "counts": (LEVELS % 11, "pf.OneR(table)", "MemoryError"),
    "optimal bins": (
        "numbers(30_000, 1)",
        "pf.Binner('optimal', nbins=10_000).fit(*table)",
        "done",
    ),
    "search": ("numbers(20_000, 400)", "pf.PrismClassifier().fit(*table)", "done"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("name", CASES)
def test_under_a_cap(name):
    table, call, outcome = CASES[name]
    script = SCRIPT.format(table=table, call=call, megabytes=600)
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stdout.strip()) == (0, outcome), done.stderr[-500:]
