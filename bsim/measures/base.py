"""What every measure is: checked settings that can set up a search."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..core.settings import Settings
from ..engine.compiling import pasted
from ..engine.layout import Layout
from ..engine.search import Search
from ..engine.sum_search import Plan, SumSearch

NOISE = 1e-12  # a similarity this close to 0 is 0 but for rounding, and must not make a neighbour


@dataclass(frozen=True, repr=False)
class Measure(Settings):
    """A similarity measure. Calling it gives the same one with other settings."""

    def __call__(self, **settings: Any) -> Self:
        """Return this measure with some `settings` changed."""
        return replace(self, **settings)

    @property
    def settings(self) -> dict[str, Any]:
        """The measure's settings, by name."""
        return self._settings()

    def walk_key(self) -> Hashable:
        """Return what this measure's walk depends on. Measures with equal keys share one."""
        return self

    def search(self, layout: Layout, group: Sequence[Self]) -> Search:
        """Fit a `group` of measures that share this one's walk to the ratings of a `layout`."""
        return SumSearch(layout, self._plan(layout, group))

    def _plan(self, layout: Layout, group: Sequence[Self]) -> Plan:
        raise NotImplementedError


@pasted
def without_noise(similarity: float) -> float:
    """Return 0 for a similarity that is only rounding noise."""
    return 0.0 if abs(similarity) < NOISE else similarity


def no_settings(group: Sequence[Measure]) -> np.ndarray:
    """Return the settings of measures whose `finish` has none."""
    return np.empty((len(group), 0))
