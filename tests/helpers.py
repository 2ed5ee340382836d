import naive
import numpy as np
import pandas as pd
import pytest

import bsim
from bsim import datasets

SCALES = {"stars": (1, 5, 1), "halves": (0.5, 4, 0.5), "signed": (-2, 2, 1), "from zero": (0, 10, 1), "two": (0, 1, 1)}


def random_frame(seed=0, users=40, items=30, size=500, scale=(1, 5, 1)):
    """Ratings with tastes to find, and long tails of users and items."""
    rng = np.random.default_rng(seed)
    user, item = ((count * rng.random(size) ** 1.7).astype(int) for count in (users, items))
    taste = (rng.normal(size=(users, 2))[user] * rng.normal(size=(items, 2))[item]).sum(axis=1)
    place = 0.6 + 0.2 * taste + 0.1 * rng.normal(size=users)[user] + 0.15 * rng.normal(size=size)
    low, high, step = scale
    rating = low + step * np.rint(place.clip(0, 1) * (high - low) / step)
    frame = pd.DataFrame({"user": user, "item": item, "rating": rating})
    return frame.drop_duplicates(["user", "item"]).reset_index(drop=True)


def random_ratings(*args, scale=(1, 5, 1), **kwargs):
    return bsim.Ratings.from_frame(random_frame(*args, scale=scale, **kwargs), scale=scale)


def oracle(ratings):
    rows = ratings.to_frame()[["user", "item", "rating"]].itertuples(index=False)
    return naive.Data(list(rows), ratings.scale.values.tolist())


def real(name):
    if not datasets.locate(name):
        pytest.skip(f"{name} is not in $BSIM_DATA")
    return bsim.load_dataset(name)
