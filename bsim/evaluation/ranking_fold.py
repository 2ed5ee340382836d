"""One fold's lists: who is scored, what they liked, and how good each user's list is."""

import inspect
from collections.abc import Hashable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..core.checks import (
    InputError,
    check_choice,
    check_count,
    check_flag,
    check_number,
    check_optional_count,
    counted,
)
from ..core.ids import UNKNOWN, Ids
from ..core.matrix import LIKED, RatingMatrix, stable_order
from ..core.ratings import Events
from ..engine.compile import vectorised
from ..engine.index import RatingIndex
from ..models.base import Model
from ..models.lists import ndcg
from ..models.popular import Popular
from ..models.queries import as_id_list
from ..storage import Stored
from .methods import Label
from .splits import FEW, Fold

POPULAR = "Most popular"
RECENT = "Recently popular"
OWN_ITEMS = "Own most bought"
BASELINES = {POPULAR: Popular(recent=False), RECENT: Popular(), OWN_ITEMS: Popular(False, own=True)}
NEARLY_ALL = 0.95
ACCURACY = ["precision", "recall", "ndcg", "f1", "hit_rate", "map", "mrr"]
LIST_METRICS = [*ACCURACY, "novelty", "diversity"]
APART = ["precision_repeats", "precision_new", "recall_repeats", "recall_new"]  # with seen=True
NO_ITEM = -1


@dataclass(frozen=True)
class Rules:
    """The arguments of `evaluate_top_n` that say who is scored, and on what."""

    liked: float | None = None
    max_users: int | None = None
    new_users: bool = False
    cold: int = FEW
    seed: int = 0
    seen: bool = False

    def __post_init__(self) -> None:
        if self.liked is not None:
            check_number("liked", self.liked)
        check_optional_count("max_users", self.max_users)
        check_flag("new_users", self.new_users)
        check_flag("seen", self.seen)
        check_count("cold", self.cold)


@dataclass(frozen=True)
class Unscored(Stored):
    """The test users who liked something, their likes, and how many of each a list cannot serve."""

    users: int = 0
    likes: int = 0
    new_users: int = 0  # left out, since they have nothing in training
    likes_of_new_users: int = 0
    likes_of_new_items: int = 0  # by the other users; each is a miss for every model
    tests: int = 1  # that were added up; a user counts once in each

    def __add__(self, other: "Unscored") -> "Unscored":
        return Unscored(**{name: count + vars(other)[name] for name, count in vars(self).items()})

    def __str__(self) -> str:
        likes = counted(self.likes, "like")
        sentences = [f"The test has {likes} by {counted(self.users, 'user')}."]
        new_users = counted(self.new_users, "user")
        if self.tests > 1:
            sentences = [f"The {self.tests} tests have {likes} in all."]
            new_users = "users"
        if self.new_users:
            sentences.append(
                f"We left out {counted(self.likes_of_new_users, 'like')} by {new_users} with "
                "nothing in training; new_users=True scores their fallback."
            )
        if self.likes_of_new_items:
            sentences.append(
                f"No model can find {counted(self.likes_of_new_items, 'like')} of items that "
                "nobody had in training."
            )
        return " ".join(sentences)


class RankingFold:
    """Makes and scores the lists of one fold.

    A model sees the training set's times only if the test set is its future.
    """

    def __init__(self, fold: Fold, rules: Rules) -> None:
        self._rules = rules
        self.is_by_time = fold.share_in_the_future() > NEARLY_ALL
        self.has_one_cut_off = fold.share_in_the_future(of_everyone=True) > NEARLY_ALL
        self.hides_times = not self.is_by_time and fold.train.log.time is not None
        self.train = fold.train
        if self.hides_times:
            self.train = replace(fold.train, log=replace(fold.train.log, time=None))
        scale = fold.train.scale
        liked = scale.low + LIKED * scale.span if rules.liked is None else rules.liked

        tester = fold.test.matrix.user
        if rules.seen and not isinstance(fold.train, Events):
            raise InputError("seen=True counts repeats, which events have and ratings do not.")
        is_repeat = fold.is_repeat
        is_like = (fold.truth >= liked) & (rules.seen | ~is_repeat)
        is_scored = is_like & ((fold.user_sizes() > 0) | rules.new_users)
        self.unscored = Unscored(
            users=len(np.unique(tester[is_like])),
            likes=int(is_like.sum()),
            new_users=len(np.unique(tester[is_like & ~is_scored])),
            likes_of_new_users=int((is_like & ~is_scored).sum()),
            likes_of_new_items=int((is_scored & (fold.item_sizes() == 0)).sum()),
        )

        shuffled = np.random.default_rng(rules.seed).permutation(np.unique(tester[is_scored]))
        self._testers = np.sort(shuffled[: rules.max_users])
        self._likes = (tester * np.int64(len(self.train.items) + 1) + fold.item)[is_scored]
        self._likes_per_user = np.bincount(tester[is_scored])[self._testers]
        self._repeats_per_user = np.bincount(tester, is_scored & is_repeat)[self._testers]
        first_rating = fold.test.matrix.user_start[self._testers]
        self._sizes = fold.user_sizes(first_rating)
        self._users = np.where(self._sizes > 0, fold.user[first_rating], UNKNOWN)
        self.ids = fold.test.users.given[self._testers]

    def __len__(self) -> int:
        return len(self._testers)

    @property
    def is_cold(self) -> np.ndarray:
        """Which users have few training ratings."""
        return self._sizes < self._rules.cold

    @property
    def baselines(self) -> dict[Label, Model]:
        """The most popular items; with a clock, those of late; with repeats, a user's own."""
        is_fit = {POPULAR: True, RECENT: self.train.has_clock, OWN_ITEMS: self._rules.seen}
        return {label: model for label, model in BASELINES.items() if is_fit[label]}

    def lists_of(self, given: Any, n: int, orders: Sequence[str] = ()) -> dict[str, np.ndarray]:
        """Fit a model, and return items[user, rank] in those `orders` that it has, or its own."""
        width = min(n, len(self.train.items))
        if is_from_outside(given):
            return {"score": self._outside_lists(given, n, width)}
        model = given._unfitted()._fit(self.train, self._index)
        request = model._request(self.train.log, self._users, n, None, None)
        own_orders = [order for order in orders if order in model.ORDERS] or request.orders
        found = {}
        for order, lists in model._lists(
            replace(request, orders=own_orders, seen=self._rules.seen)
        ).items():
            found[order] = np.full((len(self), width), NO_ITEM)
            found[order][lists.user, lists.rank] = lists.item
        return found

    @cached_property
    def _by_item(self) -> RatingMatrix:
        return self.train.matrix.transpose()

    @cached_property
    def _index(self) -> RatingIndex:
        return RatingIndex(self.train.matrix)

    def accuracy(self, items: np.ndarray, n: int) -> dict[str, np.ndarray]:
        """Return each user's metrics of accuracy."""
        listed = self._testers[:, None] * np.int64(len(self.train.items) + 1) + items
        hits = np.isin(listed, self._likes) & (items != NO_ITEM)
        metrics = ranking_metrics(hits, self._likes_per_user, n)
        if not self._rules.seen:
            return metrics
        is_own = self.train.matrix.holds(self._users.repeat(items.shape[1]), items.ravel())
        repeats = (hits & is_own.reshape(items.shape)).sum(axis=1)
        new = hits.sum(axis=1) - repeats
        with np.errstate(invalid="ignore"):  # a user without such likes has no such recall
            recalls = (
                repeats / self._repeats_per_user,
                new / (self._likes_per_user - self._repeats_per_user),
            )
        return metrics | dict(zip(APART, [repeats / n, new / n, *recalls], strict=True))

    def scores(self, items: np.ndarray, n: int) -> pd.DataFrame:
        """Return a row for each user, with all their metrics."""
        table = pd.DataFrame({"user": self.ids, "cold": self.is_cold, **self.accuracy(items, n)})
        return table.assign(
            novelty=novelty(items, self.train.matrix),
            diversity=diversity(items, self._by_item),
        )

    def catalogue_share(self, items: np.ndarray) -> float:
        """Return the share of all items that is on any of these lists."""
        return len(np.unique(items[items != NO_ITEM])) / self.train.n_items

    def _outside_lists(self, given: Any, n: int, width: int) -> np.ndarray:
        model = given._unfitted() if isinstance(given, Model) else deepcopy(given)
        model.fit(self.train)
        users = np.array(self.ids, object)
        is_known = self._users != UNKNOWN
        users[is_known] = self.train.users.given[self._users[is_known]]  # as the model knows them
        takes_seen = "seen" in inspect.signature(model.recommend).parameters
        options: dict[str, Any] = {"seen": True} if self._rules.seen and takes_seen else {}
        positions = []
        ids = []
        for position, user in enumerate(users):
            listed = _listed_ids(model.recommend(user, n, **options), self.train.items)[:width]
            positions += [position] * len(listed)
            ids += listed
        table = pd.DataFrame(
            {"user": np.array(positions, int), "item": self.train.items.codes(ids)}
        )
        strange = [item for item, code in zip(ids, table["item"], strict=True) if code == UNKNOWN]
        if not pd.isna(strange).all():
            raise InputError(
                f"{type(given).__name__} lists ids that are no items of {self.train.name}, such as "
                f"{strange[:5]}. It must give the ids of `ratings.to_frame()`, and not codes."
            )
        items = np.full((len(self), width), NO_ITEM)
        first_mentions = table["item"].mask(table.duplicated(), UNKNOWN)  # a repeat misses
        items[table["user"], table.groupby("user").cumcount()] = first_mentions
        return items


def is_from_outside(model: object) -> bool:
    """Tell whether a model makes its lists in a way of its own."""
    if isinstance(model, Model):
        return model._overrides("fit", "recommend")
    return hasattr(model, "fit") and hasattr(model, "recommend")


def _listed_ids(found: object, items: Ids) -> list[Hashable]:
    """Return the ids in whatever an outside model's `recommend` gave."""
    if isinstance(found, pd.DataFrame):
        check_choice("column of a list", "item", found.columns)
        return found["item"].tolist()
    if not isinstance(found, pd.Series) or found.name == "item":
        return list(as_id_list(found))
    if found.index.name == "item":
        return found.index.tolist()
    could_be = [list(ids) for ids in (found, found.index) if (items.codes(ids) != UNKNOWN).all()]
    if len(could_be) == 2 and len(found) and not found.index.equals(pd.RangeIndex(len(found))):
        raise InputError(
            "A model's list is a Series whose index and values could both be the items. "
            "Return series.index.tolist(), or series.tolist()."
        )
    return could_be[0] if could_be else found.tolist()


def ranking_metrics(hits: np.ndarray, likes: np.ndarray, n: int) -> dict[str, np.ndarray]:
    """Score hits[user, rank] on lists of length n, given each user's number of liked items.

    Average precision is divided by the most hits that a list of this length could have.
    """
    found = hits.sum(axis=1)
    place = np.arange(1, hits.shape[1] + 1)
    precision_at_hits = hits * hits.cumsum(axis=1) / place
    return {
        "precision": found / n,
        "recall": found / likes,
        "ndcg": ndcg(hits, likes, n),
        "f1": 2 * found / (n + likes),
        "hit_rate": np.minimum(found, 1.0),
        "map": precision_at_hits.sum(axis=1) / np.minimum(likes, n),
        "mrr": (hits / place).max(axis=1),
    }


def novelty(items: np.ndarray, train: RatingMatrix) -> np.ndarray:
    """Return the mean of -log2(the share of users who have an item), over items[user, rank]."""
    surprise = np.log2(train.n_users / np.maximum(train.per_item, 1))
    is_listed = items != NO_ITEM
    return (surprise[items] * is_listed).sum(axis=1) / np.maximum(is_listed.sum(axis=1), 1)


def diversity(items: np.ndarray, by_item: RatingMatrix) -> np.ndarray:
    """Return one minus the mean cosine of two listed items' sets of users; 0 for a single item.

    `by_item` is the transposed training set. Two items' cosine is worked out once, however many
    lists hold both.
    """
    is_listed = (items != NO_ITEM) & (by_item.per_user[items] > 0)
    row, rank = np.nonzero(is_listed)
    order = stable_order(items[row, rank])
    total = np.zeros(len(items))
    has_it = np.zeros(by_item.shape[1], np.uint8)
    cosines = np.zeros(by_item.shape[0]), np.full(by_item.shape[0], NO_ITEM)
    listed = np.where(is_listed, items, NO_ITEM)
    _add_cosines(
        listed, row[order], rank[order], by_item.user_start, by_item.item, has_it, *cosines, total
    )
    count = is_listed.sum(axis=1)
    return np.where(count > 1, 1 - 2 * total / np.maximum(count * (count - 1), 1), 0)


@vectorised
def _add_cosines(
    lists: np.ndarray,
    rows: np.ndarray,
    ranks: np.ndarray,
    start: np.ndarray,
    users: np.ndarray,
    has_it: np.ndarray,
    cosine: np.ndarray,
    known_for: np.ndarray,
    total: np.ndarray,
) -> None:
    """Go through the entries by item, and add the cosines with the rarer items of each list."""
    item = NO_ITEM
    for entry in range(len(rows)):
        current = lists[rows[entry], ranks[entry]]
        if current != item:
            for user in users[start[max(item, 0)] : start[item + 1]]:
                has_it[user] = 0
            item = current
            for user in users[start[item] : start[item + 1]]:
                has_it[user] = 1
        count = start[item + 1] - start[item]
        for other in lists[rows[entry]]:
            its_count = start[other + 1] - start[other]
            if other == NO_ITEM or (its_count, other) >= (count, item):
                continue
            if known_for[other] != item:
                shared = 0
                for user in users[start[other] : start[other + 1]]:
                    shared += has_it[np.uint32(user)]
                cosine[other] = shared / np.sqrt(count * its_count)
                known_for[other] = item
            total[rows[entry]] += cosine[other]
