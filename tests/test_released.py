"""What commit eb8c67b accepted and wrote still works. released/make.py recorded it."""

import gzip
import inspect
import json
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bsim
from bsim import cli, storage
from bsim.notebook import STORED_RESULTS, Results, definitions, gather
from bsim.report.chapters import find_chapters

FOLDER = Path(__file__).with_name("released")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
PICKLES = pickle.loads(gzip.decompress((FOLDER / "pickles.gz").read_bytes()))
PAIRS = EXPECTED["users"], EXPECTED["items"]
# These have moved since, by design: tuning got wider grids and repeats, and ties in lists go to the better liked item.
RETUNED = {"fair.csv", "choices.csv", "differences.csv", "top_n.csv"}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    zipfile.ZipFile(FOLDER / "files.zip").extractall(folder := tmp_path_factory.mktemp("released"))
    return folder


@pytest.fixture
def opened(monkeypatch):
    pytest.importorskip(
        "pandas",
        "3",
        reason="pandas 3 wrote these pickles, and pandas 2 cannot read its text columns",
    )
    monkeypatch.syspath_prepend(FOLDER)
    return lambda name: pickle.loads(PICKLES[name])


def test_every_name_and_argument_is_still_there():
    assert set(EXPECTED["names"]) <= set(dir(bsim))
    for name, arguments in EXPECTED["signatures"].items():
        owner, _, member = name.partition(".")
        found = getattr(getattr(bsim, owner), member) if member else getattr(bsim, owner)
        if arguments is not None:
            now = inspect.signature(
                getattr(bsim, owner).__init__ if inspect.isclass(found) else found
            ).parameters
            positional = [
                argument for argument, kind in arguments if kind == "POSITIONAL_OR_KEYWORD"
            ]
            if not any(kind == "VAR_POSITIONAL" for _, kind in arguments):
                assert list(now)[inspect.isclass(found) :][: len(positional)] == positional, name
                assert {argument for argument, _ in arguments} <= set(now), name


def test_every_flag_and_notebook_parameter_is_still_there():
    commands, chapters = (
        cli._parser()._subparsers._group_actions[0].choices,
        {c.name: c for c in find_chapters()},
    )
    for name, flags in EXPECTED["flags"].items():
        assert set(flags) <= set(commands[name]._option_string_actions), name
    for name, parameters in EXPECTED["parameters"].items():
        assert set(parameters) <= set(chapters[name].parameters), name


def test_its_manual_runs():
    exec("\n".join(EXPECTED["manual"]), names := {})
    assert len(names["nearest"]) == 30


@pytest.mark.parametrize("name", EXPECTED["predictions"])
def test_a_pickled_model_predicts_the_same_and_pickles_again(name, opened):
    for model in opened(name), pickle.loads(pickle.dumps(opened(name))):
        np.testing.assert_allclose(model.predict(*PAIRS), EXPECTED["predictions"][name], atol=1e-9)
        assert model.recommend(0)["title"].str.startswith("Film").all()


def test_the_other_pickles_open_whole(opened):
    assert opened("ratings").checksum == EXPECTED["checksum"]
    pd.testing.assert_frame_equal(
        opened("ratings").to_frame(), bsim.read_ratings(FOLDER / "mine.csv").to_frame()
    )
    np.testing.assert_allclose(
        opened("blend").predict_interval(*PAIRS)["low"], EXPECTED["interval"], atol=1e-9
    )
    np.testing.assert_allclose(opened("result").summary()["mae"].dropna(), EXPECTED["summary"])
    assert len(opened("result").differences("bs")) == 1
    assert opened("unfitted").get_params() == bsim.KNN("pcc", 3).get_params()
    assert opened("measures").items() <= bsim.MEASURES.items()
    assert opened("trace").similarity == pytest.approx(0.33389408)
    assert opened("comparison").best in opened("comparison").advice()


@pytest.mark.parametrize(
    "model", [bsim.KNN("posterior"), bsim.Blend(), bsim.Baseline(), bsim.Recommender()], ids=repr
)
def test_a_new_pickle_names_no_internals_and_has_a_format(model, monkeypatch, tmp_path):
    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            assert not module.startswith("bsim") or (module, name) == ("bsim.storage", "restore")
            return super().find_class(module, name)

    (path := tmp_path / "model").write_bytes(pickle.dumps(model.fit(FOLDER / "mine.csv")))
    with path.open("rb") as file:
        pd.testing.assert_frame_equal(Watching(file).load().recommend(), model.recommend())
    monkeypatch.setattr(storage, "FORMAT", 0)
    with pytest.raises(bsim.InputError, match="Upgrade bsim"):
        pickle.loads(path.read_bytes())


def assert_unmoved(now, then):
    for table in sorted({path.name for path in then.glob("*.csv")} - RETUNED):
        name = table.removesuffix(".csv")
        pd.testing.assert_frame_equal(Results(now)[name], Results(then)[name], atol=1e-6, obj=table)


@pytest.mark.parametrize("name", ["sample", "filmtrust"])
def test_the_stored_tables_have_not_moved(name, files):
    assert_unmoved(STORED_RESULTS / name, files / "results" / name)


def test_its_tables_serve_todays_ledger(files, tmp_path):
    shutil.copytree(files / "results", tmp_path / "tables")
    found = gather(tmp_path, (chapter := definitions(11)).NEEDED)
    assert not found["filmtrust"].stored
    assert chapter.HOLDS in set(chapter.ledger(found)["verdict"])


def test_its_workbook_runs_and_gives_the_tables_that_it_gave(files, tmp_path, monkeypatch):
    monkeypatch.chdir(FOLDER)
    out, book = tmp_path / "report", files / "book/notebooks"
    assert (
        cli.main(
            ["report", "mine.csv", "--folds", "3", "--notebooks", str(book), "--out", str(out)]
        )
        == 0
    )
    assert len([*out.glob("[0-9]*.html"), *out.glob("mine-*/*.html")]) == 17
    assert_unmoved(*(next(report.glob("tables/mine-*")) for report in (out, files / "report")))
