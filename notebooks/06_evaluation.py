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
# Does BS predict ratings better than seven other measures? Often, by a little. But the
# published curves appear to score each measure only on the ratings for which it finds a
# neighbour, and on all ratings the order can change.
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
    c_note,
    check,
    curves,
    finding,
    over_folds,
    paper_bs,
    paper_test,
    progress,
    say,
    show,
    side_by_side,
    table_iii,
    thinned,
)

# %% [markdown]
# ## How a measure is tested
#
# ### One rating by hand
#
# Here are the people of [chapter 1](01_why.ipynb) again, with each one's mean and their
# PCC with Ann. What will she give *Up*?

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
# similarity is above 0. That leaves Bob and Cy. Chapter 1 averaged their ratings, but
# Cy is kinder than Ann to everything. So the paper averages how far each neighbour lies
# from their *own* mean. Bob put *Up* 1 above his, and so did Cy. Ann's mean is 3, so we
# predict 4.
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
# ### A trap: scoring only what a measure covers
#
# A measure may find no neighbour for a rating. It seems natural to leave that rating
# out, and to score only the **covered** ones. **Coverage** is their share.
#
# To see what that allows, we take one model, and let it refuse to answer unless it has
# a given number of neighbours. No prediction gets any better. Where it refuses, a real
# system must still show something, so we also score **all** ratings, with the user's
# mean as the fallback.

# %%
run = Run(dataset, reading, folds, seed, measures, scheduler, workspace)
ratings = run.ratings

# %%
train, test = run.first_fold()
pairs = test.to_frame()
found = bsim.KNN("pcc", 50).fit(train).predict(pairs, details=True)
miss = abs(found["prediction"] - test.rating)
miss_of_mean = abs(bsim.Baseline("user_mean").fit(train).predict(pairs) - test.rating)


def if_it_needs(neighbours):
    answers = found["neighbours"] >= neighbours
    return {
        "neighbours needed": neighbours,
        "coverage": answers.mean(),
        "MAE, covered": miss[answers].mean(),
        "MAE, all": miss.where(answers, miss_of_mean).mean(),
    }


show(pd.DataFrame(map(if_it_needs, [1, 10, 30, 50])), 3)


# %% [markdown]
# On the sample, the fussier the model, the better its error on covered ratings looks.
# The fussiest looks best of all, and really serves its users worst. Ratings with many
# neighbours are of well-known films, which are easier to predict. So two measures with
# different coverage sit different exams. The cure is the last column, and from here on
# we show both.
#
# The paper does not say that it scores covered ratings. Its section 5.2 says that all
# test ratings are used. It is our inference, because only that reading matches the
# authors' published curves ([chapter 10](10_published.ipynb)).
#
# ## The data
#
# First come the notes on how the data was read, then its statistics, and then how many
# ratings its users have.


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
# would give ([chapter 2](02_derivation.ipynb#Rating-consistency)). The more the bars
# crowd towards few ratings, the more often the problem cases of chapter 1 arise.
#
# ## Which BS?
#
# The paper picks its betas for each data set: it tries 66 mixtures at $K = 10$, and
# keeps the best (section 5.3). On its own data sets we use the printed betas and $c$.
# On any other we do as it did, but inside each fold's training ratings, so that the
# choice cannot see the test. We go by all held-out ratings, and $c$ is 0. Later
# chapters need this too, so it is in the package, as `paper_bs`.

# %% [markdown]
# ## The comparison
#
# Each rival mends PCC or COS in its own way. [The
# method](../docs/method.md#The-other-measures) has their formulas.
#
# | Rival | Its idea | By |
# |---|---|---|
# | MSD | Go by distances: the inverse of the mean squared difference | [Shardanand and Maes (1995)](../docs/references.bib#shardanand1995) |
# | iufCOS | Agreeing on a popular item says little, so play those down | [Breese et al. (1998)](../docs/references.bib#breese1998) |
# | caPCC | Raise PCC to a power $\rho$, to set close neighbours further apart from faint ones | [Breese et al. (1998)](../docs/references.bib#breese1998) |
# | PIP | Ratings mean like and dislike: multiply proximity, impact and popularity | [Ahn (2008)](../docs/references.bib#ahn2008) |
# | SM | Agreeing against the majority says most | [Bobadilla et al. (2012)](../docs/references.bib#bobadilla2012) |
#
# The user's own mean is there for scale. Each fold gets its own BS, and we average the
# folds' errors as usual.

# %% tags=["definitions"]
POWERS = {f"rho = {rho:g}": bsim.Pearson(rho) for rho in (0.5, 1, 2, 2.5, 3, 5, 10)}


def compare_as_published(run):
    rivals = {label: measure for label, measure in PAPER.items() if label != "BS"}
    rivals |= run.own | POWERS | {"User mean": "user_mean"}
    summaries, chosen = [], []
    for fold in progress(range(run.folds), "All measures", unit="fold"):
        train, test = run.ratings.split(fold, run.folds, run.seed)
        chosen.append(paper_bs(train, run.seed))
        measures = {"BS": chosen[-1]} | rivals
        summaries.append(
            bsim.evaluate(train, measures, test=test, **run.options).summary()
        )
    summary = over_folds(pd.concat(summaries))
    is_power = summary["measure"].isin(list(POWERS))
    settings = [(bs.beta1, bs.beta2, bs.c_for(run.ratings)) for bs in chosen]
    return {
        "curves": summary[~is_power],
        "rho": summary[is_power],
        "betas": pd.DataFrame(settings, columns=["beta1", "beta2", "c"]),
    }


# %%
tables |= compare_as_published(run)
run.save(tables)
summary = tables["curves"]
show(tables["betas"].rename_axis("fold"), 1, index=True)
say(c_note(bsim.Bayesian(), ratings))

# %% [markdown]
# That is the BS of each fold. Where the folds choose quite different betas, the mixture
# matters little, and noise decides. [Chapter 7](07_evidence.ipynb) looks into that.
#
# ### All users
#
# On the left is the paper's Figure 6, on covered ratings. On the right are the same
# measures on all ratings. Lower is better. The curves fall as $K$ grows, because an
# average of more neighbours is less noisy. The table is at $K = 50$.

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
# The paper's Table V calls BS's lead over its best rival **significant** if a paired
# t-test gives a **p-value** below 0.05, which means that luck alone would seldom
# produce such a gap. It does not say what is paired. Its tests have 9 degrees of
# freedom, so we infer that it pairs the ten values of $K$.
#
# Below, a negative difference favours BS, and a dash means that the gap never varies.
# On the sample, BS's lead is not significant even by this test. And [chapter
# 9](09_fair.ipynb#A-trap:-pairing-by-K) shows that the test is far too easily
# convinced.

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
# it. So errors are usually much larger here. PCC needs two co-ratings that vary, which
# is why its coverage suffers most.
#
# ### Niche items
#
# A **niche item** has fewer than 5 training ratings, so $K$ makes no difference to it.
# This is the paper's Figure 8, as a table.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
show(side_by_side(summary, 50, "niche_items").dropna(subset="mae"))

# %% [markdown]
# On the sample, the user's own mean beats all eight measures here. With so few raters,
# the one neighbour's rating is mostly noise, and Equation 19 passes it on in full. For
# the same reason the covered ratings score *worse* than all ratings in this view: the
# fallback is the better predictor. So skipping does not always flatter a measure. It
# just makes the scores incomparable.
#
# ### The power in caPCC
#
# The paper tries seven values of $\rho$ and keeps 0.5, as we did above. This is the MAE
# on covered ratings, averaged over $K$. A high power leaves nearly all the weight to a
# few neighbours, often those with a lucky PCC of 1, so on the sample the error grows
# with it.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
powers = tables["rho"].query("scored == 'covered'")
show(powers.pivot_table("mae", "measure", "view", sort=False), index=True)

# %% [markdown]
# ## Result
#
# Here is the order on all ratings at $K = 50$, with BS in red. The axis does not start
# at 0: on the sample, the measures lie far closer to each other than to the user's
# mean. Whether a small lead is more than luck is the question of [chapter
# 9](09_fair.ipynb).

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
# **1.** You must give one prediction for a whole list of ratings, such as 1, 4, 5, 5
# and 5. Which number has the lowest MAE, and which the lowest RMSE? Guess, try some
# numbers, and then write the rule.


# %% tags=["exercise"]
def best_guesses(ratings):
    """Return the one prediction with the lowest MAE, and that with the lowest RMSE."""


guess_cases = [(([1, 4, 5, 5, 5],), [5, 4]), (([1, 1, 2, 4, 5],), [2, 2.6])]
check(best_guesses, guess_cases)

# %% [markdown]
# <details><summary>Solution</summary>
#
# The median, and the mean. Moving the guess up helps the MAE for as long as more
# ratings lie above it than below, however far away they are. RMSE squares the misses,
# so one distant rating pulls hard. The two errors reward different predictions, and
# that is why they can rank measures differently.
#
# ```python
# def best_guesses(ratings):
#     return [np.median(ratings), np.mean(ratings)]
#
# check(best_guesses, guess_cases)
# ```
#
# </details>
#
# **2.** Could even the user's mean, which has no neighbours, be made to look good by
# refusing ratings? Find a rule that uses only the training set, predict its effect, and
# try it.
#
# <details><summary>Solution</summary>
#
# Answer only for the half of the ratings whose users vary least. No prediction changes,
# only which of them count, and on the sample it then beats every measure in this
# chapter.
#
# ```python
# train, test = run.first_fold()
# spread = pd.Series(train.rating).groupby(train.user).std().reindex(test.user).to_numpy()
# print(miss_of_mean.mean(), miss_of_mean[spread <= np.nanmedian(spread)].mean())
# ```
#
# </details>
