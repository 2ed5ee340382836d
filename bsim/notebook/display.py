"""Sentences and tables for notebooks. Whatever is passed stays text, so ids and titles cannot become markup."""

import html
from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd
from IPython.display import display

from ..errors import printable

PLAIN = "mathjax_ignore tex2jax_ignore"  # or JupyterLab would typeset a title between two dollar signs


class Link(NamedTuple):
    """A table's cell that leads somewhere."""

    text: str
    target: str

    def __str__(self) -> str:
        return self.text


def say(text: str) -> None:
    _display(text, f'<p class="{PLAIN}">{_escaped(text)}</p>')


def finding(text: str, code: str = "", *, headline: bool = False) -> None:
    """What a chapter found. The index repeats it under the chapter, or with `headline` at the top."""
    block = f"<pre>{html.escape(printable(code))}</pre>" if code else ""
    markup = f'<div class="finding {PLAIN}"><p><b>Finding.</b> {_escaped(text)}</p>{block}</div>'
    _display(f"{text}\n{code}".strip(), markup, bsim={"finding": text, "code": code, "headline": headline})


def show(table: pd.DataFrame, digits: int = 4, *, index: bool = False, cards: bool = False) -> None:
    """Every row and column, rounded. With `cards`, a report stacks each row on a narrow screen and on paper."""
    if table.empty:
        return say("The table is empty.")

    def text(value: Any) -> Any:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return "–"
        return f"{value:z.{digits}f}" if isinstance(value, float) else value

    def line(tag: str, row: Iterable[Any]) -> str:
        cells = zip(attributes, map(_escaped, row), strict=True)
        return f"<tr>{''.join(f'<{tag} {own}>{cell}</{tag}>' for own, cell in cells)}</tr>\n"

    table = table.reset_index() if index else table
    rows = [[text(value) for value in row] for row in table.astype(object).to_numpy()]
    attributes = [
        f'style="text-align:{"right" if pd.api.types.is_numeric_dtype(kind) else "left"}"'
        + f' title="{_escaped(name)}"' * cards
        for name, kind in table.dtypes.items()
    ]
    body = f"<thead>{line('th', table)}</thead><tbody>\n{''.join(line('td', row) for row in rows)}</tbody>"
    plain = "\n".join(" | ".join(map(str, row)) for row in [table.columns, *rows])
    _display(plain, f'<table class="{PLAIN}{" cards" * cards}">{body}</table>')


def to_latex(table: pd.DataFrame, marked: pd.DataFrame | None = None, *, higher: Iterable = (), digits: int = 4) -> str:
    """A booktabs table with each column's best in bold: the lowest, or in the columns `higher` the highest.

    marked: True for each cell that gets a star, such as those significantly worse than the best.
    """
    numbers = table.select_dtypes("number").columns
    table = table.rename_axis([None] * table.index.nlevels).rename_axis(columns=None)  # pandas would not escape these
    style = table.style.format(precision=digits, na_rep="--", escape="latex")
    style.format_index(escape="latex").format_index(escape="latex", axis="columns")
    style.highlight_min(numbers.difference(list(higher)), props="textbf:--rwrap")
    style.highlight_max(numbers.intersection(list(higher)), props="textbf:--rwrap")
    for (row, column), star in {} if marked is None else marked.stack().items():
        if pd.notna(star) and star and row in table.index:
            style.format(f"{{:.{digits}f}}\\rlap{{{{*}}}}", subset=([row], [column]), na_rep="--")
    return style.to_latex(hrules=True)


def listed(names: Iterable[Any], none: str = "none") -> str:
    """'a, b and c'."""
    *first, last = [str(name) for name in names] or [none]
    return f"{', '.join(first)} and {last}" if first else last


def _escaped(value: Any) -> str:
    text = html.escape(printable(value)).replace("\n", "<br>")
    return f'<a href="{html.escape(value.target)}">{text}</a>' if isinstance(value, Link) else text


def _display(text: str, markup: str, **metadata: Any) -> None:
    display({"text/plain": printable(text), "text/html": markup}, metadata=metadata, raw=True)
