"""The predictors of ratings (`Baseline`, `KNN`, `Factors`, `Blend`) and the models of lists.

A model's public methods speak in ids. Its private ones work in codes, in which -1 stands for a
user or an item without training ratings. They take the ratings of the users who are asked about
as an argument: the training ratings themselves, or those of new users.
"""

from .base import Model
from .baseline import Baseline
from .blend import Blend
from .factors import Factors
from .knn import KNN
from .popular import Popular
from .predictor import RatingModel
from .recommender import EASE, Recommender

__all__ = [
    "EASE",
    "KNN",
    "Baseline",
    "Blend",
    "Factors",
    "Model",
    "Popular",
    "RatingModel",
    "Recommender",
]
