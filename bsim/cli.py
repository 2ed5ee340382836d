"""The command line's arguments. The commands load later, so that --help answers at once."""

import argparse
import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from . import __version__
from .errors import ChapterError, InputError, printable
from .options import Options, flag

DATA = "a file of ratings, or a data set: sample, filmtrust, ml-100k, ml-1m, epinions, bookcrossing, flixster"


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # the process is ours: collecting garbage during imports and at exit costs a fifth of a short run
        gc.set_threshold(500_000)
        atexit.register(gc.freeze)
    words = list(sys.argv[1:] if argv is None else argv)
    if "--scale" in words[:-1]:  # argparse would take -2,2 for an option
        at = words.index("--scale")
        words[at : at + 2] = [f"--scale={words[at + 1]}"]
    args = _parser().parse_args(words)
    given = {option.name: getattr(args, f"reading_{option.name}", None) for option in fields(Options)}
    args.reading = {name: value for name, value in given.items() if value is not None}
    if isinstance(sys.stdout, io.TextIOWrapper):  # a title that the terminal cannot show must not stop the table
        as_file = getattr(args, "csv", None) == "-" and not sys.stdout.isatty()
        sys.stdout.reconfigure(encoding="utf-8" if as_file else None, errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _complain(f"warning: {message}")
            from . import commands

            getattr(commands, args.command)(args)
    except BrokenPipeError:  # piped into head
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, ChapterError, OSError) as error:
        _complain(error)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        _complain("interrupted")
        return 130
    return 0


def _complain(message: object) -> None:
    print(f"bsim: {printable(message)}", file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("bsim", description="Choose a similarity measure on your ratings, and use it.")
    parser.add_argument("--version", action="version", version=f"bsim {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    report = command("report", "run the workbook and write HTML")
    report.add_argument("data", nargs="*", metavar="DATA", help=f"{DATA} (default: sample)")
    study = command("study", "the report on every data set at hand")
    study.add_argument("--download", action="store_true", help="first fetch those that have a public download")
    for each in report, study:
        each.add_argument("--out", type=_path, default=Path("reports"), metavar="DIR", help="default: reports")
        each.add_argument("--chapters", type=_words, default=[], help="numbers or parts: method,paper,using,beyond")
        each.add_argument("--notebooks", metavar="DIR", help="run the chapters in this folder instead")
        each.add_argument("--measure", action="append", default=[], metavar="FILE.py:NAME", help="add your own")

    evaluate = command("evaluate", "print the comparison table")
    evaluate.add_argument("data", metavar="DATA", help=DATA)
    evaluate.add_argument(
        "--measures", type=_words, help="such as bs,pcc,biases,blend,mine.py:name or all (default: the paper's)"
    )
    evaluate.add_argument("--k", type=_counts, help="neighbours, such as 10,50 (default: 50)")
    evaluate.add_argument("--view", choices=["all", "cold_users", "niche_items"], default="all")
    evaluate.add_argument("--test", metavar="FILE", help="score on this file instead of cross-validating")
    evaluate.add_argument("--fair", action="store_true", help="tune every measure inside the folds, and advise")
    evaluate.add_argument("--predictor", choices=["mean", "residual"], help="for every measure (default: mean)")
    for each in report, study, evaluate:
        each.add_argument("--repeats", type=int, help="seeds for the tuned comparison (default: 1; a study has more)")
        each.add_argument("--folds", type=int, default=5, help="default: 5")
        each.add_argument("--seed", type=int, default=0, help="default: 0")
        each.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")

    recommend = command("recommend", "print a user's top items")
    recommend.add_argument("data", metavar="DATA", help=DATA)
    recommend.add_argument("--user", metavar="ID", help="default: every user")
    recommend.add_argument("--profile", metavar="FILE", help="one person's exported list, in place of --user")
    recommend.add_argument("--profile-scale", type=_numbers, metavar="LOW,HIGH", help="its scale, if not the data's")
    recommend.add_argument("-n", "--n", type=int, default=10, help="items for each user (default: 10)")
    knn = recommend.add_argument_group("ranking with a rating predictor, in place of bsim.Recommender")
    knn.add_argument("--measure", help="a measure, blend, biases or FILE.py:NAME (default: bs)")
    knn.add_argument("--k", type=int, help="neighbours (default: 30)")
    knn.add_argument("--by", choices=["user", "item"], help="default: user")
    knn.add_argument("--rank-by", choices=["rating", "votes"], help="default: rating")
    for each in evaluate, recommend:
        each.add_argument("--csv", nargs="?", const="-", metavar="FILE", help="write CSV, to the screen without FILE")
        each.add_argument("--threads", type=int, help="default: every core")

    for each in report, evaluate, recommend:
        group = each.add_argument_group("reading a file")
        for option in fields(Options):
            kind: Any = {"scale": _numbers, "levels": int, "unrated": float}.get(option.name, str)
            meaning = option.metadata["help"].replace("%", "%%")
            how: Any = (
                {"action": "store_true", "default": None} if option.name == "wide" else {"type": kind, "metavar": "X"}
            )
            group.add_argument(flag(option.name), dest=f"reading_{option.name}", help=meaning, **how)

    command("init", "copy the workbook into a folder, for editing").add_argument("folder", type=_path, metavar="DIR")
    return parser


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


def _counts(text: str) -> list[int]:
    return [int(word) for word in _words(text)]


def _numbers(text: str) -> list[float]:
    return [float(word) for word in _words(text)]


_counts.__name__, _numbers.__name__ = ("list of whole numbers", "list of numbers")  # argparse's messages use these
