"""`Comparison`: what `compare` found, and the advice that follows from it."""

from collections import Counter
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Comparison:
    """scores: each measure's errors in each view; `mae_common` is on the ratings that all of them cover.
    choices: what each fold's tuning picked, as code.
    differences: BS, and the best measure, minus the others. Holm's correction runs within each
    (reference, view, metric), apart for the variants of BS.
    """

    scores: pd.DataFrame
    choices: pd.DataFrame
    differences: pd.DataFrame

    def table(self, view: str = "all") -> pd.DataFrame:
        """Measures and baselines, best first."""
        rows = self.scores[(self.scores["view"] == view) & (self.scores["kind"] != "variant")]
        return rows.drop(columns="view").sort_values("mae", kind="stable").reset_index(drop=True)

    def against(self, reference: str, view: str = "all", metric: str = "mae", variants: bool = False) -> pd.DataFrame:
        wanted = {"reference": reference, "view": view, "metric": metric, "variants": variants}
        rows = self.differences[(self.differences[list(wanted)] == pd.Series(wanted)).all(axis=1)]
        return rows.drop(columns=list(wanted)).sort_values("difference", ascending=False, kind="stable")

    @property
    def best(self) -> str:
        """The similarity measure with the lowest MAE."""
        return self.table().query("kind != 'no neighbours'")["measure"].iloc[0]

    def code(self, measure: str) -> str:
        """The call that builds the setting that most folds chose."""
        return Counter(self.choices["model"][self.choices["measure"] == measure]).most_common(1)[0][0]

    def advice(self) -> str:
        table, gaps = self.table().set_index("measure"), self.against(self.best).set_index("other")
        plain = table["kind"] == "no neighbours"
        second, baseline = table.index[~plain][1], table.index[plain][0]

        def margin(other: str) -> str:
            gap = gaps.loc[other]
            return f"{-gap['difference']:.4f} (95% interval {-gap['high']:.4f} to {-gap['low']:.4f})"

        text = (
            f"The best measure is {self.best}, as {self.code(self.best)}, with an MAE of "
            f"{table.loc[self.best, 'mae']:.4f}: its margin is {margin(second)} over the runner-up, {second}, "
            f"and {margin(baseline)} over the best predictor without neighbours, {baseline}."
        )
        if tied := [other for other in table.index.drop(self.best) if not gaps.loc[other, "significant"]]:
            text += f" The data cannot tell it apart from {', '.join(tied)}."
        if gaps.loc[baseline, "significant"] and gaps.loc[baseline, "difference"] > 0:
            text += f" Here no similarity beats {self.code(baseline)}: use that, or bsim.Blend()."
        return text

    def __repr__(self) -> str:
        return f"{self.advice()}\n\n{self.table().round(4).to_string(index=False)}"
