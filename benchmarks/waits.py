"""This bsim beside another release, in turns: python benchmarks/waits.py OTHER_PYTHON [WORK ...]

WORK is start, report or users. OTHER_PYTHON is the interpreter of an environment that has the
other release installed. Give both the same extras: JupyterLab's slow every import of nbformat.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import pandas as pd
from common import long_tailed, seconds

FOLD = """
import bsim, sys, time
began = time.perf_counter()
ratings = bsim.read_ratings(sys.argv[1])
print(time.perf_counter() - began)
train, test = ratings.split()
bsim.evaluate(*ratings.split(0, 1000)[1].split()[:1], "bs", folds=2)  # compiles the kernels
began = time.perf_counter()
bsim.evaluate(train, "bs", range(5, 55, 5), test=test)
print(time.perf_counter() - began)
print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024)
"""
Figures = dict[str, float]


def timed(python: str, words: str, folder: str) -> float:
    """Time a command. The kernels are compiled into `folder`, so a new one makes a first run."""
    command = [python, "-m", "bsim", *words.split()]
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": folder}, "cwd": folder}
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True, **options), 1)


def start(python: str, folder: str) -> Figures:
    """Time a small evaluation, the first time and later."""
    first, *later = (timed(python, "evaluate sample --measures bs", folder) for _ in range(4))
    return {"evaluate, first time, s": first, "evaluate, later, s": min(later)}


def report(python: str, folder: str) -> Figures:
    """Time a first report."""
    return {"report, s": timed(python, "report", folder)}


@cache
def million_users() -> str:
    """Return ten million generated ratings, as CSV."""
    return long_tailed(10_000_000, 1_000_000, 200_000).to_csv(index=False)


def users(python: str, folder: str) -> Figures:
    """Time reading those, and one fold of them."""
    file = Path(folder, "ratings.csv")
    file.write_text(million_users())
    printed = subprocess.check_output([python, "-c", FOLD, file], text=True, cwd=folder).split()
    names = ["a million users, reading, s", "their fold, s", "both, MB"]
    return dict(zip(names, map(float, printed), strict=True))


def in_turns(work: Callable[[str, str], Figures], other: str, turns: int) -> None:
    """Print each release's best figures."""
    rows = []
    for release, python in [("ours", sys.executable), ("theirs", other)] * turns:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(work(python, folder) | {"release": release})
    best = pd.DataFrame(rows).groupby("release").min().T
    print(best.assign(ratio=best["ours"] / best["theirs"]).round(2), flush=True)


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every start would compile its imports
    for each, turns in {start: 3, report: 1, users: 1}.items():
        if each.__name__ in (sys.argv[2:] or [each.__name__]):
            in_turns(each, sys.argv[1], turns)
