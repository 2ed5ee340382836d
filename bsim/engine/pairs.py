"""`Pair`: two users, as a measure that is one plain function sees them."""

from typing import NamedTuple

import numpy as np

from .layout import Layout
from .records import Profiles


class Profile(NamedTuple):
    """All of one user's training ratings, in the order of the items' codes."""

    items: np.ndarray
    ratings: np.ndarray
    mean: float
    sd: float
    summary: np.ndarray  # what the measure's `summary` made of this profile


class Data(NamedTuple):
    """The training ratings. Items are codes, and one without ratings has a mean of NaN."""

    levels: np.ndarray
    level_counts: np.ndarray
    item_mean: np.ndarray
    item_sd: np.ndarray
    item_counts: np.ndarray  # [item, level]
    users: int


class Pair(NamedTuple):
    """Two users. a and b are their ratings of the co-rated `items`."""

    a: np.ndarray
    b: np.ndarray
    items: np.ndarray
    user: Profile
    other: Profile
    data: Data


def data_of(layout: Layout) -> Data:
    """Describe the training ratings."""
    return Data(
        levels=layout.scale.values,
        level_counts=layout.ratings.per_level,
        item_mean=layout.item_statistics["mean"].copy(),
        item_sd=layout.item_statistics["sd"].copy(),
        item_counts=layout.item_counts.astype(int),
        users=layout.ratings.n_users,
    )


def profile_of(profiles: Profiles, user: int, levels: np.ndarray) -> Profile:
    """Describe one user, without a summary."""
    entries = slice(profiles.start[user], profiles.start[user + 1])
    statistics = profiles.statistics[user]
    ratings = levels[profiles.level[entries]]
    return Profile(
        profiles.item[entries], ratings, statistics["mean"], statistics["sd"], np.empty(0)
    )


def pair_of(layout: Layout, profiles: Profiles, user: int, other: int) -> Pair:
    """Describe one of `profiles` beside a training user."""
    data = data_of(layout)
    u = profile_of(profiles, user, data.levels)
    v = profile_of(layout.profiles(layout.ratings), other, data.levels)
    items, in_u, in_v = np.intersect1d(u.items, v.items, return_indices=True)
    return Pair(u.ratings[in_u], v.ratings[in_v], items, u, v, data)
