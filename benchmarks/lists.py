"""Recommender beside irspack's EASE, RP3beta and iALS: python benchmarks/lists.py [DATA ... | cost]

Each peer is tuned by NDCG@10 inside the first fold's training ratings, and may learn from all rated items or from
the liked ones alone. It writes reports/results/lists.csv, which chapter 16 reads. `cost` times the tuned models.
"""

import ast
import io
import sys
from contextlib import redirect_stdout
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import FULL, coordinate_search, isolated, movielens_fold, seconds, store
from scipy import sparse

import bsim
from bsim.paths import STORED_RESULTS

EASE_HEAD = 4000  # its items x items matrix is dense
TUNING_USERS, TEST_USERS = 2000, 10_000
# For each peer: irspack's class, the first setting, and what the search tries.
PEERS: dict[str, tuple[str, dict[str, Any], dict[str, list]]] = {
    "EASE": ("DenseSLIMRecommender", {"reg": 300}, {"reg": [10, 30, 100, 1000, 3000, 10_000]}),
    "RP3beta": (
        "RP3betaRecommender",
        {"alpha": 1.0, "beta": 0.3, "top_k": 200, "normalize_weight": False},
        {"beta": [0.0, 0.15, 0.6], "alpha": [0.3, 0.6], "top_k": [50, 1000], "normalize_weight": [True]},
    ),
    "iALS": (
        "IALSRecommender",
        {"n_components": 64, "alpha0": 0.1, "reg": 0.01},
        {"reg": [0.001, 0.003, 0.03], "alpha0": [0.01, 0.03, 0.3], "n_components": [16, 128]},
    ),
}


class Peer:
    def __init__(self, name: str, liked_only: bool, **settings: Any) -> None:
        self.name, self.liked_only, self.settings = name, liked_only, settings

    def fit(self, ratings: bsim.Ratings) -> "Peer":
        import irspack

        shape, where = (len(ratings.users), len(ratings.items)), (ratings.user, ratings.item)
        self.items = np.argsort(-ratings.per_item, kind="stable")[
            : EASE_HEAD if self.name == "EASE" else ratings.n_items
        ]
        self.rated = sparse.csr_matrix((np.ones(len(ratings)), where), shape)[:, self.items]
        inputs = sparse.csr_matrix((1.0 * (ratings.liked | (not self.liked_only)), where), shape)[:, self.items]
        inputs.eliminate_zeros()
        with redirect_stdout(io.StringIO()):  # its progress bar
            self.model = getattr(irspack, PEERS[self.name][0])(inputs, **self.settings).learn()
        return self

    def scores(self, users: np.ndarray) -> np.ndarray:
        scores = np.array(self.model.get_score(users), order="C")
        if self.name != "iALS":  # where nothing is known, the more rated item wins
            scores = scores - 1e-12 * np.arange(scores.shape[1])
        scores[self.rated[users].nonzero()] = -np.inf
        return scores

    def lists(self, users: np.ndarray) -> list[list[int]]:
        from irspack.utils.id_mapping import retrieve_recommend_from_score

        blocks = np.array_split(users, len(users) // 200 + 1)
        return [
            [at for at, _ in own]
            for some in blocks
            for own in retrieve_recommend_from_score(self.scores(some), [], 10, 2)
        ]


class Listed:
    """A peer's lists for the users of a test set, made in batches."""

    def __init__(self, peer: Peer, test: bsim.Ratings) -> None:
        self.peer, self.users = peer, np.flatnonzero(test.per_user)

    def fit(self, ratings: bsim.Ratings) -> None:
        ids = ratings.items.given.to_numpy()[self.peer.fit(ratings).items]
        self.lists = dict(
            zip(ratings.users.given[self.users], (ids[own] for own in self.peer.lists(self.users)), strict=True)
        )

    def recommend(self, user: Any, n: int) -> np.ndarray:
        return self.lists[user][:n]


def some_users(train: bsim.Ratings, test: bsim.Ratings, most: int) -> tuple[bsim.Ratings, bsim.Ratings]:
    users = np.unique(test.user[test.liked & (train.per_user[test.user] > 0)])
    return train, test.take(np.isin(test.user, np.random.default_rng(0).permutation(users)[:most]))


def tuned(name: str, train: bsim.Ratings) -> dict[str, Any]:
    rest, held = some_users(*train.split(0, 10 if len(train) > 300_000 else 5), TUNING_USERS)

    def loss(settings: dict[str, Any]) -> float:
        return -bsim.evaluate_top_n(rest, held, {name: Listed(Peer(name, **settings), held)})["ndcg"].iloc[-1]

    return coordinate_search(
        loss, PEERS[name][1] | {"liked_only": False}, {"liked_only": [True]} | PEERS[name][2], passes=2
    )


def quality(data: str) -> pd.DataFrame:
    train, test = some_users(*bsim.load_dataset(data).split(), TEST_USERS)
    settings = {name: tuned(name, train) for name in PEERS}
    peers = {name: Listed(Peer(name, **own), test) for name, own in settings.items()}
    table = bsim.evaluate_top_n(train, test, {"Recommender": bsim.Recommender()} | peers)
    gaps = table.differences("Recommender").set_index("other")[["difference", "low", "high", "verdict_alone"]]
    rows = table[["measure", "ndcg", "catalogue", "users"]].join(
        gaps.rename(columns={"verdict_alone": "verdict"}), "measure"
    )
    return rows.assign(settings=rows["measure"].map(settings), dataset=data)[["dataset", *rows, "settings"]]


def fits_in_turns() -> np.ndarray:
    """Recommender's median time and Blend's. They take turns, so that a drift in the machine's speed falls on both."""
    train, models = movielens_fold()[0], [bsim.Recommender(), bsim.Blend()]
    turns = [[seconds(partial(model.fit, train), 1) for model in models] for _ in range(10)]
    return np.median(turns[1:], axis=0)


def our_lists() -> float:
    ratings = bsim.load_dataset("epinions")
    bsim.Recommender().fit(ratings.take(ratings.user < 100)).recommend()  # compiles the kernels
    return seconds(lambda: bsim.Recommender().fit(ratings).recommend(), 1)


def ials_lists() -> float:
    stored = pd.read_csv(STORED_RESULTS / "lists.csv", index_col=["dataset", "measure"])
    peer, ratings = (
        Peer("iALS", **ast.literal_eval(stored["settings"]["epinions", "iALS"])),
        bsim.load_dataset("epinions"),
    )

    return seconds(lambda: peer.fit(ratings).lists(np.arange(len(ratings.users))), 1)


if __name__ == "__main__":
    if sys.argv[1:] == ["cost"]:
        print("Fitting MovieLens 1M: Recommender {:.2f} s, Blend {:.2f} s".format(*fits_in_turns()), flush=True)
        for name, entry in {"Recommender fits and lists Epinions": our_lists, "iALS does the same": ials_lists}.items():
            print("{}: {:.1f} s, {:.0f} MB".format(name, *isolated(entry)), flush=True)
    else:
        for data in sys.argv[1:] or [*FULL, "sample"]:
            store("lists", quality(data))
