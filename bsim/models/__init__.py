"""Models that predict, recommend and explain: thin layers over the engine."""

from ..errors import InputError, check_choice, check_count
from ..measures import MEASURES
from .blend import Blend
from .knn import BASELINES, KNN, Baseline
from .model import Model
from .recommender import Recommender

__all__ = ["KNN", "Baseline", "Blend", "Model", "Recommender", "as_model"]


def as_model(method: object, threads: int | None = None) -> Model:
    """An unfitted model with checked settings, from a model, a measure or the name of either."""
    if isinstance(method, Model):
        model = type(method)(**method.get_params(deep=False))
    elif isinstance(method, str) and ":" not in method:
        named = {"blend": Blend(), "recommender": Recommender()} | {kind: Baseline(kind) for kind in BASELINES}
        check_choice("measure", name := method.lower(), [*MEASURES, *named])
        model = named.get(name) or KNN(name)
    elif hasattr(method, "fit"):
        raise InputError(f"{method!r} is not one of bsim's models. Only evaluate_top_n takes others.")
    else:
        model = KNN(method)  # type: ignore[arg-type]
    if threads is not None:
        check_count("threads", threads)
        if hasattr(model, "threads"):
            model.threads = threads
    model._check()
    return model
