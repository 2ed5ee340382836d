"""A prior on tastes, which each rating updates. `Factors` is this alone, and `Blend` has it too."""

from .learning import FactorsFit, learn, usual_factors
from .predicting import Tastes

__all__ = ["FactorsFit", "Tastes", "learn", "usual_factors"]
