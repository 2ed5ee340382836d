from functools import cache
from pathlib import Path
from urllib.parse import unquote

import naive
import nbformat
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import bsim
from bsim.reading import datasets
from bsim.report import pages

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


def all_pairs(ratings, measure):
    search = bsim.KNN(measure).fit(ratings).fitted_.sides[0].neighbours.search
    return np.array([search.similarities(row, search.members) for row in range(len(ratings.users))])


def oracle(ratings):
    rows = ratings.to_frame()[["user", "item", "rating"]].itertuples(index=False)
    return naive.Data(list(rows), ratings.scale.values.tolist())


def real(name):
    if not datasets.locate(name):
        pytest.skip(f"{name} is not in $BSIM_DATA")
    return bsim.load_dataset(name)


def dead_links(files):
    """In pages, Markdown and notebooks: the links to a file or a heading that is not there."""

    @cache
    def parsed(path):
        text = (
            pages.notebook_html(nbformat.read(path, 4))
            if path.suffix == ".ipynb"
            else path.read_text("utf-8")
        )
        return BeautifulSoup(
            pages.MARKDOWN.render(text) if path.suffix == ".md" else text, "html.parser"
        )

    def anchors(path):
        headings = [
            heading.text.replace(" ", "-") for heading in parsed(path).find_all(["h2", "h3"])
        ]
        return (
            [tag["id"] for tag in parsed(path).select("[id]")]
            if path.suffix == ".html"
            else headings
        )

    dead = []
    for file in files:
        for link in (
            tag["href"] for tag in parsed(file).select("a[href]") if "://" not in tag["href"]
        ):
            name, _, anchor = unquote(link).partition("#")
            target = (file.parent / name).resolve() if name else file
            if not target.exists() or (anchor and anchor not in anchors(target)):
                dead.append(f"{file.name}: {link}")
    return dead
