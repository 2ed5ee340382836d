"""A slow, obvious oracle, written from the paper's equations. It imports nothing from bsim.

Ratings are {user: {item: rating}}, and a scale is the list of its levels.
"""

import math
from fractions import Fraction
from statistics import fmean, pstdev

NAN = math.nan


def exact(x):
    return Fraction(x).limit_denominator(10**6)


def of_each(statistic, table):
    return {key: statistic(ratings.values()) for key, ratings in table.items()}


class Data:
    def __init__(self, triples, levels):
        self.by_user = {}
        self.by_item = {}
        for user, item, rating in triples:
            self.by_user.setdefault(user, {})[item] = rating
            self.by_item.setdefault(item, {})[user] = rating
        self.all = [rating for _, _, rating in triples]
        self.levels = list(levels)
        self.low = levels[0]
        self.high = levels[-1]
        self.step = levels[1] - levels[0]
        self.middle = (self.low + self.high) / 2
        self.span = self.high - self.low
        self.mean = fmean(self.all)
        self.user_mean = of_each(fmean, self.by_user)
        self.item_mean = of_each(fmean, self.by_item)
        self.user_sd = of_each(pstdev, self.by_user)
        self.item_sd = of_each(pstdev, self.by_item)
        self.user_bias, self.item_bias = self.biases()

    def common(self, u, v):
        return [
            (item, a, self.by_user[v][item])
            for item, a in self.by_user[u].items()
            if item in self.by_user[v]
        ]

    def biases(self):
        user = dict.fromkeys(self.by_user, 0.0)
        for _ in range(15):
            item = {
                i: sum(r - self.mean - user[u] for u, r in rs.items()) / (len(rs) + 8)
                for i, rs in self.by_item.items()
            }
            user = {
                u: sum(r - self.mean - item[i] for i, r in rs.items()) / (len(rs) + 3)
                for u, rs in self.by_user.items()
            }
        return user, item

    def baseline(self, user, item):
        return self.mean + self.user_bias.get(user, 0) + self.item_bias.get(item, 0)


def automatic_c(data):
    mode = max(data.levels, key=data.all.count)
    return data.step / pstdev(data.all) if abs(mode - data.mean) <= 1 else 0


def gaussian_singularity(rating, mean, sd):
    if sd == 0:
        return 0
    density = math.exp(-((rating - mean) ** 2) / (2 * sd**2)) / (math.sqrt(2 * math.pi) * sd)
    return max(1 - density, 0)


def semantics(data, item, a, b):
    m = data.middle
    distance = abs(a - b) / data.span
    proximity = 1 - distance if (a - m) * (b - m) >= 0 else -distance

    shift = data.step - data.low
    liking = ((a + b) / 2 + shift) / (data.high + shift)
    impact = -liking
    if a >= m and b >= m:
        impact = liking
    elif a < m and b < m:
        impact = 1 - liking

    mu = data.item_mean[item]
    away = abs((a + b) / 2 - mu) / data.span
    popularity = away if (a - mu) * (b - mu) >= 0 else -away
    return proximity * impact * popularity


def prior_counts(data, prior):
    n = len(data.levels)
    p = [data.all.count(level) / len(data.all) for level in data.levels]
    if prior == "uniform":
        p = [1 / n] * n
    alpha = [0.0] * n
    for j in range(n):
        for k in range(n):
            alpha[abs(j - k)] += n * n * p[j] * p[k]
    return alpha


def evidence(data, u, v, beta1, beta2, c, singularity):
    gamma = [0.0] * len(data.levels)
    for item, a, b in data.common(u, v):
        width = c * data.item_sd[item]
        phi = max(1 - abs(a - b) / width, -1) if width else 1
        psi = 1
        for user, rating in (u, a), (v, b):
            if singularity == "user":
                psi *= gaussian_singularity(rating, data.user_mean[user], data.user_sd[user])
            else:
                psi *= gaussian_singularity(rating, data.item_mean[item], data.item_sd[item])
        eta = semantics(data, item, a, b)
        weight = beta1 * phi + beta2 * psi + (1 - beta1 - beta2) * eta
        gamma[round(abs(a - b) / data.step)] += weight
    return gamma


def bs(
    data,
    u,
    v,
    beta1=1,
    beta2=0,
    c=0,
    delta=0.04,
    prior="empirical",
    chance=True,
    singularity="user",
    posterior=True,
):
    c = automatic_c(data) if c == "rule" else c
    alpha = prior_counts(data, prior)
    gamma = evidence(data, u, v, beta1, beta2, c, singularity)
    logs = [g * math.log(max(a / sum(alpha), 1e-300)) for a, g in zip(alpha, gamma, strict=True)]
    by_chance = math.exp(min(sum(logs), 700)) if chance else 0
    if not posterior:
        return max(1 - by_chance - delta, 0.0) if data.common(u, v) else 0.0
    total = sum(alpha) + sum(gamma)
    if total <= 1e-9:
        return 0.0
    w = [max(0, (a + g) / total - a / sum(alpha)) for a, g in zip(alpha, gamma, strict=True)]
    if sum(w) < 1e-12:
        return 0.0
    distance = sum(weight * steps * data.step for steps, weight in enumerate(w)) / sum(w)
    return max(1 - distance / data.span - by_chance - delta, 0.0)


def cosine_of(pairs, weights=None):
    weights = weights or [1] * len(pairs)
    dot = left = right = 0
    for weight, (a, b) in zip(weights, pairs, strict=True):
        dot += weight * a * b
        left += weight * a * a
        right += weight * b * b
    return dot / math.sqrt(left * right) if left * right > 0 else NAN


def pcc(data, u, v, rho=1, significance=1, shrinkage=0):
    pairs = [(exact(a), exact(b)) for _, a, b in data.common(u, v)]
    n = len(pairs)
    if n < 2:
        return NAN
    mean_a, mean_b = (sum(column) / n for column in zip(*pairs, strict=True))
    r = cosine_of([(a - mean_a, b - mean_b) for a, b in pairs])
    trust = min(n, significance) / significance * (n - 1) / (n - 1 + shrinkage)
    return math.copysign(abs(r) ** rho, r) * trust


def cos(data, u, v):
    return cosine_of([(a, b) for _, a, b in data.common(u, v)])


def iufcos(data, u, v):
    common = data.common(u, v)
    weights = [math.log(len(data.by_user) / len(data.by_item[item])) for item, _, _ in common]
    return cosine_of([(a, b) for _, a, b in common], weights)


def msd(data, u, v, form="inverse"):
    common = data.common(u, v)
    if not common:
        return NAN
    d = fmean((a - b) ** 2 for _, a, b in common)
    if form == "jaccard":
        return len(common) / len({*data.by_user[u], *data.by_user[v]}) * (1 - d / data.span**2)
    if form == "bounded":
        return 1 / (1 + d)
    return 1 / d if d else 1.0


def pip(data, u, v):
    m = data.middle
    total = 0.0
    for item, a, b in data.common(u, v):
        agree = (a - m) * (b - m) >= 0
        proximity = (2 * data.span + 1 - abs(a - b) * (1 if agree else 2)) ** 2
        impact = ((abs(a - m) + 1) * (abs(b - m) + 1)) ** (1 if agree else -1)
        mu = data.item_mean[item]
        popularity = 1 + ((a + b) / 2 - mu) ** 2 if (a - mu) * (b - mu) > 0 else 1
        total += proximity * impact * popularity
    return total


def sm(data, u, v):
    groups = [[], [], []]
    for item, a, b in data.common(u, v):
        positive = sum(r > data.middle for r in data.by_item[item].values())
        p = 1 - positive / len(data.by_user)
        n = 1 - (len(data.by_item[item]) - positive) / len(data.by_user)
        likes = (a > data.middle) + (b > data.middle)
        groups[likes].append((1 - ((a - b) / data.high) ** 2) * [n * n, p * n, p * p][likes])
    return sum(fmean(group) for group in groups if group) / 3


def centred_cos(data, u, v):
    centred = [
        [data.by_user[w].get(item, data.user_mean[w]) - data.user_mean[w] for w in (u, v)]
        for item in data.by_item
    ]
    return cosine_of(centred)


def pearson_baseline(data, u, v, shrinkage=100):
    pairs = [
        (a - data.baseline(u, item), b - data.baseline(v, item)) for item, a, b in data.common(u, v)
    ]
    return cosine_of(pairs) * (len(pairs) - 1) / (len(pairs) - 1 + shrinkage) if pairs else NAN


def posterior(
    data, u, v, strength=40, overlap=1, sharpness=5, stranger=0.3, caution=0, by_item=True
):
    squares = {
        i: [(r - data.baseline(w, i)) ** 2 for w, r in rs.items()] for i, rs in data.by_item.items()
    }
    overall = fmean(square for own in squares.values() for square in own)
    z = []
    for item, a, b in data.common(u, v):
        variance = (
            (sum(squares[item]) + 10 * overall) / (len(squares[item]) + 10) if by_item else overall
        )
        both = [(r - data.baseline(w, item)) / math.sqrt(variance) for w, r in ((u, a), (v, b))]
        z.append([min(max(x, -2), 2) if by_item else x for x in both])
    precision = strength + sum(x * x + y * y for x, y in z) / 2
    rho = sum(x * y for x, y in z) / precision - caution * (precision**-0.5 - strength**-0.5)
    shared = len(z) / math.sqrt(len(data.by_user[u]) * len(data.by_user[v]))
    return math.exp(sharpness * (overlap * shared + rho)) - 1 + stranger


def liked_cos(data, u, v):
    def value(user, item):
        if item not in data.by_user[user]:
            return 0
        is_liked = data.by_user[user][item] >= data.low + 0.75 * data.span
        return (1 if is_liked else 0.5) / len(data.by_item[item]) ** 0.25

    return cosine_of([(value(u, item), value(v, item)) for item in data.by_item])


MEASURES = {
    "bs": bs,
    "pcc": pcc,
    "cos": cos,
    "msd": msd,
    "iufcos": iufcos,
    "capcc": lambda *pair: pcc(*pair, rho=0.5),
    "pip": pip,
    "sm": sm,
    "msd_bounded": lambda *pair: msd(*pair, "bounded"),
    "jaccard_msd": lambda *pair: msd(*pair, "jaccard"),
    "centred_cos": centred_cos,
    "pcc_significance": lambda *pair: pcc(*pair, significance=50),
    "pcc_shrunk": lambda *pair: pcc(*pair, shrinkage=100),
    "pearson_baseline": pearson_baseline,
    "posterior": posterior,
}


def nearest(similarity, user, among, k):
    """Return (similarity, user) of the k best. Of near ties, the shortest and first id wins."""

    def order(pair):
        value, other = pair
        return -float(f"{value:.10g}"), len(str(other)), str(other)

    scored = [(similarity(user, other), other) for other in among if other != user]
    return sorted((pair for pair in scored if pair[0] > 1e-12), key=order)[:k]


def predict(data, similarity, user, item, k, damping=None):
    """Return Eq. 19, or with `damping` the residual predictor, and whether it had a neighbour."""
    raters = data.by_item.get(item, []) if user in data.by_user else []
    chosen = nearest(similarity, user, raters, k)
    if damping is None:
        value = data.user_mean.get(user, data.item_mean.get(item, data.mean))
        total = sum(s * (data.by_user[v][item] - data.user_mean[v]) for s, v in chosen)
    else:
        value = data.baseline(user, item)
        total = sum(s * (data.by_user[v][item] - data.baseline(v, item)) for s, v in chosen)
    if chosen:
        value += total / (sum(s for s, _ in chosen) + (damping or 0))
    return min(max(value, data.low), data.high), bool(chosen)
