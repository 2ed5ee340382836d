"""A report is passed on to others. It shows no path, and by default no user id of a file."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd

from ..core.ids import Ids
from ..core.ratings import AnyRatings, Ratings

REPORT_VARIABLE = "BSIM_REPORT"  # a report's kernels have it, as one of these two
HIDE_IDS = "hide ids"
SHOW_IDS = "show ids"


def for_showing(ratings: AnyRatings) -> AnyRatings:
    """In a report, give the users of a file neutral labels. No result changes."""
    if ratings.dataset or os.environ.get(REPORT_VARIABLE) != HIDE_IDS:
        return ratings
    return replace(ratings, users=Ids(_neutral_labels(ratings)))


def file_for_showing(file: str) -> str:
    """In a report, cut a path down to the file's name."""
    return Path(file).name if REPORT_VARIABLE in os.environ else file


def options_for_showing(reading: Mapping[str, Any]) -> dict[str, Any]:
    """Do the same for the path among some reading options."""
    if not isinstance(reading.get("titles"), str | os.PathLike):
        return dict(reading)
    return {**reading, "titles": file_for_showing(str(reading["titles"]))}


def _neutral_labels(ratings: Ratings) -> pd.Index:
    """Make labels such as "Person KQX". Numbers, or letters in order, would give ids away."""
    count = len(ratings.users)
    length = 1
    while len(ascii_uppercase) ** length < count:
        length += 1
    # The same in every chapter, and unknown to anyone who lacks the data.
    digest = hashlib.sha256(ratings.matrix.item.tobytes() + ratings.matrix.level.tobytes())
    rng = np.random.default_rng(list(digest.digest()))
    numbers = rng.choice(len(ascii_uppercase) ** length, count, replace=False)
    digits = np.unravel_index(numbers, [len(ascii_uppercase)] * length)
    letters = np.array(list(ascii_uppercase), object)[np.array(digits)]
    return pd.Index("Person " + letters.sum(axis=0), dtype=str)
