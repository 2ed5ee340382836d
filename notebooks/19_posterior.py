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
# BS's idea is right: start from a prior, and let few co-ratings move it little. But it loses to plain rivals
# ([chapter 11](11_ledger.ipynb)). We see three causes, and derive a measure that keeps the idea without them.
#
# | In BS | In Posterior |
# |---|---|
# | Raw ratings: two users who both like a film that everyone likes seem alike | Residuals from the biases |
# | A pair with little evidence gets 0, and is thrown away | It keeps its prior |
# | Made for a predictor that trusts any neighbour fully | Weights made for the [residual predictor](14_blend.ipynb#Step-1:-average-residuals,-and-doubt-them) |
#
# The design was settled on inner splits of the training ratings of MovieLens 100K and Epinions. The other data sets
# are its test.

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
from bsim.notebook import Run, definitions, finding, gather, listed, provenance, say, show

# %% [markdown]
# ## The evidence
#
# A residual says how much more a user liked an item than the biases expect. As BS does in its consistency, we judge
# it against the item's own spread: we divide by the item's standard deviation, shrunk as if ten more of its residuals
# were average. A cap of 2 keeps one wild rating from deciding a pair.

# %%
ratings = bsim.load_dataset("sample")
rows = ratings.to_frame()
rows["residual"] = rows["rating"] - bsim.Baseline().fit(ratings).unclipped(rows["user"], rows["item"])

squares = (rows["residual"] ** 2).groupby(rows["item"])
variance = (squares.transform("sum") + 10 * (rows["residual"] ** 2).mean()) / (squares.transform("size") + 10)
rows["z"] = (rows["residual"] / np.sqrt(variance)).clip(-2, 2)
Z = rows.pivot(index="user", columns="item", values="z")

# %% [markdown]
# ## The model
#
# Let $x$ and $y$ be two users' values on the items that both rated. Suppose that $y = \rho x + \text{noise}$, with
# noise of variance about 1, and that before any evidence $\rho \sim N(0, 1 / \lambda)$. This is a Bayesian
# regression, so the posterior of $\rho$ is normal. We take the mean of $\sum x^2$ and $\sum y^2$, to treat the two
# users alike:
#
# $$
# p = \lambda + \tfrac12 \textstyle\sum (x^2 + y^2)
# $$
#
# $$
# E[\rho] = \frac{\sum x y}{p}, \quad \mathrm{Var}[\rho] = \frac{1}{p}
# $$
#
# The **strength** $\lambda$ is the number of co-ratings that the prior is worth.


# %%
def posterior(x, y, strength):
    precision = strength + (x @ x + y @ y) / 2
    return x @ y / precision, 1 / precision


both = Z.loc[["15", "73"]].dropna(axis=1).to_numpy()
by_overlap = {n: posterior(*both[:, :n], strength=40) for n in (1, 10, 100, both.shape[1])}
show(pd.DataFrame([(n, m, v**0.5) for n, (m, v) in by_overlap.items()], columns=["co-ratings", "mean", "sd"]), 3)

# %% [markdown]
# The data can estimate $\lambda$. With $q = p - \lambda$, the model gives $E[(\sum x y)^2] = q + q^2 / \lambda$, and
# we solve that over all pairs.

# %%
values, rated = Z.fillna(0).to_numpy(), Z.notna().to_numpy(float)
pairs = np.triu_indices(len(Z), 1)
xy, q = (values @ values.T)[pairs], (values**2 @ rated.T + rated @ values.T**2)[pairs] / 2
noise = (rows["z"] ** 2).mean()  # a little under 1, because of the cap
say(f"On the sample, the prior is worth about {(q**2).sum() / (xy**2 - noise * q).sum():.0f} co-ratings.")

# %% [markdown]
# That is a rough guide, as heavy users dominate it. `compare` tunes the strength inside the training ratings, like
# any other setting.
#
# ## The prior, and the weight
#
# Which items two users chose is evidence too, before any rating is seen. So we add a multiple $b$ of their
# **overlap** $o$, the cosine of their two sets of items. An exponential with **sharpness** $\tau$ then turns this
# correlation into a weight, and $w$ is the weight of a **stranger**:
#
# $$
# s = \exp\left(\tau \, (b \, o + E[\rho])\right) - 1 + w
# $$
#
# With $w > 0$, someone with nothing in common still counts a little. These last two steps are choices that worked,
# and do not follow from the model.


# %%
def weight(u, v, strength=40, overlap=1, sharpness=5, stranger=0.3):
    x, y = Z.loc[[u, v]].dropna(axis=1).to_numpy()
    o = len(x) / np.sqrt(Z.loc[u].count() * Z.loc[v].count())
    return np.exp(sharpness * (overlap * o + posterior(x, y, strength)[0])) - 1 + stranger


built_in = bsim.KNN("posterior").fit(ratings).trace("15", "73").similarity
say(f"For users 15 and 73, these cells give {weight('15', '73'):.6f} and the built-in measure {built_in:.6f}.")

# %% [markdown]
# ## What each part is worth
#
# On the first fold, under the residual predictor, we change one part and tune the rest again. "Cautious" subtracts
# the posterior's standard deviation from its mean. We also put Posterior in BS's place in the Blend of
# [chapter 14](14_blend.ipynb).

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
SHAPES = [(0.3, 3.0), (0.3, 8.0), (1.0, 3.0), (1.0, 8.0), (3.0, 3.0)]  # overlap and sharpness, as `compare` tries them
GRID = [bsim.Posterior(n, *shape, w) for n, shape, w in product((20.0, 60.0), SHAPES, (0.3, 0.0, -0.3))]


def take_apart(run):
    variants = {label: list(dict.fromkeys(each(**change) for each in GRID)) for label, change in CHANGES.items()}
    gaps = definitions(18).contest(run, variants, "residual").against("Posterior")
    blends = {"Blend": bsim.Blend(seed=run.seed), "Posterior": bsim.Blend("posterior", seed=run.seed)}
    return {
        "posterior": gaps[gaps["other"].isin(CHANGES)],
        "posterior_blend": definitions(14).on_first_fold(run, blends),
    }


# %%
for name in recompute:
    run = Run(name, None, folds, seed, [], scheduler, workspace)
    run.save(take_apart(run))

paper = definitions(6)
found = gather(workspace, ["posterior", "posterior_blend"])
found = {short: found[name] for name, short in paper.SHORT.items()}
show(provenance(found))


def stacked(results, table):
    return pd.concat(own[table].assign(data=short) for short, own in results.items())


# %% [markdown]
# Each cell is how much the change raises the MAE. A star marks a significant one, without correction.

# %%
parts = stacked(found, "posterior")
parts["cell"] = (-parts["difference"]).map("{:+z.4f}".format) + np.where(parts["verdict_alone"] == "tie", "", "*")
show(
    parts.pivot(index="other", columns="data", values="cell").loc[list(CHANGES), list(found)].rename_axis("change"),
    index=True,
)
cost = -parts.groupby("other")["difference"].mean()
say(
    f"On average, '{cost.idxmax()}' costs most, and these move the MAE by less than 0.0005: {listed(cost.index[cost.abs() < 0.0005])}."
)

# %% [markdown]
# In Blend, `gain` is the fall in RMSE with Posterior in BS's place. Blend's default stays BS.

# %%
blends = stacked(found, "posterior_blend").dropna()
show(blends[["data", "rmse", "difference", "low", "high"]].rename(columns={"difference": "gain"}))

# %% [markdown]
# ## Does it win?
#
# First against BS, in the cross-validated contests of [chapter 9](09_fair.ipynb). `difference` is Posterior's MAE
# minus that of BS. It is one planned comparison, so it needs no correction.

# %%
found = gather(workspace, ["differences", "residual_differences"])
found = {short: found[name] for name, short in paper.SHORT.items()}
tables = {"residual": "residual_differences", "mean": "differences"}
gaps = pd.concat(stacked(found, table).assign(predictor=predictor) for predictor, table in tables.items())
with_bs = gaps.query("reference == 'Posterior' and other == 'BS' and view == 'all' and metric == 'mae'")
show(
    with_bs[["predictor", "data", "difference", "low", "high", "verdict_alone"]].rename(
        columns={"verdict_alone": "verdict"}
    )
)

# %% [markdown]
# Then against all 26 others, in [the league](18_field_guide.ipynb#The-league). "Loses to" is after Holm's correction.
# "Beats all" asks each test to pass, and so needs none.


# %%
def in_league(rows):
    ours, others = rows[rows["measure"] == "Posterior"], rows[rows["measure"] != "Posterior"]
    beaten_by = listed(others["measure"][others["posterior"] == "worse"])
    return pd.Series(
        {"rank": ours["rank"].item(), "loses to": beaten_by, "beats all": (others["posterior_alone"] == "better").all()}
    )


found = gather(workspace, ["league"])
league = stacked({short: found[name] for name, short in paper.SHORT.items()}, "league").query("test != 'lists'")
places = league.groupby(["test", "data"], sort=False)[["measure", "rank", "posterior", "posterior_alone"]].apply(
    in_league
)
show(places.sort_index(level=0, ascending=False, sort_remaining=False), index=True)


# %%
def wins(predictor):
    return listed(with_bs.query("predictor == @predictor and verdict_alone == 'better'")["data"], "no data set")


def where(test, rows):
    own = places.loc[test]
    return listed(own.index[rows(own)], "no data set")


finding(
    f"Under the residual predictor, Posterior is significantly better than BS on {wins('residual')}. Among 27 measures it "
    f"is first on {where('residual, all', lambda own: own['rank'] == 1)}, significantly so on "
    f"{where('residual, all', lambda own: own['beats all'])}, and significantly behind another on "
    f"{where('residual, all', lambda own: own['loses to'] != 'none')}. For cold users it is first on "
    f"{where('residual, cold', lambda own: own['rank'] == 1)}. Under the paper's predictor it beats BS on {wins('mean')}, "
    f"and is significantly behind another measure on {where('mean, all', lambda own: own['loses to'] != 'none')}."
)

# %% [markdown]
# ## Exercises
#
# **1.** Two users agree perfectly, with $x = y = 1$ on every item. How many co-ratings bring $E[\rho]$ to one half?
#
# <details><summary>Solution</summary>
#
# As many as the prior is worth, since $E[\rho] = n / (n + \lambda)$.
#
# ```python
# assert posterior(np.ones(40), np.ones(40), strength=40)[0] == 0.5
# ```
#
# </details>
#
# **2.** What similarity do two users get who have no item in common?
#
# <details><summary>Solution</summary>
#
# The stranger's weight $w$.
#
# ```python
# assert np.isclose(bsim.similarity([5, np.nan], [np.nan, 2], bsim.Posterior(stranger=0.25)), 0.25)
# ```
#
# </details>
