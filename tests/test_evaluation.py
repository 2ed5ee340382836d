from functools import cache, partial

import naive
import numpy as np
import pandas as pd
import pytest
from helpers import oracle, random_frame, random_ratings

import bsim


def test_summary_matches_the_oracle_in_every_view():
    ratings, rows = random_ratings(0, 70, 60, 450), []
    for fold in range(3):
        train, test = ratings.split(fold, 3, seed=4)
        data = oracle(train)
        similarity = cache(partial(naive.bs, data))
        for user, item, rating in test.to_frame().itertuples(index=False):
            views = {"all": True, "cold_users": len(data.by_user.get(user, [])) < 5}
            views["niche_items"] = len(data.by_item.get(item, [])) < 5
            for k in 2, 9:
                value, covered = naive.predict(data, similarity, user, item, k)
                rows += [(fold, k, view, value - rating, covered) for view in views if views[view]]
    errors = pd.DataFrame(rows, columns=["fold", "k", "view", "error", "covered"])
    summary = bsim.evaluate(ratings, {"mine": "bs"}, [9, 2], folds=3, seed=4).summary()
    assert summary.columns.tolist() == [
        "measure",
        "k",
        "view",
        "scored",
        "mae",
        "rmse",
        "coverage",
        "n",
    ]
    assert len(summary) == 12
    for row in summary.itertuples():
        view = errors[(errors["k"] == row.k) & (errors["view"] == row.view)]
        scored = (view[view["covered"]] if row.scored == "covered" else view).groupby("fold")[
            "error"
        ]
        assert (row.measure, row.n) == ("mine", scored.size().sum())
        assert row.mae == pytest.approx(scored.agg(lambda e: e.abs().mean()).mean())
        assert row.rmse == pytest.approx(scored.agg(lambda e: (e**2).mean() ** 0.5).mean())
        assert row.coverage == pytest.approx(view.groupby("fold")["covered"].mean().mean())


@pytest.mark.filterwarnings("ignore:.*also in the training")
@pytest.mark.parametrize(
    "model",
    [
        bsim.KNN("pcc", 4),
        bsim.KNN("bs", 4, "item", "residual"),
        bsim.Baseline("item_mean"),
        bsim.Blend(),
    ],
    ids=repr,
)
def test_a_fixed_split_with_strangers_scores_what_the_model_predicts(model):
    train, test = random_frame(1), random_frame(2, 60, 45, 200)
    result = bsim.evaluate(train, {"model": model}, k=4, test=test)
    assert not hasattr(model, "fitted_")
    error = model.fit(train).predict(test["user"], test["item"]) - test["rating"]
    assert result.table()["mae"][0] == pytest.approx(error.abs().mean())
    both = result.predictions().astype({"user": int, "item": int}).merge(test.assign(error=error))
    np.testing.assert_allclose(both["model"] - both["rating"], both["error"], atol=1e-12)
    assert len(both) == len(test)


def test_an_empty_view_has_no_ratings_and_no_error():
    cold = (
        bsim.evaluate(random_ratings(0, 10, 20, 3000), "bs", 5)
        .summary()
        .query("view == 'cold_users'")
    )
    assert cold["n"].tolist() == [0, 0]
    assert cold["mae"].isna().all()


def test_the_c_of_each_fold_is_shown():
    ratings = random_ratings()
    used = bsim.evaluate(ratings, ["bs", "pcc"], 5).c_used()
    assert used["c"].tolist() == pytest.approx(
        [naive.automatic_c(oracle(ratings.split(fold)[0])) for fold in range(5)]
    )


def test_models_that_differ_in_k_keep_their_own():
    ratings, models = random_ratings(), {"k=2": bsim.KNN("pcc", 2), "k=100": bsim.KNN("pcc", 100)}
    each = bsim.evaluate(ratings, "pcc", [2, 100])
    table = bsim.evaluate(ratings, models).table().set_index("measure")["mae"]
    assert [table["k=2"], table["k=100"]] == [each.table(k)["mae"][0] for k in (2, 100)]
    with pytest.raises(bsim.InputError, match="differ in k alone"):
        bsim.evaluate(ratings, models, k=5)


def test_test_pairs_that_are_in_training_warn():
    with pytest.warns(bsim.InputWarning, match="7 of the 7 test pairs"):
        bsim.evaluate(random_frame(), "pcc", 5, test=random_frame().head(7))


def test_the_cold_and_niche_thresholds_are_settings():
    train, test = random_ratings().split()
    n = (
        bsim.evaluate(train, "pcc", 5, test=test, cold=9, niche=12)
        .summary()
        .query("scored == 'all'")["n"]
    )
    assert n.tolist() == [
        len(test),
        sum(train.per_user[test.user] < 9),
        sum(train.per_item[test.item] < 12),
    ]


@pytest.mark.parametrize("view", ["all", "cold_users"])
@pytest.mark.parametrize("metric", ["mae", "rmse"])
def test_a_difference_is_that_of_the_two_scores(metric, view):
    train, test = random_ratings(0, 70, 60, 450).split()
    result = bsim.evaluate(train, ["pcc", "global_mean"], 5, test=test)
    scores, (gap,) = (
        result.table(view=view).set_index("measure")[metric],
        result.differences("pcc", 5, metric, view).itertuples(),
    )
    assert gap.difference == pytest.approx(scores["pcc"] - scores["global_mean"])
    assert gap.low < gap.difference < gap.high


def test_a_user_with_one_rating_stays_in_training():
    frame = pd.DataFrame(
        {"user": [1, 2, 2], "item": [1, 1, 2], "rating": [1, 2, 3], "timestamp": [9, 1, 2]}
    )
    assert bsim.read_ratings(frame).split_by_time(per_user=True)[1].to_frame()[
        "timestamp"
    ].tolist() == [2]


@pytest.mark.parametrize("per_user", [False, True])
def test_a_time_split_trains_on_the_past(per_user):
    frame = random_frame()
    ratings = bsim.Ratings.from_frame(
        frame.assign(timestamp=np.random.default_rng(0).integers(50, size=len(frame)))
    )
    train, test = (
        part.to_frame().assign(everyone=0) for part in ratings.split_by_time(per_user=per_user)
    )
    key = "user" if per_user else "everyone"
    assert (test.groupby(key)["timestamp"].min() - train.groupby(key)["timestamp"].max()).min() > 0
    assert len(train) + len(test) == len(frame)
    assert set(test[key]) <= set(train[key])
    assert len(test) / len(frame) == pytest.approx(0.2, abs=0.05)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"measures": ["bs", "nope"]}, "Unknown measure 'nope'"),
        ({"measures": []}, "no measures"),
        ({"measures": ["bs", "bs"]}, "same name"),
        ({"k": [0]}, "k must be"),
        ({"k": 2.5}, "k must be"),
        ({"folds": 1}, "folds must be"),
        ({"threads": 0}, "threads must be"),
        ({"test": pd.DataFrame({"user": [1], "item": [1], "rating": [9]})}, "off the scale"),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    with pytest.raises(bsim.InputError, match=cause):
        bsim.evaluate(random_ratings(), **settings)
