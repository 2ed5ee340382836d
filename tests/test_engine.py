"""Predictions and neighbours: every fast path against the oracle, and against Surprise."""

from functools import cache, partial

import naive
import numpy as np
import pandas as pd
import pytest
import surprise
from helpers import BUILT_IN, oracle, random_frame, random_ratings

import bsim
from bsim.engine import layout, workers
from bsim.evaluation import tasks
from bsim.evaluation.folds import make_folds

# Dense rows, rows that list the users they touch, and items with many more raters than K.
SHAPES = {"dense": (30, 25, 450), "sparse": (900, 700, 1500), "crowded": (260, 5, 1500)}


def pairs_of(ratings):
    frame = ratings.to_frame()
    return frame["user"].tolist(), frame["item"].tolist()


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("name", BUILT_IN)
def test_predictions_match_the_oracle(name, shape):
    train, test = random_ratings(3, *shape).split()
    data, (users, items) = (
        oracle(train),
        (ids[: 8 if name == "posterior" else 60] for ids in pairs_of(test)),
    )
    similarity = cache(partial(naive.MEASURES[name], data))
    for k in 1, 7, 40, 10**6:
        wanted, covered = zip(
            *map(partial(naive.predict, data, similarity, k=k), users, items), strict=True
        )
        found = bsim.KNN(name, k).fit(train).predict(users, items, details=True)
        np.testing.assert_allclose(found["prediction"], wanted, atol=1e-9)
        assert tuple(found["neighbours"] > 0) == covered


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_the_residual_predictor_matches_the_oracle(shape):
    train, test = random_ratings(4, *shape).split()
    data, (users, items) = oracle(train), (ids[:60] for ids in pairs_of(test))
    wanted = [
        naive.predict(data, partial(naive.msd, data), u, i, 10, damping=3)[0]
        for u, i in zip(users, items, strict=True)
    ]
    found = bsim.KNN("msd", 10, predictor="residual", damping=3).fit(train).predict(users, items)
    np.testing.assert_allclose(found, wanted, atol=1e-9)


@pytest.mark.parametrize("shape", [*SHAPES.values(), (1500, 2, 5000)], ids=[*SHAPES, "long lists"])
@pytest.mark.parametrize("k", [3, 700])
def test_neighbour_lists_match_the_oracle(shape, k):
    ratings = random_ratings(5, *shape)
    data, model = oracle(ratings), bsim.KNN("msd_bounded", k).fit(ratings)
    matrix = model.neighbour_matrix()
    for row, user in list(enumerate(model.ids_))[:12]:
        wanted = naive.nearest(partial(naive.msd, data, form="bounded"), user, data.by_user, k)
        listed = model.neighbours(user)
        assert listed["neighbour"].tolist() == [other for _, other in wanted]
        assert listed["overlap"].tolist() == [len(data.common(user, other)) for _, other in wanted]
        line = matrix[[row]].tocoo()
        assert dict(zip(model.ids_[line.col], line.data, strict=True)) == pytest.approx(
            {v: s for s, v in wanted}
        )


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_measures_that_share_a_walk_equal_separate_runs(shape):
    ratings = random_ratings(6, *shape)
    measures = [
        *bsim.beta_grid()[::6],
        bsim.Bayesian(chance=False, prior="uniform"),
        "pcc",
        "capcc",
        "msd",
        "jaccard_msd",
    ]
    together = bsim.evaluate(ratings, measures, k=[3, 20], folds=2).summary()
    apart = pd.concat(
        [bsim.evaluate(ratings, [m], k=[3, 20], folds=2).summary() for m in measures],
        ignore_index=True,
    )
    pd.testing.assert_frame_equal(together, apart, rtol=1e-10)


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_long_codes_give_the_results_of_short_ones(shape, monkeypatch):
    ratings = random_ratings(6, *shape)
    methods = [
        *bsim.beta_grid()[:9],
        "pcc",
        "posterior",
        bsim.KNN(by="item"),
        bsim.measure(lambda pair: len(pair.a)),
    ]

    def results():
        return bsim.evaluate(ratings, methods, folds=2).summary(), bsim.KNN().fit(
            ratings
        ).neighbour_matrix().toarray()

    short = results()
    monkeypatch.setattr(layout, "SHORT", 0)
    long = results()
    pd.testing.assert_frame_equal(short[0], long[0], check_exact=True)
    np.testing.assert_array_equal(short[1], long[1])


@pytest.mark.parametrize("by", ["user", "item"])
@pytest.mark.parametrize("count", [2**16 - 1, 2**16, 2**16 + 1])
def test_the_last_code_is_found_on_either_side_of_two_bytes(count, by):
    rows = [(user, "x", 1 + user % 2) for user in range(count - 2)]
    rows += [
        (count - 2, "x", 5),
        (count - 2, "y", 2),
        (count - 1, "x", 5),
        (count - 1, "y", 2),
        (count - 1, "z", 5),
    ]
    frame = pd.DataFrame(
        rows, columns=["user", "item", "rating"] if by == "user" else ["item", "user", "rating"]
    )
    model = bsim.KNN("msd_bounded", 1, by).fit(frame)
    pair = (count - 2, "z") if by == "user" else ("z", count - 2)
    assert model.predict(*pair) == pytest.approx([3.5 + (5 - 4)])
    search = model.fitted_.sides[0].neighbours.search
    assert search.nearest(search.members, np.array([count - 2]), 1, 1)[1].tolist() == [count - 1]


def test_results_are_identical_for_any_threads_and_row_order(monkeypatch):
    monkeypatch.setattr(workers, "BLOCK_COST", 1)
    frame, methods = random_frame(7, 200, 80, 5000), [*BUILT_IN, bsim.KNN(by="item"), "blend"]
    first = bsim.evaluate(frame, methods, folds=2, threads=1).summary()
    second = bsim.evaluate(
        frame.sample(frac=1, random_state=0), methods, folds=2, threads=5
    ).summary()
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_ties_do_not_depend_on_the_rating_that_is_asked_for():
    twins = [(user, item, rating) for user in "abcz" for item, rating in [("x", 1), ("y", 5)]]
    for given in [5, 1, 3], [1, 5, 3], [3, 1, 5]:
        frame = pd.DataFrame(
            twins + [(user, "asked", rating) for user, rating in zip("abc", given, strict=True)]
        )
        assert bsim.KNN("cos", 1).fit(frame).explain("z", "asked")["neighbour"][1] == "a"


@pytest.mark.parametrize("kind", [int, str])
def test_numbered_users_tie_in_numerical_order(kind):
    twins = [
        (kind(user), item, rating)
        for user in (100, 10, 9, 2)
        for item, rating in [("x", 1), ("y", 5)]
    ]
    found = bsim.KNN("cos").fit(pd.DataFrame(twins)).neighbours(100)
    assert found["neighbour"].tolist() == [kind(2), kind(9), kind(10)]


@pytest.mark.parametrize("predictor", ["mean", "residual"])
@pytest.mark.parametrize("name", BUILT_IN)
def test_item_based_is_user_based_on_the_transpose(name, predictor):
    frame = random_frame(8)
    users, items = np.repeat(np.arange(42), 32), np.tile(np.arange(32), 42)  # with strangers
    turned = frame.rename(columns={"user": "item", "item": "user"})
    found = bsim.KNN(name, 5, "item", predictor).fit(frame).predict(users, items)
    np.testing.assert_allclose(
        found, bsim.KNN(name, 5, "user", predictor).fit(turned).predict(items, users), atol=1e-12
    )


@pytest.mark.parametrize(("ours", "theirs"), [("pcc", "pearson"), ("cos", "cosine")])
@pytest.mark.parametrize("k", [5, 1000])
def test_predictions_match_surprise(ours, theirs, k):
    train, test = random_ratings(9, 40, 60, 9000).split()  # dense, so that no two neighbours tie
    data = surprise.Dataset.load_from_df(train.to_frame(), surprise.Reader(rating_scale=(1, 5)))
    peer = surprise.KNNWithMeans(k, sim_options={"name": theirs}, verbose=False).fit(
        data.build_full_trainset()
    )
    wanted = [peer.predict(user, item).est for user, item in zip(*pairs_of(test), strict=True)]
    np.testing.assert_allclose(
        bsim.KNN(ours, k).fit(train).predict(*pairs_of(test)), wanted, atol=1e-9
    )


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_the_errors_that_tuning_goes_by_match_the_oracle(shape):
    ratings, ks, dampings = random_ratings(10, *shape), [2, 9], np.array([0, 0.5, 20])
    train, test = ratings.split(0, 20)
    evaluation = tasks.Evaluation(
        make_folds(train, test, 2, 0), [[bsim.KNN("msd", predictor="residual")]], ks
    )
    found = evaluation.add_up(partial(tasks.absolute_errors, dampings=dampings), None, None)[0, 0]
    data, rows = oracle(train), test.to_frame().to_numpy(object)
    similarity = cache(partial(naive.msd, data))
    wanted = [
        [
            sum(abs(naive.predict(data, similarity, u, i, k, damping=d)[0] - r) for u, i, r in rows)
            for d in dampings
        ]
        for k in ks
    ]
    np.testing.assert_allclose(found, wanted, atol=1e-8)
