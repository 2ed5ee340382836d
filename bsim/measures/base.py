"""What every measure is: checked settings that can set up a search."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from ..engine.layout import Layout
from ..engine.search import Plan, Search, SumSearch
from ..errors import check_choice
from ..storage import Stored

NOISE = 1e-12  # a similarity this close to 0 is 0 but for rounding, and must not make a neighbour


@dataclass(frozen=True, repr=False)
class Measure(Stored):
    """Calling a measure gives the same one with other settings."""

    def __new__(cls, *_: Any, **settings: Any) -> Self:
        for name in settings:
            check_choice(f"{cls.__name__} parameter", name, [field.name for field in fields(cls)])
        return super().__new__(cls)

    def __call__(self, **settings: Any) -> Self:
        return replace(self, **settings)

    def __repr__(self) -> str:
        return call_text(self)

    @property
    def settings(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def walk_key(self) -> Hashable:
        """Measures with equal keys share one walk over the ratings."""
        return self

    def search(self, layout: Layout, group: Sequence[Any]) -> Search:
        """For a group of measures that share this one's walk."""
        return SumSearch(layout, self.plan(layout, group))

    def plan(self, layout: Layout, group: Sequence[Any]) -> Plan:
        raise NotImplementedError

    def _state(self) -> dict[str, Any]:
        return self.settings


def call_text(settings: Any) -> str:
    """A dataclass as the call that builds it, without the defaults."""
    changed = [f for f in fields(settings) if getattr(settings, f.name) != f.default]
    return f"{type(settings).__name__}({', '.join(f'{f.name}={getattr(settings, f.name)!r}' for f in changed)})"
