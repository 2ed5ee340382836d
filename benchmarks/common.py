"""Timing, and the data that the benchmarks share."""

import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

os.environ["TQDM_DISABLE"] = "1"

import bsim
from bsim.paths import STORED_RESULTS

FULL = ("filmtrust", "ml-100k", "ml-1m", "epinions", "bookcrossing")
KS = range(5, 55, 5)


def movielens_fold() -> tuple[bsim.Ratings, bsim.Ratings]:
    return bsim.load_dataset("ml-1m").split()


def seconds(work: Callable[[], Any], repeats: int = 5) -> float:
    """The median time. With several repeats, one more run before them loads the kernels."""
    times = []
    for _ in range(repeats + (repeats > 1)):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return median(times[-repeats:])


def coordinate_search(loss: Callable[[dict], float], start: dict, search: dict[str, list], passes: int = 1) -> dict:
    """Goes through the settings, keeping each change that lowers the loss."""
    best, known = start, cache(lambda settings: loss(dict(settings)))
    for name in [*search] * passes:
        tried = [best, *(best | {name: value} for value in [start[name], *search[name]])]
        best = min(tried, key=lambda settings: known(tuple(settings.items())))
    return best


def store(table: str, rows: pd.DataFrame) -> None:
    """Replace these data sets' rows in a stored table."""
    print(rows.to_string(index=False), flush=True)
    if (path := STORED_RESULTS / f"{table}.csv").exists():
        rows = pd.concat([(old := pd.read_csv(path))[~old["dataset"].isin(rows["dataset"])], rows])
    rows.sort_values("dataset", key=lambda names: names.map([*FULL, "sample"].index), kind="stable").to_csv(
        path, index=False, float_format="%.6g"
    )


def isolated(function: Callable[..., Any], *args: Any) -> tuple[Any, float]:
    """The result from a new process, and that process's peak memory in MB (Linux)."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *args).result()


def _with_peak(function: Callable[..., Any], *args: Any) -> tuple[Any, float]:
    result = function(*args)
    # ru_maxrss would count the parent's memory at the fork.
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return result, int(status["VmHWM"].split()[0]) / 1024


def long_tailed(ratings: int, users: int, items: int, seed: int = 0) -> pd.DataFrame:
    """Distinct pairs, with log-normal user activity and item popularity that falls as 1 / (rank + 100)."""
    rng = np.random.default_rng(seed)
    activity, popularity = rng.lognormal(size=users), 1 / (np.arange(items) + 100.0)
    extra = rng.choice(users, int(1.1 * ratings) - users, p=activity / activity.sum())
    user = np.append(np.arange(users), extra)
    item = rng.choice(items, len(user), p=popularity / popularity.sum())
    frame = pd.DataFrame({"user": user, "item": item}, dtype=np.int32).drop_duplicates().head(ratings)
    taste = rng.normal(0, 0.5, users)[frame["user"]] + rng.normal(0, 0.5, items)[frame["item"]]
    return frame.assign(rating=np.rint(rng.normal(3.5 + taste, 0.8)).clip(1, 5).astype(np.int8))
