"""The tuning and the advice of `compare`, on data with a planted answer."""

import numpy as np
import pytest
from helpers import CASES, random_frame, random_ratings, real

import bsim
from bsim.evaluation.advice import simplest_good_enough
from bsim.evaluation.folds import cross_validation, inner_splits

WITH_TASTES = random_ratings(4, 80, 50, 2500)
QUICK = {"rivals": ["BS", "PCC", "PIP"], "blend": False}


def twins():
    """Each user has one exact twin, and everyone else is noise."""
    table = np.repeat(np.random.default_rng(0).integers(1, 6, (40, 60)), 2, axis=0)
    return bsim.read_ratings(table, wide=True)


def as_noise(frame):
    return frame.assign(rating=1 + np.random.default_rng(0).binomial(4, 0.5, len(frame)))


@pytest.fixture(scope="module")
def found():
    own = {"Mine": [bsim.Pearson(2), bsim.Pearson(3)]}
    return bsim.compare(WITH_TASTES, own, folds=3, by="both", repeats=2)


def test_inner_folds_never_see_the_outer_test_ratings():
    ratings = random_ratings()
    for fold, split in enumerate(inner_splits(cross_validation(ratings, 5, 0), 0, most=30)):
        inner = split.fold()
        train, _ = ratings.split(fold)
        assert sorted([*inner.train.source_row, *inner.test.source_row]) == sorted(train.source_row)
        assert 30 <= len(inner.test) < len(train) // 5


def test_tuning_is_blind_to_the_test_ratings():
    frame = random_frame(3, 60, 40, 1200)
    spoilt = frame.copy()
    spoilt.loc[bsim.read_ratings(frame).fold_numbers(2) == 0, "rating"] = 1
    options = {"folds": 2, "by": "both", "predictor": "residual", "blend": False}
    honest, other = (bsim.compare(each, **options).choices for each in (frame, spoilt))
    assert honest.query("fold == 0").equals(other.query("fold == 0"))
    assert not honest.query("fold == 1").equals(other.query("fold == 1"))


def test_the_scores_are_those_of_the_code_that_each_fold_chose(found):
    table = found.table().set_index("measure")
    assert set(table["n"]) == {len(WITH_TASTES)}
    for label in "BS", "Mine", "Posterior, by item", "Biases", "Blend", f"{found.best}, residual":
        errors = []
        for row in found.choices[found.choices["measure"] == label].itertuples():
            seed, fold = divmod(row.fold, 3)
            train, test = WITH_TASTES.split(fold, 3, seed)
            errors.append(abs(eval(row.model).fit(train).predict(test.to_frame()) - test.rating))
        assert table["mae"][label] == pytest.approx(np.mean([each.mean() for each in errors]))


@pytest.mark.parametrize("order", [1, -1])
def test_tuning_picks_the_planted_setting_and_k(order):
    candidates = [bsim.Bayesian(delta=1), bsim.Cosine()][::order]
    found = bsim.compare(twins(), {"Mine": candidates}, 3, rivals=[], blend=False)
    assert found.code("Mine") == "bsim.KNN('cos', k=5)"
    by_candidate = found.sensitivity("Mine").groupby("candidate")["mae"].mean()
    assert candidates[by_candidate.idxmin()] == bsim.Cosine()


def test_both_sides_are_tried_and_the_planted_one_wins():
    options = {"folds": 2, "by": "both", "rivals": ["Shrunk PCC"], "blend": False}
    assert bsim.compare(twins(), **options).best == "Shrunk PCC"
    with_twin_items = bsim.compare(twins().transpose(), **options)
    assert with_twin_items.best == "Shrunk PCC, by item"
    assert with_twin_items.model(with_twin_items.choice).by == "item"


def test_by_item_keeps_the_views_of_users_and_items():
    train, test = random_ratings(0, 120, 40, 700).split()
    found = bsim.compare(train, test=test, by="item", **QUICK)
    assert found.table("cold_users")["n"][0] == sum(train.per_user[test.user] < 5)
    assert found.table("niche_items")["n"][0] == sum(train.per_item[test.item] < 5)
    assert "by='item'" in found.code("PCC")


def test_the_advice_opens_with_the_choice_and_gives_its_margin(found):
    advice = found.advice()
    gap = found.against("Biases").set_index("other").loc[found.choice]
    margin = f"{gap['difference']:.4f} (95% interval {gap['low']:.4f} to {gap['high']:.4f})"
    assert advice.startswith(f"To predict ratings, use {found.choice}: bsim.")
    assert f"It beats the best predictor without neighbours, Biases, by {margin}" in advice
    assert f"The best measure is {found.best}" in advice
    assert bsim.Comparison(found.scores, found.choices, found.differences).advice() == advice


def test_code_says_when_the_folds_disagreed(found):
    codes = found.choices.query("measure == 'BS'")["model"].value_counts()
    assert len(codes) > 1
    assert found.code("BS").endswith(f"  # chosen in {codes.max()} of 6 folds")
    assert found.code("Global mean") == "bsim.Baseline(kind='global_mean')"


def test_against_takes_any_reference_view_and_metric(found):
    rmse = found.table().set_index("measure")["rmse"]
    gaps = found.against("PIP", "all", "rmse")
    np.testing.assert_allclose(gaps["difference"], rmse["PIP"] - rmse[gaps["other"]], atol=1e-3)


@pytest.mark.parametrize(
    ("wins", "choice"),
    [
        ([], "biases"),
        ([("blend", "biases")], "blend"),
        ([("blend", "biases"), ("knn", "biases")], "knn"),
        ([("blend", "biases"), ("knn", "biases"), ("blend", "knn")], "blend"),
    ],
)
def test_the_choice_is_the_simplest_unbeaten_model_that_beats_the_baseline(wins, choice):
    ranked = ["blend", "knn", "biases"]
    simplicity = ranked[::-1].index
    assert simplest_good_enough(ranked, ["biases"], lambda *p: p in wins, simplicity) == choice


def test_on_noise_no_measure_helps():
    found = bsim.compare(as_noise(random_frame(5)), folds=2)
    assert found.choice == "Global mean"
    assert "No similarity measure helps" in found.advice()
    assert "95% interval" in found.advice()
    assert "The best measure is" not in found.advice()


def test_without_neighbours_the_advice_says_so_and_gives_a_baseline():
    found = bsim.compare(CASES / "sparse_skewed.csv", folds=2)
    assert isinstance(found.model(found.choice), bsim.Baseline)
    assert "Neighbours are rarely found" in found.advice()


def test_the_residual_predictor_gets_the_biases_penalties_and_a_tuned_damping():
    train, test = bsim.read_ratings(as_noise(random_frame(4, 80, 50, 2500))).split()
    found = bsim.compare(train, test=test, predictor="residual", **QUICK)
    for label in QUICK["rivals"]:
        assert found.model(label).penalties == found.model("Biases").penalties != (3, 8)
        assert found.model(label).damping > 0
    assert found.model("PIP").damping > 1000  # its similarities run into hundreds


def test_on_a_slice_of_filmtrust_a_measure_that_ties_with_the_biases_is_not_advised():
    found = bsim.compare(real("filmtrust").take(np.arange(10_000, 15_000)), blend=False)
    assert isinstance(found.model(found.choice), bsim.Baseline)
    assert "over the best without, Biases, is" in found.advice()


def test_under_a_split_by_time_residuals_do_no_worse_than_the_biases():
    train, test = real("ml-100k").split_by_time()
    found = bsim.compare(train, test=test, predictor="residual", rivals=["Posterior"], blend=False)
    assert found.table()["measure"][0] == "Posterior"
