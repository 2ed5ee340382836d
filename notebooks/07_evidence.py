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
# # 7. Which evidence matters?
#
# BS weighs each co-rating by a mixture of consistency, singularity and semantics
# ([Equation 12](02_derivation.ipynb#Putting-them-together)). Section 5.3 of the paper claims that a tuned mixture
# beats each factor alone.

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
measures = []  # more measures: names, objects or "file.py:name"
scheduler = None  # the address of a Dask scheduler
workspace = None  # a folder for the result tables

# %% tags=["definitions"]
import numpy as np
import pandas as pd
import seaborn as sns

import bsim
from bsim.notebook import Run, colour, curves, definitions, finding, finish, panels, say, show, side_by_side

paper = definitions(6)  # the printed betas and the t-test

# %% [markdown]
# ## The grid of betas
#
# There are 66 mixtures in steps of 0.1, each tried at $K = 10$. They share one pass over the ratings. The best point
# on covered ratings is what the paper calls **BestComb**. It then runs at every $K$, beside each factor alone and the
# BS of [chapter 6](06_evaluation.ipynb).
#
# As in the paper, this search looks at the test ratings, so its best point is flattered. [Chapter 9](09_fair.ipynb)
# repeats it inside the training folds.

# %% tags=["definitions"]
FACTORS = {
    "Consistency": {"beta1": 1.0, "beta2": 0.0},
    "Singularity": {"beta1": 0.0, "beta2": 1.0},
    "Semantics": {"beta1": 0.0, "beta2": 0.0},
}


def search_betas(run):
    points = dict(enumerate(bsim.Bayesian(one / 10, two / 10) for one in range(11) for two in range(11 - one)))
    summary = bsim.evaluate(run.ratings, points, 10, **run.options).summary().query("view == 'all'")
    betas = pd.DataFrame([points[at].betas[:2] for at in summary["measure"]], summary.index, ["beta1", "beta2"])
    best = points[summary.query("scored == 'covered'").sort_values("mae", kind="stable")["measure"].iloc[0]]

    alone = {label: bsim.Bayesian(**weights) for label, weights in FACTORS.items()}
    factors = bsim.evaluate(run.ratings, {"BS": paper.paper_bs(run.ratings), "BestComb": best} | alone, **run.options)
    return {
        "grid": betas.join(summary[["scored", "mae", "rmse", "coverage"]]),
        "factors": factors.summary().query("view == 'all'"),
    }


# %%
run = Run(dataset, reading, folds, seed, measures, scheduler, workspace)
run.save(tables := search_betas(run))
grid, factors, used = tables["grid"], tables["factors"], paper.paper_bs(run.ratings)

# %% [markdown]
# Darker is worse. The corners are the single factors: semantics at the origin, consistency on the right, singularity
# at the top.


# %% tags=["definitions"]
def draw_grid(grid, in_chapter_6):
    axes = panels(1, 2, height=3.6)
    style = {"cmap": "mako_r", "robust": True, "square": True, "cbar_kws": {"shrink": 0.8}}
    for ax, scored in zip(axes, ["covered", "all"], strict=True):
        errors = grid[grid["scored"] == scored].set_index(["beta2", "beta1"])["mae"]
        if errors.notna().any():
            sns.heatmap(errors.unstack(), xticklabels=2, yticklabels=2, ax=ax, **style)
            ax.scatter(*(np.array(errors.idxmin()[::-1]) * 10 + 0.5), 110, colour("BS"), marker="*", label="our best")
            ax.scatter(*(np.array(in_chapter_6) * 10 + 0.5), 190, "none", edgecolors="#ff7f0e", lw=2, label="chapter 6")
        ax.set(title=f"MAE at K = 10, {scored} ratings", ylim=(0, 11))
        ax.grid(False)
    finish(axes)


# %%
draw_grid(grid, used.betas[:2])

# %%
best = grid.dropna().sort_values("mae", kind="stable").groupby("scored").head(1)
in_six = grid[(grid["beta1"] == used.beta1) & (grid["beta2"] == used.beta2)]
show(pd.concat([best.assign(point="our best"), in_six.assign(point="chapter 6")]))

# %% [markdown]
# ## Each factor alone
#
# This is the paper's Figure 4, and a table at $K = 50$.

# %%
curves(factors)
show(side_by_side(factors, 50))

# %% [markdown]
# Table IV tests the best mixture against the best single factor, with the t-test across $K$. A dash means that the
# two give the same errors.

# %%
show(paper.paper_test(factors, "BestComb", list(FACTORS)))

# %% [markdown]
# ## Result

# %%
point = best.set_index("scored").loc["all"]
alone = side_by_side(factors, 10).set_index("measure").loc[list(FACTORS), "mae"]
finding(
    f"On all ratings of {run.name} at K = 10, the lowest MAE of the grid is {point['mae']:.4f}, at beta1 = "
    f"{point['beta1']:g} and beta2 = {point['beta2']:g}. That of a single factor is {alone.min():.4f}, with "
    f"{alone.idxmin().lower()}."
)
say(f"Across the grid, coverage runs from {grid['coverage'].min():.0%} to {grid['coverage'].max():.0%}.")

# %% [markdown]
# ## Exercises
#
# **1.** Does the point that is best on covered ratings cover more or fewer ratings than the one that is best on all?
#
# <details><summary>Solution</summary>
#
# ```python
# show(best[["scored", "beta1", "beta2", "coverage"]])
# ```
#
# </details>
#
# **2.** With $c = 0$, consistency gives every co-rating the weight 1. Is weighting worth anything here?
#
# <details><summary>Solution</summary>
#
# ```python
# unweighted = bsim.evaluate(run.ratings, {"weighted": used, "not": bsim.Bayesian(c=0)}, 50, **run.options)
# show(unweighted.differences("weighted"))
# ```
#
# </details>
