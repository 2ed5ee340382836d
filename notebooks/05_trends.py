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
# # 5. What does a measure say about strangers?
#
# Draw two vectors of random ratings. They have nothing in common, so a measure on 0 to 1 should centre on 0.5,
# whatever their length. Section 4.2 of the paper tests this for lengths 1 to 200, with a million pairs of each.

# %% tags=["parameters"]
samples = 1_000_000  # pairs of vectors of each length
longest = 200
seed = 0

# %% tags=["definitions"]
import numpy as np
import pandas as pd
from numba import njit

import bsim
from bsim.notebook import finding, finish, line, panels, say, show

# %% [markdown]
# ## The simulation
#
# That is 200 million pairs, so we save work. Each pair of vectors grows by one item at a time, and its similarities
# come from running totals. Neighbouring lengths therefore share their draws. `njit` compiles a function to machine
# code.
#
# As in [chapter 4](04_table_ii.ipynb), the prior is uniform and each co-rating has weight 1. The weights $w$ are in the
# form of [chapter 2's second exercise](02_derivation.ipynb#Exercises). PCC is mapped to 0 to 1 by $(1 + \mathrm{PCC}) / 2$.

# %% tags=["definitions"]
PRIOR = np.array([5, 8, 6, 4, 2]) / 25
MEASURES = ["PCC", "COS", "BS", "BS less delta"]


@njit(error_model="numpy")
def similarities(n, a, b, aa, bb, ab, gamma, chance):
    """From the sums of the ratings and their products, and the count at each distance."""
    pcc = (n * ab - a * b) / np.sqrt((n * aa - a * a) * (n * bb - b * b))
    weight = weighted = 0.0
    for distance in range(5):
        w = max(gamma[distance] - n * PRIOR[distance], 0.0)
        weight, weighted = weight + w, weighted + w * distance
    bs = max(1 - weighted / weight / 4 - chance, 0.0) if weight > 1e-9 else 0.0
    return (1 + pcc) / 2, ab / np.sqrt(aa * bb), bs, max(bs - 0.04, 0.0)


# %% tags=["definitions"]
@njit
def add_pairs(us, vs, totals):
    """totals[length, measure] holds how many values are defined, their sum and their sum of squares."""
    for pair in range(len(us)):
        a, b, aa, bb, ab, gamma, chance = 0.0, 0.0, 0.0, 0.0, 0.0, np.zeros(5), 1.0
        for at in range(len(totals)):
            u, v = us[pair, at], vs[pair, at]
            a, b, aa, bb, ab = a + u, b + v, aa + u * u, bb + v * v, ab + u * v
            gamma[abs(u - v)] += 1
            chance *= PRIOR[abs(u - v)]
            for measure, s in enumerate(similarities(at + 1, a, b, aa, bb, ab, gamma, chance)):
                if not np.isnan(s):
                    totals[at, measure, 0] += 1
                    totals[at, measure, 1] += s
                    totals[at, measure, 2] += s * s


# %% tags=["definitions"]
def trends(samples, longest=200, seed=0):
    """The mean and the standard deviation, each with a row for each length."""
    rng, totals = np.random.default_rng(seed), np.zeros((longest, len(MEASURES), 3))
    for first in range(0, samples, 10_000):
        add_pairs(*rng.integers(1, 6, (2, min(10_000, samples - first), longest), np.int16), totals)
    count, total, squares = (
        pd.DataFrame(part.T, pd.RangeIndex(1, longest + 1, name="length"), MEASURES) for part in totals.T
    )
    return total / count, (squares / count - (total / count) ** 2).clip(lower=0) ** 0.5


# %% [markdown]
# We run the simulation, and check its shortcut against the package on one pair.

# %%
mean, sd = trends(samples, longest, seed)

u, v = np.array([[2, 4, 4, 1, 5], [4, 2, 3, 5, 5]], np.int16)
add_pairs(u[None], v[None], totals := np.zeros((len(u), len(MEASURES), 3)))
package = [
    (1 + bsim.similarity(u, v, "pcc")) / 2,
    *(bsim.similarity(u, v, m) for m in ("cos", bsim.Bayesian(delta=0), "bs")),
]
show(pd.DataFrame({"measure": MEASURES, "here": totals[-1, :, 1], "package": package}))

# %% [markdown]
# ## Mean and spread
#
# This is the paper's Figure 2. "BS" is the similarity before $\delta$ is subtracted, and `sd` the standard deviation.

# %%
axes = panels(1, 2)
for ax, (name, table) in zip(axes, {"mean": mean, "sd": sd}.items(), strict=True):
    for measure in MEASURES:
        line(ax, table[measure], measure, marker="")
    ax.set(xlabel="length of the vectors", ylabel=name, xscale="log", ylim=(0, None))
    ax.xaxis.set_major_formatter("{x:g}")
finish(axes)

some = mean.index.isin([1, 2, 5, 10, 20, 50, 100, longest])
show(mean[some].add_suffix(" mean").join(sd[some].add_suffix(" sd")), 3, index=True)

# %% [markdown]
# ## Where delta comes from
#
# The system bias is how far BS settles above 0.5. We average over the longer half of the lengths.

# %%
settled, spread = mean.loc[longest // 2 :].mean(), sd.loc[longest // 2 :].mean()
finding(
    f"On random vectors PCC settles at {settled['PCC']:.2f}, COS at {settled['COS']:.2f} and BS at {settled['BS']:.2f}. "
    f"BS's excess over one half is {settled['BS'] - 0.5:.2f}, and the paper's delta is 0.04. With delta subtracted its "
    f"mean is {settled['BS less delta']:.2f}."
)

# %% [markdown]
# ## A second reading of the spread
#
# The paper counts BS's steady standard deviation as a virtue, since its values are easy to tell apart. But these users
# are strangers, so all of the spread is noise.

# %%
change = sd.loc[longest] / sd.loc[min(10, longest)]
say(
    f"On the longer vectors the sd of PCC is {spread['PCC']:.2f}, and that of BS is {spread['BS']:.2f}. From length "
    f"{min(10, longest)} to {longest}, PCC's changes by a factor of {change['PCC']:.2f} and BS's by {change['BS']:.2f}."
)

# %% [markdown]
# The reason is [Equation 14](02_derivation.ipynb#From-the-posterior-to-a-similarity). It divides by the sum of the weights, so a tiny
# departure from the prior moves the raw similarity as far as a large one.
#
# ## Exercises
#
# **1.** Derive the value at which COS settles.
#
# <details><summary>Solution</summary>
#
# On long vectors COS tends to $E[uv] / E[u^2] = 3^2 / 11$.
#
# ```python
# assert abs(trends(2000)[0]["COS"][200] - 9 / 11) < 0.005
# ```
#
# </details>
#
# **2.** Delta was measured for ratings that are uniform, like the prior. What does BS say of two strangers who only
# give 4s and 5s, under that same prior?
#
# <details><summary>Solution</summary>
#
# That they are much alike. This is why the prior is learnt from the data, and why one $\delta$ need not fit all data.
# [Chapter 8](08_corrections.ipynb) tries doing without it.
#
# ```python
# assert bsim.similarity(*np.random.default_rng(0).integers(4, 6, (2, 200))) > 0.8
# ```
#
# </details>
