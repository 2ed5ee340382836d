"""The similarity measures. `bayesian.py` is the paper's, and the others are its rivals."""

from ..engine.pairs import Data, Pair, Profile
from . import catalogue
from .base import Measure
from .bayesian import Bayesian, automatic_c, beta_grid
from .catalogue import CATALOGUE
from .cosine import CentredCosine, Cosine, LikedCosine
from .custom import Custom
from .functions import FunctionMeasure, measure
from .heuristics import PIP, SM
from .msd import MSD
from .names import MEASURES, PAPER, as_measure
from .pearson import Pearson
from .residuals import PearsonBaseline, Posterior

__all__ = [
    "CATALOGUE",
    "MEASURES",
    "MSD",
    "PAPER",
    "PIP",
    "SM",
    "Bayesian",
    "CentredCosine",
    "Cosine",
    "Custom",
    "Data",
    "FunctionMeasure",
    "LikedCosine",
    "Measure",
    "Pair",
    "Pearson",
    "PearsonBaseline",
    "Posterior",
    "Profile",
    "as_measure",
    "automatic_c",
    "beta_grid",
    "catalogue",
    "measure",
]
