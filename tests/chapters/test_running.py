"""The chapters with other parameters, with edits, and on awkward data."""

import re
from contextlib import redirect_stdout
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from helpers import SCALES, all_pairs, python_blocks, random_frame, random_ratings
from internals import find_chapters

import bsim
from bsim.notebook import Run, definitions

TEACHING = [chapter for chapter in find_chapters() if chapter.number not in (10, 11)]
ON_DATA = [chapter for chapter in find_chapters() if "dataset" in chapter.parameters]
AWKWARD = {
    "tiny": random_frame(0, 8, 8, 40).assign(timestamp=lambda frame: frame.index),
    "no overlap": pd.DataFrame(
        {"user": range(30), "item": range(30), "rating": [1, 2, 5] * 10, "timestamp": 7}
    ),
    "one user": pd.DataFrame({"user": 1, "item": range(30), "rating": [0, 1] * 15}),
    "all rated": pd.DataFrame(
        {"user": np.arange(36) // 6, "item": np.arange(36) % 6, "rating": np.arange(36) % 5 - 4}
    ),
    "fine scale": random_frame(1, 20, 15, 200, (1, 100, 1)),
}


def chapter(number):
    return find_chapters([str(number)])[0]


def sentences(shown):
    return [data["text/plain"] for data, _ in shown if isinstance(data, dict)]


@pytest.mark.parametrize("chapter", TEACHING, ids=lambda chapter: chapter.name)
def test_an_exercise_asks_for_code_and_every_solution_runs(chapter, execute, shown, tmp_path):
    frame = random_frame(0, 60, 50, 1500)
    frame.assign(timestamp=frame.index).to_csv(tmp_path / "small.csv", index=False)
    names, _ = execute(chapter, dataset=str(tmp_path / "small.csv"), folds=2, samples=1000)
    unsolved = sum(text.startswith("Not solved yet") for text in sentences(shown))

    prose = "\n".join(cell.source for cell in chapter.read().cells if cell.cell_type == "markdown")
    exercises = prose.partition("## Exercises")[2]
    solutions = python_blocks(exercises)
    assert len(solutions) == len(re.findall(r"\*\*\d\.\*\*", exercises))
    said = []
    for solution in solutions:
        shown.clear()
        with redirect_stdout(StringIO()) as printed:
            exec(solution, names)
        assert shown or printed.getvalue(), solution
        said += sentences(shown)
    assert sum(text.startswith("Right") for text in said) == unsolved > 0


def test_chapter_2_builds_the_built_in_bs_on_any_scale():
    theirs = definitions(2)
    compiled = bsim.measure(theirs.bs)
    settings = {"beta1": 0.3, "beta2": 0.3, "c": 0.9}
    for scale in SCALES.values():
        ratings = random_ratings(1, 14, 20, 200, scale=scale)
        alpha = theirs.prior((ratings.per_level + 1e-99) / len(ratings))
        found = np.nan_to_num(all_pairs(ratings, compiled(alpha=alpha, **settings)))
        gaps = found - all_pairs(ratings, bsim.Bayesian(**settings))
        assert abs(gaps[~np.eye(14, dtype=bool)]).max() < 1e-9


def test_an_edit_to_chapter_2_gives_a_new_trace_and_error(execute):
    def edit(source):
        return source.replace("max(1 - distance / (c * item_sd), -1.0)", "-1.0")

    names, _ = execute(chapter(2), edit)
    built_in = bsim.KNN(names["measures"]["built in"]).fit(names["train"]).trace("2", "66")
    assert abs(names["gamma"] - built_in.distances["evidence"]).max() > 0.1
    assert np.ptp(names["table"]["mae"]) > 0.001


def test_one_c_reaches_every_number_of_chapter_3(execute):
    u, v = [2, 4, 4, 1], [2, 4, 3, 1]
    names, _ = execute(chapter(3), c=0.9, u=u, v=v)
    np.testing.assert_allclose(names["your_steps"], names["comparison"]["bsim.trace"])
    assert names["by_the_engine"] == pytest.approx(names["by_your_functions"])
    assert names["by_the_engine"] != pytest.approx(bsim.similarity(u, v))


def test_trends_settle_where_the_paper_says_and_start_at_an_enumeration():
    mean, sd = definitions(5).trends(40_000)
    assert mean.loc[200].tolist() == pytest.approx([0.5, 0.82, 0.54, 0.50], abs=0.005)
    assert sd["BS"][200] == pytest.approx(0.22, abs=0.01)
    of_single_ratings = [bsim.similarity([a], [b]) for a in range(1, 6) for b in range(1, 6)]
    assert mean["BS less delta"][1] == pytest.approx(np.mean(of_single_ratings), abs=0.005)


def test_only_the_t_test_across_k_cries_wolf():
    null = definitions(9).false_alarms(Run(random_ratings(0, 200, 100, 8000)))
    across_k, bootstrap = null["false_alarms"]
    assert across_k > 0.3
    assert 0.02 < bootstrap < 0.09


def test_chapter_12_follows_the_users_own_results(execute, tmp_path):
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"user": rng.integers(300, size=3000), "item": rng.geometric(0.05, 3000)})
    log.to_csv(tmp_path / "clicks.csv", index=False)
    names, (advice,) = execute(chapter(12), dataset=str(tmp_path / "clicks.csv"))
    assert advice.startswith("For lists, use Most popular")
    assert isinstance(names["model"], bsim.Popular)


def test_chapter_13_takes_a_measure_without_settings_and_exports_it(execute, tmp_path):
    def edit(source):
        return re.sub(r"to_try = .*", "to_try = {}", source).replace("Concordance", "Mine")

    execute(chapter(13), edit, dataset=random_frame(), export=tmp_path)
    assert (tmp_path / "curves.pdf").read_bytes().startswith(b"%PDF")
    assert "<svg" in (tmp_path / "differences.svg").read_text("utf-8")
    assert "\nMine & " in (tmp_path / "league.tex").read_text("utf-8")


def test_the_league_ranks_and_ties_a_planted_order():
    sums = pd.DataFrame({"first": [1, 2] * 50, "Posterior": [2.01, 1] * 50, "last": [3, 4] * 50})
    gaps = [bsim.paired_differences(sums, [1] * 100, label) for label in ("first", "Posterior")]
    table = definitions(18).standings(sums.mean(), *gaps)
    assert table["rank"].tolist() == [1, 2, 3]
    assert table["tied"].tolist() == [True, True, False]
    assert table["posterior"].dropna().tolist() == ["tie", "better"]


@pytest.mark.filterwarnings("ignore::bsim.InputWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("frame", AWKWARD.values(), ids=AWKWARD)
def test_every_chapter_reaches_its_finding_on_awkward_data(frame, execute, tmp_path):
    frame.to_csv(tmp_path / "odd.csv", index=False)
    for each in ON_DATA:
        _, findings = execute(each, dataset=str(tmp_path / "odd.csv"), folds=2)
        assert findings, each.name
        assert not re.search(r"\b(nan|inf)\b", " ".join(findings)), findings
