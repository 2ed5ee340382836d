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
# # 14. Beyond the paper: a blend that rivals matrix factorisation
#
# *Chapters 14 to 17 are our own work. Nothing in them is a claim of the paper.*
#
# The paper concedes (section 5.8) that its predictor is no match for matrix factorisation. Is the
# neighbourhood idea at fault, or Equation 19? We mend the predictor in three steps, and keep every prediction
# explainable.

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
measures = []  # your own, as "file.py:name"
scheduler = None  # the address of a Dask scheduler
workspace = None  # a folder that keeps finished parts

# %% [markdown]
# ## Step 1: borrow residuals, and doubt them
#
# Start from **biases**: $b_{u,i} = \mu + b_u + b_i$, fitted by regularised least squares. What they miss is
# the **residual** $z_{u,i} = r_{u,i} - b_{u,i}$.
#
# Let $\theta$ be the residual that we want. Before we ask anyone, it is probably small. Each neighbour's
# residual is a noisy reading of it, more precise the more similar they are:
#
# $$
# \theta \sim N(0, \tau^2), \qquad z_v \mid \theta \sim N(\theta, \sigma^2 / s_v)
# $$
#
# Up to a constant, the log posterior is $-\theta^2 / 2\tau^2 - \sum_v s_v (z_v - \theta)^2 / 2\sigma^2$. It
# is quadratic, so the posterior mean is where its derivative vanishes:
#
# $$
# E[\theta \mid z] = \frac{\sum_v s_v z_v}{\sum_v s_v + \lambda}, \qquad \lambda = \sigma^2 / \tau^2
# $$
#
# Equation 19 is the case $\lambda = 0$, which trusts one faint neighbour as much as fifty close ones. This
# predictor is `KNN(predictor="residual")`, with `damping` for $\lambda$.
#
# ## Step 2: ask similar items too
#
# Transpose the ratings, and the same code finds the items that this user rated which are most like the one in
# question. That is `KNN(by="item")`, and it works with every measure.
#
# ## Step 3: learn how to mix them
#
# `Blend` holds out a part of its training ratings. On these it chooses the biases' penalties, and BS's betas
# and $c$ for each side. Then it fits ridge weights for:
#
# - the posterior mean from each side, at $K$ = 10, 30 and 100;
# - the same with Jaccard MSD, an **overlap** measure that asks which items were rated at all;
# - corrections to each bias, from how much and what the user or item was rated.

# %%
import bsim
from bsim.report import figures
from bsim.report.display import finding, say, show
from bsim.study import Study, claims

study = Study(dataset, reading, folds, seed, measures, scheduler, workspace)
model = bsim.Blend(seed=seed).fit(study.ratings)
show(model.sides_, 2)

# %% [markdown]
# There are no latent factors, so a prediction is still a sum: biases, these users, these items.

# %%
user, item = study.ratings.to_frame().iloc[:1][["user", "item"]].to_numpy(object)[0]
item = next(iter(model.recommend(user, 1)["item"]), item)
terms = model.explain(user, item)
show(terms.groupby("term", sort=False)["contribution"].agg(["size", "sum"]), 3, index=True)
say(f"The prediction for user {user} and item {item} is {model.predict(user, item)[0]:.3f}. Its largest neighbours:")
show(terms.dropna(subset="neighbour").nlargest(5, "contribution").drop(columns="measure"), 3)

# %% [markdown]
# ## How accurate is it?
#
# Cross-validated, on all test ratings. All of the learning happens inside each fold's training ratings.

# %%
show(study["blend"].query("n > 0"))

# %% [markdown]
# The stored results below set it beside Surprise's SVD on the paper's data sets, with the same five folds.
# SVD was also tuned inside the training ratings (`benchmarks/accuracy.py`). Blend's design was settled on a
# part of the first fold's training ratings, which other folds test on, so its figures may be very slightly
# flattered.

# %%
svd = claims.svd_results()
show(svd[["rmse", "blend_rmse", "mae", "blend_mae"]].rename(columns={"rmse": "svd_rmse", "mae": "svd_mae"}), index=True)

# %% [markdown]
# ## How much is owed to BS?
#
# On the first fold, we build up from the biases, and then put two strong rivals in BS's place. The
# single-sided rows use BS with $\beta_1 = 0.1$, $\beta_2 = 0$, $c = 0.9$ and $K = 50$. `difference` is
# Blend's RMSE minus the row's.

# %%
ablation = study["ablation"]
figures.forest({"RMSE": ablation.dropna()}, "Blend minus the alternative")
show(ablation.drop(columns="p").rename(columns={"other": "model"}))

# %%
rmse = ablation.set_index("other")["rmse"]
rival = rmse[["Blend, Baseline PCC for BS", "Blend, Centred COS for BS"]]
gap = (svd["blend_rmse"] - svd["rmse"]).abs()
finding(
    f"From the paper's predictor to the blend, RMSE goes from {rmse['Users, from means']:.4f} to {rmse['Blend']:.4f} "
    f"on the first fold. Without BS the blend has {rmse['Blend, overlap alone']:.4f}, and with the better rival in its "
    f"place {rival.min():.4f}. In the stored results it beats a tuned SVD on "
    f"{(svd['blend_rmse'] < svd['rmse']).sum()} of {len(svd)} data sets; the two are closest on {gap.idxmin()}, "
    f"only {gap.min():.4f} apart."
)

# %% [markdown]
# ## Exercise
#
# `Blend("pearson_baseline")` puts a rival in BS's place. Compare the two on your own ratings with
# `bsim.evaluate`.
