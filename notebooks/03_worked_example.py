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
# Section 3.6 of the paper follows one pair of users through the algorithm. We do the same in plain NumPy,
# small enough to check by hand, and then ask the package.
#
# The users rated four items on a scale of 1 to 5. Nothing else is known, so the prior is uniform and $c = 0$.
# With consistency as the only factor, every co-rating then has weight 1.

# %%
import numpy as np
import pandas as pd

import bsim
from bsim.report import sketches
from bsim.report.display import finding, say, show

u, v = np.array([2, 4, 4, 1]), np.array([4, 2, 2, 5])
levels, distance = np.arange(1, 6), np.arange(5)

# %% [markdown]
# ## Prior
#
# Count the 25 cells of Table I by their distance (Equation 3).

# %%
alpha = np.bincount(abs(levels[:, None] - levels).ravel())
prior = alpha / alpha.sum()
show(pd.DataFrame({"distance": distance, "alpha": alpha, "prior": prior}), 2)

# %% [markdown]
# ## Evidence and posterior
#
# Three pairs lie 2 apart and one lies 4 apart. Add them to the prior's counts (Equation 13), and keep the
# increases (Equation 15).

# %%
gamma = np.bincount(abs(u - v), minlength=5)
posterior = (alpha + gamma) / (alpha.sum() + gamma.sum())
weight = np.maximum(posterior - prior, 0)
columns = {"evidence": gamma, "posterior × 29": 29 * posterior, "change × 725": 725 * (posterior - prior)}
show(pd.DataFrame({"distance": distance, **columns, "weight": weight}))

# %% [markdown]
# ## Distance, chance and similarity
#
# Equations 14, 16, 17 and 18, in that order.

# %%
user_distance = np.average(distance, weights=weight)
raw = 1 - user_distance / distance.max()
chance = np.prod(prior**gamma)
by_hand = max(raw - chance - 0.04, 0)
say(f"distance {user_distance:g}; raw {raw:g}; chance {chance:.8f}; similarity {by_hand:.8f}")

# %% [markdown]
# ## The same from the package
#
# `bsim.trace` gives every intermediate value as a table. It also shows the two factors that have no weight
# here.

# %%
trace = bsim.trace(u, v)
show(trace.evidence, 3)
show(trace.distances)
show(trace.steps.to_frame().T, 8)
sketches.posteriors({"a6": trace})

# %% [markdown]
# `bsim.similarity` takes another road, through the compiled engine that evaluates whole data sets.

# %%
compiled, printed = bsim.similarity(u, v), 0.33389408
assert np.allclose([by_hand, trace.similarity, compiled], printed, rtol=0, atol=1e-12)
finding(
    f"By hand, traced and compiled, the similarity is {compiled:.8f}, as printed. "
    f"For the same pair PCC is {bsim.similarity(u, v, 'pcc'):g} and COS is {bsim.similarity(u, v, 'cos'):.3f}."
)

# %% [markdown]
# ## Exercise
#
# Add a fifth item that both users rate 3. Work out the similarity by hand, then check it.
