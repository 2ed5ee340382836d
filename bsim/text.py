"""Users' text stays text: on a screen, in a page and in a spreadsheet."""

import csv
import re
from typing import Any

import pandas as pd

# Terminal escapes, and the marks that reverse the direction of what follows.
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# A leading apostrophe makes a cell text. One that was there already gets another, so reading can undo it.
FORMULA = r"^(?=[=+\-@\t\r'])"


def printable(text: object) -> str:
    """Control characters spelt out, so that they show and do nothing."""
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def write_csv(table: pd.DataFrame, where: Any, **options: Any) -> None:
    text = table.columns[~table.dtypes.map(pd.api.types.is_numeric_dtype).to_numpy(bool)]
    guarded = table.astype(dict.fromkeys(text, object)).replace(dict.fromkeys(text, FORMULA), "'", regex=True)
    if any("\r" in str(cell) for column in text for cell in guarded[column]):  # left bare, it would start a row
        options["quoting"] = csv.QUOTE_NONNUMERIC
    guarded.to_csv(where, index=False, lineterminator="\n", **options)


def read_csv(where: Any) -> pd.DataFrame:
    return pd.read_csv(where, keep_default_na=False, na_values=[""]).replace(r"^'", "", regex=True)
