"""Tables for a manuscript."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from ..core.checks import check_choice, check_count, check_flag
from ..core.errors import InputError, printable
from ..evaluation.comparison import Comparison
from ..evaluation.list_comparison import ListComparison
from ..evaluation.list_metrics import METRICS as LIST_METRICS

HIGHER_IS_BETTER = {*LIST_METRICS, "coverage", "catalogue"}
ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a row's end, [ and * would be read as its options
    "]": "{]}",
    "*": "{*}",
    "\n": " ",
}


def paper_table(
    comparisons: Mapping[str, Comparison | ListComparison],
    metrics: Sequence[str] | None = None,
    view: str = "all",
) -> pd.DataFrame:
    """Put several comparisons into one table, which `to_latex` takes.

    Parameters
    ----------
    comparisons : {data set: Comparison or ListComparison}
        They need not have the same rows.
    metrics : list of str, optional
        By default MAE and RMSE for ratings, and NDCG and recall for lists.
    view : str
        As for their `table`.

    Returns
    -------
    pandas.DataFrame
        A row for each model, and a column for each (data set, metric). Its `attrs` hold each
        score's "spread", the half width of its 95% interval over users, and "marked": whether it
        is significantly worse than its column's best, after Holm's correction.
    """
    kinds = Comparison, ListComparison
    if not isinstance(comparisons, Mapping) or not comparisons:
        raise InputError("paper_table takes {data set: comparison}.")
    scores = {}
    spread = {}
    marked = {}
    for name, comparison in comparisons.items():
        if not isinstance(comparison, kinds):
            raise InputError(f"{name} must be the result of compare or of compare_top_n.")
        is_of_lists = isinstance(comparison, ListComparison)
        usual = ["ndcg", "recall"] if is_of_lists else ["mae", "rmse"]
        for metric in usual if metrics is None else metrics:
            check_choice("metric", metric, LIST_METRICS if is_of_lists else usual)
            column = name, metric.upper()
            scores[column] = comparison.table(view).set_index("measure")[metric]
            spread[column] = comparison.spread(view, metric)
            best = scores[column].sort_values(ascending=not is_of_lists, kind="stable").index[0]
            verdicts = comparison.against(best, view, metric).set_index("other")["verdict"]
            marked[column] = verdicts == "better"
    table = pd.concat(scores, axis=1, sort=False)
    table.attrs = {"spread": _cells(spread), "marked": _cells(marked)}
    return table


def to_latex(
    table: pd.DataFrame,
    marked: pd.DataFrame | None = None,
    *,
    higher: Iterable = (),
    digits: int = 4,
    maths: bool = False,
) -> str:
    """Write a booktabs table, with each column's best in bold.

    Parameters
    ----------
    table : pandas.DataFrame
        One from `paper_table` brings its own marks, and a spread for each score.
    marked : pandas.DataFrame of bool, optional
        The cells that get a star, such as those significantly worse than the best.
    higher : list of columns
        Those whose best is the highest. Metrics of lists, and coverage, are known by name.
    digits : int
    maths : bool
        Let text between two dollar signs through as maths. Otherwise all text stays text.
    """
    check_count("digits", digits, 0)
    check_flag("maths", maths)
    stars = table.attrs.get("marked", {}) if marked is None else _cells(dict(marked.items()))
    spread = table.attrs.get("spread", {})
    higher = list(higher)

    def escaped(text: object) -> str:
        return _escaped(text, maths)

    def column_of(name: Any, values: pd.Series) -> list[str]:
        if not pd.api.types.is_numeric_dtype(values) or pd.api.types.is_bool_dtype(values):
            return ["--" if pd.isna(value) else escaped(value) for value in values]
        metric = name[-1] if isinstance(name, tuple) else name
        wants_more = name in higher or metric in higher or str(metric).lower() in HIGHER_IS_BETTER
        best = values.max() if wants_more else values.min()
        return [
            _number(value, best, spread.get((row, name)), stars.get((row, name)), digits)
            for row, value in values.items()
        ]

    cells = pd.DataFrame(dict(enumerate(column_of(*column) for column in table.items())))
    cells.index = table.index.set_names([None] * table.index.nlevels)
    cells.columns = table.columns.set_names([None] * table.columns.nlevels)
    style = cells.style.format_index(escaped).format_index(escaped, axis="columns")
    sides = ["r" if pd.api.types.is_numeric_dtype(kind) else "l" for kind in table.dtypes]
    column_format = "l" * table.index.nlevels + "".join(sides)
    options = {"multicol_align": "c", "multirow_align": "naive"}
    return style.to_latex(column_format=column_format, hrules=True, **options)


def _cells(columns: Mapping[Any, pd.Series]) -> dict[tuple[Any, Any], Any]:
    """Return {(row, column): value}, without the missing values."""
    return {
        (row, name): value
        for name, cells in columns.items()
        for row, value in cells.dropna().items()
    }


def _number(value: Any, best: Any, spread: float | None, is_marked: object, digits: int) -> str:
    if pd.isna(value):
        return "--"
    text = f"{value:z.{digits}f}" if isinstance(value, float) else str(value)
    if value == best:
        text = rf"\textbf{{{text}}}"
    if spread is not None:
        text += rf"\,{{\scriptsize$\pm${spread:.{digits}f}}}"
    return text + r"\rlap{*}" if is_marked else text


def _escaped(value: object, maths: bool) -> str:
    text = printable(value)
    parts = re.split(r"(\$[^$]+\$)", text) if maths else [text]
    parts[::2] = [part.translate(str.maketrans(ESCAPES)) for part in parts[::2]]
    return "".join(parts)
