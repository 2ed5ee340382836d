"""`Events`: who has what, without ratings."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .errors import InputError
from .ratings import Ratings
from .scale import Scale

# Every pair stands on this scale's upper level, and so counts as liked.
HAS_IT = Scale(0, 1)


@dataclass(frozen=True, eq=False, repr=False)
class Events(Ratings):
    """Clicks, plays or purchases, as `read_events` returns them: a row for each (user, item).

    It has the counts, splits and ids of `Ratings`. A pair's time is that of its latest event.

    Attributes
    ----------
    weights : dict or None
        The weight of each kind of event, as it was read.
    """

    weights: dict[str, float] | None = None

    def __repr__(self) -> str:
        return (
            f"Events({self.name!r}: {len(self):,} pairs, {self.n_users:,} users, "
            f"{self.n_items:,} items)"
        )

    @property
    def strength(self) -> np.ndarray:
        """Each pair's largest weight, times log2(1 + its total amount) if there are amounts."""
        assert self.matrix.strength is not None
        return self.matrix.strength[self._row_order]

    def to_frame(self) -> pd.DataFrame:
        """Return the columns user, item and strength, and timestamp and title if there are any."""
        frame = super().to_frame().rename(columns={"rating": "strength"})
        return frame.assign(strength=self.strength)


def refuse_events(data: Ratings, what: str) -> None:
    """Refuse events where ratings are needed."""
    if isinstance(data, Events):
        raise InputError(
            f"{what} needs ratings, and {data.name} has events without any. For lists of items, "
            "use bsim.Recommender, and score them with evaluate_top_n."
        )
