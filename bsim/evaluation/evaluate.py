"""`evaluate` and its `Result`: the paper's experiment, for any measures and models.

Each test rating is predicted from the other folds, at every K in one pass. MAE is the mean of
|prediction - rating|, and RMSE the root of the mean of its square. The paper scores only the
*covered* ratings, for which a measure found a neighbour. We also score all of them.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from ..core.checks import InputError, as_counts, check_choice
from ..measures.bayesian import Bayesian
from ..measures.names import PAPER, as_measure
from ..models.knn import KNN
from ..storage import State, Stored, plain
from .methods import Label, as_rating_model, labelled, own_ks
from .significance import UserErrors, totals_by
from .splits import FEW, VIEWS, Split, Unknown, checked_few, make_splits
from .tasks import Block, Evaluation, Predictions, Workers, predict_folds, totals_by_kind

PAPER_KS = tuple(range(5, 55, 5))
SCORINGS = ("all", "covered")
KEYS = ["measure", "k", "view", "scored"]


def evaluate(
    ratings: object,
    measures: object = PAPER,
    k: int | Iterable[int] | None = None,
    folds: int = 5,
    seed: int = 0,
    *,
    test: object = None,
    cold: int = FEW,
    niche: int = FEW,
    threads: int | None = None,
    client: object = None,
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
    few = checked_few(cold, niche)
    ks = as_counts("k", PAPER_KS if k is None else k)
    methods = labelled(measures)
    models = {label: as_rating_model(method, threads) for label, method in methods.items()}
    own_k = own_ks(methods, k_was_given=k is not None)
    splits = make_splits(ratings, test, folds, seed)
    result = Result(splits, models, ks, own_k, few, np.zeros(0), Workers(threads, client))
    totals = result._evaluation().add_up(partial(totals_by_kind, few=few), result._workers)
    return replace(result, _totals=totals.squeeze(axis=3))


@dataclass(eq=False, repr=False)
class Result(Stored):
    """The errors that `evaluate` found, as tidy tables."""

    _splits: list[Split]
    _models: dict[Label, object]
    _ks: list[int]
    _own_k: dict[Label, int]  # of the KNNs that keep theirs
    _few: tuple[int, int]
    _totals: np.ndarray  # [fold, model, K, is cold, is niche, is covered, total]
    _workers: Workers = field(default_factory=Workers)
    _user_errors: dict[int, UserErrors] = field(default_factory=dict)  # by K, once asked for

    @property
    def unknown(self) -> Unknown:
        """How many test ratings have a user or an item that their training set does not."""
        return Unknown._among(self._splits)

    def by_fold(self) -> pd.DataFrame:
        """Return the rows of `summary` for each fold."""
        everyone = self._totals.sum(axis=(3, 4))
        cold = self._totals[:, :, :, 1].sum(axis=3)
        niche = self._totals[:, :, :, :, 1].sum(axis=3)
        uncovered, covered = np.moveaxis(np.stack([everyone, cold, niche], axis=3), 4, 0)
        scored = np.stack([uncovered + covered, covered], axis=4)

        levels = [range(len(self._splits)), list(self._models), self._all_ks, VIEWS, SCORINGS]
        index = pd.MultiIndex.from_product(levels, names=["fold", *KEYS])
        n, absolute, squared = scored.reshape(-1, 3).T
        n_all, n_covered = n.reshape(-1, 2).T
        with np.errstate(invalid="ignore"):
            columns = {"mae": absolute / n, "rmse": np.sqrt(squared / n)}
            columns |= {"coverage": (n_covered / n_all).repeat(2), "n": n.astype(int)}
        table = pd.DataFrame(columns, index).reset_index()

        own_k = table["measure"].map(self._own_k)
        was_asked = np.where(own_k.isna(), table["k"].isin(self._ks), table["k"] == own_k)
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
        summary.loc[summary["measure"].isin(list(self._own_k)), "k"] = k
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
        for number, found in enumerate(self._predictions(self._checked_k(k))):
            test = found.fold.test
            pairs = {
                "fold": number,
                "user": pd.Categorical.from_codes(test.matrix.user, test.users.given),
                "item": pd.Categorical.from_codes(test.matrix.item, test.items.given),
                "rating": found.fold.truth,
            }
            predicted = pd.DataFrame(found.rating.T, columns=list(self._models))
            tables.append(pd.concat([pd.DataFrame(pairs), predicted], axis=1))
        return pd.concat(tables, ignore_index=True)

    def by_user(self) -> pd.DataFrame:
        """Return each user's total absolute error, with a column for each (measure, k).

        It runs the models again.
        """
        users = self._splits[0].fold().test.users.given
        sums = np.zeros((len(self._models), len(users), len(self._all_ks)))
        for task, (user, errors) in self._evaluation().run(_absolute_by_user, self._workers):
            sums[np.ix_(np.array(task.models), user)] += errors
        levels = [list(self._models), self._all_ks]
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
        check_choice("measure", reference, self._models)
        k = self._checked_k(k)
        if k not in self._user_errors:
            self._user_errors[k] = self._errors_by_user(k)
        return self._user_errors[k]._bootstrap(view, metric).differences(reference)

    def c_used(self) -> pd.DataFrame:
        """Return the c of each Bayesian measure in each fold, and its origin. The rule can flip."""
        knns = {label: m for label, m in self._models.items() if isinstance(m, KNN)}
        rows = []
        for number, split in enumerate(self._splits):
            train = split.fold().train.matrix
            for label, model in knns.items():
                measure = as_measure(model.measure)
                if isinstance(measure, Bayesian):
                    walked = train.transpose() if model.by == "item" else train
                    rows.append((number, label, measure.c_for(walked), measure.c_origin(walked)))
        return pd.DataFrame(rows, columns=["fold", "measure", "c", "origin"])

    def __repr__(self) -> str:
        title = f"Result at K = {self._ks[-1]}"
        if self._own_k:
            title += ", or a model's own k"
        table = self.table().round(4).to_string(index=False)
        return "\n".join([title, table, str(self.unknown), *c_sentences(self.c_used())])

    @property
    def _all_ks(self) -> list[int]:
        return sorted({*self._ks, *self._own_k.values()})

    def _evaluation(self) -> Evaluation:
        """Run every model on every fold, at every K that some model runs at."""
        models = [list(self._models.values())] * len(self._splits)
        return Evaluation(self._splits, models, self._all_ks)

    def _predictions(self, k: int) -> Iterator[Predictions]:
        """Yield each fold's predictions at one K, or at a model's own."""
        models = [
            model._unfitted(k=self._own_k.get(label, k)) if isinstance(model, KNN) else model
            for label, model in self._models.items()
        ]
        return predict_folds(self._splits, [models] * len(self._splits), self._workers)

    def _checked_k(self, k: int | None) -> int:
        if k is None:
            return self._ks[-1]
        without_own_k = self._models.keys() - self._own_k.keys()
        choices = self._ks if without_own_k else sorted(set(self._own_k.values()))
        if not isinstance(k, int | np.integer) or k not in choices:
            raise InputError(f"k = {k} was not evaluated; choose from {choices}.")
        return k

    def _errors_by_user(self, k: int) -> UserErrors:
        errors = UserErrors._zeros(list(self._models), len(self._splits[0].fold().test.users))
        for fold, rating, _ in self._predictions(k):
            errors._add(0, fold.test.matrix.user, rating - fold.truth, fold.views(self._few))
        return errors

    def _state(self) -> State:
        settings = {"models": self._models, "ks": self._ks, "own_k": self._own_k, "few": self._few}
        return {"splits": list(map(plain, self._splits)), **settings, "totals": self._totals}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        splits = [Split(**split) for split in state["splits"]]
        return cls(splits, *(state[name] for name in ("models", "ks", "own_k", "few", "totals")))


def _absolute_by_user(block: Block) -> tuple[np.ndarray, np.ndarray]:
    """Return a block's users, and their total absolute errors as [model, user, K]."""
    users, owner = np.unique(block.fold.test.matrix.user[block.pairs], return_inverse=True)
    errors = block.predictions() - block.fold.truth[block.pairs, None]
    return users, np.array([totals_by(owner, each.T, len(users))[1][0] for each in errors])


def c_sentences(c_used: pd.DataFrame) -> list[str]:
    """Say which c the Bayesian measures used, from `Result.c_used`, and where it came from."""
    by_measure = c_used.groupby(["measure", "origin"], sort=False)["c"]
    values = by_measure.agg(lambda c: " or ".join(c.map("{:.3g}".format).unique())).reset_index()
    return [
        f"c = {c} for {', '.join(map(str, labels[:3]))}{', ...' * (len(labels) > 3)}: {origin}."
        for (c, origin), labels in values.groupby(["c", "origin"], sort=False)["measure"]
    ]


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
