"""One fold of BS on generated ratings in a CSV: python benchmarks/growth.py [RATINGS USERS ITEMS]

The default has MovieLens 25M's counts.
"""

import sys
import tempfile
import time
from pathlib import Path

from common import KS, isolated, long_tailed, seconds

import bsim


def one_fold(path: Path) -> str:
    """Read the file, evaluate one fold, and describe the times."""
    began = time.perf_counter()
    ratings = bsim.read_ratings(path)
    reading = time.perf_counter() - began
    train, test = ratings.split()
    few_train, few_test = train.take(train.user < 100), test.take(test.user < 100)
    bsim.evaluate(few_train, "bs", test=few_test)  # compiles the kernels
    taken = seconds(lambda: bsim.evaluate(train, "bs", KS, test=test), 1)
    return (
        f"{ratings}: read in {reading:.0f} s; {train.co_ratings:,} co-ratings in {taken:.0f} s, "
        f"{1e9 * taken / train.co_ratings:.1f} ns each"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "ratings.csv")
        long_tailed(*map(int, sys.argv[1:] or [25_000_095, 162_541, 59_047])).to_csv(
            file, index=False
        )
        print("{}; peak {:.0f} MB".format(*isolated(one_fold, file)))
