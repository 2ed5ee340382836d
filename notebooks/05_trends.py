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
# Draw two vectors of random ratings. They have nothing in common, so a measure on 0 to 1 should centre on
# 0.5, whatever their length. Section 4.2 of the paper tests this for lengths 1 to 200, with a million pairs
# of each.
#
# PCC is mapped to 0 to 1 by $(1 + \mathrm{PCC}) / 2$, and left out where it is undefined. To be quick, each
# pair of vectors grows by one item at a time, so neighbouring lengths share their draws.

# %% tags=["parameters"]
samples = 1_000_000  # pairs of vectors of each length
longest = 200
seed = 0

# %%
from bsim.report import sketches
from bsim.report.display import finding, say, show
from bsim.study import analysis

trends = analysis.trends(samples, longest, seed)
say(f"{samples:,} pairs for each length from 1 to {longest}.")

# %% [markdown]
# ## Mean and spread
#
# This is the paper's Figure 2. "BS" is the similarity before $\delta$ is subtracted.

# %%
sketches.trends(trends)
mean, sd = (trends.pivot(index="length", columns="measure", values=column) for column in ("mean", "sd"))
some = mean.index.isin([1, 2, 5, 10, 20, 50, 100, longest])
show(mean[some].add_suffix(" mean").join(sd[some].add_suffix(" sd")), 3, index=True)

# %% [markdown]
# ## Where delta comes from
#
# The system bias is how far BS settles above 0.5. We average over the longer half of the lengths.

# %%
settled, spread = mean.loc[longest // 2 :].mean(), sd.loc[longest // 2 :].mean()
finding(
    f"On random vectors PCC settles at {settled['PCC']:.2f}, COS at {settled['COS']:.2f} and BS at "
    f"{settled['BS']:.2f}. BS's excess over one half, {settled['BS'] - 0.5:.2f}, is the paper's delta; "
    f"with delta subtracted its mean is {settled['BS less delta']:.2f}."
)

# %% [markdown]
# ## A second reading of the spread
#
# The paper counts BS's steady standard deviation as a virtue, since its values are easy to tell apart. But
# these users are strangers, so all of the spread is noise.

# %%
say(
    f"On the longer vectors the sd of PCC is {spread['PCC']:.2f}, and that of BS is {spread['BS']:.2f}. "
    f"From length {min(10, longest)} to {longest}, PCC's changes by a factor of "
    f"{sd['PCC'][longest] / sd['PCC'][min(10, longest)]:.2f} and BS's by "
    f"{sd['BS'][longest] / sd['BS'][min(10, longest)]:.2f}."
)

# %% [markdown]
# The reason is Equation 14. It divides by the sum of the weights, so a tiny departure from the prior moves
# the raw similarity as far as a large one.
#
# ## Exercise
#
# Delta was measured with a uniform prior and $c = 0$. Would you expect the same value on real ratings?
# Chapter 8 tries doing without it.
