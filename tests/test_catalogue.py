"""The field guide's measures, against computations from their formulas that share no code with them."""

import math
import pickle

import numpy as np
import pytest
from helpers import all_pairs, oracle, random_ratings
from scipy import special, stats
from scipy.spatial import distance

import bsim
from bsim.measures import CATALOGUE


def cosine(x, y):
    return 1 - distance.cosine(x, y) if np.abs(x).max() > 1e-9 < np.abs(y).max() else 0


def shares(ratings, levels):
    return np.array([list(ratings).count(level) for level in levels]) / len(ratings)


def without_overlap(data, u, v):
    mine, theirs = data.by_user[u], data.by_user[v]
    items = {item: shares(own.values(), data.levels) for item, own in data.by_item.items()}
    z = {
        w: {
            i: (r - data.user_mean[w]) / (data.user_sd[w] or math.inf)
            for i, r in data.by_user[w].items()
        }
        for w in (u, v)
    }
    both = sum(np.sqrt(items[i] * items[j]).sum() * z[u][i] * z[v][j] for i in mine for j in theirs)
    apart = distance.euclidean(
        *(np.sqrt(shares(own.values(), data.levels)) for own in (mine, theirs))
    )
    return {
        "bcf": len(mine.keys() & theirs) / len(mine | theirs) + both,
        "hellinger": 1 - apart / math.sqrt(2),
    }


def expected(data, u, v):
    if not (common := data.common(u, v)):
        return dict.fromkeys(CATALOGUE, math.nan) | without_overlap(data, u, v)
    items, a, b = map(np.array, zip(*common, strict=True))
    mean, m, f = np.array([data.item_mean[item] for item in items]), data.middle, special.expit
    x, y = ([item in data.by_user[w] for item in data.by_item] for w in (u, v))
    n, only_u, only_v, jaccard = (
        len(a),
        sum(x) - len(a),
        sum(y) - len(a),
        1 - distance.jaccard(x, y),
    )
    habits = abs(data.user_mean[u] - data.user_mean[v]) * abs(data.user_sd[u] - data.user_sd[v])
    pss = (1 - f(abs(a - b))) * f(abs(a - m) * abs(b - m)) * (1 - f(abs((a + b) / 2 - mean)))
    relevant = 1 / (1 + 1 / n + only_u / (1 + only_u) + 1 / (1 + only_v))
    return without_overlap(data, u, v) | {
        "jaccard": jaccard,
        "spearman": stats.spearmanr(a, b).statistic if np.ptp(a) and np.ptp(b) else math.nan,
        "constrained_pcc": cosine(a - m, b - m),
        "adjusted_cos": cosine(a - mean, b - mean),
        "tmj": (1 - distance.euclidean(a, b) / (np.linalg.norm(a) + np.linalg.norm(b))) * jaccard,
        "nhsm": pss.sum() * n / (sum(x) * sum(y)) * (1 - f(habits)),
        "relevant_jaccard": relevant,
        "rjmsd": relevant * (1 - distance.sqeuclidean(a / data.span, b / data.span) / n),
        "smd": (1 - distance.hamming(x, y) + 1 - distance.dice(x, y)) / 2,
        "ipwr": (math.cos(habits) + cosine(a - mean, b - mean)) / 2,
    }


@pytest.mark.parametrize("scale", [(1, 5, 1), (0.5, 4, 0.5)])
def test_each_matches_its_formula_compiled_and_in_python(scale):
    ratings = random_ratings(1, 14, 25, 110, scale=scale)
    data, users, apart = (
        oracle(ratings),
        ratings.users.given,
        ~np.eye(len(ratings.users), dtype=bool),
    )
    wanted = [expected(data, u, v) for u in users for v in users if u != v]
    pairs = [bsim.pair(u, v, ratings=ratings) for u in users for v in users if u != v]
    assert any(not len(pair.a) for pair in pairs)
    for name, measure in CATALOGUE.items():
        for found in all_pairs(ratings, name)[apart], [measure.in_python(pair) for pair in pairs]:
            np.testing.assert_allclose(
                found, [each[name] for each in wanted], atol=1e-7, err_msg=name
            )


def test_they_join_a_comparison_on_request():
    ratings = random_ratings()
    default, whole = (bsim.compare(ratings, extra, 2, blend=False) for extra in (None, "all"))
    assert set(whole.table()["measure"]) - set(default.table()["measure"]) >= set(CATALOGUE)
    assert (
        len(whole.table().query("kind not in ['no neighbours', 'other model']"))
        == len(bsim.MEASURES)
        == 27
    )
    assert eval(whole.code("ipwr")).measure.function is CATALOGUE["ipwr"].function


def test_they_pickle_by_name():
    assert pickle.loads(pickle.dumps(CATALOGUE["ipwr"](alpha=0.1))) == CATALOGUE["ipwr"](alpha=0.1)
