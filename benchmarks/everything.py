"""Every public function, method and command, timed: python benchmarks/everything.py [WORD ...]

Each job runs on three shapes of generated data, at a usual size and at ten times that. The table
has the seconds, the memory that the job added at its peak (Linux), and how both grew, worst
first. A WORD keeps the jobs or shapes whose names hold it. `--seed N` draws other data.

It runs under an earlier release too, which skips what it lacks. That gives the ratios.
"""

import argparse
import contextlib
import gc
import io
import pickle
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import long_tailed, memory_mb

import bsim
from bsim.cli import main as command
from bsim.notebook import paper_table, to_latex

# The usual size of each shape: ratings, users and items. Ten times that has ten times each.
SHAPES = {
    "dense": (100_000, 1000, 1500),
    "sparse": (20_000, 2000, 4000),
    "heavy users": (100_000, 5000, 4000),
}
HEAVY_USERS = 3  # each has a third of all items
MODELS = ("Baseline", "KNN", "Factors", "Blend", "Popular", "Recommender", "EASE")


@bsim.measure
def near(pair: bsim.measures.Pair) -> float:
    """Score two users in the way that people write a measure."""
    return 1 / (1 + abs(pair.a - pair.b).mean())


class Data:
    """One shape at one size, in each form that a job starts from."""

    def __init__(self, shape: str, times: float, seed: int, folder: str) -> None:
        ratings, users, items = (int(count * times) for count in SHAPES[shape])
        self.shape = shape
        frame = long_tailed(ratings, users, items, seed)
        rng = np.random.default_rng(seed)
        for user in range(HEAVY_USERS if shape == "heavy users" else 0):
            own = {"item": rng.permutation(items)[: items // 3], "user": user}
            more = pd.DataFrame(own).assign(rating=rng.integers(1, 6, items // 3))
            frame = pd.concat([frame, more]).drop_duplicates(["user", "item"])
        self.frame = frame.assign(timestamp=1_600_000_000 + rng.integers(10**7, size=len(frame)))
        self.log = self.frame.sample(frac=1, replace=True, random_state=seed).drop(columns="rating")
        self.csv = str(Path(folder, f"{shape} {times}.csv"))
        self.frame.to_csv(self.csv, index=False)
        self.ratings = bsim.read_ratings(self.frame)
        self.events = bsim.read_events(self.log)
        self.train, self.test = self.ratings.split()
        self.fitted = cache(lambda name: getattr(bsim, name)().fit(self.train))

    @cached_property
    def histories(self) -> dict[int, list[int]]:
        """The items of a thousand users."""
        return self.log.query("user < 1000").groupby("user")["item"].agg(list).to_dict()

    @cached_property
    def shop(self) -> bsim.Recommender:
        """A model of the events."""
        return bsim.Recommender().fit(self.events)


# A job takes the data, does what is not to be timed, and returns the work.
Job = Callable[[Data], Callable[[], Any]]


def call(function: Callable[[Data], Any]) -> Job:
    """Make a job that needs no preparation."""
    return lambda data: lambda: function(data)


def method(model: str, name: str, arguments: Callable[[Data], tuple]) -> Job:
    """Make the job of a fitted model's method."""

    def prepare(data: Data) -> Callable[[], Any]:
        bound, given = getattr(data.fitted(model), name), arguments(data)
        return lambda: bound(*given)

    return prepare


def on_the_shop(work: Callable[[Any, Data], Any]) -> Job:
    """Make a job on a copy of the model of events."""

    def prepare(data: Data) -> Callable[[], Any]:
        model, _ = pickle.loads(pickle.dumps(data.shop)), data.histories
        return lambda: work(model, data)

    return prepare


def cli(name: str, *more: str) -> Job:
    """Make the job of a command."""
    return call(lambda data: command([name, data.csv, *more]))


def pairs_of(data: Data) -> tuple:
    """Return the test set's users and items."""
    test = data.test.to_frame()
    return test["user"], test["item"]


def fold(data: Data, measures: object) -> bsim.Result:
    """Evaluate one fold."""
    return bsim.evaluate(data.train, measures, test=data.test)


def table_of(comparison: bsim.Comparison) -> str:
    """Write a table for a manuscript."""
    return to_latex(paper_table({"data": comparison}))


JOBS: dict[str, Job] = {
    "pandas.read_csv, for scale": call(lambda data: pd.read_csv(data.csv)),
    "read_ratings, CSV": call(lambda data: bsim.read_ratings(data.csv)),
    "read_ratings, frame": call(lambda data: bsim.read_ratings(data.frame)),
    "read_events": call(lambda data: bsim.read_events(data.log)),
    "read_profile": call(
        lambda data: bsim.read_profile(data.frame.query("user == 0"), data.ratings)
    ),
    "to_frame, transpose": call(lambda data: data.ratings.transpose().to_frame()),
    "split": call(lambda data: data.ratings.split()),
    "split_by_time": call(lambda data: list(map(len, data.events.split_by_time(per_user=True)))),
    "rolling_splits": call(lambda data: data.events.rolling_splits()),
    "similarity, trace": call(lambda data: bsim.trace(0, 1, ratings=data.ratings)),
    "pair": call(lambda data: bsim.pair(0, 1, ratings=data.ratings)),
    "evaluate, BS": call(lambda data: fold(data, "bs")),
    "evaluate, own measure": call(lambda data: fold(data, near)),
    "evaluate, beta grid": call(lambda data: fold(data, bsim.beta_grid())),
    "Result's tables": call(lambda data: fold(data, ["bs", "pcc"]).differences("bs")),
    "compare": call(lambda d: bsim.compare(d.train, test=d.test, rivals=["BS"], blend=False)),
    "paper_table, to_latex": lambda d: partial(
        table_of, bsim.compare(d.train, test=d.test, rivals=["PCC"], blend=False)
    ),
    "ablate": call(lambda d: bsim.ablate(d.train, "bs", {"": {"delta": 0}}, test=d.test)),
    "evaluate_top_n, popular": call(lambda d: bsim.evaluate_top_n(d.train, d.test, "popular")),
    "compare_top_n": call(lambda d: bsim.compare_top_n(d.train, test=d.test, max_users=2000)),
    "Recommender.fit, events": call(lambda data: bsim.Recommender().fit(data.events)),
    "Recommender.update": on_the_shop(lambda model, d: model.update(d.log[:500].assign(user=-1))),
    "Recommender, sessions": on_the_shop(lambda model, d: model.recommend(history=d.histories)),
    "Recommender, carts": on_the_shop(
        lambda model, d: model.recommend(
            [dict.fromkeys(own[:3], 1) for own in d.histories.values()]
        )
    ),
    "Recommender, buy again": on_the_shop(lambda m, d: m.recommend(list(d.histories), seen=True)),
    "bsim evaluate": cli("evaluate", "--measures", "bs,biases"),
    "bsim recommend": cli("recommend", "--csv"),
    "bsim report, chapter 6": call(
        lambda data: command(["report", data.csv, "--chapters", "6", "--out", f"{data.csv}.out"])
    ),
    "bsim init": call(lambda data: command(["init", f"{data.csv}.book"])),
}
METHODS: dict[str, Callable[[Data], tuple]] = {
    "predict": pairs_of,
    "predict_interval": pairs_of,
    # Where most items are within a user's reach, everyone's lists are a square job.
    "recommend": lambda data: () if data.shape == "sparse" else (list(range(200)),),
    "recommend, one user": lambda _: (0,),
    "explain": lambda _: (0, 5),
    "why": lambda _: (0, 5),
    "neighbours": lambda _: (0,),
    "similar_items": lambda _: (),
    "trace": lambda _: (0, 1),
    "neighbour_matrix": lambda _: (50,),
}
for kind in MODELS:
    JOBS[f"{kind}.fit"] = call(lambda data, kind=kind: getattr(bsim, kind)().fit(data.train))
    JOBS[f"{kind}, unpickling"] = lambda d, kind=kind: partial(
        pickle.loads, pickle.dumps(d.fitted(kind))
    )
    for label, arguments in METHODS.items():
        JOBS[f"{kind}.{label}"] = method(kind, label.partition(",")[0], arguments)


def measured(job: Job, data: Data) -> tuple[float, float]:
    """Return the seconds and the added megabytes; NaN for what this release or model lacks."""
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        try:
            work = job(data)
            gc.collect()
            Path("/proc/self/clear_refs").write_text("5")  # starts the peak afresh
            before = memory_mb("VmRSS")
            began = time.perf_counter()
            work()
        except (AttributeError, TypeError, bsim.InputError):
            return np.nan, np.nan
    return time.perf_counter() - began, memory_mb("VmHWM") - before


def table(words: list[str], seed: int) -> pd.DataFrame:
    """Run the jobs, after once on a little data to load the kernels."""
    shapes = [shape for shape in SHAPES if shape in words] or SHAPES
    words = [word for word in words if word not in SHAPES]
    jobs = {name: JOBS[name] for name in JOBS if not words or any(word in name for word in words)}
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        little = Data("dense", 0.1, seed, folder)
        for job in jobs.values():
            measured(job, little)
        for shape in shapes:
            sizes = [Data(shape, times, seed, folder) for times in (1, 10)]
            for name, job in jobs.items():
                usual, large = (measured(job, data) for data in sizes)
                rows.append((name, shape, usual[0], large[0], usual[1], large[1]))
                print(f"{shape}, {name}: {large[0]:.2f} s", file=sys.stderr)
    found = pd.DataFrame(rows, columns=["job", "shape", "s", "s x10", "MB", "MB x10"]).dropna()
    found["time grew"] = found["s x10"] / found["s"]
    found["memory grew"] = found["MB x10"] / found["MB"].clip(lower=1)
    # The worst is what takes most time beyond growing in step with the data.
    excess = found["s x10"] - 10 * found["s"]
    return found.loc[excess.sort_values(ascending=False).index]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("words", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    warnings.simplefilter("ignore", bsim.InputWarning)
    print(table(**vars(parser.parse_args())).round(2).to_string(index=False))
