"""`evaluate` and its `Result`: measures and models on held-out ratings, at every K in one pass."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, as_counts, check_choice, check_count, warn
from ..measures import PAPER, Bayesian, as_measure
from ..measures.own import from_file
from ..models import KNN, Model, as_model
from ..reading import as_training
from . import tasks
from .folds import FEW, VIEWS, FoldMaker, make_folds
from .significance import UserErrors

KS = tuple(range(5, 55, 5))  # the paper's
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
    """Cross-validate, or with `test` train on all of `ratings` and score on that.

    measures: names, measures or models, in a list or under labels. A measure runs in the paper's user-based KNN.
    k: every KNN runs at each, and other models repeat one result. Without it, measures run at 5, 10, ..., 50;
        so do KNN models, unless one of them has been given a k: then each keeps its own.
    cold, niche: a user or an item is in that view with fewer training ratings than this.
    client: a Dask client, or a scheduler's address.
    """
    check_count("cold", cold)
    check_count("niche", niche)
    ratings, given, ks = as_training(ratings), labelled(measures), as_counts("k", KS if k is None else k)
    models = {label: as_model(method, threads) for label, method in given.items()}
    own_k = keeps_own_k(given, None if k is None else ks)
    return Result(make_folds(ratings, test, folds, seed), models, ks, own_k, (cold, niche), (threads, client))


def labelled(methods: Any) -> dict[Any, Any]:
    """{label: method} from that, from one method or from a list. "file.py:name" is labelled by its name."""
    if isinstance(methods, Mapping):
        pairs = list(methods.items())
    else:
        pairs = [
            (None, m)
            for m in (methods if isinstance(methods, Iterable) and not isinstance(methods, str) else [methods])
        ]
    found: dict[Any, Any] = {}
    for label, method in pairs:
        name, method = from_file(method) if isinstance(method, str) and ":" in method else (str(method), method)
        if (label := name if label is None else label) in found:
            raise InputError(f"Two measures have the same name, {label}. Rename one, or give {{label: measure}}.")
        found[label] = method
    if not found:
        raise InputError("There are no measures to evaluate.")
    return found


def keeps_own_k(methods: Mapping[Any, Any], ks: Sequence[int] | None) -> dict[Any, int]:
    """The KNN models that run at their own k. Where the caller's `ks` overrule one, that is said."""
    own = {label: model for label, model in methods.items() if isinstance(model, KNN)}
    if ks is None:
        return {label: model.k for label, model in own.items()} if any(m.k != KNN.k for m in own.values()) else {}
    if len({repr(m) for m in own.values()}) > len({repr(as_model(m).set_params(k=1)) for m in own.values()}):
        raise InputError("Two models differ in k alone, and k= would make them one. Leave k= out, or list both in it.")
    if overruled := [label for label, model in own.items() if model.k not in (KNN.k, *ks)]:
        warn(f"k={list(ks)} takes the place of the k of {overruled}.")
    return {}


class Result:
    """The errors of an evaluation, as tidy tables."""

    def __init__(
        self,
        folds: Sequence[FoldMaker],
        models: dict[Any, Model],
        ks: list[int],
        own_k: Mapping[Any, int],
        few: tuple[int, int],
        workers: tuple[int | None, Any],
    ) -> None:
        self._folds, self._models, self._ks, self._own_k, self._few = folds, models, ks, own_k, few
        self._workers, self._errors = workers, dict[int, UserErrors]()
        self._totals = self._evaluation().add_up(partial(tasks.error_totals, cold=few[0], niche=few[1]), *workers)

    def by_fold(self) -> pd.DataFrame:
        """The rows of `summary`, for each fold."""
        totals = self._totals
        views = np.stack(
            [totals.sum(axis=(3, 4)), totals[:, :, :, 1].sum(axis=3), totals[:, :, :, :, 1].sum(axis=3)], 3
        )
        scored = np.stack([views.sum(axis=4), views[..., 1, :]], axis=4)
        n, absolute, squared = np.moveaxis(scored, -1, 0)
        with np.errstate(invalid="ignore"):
            coverage = np.broadcast_to(n[..., 1:] / n[..., :1], n.shape)
            columns = {"mae": absolute / n, "rmse": np.sqrt(squared / n), "coverage": coverage, "n": n.astype(int)}
        levels = [range(len(totals)), list(self._models), self._all_ks, VIEWS, ["all", "covered"]]
        index = pd.MultiIndex.from_product(levels, names=["fold", *KEYS])
        table = pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index).reset_index()
        own = table["measure"].map(self._own_k)
        return table[(table["k"] == own) | (own.isna() & table["k"].isin(self._ks))].reset_index(drop=True)

    def summary(self) -> pd.DataFrame:
        """Errors averaged over ratings, then over folds. An empty view has n = 0 and NaN.

        scored="covered" counts the ratings for which the measure found a neighbour, as the paper does;
        "all" counts every test rating. `coverage` is the covered share of the view.
        """
        how = {"mae": "mean", "rmse": "mean", "coverage": "mean", "n": "sum"}
        return self.by_fold().groupby(KEYS, sort=False).agg(how).reset_index()

    def table(self, k: int | None = None, view: str = "all") -> pd.DataFrame:
        """One row a measure at one K, the largest by default: both scorings side by side, best first."""
        summary, k = self.summary(), self._k(k)
        return side_by_side(summary.assign(k=summary["k"].mask(summary["measure"].isin(list(self._own_k)), k)), k, view)

    def predictions(self, k: int | None = None) -> pd.DataFrame:
        """Every test rating, with a column of predictions for each measure. It runs the models again."""
        parts = []
        for number, (fold, rating, _) in enumerate(self._collect(self._k(k))):
            test = fold.test
            ids = {"user": (test.user, test.users.given), "item": (test.item, test.items.given)}
            pairs = {"fold": number} | {name: pd.Categorical.from_codes(*each) for name, each in ids.items()}
            predicted = pd.DataFrame(rating.T, columns=list(self._models))
            parts.append(pd.concat([pd.DataFrame(pairs).assign(rating=fold.truth), predicted], axis=1))
        return pd.concat(parts, ignore_index=True)

    def by_user(self) -> pd.DataFrame:
        """Each user's sum of absolute errors, with a column for each (measure, k). It runs the models again."""
        users, evaluation = self._folds[0]().test.users.given, self._evaluation()
        sums = np.zeros((len(self._models), len(users), len(self._all_ks)))
        for task, (user, errors) in evaluation.run(_user_sums, *self._workers):
            sums[np.ix_(task.group, user)] += errors
        columns = pd.MultiIndex.from_product([list(self._models), self._all_ks], names=["measure", "k"])
        return pd.DataFrame(np.hstack(list(sums)), users.rename("user"), columns)

    def differences(self, reference: Any, k: int | None = None, metric: str = "mae", view: str = "all") -> pd.DataFrame:
        """The reference's error minus each other's on the same ratings: below 0 the reference is better.

        `low` and `high` bound a 95% interval from resampling users. `p_holm` is corrected for the number of
        rows, and `significant` and `verdict` go by it.
        """
        check_choice("measure", reference, self._models)
        if (k := self._k(k)) not in self._errors:
            errors = None
            for fold, rating, _ in self._collect(k):
                errors = errors or UserErrors(list(self._models), len(fold.test.users), VIEWS)
                errors.add(0, fold.test.user, rating - fold.truth, [slice(None), *fold.views(slice(None), *self._few)])
            self._errors[k] = errors  # type: ignore[assignment]
        return self._errors[k].differences(reference, None, view, metric)

    def c_used(self) -> pd.DataFrame:
        """The c of each Bayesian measure in each fold. An automatic c can flip between folds."""
        rows = []
        for fold, make in enumerate(self._folds):
            train = make().train
            for label, model in self._models.items():
                if isinstance(model, KNN) and isinstance(measure := as_measure(model.measure), Bayesian):
                    rows.append((fold, label, measure.c_for(train.transpose() if model.by == "item" else train)))
        return pd.DataFrame(rows, columns=["fold", "measure", "c"])

    def __setstate__(self, state: dict[str, Any]) -> None:
        """With what a pickle of release 0.1.0 lacks."""
        vars(self).update({"_folds": state.get("_exams"), "_own_k": {}, "_few": (FEW, FEW), "_errors": {}} | state)

    def __repr__(self) -> str:
        own = ", or a model's own k" * bool(self._own_k)
        return f"Result at K = {self._ks[-1]}{own}\n{self.table().round(4).to_string(index=False)}"

    @property
    def _all_ks(self) -> list[int]:
        return sorted({*self._ks, *self._own_k.values()})

    def _k(self, k: int | None) -> int:
        if k is not None and k not in self._ks:
            raise InputError(f"k = {k} was not evaluated; choose from {self._ks}.")
        return self._ks[-1] if k is None else k

    def _evaluation(self) -> tasks.Evaluation:
        return tasks.Evaluation(self._folds, [list(self._models.values())] * len(self._folds), self._all_ks)

    def _collect(self, k: int) -> Any:
        models = [
            as_model(model).set_params(k=self._own_k.get(label, k)) if isinstance(model, KNN) else model
            for label, model in self._models.items()
        ]
        return tasks.collect(tasks.Evaluation(self._folds, [models] * len(self._folds), None), *self._workers)


def _user_sums(block: tasks.Block) -> tuple[np.ndarray, np.ndarray]:
    user = block.fold.test.user[block.pairs]
    order = np.argsort(user, kind="stable")
    distinct, first = np.unique(user[order], return_index=True)
    errors = abs(block.predictions() - block.fold.truth[block.pairs, None])
    return distinct, np.add.reduceat(errors[:, order], first, axis=1)


def side_by_side(summary: pd.DataFrame, k: int, view: str = "all") -> pd.DataFrame:
    """`Result.table` from the rows of a summary, such as a stored one."""
    check_choice("view", view, VIEWS)
    rows = summary[(summary["k"] == k) & (summary["view"] == view)].set_index("measure")
    every, covered = (rows[rows["scored"] == scored] for scored in ("all", "covered"))
    table = every[["mae", "rmse", "coverage"]].join(covered[["mae", "rmse"]].add_suffix("_covered"))
    return table.sort_values("mae", kind="stable").reset_index()
