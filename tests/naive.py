"""A slow, obvious oracle, written from the paper's equations. It imports nothing from bsim.

Ratings are {user: {item: rating}}, and a scale is the list of its levels.
"""

import math
from fractions import Fraction
from statistics import fmean, pstdev

NAN = math.nan


def exact(x):
    return Fraction(x).limit_denominator(10**6)


class Data:
    def __init__(self, triples, levels):
        self.levels, self.by_user, self.by_item = list(levels), {}, {}
        for user, item, rating in triples:
            self.by_user.setdefault(user, {})[item] = rating
            self.by_item.setdefault(item, {})[user] = rating
        self.all = [rating for _, _, rating in triples]
        self.low, self.high, self.step = levels[0], levels[-1], levels[1] - levels[0]
        self.middle, self.span = (self.low + self.high) / 2, self.high - self.low
        self.user_mean, self.item_mean = (
            {k: fmean(r.values()) for k, r in t.items()} for t in (self.by_user, self.by_item)
        )
        self.user_sd, self.item_sd = (
            {k: pstdev(r.values()) for k, r in t.items()} for t in (self.by_user, self.by_item)
        )
        self.mean = fmean(self.all)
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
    return min(
        max(1 - math.exp(-((rating - mean) ** 2) / (2 * sd**2)) / (math.sqrt(2 * math.pi) * sd), 0),
        1,
    )


def semantics(data, item, a, b):
    d, m, mu = abs(a - b), data.middle, data.item_mean[item]
    proximity = 1 - d / data.span if (a - m) * (b - m) >= 0 else -d / data.span
    shift = data.step - data.low
    liking = ((a + b) / 2 + shift) / (data.high + shift)
    impact = liking if a >= m and b >= m else 1 - liking if a < m and b < m else -liking
    popularity = abs((a + b) / 2 - mu) / data.span * (1 if (a - mu) * (b - mu) >= 0 else -1)
    return proximity * impact * popularity


def bs(
    data,
    u,
    v,
    beta1=1,
    beta2=0,
    c=None,
    delta=0.04,
    prior="empirical",
    chance=True,
    singularity="user",
):
    n = len(data.levels)
    p = [
        1 / n if prior == "uniform" else data.all.count(level) / len(data.all)
        for level in data.levels
    ]
    alpha, gamma = [0.0] * n, [0.0] * n
    for j in range(n):
        for k in range(n):
            alpha[abs(j - k)] += n * n * p[j] * p[k]
    c = automatic_c(data) if c is None else c
    for item, a, b in data.common(u, v):
        d, width = abs(a - b), c * data.item_sd[item]
        phi = 1 if width == 0 else 1 - d / width if d < 2 * width else -1
        if singularity == "user":
            psi = gaussian_singularity(a, data.user_mean[u], data.user_sd[u])
            psi *= gaussian_singularity(b, data.user_mean[v], data.user_sd[v])
        else:
            psi = math.prod(
                gaussian_singularity(r, data.item_mean[item], data.item_sd[item]) for r in (a, b)
            )
        gamma[round(d / data.step)] += (
            beta1 * phi + beta2 * psi + (1 - beta1 - beta2) * semantics(data, item, a, b)
        )
    alpha0, pi = sum(alpha), sum(gamma)
    if alpha0 + pi <= 1e-9:
        return 0.0
    w = [max(0, (alpha[i] + gamma[i]) / (alpha0 + pi) - alpha[i] / alpha0) for i in range(n)]
    if sum(w) < 1e-12:
        return 0.0
    raw = 1 - sum(w[i] * i * data.step for i in range(n)) / sum(w) / data.span
    log_chance = sum(
        g * math.log(max(a / alpha0, 1e-300)) for a, g in zip(alpha, gamma, strict=True)
    )
    return max(raw - (math.exp(min(log_chance, 700)) if chance else 0) - delta, 0.0)


def cosine_of(pairs, weights=None):
    weights = weights or [1] * len(pairs)
    dot, left, right = (
        sum(f * term(a, b) for f, (a, b) in zip(weights, pairs, strict=True))
        for term in (lambda a, b: a * b, lambda a, _: a * a, lambda _, b: b * b)
    )
    return dot / math.sqrt(left * right) if left * right > 0 else NAN


def pcc(data, u, v, rho=1, significance=1, shrinkage=0):
    pairs = [(exact(a), exact(b)) for _, a, b in data.common(u, v)]
    if (n := len(pairs)) < 2:
        return NAN
    mean_a, mean_b = (sum(column) / n for column in zip(*pairs, strict=True))
    r = cosine_of([(a - mean_a, b - mean_b) for a, b in pairs])
    return (
        math.copysign(abs(r) ** rho, r)
        * min(n, significance)
        / significance
        * (n - 1)
        / (n - 1 + shrinkage)
    )


def cos(data, u, v):
    return cosine_of([(a, b) for _, a, b in data.common(u, v)])


def iufcos(data, u, v):
    common = data.common(u, v)
    weights = [math.log(len(data.by_user) / len(data.by_item[item])) for item, _, _ in common]
    return cosine_of([(a, b) for _, a, b in common], weights)


def msd(data, u, v, form="inverse"):
    if not (common := data.common(u, v)):
        return NAN
    d = fmean((a - b) ** 2 for _, a, b in common)
    if form == "jaccard":
        return len(common) / len({*data.by_user[u], *data.by_user[v]}) * (1 - d / data.span**2)
    return 1 / (1 + d) if form == "bounded" else 1 / d if d else 1.0


def pip(data, u, v):
    total, m = 0.0, data.middle
    for item, a, b in data.common(u, v):
        agree, mu = (a - m) * (b - m) >= 0, data.item_mean[item]
        proximity = (2 * data.span + 1 - abs(a - b) * (1 if agree else 2)) ** 2
        impact = ((abs(a - m) + 1) * (abs(b - m) + 1)) ** (1 if agree else -1)
        total += (
            proximity * impact * (1 + ((a + b) / 2 - mu) ** 2 if (a - mu) * (b - mu) > 0 else 1)
        )
    return total


def sm(data, u, v):
    groups = [[], [], []]
    for item, a, b in data.common(u, v):
        positive = sum(r > data.middle for r in data.by_item[item].values())
        p, n = (
            1 - count / len(data.by_user)
            for count in (positive, len(data.by_item[item]) - positive)
        )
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
    overall, z = fmean(square for own in squares.values() for square in own), []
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
        rating = data.by_user[user].get(item)
        return (
            0
            if rating is None
            else (1 if rating >= data.low + 0.75 * data.span else 0.5)
            / len(data.by_item[item]) ** 0.25
        )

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
    """(similarity, user) of the k best. Values equal but for rounding tie, and the shortest, first id wins."""
    found = [(s, v) for v in among if v != user and (s := similarity(user, v)) > 1e-12]
    return sorted(
        found, key=lambda pair: (-float(f"{pair[0]:.10g}"), len(str(pair[1])), str(pair[1]))
    )[:k]


def predict(data, similarity, user, item, k, damping=None):
    """(prediction, whether it had a neighbour): Eq. 19, or with `damping` the residual predictor."""
    chosen = (
        nearest(similarity, user, data.by_item.get(item, []), k) if user in data.by_user else []
    )
    if damping is None:
        value = data.user_mean.get(user, data.item_mean.get(item, data.mean))
        total = sum(s * (data.by_user[v][item] - data.user_mean[v]) for s, v in chosen)
    else:
        value = data.baseline(user, item)
        total = sum(s * (data.by_user[v][item] - data.baseline(v, item)) for s, v in chosen)
    if chosen:
        value += total / (sum(s for s, _ in chosen) + (damping or 0))
    return min(max(value, data.low), data.high), bool(chosen)
