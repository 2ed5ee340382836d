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
# # 12. Your own ratings
#
# This chapter goes from a file to recommendations that explain themselves. Set `dataset` to your file, or run
# `bsim report mine.csv`; chapter 9 then says which measure suits it.

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}

# %% [markdown]
# ## Read
#
# A file needs one row a rating, with a user, an item and the rating; a time and a title are optional. CSV,
# xlsx, Parquet and DataFrames all work. `notes` says what was assumed, merged or left out.

# %%
import pandas as pd

import bsim
from bsim.report.display import finding, say, show

ratings = bsim.load(dataset, **reading)
show(pd.DataFrame({"notes": ratings.notes}))
frame = ratings.to_frame()
show(frame.head(3), 1)

# %% [markdown]
# ## Fit
#
# `KNN` takes a measure and the number of neighbours. We use BS with the journal's setting for its largest
# data set. Fitting only arranges the ratings: similarities are computed when they are needed.

# %%
model = bsim.KNN(bsim.Bayesian(beta1=0.1, beta2=0, c=0.9, delta=0), k=30).fit(ratings)
model

# %% [markdown]
# ## Recommend
#
# We follow a user with a typical number of ratings. Items that they have rated are left out. `score` is the
# prediction drawn towards the user's mean where few neighbours support it, so that one enthusiast cannot top
# the list.

# %%
sizes = frame["user"].value_counts().sort_index(key=lambda ids: ids.astype(str)).sort_values(kind="stable")
user = sizes.index[len(sizes) // 2]
top = model.recommend(user, n=5)
show(top, 3)

# %% [markdown]
# ## Explain
#
# The contributions add up to the prediction. A neighbour's `deviation` is their rating of this item less
# their own mean.

# %%
item = top["item"].iloc[0] if len(top) else frame["item"].iloc[0]
terms = model.explain(user, item)
show(terms.head(6), 3)
say(f"All {len(terms)} terms add up to {terms['contribution'].sum():.3f}.")
show(model.predict(user, [item, "no such item"], details=True), 3)

# %% [markdown]
# The second prediction shows the fallback for an item that nobody has rated.
#
# ## Why that neighbour?
#
# `neighbours` lists the most similar users, and `trace` opens any of them down to the co-rated items.

# %%
show(model.neighbours(user, 5), 3)

# %%
lenders = terms["neighbour"].dropna()
if len(lenders):
    trace = model.trace(user, lenders.iloc[0])
    say(f"The evidence for {lenders.iloc[0]}, the first neighbour in the explanation:")
    show(trace.evidence.head(8), 2)
    show(trace.steps.to_frame().T)

# %% [markdown]
# ## A new user
#
# Pass `{item: rating}` in place of an id. Nothing is refitted. This newcomer has the tastes of our user's ten
# first ratings.

# %%
own = frame[frame["user"] == user].head(10)
show(model.recommend(dict(zip(own["item"], own["rating"], strict=True)), n=5), 3)

# %%
name = top["title" if "title" in top else "item"].iloc[0] if len(top) else "nothing, since they rated every item"
finding(f"For user {user} the top recommendation is {name}, explained by {len(lenders)} neighbours.")

# %% [markdown]
# ## Next
#
# `model.recommend()` gives a list for every user. `model.neighbour_matrix()` exports the neighbours as a
# SciPy sparse matrix; `docs/using.md` takes it into Surprise. For the most accurate predictions, use
# `bsim.Blend()` from chapter 14.
