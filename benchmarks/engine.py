"""bsim against itself on one MovieLens 1M fold: measures, the beta grid, threads, the bare loop, start-up."""

import os
import subprocess
import sys
import tempfile
from typing import Any

import numpy as np
from common import KS, movielens_fold, seconds
from numba import njit

import bsim
from bsim.engine.layout import Layout


@njit(nogil=True)
def bare_walk(user_start: np.ndarray, item: np.ndarray, item_start: np.ndarray, rater: np.ndarray) -> float:
    """One addition for each co-rating, and nothing else: the limit for any exact method that visits them."""
    sums = np.zeros(len(user_start))
    for user in range(len(user_start) - 1):
        for own in item[user_start[user] : user_start[user + 1]]:
            for at in range(np.uint64(item_start[own]), np.uint64(item_start[own + 1])):
                sums[rater[at]] += 1.0
    return sums.sum()


def command(*words: str, **environment: str) -> float:
    line = [sys.executable, *words]
    return seconds(lambda: subprocess.run(line, env=os.environ | environment, check=True, capture_output=True), 1)


if __name__ == "__main__":
    train, test = movielens_fold()

    def run(measures: Any, k: Any = KS, threads: int = 2, repeats: int = 5) -> float:
        return seconds(lambda: bsim.evaluate(train, measures, k, test=test, threads=threads), repeats)

    def in_bs_runs(measures: Any, k: Any = KS) -> float:
        """The two take turns, so that a drift in the machine's speed falls on both."""
        turns = np.array([[run(measures, k, repeats=1), run("bs", k, repeats=1)] for _ in range(5)])
        return turns[:, 0].min() / turns[:, 1].min()

    two, one, layout = run("bs"), run("bs", threads=1), Layout(train)
    bare = seconds(lambda: bare_walk(layout.user_start, train.item, layout.item_start, layout.user_by_item))
    each = 1e9 / train.co_ratings
    print(f"BS: {two:.2f} s on two threads, {one:.2f} s on one ({one / two:.2f} x)")
    print(f"{train.co_ratings:,} co-ratings: {one * each:.2f} ns each on one thread; bare loop {bare * each:.2f} ns")
    for name, measure in (bsim.MEASURES | {"bs, all factors": bsim.Bayesian(0.2, 0.2)}).items():
        print(f"{name}: {in_bs_runs([measure]):.2f} x BS", flush=True)
    for name, k in {"K = 10": [10], "ten K": KS}.items():
        print(f"beta grid, {name}: {in_bs_runs(bsim.beta_grid(), k):.1f} x BS", flush=True)

    with tempfile.TemporaryDirectory() as cache:
        script = "import bsim; bsim.evaluate(bsim.load_dataset('sample'), 'bs')"
        cold, warm = (command("-c", script, NUMBA_CACHE_DIR=cache) for _ in range(2))
    print(f"BS on the sample in a new process: {cold:.1f} s the first time, then {warm:.1f} s")
    print(f"bsim --help: {command('-m', 'bsim', '--help'):.2f} s")
