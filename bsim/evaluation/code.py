"""A model as the one expression that builds it."""

from collections import Counter
from collections.abc import Iterable

from ..core.settings import changed_settings
from ..measures import MEASURES, FunctionMeasure, Measure, as_measure
from ..measures.catalogue import ListedMeasure
from ..models import KNN, Model
from .grids import NO_LIMIT

COMMENT = "  # "


def as_code(model: Model, most_neighbours: int) -> str:
    """Write a model as code. A K without limit is written as `most_neighbours`."""
    settings = changed_settings(model)
    settings.pop("threads", None)
    measure = settings.pop("measure", getattr(model, "measure", None))
    arguments = []
    if isinstance(model, KNN):
        k = most_neighbours if model.k == NO_LIMIT else model.k
        settings.pop("k", None)
        arguments += [_measure_code(as_measure(measure)), f"k={k}"]
    elif isinstance(measure, Measure):
        arguments.append(_measure_code(measure))
    elif "measure" in changed_settings(model):
        arguments.append(repr(measure))
    arguments += [f"{name}={value!r}" for name, value in settings.items()]
    return f"bsim.{type(model).__name__}({', '.join(arguments)})"


def _measure_code(measure: Measure) -> str:
    for name, named in MEASURES.items():
        if named == measure:
            return repr(name)
    if isinstance(measure, ListedMeasure):
        return f"bsim.measures.catalogue.{measure!r}"
    if isinstance(measure, FunctionMeasure):  # a function of your own goes by its name
        return repr(measure)
    return f"bsim.{measure!r}"


def by_most_folds(codes: Iterable[str]) -> str:
    """Return the code that most folds chose, with a comment if they disagreed."""
    votes = Counter(codes)
    ((code, count),) = votes.most_common(1)
    return code if len(votes) == 1 else f"{code}{COMMENT}chosen in {count} of {votes.total()} folds"


def in_a_sentence(code: str) -> str:
    """Put the comment of `by_most_folds` in brackets."""
    expression, _, comment = code.partition(COMMENT)
    return f"{expression} ({comment.replace(COMMENT, '; ')})" if comment else expression


def complexity(code: str) -> int:
    """Tell how much there is to the model that some code builds. Higher is more."""
    if code.startswith("bsim.Baseline("):
        if "'global_mean'" in code:
            return 0
        return 1 if "_mean'" in code else 2
    if code.startswith("bsim.KNN("):
        return 4 if "predictor='residual'" in code else 3
    if code.startswith("bsim.Popular("):
        return 0
    return 6 if code.startswith("bsim.Blend(") else 5
