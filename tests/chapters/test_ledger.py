"""Chapter 11's verdicts follow the figures that it is given."""

import shutil

import pandas as pd
import pytest

from bsim.notebook import PAPER_SETS, STORED_RESULTS, definitions, gather, provenance

LEDGER = definitions(11)


@pytest.fixture
def plant(tmp_path):
    """Change some rows in a copy of Epinions' tables, and return all the results."""
    folder = shutil.copytree(STORED_RESULTS / "epinions", tmp_path / "tables/epinions")

    def change(name, rows, **values):
        table = pd.read_csv(folder / f"{name}.csv")
        table.loc[table.eval(rows), list(values)] = list(values.values())
        table.to_csv(folder / f"{name}.csv", index=False)
        return gather(tmp_path, LEDGER.NEEDED)

    return change


def verdicts(found):
    return LEDGER.ledger(found).set_index("the paper says")["verdict"]


def test_a_verdict_follows_this_runs_figures(plant):
    claim = "On Epinions BS is very close to SM."
    plant("curves", "measure in ['BS', 'SM']", mae=1.0)
    assert verdicts(plant("fair", "measure in ['BS', 'SM']", mae=1.0))[claim] == LEDGER.HOLDS
    assert verdicts(plant("curves", "measure == 'SM'", mae=0.9))[claim] == LEDGER.ONLY_FAIRLY
    assert verdicts(plant("fair", "measure == 'SM'", mae=0.9))[claim] == LEDGER.FAILS
    found = plant("curves", "measure == 'SM'", mae=1.0)
    assert verdicts(found)[claim] == LEDGER.ONLY_THERE
    origin = provenance(found).set_index("data")["results"]
    assert origin[["Epinions", "FilmTrust"]].tolist() == ["computed in this run", "stored"]


@pytest.mark.parametrize(
    ("planted", "mark", "verdict"),
    [
        ("better", "✓", LEDGER.HOLDS),
        ("tie", "≈", LEDGER.ONLY_THERE),
        ("unsettled", "?", LEDGER.UNSETTLED),
        ("worse", "✗", LEDGER.ONLY_THERE),
    ],
)
def test_beating_all_seven_takes_each_uncorrected_test(plant, planted, mark, verdict):
    plant("differences", "reference == 'BS'", verdict="tie", verdict_alone="better", difference=-1)
    found = plant("differences", "other == 'PIP'", verdict_alone=planted)
    _, found_mark = LEDGER.beats(LEDGER.RIVALS)(LEDGER.FairProtocol(found["epinions"]))
    assert found_mark == mark
    assert LEDGER.verdict(["✓"], ["✓", mark]) == verdict


@pytest.mark.parametrize(("mae", "verdict"), [(0.1, "worse"), (3.0, "better")])
def test_the_papers_test_across_k_points_the_right_way(plant, mae, verdict):
    found = plant("curves", "measure == 'PIP'", mae=mae)
    assert LEDGER.PaperProtocol(found["epinions"]).test("PIP") == verdict


def test_the_overview_picks_the_planted_best_rival_of_each_group(plant):
    plant("curves", "measure == 'PIP'", mae=0.1)
    planted = ["MSD", "Bounded MSD", "Item mean"]
    table = LEDGER.overview(plant("fair", f"measure in {planted}", mae=0.1))
    assert table.query("data == 'Epinions'")["rival"].tolist() == ["PIP", *planted]


def test_flixster_is_never_compared_with_a_printed_figure():
    found = gather(None, LEDGER.NEEDED)
    assert "flixster" in found
    assert set(definitions(10).beside_published(found)["dataset"]) == set(PAPER_SETS)
    assert verdicts(found).filter(like="Flixster").tolist() == [LEDGER.UNTESTED]


def test_a_cell_shows_the_rival_that_decides_its_mark(plant):
    plant("differences", "reference == 'BS'", verdict_alone="better", difference=-1)
    plant("fair", "measure == 'COS'", mae=0.1)
    found = plant("differences", "other == 'SM'", verdict_alone="worse")
    figure, mark = LEDGER.beats(LEDGER.RIVALS)(LEDGER.FairProtocol(found["epinions"]))
    assert (figure.split()[-1], mark) == ("SM", "✗")


@pytest.mark.parametrize(("high", "mark"), [(-0.001, "✓"), (0.001, "≈")])
def test_a_gap_whose_interval_holds_0_is_level(plant, high, mark):
    plant("fair", "measure == 'BS'", mae=0.1)
    found = plant("differences", "reference == 'BS'", low=-1, high=high)
    check = LEDGER.beats(LEDGER.RIVALS, LEDGER.NICHE, tested=False)
    assert check(LEDGER.FairProtocol(found["epinions"]))[1] == mark


@pytest.mark.parametrize(("top", "mark"), [(5, "✗"), (10, "✓")])
def test_what_is_comparable_grows_with_the_scale(plant, top, mark):
    plant("statistics", "low > 0", high=top)
    plant("fair", "measure == 'BS'", mae=1.0)
    found = plant("fair", "measure == 'SM'", mae=1.008)
    assert LEDGER.close("BS", "SM")(LEDGER.FairProtocol(found["epinions"]))[1] == mark


def test_a_win_by_abstaining_is_named(plant):
    assert "Epinions" in LEDGER.abstaining(plant("fair", "measure == 'User mean'", mae=0.1))
    assert "Epinions" not in LEDGER.abstaining(plant("fair", "measure == 'User mean'", mae=3.0))
