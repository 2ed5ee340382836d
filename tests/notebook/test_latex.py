"""Tables and figures for a manuscript."""

import shutil
import subprocess

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import clubs, random_ratings

import bsim
from bsim.notebook import curves, forest, paper_table, to_latex

NAMES = ["a_b & 5%", "$c#", "[first]", "*star", "x < y > z | w", r"\input{x} ~^", "caf\u00e9"]


@pytest.fixture(scope="module")
def comparisons():
    """Two comparisons whose rows differ."""
    return {
        "One": bsim.compare(random_ratings(4, 80, 50, 2500), folds=2, rivals=["PCC"]),
        "Two & $k$": bsim.compare(random_ratings(), folds=2, rivals=["BS"], blend=False),
    }


@pytest.fixture
def compiled(tmp_path):
    """Typeset a table, and return the text on the page."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("pdflatex or pdftotext is not installed")

    def text_of(table, packages="booktabs"):
        start = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}\tiny"
        (tmp_path / "a.tex").write_text(f"{start}\n{table}\\end{{document}}", "utf-8")
        subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, check=True)
        return subprocess.check_output(["pdftotext", "a.pdf", "-"], cwd=tmp_path, text=True)

    return text_of


def test_the_best_is_bold_in_the_right_direction():
    table = pd.DataFrame({"mae": [0.5, 0.25], "ndcg": [0.75, 0.1], "mine": [np.nan, 2]}, ["a", "b"])
    latex = to_latex(table, table == 0.5, higher=["mine"], digits=2)
    assert r"a & 0.50\rlap{*} & \textbf{0.75} & --" in latex
    assert r"b & \textbf{0.25} & 0.10 & \textbf{2.00}" in latex


def test_any_name_is_typeset_as_the_text_that_it_is(compiled):
    page = compiled(to_latex(pd.DataFrame({"<mae>": 1.0}, NAMES))).replace(" ", "")
    for text in "&5%", "$c#", "[first]", "*star", "x<y>z|w", "input{x}", "<mae>":
        assert text in page


def test_a_wide_table_stays_on_the_page(compiled, tmp_path):
    table = pd.DataFrame({f"column{n}": [n + 0.5] for n in range(16)})
    page = compiled(to_latex(table, caption="Wide."), "booktabs,graphicx")
    assert "15.5000" in page and "Overfull" not in (tmp_path / "a.log").read_text()


def test_a_papers_table_has_spreads_marks_and_gaps(comparisons, compiled):
    table = paper_table(comparisons)
    one = comparisons["One"]
    assert (
        table["One", "MAE"].dropna().to_dict() == one.table().set_index("measure")["mae"].to_dict()
    )
    assert np.isnan(table.loc["BS", ("One", "MAE")])

    latex = to_latex(table, digits=3)
    cells = {line.split(" & ")[0]: line.split(" & ")[1:] for line in latex.splitlines()}
    best = one.table()["measure"][0]
    assert cells[best][0].startswith(r"\textbf")
    assert rf"$\pm${one.spread()['Global mean']:.3f}}}\rlap{{*}}" in cells["Global mean"][0]
    assert "$k$" in compiled(latex)
    assert "$" not in compiled(to_latex(table, maths=True))


def test_for_lists_the_highest_is_bold():
    found = bsim.compare_top_n(clubs(), folds=2, rivals=["Recommender"])
    latex = to_latex(paper_table({"Clubs": found}))
    assert r"Recommender & \textbf" in latex
    assert latex.count(r"\rlap{*}") == 2


def test_a_forest_takes_comparisons_whose_rows_differ(comparisons, shown, monkeypatch):
    monkeypatch.setattr(plt, "show", lambda: None)
    forest({name: found.against("Biases") for name, found in comparisons.items()}, "gap")
    labels = {label.get_text() for ax in plt.gcf().axes for label in ax.get_yticklabels()}
    assert {"BS", "PCC", "Blend"} <= labels
    plt.close()


def test_lines_can_be_told_apart_in_grey(shown, monkeypatch):
    monkeypatch.setattr(plt, "show", lambda: None)
    curves(bsim.evaluate(random_ratings()).summary())
    assert len({(line.get_marker(), line.get_linestyle()) for line in plt.gcf().axes[0].lines}) == 8
    plt.close()


def cells_of(latex):
    rows = (line.split(" & ") for line in latex.splitlines() if "scriptsize" in line)
    return {name: cells for name, *cells in rows}


def test_marks_are_those_of_the_rows_that_are_shown(comparisons, compiled):
    found = comparisons["One"]
    rows = ["Global mean", "PCC", "Item mean"]
    assert found.table()["measure"][0] not in rows
    labels = {"PCC": "Ours & co"}
    latex = to_latex(paper_table({"One": found}, rows=rows, labels=labels), caption="100% mine")
    cells = cells_of(latex)
    assert list(cells) == ["Global mean", r"Ours \& co", "Item mean"]
    marks = {name: (row[0].startswith(r"\textbf"), "*" in row[0]) for name, row in cells.items()}
    assert list(marks.values()) == [(False, True), (True, False), (False, True)]
    page = " ".join(compiled(latex).split())
    assert "100% mine The best of each column is in bold. A star marks" in page

    edited = paper_table({"One": found}).loc[rows].rename(index=labels)
    assert cells_of(to_latex(edited)) == cells
    assert cells_of(to_latex(edited.droplevel(0, axis=1))) == cells
    assert "begin{table}" not in to_latex(edited, caption=False)
    with pytest.raises(bsim.InputError, match="no longer holds the scores"):
        to_latex(edited * 100)


def test_holms_family_is_the_rows_that_are_shown():
    users = 400
    noise = np.random.default_rng(0).normal(size=(users, 12))
    errors = bsim.UserErrors(
        list("abcdefghijkl"), np.zeros((3, 2, 1, users, 12)), np.ones((3, 1, users))
    )
    errors.sums[...] = 9 + (noise - noise.mean(axis=0)) * (np.arange(12) > 0)
    errors.sums[..., 1:] += 1e-3
    errors.sums[..., 1] += (
        2.3 * noise[:, 1].std() / users**0.5
    )  # significant alone, and not among 11
    scores = pd.DataFrame({"view": "all", "measure": errors.labels, "kind": "yours"})
    scores["mae"] = errors.sums[0, 0, 0].mean(axis=0)
    found = {"Data": bsim.Comparison(scores, pd.DataFrame(), pd.DataFrame(), errors)}
    assert "rlap" not in to_latex(paper_table(found, ["mae"]))
    assert "rlap" in to_latex(paper_table(found, ["mae"], rows=["a", "b"]))
