from functools import cache, partial

import naive
import numpy as np
import pandas as pd
import pytest
from helpers import oracle, random_frame, random_ratings
from scipy import stats
from sklearn.metrics import ndcg_score, precision_score, recall_score

import bsim
from bsim import significance
from bsim.evaluation import exams
from bsim.evaluation.ranking import ranking_metrics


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
    assert summary.columns.tolist() == ["measure", "k", "view", "scored", "mae", "rmse", "coverage", "n"]
    assert len(summary) == 12
    for row in summary.itertuples():
        view = errors[(errors["k"] == row.k) & (errors["view"] == row.view)]
        scored = (view[view["covered"]] if row.scored == "covered" else view).groupby("fold")["error"]
        assert (row.measure, row.n) == ("mine", scored.size().sum())
        assert row.mae == pytest.approx(scored.agg(lambda e: e.abs().mean()).mean())
        assert row.rmse == pytest.approx(scored.agg(lambda e: (e**2).mean() ** 0.5).mean())
        assert row.coverage == pytest.approx(view.groupby("fold")["covered"].mean().mean())


@pytest.mark.parametrize(
    "model",
    [bsim.KNN("pcc", 4), bsim.KNN("bs", 4, "item", "residual"), bsim.Baseline("item_mean"), bsim.Blend()],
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
    cold = bsim.evaluate(random_ratings(0, 10, 20, 3000), "bs", 5).summary().query("view == 'cold_users'")
    assert cold["n"].tolist() == [0, 0]
    assert cold["mae"].isna().all()


def test_the_c_of_each_fold_is_shown():
    ratings = random_ratings()
    used = bsim.evaluate(ratings, ["bs", "pcc"], 5).c_used()
    assert used["c"].tolist() == pytest.approx([naive.automatic_c(oracle(ratings.split(fold)[0])) for fold in range(5)])


def test_inner_exams_never_see_the_outer_test_ratings():
    ratings = random_ratings()
    for fold, make in enumerate(exams.inner_validation(ratings, 5, 0, most=30)):
        inner, outer_train = make(), ratings.split(fold)[0]
        assert sorted([*inner.train.position, *inner.test.position]) == sorted(outer_train.position)
        assert 30 <= len(inner.test) < len(outer_train) // 5


def test_tuning_is_blind_to_the_test_ratings():
    frame = random_frame(3, 60, 40, 1200)
    ratings = bsim.Ratings.from_frame(frame)
    frame.loc[ratings.split(0)[1].position, "rating"] = 1
    honest, spoilt = (bsim.compare(each).choices.query("fold == 0") for each in (ratings, frame))
    pd.testing.assert_frame_equal(honest, spoilt)


def test_compare_reports_the_models_that_it_names():
    ratings = random_ratings(4, 80, 50, 2500)
    found = bsim.compare(ratings, {"Mine": [bsim.Pearson(2), bsim.Pearson(3)]}, folds=3)
    table = found.table().set_index("measure")
    assert table["n"].eq(len(ratings)).all()
    for label in "BS", "Mine", "Baseline PCC", "Biases":
        errors = []
        for fold, code in found.choices.query("measure == @label")[["fold", "model"]].to_numpy():
            train, test = ratings.split(fold, 3)
            test = test.to_frame()
            errors.append(abs(eval(code).fit(train).predict(test["user"], test["item"]) - test["rating"]).mean())
        assert table["mae"][label] == pytest.approx(np.mean(errors))
    assert found.code(found.best) in found.advice()
    assert found.against(found.best).set_index("other")["significant"]["Biases"]


def test_advice_admits_a_tie_on_noise():
    frame = random_frame(5)
    frame["rating"] = np.random.default_rng(0).integers(1, 6, len(frame))
    assert "cannot tell it apart" in bsim.compare(frame).advice()


def test_holm_by_hand():
    assert significance.holm(np.array([0.04, 0.01, 0.03, 0.5])).tolist() == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_the_across_k_test_is_scipys_paired_t_test():
    one, other = np.random.default_rng(0).normal(size=(2, 10))
    assert significance.across_k_test(one - other) == pytest.approx(
        tuple(stats.ttest_rel(one, other, alternative="less"))
    )


def test_the_bootstrap_resamples_users_and_not_ratings():
    rng = np.random.default_rng(0)
    gap = rng.normal(0.02, 0.3, 200)
    user = np.repeat(np.arange(200), 50)
    errors = {"a": 2 + gap[user], "b": np.full(len(user), 2.0), "same": 2 + gap[user]}
    rival, same = significance.paired_differences(errors, user, "a").itertuples()
    assert rival.difference == pytest.approx(gap.mean())
    assert rival.high - rival.low == pytest.approx(2 * 1.96 * stats.sem(gap), rel=0.1)
    assert (same.difference, same.p, same.significant) == (0, 1, False)


def test_only_the_across_k_test_cries_wolf():
    rng = np.random.default_rng(0)
    gaps = rng.normal(size=(300, 1)) + 0.3 * rng.normal(size=(300, 10))
    alarms = significance.false_alarms(gaps, np.ones(300))
    assert alarms["t-test across K"] > 0.5
    assert 0.02 < alarms["bootstrap over users"] < 0.09


def test_ranking_metrics_match_scikit_learn():
    rng = np.random.default_rng(0)
    score, liked = rng.random((50, 40)), rng.random((50, 40)) < rng.random((50, 1)) / 2
    liked[:, 0] = True
    order = np.argsort(-score)[:, :10]
    listed = score >= np.take_along_axis(score, order[:, -1:], 1)
    assert ranking_metrics(np.take_along_axis(liked, order, 1), liked.sum(axis=1)) == pytest.approx(
        {
            "precision": precision_score(liked, listed, average="samples"),
            "recall": recall_score(liked, listed, average="samples"),
            "ndcg": ndcg_score(liked, score, k=10),
        }
    )


def test_top_n_scores_the_lists_that_recommend_gives():
    train, test = random_ratings(6, 60, 80, 1500).split()
    table = bsim.evaluate_top_n(train, test, ["pcc"], n=5, k=10, rank_by=["rating"]).set_index("measure")
    known, liked = train.to_frame(), test.to_frame().query("rating >= 4")
    liked = liked[liked["user"].isin(known["user"])]
    lists = bsim.KNN("pcc", 10).fit(train).recommend(liked["user"].unique(), 5)
    assert table["precision"]["pcc"] == pytest.approx(len(lists.merge(liked)) / len(lists))
    assert table["catalogue"]["pcc"] == lists["item"].nunique() / train.n_items
    popular = sorted(set(known["item"]), key=lambda item: (-(known["item"] == item).sum(), item))
    hits = [
        len(set([item for item in popular if item not in set(known["item"][known["user"] == user])][:5]) & set(own))
        for user, own in liked.groupby("user")["item"]
    ]
    assert table["precision"]["Most popular"] == pytest.approx(np.mean(hits) / 5)


@pytest.mark.parametrize("per_user", [False, True])
def test_a_time_split_trains_on_the_past(per_user):
    frame = random_frame()
    ratings = bsim.Ratings.from_frame(frame.assign(timestamp=np.random.default_rng(0).integers(50, size=len(frame))))
    train, test = (part.to_frame().assign(everyone=0) for part in ratings.split_by_time(per_user=per_user))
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
