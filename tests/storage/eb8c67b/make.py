"""Wrote this folder's fixtures. Under commit eb8c67b: python make.py CHECKOUT_OF_THAT_COMMIT"""

import gzip
import inspect
import json
import os
import pickle
import re
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from own import agreement, share

import bsim
from bsim import cli
from bsim.report.chapters import find_chapters

checkout = Path(sys.argv[1]).resolve()
os.chdir(Path(__file__).parent)

rng = np.random.default_rng(0)
user, item = ((count * rng.random(900) ** 1.7).astype(int) for count in (50, 40))
taste = (rng.normal(size=(50, 2))[user] * rng.normal(size=(40, 2))[item]).sum(axis=1)
frame = pd.DataFrame(
    {"user": user, "item": item, "rating": np.rint(rng.normal(3.4 + taste, 0.7)).clip(1, 5)}
)
frame = frame.drop_duplicates(["user", "item"])
frame.assign(
    timestamp=rng.permutation(len(frame)), title=frame["item"].map("Film {}".format)
).to_csv("mine.csv", index=False)
ratings = bsim.read_ratings("mine.csv")

models = {
    "knn": bsim.KNN(bsim.Bayesian(0.2, 0.3), 7),
    "knn by item": bsim.KNN("pearson_baseline", 7, "item", "residual", 3),
    "knn custom": bsim.KNN(bsim.Custom(agreement, share), 7),
    "blend": bsim.Blend(seed=1),
    "baseline": bsim.Baseline(penalties=(2, 4)),
    "item mean": bsim.Baseline("item_mean"),
}
users, items = np.repeat(np.arange(0, 55, 6), 9), np.tile(np.arange(0, 45, 5), 10)
stored = {name: model.fit(ratings) for name, model in models.items()}
stored |= {"ratings": ratings, "unfitted": bsim.KNN("pcc", 3), "measures": bsim.MEASURES}
stored |= {
    "result": bsim.evaluate(ratings, ["bs", "pcc"], [3, 9]),
    "comparison": bsim.compare(ratings),
}
stored |= {"trace": bsim.trace([2, 4, 4, 1], [4, 2, 2, 5])}
Path("pickles.gz").write_bytes(
    gzip.compress(pickle.dumps({k: pickle.dumps(v) for k, v in stored.items()}), mtime=0)
)


def arguments(function):
    return [[p.name, p.kind.name] for p in inspect.signature(function).parameters.values()]


names = {name: getattr(bsim, name) for name in dir(bsim)}
names |= {
    type(stored[name]).__name__: type(stored[name]) for name in ("result", "comparison", "trace")
}
signatures = {name: arguments(value) for name, value in names.items() if inspect.isfunction(value)}
for name, kind in names.items():
    if inspect.isclass(kind) and name != "InputError":
        signatures |= {name: arguments(kind)} if name in dir(bsim) else {}
        for member, value in inspect.getmembers(kind):
            if not member.startswith("_"):
                signatures[f"{name}.{member}"] = arguments(value) if callable(value) else None
commands = cli._parser()._subparsers._group_actions[0].choices
expected = {
    "users": users.tolist(),
    "items": items.tolist(),
    "predictions": {
        name: model.predict(users, items).round(12).tolist() for name, model in models.items()
    },
    "interval": models["blend"].predict_interval(users, items)["low"].round(12).tolist(),
    "checksum": ratings.checksum,
    "summary": stored["result"].summary()["mae"].dropna().round(12).tolist(),
    "names": dir(bsim),
    "signatures": signatures,
    "flags": {name: sorted(parser._option_string_actions) for name, parser in commands.items()},
    "parameters": {chapter.name: chapter.parameters for chapter in find_chapters()},
    "manual": re.findall(r"```python\n(.*?)```", (checkout / "docs/using.md").read_text(), re.S),
}
Path("expected.json").write_text(
    "{\n" + ",\n".join(f'"{k}": {json.dumps(v)}' for k, v in expected.items()) + "\n}\n"
)

with (
    tempfile.TemporaryDirectory() as scratch,
    zipfile.ZipFile("files.zip", "w", zipfile.ZIP_LZMA) as archive,
):
    cli.main(["init", f"{scratch}/book"])
    cli.main(
        [
            "report",
            "mine.csv",
            "--folds",
            "3",
            "--chapters",
            "6,7,8,9,14,15,16,17",
            "--out",
            f"{scratch}/report",
        ]
    )
    for path in [*Path(scratch).glob("book/**/*.py"), *Path(scratch).glob("report/tables/*/*")]:
        archive.write(path, path.relative_to(scratch))
    for name in "sample", "filmtrust":
        for path in (checkout / "reports/results" / name).iterdir():
            archive.write(path, path.relative_to(checkout / "reports"))
