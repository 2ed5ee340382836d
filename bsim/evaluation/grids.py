"""Who takes part in `compare`, and the settings that each is tuned over.

Every grid spans its setting's useful range in like steps.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ..measures import CATALOGUE, Bayesian, Pearson, PearsonBaseline, Posterior, beta_grid
from ..models import Baseline

# The kinds of row that are no similarity measure.
NO_NEIGHBOURS = "no neighbours"
OTHER_MODEL = "other model"
VARIANT = "variant"

NO_LIMIT = 2**24  # as a K
KS_FOR_SETTINGS = (10, 25, 50, NO_LIMIT)
KS = (5, 10, 20, 30, 50, 100, 200, NO_LIMIT)
DAMPINGS = np.array([0, *(float(f"{d}e{power}") for power in range(-5, 6) for d in (1, 2, 5))])

RHOS = (0.5, 1, 2, 2.5, 3, 5, 10)  # the paper's
STRENGTHS = (3, 10, 25, 50, 100, 200, 400, 1600)
PENALTIES = (0.1, 0.5, 1.0, 2.0, 4.0, 8.0, 20.0, 100.0)
# The grid of betas has the default c. These try MovieLens's, and none at all.
OTHER_CS = [
    Bayesian(0.1, 0, c=0.9, delta=0),
    Bayesian(0.2, 0.1, c=0.9, delta=0),
    Bayesian(1, 0, c=0, delta=0),
]
POSTERIORS = [
    Posterior(strength, overlap, sharpness, stranger)
    for strength in (20.0, 60.0)
    for overlap, sharpness in [(0.3, 3.0), (0.3, 8.0), (1.0, 3.0), (1.0, 8.0), (3.0, 3.0)]
    for stranger in (0.3, 0.0, -0.3)
]

Family = dict[str, Sequence[object]]  # each label's candidates

FAMILIES: dict[str, Family] = {
    "in the paper": {
        "BS": [Bayesian(), *beta_grid(delta=0), *OTHER_CS],
        "PCC": ["pcc"],
        "COS": ["cos"],
        "MSD": ["msd"],
        "iufCOS": ["iufcos"],
        "caPCC": [Pearson(rho) for rho in RHOS],
        "PIP": ["pip"],
        "SM": ["sm"],
    },
    "left out": {
        "Bounded MSD": ["msd_bounded"],
        "Jaccard MSD": ["jaccard_msd"],
        "Centred COS": ["centred_cos"],
        "Weighted PCC": [Pearson(significance=n) for n in STRENGTHS],
        "Shrunk PCC": [Pearson(shrinkage=n) for n in STRENGTHS],
        "Baseline PCC": [PearsonBaseline(n) for n in STRENGTHS],
    },
    "ours": {"Posterior": POSTERIORS},
    NO_NEIGHBOURS: {
        "Global mean": ["global_mean"],
        "User mean": ["user_mean"],
        "Item mean": ["item_mean"],
        "Biases": [Baseline("biases", pair) for pair in product(PENALTIES, PENALTIES)],
    },
}

LABEL_OF_NAME = {label.lower(): label for label in FAMILIES["in the paper"]} | {
    "msd_bounded": "Bounded MSD",
    "jaccard_msd": "Jaccard MSD",
    "centred_cos": "Centred COS",
    "pcc_significance": "Weighted PCC",
    "pcc_shrunk": "Shrunk PCC",
    "pearson_baseline": "Baseline PCC",
    "posterior": "Posterior",
}

FIELD_GUIDE: Family = {name: [measure] for name, measure in CATALOGUE.items()}
FIELD_GUIDE["bcf"] = [CATALOGUE["bcf"](item_norms=reading) for reading in (False, True)]
FIELD_GUIDE["ipwr"] = [
    CATALOGUE["ipwr"](alpha=alpha, whole_profiles=reading)
    for reading in (False, True)
    for alpha in (0.0, 0.02, 0.1, 0.5, 0.9)
]
