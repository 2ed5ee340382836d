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
# A neighbourhood recommender predicts your rating of a film from the ratings of people like you. All depends on what
# "like you" means. This chapter shows four small cases in which the two usual answers mislead, and which led Guo,
# Zhang and Yorke-Smith (2016) to propose a third: Bayesian similarity, or **BS**.
#
# ## The two usual measures
#
# Two users' **co-rated items** are those that both have rated. Their ratings of these items form two vectors, $u$ and
# $v$. Cosine similarity (**COS**) measures the angle between them. Pearson's correlation (**PCC**) is the same after
# each vector's mean is subtracted.
#
# $$
# \mathrm{COS} = \frac{\sum_k u_k v_k}{\sqrt{\sum_k u_k^2 \sum_k v_k^2}}
# $$
#
# $$
# \mathrm{PCC} = \frac{\sum_k (u_k - \bar u)(v_k - \bar v)}{\sqrt{\sum_k (u_k - \bar u)^2 \sum_k (v_k - \bar v)^2}} \tag{1}
# $$
#
# Both look at the direction of the vectors and ignore their length. Ratings here run from 1 to 5.

# %%
import numpy as np
import pandas as pd

import bsim
from bsim.notebook import finding, finish, panels, show


def cos(u, v):
    lengths = np.linalg.norm(u) * np.linalg.norm(v)
    return float(np.dot(u, v) / lengths) if lengths else np.nan


def pcc(u, v):
    return cos(u - np.mean(u), v - np.mean(v))


round(cos([1, 1, 1], [5, 5, 5]), 3)

# %% [markdown]
# One user hates three films, the other loves them, and COS calls the two identical.
#
# ## Four problems
#
# - **Flat value.** A user gives every item the same rating. PCC divides by zero; COS is 1 for any two such users.
# - **Opposite value.** Two users' ratings mirror each other. PCC is −1 however close the ratings are.
# - **Single value.** One co-rated item. PCC is undefined and COS is 1, whatever the two ratings.
# - **Cross value.** Two co-rated items. PCC is 1 if both users prefer the same item and −1 if they prefer different
#   ones, however slightly.
#
# The paper names the last after lines that cross, but only their slopes count. The picture, after its Figure 1, has a
# case of each.

# %% tags=["definitions"]
CASES = {
    "flat value": ([1, 1, 1], [5, 5, 5]),
    "opposite value": ([2, 4, 4], [4, 2, 2]),
    "single value": ([1], [5]),
    "cross value": ([1, 3], [4, 2]),
}

# %%
axes = panels(1, len(CASES), width=7, height=2.3, sharey=True)
for ax, (title, (u, v)) in zip(axes, CASES.items(), strict=True):
    items = np.arange(1, len(u) + 1)
    ax.plot(items, u, "o-", color="#333333", label="user u")
    ax.plot(items, v, "s--", color="#999999", label="user v")
    ax.set(title=title, xlabel="item", xticks=items, xlim=(0.5, len(u) + 0.5), yticks=range(1, 6), ylim=(0.6, 5.4))
axes[0].set_ylabel("rating")
finish(axes)

# %%
table = pd.DataFrame(
    {"problem": name, "u": u, "v": v, "PCC": pcc(u, v), "COS": cos(u, v), "BS": bsim.similarity(u, v, "bs")}
    for name, (u, v) in CASES.items()
)
show(table, 3)

# %% [markdown]
# A dash means undefined. BS, which [chapter 2](02_derivation.ipynb) derives, gives 0 to the pairs that disagree completely,
# and middling values to those that disagree in part.
#
# ## Does it happen?
#
# The last two problems need a tiny overlap. Here is how many films two users share in the bundled MovieLens sample,
# where everyone has rated at least 20.

# %%
ratings = bsim.load_dataset("sample")
rated = ratings.to_frame().pivot(index="user", columns="item", values="rating").notna().to_numpy(float)
shared = pd.Series((rated @ rated.T)[np.triu_indices(len(rated), 1)])
shares = pd.cut(shared, [-1, 0, 1, 2, 10, shared.max()], labels=["0", "1", "2", "3–10", "more"])
show(shares.value_counts(normalize=True, sort=False).rename_axis("co-rated films").reset_index(), 3)

# %%
finding(
    f"PCC is undefined in {table['PCC'].isna().sum()} of the four cases and COS never falls below "
    f"{table['COS'].min():.2f}. Tiny overlaps are common: of the sample's pairs of users with any, "
    f"{(shared[shared > 0] <= 2).mean():.0%} share only one or two films."
)

# %% [markdown]
# Whether a measure that handles these cases also predicts better is the question of chapters [6](06_evaluation.ipynb) to
# [11](11_ledger.ipynb).
#
# ## Exercises
#
# **1.** Find two vectors with PCC = 1 whose ratings differ by 3 on every item. What does BS give?
#
# <details><summary>Solution</summary>
#
# About 0.18: it sees the distance, which PCC subtracts away.
#
# ```python
# assert np.isclose(pcc([1, 2], [4, 5]), 1)
# assert round(bsim.similarity([1, 2], [4, 5]), 2) == 0.18
# ```
#
# </details>
#
# **2.** Find two users whose lines cross although their PCC is 1.
#
# <details><summary>Solution</summary>
#
# ```python
# assert np.isclose(pcc([1, 5], [2, 3]), 1)
# ```
#
# </details>
#
# **3.** Compute BS of `[4]` with `[4]`, then of `[4, 4]` with `[4, 4]`, and so on. Why should it grow?
#
# <details><summary>Solution</summary>
#
# One agreement may be luck. Several are less likely to be.
#
# ```python
# growing = [bsim.similarity([4] * n, [4] * n) for n in (1, 2, 3)]
# assert np.allclose(growing, [0.76, 0.92, 0.952])
# ```
#
# </details>
