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
# Does it pay to mix the three kinds of evidence, as section 5.3 of the paper claims? A
# little, and not everywhere. The best mixture is seldom more than a few thousandths of
# a star ahead of the best single factor.
#
# BS weighs each co-rating by $\beta_1$ times its consistency, plus $\beta_2$ times its
# singularity, plus the rest times its semantics ([Equation
# 12](02_derivation.ipynb#Putting-them-together)). We try every mixture, and then each
# factor alone.

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
scheduler = None  # the address of a Dask scheduler
workspace = None  # a folder for the result tables

# %% tags=["definitions"]
import numpy as np

import bsim
from bsim.notebook import (
    Run,
    check,
    colour,
    curves,
    finding,
    finish,
    panels,
    paper_test,
    show,
    side_by_side,
    table_iii,
)

# %% [markdown]
# ## The grid of betas
#
# In steps of 0.1 there are 66 mixtures. Each is tried at $K = 10$, and they share one
# pass over the ratings.


# %% tags=["definitions"]
def search_betas(run):
    grid = [
        bsim.Bayesian(one / 10, two / 10)
        for one in range(11)
        for two in range(11 - one)
    ]
    result = bsim.evaluate(run.ratings, dict(enumerate(grid)), k=10, **run.options)
    rows = result.summary().query("view == 'all'")
    rows["beta1"] = [grid[number].beta1 for number in rows["measure"]]
    rows["beta2"] = [grid[number].beta2 for number in rows["measure"]]
    return rows[["beta1", "beta2", "scored", "mae", "rmse", "coverage"]]


# %%
run = Run(dataset, reading, folds, seed, scheduler=scheduler, workspace=workspace)
grid = search_betas(run)
best = grid.sort_values("mae", kind="stable").groupby("scored").head(1)

# %% [markdown]
# Darker is worse, and the star is the best point. The corners are the single factors:
# semantics at the origin, consistency on the right, and singularity at the top.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
axes = panels(1, 2, height=3.2, sharey=True)
for ax, scored in zip(axes, ["covered", "all"], strict=True):
    errors = grid[grid["scored"] == scored].pivot(
        index="beta2", columns="beta1", values="mae"
    )
    if errors.notna().any(axis=None):
        low, high = np.nanpercentile(errors, [0, 95])
        mesh = ax.pcolormesh(
            errors.columns, errors.index, errors, cmap="YlGnBu", vmin=low, vmax=high
        )
        ax.figure.colorbar(mesh, location="bottom").ax.locator_params(nbins=3)
        point = best[best["scored"] == scored]
        ax.scatter(point["beta1"], point["beta2"], 130, colour("BS"), marker="*")
    ax.set(title=f"MAE, {scored} ratings", xlabel="beta1")
    ax.grid(False)
axes[0].set(ylabel="beta2")
finish()
show(
    best.set_index("scored").drop(columns="rmse").astype({"beta1": str, "beta2": str}),
    index=True,
)

# %% [markdown]
# Read the colour scales before the colours: the whole map often spans only a hundredth
# or two of a star. As in the paper, this search looks at the test ratings, so its best
# point is flattered. [Chapter 9](09_fair.ipynb) repeats it inside the training folds.
#
# ## Each factor alone
#
# The best point on covered ratings is what the paper calls **BestComb**. It now runs at
# every $K$, beside each factor alone. On the paper's data sets, "BS" has the printed
# betas.

# %% tags=["definitions"]
FACTORS = {
    "Consistency": bsim.Bayesian(beta1=1, beta2=0),
    "Singularity": bsim.Bayesian(beta1=0, beta2=1),
    "Semantics": bsim.Bayesian(beta1=0, beta2=0),
}


def try_factors(run, grid):
    covered = grid[grid["scored"] == "covered"].sort_values("mae", kind="stable")
    mixtures = {"BestComb": covered.iloc[0]}
    if run.ratings.dataset in table_iii().index:
        mixtures = {"BS": table_iii().loc[run.ratings.dataset]} | mixtures
    measures = {
        label: bsim.Bayesian(row["beta1"], row["beta2"])
        for label, row in mixtures.items()
    }
    result = bsim.evaluate(run.ratings, measures | FACTORS, **run.options)
    return result.summary().query("view == 'all'")


# %%
factors = try_factors(run, grid)
run.save({"grid": grid, "factors": factors})

# %% jupyter={"source_hidden": true} tags=["hide-input"]
curves(factors)
show(side_by_side(factors, 50))

# %% [markdown]
# That is the paper's Figure 4, with a table at $K = 50$. Its Table IV tests the best
# mixture against the best single factor, with [the t-test across
# K](06_evaluation.ipynb#All-users). A dash means that the two give the same errors.

# %%
show(paper_test(factors, "BestComb", list(FACTORS)))

# %% [markdown]
# ## What it means
#
# Much of what the betas do is to set the *amount* of evidence. Semantics is a product
# of three small numbers, so it adds little weight. With little weight, chance
# correlation stays high, and pairs with few co-ratings get a similarity of 0. So a
# mixture that is rich in semantics trusts only well-known neighbours, and covers fewer
# ratings.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
point = best.set_index("scored").loc["all"]
alone = side_by_side(factors, 10).set_index("measure").loc[list(FACTORS), "mae"]
finding(
    f"On all ratings of {run.name} at K = 10, the best mixture has an MAE of "
    f"{point['mae']:.4f}, and the best single factor, {alone.idxmin().lower()}, has "
    f"{alone.min():.4f}. Across the grid, coverage runs from "
    f"{grid['coverage'].min():.1%} to {grid['coverage'].max():.1%}."
)

# %% [markdown]
# ## Exercises
#
# **1.** Write a function that counts the mixtures in a grid that has a given number of
# steps from 0 to 1.


# %% tags=["exercise"]
def mixtures(steps):
    """Return the number of (beta1, beta2) whose sum is at most 1."""


grid_cases = [((1,), 3), ((10,), 66), ((100,), 5151)]
check(mixtures, grid_cases)

# %% [markdown]
# <details><summary>Solution</summary>
#
# The points form a triangle. A grid ten times as fine costs nearly eighty times as
# much, and gives the search that many more chances to be lucky on the test ratings.
#
# ```python
# def mixtures(steps):
#     return sum(steps + 1 - first for first in range(steps + 1))
#
# check(mixtures, grid_cases)
# ```
#
# </details>
#
# **2.** With $c = 0$, consistency gives every co-rating the weight 1. Try $c$ = 0, 0.5,
# 1 and 2 with consistency alone. What happens to the coverage?
#
# <details><summary>Solution</summary>
#
# It is highest at 0. Any other $c$ gives wide disagreements a negative weight, which
# can lift chance correlation above 1 and leave a similarity of 0.
#
# ```python
# widths = {f"c = {c}": bsim.Bayesian(c=c) for c in (0, 0.5, 1, 2)}
# show(bsim.evaluate(run.ratings, widths, k=50, **run.options).table())
# ```
#
# </details>
