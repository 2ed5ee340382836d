"""The internals that an unversioned pickle holds. A model takes only the ratings from them, and is fitted again."""

from typing import Any, Self

from ..evaluation.folds import Fold


class Unused:
    def __new__(cls, *_: Any) -> Self:
        return super().__new__(cls)


Biases = Fitted = Means = Neighbourhood = Side = Spread = Standing = Unused
Exam = Fold
