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
# Random folds let a model learn from ratings given after the one that it predicts. A real system cannot. Does
# the order of the measures survive a split by time?

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
measures = []  # your own, as "file.py:name"
scheduler = None  # the address of a Dask scheduler
workspace = None  # a folder that keeps finished parts

# %% [markdown]
# ## Three splits
#
# Each tests about a fifth of the ratings, all of them scored, at $K = 50$. BS has $\beta_1 = 0.1$,
# $\beta_2 = 0$ and $c = 0.9$.
#
# - **Random** is a fold as before.
# - **Each user's latest** keeps every user known, but still lets in other users' later ratings.
# - **Latest overall** cuts at one moment. It is the strictest, and many of its test users are new, so that no
#   measure finds them a neighbour.
#
# Ratings with the same timestamp stay on one side of a cut.

# %%
from bsim.report import figures
from bsim.report.display import finding, listed, show
from bsim.study import Study

study = Study(dataset, reading, folds, seed, measures, scheduler, workspace)
splits = study["time"]

# %% [markdown]
# ## Result
#
# The tables are MAE, then coverage. Kendall's tau compares two orders: 1 is the same order, 0 is no relation.
# We say that an order survives at 0.6 or more, where four in five pairs of measures keep their places.

# %%
if splits.empty:
    finding("These ratings have no timestamps to split by.")
else:
    mae, coverage = (splits.pivot_table(column, "measure", "split", sort=False) for column in ("mae", "coverage"))
    figures.ranks(mae)
    show(mae, index=True)
    show(coverage, 2, index=True)
    similarities = mae.drop("Biases")
    tau = similarities.corr("kendall").iloc[0, 1:]
    fates = [
        f"{'survives' if value >= 0.6 else 'does not survive'} testing on {split} (tau {value:.2f})"
        for split, value in tau.dropna().items()
    ]
    winners = [f"{measure} ({split})" for split, measure in similarities.idxmin().items()]
    finding(
        f"The order of the measures {listed(fates, 'cannot be compared, since they tie')}. "
        f"The best measure is {listed(winners)}."
    )

# %% [markdown]
# Where coverage is low the measures mostly share the same fallback, so their gaps shrink and their order
# means less.
