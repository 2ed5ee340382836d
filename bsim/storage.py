"""Stored formats, and the way from each old one to today's. Nothing else knows of an old format.

Pickles
    Format 2 is a call of `restore(2, name, state)` for each `Stored` object.
    Format 1 (commit 6b97342) did that for ratings, measures and models, with other states. It
    pickled results *bare*: by their module, class and attributes.
    Unversioned pickles (commit eb8c67b) are bare throughout.
Result tables
    `run.json` format 1, beside CSV files. Those of eb8c67b have no verdicts.
Reports
    `.report.json` lists a report's files, and its pages in `.work`. In format 1 those held their
    HTML, where format 2 keeps the notebook. A report of eb8c67b has no record at all.

`import bsim` loads this file, so it imports the rest only when something is opened.
"""

from __future__ import annotations

import html
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self

from .core.errors import InputError
from .core.stored import State, Stored

if TYPE_CHECKING:
    import pandas as pd

    from .core.ratings import Ratings
    from .measures import Measure

PICKLE_FORMAT = 2
TABLES_FORMAT = 1
REPORT_FORMAT = 2
FIRST_RELEASE = "earlier"  # the folder in a report


def install() -> None:
    """Make `Stored` objects pickle in today's format, and old pickles find their classes."""
    Stored._to_pickle = _as_call_of_restore
    Stored._from_bare_pickle = _fill_from_bare
    sys.meta_path.append(_GoneModules())


def check_format(what: object, found: object, newest: int) -> None:
    """Refuse what a later release wrote."""
    if not isinstance(found, int) or found > newest:
        raise InputError(
            f"{what} is in format {found}, and this bsim reads up to {newest}. Upgrade bsim."
        )


# Pickles of today.


def _as_call_of_restore(stored: Stored) -> tuple[Any, ...]:
    kind = type(stored)
    is_ours = kind.__module__.startswith("bsim.")
    # Ours go by name, so that they can move. A user's subclass goes as it is.
    return restore, (PICKLE_FORMAT, kind.__name__ if is_ours else kind, stored._state())


def restore(version: int, kind: str | type[Stored], state: State) -> Stored:
    """Rebuild a pickled object. Pickles name this function, so it stays here."""
    check_format("This pickle", version, PICKLE_FORMAT)
    if kind == "Plain":  # format 1's name for both
        kind = "ListedMeasure" if "name" in state else "FunctionMeasure"
    stored_class = _classes()[kind] if isinstance(kind, str) else kind
    if version == 1:
        state = _upgraded(stored_class, state, _FROM_FORMAT_1)
    return stored_class._from_state(state)


@cache
def _classes() -> dict[str, Any]:
    """Return our `Stored` classes by name."""
    from .evaluation import contest, list_comparison, result  # noqa: F401, they import the others

    def descendants(kind: type[Stored]) -> Iterator[type[Stored]]:
        for child in kind.__subclasses__():
            yield child
            yield from descendants(child)

    return {k.__name__: k for k in descendants(Stored) if k.__module__.startswith("bsim.")}


def _new(kind: str, /, **state: Any) -> Any:
    return _classes()[kind]._from_state(state)


def _upgraded(kind: type, state: State, steps: dict[str, Callable[[State], State]]) -> State:
    """Apply the step of a class, or of its nearest base class that has one."""
    for ancestor in kind.__mro__:
        if ancestor.__module__.startswith("bsim.") and ancestor.__name__ in steps:
            return steps[ancestor.__name__](state)
    return state


# Format 1.


def _ratings(state: State) -> State:
    """Gather the arrays, which were sorted as they are now, into a matrix."""
    users = state["users"]
    items = state["items"]
    scale = state["scale"]
    if isinstance(users, list):
        users = _new("Ids", given=users)
        items = _new("Ids", given=items)
        scale = _classes()["Scale"](*scale)
    arrays = {name: state[name] for name in ("user", "item", "level")}
    shape = len(users), len(items)
    matrix = _new("RatingMatrix", **arrays, scale=scale, shape=shape, printed_c=state["c"])
    unchanged = {name: state[name] for name in ("titles", "name", "notes", "dataset")}
    return unchanged | {
        "users": users,
        "items": items,
        "matrix": matrix,
        "source_row": state["position"],
        "time": state["timestamp"],
        "warnings": state.get("warnings", ()),
    }


def _with_old_c(given: Any, ratings: Ratings, by_item: bool = False) -> Measure | Any:
    """Spell out BS's old default. Without Table III's value, c followed the rule and was not 0."""
    from .measures import Bayesian

    measure = Bayesian() if isinstance(given, str) and given.lower() == "bs" else given
    had_printed_c = ratings.matrix.printed_c is not None and not by_item
    if isinstance(measure, Bayesian) and measure.c is None and not had_printed_c:
        return measure(c="rule")
    return given


def _model(state: State, record: Callable[[State, Ratings], Any], **then: Any) -> State:
    """Turn what a model learnt into its record. `then` has later settings, as they were."""
    attributes = state["settings"] | then
    if "ratings" not in state:
        return {"attributes": attributes}
    train = state["ratings"]
    learnt = record(state["learnt"], train)
    if hasattr(learnt, "measure") and attributes["measure"] is not None:
        by_item = attributes.get("by") == "item"
        attributes = attributes | {"measure": _with_old_c(attributes["measure"], train, by_item)}
    fit = {"train": train, "settings": dict(attributes), "learnt": learnt}
    return {"attributes": attributes, "fit": fit}


def _baseline_fit(learnt: State, _: Ratings) -> Stored:
    return _new("BaselineFit", kind=learnt["kind"], penalties=tuple(learnt["penalties"]))


def _knn_fit(learnt: State, train: Ratings) -> Stored:
    measure = _with_old_c(learnt["measure"], train, learnt["by"] == "item")
    settings = {name: learnt[name] for name in ("by", "predictor", "damping")}
    return _new("KNNFit", measure=measure, k=min(learnt["k"], 2**31), **settings)


def _blend_fit(learnt: State, train: Ratings) -> Stored:
    sides = [
        _new(
            "SideFit",
            measure=_with_old_c(measure, train, by_item),
            by_item=by_item,
            ks=learnt["ks"],
            dampings=dampings,
            weights=weights,
        )
        for measure, by_item, dampings, weights in learnt["sides"]
    ]
    errors = {name: learnt[name] for name in ("size_weights", "least_size", "scaled_errors")}
    unchanged = {name: learnt[name] for name in ("penalties", "trait_weights", "unit")}
    return _new("BlendFit", **unchanged, sides=sides, errors=_new("ErrorModel", **errors))


def _recommender_fit(learnt: State, train: Ratings) -> Stored:
    """Its nearest users voted, it ignored times, and its head was the most rated items."""
    head_items = (-train.per_item).argsort(kind="stable")[: len(learnt["weights"])]
    return _new(
        "RecommenderFit",
        measure=_with_old_c(learnt["measure"], train),
        uses_time=False,
        mix=_classes()["Mix"](*learnt["mix"]),
        head_items=head_items,
        solved_on=len(train),
        **{name: learnt[name] for name in ("k", "penalty", "weights")},
    )


_FROM_FORMAT_1: dict[str, Callable[[State], State]] = {
    "Ratings": _ratings,
    "Baseline": lambda state: _model(state, _baseline_fit),
    "KNN": lambda state: _model(state, _knn_fit),
    "Blend": lambda state: _model(state, _blend_fit, factors=False),
    "Recommender": lambda state: _model(state, _recommender_fit, recent=False),
}


# Bare pickles.


def _fill_from_bare(blank: Stored, attributes: State) -> None:
    """Make an object that pickle has only allocated into what its old attributes describe."""
    from .measures import Custom
    from .models import Model

    kind = type(blank)
    if isinstance(blank, Model):
        vars(blank).update(vars(_unversioned_model(kind, attributes)))
    elif isinstance(blank, Custom):
        vars(blank).update(vars(Custom(attributes["terms"], attributes["combine"])))
    else:
        vars(blank).update(vars(kind._from_state(_upgraded(kind, attributes, _FROM_BARE))))


def _unversioned_model(kind: Any, attributes: State) -> Any:
    """Fit the model again, to the ratings inside its old fit."""
    settings = {name: value for name, value in attributes.items() if not name.endswith("_")}
    if issubclass(kind, _classes()["Blend"]):
        settings["factors"] = False
    model = kind._from_state({"attributes": settings})
    if "fitted_" not in attributes:
        return model
    train = attributes["fitted_"].train
    if isinstance(model, _classes()["KNN"]):
        model.measure = _with_old_c(model.measure, train, model.by == "item")
    elif not isinstance(settings.get("measure", ""), str | None):  # a Blend of one measure
        model.measure = _with_old_c(model.measure, train, by_item=True)
    return model.fit(train)


def _result(old: State) -> State:
    makers = old["_folds"] if "_folds" in old else old["_exams"]  # partials of a Fold's methods
    splits = [_classes()["Split"](*maker.args) for maker in makers]
    for model in old["_models"].values():
        if isinstance(model, _classes()["KNN"]):  # it runs again, for predictions and differences
            model.measure = _with_old_c(model.measure, splits[0].ratings, model.by == "item")
    few = _classes()["Thresholds"](*old.get("_few", ()))
    models = {"models": old["_models"], "ks": old["_ks"], "own_k": old.get("_own_k", {})}
    return {"_setup": _new("Setup", splits=splits, few=few, **models), "_totals": old["_totals"]}


_FROM_BARE: dict[str, Callable[[State], State]] = {
    "Ratings": _ratings,
    "Ids": lambda old: {"given": old["given"].tolist()},
    "Result": _result,
    "Comparison": lambda old: (
        old | {"differences": upgraded_table("differences", old["differences"])}
    ),
    "UserErrors": lambda old: {name: old[name] for name in ("labels", "sums", "count")},
}


class _Discarded:
    """Stands in for a part of an old fit that is worked out again."""

    def __new__(cls, *_: object) -> Self:
        return super().__new__(cls)


class _GoneModules(MetaPathFinder, Loader):
    """Answers for the gone modules that bare pickles name, with those classes alone."""

    CLASSES = {  # noqa: RUF012
        "bsim.biases": ["Biases"],
        "bsim.evaluation.exams": ["Exam"],
        "bsim.evaluation.ranking": ["TopN"],
        "bsim.ids": ["Ids"],
        "bsim.measures.centred": ["CentredCosine", "PearsonBaseline"],
        "bsim.measures.classic": ["Cosine", "MSD", "PIP", "Pearson", "SM"],
        "bsim.models.fitted": ["Fitted", "Side"],
        "bsim.models.knn": ["Baseline", "KNN"],
        "bsim.models.neighbourhood": ["Neighbourhood"],
        "bsim.models.spread": ["Spread"],
        "bsim.models.standing": ["Standing"],
        "bsim.pairs": ["Trace"],
        "bsim.ratings": ["Ids", "Ratings"],
        "bsim.scale": ["Scale"],
    }

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self.CLASSES else None

    def exec_module(self, module: ModuleType) -> None:
        from .evaluation.folds import Fold

        for name in self.CLASSES[module.__name__]:
            found = Fold if name == "Exam" else _classes().get(name, _Discarded)
            setattr(module, name, found)


# Result tables and reports.


def upgraded_table(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """Give the differences of eb8c67b their verdicts."""
    from .evaluation.significance import verdicts

    if name != "differences" or "verdict" in table:
        return table
    return table.assign(
        verdict=verdicts(table["difference"], table["p_holm"]),
        verdict_alone=verdicts(table["difference"], table["p"]),
    )


def upgraded_page(fields: State) -> State:
    """Keep what the index needs of a page of format 1. Its HTML stays where it is."""
    if "body" not in fields:
        return fields
    data = fields["data"]
    if data:
        facts = "name", "folder", "dataset", "checksum", "folds", "seed", "own_measures", "warnings"
        data = {name: data[name] for name in facts} | {"shows_ids": not data["dataset"]}
    return {name: fields[name] for name in ("name", "title", "findings")} | {"data": data}


def set_aside_first_release(out: Path) -> None:
    """Move a report of eb8c67b into a folder of its own, since nothing tells if it was edited."""
    text = _text_of(out / "index.html")
    is_first_release = "This workbook derives, reproduces and tests the similarity measure" in text
    if is_first_release and not (out / FIRST_RELEASE).exists():
        (out / FIRST_RELEASE).mkdir()
        tops = {link.partition("/")[0] for link in _chapters_in(text)} | {"tables"}
        for name in [*sorted(tops), "index.html"]:
            if (out / name).exists():
                (out / name).rename(out / FIRST_RELEASE / name)


def pages_of_first_release(out: Path) -> dict[str, str]:
    """Return {link: title} for the pages that were moved so."""
    chapters = _chapters_in(_text_of(out / FIRST_RELEASE / "index.html"))
    return {f"{FIRST_RELEASE}/{link}": title for link, title in chapters.items()}


def _text_of(page: Path) -> str:
    return page.read_text("utf-8", "replace") if page.is_file() else ""


def _chapters_in(index: str) -> dict[str, str]:
    links = re.findall(r'<li><a href="(\w[\w/-]*\.html)">(.*?)</a>', index)
    return {link: html.unescape(title) for link, title in links}
