"""The stored results are current, tables keep their run's facts, and the ledger's verdicts follow the figures."""

import json
import re
import shutil

import pandas as pd
import pytest
from helpers import random_ratings, real

import bsim
from bsim.notebook import STORED_RESULTS, Results, Run, definitions, gather, provenance
from bsim.paths import WORKBOOK

LEDGER = definitions(11)


def fair(run):
    return definitions(9).as_tables(
        definitions(9).compare_fairly(run, Results(STORED_RESULTS / run.folder).run["repeats"])
    )


@pytest.mark.parametrize(
    ("name", "experiments"),
    [
        (
            "sample",
            [
                (6, "compare_as_published"),
                (7, "search_betas"),
                (8, "try_corrections"),
                (17, "split_three_ways"),
            ],
        ),
        (
            "filmtrust",
            [(6, "describe"), (9, "false_alarms"), (15, "calibrate"), (16, "rank_by_prediction")],
        ),
        ("filmtrust", [fair, (14, "cross_validate"), (18, "league"), (19, "take_apart")]),
    ],
)
def test_stored_results_are_current(name, experiments, tmp_path):
    stored = Results(STORED_RESULTS / name)
    run = Run(real(name), folds=stored.run["folds"], seed=stored.run["seed"], workspace=tmp_path)
    for each in experiments:
        run.save(
            tables := (each if callable(each) else getattr(definitions(each[0]), each[1]))(run)
        )
        fresh = Results(tmp_path / "tables" / name)
        for table in tables:
            pd.testing.assert_frame_equal(
                fresh[table], stored[table], atol=1e-5, obj=f"{table} (run: make results)"
            )
    assert (fresh.run | {"bsim": stored.run["bsim"]}).items() <= stored.run.items()


def test_a_table_never_carries_another_runs_seed(tmp_path):
    for seed, table in enumerate(["first", "second"]):
        Run(random_ratings(), seed=seed, workspace=tmp_path).save(
            {table: pd.DataFrame({"seed": [seed]})}
        )
    assert len(tables := list(tmp_path.rglob("*.csv"))) == 2
    for path in tables:
        assert Results(path.parent).run["seed"] == pd.read_csv(path)["seed"].item()


def test_tables_of_a_later_format_are_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(bsim.InputError, match="format"):
        Results(tmp_path)


@pytest.fixture
def plant(tmp_path):
    """Changes rows of a copy of Epinions' tables, and gives all the results."""
    folder = shutil.copytree(STORED_RESULTS / "epinions", tmp_path / "tables" / "epinions")

    def change(name, rows, **values):
        table = pd.read_csv(folder / f"{name}.csv")
        table.loc[table.eval(rows), list(values)] = list(values.values())
        table.to_csv(folder / f"{name}.csv", index=False)
        return gather(tmp_path, LEDGER.NEEDED)

    return change


def test_a_verdict_follows_this_runs_figures(plant):
    def verdict(found):
        return LEDGER.ledger(found).set_index("the paper says")["verdict"][
            "On Epinions BS is very close to SM."
        ]

    plant("curves", "measure in ['BS', 'SM']", mae=1.0)
    assert verdict(plant("fair", "measure in ['BS', 'SM']", mae=1.0)) == LEDGER.HOLDS
    assert verdict(plant("curves", "measure == 'SM'", mae=0.9)) == LEDGER.ONLY_FAIRLY
    assert verdict(plant("fair", "measure == 'SM'", mae=0.9)) == LEDGER.FAILS
    assert verdict(found := plant("curves", "measure == 'SM'", mae=1.0)) == LEDGER.ONLY_THERE
    marks = provenance(found).set_index("data")["results"]
    assert (marks["Epinions"], marks["FilmTrust"]) == ("computed in this run", "stored")


@pytest.mark.parametrize(
    ("planted", "mark"), [("better", "✓"), ("tie", "≈"), ("unsettled", "?"), ("worse", "✗")]
)
def test_beating_all_seven_takes_each_uncorrected_test(plant, planted, mark):
    plant(
        "differences",
        "reference == 'BS'",
        verdict="tie",
        significant=False,
        verdict_alone="better",
        difference=-1.0,
    )
    found = plant("differences", "other == 'PIP'", verdict_alone=planted)
    assert LEDGER.beats(LEDGER.RIVALS)(LEDGER.FairProtocol(found["epinions"]))[1] == mark
    assert LEDGER.verdict(["✓"], ["✓", mark]) == {"✓": LEDGER.HOLDS, "?": LEDGER.UNSETTLED}.get(
        mark, LEDGER.ONLY_THERE
    )


def test_the_overview_picks_the_planted_best_rival_of_each_group(plant):
    plant("curves", "measure == 'PIP'", mae=0.1)
    table = LEDGER.overview(
        plant("fair", "measure in ['MSD', 'Bounded MSD', 'Item mean']", mae=0.1)
    )
    assert table.query("data == 'Epinions'")["best rival"].tolist() == [
        "PIP",
        "MSD",
        "Bounded MSD",
        "Item mean",
    ]


def test_flixster_is_never_compared_with_a_printed_figure():
    assert "flixster" in (found := gather(None, LEDGER.NEEDED))
    assert set(definitions(10).beside_published(found)["dataset"]) == set(LEDGER.FULL)
    assert LEDGER.ledger(found).query("`the paper says`.str.contains('Flixster')")[
        "verdict"
    ].tolist() == [LEDGER.UNTESTED]


def test_the_papers_t_test_picks_the_best_rival_and_is_undefined_for_a_constant_gap():
    lines = [("BS", 1, 0), ("A", 2, 0), ("B", 1, 0.01)]
    rows = [
        (name, k, "all", "covered", error + k * slope, 1.0)
        for name, error, slope in lines
        for k in (1, 2, 3)
    ]
    summary = pd.DataFrame(rows, columns=["measure", "k", "view", "scored", "mae", "rmse"])
    test = definitions(6).paper_test(summary, "BS", ["A", "B"]).iloc[0]
    assert test[["best other", "df", "t"]].tolist() == ["B", 2, pytest.approx(-(12**0.5))]
    assert definitions(6).paper_test(summary, "BS", ["A"])["t"].isna().all()


def test_the_league_ranks_and_ties_a_planted_order():
    sums = pd.DataFrame(
        {"first": [1.0, 2] * 50, "Posterior": [2.01, 1] * 50, "last": [3.0, 4] * 50}
    )
    table = definitions(18).standings(
        sums.mean(), lambda label: bsim.paired_differences(sums, [1] * 100, label)
    )
    assert table[["rank", "tied"]].to_numpy().tolist() == [[1, True], [2, True], [3, False]]
    assert table["posterior"].dropna().tolist() == ["tie", "better"]


def test_the_readme_counts_the_ledgers_verdicts():
    count = (
        LEDGER.ledger(gather(None, LEDGER.NEEDED))["verdict"]
        .value_counts()
        .reindex(LEDGER.VERDICTS, fill_value=0)
    )
    sentence = re.search(r"Of \d+ claims,.*?\.", (WORKBOOK / "README.md").read_text("utf-8"), re.S)[
        0
    ]
    assert list(map(int, re.findall(r"\d+", sentence))) == [count.sum(), *count[count > 0]]
