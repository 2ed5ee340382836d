"""What the benchmarks share: timing, tuning, stored tables and generated data."""

import multiprocessing
import os
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

os.environ["TQDM_DISABLE"] = "1"

import joblib
import numpy as np
import pandas as pd

import bsim
from bsim.core.paths import STORED_RESULTS

PAPER_SETS = ("filmtrust", "ml-100k", "ml-1m", "epinions", "bookcrossing")
KS = range(5, 55, 5)
LARGE = 300_000  # ratings

Settings = dict[str, Any]
Ladders = Mapping[str, Sequence[Any]]  # each setting's values, in order

# Tuning the rivals takes hours, and their results do not change with bsim's models.
remembered = joblib.Memory(Path(__file__).with_name(".rivals_cache"), verbose=0).cache


def movielens_fold() -> tuple[bsim.Ratings, bsim.Ratings]:
    """Return the first fold of MovieLens 1M."""
    return bsim.load_dataset("ml-1m").split()


def inner_split(train: bsim.Ratings) -> tuple[bsim.Ratings, bsim.Ratings]:
    """Hold out a part of the training ratings, of the size that bsim's models tune on."""
    return train.split(0, 10 if len(train) > LARGE else 5)


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """Return the median time. With several repeats, one more run before them loads the kernels."""
    if repeats > 1:
        work()
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return median(times)


def climb(
    loss: Callable[[Settings], float],
    starts: Sequence[Settings],
    ladders: Ladders,
    once: bool = False,
) -> Settings:
    """From the best start, move one setting at a time along its ladder, until no step helps.

    With `once`, each ladder gets a single turn.
    """
    best = min(starts, key=loss)
    while True:
        before = best
        for name, ladder in ladders.items():
            for step in 1, -1:
                rung = ladder.index(best[name]) + step
                while 0 <= rung < len(ladder) and loss(best | {name: ladder[rung]}) < loss(best):
                    best = best | {name: ladder[rung]}
                    rung += step
        if once or best == before:
            return best


def at_an_edge(settings: Settings, ladders: Ladders) -> str:
    """Name the settings that ended on their ladder's first or last rung."""
    ends = {name: (ladder[0], ladder[-1]) for name, ladder in ladders.items()}
    return " ".join(name for name in ladders if settings[name] in ends[name])


def store(table: str, rows: pd.DataFrame) -> None:
    """Replace these data sets' rows in a stored table."""
    print(rows.to_string(index=False), flush=True)
    path = STORED_RESULTS / f"{table}.csv"
    if path.exists():
        old = pd.read_csv(path)
        rows = pd.concat([old[~old["dataset"].isin(rows["dataset"])], rows])[rows.columns]
    place = {name: number for number, name in enumerate([*PAPER_SETS, "sample"])}
    rows = rows.sort_values("dataset", key=lambda names: names.map(place), kind="stable")
    rows.to_csv(path, index=False, float_format="%.6g")


def isolated(function: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    """Return the result from a new process, and that process's peak memory in MB (Linux)."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def _with_peak(function: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    return function(*arguments), memory_mb("VmHWM")  # ru_maxrss would count the parent's too


def memory_mb(figure: str) -> float:
    """Return this process's present memory for "VmRSS", and its peak for "VmHWM"."""
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[figure].split()[0]) / 1024


def long_tailed(ratings: int, users: int, items: int, seed: int = 0) -> pd.DataFrame:
    """Generate ratings with log-normal user activity, and item popularity of 1 / (rank + 100)."""
    rng = np.random.default_rng(seed)
    activity = rng.lognormal(size=users)
    popularity = 1 / (np.arange(items) + 100.0)
    extra = rng.choice(users, int(1.1 * ratings) - users, p=activity / activity.sum())
    user = np.append(np.arange(users), extra)
    item = rng.choice(items, len(user), p=popularity / popularity.sum())
    frame = pd.DataFrame({"user": user, "item": item}, dtype=np.int32)
    frame = frame.drop_duplicates().head(ratings)
    taste = rng.normal(0, 0.5, users)[frame["user"]] + rng.normal(0, 0.5, items)[frame["item"]]
    return frame.assign(rating=np.rint(rng.normal(3.5 + taste, 0.8)).clip(1, 5).astype(np.int8))
