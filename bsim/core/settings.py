"""What measures and models share: they are dataclasses whose fields are their settings."""

from dataclasses import fields
from typing import Any, Self

import numpy as np

from .checks import check_choice
from .stored import Stored


class Settings(Stored):
    """Refuses a misspelt setting, and prints as the call that builds it."""

    def __new__(cls, *_: object, **settings: object) -> Self:
        """Check the names, where Python would only say that one is unexpected."""
        if cls.__module__.startswith("bsim."):  # a user's subclass may take anything
            for name in settings:
                check_choice(f"{cls.__name__} parameter", name, cls._defaults())
        return super().__new__(cls)

    def __repr__(self) -> str:
        arguments = [f"{name}={value!r}" for name, value in changed_settings(self).items()]
        return f"{type(self).__name__}({', '.join(arguments)})"

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {field.name: field.default for field in fields(cls)}  # type: ignore[arg-type]

    def _settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._defaults()}


def changed_settings(holder: Settings) -> dict[str, Any]:
    """Return the settings that differ from their defaults."""
    defaults = holder._defaults()
    settings = holder._settings()
    return {name: value for name, value in settings.items() if np.any(value != defaults[name])}
