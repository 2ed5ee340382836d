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
# # 8. Do the corrections help?
#
# BS subtracts two things from its raw similarity, chance correlation and the system
# bias. Do they earn their place? The bias hardly matters. Chance correlation does, but
# on sparse data partly because it makes BS skip the ratings that are hard to predict.
#
# Section 5.4 of the paper finds the first part of [Equation
# 18](02_derivation.ipynb#From-the-posterior-to-a-similarity) critical, and the second
# hardly noticeable. We take each away in turn, and then try two choices that the paper
# leaves open.

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
scheduler = None  # the address of a Dask scheduler
workspace = None  # a folder for the result tables

# %% tags=["definitions"]
import pandas as pd

import bsim
from bsim.notebook import (
    Run,
    bars,
    check,
    curves,
    finding,
    over_folds,
    paper_bs,
    show,
    side_by_side,
)

# %% [markdown]
# ## What chance correlation does
#
# Take two users who give the same rating to $n$ items. Their raw similarity is 1,
# whatever $n$ is. Chance correlation is what tells one lucky agreement from many.


# %%
def of_twins(measure):
    return [bsim.similarity([4] * n, [4] * n, measure) for n in range(1, 5)]


twins = {"BS": of_twins("bs"), "without chance": of_twins(bsim.Bayesian(chance=False))}
show(pd.DataFrame({"agreements": range(1, 5), **twins}), 3)

# %% [markdown]
# ## The variants
#
# Calling a measure gives the same one with other settings, so each variant is one small
# change. We start from the BS of [chapter 6](06_evaluation.ipynb#Which-BS?): the
# printed betas, or else those that are best inside each fold's training ratings.
#
# Whose Gaussian goes into singularity matters only if $\beta_2 > 0$, so we also try
# both with singularity as the only factor. On three data sets the paper's conference
# version has curves for two more variants, which [chapter 10](10_published.ipynb)
# checks.

# %% tags=["definitions"]
CHANGES = {
    "No chance correlation": {"chance": False},
    "No system bias": {"delta": 0.0},
    "Uniform prior": {"prior": "uniform"},
    "Item singularity": {"singularity": "item"},
}


def variants_of(bs, dataset):
    variants = {"BS": bs} | {label: bs(**change) for label, change in CHANGES.items()}
    variants["User singularity alone"] = bsim.Bayesian(0, 1, singularity="user")
    variants["Item singularity alone"] = bsim.Bayesian(0, 1, singularity="item")
    if dataset in ("filmtrust", "ml-100k", "ml-1m"):
        variants["BS-no-chance"] = bsim.Bayesian(chance=False)
        variants["BS-no-weights"] = bsim.Bayesian(c=0)
    return variants


def try_corrections(run):
    summaries = []
    for fold in range(run.folds):
        train, test = run.ratings.split(fold, run.folds, run.seed)
        variants = variants_of(paper_bs(train, run.seed), train.dataset)
        summaries.append(
            bsim.evaluate(train, variants, test=test, **run.options).summary()
        )
    return over_folds(pd.concat(summaries)).query("view == 'all'")


# %%
run = Run(dataset, reading, folds, seed, scheduler=scheduler, workspace=workspace)
variants = try_corrections(run)
run.save({"variants": variants})
at_50 = side_by_side(variants, 50).set_index("measure")

# %% [markdown]
# ## Chance correlation and system bias
#
# This is the paper's Figure 5, where the two variants are called BS-1 and BS-2. The
# table is at $K = 50$.
#
# Watch the coverage. Chance correlation sets some similarities to 0, and a rating that
# loses its last neighbour is not scored on the left. That is rare on dense data such as
# the sample, and common on sparse data such as BookCrossing.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
shown = ["BS", "No chance correlation", "No system bias"]
curves(variants, shown)
show(at_50.loc[shown], index=True)

# %% [markdown]
# ## Which prior, and whose singularity?
#
# The prior can be uniform, or learnt from the training ratings, which is our default.
# The Gaussian of [Equation 5](02_derivation.ipynb#Gaussian-singularity) can be the
# user's, as in the paper's example, or the item's.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
shown = ["BS", "Uniform prior", "Item singularity"]
show(
    at_50.loc[[*shown, "User singularity alone", "Item singularity alone"]], index=True
)

# %% [markdown]
# ## Result
#
# Each bar is how much a change adds to the MAE on all ratings, averaged over $K$. To
# the right of 0, the change makes the error larger.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
mae = variants.query("scored == 'all'").groupby("measure")["mae"].mean()
added = (mae - mae["BS"])[list(CHANGES)]
bars(added, "MAE with the change, minus MAE without")
finding(
    f"On all ratings of {run.name}, dropping chance correlation changes the MAE by "
    f"{added['No chance correlation']:+z.4f}, and takes coverage from "
    f"{at_50['coverage']['BS']:.1%} to "
    f"{at_50['coverage']['No chance correlation']:.1%}. Dropping the system bias "
    f"changes the MAE by {added['No system bias']:+z.4f}."
)

# %% [markdown]
# It is no surprise that the system bias does so little. It takes the same amount off
# every similarity, so it keeps their order, and the $K$ nearest stay nearly the same
# people.
#
# ## Exercises
#
# **1.** Write chance correlation, from the prior's shares and the evidence at each
# distance: each share to the power of its evidence, all multiplied.


# %% tags=["exercise"]
def chance(shares, gamma):
    """Return the chance that strangers give this evidence."""


uniform = [0.2, 0.32, 0.24, 0.16, 0.08]
chance_cases = [
    ((uniform, [2, 0, 0, 0, 0]), 0.04),
    ((uniform, [2, 0, 0, 0, -1]), 0.5),
    ((uniform, [0.1, 0, 0, 0, 0]), 0.851),
]
check(chance, chance_cases)

# %% [markdown]
# <details><summary>Solution</summary>
#
# The last two cases show how a pair loses its similarity. One piece of negative
# evidence, or evidence with little weight, lifts the chance far above the 0.04 of the
# first case.
#
# ```python
# import math
#
# def chance(shares, gamma):
#     return math.prod(share**weight for share, weight in zip(shares, gamma))
#
# check(chance, chance_cases)
# ```
#
# </details>
#
# **2.** A larger $\delta$ works as a threshold on the similarity. Try 0.04, 0.3 and
# 0.6. Which way must the coverage move?
#
# <details><summary>Solution</summary>
#
# It can only fall, since a neighbour needs a similarity above 0. The error may still
# improve, because faint neighbours count for less.
#
# ```python
# deltas = {f"delta = {delta}": bsim.Bayesian(delta=delta) for delta in (0.04, 0.3, 0.6)}
# show(bsim.evaluate(run.ratings, deltas, k=50, **run.options).table())
# ```
#
# </details>
