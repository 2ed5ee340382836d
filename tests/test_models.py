"""What KNN, Blend and Baseline promise their users."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import random_frame, random_ratings, real
from sklearn.base import clone

import bsim
from bsim.models import recommending

MODELS = [
    bsim.KNN(k=5),
    bsim.KNN(bsim.Bayesian(0.2, 0.3), 5, by="item"),
    bsim.KNN("pearson_baseline", 8, predictor="residual"),
    bsim.Blend(),
    bsim.Baseline(),
]
FRAME = random_frame(0, 60, 50, 1100)


@pytest.fixture(params=MODELS, ids=repr, scope="module")
def model(request):
    return clone(request.param).fit(FRAME)


def profile_of(user):
    return dict(FRAME[FRAME["user"] == user][["item", "rating"]].itertuples(index=False))


def test_explanations_add_up(model):
    for user in 0, 7, 59, "stranger", {0: 5, 1: 5, 2: 5, 3: 1}:
        for item in 0, 3, 20, 49, "unheard of":
            assert model.explain(user, item)["contribution"].sum() == pytest.approx(model.predict(user, item)[0])


def test_an_explanation_shows_clipping():
    frame = pd.DataFrame([("a", 1, 5), ("a", 2, 4), ("b", 1, 2), ("b", 2, 1), ("b", 3, 5)])
    terms = bsim.KNN("pcc").fit(frame).explain("a", 3)
    assert terms["term"].tolist() == ["user mean", "similar user", "clipped to the scale"]
    assert terms["contribution"].tolist() == pytest.approx([4.5, 7 / 3, -11 / 6])


@pytest.mark.parametrize("by", ["user", "item"])
def test_an_explanation_opens_down_to_the_evidence(by):
    model = bsim.KNN(bsim.Bayesian(0.2, 0.3), by=by).fit(FRAME)
    lenders = model.explain(2, 3).dropna(subset="neighbour")
    assert len(lenders)
    for row in lenders.itertuples():
        trace = model.trace(2 if by == "user" else 3, row.neighbour)
        assert (trace.similarity, len(trace.evidence)) == (pytest.approx(row.similarity), row.overlap)
        assert row.rating == (profile_of(row.neighbour)[3] if by == "user" else profile_of(2)[row.neighbour])


def test_predictions_name_their_fallback():
    details = bsim.KNN("cos").fit(FRAME).predict([0, 0, "new", "new"], [1, "new", 1, "new"], details=True)
    assert details["source"].tolist() == ["neighbours", "user mean", "item mean", "global mean"]
    means = [FRAME.query(rows)["rating"].mean() for rows in ("user == 0", "item == 1", "rating > 0")]
    assert details["prediction"][1:].tolist() == pytest.approx(means)


def test_an_id_is_found_as_a_number_or_as_text(model):
    assert len({model.predict([user], [item])[0] for user, item in [(7, 3), ("7", "3"), (7.0, np.int8(3))]}) == 1
    assert model.predict("07", 3) == model.predict("stranger", 3)
    assert model.predict([], []).shape == (0,)


def test_recommendations_are_unrated_ranked_and_as_predicted(model):
    lists = model.recommend(n=4)
    assert lists.groupby("user").size().tolist() == [4] * FRAME["user"].nunique()
    assert lists.merge(FRAME).empty
    assert not lists.duplicated(["user", "item"]).any()
    assert (lists.groupby("user")["score"].diff().dropna() <= 1e-8).all()
    np.testing.assert_allclose(lists["prediction"], model.predict(lists["user"], lists["item"]))
    pd.testing.assert_frame_equal(model.recommend(7, 4), lists[lists["user"] == 7].reset_index(drop=True))


@pytest.mark.parametrize("by", ["user", "item"])
def test_looking_only_within_reach_and_in_small_batches_changes_no_list(by, monkeypatch):
    model = bsim.KNN("cos", by=by).fit(random_ratings(1, 300, 250, 1200))
    monkeypatch.setattr(recommending, "DENSE", 0)
    everything = model.recommend(n=3)
    monkeypatch.setattr(recommending, "DENSE", 1)
    monkeypatch.setattr(recommending, "PAIRS", 500)
    pd.testing.assert_frame_equal(model.recommend(n=3), everything)
    assert set(everything["source"]) == {"neighbours", "well liked"}


@pytest.mark.parametrize("by", ["user", "item"])
def test_one_enthusiast_does_not_top_the_list(by):
    frame = pd.concat([FRAME, pd.DataFrame({"user": [1], "item": [999], "rating": [5]})])
    assert 999 not in set(bsim.KNN("cos", by=by).fit(frame).recommend(n=3)["item"])


def test_a_user_who_rated_everything_gets_nothing():
    assert bsim.KNN().fit(pd.DataFrame([(1, 1, 5), (1, 2, 1), (2, 1, 4)])).recommend(1).empty


def test_a_newcomer_with_a_members_ratings_gets_that_members_predictions(model):
    unrated = sorted(set(FRAME["item"]) - set(profile_of(9)))
    np.testing.assert_allclose(model.predict(profile_of(9), unrated), model.predict(9, unrated), atol=1e-9)
    assert model.recommend(profile_of(9), 5)["item"].tolist() == model.recommend(9, 5)["item"].tolist()


def test_a_newcomers_unknown_items_are_reported(model):
    with pytest.warns(UserWarning, match="nowhere"):
        model.recommend({0: 5, "nowhere": 1})


def test_scikit_learn_conventions_and_pickling(model):
    assert clone(model).get_params() == model.get_params()
    assert not hasattr(clone(model), "fitted_")
    assert pickle.loads(pickle.dumps(model)).predict(1, 2) == model.predict(1, 2)
    assert type(model).__name__ in model._repr_html_()


def test_nested_parameters():
    model = bsim.KNN().set_params(k=3, measure__beta1=0.5)
    assert repr(model) == "KNN(measure=Bayesian(beta1=0.5), k=3)"
    assert model.get_params()["measure__beta1"] == 0.5


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: bsim.KNN().predict([1], [1]), "not fitted"),
        (lambda: bsim.KNN(by="film").fit(FRAME), "Unknown by 'film'"),
        (lambda: bsim.KNN().set_params(kk=1), "Unknown KNN parameter 'kk'"),
        (lambda: bsim.KNN().fit(FRAME).predict([1, 2], [1]), "2 users and 1 items"),
        (lambda: bsim.KNN().fit(FRAME).recommend("nobody"), "'nobody' has no ratings"),
        (lambda: bsim.KNN().fit(FRAME).recommend({0: 7}), "7 is off the scale"),
        (lambda: bsim.KNN().fit(FRAME).recommend({}), "None of the new user's"),
        (lambda: bsim.KNN().fit(FRAME[:0]), "empty"),
    ],
)
def test_bad_calls_name_their_cause(call, cause):
    with pytest.raises(bsim.InputError, match=cause):
        call()


def test_blend_beats_its_parts_and_its_intervals_are_calibrated():
    train, test = random_ratings(2, 400, 200, 25_000).split()
    rmse = bsim.evaluate(train, ["blend", "bs", "biases"], 30, test=test).table().set_index("measure")["rmse"]
    assert rmse.idxmin() == "blend"
    test = test.to_frame()
    ranges = bsim.Blend().fit(train).predict_interval(test["user"], test["item"], [0.5, 0.8])
    for level, rows in ranges.groupby("level"):
        assert test["rating"].between(*rows[["low", "high"]].to_numpy().T).mean() == pytest.approx(level, abs=0.04)


@pytest.mark.parametrize("size", [2, 3, 8])
def test_blend_fits_a_handful_of_ratings(size):
    frame = pd.DataFrame({"user": np.arange(size) // 2, "item": np.arange(size) % 3, "rating": 1 + np.arange(size) % 5})
    ranges = bsim.Blend().fit(frame).predict_interval([0, "new"], [1, "new"])
    assert ranges[["prediction", "low", "high"]].stack().between(1, frame["rating"].max()).sum() == 6


def test_blend_beats_the_stored_svd_on_filmtrust():
    from bsim.study.claims import svd_results

    ratings, stored = real("filmtrust"), svd_results().loc["filmtrust"]
    rmse = bsim.evaluate(ratings, "blend", k=1).table()["rmse"][0]
    assert (ratings.checksum, rmse) == (stored["checksum"], pytest.approx(stored["blend_rmse"], abs=1e-5))
    assert rmse < stored["rmse"]


def test_the_manuals_examples_run_and_bs_predicts_the_same_inside_surprise():
    names = {}
    for block in re.findall(
        r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs/using.md").read_text("utf-8"), re.S
    ):
        exec(block, names)
    ours, users, items = bsim.KNN(names["measure"], k=1000).fit(names["ratings"]), [1, 2, 15, 99], [858, 260, 1, 50]
    names["peer"].k = 1000  # past ties, which the two libraries break differently
    theirs = [names["peer"].predict(str(user), str(item)).est for user, item in zip(users, items, strict=True)]
    np.testing.assert_allclose(ours.predict(users, items), theirs, atol=1e-9)
