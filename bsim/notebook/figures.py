"""One look for every figure, one colour for each measure, and the figures that several chapters draw."""

import os
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from ..errors import printable

COLOURS = {
    "BS": "#d62728", "PCC": "#1f77b4", "COS": "#2ca02c", "MSD": "#9467bd", "iufCOS": "#7a9a01", "caPCC": "#17becf",
    "PIP": "#ff7f0e", "SM": "#8c564b", "Bounded MSD": "#b08fd0", "Jaccard MSD": "#5b2c83", "Centred COS": "#0b5d1e",
    "Weighted PCC": "#6b8fd6", "Shrunk PCC": "#0a3161", "Baseline PCC": "#008080", "Posterior": "#c51b8a",
    "User mean": "#7f7f7f", "Biases": "#222222", "Most popular": "#555555", "Blend": "#b8860b", "BestComb": "#000000",
    "Consistency": "#e377c2", "Singularity": "#bcbd22", "Semantics": "#3b5b6b",
    "No chance correlation": "#1f77b4", "No system bias": "#637939",
}  # fmt: skip
# Each line of a panel has its own, so that it shows in grey and where two coincide.
MARKERS, DASHES = "os^DvxP+*<>", ["-", "--", ":", "-."]


def colour(label: str) -> Any:
    return COLOURS.get(label) or sns.color_palette("husl", 12)[zlib.crc32(str(label).encode()) % 12]


def panels(rows: int = 1, columns: int = 1, width: float = 8, height: float = 3, **options: Any) -> np.ndarray:
    """A figure's axes as a flat array; `height` is that of one row."""
    # parse_math: a label between dollar signs is someone's text. Publishers refuse the default PDF fonts.
    # titley spares each drawing a search for room above the axes.
    own = {"text.parse_math": False, "pdf.fonttype": 42, "axes.titley": 1.0}
    sns.set_theme("notebook", "whitegrid", font="DejaVu Sans", font_scale=0.85, rc=own)
    size: dict[str, Any] = {"figsize": (width, height * rows), "dpi": 90, "layout": "constrained", "squeeze": False}
    return plt.subplots(rows, columns, **size, **options)[1].ravel()


def finish(axes: np.ndarray | None = None, save: str | os.PathLike | None = None) -> None:
    """Show the figure, with one legend for these axes above it. save: a file for it, such as curves.pdf or .svg."""
    entries: dict[str, Any] = {}
    for ax in [] if axes is None else axes:
        entries |= {line.get_label(): line for line in [*ax.lines, *ax.containers, *ax.collections]}
    if entries := {label: line for label, line in entries.items() if not label.startswith("_")}:
        across = int(9 * plt.gcf().get_figwidth() / (max(map(len, entries)) + 6)) or 1
        plt.gcf().legend(
            entries.values(), entries, loc="outside upper left", frameon=False, ncols=across, handlelength=3
        )
    if save:
        plt.savefig(save)
    plt.show()


def line(ax: Any, values: pd.Series, label: str, **style: Any) -> None:
    at = sum(not each.get_label().startswith("_") for each in ax.lines)
    look = {"color": colour(label), "lw": 2.2 if label == "BS" else 1.3, "ls": DASHES[at % len(DASHES)]}
    look |= {
        "marker": MARKERS[at % len(MARKERS)],
        "mfc": "none",
        "ms": 5,
        "markevery": (at % 2, 2) if len(values) > 6 else 1,
    }
    ax.plot(values.index, values.to_numpy(), label=printable(label), **look | style)


def interval(ax: Any, row: Any, place: float, shade: Any) -> None:
    """A row of paired differences. A filled mark is significant."""
    ax.plot([row.low, row.high], [place, place], color=shade, lw=2)
    ax.plot(row.difference, place, "o", color=shade, mfc=shade if row.significant else "white", ms=5.5)


def by_k(summary: pd.DataFrame, view: str = "all", metric: str = "mae", scored: str = "covered") -> pd.DataFrame:
    """A row for each K and a column for each measure; by default as the paper scores."""
    rows = summary[(summary["view"] == view) & (summary["scored"] == scored)]
    return rows.pivot(index="k", columns="measure", values=metric)[rows["measure"].unique()]


def curves(summary: pd.DataFrame, measures: Sequence[str] | None = None, view: str = "all", save: Any = None) -> None:
    """MAE and RMSE against K: as the paper scores on the left, on all ratings on the right."""
    axes = panels(2, 2, height=2.6, sharex=True)
    for ax, (metric, scored) in zip(axes, [(m, s) for m in ("mae", "rmse") for s in ("covered", "all")], strict=True):
        table = by_k(summary, view, metric, scored)
        for measure in measures or table:
            line(ax, table[measure], measure)
        whose = "all users" if view == "all" else view.replace("_", " ")
        ax.set(title=f"{whose}, {scored} ratings", ylabel=metric.upper(), xlabel="K" * (metric == "rmse"))
    finish(axes, save)


def forest(differences: Mapping[str, pd.DataFrame], label: str, save: Any = None) -> None:
    """A panel for each table of paired differences."""
    order = next(iter(differences.values()))["other"].tolist()
    axes = panels(1, len(differences), height=0.24 * len(order) + 1.1, sharey=True)
    for ax, (title, table) in zip(axes, differences.items(), strict=True):
        for row in table.itertuples():
            interval(ax, row, order.index(row.other), colour(row.other))
        ax.axvline(0, color="#444444", lw=1)
        ax.locator_params("x", nbins=5)
        ax.set(title=title, xlabel=label, yticks=range(len(order)), yticklabels=order, ylim=(len(order) - 0.5, -0.5))
    finish(save=save)
