"""Models on folds, cut into tasks of one fold, one walk and one block of users."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ..core.checks import InputError
from ..engine import parallel
from ..engine.compile import vectorised
from ..engine.search import search_blocks
from ..engine.select import TINY, Sums
from ..models.knn import KNN, LARGEST_K, Neighbourhood
from .methods import is_plain_knn
from .splits import Fold, Split

Digest = TypeVar("Digest")
Value = TypeVar("Value")

COUNT, ABSOLUTE, SQUARED = range(3)  # the totals of some errors


class Workers(NamedTuple):
    """Where tasks run: on threads, or with a Dask `client` on its cluster."""

    threads: int | None = None
    client: object = None
    label: str = "Scoring"  # of their progress bar


class Task(NamedTuple):
    """Some test ratings of one fold, for some of its models."""

    fold: int
    models: tuple[int, ...]  # KNNs that share a walk, or one other model
    block: slice | None  # None for that other model, which takes the whole fold


class Block(NamedTuple):
    """What a task finds. `sums` and `damping` have an entry for each of its models."""

    fold: Fold
    pairs: np.ndarray  # positions among the fold's test ratings
    baseline: np.ndarray
    sums: Sums
    damping: np.ndarray
    ends: tuple[float, float]  # that predictions are clipped to

    def predictions(self) -> np.ndarray:
        """Return the predictions as [model, pair, K]."""
        offsets = self.sums.offset(self.damping[:, None, None])
        return (self.baseline[:, None] + offsets).clip(*self.ends)


class Predictions(NamedTuple):
    """[model, test rating] for one fold, at one K."""

    fold: Fold
    rating: np.ndarray
    is_covered: np.ndarray  # the model found a neighbour, or needs none


class Evaluation:
    """Runs models[f] on splits[f]. Every KNN runs at each of `ks` or, with None, at its own k."""

    def __init__(
        self,
        splits: Sequence[Split],
        models: Sequence[Sequence[Any]],
        ks: Sequence[int] | None = None,
    ) -> None:
        self._splits = splits
        self._models = models
        self._ks = ks
        self._folds = _LastTwo[Fold]()
        self._walks = _LastTwo[Neighbourhood]()

    def __reduce__(self) -> tuple:
        return Evaluation, (self._splits, self._models, self._ks)  # for a cluster's workers

    def fold(self, number: int) -> Fold:
        """Return one of the folds."""
        return self._folds.get(number, self._splits[number].fold)

    def run(
        self, summarise: Callable[[Block], Digest], where: Workers
    ) -> Iterator[tuple[Task, Digest]]:
        """Yield each task with a summary of its block, which is made where the task ran."""
        tasks = [task for number in range(len(self._splits)) for task in self._tasks(number)]
        job = partial(self._do, summarise)
        # A model with threads of its own stays on this one, where it also hears Ctrl-C.
        in_parallel = [task for task in tasks if not self._has_own_threads(task)]
        in_turn = [task for task in tasks if self._has_own_threads(task)]
        for group, threads in (in_parallel, where.threads), (in_turn, 1):
            if group:
                outcomes = parallel.run(job, group, threads, where.client, where.label)
                yield from zip(group, outcomes, strict=True)

    def add_up(self, summarise: Callable[[Block], np.ndarray], where: Workers) -> np.ndarray:
        """Add up the blocks' summaries, which are [model, ...], to [fold, model, ...]."""
        total = np.zeros(0)
        for task, summary in self.run(summarise, where):
            if not total.size:
                total = np.zeros((len(self._splits), len(self._models[0]), *summary.shape[1:]))
            total[task.fold, list(task.models)] += summary
        return total

    def _has_own_threads(self, task: Task) -> bool:
        return task.block is None and hasattr(self._models[task.fold][task.models[0]], "threads")

    def _tasks(self, number: int) -> Iterator[Task]:
        sharing_a_walk: dict[Hashable, list[int]] = defaultdict(list)
        for position, model in enumerate(self._models[number]):
            if is_plain_knn(model):
                knn = _resolved(model)
                own_k = knn.k_ if self._ks is None else None
                baseline = knn.by_, knn.predictor_, knn.penalties_
                sharing_a_walk[baseline, knn.measure_.walk_key(), own_k].append(position)
            else:
                yield Task(number, (position,), None)
        for positions in sharing_a_walk.values():
            fold = self.fold(number)
            train, subject, asked = fold.train.matrix, fold.user, fold.item
            if self._models[number][positions[0]].by == "item":
                train = fold.index.transposed.ratings
                subject, asked = fold.item[fold.order_by_item], fold.user[fold.order_by_item]
            size = len(positions), len(self._ks or [1])
            for block in search_blocks(
                train.co_ratings_per_user, subject, train.per_item[asked], *size
            ):
                yield Task(number, tuple(positions), block)

    def _do(self, summarise: Callable[[Block], Digest], task: Task) -> Digest:
        if task.block is None:
            return summarise(self._whole_fold(task))
        fold = self.fold(task.fold)
        train = fold.train.matrix
        knns = [_resolved(self._models[task.fold][position]) for position in task.models]

        def set_up() -> Neighbourhood:
            shared = knns[0]._neighbourhood(fold.index, [knn.measure_ for knn in knns])
            shared.deviations(train)  # once, and not by each thread
            return shared

        shared = self._walks.get((task.fold, task.models), set_up)
        pairs = np.arange(task.block.start, task.block.stop)
        if shared.search.by_item:
            pairs = fold.order_by_item[pairs]
        user = fold.user[pairs]
        item = fold.item[pairs]
        ks = np.array([min(k, LARGEST_K) for k in self._ks or [knns[0].k_]])
        sums = shared.search.block_sums(train, shared.deviations(train), user, item, ks)
        baseline = shared.baseline.predict(train, user, item)
        damping = np.array([knn.damping_ for knn in knns])
        return summarise(
            Block(fold, pairs, baseline, sums, damping, (train.scale.low, train.scale.high))
        )

    def _whole_fold(self, task: Task) -> Block:
        """Run a model that shares no walk. Its predictions stand in for the sums, and cover all."""
        fold = self.fold(task.fold)
        model = self._models[task.fold][task.models[0]]
        at_each_k = [{"k": k} for k in self._ks] if self._ks and isinstance(model, KNN) else [{}]
        predictions = [_predict(model._unfitted(**settings), fold) for settings in at_each_k]
        pairs = np.arange(len(fold.user))
        sums = Sums.zeros(1, len(pairs), len(self._ks or [1]))
        sums.total[0] = np.column_stack(predictions)
        sums.weight[:] = sums.found[:] = 1
        return Block(fold, pairs, np.zeros(len(pairs)), sums, np.zeros(1), (-np.inf, np.inf))


def _resolved(model: KNN) -> KNN:
    """Copy a KNN with its settings resolved, which takes no data."""
    knn = model._unfitted()
    knn._learn()
    return knn


def _predict(model: Any, fold: Fold) -> np.ndarray:
    """Fit a model, and predict the test ratings. A subclass is asked as its user would ask it."""
    if not model._overrides("fit", "predict"):
        return (
            model._fit(fold.train, fold.index)
            ._estimate(fold.train.matrix, fold.user, fold.item)
            .rating
        )
    test = fold.test
    model.fit(fold.train)
    found = model.predict(test.users.given[test.matrix.user], test.items.given[test.matrix.item])
    predictions = np.ravel(np.asarray(found, float))
    if len(predictions) != len(test) or not np.isfinite(predictions).all():
        raise InputError(f"{type(model).__name__}.predict must give one number for each pair.")
    return predictions


def predict_folds(
    splits: Sequence[Split], models: Sequence[Sequence[object]], where: Workers
) -> Iterator[Predictions]:
    """Yield the predictions of models[f], each at its own k, on splits[f]."""
    for split, of_fold in zip(splits, models, strict=True):
        evaluation = Evaluation([split], [of_fold])
        fold = evaluation.fold(0)
        shape = len(of_fold), len(fold.user)
        found = Predictions(fold, np.zeros(shape), np.zeros(shape, bool))
        for task, (pairs, rating, is_covered) in evaluation.run(_predictions, where):
            cells = np.ix_(np.array(task.models), pairs)
            found.rating[cells] = rating
            found.is_covered[cells] = is_covered
        yield found


def _predictions(block: Block) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return block.pairs, block.predictions().squeeze(axis=2), block.sums.found > 0


def totals_by_kind(
    block: Block, few: tuple[int, int], dampings: np.ndarray | None = None
) -> np.ndarray:
    """Add a block's errors up as [model, K, damping, is cold, is niche, is covered, total].

    This is the one sum by fold. Without `dampings` to try, each model has its own.
    """
    cold, niche = few
    is_cold = block.fold.user_sizes(block.pairs) < cold
    is_niche = block.fold.item_sizes(block.pairs) < niche
    kind = 4 * is_cold + 2 * is_niche + (block.sums.found > 0)
    models, _, ks = block.sums.total.shape
    grid = block.damping[:, None].copy() if dampings is None else np.tile(dampings, (models, 1))
    if np.isinf(block.ends[0]):  # the predictions are final
        grid[:] = 0
    totals = np.zeros((models, 8, 3, ks, grid.shape[1]))
    truth = block.fold.truth[block.pairs]
    _add_errors(block.baseline, block.sums, grid, *block.ends, truth, kind, totals)
    return totals.transpose(0, 3, 4, 1, 2).reshape(models, ks, -1, 2, 2, 2, 3)


@vectorised
def _add_errors(
    baseline: np.ndarray,
    sums: Sums,
    dampings: np.ndarray,
    low: float,
    high: float,
    truth: np.ndarray,
    kind: np.ndarray,
    out: np.ndarray,
) -> None:
    models, pairs, ks = sums.total.shape
    for model in range(models):
        for pair in range(pairs):
            totals = out[model, kind[model, pair]]
            for k in range(ks):
                total = sums.total[model, pair, k]
                weight = sums.weight[model, pair, k]
                for column in range(dampings.shape[1]):
                    prediction = baseline[pair] + total / max(
                        weight + dampings[model, column], TINY
                    )
                    error = abs(min(max(prediction, low), high) - truth[pair])
                    totals[COUNT, k, column] += 1
                    totals[ABSOLUTE, k, column] += error
                    totals[SQUARED, k, column] += error * error


class _LastTwo(Generic[Value]):
    """A cache that threads share. Tasks come nearly in order, so two entries are enough."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: dict[Hashable, Value] = {}

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._lock:
            if key not in self._entries:
                if len(self._entries) == 2:
                    oldest = next(iter(self._entries))
                    del self._entries[oldest]
                self._entries[key] = make()
            return self._entries[key]
