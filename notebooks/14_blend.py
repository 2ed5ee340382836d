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
# # 14. A blend of neighbours
#
# Can neighbours match matrix factorisation? They can, once the predictor is mended:
# start from biases, doubt faint neighbours, ask similar items too, and learn how to mix
# it all. On sparse data the choice of measure then matters little. On dense data it
# still does: on MovieLens 1M the measures span 0.033 in MAE even under the better
# predictor.
#
# Nothing in chapters 14 to 20 is a claim of the paper. They borrow known methods, whose
# authors we name, and the experiments are ours. The paper concedes (section 5.8) that
# its predictor is no match for **matrix factorisation**, which describes each user and
# item by a learnt vector. We ask whether the neighbours are at fault, or [Equation
# 19](06_evaluation.ipynb#How-a-measure-is-tested).

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
workspace = None  # a folder for the result tables

# %% tags=["definitions"]
import numpy as np
import pandas as pd

import bsim
from bsim.notebook import (
    PAPER_SETS,
    STORED_RESULTS,
    Run,
    Verdict,
    bars,
    c_note,
    check,
    finding,
    show,
    turned_round,
)

# %% [markdown]
# ## Step 1: average residuals, and doubt them
#
# This step is the neighbourhood model of
# [Koren (2008)](../docs/references.bib#koren2008) and
# [Koren (2010)](../docs/references.bib#koren2010), with a Bayesian reading. Start from
# the [biases](09_fair.ipynb#A-rival-without-neighbours) $b_{u,i}$. What they miss is
# the **residual** $z_{u,i} = r_{u,i} - b_{u,i}$. Equation 19 takes off only the
# neighbour's mean, so it borrows "this is a good film" from a few people, although all
# its raters could tell us that.
#
# Let $\theta$ be the residual that we want. Before we ask anyone, it is probably small.
# Each neighbour's residual is a noisy reading of it. That is just the setting of
# [shrinkage](09_fair.ipynb#Shrinkage), with one change: the more similar a neighbour
# is, the less noisy their reading.
#
# $$
# \theta \sim N(0, \tau^2), \quad z_v \sim N(\theta, \sigma^2 / s_v)
# $$
#
# In the likelihood, each square is now multiplied by $s_v$. So a neighbour counts as
# $s_v$ readings, and the prior still as $\lambda = \sigma^2 / \tau^2$ readings of 0:
#
# $$
# E[\theta \mid z] = \frac{\sum_v s_v z_v}{\sum_v s_v + \lambda}
# $$
#
# Equation 19 has $\lambda = 0$, so it trusts one faint neighbour as much as fifty close
# ones. With the prior, it is `KNN(predictor="residual")`, where `damping` is $\lambda$.
#
# ## Step 2: ask similar items too
#
# Exchange users and items, and the same code finds the items that this user rated which
# are most like the one in question. That is the method of
# [Sarwar et al. (2001)](../docs/references.bib#sarwar2001), and `KNN(by="item")`. It
# often does better, because it borrows the user's own ratings and not a stranger's.
#
# Both sides need a measure. To show the predictor's effect alone we use one BS
# throughout, without tuning: the paper's for MovieLens 1M, less the system bias.

# %% tags=["definitions"]
BS = bsim.Bayesian(beta1=0.1, beta2=0, c=0.9, delta=0)


def parts(train, test):
    """Return the biases' predictions, and what each side would add to them."""
    pairs = test.to_frame()
    biases = bsim.Baseline().fit(train).predict(pairs)
    sides = [bsim.KNN(BS, 50, by, "residual").fit(train) for by in ("user", "item")]
    return biases, np.column_stack([side.predict(pairs) - biases for side in sides])


# %% [markdown]
# ## Step 3: learn how to mix them
#
# The two sides know partly the same things, so adding both in full would overshoot. We
# hold out a fifth of the training ratings, and find by least squares the two weights
# that fit them best.

# %%
run = Run(dataset, reading, folds, seed, workspace=workspace)
train, test = run.first_fold()
rest, held = train.split(seed=seed)

biases, offsets = parts(rest, held)
weights = np.linalg.lstsq(offsets, held.rating - biases)[0]

biases, offsets = parts(train, test)
small_blend = (biases + offsets @ weights).clip(train.scale.low, train.scale.high)
print("Weights of similar users and similar items:", weights.round(2))
print(c_note(BS, train))


# %% [markdown]
# On the sample, similar items get most of the weight, and the two weights add up to
# about 1. `bsim.Blend` is this small blend with more columns. It also tunes the biases
# and each side's BS on the held-out ratings, and it mixes:
#
# - each side at $K$ = 10, 30 and 100;
# - the same with Jaccard MSD, an **overlap** measure that also asks which items were
#   rated at all;
# - corrections to each bias, from how much and what the user or item was rated;
# - `Factors`, the learnt similarity of [chapter 20](20_factors.ipynb).
#
# ## What each step is worth
#
# These are RMSEs on the first fold. "Biases" have their default penalties here, so they
# differ a little from the tuned ones of chapter 9. The table has each gap to the blend
# of neighbours, with its 95% interval.


# %% tags=["definitions"]
def steps(seed):
    neighbours_alone = {"factors": False, "seed": seed}
    return {
        "Biases, untuned": bsim.Baseline(),
        "Equation 19": bsim.KNN(BS, 50),
        "Step 1: users on residuals": bsim.KNN(BS, 50, predictor="residual"),
        "Step 2: items on residuals": bsim.KNN(BS, 50, "item", "residual"),
        "Blend of neighbours": bsim.Blend(**neighbours_alone),
        "The same without BS": bsim.Blend(None, **neighbours_alone),
        "Baseline PCC in place of BS": bsim.Blend(
            "pearson_baseline", **neighbours_alone
        ),
        "Blend, with Factors": bsim.Blend(seed=seed),
    }


def scored(predictions, test, reference):
    """Return each model's errors, and the reference's RMSE minus its own."""
    errors = pd.DataFrame(predictions).sub(test.rating, axis=0)
    by_user = (errors**2).groupby(test.user)
    gaps = bsim.paired_differences(by_user.sum(), by_user.size(), reference, root=True)
    scores = pd.DataFrame(
        {"mae": errors.abs().mean(), "rmse": (errors**2).mean() ** 0.5}
    )
    return scores.reset_index(names="other").merge(gaps, how="left")


# %%
models = {label: model.fit(train) for label, model in steps(seed).items()}
predictions = {label: model.predict(test.to_frame()) for label, model in models.items()}
predictions["Step 3: the small blend"] = small_blend
ablation = scored(predictions, test, "Blend of neighbours")
run.save({"ablation": ablation})

# %% jupyter={"source_hidden": true} tags=["hide-input"]
rows = ablation.set_index("other").sort_values("rmse", ascending=False, kind="stable")
bars(rows["rmse"], "RMSE", mark="Blend of neighbours", zero=False)
above = turned_round(rows).dropna()[["difference", "low", "high"]].rename_axis("model")
show(
    above.rename(columns={"difference": "RMSE above the blend of neighbours"}),
    index=True,
)
rmse = rows["rmse"]
finding(
    f"On the first fold of {run.name}, RMSE goes from {rmse['Equation 19']:.4f} with "
    f"the paper's predictor to {rmse['Blend of neighbours']:.4f} with a blend of "
    "neighbours. With a rival in BS's place it is "
    f"{rmse['Baseline PCC in place of BS']:.4f}, and with Factors added "
    f"{rmse['Blend, with Factors']:.4f}."
)

# %% [markdown]
# On the sample, Equation 19 is worse than no neighbours at all, and step 1 gains most.
# The three steps go only part of the way, though. The rest comes from the further
# columns of the full blend. Little is owed to BS, since a good rival does about as well
# in its place.
#
# ## Still a sum
#
# Every part of the blend is a sum, so a prediction is one too: biases, these users,
# these items. The table groups the terms of one prediction by their kind, and `size`
# counts them.

# %%
user, item = test.to_frame()[["user", "item"]].iloc[0]
terms = models["Blend, with Factors"].explain(user, item)
show(
    terms.groupby("term", sort=False)["contribution"].agg(["size", "sum"]),
    3,
    index=True,
)

# %% [markdown]
# ## Against matrix factorisation
#
# These RMSEs on the paper's data sets are stored from `benchmarks/accuracy.py`.
# [Surprise's SVD](../reports/results/svd.csv) is the usual biased factorisation, tuned
# inside the training ratings, on the same five folds. On the three large sets it is a
# compiled copy of that algorithm, tuned in the first fold. Each verdict is about our
# model, by the bootstrap over users.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
svd = pd.read_csv(STORED_RESULTS / "svd.csv", index_col="dataset").rename(PAPER_SETS)
table = pd.DataFrame({"SVD": svd["rmse"]})
for label, column in {"Blend of neighbours": "neighbours", "Blend": "blend"}.items():
    verdicts, scores = svd[f"{column}_verdict"], svd[f"{column}_rmse"]
    table[label] = list(map(Verdict.of, verdicts, scores))
show(table, index=True)


# %% [markdown]
# The blend of neighbours beats SVD on four data sets, and ties on the large, dense
# MovieLens 1M. There it takes the full blend to tie: the three steps alone have 0.8644
# on the first fold, against SVD's 0.8435 over five.
#
# The blend's design was settled on a part of the first fold's training ratings, which
# other folds test on. So its five-fold figures may be very slightly flattered. [Chapter
# 20](20_factors.ipynb#Against-the-records) takes on a stronger rival.
#
# ## Exercises
#
# **1.** A close neighbour, with a similarity of 0.9, says +2. A faint one, with 0.1,
# says −1. With a damping of 1, is the answer above or below 1? Decide, and then write
# what the neighbours add in general.


# %% tags=["exercise"]
def damped_mean(residuals, similarities, damping):
    """Return what the neighbours add to the biases."""


damping_cases = [
    (([2], [0.5], 0), 2),
    (([2], [0.5], 2), 0.4),
    (([2] * 50, [0.5] * 50, 2), 1.852),
    (([2, -1], [0.9, 0.1], 1), 0.85),
]
check(damped_mean, damping_cases)

# %% [markdown]
# <details><summary>Solution</summary>
#
# Below. The two together weigh as much as the prior, so their weighted mean of 1.7 is
# halved. Without damping, one faint neighbour moves the prediction by their whole
# residual. With it, one moves it by a fifth of that, and it takes fifty to get most of
# the way.
#
# ```python
# def damped_mean(residuals, similarities, damping):
#     return np.dot(residuals, similarities) / (np.sum(similarities) + damping)
#
# check(damped_mean, damping_cases)
# ```
#
# </details>
#
# **2.** Why must the weights of step 3 be learnt on held-out ratings? Learn them on the
# training ratings themselves, with `parts(train, train)`, and compare.
#
# <details><summary>Solution</summary>
#
# A training rating has helped to choose its own neighbours, so they seem better than
# they are, and the weights come out too large.
#
# ```python
# biases, offsets = parts(train, train)
# print(np.linalg.lstsq(offsets, train.rating - biases)[0].round(2), weights.round(2))
# ```
#
# </details>
