"""numba's cache, other processors, and numba switched off. Each needs a process of its own."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import PACKAGE

ERRORS = """
import bsim
sample = bsim.load_dataset("sample")
methods = [*bsim.beta_grid()[::8], "posterior", "factors"]
table = bsim.evaluate(sample.take(sample.user < 200), methods, folds=2).table()
print(*table.sort_values("measure")["mae"])
"""


def run(code, folder=None, **variables):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, cwd=folder, env=os.environ | variables, text=True)


def test_a_processor_without_wide_registers_gives_the_same_errors(tmp_path):
    here = run(ERRORS).split()
    there = run(ERRORS, NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=str(tmp_path)).split()
    assert list(tmp_path.rglob("*.nbc"))
    np.testing.assert_allclose(np.array(there, float), np.array(here, float), atol=1e-4)


def test_a_kernel_is_compiled_again_when_measures_base_changes(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "bsim", ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "engine/asking.py").write_text(
        "from ..measures.base import ANSWER\nfrom .compile import compiled\n"
        "@compiled\ndef ask():\n    return ANSWER\n"
    )
    for answer in 1, 22:
        with (copy / "measures/base.py").open("a") as file:
            file.write(f"ANSWER = {answer}\n")
        assert int(run("from bsim.engine.asking import ask; print(ask())", tmp_path)) == answer


def test_it_runs_without_a_folder_for_the_cache():
    code = (
        "from numba.core import caching; caching.CacheImpl._locator_classes = []\n"
        "import bsim; print(bsim.Baseline('item_mean').fit([(1, 1, 5), (2, 1, 2)]).predict(1, 1))"
    )
    assert run(code).strip() == "[3.5]"


def test_with_numba_switched_off_a_model_works_or_says_why_not():
    code = """
import bsim
rows = [(user, item, 1 + user * item % 5) for user in range(6) for item in range(user, 8)]
for model in bsim.KNN(), bsim.KNN("jaccard"), bsim.Blend(), bsim.Factors(), bsim.Recommender():
    try:
        print(len(model.fit(rows).recommend(5, 2)))
    except bsim.InputError as error:
        print(str(error).split()[0])
"""
    assert run(code, NUMBA_DISABLE_JIT="1").split() == ["NUMBA_DISABLE_JIT"] * 5


@pytest.mark.parametrize("kept", [0, 20], ids=["empty", "cut off"])
def test_a_damaged_cache_is_compiled_again(kept, tmp_path):
    code = (
        "import bsim; print(bsim.Baseline('item_mean').fit([(1, 1, 5), (2, 1, 2)]).predict(1, 1))"
    )
    run(code, NUMBA_CACHE_DIR=str(tmp_path))
    for suffix in "nbc", "nbi":
        files = list(tmp_path.rglob(f"*.{suffix}"))
        assert files
        for file in files:
            file.write_bytes(file.read_bytes()[:kept])
        assert run(code, NUMBA_CACHE_DIR=str(tmp_path)).strip() == "[3.5]"
