"""Figures printed by Guo, Zhang and Yorke-Smith: in the journal (2016), and at IJCAI (2013)."""

import numpy as np
import pandas as pd

from ..paths import DATA

NAN = np.nan
TABLE_II = pd.DataFrame(
    [
        ("a1", "flat", [1, 1, 1], [1, 1, 1], NAN, 1.0, 0.952, 0.96),
        ("a2", "flat", [1, 1, 1], [2, 2, 2], NAN, 1.0, 0.677, 0.71),
        ("a3", "flat", [1, 1, 1], [5, 5, 5], NAN, 1.0, 0.0, 0.0),
        ("a4", "opposite", [1, 5, 1], [5, 1, 5], -1.0, 0.404, 0.0, 0.0),
        ("a5", "opposite", [2, 4, 4], [4, 2, 2], -1.0, 0.816, 0.446, 0.46),
        ("a6", "opposite", [2, 4, 4, 1], [4, 2, 2, 5], -1.0, 0.681, 0.334, 0.336),
        ("a7", "single", [1], [1], NAN, 1.0, 0.76, 0.96),
        ("a8", "single", [1], [2], NAN, 1.0, 0.39, 0.71),
        ("a9", "single", [1], [5], NAN, 1.0, 0.0, 0.0),
        ("a10", "cross", [1, 5], [5, 1], -1.0, 0.385, 0.0, 0.0),
        ("a11", "cross", [1, 3], [4, 2], -1.0, 0.707, 0.332, 0.383),
        ("a12", "cross", [5, 1], [5, 4], 1.0, 0.888, 0.530, 0.5616),
        ("a13", "cross", [4, 3], [3, 1], 1.0, 0.949, 0.485, 0.5623),
    ],
    columns=["id", "problem", "u", "v", "PCC", "COS", "BS", "BS-1"],
).set_index("id")

# Table III, and the best betas of section 5.3.
TABLE_III = pd.DataFrame(
    [
        ("filmtrust", 1508, 2071, 35_500, 1, 5, 0.0114, 0.6, 0.2, 0.1),
        ("ml-100k", 943, 1682, 100_000, 1, 5, 0.0630, 0.9, 0.2, 0.2),
        ("ml-1m", 6040, 3952, 1_000_000, 1, 5, 0.0447, 0.9, 0.1, 0.0),
        ("epinions", 40_200, 139_700, 664_800, 1, 5, 0.0005, 0.0, 0.9, 0.1),
        ("bookcrossing", 77_800, 186_000, 433_000, 1, 10, 0.0003, 0.5, 1.0, 0.0),
        ("flixster", 53_200, 18_200, 409_800, 0.5, 5, 0.0004, 0.0, 0.8, 0.1),
    ],
    columns=["dataset", "users", "items", "ratings", "low", "high", "density", "c", "beta1", "beta2"],
).set_index("dataset")

# The paper's Flixster sample is unpublished, so nothing printed about it can be checked.
FULL = ("filmtrust", "ml-100k", "ml-1m", "epinions", "bookcrossing")


def conference_curves() -> pd.DataFrame:
    """MAE against K in the conference version's Figures 2 and 3, for the data sets that can still be had."""
    curves = pd.read_csv(DATA / "published" / "ijcai2013_mae.csv")
    return curves[curves["dataset"].isin(FULL)]
