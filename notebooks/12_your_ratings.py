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
# `bsim report mine.csv`; [chapter 9](09_fair.ipynb) then says which measure suits it. In JupyterLab, a relative path starts
# from the folder of this notebook.

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}

# %% [markdown]
# ## Read
#
# A file needs a user, an item and a rating in each row; a time and a title are optional. `notes` says what was
# assumed, merged or left out. [Reading ratings](../docs/reading.md) has the formats and the options.

# %%
import pandas as pd

import bsim
from bsim.notebook import Run, finding, say, show

ratings = Run(dataset, reading, folds=2).ratings  # as bsim.load(dataset, **reading), but it takes a DataFrame too
show(pd.DataFrame({"notes": ratings.notes}))
frame = ratings.to_frame()
show(frame.head(3), 1)

# %% [markdown]
# ## What to show a user
#
# `Recommender` is the model for lists, and needs no settings. [Chapter 16](16_top_n.ipynb) derives and tests it. We follow a user
# with a typical number of ratings. Items that they have rated are left out.

# %%
lists = bsim.Recommender().fit(ratings)
sizes = frame["user"].value_counts().sort_index(key=lambda ids: ids.astype(str)).sort_values(kind="stable")
user = sizes.index[len(sizes) // 2]
show(top := lists.recommend(user, n=5), 3)

# %% [markdown]
# `why` takes a score apart, into items that the user rated and users who are like them. These are the largest parts.

# %%
item = top["item"].iloc[0] if len(top) else frame["item"].iloc[0]
reasons = lists.why(user, item)
show(reasons.head(6), 3)
say(f"All {len(reasons)} parts add up to {reasons['contribution'].sum():.3f}.")

# %% [markdown]
# ### A new user
#
# Pass `{item: rating}` in place of an id; titles work too. Nothing is refitted. This newcomer has our user's first ten
# ratings. Below are the items most like the one above.

# %%
own = frame[frame["user"] == user].head(10)
show(lists.recommend(dict(zip(own["item"], own["rating"], strict=True)), n=5), 3)
show(lists.similar_items(item, 5), 3)

# %% [markdown]
# ## What rating they would give
#
# That is another question, and `KNN` answers it with a measure and a number of neighbours. We use BS with the
# journal's setting for its largest data set. The second row shows the fallback for an item that nobody has rated.

# %%
model = bsim.KNN(bsim.Bayesian(beta1=0.1, beta2=0, c=0.9, delta=0), k=30).fit(ratings)
show(model.predict(user, [item, "no such item"], details=True), 3)

# %% [markdown]
# The contributions add up to the prediction. A neighbour's `deviation` is their rating of this item less their own
# mean.

# %%
terms = model.explain(user, item)
show(terms.head(6), 3)
say(f"All {len(terms)} terms add up to {terms['contribution'].sum():.3f}.")

# %% [markdown]
# ### Why that neighbour?
#
# `neighbours` lists the most similar users, and `trace` opens any of them down to the co-rated items, in the steps of
# [chapter 2](02_derivation.ipynb).

# %%
show(nearest := model.neighbours(user, 5), 3)
for neighbour in nearest["neighbour"][:1]:
    trace = model.trace(user, neighbour)
    say(f"The first of {len(trace.evidence)} co-ratings with {neighbour}, and the last steps:")
    show(trace.evidence.head(8), 2)
    show(trace.steps.to_frame().T)

# %%
name = top["title" if "title" in top else "item"].iloc[0] if len(top) else "nothing, since they rated every item"
finding(f"For user {user} of {ratings.name}, the top recommendation is {name}.")

# %% [markdown]
# ## Next
#
# `recommend()` without a user gives a list for everyone. For the most accurate ratings, use `bsim.Blend()` from
# [chapter 14](14_blend.ipynb). [The manual](../docs/using.md) has the rest.
#
# ## Exercises
#
# **1.** Recommend again without the top item. What happens to the other scores?
#
# <details><summary>Solution</summary>
#
# They stay, and each moves up a place.
#
# ```python
# assert list(lists.recommend(user, n=4, exclude=[item])["item"]) == list(top["item"][1:])
# ```
#
# </details>
#
# **2.** What does a user get who has rated nothing?
#
# <details><summary>Solution</summary>
#
# The most rated items.
#
# ```python
# assert set(lists.recommend({}, n=3)["source"]) == {"popular"}
# ```
#
# </details>
