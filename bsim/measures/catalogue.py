"""The field guide's measures, each a plain function with its formula and source. Chapter 18 compares them.

The formulas are as the literature usually quotes them; we did not have the papers themselves. Where they
leave room, "Our reading" says what we took. a, b are the n co-ratings, and I_u is all that u rated.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine.pairs import Data, Pair, Profile
from .base import NOISE
from .own import CATALOGUE, Plain, measure


def listed(**options: Any) -> Callable[[Any], Plain]:
    return lambda function: CATALOGUE.setdefault(function.__name__, measure(function, **options))


def cosine(x: np.ndarray, y: np.ndarray) -> float:
    """0 if either vector is all zeros."""
    xy = xx = yy = 0.0
    for j in range(len(x)):
        xy, xx, yy = xy + x[j] * y[j], xx + x[j] ** 2, yy + y[j] ** 2
    return 0.0 if abs(xy) < NOISE else xy / math.sqrt(xx * yy)


def ranks(ratings: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Ranks less their mean. Equal ratings share the middle of their places."""
    level = ((ratings - levels[0]) / (levels[1] - levels[0]) + 0.5).astype(np.int64)
    counts = np.bincount(level)
    return (counts.cumsum() - (counts + len(ratings)) / 2)[level]


@listed()
def jaccard(pair: Pair) -> float:
    """n / |I_u or I_v|. Jaccard (1901). It ignores the ratings' values."""
    return len(pair.a) / (len(pair.user.items) + len(pair.other.items) - len(pair.a))


@listed()
def spearman(pair: Pair) -> float:
    """Pearson's correlation of the ranks of the co-ratings. Spearman (1904); Herlocker et al. (1999)."""
    x, y = ranks(pair.a, pair.data.levels), ranks(pair.b, pair.data.levels)
    return cosine(x, y) if x.any() and y.any() else np.nan


@listed()
def constrained_pcc(pair: Pair) -> float:
    """The cosine of a - m and b - m, for the middle m of the scale. Shardanand and Maes (1995)."""
    middle = (pair.data.levels[0] + pair.data.levels[-1]) / 2
    return cosine(pair.a - middle, pair.b - middle)


@listed()
def adjusted_cos(pair: Pair) -> float:
    """The cosine of the co-ratings less each item's mean. Sarwar et al. (2001).

    Our reading: they compare items and take off each user's mean. This is its mirror, and theirs with by="item".
    """
    means = pair.data.item_mean[pair.items]
    return cosine(pair.a - means, pair.b - means)


@listed()
def tmj(pair: Pair) -> float:
    """Triangle times Jaccard: (1 - |a - b| / (|a| + |b|)) x jaccard, with Euclidean norms. Sun et al. (2017)."""
    apart, size = np.sum((pair.a - pair.b) ** 2) ** 0.5, np.sum(pair.a**2) ** 0.5 + np.sum(pair.b**2) ** 0.5
    return (1 - apart / size) * len(pair.a) / (len(pair.user.items) + len(pair.other.items) - len(pair.a))


@listed()
def nhsm(pair: Pair) -> float:
    """The sum of proximity x significance x singularity, times n / (|I_u| |I_v|), times URP. Liu et al. (2014).

    With the logistic f: 1 - f(|a - b|), f(|a - m| |b - m|) and 1 - f(|(a + b) / 2 - the item's mean|).
    URP = 1 - f(|difference of the users' means| x |difference of their sds|). Our reading: sds divide by n.
    """
    u, v, middle, total = pair.user, pair.other, (pair.data.levels[0] + pair.data.levels[-1]) / 2, 0.0
    for j in range(len(pair.a)):
        a, b, mean = pair.a[j], pair.b[j], pair.data.item_mean[pair.items[j]]
        inverse = (1 + math.exp(abs(a - b))) * (1 + math.exp(-abs((a - middle) * (b - middle))))
        total += 1 / (inverse * (1 + math.exp(abs((a + b) / 2 - mean))))
    return total * len(pair.a) / (len(u.items) * len(v.items)) / (1 + math.exp(abs((u.mean - v.mean) * (u.sd - v.sd))))


def z_by_level(profile: Profile, data: Data) -> np.ndarray:
    """For each level: the sum over the user's items of z-score x sqrt(the item's share of that level)."""
    counts, z = data.item_counts[profile.items], (profile.ratings - profile.mean) / (profile.sd or np.inf)
    return z @ np.sqrt(counts / counts.sum(axis=1, keepdims=True))


@listed(overlap=False, summary=z_by_level)
def bcf(pair: Pair) -> float:
    """jaccard + the sum over i in I_u and j in I_v of BC(i, j) z_ui z_vj. Patra et al. (2015).

    BC is the Bhattacharyya coefficient, the sum over levels of sqrt(p_i p_j), so the double sum factors by level.
    Our reading: their "cor" form, with z-scores by the user's mean and sd, and 0 for a user who never varies.
    """
    both = np.sum(pair.user.summary * pair.other.summary)
    return (both if abs(both) > NOISE else 0) + len(pair.a) / (
        len(pair.user.items) + len(pair.other.items) - len(pair.a)
    )


def root_shares(profile: Profile, data: Data) -> np.ndarray:
    return np.sqrt((profile.ratings[:, None] == data.levels).mean(axis=0))


@listed(overlap=False, summary=root_shares)
def hellinger(pair: Pair) -> float:
    """1 - H, where H = |sqrt(p) - sqrt(q)| / sqrt(2) for the users' shares p, q of each level. Hellinger (1909).

    Our reading: papers mix this distance with other terms in several ways. This is the distance alone.
    """
    similarity = 1 - math.sqrt(np.sum((pair.user.summary - pair.other.summary) ** 2) / 2)
    return similarity if similarity > NOISE else 0.0


@listed()
def relevant_jaccard(pair: Pair) -> float:
    """1 / (1 + 1 / n + U / (1 + U) + 1 / (1 + V)), for U and V items that only u or only v rated. Bag et al. (2019).

    It is not symmetric: it prefers a neighbour who knows much that the user does not.
    """
    only_u, only_v = len(pair.user.items) - len(pair.a), len(pair.other.items) - len(pair.a)
    return 1 / (1 + 1 / len(pair.a) + only_u / (1 + only_u) + 1 / (1 + only_v))


_relevant = relevant_jaccard.function


@listed()
def rjmsd(pair: Pair) -> float:
    """relevant_jaccard x (1 - the mean of (a - b)^2). Bag et al. (2019).

    Our reading: ratings are first scaled to 0..1, as in Jaccard MSD, so that the product is never negative.
    """
    span = pair.data.levels[-1] - pair.data.levels[0]
    return _relevant(pair) * (1 - np.mean((pair.a - pair.b) ** 2) / span**2)


@listed()
def smd(pair: Pair) -> float:
    """The mean of 1 - F / N and 2 n / (|I_u| + |I_v|), for F items that just one rated. Amer et al. (2021).

    Our reading: N is the number of all items. It ignores the ratings' values.
    """
    both = len(pair.user.items) + len(pair.other.items)
    return (1 - (both - 2 * len(pair.a)) / len(pair.data.item_mean) + 2 * len(pair.a) / both) / 2


@listed()
def ipwr(pair: Pair, alpha: float = 0.5) -> float:
    """alpha x RPB + (1 - alpha) x IPCC. Ayub et al. (2019).

    RPB = cos(|difference of the users' means| x |difference of their sds|). IPCC is the cosine of
    (a - the item's mean) x u's mean and (b - the item's mean) x v's mean.
    Our reading: the form with sds, and IPCC's norms over the co-rated items, where the users' means cancel.
    """
    u, v, means = pair.user, pair.other, pair.data.item_mean[pair.items]
    ipcc = cosine((pair.a - means) * u.mean, (pair.b - means) * v.mean)
    return alpha * math.cos((u.mean - v.mean) * (u.sd - v.sd)) + (1 - alpha) * ipcc
