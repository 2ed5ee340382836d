"""The arithmetic of `Recommender`: a ridge over the most rated items, the neighbours' votes, and each user's best.

Items are numbered here by their place in order of popularity, so the head comes first.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ..engine import workers
from ..engine.compiling import compiled, inner
from ..engine.layout import Layout
from ..measures import Measure
from ..ratings import Ratings, matrix
from .predictor import Neighbours

RATED_INPUT, RATED_TARGET = 0.5, 0.2  # what an item counts for that was rated but not liked; a liked one is 1
LEAST_SCORE = 1e-9  # anything lower is rounding noise
LISTED = np.dtype([("place", np.int64), ("score", float), ("vote", float)])  # the vote is a part of the score
Votes = tuple[np.ndarray, sparse.csr_array]  # [user, place], for the head and for the tail


class Scores:
    """A *mix* is the votes' share in the score of a head item, and their weight for any other item."""

    def __init__(self, layout: Layout, measure: Measure, k: int, head: int) -> None:
        train, self.k, self.head = layout.ratings, k, head
        self.order = _most_rated_first(train)
        self.place = np.argsort(self.order)
        targets = matrix(train, values(train, RATED_TARGET))[:, self.order]
        self._head_targets, self._tail_targets = _arrays(targets[:, :head]), targets[:, head:]
        self.rated = matrix(train, np.ones(len(train), np.int32))  # by the items' own codes
        self.neighbours = Neighbours(layout, [measure], np.zeros(len(train)), by_item=False)

    def inputs(self, asking: Ratings, users: np.ndarray) -> sparse.csr_array:
        return matrix(asking, values(asking, RATED_INPUT))[users][:, self.order]

    def nearest(self, neighbours: Neighbours, users: np.ndarray) -> sparse.csr_array:
        """Each neighbour's share in a user's total similarity."""
        row, other, similarity = neighbours.search.nearest(neighbours.who, users if self.k else users[:0], self.k, 1)
        shares = similarity / np.bincount(row, similarity, len(users))[row]
        start = row.searchsorted(np.arange(len(users) + 1)).astype(np.int32)
        return sparse.csr_array((shares, other, start), (len(users), self.rated.shape[0]))

    def votes(self, nearest: sparse.csr_array) -> Votes:
        _add_product(_arrays(nearest), self._head_targets, head := np.zeros((nearest.shape[0], self.head)))
        return head, nearest @ self._tail_targets

    def top(
        self, inputs: sparse.csr_array, weights: np.ndarray, votes: Votes, mixes: Sequence, n: int, allowed: np.ndarray
    ) -> np.ndarray:
        """LISTED[mix, user, rank]: the n best unrated items that score above 0, and then zeros."""
        top, own = np.zeros((len(mixes), inputs.shape[0], n), LISTED), np.zeros(len(allowed))
        parts = _arrays(inputs), weights, votes[0], _arrays(votes[1])
        _top(*parts, np.array(mixes, float), allowed[self.order], own, top)
        return top


def values(ratings: Ratings, merely_rated: float) -> np.ndarray:
    return np.where(ratings.liked, 1.0, merely_rated)


def moments(train: Ratings, head: int, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
    """X'WX and X'WY over the head, for inputs X and targets Y. W plays down the users who rate most."""
    items = _most_rated_first(train)[: min(head, train.n_items)]
    inputs = matrix(train, values(train, RATED_INPUT))[:, items]
    weight = np.maximum(train.per_user, 1) ** -0.5
    by_item = _arrays((inputs * (weight / np.average(weight, weights=train.per_user))[:, None]).tocsc())
    start, item, x = _arrays(inputs)
    by_user = start, 2 * item + (x == 1)
    # Two arrays: `cross` becomes the weights, which must not keep `gram` alive.
    gram, cross = (np.zeros((len(items), len(items)), np.float32) for _ in range(2))

    def add(first: int) -> None:
        _add_moments(by_item, by_user, first, 8, np.zeros(2 * len(items)), gram, cross)

    list(workers.run(add, range(8), threads))
    return gram, cross


def ridge(gram: np.ndarray, cross: np.ndarray, penalty: float) -> np.ndarray:
    """The weights from each item to each other. None leads from an item to itself, as in Steck's EASE (2019).

    It overwrites both moments.
    """
    from scipy.linalg import blas, lapack  # slow to import, and only fitting needs it

    if not len(gram):
        return gram
    np.fill_diagonal(gram, 2 * gram.diagonal() + penalty)  # a popular item's weights are shrunk more
    # Chapter 16's P is U U', for a triangular U. All is transposed here, as LAPACK stores matrices by column.
    root = lapack.strtri(lapack.spotrf(gram.T, overwrite_a=True)[0], overwrite_c=True)[0]
    half = blas.strmm(1, root, cross.T, side=1, overwrite_b=True)
    own = np.einsum("ij,ij->i", root, half) / np.einsum("ij,ij->i", root, root)
    for column in range(len(own)):  # all at once would take another matrix
        half[:, column] -= own * root[:, column]
    return blas.strmm(1, root, half, side=1, trans_a=True, overwrite_b=True).T


def _most_rated_first(train: Ratings) -> np.ndarray:
    return np.argsort(-train.per_item, kind="stable")


def _arrays(table: sparse.csr_array) -> tuple[np.ndarray, ...]:
    return table.indptr.astype(np.uint64), table.indices.astype(np.int32, copy=False).view(np.uint32), table.data


@compiled
def _add_moments(
    by_item: tuple, by_user: tuple, first: int, step: int, sums: np.ndarray, gram: np.ndarray, cross: np.ndarray
) -> None:
    """Every `step`th row. Both moments follow from two sums for each other item: where merely rated, and liked."""
    (item_start, raters, weighted), (user_start, cells) = by_item, by_user
    for item in range(first, len(gram), step):
        for p in range(item_start[item], item_start[item + 1]):
            weight = weighted[p]
            for q in range(user_start[raters[p]], user_start[raters[p] + 1]):
                sums[cells[q]] += weight
        for other in range(len(gram)):
            rated, liked = sums[2 * other], sums[2 * other + 1]
            gram[item, other], cross[item, other] = liked + RATED_INPUT * rated, liked + RATED_TARGET * rated
            sums[2 * other] = sums[2 * other + 1] = 0


@compiled
def _add_product(left: tuple, right: tuple, out: np.ndarray) -> None:
    """Of two sparse tables. Where few of its cells are empty, this is several times faster than SciPy's."""
    (left_start, middle, x), (right_start, column, y) = left, right
    for row in range(len(out)):
        sums = out[row]
        for p in range(left_start[row], left_start[row + 1]):
            factor = x[p]
            for q in range(right_start[middle[p]], right_start[middle[p] + 1]):
                sums[column[q]] += factor * y[q]


@compiled
def _top(
    inputs: tuple, weights: np.ndarray, head_votes: np.ndarray, tail_votes: tuple, mixes: np.ndarray,
    allowed: np.ndarray, own: np.ndarray, top: np.ndarray,
) -> None:  # fmt: skip
    """`own` takes the ridge's part of one user's scores. It is 0 in the tail."""
    (start, rated, x), (tail_start, voted, amount), head = inputs, tail_votes, len(weights)
    for row in range(len(head_votes)):
        for p in range(start[row], start[row + 1]):
            item, value = rated[p], x[p]
            for other in range(head if item < head else 0):
                own[other] += value * weights[item, other]
            own[item] = np.nan  # so that it is never listed
        for mix in range(len(mixes)):
            share, tail_weight, votes, floor = mixes[mix, 0], mixes[mix, 1], head_votes[row], LEAST_SCORE
            for item in range(head):
                score = (1 - share) * own[item] + share * votes[item]
                if score >= floor and allowed[item]:
                    floor = _insert(top[mix, row], item, score, share * votes[item])
            for p in range(tail_start[row], tail_start[row + 1]):
                item, score = head + voted[p], tail_weight * amount[p]
                if score >= floor and allowed[item] and not np.isnan(own[item]):
                    floor = _insert(top[mix, row], item, score, score)
        for item in range(head):
            own[item] = 0
        for item in rated[start[row] : start[row + 1]]:
            own[item] = 0


@inner
def _insert(best: np.ndarray, place: int, score: float, vote: float) -> float:
    """Into a list that is best first, where the earlier item wins a tie. Returns the score that it takes to get in."""
    at = len(best)
    while at and (score, -place) > (best[at - 1].score, -best[at - 1].place):
        at -= 1
        if at + 1 < len(best):
            best[at + 1] = best[at]
    if at < len(best):
        best[at].place, best[at].score, best[at].vote = place, score, vote
    return max(best[-1].score, LEAST_SCORE)
