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
# # 17. Predicting the future
#
# Do the results survive when a model has to predict what comes *next*? Only in part. A
# plain list of recently popular items becomes hard to beat, so a model for lists has to
# follow trends. For ratings, the gaps between the measures shrink.
#
# Random folds let a model learn from events that came after the one that it predicts. A
# real system cannot. This chapter needs data with times, and says so if yours has none.

# %% tags=["parameters", "takes-events"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
measures = []  # more measures: names, objects or "file.py:name"
scheduler = None  # the address of a Dask scheduler
workspace = None  # a folder for the result tables

# %% tags=["definitions"]
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy import sparse

import bsim
from bsim.measures import PAPER
from bsim.notebook import Run, bars, check, finding, finish, line, panels, say, show

# %% [markdown]
# ## An honest test
#
# We cut the data at three moments. Each time, a model learns from all that came before,
# and is tested on the next tenth. One cut alone could fall on an odd week.

# %%
run = Run(dataset, reading, folds, seed, measures, scheduler, workspace, events=True)
cuts = []
with suppress(bsim.InputError):  # there are no times, or they are too much alike
    cuts = run.ratings.rolling_splits(3, share=0.1)
can_be_scored = any(
    (test.liked & (train.per_user[test.user] > 0)).any() for train, test in cuts
)

# %% [markdown]
# ## Step 1: what is popular of late
#
# We count each item's events, but let old ones fade. An event's **age** is the share of
# all events that came after it, so the unit of time does not matter. Its weight is
# $e^{-\text{age} / 0.05}$.


# %%
def recent_counts(train):
    age = 1 - pd.Series(train.timestamp).rank(method="max", na_option="top") / len(
        train
    )
    return np.bincount(train.item, np.exp(-age / 0.05), len(train.items))


# %% [markdown]
# ## Step 2: an item's trend
#
# A personal model knows *who* likes an item, but it treats last winter's gloves like
# today's sandals. So we multiply each score by the item's **trend**: its share of the
# recent events over its share of all, to a power $p$.


# %%
def trend(train):
    recent = recent_counts(train)
    expected = train.per_item * recent.sum() / len(train)
    return (recent + 0.5) / (expected + 0.5)


# %% [markdown]
# ## Step 3: a user's latest items
#
# People change too. We let a user's $j$-th last item count for $e^{-j / h}$, where $h$
# is their **memory**.


# %%
def faded(train, memory):
    by_user = pd.Series(train.timestamp).groupby(train.user)
    later_items = by_user.rank(method="min", ascending=False, na_option="bottom") - 1
    return np.exp(-later_items.to_numpy() / memory)


# %% [markdown]
# Both steps go around the ridge regression of [chapter
# 16](16_top_n.ipynb#Step-1:-predict-the-choice-itself). Both keep a score a sum over
# the user's own items, so it can still be explained.


# %%
class Timely:
    def __init__(self, power=0.0, memory=np.inf):
        self.power = power
        self.memory = memory

    def fit(self, train):
        self.train = train
        self.head = np.argsort(-recent_counts(train), kind="stable")[:1000]
        where = train.user, train.item
        shape = len(train.users), len(train.items)
        values = np.where(train.liked, 1, 0.5)
        self.X = sparse.csr_array((values, where), shape)[:, self.head]
        inputs = sparse.csr_array((values * faded(train, self.memory), where), shape)
        self.inputs = inputs[:, self.head]

        P = np.linalg.inv((self.X.T @ self.X).toarray() + 200 * np.eye(len(self.head)))
        B = np.eye(len(P)) - P / P.diagonal()  # the ridge, where Y is X
        self.weights = B * trend(train)[self.head] ** self.power

    def recommend(self, user, n):
        row = self.train.users.codes([user])
        (scores,) = self.inputs[row] @ self.weights
        order = np.argsort(-scores.round(9), kind="stable")
        is_new = self.X[row].toarray()[0, order] == 0
        return self.train.items.given[self.head[order[is_new][:n]]]


# %% [markdown]
# Each step can also hurt. So `bsim.Recommender` chooses $p$ and $h$ on the latest part
# of its own training data. It may also add some recent popularity to every score, which
# is what wins where little else can be learnt.

# %%
models = {
    "Ridge, without time": Timely(),
    "2: with the trend": Timely(power=1),
    "3: and the latest items": Timely(power=1, memory=30),
    "Recommender": bsim.Recommender(head=1000, seed=seed),
}
if can_be_scored:
    lists = bsim.evaluate_top_n(cuts, models, max_users=500, seed=seed)

# %% jupyter={"source_hidden": true} tags=["hide-input"]
if can_be_scored:
    run.save({"next_items": lists})
    ndcg = lists.set_index("measure")["ndcg"]
    bars(ndcg, "NDCG on the next tenth", 3, mark="Recommender")
    gaps = lists.differences("Recommender").rename(
        columns={"difference": "Recommender's lead"}
    )
    show(gaps[["other", "Recommender's lead", "low", "high"]], 3)
    say(str(lists.unscored))
    finding(
        f"On what comes next in {run.name}, Recommender has an NDCG of "
        f"{ndcg['Recommender']:.3f}, and recently popular items have "
        f"{ndcg['Recently popular']:.3f}."
    )
else:
    finding(f"{run.name} has no times at which lists could be tested.")

# %% [markdown]
# Mind the count of new users. Someone who arrives after a cut has no history, so every
# model gives them its fallback, and for `Recommender` that is the recently popular
# items. `new_users=True` scores them too.
#
# ## Does the order of the measures survive?
#
# This part needs ratings. Each of three splits tests the same share of them, at
# $K = 50$ and without tuning.
#
# - **Random** is the first fold.
# - **Each user's latest** keeps every user known, but still lets in other users' later
#   ratings.
# - **Latest overall** cuts at one moment. A user who joins after it has no neighbours
#   under any measure.


# %% tags=["definitions"]
def split_three_ways(run):
    splits = {"random": run.first_fold()}
    for name, per_user in {"user's latest": True, "latest overall": False}.items():
        with suppress(bsim.InputError):
            splits[name] = run.ratings.split_by_time(1 / run.folds, per_user=per_user)
    measures = PAPER | {"BS": bsim.Bayesian(0.1, 0, c=0.9, delta=0)} | run.own
    measures |= {"Baseline PCC": "pearson_baseline", "Biases, untuned": "biases"}
    tables = []
    for name, (train, test) in splits.items():
        if np.ptp(train.rating) > 0:
            table = bsim.evaluate(
                train, measures, k=50, test=test, **run.options
            ).table()
            tables.append(
                table[["measure", "mae", "rmse", "coverage"]].assign(split=name)
            )
    return pd.concat(tables)


# %% jupyter={"source_hidden": true} tags=["hide-input"]
if run.has_ratings and cuts:
    splits = split_three_ways(run)
    run.save({"time": splits})
    mae = splits.pivot_table("mae", "measure", "split", sort=False)
    axes = panels(height=4)
    for measure, places in mae.rank(method="first").iterrows():
        line(axes[0], places, measure)
    axes[0].set(ylabel="place by MAE", yticks=range(1, len(mae) + 1))
    axes[0].invert_yaxis()
    finish(axes)
    show(mae, index=True)
    coverage = splits.query("measure == 'BS'").set_index("split")["coverage"]
    show(coverage.rename("coverage of BS").reset_index(), 2)

# %% [markdown]
# Lines that stay level mean that the order survives. Where the coverage is low, most
# predictions are the fallback that all measures share. Their gaps then shrink, and
# their order means little.
#
# ## Exercises
#
# **1.** Write the weights of step 1, for events that are sorted from the oldest, each
# at a moment of its own.


# %% tags=["exercise"]
def recency(count, scale=0.05):
    """Return the weight of each of this many events."""


recency_cases = [((2, 0.5), [0.368, 1]), ((4, 0.25), [0.05, 0.135, 0.368, 1])]
check(recency, recency_cases)

# %% [markdown]
# <details><summary>Solution</summary>
#
# The last event has the age 0 and the weight 1. With the usual scale of 0.05, the
# latest twentieth of the data holds about two thirds of all the weight.
#
# ```python
# def recency(count, scale=0.05):
#     age = 1 - np.arange(1, count + 1) / count
#     return np.exp(-age / scale)
#
# check(recency, recency_cases)
# ```
#
# </details>
#
# **2.** What share of each test set comes from users who have no earlier event? Why
# does that limit what any personal model can gain?
#
# <details><summary>Solution</summary>
#
# Nothing is known of such a user, so all models can only give them the same popular
# items.
#
# ```python
# print([round(np.mean(train.per_user[test.user] == 0), 2) for train, test in cuts])
# ```
#
# </details>
