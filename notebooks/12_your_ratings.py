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
# # 12. Your own data
#
# How do you get from a file to recommendations that explain themselves? Read it, let a
# comparison on your own data pick the model, and fit that. It takes three calls.
#
# Set `dataset` to your file, or run `bsim report mine.csv`. It may hold ratings, or
# events such as clicks and purchases. In JupyterLab, a relative path starts from the
# folder of this notebook.

# %% tags=["parameters", "takes-events"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}

# %% [markdown]
# ## Read
#
# A file needs a user and an item in each row. A rating, a time and a title are
# optional. `notes` says what was assumed, merged or left out, and [the
# manual](../docs/reading.md) has the formats and the options.
#
# In a report, the users of your file appear under neutral labels, so that you can pass
# it on.

# %%
from contextlib import suppress

import pandas as pd

import bsim
from bsim.notebook import Run, bars, check, finding, say, show

run = Run(
    dataset, reading, events=True
)  # in your own code: bsim.read_ratings or read_events
data = run.ratings
frame = data.to_frame()
show(pd.DataFrame({"notes": data.notes}))
show(frame.head(3), 1)

# %% [markdown]
# ## Choose a model for lists
#
# We hide a part of the data, and see whose lists would have found it. If there are
# times we hide the latest tenth, since a list is for what comes next. But only users
# who were there before the cut can be scored, and a handful cannot tell two models
# apart. With fewer than 50 of them, we hide a random fifth.
#
# The bar to clear is one list of popular items for everyone. [Chapter
# 16](16_top_n.ipynb#The-test) explains the score, NDCG.


# %%
def users_to_score(train, test):
    return len(set(test.user[test.liked & (train.per_user[test.user] > 0)]))


train, test = run.first_fold()
hidden = "a random fifth"
with suppress(bsim.InputError):  # there are no times, or they are all alike
    before, after = data.split_by_time(0.1)
    if users_to_score(before, after) >= 50:
        train, test = before, after
        hidden = "the latest tenth"

contest = None
if users_to_score(train, test):
    contest = bsim.compare_top_n(train, test=test, max_users=2000)

# %% jupyter={"source_hidden": true} tags=["hide-input"]
if contest:
    scores = contest.table().set_index("measure")["ndcg"]
    bars(scores, "NDCG of the top ten", mark=contest.choice)
    say(f"The test set is {hidden}. {contest.lists.unscored}")
    finding(contest.advice(), run.code(contest.code(contest.choice)), headline=True)
else:
    finding(f"No user of {run.name} has enough items for lists to be tested.")

# %% [markdown]
# ## What to show a user
#
# We fit the chosen model to all the data, and follow a user with a typical number of
# items. What they have already is left out. Where there are times, `Recommender` now
# uses them, so the list leans towards what is popular of late.

# %%
model = contest.model(contest.choice) if contest else bsim.Popular()
model.fit(data)

by_size = data.per_user.argsort(kind="stable")
user = data.users.given[by_size[len(by_size) // 2]]
top = model.recommend(user, n=5)
show(top, 3)

# %% [markdown]
# `why` takes a score apart, and its terms add up to the score. These are the largest.
# If the winner was a list of popular items, there is only that one reason.

# %%
item = top["item"].iloc[0] if len(top) else frame["item"].iloc[0]
show(model.why(user, item).head(6), 3)

# %% [markdown]
# ### A new user
#
# Pass `{item: rating}` in place of an id, and nothing is refitted. Titles work too.
# This newcomer has our user's first ten items.

# %%
own = frame[frame["user"] == user].head(10)
profile = dict(zip(own["item"], own.iloc[:, 2], strict=True))
show(model.recommend(profile, n=5), 3)

# %% [markdown]
# ## What rating they would give
#
# That is another question, and it needs ratings. Here is a quick contest on one fold,
# with three measures. [Chapter 9](09_fair.ipynb) runs the full one, with `Blend` too.

# %%
if run.has_ratings:
    train, test = run.first_fold()
    rivals = ["BS", "Baseline PCC", "Posterior"]
    quick = bsim.compare(train, test=test, rivals=rivals, blend=False)
    say(quick.advice())
    predictor = quick.model(quick.choice).fit(data)
    terms = predictor.explain(user, item)
    show(
        terms.groupby("term", sort=False)["contribution"].agg(["size", "sum"]),
        3,
        index=True,
    )
    say(f"The terms add up to the prediction, {predictor.predict(user, item)[0]:.3f}.")

# %% [markdown]
# ### Why that neighbour?
#
# A model with neighbours can go further. `neighbours` lists the most similar users, and
# `trace` opens any of them down to the co-rated items, in the steps of [chapter
# 2](02_derivation.ipynb). This is the tuned BS.

# %%
if run.has_ratings:
    with_bs = quick.model("BS").fit(data)
    nearest = with_bs.neighbours(user, 5)
    show(nearest, 3)
    for neighbour in nearest["neighbour"].head(1):
        trace = with_bs.trace(user, neighbour)
        show(trace.evidence.head(5), 2)
        show(trace.steps.to_frame().T)

# %% [markdown]
# ## Next
#
# `recommend()` without a user gives a list for everyone. [The manual](../docs/using.md)
# has the rest, and [its page on serving](../docs/serving.md) shows a nightly job and a
# web process.
#
# ## Exercises
#
# **1.** Write a function that returns how many of the items on a list came from the
# fallback. A list's column `source` says "popular" for those.


# %% tags=["exercise"]
def from_the_fallback(table):
    """Return the number of rows whose source is "popular"."""


sources = pd.DataFrame({"source": ["own ratings", "popular", "popular"]})
fallback_cases = [((sources,), 2), ((sources.head(1),), 0)]
check(from_the_fallback, fallback_cases)

# %% [markdown]
# <details><summary>Solution</summary>
#
# Someone of whom nothing is known gets only such items. It is worth watching this count
# in production.
#
# ```python
# def from_the_fallback(table):
#     return (table["source"] == "popular").sum()
#
# check(from_the_fallback, fallback_cases)
# print(from_the_fallback(model.recommend({}, n=3)))
# ```
#
# </details>
#
# **2.** Recommend again, but pass `exclude=[item]`. What happens to the other scores?
#
# <details><summary>Solution</summary>
#
# They stay, and each item moves up a place. Filters never change a score.
#
# ```python
# show(model.recommend(user, n=4, exclude=[item]), 3)
# ```
#
# </details>
