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
# Most similarity measures have one shape: add up something over the co-rated items, then turn the sums into a
# number. Write those two steps, and bsim compiles them into the engine that runs its own measures.

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
scheduler = None  # the address of a Dask scheduler

# %% [markdown]
# ## Write it
#
# Ours is **concordance**: the share of co-rated items on which two users stand on the same side of the item's
# mean, less the share on which they stand apart. Adding 10 to the count discounts small overlaps.
#
# `terms` sees one co-rating: `a`, `b`, `item_mean`, `item_sd`, `item_count`, and the scale's `low`, `high`
# and `step`. It returns up to seven numbers. `combine` gets their sums and the number of co-rated items.

# %%
import numpy as np

import bsim
from bsim.report import figures
from bsim.report.display import finding, show


def same_side(pair):
    return np.sign((pair.a - pair.item_mean) * (pair.b - pair.item_mean))


def discounted_share(sums, n):
    return sums[0] / (n + 10)


concordance = bsim.Custom(same_side, discounted_share)

# %% [markdown]
# ## Evaluate it
#
# It goes wherever a built-in measure goes.

# %%
ratings = bsim.load(dataset, **reading)
rivals = {"Concordance": concordance, "BS": "bs", "PCC": "pcc", "Centred COS": "centred_cos"}
result = bsim.evaluate(ratings, rivals, folds=folds, seed=seed, client=scheduler)
figures.curves(result.summary())
show(result.table())

# %% [markdown]
# ## Test it
#
# These are paired differences at $K = 50$, with the bootstrap of chapter 9. Nothing was tuned, for it or for
# its rivals.

# %%
gaps = result.differences("Concordance")
figures.forest({"MAE": gaps}, "Concordance minus the rival")
show(gaps)

# %%
real = gaps.loc[gaps["significant"], "difference"]
finding(
    f"A five-line measure is significantly better than {(real < 0).sum()} of {len(gaps)} untuned rivals, and "
    f"significantly worse than {(real > 0).sum()}."
)

# %% [markdown]
# ## Put it on trial
#
# For the tuned comparison, give `bsim.compare` a list of candidates:
#
# ```python
# bsim.compare(ratings, {"Concordance": [concordance, another_setting]})
# ```
#
# To have it in chapters 6, 9, 16 and 17 of a report, save the cell that defines it as `mine.py`:
#
# ```
# bsim report --measure mine.py:concordance
# ```
#
# ## Exercises
#
# 1. Weight each item by how far the two ratings are from its mean.
# 2. `combine` may take two more arguments, the two users, each with `size`, `mean` and `sd`. Write the
#    Jaccard index.
