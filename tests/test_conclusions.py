"""Whatever draws a conclusion, on data with a planted answer: the bootstrap, the tuning and the advice."""

import numpy as np
import pandas as pd
import pytest
from helpers import CASES, random_frame, random_ratings
from scipy import stats

import bsim
from bsim.evaluation import significance
from bsim.evaluation.folds import inner_folds
from bsim.notebook import Run, definitions


def with_t(t, seed=0, users=400):
    """Gaps whose mean is t standard errors."""
    noise = stats.zscore(np.random.default_rng(seed).normal(size=users))
    return noise + t / users**0.5


def test_holm_by_hand():
    assert significance.holm(np.array([0.04, 0.01, 0.03, 0.5])).tolist() == pytest.approx(
        [0.09, 0.04, 0.09, 0.5]
    )


def test_a_gap_that_passes_alone_fails_among_ten():
    sums = pd.DataFrame(
        {"ours": 0.0, "near": with_t(2.4), "far": with_t(-6, 1)}
        | {n: with_t(0, n) for n in range(2, 10)}
    )
    gaps = bsim.paired_differences(sums, np.ones(400), "ours").set_index("other")[
        ["significant", "verdict", "verdict_alone"]
    ]
    assert gaps.loc[["near", "far", 2]].to_numpy().tolist() == [
        [False, "tie", "better"],
        [True, "worse", "worse"],
        [False, "tie", "tie"],
    ]


@pytest.mark.parametrize("spread", [0.1, 1])
def test_the_bootstrap_resamples_users_and_not_ratings(spread):
    gap = np.random.default_rng(0).normal(0.02, spread, 200)
    sums = 50 * pd.DataFrame({"a": 9 + gap, "b": 9.0, "same": 9 + gap})
    rival, same = bsim.paired_differences(sums, np.full(200, 50), "a").itertuples()
    assert rival.difference == pytest.approx(gap.mean())
    assert rival.high - rival.low == pytest.approx(2 * 1.96 * stats.sem(gap), rel=0.1)
    assert (same.difference, same.p, same.significant) == (0, 1, False)


def test_an_rmse_difference_has_its_root():
    gap = bsim.paired_differences(
        pd.DataFrame({"a": [18.0, 27], "b": [8.0, 12]}), [2, 3], "a", root=True
    )
    assert gap["difference"].tolist() == [pytest.approx(3 - 2)]
    errors = significance.UserErrors(["a", "b"], 2, ["all"])  # what evaluate and compare use
    errors.add(0, np.array([0, 0, 1]), np.array([[3.0, -3, 3], [2, 2, -2]]), [np.ones(3, bool)])
    assert errors.differences("a", None, "all", "rmse")["difference"].tolist() == [
        pytest.approx(3 - 2)
    ]


def test_repeats_count_each_user_once_and_a_flip_is_unsettled():
    def gap(*repeats):
        sums = np.stack([np.column_stack([own, 0 * own]) for own in repeats])
        return significance.Bootstrap("ab", sums, np.ones(sums.shape[:2])).differences("a").iloc[0]

    once, thrice = gap(with_t(-4)), gap(*[with_t(-4)] * 3)
    assert (thrice["low"], thrice["p"], thrice["verdict"]) == (
        pytest.approx(once["low"]),
        pytest.approx(once["p"]),
        "better",
    )
    assert gap(with_t(-4), with_t(-4), with_t(0))["verdict"] == "unsettled"


def test_only_the_across_k_test_cries_wolf():
    across, bootstrap = definitions(9).false_alarms(Run(random_ratings(0, 200, 100, 8000)))["null"][
        "false_alarms"
    ]
    assert across > 0.3
    assert 0.02 < bootstrap < 0.09


def test_inner_folds_never_see_the_outer_test_ratings():
    ratings = random_ratings()
    for fold, make in enumerate(
        inner_folds(ratings, [ratings.fold_numbers() == n for n in range(5)], 0, most=30)
    ):
        inner, outer_train = make(), ratings.split(fold)[0]
        assert sorted([*inner.train.position, *inner.test.position]) == sorted(outer_train.position)
        assert 30 <= len(inner.test) < len(outer_train) // 5


def test_tuning_is_blind_to_the_test_ratings():
    frame = random_frame(3, 60, 40, 1200)
    ratings = bsim.Ratings.from_frame(frame)
    frame.loc[ratings.split(0)[1].position, "rating"] = 1
    honest, spoilt = (bsim.compare(each).choices.query("fold == 0") for each in (ratings, frame))
    both = honest.merge(
        spoilt, on="measure"
    )  # which measure also gets the residual predictor is no tuning
    assert len(both) >= 20
    assert both["model_x"].tolist() == both["model_y"].tolist()


def test_compare_reports_the_models_that_it_names():
    ratings = random_ratings(4, 80, 50, 2500)
    found = bsim.compare(ratings, {"Mine": [bsim.Pearson(2), bsim.Pearson(3)]}, folds=3)
    table = found.table().set_index("measure")
    assert table["n"].eq(len(ratings)).all()
    for label in "BS", "Mine", "Posterior", "Biases", "Blend", f"{found.best}, residual":
        errors = []
        for fold, code in found.choices.query("measure == @label")[["fold", "model"]].to_numpy():
            train, test = ratings.split(fold, 3)
            test = test.to_frame()
            errors.append(
                abs(
                    eval(code).fit(train).predict(test["user"], test["item"]) - test["rating"]
                ).mean()
            )
        assert table["mae"][label] == pytest.approx(np.mean(errors))
    assert found.code(found.choice) in found.advice()
    assert found.against(found.best).set_index("other")["significant"]["Biases"]


def twins():
    """Each user has one exact twin, and everyone else is noise: the best K is the smallest."""
    rng = np.random.default_rng(0)
    grid = np.repeat(rng.integers(1, 6, (40, 60)), 2, axis=0)
    return bsim.read_ratings(
        pd.DataFrame(grid).stack().rename_axis(["user", "item"]).rename("rating").reset_index()
    )


@pytest.mark.parametrize("order", [1, -1])
def test_tuning_picks_the_planted_setting_and_k(order):
    found = bsim.compare(
        twins(), {"Mine": [bsim.Bayesian(delta=1), bsim.Cosine()][::order]}, 3, blend=False
    )
    assert set(found.choices.query("measure == 'Mine'")["model"]) == {"bsim.KNN('cos', k=5)"}


@pytest.fixture(scope="module")
def with_tastes():
    return bsim.compare(random_ratings(4, 80, 50, 2500), folds=3, repeats=2)


def test_the_advice_opens_with_the_choice_and_its_intervals_agree_with_its_words(with_tastes):
    found, advice = with_tastes, with_tastes.advice()
    assert advice.startswith(f"To predict ratings, use {found.choice}: {found.code(found.choice)}.")
    assert "It beats the best predictor without neighbours" in advice
    assert f"The best measure is {found.best}" in advice
    assert "interval -" not in advice
    top = found.table()["measure"][0]
    assert (
        found.choice == top
        or not found.against(top).set_index("other")["significant"][found.choice]
    )
    assert bsim.Comparison(found.scores, found.choices, found.differences).advice() == advice
    assert found.choices["fold"].nunique() == 6


def test_against_takes_any_reference_view_and_metric(with_tastes):
    rmse, gaps = (
        with_tastes.table().set_index("measure")["rmse"],
        with_tastes.against("PIP", "all", "rmse"),
    )
    np.testing.assert_allclose(gaps["difference"], rmse["PIP"] - rmse[gaps["other"]], atol=1e-3)
    for call in (
        lambda: with_tastes.against("NHSM"),
        lambda: with_tastes.table("cold"),
        lambda: with_tastes.code("bs"),
    ):
        with pytest.raises(bsim.InputError, match="Unknown"):
            call()


def test_on_noise_no_measure_helps():
    frame = random_frame(5)
    found = bsim.compare(frame.assign(rating=np.random.default_rng(0).integers(1, 6, len(frame))))
    assert found.choice == "Global mean"
    assert "No similarity measure helps" in found.advice()
    assert "The best measure is" not in found.advice()


def test_without_neighbours_the_advice_says_so_and_gives_a_baseline():
    found = bsim.compare(CASES / "sparse_skewed.csv", folds=2)
    assert isinstance(eval(found.code(found.choice)), bsim.Baseline)
    assert "No similarity measure helps" in found.advice()
    assert "Neighbours are rarely found" in found.advice()


def test_under_the_residual_predictor_everyone_gets_a_tuned_damping():
    frame = random_frame(4, 80, 50, 2500)  # as noise, so that neighbours should hardly count
    train, test = bsim.read_ratings(
        frame.assign(rating=np.random.default_rng(0).binomial(4, 0.5, len(frame)))
    ).split()
    found = bsim.compare(train, test=test, predictor="residual", blend=False)
    table = found.table().query("kind != 'no neighbours'").set_index("measure")
    models = {label: eval(found.code(label)) for label in table.index}
    assert {model.predictor for model in models.values()} == {"residual"}
    assert min(model.damping for model in models.values()) > 0
    assert models["PIP"].damping > 1000  # its similarities run into hundreds
    assert bsim.evaluate(train, models, test=test).table().set_index("measure")[
        "mae"
    ].to_dict() == pytest.approx(table["mae"].to_dict())
