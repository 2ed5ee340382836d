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
# What similarity do two people get who rate at random? PCC settles at the middle of its
# range and COS far above it. BS settles a little above the middle, which is why the
# paper subtracts 0.04, and it stays noisy however many ratings there are.
#
# Section 4.2 of the paper *assumes* that a measure on 0 to 1 should give strangers 0.5
# on average, whatever the length of their vectors. That is a convention. Strangers are
# 1.6 stars apart on average, so the plain measure $1 - d/4$ would centre on 0.6. The
# paper tests the measures against 0.5 for lengths from 1 to 200, with a million pairs
# of each.

# %% tags=["parameters"]
samples = 1_000_000  # pairs of vectors of each length
longest = 200
seed = 0

# %% tags=["definitions"]
import numpy as np
import pandas as pd
from numba import njit

import bsim
from bsim.notebook import check, finding, finish, line, panels, show

# %% [markdown]
# ## The simulation
#
# That makes 200 million pairs, so we save work. Each pair of vectors grows by one item
# at a time, and its similarities come from running totals. `njit` compiles a function
# to machine code.
#
# As in [chapter 4](04_table_ii.ipynb), the prior is uniform and $c = 0$, so each
# co-rating has the weight 1. A distance then gains weight by as much as its count
# exceeds what the prior expects. PCC is moved onto 0 to 1 as $(1 + \mathrm{PCC}) / 2$.

# %% tags=["definitions"]
PRIOR = np.array([5, 8, 6, 4, 2]) / 25
MEASURES = ["PCC", "COS", "BS", "BS less delta"]


@njit(error_model="numpy")
def similarities(n, a, b, aa, bb, ab, gamma, chance):
    """Work from sums of the ratings and their products, and the distances' counts."""
    pcc = (n * ab - a * b) / np.sqrt((n * aa - a * a) * (n * bb - b * b))
    weight = weighted = 0.0
    for distance in range(5):
        w = max(gamma[distance] - n * PRIOR[distance], 0.0)
        weight += w
        weighted += w * distance
    bs = max(1 - weighted / weight / 4 - chance, 0.0) if weight > 1e-9 else 0.0
    return (1 + pcc) / 2, ab / np.sqrt(aa * bb), bs, max(bs - 0.04, 0.0)


# %% [markdown]
# The loop keeps three totals for each length and measure: how many values are defined,
# their sum, and the sum of their squares. The mean and the standard deviation follow
# from those.


# %% tags=["definitions"]
@njit
def add_pairs(us, vs, count, total, squares):
    for pair in range(len(us)):
        a = b = aa = bb = ab = 0.0
        gamma = np.zeros(5)
        chance = 1.0
        for item in range(len(count)):
            u, v = us[pair, item], vs[pair, item]
            a += u
            b += v
            aa += u * u
            bb += v * v
            ab += u * v
            gamma[abs(u - v)] += 1
            chance *= PRIOR[abs(u - v)]
            found = similarities(item + 1, a, b, aa, bb, ab, gamma, chance)
            for measure, value in enumerate(found):
                if not np.isnan(value):
                    count[item, measure] += 1
                    total[item, measure] += value
                    squares[item, measure] += value**2


def trends(samples, longest=200, seed=0):
    """Return the mean and the standard deviation, with a row for each length."""
    rng = np.random.default_rng(seed)
    totals = np.zeros((3, longest, len(MEASURES)))
    for first in range(0, samples, 10_000):
        shape = 2, min(10_000, samples - first), longest
        add_pairs(*rng.integers(1, 6, shape, np.int16), *totals)
    lengths = pd.RangeIndex(1, longest + 1, name="length")
    count, total, squares = (pd.DataFrame(each, lengths, MEASURES) for each in totals)
    mean = total / count
    return mean, (squares / count - mean**2).clip(lower=0) ** 0.5


# %% [markdown]
# A shortcut needs a check. Here it is beside the package, on one pair. The two columns
# should be equal.

# %%
u, v = np.array([[2, 4, 4, 1, 5], [4, 2, 3, 5, 5]], np.int16)
count, total, squares = np.zeros((3, len(u), len(MEASURES)))
add_pairs(u[None], v[None], count, total, squares)

package = [
    bsim.similarity(u, v, m) for m in ("pcc", "cos", bsim.Bayesian(delta=0), "bs")
]
package[0] = (1 + package[0]) / 2
show(pd.DataFrame({"measure": MEASURES, "here": total[-1], "package": package}))

# %% [markdown]
# ## Mean and spread
#
# This is the paper's Figure 2. The line "BS" is the similarity before the system bias
# $\delta$ is subtracted. On the left, look at where each line settles. On the right,
# look at which lines fall towards 0.

# %%
mean, sd = trends(samples, longest, seed)

# %% jupyter={"source_hidden": true} tags=["hide-input"]
axes = panels(1, 2)
for ax, (title, table) in zip(
    axes, {"mean": mean, "standard deviation": sd}.items(), strict=True
):
    for measure in MEASURES:
        line(ax, table[measure], measure, marker="")
    ax.set(title=title, xlabel="length of the vectors", xscale="log", ylim=(0, None))
    ax.xaxis.set_major_formatter("{x:g}")
finish(axes)

long_ones = slice(longest // 2, None)
settled = pd.DataFrame(
    {"mean": mean.loc[long_ones].mean(), "sd": sd.loc[long_ones].mean()}
)
show(settled.rename_axis("on long vectors"), 3, index=True)
finding(
    f"On random vectors PCC settles at {settled['mean']['PCC']:.2f}, COS at "
    f"{settled['mean']['COS']:.2f} and BS at {settled['mean']['BS']:.2f}. "
    f"With 0.04 subtracted, BS has a mean of {settled['mean']['BS less delta']:.2f}."
)


# %% [markdown]
# ## What it means
#
# The system bias of Equation 18 is simply how far BS settles above one half. COS
# settles so high because all ratings are positive, so any two vectors point roughly the
# same way.
#
# The right panel can be read in two ways. The paper counts BS's steady standard
# deviation as a virtue, since values that are spread out are easy to tell apart. We
# read it the other way. These users are strangers, so all of that spread is noise.
# PCC's noise dies away as the ratings add up, and that of BS does not.
#
# The cause is [Equation 14](02_derivation.ipynb#From-the-posterior-to-a-similarity). It
# divides by the sum of the weights, so a tiny departure from the prior moves the raw
# similarity as far as a large one does.
#
# ## Exercises
#
# **1.** On long vectors, COS tends to $E[uv] / E[u^2]$. Predict what it says of
# strangers who give only 4s and 5s, and of a scale from −2 to 2. Then write that limit
# for strangers who pick evenly among some levels.


# %% tags=["exercise"]
def cos_limit(levels):
    """Return the value at which COS settles for two random users."""


limit_cases = [
    (([1, 2, 3, 4, 5],), 0.818),
    (([4, 5],), 0.988),
    (([-2, -1, 0, 1, 2],), 0),
]
check(cos_limit, limit_cases)

# %% [markdown]
# <details><summary>Solution</summary>
#
# Strangers are independent, so $E[uv]$ is the square of the mean level. On 1 to 5 that
# gives $9 / 11$, the value in the figure. On a scale that is centred on 0, the bias is
# gone.
#
# ```python
# def cos_limit(levels):
#     return np.mean(levels) ** 2 / np.mean(np.square(levels))
#
# check(cos_limit, limit_cases)
# ```
#
# </details>
#
# **2.** The bias was measured for ratings that are uniform, like the prior. What does
# BS say of two strangers who give only 4s and 5s, under that same prior?
#
# <details><summary>Solution</summary>
#
# It says that they are much alike. This is why the prior is learnt from the data, and
# why one $\delta$ need not fit all data. [Chapter 8](08_corrections.ipynb) tries doing
# without it.
#
# ```python
# print(bsim.similarity(*np.random.default_rng(0).integers(4, 6, (2, 200))))
# ```
#
# </details>
