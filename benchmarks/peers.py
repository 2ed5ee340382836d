"""bsim beside its peers on one MovieLens 1M fold and a CSV, a process for each.

    pip install -r benchmarks/requirements.txt; python benchmarks/peers.py

A peer that is not installed is skipped. Times are fit plus predict, without reading or converting
the data. The two fastest in a contest go on taking turns, so that a drift in speed falls on both.
Names as arguments, such as bsim_knn cornac_knn, run those entries alone.
"""

import ast
import os
import sys
import tempfile
from collections.abc import Callable
from importlib.util import find_spec

import numpy as np
import pandas as pd
from common import KS, isolated, long_tailed, movielens_fold, seconds
from scipy import sparse

import bsim
from bsim.core.paths import STORED_RESULTS

K = 50
TURNS = 3
DRAWS = 22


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


@bsim.measure
def near(pair: bsim.measures.Pair) -> float:
    """Score two users with NumPy, as most people would write it."""
    return 1 / (1 + abs(pair.a - pair.b).mean())


@bsim.measure
def near_in_a_loop(pair: bsim.measures.Pair) -> float:
    """Do the same without an array in between."""
    total = 0.0
    for j in range(len(pair.a)):
        total += abs(pair.a[j] - pair.b[j])
    return 1 / (1 + total / len(pair.a))


def bsim_own() -> float:
    """Time a measure of one's own."""
    train, test = movielens_fold()
    return seconds(lambda: bsim.evaluate(train, near, KS, test=test).summary(), 2)


def bsim_own_in_a_loop() -> float:
    """Time its other form."""
    train, test = movielens_fold()
    return seconds(lambda: bsim.evaluate(train, near_in_a_loop, KS, test=test).summary(), 2)


def bsim_users(by: str = "user") -> float:
    """Time the search for everyone's nearest, by a cosine of whole profiles."""
    train, _ = movielens_fold()
    return seconds(lambda: bsim.KNN("centred_cos", K, by).fit(train).neighbour_matrix())


def bsim_items() -> float:
    """Time the same for items."""
    return bsim_users("item")


def topn_users(by: str = "user") -> float:
    """Time sparse_dot_topn's search, with the same centring and norms, on as many threads."""
    from sparse_dot_topn import sp_matmul_topn

    train, _ = movielens_fold()
    owner, other = (train.user, train.item) if by == "user" else (train.item, train.user)

    def work() -> None:
        centred = (
            train.rating - (np.bincount(owner, train.rating) / np.bincount(owner).clip(1))[owner]
        )
        unit = centred / np.sqrt(np.bincount(owner, centred**2)).clip(1e-9)[owner]
        matrix = sparse.csr_matrix((unit.astype(np.float32), (owner, other)))
        sp_matmul_topn(matrix, matrix.T.tocsr(), K + 1, sort=True, n_threads=os.cpu_count())

    return seconds(work)


def topn_items() -> float:
    """Time the same for items."""
    return topn_users("item")


def reading(read: Callable[[str], object]) -> float:
    """Time reading a clean CSV of three million rows, each with a time of its own."""
    frame = long_tailed(3_000_000, 100_000, 30_000, seed=7).sample(frac=1, random_state=0)
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        frame.assign(timestamp=1_500_000_000 + np.arange(len(frame))).to_csv(file.name, index=False)
        return seconds(lambda: read(file.name), 3)


def bsim_read() -> float:
    """Time `read_ratings`, which also checks, codes and sorts the rows."""
    return reading(bsim.read_ratings)


def pandas_read() -> float:
    """Time `read_csv`."""
    return reading(pd.read_csv)


def bsim_factors() -> float:
    """Time fitting Factors."""
    train, _ = movielens_fold()
    return seconds(lambda: bsim.Factors().fit(train), 2)


def myfm_factors() -> float:
    """Time a few draws of Bayesian SVD++. Each takes equally long, so they are scaled up."""
    import rating_rivals

    train, test = movielens_fold()
    taken = seconds(lambda: rating_rivals.bayesian_svd(train, test.take(range(10)), DRAWS), 1)
    return taken * rating_rivals.SAMPLES / DRAWS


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
    [bsim_knn, cornac_knn, lenskit_knn, surprise_knn, bsim_own, bsim_own_in_a_loop],
    [bsim_users, topn_users],
    [bsim_items, topn_items],
    [bsim_read, pandas_read],
    [bsim_factors, myfm_factors],
    [bsim_blend, surprise_svd],
]


def is_installed(entrant: Callable[[], float]) -> bool:
    """Tell whether the library that an entrant is named after is there."""
    library = entrant.__name__.split("_")[0]
    return find_spec("sparse_dot_topn" if library == "topn" else library) is not None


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
        run(list(filter(is_installed, named)))
