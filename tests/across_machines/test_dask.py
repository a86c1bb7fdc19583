"""Fits on real workers, against the single-machine model."""

import contextlib
import itertools
import logging
import os
import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from distributed import Client, LocalCluster, Scheduler, SpecCluster, Worker, get_worker, wait
from distributed.security import Security
from reference.fits import assert_same_model, awkward_frame
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import fastmargin
from fastmargin.dask import (
    DaskFastMarginClassifier,
    DaskFastMarginRanker,
    DaskFastMarginRegressor,
    DaskFastMarginSurvival,
)
from fastmargin.dask._cluster import WorkerCluster

X, TARGETS = awkward_frame(2000)
NUMBERS, VALUES = X[["x", "gaps", "late"]].to_numpy(), TARGETS["value"].to_numpy()
GRADES = TARGETS["count"].clip(0, 4).to_numpy()
CUTS = [0, 0, 700, 703, 703, 1100, 1900, 2000]
NO_DASHBOARD = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
SMALL = {"n_estimators": 4, "max_leaf_nodes": 8, "n_jobs": 1}


@contextlib.contextmanager
def local_client(n_workers, **options):
    cluster = LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs=NO_DASHBOARD,
        silence_logs=logging.CRITICAL,
        **options,
    )
    with cluster, Client(cluster) as client:
        client.wait_for_workers(n_workers)
        yield client


@pytest.fixture(scope="module")
def client():
    with local_client(3) as shared:
        yield shared


def spread(client, data, cuts=CUTS, n_workers=3):
    """Uneven partitions, dealt to the workers in turn."""
    workers = itertools.cycle(sorted(client.nthreads())[:n_workers])
    blocks = [getattr(data, "iloc", data)[a:b] for a, b in itertools.pairwise(cuts)]
    futures = [client.scatter([b], workers=[next(workers)], hash=False)[0] for b in blocks]
    if hasattr(data, "iloc"):
        return dd.from_delayed(futures, meta=data.iloc[:0])
    parts = [da.from_delayed(f, b.shape, b.dtype) for f, b in zip(futures, blocks, strict=True)]
    return da.concatenate(parts)


def local_fit(model, *arguments, **keywords):
    return clone(model).to_local().fit(*arguments, **keywords)


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_idle(client):
    def busy(dask_worker):
        return len(dask_worker.active_threads)

    return not any(client.run(busy).values())


def check_frames(client):
    model = DaskFastMarginClassifier(
        **SMALL, subsample=0.8, class_weight="balanced", early_stopping=True, random_state=1
    )
    frame, targets = (spread(client, data) for data in (X, TARGETS))
    model.fit(frame, targets["many"], targets["weight"])
    expected = local_fit(model, X, TARGETS["many"], TARGETS["weight"])
    assert_same_model(model, expected)
    assert list(model.feature_names_in_) == list(X)
    for method in (
        "predict",
        "predict_proba",
        "predict_log_proba",
        "decision_function",
        "apply",
        "contributions",
        "interactions",
    ):
        lazy = getattr(model, method)(frame)
        assert lazy.numblocks[0] == frame.npartitions
        np.testing.assert_array_equal(lazy.compute(), getattr(expected, method)(X), strict=True)
    assert model.score(frame, targets["many"]) == expected.score(X, TARGETS["many"])


def check_arrays(client):
    model = DaskFastMarginRegressor(**SMALL, loss="quantile", quantile=[0.2, 0.7])
    array, offset = spread(client, NUMBERS), TARGETS["offset"].to_numpy()
    model.fit(array, da.from_array(VALUES, chunks=450), 2.0, offset=offset)
    expected = local_fit(model, NUMBERS, VALUES, 2.0, offset=offset)
    assert_same_model(model, expected)
    lazy = model.predict(array, offset=offset, n_iter=2)
    assert lazy.chunks == (array.chunks[0], (2,))
    np.testing.assert_array_equal(lazy, expected.predict(NUMBERS, offset=offset, n_iter=2))


def test_several_labels(client):
    labels, model = TARGETS[["value", "count"]] > 2, DaskFastMarginClassifier(**SMALL)
    frame, lazy_labels = spread(client, X), spread(client, labels)
    expected = local_fit(model.fit(frame, lazy_labels), X, labels)
    assert_same_model(model, expected)
    np.testing.assert_array_equal(model.predict(frame).compute(), expected.predict(X), strict=True)
    assert model.score(frame, lazy_labels) == expected.score(X, labels)


def test_stopping_on_auc(client):
    model = DaskFastMarginClassifier(**SMALL, metric="auc", early_stopping=True, random_state=0)
    model.fit(spread(client, NUMBERS), VALUES > 2)
    assert_same_model(model, local_fit(model, NUMBERS, VALUES > 2))


@pytest.mark.parametrize("order", ["sorted", "shuffled"])
def test_queries_that_span_workers(client, order):
    rows = np.arange(2000) if order == "sorted" else np.random.default_rng(0).permutation(2000)
    queries, positions = pd.Series([f"query {row // 23}" for row in rows]), rows % 5
    held = {"y_val": GRADES[:300], "groups_val": [(row // 40, "a") for row in rows[:300]]}
    model, frame = DaskFastMarginRanker(**SMALL, sampled_pairs=2, random_state=0), spread(client, X)
    lazy = {"groups": spread(client, queries, [0, 900, 2000]), "positions": positions}
    X_val = spread(client, X[:300], [0, 0, 110, 300])
    model.fit(frame, GRADES, TARGETS["weight"], **lazy, X_val=X_val, **held)
    given = {"groups": queries, "positions": positions, "X_val": X[:300], **held}
    expected = local_fit(model, X, GRADES, TARGETS["weight"], **given)
    assert_same_model(model, expected)
    np.testing.assert_array_equal(model.position_bias_, expected.position_bias_)
    np.testing.assert_array_equal(model.predict(frame).compute(), expected.predict(X))
    score = model.score(frame, GRADES, groups=lazy["groups"])
    assert score == expected.score(X, GRADES, groups=queries)


def test_censored_times(client):
    y = {"event": TARGETS["offset"] > 0, "time": np.exp(VALUES)}
    array, lazy_y = spread(client, NUMBERS), spread(client, pd.DataFrame(y))
    for loss, given in {"cox": y, "aft": lazy_y}.items():
        model = DaskFastMarginSurvival(**SMALL, loss=loss).fit(array, given)
        assert_same_model(model, expected := local_fit(model, NUMBERS, y))
        np.testing.assert_array_equal(model.predict(array).compute(), expected.predict(NUMBERS))
        assert model.score(array, lazy_y) == expected.score(NUMBERS, y)


def test_rows_stay_on_their_workers(client):
    array = spread(client, NUMBERS).persist()
    wait(array)
    before = client.who_has(client.futures_of(array))

    def report_rows(y, scores):
        get_worker().log_event("rows", len(y))
        return scores - y, np.ones(len(y))

    DaskFastMarginRegressor(loss=report_rows, n_estimators=1).fit(array, VALUES)
    assert client.who_has(client.futures_of(array)) == before
    until(lambda: len(client.get_events("rows")) == 3)
    assert sorted(n_rows for _, n_rows in client.get_events("rows")) == [100, 803, 1097]


def test_unknown_chunk_sizes_and_column_chunks(client):
    array, y = da.from_array(NUMBERS, chunks=(300, 2)), da.from_array(VALUES, chunks=300)
    model = DaskFastMarginRegressor(**SMALL).fit(array[y > 1], y[y > 1])
    kept = VALUES > 1
    expected = local_fit(model, NUMBERS[kept], VALUES[kept])
    assert_same_model(model, expected)
    np.testing.assert_array_equal(
        model.predict(array[y > 1], offset=y[y > 1]).compute(),
        expected.predict(NUMBERS[kept], offset=VALUES[kept]),
    )


def test_partitions_with_categories_of_their_own(client):
    table = X[["x", "word"]].assign(shade=X["shade"].astype(str), y=TARGETS["many"])
    frame = dd.from_pandas(table, npartitions=7).astype({"shade": "category", "y": "category"})
    model = DaskFastMarginClassifier(**SMALL).fit(frame.drop(columns="y"), frame["y"])
    expected = local_fit(model, table.drop(columns="y"), table["y"])
    assert_same_model(model, expected)
    predicted = model.predict_proba(frame.drop(columns="y")).compute()
    np.testing.assert_array_equal(predicted, expected.predict_proba(table.drop(columns="y")))


def test_sparse_blocks(client):
    dense = np.nan_to_num(NUMBERS).clip(0)
    array = da.from_array(dense, chunks=(600, -1)).map_blocks(scipy.sparse.csr_matrix)
    model = DaskFastMarginRegressor(**SMALL).fit(array, VALUES)
    expected = local_fit(model, scipy.sparse.csr_matrix(dense), VALUES)
    assert_same_model(model, expected)
    np.testing.assert_array_equal(model.predict(array), expected.predict(dense))


def test_validation_rows_on_other_workers(client):
    X_val, val = awkward_frame(300, seed=1)
    model = DaskFastMarginRegressor(n_estimators=40, learning_rate=0.9, n_iter_no_change=2)
    model.fit(
        spread(client, X, n_workers=2),
        TARGETS["value"],
        X_val=spread(client, X_val, [0, 0, 100, 300]),
        y_val=spread(client, val["value"], [0, 300]),
    )
    assert model.n_iter_ < 40
    assert_same_model(model, local_fit(model, X, VALUES, X_val=X_val, y_val=val["value"]))


def test_one_callback_stops_every_worker_and_a_warm_start_goes_on(client):
    first, array = min(client.nthreads()), spread(client, NUMBERS)

    def stop(progress):
        assert get_worker().address == first
        return progress.n_iter == 2

    model = DaskFastMarginRegressor(**SMALL, warm_start=True).fit(array, VALUES, callbacks=[stop])
    expected = local_fit(model, NUMBERS, VALUES, callbacks=[lambda now: now.n_iter == 2])
    assert_same_model(model, expected)
    assert_same_model(model.fit(array, VALUES), expected.fit(NUMBERS, VALUES))


def test_the_model_leaves_the_cluster(client, tmp_path):
    array, labels = spread(client, NUMBERS), TARGETS["binary"]
    model = DaskFastMarginClassifier(n_estimators=3).fit(array, labels)
    assert model.get_params() == DaskFastMarginClassifier(n_estimators=3).get_params()
    model.save(tmp_path / "model")
    expected = local_fit(model, NUMBERS, labels)
    for local in (model.to_local(), fastmargin.load(tmp_path / "model")):
        assert type(local) is fastmargin.FastMarginClassifier
        assert_same_model(local, expected)
    restored = pickle.loads(pickle.dumps(model))
    assert type(restored) is DaskFastMarginClassifier
    np.testing.assert_array_equal(restored.predict(NUMBERS), expected.predict(NUMBERS), strict=True)
    for method in ("staged_predict", "staged_predict_proba", "staged_decision_function"):
        stages = list(getattr(expected, method)(NUMBERS))
        np.testing.assert_array_equal(da.compute(*getattr(model, method)(array)), stages)
        np.testing.assert_array_equal(list(getattr(model, method)(NUMBERS)), stages)


def test_prediction_is_lazy_but_checks_columns_at_once(client):
    model, array = DaskFastMarginRegressor(**SMALL), spread(client, NUMBERS)
    with pytest.raises(NotFittedError):
        model.predict(array)
    model.fit(array, VALUES)
    lazy = model.predict(array.map_blocks(lambda block: 1 // 0, meta=NUMBERS[:0]))
    with pytest.raises(ZeroDivisionError):
        lazy.compute()
    with pytest.raises(ValueError, match="X has 2 features"):
        model.predict(array[:, :2])
    with pytest.raises(ValueError, match="same 5 partitions"):
        model.predict(array, offset=VALUES[:5])


def test_bad_input_on_one_worker_raises_its_own_error(client):
    array = spread(client, NUMBERS)
    model = DaskFastMarginRegressor(**SMALL).fit(array, VALUES)
    for row in (0, 701, 1999):
        with pytest.raises(ValueError, match=r"(?s)Input y contains NaN.*On the Dask worker"):
            model.fit(array, np.where(np.arange(2000) == row, np.nan, VALUES))
    assert_same_model(model, local_fit(model, NUMBERS, VALUES))
    until(lambda: is_idle(client))


def test_bad_arguments(client):
    model, array = DaskFastMarginRegressor(**SMALL), spread(client, NUMBERS)
    with pytest.raises(TypeError, match="X must be a Dask array or frame"):
        model.fit(NUMBERS, VALUES)
    with pytest.raises(ValueError, match="2D"):
        model.fit(array[:, 0], VALUES)
    with pytest.raises(ValueError, match="y has 1999 rows, but X has 2000"):
        model.fit(array, da.from_array(VALUES[1:]))
    with pytest.raises(ValueError, match="X has 0 rows"):
        model.fit(array[:0], VALUES[:0])
    with pytest.raises(ValueError, match="requires y"):
        model.fit(array, None)
    with pytest.raises(ZeroDivisionError):
        model.fit(array.map_blocks(lambda block: 1 // 0, meta=NUMBERS[:0]), VALUES)
    with pytest.raises(ValueError, match="learning_rate"):
        DaskFastMarginRegressor(learning_rate=0).fit(array, VALUES)
    with pytest.raises(ValueError, match="linear_leaves cannot be fitted across machines"):
        DaskFastMarginRegressor(linear_leaves=True).fit(array, VALUES)
    with pytest.raises(ValueError, match="refit_leaves needs data in memory"):
        model.refit_leaves(array, VALUES)
    with pytest.raises(ValueError, match="A ranker needs groups"):
        DaskFastMarginRanker().fit(array, GRADES)
    with pytest.raises(ValueError, match="groups contains NaN"):
        DaskFastMarginRanker().fit(array, GRADES, groups=np.r_[np.zeros(1999), np.nan])
    with pytest.raises(TypeError, match="X must be a Dask array or frame"):
        model.fit(fastmargin.Dataset(NUMBERS, VALUES))
    with pytest.warns(UserWarning, match="drop_rate has no effect"):
        DaskFastMarginRegressor(**SMALL, drop_rate=0.5).fit(array, VALUES)
    with pytest.warns(UserWarning, match="tol has no effect"):
        model.set_params(tol=0.1).fit(array, VALUES)
    assert model.score(fastmargin.Dataset(NUMBERS, VALUES)) == model.score(array, VALUES)


def test_fits_at_once_do_not_deadlock(client):
    array = spread(client, NUMBERS)
    models = [DaskFastMarginRegressor(**SMALL, subsample=0.5, random_state=k) for k in range(4)]
    with ThreadPoolExecutor(4) as pool:
        for model in pool.map(lambda model: model.fit(array, VALUES), models):
            assert_same_model(model, local_fit(model, NUMBERS, VALUES))


def test_a_task_may_fit(client):
    def fit(X, y):
        return DaskFastMarginRegressor(**SMALL).fit(da.from_array(X, chunks=(200, -1)) + 0, y)

    model = client.submit(fit, NUMBERS, VALUES).result()
    assert_same_model(model, local_fit(model, NUMBERS, VALUES))


def check_large_messages(client, n_workers):
    def exchange(rank):
        with WorkerCluster(get_worker(), "large", rank, n_workers) as cluster:
            total = cluster.sum(np.arange(2**21) * (rank + 1))
            sizes = sorted(map(len, cluster.gather(bytes(2**22 * rank))))
        return np.array_equal(total, np.arange(2**21) * sum(range(n_workers + 1))), sizes

    tasks = [client.submit(exchange, k, workers=[w]) for k, w in enumerate(client.nthreads())]
    assert client.gather(tasks) == [(True, [0, 2**22, 2**23][:n_workers])] * n_workers


def test_messages_larger_than_a_socket_holds(client):
    check_large_messages(client, 3)


@pytest.mark.parametrize("n_workers", [1, 3])
def test_an_interrupted_fit_frees_the_workers(client, monkeypatch, n_workers):
    def interrupt(watch, tasks):
        until(lambda: client.get_events(f"began {n_workers}"))
        raise KeyboardInterrupt

    def announce(progress):
        if progress.n_iter == 1:
            get_worker().log_event(f"began {n_workers}", True)

    monkeypatch.setattr("fastmargin.dask._watching.Watch.outcome", interrupt)
    array = spread(client, NUMBERS, n_workers=n_workers)
    with pytest.raises(KeyboardInterrupt):
        DaskFastMarginRegressor(n_estimators=10**9).fit(array, VALUES, callbacks=[announce])
    until(lambda: is_idle(client))


@pytest.mark.parametrize("recomputable", [False, True])
def test_a_dead_worker_gives_an_error_and_the_next_fit_works(client, recomputable):
    array = (
        da.from_array(NUMBERS, chunks=(100, -1)) + 0 if recomputable else spread(client, NUMBERS)
    )
    model, before = DaskFastMarginRegressor(**SMALL), set(client.nthreads())
    with pytest.raises(RuntimeError, match=r"worker .*died"):
        model.fit(array, VALUES, callbacks=[lambda now: now.n_iter == 2 and os._exit(1)])
    assert not hasattr(model, "n_iter_")
    until(lambda: len(now := set(client.nthreads())) == 3 and now != before)  # Dask restarts it
    until(lambda: is_idle(client))
    model.fit(spread(client, NUMBERS), pd.Series(VALUES))
    assert_same_model(model, local_fit(model, NUMBERS, VALUES))


@pytest.mark.parametrize("n_workers", [3, 2, 1])
def test_any_number_of_workers_gives_the_local_model(client, n_workers):
    # Rescaling one cluster instead would race with the restarts of killed workers.
    with contextlib.nullcontext(client) if n_workers == 3 else local_client(n_workers) as sized:
        check_frames(sized)
        check_arrays(sized)


def test_workers_that_speak_tls():
    pytest.importorskip("cryptography")
    options = {"security": Security.temporary(), "protocol": "tls://", "processes": False}
    with local_client(2, **options) as client:
        array, model = spread(client, NUMBERS, n_workers=2), DaskFastMarginRegressor(**SMALL)
        assert_same_model(model.fit(array, VALUES), local_fit(model, NUMBERS, VALUES))
        check_large_messages(client, 2)


def test_workers_in_the_clients_process(monkeypatch):
    monkeypatch.setattr("distributed.utils._get_ip", lambda *_, **__: "127.0.0.1")
    options = NO_DASHBOARD | {"protocol": "inproc://"}
    workers = {k: {"cls": Worker, "options": options | {"nthreads": 1}} for k in range(3)}
    scheduler = {"cls": Scheduler, "options": options}
    with SpecCluster(workers, scheduler) as cluster, Client(cluster) as client:
        check_arrays(client)
