"""`Comparison`: what `compare` found, and the advice that follows from it."""

from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple, Self

import pandas as pd

from ..core.checks import check_choice, check_flag
from ..core.errors import InputError
from ..core.stored import Stored
from ..models import RatingModel
from .advice import Lead, sensitivity, simplest_good_enough
from .code import COMMENT, by_most_folds, complexity, in_a_sentence
from .folds import VIEWS, Unknown
from .grids import NO_NEIGHBOURS, OTHER_MODEL, VARIANT
from .methods import as_rating_model
from .significance import METRICS, UserErrors

RARELY = 0.5  # with less coverage than this, most predictions are the fallback


class Question(NamedTuple):
    """The arguments of `Comparison.against`, which also key the stored differences."""

    reference: str
    view: str = "all"
    metric: str = "mae"
    variants: bool = False


@dataclass(frozen=True)
class Comparison(Stored):
    """The result of `compare`.

    Attributes
    ----------
    scores : pandas.DataFrame
        Each row's errors in each view. `mae_common` is on the ratings that all measures cover.
    choices : pandas.DataFrame
        What each fold's tuning picked, as code. With repeats, the folds are numbered on.
    differences : pandas.DataFrame
        `against` for BS, Posterior, and the rows that the advice rests on.
        A comparison that is built from these three tables can answer for those alone.
    errors : UserErrors or None
        Each user's errors, from which any other difference can be worked out.
    unknown : Unknown or None
        How many test ratings have a user or an item that their training set does not.
    validation : pandas.DataFrame or None
        Each candidate's settings, and its MAE inside each fold's training ratings.
    models : dict or None
        The model behind each code in `choices`.
    """

    scores: pd.DataFrame
    choices: pd.DataFrame
    differences: pd.DataFrame
    errors: UserErrors | None = None
    unknown: Unknown | None = None
    validation: pd.DataFrame | None = None
    models: dict[str, RatingModel] | None = None

    @property
    def best(self) -> str:
        """The similarity measure with the lowest MAE."""
        return self._measures()[0]

    @property
    def choice(self) -> str:
        """The row to use: the simplest that the most accurate does not beat significantly.

        A model with neighbours must also beat the best predictor without.
        """
        return simplest_good_enough(
            ranked=self.table()["measure"].tolist(),
            baselines=self._baselines(),
            beats=self._beats,
            complexity=lambda label: complexity(self.code(label)),
        )

    def table(self, view: str = "all") -> pd.DataFrame:
        """Return the scores of the measures, baselines and other models, best first.

        Parameters
        ----------
        view : {"all", "cold_users", "niche_items"}
        """
        check_choice("view", view, VIEWS)
        rows = self.scores[(self.scores["view"] == view) & (self.scores["kind"] != VARIANT)]
        return rows.drop(columns="view").sort_values("mae", kind="stable", ignore_index=True)

    def against(
        self, reference: str, view: str = "all", metric: str = "mae", variants: bool = False
    ) -> pd.DataFrame:
        """Set one row's error against that of every other row of `table`.

        Parameters
        ----------
        reference : str
        view : {"all", "cold_users", "niche_items"}
        metric : {"mae", "rmse"}
        variants : bool
            Set it against the variants of BS instead.

        Returns
        -------
        pandas.DataFrame
            As from `paired_differences`. Below 0, the reference is better. A verdict is
            "unsettled" where the repeats disagree.
        """
        kinds = self.scores.drop_duplicates("measure").set_index("measure")["kind"]
        check_choice("measure", reference, kinds.index)
        check_choice("view", view, VIEWS)
        check_choice("metric", metric, METRICS)
        check_flag("variants", variants)
        if self.errors is None:
            rows = self._stored_differences(Question(reference, view, metric, variants))
        else:
            others = kinds.index[(kinds == VARIANT) == variants].tolist()
            rows = self.errors.differences(reference, others, view, metric)
        return rows.sort_values("difference", ascending=False, kind="stable")

    def spread(self, view: str = "all", metric: str = "mae") -> pd.Series:
        """Return half the width of each score's 95% interval over users.

        A paired difference is far more precise than two such intervals suggest.

        Parameters
        ----------
        view, metric
            As for `against`.
        """
        labels = self.table(view)["measure"]
        if self.errors is None:
            return pd.Series(float("nan"), labels)
        return self.errors.bootstrap(view, metric).spread()[labels]

    def code(self, measure: str) -> str:
        """Return one expression that builds a row's model, with the settings that most folds chose.

        If the folds disagreed, a comment at its end says so.

        Parameters
        ----------
        measure : str
            The row's label.
        """
        check_choice("measure", measure, self.choices["measure"].unique())
        return by_most_folds(self.choices.loc[self.choices["measure"] == measure, "model"])

    def model(self, measure: str) -> RatingModel:
        """Return the unfitted model that `code` builds.

        Parameters
        ----------
        measure : str
            The row's label.
        """
        code, _, _ = self.code(measure).partition(COMMENT)
        if self.models is None:
            raise InputError(f"This comparison has only its tables. The model is {code}.")
        return as_rating_model(self.models[code])

    def sensitivity(self, measure: str) -> pd.DataFrame:
        """Return each candidate's MAE inside the training ratings, at its best K.

        Parameters
        ----------
        measure : str
            The row's label.

        Returns
        -------
        pandas.DataFrame
            fold, candidate, a column for each setting in which the candidates differ, and mae.
        """
        return sensitivity(self.validation, measure)

    def advice(self) -> str:
        """Say what to use, whether neighbours help, and which measure is best."""
        on_the_choice = [*self._advice_on_the_choice(), self._advice_on_neighbours()]
        return " ".join([*on_the_choice, *self._advice_on_the_measures()])

    def with_differences(self) -> Self:
        """Return this comparison with its table of `differences` filled in."""
        ranked = self.table()["measure"].tolist()
        in_every_view = [label for label in ("BS", "Posterior") if label in ranked]
        questions = [Question(*each) for each in product(in_every_view, VIEWS, METRICS)]
        if VARIANT in set(self.scores["kind"]):
            questions += [Question("BS", metric=metric, variants=True) for metric in METRICS]
        questions += map(Question, [self.best, ranked[0], self.choice, self._baselines()[0]])
        tables = [
            self.against(*question).sort_index().assign(**question._asdict())
            for question in dict.fromkeys(questions)
        ]
        return replace(self, differences=pd.concat(tables, ignore_index=True))

    def __repr__(self) -> str:
        text = f"{self.advice()}\n\n{self.table().round(4).to_string(index=False)}"
        return f"{text}\n{self.unknown}" if self.unknown else text

    def _measures(self) -> list[str]:
        table = self.table()
        return table.loc[~table["kind"].isin([NO_NEIGHBOURS, OTHER_MODEL]), "measure"].tolist()

    def _baselines(self) -> list[str]:
        table = self.table()
        return table.loc[table["kind"] == NO_NEIGHBOURS, "measure"].tolist()

    def _stored_differences(self, question: Question) -> pd.DataFrame:
        wanted = pd.Series(question._asdict())
        rows = self.differences[(self.differences[wanted.index] == wanted).all(axis=1)]
        if rows.empty:
            raise InputError(
                f"The stored differences do not hold {question._asdict()}. "
                "Run compare again for them."
            )
        return rows.drop(columns=wanted.index)

    def _has_differences(self, reference: str) -> bool:
        return self.errors is not None or reference in set(self.differences["reference"])

    def _lead(self, one: str, other: str) -> Lead:
        """Leads over the best baseline all come from its own table, so Holm's family is one."""
        from_other = other == self._baselines()[0] or not self._has_differences(one)
        if from_other and self._has_differences(other):
            return Lead.of(self.against(other).set_index("other").loc[one], 1)
        return Lead.of(self.against(one).set_index("other").loc[other], -1)

    def _beats(self, one: str, other: str) -> bool:
        is_known = self._has_differences(one) or self._has_differences(other)
        return is_known and self._lead(one, other).is_a_win

    def _advice_on_the_choice(self) -> list[str]:
        mae = self.table().set_index("measure")["mae"]
        choice = self.choice
        top = mae.index[0]
        what = f"To predict ratings, use {choice}: {in_a_sentence(self.code(choice))}."
        if choice == top:
            return [what, f"Its MAE is {mae[choice]:.4f}, the lowest of all."]
        return [
            what,
            f"Its MAE is {mae[choice]:.4f}; {top} has {mae[top]:.4f}, but the data cannot tell "
            f"the two apart, and {choice} is simpler.",
        ]

    def _advice_on_neighbours(self) -> str:
        baselines = self._baselines()
        choice = self.choice
        if choice not in baselines:
            lead = self._lead(choice, baselines[0])
            return f"It beats the best predictor without neighbours, {baselines[0]}, by {lead}."
        rival = next(label for label in self.table()["measure"] if label not in baselines)
        return (
            f"No similarity measure helps here: the margin of the best model with neighbours, "
            f"{rival}, over the best without, {baselines[0]}, is {self._lead(rival, baselines[0])}."
        )

    def _advice_on_the_measures(self) -> list[str]:
        table = self.table().set_index("measure")
        best, *others = self._measures()
        mae, coverage = table.loc[best, ["mae", "coverage"]]
        sentences = []
        if coverage < RARELY:
            sentences.append(
                f"Neighbours are rarely found: {best} has one for {coverage:.0%} of the ratings."
            )
        if table["kind"][self.choice] == NO_NEIGHBOURS or coverage < RARELY:
            sentences.append(f"Among the measures, {best} has the lowest MAE, {mae:.4f}.")
        else:
            sentences.append(f"The best measure is {best}, with an MAE of {mae:.4f}.")

        tied = [str(other) for other in others if not self._beats(best, other)]
        if tied:
            sentences.append(f"The data cannot tell it apart from {'; '.join(tied)}.")
        elif others:
            lead = self._lead(best, others[0])
            sentences.append(f"It leads the runner-up, {others[0]}, by {lead}.")

        baseline = self._baselines()[0]
        if self.choice != baseline and self._beats(baseline, best):
            sentences.append(f"On its own, though, it loses to {baseline}.")
        return sentences
