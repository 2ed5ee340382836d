"""The predictors of ratings (`Baseline`, `KNN`, `Factors`, `Blend`) and the rankers.

A model holds settings and speaks in ids. Its fit works in codes, in which -1 stands for a user
or an item without training ratings.
"""

from .baseline import Baseline
from .blend import Blend
from .factors import Factors
from .knn_model import KNN
from .model import Model
from .names import as_model
from .popular import Popular
from .rating_model import RatingModel
from .recommender import Recommender

__all__ = [
    "KNN",
    "Baseline",
    "Blend",
    "Factors",
    "Model",
    "Popular",
    "RatingModel",
    "Recommender",
    "as_model",
]
