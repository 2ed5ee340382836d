"""Sentences and tables for notebooks. Whatever is passed stays text, so ids and titles cannot become markup."""

import html
from collections.abc import Iterable
from typing import Any

import pandas as pd
from IPython.display import display

PLAIN = "mathjax_ignore tex2jax_ignore"  # or JupyterLab would typeset a title between two dollar signs


def say(text: str) -> None:
    _display(text, f'<p class="{PLAIN}">{html.escape(text)}</p>')


def finding(text: str, code: str = "", *, headline: bool = False) -> None:
    """What a chapter found. The index repeats it under the chapter, or with `headline` at the top."""
    block = f"<pre>{html.escape(code)}</pre>" if code else ""
    markup = f'<div class="finding {PLAIN}"><p><b>Finding.</b> {html.escape(text)}</p>{block}</div>'
    _display(f"{text}\n{code}".strip(), markup, bsim={"finding": text, "code": code, "headline": headline})


def show(table: pd.DataFrame, digits: int = 4, *, index: bool = False) -> None:
    """Every row and column, rounded, so that the notebook tests see the whole of it."""
    if table.empty:
        return say("The table is empty.")

    def text(value: Any) -> str:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return "–"
        return f"{round(value, digits) + 0.0:.{digits}f}" if isinstance(value, float) else str(value)

    table = table.reset_index() if index else table
    cells = [[text(value) for value in row] for row in table.astype(object).to_numpy()]
    align = ["right" if pd.api.types.is_numeric_dtype(kind) else "left" for kind in table.dtypes]

    def line(tag: str, row: Iterable[Any]) -> str:
        escaped = (html.escape(str(cell)).replace("\n", "<br>") for cell in row)
        return "".join(
            f'<{tag} style="text-align:{side}">{cell}</{tag}>' for side, cell in zip(align, escaped, strict=True)
        )

    body = "".join(f"<tr>{line('td', row)}</tr>\n" for row in cells)
    plain = "\n".join(" | ".join(map(str, row)) for row in [table.columns, *cells])
    _display(
        plain, f'<table class="{PLAIN}"><thead><tr>{line("th", table)}</tr></thead><tbody>\n{body}</tbody></table>'
    )


def listed(names: Iterable[Any], none: str = "none") -> str:
    """'a, b and c'."""
    *first, last = [str(name) for name in names] or [none]
    return f"{', '.join(first)} and {last}" if first else last


def _display(text: str, markup: str, **metadata: Any) -> None:
    display({"text/plain": text, "text/html": markup}, metadata=metadata, raw=True)
