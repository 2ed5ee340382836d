"""bsim beside its peers on one MovieLens 1M fold, each in a process of its own.

    pip install -r benchmarks/requirements.txt; python benchmarks/peers.py

A peer that is not installed is skipped. Times are fit plus predict, without reading or converting
the data. The two fastest in a contest go on taking turns, so that a drift in speed falls on both.
Names as arguments, such as bsim_knn cornac_knn, run those entries alone.
"""

import ast
import sys
from collections.abc import Callable
from importlib.util import find_spec

import numpy as np
import pandas as pd
from common import KS, isolated, movielens_fold, seconds
from scipy import sparse

import bsim
from bsim.core.paths import STORED_RESULTS

K = 50
TURNS = 3


def rows(ratings: bsim.Ratings) -> pd.DataFrame:
    """Return the ratings in codes."""
    return pd.DataFrame({"user": ratings.user, "item": ratings.item, "rating": ratings.rating})


def bsim_knn() -> float:
    """Time BS at ten values of K."""
    train, test = movielens_fold()
    return seconds(lambda: bsim.evaluate(train, "bs", KS, test=test).summary())


def surprise_knn() -> float:
    """Time PCC at one K."""
    import surprise

    train, test = movielens_fold()
    data = surprise.Dataset.load_from_df(rows(train), surprise.Reader()).build_full_trainset()
    pairs = list(rows(test).itertuples(index=False))
    model = surprise.KNNWithMeans(K, sim_options={"name": "pearson"}, verbose=False)
    return seconds(lambda: model.fit(data).test(pairs), 1)


def cornac_knn() -> float:
    """Time PCC at one K."""
    import cornac

    train, test = movielens_fold()
    data = cornac.data.Dataset.from_uir(list(rows(train).itertuples(index=False, name=None)))
    known = rows(test).query("user in @data.uid_map and item in @data.iid_map")
    pairs = list(zip(known["user"].map(data.uid_map), known["item"].map(data.iid_map), strict=True))

    def work() -> None:
        model = cornac.models.UserKNN(k=K, similarity="pearson", verbose=False).fit(data)
        for user, item in pairs:
            model.rate(user, item)

    return seconds(work, 1)


def lenskit_knn() -> float:
    """Time the cosine at one K."""
    from lenskit.data import ItemList, from_interactions_df
    from lenskit.knn import UserKNNScorer

    train, test = movielens_fold()
    data = from_interactions_df(rows(train))
    asked = [
        (int(user), ItemList(item_ids=own.to_numpy()))
        for user, own in rows(test).groupby("user")["item"]
    ]

    def work() -> None:
        model = UserKNNScorer(max_nbrs=K)
        model.train(data)
        for user, items in asked:
            model(user, items)

    return seconds(work, 1)


def bsim_search() -> float:
    """Time the search for every user's nearest, by the one measure that similaripy has too."""
    train, _ = movielens_fold()
    return seconds(lambda: bsim.KNN("centred_cos", K).fit(train).neighbour_matrix())


def bsim_search_co_rated() -> float:
    """Time the same search with the cosine of co-rated items."""
    train, _ = movielens_fold()
    return seconds(lambda: bsim.KNN("cos", K).fit(train).neighbour_matrix())


def similaripy_search() -> float:
    """Time the search for every user's nearest."""
    import similaripy

    train, _ = movielens_fold()
    matrix = sparse.csr_matrix((train.rating.astype(np.float32), (train.user, train.item)))
    return seconds(lambda: similaripy.cosine(matrix, k=K, verbose=False))


def bsim_blend() -> float:
    """Time Blend, with its tuning."""
    train, test = movielens_fold()
    return seconds(lambda: bsim.evaluate(train, "blend", 1, test=test), 2)


def surprise_svd() -> float:
    """Time SVD, already tuned."""
    from rating_rivals import svd_predictor

    settings = ast.literal_eval(
        pd.read_csv(STORED_RESULTS / "svd.csv", index_col="dataset").loc[
            "ml-1m", "first_fold_settings"
        ]
    )
    return seconds(svd_predictor(*movielens_fold(), settings), 1)


CONTESTS = [
    [bsim_knn, cornac_knn, lenskit_knn, surprise_knn],
    [bsim_search, bsim_search_co_rated, similaripy_search],
    [bsim_blend, surprise_svd],
]


def run(contest: list[Callable[[], float]]) -> None:
    """Print each entrant's median time and memory, and its ratio to the first's time."""
    runs = {entrant: [isolated(entrant)] for entrant in contest}
    for entrant in sorted(contest, key=runs.__getitem__)[:2] * (TURNS - 1):
        runs[entrant].append(isolated(entrant))
    medians = {entrant: np.median(own, axis=0) for entrant, own in runs.items()}
    for entrant, (time, peak) in medians.items():
        ratio = time / medians[contest[0]][0]
        print(f"{entrant.__name__}: {time:.2f} s, {peak:.0f} MB, {ratio:.1f} x", flush=True)


if __name__ == "__main__":
    for each in CONTESTS:
        named = [entrant for entrant in each if entrant.__name__ in sys.argv or not sys.argv[1:]]
        run([entrant for entrant in named if find_spec(entrant.__name__.split("_")[0])])
