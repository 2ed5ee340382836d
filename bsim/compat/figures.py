"""`bsim.report.figures`, `sketches` and `sliders` as a copied workbook of release 0.1.0 calls them."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from scipy import stats

from ..notebook import curves, definitions, finish, forest, panels
from ..paths import NOTEBOOKS

__all__ = ["curves", "forest"]


def _each(parts: Any, draw: Callable[[Any, Any], Any]) -> None:
    """A panel for each (title, part)."""
    parts = list(parts)
    for ax, (title, part) in zip(panels(1, len(parts), width=2.5 * len(parts) + 2.5), parts, strict=True):
        draw(part, ax)
        ax.set_title(title)
    finish()


def vectors(pairs: Mapping[str, Any]) -> None:
    _each(pairs.items(), lambda uv, ax: pd.DataFrame(uv, ["u", "v"]).T.plot(marker="o", ylim=(0.6, 5.4), ax=ax))


def pair_maps(functions: Mapping[str, Any], limit: float = 1, digits: int = 2) -> None:
    definitions(2, NOTEBOOKS).draw(functions, limit, digits)


def dirichlet(alphas: Mapping[str, np.ndarray]) -> None:
    x = np.linspace(0, 0.8, 300)
    densities = {title: pd.DataFrame(stats.beta.pdf(x[:, None], a, a.sum() - a), x) for title, a in alphas.items()}
    _each(densities.items(), lambda table, ax: table.add_prefix("distance ").plot(xlabel="share of pairs", ax=ax))


def posteriors(traces: Mapping[str, Any]) -> None:
    tables = [(f"{title}: BS = {trace.similarity:.3f}", trace.distances) for title, trace in traces.items()]
    _each(tables, lambda table, ax: table.plot.bar("distance", ["prior", "posterior"], rot=0, ax=ax))


def explore(u: list[int], v: list[int]) -> None:
    from ipywidgets import interact

    ratings = {f"{name}{at}": rating for name, own in {"u": u, "v": v}.items() for at, rating in enumerate(own, 1)}
    draw = definitions(2, NOTEBOOKS).draw_posterior

    def redraw(c: float = 0.0, **now: int) -> None:
        draw(list(now.values())[: len(u)], list(now.values())[len(u) :], c)

    draw(u, v)
    sliders = interact(redraw, c=(0.0, 3.0), **dict.fromkeys(ratings, (1, 5))).widget.children
    for slider, rating in zip(sliders[1:], ratings.values(), strict=False):
        slider.value = rating


def trends(table: pd.DataFrame) -> None:
    wide = table.pivot(index="length", columns="measure")
    _each([(name, wide[name]) for name in ("mean", "sd")], lambda own, ax: own.plot(logx=True, ax=ax))


def profiles(table: pd.DataFrame) -> None:
    _each([("users", table)], lambda own, ax: own.plot.bar("ratings", "users", legend=False, ax=ax))


def beta_grid(grid: pd.DataFrame, printed: tuple[float, float] | None) -> None:
    definitions(7, NOTEBOOKS).draw_grid(grid, printed or (1, 0))


def overview(table: pd.DataFrame) -> None:
    definitions(11, NOTEBOOKS).draw_overview(table)


def published(points: pd.DataFrame) -> None:
    definitions(10, NOTEBOOKS).draw(points)


def calibration(table: pd.DataFrame) -> None:
    wide = table.pivot(index="promised", columns="ratings")
    _each([(name, wide[name]) for name in ("held", "width")], lambda own, ax: own.plot(marker=".", ax=ax))


def bars(table: pd.DataFrame, value: str, by: str) -> None:
    _each([(value, table)], lambda own, ax: sns.barplot(own, x=value, y="measure", hue=by, ax=ax))


def ranks(errors: pd.DataFrame) -> None:
    _each([("place by MAE", errors.rank(method="first").T)], lambda own, ax: own.plot(ylim=(len(errors) + 1, 0), ax=ax))
