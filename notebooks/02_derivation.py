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
# # 2. Deriving Bayesian similarity
#
# How does Bayesian similarity work? Two users count as similar if their ratings lie
# closer together than two strangers' would. BS starts from a belief about strangers,
# updates it with each co-rated item, and reads the similarity off the change.
#
# We build it here, an equation and a function at a time. Equations carry the paper's
# numbers. Edit any function and run the cells below it, and you get a new trace, a new
# similarity and a new error.

# %% tags=["parameters"]
live = True  # False draws a plain picture in place of the sliders

# %% tags=["definitions"]
import numpy as np
import pandas as pd

import bsim
from bsim.notebook import check, colour, finding, finish, panels, say, show, sliders

# %% [markdown]
# ## Rating distances
#
# A scale has $n$ equally spaced **levels** $l_1 < \dots < l_n$. Two ratings of one item
# lie a **distance** $|r_u - r_v|$ apart, which takes one of $n$ values, from $d_1 = 0$
# to $d_n = l_n - l_1$. Table I lists the distance of every possible pair. We will draw
# each function of two ratings in this way.

# %% jupyter={"source_hidden": true} tags=["definitions", "hide-input"]
STARS = np.arange(1.0, 6)


def draw(functions, limit=1, digits=2):
    """Draw each function of two ratings as a table: blue above 0, and red below."""
    axes = panels(1, len(functions), width=2.8 * len(functions), height=2.7)
    for ax, (title, function) in zip(axes, functions.items(), strict=True):
        table = np.array([[function(a, b) for b in STARS] for a in STARS])
        ax.imshow(
            table, cmap="RdBu", vmin=-limit, vmax=limit, extent=(0.5, 5.5, 5.5, 0.5)
        )
        for (row, column), value in np.ndenumerate(table):
            ink = "white" if abs(value) > 0.6 * limit else "black"
            style = {"color": ink, "size": 8.5, "ha": "center", "va": "center"}
            ax.text(column + 1, row + 1, f"{value:z.{digits}f}", **style)
        ax.set(title=title, xlabel="v's rating", ylabel="u's rating", xticks=STARS)
        ax.grid(False)
    finish()


# %%
draw({"Table I: distances": lambda a, b: abs(a - b)}, limit=4, digits=0)

# %% [markdown]
# ## The prior: what strangers do
#
# Let $x_i$ be the share of two users' rating pairs that lie at distance $d_i$. We do
# not know these shares. What we believe about them before any evidence is the
# **prior**. It is a **Dirichlet distribution**, the usual one for shares that add up to
# 1, whose parameter $\alpha_i$ acts as a count of imagined pairs at $d_i$. Their total
# is $\alpha_0$.
#
# $$
# p(x \mid \alpha) = \frac{\Gamma(\alpha_0)}{\prod_i \Gamma(\alpha_i)}
# \prod_{i=1}^n x_i^{\alpha_i - 1} \tag{2}
# $$
#
# The imagined pairs are the $n^2$ cells of Table I, weighted by the chance $p_j$ of
# each level.
#
# $$
# \alpha_i = \begin{cases} n^2 \sum_j p_j^2 & \text{if } i = 1 \\
# 2 n^2 \sum_j p_j \, p_{j+i-1} & \text{otherwise}
# \end{cases} \tag{3}
# $$


# %% tags=["definitions"]
def prior(p):
    n = len(p)
    alpha = np.zeros(n)
    for j in range(n):
        for k in range(n):
            alpha[abs(j - k)] += n**2 * p[j] * p[k]
    return alpha


# %% [markdown]
# The **uniform** prior has $p_j = 1/n$, and simply counts cells. The **empirical**
# prior takes $p_j$ from the ratings at hand. Here it is for a community that mostly
# gives 4 and 5, where even strangers agree.

# %%
UNIFORM = prior(np.full(5, 0.2))
generous = prior([0.05, 0.05, 0.15, 0.35, 0.4])
show(pd.DataFrame({"distance": range(5), "uniform": UNIFORM, "empirical": generous}), 2)

# %% [markdown]
# ## Evidence: not every co-rating counts the same
#
# Each co-rated item adds **evidence** at its distance. Three factors set how much. Two
# of them can be negative.
#
# ### Rating consistency
#
# Agreement on item $k$ is judged against the standard deviation $\sigma_k$ of its
# ratings. The weight falls from 1 to −1 as the distance grows; the constant $c$ sets
# how fast, and where $c \sigma_k$ is 0 the weight is simply 1.
#
# $$
# \varphi = \max\left(1 - \frac{d}{c \sigma_k}, \; -1\right) \tag{4}
# $$


# %% tags=["definitions"]
def consistency(distance, c, item_sd):
    return max(1 - distance / (c * item_sd), -1.0) if c * item_sd > 0 else 1.0


# %%
draw(
    {
        "c σ = 0.9": lambda a, b: consistency(abs(a - b), 0.9, 1),
        "c σ = 2": lambda a, b: consistency(abs(a - b), 2, 1),
    }
)

# %% [markdown]
# ### Gaussian singularity
#
# A rating says more when it is unusual for the user who gave it. With that user's mean
# $\mu$ and standard deviation $\sigma$:
#
# $$
# \psi_u = 1 - \frac{e^{-(r_u - \mu)^2 / 2\sigma^2}}{\sqrt{2\pi}\,\sigma} \tag{5}
# $$
#
# $$
# \psi = \psi_u \, \psi_v \tag{6}
# $$
#
# A density can exceed 1, so we clip $\psi_u$ at 0, which is also its value for a user
# who never varies.


# %% tags=["definitions"]
def singularity(rating, mean, sd):
    if sd == 0:
        return 0.0
    density = np.exp(-((rating - mean) ** 2) / (2 * sd**2)) / (np.sqrt(2 * np.pi) * sd)
    return max(1 - density, 0.0)


# %% [markdown]
# The paper's example has users with means 4.2 and 3.0 who both give a 5: the bottom
# right cell of the first map.

# %%
draw(
    {
        "means 4.2 and 3.0": lambda a, b: singularity(a, 4.2, 1) * singularity(b, 3, 1),
        "means 3.0 and 3.0": lambda a, b: singularity(a, 3, 1) * singularity(b, 3, 1),
    }
)

# %% [markdown]
# ### Rating semantics
#
# Ratings also mean like or dislike. Two ratings **agree** when they are on the same
# side of the middle of the scale, $m$:
#
# $$
# (r_u - m)(r_v - m) \ge 0 \tag{7}
# $$
#
# **Proximity** rewards closeness within an agreement, and punishes distance across a
# disagreement.
#
# $$
# pr = \begin{cases} 1 - d / d_n & \text{if they agree} \\
# -d / d_n & \text{otherwise} \end{cases} \tag{8}
# $$


# %% tags=["definitions"]
def proximity(a, b, levels):
    middle = (levels[0] + levels[-1]) / 2
    agree = (a - middle) * (b - middle) >= 0
    return (1.0 if agree else 0.0) - abs(a - b) / (levels[-1] - levels[0])


# %% [markdown]
# **Impact** rewards strong feeling. Here $\bar r$ is the mean of the two ratings. The
# paper's scales start one step above zero, and we shift any other so that it does.
#
# $$
# im = \begin{cases} \bar r / l_n & \text{if both} \ge m \\
# 1 - \bar r / l_n & \text{if both} < m \\
# -\bar r / l_n & \text{otherwise} \end{cases} \tag{9}
# $$


# %% tags=["definitions"]
def impact(a, b, levels):
    middle = (levels[0] + levels[-1]) / 2
    zero = 2 * levels[0] - levels[1]
    liking = ((a + b) / 2 - zero) / (levels[-1] - zero)
    if min(a, b) >= middle:
        return liking
    return 1 - liking if max(a, b) < middle else -liking


# %% [markdown]
# **Popularity** rewards leaving the item's mean $\bar r_k$ on the same side.
#
# $$
# po = \begin{cases} |\bar r - \bar r_k| / d_n & \text{if on one side} \\
# -|\bar r - \bar r_k| / d_n & \text{otherwise} \end{cases} \tag{10}
# $$


# %% tags=["definitions"]
def popularity(a, b, item_mean, levels):
    away = abs((a + b) / 2 - item_mean) / (levels[-1] - levels[0])
    return away if (a - item_mean) * (b - item_mean) >= 0 else -away


# %%
draw(
    {
        "proximity": lambda a, b: proximity(a, b, STARS),
        "impact": lambda a, b: impact(a, b, STARS),
    }
)

# %% [markdown]
# Their product is **semantics**. Two negative factors make a positive one, so some
# disagreements count as positive evidence of a large distance.
#
# $$
# \eta = pr \cdot im \cdot po \tag{11}
# $$


# %% tags=["definitions"]
def semantics(a, b, item_mean, levels):
    feeling = proximity(a, b, levels) * impact(a, b, levels)
    return feeling * popularity(a, b, item_mean, levels)


# %%
draw(
    {
        "popularity, item mean 4.5": lambda a, b: popularity(a, b, 4.5, STARS),
        "semantics, item mean 4.5": lambda a, b: semantics(a, b, 4.5, STARS),
    }
)

# %% [markdown]
# ### Putting them together
#
# The weight of one co-rating is a mixture, with $\beta_1 + \beta_2 + \beta_3 = 1$. The
# default is consistency alone.
#
# $$
# e = \beta_1 \varphi + \beta_2 \psi + \beta_3 \eta \tag{12}
# $$
#
# A `pair` holds two users' co-ratings `a` and `b`, their whole profiles, and the items'
# statistics.


# %% tags=["definitions"]
def factors(pair, j, c):
    """Return the three factors of the j-th co-rated item."""
    a, b = pair.a[j], pair.b[j]
    u, v = pair.user, pair.other
    item = pair.items[j]
    phi = consistency(abs(a - b), c, pair.data.item_sd[item])
    psi = singularity(a, u.mean, u.sd) * singularity(b, v.mean, v.sd)
    eta = semantics(a, b, pair.data.item_mean[item], pair.data.levels)
    return phi, psi, eta


def evidence(pair, beta1, beta2, c):
    """Return the total weight at each distance."""
    levels = pair.data.levels
    gamma = np.zeros(len(levels))
    for j in range(len(pair.a)):
        phi, psi, eta = factors(pair, j, c)
        steps_apart = round(abs(pair.a[j] - pair.b[j]) / (levels[1] - levels[0]))
        gamma[steps_apart] += beta1 * phi + beta2 * psi + (1 - beta1 - beta2) * eta
    return gamma


# %% [markdown]
# Here are two real users of the MovieLens sample, whose scale has half stars. We keep a
# fifth of its ratings back, to test on later. Consistency is 1 for equal ratings, and
# lower the further apart they are for that item's spread.

# %%
train, test = bsim.load_dataset("sample").split()
pair = bsim.pair("2", "66", ratings=train)
settings = {"beta1": 0.5, "beta2": 0.2, "c": 0.9}

# %% jupyter={"source_hidden": true} tags=["hide-input"]
rows = pd.DataFrame({"title": train.titles[pair.items], "a": pair.a, "b": pair.b})
rows["sd"] = pair.data.item_sd[pair.items]
of_each = [factors(pair, j, settings["c"]) for j in rows.index]
rows[["consistency", "singularity", "semantics"]] = of_each
show(rows, 2)

# %% [markdown]
# ## The posterior
#
# The **posterior** is the belief after the evidence. Let $\gamma_i$ be the total weight
# at distance $d_i$, and $\pi = \sum_i \gamma_i$. A Dirichlet is updated by adding the
# counts, so the expected share of each distance becomes
#
# $$
# p(d_i \mid \gamma) = \frac{\alpha_i + \gamma_i}{\alpha_0 + \pi} \tag{13}
# $$


# %% tags=["definitions"]
def posterior(alpha, gamma):
    return (alpha + gamma) / (alpha.sum() + gamma.sum())


# %% [markdown]
# ## From the posterior to a similarity
#
# The **user distance** is an average of the distances, weighted by how much more likely
# each has become. Distances that became less likely get no weight.
#
# $$
# d_{u,v} = \frac{\sum_i w_i d_i}{\sum_i w_i} \tag{14}
# $$
#
# $$
# w_i = \max\left(0, \; p(d_i \mid \gamma) - \frac{\alpha_i}{\alpha_0}\right) \tag{15}
# $$
#
# The **raw similarity** turns this distance round, onto 0 to 1.
#
# $$
# s' = 1 - d_{u,v} / d_n \tag{16}
# $$


# %% tags=["definitions"]
def importance(alpha, gamma):
    return np.maximum(posterior(alpha, gamma) - alpha / alpha.sum(), 0)


def raw_similarity(w):
    weighted = 0.0
    for steps in range(len(w)):  # the size of a step cancels
        weighted += w[steps] * steps
    return 1 - weighted / w.sum() / (len(w) - 1)


# %% [markdown]
# Strangers can agree by luck. The **chance correlation** is the prior probability of
# the evidence that was seen.
#
# $$
# s'' = \prod_i \left(\frac{\alpha_i}{\alpha_0}\right)^{\gamma_i} \tag{17}
# $$


# %% tags=["definitions"]
def chance_correlation(alpha, gamma):
    return np.exp(np.sum(gamma * np.log(alpha / alpha.sum())))


# %% [markdown]
# Last, a constant **system bias** $\delta = 0.04$ comes off; [chapter
# 5](05_trends.ipynb) shows where it comes from.
#
# $$
# s = \max(s' - s'' - \delta, \; 0) \tag{18}
# $$
#
# The similarity is also 0 if negative evidence cancels the whole prior, or if no
# distance became more likely.


# %% tags=["definitions"]
def bs(pair, alpha, beta1=1.0, beta2=0.0, c=0.0, delta=0.04):
    gamma = evidence(pair, beta1, beta2, c)
    w = importance(alpha, gamma)
    if alpha.sum() + gamma.sum() < 1e-9 or w.sum() < 1e-12:
        return 0.0
    return max(raw_similarity(w) - chance_correlation(alpha, gamma) - delta, 0.0)


# %% [markdown]
# This is the **trace** for our two users: every step from their evidence to their
# similarity.

# %%
alpha = prior(train.per_level / len(train))
gamma = evidence(pair, **settings)
w = importance(alpha, gamma)

# %% jupyter={"source_hidden": true} tags=["hide-input"]
steps = {
    "distance": pair.data.levels - pair.data.levels[0],
    "prior": alpha / alpha.sum(),
}
steps |= {"evidence": gamma, "posterior": posterior(alpha, gamma), "w": w}
show(pd.DataFrame(steps), 3)
say(
    f"The raw similarity is {raw_similarity(w):.4f}, chance correlation is "
    f"{chance_correlation(alpha, gamma):.4f}, and BS is "
    f"{bs(pair, alpha, **settings):.4f}."
)

# %% [markdown]
# Negative evidence makes an exponent in Equation 17 negative. Then $s''$ can pass 1 and
# the similarity is 0, even for users who share many items. [Chapter
# 8](08_corrections.ipynb) shows what that costs.
#
# ## The function as a measure
#
# `bsim.measure` compiles our function, and it then goes wherever a built-in measure
# goes. We predict the ratings that we kept back from each user's 30 nearest neighbours,
# as [chapter 6](06_evaluation.ipynb#How-a-measure-is-tested) explains. **MAE** is the
# mean absolute error, in stars.

# %%
measures = {
    "these cells": bsim.measure(bs)(alpha=alpha, **settings),
    "built in": bsim.Bayesian(**settings),
}
table = bsim.evaluate(train, measures, k=30, test=test).table().set_index("measure")

# %% jupyter={"source_hidden": true} tags=["hide-input"]
finding(
    f"The function built here gives an MAE of {table['mae']['these cells']:.4f} on the "
    f"sample, and the built-in BS gives {table['mae']['built in']:.4f}."
)

# %% [markdown]
# The built-in one is in `bsim/measures/bayesian.py`, with the equations in the same
# order.
#
# ## Try it
#
# The sliders set how many co-ratings lie at three of the distances, each with the
# weight 1. Every position is worked out by your functions when the cell runs, so run it
# again after an edit, or if the sliders do not move.
#
# Start with one equal rating, and add more. Then add a single rating that is 4 apart.


# %% jupyter={"source_hidden": true} tags=["definitions", "hide-input"]
def draw_posterior(u, v, c=0.0):
    pair = bsim.pair(u, v)
    alpha = prior(np.full(5, 0.2))
    after = posterior(alpha, evidence(pair, 1, 0, c))
    axes = panels(width=5, height=2.6)
    ax = axes[0]
    ax.bar(STARS - 1.2, alpha / alpha.sum(), 0.4, color="#b0b7bf", label="prior")
    ax.bar(STARS - 0.8, after, 0.4, color=colour("BS"), label="posterior")
    ax.set(title=f"BS = {bs(pair, alpha, c=c):.3f}", xlabel="rating distance")
    ax.set(ylabel="probability")
    finish(axes)


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def explore(equal, one_apart, four_apart):
    v = [5] * equal + [4] * one_apart + [1] * four_apart
    pair = bsim.pair([5] * len(v) + [3, np.nan], [*v, np.nan, 3])
    after = posterior(UNIFORM, evidence(pair, 1, 0, 0))
    shares = pd.DataFrame({"prior": UNIFORM / UNIFORM.sum(), "posterior": after})
    return f"BS = {bs(pair, UNIFORM):.3f}", shares.rename("distance {}".format)


if live:
    ranges = {"equal": range(9), "1 apart": range(9), "4 apart": range(5)}
    sliders(explore, ranges, start=[1, 0, 0])
else:
    draw_posterior([5, 4, 1, 2], [5, 4, 2, 2])

# %% [markdown]
# ## Exercises
#
# **1.** Equation 14 averages only the distances that became more likely. A plainer idea
# is the mean distance under the whole posterior. Write the raw similarity that follows
# from that, for a scale of five levels.


# %% tags=["exercise"]
def by_posterior_mean(alpha, gamma):
    """Return 1 - (the posterior's mean distance) / 4."""


mean_cases = [
    ((UNIFORM, np.zeros(5)), 0.6),
    ((UNIFORM, np.array([3, 0, 0, 0, 0])), 0.643),
    ((UNIFORM, np.array([0, 0, 0, 0, 25])), 0.3),
]
check(by_posterior_mean, mean_cases)

# %% [markdown]
# <details><summary>Solution</summary>
#
# Three perfect agreements move it only from 0.6 to 0.64, because the prior is worth 25
# ratings. The paper's weights look at the change alone, so they react at once, and then
# need chance correlation to hold them back.
#
# ```python
# def by_posterior_mean(alpha, gamma):
#     return 1 - posterior(alpha, gamma) @ np.arange(5) / 4
#
# check(by_posterior_mean, mean_cases)
# ```
#
# </details>
#
# **2.** Show that Equation 3 always gives $\alpha_0 = n^2$.
#
# <details><summary>Solution</summary>
#
# The sum runs over every ordered pair of levels, so it is $n^2 (\sum_j p_j)^2$, and the
# $p_j$ add up to 1. Here it is for seven levels with random shares.
#
# ```python
# print(prior(np.random.default_rng(0).dirichlet(np.ones(7))).sum())
# ```
#
# </details>
#
# **3.** Two users give four items a 5. With `c=0.9`, turn one user's ratings into 1s,
# one at a time. After how many is BS 0, and which step did it?
#
# <details><summary>Solution</summary>
#
# After two. Each disagreement has the weight −1, so the raw similarity stays 1. But
# chance correlation becomes $0.2^2 / 0.08^2 = 6.25$.
#
# ```python
# for v in [1, 5, 5, 5], [1, 1, 5, 5]:
#     two = bsim.pair([5, 5, 5, 5], v)
#     chance = chance_correlation(UNIFORM, evidence(two, 1, 0, 0.9))
#     print(v, bs(two, UNIFORM, c=0.9), chance)
# ```
#
# </details>
