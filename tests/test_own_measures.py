"""`bsim.measure` and `Custom`: a function of one's own goes wherever a built-in measure goes."""

import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
from helpers import SCALES, all_pairs, random_ratings
from sklearn.base import clone

import bsim
from bsim.notebook import Run, definitions

RATINGS = random_ratings()
USERS, ITEMS = np.arange(40), np.arange(40) % 30
OFFSET = 1.0
FILE = "import bsim\n\n@bsim.measure\ndef {}(pair):\n    return 1.0 * len(pair.a)\n"


@bsim.measure
def bounded(pair, offset=1.0):
    return 1 / (offset + np.mean((pair.a - pair.b) ** 2))


@pytest.mark.parametrize("shape", [(30, 25, 450), (900, 700, 1500)], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    "make", [bsim.KNN, lambda m: bsim.KNN(m, 5, "item", "residual"), bsim.Blend]
)
def test_a_plain_function_equals_the_built_in_that_it_copies(make, shape):
    ratings = random_ratings(0, *shape)
    own, built_in = (make(measure).fit(ratings) for measure in (bounded, "msd_bounded"))
    np.testing.assert_allclose(own.predict(USERS, ITEMS), built_in.predict(USERS, ITEMS))
    np.testing.assert_allclose(
        *(model.predict({0: 5, 1: 2, 2: 1}, ITEMS) for model in (own, built_in))
    )
    np.testing.assert_allclose(
        own.neighbours(1)["similarity"], built_in.neighbours(1)["similarity"]
    )


def test_chapter_2_builds_the_built_in_bs_on_any_scale():
    chapter = definitions(2)
    ours = bsim.measure(chapter.bs)
    for scale in SCALES.values():
        ratings = random_ratings(1, 14, 20, 200, scale=scale)
        alpha, apart = (
            chapter.prior((ratings.per_level + 1e-99) / len(ratings)),
            ~np.eye(14, dtype=bool),
        )
        found = np.nan_to_num(all_pairs(ratings, ours(alpha=alpha, beta1=0.3, beta2=0.3, c=0.9)))
        np.testing.assert_allclose(
            found[apart], all_pairs(ratings, bsim.Bayesian(0.3, 0.3, 0.9))[apart], atol=1e-9
        )


def test_tuned_settings_show_in_code_that_builds_the_model():
    found = bsim.compare(
        RATINGS, {"Mine": [bounded(offset=offset) for offset in (0.25, 4)]}, 2, blend=False
    )
    assert "bounded(offset=" in found.code("Mine")
    assert eval(found.code("Mine")).measure in [bounded(offset=0.25), bounded(offset=4)]
    assert len(bounded.source.scorer.signatures) == 1


def reads_past_the_end(pair):
    return pair.a[10**9]


def raises(pair):
    if len(pair.a) > 2:
        raise ValueError("my own words")
    return 1.0


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: bsim.measure(reads_past_the_end), "reads_past_the_end failed: IndexError"),
        (lambda: bsim.measure(raises), "my own words"),
        (lambda: bsim.measure(lambda pair: 1 / (pair.a[0] - pair.a[0])), "infinite"),
        (lambda: bsim.measure(lambda pair: pair.c), "does not compile"),
        (lambda: bsim.measure(lambda pair, weight: weight), "needs a value for weight"),
        (lambda: bounded(ofset=1), "Did you mean 'offset'"),
        (lambda: bounded.function, "wrap a function in bsim.measure"),
        (lambda: bsim.Custom(lambda pair: (pair.a, pair.b), lambda sums, n: sums[2]), "IndexError"),
        (lambda: bsim.Custom(lambda pair: 0.0, lambda sums, n: n / sums[0]), "infinite"),
    ],
)
def test_a_faulty_measure_names_its_fault(make, cause):
    with pytest.raises(bsim.InputError, match=cause):
        bsim.evaluate(RATINGS, [make()], 5)


def test_pickles_and_clones_keep_lambdas_closures_and_globals(monkeypatch):
    weights = np.linspace(1, 2, 30)

    def weighted(items):
        return weights[items].sum() + OFFSET

    measures = [
        bsim.measure(lambda pair: weighted(pair.items)),
        bsim.Custom(lambda p: p.a + OFFSET, lambda s, n: s[0] + weights[1]),
    ]
    models = [bsim.KNN(measure, 5).fit(RATINGS) for measure in measures]
    before = [model.predict(USERS, ITEMS).tolist() for model in models]
    weights[:] = weights[::-1] ** 9
    monkeypatch.setitem(globals(), "OFFSET", 500.0)
    assert [clone(model).fit(RATINGS).predict(USERS, ITEMS).tolist() for model in models] == before
    script = "import pickle, sys; models, *pairs = pickle.load(sys.stdin.buffer)\n"
    script += "print([model.predict(*pairs).tolist() for model in models])"
    assert (
        eval(
            subprocess.check_output(
                [sys.executable, "-c", script], input=pickle.dumps((models, USERS, ITEMS))
            )
        )
        == before
    )


def test_a_label_that_is_taken_is_refused(tmp_path):
    for file, name in ("a", "BS"), ("b", "mine"), ("c", "mine"):
        (tmp_path / f"{file}.py").write_text(FILE.format(name))
    for call in lambda m: Run(RATINGS, measures=m), lambda m: bsim.compare(RATINGS, m):
        with pytest.raises(bsim.InputError, match="'BS' is taken"):
            call([f"{tmp_path}/a.py:BS"])
        with pytest.raises(bsim.InputError, match="same name"):
            call([f"{tmp_path}/b.py:mine", f"{tmp_path}/c.py:mine"])
    assert list(Run(RATINGS, measures=["jaccard", bounded, f"{tmp_path}/b.py:mine"]).own) == [
        "jaccard",
        repr(bounded),
        "mine",
    ]


def test_a_custom_measure_equals_the_built_in_that_it_copies():
    def terms(pair):
        return pair.a * pair.b, pair.a**2, pair.b**2

    cosine = bsim.Custom(terms, lambda sums, n: sums[0] / math.sqrt(sums[1] * sums[2]))
    jaccard = bsim.Custom(
        lambda pair: (pair.a - pair.b) ** 2 / (pair.high - pair.low) ** 2,
        lambda sums, n, u, v: n / (u.size + v.size - n) * (1 - sums[0] / n),
    )
    ratings = random_ratings()
    for own, name in (cosine, "cos"), (jaccard, "jaccard_msd"):
        np.testing.assert_allclose(
            *(bsim.evaluate(ratings, [m], k=5).summary()["mae"] for m in (own, name))
        )
