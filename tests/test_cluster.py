"""Dask on separate processes, on loopback."""

import os
import threading
import time

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from helpers import random_ratings

import bsim
from bsim.engine import workers


@pytest.fixture(scope="module")
def client():
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with (
        LocalCluster(processes=True, silence_logs=50, **settings) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_a_cluster_gives_the_single_machine_result(client, monkeypatch):
    monkeypatch.setattr(workers, "BLOCK_COST", 1)
    own = bsim.Custom(lambda pair: abs(pair.a - pair.b), lambda sums, n: n / (1 + sums[0]))
    plain = bsim.measure(lambda pair, power=1.0: 1 / (1 + np.abs(pair.a - pair.b).mean() ** power))
    ratings, methods = (
        random_ratings(0, 150, 60, 3000),
        [*bsim.beta_grid()[::9], "pcc", own, plain(power=2), bsim.KNN(by="item"), "blend"],
    )
    alone = bsim.evaluate(ratings, methods, folds=2).summary()
    for given in client, client.scheduler.address:
        on_cluster = bsim.evaluate(ratings, methods, folds=2, client=given).summary()
        pd.testing.assert_frame_equal(alone, on_cluster, check_exact=True)


def test_tasks_do_not_carry_the_ratings(client):
    sizes = []

    class Watched:
        register_plugin, unregister_worker_plugin, cancel = (
            client.register_plugin,
            client.unregister_worker_plugin,
            client.cancel,
        )

        def submit(self, *args, **kwargs):
            sizes.append(len(cloudpickle.dumps(args)))
            return client.submit(*args, **kwargs)

    bsim.evaluate(ratings := random_ratings(0, 100, 60, 3000), ["bs", "cos"], client=Watched())
    assert len(sizes) == 10
    assert max(sizes) < 500 < len(cloudpickle.dumps(ratings)) / 20


def test_a_worker_killed_midway_changes_nothing(client, monkeypatch):
    monkeypatch.setattr(workers, "BLOCK_COST", 1)
    ratings, victim, killed = (
        random_ratings(1, 300, 100, 12_000),
        min(client.run(os.getpid).values()),
        [],
    )

    def kill_once_under_way():
        deadline = time.monotonic() + 60
        while not killed and time.monotonic() < deadline:
            states = [task.state for task in list(client.cluster.scheduler.tasks.values())]
            if "memory" in states and "processing" in states:
                os.kill(victim, 9)
                killed.append(victim)
            time.sleep(0.005)

    (killer := threading.Thread(target=kill_once_under_way)).start()
    on_cluster = bsim.evaluate(ratings, client=client).summary()
    killer.join()
    assert killed
    assert victim not in client.run(os.getpid).values()
    pd.testing.assert_frame_equal(bsim.evaluate(ratings).summary(), on_cluster, check_exact=True)
