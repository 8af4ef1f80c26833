import os

import matplotlib
import pytest
from hypothesis import HealthCheck, settings
from matplotlib import pyplot
from plainfit import _core
from plainfit.__main__ import main

matplotlib.use("Agg")
pytest.register_assert_rewrite("databases", "support")

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), max_examples=200, derandomize=False
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(
    params=[(level, threads) for level in _core.vector_levels() for threads in (1, 3)],
    ids=lambda pair: f"{pair[0]}-{pair[1]}",
)
def n_jobs(request):
    """A thread count, at each vector level that this processor has."""
    level, threads = request.param
    before = _core.vector_level()
    _core.force_vector_level(level)
    yield threads
    _core.force_vector_level(before)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs the command in a scratch folder, for its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(list(arguments))
        return status, *capfd.readouterr()

    return run
