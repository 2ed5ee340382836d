"""`Contest`: the one way in which candidates are chosen, for ratings and for lists alike."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from ..core.checks import InputError
from ..measures.base import Measure
from ..measures.own import Custom, FunctionMeasure
from ..models.base import USUAL_COMPLEXITY, Model
from ..models.baseline import Baseline
from .methods import NO_LIMIT, Label, as_code, settings_of
from .significance import ERROR_METRICS

# It takes each fold's models, and returns their scores inside that fold's training data.
InnerScores = Callable[[list[list[object]]], np.ndarray]


class Contest:
    """Each fold's choice for each label, and how it came about."""

    def __init__(self, folds: int, metric: str, extra: object) -> None:
        self.metric = metric
        self.chosen: list[dict[Label, Any]] = [{} for _ in range(folds)]
        self._validation: dict[tuple[int, Label], list[tuple[dict[str, object], float]]] = (
            defaultdict(list)
        )
        self._edges: dict[tuple[int, Label], list[str]] = defaultdict(list)
        self._names = _names_of_namesakes(extra)

    def choose(
        self, by_fold: Sequence[Mapping[Label, Sequence[object]]], trial: InnerScores
    ) -> None:
        """Pick each label's best candidate in each fold. Of equals, the first wins."""
        for chosen, candidates in zip(self.chosen, by_fold, strict=True):
            chosen |= {label: models[0] for label, models in candidates.items()}
        contested = [label for label, models in by_fold[0].items() if len(models) > 1]
        if not contested:
            return
        scores = trial(
            [[model for label in contested for model in each[label]] for each in by_fold]
        )
        ends = np.cumsum([len(by_fold[0][label]) for label in contested])[:-1]
        for fold, candidates in enumerate(by_fold):
            for label, own in zip(contested, np.split(scores[fold], ends), strict=True):
                models = candidates[label]
                losses = own if self.metric in ERROR_METRICS else -own
                best = models[np.nan_to_num(losses).argmin()]
                self.chosen[fold][label] = best
                for model, score in zip(models, own, strict=True):
                    self.record(fold, label, model, score)
                self.note_edges(fold, label, [_numbers_of(model) for model in models])

    def record(self, fold: int, label: Label, model: object, score: float) -> None:
        """Keep a candidate's score. For ratings it is that at its best K, so K is no setting."""
        settings = settings_of(model, with_k=self.metric not in ERROR_METRICS)
        self._validation[fold, label].append((settings, score))

    def has_scores(self, fold: int, label: Label) -> bool:
        """Tell whether some candidate of a label was scored."""
        return (fold, label) in self._validation

    def note_edges(self, fold: int, label: Label, tried: Sequence[Mapping[str, float]]) -> None:
        """Note each chosen setting that is the lowest or highest tried, and could go further."""
        model = self.chosen[fold][label]
        for name, value in _numbers_of(model).items():
            values = {settings[name] for settings in tried if name in settings}
            for side, end, step in ("lowest", min, -1), ("highest", max, 1):
                if len(values) > 1 and value == end(values) and _can_move(model, name, step):
                    self._edges[fold, label].append(f"{name} = {value:g}, the {side} tried")

    def tables(self, most_neighbours: int) -> dict[str, Any]:
        """Return the `choices`, `validation` and `models` of a comparison."""
        models = {
            (label, fold): model
            for fold, chosen in enumerate(self.chosen)
            for label, model in chosen.items()
        }
        choices = [
            {
                "fold": fold,
                "measure": label,
                "model": as_code(model, most_neighbours, self._names),
                "complexity": getattr(model, "_complexity", USUAL_COMPLEXITY),
                "edges": "; ".join(self._edges[fold, label]),
            }
            for (label, fold), model in models.items()
        ]
        validation = [
            (fold, label, number, settings, score)
            for (fold, label), rows in self._validation.items()
            for number, (settings, score) in enumerate(rows)
        ]
        columns = ["fold", "measure", "candidate", "settings", self.metric]
        tables = {
            "choices": pd.DataFrame(choices),
            "validation": pd.DataFrame(validation, None, columns),
        }
        return tables | {"models": models}


def _numbers_of(model: object) -> dict[str, float]:
    """Return the settings that are numbers."""
    settings: dict[str, object] = settings_of(model, with_k=True)
    penalties = getattr(model, "penalties", None)
    if isinstance(model, Baseline) and penalties:
        settings |= dict(zip(("user penalty", "item penalty"), penalties, strict=True))
    return {
        name: float(value)
        for name, value in settings.items()
        if isinstance(value, Real) and not isinstance(value, bool)
    }


def _can_move(model: object, name: str, step: int) -> bool:
    """Tell whether a setting may go further. A beta of 0, or a K without limit, is no edge."""
    if not isinstance(model, Model):
        return True
    params = model.get_params()
    key = f"measure__{name}" if f"measure__{name}" in params else name
    if key not in params:
        return True
    value = params[key]
    try:
        is_count = key == name and isinstance(value, Integral)
        model._unfitted(**{key: value + step * (1 if is_count else 1e-6)})._check()
    except InputError:
        return False
    return not (key == "k" and value == NO_LIMIT)


def _names_of_namesakes(extra: object) -> dict[Measure, str]:
    """Name measures by their place in `extra`, where one factory gave them one name."""
    places: dict[Measure, str] = {}
    functions = defaultdict(set)
    for label, given in extra.items() if isinstance(extra, Mapping) else []:
        is_list = isinstance(given, list | tuple)
        for number, method in enumerate(given if is_list else [given]):
            measure = getattr(method, "measure", method)
            if isinstance(measure, FunctionMeasure | Custom):
                place = f"extra[{label!r}]" + f"[{number}]" * is_list
                places[measure] = place + ".measure" * (measure is not method)
                functions[repr(measure)].add(measure)
    return {
        measure: place for measure, place in places.items() if len(functions[repr(measure)]) > 1
    }
