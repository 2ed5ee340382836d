"""A rating scale: equally spaced levels l1..ln."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .errors import InputError, check_count, check_number

MAX_LEVELS = 256  # a level is stored in one byte
TOLERANCE = 1e-4  # in steps; wide enough for ratings that were stored as float32


class NoScale(InputError):
    """No scale holds the ratings. The reader says what to do about it."""


@dataclass(frozen=True)
class Scale:
    """The levels low, low + step, ..., high."""

    low: float
    high: float
    step: float = 1.0

    def __post_init__(self) -> None:
        for name in ("low", "high", "step"):
            check_number(f"A scale's {name}", getattr(self, name))
            object.__setattr__(self, name, float(getattr(self, name)))
        if not (np.isfinite(self.span) and 0 < self.step <= self.span):
            raise InputError(f"A scale needs low < high and a step that fits between them, not {self}.")
        if not _whole(self.span / self.step):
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
        return self.high - self.low

    @property
    def values(self) -> np.ndarray:
        return self.value(np.arange(len(self)))

    def value(self, level: ArrayLike) -> np.ndarray:
        """The rating at a level, or between two. Rounded, so that three steps of 0.1 are 0.3."""
        return np.round(self.low + self.step * np.asarray(level), 14)

    def holds(self, ratings: ArrayLike, *, between_levels: bool = False) -> np.ndarray:
        position = (np.asarray(ratings, float) - self.low) / self.step
        inside = (position > -TOLERANCE) & (position < len(self) - 1 + TOLERANCE)
        return inside if between_levels else inside & _whole(position)

    def nearest_level(self, ratings: ArrayLike) -> np.ndarray:
        return np.rint((np.asarray(ratings, float) - self.low) / self.step).astype(np.uint8)

    def level(self, ratings: ArrayLike) -> np.ndarray:
        try:
            off = np.asarray(ratings, float)[~self.holds(ratings)]
        except (TypeError, ValueError) as error:
            raise InputError(f"Ratings must be numbers: {error}.") from None
        if off.size:
            raise InputError(f"The rating {off[0]:g} is off the scale {self}.")
        return self.nearest_level(ratings)


ScaleLike = Scale | Sequence[float]


def as_scale(given: ScaleLike) -> Scale:
    """From (low, high, step), from every level, or from (low, high) with the roundest step they allow."""
    if isinstance(given, Scale):
        return given
    numbers = _numbers(given)
    if len(numbers) == 2:
        steps = [step for step in (1, 0.5, 0.25, 0.1, 0.05, 0.01) if _whole(np.divide(numbers, step)).all()]
        numbers.append(steps[0] if steps else 1)
    if len(numbers) == 3 and (numbers[2] <= numbers[1] - numbers[0] or np.ptp(np.diff(numbers))):  # 1, 2, 3 are levels
        return Scale(*numbers)
    if len(numbers) >= 3 and np.allclose(np.diff(numbers), numbers[1] - numbers[0]):
        return Scale(numbers[0], numbers[-1], numbers[1] - numbers[0])
    raise InputError(f"A scale is (low, high), (low, high, step) or equally spaced levels, not {given!r}.")


def choose_scale(distinct: np.ndarray, given: ScaleLike | None, levels: int | None) -> Scale:
    """The scale that was given, cut into `levels` if stated; else the coarsest that holds every rating."""
    low, high = float(distinct.min()), float(distinct.max())
    if given is None:
        refuse_one_value(low, high)
    if levels is not None:
        check_count("levels", levels, 2)
        if given is not None:  # with two ends alone, no step need fit
            low, high = ends if len(ends := _numbers(given)) == 2 else as_scale(given).values[[0, -1]]
        return Scale(low, high, (high - low) / (levels - 1))
    if given is not None:
        return as_scale(given)
    # float32 turns 0.1 into 0.10000000149
    low, high = float(f"{low:.7g}"), float(f"{high:.7g}")
    for steps in range(max(len(distinct) - 1, 1), MAX_LEVELS):
        scale = Scale(low, high, float(f"{(high - low) / steps:.15g}"))
        if scale.holds(distinct).all():
            return scale
    raise NoScale(
        f"{len(distinct):,} different values from {low:g} to {high:g} fit no scale of {MAX_LEVELS} levels or fewer"
    )


def refuse_one_value(low: float, high: float) -> None:
    if low == high:
        raise InputError(
            f"Every rating is {low:g}. Data with one rating value is implicit feedback: these measures "
            "compare how far apart two ratings are, so they need at least two values."
        )


def _numbers(given: Any) -> list[float]:
    try:
        return [float(x) for x in ([] if isinstance(given, str) else given)]
    except (TypeError, ValueError):
        return []


def _whole(number: ArrayLike) -> np.ndarray:
    return np.abs(number - np.rint(number)) < TOLERANCE
