"""`Custom`: a measure of your own, from what each co-rating adds and what the sums make."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import cloudpickle
import numba
import numpy as np

from ..core.errors import InputError
from ..core.stored import State
from ..engine.compiling import check_compiler
from ..engine.layout import Layout
from ..engine.pair_search import PairSearch
from ..engine.pairs import Pair, Profile
from ..engine.records import CoRating
from . import copying
from .base import Measure
from .functions import FunctionMeasure, measure


class User(NamedTuple):
    """One of the two users, as `combine` sees them."""

    size: float
    mean: float
    sd: float


@dataclass(frozen=True, repr=False, eq=False)
class Custom(Measure):
    """A measure that adds up some numbers over the co-ratings, and then combines the sums.

    `bsim.measure` is the more general way to write one.

    Parameters
    ----------
    terms : callable
        terms(pair) returns a number or a tuple of them for one co-rating. It may read pair.a,
        b, item_mean, item_sd, item_count, low, high and step.
    combine : callable
        combine(sums, n) returns the similarity, from the sums over the n co-ratings. It may take
        two more arguments: the two users, each with a size, a mean and an sd.
    """

    terms: Callable[[CoRating], Any]
    combine: Callable[..., float]

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __post_init__(self) -> None:
        check_compiler()
        functions = copying.frozen(self.terms), copying.frozen(self.combine)
        vars(self)["_functions"] = functions
        vars(self)["_measure"] = _as_one_function(*functions)

    def __repr__(self) -> str:
        return f"Custom({self.terms.__name__}, {self.combine.__name__})"

    def search(self, layout: Layout, group: Sequence[Self]) -> PairSearch:
        """Fit this measure, once for each member of the `group`, to the ratings of a `layout`."""
        as_function: FunctionMeasure = vars(self)["_measure"]
        return as_function.search(layout, [as_function] * len(group))

    def _state(self) -> State:
        return {"code": cloudpickle.dumps(vars(self)["_functions"])}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        return cls(*cloudpickle.loads(state["code"]))


def _as_one_function(terms: Callable, combine: Callable) -> FunctionMeasure:
    try:
        returned = _return_type(terms)
        takes_users = combine.__code__.co_argcount == 4
    except (numba.core.errors.NumbaError, TypeError, AttributeError) as error:
        raise InputError(
            f"The measure does not compile: terms and combine must return numbers. {error}"
        ) from None
    is_tuple = isinstance(returned, numba.types.BaseTuple)
    count = len(returned) if is_tuple else 1
    several_terms = terms if is_tuple else lambda pair: (terms(pair),)
    with_users = combine if takes_users else lambda sums, n, user, other: combine(sums, n)

    def custom(pair: Pair) -> float:
        sums = np.zeros(count)
        for j in range(len(pair.items)):
            _add(sums, several_terms(_co_rating(pair, j)))
        return with_users(sums, float(len(pair.a)), _user(pair.user), _user(pair.other))

    custom.__name__ = f"Custom({terms.__name__}, {combine.__name__})"
    return measure(custom)


def _return_type(terms: Callable) -> Any:
    compiled = copying.jitted(terms, error_model="numpy")
    example = CoRating(*[1.0] * len(CoRating._fields))
    compiled.compile((numba.typeof(example),))
    return compiled.nopython_signatures[0].return_type


def _add(sums: np.ndarray, values: tuple) -> None:
    position = 0
    for value in numba.literal_unroll(values):
        sums[position] += value
        position += 1  # noqa: SIM113, as numba unrolls no enumerate


def _co_rating(pair: Pair, j: int) -> CoRating:
    data = pair.data
    item = pair.items[j]
    step = data.levels[1] - data.levels[0]
    return CoRating(
        a=pair.a[j],
        b=pair.b[j],
        steps=np.rint(abs(pair.a[j] - pair.b[j]) / step),
        x=0.0,
        item_value=0.0,
        item_mean=data.item_mean[item],
        item_sd=data.item_sd[item],
        item_count=float(data.item_counts[item].sum()),
        low=data.levels[0],
        high=data.levels[-1],
        step=step,
    )


def _user(profile: Profile) -> User:
    return User(float(len(profile.items)), profile.mean, profile.sd)
