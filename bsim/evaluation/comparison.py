"""`Comparison`: what `compare` found, and the advice that follows from it."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import pandas as pd

from ..errors import InputError, check_choice, check_flag
from .folds import VIEWS
from .significance import UserErrors

NO_NEIGHBOURS, MODEL, VARIANT = "no neighbours", "other model", "variant"  # the kinds of row that are no measure
RARELY = 0.5  # with less coverage than this, most predictions are the fallback


@dataclass(frozen=True)
class Comparison:
    """scores: each row's errors in each view; `mae_common` is on the ratings that all the measures cover.
    choices: what each fold's tuning picked, as code. With repeats, the folds are numbered on.
    differences: `against` for BS, Posterior, the best measure, the most accurate row and the choice. A comparison
    that is built from these three tables, as stored, can answer for those references alone.
    """

    scores: pd.DataFrame
    choices: pd.DataFrame
    differences: pd.DataFrame
    errors: UserErrors | None = None

    def table(self, view: str = "all") -> pd.DataFrame:
        """Measures, baselines and other models, best first."""
        check_choice("view", view, VIEWS)
        rows = self.scores[(self.scores["view"] == view) & (self.scores["kind"] != VARIANT)]
        return rows.drop(columns="view").sort_values("mae", kind="stable").reset_index(drop=True)

    def against(self, reference: str, view: str = "all", metric: str = "mae", variants: bool = False) -> pd.DataFrame:
        """The reference's error minus that of every other row of `table`, or of every variant of BS.

        Below 0 the reference is better. Holm's correction runs over the rows shown. `verdict` is "better",
        "worse", "tie", or "unsettled" where repeats disagree; `verdict_alone` is uncorrected.
        """
        kinds = self.scores.drop_duplicates("measure").set_index("measure")["kind"]
        check_choice("measure", reference, kinds.index)
        check_choice("view", view, VIEWS)
        check_choice("metric", metric, ["mae", "rmse"])
        check_flag("variants", variants)
        if self.errors:
            rows = self.errors.differences(reference, list(kinds.index[(kinds == VARIANT) == variants]), view, metric)
        else:
            wanted = {"reference": reference, "view": view, "metric": metric, "variants": variants}
            rows = self.differences[(self.differences[list(wanted)] == pd.Series(wanted)).all(axis=1)]
            if rows.empty:
                raise InputError(f"The stored differences do not hold {wanted}. Run compare again for them.")
            rows = rows.drop(columns=list(wanted))
        return rows.sort_values("difference", ascending=False, kind="stable")

    @property
    def best(self) -> str:
        """The similarity measure with the lowest MAE."""
        return self._measures()[0]

    @property
    def choice(self) -> str:
        """The row to use: the most accurate, or a simpler model that the data cannot tell from it."""
        order = self.table()["measure"].tolist()
        return min(
            (label for label in order if label == order[0] or not self._beats(order[0], label)), key=self._effort
        )

    def code(self, measure: str) -> str:
        """One expression that builds the setting that most folds chose."""
        check_choice("measure", measure, self.choices["measure"].unique())
        return Counter(self.choices["model"][self.choices["measure"] == measure]).most_common(1)[0][0]

    def advice(self) -> str:
        """What to use, whether a similarity helps, and which measure is best. Only real gaps get an interval."""
        table, choice, best = self.table().set_index("measure"), self.choice, self.best
        mae, top, baseline = table["mae"], table.index[0], table.index[table["kind"] == NO_NEIGHBOURS][0]
        text = f"To predict ratings, use {choice}: {self.code(choice)}. Its MAE is {mae[choice]:.4f}"
        if choice != top:
            text += f"; {top} has {mae[top]:.4f}, but the data cannot tell the two apart, and {choice} is simpler."
        else:
            text += ", the lowest of all."
        if table["kind"][choice] != NO_NEIGHBOURS and self._beats(choice, baseline):
            text += f" It beats the best predictor without neighbours, {baseline}, by {self._margin(choice, baseline)}."
        elif table["kind"][choice] == NO_NEIGHBOURS:
            text += " No similarity measure helps here."
        if (coverage := table["coverage"][self._measures()]).max() < RARELY or coverage[best] < RARELY:
            text += f" Neighbours are rarely found: {best} has one for {coverage[best]:.0%} of the ratings."

        if table["kind"][choice] == NO_NEIGHBOURS or coverage[best] < RARELY:
            text += f" Among the measures, {best} has the lowest MAE, {mae[best]:.4f}."
        else:
            text += f" The best measure is {best}, with an MAE of {mae[best]:.4f}."
        if tied := [other for other in self._measures()[1:] if not self._beats(best, other)]:
            text += f" The data cannot tell it apart from {', '.join(map(str, tied))}."
        else:
            text += f" It leads the runner-up, {self._measures()[1]}, by {self._margin(best, self._measures()[1])}."
        if choice != baseline and mae[baseline] < mae[best] and self._gap(best, baseline)["significant"]:
            text += f" On its own, though, it loses to {baseline}."
        return text

    def with_differences(self) -> "Comparison":
        """With the table of `differences` filled in."""
        views = product(["BS", "Posterior"], VIEWS, ["mae", "rmse"], [False])
        variants = product(["BS"], ["all"], ["mae", "rmse"], [True] * (VARIANT in self.scores["kind"].to_numpy()))
        leaders = product([self.best, self.table()["measure"][0], self.choice], ["all"], ["mae"], [False])
        tables = [
            self.against(*key)
            .sort_index()
            .assign(**dict(zip(["reference", "view", "metric", "variants"], key, strict=True)))
            for key in dict.fromkeys([*views, *variants, *leaders])
        ]
        return replace(self, differences=pd.concat(tables, ignore_index=True))

    def __repr__(self) -> str:
        return f"{self.advice()}\n\n{self.table().round(4).to_string(index=False)}"

    def _measures(self) -> list[str]:
        return self.table().query("kind not in [@NO_NEIGHBOURS, @MODEL]")["measure"].tolist()

    def _gap(self, one: str, other: str) -> Any:
        if self.errors or one in self.differences["reference"].to_numpy():
            return self.against(one).set_index("other").loc[other]
        gap = self.against(other).set_index("other").loc[one]
        return {**gap, "difference": -gap["difference"], "low": -gap["high"], "high": -gap["low"]}

    def _beats(self, one: str, other: str) -> bool:
        """By the corrected test and by the interval, so that a sentence never contradicts either."""
        gap = self._gap(one, other)
        return bool(gap["significant"] and gap["high"] < 0)

    def _margin(self, one: str, other: str) -> str:
        gap = self._gap(one, other)
        flips = ", though not on every split" * (gap.get("verdict") == "unsettled")
        return f"{-gap['difference']:.4f} (95% interval {-gap['high']:.4f} to {-gap['low']:.4f}){flips}"

    def _effort(self, label: str) -> int:
        """How much there is to a model: one mean, a mean for each, biases, neighbours, both, a blend."""
        code = self.code(label)
        marks = ["'global_mean'", "Baseline(kind", "bsim.Baseline(", "KNN(", "predictor='residual'", "Blend("]
        return next((at for at in (0, 1, 2, 5, 4, 3) if marks[at] in code), len(marks))
