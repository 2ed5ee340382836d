"""`bsim report`, `study` and `init`: what they write, what they reuse, and what they leave alone."""

import json
import subprocess
import sys
import time

import psutil
import pytest
from bs4 import BeautifulSoup
from filelock import FileLock
from helpers import CASES, NASTY, dead_links, random_frame

import bsim
from bsim.cli import main
from bsim.reading import datasets
from bsim.report import kernels
from bsim.report.chapters import find_chapters

pytestmark = pytest.mark.usefixtures("mine")
# A chapter that counts its runs, and saves a table with a value from another chapter's definitions.
COUNTED = """
# %% tags=["parameters"]
dataset = "sample"
seed = 0
workspace = None

# %%
import pandas as pd
from bsim.notebook import Run, definitions
open("runs", "a").write("x")
Run(dataset, seed=seed, workspace=workspace).save({"table": pd.DataFrame({"value": [definitions(21).VALUE * 1]})})
"""


@pytest.fixture
def counted(tmp_path):
    (tmp_path / "book").mkdir()
    (tmp_path / "book/20_counted.py").write_text(COUNTED)
    (tmp_path / "book/21_value.py").write_text('# %% tags=["definitions"]\nVALUE = 2\n')
    return lambda *more: main(
        ["report", "mine.csv", "--notebooks", "book", "--chapters", "20", "--out", "out", *more]
    )


@pytest.fixture(
    params=sorted({False, kernels.FORK}), ids=lambda fork: "forked" if fork else "started"
)
def either_kernel(request, monkeypatch):
    monkeypatch.setattr(kernels, "FORK", request.param)


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_a_chapter_runs_again_when_anything_that_it_rests_on_changes(counted, tmp_path):
    def state(*more):
        assert counted(*more) == 0
        (table,) = tmp_path.glob("out/tables/*/table.csv")
        seed = json.loads(table.with_name("run.json").read_text())["seed"]
        return len((tmp_path / "runs").read_text()), int(table.read_text().split()[1]), seed

    assert state() == state() == (1, 2, 0)
    edit(tmp_path / "book/20_counted.py", "* 1", "* 10")
    assert state() == (2, 20, 0)
    edit(tmp_path / "book/21_value.py", "2", "3")
    assert state() == (3, 30, 0)
    assert state("--seed", "1") == (4, 30, 1)
    random_frame(1).to_csv("mine.csv")
    assert state("--seed", "1") == (5, 30, 1)


def test_a_report_that_was_killed_resumes(counted, tmp_path, either_kernel):
    (tmp_path / "book/22_last.py").write_text(
        '# %% tags=["parameters"]\nworkspace = None\n\n# %%\nimport os\n'
        'os.path.exists("mended") or os.kill(os.getpid(), 9)'
    )
    assert counted("--chapters", "20,22") == 1
    (tmp_path / "mended").touch()
    assert counted("--chapters", "20,22") == 0
    assert (tmp_path / "runs").read_text() == "x"


def test_a_chapter_that_reads_tables_waits_for_one_of_any_number_that_writes_them(
    counted, tmp_path
):
    (tmp_path / "book/20_counted.py").rename(tmp_path / "book/01_counted.py")
    (tmp_path / "book/22_last.py").write_text(
        '# %% tags=["parameters"]\nworkspace = None\n\n# %%\nimport pathlib\n'
        'assert [*pathlib.Path(workspace).glob("tables/*/table.csv")]'
    )
    assert counted("--chapters", "1,22") == 0


def test_a_report_replaces_only_what_it_wrote(counted, tmp_path, capsys):
    (index := tmp_path / "out/index.html").parent.mkdir()
    index.write_text("mine")
    assert (counted(), index.read_text()) == (2, "mine")
    assert "is not as bsim wrote it" in capsys.readouterr().err
    index.unlink()
    assert counted() == 0
    (table,) = tmp_path.glob("out/tables/*/table.csv")
    table.with_name("notes.txt").write_text("mine")
    assert (counted("--seed", "1"), table.with_name("notes.txt").read_text()) == (0, "mine")
    table.write_text("edited")
    assert (counted("--seed", "2"), table.read_text()) == (2, "edited")


def test_a_second_report_is_refused_while_one_runs_and_later_leaves_the_first_whole(
    counted, tmp_path, capsys
):
    assert counted() == 0
    with FileLock(tmp_path / "out/.work/report.lock"):
        assert counted() == 2
    assert "Another report" in capsys.readouterr().err
    assert (
        main(
            [
                "report",
                str(CASES / "minus_one.csv"),
                "--notebooks",
                "book",
                "--chapters",
                "20",
                "--out",
                "out",
            ]
        )
        == 0
    )
    index = BeautifulSoup((tmp_path / "out/index.html").read_text("utf-8"), "html.parser")
    assert (
        len(index.select(".chapters a")) == len(list(tmp_path.glob("out/tables/*/table.csv"))) == 2
    )
    assert "unrated=-1" in index.select_one(".warning").text


def test_the_whole_report_has_no_dead_link_and_no_path_of_this_machine(tmp_path):
    assert main(["report", "mine.csv", "--folds", "2", "--out", "out"]) == 0
    pages = [page for page in (tmp_path / "out").rglob("*.html") if ".work" not in page.parts]
    assert len(pages) == 1 + len(find_chapters()) + len(list(bsim.paths.WORKBOOK.glob("docs/*.md")))
    assert dead_links(pages) == []
    index = BeautifulSoup((tmp_path / "out/index.html").read_text("utf-8"), "html.parser")
    assert [link.text for link in index.select(".chapters a")] == [
        chapter.title for chapter in find_chapters()
    ]
    assert not [page.name for page in pages if str(tmp_path) in page.read_text("utf-8")]
    ledger = BeautifulSoup((tmp_path / "out/11_ledger.html").read_text("utf-8"), "html.parser")
    assert len(ledger.select(".cards tbody tr")) == len(ledger.select(".cards tbody a")) > 40


def test_a_copy_of_the_workbook_has_no_dead_link(tmp_path):
    assert main(["init", "book"]) == 0
    assert dead_links([*tmp_path.glob("book/**/*.md"), *tmp_path.glob("book/**/*.ipynb")]) == []
    contents = (tmp_path / "book/notebooks/README.md").read_text("utf-8")
    assert all(f"{chapter.name}.ipynb" in contents for chapter in find_chapters())


def test_a_misspelt_notebook_parameter_is_an_error():
    with pytest.raises(bsim.InputError, match="Did you mean 'dataset'"):
        find_chapters(["6"])[0].execute(datset="sample")


def test_a_report_on_a_file_leads_with_advice_and_keeps_text_as_text(tmp_path):
    name = "<b>$1 & $2 'é'.csv"
    (tmp_path / "mine.csv").rename(name)
    (tmp_path / "own.py").write_text(
        "import bsim\nnear = bsim.Custom(lambda p: 1.0 * (p.a == p.b), lambda s, n: s[0] / n)"
    )
    assert (
        main(["report", name, "--out", "out", "--chapters", "9,12", "--measure", "own.py:near"])
        == 0
    )
    index = BeautifulSoup((tmp_path / "out/index.html").read_text("utf-8"), "html.parser")
    advice, names = index.select_one(".finding"), {}
    assert advice.a.text == f"What to use on {name}"
    assert "To predict ratings, use" in advice.text
    exec(advice.pre.text, names)
    assert len(names["model"].recommend("007", 2)) == 2
    fair, own = (
        BeautifulSoup((tmp_path / "out" / link["href"]).read_text("utf-8"), "html.parser")
        for link in index.select(".chapters a")
    )
    assert fair.find("td", string="near")
    assert own.find("td", string=NASTY)
    assert not own.select("script") + index.select("script")


def test_a_failing_chapter_names_its_cell_and_leaves_the_last_report_whole(tmp_path, capsys):
    assert main(["init", "book"]) == 0
    assert main(["init", "book"]) == 2
    (tmp_path / "book/notebooks/20_mine.py").write_text("# %%\nx = 1\n\n# %%\nx / 0\n")
    assert main(["report", "--chapters", "3", "--out", "out"]) == 0
    earlier = {page: page.read_bytes() for page in tmp_path.glob("out/*.html")}
    assert (
        main(["report", "--notebooks", "book/notebooks", "--chapters", "4,20", "--out", "out"]) == 1
    )
    assert "20_mine.py failed in cell [2]:\n    x / 0\nZeroDivisionError" in capsys.readouterr().err
    assert {page: page.read_bytes() for page in tmp_path.glob("out/*.html")} == earlier


def test_a_failing_chapter_stops_the_one_beside_it(tmp_path, capsys, either_kernel):
    (tmp_path / "01_endless.py").write_text(
        "# %%\nimport os, pathlib, time\npathlib.Path('pid').write_text(str(os.getpid()))\n"
        "time.sleep(120)\nopen('end', 'w')"
    )
    (tmp_path / "02_failing.py").write_text(
        "# %%\nimport os\nwhile not os.path.exists('pid') or not os.path.getsize('pid'): pass\n1 / 0"
    )
    assert main(["report", "--notebooks", ".", "--out", "out"]) == 1
    assert "02_failing.py failed" in capsys.readouterr().err
    assert not (tmp_path / "end").exists()
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def test_copies_of_a_chapter_each_run_and_leave_nothing_behind_for_the_next(
    tmp_path, either_kernel
):
    for number in range(1, 5):
        (tmp_path / f"0{number}_meddling.py").write_text(
            "# %%\nimport os, subprocess, bsim\n"
            "assert bsim.KNN.k == 30 and 'mine' not in globals() and os.path.exists('01_meddling.py')\n"
            "bsim.KNN.k = mine = 7\nos.chdir('..')\n"
            "assert subprocess.run('echo 1; exit 3', shell=True).returncode == 3"
        )
    assert main(["report", "--notebooks", ".", "--out", "out"]) == 0
    assert len([*tmp_path.glob("out/0?_meddling.html")]) == 4


@pytest.mark.skipif(not kernels.FORK, reason="kernels are forked on Linux alone")
def test_forked_kernels_end_when_the_report_is_killed(tmp_path):
    (tmp_path / "01_endless.py").write_text(
        "# %%\nimport os, time\nos.symlink(str(os.getpid()), 'pid')\ntime.sleep(120)\nopen('end', 'w')"
    )
    with subprocess.Popen([sys.executable, "-m", "bsim", "report", "--notebooks", "."]) as report:
        while not (tmp_path / "pid").is_symlink():
            assert report.poll() is None
            time.sleep(0.05)
        kernel = kernels.Forked(int((tmp_path / "pid").readlink().name))
        report.kill()
    while kernel.poll() is None:
        assert not (tmp_path / "end").exists()
        time.sleep(0.05)


@pytest.mark.skipif(not kernels.FORK, reason="kernels are forked on Linux alone")
def test_a_broken_installation_is_an_error_and_no_wait(tmp_path, monkeypatch, capfd):
    (tmp_path / "seaborn.py").write_text("raise ImportError('seaborn is broken')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert main(["report", "--chapters", "4", "--out", "out"]) == 1
    said = capfd.readouterr().err
    assert "seaborn is broken" in said and "No kernel could be started" in said


def test_study_names_the_missing_data_sets_and_falls_back_on_stored_results(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("BSIM_DATA", str(tmp_path))
    monkeypatch.setattr(datasets, "_download_home", lambda: tmp_path)
    assert main(["study", "--chapters", "11", "--out", "out"]) == 0
    assert "epinions is missing" in capsys.readouterr().err
    index = (tmp_path / "out/index.html").read_text("utf-8")
    assert "Stored results" in index
    assert "filmtrust, ml-100k" in index
