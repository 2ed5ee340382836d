"""bsim against itself on one MovieLens 1M fold: measures, the beta grid, threads, the bare loop."""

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


@bsim.measure
def one_line(pair: bsim.measures.Pair) -> float:
    return 1 / (1 + np.abs(pair.a - pair.b).mean())


if __name__ == "__main__":
    train, test = movielens_fold()

    def run(measures: Any, k: Any = KS, threads: int = 2, repeats: int = 5) -> float:
        return seconds(lambda: bsim.evaluate(train, measures, k, test=test, threads=threads), repeats)

    def in_bs_runs(measures: Any, k: Any = KS) -> float:
        """The two take turns, so that a drift in the machine's speed falls on both."""
        turns = np.array([[run(measures, k, repeats=1), run("bs", k, repeats=1)] for _ in range(3)])
        return turns[:, 0].min() / turns[:, 1].min()

    two, one = np.min([[run("bs", threads=threads, repeats=1) for threads in (2, 1)] for _ in range(6)], axis=0)
    layout, each = Layout(train), 1e9 / train.co_ratings
    bare = seconds(lambda: bare_walk(train.user_start, train.item, layout.item_start, layout.user_by_item))
    print(f"BS: {two:.2f} s on two threads, {one:.2f} s on one ({one / two:.2f} x)")
    print(f"{train.co_ratings:,} co-ratings: {one * each:.2f} ns each on one thread; bare loop {bare * each:.2f} ns")
    print(f"beta grid: {in_bs_runs(bsim.beta_grid()):.1f} x BS", flush=True)
    built_in = {name: measure for name, measure in bsim.MEASURES.items() if name not in bsim.measures.CATALOGUE}
    for name, measure in ({"one line of NumPy": one_line} | built_in).items():
        print(f"{name}: {in_bs_runs([measure]):.2f} x BS", flush=True)
