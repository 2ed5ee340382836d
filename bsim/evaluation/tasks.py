"""Models on folds, cut into tasks of one fold, one walk and one block of users."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ..engine import workers
from ..engine.biases import Biases
from ..engine.layout import walk_cost
from ..engine.selection import Sums
from ..models import KNN, RatingModel
from ..models.knn_model import LARGEST_K, KNNFit, spelt_out
from ..models.means import Means
from ..models.neighbours import Neighbours
from .folds import Fold, Split
from .methods import as_rating_model

Summary = TypeVar("Summary")
Value = TypeVar("Value")

MOST_SUMS = 2_000_000  # in one block, over its models, pairs and Ks
LEAST_PAIR_COST = 100  # in co-ratings


class Workers(NamedTuple):
    """Where tasks run: on threads, or with a Dask `client` on its cluster."""

    threads: int | None = None
    client: object = None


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

    def predictions(self) -> np.ndarray:
        """Return the predictions as [model, pair, K]."""
        scale = self.fold.train.scale
        offsets = self.sums.offset(self.damping[:, None, None])
        return (self.baseline[:, None] + offsets).clip(scale.low, scale.high)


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
        models: Sequence[Sequence[RatingModel]],
        ks: Sequence[int] | None = None,
    ) -> None:
        self._splits = splits
        self._models = models
        self._ks = ks
        self._folds = _LastTwo[Fold]()
        self._walks = _LastTwo[tuple[Means | Biases, Neighbours]]()

    def __reduce__(self) -> tuple:
        return Evaluation, (self._splits, self._models, self._ks)  # for a cluster's workers

    def fold(self, number: int) -> Fold:
        """Return one of the folds."""
        return self._folds.get(number, self._splits[number].fold)

    def run(
        self, summarise: Callable[[Block], Summary], where: Workers
    ) -> Iterator[tuple[Task, Summary]]:
        """Yield each task with a summary of its block, which is made where the task ran."""
        tasks = [task for number in range(len(self._splits)) for task in self._tasks(number)]
        job = partial(self._do, summarise)
        # A model with threads of its own stays on this one, where it also hears Ctrl-C.
        in_parallel = [task for task in tasks if not self._has_own_threads(task)]
        in_turn = [task for task in tasks if self._has_own_threads(task)]
        for group, threads in (in_parallel, where.threads), (in_turn, 1):
            if group:
                yield from zip(group, workers.run(job, group, threads, where.client), strict=True)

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
            if isinstance(model, KNN):
                knn = spelt_out(model)
                own_k = knn.k if self._ks is None else None
                baseline = knn.by, knn.predictor, knn.penalties
                sharing_a_walk[baseline, knn.measure.walk_key(), own_k].append(position)
            else:
                yield Task(number, (position,), None)

        pair_cost = max(workers.BLOCK_COST * len(self._ks or [1]) // MOST_SUMS, LEAST_PAIR_COST)
        costs: dict[str, _Costs] = {}
        for positions in sharing_a_walk.values():
            by = self._knn(number, positions[0]).by
            if by not in costs:
                costs[by] = _Costs.of(self.fold(number), by)
            walks, raters, subjects = costs[by]
            cost = walks + len(positions) * (raters + pair_cost)
            for block in workers.blocks(cost, subjects, may_start=walks > 0):
                yield Task(number, tuple(positions), block)

    def _knn(self, number: int, position: int) -> KNNFit:
        model = self._models[number][position]
        assert isinstance(model, KNN)
        return spelt_out(model)

    def _do(self, summarise: Callable[[Block], Summary], task: Task) -> Summary:
        if task.block is None:
            return summarise(self._whole_fold(task))
        fold = self.fold(task.fold)
        knns = [self._knn(task.fold, position) for position in task.models]
        baseline, neighbours = self._walks.get((task.fold, task.models), lambda: _fit(fold, knns))
        if neighbours.by_item:
            pairs = fold.order_by_item[task.block]
        else:
            pairs = np.arange(task.block.start, task.block.stop)
        user = fold.user[pairs]
        item = fold.item[pairs]
        ks = np.array([min(k, LARGEST_K) for k in self._ks or [knns[0].k]])
        sums = neighbours.block_sums(user, item, ks)
        damping = np.array([knn.damping for knn in knns])
        return summarise(Block(fold, pairs, baseline.predict(user, item), sums, damping))

    def _whole_fold(self, task: Task) -> Block:
        """Run a model that has no K. Its predictions stand in for a baseline, and cover all."""
        fold = self.fold(task.fold)
        model = as_rating_model(self._models[task.fold][task.models[0]])
        predictor = model._fit(fold.train, fold.layout).fitted_.core
        rating = predictor.estimate(fold.user, fold.item, model._threads).rating
        no_offsets = Sums.zeros(1, len(rating), len(self._ks or [1]))
        no_offsets.found[:] = 1
        return Block(fold, np.arange(len(rating)), rating, no_offsets, np.zeros(1))


def predict_folds(
    splits: Sequence[Split], models: Sequence[Sequence[RatingModel]], where: Workers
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


def _fit(fold: Fold, knns: Sequence[KNNFit]) -> tuple[Means | Biases, Neighbours]:
    baseline = knns[0].baseline(fold.layout)
    measures = [knn.measure for knn in knns]
    deviations = baseline.residuals(fold.train.matrix)
    return baseline, Neighbours(fold.layout, measures, deviations, knns[0].by == "item")


class _Costs(NamedTuple):
    """For each test rating, in the order that blocks take them."""

    walks: np.ndarray  # the co-ratings that are walked, on its subject's first pair
    raters: np.ndarray  # among whom neighbours are selected
    subjects: int

    @classmethod
    def of(cls, fold: Fold, by: str) -> "_Costs":
        train = fold.train.matrix
        subject = fold.user
        asked = fold.item
        if by == "item":
            train = train.transpose()
            subject = fold.item[fold.order_by_item]
            asked = fold.user[fold.order_by_item]
        is_first_pair = np.diff(subject, prepend=-2) != 0
        walks = np.where(is_first_pair, walk_cost(train)[subject] + 1, 0)
        return cls(walks, train.per_item[asked], train.shape[0])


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
