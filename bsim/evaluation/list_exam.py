"""`ListExam`: the users of one fold whose lists are scored, and the items that they liked."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.checks import check_count, check_flag, check_number, check_optional_count
from ..core.ids import UNKNOWN
from ..core.matrix import LIKED
from ..core.stored import Stored
from ..models import Model, Popular, as_model
from ..models.lists import Request
from ..models.queries import as_id_list
from . import list_metrics
from .folds import FEW, Fold
from .list_metrics import NO_ITEM

POPULAR = "Most popular"
RECENT = "Recently popular"
BASELINES = {POPULAR: Popular(recent=False), RECENT: Popular()}
NEARLY_ALL = 0.95


@dataclass(frozen=True)
class Rules:
    """The arguments of `evaluate_top_n` that say who is scored, and on what."""

    liked: float | None = None
    max_users: int | None = None
    new_users: bool = False
    cold: int = FEW
    seed: int = 0

    def __post_init__(self) -> None:
        if self.liked is not None:
            check_number("liked", self.liked)
        check_optional_count("max_users", self.max_users)
        check_flag("new_users", self.new_users)
        check_count("cold", self.cold)


@dataclass(frozen=True)
class Unscored(Stored):
    """The test users who liked something, their likes, and how many of each a list cannot serve."""

    users: int = 0
    likes: int = 0
    new_users: int = 0  # left out, since they have nothing in training
    likes_of_new_users: int = 0
    likes_of_new_items: int = 0  # by the other users; each is a miss for every model

    def __add__(self, other: "Unscored") -> "Unscored":
        return Unscored(**{name: count + vars(other)[name] for name, count in vars(self).items()})

    def __str__(self) -> str:
        sentences = [f"The test has {self.likes:,} likes by {self.users:,} users."]
        if self.new_users:
            sentences.append(
                f"Of those, {self.new_users:,} users with {self.likes_of_new_users:,} likes are "
                "new, and were not scored; new_users=True scores their fallback."
            )
        sentences.append(f"No list can hold {self.likes_of_new_items:,} likes of new items.")
        return " ".join(sentences)


class Lists(NamedTuple):
    """One way of ranking, and its items[user, rank]."""

    order: str
    items: np.ndarray


class ListExam:
    """Makes and marks the lists of one fold.

    A model sees the training set's times only if the test set is its future.
    """

    def __init__(self, fold: Fold, rules: Rules) -> None:
        self._fold = fold
        self._rules = rules
        self.is_by_time = fold.share_in_the_future() > NEARLY_ALL
        self.has_one_cut_off = fold.share_in_the_future(of_everyone=True) > NEARLY_ALL
        self.train = fold.train if self.is_by_time else replace(fold.train, time=None)
        scale = fold.train.scale
        liked = scale.low + LIKED * scale.span if rules.liked is None else rules.liked

        tester = fold.test.matrix.user
        is_like = fold.truth >= liked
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
        self._likes = pd.MultiIndex.from_arrays([tester[is_scored], fold.item[is_scored]])
        self._likes_per_user = np.bincount(tester[is_scored])[self._testers]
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

    def baselines(self, n: int) -> dict[str, Lists]:
        """Return the lists of the most popular items and, under a split by time, of the latest."""
        labels = [POPULAR, RECENT] if self.is_by_time else [POPULAR]
        found = {label: next(self.lists_of(BASELINES[label], n, [])) for label in labels}
        return {label: Lists("popularity", lists.items) for label, lists in found.items()}

    def lists_of(self, given: Any, n: int, orders: Sequence[str]) -> Iterator[Lists]:
        """Fit a model, and yield its lists in each of those `orders` that it has."""
        if is_from_outside(given):
            yield Lists("score", self._outside_lists(given, n))
            return
        model = as_model(given)._fit(self.train, self._fold.layout)
        own_orders = [order for order in orders if order in model.ORDERS] or model.ORDERS
        request = Request(n, self.train.per_item > 0, own_orders, threads=model._threads)
        for order, lists in model._lists(model.fitted_.core, self._users, request).items():
            items = np.full((len(self), n), NO_ITEM)
            items[lists.user, lists.rank] = lists.item
            yield Lists(order, items)

    def accuracy(self, items: np.ndarray) -> dict[str, np.ndarray]:
        """Return each user's metrics of accuracy."""
        listed = pd.MultiIndex.from_arrays([self._testers.repeat(items.shape[1]), items.ravel()])
        hits = listed.isin(self._likes).reshape(items.shape) & (items != NO_ITEM)
        return list_metrics.ranking_metrics(hits, self._likes_per_user)

    def marks(self, items: np.ndarray) -> pd.DataFrame:
        """Return a row for each user, with all their metrics."""
        table = pd.DataFrame({"user": self.ids, "cold": self.is_cold, **self.accuracy(items)})
        return table.assign(
            novelty=list_metrics.novelty(items, self.train.matrix),
            diversity=list_metrics.diversity(items, self.train.matrix),
        )

    def catalogue_share(self, items: np.ndarray) -> float:
        """Return the share of all items that is on any of these lists."""
        return len(np.unique(items[items != NO_ITEM])) / self.train.n_items

    def _outside_lists(self, given: Any, n: int) -> np.ndarray:
        model = deepcopy(given)
        model.fit(self.train)
        users = np.array(self.ids, object)
        is_known = self._users != UNKNOWN
        users[is_known] = self.train.users.given[self._users[is_known]]  # as the model knows them
        positions = []
        ids = []
        for position, user in enumerate(users):
            found = model.recommend(user, n)
            listed = list(as_id_list(found["item"] if isinstance(found, pd.DataFrame) else found))
            positions += [position] * len(listed[:n])
            ids += listed[:n]
        table = pd.DataFrame(
            {"user": np.array(positions, int), "item": self.train.items.codes(ids)}
        )
        items = np.full((len(self), n), NO_ITEM)
        first_mentions = table["item"].mask(table.duplicated(), UNKNOWN)  # a repeat misses
        items[table["user"], table.groupby("user").cumcount()] = first_mentions
        return items


def is_from_outside(model: object) -> bool:
    """Tell whether a model makes its lists in a way of its own."""
    if isinstance(model, Model):
        return type(model).recommend is not Model.recommend
    return hasattr(model, "fit") and hasattr(model, "recommend")
