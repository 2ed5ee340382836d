"""The models by name."""

from ..core.checks import check_choice, check_optional_count
from ..core.errors import InputError
from ..measures import MEASURES, as_measure
from ..measures.names import names_a_file
from .baseline import KINDS, Baseline
from .blend import Blend
from .factors import Factors
from .knn_model import KNN
from .model import Model
from .popular import Popular
from .recommender import Recommender


def as_model(method: object, threads: int | None = None) -> Model:
    """Make an unfitted model with checked settings, from a model, a measure or a name."""
    check_optional_count("threads", threads)
    model = _new_model(method)
    if threads is not None and "threads" in model.get_params(deep=False):
        model.set_params(threads=threads)
    model._check()
    return model


def _new_model(method: object) -> Model:
    if isinstance(method, Model):
        return type(method)(**method.get_params(deep=False))
    if isinstance(method, str) and not names_a_file(method):
        name = method.lower()
        named: dict[str, Model] = {"blend": Blend(), "factors": Factors()}
        named |= {"recommender": Recommender(), "popular": Popular()}
        named |= {kind: Baseline(kind) for kind in KINDS}
        check_choice("measure", name, [*MEASURES, *named])
        return named.get(name) or KNN(name)
    if hasattr(method, "fit"):
        raise InputError(
            f"{method!r} is not one of bsim's models. Only evaluate_top_n takes others."
        )
    return KNN(as_measure(method))
