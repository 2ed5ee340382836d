"""What a report reuses, what it refuses, and what it leaves alone."""

import json
from pathlib import Path

import psutil
import pytest
from filelock import FileLock
from helpers import CASES, posix_only, random_frame
from internals import Kernels, find_chapters, force

import bsim
from bsim.cli import main

pytestmark = pytest.mark.usefixtures("mine", "sources_as_pages")

PARAMETERS = '# %% tags=["parameters"]\n{}workspace = None\n\n# %%\n'
# It counts its runs, and saves a table with a value from another chapter's definitions.
COUNTED = PARAMETERS.format('dataset = "sample"\nseed = 0\n') + (
    "import pandas as pd\n"
    "from bsim.notebook import Run, definitions\n"
    'open("runs", "a").write("x")\n'
    'table = pd.DataFrame({"value": [definitions(22).VALUE * 1]})\n'
    'Run(dataset, seed=seed, workspace=workspace).save({"table": table})\n'
)


@pytest.fixture
def sources_as_pages(monkeypatch):
    """Stand in for Sphinx, which test_book.py covers."""

    def copy_sources(source, built, _):
        for path in [source / "index.md", *source.rglob("*.ipynb")]:
            page = built / path.relative_to(source).with_suffix(".html")
            page.parent.mkdir(parents=True, exist_ok=True)
            page.write_bytes(path.read_bytes())

    force(monkeypatch, "sphinx", copy_sources)


@pytest.fixture(autouse=True)
def chapters(mine):
    Path("book").mkdir()
    Path("book/21_counted.py").write_text(COUNTED)
    Path("book/22_value.py").write_text('# %% tags=["definitions"]\nVALUE = 2\n')


def report(*more, data="mine.csv"):
    return main(
        ["report", str(data), "--notebooks", "book", "--out", "out", "--chapters", "21", *more]
    )


def edit(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(old, new))


def the_table():
    (table,) = Path().glob("out/tables/*/table.csv")
    return table


def test_a_chapter_runs_again_when_anything_that_it_rests_on_changes():
    def runs_value_and_seed(*more):
        assert report(*more) == 0
        facts = json.loads(the_table().with_name("run.json").read_text())
        return len(Path("runs").read_text()), int(the_table().read_text().split()[1]), facts["seed"]

    assert runs_value_and_seed() == runs_value_and_seed() == (1, 2, 0)
    edit("book/21_counted.py", "* 1", "* 10")
    assert runs_value_and_seed() == (2, 20, 0)
    edit("book/22_value.py", "2", "3")
    assert runs_value_and_seed() == (3, 30, 0)
    assert runs_value_and_seed("--seed", "1") == (4, 30, 1)
    random_frame(1).to_csv("mine.csv")
    assert runs_value_and_seed("--seed", "1") == (5, 30, 1)


def test_a_stray_file_among_the_chapters_is_left_alone():
    assert report("--chapters", "21") == 0
    strays = [Path("out/.work/chapters", name) for name in (".DS_Store", "notes/mine.txt")]
    for stray in strays:
        stray.parent.mkdir(exist_ok=True)
        stray.touch()
    assert report("--chapters", "21") == 0
    assert all(stray.exists() for stray in strays)


@posix_only
def test_a_killed_report_resumes_and_a_reader_of_tables_waits_for_their_writer():
    reads_tables = PARAMETERS.format("") + (
        "import os, pathlib\n"
        'assert list(pathlib.Path(workspace).glob("tables/*/table.csv"))\n'
        'os.path.exists("mended") or os.kill(os.getpid(), 9)'
    )
    Path("book/01_reader.py").write_text(reads_tables)
    assert report("--chapters", "1,21") == 1
    Path("mended").touch()
    assert report("--chapters", "1,21") == 0
    assert Path("runs").read_text() == "x"


def test_a_report_replaces_only_what_it_wrote(capsys):
    index = Path("out/index.html")
    index.parent.mkdir()
    index.write_text("mine")
    assert report() == 2
    assert "is not as bsim wrote it" in capsys.readouterr().err
    assert index.read_text() == "mine"

    index.unlink()
    assert report() == 0
    notes = the_table().with_name("notes.txt")
    notes.write_text("mine")
    assert report("--seed", "1") == 0
    assert notes.read_text() == "mine"
    the_table().write_text("edited")
    assert report("--seed", "1") == 2
    assert the_table().read_text() == "edited"


def test_without_a_sound_record_no_page_is_overwritten(capsys):
    assert report() == 0
    (page,) = Path().glob("out/mine-*/21_counted.html")
    page.write_text("edited")
    for damaged in "", "[]", '{"format": 2}':
        Path("out/.report.json").write_text(damaged)
        assert report() == 2
        assert "is damaged" in capsys.readouterr().err
    Path("out/.report.json").unlink()
    Path("out/index.html").unlink()
    assert report() == 2
    assert page.read_text() == "edited"


def test_a_second_report_waits_its_turn_and_then_joins_the_first(capsys):
    assert report() == 0
    with FileLock("out/.work/report.lock"):
        assert report() == 2
    assert "Another report" in capsys.readouterr().err
    assert report(data=CASES / "plain.csv") == 0
    pages = [page.relative_to("out").as_posix() for page in Path().glob("out/*/21_counted.html")]
    assert len(pages) == len(list(Path().glob("out/tables/*/table.csv"))) == 2
    assert all(page in Path("out/index.html").read_text("utf-8") for page in pages)


def test_a_failing_chapter_names_its_cell_and_leaves_the_last_report_whole(capsys):
    Path("book/23_failing.py").write_text("# %%\nx = 1\n\n# %%\nx / 0\n")
    assert report() == 0
    earlier = {page: page.read_bytes() for page in Path("out").rglob("*.html")}
    assert report("--chapters", "22,23") == 1
    said = capsys.readouterr().err
    assert "23_failing.py failed in cell [2]:\n    x / 0\nZeroDivisionError" in said
    assert {page: page.read_bytes() for page in Path("out").rglob("*.html")} == earlier


@posix_only
def test_a_failing_chapter_stops_the_one_beside_it():
    Path("book/01_endless.py").write_text(
        "# %%\nimport os, time\nos.symlink(str(os.getpid()), 'pid')\n"
        "time.sleep(120)\nopen('end', 'w')"
    )
    Path("book/02_failing.py").write_text(
        "# %%\nimport os, time\nwhile not os.path.islink('pid'):\n    time.sleep(0.1)\n1 / 0"
    )
    assert report("--chapters", "1,2") == 1
    assert not Path("end").exists()
    assert not psutil.pid_exists(int(Path("pid").readlink().name))


def test_a_misspelt_notebook_parameter_is_an_error():
    with pytest.raises(bsim.InputError, match="Did you mean 'dataset'"):
        Kernels().execute(find_chapters(["6"])[0], {"datset": "sample"})


def test_ids_are_shown_only_on_request():
    shows_users = "from bsim.notebook import Run\nprint(*Run(dataset).ratings.users.given)"
    Path("book/21_counted.py").write_text(PARAMETERS.format('dataset = ""\n') + shows_users)

    def pages_with_ids(*more):
        assert report(*more) == 0
        files = [path for path in Path("out").rglob("*") if path.is_file()]
        return [path for path in files if b"007 008" in path.read_bytes()]

    assert pages_with_ids("--show-ids")
    assert not pages_with_ids()


def test_events_get_the_chapters_on_lists_and_the_reason_for_the_rest():
    arguments = [str(CASES / "shop_log.csv"), "--weights", "view=1,cart=2,purchase=4"]
    assert main(["report", *arguments, "--out", "out"]) == 0
    assert sorted(page.name[:2] for page in Path("out").rglob("[0-9]*.html")) == ["12", "16", "17"]
    index = Path("out/index.html").read_text("utf-8")
    assert "This file holds events" in index
    assert "bsim.read_events(" in index


def test_a_study_names_the_missing_data_sets(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("BSIM_DATA", str(tmp_path))
    force(monkeypatch, "download home", lambda: tmp_path)
    assert main(["study", "--chapters", "10", "--out", "out"]) == 0
    assert "epinions is missing" in capsys.readouterr().err
    assert "stored ones: filmtrust, ml-100k" in Path("out/index.html").read_text("utf-8")
