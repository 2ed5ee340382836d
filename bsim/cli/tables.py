"""`bsim evaluate` and `bsim recommend`."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

import pandas as pd

from ..core.errors import InputError, printable
from ..core.ratings import Ratings
from ..evaluation import result
from ..evaluation.methods import Label, labelled
from ..measures import MEASURES, PAPER
from ..models import KNN, as_model
from ..reading import datasets
from ..reading.profiles import read_profile
from . import output

EVALUATE_HEADERS = [
    ["measure", "k", "view", "scored", "mae", "rmse", "coverage", "n"],
    ["view", "measure", "kind", "mae", "rmse", "coverage", "n", "mae_common", "n_common"],
]
RECOMMEND_HEADERS = [
    ["user", "rank", "item", *title, "score", *prediction, "neighbours", "source"]
    for title in ([], ["title"])
    for prediction in ([], ["prediction"])
]


def evaluate(args: Namespace) -> None:
    """Print the errors of some measures, as they are or tuned."""
    if args.fair and args.k:
        raise InputError("--fair tunes K itself, so it takes no --k.")
    if not args.fair and (args.repeats is not None or args.by == "both"):
        raise InputError("--repeats and --by both are for the tuned comparison: add --fair.")
    output.check_target(args.csv, EVALUATE_HEADERS, _inputs(args, args.measures or [], args.test))
    measures = labelled(list(dict.fromkeys(args.measures))) if args.measures else {}
    ratings = _announced(datasets.load(args.data, **args.reading))
    options = {"folds": args.folds, "seed": args.seed, "threads": args.threads}
    options["client"] = args.scheduler
    if args.test:
        options["test"] = _announced(datasets.load(args.test, **_like(ratings, args.reading)))

    run = _tuned if args.fair else _as_given
    shown, whole = run(args, ratings, measures, options)
    if shown["mae"].isna().all():
        print(f"The view {args.view} is empty: no test rating belongs to it.", file=sys.stderr)
    if args.csv:
        output.write_csv(whole, args.csv)
    if args.csv != "-":
        output.print_table(shown)


def recommend(args: Namespace) -> None:
    """Print or write the lists of one user, of a profile, or of everyone."""
    settings = {
        name: getattr(args, name) for name in ("k", "by") if getattr(args, name) is not None
    }
    default = "bs" if settings or args.rank_by else "recommender"
    model = as_model(args.measure or default, args.threads)
    if settings and not isinstance(model, KNN):
        flags = " and ".join(f"--{name}" for name in settings)
        raise InputError(f"{flags}: only a similarity measure takes that, not {args.measure}.")
    if (args.profile and args.user is not None) or (args.profile_scale and not args.profile):
        raise InputError("Give --user, or --profile with or without --profile-scale.")
    output.check_target(args.csv, RECOMMEND_HEADERS, _inputs(args, [args.measure], args.profile))

    data = _announced(datasets.load_either(args.data, **args.reading))
    user = read_profile(args.profile, data, args.profile_scale) if args.profile else args.user
    model.set_params(**settings).fit(data)
    table = model.recommend(user, args.n, rank_by=args.rank_by, seen=args.seen)
    if not args.csv:
        output.print_table(table)
        return
    output.write_csv(table, args.csv)
    if args.csv != "-":
        print(printable(f"Wrote {len(table):,} rows to {args.csv}."))


def _tuned(
    args: Namespace, ratings: Ratings, measures: dict[Label, object], options: dict[str, Any]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    from ..evaluation.contest import compare  # a plain evaluation starts sooner without it

    repeats = 1 if args.repeats is None else args.repeats
    by = args.by or "both"
    found = compare(ratings, measures, by=by, predictor=args.predictor, repeats=repeats, **options)
    print(f"  {found.unknown}", file=sys.stderr)
    print(printable(found.advice()), file=sys.stderr if args.csv == "-" else sys.stdout)
    return found.table(args.view), found.scores


def _as_given(
    args: Namespace, ratings: Ratings, measures: dict[Label, object], options: dict[str, Any]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    methods: dict[Any, Any] = measures or PAPER | {"User mean": "user_mean", "Biases": "biases"}
    if methods.pop("all", None):
        methods = MEASURES | methods
    models = {label: as_model(method) for label, method in methods.items()}
    for model in models.values():
        if isinstance(model, KNN):
            model.set_params(predictor=args.predictor, by=args.by or "user")
    ks = sorted(set(args.k or [50]))
    scores = result.evaluate(ratings, models, ks, **options)
    print(f"  {scores.unknown}", file=sys.stderr)
    for label, c in scores.c_used().groupby("measure")["c"]:
        print(f"  c of {label} in each fold: {', '.join(c.map('{:.2f}'.format))}", file=sys.stderr)
    table = pd.concat(scores.table(k, args.view).assign(k=k) for k in ks)
    table.insert(1, "k", table.pop("k"))
    return table, scores.summary()


def _like(train: Ratings, reading: dict[str, Any]) -> dict[str, Any]:
    """Return the options that read a test file on the training set's scale."""
    return {"scale": train.scale} | reading


def _inputs(args: Namespace, measures: Iterable[str | None], other: str | None) -> list[object]:
    data = datasets.locate(args.data) if args.data in datasets.SOURCES else args.data
    files = [name.rpartition(":")[0] for name in measures if name]
    return [data, other, args.reading.get("titles"), *files]


def _announced(ratings: Ratings) -> Ratings:
    notes = [note for note in ratings.notes if note not in ratings.warnings]
    print(*map(printable, [ratings, *notes]), sep="\n  ", file=sys.stderr)
    return ratings
