"""What KNN, Blend and Baseline promise their users."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import random_frame, random_ratings, real
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

import bsim
from bsim.models import blend
from bsim.notebook import definitions

MODELS = [
    bsim.KNN(k=5),
    bsim.KNN(bsim.Bayesian(0.2, 0.3), 5, by="item"),
    bsim.KNN("pearson_baseline", 8, predictor="residual"),
    bsim.Blend(),
    bsim.Baseline(),
    bsim.KNN("posterior", 8, predictor="residual"),
    bsim.Recommender(k=10, head=20),
]
FRAME = random_frame(0, 60, 50, 1100)


@pytest.fixture(params=MODELS, ids=repr, scope="module")
def model(request):
    return clone(request.param).fit(FRAME)


def profile_of(user):
    return dict(FRAME[FRAME["user"] == user][["item", "rating"]].itertuples(index=False))


@pytest.mark.filterwarnings("ignore:No user and no item")
def test_explanations_add_up(model):
    for user in 0, 7, 59, "stranger", {0: 5, 1: 5, 2: 5, 3: 1}:
        for item in 0, 3, 20, 49, "unheard of":
            assert model.explain(user, item)["contribution"].sum() == pytest.approx(
                model.predict(user, item)[0]
            )


def test_an_explanation_shows_clipping():
    frame = pd.DataFrame([("a", 1, 5), ("a", 2, 4), ("b", 1, 2), ("b", 2, 1), ("b", 3, 5)])
    terms = bsim.KNN("pcc").fit(frame).explain("a", 3)
    assert terms["term"].tolist() == ["user mean", "similar user", "clipped to the scale"]
    assert terms["contribution"].tolist() == pytest.approx([4.5, 7 / 3, -11 / 6])


@pytest.mark.parametrize("by", ["user", "item"])
def test_an_explanation_opens_down_to_the_evidence(by):
    model = bsim.KNN(bsim.Bayesian(0.2, 0.3), by=by).fit(FRAME)
    neighbours = model.explain(2, 3).dropna(subset="neighbour")
    assert len(neighbours)
    for row in neighbours.itertuples():
        trace = model.trace(2 if by == "user" else 3, row.neighbour)
        assert (trace.similarity, len(trace.evidence)) == (
            pytest.approx(row.similarity),
            row.overlap,
        )
        assert row.rating == (
            profile_of(row.neighbour)[3] if by == "user" else profile_of(2)[row.neighbour]
        )


def test_predictions_name_their_fallback():
    details = (
        bsim.KNN("cos").fit(FRAME).predict([0, 0, "new", "new"], [1, "new", 1, "new"], details=True)
    )
    assert details["source"].tolist() == ["neighbours", "user mean", "item mean", "global mean"]
    means = [
        FRAME.query(rows)["rating"].mean() for rows in ("user == 0", "item == 1", "rating > 0")
    ]
    assert details["prediction"][1:].tolist() == pytest.approx(means)


def test_an_id_is_found_as_a_number_or_as_text(model):
    assert (
        len(
            {
                model.predict([user], [item])[0]
                for user, item in [(7, 3), ("7", "3"), (7.0, np.int8(3))]
            }
        )
        == 1
    )
    assert model.predict("07", 3) == model.predict("stranger", 3)
    assert model.predict([], []).shape == (0,)


def test_a_newcomer_with_a_members_ratings_gets_that_members_predictions(model):
    unrated = sorted(set(FRAME["item"]) - set(profile_of(9)))
    np.testing.assert_allclose(
        model.predict(profile_of(9), unrated), model.predict(9, unrated), atol=1e-9
    )
    if not isinstance(
        model, bsim.Recommender
    ):  # there the member takes a place among the newcomer's neighbours
        assert (
            model.recommend(profile_of(9), 5)["item"].tolist()
            == model.recommend(9, 5)["item"].tolist()
        )


def test_a_newcomers_unknown_items_are_reported(model):
    with pytest.warns(UserWarning, match="nowhere"):
        model.recommend({0: 5, "nowhere": 1})


def test_scikit_learn_conventions_and_pickling(model):
    assert clone(model).get_params() == model.get_params()
    assert not hasattr(clone(model), "fitted_")
    assert pickle.loads(pickle.dumps(model)).predict(1, 2) == model.predict(1, 2)
    assert type(model).__name__ in model._repr_html_()


def test_grid_search_and_cross_val_score():
    X, y, folds = FRAME[["user", "item"]], FRAME["rating"], KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(
        bsim.KNN("pcc"), {"k": [1, 15]}, scoring="neg_mean_absolute_error", cv=folds
    ).fit(X, y)
    assert search.best_params_ == {"k": 15}
    train, test = (FRAME.iloc[rows] for rows in next(folds.split(X)))
    error = bsim.Blend().fit(train).predict(test["user"], test["item"]) - test["rating"]
    assert cross_val_score(bsim.Blend(), X, y, cv=folds)[0] == pytest.approx(
        1 - (error**2).mean() / test["rating"].var(ddof=0)
    )


def test_columns_of_a_frame_are_lists_of_ids(model):
    assert (
        model.predict(FRAME[["user"]], FRAME[["item"]]).tolist()
        == model.predict(FRAME["user"], FRAME["item"]).tolist()
    )


def test_a_query_without_a_known_id_warns(model):
    with pytest.warns(bsim.InputWarning, match="No user and no item"):
        model.predict(["a", "b"], ["c", "d"])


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
        (lambda: bsim.KNN().fit(FRAME).recommend({1: "five"}), "must be numbers"),
        (lambda: bsim.KNN().fit(FRAME).recommend({0: 7}), "7 is off the scale"),
        (lambda: bsim.KNN().fit(FRAME).recommend({"?": 5}), "None of the new user's"),
        (lambda: bsim.KNN().fit(FRAME[:0]), "empty"),
    ],
)
def test_bad_calls_name_their_cause(call, cause):
    with pytest.raises(bsim.InputError, match=cause):
        call()


def test_blend_beats_its_parts_and_its_intervals_are_calibrated():
    train, test = random_ratings(2, 400, 200, 25_000).split()
    rmse = (
        bsim.evaluate(train, ["blend", "bs", "biases"], 30, test=test)
        .table()
        .set_index("measure")["rmse"]
    )
    assert rmse.idxmin() == "blend"
    test = test.to_frame()
    ranges = bsim.Blend().fit(train).predict_interval(test["user"], test["item"], [0.5, 0.8])
    for level, rows in ranges.groupby("level"):
        assert test["rating"].between(*rows[["low", "high"]].to_numpy().T).mean() == pytest.approx(
            level, abs=0.04
        )


def test_intervals_are_wider_for_planted_erratic_users():
    frame, rng = random_frame(0, 200, 150, 12_000), np.random.default_rng(0)
    frame["rating"] = np.rint(rng.normal(5, np.where(frame["user"] % 2, 2.5, 0.6))).clip(0, 10)
    ranges = bsim.Blend().fit(frame).predict_interval([0, 1, 2, 3], 0)
    steady, erratic = (ranges["high"] - ranges["low"]).to_numpy().reshape(2, 2).T
    assert erratic.min() > 2 * steady.max()


@pytest.mark.parametrize("order", [1, -1])
def test_blend_picks_the_planted_candidate(order, monkeypatch):
    useful, finds_nobody = bsim.Bayesian(0.1, 0, 1, delta=0), bsim.Bayesian(delta=1)
    monkeypatch.setitem(blend.CANDIDATES, "bs", [useful, finds_nobody][::order])
    assert set(bsim.Blend(overlap=False).fit(FRAME).sides_["measure"]) == {repr(useful)}


@pytest.mark.parametrize("order", [1, -1])
def test_blend_picks_the_planted_penalties(order, monkeypatch):
    """The ratings are biases and nothing else, so shrinking them away can only hurt."""
    monkeypatch.setattr(blend, "PENALTY_GRID", [(0.5, 0.5), (1e6, 1e6)][::order])
    frame = FRAME.assign(rating=1 + 2 * (FRAME["user"] % 2) + FRAME["item"] % 3)
    parts = blend._validations(bsim.read_ratings(frame), 0)
    assert {part.biases.penalties for part in parts} == {(0.5, 0.5)}


@pytest.mark.parametrize("size", [2, 3, 8])
def test_blend_fits_a_handful_of_ratings(size):
    frame = pd.DataFrame(
        {
            "user": np.arange(size) // 2,
            "item": np.arange(size) % 3,
            "rating": 1 + np.arange(size) % 5,
        }
    )
    ranges = bsim.Blend().fit(frame).predict_interval([0, "new"], [1, "new"])
    assert (
        ranges[["prediction", "low", "high"]].stack().between(1, frame["rating"].max()).sum() == 6
    )


def test_blend_beats_the_stored_svd_on_filmtrust():
    ratings, stored = real("filmtrust"), definitions(14).stored("svd").loc["filmtrust"]
    rmse = bsim.evaluate(ratings, "blend", k=1).table()["rmse"][0]
    assert (ratings.checksum, rmse) == (
        stored["checksum"],
        pytest.approx(stored["blend_rmse"], abs=1e-5),
    )
    assert rmse < stored["rmse"]


def test_the_manuals_examples_run_and_bs_predicts_the_same_inside_surprise():
    names = {}
    for block in re.findall(
        r"```python\n(.*?)```",
        (Path(__file__).parents[1] / "docs/using.md").read_text("utf-8"),
        re.S,
    ):
        exec(block, names)
    ours, users, items = (
        bsim.KNN(names["measure"], k=1000).fit(names["ratings"]),
        [1, 2, 15, 99],
        [858, 260, 1, 50],
    )
    names["peer"].k = 1000  # past ties, which the two libraries break differently
    theirs = [
        names["peer"].predict(str(user), str(item)).est
        for user, item in zip(users, items, strict=True)
    ]
    np.testing.assert_allclose(ours.predict(users, items), theirs, atol=1e-9)
