"""Dask on separate processes, on loopback."""

import os
import threading
import time
from unittest import mock

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from helpers import posix_only, random_ratings
from internals import force

import bsim


@pytest.fixture(scope="module")
def client():
    size = {"n_workers": 2, "threads_per_worker": 1}
    place = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(silence_logs=50, **size, **place) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def small_blocks(monkeypatch):
    force(monkeypatch, "block cost", 1)


def test_a_cluster_gives_the_single_machine_result(client, small_blocks):
    by_sums = bsim.Custom(lambda pair: abs(pair.a - pair.b), lambda sums, n: n / (1 + sums[0]))
    plain = bsim.measure(lambda pair, power=1.0: 1 / (1 + np.abs(pair.a - pair.b).mean() ** power))
    methods = [*bsim.beta_grid()[::9], "pcc", by_sums, plain(power=2), bsim.KNN(by="item")]
    methods += ["blend", "factors"]
    ratings = random_ratings(0, 150, 60, 3000)
    alone = bsim.evaluate(ratings, methods, folds=2).summary()
    for given in client, client.scheduler.address:
        on_cluster = bsim.evaluate(ratings, methods, folds=2, client=given).summary()
        pd.testing.assert_frame_equal(alone, on_cluster, check_exact=True)


def test_a_comparison_runs_there_too(client):
    options = {"extra": {"Factors": "factors"}, "folds": 2, "rivals": ["PCC"], "by": "both"}
    on_cluster = bsim.compare(random_ratings(), client=client, **options)
    assert on_cluster.scores.equals(bsim.compare(random_ratings(), **options).scores)


def test_tasks_do_not_carry_the_ratings(client):
    ratings = random_ratings(0, 100, 60, 3000)
    with mock.patch.object(client, "submit", wraps=client.submit) as submit:
        bsim.evaluate(ratings, ["bs", "cos"], client=client)
    sizes = [len(cloudpickle.dumps(call.args)) for call in submit.call_args_list]
    assert len(sizes) == 10
    assert max(sizes) < 500 < len(cloudpickle.dumps(ratings)) / 20


def plugins_of_bsim(client):
    return [name for name in client.cluster.scheduler.worker_plugins if name.startswith("bsim")]


def test_workers_of_another_version_are_refused_before_anything_is_sent(client):
    def set_version(version):
        import bsim

        bsim.__version__ = version

    client.run(set_version, "0.0.1")
    try:
        with pytest.raises(bsim.InputError, match=r"0\.0\.1 on the worker"):
            bsim.evaluate(random_ratings(), "pcc", client=client)
    finally:
        client.run(set_version, bsim.__version__)
    assert plugins_of_bsim(client) == []


def test_a_job_that_the_workers_cannot_open_leaves_no_plugin_behind(client):
    class Unopenable:
        def __reduce__(self):
            return int, ("no number",)

    model = bsim.KNN()
    model.extra = Unopenable()
    with pytest.raises(Exception, match="no number"):
        bsim.evaluate(random_ratings(), model, client=client)
    assert plugins_of_bsim(client) == []


@posix_only
def test_a_worker_killed_midway_changes_nothing(client, small_blocks):
    ratings = random_ratings(1, 300, 100, 12_000)
    victim = min(client.run(os.getpid).values())

    def kill_once_under_way():
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            states = [task.state for task in list(client.cluster.scheduler.tasks.values())]
            if "memory" in states and "processing" in states:
                os.kill(victim, 9)
                return
            time.sleep(0.005)

    killer = threading.Thread(target=kill_once_under_way)
    killer.start()
    on_cluster = bsim.evaluate(ratings, client=client).summary()
    killer.join()
    assert victim not in client.run(os.getpid).values()
    pd.testing.assert_frame_equal(bsim.evaluate(ratings).summary(), on_cluster, check_exact=True)
