"""Bayesian similarity for collaborative filtering, and its rivals."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# The public names. They load at first use, so that `bsim --help` does not wait for numba.
_HOMES = {
    "errors": ["InputError"],
    "scale": ["Scale"],
    "ratings": ["Ratings"],
    "reading": ["read_ratings"],
    "datasets": ["load", "load_dataset"],
    "measures": ["MEASURES", "Bayesian", "CentredCosine", "Cosine", "MSD", "Pearson", "PearsonBaseline"],
    "measures.bayesian": ["beta_grid"],
    "measures.custom": ["Custom"],
    "pairs": ["similarity", "trace"],
    "models.knn": ["KNN", "Baseline"],
    "models.blend": ["Blend"],
    "evaluation": ["evaluate"],
    "evaluation.fair": ["compare"],
    "evaluation.ranking": ["evaluate_top_n"],
}
_HOME = {name: home for home, names in _HOMES.items() for name in names}
__all__ = list(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module 'bsim' has no attribute {name!r}")
    return getattr(import_module(f".{_HOME[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
