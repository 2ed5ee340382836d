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
# # 1. Why another similarity measure?
#
# A neighbourhood recommender predicts your rating of a film from the ratings of people like you. All depends
# on what "like you" means. This chapter shows four small cases in which the two usual answers mislead, and
# which led Guo, Zhang and Yorke-Smith (2016) to propose a third: Bayesian similarity, or **BS**.
#
# ## The two usual measures
#
# Two users' **co-rated items** are those that both have rated. Their ratings of these items form two vectors,
# $u$ and $v$. Cosine similarity (**COS**) measures the angle between them. Pearson's correlation (**PCC**) is
# the same after each vector's mean is subtracted.
#
# $$
# \mathrm{COS} = \frac{\sum_k u_k v_k}{\sqrt{\sum_k u_k^2 \sum_k v_k^2}} \qquad
# \mathrm{PCC} = \frac{\sum_k (u_k - \bar u)(v_k - \bar v)}{\sqrt{\sum_k (u_k - \bar u)^2 \sum_k (v_k - \bar v)^2}}
# \tag{1}
# $$
#
# Both look at the direction of the vectors and ignore their length. Ratings here run from 1 to 5.

# %%
import numpy as np
import pandas as pd

import bsim
from bsim.report import sketches
from bsim.report.display import finding, say, show

bsim.similarity([1, 1, 1], [5, 5, 5], measure="cos")

# %% [markdown]
# One user hates three films, the other loves them, and COS calls the two identical.
#
# ## Four problems
#
# - **Flat value.** A user gives every item the same rating. PCC divides by zero; COS is 1 for any two such
#   users.
# - **Opposite value.** Two users' ratings move in opposite ways. PCC is −1 however close the ratings are.
# - **Single value.** One co-rated item. PCC is undefined and COS is 1, whatever the two ratings.
# - **Cross value.** Two co-rated items. PCC is −1 if the lines cross and 1 if they do not.
#
# The picture, after the paper's Figure 1, has a case of each.

# %%
cases = {
    "flat value": ([1, 1, 1], [5, 5, 5]),
    "opposite value": ([2, 4, 4], [4, 2, 2]),
    "single value": ([1], [5]),
    "cross value": ([5, 1], [5, 4]),
}
sketches.vectors(cases)

# %%
table = pd.DataFrame(
    {"problem": name, "u": u, "v": v} | {m: bsim.similarity(u, v, m) for m in ("PCC", "COS", "BS")}
    for name, (u, v) in cases.items()
)
show(table, 3)

# %% [markdown]
# A dash means undefined. BS gives 0 to the pairs that disagree completely, and middling values to those that
# disagree in part.
#
# ## Does it happen?
#
# The last two problems need a tiny overlap. Here is how many films two users share in the bundled MovieLens
# sample, where everyone has rated at least 20.

# %%
ratings = bsim.load_dataset("sample")
rated = ratings.to_frame().pivot(index="user", columns="item", values="rating").notna().to_numpy(float)
shared = pd.Series((rated @ rated.T)[np.triu_indices(len(rated), 1)])
shares = pd.cut(shared, [-1, 0, 1, 2, 10, shared.max()], labels=["0", "1", "2", "3–10", "more"])
show(shares.value_counts(normalize=True, sort=False).rename_axis("co-rated films").reset_index(), 3)

# %%
finding(
    f"PCC is undefined in {table['PCC'].isna().sum()} of the four cases and COS never falls below "
    f"{table['COS'].min():.2f}. Such cases are common: of the sample's pairs of users with any overlap, "
    f"{(shared[shared > 0] <= 2).mean():.0%} share only one or two films."
)
say("Whether a measure that handles them also predicts better is the question of chapters 6 to 11.")

# %% [markdown]
# ## Exercises
#
# 1. Find two vectors with PCC = 1 whose ratings differ by 3 on every item. What does BS give?
# 2. Compute BS of `[4]` with `[4]`, then of `[4, 4]` with `[4, 4]`, and so on. Why should it grow?
