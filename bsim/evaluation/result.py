"""`evaluate` and its `Result`: measures and models on held-out ratings, at every K in one pass."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..core.checks import as_counts, check_choice
from ..core.errors import InputError
from ..core.stored import State, Stored
from ..measures import PAPER, Bayesian, as_measure
from ..models import KNN, RatingModel
from . import totals
from .folds import FEW, VIEWS, Split, Thresholds, Unknown
from .methods import Label, as_rating_model, labelled, own_ks
from .significance import UserErrors
from .tasks import Evaluation, Predictions, Workers, predict_folds
from .test_sets import make_splits

PAPER_KS = tuple(range(5, 55, 5))
SCORINGS = ("all", "covered")
KEYS = ["measure", "k", "view", "scored"]


def evaluate(
    ratings: Any,
    measures: Any = PAPER,
    k: int | Iterable[int] | None = None,
    folds: int = 5,
    seed: int = 0,
    *,
    test: Any = None,
    cold: int = FEW,
    niche: int = FEW,
    threads: int | None = None,
    client: Any = None,
) -> "Result":
    """Score measures and models with the settings that they have.

    Parameters
    ----------
    ratings : Ratings, whatever `read_ratings` takes, or a list of (train, test)
    measures : name, measure or model; a list of them; or {label: one of them}
        A measure runs in the paper's user-based predictor. By default, the paper's eight.
    k : int or list of int, optional
        Every measure and `KNN` runs at each, and other models repeat their one result.
        By default a measure runs at 5, 10, ..., 50, and a `KNN` at its own k.
    folds, seed : int
        The number of folds of the cross-validation, and the seed that deals them.
    test : Ratings, or whatever `read_ratings` takes, optional
        Train on all of `ratings` and score on these, in place of cross-validating.
    cold, niche : int
        A user is cold, and an item niche, with fewer training ratings than this.
    threads : int, optional
        By default, one for each core.
    client : Dask client or str, optional
        A cluster to run on, or its scheduler's address.

    Returns
    -------
    Result

    Examples
    --------
    >>> result = bsim.evaluate(bsim.load_dataset("sample"), ["bs", "user_mean"], k=50)
    >>> result.table()["measure"].tolist()
    ['bs', 'user_mean']
    """
    few = Thresholds(cold, niche)
    ks = as_counts("k", PAPER_KS if k is None else k)
    methods = labelled(measures)
    models = {label: as_rating_model(method, threads) for label, method in methods.items()}
    own_k = own_ks(methods, k_was_given=k is not None)
    splits = make_splits(ratings, test, folds, seed)
    setup = Setup(splits, models, ks, own_k, few)
    where = Workers(threads, client)
    error_totals = setup.evaluation().add_up(partial(totals.error_totals, few=few), where)
    return Result(setup, error_totals, where)


@dataclass(frozen=True)
class Setup(Stored):
    """What an evaluation runs."""

    splits: list[Split]
    models: dict[Label, RatingModel]
    ks: list[int]
    own_k: dict[Label, int]  # of the KNNs that keep theirs
    few: Thresholds

    @property
    def all_ks(self) -> list[int]:
        """Every K that some model runs at."""
        return sorted({*self.ks, *self.own_k.values()})

    def evaluation(self) -> Evaluation:
        """Run every model on every fold, at all those Ks."""
        return Evaluation(self.splits, [list(self.models.values())] * len(self.splits), self.all_ks)

    def predictions(self, k: int, where: Workers) -> Iterator[Predictions]:
        """Yield each fold's predictions at one K, or at a model's own."""
        models = [as_rating_model(model) for model in self.models.values()]
        for label, model in zip(self.models, models, strict=True):
            if isinstance(model, KNN):
                model.k = self.own_k.get(label, k)
        return predict_folds(self.splits, [models] * len(self.splits), where)


@dataclass(eq=False, repr=False)
class Result(Stored):
    """The errors that `evaluate` found, as tidy tables."""

    _setup: Setup
    _totals: np.ndarray  # of each fold, as `totals.error_totals` gives them
    _workers: Workers = field(default_factory=Workers)
    _user_errors: dict[int, UserErrors] = field(default_factory=dict)  # by K, once asked for

    @property
    def unknown(self) -> Unknown:
        """How many test ratings have a user or an item that their training set does not."""
        return Unknown.among(self._setup.splits)

    def by_fold(self) -> pd.DataFrame:
        """Return the rows of `summary` for each fold."""
        setup = self._setup
        everyone = self._totals.sum(axis=(3, 4))
        cold = self._totals[:, :, :, 1].sum(axis=3)
        niche = self._totals[:, :, :, :, 1].sum(axis=3)
        uncovered, covered = np.moveaxis(np.stack([everyone, cold, niche], axis=3), 4, 0)
        scored = np.stack([uncovered + covered, covered], axis=4)

        levels = [range(len(setup.splits)), list(setup.models), setup.all_ks, VIEWS, SCORINGS]
        index = pd.MultiIndex.from_product(levels, names=["fold", *KEYS])
        n, absolute, squared = scored.reshape(-1, 3).T
        n_all, n_covered = n.reshape(-1, 2).T
        with np.errstate(invalid="ignore"):
            columns = {"mae": absolute / n, "rmse": np.sqrt(squared / n)}
            columns |= {"coverage": (n_covered / n_all).repeat(2), "n": n.astype(int)}
        table = pd.DataFrame(columns, index).reset_index()

        own_k = table["measure"].map(setup.own_k)
        was_asked = np.where(own_k.isna(), table["k"].isin(setup.ks), table["k"] == own_k)
        return table[was_asked].reset_index(drop=True)

    def summary(self) -> pd.DataFrame:
        """Return the errors, averaged over the ratings and then over the folds.

        Returns
        -------
        pandas.DataFrame
            measure, k, view, scored, mae, rmse, coverage and n. `scored` is "covered" for the
            ratings that the measure found a neighbour for, as in the paper, or "all". `coverage`
            is the covered share of the view. An empty view has n = 0 and NaN.
        """
        return over_folds(self.by_fold())

    def table(self, k: int | None = None, view: str = "all") -> pd.DataFrame:
        """Return a row for each measure, best first, with both scorings side by side.

        Parameters
        ----------
        k : int, optional
            By default the largest. A `KNN` that kept its own k is shown at that.
        view : {"all", "cold_users", "niche_items"}
        """
        k = self._checked_k(k)
        summary = self.summary()
        summary.loc[summary["measure"].isin(list(self._setup.own_k)), "k"] = k
        return side_by_side(summary, k, view)

    def predictions(self, k: int | None = None) -> pd.DataFrame:
        """Return every test rating, with a column of predictions for each measure.

        It runs the models again.

        Parameters
        ----------
        k : int, optional
            As for `table`.
        """
        tables = []
        for number, found in enumerate(self._setup.predictions(self._checked_k(k), self._workers)):
            test = found.fold.test
            pairs = {
                "fold": number,
                "user": pd.Categorical.from_codes(test.matrix.user, test.users.given),
                "item": pd.Categorical.from_codes(test.matrix.item, test.items.given),
                "rating": found.fold.truth,
            }
            predicted = pd.DataFrame(found.rating.T, columns=list(self._setup.models))
            tables.append(pd.concat([pd.DataFrame(pairs), predicted], axis=1))
        return pd.concat(tables, ignore_index=True)

    def by_user(self) -> pd.DataFrame:
        """Return each user's total absolute error, with a column for each (measure, k).

        It runs the models again.
        """
        setup = self._setup
        users = setup.splits[0].fold().test.users.given
        sums = np.zeros((len(setup.models), len(users), len(setup.all_ks)))
        for task, (user, errors) in setup.evaluation().run(totals.user_errors, self._workers):
            sums[np.ix_(np.array(task.models), user)] += errors
        levels = [list(setup.models), setup.all_ks]
        columns = pd.MultiIndex.from_product(levels, names=["measure", "k"])
        return pd.DataFrame(np.hstack(list(sums)), users.rename("user"), columns)

    def differences(
        self, reference: Label, k: int | None = None, metric: str = "mae", view: str = "all"
    ) -> pd.DataFrame:
        """Set one measure's error against each other's, on the same ratings.

        Parameters
        ----------
        reference : label
        k, view
            As for `table`.
        metric : {"mae", "rmse"}

        Returns
        -------
        pandas.DataFrame
            As from `paired_differences`. Below 0, the reference is better.
        """
        check_choice("measure", reference, self._setup.models)
        k = self._checked_k(k)
        if k not in self._user_errors:
            self._user_errors[k] = self._errors_by_user(k)
        return self._user_errors[k].differences(reference, None, view, metric)

    def c_used(self) -> pd.DataFrame:
        """Return the c of each Bayesian measure in each fold. Under c="rule" it can flip."""
        knns = {label: m for label, m in self._setup.models.items() if isinstance(m, KNN)}
        rows = []
        for number, split in enumerate(self._setup.splits):
            train = split.fold().train.matrix
            for label, model in knns.items():
                measure = as_measure(model.measure)
                if isinstance(measure, Bayesian):
                    walked = train.transpose() if model.by == "item" else train
                    rows.append((number, label, measure.c_for(walked)))
        return pd.DataFrame(rows, columns=["fold", "measure", "c"])

    def __repr__(self) -> str:
        title = f"Result at K = {self._setup.ks[-1]}"
        if self._setup.own_k:
            title += ", or a model's own k"
        return f"{title}\n{self.table().round(4).to_string(index=False)}\n{self.unknown}"

    def _checked_k(self, k: int | None) -> int:
        setup = self._setup
        if k is None:
            return setup.ks[-1]
        without_own_k = setup.models.keys() - setup.own_k.keys()
        choices = setup.ks if without_own_k else sorted(set(setup.own_k.values()))
        if not isinstance(k, int | np.integer) or k not in choices:
            raise InputError(f"k = {k} was not evaluated; choose from {choices}.")
        return k

    def _errors_by_user(self, k: int) -> UserErrors:
        setup = self._setup
        errors = UserErrors.zeros(list(setup.models), len(setup.splits[0].fold().test.users))
        for fold, rating, _ in setup.predictions(k, self._workers):
            errors.add(0, fold.test.matrix.user, rating - fold.truth, fold.views(setup.few))
        return errors

    def _state(self) -> State:
        return {"_setup": self._setup, "_totals": self._totals}


def over_folds(by_fold: pd.DataFrame) -> pd.DataFrame:
    """Average the rows of several folds into those of one summary.

    Parameters
    ----------
    by_fold : pandas.DataFrame
        Rows of `Result.by_fold`, or the summaries of several folds in one table.
    """
    how = {"mae": "mean", "rmse": "mean", "coverage": "mean", "n": "sum"}
    return by_fold.groupby(KEYS, sort=False).agg(how).reset_index()


def side_by_side(summary: pd.DataFrame, k: int, view: str = "all") -> pd.DataFrame:
    """Make `Result.table` from the rows of a summary, such as a stored one.

    Parameters
    ----------
    summary : pandas.DataFrame
    k : int
    view : {"all", "cold_users", "niche_items"}
    """
    check_choice("view", view, VIEWS)
    rows = summary[(summary["k"] == k) & (summary["view"] == view)].set_index("measure")
    on_all = rows.loc[rows["scored"] == "all", ["mae", "rmse", "coverage"]]
    on_covered = rows.loc[rows["scored"] == "covered", ["mae", "rmse"]].add_suffix("_covered")
    return on_all.join(on_covered).sort_values("mae", kind="stable").reset_index()
