import io
import os
import signal
import subprocess
import sys

import pandas as pd
import pytest
from helpers import CASES, NASTY

import bsim
from bsim import spreadsheets
from bsim.cli import main

pytestmark = pytest.mark.usefixtures("mine")


def test_help_and_the_library_load_only_what_they_need():
    def loaded(code):
        script = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {code}"
        return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())

    assert not {"numba", "matplotlib", "pandas"} & loaded(
        "import bsim.cli; bsim.cli.main(['report', '--help'])"
    )
    assert not {"matplotlib", "papermill", "distributed"} & loaded("from bsim import *")


def test_evaluate_prints_a_table_and_writes_the_summary(capsys):
    assert (
        main(
            [
                "evaluate",
                "mine.csv",
                "--k",
                "5,10",
                "--measures",
                "bs,pcc",
                "--scale",
                "-2,2",
                "--csv",
                "out.csv",
            ]
        )
        == 0
    )
    assert "mae_covered" in capsys.readouterr().out
    expected = bsim.evaluate(bsim.read_ratings("mine.csv"), ["bs", "pcc"], [5, 10]).summary()
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), expected)


def test_recommend_finds_an_id_as_text_and_exports_titles_as_text(capsys):
    assert main(["recommend", "mine.csv", "--user", "007", "-n", "3", "--csv"]) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out), dtype=str)
    assert table[["user", "title"]].to_numpy().tolist() == [["007", f"'{NASTY}"]] * 3


@pytest.mark.parametrize(
    ("flags", "model"), [([], bsim.Recommender()), (["--k", "4"], bsim.KNN("bs", 4))]
)
def test_recommend_uses_the_recommender_unless_told_otherwise(flags, model):
    assert main(["recommend", "mine.csv", "--csv", "out.csv", *flags]) == 0
    table = pd.read_csv("out.csv", dtype=str)
    assert table["item"].tolist() == model.fit("mine.csv").recommend()["item"].tolist()
    assert list(table) == [
        "user",
        "rank",
        "item",
        "title",
        "score",
        "prediction",
        "neighbours",
        "source",
    ]


def test_recommend_takes_an_exported_list(tmp_path):
    (tmp_path / "list.csv").write_text("Name,Year,Rating\nThe Matrix,1999,10\nToy Story,1995,1\n")
    assert (
        main(
            [
                "recommend",
                "sample",
                "--profile",
                "list.csv",
                "--profile-scale",
                "1,10",
                "--csv",
                "out.csv",
            ]
        )
        == 0
    )
    expected = bsim.Recommender().fit("sample").recommend({2571: 5, 1: 0.5})
    assert pd.read_csv("out.csv", dtype=str)["item"].tolist() == expected["item"].tolist()


def test_a_doubt_is_a_line_on_stderr_and_listed_levels_are_a_scale(capsys):
    assert main(["evaluate", str(CASES / "minus_one.csv"), "--measures", "pcc"]) == 0
    assert "warning: minus_one.csv" in capsys.readouterr().err
    assert (
        main(["evaluate", str(CASES / "plain.csv"), "--measures", "pcc", "--scale", "1,2,3,4,5"])
        == 0
    )
    assert "1 to 5 in steps of 1" in capsys.readouterr().err


def test_control_characters_reach_neither_the_screen_nor_a_new_row(capsys):
    pd.read_csv("mine.csv").assign(title="a\r=1+1 \x1b[2J\u202e").to_parquet("odd.parquet")
    assert main(["recommend", "odd.parquet", "--user", "7", "-n", "2", "--csv", "out.csv"]) == 0
    assert not {"\r", "\x1b", "\u202e"} & set(capsys.readouterr().out)
    assert pd.read_csv("out.csv")["title"].str.startswith("a\r=").tolist() == [True, True]


def test_redirected_csv_is_utf8_in_any_locale():
    pd.read_csv("mine.csv").assign(title="千").to_csv("mine.csv")
    command = [
        sys.executable,
        "-m",
        "bsim",
        "recommend",
        "mine.csv",
        "--measure",
        "biases",
        "--csv",
    ]
    assert "千".encode() in subprocess.check_output(
        command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )


def test_it_runs_without_a_folder_for_numbas_cache():
    script = (
        "from numba.core import caching; caching.CacheImpl._locator_classes = []\n"
        "import bsim; print(bsim.Baseline('item_mean').fit([(1, 1, 5), (2, 1, 2)]).predict(1, 1))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[3.5]"


def test_guarded_csv_reads_back_whole():
    table = pd.DataFrame(
        {"text": ["=a", "'b", "-c", "@d", "NA", "e"], "number": [-1.5, 2, 3, 4, 5, 6]}
    )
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
        ("recommend ~/mine.csv --csv mine.csv", "would overwrite"),
        ("recommend mine.csv --measure blend --k 0 --by item", "--k and --by"),
        ("recommend mine.csv --measure biases --rank-by votes", "Unknown rank_by 'votes'"),
        ("recommend mine.csv --scale 5 --levels 3", "A scale is"),
        ("recommend mine.csv --profile mine.csv", "several users"),
        ("evaluate mine.csv --seed -1", "seed must be"),
        ("evaluate mine.csv --repeats 2", "add --fair"),
        ("report mine.csv --chapters 99", "Unknown chapter"),
        ("report mine.csv --folds 200", "too small"),
        ("report mine.csv --measure mine.py:x", "names no file"),
    ],
)
def test_bad_input_gets_a_message(line, cause, capsys):
    assert main(line.split()) != 0
    assert cause in capsys.readouterr().err


def test_ctrl_c_stops_a_long_evaluation():
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"  # a background job ignores it
        "import bsim; ratings = bsim.load_dataset('sample'); from bsim.evaluation import tasks\n"
        "truth = tasks._truth; tasks._truth = lambda block: print(flush=True) or truth(block)\n"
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
