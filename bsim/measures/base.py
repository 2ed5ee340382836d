"""What every measure is: validated settings that can draw up a plan for the kernel."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from ..engine.layout import Layout
from ..engine.search import Plan
from ..errors import check_choice

NOISE = 1e-12  # a similarity this close to 0 is 0 but for rounding, and must not make a neighbour


@dataclass(frozen=True, repr=False)
class Measure:
    def __new__(cls, *_: Any, **settings: Any) -> Self:
        for name in settings:
            check_choice(f"{cls.__name__} parameter", name, [field.name for field in fields(cls)])
        return super().__new__(cls)

    def __repr__(self) -> str:
        return call_text(self)

    def walk_key(self) -> Hashable:
        """Measures with equal keys share one walk over the ratings."""
        return self

    def plan(self, layout: Layout, group: Sequence[Any]) -> Plan:
        """The plan for a group of measures that share this one's walk, with a row of settings each."""
        raise NotImplementedError


def call_text(settings: Any) -> str:
    """A dataclass as the call that builds it, without the defaults."""
    changed = [f for f in fields(settings) if getattr(settings, f.name) != f.default]
    return f"{type(settings).__name__}({', '.join(f'{f.name}={getattr(settings, f.name)!r}' for f in changed)})"
