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
# Does BS predict ratings better than seven other measures? Scored as the paper scores,
# it often does. But that scoring lets each measure skip the ratings that it finds hard,
# and on all ratings the order can change.
#
# This chapter predicts one rating by hand, turns that into a test, and then runs the
# paper's comparison (sections 5.5 to 5.7) on one data set. [Chapter
# 11](11_ledger.ipynb) has the same figures for the paper's own five.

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

import bsim
from bsim.measures import PAPER, automatic_c
from bsim.notebook import (
    PAPER_SETS,
    Run,
    bars,
    check,
    curves,
    finding,
    over_folds,
    paper_bs,
    paper_test,
    say,
    show,
    show_source,
    side_by_side,
    table_iii,
    thinned,
)

# %% [markdown]
# ## How a measure is tested
#
# ### One rating by hand
#
# Four people have rated some films. What will Ann give *Up*?

# %%
small = pd.DataFrame(
    [[5, 3, 1, np.nan], [5, 2, 1, 4], [4, 4, 3, 5], [1, 3, 5, 1]],
    index=["Ann", "Bob", "Cy", "Di"],
    columns=["Alien", "Heat", "Jaws", "Up"],
    dtype=float,
)
likeness = small.apply(bsim.similarity, axis=1, v=small.loc["Ann"], measure="pcc")
show(
    small.assign(mean=small.mean(axis=1), PCC=likeness).rename_axis("user"),
    2,
    index=True,
)

# %% [markdown]
# Her **neighbours** are the $K$ most similar users among those who rated *Up*, if their
# similarity is above 0. That leaves Bob and Cy. Bob put *Up* 1 above his own mean, and
# so did Cy. Ann's mean is 3, so we predict 4.
#
# In general the neighbours $N$ disagree, and each counts by their similarity $s$:
#
# $$
# p_{u,i} = \bar r_u + \frac{\sum_{v \in N} s_{u,v} (r_{v,i} - \bar r_v)}{\sum_{v \in N} s_{u,v}} \tag{19}
# $$


# %%
def predict(table, user, item, measure, k):
    raters = table[table[item].notna()].drop(index=user, errors="ignore")
    s = raters.apply(bsim.similarity, axis=1, v=table.loc[user], measure=measure)
    s = s[s > 0].nlargest(k)
    deviations = (raters[item] - raters.mean(axis=1))[s.index]
    offset = np.average(deviations, weights=s) if len(s) else 0
    return np.clip(table.loc[user].mean() + offset, 1, 5)


print(predict(small, "Ann", "Up", "pcc", k=2))

# %% [markdown]
# ### From predictions to an error
#
# To test a measure we hide some ratings, the **test set** $\Omega$, and predict them
# from the rest, the **training set**. The mean absolute error says how far off we are,
# in stars.
#
# $$
# \mathrm{MAE} = \frac{1}{|\Omega|} \sum_{\Omega} |p_{u,i} - r_{u,i}| \tag{20}
# $$
#
# The root mean squared error, **RMSE**, squares each miss first, so it minds large
# misses more. Here we hide three ratings, and check our few lines against the package.

# %%
hidden = [("Ann", "Heat", 3), ("Bob", "Up", 4), ("Cy", "Alien", 4)]
visible = small.copy()
for user, item, _ in hidden:
    visible.loc[user, item] = np.nan

misses = [
    predict(visible, user, item, "cos", 2) - truth for user, item, truth in hidden
]
train = bsim.read_ratings(visible, wide=True, scale=(1, 5))
package = bsim.evaluate(train, "cos", k=2, test=hidden).table()["mae"][0]
print(f"MAE by hand {np.abs(misses).mean():.6f}, by the package {package:.6f}")

# %% [markdown]
# On real data the ratings are dealt into five **folds**, and each fold in turn is the
# test set.
#
# A measure may find no neighbour at all. The published curves leave those ratings out,
# and score only the **covered** ones, so each measure sits a different exam. We also
# score **all** ratings, with the user's mean as the fallback. **Coverage** is the
# covered share.
#
# ## The data

# %%
run = Run(dataset, reading, folds, seed, measures, scheduler, workspace)
ratings = run.ratings


# %% jupyter={"source_hidden": true} tags=["definitions", "hide-input"]
def describe(ratings):
    facts = {
        "users": ratings.n_users,
        "items": ratings.n_items,
        "ratings": len(ratings),
    }
    facts |= {"low": ratings.scale.low, "high": ratings.scale.high}
    facts["density"] = len(ratings) / ratings.n_users / ratings.n_items
    facts |= {"c": automatic_c(ratings), "cold": (ratings.per_user < 5).mean()}
    sizes = ["1–4", "5–9", "10–19", "20–49", "50–99", "100–199", "200–499", "500+"]
    users, _ = np.histogram(ratings.per_user, [1, 5, 10, 20, 50, 100, 200, 500, np.inf])
    profiles = pd.DataFrame({"ratings": sizes, "users": users})
    return {"statistics": pd.DataFrame([facts]), "profiles": profiles}


# %% jupyter={"source_hidden": true} tags=["hide-input"]
tables = describe(ratings)
show(pd.DataFrame({f"How {run.name} was read": ratings.notes}))
statistics = tables["statistics"].assign(source="computed")
if ratings.dataset in PAPER_SETS:
    printed = table_iii().loc[[ratings.dataset]].drop(columns=["beta1", "beta2"])
    statistics = pd.concat([statistics, printed.assign(source="printed")])
show(statistics.set_index("source"), index=True)
shares = tables["profiles"].set_index("ratings")["users"] / ratings.n_users
bars(100 * shares, "% of the users who have this many ratings", digits=0)

# %% [markdown]
# These are the statistics of the paper's Table III, and its Figure 3. `cold` is the
# share of users with fewer than 5 ratings, and `c` is what the paper's rule for $c$
# would give.
#
# ## Which BS?
#
# The paper picks its betas for each data set: it tries 66 mixtures at $K = 10$, and
# keeps the best (section 5.3). On its own data sets we use the printed betas and $c$.
# On any other we do as it did, but inside each fold's training ratings, so that the
# choice cannot see the test. We go by all held-out ratings, and $c$ is 0. Later
# chapters need this too, so it is in the package.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
show_source(paper_bs)

# %% [markdown]
# Each fold gets its own BS, and we average their errors as usual.


# %% tags=["definitions"]
def bs_on_each_fold(run):
    """Return the summary of BS over all folds, and the BS of each."""
    summaries, chosen = [], []
    for fold in range(run.folds):
        train, test = run.ratings.split(fold, run.folds, run.seed)
        chosen.append(paper_bs(train, run.seed))
        result = bsim.evaluate(train, {"BS": chosen[-1]}, test=test, **run.options)
        summaries.append(result.summary())
    return over_folds(pd.concat(summaries)), chosen


# %% [markdown]
# ## The comparison
#
# The rivals are PCC and COS; MSD, the inverse of the mean squared difference; iufCOS,
# which plays down popular items; caPCC, which raises PCC to a power $\rho$; and two
# heuristics, PIP and SM. [The method](../docs/method.md#The-other-measures) defines
# each. The user's own mean is there for scale.

# %% tags=["definitions"]
POWERS = {f"rho = {rho:g}": bsim.Pearson(rho) for rho in (0.5, 1, 2, 2.5, 3, 5, 10)}


def compare_as_published(run):
    of_bs, chosen = bs_on_each_fold(run)
    rivals = {label: measure for label, measure in PAPER.items() if label != "BS"}
    rivals |= run.own | POWERS | {"User mean": "user_mean"}
    summary = pd.concat(
        [of_bs, bsim.evaluate(run.ratings, rivals, **run.options).summary()]
    )
    is_power = summary["measure"].isin(list(POWERS))
    settings = [(bs.beta1, bs.beta2, bs.c_for(run.ratings)) for bs in chosen]
    return {
        "curves": summary[~is_power],
        "rho": summary[is_power & (summary["scored"] == "covered")],
        "betas": pd.DataFrame(settings, columns=["beta1", "beta2", "c"]),
    }


# %%
tables |= compare_as_published(run)
run.save(tables)
summary = tables["curves"]
show(tables["betas"].rename_axis("fold"), 1, index=True)

# %% [markdown]
# ### All users
#
# On the left is the paper's Figure 6, on covered ratings. On the right are the same
# measures on all ratings. Lower is better. The table is at $K = 50$.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
similarities = [*PAPER, *run.own]


def report(summary, view):
    if not summary.loc[summary["view"] == view, "n"].any():
        say(f"No test rating of {run.name} belongs to this view.")
        return
    curves(summary, similarities, view)
    show(side_by_side(summary, 50, view))


report(summary, "all")

# %% [markdown]
# A measure with a low coverage can look good on the left and poor on the right. It has
# not predicted better; it has answered fewer questions.
#
# The paper's Table V calls BS's lead over its best rival **significant** if a t-test
# over the ten values of $K$ gives a **p-value** below 0.05, which means that luck alone
# would seldom produce such a gap. A negative difference favours BS, and a dash means
# that the gap never varies. [Chapter
# 9](09_fair.ipynb#How-often-does-the-paper's-test-cry-wolf?) shows why these p-values
# are far too small.

# %%
show(paper_test(summary, "BS", similarities[1:]))

# %% [markdown]
# ### Cold users
#
# A **cold user** has fewer than 5 training ratings. This is the paper's Figure 7. Some
# data sets have no such users, because their makers kept only active ones. Then we make
# some, by **thinning**: in the first fold, every fourth user keeps just three training
# ratings.

# %%
cold_summary = summary
if not summary.query("view == 'cold_users'")["n"].any():
    say(f"{run.name} has no cold users, so these were made by thinning.")
    train, test = run.first_fold()
    everyone = PAPER | {"BS": paper_bs(train, seed), "User mean": "user_mean"} | run.own
    train = thinned(train, seed)
    cold_summary = bsim.evaluate(train, everyone, test=test, **run.options).summary()

# %% jupyter={"source_hidden": true} tags=["hide-input"]
report(cold_summary, "cold_users")

# %% [markdown]
# With so few ratings the user's own mean is poorly known, and Equation 19 starts from
# it. So every measure's error is much larger here.
#
# ### Niche items
#
# A **niche item** has fewer than 5 training ratings, so $K$ makes no difference to it.
# This is the paper's Figure 8, as a table.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
show(side_by_side(summary, 50, "niche_items").dropna(subset="mae"))

# %% [markdown]
# ### The power in caPCC
#
# The paper tries seven values of $\rho$ and keeps 0.5, as we did above. This is the MAE
# on covered ratings, averaged over $K$.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
show(tables["rho"].pivot_table("mae", "measure", "view", sort=False), index=True)

# %% [markdown]
# ## Result
#
# Here is the order on all ratings at $K = 50$, with BS in red. Whether a small lead is
# more than luck is the question of [chapter 9](09_fair.ipynb).

# %% jupyter={"source_hidden": true} tags=["hide-input"]
at_50 = side_by_side(summary, 50).set_index("measure")
bars(at_50["mae"], "MAE on all ratings", mark="BS", zero=False)
finding(
    f"On all ratings of {run.name} at K = 50, BS has an MAE of "
    f"{at_50['mae']['BS']:.4f}, and finds a neighbour for "
    f"{at_50['coverage']['BS']:.0%} of them. The best other measure has "
    f"{at_50['mae'][similarities[1:]].min():.4f}, and the user's mean "
    f"{at_50['mae']['User mean']:.4f}."
)

# %% [markdown]
# ## Exercises
#
# **1.** Write the RMSE of some predictions.


# %% tags=["exercise"]
def rmse(predictions, truths):
    """Return the root of the mean squared miss."""


rmse_cases = [(([3, 3], [2, 4]), 1), (([3, 3], [3, 5]), 1.414), (([4], [4]), 0)]
check(rmse, rmse_cases)

# %% [markdown]
# <details><summary>Solution</summary>
#
# The first two cases both have an MAE of 1. RMSE is larger for the second, which has
# one large miss in place of two small ones.
#
# ```python
# def rmse(predictions, truths):
#     return np.sqrt(np.mean(np.subtract(predictions, truths) ** 2))
#
# check(rmse, rmse_cases)
# ```
#
# </details>
#
# **2.** Can a method lower its error just by refusing the hard ratings? Score the
# user's mean on that half of the ratings whose users vary least. `Result.predictions()`
# gives every test rating with its prediction.
#
# <details><summary>Solution</summary>
#
# It can. No prediction changes, only which of them count. That is the trouble with
# scoring covered ratings.
#
# ```python
# rows = bsim.evaluate(ratings, "user_mean", **run.options).predictions()
# miss = (rows["user_mean"] - rows["rating"]).abs()
# spread = rows.groupby("user", observed=True)["rating"].transform("std")
# print(miss.mean(), miss[spread < spread.median()].mean())
# ```
#
# </details>
