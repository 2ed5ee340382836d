"""One suite that every model passes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import random_frame, random_ratings
from sklearn.base import clone

import bsim

PREDICTORS = [
    bsim.KNN(k=5),
    bsim.KNN(bsim.Bayesian(0.2, 0.3), 5, by="item"),
    bsim.KNN("posterior", 8, predictor="residual"),
    bsim.Blend(),
    bsim.Factors(),
    bsim.Baseline(),
]
RANKERS = [bsim.Recommender(head=20), bsim.Recommender(k=10, head=20), bsim.Popular()]
FRAME = random_frame(0, 60, 50, 1100)
FRAME["title"] = FRAME["item"].map("Film {}, The (1999)".format)


@pytest.fixture(params=PREDICTORS + RANKERS, ids=repr, scope="module")
def model(request):
    return clone(request.param).fit(FRAME)


def profile_of(user):
    return FRAME[FRAME["user"] == user].set_index("item")["rating"].to_dict()


def items_of(table):
    return table["item"].tolist()


@pytest.mark.filterwarnings("ignore::bsim.InputWarning")
def test_explain_adds_up_to_the_prediction(model):
    for user in 0, 7, 59, "stranger", {0: 5, 1: 5, 2: 5, 3: 1}:
        for item in 0, 3, 20, 49, "unheard of":
            terms = model.explain(user, item)
            assert terms["contribution"].sum() == pytest.approx(model.predict(user, item)[0])


@pytest.mark.parametrize("least", [None, 12])
def test_why_adds_up_to_the_score_on_every_row(model, least):
    for user in 7, 59, {0: 5, 1: 5, 2: 1}, {}:
        for row in model.recommend(user, 50, min_neighbours=least).iloc[::3].itertuples():
            terms = model.why(user, row.item, min_neighbours=least)
            assert terms["contribution"].sum() == pytest.approx(row.score, abs=1e-6)
            if row.source == "popular":
                assert terms["term"].tolist() == ["popular"]


def test_an_id_is_found_as_a_number_or_as_text(model):
    assert model.predict(7, 3) == model.predict("7", "3") == model.predict(7.0, np.int8(3))
    assert model.predict("07", 3) == model.predict("stranger", 3)
    assert model.predict([], []).shape == (0,)


def test_every_method_finds_an_item_by_its_title(model):
    title = "the film 3"
    assert model.predict(7, title) == model.predict(7, 3)
    assert model.predict([7] * 60, [title, 4] * 30)[0] == model.predict(7, 3)
    assert model.explain(7, title).equals(model.explain(7, 3))
    assert model.why(7, title).equals(model.why(7, 3))
    assert items_of(model.recommend(7, items=[title], seen=True)) == [3]


def test_a_prediction_does_not_depend_on_what_else_is_asked(model):
    users, items = FRAME["user"][::10].tolist(), FRAME["item"][::-10].tolist()
    one_by_one = [model.predict(user, item)[0] for user, item in zip(users, items, strict=True)]
    assert model.predict(users, items).tolist() == one_by_one


def test_a_newcomer_with_a_members_ratings_gets_that_members_predictions(model):
    unrated = sorted(set(FRAME["item"]) - set(profile_of(9)))
    np.testing.assert_allclose(model.predict(profile_of(9), unrated), model.predict(9, unrated))
    if model.get_params().get("k") != 10:  # there the member is the newcomer's nearest neighbour
        assert items_of(model.recommend(profile_of(9), 5)) == items_of(model.recommend(9, 5))


def test_lists_are_new_ranked_and_as_predicted(model):
    table = model.recommend(n=4)
    assert table.groupby("user").size().tolist() == [4] * FRAME["user"].nunique()
    assert table.merge(FRAME).empty
    assert not table.duplicated(["user", "item"]).any()
    assert (table.groupby("user")["score"].diff().dropna() <= 1e-8).all()
    np.testing.assert_allclose(table["prediction"], model.predict(table["user"], table["item"]))
    of_one = table[table["user"] == 7].reset_index(drop=True)
    pd.testing.assert_frame_equal(model.recommend(7, 4), of_one)


def test_filters_do_not_reorder_a_list(model):
    whole = items_of(model.recommend(30, 50))
    assert items_of(model.recommend(30, 3, items=whole[1::2][::-1])) == whole[1::2][:3]
    left_out = [whole[0], f"The Film {whole[2]}"]
    assert items_of(model.recommend(30, 3, exclude=left_out)) == [whole[1], *whole[3:5]]


def test_seen_lists_a_users_own_items_too(model):
    own = list(profile_of(30))
    assert sorted(items_of(model.recommend(30, 50, items=own, seen=True))) == sorted(own)
    with pytest.warns(bsim.InputWarning, match="seen=True"):
        assert model.recommend(30, items=own).empty


def test_a_profile_is_a_dict_or_a_series_by_id_or_by_title(model):
    by_id = {3: 5, 8: 1, 4: 4}
    by_title = {"Film 3, The (1999)": 5, "the film 8 (1999)": 1, "Film 4": 4}
    for same in by_title, pd.Series(by_id), pd.Series(by_title):
        pd.testing.assert_frame_equal(model.recommend(same), model.recommend(by_id))


def test_a_batch_of_profiles_gets_the_lists_of_each(model):
    profiles = {"a": {3: 5, 8: 1}, "nobody": {}, "b": profile_of(2)}
    batch = model.recommend(profiles, 4)
    for name, profile in profiles.items():
        assert items_of(batch[batch["user"] == name]) == items_of(model.recommend(profile, 4))
    assert items_of(model.recommend(list(profiles.values()), 4)) == items_of(batch)


def test_a_stranger_gets_the_popular_list_and_does_not_sink_a_batch(model):
    with pytest.warns(bsim.InputWarning, match="nobody"):
        batch = model.recommend([7, "nobody", 9], 3)
    with pytest.warns(bsim.InputWarning, match="nowhere"):
        of_unknown_items = model.recommend({"nowhere": 5}, 3)
    assert batch["user"].tolist() == [7] * 3 + ["nobody"] * 3 + [9] * 3
    assert items_of(batch[6:]) == items_of(model.recommend(9, 3))
    for table in batch[3:6], model.recommend({}, 3), of_unknown_items:
        assert items_of(table) == FRAME["item"].value_counts().index[:3].tolist()
        assert set(table["source"]) == {"popular"}


def test_columns_of_a_frame_are_lists_of_ids(model):
    wanted = model.predict(FRAME["user"], FRAME["item"])
    np.testing.assert_array_equal(model.predict(FRAME[["user"]], FRAME[["item"]]), wanted)
    np.testing.assert_array_equal(model.predict(FRAME), wanted)


def test_a_query_without_a_known_id_warns(model):
    with pytest.warns(bsim.InputWarning, match="No user and no item"):
        model.predict(["a", "b"], ["c", "d"])


def test_clones_and_pickles(model):
    assert clone(model).get_params() == model.get_params()
    assert not hasattr(clone(model), "train_")
    assert pickle.loads(pickle.dumps(model)).recommend().equals(model.recommend())
    assert type(model).__name__ in model._repr_html_()


def test_a_changed_setting_needs_a_new_fit(model):
    changes = {"k": 3, "seed": 3, "kind": "item_mean", "recent": False}
    name = next(name for name in changes if name in model.get_params())
    changed = clone(model).fit(FRAME).set_params(**{name: changes[name]})
    with pytest.raises(bsim.InputError, match=r"call fit\(ratings\) again"):
        changed.recommend(7)
    assert changed.fit(FRAME).recommend(7).equals(clone(changed).fit(FRAME).recommend(7))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda model: clone(model).recommend(1), "not fitted"),
        (lambda model: clone(model).fit(FRAME[:0]), "empty"),
        (lambda model: clone(model).set_params(kk=1), "Unknown .* parameter 'kk'"),
        (lambda model: model.predict([1, 2], [1]), "2 users and 1 items"),
        (lambda model: model.score(FRAME[["user", "item"]], [1, 2]), "2 "),
        (lambda model: model.recommend({1: "five"}), "must be numbers"),
        (lambda model: model.recommend({1: [5]}), "must be numbers"),
        (lambda model: model.recommend({1: None}), "have no ratings"),
        (lambda model: model.recommend({0: 7}), "7 is off the scale"),
    ],
)
def test_bad_calls_name_their_cause(model, call, cause):
    with pytest.raises(bsim.InputError, match=cause):
        call(model)


@pytest.mark.parametrize("size", [2, 3, 8])
def test_a_handful_of_ratings_is_enough(model, size):
    rows = [(n // 2, n % 3, 1 + n % 5) for n in range(size)]
    fitted = clone(model).fit(rows)
    assert 1 <= fitted.predict(0, 1)[0] <= 5
    assert np.isfinite(fitted.recommend(seen=True)["score"]).all()


@pytest.mark.parametrize(
    "kind", [bsim.KNN("centred_cos"), bsim.Recommender(), bsim.Factors()], ids=repr
)
def test_the_most_similar_item_is_a_planted_twin(kind):
    twin = FRAME[FRAME["item"] == 0].assign(item=99, title="Twin")
    fitted = clone(kind).fit(pd.concat([FRAME, twin]))
    assert items_of(fitted.similar_items("Twin", 1)) == [0]
    catalogue = fitted.similar_items(n=3)
    for item in 0, 7:
        assert items_of(catalogue[catalogue["of"] == item]) == items_of(
            fitted.similar_items(item, 3)
        )


@pytest.mark.parametrize("kind", [bsim.Baseline, bsim.Factors, bsim.KNN, bsim.Blend])
@pytest.mark.parametrize("shape", [(40, 60, 900), (900, 700, 3000)], ids=["dense", "sparse"])
def test_no_shortcut_loses_an_item_that_belongs_on_a_list(kind, shape):
    ratings = random_ratings(2, *shape)
    model = kind().fit(ratings)
    users = ratings.users.given[::13].tolist()
    each_item = dict.fromkeys(users, ratings.items.given.tolist())  # these are all scored
    pd.testing.assert_frame_equal(model.recommend(users, 7), model.recommend(users, 7, each_item))
