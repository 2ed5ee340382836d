"""Blocks of users, run on threads or on a Dask cluster. Results come back in the tasks' order."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from importlib.util import find_spec
from itertools import pairwise
from typing import TypeVar

import numpy as np

from ..core.checks import check_count
from ..core.errors import InputError
from ..core.progress import progress

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

BLOCK_COST = 20_000_000  # co-ratings: short enough for Ctrl-C, long enough to hide Python
COST_OF_A_USER = 200  # each block allocates working memory for every user


def blocks(cost: np.ndarray, users: int, may_start: np.ndarray | None = None) -> list[slice]:
    """Cut work into runs of about equal cost, each of which starts where `may_start` allows.

    They depend on the data alone, so sums never vary with the number of workers.
    """
    if not len(cost):
        return []
    block_cost = max(BLOCK_COST, COST_OF_A_USER * users)
    starts = np.arange(len(cost)) if may_start is None else np.flatnonzero(may_start)
    cost_before = np.cumsum(cost) - cost
    block = cost_before[starts] // block_cost
    cuts = starts[1:][np.diff(block) > 0].tolist()
    return [slice(begin, end) for begin, end in pairwise([0, *cuts, len(cost)])]


def run(
    job: Callable[[Task], Outcome],
    tasks: Sequence[Task],
    threads: int | None = None,
    client: object = None,
) -> Iterator[Outcome]:
    """Yield job(task) for each task, from threads or from a Dask `client`."""
    if client is None and len(tasks) == 1:
        yield job(tasks[0])
        return
    if client is None:
        outcomes = _on_threads(job, tasks, thread_count(threads))
    elif find_spec("distributed"):
        from .cluster import on_cluster

        outcomes = on_cluster(job, tasks, client)
    else:
        raise InputError(
            'A cluster needs the dask extra: run pip install ".[dask]" in a clone of bsim.'
        )
    with closing(outcomes):
        yield from progress(outcomes, len(tasks))


def thread_count(threads: int | None) -> int:
    """Return the number of threads that was given, or else one for each core."""
    if threads is not None:
        check_count("threads", threads)
        return threads
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _on_threads(
    job: Callable[[Task], Outcome], tasks: Sequence[Task], threads: int
) -> Generator[Outcome, None, None]:
    if threads == 1:
        yield from map(job, tasks)
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Outcome]] = deque()
    try:
        for task in tasks:
            pending.append(pool.submit(job, task))
            if len(pending) > 4 * threads:  # bounds the results that wait in memory
                yield _result_of(pending.popleft())
        while pending:
            yield _result_of(pending.popleft())
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _result_of(future: Future[Outcome]) -> Outcome:
    while wait([future], timeout=0.2).not_done:  # on Windows, Ctrl-C cannot end an endless wait
        pass
    return future.result()
