"""The numbers that the paper prints."""

import numpy as np
import pandas as pd
import pytest
from helpers import real

import bsim
from bsim.measures import bayesian
from bsim.notebook import DATA, definitions

printed, trends = definitions(6), definitions(5).trends


def test_worked_example_step_by_step():
    trace = bsim.trace([2, 4, 4, 1], [4, 2, 2, 5])
    assert trace.distances["alpha"].tolist() == pytest.approx([5, 8, 6, 4, 2])
    assert (29 * trace.distances["posterior"]).tolist() == pytest.approx([5, 8, 9, 4, 3])
    assert (725 * trace.distances["importance"]).tolist() == pytest.approx([0, 0, 51, 0, 17])
    assert trace.steps.tolist() == pytest.approx(
        [2.5, 0.375, 0.00110592, 0.04, 0.33389408], abs=1e-12
    )
    assert bsim.similarity([2, 4, 4, 1], [4, 2, 2, 5], measure="bs", scale=(1, 5)) == pytest.approx(
        0.33389408, abs=1e-12
    )


def test_table_ii_reproduces_but_for_its_erratum():
    cells = definitions(4).table_ii()
    assert len(cells) == 52
    assert cells[~cells["agrees"]][["id", "measure", "ours"]].to_numpy().tolist() == [
        ["a6", "BS-1", pytest.approx(0.335)]
    ]


def test_singularity_example():
    assert [round(bayesian.singularity(5.0, mean, 1.0), 2) for mean in (4.2, 3.0)] == [0.71, 0.95]


def test_trends_settle_where_the_paper_says():
    mean, sd = (table.loc[200] for table in trends(20_000))
    assert mean.tolist() == pytest.approx([0.5, 0.82, 0.54, 0.50], abs=0.005)
    assert sd["BS"] == pytest.approx(0.22, abs=0.01)


def test_trends_of_single_ratings_match_an_enumeration():
    every = [bsim.similarity([a], [b]) for a in range(1, 6) for b in range(1, 6)]
    assert [table["BS less delta"][1] for table in trends(200_001, 1)] == pytest.approx(
        [np.mean(every), np.std(every)], abs=0.002
    )


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("sample", (671, 9066, 100_004)),
        ("filmtrust", (1508, 2071, 35_494)),
        ("ml-100k", (943, 1682, 100_000)),
        ("ml-1m", (6040, 3706, 1_000_209)),
        ("epinions", (40_163, 139_738, 664_824)),
    ],
)
def test_counts_and_c_of_table_iii(name, counts):
    ratings = real(name)
    assert (ratings.n_users, ratings.n_items, len(ratings)) == counts
    if name in printed.FULL:
        assert (
            ratings.c
            == printed.TABLE_III["c"][name]
            == pytest.approx(bayesian.automatic_c(ratings), abs=0.06)
        )


def test_the_300_published_points_on_a_seed_that_the_study_does_not_use():
    gaps = []
    for name in printed.FULL:
        theirs = pd.read_csv(DATA / "published/ijcai2013_mae.csv").query(
            "figure == 3 and dataset == @name"
        )
        ours = bsim.evaluate(real(name), theirs["measure"].unique(), seed=1).summary()
        both = theirs.merge(
            ours.query("view == 'all' and scored == 'covered'"), on=["measure", "k"]
        )
        gaps += (both["mae_x"] - both["mae_y"]).abs().tolist()
    assert len(gaps) == 300
    assert max(gaps) <= 0.01
    assert np.mean(gaps) <= 0.003
