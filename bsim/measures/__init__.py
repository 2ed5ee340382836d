"""The similarity measures, by name."""

from collections.abc import Hashable, Iterable

from ..errors import check_choice
from .base import Measure
from .bayesian import Bayesian
from .centred import CentredCosine, PearsonBaseline
from .classic import MSD, PIP, SM, Cosine, Pearson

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
}

# The paper's eight, under the paper's labels.
PAPER = {label: MEASURES[label.lower()] for label in ("BS", "PCC", "COS", "MSD", "iufCOS", "caPCC", "PIP", "SM")}


def as_measure(measure: Measure | str) -> Measure:
    if isinstance(measure, Measure):
        return measure
    name = measure.lower() if isinstance(measure, str) else measure
    check_choice("measure", name, MEASURES)
    return MEASURES[name]


def by_walk(measures: Iterable[Measure]) -> list[list[Measure]]:
    """The measures in groups that can share a walk."""
    groups: dict[Hashable, list[Measure]] = {}
    for measure in measures:
        groups.setdefault(measure.walk_key(), []).append(measure)
    return list(groups.values())
