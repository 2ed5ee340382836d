"""Ids are opaque text: `007` is not `7`, and 196 is "196"."""

from typing import Any

import numpy as np
import pandas as pd


def as_text(value: object) -> str:
    # A spreadsheet, or a column with a gap, turns the id 196 into 196.0.
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


class Ids:
    """The distinct ids of users or items. A code is a position by length and then text, so 2 precedes 10."""

    def __init__(self, given: pd.Index, text: pd.Index) -> None:
        self.given, self.text = given, text

    def __len__(self) -> int:
        return len(self.text)

    @classmethod
    def encode(cls, column: Any) -> tuple["Ids", np.ndarray]:
        """The ids in a column, and each row's code."""
        seen, given = pd.factorize(pd.Series(column))
        given = pd.Index(np.asarray(given)) if isinstance(given, pd.CategoricalIndex) else given
        rank, text = pd.factorize(_texts(given), sort=True)
        order = np.argsort(text.str.len().to_numpy(), kind="stable")
        rank, text = np.argsort(order)[rank], text[order]
        first = np.unique(rank, return_index=True)[1]
        return cls(given[first], text), rank.astype(np.int32)[seen]

    def codes(self, ids: Any) -> np.ndarray:
        """The code of each id, and -1 for a stranger."""
        seen, distinct = pd.factorize(pd.Series(ids, dtype=object if isinstance(ids, list | tuple) else None))
        return np.append(self.text.get_indexer(_texts(distinct)), -1).astype(np.int32)[seen]


def _texts(ids: pd.Index) -> pd.Index:
    if pd.api.types.is_integer_dtype(ids) or pd.api.types.is_string_dtype(ids):
        return ids.astype(str)
    return pd.Index([as_text(value) for value in ids], dtype=str)
