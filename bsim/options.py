"""The options of `read_ratings`, which the command line and the notebooks share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from .errors import InputError, check_choice, check_flag, check_number

MAX_BYTES = 4 * 2**30  # unpacked
MAX_RATINGS = 250_000_000
MAX_IDS = 16_000_000  # users, and items: the kernel keeps a position in 24 bits
COLUMNS = ("user", "item", "rating", "timestamp", "title")
TEXTS = ("sep", "quote", "date_format", "encoding", "sheet", "member")
CHOICES = {"bad_rows": ["stop", "skip"], "decimal": [".", ","], "spaces": ["trim", "keep"]}


def _option(meaning: str) -> Any:
    return field(default=None, metadata={"help": meaning})


@dataclass(frozen=True)
class Options:
    user: str | int | None = _option("the column of users: its name, or its position from 0")
    item: str | int | None = _option("the column of items")
    rating: str | int | None = _option("the column of ratings")
    timestamp: str | int | None = _option("the column of times")
    title: str | int | None = _option("the column of item titles")
    scale: Sequence[float] | None = _option("low,high or low,high,step; inferred if not given")
    levels: int | None = _option("round the ratings to this many equal levels")
    unrated: float | None = _option("a value that means 'not rated', such as 0")
    bad_rows: str | None = _option("'skip' leaves out broken rows, and counts them")
    spaces: str | None = _option("'keep' treats the spaces around an id as part of it")
    sep: str | None = _option("the delimiter; detected if not given")
    quote: str | None = _option("the quote character, or 'none'")
    decimal: str | None = _option("',' where 1,250 means one and a quarter")
    date_format: str | None = _option("the form of dates, such as %d/%m/%Y")
    encoding: str | None = _option("the text encoding, if not UTF-8, UTF-16 or Windows-1252")
    sheet: str | None = _option("the sheet of a workbook")
    member: str | None = _option("the file inside a zip archive")
    titles: Any = _option("a second file, of items and their titles")
    wide: bool | None = _option("the table has a row for each user and a column for each item")

    @classmethod
    def checked(cls, options: dict[str, Any]) -> "Options":
        for name in options:
            check_choice("reading option", name, [option.name for option in fields(cls)])
        for name, known in CHOICES.items():
            check_choice(name, known[0] if options.get(name) is None else options[name], known)
        for name, value in options.items():
            if name in TEXTS and not isinstance(value, str | None):
                raise InputError(f"{name} must be text, not {value!r}.")
        check_flag("wide", False if options.get("wide") is None else options["wide"])
        if options.get("unrated") is not None:
            check_number("unrated", options["unrated"])
        if options.get("wide") and (named := [role for role in COLUMNS if options.get(role) is not None]):
            raise InputError(f"A wide table has no column of {named[0]}s, so it takes no {hint(named[0])}.")
        if (form := options.get("date_format")) and "%" in re.sub("%[aAbBcdfGHIjmMpSuUVwWxXyYzZ%]", "", form):
            raise InputError(f"date_format {form!r} has a code that dates do not use. An example: %d/%m/%Y.")
        if options.get("quote") not in (None, "none") and len(options["quote"]) != 1:
            raise InputError(f"quote must be one character or 'none', not {options['quote']!r}.")
        return cls(**options)


def flag(option: str) -> str:
    return "--" + option.replace("_", "-") + ("-column" if option in COLUMNS else "")


def hint(option: str, value: object = ...) -> str:
    """An option as Python and the command line spell it."""
    if value is ...:
        return f"{option}= ({flag(option)})"
    return f"{option}={value!r} ({flag(option)}{'' if value is True else f' {value}'})"
