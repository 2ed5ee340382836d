"""What is popular of late. Ages are shares of the events, so the unit of time does not matter."""

import numpy as np
import pandas as pd

from ..core.matrix import RatingMatrix

RECENT_SHARE = 0.05  # an event counts for 1 / e once this share of all events has come after it


def recent_weights(time: np.ndarray) -> np.ndarray:
    """Weigh each event by exp(-age / RECENT_SHARE). One without a time counts as the oldest."""
    rank = pd.Series(time).rank(method="max", na_option="top").to_numpy()
    return np.exp(-(1 - rank / len(rank)) / RECENT_SHARE)


def recent_counts(ratings: RatingMatrix, time: np.ndarray | None) -> np.ndarray:
    """Count each item's events: by their recent weights, or without times plainly."""
    if time is None:
        return ratings.per_item
    return np.bincount(ratings.item, recent_weights(time), ratings.shape[1])
