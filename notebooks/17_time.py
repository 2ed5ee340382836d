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
# Do the results survive when a model has to predict what comes *next*? Only in part.
# Scores fall, and a plain list of recently popular items becomes hard to beat. For the
# very next item, what helps most is to learn what follows what.
#
# Random folds let a model learn from events that came after the one that it predicts. A
# real system cannot. This chapter needs data with times or positions, and says so if
# yours has none.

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
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse

import bsim
from bsim.measures import PAPER
from bsim.notebook import (
    STORED_RESULTS,
    Run,
    bars,
    check,
    counted,
    finding,
    finish,
    line,
    panels,
    say,
    show,
)

# %% [markdown]
# ## An honest test
#
# We cut the data at three moments, before any repeats of a pair are merged. Each time,
# a model learns from all that came before, and is tested on the next tenth. One cut
# alone could fall on an odd week.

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
# ## A trap: a random split sees the future
#
# Now we can see what a random split does. Take each user's latest fifth, and score half
# of it. One ridge, the package's `EASE`, learns from the users' earlier events alone.
# The other learns from everything but the scored half, as it would after a random
# split. Both are scored on the very same events.


# %%
def with_and_without_the_future(everything, past, future):
    rows, later = everything.to_frame(), future.to_frame()
    before = pd.MultiIndex.from_frame(past.to_frame()[["user", "item"]])
    pairs = pd.MultiIndex.from_frame(later[["user", "item"]])
    coins = np.random.default_rng(seed).random(len(later)) < 0.5
    is_scored = coins & ~pairs.isin(before)
    scored = future.take(is_scored)
    leaky = everything.take(
        ~pd.MultiIndex.from_frame(rows[["user", "item"]]).isin(pairs[is_scored])
    )
    for label, train in {"the past alone": past, "the future too": leaky}.items():
        table = bsim.evaluate_top_n(
            train, scored, {"ridge": bsim.EASE(head=1000)}, max_users=500
        )
        print(f"NDCG when it learns from {label}: {table['ndcg'].iloc[-1]:.3f}")


with suppress(bsim.InputError):  # there are no times, or no likes to find
    with_and_without_the_future(
        run.ratings, *run.ratings.split_by_time(0.2, per_user=True)
    )

# %% [markdown]
# On the sample, the second figure is clearly higher, and no real system could reach it.
# That model knows what else each user was about to choose. The cure is to cut by time,
# as everything below does.
#
# ## What the steps gain

# %% [markdown]
# Each step can also hurt. So `bsim.Recommender` chooses $p$ and $h$ on the latest part
# of its own training data. It may also add some recent popularity to every score, which
# is what wins where little else can be learnt. The table has its lead over each row. An
# interval that holds 0 is a tie.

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
    gaps = lists.differences("Recommender")
    leads = gaps.rename(columns={"difference": "Recommender's lead"})
    show(leads[["other", "Recommender's lead", "low", "high", "verdict"]], 3)
    say(str(lists.unscored))

    users = counted(lists.by_user()["user"].nunique(), "user")
    simple = ndcg.filter(like="popular").idxmax()
    lead = gaps.set_index("other").loc[simple]
    how_sure = f"interval {lead['low']:z.3f} to {lead['high']:z.3f}: " * pd.notna(
        lead["low"]
    )
    finding(
        f"On what comes next in {run.name}, for "
        f"{users}, Recommender has an NDCG "
        f"of {ndcg['Recommender']:.3f}, and the best simple list, {simple}, has "
        f"{ndcg[simple]:.3f} ({how_sure}{lead['verdict']}). "
        f"The highest of all is {ndcg.idxmax()}, with {ndcg.max():.3f}."
    )
else:
    finding(f"{run.name} has no times at which lists could be tested.")


# %% [markdown]
# On the sample, few users span a cut, so the intervals are wide. Recommender ties with
# recently popular items, and with the ridge that ignores time. It takes a shop, where
# customers come back, to tell them apart: see Online Retail in [chapter
# 16](16_top_n.ipynb#Against-the-established-models).
#
# Mind the likes of new users. Someone who arrives after a cut has no history, so every
# model gives them its fallback, and for `Recommender` that is the recently popular
# items. `new_users=True` scores them too.
#
# ## What follows what
#
# A visitor who has just looked at a tent wants a sleeping bag now, whatever they bought
# last year. The ridge cannot learn that: it knows that two items share owners, but not
# which came first, or how long before. So we ask a sharper question. We hide each
# user's *last* item, and predict it from the ones before.
#
# **Step 4: count what follows.** Each time that a user has $j$ soon after $i$, we add
# to a table $C_{ij}$. The sooner, the more: $1 / \sqrt{\text{gap}}$, up to a gap of 20.
# An item's score is the sum of the rows of the user's items.
#
# **Step 5: let the history fade.** The item that came $t$ before the latest counts for
# $1 / (1 + t)$.
#
# **Step 6: divide by the counts.** A best seller follows everything, and so says
# nothing. We divide each row, and more gently each column, by a power of its item's
# count. Ten is added to the counts, as in [shrinkage](09_fair.ipynb#Shrinkage).
#
# **Step 7: look backwards too.** Two items that come together often come in either
# order, so we add half of the transposed table. That doubles the evidence for rare
# items.


# %%
class Follows:
    def __init__(self, decay=0.0, divide=False, backwards=0.0):
        self.decay, self.divide, self.backwards = decay, divide, backwards

    def fit(self, train):
        self.train = train
        order = np.lexsort((pd.factorize(train.timestamp, sort=True)[0], train.user))
        user, self.item = train.user[order], train.item[order]
        self.start = np.searchsorted(user, np.arange(len(train.users) + 1))

        C = sparse.csr_array((len(train.items),) * 2)
        for gap in range(1, 21):
            is_pair = user[gap:] == user[:-gap]
            where = self.item[:-gap][is_pair], self.item[gap:][is_pair]
            C += sparse.csr_array((np.full(is_pair.sum(), gap**-0.5), where), C.shape)
        C += self.backwards * C.T
        count = train.per_item + 10.0
        self.C = (
            (C * count[:, None] ** -0.5 * count**-0.15).tocsr() if self.divide else C
        )

    def recommend(self, user, n):
        (code,) = self.train.users.codes([user])
        history = self.item[self.start[code] : self.start[code + 1]]
        age = np.arange(len(history))[::-1]
        scores = (1.0 + age) ** -self.decay @ self.C[history]
        scores[history] = 0
        best = np.argsort(-scores.round(9), kind="stable")[:n]
        return self.train.items.given[best[scores[best] > 0]]


# %% [markdown]
# `Recommender` has this table as one more term of its score. It learns the term's
# weight and the fading on its own training data, so where order says nothing the weight
# stays 0. Given `history=`, it uses the weights that it learnt for the very next item.
# Each row of the table below is set against the row above it.


# %%
class AsSessions:
    def fit(self, train):
        self.model = bsim.Recommender(head=1000, seed=seed).fit(train)
        rows = train.to_frame().sort_values("timestamp", kind="stable")
        histories = rows.groupby("user", observed=True)["item"].agg(list).to_dict()
        some = {user: histories[user] for user in last_users}
        lists = self.model.recommend(history=some)
        self.lists = lists.groupby("user", observed=True)["item"].agg(list)

    def recommend(self, user, n):
        return self.lists.get(user, [])[:n]


ladder = {
    "Ridge, without order": bsim.EASE(head=1000),
    "4: what follows": Follows(),
    "5: a fading history": Follows(1),
    "6: divided by counts": Follows(1, True),
    "7: backwards too": Follows(1, True, 0.5),
    "Recommender": AsSessions(),
}
next_item = None
with suppress(bsim.InputError):  # there is no order, or no last item is liked
    before, last = run.ratings.split_by_time(last=1)
    last_users = pd.Series(last.to_frame()["user"].unique()).sample(
        frac=1, random_state=seed
    )[:1000]
    last = last.take(last.to_frame()["user"].isin(last_users))
    next_item = bsim.evaluate_top_n(before, last, ladder)

# %% jupyter={"source_hidden": true} tags=["hide-input"]
if next_item is None:
    say(f"{run.name} has no order in which a last item could be predicted.")
else:
    ndcg = next_item.set_index("measure")["ndcg"]
    rows = [{"step": "Ridge, without order", "NDCG": ndcg["Ridge, without order"]}]
    for earlier, step in pairwise(ladder):
        gain = next_item.differences(step).set_index("other").loc[earlier]
        rows.append(
            {
                "step": step,
                "NDCG": ndcg[step],
                "gain": gain["difference"],
                **gain[["low", "high"]],
            }
        )
    show(pd.DataFrame(rows), 3)

# %% [markdown]
# On the sample, the bare counts lose to the ridge, because a history of hundreds of
# films drowns the latest one. Fading and dividing each bring a real gain, and together
# they pass the ridge. Looking backwards gains nothing here, and Recommender ties with
# the hand-made model: with a few hundred users, the intervals cannot separate them. The
# large logs below can.
#
# ### Sessions, carts and repeats
#
# Two more terms are built in the same way. One counts what *shares a basket*, for a
# cart that has no order. The other counts how often and how lately a user *had an item
# before*, for `seen=True`. [The page on serving](../docs/serving.md) shows all three
# uses.
#
# [These results](../reports/results/next_items.csv) are stored from
# `benchmarks/next_items.py`, with default settings. The published rivals are neural
# networks: SASRec by [Kang and McAuley (2018)](../docs/references.bib#kang2018), BSARec
# by [Shin et al. (2024)](../docs/references.bib#shin2024), SR-GNN by
# [Wu et al. (2019)](../docs/references.bib#wu2019) and GCE-GNN by
# [Wang et al. (2020)](../docs/references.bib#wang2020).

# %% jupyter={"source_hidden": true} tags=["hide-input"]
stored = pd.read_csv(STORED_RESULTS / "next_items.csv")
stored["published"] = np.where(stored["source"] == "this benchmark", "", "yes")
show(stored.drop(columns="source"))


# %% [markdown]
# On Beauty's purchases and Diginetica's clicks, order is worth far more than the width
# of the intervals. Counting is level with SASRec and GCE-GNN, and clearly behind
# BSARec. On groceries, people mostly buy what they bought before, and Recommender adds
# only a little to that. For carts it beats the cosine of items over customers, and ties
# with the cosine over baskets. The terms were designed on earlier parts of these same
# logs, so none of this is a blind test.

# %% [markdown]
# ## Does the order of the measures survive?
#
# This part needs ratings. Each of three splits tests the same share of them, at
# $K = 50$ and without tuning. BS has the betas and the $c = 0.9$ that the paper gives
# for MovieLens 1M.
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
# The first table has each MAE, and the lines follow each measure's place in it. On the
# sample, every error grows as the split gets more honest, and the biases stay first. BS
# leads the measures under the first two splits, and is last under the third. That last
# order means little. Most ratings after the cut are by new users, so BS covers under a
# tenth of them. For the rest, all measures fall back on the same means.
#
# ## Exercises
#
# **1.** A user has the items of a series in order: first 0, then 1, then 2, and so on.
# Under step 4, with no other user, how much does the table hold from the first item to
# *all* the others? Does it go on growing with the series?


# %% tags=["exercise"]
def from_the_first(length):
    """Return the sum of the first item's row, for a history of this length."""


series_cases = [((2,), 1), ((3,), 1.707), ((21,), 7.595), ((1000,), 7.595)]
check(from_the_first, series_cases)

# %% [markdown]
# <details><summary>Solution</summary>
#
# It stops at a gap of 20. Without that window, one user with a history of a hundred
# thousand events would make five billion pairs, and swamp everyone else. With it, the
# work follows the number of events.
#
# ```python
# def from_the_first(length):
#     return sum(gap**-0.5 for gap in range(1, min(length, 21)))
#
# check(from_the_first, series_cases)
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
