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
    c_note,
    check,
    colour,
    curves,
    finding,
    finish,
    panels,
    paper_test,
    say,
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
GRID = [
    bsim.Bayesian(one / 10, two / 10) for one in range(11) for two in range(11 - one)
]


def search_betas(run):
    result = bsim.evaluate(run.ratings, dict(enumerate(GRID)), k=10, **run.options)
    rows = result.summary().query("view == 'all'")
    rows["beta1"] = [GRID[number].beta1 for number in rows["measure"]]
    rows["beta2"] = [GRID[number].beta2 for number in rows["measure"]]
    return rows[["beta1", "beta2", "scored", "mae", "rmse", "coverage"]]


# %%
run = Run(dataset, reading, folds, seed, scheduler=scheduler, workspace=workspace)
grid = search_betas(run)
best = grid.sort_values("mae", kind="stable").groupby("scored").head(1)
say(c_note(GRID[0], run.ratings))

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
# or two of a star.
#
# ## A trap: tuning on the test set
#
# As in the paper, that search looked at the test ratings, and kept the lowest of 66
# errors. But each error is partly luck, and the lowest of many is likely to be a lucky
# one.
#
# We can watch it happen. We cut the first fold's test ratings into 40 parts. On each
# part we pick the winner, and note its lead over the average mixture. Then we measure
# that same lead on the other 39 parts, which had no say in the choice.

# %%
train, test = run.first_fold()
rows = bsim.evaluate(
    train, dict(enumerate(GRID)), 10, test=test, **run.options
).predictions()
misses = rows[range(len(GRID))].sub(rows["rating"], axis=0).abs()
leads = -misses.sub(misses.mean(axis=1), axis=0)  # over the average mixture

part = np.random.default_rng(seed).permutation(len(leads)) % 40
claimed, real = [], []
for number, on_the_part in leads.groupby(part).mean().iterrows():
    winner = on_the_part.idxmax()
    claimed.append(on_the_part[winner])
    real.append(leads[winner][part != number].mean())
print(f"The winner's lead where it was picked: {np.mean(claimed):z.4f}")
print(f"Its lead on the other ratings:         {np.mean(real):z.4f}")

# %% [markdown]
# On the sample, nearly all of the winner's lead vanishes. The effect is this large
# because the parts are small, and it shrinks with a larger test set, but it always
# flatters. The cure is the second line: choose on some ratings, and report on others.
# [Chapter 9](09_fair.ipynb#The-contest) does that, by choosing inside the training
# ratings.
#
# ## Each factor alone
#
# We go back to the paper's way. The best point on covered ratings is what it calls
# **BestComb**. It now runs at every $K$, beside each factor alone. On the paper's data
# sets, "BS" has the printed betas.
#
# Where $c = 0$, as on the sample, "Consistency" weighs every co-rating 1, so it stands
# for no weighting at all.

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
# That happens on the sample, whose best mixture is a corner of the grid, pure
# semantics, so the test of MAE sets it against itself.

# %%
show(paper_test(factors, "BestComb", list(FACTORS)))

# %% [markdown]
# ## What it means
#
# Our reading is that much of what the betas do is to set the *amount* of evidence.
# Semantics is a product of three small numbers, so it adds little weight. With little
# weight, chance correlation stays high, and pairs with few co-ratings get a similarity
# of 0. So a mixture that is rich in semantics trusts only well-known neighbours, and
# covers fewer ratings.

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
# **1.** Suppose that a mixture gives every co-rating the same weight $e$. Two users
# agree exactly, under the uniform prior, so their raw similarity is 1. How many
# agreements do they need before chance correlation is below 0.5? Guess the answer for
# $e = 0.05$, which is typical of semantics, and then write the rule.


# %% tags=["exercise"]
def agreements_needed(weight):
    """Return the fewest agreements that bring chance correlation below 0.5."""


needed_cases = [((1,), 1), ((0.2,), 3), ((0.05,), 9)]
check(agreements_needed, needed_cases)

# %% [markdown]
# <details><summary>Solution</summary>
#
# Strangers agree with the probability 0.2, so after $n$ agreements chance correlation
# is $0.2^{n e}$. With a weight of 1, one film is enough. With 0.05 it takes nine. A
# small weight is a way of asking for more evidence.
#
# ```python
# def agreements_needed(weight):
#     return int(np.log(0.5) / np.log(0.2) / weight) + 1
#
# check(agreements_needed, needed_cases)
# ```
#
# </details>
#
# **2.** Try $c$ = 0, 0.5, 1 and 2 with consistency alone. Predict which has the highest
# coverage, and say why.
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
