"""The similarity measures, by name."""

from ..engine.pairs import Data, Pair, Profile
from ..errors import InputError, check_choice
from . import catalogue
from .base import Measure
from .bayesian import Bayesian, automatic_c, beta_grid
from .classic import MSD, PIP, SM, CentredCosine, Cosine, LikedCosine, Pearson, PearsonBaseline
from .own import CATALOGUE, Custom, Plain, from_file, measure
from .posterior import Posterior

__all__ = [
    "CATALOGUE", "MEASURES", "MSD", "PAPER", "PIP", "SM", "Bayesian", "CentredCosine", "Cosine", "Custom", "Data",
    "LikedCosine", "Measure", "Pair", "Pearson", "PearsonBaseline", "Plain", "Posterior", "Profile", "as_measure",
    "automatic_c", "beta_grid", "catalogue", "measure",
]  # fmt: skip

MEASURES: dict[str, Measure] = {
    "bs": Bayesian(),
    "pcc": Pearson(),
    "cos": Cosine(),
    "msd": MSD(),
    "iufcos": Cosine(iuf=True),
    "capcc": Pearson(rho=0.5),
    "pip": PIP(),
    "sm": SM(),
    "msd_bounded": MSD("bounded"),
    "jaccard_msd": MSD("jaccard"),
    "centred_cos": CentredCosine(),
    "pcc_significance": Pearson(significance=50),
    "pcc_shrunk": Pearson(shrinkage=100),
    "pearson_baseline": PearsonBaseline(),
    "posterior": Posterior(),
    **CATALOGUE,
}

# The paper's eight, under the paper's labels.
PAPER = {label: MEASURES[label.lower()] for label in ("BS", "PCC", "COS", "MSD", "iufCOS", "caPCC", "PIP", "SM")}


def as_measure(given: object) -> Measure:
    """From a measure, a name or "file.py:name"."""
    if isinstance(given, str) and ":" in given:
        given = from_file(given)[1]
    if isinstance(given, Measure):
        return given
    if callable(given):
        raise InputError(f"{given!r} is not a measure yet: wrap a function in bsim.measure, and call a class.")
    check_choice("measure", name := given.lower() if isinstance(given, str) else given, MEASURES)
    return MEASURES[str(name)]
