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
# # 6. Eight measures on real ratings
#
# Which measure predicts best? This chapter runs the paper's comparison (sections 5.5 to 5.7) on one data set.
# [Chapter 11](11_ledger.ipynb) draws the same figures for the paper's own five.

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
from scipy import stats

import bsim
from bsim.measures import PAPER, automatic_c
from bsim.notebook import Run, by_k, curves, finding, finish, listed, panels, say, show, side_by_side

# %%
run = Run(dataset, reading, folds, seed, measures, scheduler, workspace)
say(repr(run.ratings))
show(pd.DataFrame({"how the data was read": run.ratings.notes}))

# %% [markdown]
# ## The data
#
# Here is the paper's Table III, with the best betas of its section 5.3. Its sample of Flixster is unpublished, so
# only the other five data sets can be checked. They run with the printed $c$ and betas, and any other data with the
# defaults.

# %% tags=["definitions"]
TABLE_III = pd.DataFrame(
    [
        ("filmtrust", 1508, 2071, 35_500, 1, 5, 0.0114, 0.6, 0.2, 0.1),
        ("ml-100k", 943, 1682, 100_000, 1, 5, 0.0630, 0.9, 0.2, 0.2),
        ("ml-1m", 6040, 3952, 1_000_000, 1, 5, 0.0447, 0.9, 0.1, 0.0),
        ("epinions", 40_200, 139_700, 664_800, 1, 5, 0.0005, 0.0, 0.9, 0.1),
        ("bookcrossing", 77_800, 186_000, 433_000, 1, 10, 0.0003, 0.5, 1.0, 0.0),
        ("flixster", 53_200, 18_200, 409_800, 0.5, 5, 0.0004, 0.0, 0.8, 0.1),
    ],
    columns=["dataset", "users", "items", "ratings", "low", "high", "density", "c", "beta1", "beta2"],
).set_index("dataset")
FULL = tuple(TABLE_III.index[:5])
SHORT = dict(zip(FULL, ["FilmTrust", "ML-100K", "ML-1M", "Epinions", "BookCrossing"], strict=True))


def paper_bs(ratings):
    if ratings.dataset not in TABLE_III.index:
        return bsim.Bayesian()
    return bsim.Bayesian(*TABLE_III.loc[ratings.dataset, ["beta1", "beta2"]].tolist())


# %% [markdown]
# We compute the same statistics, and the paper's Figure 3. Its rule for $c$ is one step of the scale over the
# standard deviation of all ratings, or 0 if their mode and mean are more than 1 apart. `cold` is the share of users
# with fewer than 5 ratings.


# %% tags=["definitions"]
def describe(run):
    r = run.ratings
    facts = {"users": r.n_users, "items": r.n_items, "ratings": len(r), "low": r.scale.low, "high": r.scale.high}
    facts |= {"density": len(r) / r.n_users / r.n_items, "c": automatic_c(r), "cold": (r.per_user < 5).mean()}
    sizes = ["1–4", "5–9", "10–19", "20–49", "50–99", "100–199", "200–499", "500+"]
    users = np.histogram(r.per_user, [1, 5, 10, 20, 50, 100, 200, 500, np.inf])[0]
    trains = (r.split(fold, run.folds, run.seed)[0] for fold in range(run.folds))
    return {
        "statistics": pd.DataFrame([facts]),
        "profiles": pd.DataFrame({"ratings": sizes, "users": users}),
        "c": pd.DataFrame([(paper_bs(r).c_for(t), automatic_c(t)) for t in trains], columns=["used", "automatic"]),
    }


# %%
tables = describe(run)
statistics = tables["statistics"].assign(source="computed")
if run.ratings.dataset in FULL:
    printed = TABLE_III.loc[[run.ratings.dataset]].drop(columns=["beta1", "beta2"])
    statistics = pd.concat([statistics, printed.assign(source="printed")])
show(statistics.set_index("source"), index=True)

(ax,) = panels(width=7, height=2.3)
ax.bar(tables["profiles"]["ratings"], 100 * tables["profiles"]["users"] / run.ratings.n_users, color="#607d8b")
ax.set(xlabel="ratings by one user", ylabel="% of users")
finish()

# %% [markdown]
# ## How a measure is tested
#
# The ratings are dealt into **folds**. Each fold in turn is the **test set**, and is predicted from the others, the
# **training set**. For user $u$ and item $i$, the **neighbours** $N$ are the $K$ raters of $i$ most similar to $u$,
# among those with a similarity above 0.
#
# $$
# p_{u,i} = \bar r_u + \frac{\sum_{v \in N} s_{u,v} (r_{v,i} - \bar r_v)}{\sum_{v \in N} s_{u,v}} \tag{19}
# $$
#
# The mean absolute error and the root mean squared error run over the test ratings $\Omega$.
#
# $$
# \mathrm{MAE} = \frac{1}{|\Omega|} \sum_{\Omega} |p_{u,i} - r_{u,i}| \tag{20}
# $$
#
# $$
# \mathrm{RMSE} = \sqrt{\frac{1}{|\Omega|} \sum_{\Omega} (p_{u,i} - r_{u,i})^2}
# $$
#
# A measure may find no neighbour. The published curves leave those ratings out and score only the **covered** ones,
# so each measure is scored on different ratings. We also score **all** ratings, falling back on the user's mean.
# **Coverage** is the covered share.
#
# The rivals are PCC and COS; MSD, the inverse of the mean squared difference; iufCOS, which plays down popular items;
# caPCC, which raises PCC to a power $\rho$; and two heuristics, PIP and SM. [The method](../docs/method.md) defines
# each. The user's mean is there for scale.

# %% tags=["definitions"]
RHOS = {f"rho = {rho:g}": rho for rho in (0.5, 1, 2, 2.5, 3, 5, 10)}


def compare_as_published(run):
    rivals = PAPER | {"BS": paper_bs(run.ratings)} | run.own
    powers = {label: bsim.Pearson(rho) for label, rho in RHOS.items()}
    result = bsim.evaluate(run.ratings, rivals | powers | {"User mean": "user_mean"}, range(5, 55, 5), **run.options)
    summary = result.summary()
    is_power = summary["measure"].isin(list(RHOS))
    return {"curves": summary[~is_power], "rho": summary[is_power & (summary["scored"] == "covered")]}


# %%
tables |= compare_as_published(run)
run.save(tables, bs=repr(paper_bs(run.ratings)))
summary, similarities = tables["curves"], [*PAPER, *run.own]
say(
    f"BS here is bsim.{paper_bs(run.ratings)!r}. Its c in each fold: {listed(tables['c']['used'].map('{:.3f}'.format))}."
)

# %% [markdown]
# The paper calls a gap **significant** if a paired t-test over the ten values of $K$ says that luck alone would
# seldom give one so large: its **p-value** is below 0.05. The test is one-sided, and a negative difference favours
# BS. Where the gap is the same at every $K$ the test is undefined, and we print a dash.
# [Chapter 9](09_fair.ipynb#How-often-does-the-paper's-test-cry-wolf?) shows why these p-values are too small.


# %% tags=["definitions"]
def across_k(gaps):
    """t and p, for one gap at each K."""
    if not np.ptp(np.asarray(gaps)) > 1e-7:
        return np.nan, np.nan
    return tuple(stats.ttest_1samp(gaps, 0, alternative="less"))


def paper_test(summary, reference, others, view="all"):
    """Tables IV to VI: the reference against the best of the others, on covered ratings."""
    rows = []
    for metric in ("mae", "rmse"):
        errors = by_k(summary, view, metric)[[reference, *others]].dropna(axis=1)
        if reference in errors and errors.shape[1] > 1:
            best = errors.drop(columns=reference).mean().idxmin()
            gaps = errors[reference] - errors[best]
            rows.append((view, metric, best, gaps.mean(), len(gaps) - 1, *across_k(gaps)))
    return pd.DataFrame(rows, columns=["view", "metric", "best other", "difference", "df", "t", "p"])


# %% [markdown]
# ## All users
#
# The curves are the paper's Figure 6 (left) and the same on all ratings (right). The first table is at $K = 50$, and
# the second is the paper's Table V.


# %%
def report(view):
    if not summary.loc[summary["view"] == view, "n"].any():
        return say(f"No test rating of {run.name} belongs to this view. Chapter 11 has it for the paper's data sets.")
    curves(summary, similarities, view)
    show(side_by_side(summary, 50, view))
    show(paper_test(summary, "BS", similarities[1:], view))


report("all")

# %% [markdown]
# ## Cold users
#
# These users have fewer than 5 training ratings: [Figure 7 and Table VI](11_ledger.ipynb#Figure-7-and-Table-VI).

# %%
report("cold_users")

# %% [markdown]
# ## Niche items
#
# These items have fewer than 5 training ratings, so $K$ makes no difference: [Figure 8](11_ledger.ipynb#Figure-8).

# %%
report("niche_items")

# %% [markdown]
# ## The power in caPCC
#
# The paper tries seven values of $\rho$ and keeps 0.5, as we do above. This is the MAE on covered ratings, averaged
# over $K$.

# %%
show(tables["rho"].pivot_table("mae", "measure", "view", sort=False), index=True)

# %% [markdown]
# ## Result
#
# Errors that agree to four decimals count as a tie. Whether a small lead is more than luck is the question of
# [chapter 9](09_fair.ipynb).

# %%
table = side_by_side(summary, 50).set_index("measure")
errors = table.loc[similarities, ["mae", "mae_covered"]].round(4)
place = errors.rank(method="min", na_option="bottom").loc["BS"]
shared = {column: " (shared)" * int((errors[column] == errors[column]["BS"]).sum() > 1) for column in errors}
lowest = errors.index[errors["mae"] == errors["mae"].min()]
lead = f"{lowest[0]} is lowest, with" if len(lowest) == 1 else f"no measure wins: {listed(lowest)} tie at"
covered = (
    f"place {place['mae_covered']:.0f}{shared['mae_covered']} of {len(errors)}"
    if table["coverage"]["BS"]
    else "no place"
)
finding(
    f"On {run.name} at K = 50, BS takes {covered} by MAE on the ratings that it covers, which are "
    f"{table['coverage']['BS']:.0%} of them. On all ratings it takes place {place['mae']:.0f}{shared['mae']}, with "
    f"{table['mae']['BS']:.4f}; {lead} {errors['mae'].min():.4f}, and the user's mean has {table['mae']['User mean']:.4f}."
)
if table["coverage"]["BS"] < table["coverage"]["COS"] - 0.05:
    say(
        f"BS covers far fewer ratings than COS, which has {table['coverage']['COS']:.0%}. Where evidence is scant or "
        "negative, chance correlation outweighs the raw similarity and leaves 0. Chapters 7 to 9 try other settings."
    )

# %% [markdown]
# ## Exercises
#
# **1.** Call a user cold below 20 training ratings. How many test ratings does that view hold?
#
# <details><summary>Solution</summary>
#
# ```python
# wider = bsim.evaluate(run.ratings, "bs", 50, cold=20, **run.options).summary()
# count = wider.query("view == 'cold_users' and scored == 'all'")["n"].item()
# assert count >= summary.query("view == 'cold_users'")["n"].max()
# ```
#
# </details>
#
# **2.** Can a measure gain on covered ratings by refusing the hard ones? Score the user's mean on those users alone
# whose ratings vary least.
#
# <details><summary>Solution</summary>
#
# It can: nothing about the predictions changes, only which of them count.
#
# ```python
# rows = bsim.evaluate(run.ratings, "user_mean", 1, **run.options).predictions()
# error = (rows["user_mean"] - rows["rating"]).abs()
# spread = rows.groupby("user", observed=True)["rating"].transform("std")
# assert error[spread < spread.median()].mean() < error.mean()
# ```
#
# </details>
