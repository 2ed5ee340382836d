"""One fold of BS on generated ratings, read from CSV: python benchmarks/growth.py [RATINGS USERS ITEMS]

The default has MovieLens 25M's counts.
"""

import sys
import tempfile
from pathlib import Path

from common import KS, isolated, long_tailed, seconds

import bsim


def one_fold(path: Path) -> str:
    read: list[bsim.Ratings] = []
    reading = seconds(lambda: read.append(bsim.read_ratings(path)), 1)
    train, test = read[0].split()
    bsim.evaluate(train.take(train.user < 100), "bs", test=test.take(test.user < 100))  # compiles the kernels
    taken = seconds(lambda: bsim.evaluate(train, "bs", KS, test=test), 1)
    return (
        f"{read[0]}: read in {reading:.0f} s; {train.co_ratings:,} co-ratings in {taken:.0f} s, "
        f"{1e9 * taken / train.co_ratings:.1f} ns each"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        size = map(int, sys.argv[1:] or [25_000_095, 162_541, 59_047])
        long_tailed(*size).to_csv(path := Path(folder, "ratings.csv"), index=False)
        print("{}; peak {:.0f} MB".format(*isolated(one_fold, path)))
