"""The command line. A command's code loads only when it runs, so that --help answers at once."""

import atexit
import gc
import io
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence

from ..core.errors import ChapterError, InputError, printable
from .parser import parse


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The exit code is 2 for bad input, and 1 for a chapter that failed."""
    if argv is None:
        # The process is ours. Collecting garbage while importing and at exit would cost a fifth
        # of a short run.
        gc.set_threshold(500_000)
        atexit.register(gc.freeze)
    args = parse(sys.argv[1:] if argv is None else argv)
    _prepare_stdout(args)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _complain(f"warning: {message}")
            _run(args)
    except BrokenPipeError:  # piped into head
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, ChapterError, OSError) as error:
        _complain(error)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        _complain("interrupted")
        return 130
    return 0


def _run(args: Namespace) -> None:
    if args.command in ("evaluate", "recommend"):
        from .tables import evaluate, recommend

        {"evaluate": evaluate, "recommend": recommend}[args.command](args)
    else:
        from .books import init, report, study

        {"report": report, "study": study, "init": init}[args.command](args)


def _prepare_stdout(args: Namespace) -> None:
    """Write redirected CSV as UTF-8, and let no title that a terminal lacks stop a table."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        is_csv_file = getattr(args, "csv", None) == "-" and not sys.stdout.isatty()
        sys.stdout.reconfigure(encoding="utf-8" if is_csv_file else None, errors="backslashreplace")


def _complain(message: object) -> None:
    print(f"bsim: {printable(message)}", file=sys.stderr)
