"""The stored results are current, finished parts are reused only when sound, and verdicts follow the figures."""

import json
import re
import shutil

import pandas as pd
import pytest
from helpers import random_frame, real

import bsim
from bsim import study as studies
from bsim.paths import STORED_RESULTS, WORKBOOK
from bsim.study import Study, ledger, paper, printed, protocols, store
from bsim.study.setup import Setup


@pytest.mark.parametrize(
    ("name", "tables"),
    [
        ("sample", ["curves", "variants", "grid", "factors"]),
        ("filmtrust", ["statistics", "curves", "fair", "choices", "differences", "null", "calibration", "top_n"]),
    ],
)
def test_stored_results_are_current(name, tables, tmp_path):
    real(name)
    stored = store.Results(STORED_RESULTS / name)
    study = Study(name, folds=stored.run["folds"], seed=stored.run["seed"], workspace=tmp_path)
    for table in tables:
        study[table]
        fresh = store.Results(tmp_path / "tables" / name)
        pd.testing.assert_frame_equal(fresh[table], stored[table], atol=1e-5, obj=f"{table} (run: make results)")
    assert fresh.run | {"bsim": ""} == stored.run | {"bsim": ""}


@pytest.fixture
def counted(tmp_path, monkeypatch):
    """A study of a file, and the list of evaluations that really ran."""
    runs, evaluate = [], Setup.evaluate
    monkeypatch.setattr(Setup, "evaluate", lambda *args: runs.append(1) or evaluate(*args))
    random_frame().to_csv(tmp_path / "mine.csv", index=False)
    return lambda **settings: Study(tmp_path / "mine.csv", workspace=tmp_path, **settings)["variants"], runs


def test_a_finished_part_is_reused_until_data_settings_or_code_change(counted, tmp_path, monkeypatch):
    variants, runs = counted
    pd.testing.assert_frame_equal(variants(), variants())
    assert len(runs) == 1
    variants(seed=1)
    random_frame(1).to_csv(tmp_path / "mine.csv", index=False)
    variants()
    monkeypatch.setattr(studies, "code_version", lambda: "another")
    variants()
    assert len(runs) == 4


@pytest.mark.filterwarnings("ignore:.*Exception while loading")
def test_a_cut_off_part_is_computed_again(counted, tmp_path):
    variants, runs = counted
    whole = variants()
    (part,) = tmp_path.rglob("output.pkl")
    part.write_bytes(part.read_bytes()[:500])
    pd.testing.assert_frame_equal(variants(), whole)
    assert len(runs) == 2


def test_tables_of_a_later_format_are_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": store.FORMAT + 1}))
    with pytest.raises(bsim.InputError, match="format"):
        store.Results(tmp_path)


def test_a_verdict_follows_this_runs_figures(tmp_path):
    def verdict():
        rows = ledger.ledger(store.gather(tmp_path, protocols.NEEDED)).set_index("the paper says")
        return rows["verdict"]["On Epinions BS is very close to SM."]

    assert verdict() == ledger.HOLDS
    folder = shutil.copytree(STORED_RESULTS / "epinions", tmp_path / "tables" / "epinions")
    for name, expected in ("fair", ledger.ONLY_THERE), ("curves", ledger.FAILS):
        table = pd.read_csv(folder / f"{name}.csv")
        table.loc[table["measure"] == "SM", "mae"] -= 0.1
        table.to_csv(folder / f"{name}.csv", index=False)
        assert verdict() == expected
    marks = store.provenance(store.gather(tmp_path, protocols.NEEDED)).set_index("data")["results"]
    assert (marks["Epinions"], marks["FilmTrust"]) == ("computed in this run", "stored")


def test_flixster_is_never_compared_with_a_printed_figure():
    found = store.gather(None, protocols.NEEDED)
    assert "flixster" in found
    assert set(ledger.beside_published(found)["dataset"]) == set(printed.FULL)
    assert ledger.ledger(found).query("`the paper says`.str.contains('Flixster')")["verdict"].tolist() == [
        ledger.UNTESTED
    ]


def test_the_papers_t_test_picks_the_best_rival():
    rows = [
        (name, k, "all", "covered", error + k * slope, 1.0)
        for name, error, slope in [("BS", 1, 0), ("A", 2, 0), ("B", 1, 0.01)]
        for k in (1, 2, 3)
    ]
    summary = pd.DataFrame(rows, columns=["measure", "k", "view", "scored", "mae", "rmse"])
    test = paper.paper_test(summary, "BS", ["A", "B"]).iloc[0]
    assert test[["best other", "df", "t"]].tolist() == ["B", 2, pytest.approx(-(12**0.5))]


def test_the_readme_counts_the_ledgers_verdicts():
    count = ledger.ledger(store.gather(None, protocols.NEEDED))["verdict"].value_counts()
    sentence = re.search(
        r"Of (\d+) claims, (\d+) hold, (\d+) hold only.*?(\d+) do not.*?(\d+) cannot",
        (WORKBOOK / "README.md").read_text("utf-8"),
        re.S,
    )
    assert list(map(int, sentence.groups())) == [count.sum(), *count[list(ledger.VERDICTS)]]
