"""CSV in which users' text stays text, also when a spreadsheet opens it."""

import csv
from typing import Any

import pandas as pd

# A leading apostrophe makes a cell text. One that was there already gets another, so reading can undo it.
FORMULA = r"^(?=[=+\-@\t\r'])"


def write_csv(table: pd.DataFrame, where: Any, **options: Any) -> None:
    text = table.columns[~table.dtypes.map(pd.api.types.is_numeric_dtype).to_numpy(bool)]
    guarded = table.astype(dict.fromkeys(text, object)).replace(dict.fromkeys(text, FORMULA), "'", regex=True)
    if any("\r" in str(cell) for column in text for cell in guarded[column]):  # left bare, it would start a row
        options["quoting"] = csv.QUOTE_NONNUMERIC
    guarded.to_csv(where, index=False, lineterminator="\n", **options)


def read_csv(where: Any) -> pd.DataFrame:
    return pd.read_csv(where, keep_default_na=False, na_values=[""]).replace(r"^'", "", regex=True)
