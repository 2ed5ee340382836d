"""A user's own functions, which a pickled `Custom` names."""


def agreement(pair):
    return 1.0 * (pair.a == pair.b)


def share(sums, n):
    return sums[0] / (n + 2)
