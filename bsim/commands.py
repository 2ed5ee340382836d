"""What each command does. Only `report` and `study` load the notebook tools."""

import shutil
import sys
from argparse import Namespace
from pathlib import Path

import pandas as pd

from . import datasets, evaluation, paths
from .errors import InputError
from .evaluation.fair import compare
from .measures import PAPER
from .measures.custom import from_files
from .models.knn import KNN
from .ratings import Ratings
from .spreadsheets import write_csv


def report(args: Namespace) -> None:
    _write_report(args, args.data or ["sample"], [])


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
    _write_report(args, [name for name in datasets.SOURCES if name not in missing], missing)


def evaluate(args: Namespace) -> None:
    ratings = _load(args, args.data)
    measures = {label: method for name in args.measures or [] for label, method in _named(name).items()}
    workers = {"threads": args.threads, "client": args.scheduler}
    if args.fair:
        if args.test or args.k:
            raise InputError("--fair cross-validates and tunes K itself, so it takes neither --test nor --k.")
        found = compare(ratings, measures, args.folds, args.seed, **workers)
        print(found.advice(), file=sys.stderr if args.csv == "-" else sys.stdout)
        return _output(args, found.table(args.view), found.scores)
    test = None
    if args.test:
        args.reading.setdefault("scale", ratings.scale)
        test = _load(args, args.test)
    ks = sorted(set(args.k or [50]))
    measures = measures or PAPER | {"User mean": "user_mean", "Biases": "biases"}
    result = evaluation.evaluate(ratings, measures, ks, args.folds, args.seed, test=test, **workers)
    for label, c in result.c_used().groupby("measure")["c"]:
        print(f"  c of {label} in each fold: {', '.join(f'{value:.2f}' for value in c)}", file=sys.stderr)
    table = pd.concat(result.table(k, args.view).assign(k=k) for k in ks)
    if table["mae"].isna().all():
        print(f"The view {args.view} is empty: no test rating belongs to it.", file=sys.stderr)
    _output(args, table[["measure", "k", *table.columns[1:-1]]], result.summary())


def recommend(args: Namespace) -> None:
    (method,) = _named(args.measure).values()
    model = evaluation.as_model(method, args.threads)
    if isinstance(model, KNN):
        model.set_params(k=args.k, by=args.by)
    table = model.fit(_load(args, args.data)).recommend(args.user, args.n, rank_by=args.rank_by)
    _output(args, table, table)


def init(args: Namespace) -> None:
    sources = [*paths.NOTEBOOKS.glob("*.*"), paths.DATA / "README.md"]
    copies = {source: args.folder / source.relative_to(paths.WORKBOOK) for source in sources if source.is_file()}
    if taken := [copy for copy in copies.values() if copy.exists()]:
        raise InputError(f"{taken[0]} exists, and bsim init overwrites nothing. Choose another folder.")
    for source, copy in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
    print(f"Edit the chapters in {args.folder / 'notebooks'} with JupyterLab. To run them:")
    print(f"bsim report --notebooks {args.folder / 'notebooks'}")


def _write_report(args: Namespace, data: list[str], missing: list[str]) -> None:
    from .report.chapters import find_chapters
    from .report.runner import write_report

    chapters = find_chapters(args.chapters, args.notebooks)
    settings = {name: getattr(args, name) for name in ("reading", "folds", "seed", "scheduler")}
    settings["measures"] = args.measure
    print(write_report(data, args.out, chapters, settings, missing))


def _named(name: str) -> dict[str, evaluation.Method]:
    return dict(from_files([name])) if ":" in name else {name: name}


def _load(args: Namespace, data: str) -> Ratings:
    if args.csv and Path(args.csv).resolve() == Path(data).resolve():
        raise InputError(f"--csv {args.csv} would overwrite the ratings.")
    ratings = datasets.load(data, **args.reading)
    print(ratings, *ratings.notes, sep="\n  ", file=sys.stderr)
    return ratings


def _output(args: Namespace, shown: pd.DataFrame, whole: pd.DataFrame) -> None:
    if args.csv:
        write_csv(whole, sys.stdout if args.csv == "-" else args.csv)
    if args.csv != "-":
        print(shown.to_string(index=False, float_format="{:.4f}".format, na_rep="-") if len(shown) else "Nothing.")
