"""Bayesian similarity for collaborative filtering, and its rivals."""

from importlib import import_module
from typing import Any

from . import compat

__version__ = "0.2.0"
compat.install()

# The public names. They load at first use, so that `bsim --help` does not wait for numba.
_HOMES = {
    "errors": ["InputError", "InputWarning"],
    "scale": ["Scale"],
    "ratings": ["Ratings"],
    "reading": ["load", "load_dataset", "read_profile", "read_ratings"],
    "measures": [
        "MEASURES", "MSD", "Bayesian", "CentredCosine", "Cosine", "Custom", "LikedCosine", "Pearson",
        "PearsonBaseline", "Posterior", "beta_grid", "measure",
    ],
    "measures.tracing": ["Trace", "pair", "similarity", "trace"],
    "models": ["KNN", "Baseline", "Blend", "Recommender"],
    "evaluation.result": ["Result", "evaluate"],
    "evaluation.tuning": ["compare"],
    "evaluation.comparison": ["Comparison"],
    "evaluation.ranking": ["evaluate_top_n"],
    "evaluation.significance": ["paired_differences"],
}  # fmt: skip
_HOME = {name: home for home, names in _HOMES.items() for name in names}
__all__ = list(_HOME)


def __getattr__(name: str) -> Any:
    if name in ("measures", "notebook", "datasets"):
        return import_module(f".{name}", __name__)
    if name not in _HOME:
        raise AttributeError(f"module 'bsim' has no attribute {name!r}")
    return getattr(import_module(f".{_HOME[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
