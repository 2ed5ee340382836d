"""The vector code behind the neighbours: ranking against a plain sort, on lists made to trouble it."""

import os
import shutil
import subprocess
import sys

import numba
import numpy as np
import pytest

from bsim.engine import compiling
from bsim.engine.lanes import load, store
from bsim.engine.selection import Sums, Tables, sum_nearest
from bsim.measures.bayesian_fast import exp

USERS = 1500
SIZES = [0, 1, 7, 8, 9, 63, 64, 65, 96, 97, 150, 151, 128, 640, USERS, 2, 333]
SIMILARITIES = {
    "random": lambda rng: rng.normal(size=USERS),
    "all tied": lambda rng: np.full(USERS, rng.random()),
    "few values": lambda rng: rng.integers(-1, 3, USERS) / 3,
    "rising": lambda rng: np.sort(rng.random(USERS)),
    "falling": lambda rng: -np.sort(-rng.random(USERS)),
    "the best in one group": lambda rng: rng.random(USERS) + (np.arange(USERS) % 96 == 0),
    "mostly unusable": lambda rng: rng.choice(
        [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, -1.0, 0.5], USERS
    ),
    "any magnitude": lambda rng: 10.0 ** rng.uniform(-300, 300, USERS),
}


@pytest.mark.parametrize("ks", [[1], [3, 7], [5, 10, 50], [64, 700], []], ids=str)
@pytest.mark.parametrize("settings", [1, 4, 5, 17])
@pytest.mark.parametrize("kind", SIMILARITIES)
def test_sums_are_those_of_a_plain_sort(kind, settings, ks):
    rng = np.random.default_rng(settings)
    lists = [np.sort(rng.permutation(USERS)[:size]) for size in SIZES]
    users, ends = np.concatenate(lists).astype(np.uint32), np.cumsum(SIZES)
    values, spans = rng.random(len(users)), np.column_stack([ends - SIZES, ends])
    tables, out = (
        Tables.sized(settings, USERS, USERS),
        Sums.zeros(settings, len(SIZES), len(ks) + 1),
    )
    tables.similarity[:, :USERS] = [SIMILARITIES[kind](rng) for _ in range(settings)]
    sum_nearest(users, values, spans, 0, len(SIZES), USERS, np.array(ks, int), tables, out)

    for setting, pair in np.ndindex(out.found.shape):
        s, own = tables.similarity[setting, lists[pair]], values[slice(*spans[pair])]
        order = [p for p in np.argsort(-s, kind="stable") if 0 < s[p] < np.inf]
        best = [order[:k] for k in [*ks, None]]
        np.testing.assert_allclose(
            out.total[setting, pair], [s[some] @ own[some] for some in best], rtol=1e-12
        )
        np.testing.assert_allclose(
            out.weight[setting, pair], [s[some].sum() for some in best], rtol=1e-12
        )
        assert out.found[setting, pair] == len(order)


def test_a_list_leaves_no_key_behind_for_the_next():
    rng, ks = np.random.default_rng(0), np.array([5])
    tables, out = Tables.sized(8, 200, 200), Sums.zeros(8, 1, 1)
    users, spans = np.arange(200, dtype=np.uint32), np.array([[0, 200]])
    for _ in range(200):
        tables.similarity[:, :200] = rng.normal(size=(8, 200))
        sum_nearest(users, np.ones(200), spans, 0, 1, 200, ks, tables, out)
        sum_nearest(users, np.ones(200), spans * 0, 0, 1, 200, ks, tables, out)
        assert not tables.ranked.any()


def test_exp_is_exact_to_fifteen_digits():
    @numba.njit
    def in_place(numbers):
        for at in range(0, len(numbers), 8):
            store(numbers, at, exp(load(numbers, at, 8)))

    x = np.append(np.linspace(-720, 720, 8000), np.linspace(-1, 1, 800))
    in_place(found := x.copy())
    np.testing.assert_allclose(found, np.exp(x.clip(-700, 700)), rtol=1e-15)


def test_a_processor_without_wide_registers_gives_the_same_errors(tmp_path):
    code = """import bsim, bsim.engine.lanes
ratings = bsim.load_dataset("sample")
result = bsim.evaluate(ratings.take(ratings.user < 200), [*bsim.beta_grid()[::8], "posterior"], folds=2)
print(int(bsim.engine.lanes.WIDE), *result.table().sort_values("measure")["mae"])"""
    plain = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    here, there = (
        subprocess.check_output([sys.executable, "-c", code], env=env).split()
        for env in (None, plain)
    )
    assert there[0] == b"0"
    np.testing.assert_allclose(np.array(there[1:], float), np.array(here[1:], float), atol=1e-6)


def test_a_kernel_is_compiled_again_when_its_helper_in_another_file_changes(tmp_path):
    shutil.copy(compiling.__file__, tmp_path)
    (tmp_path / "kernel.py").write_text(
        "from compiling import compiled\nfrom helper import answer\n@compiled\ndef ask(): return answer()\n"
    )
    for answer in 1, 22:
        (tmp_path / "helper.py").write_text(
            f"from compiling import inner\n@inner\ndef answer(): return {answer}\n"
        )
        command = [sys.executable, "-c", "import kernel; print(kernel.ask())"]
        assert int(subprocess.check_output(command, cwd=tmp_path)) == answer
