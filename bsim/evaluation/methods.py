"""The methods that an evaluation is given: names, measures or models, with or without labels."""

from collections.abc import Hashable, Mapping

import numpy as np

from ..core.checks import as_list
from ..core.errors import InputError
from ..measures.names import as_measure, from_file, names_a_file
from ..models import KNN, Baseline, Model, RatingModel, as_model

Label = Hashable


def labelled(methods: object) -> dict[Label, object]:
    """Return {label: method} from that, from a list or from one method.

    Without a label, a method goes by its text, and "file.py:name" by its name.
    """
    if isinstance(methods, Mapping):
        given = list(methods.items())
    else:
        given = [(None, method) for method in as_list(methods)]
    found: dict[Label, object] = {}
    for label, method in given:
        name = str(method)
        if names_a_file(method):
            name, method = from_file(method)
        label = name if label is None else label
        if label in found:
            raise InputError(
                f"Two measures have the same name, {label}. Rename one, or give {{label: measure}}."
            )
        found[label] = method
    if not found:
        raise InputError("There are no measures to evaluate.")
    return found


def as_rating_model(method: object, threads: int | None = None) -> RatingModel:
    """Make an unfitted predictor of ratings. The ratings of a `Recommender` are the biases'."""
    model = as_model(method, threads)
    return model if isinstance(model, RatingModel) else Baseline()


def settings_of(model: object, with_k: bool = False) -> dict[str, object]:
    """Return a candidate's settings and those of its measure, for a table."""
    if not isinstance(model, Model):
        return {name: value for name, value in vars(model).items() if np.isscalar(value)}
    settings = model.get_params(deep=False)
    if isinstance(model, KNN):
        measure = as_measure(settings.pop("measure"))
        function = getattr(measure, "function", type(measure))
        settings |= {"function": getattr(function, "__name__", ""), **measure.settings}
    left_out = ["threads"] if with_k else ["threads", "k", "damping"]
    return {
        name: value if np.isscalar(value) or value is None else str(value)
        for name, value in settings.items()
        if name not in left_out
    }


def own_ks(methods: Mapping[Label, object], k_was_given: bool) -> dict[Label, int]:
    """Return the k of each `KNN`. They keep it, unless the evaluation was given one for all."""
    models = {label: method for label, method in methods.items() if isinstance(method, KNN)}
    if not k_was_given:
        return {label: model.k for label, model in models.items()}
    with_k = {repr(model) for model in models.values()}
    without_k = {repr(as_model(model).set_params(k=1)) for model in models.values()}
    if len(without_k) < len(with_k):
        raise InputError(
            "Two models differ in k alone, and k= would make them one. "
            "Leave k= out, or list both in it."
        )
    return {}
