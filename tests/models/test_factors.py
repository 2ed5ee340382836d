"""Factors against its formulas in plain NumPy, and on ratings drawn from the model itself."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from helpers import random_ratings

import bsim
from bsim.engine import workers
from bsim.models.tastes import beliefs, priors
from bsim.models.tastes.learning import standardised


def naive_posterior(y, others, noise, prior_mean, prior_precision):
    """Return one user's mean, covariance and each rating's expected squared error.

    `others` has each rated item's mean and covariance of (factors, bias), and `noise` has each
    rating's variance.
    """
    precision = prior_precision.copy()
    target = prior_precision @ prior_mean
    for rating, (mean, covariance), variance in zip(y, others, noise, strict=True):
        z = np.append(mean[:-1], 1)
        zz = np.outer(z, z) + np.pad(covariance[:-1, :-1], (0, 1))
        zc = z * mean[-1] + np.append(covariance[:-1, -1], 0)
        precision += zz / variance
        target += (z * rating - zc) / variance
    own_covariance = np.linalg.inv(precision)
    own_mean = own_covariance @ target

    errors = []
    q = np.append(own_mean[:-1], 1)
    for rating, (mean, covariance) in zip(y, others, strict=True):
        z = np.append(mean[:-1], 1)
        both = np.sum(own_covariance[:-1, :-1] * covariance[:-1, :-1])
        doubt = z @ own_covariance @ z + q @ covariance @ q + both
        errors.append((rating - z @ own_mean - mean[-1]) ** 2 + doubt)
    return own_mean, own_covariance, np.array(errors)


def unpacked(side, row):
    mean = side.mean[row, :-1].astype(float)
    return mean, side.moments[row][beliefs.places(len(mean))] - np.outer(mean, mean)


def random_beliefs(rng, rows, factors):
    mean = np.column_stack([rng.normal(size=(rows, factors + 1)), np.ones(rows)])
    root = np.pad(rng.normal(0, 0.3, (rows, factors + 1, factors + 1)), [(0, 0), (0, 1), (0, 0)])
    moments = root @ root.transpose(0, 2, 1) + mean[:, :, None] * mean[:, None, :]
    a, b = np.tril_indices(factors + 2)
    return beliefs.Beliefs(mean, moments[:, a, b].copy(), rng.uniform(0.5, 2, rows))


@pytest.mark.parametrize("ratings_per_pass", [1, 100], ids=["in passes", "at once"])
@pytest.mark.parametrize("factors", [1, 3, 7, 8, 20])
def test_one_turn_matches_the_formulas(factors, ratings_per_pass, monkeypatch):
    monkeypatch.setattr(beliefs, "CACHED_BYTES", 1)
    monkeypatch.setattr(beliefs, "RATINGS_PER_PASS", ratings_per_pass)
    rng = np.random.default_rng(factors)
    matrix = random_ratings(0, 12, 15, 100).matrix
    users, items = matrix.shape
    others = random_beliefs(rng, items, factors)
    precision = np.cov(rng.normal(size=(factors + 1, 100)))
    prior = beliefs.Prior(rng.normal(size=(users, factors + 1)), precision, 0.7)
    scale = rng.uniform(0.5, 2, users)
    found, errors = beliefs.updated(standardised(matrix, 3, 1), others, prior, scale, 1, threads=1)

    for user in range(users):
        own = matrix.of_user(user)
        noise = prior.noise * scale[user] * others.noise_scale[own.item]
        rated = [unpacked(others, item) for item in own.item]
        *wanted, squares = naive_posterior(
            own.rating - 3, rated, noise, prior.mean[user], precision
        )
        for ours, theirs in zip(unpacked(found, user), wanted, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-9)
        error = (squares / others.noise_scale[own.item]).sum()
        assert errors[user] == pytest.approx(error)
        new_scale = (error / prior.noise + 40) / (len(own) + 40)
        assert found.noise_scale[user] == pytest.approx(new_scale)


def test_the_prior_is_a_ridge_regression_on_the_choices(monkeypatch):
    matrix = random_ratings(0, 60, 10, 400).matrix  # so few items that every direction is kept
    side = random_beliefs(np.random.default_rng(0), 60, 3)
    learner = priors.PriorLearner(matrix, seed=0, threads=1)
    found, precision = learner.learn(side)

    chosen = matrix.sparse().toarray() / np.sqrt(matrix.per_user)[:, None]
    log_count = np.log1p(matrix.per_user)
    F = np.column_stack([chosen, log_count - log_count.mean(), np.ones(60)])
    means, covariances = map(np.array, zip(*(unpacked(side, u) for u in range(60)), strict=True))
    wanted = F @ np.linalg.solve(F.T @ F + priors.PENALTY * np.eye(12), F.T @ means)
    spread = (means - wanted).T @ (means - wanted) / 60 + covariances.mean(axis=0)
    np.testing.assert_allclose(found, wanted, atol=1e-3)
    np.testing.assert_allclose(learner.fit().mean_of(matrix), wanted, atol=1e-3)
    np.testing.assert_allclose(np.linalg.inv(precision), spread, atol=1e-3)


def test_predictions_follow_from_what_was_learnt():
    ratings = random_ratings(1, 30, 20, 400)
    model = bsim.Factors(4).fit(ratings)
    fit = model.fitted_.learnt
    items = [unpacked(fit.items, item) for item in range(20)]
    for user in 0, 11, 29:
        own = ratings.matrix.of_user(user)
        y = (own.rating - fit.mean) / fit.sd
        padded = type(own)(0 * own.user, own.item, own.level, own.scale, (1, 21))
        prior = fit.user_prior.mean_of(padded)[0], fit.user_prior.precision
        item_noise = fit.noise * fit.items.noise_scale[own.item]
        scale = 1
        for _ in range(4):
            rated = [items[item] for item in own.item]
            taste, _, squares = naive_posterior(y, rated, scale * item_noise, *prior)
            scale = ((squares / item_noise).sum() + 40) / (len(own) + 40)
        offsets = np.array([taste[:-1] @ mean[:-1] + taste[-1] + mean[-1] for mean, _ in items])
        wanted = (fit.mean + fit.sd * offsets).clip(1, 5)
        np.testing.assert_allclose(model.predict(user, range(20)), wanted, atol=1e-4)


class Drawn(NamedTuple):
    train: bsim.Ratings
    test: pd.DataFrame
    item_tastes: np.ndarray


NOISE = 5.0


@pytest.fixture(scope="module")
def drawn():
    """Draw ratings from three factors, two biases and noise, on a scale from 0 to 100."""
    rng = np.random.default_rng(0)
    user, item = np.nonzero(rng.random((500, 300)) < 0.2)
    p, q = rng.normal(0, 2, (500, 3)), rng.normal(0, 2, (300, 3))
    biases = rng.normal(0, 4, 500)[user] + rng.normal(0, 4, 300)[item]
    rating = rng.normal(50 + biases + (p[user] * q[item]).sum(axis=1), NOISE).round().clip(0, 100)
    frame = pd.DataFrame({"user": user, "item": item, "rating": rating})
    train, test = bsim.read_ratings(frame, scale=(0, 100)).split()
    return Drawn(train, test.to_frame(), q)


def test_on_its_own_ratings_it_nears_the_noise_and_its_intervals_hold(drawn):
    model = bsim.Factors().fit(drawn.train)
    test = drawn.test
    assert NOISE < np.std(model.predict(test) - test["rating"]) < 1.1 * NOISE
    for level in 0.5, 0.9:
        ranges = model.predict_interval(test["user"], test["item"], level)
        held = test["rating"].between(ranges["low"], ranges["high"])
        assert held.mean() == pytest.approx(level, abs=0.025)


def test_its_similar_items_are_those_with_like_tastes(drawn):
    nearest = bsim.Factors().fit(drawn.train).similar_items(n=1)
    unit = drawn.item_tastes / np.linalg.norm(drawn.item_tastes, axis=1, keepdims=True)
    assert np.median((unit[nearest["of"]] * unit[nearest["item"]]).sum(axis=1)) > 0.95


def test_what_a_user_chose_to_rate_sets_their_prior():
    rng = np.random.default_rng(0)
    user = np.repeat(np.arange(600), 10)
    item = user % 2 * 30 + rng.integers(30, size=len(user))
    rows = pd.DataFrame({"user": user, "item": item, "rating": rng.choice([2, 3, 4], len(user))})
    on_a_divisive_item = pd.DataFrame({"user": range(600), "item": 99, "rating": [1, 5] * 300})
    frame = pd.concat([rows.drop_duplicates(["user", "item"]), on_a_divisive_item])
    model = bsim.Factors().fit(frame)
    one, other = (model.predict(dict.fromkeys(items, 3), 99) for items in ([0, 1, 2], [30, 31, 32]))
    assert other - one > 1


def test_it_is_seeded_and_the_same_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(workers, "BLOCK_COST", 20_000)
    ratings = random_ratings(0, 200, 80, 5000)

    def predictions(**settings):
        return bsim.Factors(**settings).fit(ratings).predict(ratings.to_frame()).tolist()

    assert predictions(threads=1) == predictions(threads=3) != predictions(seed=1)


def test_an_explanation_has_one_term_for_each_own_rating():
    model = bsim.Factors().fit(random_ratings())
    terms = model.explain({0: 5, 4: 1, 7: 3}, 2).query("term == 'own rating'")
    assert terms.set_index("neighbour")["rating"].to_dict() == {0: 5, 4: 1, 7: 3}
