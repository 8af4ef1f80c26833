"""A real cluster of two worker processes gives the answers of a table in memory."""

import os
from contextlib import contextmanager
from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import plainfit as pf
import pytest
from distributed import Client, LocalCluster, get_task_stream

from support import METHODS, MODELS, assert_same_model, mixed

SEARCHERS = [pf.PrismClassifier, pf.OneRTreeClassifier, pf.RcarClassifier]
pytestmark = pytest.mark.filterwarnings("ignore:.*instance", "ignore:unused levels")


@contextmanager
def two_workers():
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=60
    )
    with cluster, Client(cluster) as connected:
        yield connected


@pytest.fixture(scope="module", autouse=True)
def client():
    with two_workers() as connected:
        yield connected


@pytest.fixture(scope="module")
def frame():
    """Sorted by class and level, so that partitions hold different ones."""
    table = mixed(9_000).assign(
        fine=lambda own: own["count"] + np.random.default_rng(0).normal(size=len(own))
    )
    return table[[*table.columns.drop("y"), "y"]].sort_values(["y", "colour"], ignore_index=True)


def partitioned(frame, read=lambda part: part):
    bounds = [0, 0, 700, 701, 701, 5_000, len(frame)]
    parts = [dask.delayed(read)(frame[start:end]) for start, end in pairwise(bounds)]
    return dd.from_delayed(parts, meta=frame[:0], verify_meta=False)


@pytest.mark.parametrize("method", METHODS)
def test_every_binning_method(frame, method):
    assert (
        pf.Binner(method).fit(partitioned(frame), "y").labels_
        == pf.Binner(method).fit(frame, "y").labels_
    )


@pytest.mark.parametrize(
    "function", [pf.bin, pf.optbin, pf.maxlevels, lambda table: pf.optbin(table, na_omit=False)]
)
def test_binned_tables_are_lazy_and_equal(frame, function):
    lazy = function(partitioned(frame))
    assert isinstance(lazy, dd.DataFrame)
    assert lazy.compute().to_csv() == function(frame).to_csv()


@pytest.mark.parametrize(
    "fit",
    [
        pf.OneR,
        lambda table: pf.OneRClassifier().fit(table, "y"),
        lambda table: pf.prism(table, min_coverage=50),
        lambda table: pf.rcar(table, 7, 0.05, 0.6, 3, 0.01),
    ],
    ids=["OneR", "OneRClassifier", "prism", "rcar"],
)
def test_models_equal_those_in_memory(frame, fit):
    assert_same_model(fit(frame), fit(partitioned(frame)), frame)


@pytest.mark.parametrize("model", SEARCHERS)
@pytest.mark.parametrize("weights", [None, "count"])
def test_a_sampled_table_gives_one_model_wherever_it_is(model, weights, tmp_path):
    large = mixed(150_000, seed=2).sort_values("colour", ignore_index=True)
    large.to_parquet(tmp_path / "large.parquet", row_group_size=40_000)
    expected = model().fit(large, "y", sample_weight=weights)
    for table in (partitioned(large), tmp_path / "large.parquet"):
        assert_same_model(expected, model().fit(table, "y", sample_weight=weights), large[:500])


def test_labels_are_paired_by_position_or_refused():
    iris = pf.datasets.iris().sample(frac=1, random_state=1).set_axis([0, 1, 2] * 50)
    lazy = dd.from_pandas(iris, 3, sort=False)
    X, expected = lazy.drop(columns="Species").persist(), pf.OneRClassifier().fit(iris, "Species")
    for y in (lazy.Species.persist(), iris.Species):
        assert_same_model(expected, pf.OneRClassifier().fit(X, y), iris)
    with pytest.raises(ValueError, match="partitions"):
        pf.OneRClassifier().fit(X, lazy.Species.repartition(npartitions=2))


def test_a_lazy_prediction_keeps_its_model(frame):
    model = pf.PrismClassifier().fit(frame, "y")
    lazy, expected = model.predict(partitioned(frame)), model.predict(frame)
    model.fit(frame, "flag")
    assert lazy.compute().tolist() == expected.tolist()


def test_mined_rules_equal_those_in_memory(frame):
    lazy, eager = (
        pf.mine_cars(table, 7, 0.004, 0.6, 5).to_frame() for table in (partitioned(frame), frame)
    )
    assert eager.conditions.max() == 4
    pd.testing.assert_frame_equal(lazy, eager)


def test_a_dask_series_as_the_target(frame):
    lazy = partitioned(frame)
    assert_same_model(
        pf.OneRClassifier().fit(lazy.drop(columns="y"), lazy.y),
        pf.OneRClassifier().fit(frame, "y"),
        frame,
    )


@pytest.mark.parametrize("model", MODELS)
def test_predictions_are_lazy(frame, model):
    fitted, lazy = model().fit(mixed(), "y"), partitioned(frame)
    assert isinstance(fitted.predict(lazy), dd.Series)
    assert fitted.predict(lazy).compute().tolist() == fitted.predict(frame).tolist()
    np.testing.assert_array_equal(fitted.predict_proba(lazy).compute(), fitted.predict_proba(frame))


@pytest.mark.parametrize("backward", [False, True])
def test_knn_spreads_its_candidates(frame, client, backward):
    small = frame[::10]
    with get_task_stream(client) as tasks:
        spread = pf.knn_var(small, target="y", backward=backward, client=client)
    assert len({task["worker"] for task in tasks.data if "score_share" in str(task["key"])}) == 2
    assert_same_model(spread, pf.knn_var(small, target="y", backward=backward), small)


@pytest.mark.parametrize(
    "fit",
    [
        lambda table: str(pf.OneRClassifier().fit(table, "y")),
        lambda table: str(pf.mine_cars(table, 7, 0.05)),
        *(lambda table, model=model: str(model().fit(table, "y")) for model in SEARCHERS),
    ],
    ids=["OneR", "mining", "list", "tree", "rcar"],
)
def test_a_worker_killed_in_mid_fit(frame, tmp_path, fit):
    def read(part):
        """Ends its process when the second pass reaches the partition of one row."""
        if len(part) == 1:
            with open(tmp_path / "reads", "a") as reads:
                reads.write("x")
            if (tmp_path / "reads").read_text() == "xx":
                os._exit(1)
        return part

    # A cluster of its own, since Dask does not always replace a worker that dies twice in a row.
    with two_workers():
        assert fit(partitioned(frame, read)) == fit(frame)
    assert (tmp_path / "reads").read_text().startswith("xxx")
