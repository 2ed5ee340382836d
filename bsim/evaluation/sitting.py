"""Models sitting exams, cut into tasks of one exam, one walk and one block of users."""

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from ..engine import workers
from ..engine.search import Borrowed, walk_cost
from ..measures import as_measure
from ..models.fitted import Start
from ..models.knn import KNN
from ..models.model import Model
from ..models.neighbourhood import Neighbourhood
from .exams import Exam, ExamMaker

CELLS = 2_000_000  # (setting, pair, K) results in one block


class Task(NamedTuple):
    exam: int
    group: tuple[int, ...]  # positions among the exam's models
    block: slice | None  # None: a model that is not a KNN sits the whole exam


class Answers(NamedTuple):
    """A task's predictions as [model, pair, K], and whether each pair had a neighbour."""

    pairs: np.ndarray
    rating: np.ndarray
    covered: np.ndarray


class Sitting:
    """models[e] sit exams[e]. Every KNN answers at each of `ks`, whatever its own k."""

    def __init__(self, exams: Sequence[ExamMaker], models: Sequence[Sequence[Model]], ks: Sequence[int]) -> None:
        self.exams, self.models, self.ks = exams, models, np.array(ks)
        self._lock, self._recent = threading.RLock(), dict[str, dict[Hashable, Any]]()

    def __reduce__(self) -> tuple[Any, ...]:
        return Sitting, (self.exams, self.models, self.ks)

    def totals(self, threads: int | None, client: Any) -> np.ndarray:
        """[exam, model, K, cold, niche, covered, (count, absolute error, squared error)]"""
        totals = np.zeros((len(self.exams), len(self.models[0]), len(self.ks), 2, 2, 2, 3))
        for task, part in self._run(self.mark, threads, client):
            totals[task.exam, list(task.group)] += part
        return totals

    def answers(self, threads: int | None, client: Any) -> Iterator[tuple[Task, Answers]]:
        return self._run(self.answer, threads, client)

    def exam(self, number: int) -> Exam:
        return self._remember("exam", number, self.exams[number])

    def answer(self, task: Task) -> Answers:
        pairs, start, borrowed, damping, scale = self._borrow(task)
        rating = start[:, None] + borrowed.offset(damping[:, None, None])
        return Answers(pairs, rating.clip(*scale), borrowed.found > 0)

    def mark(self, task: Task) -> np.ndarray:
        exam, (pairs, start, borrowed, damping, scale) = self.exam(task.exam), self._borrow(task)
        return _mark(start, *borrowed, damping, *scale, exam.truth[pairs], exam.cold[pairs], exam.niche[pairs])

    def _run(self, job: Callable[[Task], Any], threads: int | None, client: Any) -> Iterator[tuple[Task, Any]]:
        tasks = [task for number in range(len(self.exams)) for task in self._tasks(number)]
        # A whole model runs its own threads. On this one it also hears Ctrl-C.
        whole = [task for task in tasks if task.block is None]
        for some, count in ([task for task in tasks if task.block is not None], threads), (whole, 1):
            if some:
                yield from zip(some, workers.run(job, some, count, client), strict=True)

    def _tasks(self, number: int) -> Iterator[Task]:
        groups: dict[Hashable, list[int]] = {}
        for at, model in enumerate(self.models[number]):
            if isinstance(model, KNN):
                groups.setdefault((model.by, model.predictor, as_measure(model.measure).walk_key()), []).append(at)
            else:
                yield Task(number, (at,), None)
        costs: dict[str, tuple[np.ndarray, ...]] = {}
        for group in groups.values():
            by = self._knn(number, group[0]).by
            walks, selections, size = costs.get(by) or costs.setdefault(by, _costs(self.exam(number), by))
            each = max(workers.BLOCK_COST * len(self.ks) // CELLS, 100)
            for block in workers.blocks(walks + len(group) * (selections + each), int(size), walks > 0):
                yield Task(number, tuple(group), block)

    def _knn(self, number: int, at: int) -> KNN:
        model = self.models[number][at]
        assert isinstance(model, KNN)
        return model

    def _borrow(self, task: Task) -> tuple[np.ndarray, np.ndarray, Borrowed, np.ndarray, tuple[float, float]]:
        exam = self.exam(task.exam)
        scale = exam.train.scale.low, exam.train.scale.high
        if task.block is None:  # it has no K, and answers for every pair
            model = copy(self.models[task.exam][task.group[0]])
            rating = model._fit(exam.layout).estimate(exam.user, exam.item, model._threads).rating
            nothing = Borrowed.zeros(1, len(rating), len(self.ks))
            return (np.arange(len(rating)), rating, nothing._replace(found=nothing.found + 1), np.zeros(1), scale)
        models = [self._knn(task.exam, at) for at in task.group]
        start, hood = self._remember("walk", task[:2], lambda: _prepare(exam, models))
        pairs = exam.by_item[task.block] if hood.by_item else np.arange(task.block.start, task.block.stop)
        user, item = exam.user[pairs], exam.item[pairs]
        damping = np.array([model._damping for model in models])
        return pairs, start.predict(user, item), hood.borrow_block(user, item, self.ks), damping, scale

    def _remember(self, kind: str, key: Hashable, make: Callable[[], Any]) -> Any:
        """Tasks come nearly in order, so the last two of a kind are enough."""
        with self._lock:
            recent = self._recent.setdefault(kind, {})
            if key not in recent:
                if len(recent) == 2:
                    del recent[next(iter(recent))]
                recent[key] = make()
            return recent[key]


def _prepare(exam: Exam, models: list[KNN]) -> tuple[Start, Neighbourhood]:
    start, measures = models[0]._start(exam.layout), [as_measure(model.measure) for model in models]
    return start, Neighbourhood(exam.layout, measures, start.residuals(exam.train), models[0].by == "item")


def _costs(exam: Exam, by: str) -> tuple[np.ndarray, ...]:
    """For each pair, the co-ratings walked (on a row's first pair) and the raters looked at."""
    train, rows, columns = exam.train, exam.user, exam.item
    if by == "item":
        train, rows, columns = train.transpose(), exam.item[exam.by_item], exam.user[exam.by_item]
    walks = np.where(np.diff(rows, prepend=-2), walk_cost(train)[rows] + 1, 0)
    return walks, train.per_item[columns], np.array(len(train.users))


@njit(cache=True, nogil=True, error_model="numpy")
def _mark(
    start: np.ndarray, total: np.ndarray, weight: np.ndarray, found: np.ndarray, damping: np.ndarray,
    low: float, high: float, truth: np.ndarray, cold: np.ndarray, niche: np.ndarray,
) -> np.ndarray:  # fmt: skip
    settings, pairs, ks = total.shape
    totals = np.zeros((settings, ks, 2, 2, 2, 3))
    for setting in range(settings):
        for pair in range(pairs):
            a, b, c = np.int64(cold[pair]), np.int64(niche[pair]), np.int64(found[setting, pair] > 0)
            for k in range(ks):
                weights = weight[setting, pair, k] + damping[setting]
                rating = start[pair] + (total[setting, pair, k] / weights if weights else 0.0)
                error = abs(min(max(rating, low), high) - truth[pair])
                totals[setting, k, a, b, c, 0] += 1
                totals[setting, k, a, b, c, 1] += error
                totals[setting, k, a, b, c, 2] += error * error
    return totals
