"""`bsim evaluate` and `bsim recommend`."""

import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers import CASES, NASTY, posix_only, random_frame
from internals import PRINT_A_LINE_PER_BLOCK

import bsim
from bsim.cli import main

pytestmark = pytest.mark.usefixtures("mine")


@pytest.fixture
def run(capsys):
    """Run a command that should work, and return what it printed."""

    def printed_by(line, *more):
        assert main([*line.split(), *map(str, more)]) == 0
        return capsys.readouterr()

    return printed_by


def items_in(file):
    return pd.read_csv(file, dtype=str)["item"].tolist()


def test_help_and_the_library_load_only_what_they_need():
    def loaded(code):
        script = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {code}"
        return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())

    for_help = loaded("import bsim.cli; bsim.cli.main(['report', '--help'])")
    assert not for_help & {"numba", "matplotlib", "pandas"}
    assert not loaded("from bsim import *") & {"matplotlib", "papermill", "distributed"}


def test_evaluate_prints_a_table_and_writes_the_summary(run):
    printed = run("evaluate mine.csv --k 5,10 --measures bs,pcc --scale -2,2 --csv out.csv")
    assert "mae_covered" in printed.out
    assert "have an unknown user" in printed.err
    wanted = bsim.evaluate("mine.csv", ["bs", "pcc"], [5, 10]).summary()
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), wanted)


def test_evaluate_fair_gives_the_advice_of_both_sides(run):
    advice = bsim.compare("mine.csv", folds=2, by="both").advice()
    for _ in range(2):  # the second time, it replaces its own file
        assert run("evaluate mine.csv --fair --folds 2 --csv out.csv").out.startswith(advice)


def test_recommend_finds_an_id_as_text_and_exports_titles_as_text(run):
    printed = run("recommend mine.csv --user 007 -n 3 --csv")
    table = pd.read_csv(io.StringIO(printed.out), dtype=str)
    assert table[["user", "title"]].to_numpy().tolist() == [["007", f"'{NASTY}"]] * 3


def test_recommend_uses_recommender_unless_told_otherwise_and_prints_no_rows_beside_a_file(run):
    for flags, model in {"": bsim.Recommender(), "--k 4": bsim.KNN("bs", 4)}.items():
        printed = run(f"recommend mine.csv --csv out.csv {flags}")
        wanted = model.fit("mine.csv").recommend()["item"].tolist()
        assert items_in("out.csv") == wanted
        assert printed.out == f"Wrote {len(wanted)} rows to out.csv.\n"


@pytest.mark.parametrize(
    ("name", "flags", "options"),
    [
        ("hours.csv", "", {}),
        ("clicks_with_time.csv", "", {}),
        ("adjacency.txt", "--baskets", {"baskets": True}),
        (
            "shop_log.csv",
            "--weights view=1,cart=2,purchase=4",
            {"weights": {"view": 1, "cart": 2, "purchase": 4}},
        ),
    ],
)
def test_recommend_takes_events(run, name, flags, options):
    run(f"recommend --csv out.csv --seen {flags}", CASES / name)
    model = bsim.Recommender().fit(bsim.read_events(CASES / name, **options))
    assert items_in("out.csv") == model.recommend(seen=True)["item"].tolist()


def test_recommend_takes_an_exported_list(run):
    Path("list.csv").write_text("Name,Year,Rating\nThe Matrix,1999,10\nToy Story,1995,1\n")
    run("recommend sample --profile list.csv --profile-scale 1,10 --measure pcc --csv out.csv")
    wanted = bsim.KNN("pcc").fit("sample").recommend({2571: 5, 1: 0.5})
    assert items_in("out.csv") == wanted["item"].tolist()


def test_listed_levels_are_a_scale(run):
    printed = run("evaluate --measures pcc --scale 1,2,3,4,5", CASES / "plain.csv")
    assert "1 to 5 in steps of 1" in printed.err


def test_control_characters_reach_neither_the_screen_nor_a_new_row(run):
    pd.read_csv("mine.csv").assign(title="a\r=1+1 \x1b[2J\u202e").to_parquet("odd.parquet")
    assert not {"\r", "\x1b", "\u202e"} & set(run("recommend odd.parquet --user 7").out)
    run("recommend odd.parquet --user 7 -n 2 --csv out.csv")
    assert pd.read_csv("out.csv")["title"].str.startswith("a\r=").tolist() == [True, True]


def test_redirected_csv_is_utf8_in_any_locale():
    pd.read_csv("mine.csv").assign(title="千").to_csv("mine.csv")
    command = [sys.executable, *["-m", "bsim", "recommend", "mine.csv", "--csv"]]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "千".encode() in printed


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("evaluate nowhere.csv", "A relative path starts from"),
        ("evaluate mine.csv --measures bss", "Did you mean 'bs'"),
        ("evaluate mine.csv --scale 1,5", "mine.csv, line"),
        ("evaluate mine.csv --csv mine.csv", "would overwrite"),
        ("evaluate mine.csv --csv other.csv", "did not write"),
        ("recommend mine.csv --csv other.csv", "did not write"),
        ("evaluate mine.csv --csv out.xlsx", "name the file out.csv"),
        ("evaluate mine.csv --csv no/such/folder.csv", "no/such"),
        ("evaluate mine.csv --test mine.csv", "also in the training"),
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
def test_bad_input_gets_a_message_and_changes_no_file(line, cause, capsys):
    random_frame(1).to_csv("other.csv", index=False)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(line.split()) == 2
    assert cause in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@posix_only
def test_ctrl_c_stops_a_long_evaluation():
    script = f"""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
import bsim
{PRINT_A_LINE_PER_BLOCK}
bsim.evaluate("sample", bsim.beta_grid(), folds=60)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        blocks, errors = process.communicate()
    assert "KeyboardInterrupt" in errors
    assert blocks.count("\n") < 30  # of more than sixty


@posix_only
def test_a_csv_that_fails_halfway_leaves_the_earlier_one(mine):
    assert main(["recommend", "mine.csv", "-n", "1", "--csv", "lists.csv"]) == 0
    before = Path("lists.csv").read_bytes()
    full_disk = (
        "import resource, sys; from bsim.cli import main\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); sys.exit(main())"
    )
    command = [sys.executable, "-c", full_disk, "recommend", "mine.csv", "--csv", "lists.csv"]
    failed = subprocess.run(command, capture_output=True, text=True)
    assert (failed.returncode, "too large" in failed.stderr) == (1, True)
    assert Path("lists.csv").read_bytes() == before
    assert not list(Path().glob(".lists*"))
