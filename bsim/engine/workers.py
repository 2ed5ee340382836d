"""Blocks of users, run on threads or on a Dask cluster. Results come back in the order of the tasks."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from importlib.util import find_spec
from itertools import pairwise
from typing import Any

import numpy as np
from tqdm import tqdm  # plain text: a widget would not survive in a saved notebook

from ..errors import InputError, check_count

BLOCK_COST = 20_000_000  # co-ratings: short enough for Ctrl-C, long enough to hide Python


def blocks(cost: np.ndarray, n_users: int, may_start: np.ndarray | None = None) -> list[slice]:
    """Runs of about equal cost. They depend on the data alone, so sums never vary with the workers."""
    if not len(cost):
        return []
    size = max(BLOCK_COST, 200 * n_users)  # each block allocates scratch memory for every user
    starts = np.arange(len(cost)) if may_start is None else np.flatnonzero(may_start)
    cuts = starts[1:][np.diff((np.cumsum(cost) - cost)[starts] // size) > 0]
    return [slice(begin, end) for begin, end in pairwise([0, *cuts.tolist(), len(cost)])]


def run(
    job: Callable[[Any], Any], tasks: Sequence[Any], threads: int | None = None, client: Any = None
) -> Iterator[Any]:
    """job(task) for each task. Work that lasts shows a bar with the time left."""
    if client is None:
        results = _on_threads(job, tasks, threads)
    elif find_spec("distributed"):
        from .cluster import on_cluster

        results = on_cluster(job, tasks, client)
    else:
        raise InputError('A cluster needs the dask extra: run pip install ".[dask]" in a clone of bsim.')
    try:
        yield from progress(results, len(tasks))
    finally:
        results.close()


def progress(steps: Iterable[Any], total: int | None = None) -> Iterable[Any]:
    return tqdm(steps, total=total, unit="block", delay=2, leave=False, smoothing=0)


def _wait(future: Future) -> Any:
    while wait([future], timeout=0.2).not_done:  # on Windows, Ctrl-C cannot interrupt a wait without end
        pass
    return future.result()


def _on_threads(job: Callable[[Any], Any], tasks: Sequence[Any], threads: int | None) -> Any:
    if threads is None:
        threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    check_count("threads", threads)
    if len(tasks) == 1 or threads == 1:
        yield from map(job, tasks)
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future] = deque()
    try:
        for task in tasks:
            pending.append(pool.submit(job, task))
            if len(pending) > 4 * threads:  # bounds the results that wait in memory
                yield _wait(pending.popleft())
        while pending:
            yield _wait(pending.popleft())
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
