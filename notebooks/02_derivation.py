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
# The idea fits in a sentence: two users are similar if their ratings lie closer together than two strangers' would. BS
# starts from a belief about strangers, updates it with each co-rated item, and reads the similarity off the change.
#
# We build it here, an equation and a function at a time. Equations carry the paper's numbers. Edit any function and
# run the cells below it, and you get a new trace, a new similarity and a new error.

# %% tags=["parameters"]
live = False  # True gives the last picture sliders

# %% tags=["definitions"]
import numpy as np
import pandas as pd
import seaborn as sns

import bsim
from bsim.notebook import colour, finding, finish, panels, say, show

# %% [markdown]
# ## Rating distances
#
# A scale has $n$ equally spaced **levels** $l_1 < \dots < l_n$. Two ratings of one item lie a **distance**
# $|r_u - r_v|$ apart, which takes one of $n$ values, from $d_1 = 0$ to $d_n = l_n - l_1$. Table I lists the distance
# of every possible pair. We will draw each function of two ratings in this way.

# %% tags=["definitions"]
STARS = np.arange(1.0, 6)


def draw(functions, limit=1, digits=2):
    axes = panels(1, len(functions), width=2.9 * len(functions), height=2.7)
    for ax, (title, function) in zip(axes, functions.items(), strict=True):
        table = pd.DataFrame([[function(a, b) for b in STARS] for a in STARS], range(1, 6), range(1, 6))
        sns.heatmap(table, vmin=-limit, vmax=limit, cmap="RdBu", annot=True, fmt=f"z.{digits}f", cbar=False, ax=ax)
        ax.set(title=title, xlabel="v's rating", ylabel="u's rating")
    finish()


# %%
draw({"Table I: distances": lambda a, b: abs(a - b)}, limit=4, digits=0)

# %% [markdown]
# ## The prior: what strangers do
#
# Let $x_i$ be the share of two users' rating pairs that lie at distance $d_i$. We do not know these shares. What we
# believe about them before any evidence is the **prior**. It is a **Dirichlet distribution**, the usual one for shares
# that add up to 1, whose parameter $\alpha_i$ acts as a count of imagined pairs at $d_i$. Their total is $\alpha_0$.
#
# $$
# p(x \mid \alpha) = \frac{\Gamma(\alpha_0)}{\prod_i \Gamma(\alpha_i)} \prod_{i=1}^n x_i^{\alpha_i - 1} \tag{2}
# $$
#
# The imagined pairs are the $n^2$ cells of Table I, weighted by the chance $p_j$ of each level.
#
# $$
# \alpha_i = \begin{cases} n^2 \sum_j p_j^2 & \text{if } i = 1 \\ 2 n^2 \sum_j p_j \, p_{j+i-1} & \text{otherwise}
# \end{cases} \tag{3}
# $$


# %% tags=["definitions"]
def prior(p):
    n = len(p)
    return n**2 * np.array([(2 if i else 1) * p[: n - i] @ p[i:] for i in range(n)])


# %% [markdown]
# The **uniform** prior has $p_j = 1/n$, and simply counts cells. The **empirical** prior takes $p_j$ from the ratings
# at hand. Here it is for a community that mostly gives 4 and 5, where even strangers agree.

# %%
UNIFORM = prior(np.full(5, 0.2))
show(
    pd.DataFrame({"distance": range(5), "uniform": UNIFORM, "empirical": prior(np.array([5, 5, 15, 35, 40]) / 100)}), 2
)

# %% [markdown]
# ## Evidence: not every co-rating counts the same
#
# Each co-rated item adds **evidence** at its distance. Three factors set how much. Two of them can be negative.
#
# ### Rating consistency
#
# Agreement on item $k$ is judged against the standard deviation $\sigma_k$ of its ratings. The weight falls from 1 to
# −1 as the distance grows; the constant $c$ sets how fast, and $c = 0$ switches it off.
#
# $$
# \varphi = \begin{cases} 1 & \text{if } c \sigma_k = 0 \\ \max(1 - d / (c \sigma_k), -1) & \text{otherwise}
# \end{cases} \tag{4}
# $$


# %% tags=["definitions"]
def consistency(distance, c, item_sd):
    return max(1 - distance / (c * item_sd), -1.0) if c * item_sd > 0 else 1.0


# %%
draw({f"c σ = {c:g}": lambda a, b, c=c: consistency(abs(a - b), c, 1.0) for c in (0.9, 2.0)})

# %% [markdown]
# ### Gaussian singularity
#
# A rating says more when it is unusual for the user who gave it. With that user's mean $\mu$ and standard deviation
# $\sigma$:
#
# $$
# \psi_u = 1 - \frac{1}{\sqrt{2\pi}\,\sigma} \exp\left(-\frac{(r_u - \mu)^2}{2\sigma^2}\right) \tag{5}
# $$
#
# $$
# \psi = \psi_u \, \psi_v \tag{6}
# $$
#
# A density can exceed 1, so we clip $\psi_u$ at 0, which is also its value for a user who never varies.


# %% tags=["definitions"]
def singularity(rating, mean, sd):
    if sd == 0:
        return 0.0
    return max(1 - np.exp(-((rating - mean) ** 2) / (2 * sd**2)) / (np.sqrt(2 * np.pi) * sd), 0.0)


# %% [markdown]
# The paper's example has users with means 4.2 and 3.0 who both give a 5: the bottom right cell of the first map.

# %%
draw({f"means {m} and 3.0": lambda a, b, m=m: singularity(a, m, 1) * singularity(b, 3, 1) for m in (4.2, 3.0)})

# %% [markdown]
# ### Rating semantics
#
# Ratings also mean like or dislike. Two ratings **agree** when they are on the same side of the middle of the scale,
# $m$:
#
# $$
# (r_u - m)(r_v - m) \ge 0 \tag{7}
# $$
#
# **Proximity** rewards closeness within an agreement, and punishes distance across a disagreement.
#
# $$
# pr = \begin{cases} 1 - d / d_n & \text{if they agree} \\ -d / d_n & \text{otherwise} \end{cases} \tag{8}
# $$


# %% tags=["definitions"]
def proximity(a, b, levels):
    middle, span = (levels[0] + levels[-1]) / 2, levels[-1] - levels[0]
    agree = (a - middle) * (b - middle) >= 0
    return (1.0 if agree else 0.0) - abs(a - b) / span


# %% [markdown]
# **Impact** rewards strong feeling. Here $\bar r$ is the mean of the two ratings. The paper's scales start one step
# above zero, and we shift any other so that it does.
#
# $$
# im = \begin{cases} \bar r / l_n & \text{if both} \ge m \\
# 1 - \bar r / l_n & \text{if both} < m \\ -\bar r / l_n & \text{otherwise} \end{cases} \tag{9}
# $$


# %% tags=["definitions"]
def impact(a, b, levels):
    middle, zero = (levels[0] + levels[-1]) / 2, 2 * levels[0] - levels[1]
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
draw({"proximity": lambda a, b: proximity(a, b, STARS), "impact": lambda a, b: impact(a, b, STARS)})

# %% [markdown]
# Their product is **semantics**. Two negative factors make a positive one, so some disagreements count as positive
# evidence of a large distance.
#
# $$
# \eta = pr \cdot im \cdot po \tag{11}
# $$


# %% tags=["definitions"]
def semantics(a, b, item_mean, levels):
    return proximity(a, b, levels) * impact(a, b, levels) * popularity(a, b, item_mean, levels)


# %%
draw({f"{f.__name__}, item mean 4.5": lambda a, b, f=f: f(a, b, 4.5, STARS) for f in (popularity, semantics)})

# %% [markdown]
# ### Putting them together
#
# The weight of one co-rating is a mixture, with $\beta_1 + \beta_2 + \beta_3 = 1$. The default is consistency alone.
#
# $$
# e = \beta_1 \varphi + \beta_2 \psi + \beta_3 \eta \tag{12}
# $$
#
# A `pair` holds two users' co-ratings `a` and `b`, their whole profiles, and the items' statistics.


# %% tags=["definitions"]
def factors(pair, j, c):
    """Of the j-th co-rated item."""
    a, b, item, u, v = pair.a[j], pair.b[j], pair.items[j], pair.user, pair.other
    phi = consistency(abs(a - b), c, pair.data.item_sd[item])
    psi = singularity(a, u.mean, u.sd) * singularity(b, v.mean, v.sd)
    return phi, psi, semantics(a, b, pair.data.item_mean[item], pair.data.levels)


def evidence(pair, beta1, beta2, c):
    """The total weight at each distance."""
    gamma, step = np.zeros(len(pair.data.levels)), pair.data.levels[1] - pair.data.levels[0]
    for j in range(len(pair.a)):
        phi, psi, eta = factors(pair, j, c)
        gamma[round(abs(pair.a[j] - pair.b[j]) / step)] += beta1 * phi + beta2 * psi + (1 - beta1 - beta2) * eta
    return gamma


# %% [markdown]
# Here are two real users of the MovieLens sample, whose scale has half stars. We keep a fifth of its ratings back, to
# test on later. Consistency is 1 for equal ratings, and lower the further apart they are for that item's spread.

# %%
train, test = bsim.load_dataset("sample").split()
pair, settings = bsim.pair("2", "66", ratings=train), {"beta1": 0.5, "beta2": 0.2, "c": 0.9}
rows = pd.DataFrame({"title": train.titles[pair.items], "a": pair.a, "b": pair.b, "sd": pair.data.item_sd[pair.items]})
rows[["consistency", "singularity", "semantics"]] = [factors(pair, j, settings["c"]) for j in rows.index]
show(rows, 2)

# %% [markdown]
# ## The posterior
#
# The **posterior** is the belief after the evidence. Let $\gamma_i$ be the total weight at distance $d_i$, and
# $\pi = \sum_i \gamma_i$. A Dirichlet is updated by adding the counts, so the expected share of each distance becomes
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
# The **user distance** is an average of the distances, weighted by how much more likely each has become. Distances
# that became less likely get no weight.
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
# Strangers can agree by luck. The **chance correlation** is the prior probability of the evidence that was seen.
#
# $$
# s'' = \prod_i \left(\frac{\alpha_i}{\alpha_0}\right)^{\gamma_i} \tag{17}
# $$


# %% tags=["definitions"]
def chance_correlation(alpha, gamma):
    return np.exp(np.sum(gamma * np.log(alpha / alpha.sum())))


# %% [markdown]
# Last, a constant **system bias** $\delta = 0.04$ comes off; [chapter 5](05_trends.ipynb) shows where it comes from.
#
# $$
# s = \max(s' - s'' - \delta, \; 0) \tag{18}
# $$
#
# The similarity is also 0 if negative evidence cancels the whole prior, or if no distance became more likely.


# %% tags=["definitions"]
def bs(pair, alpha, beta1=1.0, beta2=0.0, c=0.0, delta=0.04):
    gamma = evidence(pair, beta1, beta2, c)
    w = importance(alpha, gamma)
    if alpha.sum() + gamma.sum() < 1e-9 or w.sum() < 1e-12:
        return 0.0
    return max(raw_similarity(w) - chance_correlation(alpha, gamma) - delta, 0.0)


# %% [markdown]
# This is the **trace** for our two users: every step from their evidence to their similarity.

# %%
alpha, gamma = prior(train.per_level / len(train)), evidence(pair, **settings)
steps = {
    "prior": alpha / alpha.sum(),
    "evidence": gamma,
    "posterior": posterior(alpha, gamma),
    "w": importance(alpha, gamma),
}
show(pd.DataFrame({"distance": pair.data.levels - pair.data.levels[0], **steps}), 3)
say(
    f"The raw similarity is {raw_similarity(steps['w']):.4f}, chance correlation {chance_correlation(alpha, gamma):.4f} "
    f"and the similarity {bs(pair, alpha, **settings):.4f}."
)

# %% [markdown]
# Negative evidence makes an exponent in Equation 17 negative. Then $s''$ can pass 1 and the similarity is 0, even for
# users who share many items. [Chapter 8](08_corrections.ipynb) shows what that costs.
#
# ## The function as a measure
#
# `bsim.measure` compiles our function, and it then goes wherever a built-in measure goes. We predict the ratings that
# we kept back from each user's 30 nearest neighbours, as [chapter 6](06_evaluation.ipynb#How-a-measure-is-tested) explains. **MAE** is
# the mean absolute error, in stars.

# %%
ours, built_in = bsim.measure(bs)(alpha=alpha, **settings), bsim.Bayesian(**settings)
result = bsim.evaluate(train, {"these cells": ours, "built in": built_in}, 30, test=test)
show(table := result.table()[["measure", "mae", "coverage"]])

# %%
one, other = (bsim.KNN(measure, 10).fit(train).neighbours("2")["similarity"] for measure in (ours, built_in))
mae, same = table.set_index("measure")["mae"], len(one) == len(other) and np.allclose(one, other)
finding(
    f"The function built here gives an MAE of {mae['these cells']:.4f} on the sample, and the built-in BS "
    f"{mae['built in']:.4f}. The similarities of a user's ten nearest {'agree' if same else 'differ'}."
)

# %% [markdown]
# The built-in one is in `bsim/measures/bayesian.py`, with the equations in the same order.
#
# ## Try it
#
# Change the two vectors, or set `live = True` at the top for sliders. Sliders need a running kernel, so set it back
# before you save. Here the two users are the whole data set, so each item's $\sigma_k$ is half their distance.


# %% tags=["definitions"]
def draw_posterior(u, v, c=0.0):
    pair, alpha = bsim.pair(u, v), prior(np.full(5, 0.2))
    axes = panels(width=5, height=2.6)
    axes[0].bar(np.arange(5) - 0.2, alpha / alpha.sum(), 0.4, color="#b0b7bf", label="prior")
    axes[0].bar(
        np.arange(5) + 0.2, posterior(alpha, evidence(pair, 1, 0, c)), 0.4, color=colour("BS"), label="posterior"
    )
    axes[0].set(title=f"{u} and {v}: BS = {bs(pair, alpha, c=c):.3f}", xlabel="rating distance", ylabel="probability")
    finish(axes)


# %%
def explore(u1=5, u2=4, u3=1, u4=2, v1=5, v2=4, v3=2, v4=2, c=0.0):
    draw_posterior([u1, u2, u3, u4], [v1, v2, v3, v4], c)


if live:
    from ipywidgets import interact

    interact(explore, c=(0.0, 3.0), **{f"{user}{item}": (1, 5) for user in "uv" for item in range(1, 5)})
else:
    explore()

# %% [markdown]
# ## Exercises
#
# **1.** Show that Equation 3 always gives $\alpha_0 = n^2$.
#
# <details><summary>Solution</summary>
#
# The sum runs over every ordered pair of levels, so it is $n^2 (\sum_j p_j)^2$.
#
# ```python
# assert np.isclose(prior(np.random.default_rng(0).dirichlet(np.ones(7))).sum(), 49)
# ```
#
# </details>
#
# **2.** Show that $w_i > 0$ exactly when $\gamma_i > \pi \alpha_i / \alpha_0$, provided $\alpha_0 + \pi > 0$.
#
# <details><summary>Solution</summary>
#
# Over a common denominator, Equation 15's difference is $(\gamma_i - \pi \alpha_i / \alpha_0) / (\alpha_0 + \pi)$.
#
# ```python
# some = np.array([2, 1, 0, -1, 0.5])
# assert ((importance(UNIFORM, some) > 0) == (some > some.sum() * UNIFORM / 25)).all()
# ```
#
# </details>
#
# **3.** Two users give four items a 5. With `c=0.9`, turn one user's ratings into 1s, one at a time. After how many is
# BS 0, and which step did it?
#
# <details><summary>Solution</summary>
#
# After two. Each disagreement has the weight −1, so the raw similarity stays 1. But chance correlation becomes
# $0.2^2 / 0.08^2 = 6.25$.
#
# ```python
# one, two = (bsim.pair([5, 5, 5, 5], v) for v in ([1, 5, 5, 5], [1, 1, 5, 5]))
# assert bs(one, UNIFORM, c=0.9) > 0 == bs(two, UNIFORM, c=0.9)
# assert np.isclose(chance_correlation(UNIFORM, evidence(two, 1, 0, 0.9)), 6.25)
# ```
#
# </details>
