"""How good one user's list is. Each function returns a value for each user."""

import numpy as np

from ..core.matrix import RatingMatrix
from ..models.lists import ndcg

ACCURACY = ["precision", "recall", "ndcg", "f1", "hit_rate", "map", "mrr"]
METRICS = [*ACCURACY, "novelty", "diversity"]
NO_ITEM = -1
ENTRIES_AT_ONCE = 5_000_000


def ranking_metrics(hits: np.ndarray, likes: np.ndarray) -> dict[str, np.ndarray]:
    """Score hits[user, rank], given each user's number of liked items.

    Average precision is divided by the most hits that a list of this length could have.
    """
    found = hits.sum(axis=1)
    n = hits.shape[1]
    place = np.arange(1, n + 1)
    precision_at_hits = hits * hits.cumsum(axis=1) / place
    return {
        "precision": found / n,
        "recall": found / likes,
        "ndcg": ndcg(hits, likes),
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


def diversity(items: np.ndarray, train: RatingMatrix) -> np.ndarray:
    """Return one minus the mean cosine of two listed items' sets of users; 0 for a single item."""
    from scipy import sparse  # slow to import, and scoring ratings does without

    unit_rows = train.sparse(np.maximum(train.per_item, 1)[train.item] ** -0.5).T.tocsr()
    row, rank = np.nonzero((items != NO_ITEM) & (train.per_item[items] > 0))
    listed = sparse.csr_array(
        (np.ones(len(row)), (row, items[row, rank])), (len(items), train.shape[1])
    )
    count = listed.sum(axis=1)
    # The squared length of a sum of unit vectors is their count, plus the cosines of all pairs.
    at_once = max(ENTRIES_AT_ONCE // train.shape[0], 1)
    sums = (listed[first : first + at_once] @ unit_rows for first in range(0, len(items), at_once))
    squares = np.concatenate([part.power(2).sum(axis=1) for part in sums])
    return np.where(count > 1, 1 - (squares - count) / np.maximum(count * (count - 1), 1), 0)
