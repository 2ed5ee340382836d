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
# # 3. A worked example
#
# Section 3.6 of the paper follows one pair of users through the algorithm. We do the same with the functions of
# [chapter 2](02_derivation.ipynb), as last saved, on numbers small enough to check by hand.
#
# The users rated four items on a scale of 1 to 5. Nothing else is known, so the prior is uniform and $c = 0$. With
# consistency as the only factor, every co-rating then has weight 1.

# %%
import numpy as np
import pandas as pd

import bsim
from bsim.notebook import definitions, finding, say, show

ours = definitions(2)
u, v = [2, 4, 4, 1], [4, 2, 2, 5]
pair = bsim.pair(u, v)

# %% [markdown]
# ## Prior
#
# [Equation 3](02_derivation.ipynb#The-prior:-what-strangers-do) counts the 25 cells of Table I by their distance.

# %%
alpha = ours.prior(np.full(5, 0.2))
show(pd.DataFrame({"distance": range(5), "alpha": alpha, "prior": alpha / alpha.sum()}), 2)

# %% [markdown]
# ## Evidence and posterior
#
# Each co-rating adds 1 at its distance. [Equation 13](02_derivation.ipynb#The-posterior) adds these to the prior's counts, and
# [Equation 15](02_derivation.ipynb#From-the-posterior-to-a-similarity) keeps the increases.

# %%
gamma = ours.evidence(pair, beta1=1, beta2=0, c=0)
posterior, w = ours.posterior(alpha, gamma), ours.importance(alpha, gamma)
show(pd.DataFrame({"distance": range(5), "evidence": gamma, "posterior": posterior, "w": w}))
ours.draw_posterior(u, v)

# %% [markdown]
# ## Distance, chance and similarity
#
# These are [Equations 14 and 16 to 18](02_derivation.ipynb#From-the-posterior-to-a-similarity).

# %%
raw, chance, similarity = ours.raw_similarity(w), ours.chance_correlation(alpha, gamma), ours.bs(pair, alpha)
say(
    f"User distance {4 * (1 - raw):g}; raw similarity {raw:g}; chance correlation {chance:.8f}; similarity {similarity:.8f}."
)

# %% [markdown]
# ## The same from the package
#
# `bsim.trace` gives every intermediate value of the built-in measure as a table. It also shows the two factors that
# have no weight here.

# %%
trace = bsim.trace(u, v)
show(trace.evidence, 3)
show(trace.steps.to_frame().T, 8)

# %% [markdown]
# `bsim.similarity` takes another road, through the compiled engine that evaluates whole data sets.

# %%
PRINTED = 0.33389408  # for [2, 4, 4, 1] and [4, 2, 2, 5]
finding(
    f"For {u} and {v}, chapter 2's functions give {similarity:.8f} and the engine {bsim.similarity(u, v):.8f}. "
    f"The paper's example has {PRINTED}. PCC is {bsim.similarity(u, v, 'pcc'):.3g} and COS {bsim.similarity(u, v, 'cos'):.3f}."
)

# %% [markdown]
# ## Exercises
#
# **1.** Add a fifth item that both users rate 3. Work out the similarity by hand, then put the new ratings in the
# first cell to check it.
#
# <details><summary>Solution</summary>
#
# The evidence is $(1, 0, 3, 0, 1)$. The share at distance 0 stays at $6/30$, so the weights are 0.06 at distance 2 and
# 0.02 at distance 4. The user distance is still 2.5, and only chance correlation changes.
#
# ```python
# by_hand = 1 - 2.5 / 4 - 0.2 * 0.24**3 * 0.08 - 0.04
# assert np.isclose(ours.bs(bsim.pair([2, 4, 4, 1, 3], [4, 2, 2, 5, 3]), alpha), by_hand)
# ```
#
# </details>
