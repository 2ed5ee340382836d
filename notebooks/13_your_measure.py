# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -jupytext.text_representation.jupytext_version
#     text_representation:
#       extension: .py
#       format_name: percent
#       format_version: '1.3'
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 13. Your own measure
#
# A measure is one plain function. This chapter writes one, tunes it, ranks it among its rivals, and exports a table and
# a figure for a manuscript.

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
scheduler = None  # the address of a Dask scheduler
field_guide = False  # True adds the twelve measures of chapter 18, and takes about a minute more
export = None  # a folder for league.tex, curves.pdf and curves.svg

# %% [markdown]
# ## Write it
#
# Ours is **concordance**: the number of co-rated items on which two users stand on the same side of the item's mean,
# less the number on which they stand apart, as a share. Adding `shrink` to the count discounts small overlaps.
#
# | The function gets | |
# |---|---|
# | `pair.a`, `pair.b`, `pair.items` | Arrays over the co-rated items |
# | `pair.user`, `pair.other` | Whole profiles: `items`, `ratings`, `mean`, `sd` |
# | `pair.data` | The training ratings: `levels`, `item_mean`, `item_sd`, `item_counts[item, level]` |
#
# Its other arguments are its settings. It may use NumPy, loops and helper functions, as far as numba compiles them.

# %%
from pathlib import Path

import numpy as np
import pandas as pd

import bsim
from bsim.notebook import Run, curves, definitions, finding, forest, listed, say, show, to_latex


@bsim.measure
def concordance(pair, shrink=10.0):
    means = pair.data.item_mean[pair.items]
    return np.sign((pair.a - means) * (pair.b - means)).sum() / (len(pair.a) + shrink)


# %% [markdown]
# ## Evaluate it
#
# It goes wherever a built-in measure goes. Here it is as in [chapter 6](06_evaluation.ipynb), with nothing tuned.

# %%
run = Run(dataset, reading, folds, seed, scheduler=scheduler)
result = bsim.evaluate(
    run.ratings, {"Concordance": concordance, "BS": "bs", "PCC": "pcc", "Centred COS": "centred_cos"}, **run.options
)
curves(result.summary())
show(result.table())

# %% [markdown]
# ## Place it in the league
#
# Calling a measure gives the same one with other settings, without compiling again. Give a list of candidates, and
# [the league's](18_field_guide.ipynb#The-league) contest tunes among them as it does for everyone: inside the training ratings of the
# first fold, under each predictor.

# %%
league = definitions(18)
candidates = {"Concordance": [concordance(shrink=shrink) for shrink in (3, 10, 25, 50, 100, 200, 400, 1600)]}
extra = candidates | ({"field guide": "all"} if field_guide else {})
contests = {predictor: league.contest(run, extra, predictor) for predictor in ("mean", "residual")}

mae = pd.DataFrame({predictor: league.scores(contest) for predictor, contest in contests.items()}).sort_values(
    "residual"
)
show(mae, index=True)
say(f"The tuning chose {listed(contest.code('Concordance') for contest in contests.values())}.")

# %% [markdown]
# Each mark is our MAE minus a rival's, with [the bootstrap](09_fair.ipynb#Which-differences-are-real?). A filled one is
# significant.

# %%
gaps = {f"{predictor} predictor": contest.against("Concordance") for predictor, contest in contests.items()}
gaps = {title: rows[rows["other"].isin(mae.index)] for title, rows in gaps.items()}
forest(gaps, "Concordance minus the rival")

place, verdicts = mae.rank(method="min").loc["Concordance"], gaps["residual predictor"]["verdict"]
finding(
    f"On the first fold of {run.name}, a two-line measure takes place {place['mean']:.0f} of {len(mae)} under the paper's "
    f"predictor and place {place['residual']:.0f} under the residual one. There it is significantly better than "
    f"{(verdicts == 'better').sum()} of its rivals, and significantly worse than {(verdicts == 'worse').sum()}."
)

# %% [markdown]
# ## Export
#
# The table needs LaTeX's `booktabs`. Each column's best is bold, and a star marks a measure that is significantly
# worse than it. Lines in the figure differ in dashes and markers, so they can be told apart in grey.

# %%
worse = pd.DataFrame({p: c.against(c.best).set_index("other")["verdict"] == "better" for p, c in contests.items()})
print(latex := to_latex(mae, worse))

if export:
    (folder := Path(export)).mkdir(parents=True, exist_ok=True)
    (folder / "league.tex").write_text(latex, "utf-8")
    for kind in ("pdf", "svg"):
        curves(result.summary(), save=folder / f"curves.{kind}")

# %% [markdown]
# One fold is a first look. For a manuscript, cross-validate with `bsim.compare(ratings, extra, repeats=3)`. To have
# your measure in chapters 6, 9, 16 and 17 of a report, save its cell as `mine.py` and run
# `bsim report --measure mine.py:concordance`.
#
# ## Exercises
#
# **1.** Write the Jaccard index: the share of the items that either user rated which both did.
#
# <details><summary>Solution</summary>
#
# `bsim.pair` lets you try a function in plain Python, where `print` works.
#
# ```python
# def jaccard(pair):
#     return len(pair.a) / (len(pair.user.items) + len(pair.other.items) - len(pair.a))
#
#
# assert jaccard(bsim.pair([5, 3, np.nan], [np.nan, 4, 2])) == 1 / 3
# ```
#
# </details>
#
# **2.** Write a measure that also scores two users with no item in common, by how close their means are.
#
# <details><summary>Solution</summary>
#
# ```python
# @bsim.measure(overlap=False)
# def alike_in_kindness(pair):
#     return 1 / (1 + abs(pair.user.mean - pair.other.mean))
#
#
# assert bsim.similarity([5, np.nan], [np.nan, 4], alike_in_kindness) == 0.5
# ```
#
# </details>
