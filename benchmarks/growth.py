"""Time and memory for one fold of BS, on generated ratings at 1 and 10 times the size."""

import tempfile
from pathlib import Path

import pandas as pd
from common import KS, isolated, long_tailed, seconds

import bsim

SIZES = [(1_000_000, 100_000, 20_000), (10_000_000, 1_000_000, 200_000)]


def one_fold(path: Path) -> tuple[int, int, float]:
    bsim.evaluate(long_tailed(2000, 100, 100), "bs")  # loads the kernels
    ratings = bsim.read_ratings(path if path.suffix == ".csv" else pd.read_pickle(path))
    train, test = ratings.split()
    return len(ratings), train.co_ratings, seconds(lambda: bsim.evaluate(train, "bs", KS, test=test), 1)


if __name__ == "__main__":
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            frame = long_tailed(*size)
            frame.to_csv(text := Path(folder, "ratings.csv"), index=False)
            frame.to_pickle(binary := Path(folder, "ratings.pickle"))
            (count, co_ratings, taken), peak = isolated(one_fold, binary)
            _, from_text = isolated(one_fold, text)
        print(
            f"{count:,} ratings by {size[1]:,} users: {co_ratings:,} co-ratings, {taken:.1f} s, "
            f"{1e9 * taken / co_ratings:.1f} ns each; peak {peak:.0f} MB from a DataFrame, {from_text:.0f} MB from CSV"
        )
