"""Figures that explain the method, for chapters 1 to 5."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from scipy import stats

from ..pairs import Trace
from .style import colour, finish, panels

LEVELS = np.arange(1.0, 6)
PRIOR = "#b0b7bf"


def vectors(pairs: Mapping[str, tuple[Sequence[float], Sequence[float]]]) -> None:
    axes = panels(1, len(pairs), height=2.3, sharey=True)
    for ax, (title, (u, v)) in zip(axes, pairs.items(), strict=True):
        items = np.arange(1, len(u) + 1)
        ax.plot(items, u, "o-", color="#333333", label="user u")
        ax.plot(items, v, "s--", color="#999999", label="user v")
        ax.set(title=title, xlabel="item", xticks=items, xlim=(0.5, len(u) + 0.5), yticks=LEVELS, ylim=(0.6, 5.4))
    axes[0].set_ylabel("rating")
    finish(axes)


def pair_maps(functions: Mapping[str, Callable[[float, float], float]], limit: float = 1, digits: int = 2) -> None:
    """Each function of two ratings on 1..5, as a heat map."""
    axes = panels(1, len(functions), width=min(3.2 * len(functions), 9.5), height=2.9)
    for ax, (title, function) in zip(axes, functions.items(), strict=True):
        values = np.array([[function(a, b) for b in LEVELS] for a in LEVELS]).round(digits) + 0.0
        table = pd.DataFrame(values, LEVELS.astype(int), LEVELS.astype(int))
        sns.heatmap(table, vmin=-limit, vmax=limit, cmap="RdBu", annot=True, fmt=f".{digits}f", cbar=False, ax=ax)
        ax.set(title=title, xlabel="v's rating", ylabel="u's rating")
    finish()


def dirichlet(alphas: Mapping[str, np.ndarray]) -> None:
    """The density of each share x_i: a Dirichlet's marginal is a beta."""
    axes, x = panels(1, len(alphas), height=2.5, sharey=True), np.linspace(0, 0.8, 300)
    for ax, (title, alpha) in zip(axes, alphas.items(), strict=True):
        for distance, (own, shade) in enumerate(zip(alpha, sns.color_palette("crest", len(alpha)), strict=True)):
            ax.plot(x, stats.beta.pdf(x, own, alpha.sum() - own), color=shade, label=f"distance {distance}")
        ax.set(title=title, xlabel="share of rating pairs")
    axes[0].set_ylabel("density")
    finish(axes)


def draw_posterior(ax: Any, trace: Trace) -> None:
    table = trace.distances
    step = table["distance"][1]
    ax.bar(table["distance"] - 0.2 * step, table["prior"], 0.4 * step, color=PRIOR, label="prior")
    ax.bar(table["distance"] + 0.2 * step, table["posterior"], 0.4 * step, color=colour("BS"), label="posterior")
    ax.set(xlabel="rating distance", ylabel="probability", xticks=table["distance"])


def posteriors(traces: Mapping[str, Trace]) -> None:
    axes = panels(1, len(traces), width=min(3 * len(traces) + 2.5, 9), height=2.6, sharey=True)
    for ax, (title, trace) in zip(axes, traces.items(), strict=True):
        draw_posterior(ax, trace)
        ax.set_title(f"{title}: BS = {trace.similarity:.3f}")
        ax.label_outer()
    finish(axes)


def trends(table: pd.DataFrame) -> None:
    axes = panels(1, 2)
    for ax, column in zip(axes, ["mean", "sd"], strict=True):
        for measure, rows in table.groupby("measure", sort=False):
            ax.plot(rows["length"], rows[column], color=colour(measure), label=measure)
        ax.set(xlabel="length of the vectors", ylabel=column, xscale="log", ylim=(0, None))
        ax.xaxis.set_major_formatter("{x:g}")
    finish(axes)
