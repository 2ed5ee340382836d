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
# # 17. Beyond the paper: predicting the future
#
# Random folds let a model learn from ratings given after the one that it predicts. A real system cannot. Does the
# order of the measures survive a split by time?

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
measures = []  # more measures: names, objects or "file.py:name"
scheduler = None  # the address of a Dask scheduler
workspace = None  # a folder for the result tables

# %% tags=["definitions"]
from contextlib import suppress

import pandas as pd

import bsim
from bsim.measures import PAPER
from bsim.notebook import Run, definitions, finding, finish, line, listed, panels, show

lists = definitions(16)  # its BS and its three strong rivals

# %% [markdown]
# ## Three splits
#
# Each tests about a fifth of the ratings, all of them scored, at $K = 50$. BS is that of
# [chapter 14](14_blend.ipynb).
#
# - **Random** is a fold as before.
# - **Each user's latest** keeps every user known, but still lets in other users' later ratings.
# - **Latest overall** cuts at one moment. It is the strictest: a user who joins after it has no neighbours under any
#   measure.
#
# Ratings with the same timestamp stay on one side of a cut.


# %% tags=["definitions"]
def split_three_ways(run):
    splits = {"random": run.ratings.split(0, 5, run.seed)}
    for name, per_user in {"each user's latest": True, "latest overall": False}.items():
        with suppress(bsim.InputError):  # no times, or all alike
            splits[name] = run.ratings.split_by_time(per_user=per_user)
    measures, tables = PAPER | {"BS": lists.BS} | lists.RIVALS | run.own | {"Biases": "biases"}, []
    for name, (train, test) in splits.items():
        if len(splits) > 1 and train.rating.std() > 0:
            table = bsim.evaluate(train, measures, 50, test=test, **run.options).table()
            tables.append(table[["measure", "mae", "rmse", "coverage"]].assign(split=name))
    return {"time": pd.concat(tables) if tables else pd.DataFrame(columns=["measure", "split"])}


# %%
run = Run(dataset, reading, folds, seed, measures, scheduler, workspace)
run.save(tables := split_three_ways(run))
splits = tables["time"]

# %% [markdown]
# ## Result
#
# The tables are MAE, then coverage.

# %%
if len(splits):
    mae, coverage = (splits.pivot_table(column, "measure", "split", sort=False) for column in ("mae", "coverage"))
    axes = panels(width=7, height=4.2)
    for measure, places in mae.rank(method="first").iterrows():
        line(axes[0], places, measure)
    axes[0].set(ylabel="place by MAE", yticks=range(1, len(mae) + 1), ylim=(len(mae) + 0.5, 0.5))
    finish(axes)
    show(mae, index=True)
    show(coverage, 2, index=True)

# %% [markdown]
# **Kendall's tau** compares two orders: 1 is the same order, 0 is no relation. We say that an order survives at 0.6
# or more, where four in five pairs of measures keep their places.

# %%
if len(splits):
    errors = mae.drop("Biases").round(4)
    fates = [
        f"{'survives' if tau >= 0.6 else 'does not survive'} testing on {split} (tau {tau:.2f})"
        for split, tau in errors.corr("kendall").iloc[0, 1:].dropna().items()
    ]
    lowest = [f"{' = '.join(errors.index[own == own.min()])} ({split})" for split, own in errors.items()]
    finding(
        f"On {run.name}, the order of the measures {listed(fates, 'cannot be compared, since they tie')}. "
        f"Among them, the lowest MAE is that of {listed(lowest)}."
    )
else:
    finding(f"{run.name} has no timestamps to split by.")

# %% [markdown]
# Where coverage is low the measures mostly share the same fallback, so their gaps shrink and their order means less.
#
# ## Exercises
#
# **1.** What share of the latest fifth comes from users who have no earlier rating? Why does it bound the coverage?
#
# <details><summary>Solution</summary>
#
# Such a user has no co-ratings, and so no neighbours.
#
# ```python
# train, test = run.ratings.split_by_time()
# new = (train.per_user[test.user] == 0).mean()
# assert coverage["latest overall"].drop("Biases").max() <= 1 - new + 1e-9
# ```
#
# </details>
