"""A rating scale: equally spaced levels l1..ln."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..storage import Stored
from .checks import InputError, as_list, check_number

MAX_LEVELS = 256  # a level is stored in one byte
TOLERANCE = 1e-4  # in steps; wide enough for ratings that were stored as float32
ROUND_STEPS = (1, 0.5, 0.25, 0.1, 0.05, 0.01)


@dataclass(frozen=True)
class Scale(Stored):
    """The levels low, low + step, ..., high.

    Parameters
    ----------
    low, high : float
        The lowest and the highest rating.
    step : float
        The distance from one level to the next.

    Examples
    --------
    >>> bsim.Scale(0.5, 2, 0.5).values.tolist()
    [0.5, 1.0, 1.5, 2.0]
    """

    low: float
    high: float
    step: float = 1.0

    def __post_init__(self) -> None:
        for name in ("low", "high", "step"):
            check_number(f"A scale's {name}", getattr(self, name))
            object.__setattr__(self, name, float(getattr(self, name)))
        if not (np.isfinite(self.span) and 0 < self.step <= self.span):
            raise InputError(
                f"A scale needs low < high and a step that fits between them, not {self}."
            )
        if not is_whole(self.span / self.step):
            raise InputError(f"The scale {self} does not end on a step.")
        if len(self) > MAX_LEVELS:
            raise InputError(
                f"The scale {self} has {len(self):,} levels; the limit is {MAX_LEVELS}. "
                "Give its two ends and a number of levels, such as levels=10 (--levels 10)."
            )

    def __len__(self) -> int:
        return round(self.span / self.step) + 1

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g} in steps of {self.step:g}"

    @property
    def span(self) -> float:
        """The distance from the lowest rating to the highest."""
        return self.high - self.low

    @property
    def values(self) -> np.ndarray:
        """The rating at each level."""
        return self.value(np.arange(len(self)))

    def value(self, level: ArrayLike) -> np.ndarray:
        """Return the rating at each `level`, which counts from 0 and may lie between two."""
        return np.round(self.low + self.step * np.asarray(level), 14)  # three times 0.1 is 0.3

    def holds(self, ratings: ArrayLike, *, between_levels: bool = False) -> np.ndarray:
        """Tell which `ratings` are on a level or, with `between_levels`, within the ends."""
        level = self._exact_level(ratings)
        inside = (level > -TOLERANCE) & (level < len(self) - 1 + TOLERANCE)
        return inside if between_levels else inside & is_whole(level)

    def nearest_level(self, ratings: ArrayLike) -> np.ndarray:
        """Return the level nearest to each of the `ratings`, which lie within the ends."""
        level = np.asarray(self._exact_level(ratings))
        return np.rint(level, out=level).astype(np.uint8)

    def level(self, ratings: ArrayLike) -> np.ndarray:
        """Return the level of each of the `ratings`, and refuse one that is off the scale."""
        off_the_scale = ~self.holds(ratings)
        if off_the_scale.any():
            first = np.asarray(ratings, float)[off_the_scale][0]
            raise InputError(f"The rating {first:g} is off the scale {self}.")
        return self.nearest_level(ratings)

    def _exact_level(self, ratings: ArrayLike) -> np.ndarray:
        try:
            return (np.asarray(ratings, float) - self.low) / self.step
        except (TypeError, ValueError) as error:
            raise InputError(f"Ratings must be numbers: {error}.") from None


ScaleLike = Scale | Sequence[float]


def as_scale(given: ScaleLike) -> Scale:
    """Make a scale from (low, high, step), from every level, or from (low, high).

    Two ends get the roundest step that they allow.
    """
    if isinstance(given, Scale):
        return given
    numbers = _numbers(given)
    if len(numbers) == 2:
        fitting = [step for step in ROUND_STEPS if is_whole(np.divide(numbers, step)).all()]
        return Scale(numbers[0], numbers[1], max(fitting, default=1))
    steps = np.diff(numbers)
    evenly_spaced = len(numbers) >= 3 and np.allclose(steps, steps[0])
    # 1, 2, 3 are levels, because a step of 3 does not fit between 1 and 2.
    if len(numbers) == 3 and (not evenly_spaced or numbers[2] <= steps[0]):
        return Scale(*numbers)
    if evenly_spaced:
        return Scale(numbers[0], numbers[-1], steps[0])
    raise InputError(
        f"A scale is (low, high), (low, high, step) or equally spaced levels, not {given!r}."
    )


def ends_of(given: ScaleLike) -> tuple[float, float]:
    """Return the lowest and the highest rating. Between two bare ends, no step need fit."""
    numbers = _numbers(given)
    if len(numbers) == 2:
        return numbers[0], numbers[1]
    scale = as_scale(given)
    return scale.low, scale.high


def coarsest_scale(distinct: np.ndarray) -> Scale | None:
    """Find the scale with the fewest levels that holds these different ratings, if one does."""
    low = float(f"{distinct.min():.7g}")  # float32 turns 0.1 into 0.10000000149
    high = float(f"{distinct.max():.7g}")
    for steps in range(max(len(distinct) - 1, 1), MAX_LEVELS):
        scale = Scale(low, high, float(f"{(high - low) / steps:.15g}"))
        if scale.holds(distinct).all():
            return scale
    return None


def is_whole(number: np.ndarray | float) -> np.ndarray:
    """Tell which numbers are whole, but for rounding."""
    return np.abs(number - np.rint(number)) < TOLERANCE


def _numbers(given: object) -> list[float]:
    try:
        return [float(number) for number in as_list(given)]  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return []
