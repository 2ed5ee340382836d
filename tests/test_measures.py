"""Every measure against the oracle, and the properties that they share."""

import math
from functools import partial

import naive
import numpy as np
import pytest
from helpers import BUILT_IN, SCALES, all_pairs, oracle, random_ratings

import bsim

BAYESIAN = [
    {"beta1": 0.2, "beta2": 0.1, "delta": 0},
    {"beta1": 0, "beta2": 1, "singularity": "item"},
    {"beta1": 0, "beta2": 0, "chance": False},
    {"beta1": 0.5, "beta2": 0.5, "c": 0.3, "prior": "uniform"},
    {"c": 0},
]
CASES = [pytest.param(name, naive.MEASURES[name], id=name) for name in BUILT_IN]
CASES += [pytest.param(bsim.Bayesian(**s), partial(naive.bs, **s), id=str(s)) for s in BAYESIAN]
CASES += [
    pytest.param(bsim.Pearson(rho), partial(naive.pcc, rho=rho), id=f"rho {rho}")
    for rho in (2.5, 10, 1.3)
]
POSTERIOR = {"strength": 3, "stranger": -0.2, "caution": 1, "by_item": False}
CASES += [
    (bsim.Posterior(**POSTERIOR), partial(naive.posterior, **POSTERIOR)),
    (bsim.LikedCosine(), naive.liked_cos),
]


@pytest.mark.parametrize("scale", SCALES.values(), ids=SCALES)
@pytest.mark.parametrize(("measure", "expected"), CASES)
def test_engine_matches_the_oracle_and_is_symmetric(measure, expected, scale):
    ratings = random_ratings(1, 14, 20, 130, scale=scale)
    data, users, found = oracle(ratings), ratings.users.given, all_pairs(ratings, measure)
    wanted = [[expected(data, u, v) for v in users] for u in users]
    if measure in (
        "jaccard_msd",
        "centred_cos",
    ):  # without overlap or variance, 0 and undefined are both no neighbour
        found, wanted = np.nan_to_num(found), np.nan_to_num(wanted)
    np.testing.assert_allclose(found, wanted, rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(found, found.T, rtol=1e-9, atol=1e-9)


def test_a_fine_scale_with_levels_that_nobody_used():
    ratings = random_ratings(2, 8, 10, 40, scale=(1, 100, 1))
    data, users = oracle(ratings), ratings.users.given
    wanted = [[naive.bs(data, u, v, 0.3, 0.3) for v in users] for u in users]
    np.testing.assert_allclose(all_pairs(ratings, bsim.Bayesian(0.3, 0.3)), wanted, atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_bounds_item_order_and_trace_on_random_vectors(seed):
    rng = np.random.default_rng(seed)
    for _ in range(20):
        u, v = rng.integers(1, 6, (2, rng.integers(1, 40))).astype(float)
        u[1:][rng.random(len(u) - 1) < 0.2] = np.nan
        beta1, beta2, _ = rng.dirichlet([1, 1, 1])
        measure, order = (
            bsim.Bayesian(beta1, beta2, c=rng.choice([0, 1, 3])),
            rng.permutation(len(u)),
        )
        value = bsim.similarity(u, v, measure)
        assert 0 <= value <= 1
        assert bsim.similarity(v[order], u[order], measure) == pytest.approx(value, abs=1e-9)
        assert bsim.trace(u, v, measure).similarity == pytest.approx(value, abs=1e-9)
        assert not abs(bsim.similarity(u, v, "pcc")) > 1 + 1e-12


def test_no_evidence_is_zero_and_no_variance_is_undefined():
    assert (
        bsim.similarity([1, np.nan], [np.nan, 2])
        == bsim.trace([1, np.nan], [np.nan, 2]).similarity
        == 0
    )
    every_pair = np.array([(a, b) for a in range(1, 6) for b in range(1, 6)]).T  # exactly the prior
    assert bsim.similarity(*every_pair) == bsim.trace(*every_pair).similarity == 0
    assert math.isnan(bsim.similarity([0.1] * 3, [0.1, 0.2, 0.3], "pcc", (0.1, 1, 0.1)))


def test_much_negative_evidence_neither_overflows_nor_makes_a_neighbour():
    assert bsim.similarity([1] * 3000, [2] * 3000, bsim.Bayesian(c=0.5)) == 0


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: bsim.similarity([1], [1], "pearsn"), "Unknown measure 'pearsn'"),
        (lambda: bsim.Bayesian(beta=1), "Unknown Bayesian parameter 'beta'"),
        (lambda: bsim.Bayesian(beta1=1.2), "beta1 must be a number from 0 to 1"),
        (lambda: bsim.Bayesian(0.8, 0.5), "beta1 \\+ beta2"),
        (lambda: bsim.Bayesian(c=math.nan), "c must be"),
        (lambda: bsim.Bayesian(prior="flat"), "Unknown prior"),
        (lambda: bsim.similarity([1, 6], [1, 2]), "6 is off the scale"),
        (lambda: bsim.similarity([1, 2.5], [1, 2]), "2.5 is off the scale"),
        (lambda: bsim.similarity([], []), "empty"),
        (lambda: bsim.similarity([1], [1, 2]), "same length"),
        (lambda: bsim.Custom(lambda pair: pair.c, lambda sums, n: sums[0]), "does not compile"),
    ],
)
def test_bad_settings_name_their_cause(call, cause):
    with pytest.raises(bsim.InputError, match=cause):
        call()
