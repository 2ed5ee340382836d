"""Recommender's rules of choice, on held-out scores with a planted best setting."""

import numpy as np
import pytest
from internals import Mix, tuning
from scipy import stats

USERS = 400
DEFAULTS = tuning.DEFAULT_PENALTY, tuning.DEFAULT_MIX
# Its mean is 0, and the standard error of that is 1.
NOISE = stats.zscore(np.random.default_rng(0).normal(size=USERS)) * USERS**0.5


class Planted:
    """Stands in for a `Validation`, with a given score for each penalty and mix."""

    def __init__(self, score):
        self.score = score

    def by_user(self, penalty, mix):
        return np.zeros(USERS) + self.score(penalty, mix)

    def ndcg(self, penalty, mix):
        return self.by_user(penalty, mix).mean()

    def sizes(self, penalty, mix):
        return 1.0, 1.0


def tuned_parts(score):
    return tuning.MixTuner(None, 200, 10, seed=0, threads=1)._tune_parts(Planted(score))


@pytest.mark.parametrize("best_penalty", [30, 1920])
@pytest.mark.parametrize(("smoothing", "sharpening"), tuning.WALKS)
def test_it_finds_the_planted_penalty_walk_and_mix(best_penalty, smoothing, sharpening):
    best_mix = Mix(0.5, 0.75, smoothing=smoothing, sharpening=sharpening)

    def score(penalty, mix):
        return (mix == best_mix) - abs(np.log(penalty / best_penalty))

    assert tuned_parts(score) == (best_penalty, best_mix)


@pytest.mark.parametrize(("standard_errors", "defaults_stay"), [(1.5, True), (2.5, False)])
def test_the_defaults_stay_unless_a_gain_is_convincing(standard_errors, defaults_stay):
    chosen = tuned_parts(lambda _, mix: (mix.share == 0.75) * (standard_errors + NOISE))
    assert (chosen == DEFAULTS) == defaults_stay


@pytest.mark.parametrize(("standard_errors", "popular"), [(0.5, 5.0), (1.5, 0.5)])
def test_it_leans_on_recent_popularity_as_far_as_that_costs_only_noise(standard_errors, popular):
    def score(_, mix):
        loss = (mix.popular > 0.5) * (standard_errors + NOISE)
        return 10 * (mix.trend == 1) + 10 * (mix.memory == 30) - loss

    chosen = tuning._tune_time(Planted(score), *DEFAULTS)
    assert (chosen.trend, chosen.memory, chosen.popular) == (1, 30, popular)
