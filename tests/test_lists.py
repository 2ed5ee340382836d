"""Lists: what every model serves, `Recommender`'s scores, and how lists are evaluated."""

from functools import partial

import naive
import numpy as np
import pandas as pd
import pytest
from helpers import CASES, oracle, random_frame, random_ratings, real
from sklearn.base import clone
from sklearn.metrics import f1_score, ndcg_score, precision_score, recall_score

import bsim
from bsim.evaluation.ranking import ranking_metrics
from bsim.models import lists, recommender
from bsim.notebook import STORED_RESULTS

FRAME = random_frame(0, 60, 50, 1100)
FRAME["title"] = FRAME["item"].map("Film {}, The (1999)".format)
MODELS = [
    bsim.KNN(k=5),
    bsim.KNN("pcc", by="item"),
    bsim.Blend(),
    bsim.Baseline(),
    bsim.Recommender(k=10, head=20),
]


@pytest.fixture(params=MODELS, ids=repr, scope="module")
def model(request):
    return clone(request.param).fit(FRAME)


def test_recommendations_are_unrated_ranked_and_as_predicted(model):
    table = model.recommend(n=4)
    assert table.groupby("user").size().tolist() == [4] * FRAME["user"].nunique()
    assert table.merge(FRAME).empty
    assert not table.duplicated(["user", "item"]).any()
    assert (table.groupby("user")["score"].diff().dropna() <= 1e-8).all()
    np.testing.assert_allclose(table["prediction"], model.predict(table["user"], table["item"]))
    pd.testing.assert_frame_equal(
        model.recommend(7, 4), table[table["user"] == 7].reset_index(drop=True)
    )


@pytest.mark.parametrize("by", ["user", "item"])
def test_looking_only_within_reach_and_in_small_batches_changes_no_list(by, monkeypatch):
    model = bsim.KNN("cos", by=by).fit(random_ratings(1, 300, 250, 1200))
    monkeypatch.setattr(lists, "DENSE", 0)
    everything = model.recommend(n=3)
    monkeypatch.setattr(lists, "DENSE", 1)
    monkeypatch.setattr(lists, "PAIRS", 500)
    pd.testing.assert_frame_equal(model.recommend(n=3), everything)
    assert set(everything["source"]) == {"neighbours", "well liked"}


@pytest.mark.parametrize("by", ["user", "item"])
def test_one_enthusiast_does_not_top_the_list(by):
    frame = pd.concat([FRAME, pd.DataFrame({"user": [1], "item": [999], "rating": [5]})])
    assert 999 not in set(bsim.KNN("cos", by=by).fit(frame).recommend(n=3)["item"])


def test_a_user_who_rated_everything_gets_nothing():
    assert bsim.KNN().fit(pd.DataFrame([(1, 1, 5), (1, 2, 1), (2, 1, 4)])).recommend(1).empty


def test_why_adds_up_to_the_score(model):
    for user in 0, 7, 59, {0: 5, 1: 5, 2: 1}, {}:
        for row in model.recommend(user, 50).itertuples():
            if row.source != "well liked":
                assert model.why(user, row.item)["contribution"].sum() == pytest.approx(
                    row.score, abs=1e-7
                )


def test_items_and_exclude_filter_a_list_without_reordering_it(model):
    whole = model.recommend(30, 50)["item"].tolist()
    assert model.recommend(30, 3, items=whole[::-2])["item"].tolist() == whole[::-2][::-1][:3]
    assert model.recommend(30, 3, exclude=[whole[0], f"The Film {whole[2]}"])["item"].tolist() == [
        whole[1],
        *whole[3:5],
    ]


def test_a_profile_is_a_dict_or_a_series_by_id_or_by_title(model):
    by_id, by_title = (
        {3: 5, 8: 1, 4: 4},
        {"Film 3, The (1999)": 5, "the film 8 (1999)": 1, "Film 4": 4},
    )
    for same in by_title, pd.Series(by_id), pd.Series(by_title):
        pd.testing.assert_frame_equal(model.recommend(same), model.recommend(by_id))


def test_a_stranger_gets_the_popular_list_and_does_not_sink_a_batch(model):
    with pytest.warns(bsim.InputWarning, match="nobody"):
        batch = model.recommend([7, "nobody", 9], 3)
    assert batch["user"].tolist() == [7] * 3 + ["nobody"] * 3 + [9] * 3
    assert batch["item"][6:].tolist() == model.recommend(9, 3)["item"].tolist()
    for table in batch[3:6], model.recommend({}, 3):
        assert table["item"].tolist() == FRAME["item"].value_counts().index[:3].tolist()
        assert set(table["source"]) == {"popular"}


@pytest.mark.parametrize("model", [bsim.KNN("centred_cos"), bsim.Recommender()], ids=repr)
def test_the_most_similar_item_is_a_planted_twin(model):
    twin = FRAME[FRAME["item"] == 6].assign(item=99, title="Twin")
    assert model.fit(pd.concat([FRAME, twin])).similar_items("Twin", 1)["item"].tolist() == [6]


def test_ties_go_to_the_better_liked_item():
    items = (
        bsim.KNN().fit(CASES / "all_fives.csv").recommend({101: 5, 102: 5}, 100)["item"].tolist()
    )
    assert items.index("90") < items.index("1")


@pytest.mark.parametrize("kind", ["biases", "item_mean", "user_mean"])
def test_a_baseline_lists_for_everyone_from_few_candidates(kind, monkeypatch):
    model, seen, candidates = (
        bsim.Baseline(kind).fit(random_ratings(2, 100, 2000, 6000)),
        [],
        lists._candidates,
    )
    one_by_one = pd.concat([model.recommend(user, 3) for user in range(100)], ignore_index=True)
    monkeypatch.setattr(
        lists, "_candidates", lambda *args: (seen.append(len(c[0])) or c for c in candidates(*args))
    )
    pd.testing.assert_frame_equal(model.recommend(n=3), one_by_one)
    assert sum(seen) < 100 * 2000 / 3


def test_recommenders_scores_match_a_regression_for_each_item_and_the_oracles_neighbours():
    ratings, head, k = random_ratings(3, 50, 30, 700), 12, 6
    model, data = bsim.Recommender(k=k, head=head).fit(ratings), oracle(ratings)
    penalty, share, tail_weight = model.settings_.values()
    table = ratings.to_frame().pivot(index="user", columns="item", values="rating")
    table = table[table.count().sort_values(ascending=False, kind="stable").index]
    X, Y = (table.map(lambda r, v=v: 0 if np.isnan(r) else 1 if r >= 4 else v) for v in (0.5, 0.2))
    weight = table.count(axis=1) ** -0.5
    weight /= np.average(weight, weights=table.count(axis=1))
    scores = 0.0 * X
    for item in X.columns[:head]:
        others = X.iloc[:, :head].drop(columns=item)
        gram = (others.T * weight @ others).to_numpy()
        solved = np.linalg.solve(
            gram + np.diag(gram.diagonal() + penalty), others.T * weight @ Y[item]
        )
        scores[item] = (1 - share) * others @ solved
    for user in X.index:
        similarity, nearest = zip(
            *naive.nearest(partial(naive.liked_cos, data), user, X.index, k), strict=True
        )
        scores.loc[user] += np.average(Y.loc[list(nearest)], 0, similarity) * np.where(
            np.arange(30) < head, share, tail_weight
        )
    found = model.recommend(n=5).query("source != 'popular'")
    best = scores.mask(X > 0).stack().groupby("user").nlargest(5)
    np.testing.assert_allclose(found["score"], best[best > 1e-9], atol=1e-5)
    assert set(found["item"]) - set(X.columns[:head])


def test_a_lists_source_and_count_of_neighbours_are_those_that_why_gives(monkeypatch):
    monkeypatch.setattr(recommender, "MIXES", [(0.3, 0.3)] * 3)
    model = bsim.Recommender(k=6, head=20).fit(random_ratings(3, 50, 30, 700))
    table = model.recommend(range(15), n=5).query("source != 'popular'")
    for row in table.itertuples():
        votes = model.why(row.user, row.item).query("term == 'similar user'")["contribution"]
        assert row.neighbours == len(votes)
        assert row.source == ("neighbours" if votes.sum() > row.score / 2 else "own ratings")
    assert table["source"].nunique() == 2


def clubs():
    """Each user rates within one of 8 clubs of items, and likes most of them."""
    rng = np.random.default_rng(0)
    user = np.repeat(np.arange(400), 12)
    return pd.DataFrame(
        {
            "user": user,
            "item": user % 8 * 25 + rng.integers(25, size=4800),
            "rating": rng.choice([2, 4, 5, 5], 4800),
        }
    )


@pytest.mark.parametrize("settings", [{}, {"head": 10}, {"k": 0}])
def test_recommender_finds_planted_clubs_also_outside_its_head(settings):
    table = bsim.Recommender(**settings).fit(clubs()).recommend(n=5)
    assert (table["item"] // 25 == table["user"] % 8).mean() > 0.97


@pytest.mark.parametrize("order", [1, -1])
def test_recommender_learns_the_planted_mix(order, monkeypatch):
    monkeypatch.setattr(
        recommender, "MIXES", [(0.0, 0.0), (0.0, 0.0), (0.0, 0.0), (0.5, 1.0), (0.0, 0.0)][::order]
    )
    assert bsim.Recommender(head=10).fit(clubs()).settings_["tail weight"] == 1


def test_recommender_tunes_to_the_settings_whose_lists_score_best(monkeypatch):
    sample = bsim.load_dataset("sample")
    monkeypatch.setattr(recommender, "BATCH", 100)
    learnt = bsim.Recommender(head=200).fit(sample)._learnt
    rest, held = sample.split()

    def ndcg(penalty, mix):
        monkeypatch.setattr(
            recommender.Recommender, "_tuned", lambda *_: {"penalty": penalty, "mix": mix}
        )
        return bsim.evaluate_top_n(rest, held, bsim.Recommender(head=200))["ndcg"].iloc[-1]

    by_mix = {mix: ndcg(learnt["penalty"], mix) for mix in recommender.MIXES}
    assert learnt["mix"] == max(by_mix, key=by_mix.get)
    assert all(ndcg(learnt["penalty"] * step, (0.3, 0.3)) < by_mix[0.3, 0.3] for step in (4, 1 / 4))


def test_recommenders_stored_score_is_current():
    stored = pd.read_csv(STORED_RESULTS / "lists.csv", index_col=["dataset", "measure"])["ndcg"][
        "filmtrust"
    ]
    found = bsim.evaluate_top_n(*real("filmtrust").split(), "recommender")["ndcg"].tolist()
    assert found == pytest.approx([stored["Most popular"], stored["Recommender"]], abs=1e-3)


class Fixed:
    """A model from outside: it lists a club's items, or the next club's."""

    def __init__(self, shift):
        self.shift = shift

    def fit(self, ratings):
        self.rated = ratings.to_frame().groupby("user")["item"].agg(set)

    def recommend(self, user, n):
        first = (user + self.shift) % 8 * 25
        return [item for item in range(first, first + 25) if item not in self.rated[user]][:n]


def test_outside_models_are_cross_validated_at_several_lengths_with_intervals():
    table = bsim.evaluate_top_n(clubs(), {"wrong": Fixed(1), "right": Fixed(0)}, n=[5, 25], folds=3)
    scores, by_user = table.set_index(["n", "measure"]), table.by_user()
    assert (scores["recall"][25, "right"], scores["recall"][25, "wrong"]) == (1, 0)
    assert set(by_user["fold"]) == {0, 1, 2}
    assert by_user.query("n == 5 and measure == 'right'")["f1"].mean() == pytest.approx(
        scores["f1"][5, "right"]
    )
    gaps = table.differences("right", "ndcg", 5).set_index("other")
    assert gaps["difference"].to_dict() == pytest.approx(
        (scores["ndcg"][5, "right"] - scores["ndcg"][5]).drop("right").to_dict()
    )
    assert set(gaps["verdict"]) == {"better"}
    assert table.differences("wrong").set_index("other")["verdict"]["right"] == "worse"


def test_ranking_metrics_match_scikit_learn():
    rng = np.random.default_rng(0)
    score, liked = rng.random((50, 40)), rng.random((50, 40)) < rng.random((50, 1)) / 2
    liked[:, 0] = True
    order = np.argsort(-score)[:, :10]
    listed = score >= np.take_along_axis(score, order[:, -1:], 1)
    by_user = ranking_metrics(np.take_along_axis(liked, order, 1), liked.sum(axis=1))
    assert pd.DataFrame(by_user).mean().to_dict() == pytest.approx(
        {
            "precision": precision_score(liked, listed, average="samples"),
            "recall": recall_score(liked, listed, average="samples"),
            "ndcg": ndcg_score(liked, score, k=10),
            "f1": f1_score(liked, listed, average="samples"),
        }
    )


def test_top_n_scores_the_lists_that_recommend_gives():
    train, test = random_ratings(6, 60, 80, 1500).split()
    table = bsim.evaluate_top_n(train, test, ["pcc"], n=5, k=10, rank_by=["rating"]).set_index(
        "measure"
    )
    known, liked = train.to_frame(), test.to_frame().query("rating >= 4")
    liked = liked[liked["user"].isin(known["user"])]
    listed = bsim.KNN("pcc", 10).fit(train).recommend(liked["user"].unique(), 5)
    assert table["precision"]["pcc"] == pytest.approx(len(listed.merge(liked)) / len(listed))
    assert table["catalogue"]["pcc"] == listed["item"].nunique() / train.n_items
    popular = sorted(set(known["item"]), key=lambda item: (-(known["item"] == item).sum(), item))
    hits = [
        len(
            set(
                [item for item in popular if item not in set(known["item"][known["user"] == user])][
                    :5
                ]
            )
            & set(own)
        )
        for user, own in liked.groupby("user")["item"]
    ]
    assert table["precision"]["Most popular"] == pytest.approx(np.mean(hits) / 5)


def test_recommenders_compared_on_one_fold_score_as_they_do_alone():
    train, test = bsim.load_dataset("sample").split()
    models = {"small": bsim.Recommender(head=50), "alone": bsim.Recommender(k=0, head=50)}
    models["large"] = bsim.Recommender(head=200)
    together = bsim.evaluate_top_n(train, test, models).set_index("measure")["ndcg"]
    for label, model in models.items():
        assert bsim.evaluate_top_n(train, test, {label: model})["ndcg"].iloc[-1] == together[label]
