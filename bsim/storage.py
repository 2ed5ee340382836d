"""What a pickle holds: a format number, a public name, and settings, ratings and learnt arrays."""

from importlib import import_module
from typing import Any

from .errors import InputError

FORMAT = 1


class Stored:
    """Pickles as `_state()`, and opens through `_from_state`. Every later release must open every state."""

    def __reduce__(self) -> tuple[Any, ...]:
        kind = type(self)  # by name, so that a class can move; a user's subclass goes as it is
        return restore, (FORMAT, kind.__name__ if kind.__module__.startswith("bsim.") else kind, self._state())

    def _state(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Any:
        return cls(**state)


def restore(version: int, kind: Any, state: dict[str, Any]) -> Any:
    """Pickles name this function, so it stays here."""
    if version > FORMAT:
        raise InputError(f"This pickle is in format {version}, and this bsim reads up to {FORMAT}. Upgrade bsim.")
    if isinstance(kind, str):
        kind = getattr(import_module("bsim"), kind, None) or getattr(import_module("bsim.measures"), kind)
    return kind._from_state(state)
