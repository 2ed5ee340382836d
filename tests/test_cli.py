import io
import signal
import subprocess
import sys

import pandas as pd
import psutil
import pytest
from bs4 import BeautifulSoup
from helpers import random_frame

import bsim
from bsim import datasets, spreadsheets
from bsim.cli import main
from bsim.report.chapters import find_chapters

NASTY = '=1+1 <script>alert(1)</script> $x_{$ *a* {{ 7 }} "q"'


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = random_frame(scale=(-2, 2, 1))
    frame.assign(user=frame["user"].map("{:03}".format), title=NASTY).to_csv("mine.csv", index=False)


def test_help_and_the_library_load_only_what_they_need():
    def loaded(code):
        script = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {code}"
        return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())

    assert not {"numba", "matplotlib", "pandas"} & loaded("import bsim.cli; bsim.cli.main(['report', '--help'])")
    assert not {"matplotlib", "papermill", "distributed"} & loaded("from bsim import *")


def test_evaluate_prints_a_table_and_writes_the_summary(capsys):
    assert (
        main(["evaluate", "mine.csv", "--k", "5,10", "--measures", "bs,pcc", "--scale", "-2,2", "--csv", "out.csv"])
        == 0
    )
    assert "mae_covered" in capsys.readouterr().out
    expected = bsim.evaluate(bsim.read_ratings("mine.csv"), ["bs", "pcc"], [5, 10]).summary()
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), expected)


def test_recommend_finds_an_id_as_text_and_exports_titles_as_text(capsys):
    assert main(["recommend", "mine.csv", "--user", "007", "-n", "3", "--csv"]) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out), dtype=str)
    assert table[["user", "title"]].to_numpy().tolist() == [["007", f"'{NASTY}"]] * 3


def test_guarded_csv_reads_back_whole():
    table = pd.DataFrame({"text": ["=a", "'b", "-c", "@d", "NA", "e"], "number": [-1.5, 2, 3, 4, 5, 6]})
    spreadsheets.write_csv(table, "table.csv")
    assert pd.read_csv("table.csv")["text"][:4].str.startswith("'").all()
    assert spreadsheets.read_csv("table.csv").to_numpy().tolist() == table.to_numpy().tolist()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("evaluate nowhere.csv", "neither a file nor a data set"),
        ("evaluate mine.csv --measures bss", "Did you mean 'bs'"),
        ("evaluate mine.csv --scale 1,5", "mine.csv, line"),
        ("evaluate mine.csv --csv mine.csv", "would overwrite"),
        ("evaluate mine.csv --csv no/such/folder.csv", "no/such"),
        ("recommend mine.csv --user 7", "'7' has no ratings"),
        ("report mine.csv --chapters 99", "Unknown chapter"),
        ("report mine.csv --folds 200", "too small"),
        ("report mine.csv --measure mine.py:x", "names no file"),
    ],
)
def test_bad_input_gets_a_message(line, cause, capsys):
    assert main(line.split()) != 0
    assert cause in capsys.readouterr().err


def test_a_misspelt_notebook_parameter_is_an_error():
    with pytest.raises(bsim.InputError, match="Did you mean 'dataset'"):
        find_chapters(["6"])[0].execute(datset="sample")


def test_a_report_on_a_file_leads_with_advice_and_keeps_text_as_text(tmp_path):
    name = "<b>$1 & $2 'é'.csv"
    (tmp_path / "mine.csv").rename(name)
    (tmp_path / "own.py").write_text(
        "import bsim\nnear = bsim.Custom(lambda p: 1.0 * (p.a == p.b), lambda s, n: s[0] / n)"
    )
    assert main(["report", name, "--out", "out", "--chapters", "9,12", "--measure", "own.py:near"]) == 0
    index = BeautifulSoup((tmp_path / "out/index.html").read_text("utf-8"), "html.parser")
    advice, names = index.select_one(".finding"), {}
    assert advice.a.text == name
    assert "The best measure is" in advice.text
    exec(advice.pre.text, names)
    assert len(names["model"].recommend("007", 2)) == 2
    fair, own = (
        BeautifulSoup((tmp_path / "out" / link["href"]).read_text("utf-8"), "html.parser")
        for link in index.select("li a")
    )
    assert fair.find("td", string="near")
    assert own.find("td", string=NASTY)
    assert not own.select("script") + index.select("script")


def test_a_failing_chapter_names_its_cell_and_leaves_the_last_report_whole(tmp_path, capsys):
    assert main(["init", "book"]) == 0
    assert main(["init", "book"]) == 2
    (tmp_path / "book/notebooks/18_mine.py").write_text("# %%\nx = 1\n\n# %%\nx / 0\n")
    (tmp_path / "out").mkdir()
    for page in "index.html", "04_table_ii.html":
        (tmp_path / "out" / page).write_text("earlier")
    assert main(["report", "--notebooks", "book/notebooks", "--chapters", "4,18", "--out", "out"]) == 1
    assert "18_mine.py failed in cell [2]:\n    x / 0\nZeroDivisionError" in capsys.readouterr().err
    assert [page.read_text() for page in (tmp_path / "out").glob("*.html")] == ["earlier"] * 2


def test_a_failing_chapter_stops_the_one_beside_it(tmp_path, capsys):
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


def test_study_names_the_missing_data_sets_and_falls_back_on_stored_results(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("BSIM_DATA", str(tmp_path))
    monkeypatch.setattr(datasets, "_download_home", lambda: tmp_path)
    assert main(["study", "--chapters", "11", "--out", "out"]) == 0
    assert "epinions is missing" in capsys.readouterr().err
    index = (tmp_path / "out/index.html").read_text("utf-8")
    assert "Stored results" in index
    assert "filmtrust, ml-100k" in index


def test_ctrl_c_stops_a_long_evaluation():
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"  # a background job ignores it
        "import bsim; ratings = bsim.load_dataset('sample'); from bsim.evaluation import sitting\n"
        "mark = sitting._mark; sitting._mark = lambda *args: print(flush=True) or mark(*args)\n"
        "bsim.evaluate(ratings, bsim.beta_grid(), folds=60); print('finished')"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        run.stdout.readline()
        run.send_signal(signal.SIGINT)
        blocks, errors = run.communicate()
    assert "KeyboardInterrupt" in errors
    assert "finished" not in blocks
    assert blocks.count("\n") < 30  # of more than sixty
