"""Wrote this folder's fixtures. Under commit 6b97342: python make.py CHECKOUT_OF_THAT_COMMIT"""

import gzip
import json
import os
import pickle
import re
import shutil
import sys
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import bsim
from bsim import cli

HERE = Path(__file__).resolve().parent
CHECKOUT = Path(sys.argv[1]).resolve()
USERS = np.repeat(np.arange(0, 55, 6), 9).tolist()
ITEMS = np.tile(np.arange(0, 45, 5), 10).tolist()


@bsim.measure
def near(pair, shrink=25.0):
    return len(pair.a) / (len(pair.a) + shrink) / (1 + abs(pair.a - pair.b).mean())


def fitted_models(ratings):
    custom = bsim.Custom(lambda pair: 1.0 * (pair.a == pair.b), lambda sums, n: sums[0] / (n + 2))
    models = {
        "knn": bsim.KNN(),
        "knn with betas": bsim.KNN(bsim.Bayesian(0.2, 0.3), 7),
        "knn by item": bsim.KNN("bs", 7, "item", "residual", 3),
        "knn posterior": bsim.KNN("posterior", 7, predictor="residual"),
        "knn own": bsim.KNN(near(shrink=5), 7),
        "knn custom": bsim.KNN(custom, 7),
        "knn ipwr": bsim.KNN(bsim.measures.CATALOGUE["ipwr"](alpha=0.1), 7),
        "blend": bsim.Blend(seed=1),
        "blend of one measure": bsim.Blend(bsim.Bayesian(), overlap=False),
        "baseline": bsim.Baseline(penalties=(2, 4)),
        "item mean": bsim.Baseline("item_mean"),
        "recommender": bsim.Recommender(k=10, head=20),
        "recommender with bs": bsim.Recommender("bs", k=10, head=20),
    }
    models = {name: model.fit(ratings) for name, model in models.items()}
    models["knn changed after its fit"] = bsim.KNN("pcc", 3).fit(ratings).set_params(k=9)
    with_printed_c = replace(ratings, c=0.6)
    models["knn with a printed c"] = bsim.KNN().fit(with_printed_c)
    models["knn by item with a printed c"] = bsim.KNN(by="item").fit(with_printed_c)
    return models


def evaluations(ratings):
    result = bsim.evaluate(ratings, ["bs", "pcc", bsim.KNN("cos", 4), "biases"])
    result.differences("bs")
    train, test = ratings.split()
    return {
        "result": result,
        "fixed split": bsim.evaluate(train, ["bs", "pcc"], [3, 9], test=test),
        "comparison": bsim.compare(ratings),
        "top n": bsim.evaluate_top_n(ratings, ["recommender", "pcc"], folds=2),
    }


def write_pickles():
    ratings = bsim.read_ratings(HERE.parent / "mine.csv")
    models = fitted_models(ratings)
    stored = models | evaluations(ratings)
    stored["ratings"] = ratings
    stored["scale"] = ratings.scale
    stored["ids"] = ratings.users
    stored["measures"] = bsim.MEASURES
    stored["unfitted"] = bsim.KNN("pcc", 3)
    stored["trace"] = bsim.trace([2, 4, 4, 1], [4, 2, 2, 5])
    stored["pair"] = bsim.pair([2, 4, 4, 1], [4, 2, 2, 5])
    pickles = {name: pickle.dumps(value) for name, value in stored.items()}
    (HERE / "pickles.gz").write_bytes(gzip.compress(pickle.dumps(pickles), mtime=0))

    documents = [(CHECKOUT / name).read_text() for name in ("README.md", "docs/using.md")]
    expected = {
        "users": USERS,
        "items": ITEMS,
        "predictions": {
            name: model.predict(USERS, ITEMS).round(12).tolist() for name, model in models.items()
        },
        "lists": {
            name: model.recommend([0, 7, 30], 4)["item"].tolist() for name, model in models.items()
        },
        "interval": models["blend"].predict_interval(USERS, ITEMS)["low"].round(12).tolist(),
        "checksum": ratings.checksum,
        "summary": stored["result"].summary()["mae"].dropna().round(12).tolist(),
        "predicted by bs": stored["fixed split"].predictions()["bs"].round(12).tolist(),
        "advice": stored["comparison"].advice(),
        "examples": [re.findall(r"```python\n(.*?)```", text, re.S) for text in documents],
    }
    lines = [f'"{name}": {json.dumps(value)}' for name, value in expected.items()]
    (HERE / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_files():
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        shutil.copy(HERE.parent / "mine.csv", ".")
        cli.main(["init", "book"])
        cli.main(["report", "mine.csv", "--folds", "3", "--chapters", "3,15", "--out", "report"])
        files = [*Path().glob("book/notebooks/*.py"), *Path("report").rglob("*")]
        with zipfile.ZipFile(HERE / "files.zip", "w", zipfile.ZIP_LZMA) as archive:
            for path in sorted(files):
                archive.write(path)


write_pickles()
write_files()
