"""Models on folds, cut into tasks of one fold, one walk and one block of users."""

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..engine import workers
from ..engine.compiling import cached, compiled, inlined
from ..engine.layout import walk_cost
from ..engine.selection import TINY, Sums
from ..measures import as_measure
from ..models import KNN, Model, as_model
from ..models.knn import knn_baseline
from ..models.predictor import Neighbours
from .folds import Fold, FoldMaker

CELLS = 2_000_000  # (setting, pair, K) results in one block


class Task(NamedTuple):
    fold: int
    group: tuple[int, ...]  # positions among the fold's models
    block: slice | None  # None: a model that is not a KNN takes the whole fold


class Block(NamedTuple):
    """What a task finds for some test ratings. `sums` has an entry for each of the group's models."""

    fold: Fold
    pairs: np.ndarray
    baseline: np.ndarray
    sums: Sums
    damping: np.ndarray

    def predictions(self) -> np.ndarray:
        """[model, pair, K]"""
        scale = self.fold.train.scale
        return (self.baseline[:, None] + self.sums.offset(self.damping[:, None, None])).clip(scale.low, scale.high)


class Evaluation:
    """models[f] run on folds[f]. Every KNN runs at each of `ks`, or with None at its own k alone."""

    def __init__(self, folds: Sequence[FoldMaker], models: Sequence[Sequence[Any]], ks: Sequence[int] | None) -> None:
        self.folds, self.models, self.ks = folds, models, ks
        self._lock, self._recent = threading.RLock(), dict[str, dict[Hashable, Any]]()

    def __reduce__(self) -> tuple[Any, ...]:
        return Evaluation, (self.folds, self.models, self.ks)

    def run(self, summarise: Callable[[Block], Any], threads: int | None, client: Any) -> Iterator[tuple[Task, Any]]:
        """Each task with a summary of its block, which is made where the task ran."""
        tasks = [task for number in range(len(self.folds)) for task in self._tasks(number)]
        # Blend runs its own threads. On this one it also hears Ctrl-C.
        threaded = [t for t in tasks if t.block is None and hasattr(self.models[t.fold][t.group[0]], "threads")]
        for some, count in ([task for task in tasks if task.block or task not in threaded], threads), (threaded, 1):
            if some:
                yield from zip(some, workers.run(partial(self._do, summarise), some, count, client), strict=True)

    def add_up(self, summarise: Callable[[Block], np.ndarray], threads: int | None, client: Any) -> np.ndarray:
        """[fold, model, ...]: the sum of the blocks' summaries."""
        total = None
        for task, part in self.run(summarise, threads, client):
            total = np.zeros((len(self.folds), len(self.models[0]), *part.shape[1:])) if total is None else total
            total[task.fold, list(task.group)] += part
        return np.asarray(total)

    def _tasks(self, number: int) -> Iterator[Task]:
        groups: dict[Hashable, list[int]] = {}
        for at, model in enumerate(self.models[number]):
            if isinstance(model, KNN):
                key = model.by, model.predictor, as_measure(model.measure).walk_key(), self.ks is None and model.k
                groups.setdefault(key, []).append(at)
            else:
                yield Task(number, (at,), None)
        costs: dict[str, tuple[np.ndarray, np.ndarray, int]] = {}
        for group in groups.values():
            by = self.models[number][group[0]].by
            walks, selections, users = costs.get(by) or costs.setdefault(by, _costs(self._fold(number), by))
            each = max(workers.BLOCK_COST * len(self.ks or [1]) // CELLS, 100)
            for block in workers.blocks(walks + len(group) * (selections + each), users, walks > 0):
                yield Task(number, tuple(group), block)

    def _do(self, summarise: Callable[[Block], Any], task: Task) -> Any:
        fold, models = self._fold(task.fold), [self.models[task.fold][at] for at in task.group]
        if task.block is None:  # it has no K, and covers every pair
            model: Model = as_model(models[0])._fit(fold.layout)
            rating = model.fitted_.estimate(fold.user, fold.item, model._threads).rating
            nothing = Sums.zeros(1, len(rating), len(self.ks or [1]))
            nothing.found[:] = 1
            return summarise(Block(fold, np.arange(len(rating)), rating, nothing, np.zeros(1)))

        def prepare() -> tuple[Any, Neighbours]:
            baseline = knn_baseline(fold.layout, models[0].by, models[0].predictor)
            measures = [as_measure(model.measure) for model in models]
            return baseline, Neighbours(fold.layout, measures, baseline.residuals(fold.train), models[0].by == "item")

        baseline, neighbours = self._remember("walk", task[:2], prepare)
        pairs = fold.by_item[task.block] if neighbours.by_item else np.arange(task.block.start, task.block.stop)
        user, item = fold.user[pairs], fold.item[pairs]
        sums = neighbours.block_sums(user, item, np.array([min(k, 2**31) for k in self.ks or [models[0].k]]))
        return summarise(Block(fold, pairs, baseline.predict(user, item), sums, np.array([m._damping for m in models])))

    def _fold(self, number: int) -> Fold:
        return self._remember("fold", number, self.folds[number])

    def _remember(self, kind: str, key: Hashable, make: Callable[[], Any]) -> Any:
        """Tasks come nearly in order, so the last two of a kind are enough."""
        with self._lock:
            recent = self._recent.setdefault(kind, {})
            if key not in recent:
                if len(recent) == 2:
                    del recent[next(iter(recent))]
                recent[key] = make()
            return recent[key]


def _costs(fold: Fold, by: str) -> tuple[np.ndarray, np.ndarray, int]:
    """For each pair, the co-ratings walked (on a row's first pair) and the raters looked at."""
    train, rows, columns = fold.train, fold.user, fold.item
    if by == "item":
        train, rows, columns = train.transpose(), fold.item[fold.by_item], fold.user[fold.by_item]
    walks = np.where(np.diff(rows, prepend=-2), walk_cost(train)[rows] + 1, 0)
    return walks, train.per_item[columns], len(train.users)


def error_totals(block: Block, cold: int, niche: int) -> np.ndarray:
    """[model, K, cold, niche, covered, (count, absolute error, squared error)]"""
    is_cold, is_niche = block.fold.views(block.pairs, cold, niche)
    kind = 4 * is_cold + 2 * is_niche + (block.sums.found > 0)
    totals = np.zeros((len(kind), 8, block.sums.total.shape[2], 3))
    _add_errors(block.baseline, block.sums, block.damping, *_truth(block), kind, totals)
    return totals.swapaxes(1, 2).reshape(len(kind), -1, 2, 2, 2, 3)


def absolute_errors(block: Block, dampings: np.ndarray) -> np.ndarray:
    """[model, K, damping]. A damping of NaN stands for the model's own."""
    grid = np.where(np.isnan(dampings), block.damping[:, None], dampings)
    total, weight = (np.ascontiguousarray(part.swapaxes(1, 2)) for part in block.sums[:2])
    errors = np.empty((*total.shape[:2], len(dampings)))
    _sum_absolute_errors(block.baseline, total, weight, grid, *_truth(block), errors)
    return errors


def _truth(block: Block) -> tuple[float, float, np.ndarray]:
    return block.fold.train.scale.low, block.fold.train.scale.high, block.fold.truth[block.pairs]


@inlined
def _error(baseline: float, total: float, weight: float, low: float, high: float, truth: float) -> float:
    return abs(min(max(baseline + total / max(weight, TINY), low), high) - truth)


@compiled
def _add_errors(
    baseline: np.ndarray, sums: Sums, damping: np.ndarray, low: float, high: float, truth: np.ndarray,
    kind: np.ndarray, totals: np.ndarray,
) -> None:  # fmt: skip
    models, pairs, ks = sums.total.shape
    for model in range(models):
        for pair in range(pairs):
            own = totals[model, kind[model, pair]]
            for k in range(ks):
                weight = sums.weight[model, pair, k] + damping[model]
                error = _error(baseline[pair], sums.total[model, pair, k], weight, low, high, truth[pair])
                own[k, 0] += 1
                own[k, 1] += error
                own[k, 2] += error * error


@cached(nogil=True, fastmath={"reassoc"})  # lets the sum compile to vector instructions
def _sum_absolute_errors(
    baseline: np.ndarray, total: np.ndarray, weight: np.ndarray, dampings: np.ndarray, low: float, high: float,
    truth: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    for model, k, at in np.ndindex(out.shape):
        totals, weights, damping, error = total[model, k], weight[model, k], dampings[model, at], 0.0
        for pair in range(len(truth)):
            error += _error(baseline[pair], totals[pair], weights[pair] + damping, low, high, truth[pair])
        out[model, k, at] = error


def predictions(block: Block) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs, their predictions as [model, pair, K], and whether each had a neighbour."""
    return block.pairs, block.predictions(), block.sums.found > 0


def collect(evaluation: Evaluation, threads: int | None, client: Any) -> Iterator[tuple[Fold, np.ndarray, np.ndarray]]:
    """For an evaluation at one K, a fold at a time: the predictions and the coverage as [model, test rating]."""
    for make, models in zip(evaluation.folds, evaluation.models, strict=True):
        one = Evaluation([make], [models], evaluation.ks)
        fold = one._fold(0)
        rating, covered = np.zeros((len(models), len(fold.user))), np.zeros((len(models), len(fold.user)), bool)
        for task, (pairs, predicted, found) in one.run(predictions, threads, client):
            rating[np.ix_(task.group, pairs)], covered[np.ix_(task.group, pairs)] = predicted[..., 0], found
        yield fold, rating, covered
