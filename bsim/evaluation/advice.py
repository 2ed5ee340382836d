"""What comparisons of ratings and of lists share: leads, the rule of choice, and sensitivity."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import pandas as pd

from ..core.checks import check_choice
from .significance import TOO_FEW


class Lead(NamedTuple):
    """By how much one row is better than another."""

    size: float
    low: float
    high: float
    is_significant: bool
    verdict: str

    @classmethod
    def of(cls, row: pd.Series, sign: int) -> Self:
        """Take it from a row of paired differences, whose sign -1 turns round."""
        low, high = sorted([sign * row["low"], sign * row["high"]])
        return cls(sign * row["difference"], low, high, bool(row["significant"]), row["verdict"])

    @property
    def is_a_win(self) -> bool:
        """Whether both the corrected test and the interval say so."""
        return self.is_significant and self.low > 0

    def __str__(self) -> str:
        if self.verdict == TOO_FEW:
            return f"{self.size:z.4f} ({TOO_FEW} for an interval)"
        text = f"{self.size:z.4f} (95% interval {self.low:z.4f} to {self.high:z.4f})"
        return f"{text}, though not on every split" if self.verdict == "unsettled" else text


def simplest_good_enough(
    ranked: Sequence[str],
    baselines: Sequence[str],
    beats: Callable[[str, str], bool],
    complexity: Callable[[str], int],
) -> str:
    """Choose among labels that are ranked best first.

    The choice is the simplest that the best does not beat. Unless it is one of the `baselines`,
    it must also beat the best of those.
    """
    top = ranked[0]
    best_baseline = next(label for label in ranked if label in baselines)
    unbeaten = [label for label in ranked if label == top or not beats(top, label)]
    worthwhile = [label for label in unbeaten if label in baselines or beats(label, best_baseline)]
    return min(worthwhile or [best_baseline], key=complexity)


def sensitivity(validation: pd.DataFrame | None, label: str) -> pd.DataFrame:
    """Return one label's rows of a validation table, with a column for each varied setting."""
    check_choice(
        "tuned measure", label, [] if validation is None else validation["measure"].unique()
    )
    assert validation is not None
    rows = validation[validation["measure"] == label].reset_index(drop=True)
    settings = pd.DataFrame(rows.pop("settings").tolist())
    in_first_fold = settings[rows["fold"] == 0].astype(str)
    varied = settings.loc[:, in_first_fold.nunique(dropna=False) > 1]
    return pd.concat([rows[["fold", "candidate"]], varied, rows.iloc[:, -1]], axis=1)
