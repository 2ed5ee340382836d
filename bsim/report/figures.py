"""Figures of results, for chapters 6 to 17."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns

from ..study.ledger import SHORT
from ..study.paper import by_k
from .style import VIEW_TITLES, colour, finish, panels

SCORED_TITLES = {"covered": "covered ratings", "all": "all ratings"}


def profiles(table: pd.DataFrame) -> None:
    (ax,) = panels(width=6, height=2.3)
    ax.bar(table["ratings"], 100 * table["users"] / table["users"].sum(), color="#607d8b")
    ax.set(xlabel="ratings by one user", ylabel="% of users")
    finish()


def curves(summary: pd.DataFrame, measures: Sequence[str] | None = None, view: str = "all") -> None:
    """MAE and RMSE against K: as the paper scores on the left, on all ratings on the right."""
    axes = panels(2, 2, height=2.6, sharex=True)
    for ax, (metric, scored) in zip(axes, [(m, s) for m in ("mae", "rmse") for s in SCORED_TITLES], strict=True):
        table = by_k(summary, view, metric, scored)
        for measure in measures or table:
            _line(ax, table[measure], measure, marker=".")
        ax.set(title=f"{VIEW_TITLES[view]}, {SCORED_TITLES[scored]}", ylabel=metric.upper())
        ax.set_xlabel("K" * (metric == "rmse"))
    finish(axes)


def beta_grid(grid: pd.DataFrame, printed: tuple[float, float] | None) -> None:
    axes = panels(1, 2, height=3.6)
    for ax, scored in zip(axes, SCORED_TITLES, strict=True):
        errors = grid[grid["scored"] == scored].set_index(["beta2", "beta1"])["mae"]
        ax.set_title(f"MAE at K = 10, {SCORED_TITLES[scored]}")
        if errors.isna().all():
            continue
        sns.heatmap(errors.unstack(), cmap="mako_r", robust=True, square=True, cbar_kws={"shrink": 0.8}, ax=ax)
        ax.scatter(*(np.array(errors.idxmin()[::-1]) * 10 + 0.5), 110, colour("BS"), marker="*", label="our best")
        if printed:
            ax.scatter(*(np.array(printed) * 10 + 0.5), 190, "none", edgecolors="#ff7f0e", lw=2, label="the paper's")
        ax.invert_yaxis()
        ax.grid(False)
        ax.legend(loc="upper right", frameon=False)
    finish()


def forest(differences: Mapping[str, pd.DataFrame], label: str) -> None:
    """A panel for each table of paired differences. A filled mark is significant after Holm's correction."""
    order = next(iter(differences.values()))["other"].tolist()
    axes = panels(1, len(differences), height=0.24 * len(order) + 1.1, sharey=True)
    for ax, (title, table) in zip(axes, differences.items(), strict=True):
        for row in table.itertuples():
            _interval(ax, row, order.index(row.other), colour(row.other))
        ax.axvline(0, color="#444444", lw=1)
        ax.set(title=title, xlabel=label, yticks=range(len(order)), yticklabels=order, ylim=(len(order) - 0.5, -0.5))
    finish()


def overview(table: pd.DataFrame) -> None:
    groups = table.groupby("against", sort=False)
    axes = panels(1, len(groups), width=10, height=2.9, sharey=True)
    for ax, (title, rows) in zip(axes, groups, strict=True):
        for place, row in enumerate(rows.rename(columns={"best rival": "other"}).itertuples()):
            _interval(ax, row, place, colour(row.other))
            name = ax.annotate(row.other, (row.difference, place), (0, 6), textcoords="offset points", ha="center")
            name.set(size=7, bbox={"color": "white", "pad": 0.5})
        ax.axvline(0, color="#444444", lw=1, zorder=1)
        ax.margins(x=0.25)
        ax.locator_params("x", nbins=4)
        ax.set(
            title=title.replace(", ", ",\n"),
            yticks=range(len(rows)),
            yticklabels=rows["data"],
            ylim=(len(rows) - 0.5, -0.8),
        )
    axes[0].figure.supxlabel(
        "MAE of BS minus that of the best rival in the group; left of the line, BS is better", size=9
    )
    finish()


def published(points: pd.DataFrame) -> None:
    groups = {name: rows for name in SHORT if len(rows := points[points["dataset"] == name])}
    axes = panels(-(-len(groups) // 3), 3, width=10)
    for ax, (dataset, rows) in zip(axes, groups.items(), strict=False):
        for measure, curve in rows.set_index("k").groupby("measure"):
            _line(ax, curve["ours"], measure)
            ax.plot(curve["mae"], "o", mfc="none", ms=4, color=colour(measure))
        ax.set(title=SHORT[dataset], xlabel="K", ylabel="MAE")
    for ax in axes[len(groups) :]:
        ax.set_visible(False)
    finish(axes)


def calibration(table: pd.DataFrame) -> None:
    axes = panels(1, 2, height=3.2)
    axes[0].plot([0, 1], [0, 1], color="#999999", ls=":")
    for ax, column, label in zip(axes, ["held", "width"], ["share of ratings inside", "mean width"], strict=True):
        for name, rows in table.groupby("ratings", sort=False):
            ax.plot(rows["promised"], rows[column], ".-", label=name)
        ax.set(xlabel="promised share", ylabel=label)
    finish(axes)


def bars(table: pd.DataFrame, value: str, by: str) -> None:
    """A panel for each value of `by`, with a bar for each measure."""
    groups = table.groupby(by, sort=False)
    axes = panels(1, len(groups), height=0.24 * table["measure"].nunique() + 1, sharex=True, sharey=True)
    for ax, (title, rows) in zip(axes, groups, strict=True):
        ax.barh(rows["measure"], rows[value], color=[colour(measure) for measure in rows["measure"]])
        ax.set(title=f"{by} = {title}", xlabel=value)
    axes[0].invert_yaxis()
    finish()


def ranks(errors: pd.DataFrame) -> None:
    """Each measure's place (a row of `errors`) in each split (a column)."""
    axes = panels(width=7, height=3.6)
    for measure, places in errors.rank(method="first").iterrows():
        _line(axes[0], places, str(measure), marker="o")
    axes[0].set(ylabel="place by MAE", yticks=range(1, len(errors) + 1), ylim=(len(errors) + 0.5, 0.5))
    finish(axes)


def _line(ax: Any, values: pd.Series, measure: str, **style: Any) -> None:
    emphasis = {"lw": 2.4, "zorder": 3} if measure == "BS" else {"lw": 1.3}
    ax.plot(values.index, values.to_numpy(), color=colour(measure), label=measure, **emphasis, **style)


def _interval(ax: Any, row: Any, place: int, shade: Any) -> None:
    ax.plot([row.low, row.high], [place, place], color=shade, lw=2)
    ax.plot(row.difference, place, "o", color=shade, mfc=shade if row.significant else "white", ms=5.5)
