"""One look for every figure, and one colour for each measure throughout."""

import zlib
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import seaborn as sns

COLOURS = {
    "BS": "#d62728", "PCC": "#1f77b4", "COS": "#2ca02c", "MSD": "#9467bd",
    "iufCOS": "#98df8a", "caPCC": "#17becf", "PIP": "#ff7f0e", "SM": "#8c564b",
    "Bounded MSD": "#c5b0d5", "Jaccard MSD": "#5b2c83", "Centred COS": "#0b5d1e",
    "Weighted PCC": "#6b8fd6", "Shrunk PCC": "#0a3161", "Baseline PCC": "#008080",
    "Global mean": "#c7c7c7", "User mean": "#7f7f7f", "Item mean": "#a5a5a5", "Biases": "#222222",
    "Most popular": "#555555", "Blend": "#b8860b", "BestComb": "#000000", "BS less delta": "#f4a3a3",
    "Consistency": "#e377c2", "Singularity": "#bcbd22", "Semantics": "#3b5b6b",
    "No chance correlation": "#ad494a", "BS-no-chance": "#ad494a", "BS-no-weights": "#e7ba52",
    "No system bias": "#f4a3a3", "Uniform prior": "#637939", "Item singularity": "#7b4173",
}  # fmt: skip
VIEW_TITLES = {"all": "all users", "cold_users": "cold users", "niche_items": "niche items"}


def colour(label: str) -> Any:
    return COLOURS.get(label) or sns.color_palette("husl", 12)[zlib.crc32(label.encode()) % 12]


def panels(rows: int = 1, columns: int = 1, width: float = 9, height: float = 3, **options: Any) -> np.ndarray:
    """A figure's axes as a flat array; `height` is that of one row."""
    # parse_math: a label between dollar signs is someone's text.
    sns.set_theme("notebook", "whitegrid", font="DejaVu Sans", font_scale=0.8, rc={"text.parse_math": False})
    size: dict[str, Any] = {"figsize": (width, height * rows), "dpi": 90, "layout": "constrained", "squeeze": False}
    return plt.subplots(rows, columns, **size, **options)[1].ravel()


def finish(axes: np.ndarray | None = None) -> None:
    """Show the figure, with one legend for these axes beside it."""
    entries: dict[str, Any] = {}
    for ax in [] if axes is None else axes:
        entries |= {line.get_label(): line for line in [*ax.lines, *ax.containers, *ax.collections]}
    if entries := {label: line for label, line in entries.items() if not label.startswith("_")}:
        plt.gcf().legend(entries.values(), entries, loc="outside right upper", frameon=False)
    plt.show()
