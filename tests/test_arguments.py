"""Every public argument, given each of some careless values, works or raises an InputError."""

import inspect
import math
from dataclasses import fields

import pandas as pd
import pytest
from helpers import random_frame

import bsim
from bsim.notebook import Run
from bsim.options import Options

FRAME = random_frame(0, 12, 10, 90)
FRAME = FRAME.assign(timestamp=FRAME.index)
RATINGS, CARELESS = (
    bsim.read_ratings(FRAME),
    [None, -3, 0, 2.5, math.nan, "five", [], ["five"], {"five": 5}, object()],
)
PAIR, USER = {"users": [0, 1], "items": [1, 2]}, {"user": 0, "item": 1}


def fitted(kind, /, **settings):
    return kind(**settings).fit(RATINGS)


def used(kind):
    """A class's arguments are tried by fitting it and asking it."""

    def use(**settings):
        model = (
            fitted(kind, **settings)
            if hasattr(kind, "fit")
            else fitted(bsim.KNN, measure=kind(**settings))
        )
        return model.recommend(0), model.predict(0, 1)

    use.__signature__ = inspect.Signature(
        [inspect.Parameter(f.name, inspect.Parameter.KEYWORD_ONLY) for f in fields(kind)]
    )
    return use


def read(**options):
    return bsim.read_ratings(options.pop("source", FRAME), **options)


read.__signature__ = inspect.Signature(
    [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY)
        for name in ["source", *(f.name for f in fields(Options))]
    ]
)
MODELS = [bsim.KNN, bsim.Baseline, bsim.Blend, bsim.Recommender]
MEASURES = [
    bsim.Bayesian,
    bsim.Pearson,
    bsim.Cosine,
    bsim.MSD,
    bsim.PearsonBaseline,
    bsim.Posterior,
]
METHODS = {
    "fit": {"ratings": RATINGS},
    "predict": PAIR,
    "predict_interval": PAIR,
    "recommend": {"user": 0},
    "explain": USER,
    "why": USER,
    "neighbours": {"subject": 0},
    "similar_items": {"item": 1},
    "trace": {"subject": 0, "neighbour": 1},
    "neighbour_matrix": {},
}
# name: (what gives the callable, arguments that work)
CALLS = {
    "read_ratings": (lambda: read, {}),
    "load": (lambda: bsim.load, {"data": "sample"}),
    "load_dataset": (lambda: bsim.load_dataset, {"name": "sample"}),
    "read_profile": (
        lambda: bsim.read_profile,
        {"source": FRAME.query("user == 0"), "ratings": RATINGS},
    ),
    "Scale": (lambda: bsim.Scale, {"low": 1, "high": 5}),
    "Custom": (lambda: bsim.Custom, {"terms": lambda pair: pair.a, "combine": lambda sums, n: n}),
    "measure": (lambda: bsim.measure, {"function": lambda pair: 1.0}),
    "Run": (lambda: Run, {"dataset": RATINGS}),
    "evaluate": (lambda: bsim.evaluate, {"ratings": RATINGS, "measures": "pcc", "folds": 2}),
    "compare": (lambda: bsim.compare, {"ratings": RATINGS, "folds": 2, "blend": False}),
    "evaluate_top_n": (
        lambda: bsim.evaluate_top_n,
        {"train": RATINGS, "measures": "pcc", "folds": 2},
    ),
    "paired_differences": (
        lambda: bsim.paired_differences,
        {"sums": pd.DataFrame([[1, 2]]), "count": [1], "reference": 0},
    ),
    **{
        name: (lambda n=name: getattr(bsim, n), {"u": [1, 2], "v": [2, 2]})
        for name in ("similarity", "trace", "pair")
    },
    **{kind.__name__: (lambda k=kind: used(k), {}) for kind in MODELS + MEASURES},
    **{
        f"Ratings.{name}": (lambda n=name: getattr(RATINGS, n), {})
        for name in ("split", "split_by_time", "fold_numbers")
    },
    **{
        f"{kind.__name__}.{name}": (lambda k=kind, n=name: getattr(fitted(k), n), good)
        for kind in (bsim.KNN, bsim.Blend, bsim.Recommender)
        for name, good in METHODS.items()
        if hasattr(kind, name)
    },
    **{
        f"Result.{name}": (lambda n=name: getattr(bsim.evaluate(RATINGS, ["pcc", "cos"]), n), good)
        for name, good in {
            "table": {},
            "predictions": {},
            "differences": {"reference": "pcc"},
        }.items()
    },
    **{
        f"Comparison.{name}": (lambda n=name: getattr(bsim.compare(RATINGS, folds=2), n), good)
        for name, good in {
            "table": {},
            "against": {"reference": "BS"},
            "code": {"measure": "BS"},
        }.items()
    },
    "TopN.differences": (
        lambda: bsim.evaluate_top_n(RATINGS, "biases").differences,
        {"reference": "biases"},
    ),
}


@pytest.mark.filterwarnings("ignore::bsim.InputWarning")
@pytest.mark.parametrize("name", CALLS)
def test_no_raw_traceback(name):
    call, good, raw = CALLS[name][0](), CALLS[name][1], []
    call(**good)
    for argument in (
        p.name for p in inspect.signature(call).parameters.values() if p.kind != p.VAR_KEYWORD
    ):
        for value in CARELESS:
            if isinstance(value, str) and argument == "client":  # it would be taken for an address
                continue
            try:
                call(**good | {argument: value})
            except bsim.InputError:
                pass
            except Exception as error:
                raw.append(f"{argument}={value!r}: {error!r}")
    assert raw == []


def test_the_table_covers_every_public_function():
    results, without_arguments = (
        {"Result", "Comparison", "Trace", "Ratings"},
        {"CentredCosine", "LikedCosine", "MEASURES"},
    )
    assert set(dir(bsim)) - set(CALLS) == results | without_arguments | {
        "InputError",
        "InputWarning",
        "beta_grid",
    }


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: bsim.Baseline(penalties=5).fit(RATINGS), "penalties must be two numbers"),
        (lambda: bsim.KNN(min_k=3), "Unknown KNN parameter 'min_k'"),
        (lambda: bsim.beta_grid(gamma=3), "Unknown Bayesian parameter 'gamma'"),
        (lambda: bsim.evaluate_top_n(RATINGS, "pcc", max_users=0), "max_users must be"),
        (lambda: bsim.evaluate_top_n(RATINGS, "pcc", max_users=-3), "max_users must be"),
        (lambda: bsim.evaluate(RATINGS, seed=-1), "seed must be"),
        (lambda: bsim.read_ratings(FRAME, unrated="1"), "unrated must be a number"),
        (lambda: bsim.read_ratings(FRAME, date_format="%Q"), "date_format '%Q'"),
        (lambda: Run("mine.csv"), "A relative path starts from"),
    ],
)
def test_the_message_names_the_cause(call, cause):
    with pytest.raises(bsim.InputError, match=cause):
        call()


def test_what_a_hurried_user_means_works():
    assert "pcc" in bsim.compare(RATINGS, ["pcc"], 2).table()["measure"].tolist()
    assert Run(RATINGS, measures=None).own == Run(RATINGS, measures="None").own == {}
