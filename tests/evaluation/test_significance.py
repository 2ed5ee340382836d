"""The bootstrap and Holm's correction, on planted gaps."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bsim

USERS = 400


def with_t(t, seed=0):
    """Make gaps whose mean is t standard errors."""
    return stats.zscore(np.random.default_rng(seed).normal(size=USERS)) + t / USERS**0.5


def comparison_of(*repeats):
    """Give each user one rating, on which a has this error in each repeat and b has none."""
    shape = len(repeats), USERS
    errors = bsim.UserErrors(["a", "b"], np.zeros((3, 2, *shape, 2)), np.ones((3, *shape)))
    errors.sums[..., 0] = repeats
    scores = pd.DataFrame({"view": "all", "measure": ["a", "b"], "kind": "yours", "mae": 0})
    return bsim.Comparison(scores, pd.DataFrame(), pd.DataFrame(), errors)


def test_holm_by_hand():
    sums = pd.DataFrame({"ours": 0.0, **{t: with_t(t) for t in (2.05, 2.6, 2.15, 0.7)}})
    gaps = bsim.paired_differences(sums, np.ones(USERS), "ours")
    third, first, second, last = gaps["p"]
    assert 2 * third < 3 * second  # so the third is raised to the second
    assert gaps["p_holm"].tolist() == pytest.approx([3 * second, 4 * first, 3 * second, last])


def test_a_gap_that_passes_alone_fails_among_ten():
    sums = pd.DataFrame({"ours": 0.0, "near": with_t(2.4), "far": with_t(-6, 1)})
    sums = sums.assign(**{f"level {seed}": with_t(0, seed) for seed in range(2, 10)})
    gaps = bsim.paired_differences(sums, np.ones(USERS), "ours")[:3]
    assert gaps["significant"].tolist() == [False, True, False]
    assert gaps["verdict"].tolist() == ["tie", "worse", "tie"]
    assert gaps["verdict_alone"].tolist() == ["better", "worse", "tie"]


@pytest.mark.parametrize("spread", [0.1, 1])
def test_the_bootstrap_resamples_users_and_not_ratings(spread):
    gap = np.random.default_rng(0).normal(0.02, spread, 200)
    sums = 50 * pd.DataFrame({"a": 9 + gap, "b": 9.0, "same": 9 + gap})
    rival, same = bsim.paired_differences(sums, np.full(200, 50), "a").itertuples()
    assert rival.difference == pytest.approx(gap.mean())
    assert rival.high - rival.low == pytest.approx(2 * 1.96 * stats.sem(gap), rel=0.1)
    assert (same.difference, same.p, same.significant) == (0, 1, False)


def test_a_spread_is_half_the_width_of_a_scores_own_interval():
    errors = with_t(100)
    assert comparison_of(errors).spread()["a"] == pytest.approx(1.96 * stats.sem(errors), rel=0.1)


def test_an_rmse_difference_has_its_root():
    squares = pd.DataFrame({"a": [18.0, 27], "b": [8.0, 12]})
    gaps = bsim.paired_differences(squares, [2, 3], "a", root=True)
    assert gaps["difference"].item() == pytest.approx(3 - 2)


def test_too_few_users_get_no_interval():
    (gap,) = bsim.paired_differences(pd.DataFrame({"a": [1], "b": [9]}), [1], "a").itertuples()
    assert np.isnan([gap.low, gap.high]).all()
    assert (gap.verdict, gap.significant) == ("too few users", False)


def test_repeats_count_each_user_once_and_a_flip_is_unsettled():
    def gap(*repeats):
        return comparison_of(*repeats).against("a").iloc[0]

    once = gap(with_t(-4))
    thrice = gap(*[with_t(-4)] * 3)
    assert thrice[["low", "p"]].tolist() == pytest.approx(once[["low", "p"]].tolist())
    assert thrice["verdict"] == "better"
    assert gap(with_t(-4), with_t(-4), with_t(0))["verdict"] == "unsettled"
