"""bsim against itself on one MovieLens 1M fold: measures, the beta grid, threads, a bare loop."""

import numpy as np
from common import KS, movielens_fold, seconds
from numba import njit

import bsim
from bsim.engine.layout import Layout


@njit(nogil=True)
def bare_walk(
    start: np.ndarray, item: np.ndarray, item_start: np.ndarray, rater: np.ndarray
) -> float:
    """Do one addition for each co-rating: the limit for any exact method that visits them."""
    sums = np.zeros(len(start))
    for user in range(len(start) - 1):
        for own in item[start[user] : start[user + 1]]:
            for entry in range(np.uint64(item_start[own]), np.uint64(item_start[own + 1])):
                sums[rater[entry]] += 1.0
    return sums.sum()


@bsim.measure
def one_line(pair: bsim.measures.Pair) -> float:
    """Return what a user's simplest measure would."""
    return 1 / (1 + np.abs(pair.a - pair.b).mean())


def fold_time(measures: object, threads: int = 2) -> float:
    """Time one evaluation."""
    return seconds(lambda: bsim.evaluate(train, measures, KS, test=test, threads=threads), 1)


def in_bs_runs(measures: object) -> float:
    """Time some measures in turns with BS, so that a drift in speed falls on both."""
    theirs, of_bs = np.min([[fold_time(measures), fold_time("bs")] for _ in range(3)], axis=0)
    return theirs / of_bs


if __name__ == "__main__":
    train, test = movielens_fold()
    two, one = np.min([[fold_time("bs", threads) for threads in (2, 1)] for _ in range(6)], axis=0)
    print(f"BS: {two:.2f} s on two threads, {one:.2f} s on one ({one / two:.2f} x)")

    layout = Layout(train.matrix)
    arrays = train.matrix.user_start, train.matrix.item, layout.item_start, layout.user_by_item
    bare = seconds(lambda: bare_walk(*arrays))
    per_co_rating = 1e9 / train.co_ratings
    print(f"A co-rating: {one * per_co_rating:.2f} ns; bare loop {bare * per_co_rating:.2f} ns")

    print(f"beta grid: {in_bs_runs(bsim.beta_grid()):.1f} x BS", flush=True)
    print(f"one line of NumPy: {in_bs_runs([one_line]):.1f} x BS", flush=True)
    for name in bsim.MEASURES:
        if name not in bsim.measures.CATALOGUE:
            print(f"{name}: {in_bs_runs([name]):.2f} x BS", flush=True)
