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
# # 14. Beyond the paper: a blend of neighbours
#
# *Chapters 14 to 19 are our own work. Nothing in them is a claim of the paper.*
#
# The paper concedes (section 5.8) that its predictor is no match for **matrix factorisation**, which describes each
# user and item by a learnt vector of latent factors. Is the neighbourhood idea at fault, or
# [Equation 19](06_evaluation.ipynb#How-a-measure-is-tested)? We mend the predictor in three steps, and keep every
# prediction explainable.

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
measures = []  # more measures: names, objects or "file.py:name"
scheduler = None  # the address of a Dask scheduler
workspace = None  # a folder for the result tables

# %% tags=["definitions"]
import pandas as pd

import bsim
from bsim.notebook import STORED_RESULTS, Run, finding, forest, listed, say, show

# %% [markdown]
# ## Step 1: average residuals, and doubt them
#
# Start from **biases**: $b_{u,i} = \mu + b_u + b_i$, fitted by least squares with a penalty on their size. What they
# miss is the **residual** $z_{u,i} = r_{u,i} - b_{u,i}$.
#
# Let $\theta$ be the residual that we want. Before we ask anyone, it is probably small. Each neighbour's residual is
# a noisy reading of it, more precise the more similar they are:
#
# $$
# \theta \sim N(0, \tau^2), \quad z_v \mid \theta \sim N(\theta, \sigma^2 / s_v)
# $$
#
# Up to a constant, the log posterior is $-\theta^2 / 2\tau^2 - \sum_v s_v (z_v - \theta)^2 / 2\sigma^2$. It is
# quadratic, so the posterior mean is where its derivative vanishes:
#
# $$
# E[\theta \mid z] = \frac{\sum_v s_v z_v}{\sum_v s_v + \lambda}, \quad \lambda = \sigma^2 / \tau^2
# $$
#
# Equation 19 has $\lambda = 0$, which trusts one faint neighbour as much as fifty close ones. This predictor is
# `KNN(predictor="residual")`, with `damping` for $\lambda$.
#
# ## Step 2: ask similar items too
#
# Transpose the ratings, and the same code finds the items that this user rated which are most like the one in
# question. That is `KNN(by="item")`, and it works with every measure.
#
# ## Step 3: learn how to mix them
#
# `Blend` holds out a part of its training ratings. On these it chooses the biases' penalties, and BS's betas and $c$
# for each side. Then a **ridge regression**, least squares with a penalty on the weights, mixes:
#
# - the posterior mean from each side, at $K$ = 10, 30 and 100;
# - the same with Jaccard MSD, an **overlap** measure that also asks which items were rated at all;
# - corrections to each bias, from how much and what the user or item was rated.
#
# ## What each step is worth
#
# On the first fold we build up from the biases, and then put two strong rivals in BS's place. The single-sided rows
# have one BS for all data: the journal's for its largest data set, without system bias.

# %% tags=["definitions"]
BS = bsim.Bayesian(0.1, 0, c=0.9, delta=0)


def steps(seed):
    return {
        "Biases": bsim.Baseline(),
        "Users, from means": bsim.KNN(BS, 50),
        "Items, from means": bsim.KNN(BS, 50, by="item"),
        "Users, from biases": bsim.KNN(BS, 50, predictor="residual"),
        "Items, from biases": bsim.KNN(BS, 50, by="item", predictor="residual"),
        "Blend, no neighbours": bsim.Blend(None, overlap=False, seed=seed),
        "Blend, BS alone": bsim.Blend("bs", overlap=False, seed=seed),
        "Blend, overlap alone": bsim.Blend(None, seed=seed),
        "Blend": bsim.Blend(seed=seed),
        "Blend, Baseline PCC for BS": bsim.Blend("pearson_baseline", seed=seed),
        "Blend, Centred COS for BS": bsim.Blend("centred_cos", seed=seed),
    }


# %% tags=["definitions"]
def on_first_fold(run, models, reference="Blend"):
    """Fits the models. `difference` is the reference's RMSE minus the row's."""
    train, test = run.first_fold()
    users, items = test.users.given[test.user], test.items.given[test.item]
    errors = pd.DataFrame({label: m.fit(train).predict(users, items) - test.rating for label, m in models.items()})
    by_user = (errors**2).groupby(test.user)
    gaps = bsim.paired_differences(by_user.sum(), by_user.size(), reference, root=True)
    scores = pd.DataFrame({"mae": errors.abs().mean(), "rmse": (errors**2).mean() ** 0.5}).reset_index(names="other")
    return scores.merge(gaps.drop(columns=["verdict", "verdict_alone"]), how="left")


# %%
run = Run(dataset, reading, folds, seed, measures, scheduler, workspace)
ablation = on_first_fold(run, models := steps(seed))
forest({"RMSE": ablation.dropna()}, "Blend minus the alternative")
show(ablation.drop(columns="p").rename(columns={"other": "model"}))

# %% [markdown]
# ## Still a sum
#
# These are the measures and weights that Blend learnt. There are no latent factors, so a prediction is a sum: biases,
# these users, these items.

# %%
model, (user, item) = models["Blend"], run.first_fold()[1].to_frame()[["user", "item"]].to_numpy(object)[0]
show(model.sides_, 2)
terms = model.explain(user, item)
show(terms.groupby("term", sort=False)["contribution"].agg(["size", "sum"]), 3, index=True)
say(f"The terms for user {user} and item {item} add up to {terms['contribution'].sum():.3f}. The largest neighbours:")
show(terms.dropna(subset="neighbour").nlargest(5, "contribution").drop(columns="measure"), 3)

# %% [markdown]
# ## How accurate is it?
#
# Cross-validated, on all test ratings. All of the learning happens inside each fold's training ratings.


# %% tags=["definitions"]
def cross_validate(run):
    result = bsim.evaluate(run.ratings, {"Blend": bsim.Blend(seed=run.seed), "Biases": "biases"}, 50, **run.options)
    return {"blend": result.summary().query("scored == 'all'")[["measure", "view", "mae", "rmse", "n"]]}


# %%
run.save(tables := cross_validate(run) | {"ablation": ablation})
show(tables["blend"].query("n > 0"))

# %% [markdown]
# ## Against matrix factorisation
#
# These RMSEs on the paper's data sets are stored from `benchmarks/accuracy.py`.
# [Surprise's SVD](../reports/results/svd.csv) is the usual biased factorisation, tuned inside the training ratings,
# on the same five folds. [Bayesian SVD++](../reports/results/bayesian_svd.csv) (Rendle, Zhang and Koren 2019, through
# the myfm package) is the strongest model that we know. It is slow, so it is set beside Blend on the first fold
# of the three dense sets alone.
#
# Blend's design was settled on a part of the first fold's training ratings, which other folds test on, so its
# five-fold figures may be very slightly flattered.


# %% tags=["definitions"]
def stored(name):
    return pd.read_csv(STORED_RESULTS / f"{name}.csv", index_col="dataset")


# %%
svd, bayesian = stored("svd"), stored("bayesian_svd")
columns = {"Blend": svd["blend_rmse"], "SVD": svd["rmse"], "Blend, first fold": bayesian["blend_rmse"]}
show(pd.DataFrame(columns | {"Bayesian SVD++, first fold": bayesian["rmse"]}), index=True)


def against(table, name):
    """A gap under 0.001 counts as level."""
    gap = table["blend_rmse"] - table["rmse"]
    groups = {"beats": gap <= -0.001, "is level with": gap.abs() < 0.001, "loses to": gap >= 0.001}
    return "; ".join(f"{verb} {name} on {listed(gap.index[rows])}" for verb, rows in groups.items() if rows.any())


# %%
rmse = ablation.set_index("other")["rmse"]
finding(
    f"On the first fold of {run.name}, RMSE goes from {rmse['Users, from means']:.4f} with the paper's predictor to "
    f"{rmse['Blend']:.4f} with Blend. Without BS the blend has {rmse['Blend, overlap alone']:.4f}, and with the better "
    f"rival in its place {rmse.filter(like='for BS').min():.4f}."
)
finding(f"In the stored results, Blend {against(svd, 'a tuned SVD')}. It {against(bayesian, 'Bayesian SVD++')}.")

# %% [markdown]
# ## Exercises
#
# **1.** One neighbour with similarity 0.5 has a residual of 2. What do Equation 19 and a damping of 2 each add to the
# prediction?
#
# <details><summary>Solution</summary>
#
# ```python
# assert 0.5 * 2 / 0.5 == 2 and 0.5 * 2 / (0.5 + 2) == 0.4
# ```
#
# </details>
#
# **2.** Put Jaccard MSD in BS's place, and test the difference.
#
# <details><summary>Solution</summary>
#
# ```python
# show(on_first_fold(run, {"Blend": bsim.Blend(), "Jaccard MSD": bsim.Blend("jaccard_msd", overlap=False)}))
# ```
#
# </details>
