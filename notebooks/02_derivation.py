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
# The idea fits in a sentence: two users are similar if their ratings lie closer together than two strangers'
# would. BS starts from a belief about strangers, updates it with each co-rated item, and reads the similarity
# off the change. Equations carry the paper's numbers; the code is in `bsim/measures/bayesian.py`.
#
# ## Rating distances
#
# A scale has $n$ equally spaced **levels** $l_1 < \dots < l_n$. Two ratings of one item lie a **distance**
# $|r_u - r_v|$ apart, which takes one of $n$ values, from $d_1 = 0$ to $d_n = l_n - l_1$. Table I lists the
# distance of every possible pair.

# %%
import numpy as np
import pandas as pd

import bsim
from bsim.measures import bayesian
from bsim.report import sketches, sliders
from bsim.report.display import finding, show

sketches.pair_maps({"Table I: the distance of each pair": lambda a, b: abs(a - b)}, limit=4, digits=0)

# %% [markdown]
# ## The prior: what strangers do
#
# Let $x_i$ be the share of two users' rating pairs that lie at distance $d_i$. We do not know these shares,
# so we give them a Dirichlet distribution, whose parameter $\alpha_i$ acts as a count of imagined pairs at
# $d_i$.
#
# $$
# p(x \mid \alpha) = \frac{\Gamma(\alpha_0)}{\prod_i \Gamma(\alpha_i)} \prod_{i=1}^n x_i^{\alpha_i - 1},
# \qquad \alpha_0 = \sum_i \alpha_i \tag{2}
# $$
#
# The imagined pairs are the $n^2$ cells of Table I, weighted by the chance $p_j$ of each level (`prior`).
#
# $$
# \alpha_1 = n^2 \sum_{j=1}^n p_j^2, \qquad \alpha_i = 2 n^2 \sum_{j=1}^{n-i+1} p_j \, p_{j+i-1}
# \quad \text{for } i > 1 \tag{3}
# $$
#
# The **uniform** prior has $p_j = 1/n$, and simply counts cells. The **empirical** prior takes $p_j$ from the
# training ratings. Here it is for a community that mostly gives 4 and 5, where even strangers agree.

# %%
alphas = {
    "uniform": bayesian.prior(np.full(5, 0.2)),
    "empirical": bayesian.prior(np.array([0.05, 0.05, 0.15, 0.35, 0.40])),
}
show(pd.DataFrame({"distance": range(5), **alphas}), 2)
sketches.dirichlet(alphas)

# %% [markdown]
# ## Evidence: not every co-rating counts the same
#
# Each co-rated item adds **evidence** at its distance. Three factors set how much. They can be negative.
#
# ### Rating consistency
#
# Agreement on item $k$ is judged against its standard deviation $\sigma_k$ (`consistency`). The weight falls
# from 1 to −1 as the distance grows; the constant $c$ sets how fast, and $c = 0$ switches it off.
#
# $$
# \varphi = \begin{cases} 1 & \text{if } c \sigma_k = 0 \\ \max(1 - d / (c \sigma_k), -1) & \text{otherwise}
# \end{cases} \tag{4}
# $$

# %%
sketches.pair_maps(
    {f"c σ = {c:g}": lambda a, b, c=c: bayesian.consistency(abs(a - b), c, 1.0) for c in (0.0, 0.9, 2.0)}
)

# %% [markdown]
# ### Gaussian singularity
#
# A rating says more when it is unusual for the user who gave it. With that user's mean $\mu$ and standard
# deviation $\sigma$ (`singularity`):
#
# $$
# \psi_u = 1 - \frac{1}{\sqrt{2\pi}\,\sigma} \exp\left(-\frac{(r_u - \mu)^2}{2\sigma^2}\right) \tag{5}
# $$
#
# $$
# \psi = \psi_u \, \psi_v \tag{6}
# $$
#
# A density can exceed 1, so we clip $\psi_u$ at 0. The paper's example has users with means 4.2 and 3.0, who
# both give a 5: the bottom right cell on the left.


# %%
def singular(mean_u, mean_v):
    return lambda a, b: bayesian.singularity(a, mean_u, 1.0) * bayesian.singularity(b, mean_v, 1.0)


sketches.pair_maps({"means 4.2 and 3.0": singular(4.2, 3.0), "means 3.0 and 3.0": singular(3.0, 3.0)})

# %% [markdown]
# ### Rating semantics
#
# Ratings also mean like or dislike. Two ratings **agree** when they are on the same side of the middle of the
# scale, $m$:
#
# $$
# (r_u - m)(r_v - m) \ge 0 \tag{7}
# $$
#
# `proximity` rewards closeness within an agreement, and punishes distance across a disagreement.
#
# $$
# pr = \begin{cases} 1 - d / d_n & \text{if they agree} \\ -d / d_n & \text{otherwise} \end{cases} \tag{8}
# $$
#
# `impact` rewards strong feeling. Here $\bar r$ is the mean of the two ratings.
#
# $$
# im = \begin{cases} \bar r / l_n & \text{if both are at least } m \\
# 1 - \bar r / l_n & \text{if both are below } m \\ -\bar r / l_n & \text{otherwise} \end{cases} \tag{9}
# $$
#
# `popularity` rewards leaving the item's mean $\bar r_k$ together.
#
# $$
# po = \begin{cases} |\bar r - \bar r_k| / d_n & \text{if } (r_u - \bar r_k)(r_v - \bar r_k) \ge 0 \\
# -|\bar r - \bar r_k| / d_n & \text{otherwise} \end{cases} \tag{10}
# $$

# %%
sketches.pair_maps(
    {
        "proximity": lambda a, b: bayesian.proximity(a, b, 1.0, 5.0),
        "impact": lambda a, b: bayesian.impact(a, b, 1.0, 5.0, 1.0),
        "popularity, item mean 3.5": lambda a, b: bayesian.popularity(a, b, 3.5, 1.0, 5.0),
    }
)

# %% [markdown]
# Their product is `semantics`. Two negative factors make a positive one, so some disagreements count as
# positive evidence of a large distance.
#
# $$
# \eta = pr \cdot im \cdot po \tag{11}
# $$


# %%
def semantic(item_mean):
    return lambda a, b: bayesian.semantics(a, b, item_mean, 1.0, 5.0, 1.0)


sketches.pair_maps({f"item mean {mean}": semantic(mean) for mean in (2.0, 3.5, 4.5)}, limit=0.6)

# %% [markdown]
# ### Putting them together
#
# The weight of one co-rating is a mixture, with $\beta_1 + \beta_2 + \beta_3 = 1$. The default is consistency
# alone.
#
# $$
# e = \beta_1 \varphi + \beta_2 \psi + \beta_3 \eta \tag{12}
# $$

# %%
mixed = bsim.trace([5, 4, 1, 3], [5, 5, 2, 1], bsim.Bayesian(beta1=0.5, beta2=0.2, c=3))
show(mixed.evidence, 3)

# %% [markdown]
# ## The posterior
#
# Let $\gamma_i$ be the total weight at distance $d_i$, and $\pi = \sum_i \gamma_i$. A Dirichlet is updated by
# adding the counts, so the expected share of each distance becomes
#
# $$
# p(d_i \mid \gamma) = \frac{\alpha_i + \gamma_i}{\alpha_0 + \pi} \tag{13}
# $$

# %%
traces = {
    "alike": bsim.trace([5, 4, 1, 2, 5, 3], [5, 4, 1, 2, 4, 3]),
    "mixed": bsim.trace([5, 4, 1, 2, 5, 3], [5, 2, 3, 2, 2, 5]),
    "opposed": bsim.trace([5, 4, 1, 2, 5, 1], [1, 1, 5, 5, 1, 5]),
}
sketches.posteriors(traces)

# %% [markdown]
# ## From the posterior to a similarity
#
# The **user distance** is an average of the distances, weighted by how much more likely each has become.
# Distances that became less likely get no weight.
#
# $$
# d_{u,v} = \frac{\sum_i w_i d_i}{\sum_i w_i} \tag{14}
# $$
#
# $$
# w_i = \max\left(0, \; p(d_i \mid \gamma) - \frac{\alpha_i}{\alpha_0}\right) \tag{15}
# $$

# %%
show(traces["mixed"].distances, 3)

# %% [markdown]
# The **raw similarity** turns this distance round, onto 0 to 1.
#
# $$
# s' = 1 - d_{u,v} / d_n \tag{16}
# $$
#
# Strangers can agree by luck. The **chance correlation** is the prior probability of the evidence that was
# seen.
#
# $$
# s'' = \prod_i \left(\frac{\alpha_i}{\alpha_0}\right)^{\gamma_i} \tag{17}
# $$
#
# Last, a constant **system bias** $\delta = 0.04$ comes off; chapter 5 shows where it comes from.
#
# $$
# s = \max(s' - s'' - \delta, \; 0) \tag{18}
# $$
#
# Watch two users who always agree, as their overlap grows.

# %%
steps = pd.DataFrame({n: bsim.trace([4] * n, [4] * n).steps for n in (1, 2, 3, 5, 10)}).T
show(steps.rename_axis("co-rated items"), index=True)

# %%
finding(
    f"Perfect agreement scores {steps['similarity'][1]:.2f} on one item and {steps['similarity'][10]:.2f} on "
    f"ten. The raw similarity is {steps['raw'].min():g} throughout: only chance correlation tells them apart."
)

# %% [markdown]
# Negative evidence makes an exponent in Equation 17 negative. Then $s''$ can pass 1 and the similarity is 0,
# even for users who share many items. Chapter 6 shows what that costs.
#
# ## Try it
#
# In JupyterLab, run this cell for sliders over both users' ratings, the betas and $c$. A report shows the
# starting picture.

# %%
sliders.explore([2, 4, 4, 1], [4, 2, 2, 5])

# %% [markdown]
# ## Exercises
#
# 1. Show that Equation 3 always gives $\alpha_0 = n^2$.
# 2. Show that $w_i > 0$ exactly when $\gamma_i > \pi \alpha_i / \alpha_0$, provided $\alpha_0 + \pi > 0$.
# 3. With `c=0.9`, change one rating of two identical users until BS is 0. Which step did it?
