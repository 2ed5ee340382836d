"""`Stored`: the base of everything that users may pickle."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, ClassVar, Self

State = dict[str, Any]


class Stored:
    """An object that can be taken apart into a state, and rebuilt from it.

    A state holds plain values, arrays, tables and other `Stored` objects. `bsim.storage` decides
    how a state goes into a pickle, and fills in the two functions below.
    """

    _to_pickle: ClassVar[Callable[["Stored"], tuple[Any, ...]]]
    _from_bare_pickle: ClassVar[Callable[["Stored", State], None]]

    def __reduce__(self) -> tuple[Any, ...]:
        return Stored._to_pickle(self)

    def __setstate__(self, attributes: State) -> None:
        Stored._from_bare_pickle(self, attributes)

    def _state(self) -> State:
        """Return a dataclass's fields. Other classes say what they keep."""
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]

    @classmethod
    def _from_state(cls, state: State) -> Self:
        return cls(**state)
