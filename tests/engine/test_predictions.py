"""Predictions and neighbours: every fast path against the oracle, and against Surprise."""

from functools import cache, partial

import naive
import numpy as np
import pandas as pd
import pytest
import surprise
from helpers import BUILT_IN, oracle, random_frame, random_ratings
from internals import force

import bsim

# Dense rows, rows that list the users they touch, and items with many more raters than K.
SHAPES = {"dense": (30, 25, 450), "sparse": (900, 700, 1500), "crowded": (260, 5, 1500)}
every_shape = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)


def pairs_of(ratings, most=None):
    frame = ratings.to_frame()[:most]
    return frame["user"].tolist(), frame["item"].tolist()


@every_shape
@pytest.mark.parametrize("name", BUILT_IN)
def test_predictions_match_the_oracle(name, shape):
    train, test = random_ratings(3, *shape).split()
    data = oracle(train)
    users, items = pairs_of(test, 8 if name == "posterior" else 60)  # its oracle is slow
    similarity = cache(partial(naive.MEASURES[name], data))
    for k in 1, 7, 40, 10**6:
        by_oracle = map(partial(naive.predict, data, similarity, k=k), users, items)
        wanted, is_covered = zip(*by_oracle, strict=True)
        found = bsim.KNN(name, k).fit(train).predict(users, items, details=True)
        np.testing.assert_allclose(found["prediction"], wanted, atol=1e-9)
        assert tuple(found["neighbours"] > 0) == is_covered


@every_shape
def test_the_residual_predictor_matches_the_oracle(shape):
    train, test = random_ratings(4, *shape).split()
    data = oracle(train)
    users, items = pairs_of(test, 60)
    predict = partial(naive.predict, data, partial(naive.msd, data), k=10, damping=3)
    wanted = [value for value, _ in map(predict, users, items)]
    model = bsim.KNN("msd", 10, predictor="residual", damping=3).fit(train)
    np.testing.assert_allclose(model.predict(users, items), wanted, atol=1e-9)


@pytest.mark.parametrize("shape", [*SHAPES.values(), (1500, 2, 5000)], ids=[*SHAPES, "long lists"])
@pytest.mark.parametrize("k", [3, 700])
def test_neighbour_lists_match_the_oracle(shape, k):
    ratings = random_ratings(5, *shape)
    data = oracle(ratings)
    model = bsim.KNN("msd_bounded", k).fit(ratings)
    matrix = model.neighbour_matrix()
    for row, user in enumerate(model.ids_[:12]):
        nearest = naive.nearest(partial(naive.msd, data, form="bounded"), user, data.by_user, k)
        wanted = {other: similarity for similarity, other in nearest}
        listed = model.neighbours(user)
        assert listed["neighbour"].tolist() == list(wanted)
        assert listed["overlap"].tolist() == [len(data.common(user, other)) for other in wanted]
        line = matrix[[row]].tocoo()
        assert dict(zip(model.ids_[line.col], line.data, strict=True)) == pytest.approx(wanted)


@every_shape
def test_measures_that_share_a_walk_equal_separate_runs(shape):
    ratings = random_ratings(6, *shape)
    measures = [*bsim.beta_grid()[::6], bsim.Bayesian(chance=False, prior="uniform")]
    measures += ["pcc", "capcc", "msd", "jaccard_msd"]

    def summary(some):
        return bsim.evaluate(ratings, some, k=[3, 20], folds=2).summary()

    apart = pd.concat([summary([measure]) for measure in measures], ignore_index=True)
    pd.testing.assert_frame_equal(summary(measures), apart, rtol=1e-10)


@every_shape
def test_long_codes_give_the_results_of_short_ones(shape, monkeypatch):
    ratings = random_ratings(6, *shape)
    methods = [*bsim.beta_grid()[:9], "pcc", "posterior", "jaccard", bsim.KNN(by="item")]
    summary = bsim.evaluate(ratings, methods, folds=2).summary()
    nearest = bsim.KNN().fit(ratings).neighbour_matrix()
    force(monkeypatch, "short codes", 0)
    assert bsim.evaluate(ratings, methods, folds=2).summary().equals(summary)
    assert (bsim.KNN().fit(ratings).neighbour_matrix() != nearest).nnz == 0


@pytest.mark.parametrize("by", ["user", "item"])
@pytest.mark.parametrize("count", [2**16 - 1, 2**16, 2**16 + 1])
def test_the_last_code_is_found_on_either_side_of_two_bytes(count, by):
    asker, twin = count - 2, count - 1
    rows = [(other, "x", 1 + other % 2) for other in range(asker)]
    rows += [(asker, "x", 5), (asker, "y", 2), (twin, "x", 5), (twin, "y", 2), (twin, "z", 5)]
    roles = ["user", "item"] if by == "user" else ["item", "user"]
    ratings = bsim.read_ratings(pd.DataFrame(rows, columns=[*roles, "rating"]), scale=(1, 5))
    model = bsim.KNN("msd_bounded", 1, by).fit(ratings)
    pair = (asker, "z") if by == "user" else ("z", asker)
    assert model.predict(*pair) == pytest.approx([3.5 + (5 - 4)])
    assert model.neighbours(asker)["neighbour"].tolist() == [twin]


def test_results_are_identical_for_any_threads_and_row_order(monkeypatch):
    force(monkeypatch, "block cost", 1)
    frame = random_frame(7, 200, 80, 5000)
    methods = [*BUILT_IN, bsim.KNN(by="item"), "blend", "factors"]
    first = bsim.evaluate(frame, methods, folds=2, threads=1).summary()
    shuffled = frame.sample(frac=1, random_state=0)
    second = bsim.evaluate(shuffled, methods, folds=2, threads=5).summary()
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def twins(users):
    return [(user, item, rating) for user in users for item, rating in [("x", 1), ("y", 5)]]


@pytest.mark.parametrize("given", [[5, 1, 3], [1, 5, 3], [3, 1, 5]])
def test_ties_do_not_depend_on_the_rating_that_is_asked_for(given):
    asked = [(user, "asked", rating) for user, rating in zip("abc", given, strict=True)]
    model = bsim.KNN("cos", 1).fit(twins("abcz") + asked)
    assert model.explain("z", "asked")["neighbour"][1] == "a"


@pytest.mark.parametrize("kind", [int, str])
def test_numbered_users_tie_in_numerical_order(kind):
    model = bsim.KNN("cos").fit(twins(map(kind, [100, 10, 9, 2])))
    assert model.neighbours(100)["neighbour"].tolist() == [kind(2), kind(9), kind(10)]


@pytest.mark.parametrize("predictor", ["mean", "residual"])
@pytest.mark.parametrize("name", BUILT_IN)
def test_item_based_is_user_based_on_the_transpose(name, predictor):
    ratings = random_ratings(8)
    users, items = np.divmod(np.arange(42 * 32), 32)  # some of them unknown
    by_item = bsim.KNN(name, 5, "item", predictor).fit(ratings)
    by_user = bsim.KNN(name, 5, "user", predictor).fit(ratings.transpose())
    np.testing.assert_allclose(by_item.predict(users, items), by_user.predict(items, users))


@pytest.mark.parametrize(("ours", "theirs"), [("pcc", "pearson"), ("cos", "cosine")])
@pytest.mark.parametrize("k", [5, 1000])
def test_predictions_match_surprise(ours, theirs, k):
    train, test = random_ratings(9, 40, 60, 9000).split()  # dense, so that no two neighbours tie
    data = surprise.Dataset.load_from_df(train.to_frame(), surprise.Reader(rating_scale=(1, 5)))
    peer = surprise.KNNWithMeans(k, sim_options={"name": theirs}, verbose=False)
    peer.fit(data.build_full_trainset())
    wanted = [prediction.est for prediction in map(peer.predict, *pairs_of(test))]
    found = bsim.KNN(ours, k).fit(train).predict(*pairs_of(test))
    np.testing.assert_allclose(found, wanted, atol=1e-9)


def test_a_rater_of_the_item_that_was_asked_before_is_no_neighbour_for_the_next():
    """Users with few co-raters each ask about one of two hits, and look up in its list."""
    hits = pd.DataFrame({"user": range(100, 900)})
    hits = hits.assign(item=-1 - hits["user"] % 2, rating=1 + hits["user"] % 5)
    frame = random_frame(3, 900, 300, 2700)
    model = bsim.KNN("cos", 5).fit(pd.concat([frame, hits]))
    users = sorted(set(frame["user"]) - set(hits["user"]))
    items = [-1 - user % 2 for user in users]
    alone = [model.predict(user, item)[0] for user, item in zip(users, items, strict=True)]
    np.testing.assert_allclose(model.predict(users, items), alone, atol=1e-12)


@pytest.mark.parametrize("measure", ["bs", "jaccard_msd", "posterior"])
def test_a_collectors_predictions_are_the_same_alone_and_among_others(measure):
    """Alone, their one long list is looked up in. Beside another user's, it is read through."""
    frame = random_frame(3, 400, 600, 1500)
    collector = pd.DataFrame({"user": -1, "item": range(0, 600, 2)})
    collector["rating"] = collector["item"] % 5 + 1
    model = bsim.KNN(measure, 2, "item").fit(pd.concat([frame, collector]))
    items = model.train_.items.given.tolist()
    other = [frame["user"].iloc[0]] * len(items)
    together = model.predict([-1] * len(items) + other, items * 2, details=True)
    alone = model.predict(-1, items, details=True)
    assert (alone["neighbours"] == 2).any()
    pd.testing.assert_frame_equal(alone, together[: len(items)], check_exact=True)
    explained = [model.explain(-1, item)["contribution"].sum() for item in items[:40]]
    np.testing.assert_allclose(alone["prediction"][:40], explained, atol=1e-9)
