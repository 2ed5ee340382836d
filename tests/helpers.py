"""Generated data, and the bridges from bsim's objects to the oracle's."""

import re
from pathlib import Path

import naive
import numpy as np
import pandas as pd
import pytest

import bsim
from bsim.reading import datasets

CASES = Path(__file__).with_name("cases")
BUILT_IN = [name for name in bsim.MEASURES if name not in bsim.measures.CATALOGUE]
NASTY = '=1+1 <script>alert(1)</script> $x_{$ *a* {{ 7 }} "q"'
SCALES = {
    "stars": (1, 5, 1),
    "halves": (0.5, 4, 0.5),
    "signed": (-2, 2, 1),
    "from zero": (0, 10, 1),
    "two": (0, 1, 1),
}
CLUBS = 8
CLUB_SIZE = 25  # in items


def random_frame(seed=0, users=40, items=30, size=500, scale=(1, 5, 1)):
    """Make ratings with tastes to find, and long tails of users and items."""
    rng = np.random.default_rng(seed)
    user = (users * rng.random(size) ** 1.7).astype(int)
    item = (items * rng.random(size) ** 1.7).astype(int)
    taste = (rng.normal(size=(users, 2))[user] * rng.normal(size=(items, 2))[item]).sum(axis=1)
    place = 0.6 + 0.2 * taste + 0.1 * rng.normal(size=users)[user] + 0.15 * rng.normal(size=size)
    low, high, step = scale
    rating = low + step * np.rint(place.clip(0, 1) * (high - low) / step)
    frame = pd.DataFrame({"user": user, "item": item, "rating": rating})
    return frame.drop_duplicates(["user", "item"]).reset_index(drop=True)


def random_ratings(*args, scale=(1, 5, 1), **kwargs):
    return bsim.read_ratings(random_frame(*args, scale=scale, **kwargs), scale=scale)


def clubs(users=400, each=12):
    """Make ratings in which user u keeps to the items of club u % 8, and likes most of them."""
    rng = np.random.default_rng(0)
    user = np.repeat(np.arange(users), each)
    item = user % CLUBS * CLUB_SIZE + rng.integers(CLUB_SIZE, size=len(user))
    frame = pd.DataFrame({"user": user, "item": item})
    frame["rating"] = rng.choice([1, 2, 3, 4, 4, 5, 5, 5], len(user))
    return frame.drop_duplicates(["user", "item"], ignore_index=True)


def share_in_own_club(lists):
    return (lists["item"] // CLUB_SIZE == lists["user"] % CLUBS).mean()


def seasons(users=600, days=100):
    """Make purchases of which half follow a user's club, and half the season's own items."""
    rng = np.random.default_rng(0)
    user = rng.integers(users, size=14_000)
    day = rng.integers(days, size=len(user))
    in_season = day * 4 // days * 6 + rng.integers(6, size=len(user))
    item = np.where(rng.random(len(user)) < 0.5, in_season, rng.integers(24, size=len(user)))
    frame = pd.DataFrame({"user": user, "item": user % CLUBS * CLUB_SIZE + item, "timestamp": day})
    return frame.sort_values("timestamp").drop_duplicates(["user", "item"], ignore_index=True)


def all_pairs(ratings, measure):
    """Return the engine's similarity of every two users, before anything is cut at 0."""
    search = bsim.KNN(measure).fit(ratings).fitted_.core.sides[0].neighbours.search
    return np.array([search.similarities(row, search.members) for row in range(len(ratings.users))])


def oracle(ratings):
    rows = ratings.to_frame()[["user", "item", "rating"]].itertuples(index=False)
    return naive.Data(list(rows), ratings.scale.values.tolist())


def real(name):
    if not datasets.locate(name):
        pytest.skip(f"{name} is not in $BSIM_DATA")
    return bsim.load_dataset(name)


def python_blocks(text):
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)
