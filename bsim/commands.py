"""What each command does. Only `report` and `study` load the notebook tools."""

import shutil
import sys
from argparse import Namespace
from pathlib import Path

import pandas as pd

from . import paths
from .errors import InputError, printable
from .evaluation import result
from .measures import MEASURES, PAPER
from .models import KNN, as_model
from .ratings import Ratings
from .reading import datasets, read_profile
from .spreadsheets import write_csv

# What `bsim init` copies: the chapters, and the files that they link to.
COPIED = [
    "notebooks/*.*",
    "docs/*.md",
    "data/README.md",
    "data/published/*",
    "data/sample/*.md",
    "reports/results/**/*",
]


def report(args: Namespace) -> None:
    _write_report(args, args.data or ["sample"], [], [])


def study(args: Namespace) -> None:
    missing = []
    for name in datasets.SOURCES:
        try:
            if not datasets.locate(name):
                if not args.download:
                    raise InputError(datasets.by_hand(name))
                datasets.load_dataset(name)
        except InputError as error:
            missing.append(name)
            print(f"{name} is missing. {error}", file=sys.stderr)
    at_hand = [name for name in datasets.SOURCES if name not in missing]
    _write_report(args, at_hand, at_hand, missing)


def evaluate(args: Namespace) -> None:
    measures = result.labelled(list(dict.fromkeys(args.measures))) if args.measures else {}
    options = {"threads": args.threads, "client": args.scheduler}
    if args.fair and args.k:
        raise InputError("--fair tunes K itself, so it takes no --k.")
    if args.repeats is not None and not args.fair:
        raise InputError("--repeats is for the tuned comparison: add --fair.")
    ratings, test = _load(args, args.data), None
    if args.test:
        args.reading.setdefault("scale", ratings.scale)
        test = _load(args, args.test)
    if args.fair:
        from .evaluation.tuning import compare

        options |= {"predictor": args.predictor or "mean", "repeats": 1 if args.repeats is None else args.repeats}
        found = compare(ratings, measures, args.folds, args.seed, test=test, **options)
        print(printable(found.advice()), file=sys.stderr if args.csv == "-" else sys.stdout)
        return _output(args, found.table(args.view), found.scores)

    if measures.pop("all", None):
        measures = MEASURES | measures
    measures, ks = measures or PAPER | {"User mean": "user_mean", "Biases": "biases"}, sorted(set(args.k or [50]))
    models = {label: as_model(method) for label, method in measures.items()}
    for model in models.values():
        if isinstance(model, KNN) and args.predictor:
            model.predictor = args.predictor
    scores = result.evaluate(ratings, models, ks, args.folds, args.seed, test=test, **options)
    for label, c in scores.c_used().groupby("measure")["c"]:
        print(f"  c of {label} in each fold: {', '.join(f'{value:.2f}' for value in c)}", file=sys.stderr)
    table = pd.concat(scores.table(k, args.view).assign(k=k) for k in ks)
    if table["mae"].isna().all():
        print(f"The view {args.view} is empty: no test rating belongs to it.", file=sys.stderr)
    _output(args, table[["measure", "k", *table.columns[1:-1]]], scores.summary())


def recommend(args: Namespace) -> None:
    given = {name: getattr(args, name) for name in ("k", "by") if getattr(args, name) is not None}
    model = as_model(args.measure or ("bs" if given or args.rank_by else "recommender"), args.threads)
    if given and not isinstance(model, KNN):
        raise InputError(
            f"--{' and --'.join(given)}: only a similarity measure takes that, and {args.measure} is none."
        )
    if (args.profile and args.user is not None) or (args.profile_scale and not args.profile):
        raise InputError("Give --user, or --profile with or without --profile-scale.")
    ratings = _load(args, args.data)
    user = read_profile(args.profile, ratings, args.profile_scale) if args.profile else args.user
    table = model.set_params(**given).fit(ratings).recommend(user, args.n, rank_by=args.rank_by)
    _output(args, table, table)


def init(args: Namespace) -> None:
    sources = [path for pattern in COPIED for path in paths.WORKBOOK.glob(pattern) if path.is_file()]
    copies = {source: args.folder / source.relative_to(paths.WORKBOOK) for source in sources}
    if taken := [copy for copy in copies.values() if copy.exists()]:
        raise InputError(f"{taken[0]} exists, and bsim init overwrites nothing. Choose another folder.")
    for source, copy in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
    print(f"The contents page is {args.folder / 'notebooks' / 'README.md'}.")
    print(f"To edit the chapters: pip install jupyterlab, and then jupyter lab {args.folder}")
    print(f"To run them: bsim report --notebooks {args.folder / 'notebooks'}")


def _write_report(args: Namespace, data: list[str], recompute: list[str], missing: list[str]) -> None:
    from .report.kernels import Kernels

    with Kernels() as kernels:  # first, so that its imports run beside these
        from .report.chapters import find_chapters
        from .report.runner import write_report

        settings = {name: getattr(args, name) for name in ("reading", "folds", "seed", "scheduler", "repeats")}
        settings |= {"measures": args.measure, "recompute": recompute}
        print(write_report(data, args.out, find_chapters(args.chapters, args.notebooks), settings, missing, kernels))


def _load(args: Namespace, data: str) -> Ratings:
    own = [
        name.rpartition(":")[0] for name in getattr(args, "measures", None) or [getattr(args, "measure", None) or ""]
    ]
    inputs = [datasets.locate(data) if data in datasets.SOURCES else data, args.reading.get("titles"), *own]
    target = Path(args.csv or "-").expanduser().resolve()
    touched = [path for path in [target, *target.parents] if args.csv not in (None, "-") and path.exists()]
    for source in (Path(name).expanduser() for name in [*inputs, getattr(args, "profile", None)] if name):
        if source.exists() and any(map(source.samefile, touched)):
            raise InputError(f"--csv {args.csv} would overwrite {source}.")
    ratings = datasets.load(data, **args.reading)
    notes = [note for note in ratings.notes if note not in ratings.warnings]
    print(*map(printable, [ratings, *notes]), sep="\n  ", file=sys.stderr)
    return ratings


def _output(args: Namespace, shown: pd.DataFrame, whole: pd.DataFrame) -> None:
    if args.csv:
        write_csv(whole, sys.stdout if args.csv == "-" else Path(args.csv).expanduser())
    if args.csv != "-":
        shown = shown.map(lambda cell: printable(cell) if isinstance(cell, str) else cell)
        print(shown.to_string(index=False, float_format="{:.4f}".format, na_rep="-") if len(shown) else "Nothing.")
