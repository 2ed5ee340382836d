"""CSV that a spreadsheet opens as it was written: text that looks like a formula stays text."""

from typing import Any

import pandas as pd

# A leading apostrophe makes a cell text. One that was there already gets another, so reading can undo it.
FORMULA = r"^(?=[=+\-@\t\r'])"


def write_csv(table: pd.DataFrame, where: Any, **options: Any) -> None:
    text = table.columns[~table.dtypes.map(pd.api.types.is_numeric_dtype).to_numpy(bool)]
    guarded = table.astype(dict.fromkeys(text, object)).replace(dict.fromkeys(text, FORMULA), "'", regex=True)
    guarded.to_csv(where, index=False, lineterminator="\n", **options)


def read_csv(where: Any) -> pd.DataFrame:
    return pd.read_csv(where, keep_default_na=False, na_values=[""]).replace(r"^'", "", regex=True)
