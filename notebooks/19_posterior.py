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
# # 19. Posterior: a successor to BS
#
# Can a measure keep BS's idea and beat its rivals? Mostly, yes. Put the prior on how
# two users' *residuals* correlate, and let its strength count. Under the residual
# predictor, the result is significantly ahead of 26 other measures on three of the
# paper's five data sets. It has no such lead on the two sparse ones, or for cold users.
#
# BS's idea is right: start from a prior, and let few co-ratings move it little. But
# [chapter 8](08_corrections.ipynb#Why-the-posterior-does-so-little) showed that BS does
# not carry it out, since the prior's strength cancels. Our measure, **Posterior**,
# changes that and two more things.
#
# | In BS | In Posterior |
# |---|---|
# | Two users who both like a film that everyone likes seem alike | It uses residuals from the biases |
# | One co-rating moves the raw similarity as far as a thousand | Little evidence leaves a pair near its prior |
# | It is made for a predictor that trusts any neighbour fully | Its weights suit the [residual predictor](14_blend.ipynb#Step-1:-average-residuals,-and-doubt-them) |
#
# The design was settled on inner splits of MovieLens 100K and Epinions. The other data
# sets are its test.

# %% tags=["parameters"]
folds = 5
seed = 0
recompute = []  # data sets whose stored results to compute again; minutes each
scheduler = None  # the address of a Dask scheduler
workspace = None  # a folder for the result tables

# %% tags=["definitions"]
from itertools import product

import numpy as np
import pandas as pd

import bsim
from bsim.notebook import (
    PAPER_SETS,
    Run,
    Verdict,
    check,
    finding,
    forest,
    gather,
    provenance,
    say,
    show,
)

# %% [markdown]
# ## The evidence
#
# A residual says how much more a user liked an item than the biases expect. As BS does
# in its consistency, we judge it against the item's own spread. We divide by the item's
# standard deviation, [shrunk](09_fair.ipynb#Shrinkage) as if ten more of its residuals
# were average. A cap of 2 keeps one wild rating from deciding a pair.

# %%
ratings = bsim.load_dataset("sample")
rows = ratings.to_frame()
expected = bsim.Baseline().fit(ratings).unclipped(rows["user"], rows["item"])
residual = rows["rating"] - expected

squares = (residual**2).groupby(rows["item"])
variance = squares.transform("sum") + 10 * (residual**2).mean()
variance /= squares.transform("size") + 10
rows["z"] = (residual / np.sqrt(variance)).clip(-2, 2)
Z = rows.pivot(index="user", columns="item", values="z")


# %% [markdown]
# ## The model
#
# Let $x$ and $y$ be two users' values on the items that both rated. Suppose that
# $y = \rho x + \text{noise}$, with noise of variance about 1, and that before any
# evidence $\rho \sim N(0, 1 / \lambda)$. This is [shrinkage](09_fair.ipynb#Shrinkage)
# once more. Each item gives a reading $y / x$ of $\rho$, and its square in the
# likelihood is $(y - \rho x)^2 = x^2 (y/x - \rho)^2$. So it counts as $x^2$ readings:
# an item about which one user felt nothing says nothing. The posterior mean is the
# weighted average of those readings and $\lambda$ zeros,
# $\sum x y / (\lambda + \sum x^2)$.
#
# That would differ if we exchanged the two users. To treat them alike, the divisor $p$,
# the posterior's **precision**, takes the mean of their sums of squares:
#
# $$
# p = \lambda + \tfrac12 \textstyle\sum (x^2 + y^2)
# $$
#
# $$
# E[\rho] = \frac{\sum x y}{p}, \quad \mathrm{Var}[\rho] = \frac{1}{p}
# $$
#
# The **strength** $\lambda$ is the number of co-ratings that the prior is worth. Here
# is the posterior of two users of the sample, as their co-ratings add up. Unlike BS's
# raw similarity, it starts near 0 and grows surer.


# %%
def posterior(x, y, strength):
    precision = strength + (x @ x + y @ y) / 2
    return x @ y / precision, 1 / precision


both = Z.loc[["15", "73"]].dropna(axis=1).to_numpy()
counts = [1, 10, 100, both.shape[1]]
mean, variance = np.transpose([posterior(*both[:, :n], strength=40) for n in counts])
show(pd.DataFrame({"co-ratings": counts, "mean": mean, "sd": np.sqrt(variance)}), 3)

# %% [markdown]
# The data can estimate $\lambda$. With $q = p - \lambda$, the model gives
# $E[(\sum x y)^2] = q + q^2 / \lambda$, and we solve that over all pairs.

# %%
values = Z.fillna(0).to_numpy()
rated = Z.notna().to_numpy(float)
pairs = np.triu_indices(len(Z), 1)
xy = (values @ values.T)[pairs]
q = (values**2 @ rated.T + rated @ values.T**2)[pairs] / 2
noise = (rows["z"] ** 2).mean()  # a little under 1, because of the cap
strength = (q**2).sum() / (xy**2 - noise * q).sum()
say(f"On the sample, the prior is worth about {strength:.0f} co-ratings.")


# %% [markdown]
# That is a rough guide, since heavy users dominate it. `compare` tunes the strength
# inside the training ratings, like any other setting.
#
# ## The prior, and the weight
#
# Which items two users chose is evidence too, before any rating is seen. So we add a
# multiple $b$ of their **overlap** $o$, the cosine of their two sets of items. An
# exponential with the **sharpness** $\tau$ turns the result into a weight, and $w$ is
# the weight of a **stranger**:
#
# $$
# s = e^{\tau \, (b \, o + E[\rho])} - 1 + w
# $$
#
# With $w > 0$, someone with nothing in common still counts a little. These last two
# steps are choices that worked, and they do not follow from the model.


# %%
def weight(u, v, strength=40, overlap=1, sharpness=5, stranger=0.3):
    x, y = Z.loc[[u, v]].dropna(axis=1).to_numpy()
    o = len(x) / np.sqrt(Z.loc[u].count() * Z.loc[v].count())
    rho, _ = posterior(x, y, strength)
    return np.exp(sharpness * (overlap * o + rho)) - 1 + stranger


built_in = bsim.KNN("posterior").fit(ratings).trace("15", "73").similarity
print(f"These cells give {weight('15', '73'):.6f}, and the package {built_in:.6f}.")

# %% [markdown]
# ## What each part is worth
#
# On the first fold, under the residual predictor, we change one part and tune the rest
# again. "Cautious" subtracts the posterior's standard deviation from its mean. We also
# put Posterior in BS's place in the blend of neighbours of [chapter
# 14](14_blend.ipynb).

# %% tags=["definitions"]
CHANGES = {
    "No overlap": {"overlap": 0.0},
    "No co-ratings": {"strength": 1e9},
    "A weak prior": {"strength": 1.0},
    "No weighting by item": {"by_item": False},
    "No strangers": {"stranger": 0.0},
    "Linear weights": {"sharpness": 0.1, "stranger": 0.0},
    "Cautious": {"caution": 1.0},
}
# The grid that `compare` uses: strength, (overlap, sharpness) and stranger.
SHAPES = [(0.3, 3.0), (0.3, 8.0), (1.0, 3.0), (1.0, 8.0), (3.0, 3.0)]
GRID = [
    bsim.Posterior(n, *shape, w)
    for n, shape, w in product((20.0, 60.0), SHAPES, (0.3, 0.0, -0.3))
]


def take_apart(run):
    train, test = run.first_fold()
    changed = {
        label: list(dict.fromkeys(measure(**change) for measure in GRID))
        for label, change in CHANGES.items()
    }
    options = {"rivals": ["Posterior"], "predictor": "residual", "blend": False}
    found = bsim.compare(train, changed, test=test, **options, **run.options)
    gaps = found.against("Posterior")

    blends = {"Blend": "bs", "Posterior": "posterior"}
    blends = {
        label: bsim.Blend(name, seed=run.seed, factors=False)
        for label, name in blends.items()
    }
    result = bsim.evaluate(train, blends, test=test, **run.options)
    scores = result.table()[["measure", "mae", "rmse"]].rename(
        columns={"measure": "other"}
    )
    in_blend = scores.merge(result.differences("Blend", metric="rmse"), how="left")
    return {"posterior": gaps[gaps["other"].isin(CHANGES)], "posterior_blend": in_blend}


# %%
for name in recompute:
    if name in PAPER_SETS:
        run = Run(name, None, folds, seed, scheduler=scheduler, workspace=workspace)
        run.save(take_apart(run))


def stored(table):
    """Return one table of each of the paper's data sets."""
    found = gather(workspace, [table])
    return {title: found[name][table] for name, title in PAPER_SETS.items()}


# %% [markdown]
# Each mark is the MAE of Posterior minus that of a variant, with its interval. Left of
# the line Posterior is better, so the part was useful. A filled mark is significant on
# its own.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
parts = {
    title: gaps.assign(significant=gaps["p"] < 0.05)
    for title, gaps in stored("posterior").items()
}
forest(parts, "MAE of Posterior minus the variant's")
marks = pd.concat(parts.values())
counts = {
    label: (marks["verdict_alone"] == verdict).groupby(marks["other"]).sum()
    for label, verdict in {
        "data sets where it hurts": "better",
        "where it helps": "worse",
    }.items()
}
show(pd.DataFrame(counts).loc[list(CHANGES)].rename_axis("change"), index=True)

# %% [markdown]
# The table counts the significant marks on each side. The overlap and the co-ratings
# matter everywhere, and the strength of the prior nearly so. The weight of strangers
# does not: taking it away hurts on no data set, and helps on one. A part that helps on
# some data sets and hurts on others is not negligible, although its mean effect may be
# near 0. It is a setting to tune.
#
# In the blend of neighbours, `gain` is the fall in RMSE with Posterior in BS's place.
# It is real on the three dense data sets, and nil on the two sparse ones, where few
# pairs have evidence enough to tell any measures apart.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
blends = (
    pd.concat(stored("posterior_blend"), names=["data", None]).dropna().droplevel(1)
)
show(
    blends[["rmse", "difference", "low", "high"]].rename(
        columns={"difference": "gain"}
    ),
    index=True,
)


# %% [markdown]
# ## Does it win?
#
# First against BS, in the cross-validated contests of [chapter 9](09_fair.ipynb). Both
# are tuned, and with BS its $c$ too. Left of the line, Posterior is better. This is one
# planned comparison, so it needs no correction.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def against_bs(table):
    gaps = pd.concat(stored(table), names=["data", None]).reset_index("data")
    gaps = gaps.query(
        "reference == 'Posterior' and other == 'BS' and view == 'all' and metric == "
        "'mae'"
    )
    return gaps.assign(
        other=gaps["data"], significant=gaps["verdict_alone"].isin(["better", "worse"])
    )


with_bs = {
    "paper's predictor": against_bs("differences"),
    "residual predictor": against_bs("residual_differences"),
}
forest(with_bs, "MAE of Posterior minus that of BS")


# %% [markdown]
# Then against all 26 others, in [the league](18_field_guide.ipynb#The-league). Each
# cell is Posterior's place. "Ahead" means that it beats every other measure
# significantly, and "beaten" that some measure beats it, after Holm's correction.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def place_in(rows):
    (rank,) = rows.loc[rows["measure"] == "Posterior", "rank"]
    others = rows[rows["measure"] != "Posterior"]
    if (others["posterior_alone"] == "better").all():
        return Verdict(f"{rank}, ahead", "good")
    if (others["posterior"] == "worse").any():
        return Verdict(f"{rank}, beaten", "bad")
    return Verdict(f"{rank}", "none")


places = {
    title: {test: place_in(rows) for test, rows in league.groupby("test", sort=False)}
    for title, league in stored("league").items()
}
places = pd.DataFrame(places).T.rename_axis("data")
show(places, index=True)
show(provenance({name: gather(workspace, ["league"])[name] for name in PAPER_SETS}))

wins = with_bs["residual predictor"]["verdict_alone"] == "better"
firsts = sum(cell.text.partition(",")[0] == "1" for cell in places["residual, all"])
finding(
    "Under the residual predictor, Posterior is significantly better than BS on "
    f"{wins.sum()} of {len(wins)} data sets. Among 27 measures, it comes first on "
    f"{firsts}."
)


# %% [markdown]
# Its lead is for users who have enough ratings. For cold users there is little evidence
# to update any prior with, and it has no such edge: on Epinions' cold users it is next
# to last.
#
# ## Exercises
#
# **1.** Two users agree perfectly, with $x = y = 1$ on every item. BS's raw similarity
# is then 1 from the first item on. Predict how many items it takes $E[\rho]$ to get
# halfway there, and then write it for any number and any strength.


# %% tags=["exercise"]
def after_agreements(n, strength):
    """Return the posterior mean after n perfect agreements."""


agreement_cases = [((1, 40), 0.024), ((40, 40), 0.5), ((360, 40), 0.9), ((10, 10), 0.5)]
check(after_agreements, agreement_cases)

# %% [markdown]
# <details><summary>Solution</summary>
#
# It takes as many agreements as the prior is worth to get halfway. This is the
# shrinkage that Pearson's correlation is often given by hand
# ([Koren (2010)](../docs/references.bib#koren2010)), and here it follows from the
# model.
#
# ```python
# def after_agreements(n, strength):
#     return n / (n + strength)
#
# check(after_agreements, agreement_cases)
# ```
#
# </details>
#
# **2.** What similarity do two users get who have no item in common?
#
# <details><summary>Solution</summary>
#
# Both the overlap and $E[\rho]$ are 0, so they get the stranger's weight $w$.
#
# ```python
# print(bsim.similarity([5, np.nan], [np.nan, 2], bsim.Posterior(stranger=0.25)))
# ```
#
# </details>
