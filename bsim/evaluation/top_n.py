"""`evaluate_top_n`: are the items at the top of a user's list ones that they turn out to like?"""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ..core.checks import InputError, as_counts, as_list, check_choice, check_optional_count
from ..core.ratings import Ratings
from ..models.base import Model
from ..models.knn import KNN
from ..models.predictor import RatingModel
from ..storage import State, Stored
from .methods import Label, as_model, labelled, own_ks
from .ranking_fold import (
    APART,
    BASELINES,
    LIST_METRICS,
    RankingFold,
    Rules,
    Unscored,
    is_from_outside,
)
from .significance import Bootstrap
from .splits import FEW, Unknown, make_splits

LONGEST_LIST = 10_000
DEFAULT_K = 50
LIST_VIEWS = ("all", "cold_users")
ROW = ["measure", "rank_by", "n"]
COLUMNS = ["measure", "rank_by", "precision", "recall", "ndcg", "catalogue", "users", "f1", "n"]
COLUMNS += [metric for metric in LIST_METRICS if metric not in COLUMNS]


class TopN(pd.DataFrame, Stored):
    """The table of `evaluate_top_n`: a row for each model, way of ranking and length of list.

    Attributes
    ----------
    unknown : Unknown or None
        How many test ratings have a user or an item that their training set does not.
    unscored : Unscored or None
        How many test users and likes could not be scored. The table prints it too.
    """

    _metadata: ClassVar[list[str]] = ["_by_user", "_catalogue", "unknown", "unscored"]
    _catalogue: pd.DataFrame | None = None
    unknown: Unknown | None = None
    unscored: Unscored | None = None

    def by_user(self) -> pd.DataFrame:
        """Return the metrics of every list: a row for each fold, user and row of this table."""
        return self._by_user.copy()

    def view(self, view: str) -> "TopN":
        """Return this table for some of the users.

        Parameters
        ----------
        view : {"all", "cold_users"}
        """
        check_choice("view", view, ["all"] if self._catalogue is None else LIST_VIEWS)
        if view == "all" or self._catalogue is None:
            return self
        by_user = self._by_user[self._by_user["cold"]]
        catalogue = self._catalogue.assign(catalogue=self._catalogue["of_cold_users"])
        return _table(by_user, catalogue, self.unknown, self.unscored)

    def differences(
        self, reference: str, metric: str = "ndcg", n: int | None = None
    ) -> pd.DataFrame:
        """Set one model's score against each other's, on the same users.

        Parameters
        ----------
        reference : str
            A model's label. One with two ways of ranking is named as in "BS by votes".
        metric : str
            A column of scores, other than catalogue.
        n : int, optional
            The length of the lists; by default the longest.

        Returns
        -------
        pandas.DataFrame
            As from `paired_differences`. Here the reference is better above 0.
        """
        return self._bootstrap(metric, n).differences(reference, lower_is_better=False)

    def _bootstrap(self, metric: str, n: int | None = None) -> Bootstrap:
        if self.empty:
            raise InputError("No user belongs to this view, so there is nothing to test.")
        check_choice("metric", metric, [name for name in LIST_METRICS if name in self._by_user])
        n = self["n"].max() if n is None else n
        check_choice("n", n, self["n"].unique())
        rows = self._by_user[self._by_user["n"] == n]
        has_several_orders = rows.groupby("measure")["rank_by"].transform("nunique") > 1
        with_order = rows["measure"].astype(str) + " by " + rows["rank_by"]
        method, labels = pd.factorize(rows["measure"].mask(has_several_orders, with_order))
        user, users = pd.factorize(rows["user"].astype(str))
        sums = np.zeros((len(users), len(labels)))
        np.add.at(sums, (user, method), rows[metric].to_numpy())
        lists_per_user = np.bincount(user[method == 0])
        return Bootstrap(labels, sums[None], lists_per_user[None])

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n{self.unscored or ''}".rstrip()

    def _repr_html_(self) -> str:
        return f"{super()._repr_html_()}<p>{self.unscored or ''}</p>"

    def _state(self) -> State:
        return {"table": pd.DataFrame(self)} | {
            name: getattr(self, name) for name in self._metadata
        }

    @classmethod
    def _from_state(cls, state: State) -> Self:
        table = cls(state["table"])
        for name in cls._metadata:
            setattr(table, name, state[name])
        return table


def evaluate_top_n(
    train: Any,
    test: Any = None,
    measures: Any = None,
    n: int | Sequence[int] = 10,
    k: int | None = None,
    *,
    folds: int = 5,
    liked: float | None = None,
    rank_by: Sequence[str] = ("rating", "votes"),
    max_users: int | None = None,
    new_users: bool = False,
    seen: bool = False,
    cold: int = FEW,
    seed: int = 0,
    threads: int | None = None,
) -> TopN:
    """Score the lists of `recommend`, beside a list of the most popular items.

    Every item that a user does not have in training competes. Users count if they have training
    ratings and a liked test rating. If the test set is the training set's future, recently
    popular items are a second baseline. Otherwise the models see no times.

    Parameters
    ----------
    train : Ratings, Events, whatever `read_ratings` takes, or a list of (train, test)
    test : Ratings, Events, or a source that reads as `train` did, optional
        Without it, `train` is cross-validated: evaluate_top_n(ratings, models).
    measures : as for `evaluate`
        By default `Recommender()`. A model from outside needs fit(Ratings), and
        recommend(user, n) that gives ids, or a table with a column `item`, best first.
    n : int or list of int
        The lengths of the lists, up to 10,000.
    k : int, optional
        For every measure and `KNN`. By default a measure has 50, and a `KNN` its own.
    folds, cold, seed, threads
        As for `evaluate`.
    liked : float, optional
        The lowest test rating that is a hit; by default three quarters up the scale.
    rank_by : list of {"rating", "votes"}
        The ways in which a predictor of ratings ranks. Each gets a row.
    max_users : int, optional
        Score a sample of this many users in each fold.
    new_users : bool
        Also score the users without training ratings, on the list that a model falls back on.
    seen : bool
        For events: a user's own items compete too, and a repeat is a hit. Their own most bought
        items are then a baseline, and precision and recall are also given for repeats and for
        new items apart. An outside model gets `seen=True` if its `recommend` takes that.

    Returns
    -------
    TopN
        The manual's page on the method defines its metrics.

    Examples
    --------
    >>> table = bsim.evaluate_top_n(*bsim.load_dataset("sample").split(), "recommender")
    >>> table.differences("recommender")[["other", "verdict"]]
              other verdict
    0  Most popular  better
    """
    if measures is None and _are_methods(test):
        test, measures = None, test  # the second argument was the models
    lengths = as_counts("n", n, LONGEST_LIST)
    orders = _checked_orders(rank_by)
    rules = Rules(liked, max_users, new_users, cold, seed, seen)
    models = _models("recommender" if measures is None else measures, k, threads)
    splits = make_splits(train, test, folds, seed, events=True)

    scores = RankingScores(lengths)
    for number, split in enumerate(splits):
        fold = scores.open(number, RankingFold(split.fold(), rules))
        for label, model in models.items() if len(fold) else []:
            for order, items in fold.lists_of(model, lengths[-1], orders).items():
                scores.add(number, fold, label, order, items)
    return scores.table(Unknown._among(splits))


def as_list_model(method: object, threads: int | None) -> Any:
    """Make an unfitted model. One from outside stays as it is."""
    is_foreign = is_from_outside(method) and not isinstance(method, Model)
    return method if is_foreign else as_model(method, threads)


def check_label_is_free(label: Label, rivals: Iterable[Label] = ()) -> None:
    """Refuse the label of a baseline, or of one of some `rivals`."""
    if label in (*BASELINES, *rivals):
        raise InputError(f"The label {label!r} is taken. Give your model another.")


def _checked_orders(rank_by: object) -> list[str]:
    orders = as_list(rank_by) or [rank_by]
    for order in orders:
        check_choice("rank_by", order, RatingModel.ORDERS)
    return [str(order) for order in orders]


def _models(measures: object, k: int | None, threads: int | None) -> dict[Label, object]:
    check_optional_count("k", k)
    methods = labelled(measures)
    own_k = own_ks(methods, k_was_given=k is not None)
    models = {}
    for label, method in methods.items():
        check_label_is_free(label)
        model = as_list_model(method, threads)
        if isinstance(model, KNN):
            model.k = own_k.get(label, k or DEFAULT_K)
        models[label] = model
    return models


def _table(
    by_user: pd.DataFrame,
    catalogue: pd.DataFrame,
    unknown: Unknown | None,
    unscored: Unscored | None,
) -> TopN:
    rows = by_user.groupby(ROW, sort=False)
    apart = [name for name in APART if name in by_user]
    table = rows[LIST_METRICS + apart].mean().assign(users=rows["user"].nunique())
    table = table.join(catalogue.groupby(ROW).mean()).reset_index()
    facts = {"_by_user": by_user, "_catalogue": catalogue, "unknown": unknown, "unscored": unscored}
    return TopN._from_state({"table": table[COLUMNS + apart], **facts})


class RankingScores:
    """The scores of lists, a fold and a model at a time."""

    def __init__(self, lengths: Sequence[int]) -> None:
        self._lengths = lengths
        self._by_user: list[pd.DataFrame] = []
        self._catalogue: list[dict[str, object]] = []
        self._unscored = Unscored(tests=0)

    def open(self, number: int, fold: RankingFold) -> RankingFold:
        """Start a fold, with its baselines."""
        self._unscored += fold.unscored
        for label, model in fold.baselines.items() if len(fold) else []:
            (items,) = fold.lists_of(model, self._lengths[-1]).values()
            self.add(number, fold, label, "popularity", items)
        return fold

    def add(
        self, number: int, fold: RankingFold, label: Label, order: str, items: np.ndarray
    ) -> None:
        """Score one model's lists, at each length."""
        for length in self._lengths:
            top = items[:, :length]
            row = {"measure": label, "rank_by": order, "n": length}
            scores = fold.scores(top, length)
            labels = pd.DataFrame({"fold": number, "user": scores.pop("user"), **row})
            self._by_user.append(labels.join(scores))
            shares = {"catalogue": fold.catalogue_share(top)}
            shares["of_cold_users"] = fold.catalogue_share(top[fold.is_cold])
            self._catalogue.append(row | shares)

    def table(self, unknown: Unknown) -> TopN:
        """Pool the folds."""
        if not self._by_user:
            raise InputError(
                f"No known user has a liked test rating, so no list could hit. {self._unscored}"
            )
        by_user = pd.concat(self._by_user, ignore_index=True)
        return _table(by_user, pd.DataFrame(self._catalogue), unknown, self._unscored)


def _are_methods(given: object) -> bool:
    """Tell methods from a test set, since either may be the second argument."""
    if isinstance(given, str):
        return ".py:" in given or not (Path(given).suffix or Path(given).exists())
    if isinstance(given, Mapping | list | tuple):
        members = given.values() if isinstance(given, Mapping) else given
        return not any(pd.api.types.is_list_like(member) for member in members)
    is_source = pd.api.types.is_list_like(given) or hasattr(given, "tocoo")
    return not (is_source or isinstance(given, Ratings | os.PathLike))
