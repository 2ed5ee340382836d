"""This bsim beside another release, in turns: python benchmarks/waits.py OTHER_PYTHON [start] [report] [users]

OTHER_PYTHON is the interpreter of an environment that has the other release installed. Give both
the same extras: JupyterLab's dependencies, for one, slow every import of nbformat.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from common import long_tailed, seconds

FOLD = """
import bsim, sys, time
ratings = bsim.read_ratings(sys.argv[1])
train, test = ratings.split()
bsim.evaluate(train.take(train.user < 100), "bs", test=test.take(test.user < 100))  # compiles the kernels
began = time.perf_counter()
bsim.evaluate(train, "bs", range(5, 55, 5), test=test)
print(1e9 * (time.perf_counter() - began) / train.co_ratings)
print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024)
"""


def timed(python: str, words: str, folder: str) -> float:
    """The kernels are compiled into `folder`, so a new one is a first run."""
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": folder}, "cwd": folder, "check": True, "capture_output": True}
    return seconds(lambda: subprocess.run([python, "-m", "bsim", *words.split()], **options), 1)


def start(python: str, folder: str) -> dict[str, float]:
    first, *later = (timed(python, "evaluate sample --measures bs", folder) for _ in range(4))
    return {"evaluate, first time, s": first, "evaluate, later, s": min(later)}


def report(python: str, folder: str) -> dict[str, float]:
    return {
        "report, chapters 1 to 17, s": timed(python, f"report --chapters {','.join(map(str, range(1, 18)))}", folder)
    }


def users(python: str, folder: str) -> dict[str, float]:
    long_tailed(10_000_000, 1_000_000, 200_000).to_csv(path := Path(folder, "ratings.csv"), index=False)
    printed = subprocess.check_output([python, "-c", FOLD, path], text=True, cwd=folder).split()
    return dict(
        zip(["a million users, ns a co-rating", "10 million ratings from CSV, MB"], map(float, printed), strict=True)
    )


def in_turns(work: Callable[[str, str], dict[str, float]], other: str, turns: int) -> None:
    figures = []
    for python in [sys.executable, other] * turns:
        with tempfile.TemporaryDirectory() as folder:
            figures.append(work(python, folder))
    for name in figures[0]:
        ours, theirs = np.min(np.reshape([each[name] for each in figures], (turns, 2)), axis=0)
        print(f"{name}: {ours:.2f} against {theirs:.2f}, {ours / theirs:.2f} x", flush=True)


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every start would compile its imports again
    for work, turns in {start: 4, report: 2, users: 1}.items():
        if work.__name__ in (sys.argv[2:] or [work.__name__]):
            in_turns(work, sys.argv[1], turns)
