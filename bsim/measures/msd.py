"""Measures made from the mean squared difference."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..core.checks import check_choice
from ..engine.layout import Layout
from ..engine.records import CoRating, Terms, Tile, as_record
from ..engine.sum_search import Plan
from .base import Measure

N, SQUARED_STEPS = range(2)  # the sums


@dataclass(frozen=True, repr=False)
class MSD(Measure):
    """A similarity from d, the mean of (a - b)^2 over the n co-ratings.

    Parameters
    ----------
    form : {"inverse", "bounded", "jaccard"}
        "inverse" is the authors' 1 / d, and 1 at d = 0, which ranks identical users below nearly
        identical ones. "bounded" is 1 / (1 + d). "jaccard" is the share of their items that both
        rated, times 1 - d / range^2 (Bobadilla, Serradilla and Bernal 2010).
    """

    form: str = "inverse"

    def __post_init__(self) -> None:
        check_choice("form", self.form, ["inverse", "bounded", "jaccard"])

    def walk_key(self) -> Hashable:
        """Share one walk among all forms."""
        return MSD

    def _plan(self, layout: Layout, group: Sequence[Self]) -> Plan:
        forms = [measure.form for measure in group]
        step = layout.scale.step
        most_steps = len(layout.scale) - 1
        settings = [
            _Settings(form == "bounded", form == "jaccard", step, most_steps) for form in forms
        ]
        return Plan(
            terms=_terms,
            finish=_finish,
            sums=2,
            settings=settings,
            needs_others_rated="jaccard" in forms,
        )


class _Settings(NamedTuple):
    is_bounded: float
    is_jaccard: float
    step: float
    most_steps: float


def _terms(pair: CoRating, _: np.ndarray, out: Terms) -> None:
    out.constant[N] = 1.0
    out.constant[SQUARED_STEPS] = pair.steps**2


def _finish(tile: Tile, out: np.ndarray) -> None:
    settings = as_record(_Settings, tile.settings)
    n = tile.sums[N]
    squared_steps = tile.sums[SQUARED_STEPS]
    if settings.is_jaccard:
        for pair in range(len(out)):
            jaccard = n[pair] / (tile.rated + tile.others_rated[pair] - n[pair])
            out[pair] = jaccard * (1 - squared_steps[pair] / (n[pair] * settings.most_steps**2))
    else:
        offset = 1.0 if settings.is_bounded else 0.0
        for pair in range(len(out)):
            d = settings.step**2 * squared_steps[pair] / n[pair]
            out[pair] = 1.0 if d == 0 else 1 / (offset + d)
