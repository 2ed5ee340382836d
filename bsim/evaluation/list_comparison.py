"""`compare_top_n`: models of lists, tuned inside the training data, and the advice on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd

from ..core.checks import as_list, check_choice, check_count, check_optional_count
from ..core.errors import InputError
from ..core.stored import Stored
from ..measures import LikedCosine
from ..models import Model, Recommender, as_model
from .advice import Lead, sensitivity, simplest_good_enough
from .code import COMMENT, as_code, by_most_folds, complexity, in_a_sentence
from .entrants import own_candidates
from .folds import FEW, Fold, Unknown
from .list_exam import BASELINES, ListExam, Lists, Rules, is_from_outside
from .list_metrics import ACCURACY
from .methods import Label, settings_of
from .test_sets import make_splits
from .top_n import MarkBook, TopN, check_label_is_free

TUNING_USERS = 2000
RIVALS: dict[str, list[Model]] = {
    "Recommender": [Recommender()],
    "User neighbours": [Recommender(LikedCosine(), k, head=0) for k in (10, 30, 100, 300, 1000)],
}


class Candidate(NamedTuple):
    """A model, and the way in which it ranks."""

    model: Any
    order: str


@dataclass(frozen=True, repr=False)
class ListComparison(Stored):
    """The result of `compare_top_n`.

    Attributes
    ----------
    lists : TopN
        The tuned models' scores on the test data.
    metric : str
        What they were tuned by, and what the advice goes by.
    choices : pandas.DataFrame
        What each fold's tuning picked, as code.
    validation : pandas.DataFrame
        Each candidate's settings, and its score inside each fold's training data.
    models : dict
        The model behind each code in `choices`, if it is one of bsim's.
    """

    lists: TopN
    metric: str
    choices: pd.DataFrame
    validation: pd.DataFrame
    models: dict[str, Model]

    @property
    def best(self) -> str:
        """The row with the highest score."""
        return self.table()["measure"][0]

    @property
    def choice(self) -> str:
        """The row to use: the simplest that the best does not beat significantly.

        A personal list must also beat the better list of popular items.
        """
        return simplest_good_enough(
            ranked=self.table()["measure"].tolist(),
            baselines=list(BASELINES),
            beats=lambda one, other: self._lead(one, other).is_a_win,
            complexity=lambda label: complexity(self.code(label)),
        )

    def table(self, view: str = "all") -> pd.DataFrame:
        """Return a row of scores for each label, best first.

        Parameters
        ----------
        view : {"all", "cold_users"}
        """
        rows = pd.DataFrame(self.lists.view(view)).drop(columns="rank_by")
        return rows.sort_values(self.metric, ascending=False, kind="stable", ignore_index=True)

    def against(self, reference: str, view: str = "all", metric: str | None = None) -> pd.DataFrame:
        """Set one row's score against every other's. Above 0, the reference is better.

        Parameters
        ----------
        reference : str
        view : {"all", "cold_users"}
        metric : str, optional
            By default the one that was tuned by.
        """
        rows = self.lists.view(view).differences(
            reference, self.metric if metric is None else metric
        )
        return rows.sort_values("difference", kind="stable")

    def spread(self, view: str = "all", metric: str | None = None) -> pd.Series:
        """Return half the width of each score's 95% interval over users.

        Parameters
        ----------
        view, metric
            As for `against`.
        """
        return self.lists.view(view)._bootstrap(self.metric if metric is None else metric).spread()

    def code(self, measure: str) -> str:
        """Return one expression that builds a row's model, as `Comparison.code` does.

        Parameters
        ----------
        measure : str
            The row's label.
        """
        check_choice("measure", measure, self.choices["measure"].unique())
        return by_most_folds(self.choices.loc[self.choices["measure"] == measure, "model"])

    def model(self, measure: str) -> Model:
        """Return the unfitted model that `code` builds.

        Parameters
        ----------
        measure : str
            The row's label.
        """
        code, _, _ = self.code(measure).partition(COMMENT)
        if code not in self.models:
            raise InputError(f"{measure} is a model of your own: {code}.")
        return as_model(self.models[code])

    def sensitivity(self, measure: str) -> pd.DataFrame:
        """Return each candidate's score inside the training data, as `Comparison` does.

        Parameters
        ----------
        measure : str
            The label of a row with several candidates.
        """
        return sensitivity(self.validation, measure)

    def advice(self) -> str:
        """Say what to use, and by how much it beats a list of popular items."""
        scores = self.table().set_index("measure")[self.metric]
        choice = self.choice
        best = self.best
        what = f"For lists, use {choice}: {in_a_sentence(self.code(choice))}."
        score = f"Its {self.metric.upper()}@{self.lists['n'].max()} is {scores[choice]:.4f}"
        if choice == best:
            score += ", the highest of all."
        else:
            score += f"; {best} has {scores[best]:.4f}, but the data cannot tell the two apart."
        return f"{what} {score} {self._advice_on_personal_lists()}"

    def __repr__(self) -> str:
        table = self.table().round(4).to_string(index=False)
        return f"{self.advice()}\n\n{table}\n{self.lists.unscored}"

    def _lead(self, one: str, other: str) -> Lead:
        return Lead.of(self.against(one).set_index("other").loc[other], 1)

    def _advice_on_personal_lists(self) -> str:
        ranked = self.table()["measure"].tolist()
        baseline = next(label for label in ranked if label in BASELINES)
        if self.choice not in BASELINES:
            lead = self._lead(self.choice, baseline)
            return f"It beats one list for everyone, {baseline}, by {lead}."
        rival = next(label for label in ranked if label not in BASELINES)
        return (
            f"No personal list is shown to do better: the margin of the best of them, {rival}, "
            f"over {baseline} is {self._lead(rival, baseline)}."
        )


def compare_top_n(
    ratings: Any,
    extra: Any = None,
    folds: int = 5,
    seed: int = 0,
    *,
    rivals: Sequence[str] | None = None,
    metric: str = "ndcg",
    n: int = 10,
    test: Any = None,
    liked: float | None = None,
    max_users: int | None = None,
    new_users: bool = False,
    cold: int = FEW,
    threads: int | None = None,
) -> ListComparison:
    """Tune models of lists inside the training data, score them, and advise.

    If the test set is the training set's future, they are tuned on its latest part.

    Parameters
    ----------
    ratings : as `train` for `evaluate_top_n`
    extra : {label: a model or a list of candidates}, optional
        A measure stands for its `KNN`. A predictor of ratings tries both its ways of ranking.
    folds, seed : int
        As for `evaluate`.
    rivals : list of {"Recommender", "User neighbours"}, optional
        By default both. The lists of popular items always take part.
    metric : {"ndcg", "precision", "recall", "f1", "hit_rate", "map", "mrr"}
        What to tune by, and to advise by.
    n, test, liked, max_users, new_users, cold, threads
        As for `evaluate_top_n`, with one length.

    Returns
    -------
    ListComparison

    Examples
    --------
    >>> train, test = bsim.load_dataset("sample").split()
    >>> bsim.compare_top_n(train, test=test).choice
    'Recommender'
    """
    check_choice("metric", metric, ACCURACY)
    check_count("n", n)
    rules = Rules(liked, max_users, new_users, cold, seed)
    candidates = _candidates(extra, rivals, threads)
    splits = make_splits(ratings, test, folds, seed, events=True)

    marks = MarkBook([n])
    choices: list[tuple[int, Label, str]] = []
    validation = []
    models: dict[str, Model] = {as_code(model, 0): model for model in BASELINES.values()}
    for number, split in enumerate(splits):
        exam = marks.open(number, ListExam(split.fold(), rules))
        if not len(exam):
            continue
        choices += [(number, label, as_code(BASELINES[label], 0)) for label in exam.baselines(n)]
        trial = _trial_inside(exam, rules)
        for label, rivals_within in candidates.items():
            scores = _try_out(trial, rivals_within, metric, n)
            for position, (candidate, score) in enumerate(zip(rivals_within, scores, strict=False)):
                settings = settings_of(candidate.model, with_k=True) | {"rank_by": candidate.order}
                validation.append((number, label, position, settings, score))
            chosen = rivals_within[scores.index(max(scores)) if scores else 0]
            (lists,) = exam.lists_of(chosen.model, n, [chosen.order])
            marks.add(number, exam, label, Lists("as tuned", lists.items))
            choices.append((number, label, _code_of(chosen)))
            if not is_from_outside(chosen.model):
                models[_code_of(chosen).partition(COMMENT)[0]] = chosen.model
    return ListComparison(
        marks.table(Unknown.among(splits)),
        metric,
        pd.DataFrame(choices, columns=["fold", "measure", "model"]),
        pd.DataFrame(validation, columns=["fold", "measure", "candidate", "settings", metric]),
        models,
    )


def _candidates(extra: object, rivals: object, threads: int | None) -> dict[Label, list[Candidate]]:
    check_optional_count("threads", threads)
    wanted = list(RIVALS) if rivals is None else as_list(rivals)
    for label in wanted:
        check_choice("rival", label, RIVALS)
    methods: dict[Label, list] = {label: RIVALS[str(label)] for label in wanted}
    for label, own in own_candidates(extra).items():
        check_label_is_free(label)
        methods[label] = own
    if not methods:
        raise InputError("There is no model to compare: give rivals=, or one of your own.")

    def ways_of(method: object) -> list[Candidate]:
        if is_from_outside(method):
            return [Candidate(method, "score")]
        model = as_model(method, threads)
        return [Candidate(model, order) for order in model.ORDERS]

    return {label: [c for method in own for c in ways_of(method)] for label, own in methods.items()}


def _trial_inside(exam: ListExam, rules: Rules) -> ListExam | None:
    """Hold out a part of the training data in the way that the test data was."""
    try:
        if exam.is_by_time:
            rest, held = exam.train.split_by_time(0.1, per_user=not exam.has_one_cut_off)
        else:
            rest, held = exam.train.split(seed=rules.seed)
    except InputError:  # too few ratings, or times that are all alike
        return None
    return ListExam(Fold.of_split(rest, held), replace(rules, max_users=TUNING_USERS))


def _try_out(
    trial: ListExam | None, candidates: list[Candidate], metric: str, n: int
) -> list[float]:
    """Score each candidate. One alone needs no score, and without a trial the first is taken."""
    if not trial or len(candidates) == 1:
        return []
    scores = []
    for model, order in candidates:
        (lists,) = trial.lists_of(model, n, [order])
        scores.append(float(trial.accuracy(lists.items)[metric].mean()))
    return scores


def _code_of(candidate: Candidate) -> str:
    if is_from_outside(candidate.model):
        return repr(candidate.model)
    code = as_code(candidate.model, candidate.model.get_params().get("k", 0))
    return f'{code}{COMMENT}with rank_by="votes"' if candidate.order == "votes" else code
