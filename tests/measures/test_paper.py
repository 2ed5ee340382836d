"""The numbers that the paper prints."""

import pandas as pd
import pytest
from helpers import real

import bsim
from bsim.measures import automatic_c, bayesian
from bsim.notebook import DATA, PAPER_SETS, table_ii, table_iii


def test_the_worked_example_step_by_step():
    u, v = [2, 4, 4, 1], [4, 2, 2, 5]
    trace = bsim.trace(u, v)
    assert trace.distances["alpha"].tolist() == pytest.approx([5, 8, 6, 4, 2])
    assert (29 * trace.distances["posterior"]).tolist() == pytest.approx([5, 8, 9, 4, 3])
    assert (725 * trace.distances["importance"]).tolist() == pytest.approx([0, 0, 51, 0, 17])
    assert trace.steps.tolist() == pytest.approx([2.5, 0.375, 0.00110592, 0.04, 0.33389408])
    assert bsim.similarity(u, v) == pytest.approx(0.33389408, abs=1e-12)


def test_table_ii_reproduces_but_for_its_erratum():
    printed = table_ii()
    printed.loc["a6", "BS-1"] = 0.335
    measures = {"PCC": "pcc", "COS": "cos", "BS": "bs", "BS-1": bsim.Bayesian(chance=False)}
    assert len(printed) == 13
    for label, measure in measures.items():
        ours = [bsim.similarity(u, v, measure) for u, v in printed[["u", "v"]].to_numpy()]
        assert ours == pytest.approx(printed[label].tolist(), abs=0.000501, nan_ok=True)


def test_the_example_of_singularity():
    assert [round(bayesian.singularity(5.0, mean, 1.0), 2) for mean in (4.2, 3.0)] == [0.71, 0.95]


@pytest.mark.parametrize("name", ["filmtrust", "ml-100k", "ml-1m", "epinions"])
def test_the_papers_data_has_table_iiis_c_by_default_and_by_the_rule(name):
    ratings = real(name)
    printed = table_iii()["c"][name]
    assert bsim.Bayesian().c_for(ratings) == printed
    assert automatic_c(ratings) == pytest.approx(printed, abs=0.06)


def test_the_300_published_points_on_a_seed_that_the_study_does_not_use():
    published = pd.read_csv(DATA / "published/ijcai2013_mae.csv").query("figure == 3")
    gaps = []
    for name in PAPER_SETS:
        theirs = published[published["dataset"] == name]
        ours = bsim.evaluate(real(name), theirs["measure"].unique(), seed=1).summary()
        ours = ours.query("view == 'all' and scored == 'covered'")
        both = theirs.merge(ours, on=["measure", "k"])
        gaps += (both["mae_x"] - both["mae_y"]).abs().tolist()
    assert len(gaps) == 300
    assert max(gaps) <= 0.01
    assert sum(gaps) / len(gaps) <= 0.003
