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
# manual](../docs/reading.md) has the formats and the options. Check in the first rows
# that each column got the right role.
#
# In a report, the users of your file appear under neutral labels, so that you can pass
# it on.

# %%
from contextlib import suppress

import numpy as np
import pandas as pd

import bsim
from bsim.notebook import (
    Run,
    bars,
    check,
    counted,
    finding,
    finish,
    listed,
    panels,
    say,
    show,
)

# In your own code, this is bsim.read_ratings or bsim.read_events.
run = Run(dataset, reading, events=True)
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
# 16](16_top_n.ipynb#The-test) explains the score, NDCG. Longer bars are better, and the
# red one is the simplest model that nothing clearly beats.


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
# items. What they have already is left out. The column `source` names the largest part
# of each score.

# %%
model = contest.model(contest.choice) if contest else bsim.Popular()
model.fit(data)


def without_clutter(lists):
    """Drop the predicted rating, which is the biases' and not this model's."""
    return lists.drop(columns=["prediction", "neighbours"], errors="ignore")


by_size = data.per_user.argsort(kind="stable")
user = data.users.given[by_size[len(by_size) // 2]]
top = model.recommend(user, n=5)
show(without_clutter(top), 3)

# %% [markdown]
# `why` takes a score apart, and its terms add up to the score. These are the largest.
# If the winner was a list of popular items, there is only that one reason, and the
# score is a count of users.

# %%
item = top["item"].iloc[0] if len(top) else frame["item"].iloc[0]
show(model.why(user, item).head(6), 3)

# %% [markdown]
# ### A list that is all their own
#
# A model that was tested on the future often leans on what is popular of late, because
# that is what people go on to choose. With `recent=False` the times are ignored, and
# only the user's own items drive the list. `why` then names them.

# %%
personal = model
if isinstance(model, bsim.Recommender) and not model.recent:
    say("The model that was chosen here is of that kind already.")
else:
    personal = bsim.Recommender(head=1000, recent=False).fit(data)
    own_list = personal.recommend(user, n=5)
    show(without_clutter(own_list), 3)
    for first in own_list["item"].head(1):
        show(personal.why(user, first).head(3), 3)

# %% [markdown]
# ### A new user
#
# Pass `{item: rating}` in place of an id, and nothing is refitted. Titles work too.
# This newcomer has our user's first ten items.

# %%
own = frame[frame["user"] == user].head(10)
profile = dict(zip(own["item"], own.iloc[:, 2], strict=True))
show(without_clutter(model.recommend(profile, n=5)), 3)

# %% [markdown]
# ## What rating they would give
#
# That is another question, and it needs ratings. Here is a quick contest on one fold,
# with three measures. [Chapter 9](09_fair.ipynb) runs the full one, with `Blend` too.
# The table takes the winner's prediction for our user's first suggestion apart: `size`
# counts the terms of each kind.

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
# 2](02_derivation.ipynb). This is the tuned BS. Look at `overlap`: the nearest often
# share only a few items, which is the weakness that chapter 8 explains.

# %%
if run.has_ratings:
    with_bs = quick.model("BS").fit(data)
    nearest = with_bs.neighbours(user, 5)
    show(nearest, 3)
    for neighbour in nearest["neighbour"].head(1):
        trace = with_bs.trace(user, neighbour)
        show(trace.evidence.head(5), 2)
        show(trace.steps.to_frame().T)
        say(f"BS has {trace.note}")

# %% [markdown]
# ## In plain words
#
# The rest of this chapter says the same for someone who writes no code. It is the first
# page of a report on your own file.

# %% [markdown] tags=["first-page"]
# ### What was read

# %% jupyter={"source_hidden": true} tags=["hide-input", "first-page"]
sizes = data.per_user[data.per_user > 0]
sentences = [
    f"The data has {counted(data.n_users, 'user')}",
    f"and {counted(data.n_items, 'item')}.",
    f"The typical user has {counted(int(np.median(sizes)), 'item')}.",
]
if run.has_ratings:
    sentences.append(
        f"There are {len(data):,} ratings, from {data.scale.low:g} to "
        f"{data.scale.high:g}, and their average is {data.rating.mean():.2f}."
    )
else:
    sentences.append("It says who chose what, and has no ratings.")
say(" ".join(sentences))

left_out = [note for note in data.notes if "left out" in note]
others = [note for note in data.notes if not note.startswith(("Read as", "Scale,"))]
say(" ".join(note for note in others if note not in left_out))
say(" ".join(left_out) or "No row was left out.")

# %% jupyter={"source_hidden": true} tags=["hide-input", "first-page"]
GREY = "#4f6272"
axes = panels(1, 2, height=2.3)
labels = ["1", "2–4", "5–19", "20–99", "100+"]
groups = pd.cut(sizes, [0, 1, 4, 19, 99, np.inf], labels=labels)
axes[0].bar(labels, groups.value_counts(), color=GREY)
axes[0].set(xlabel="items that a user has", ylabel="users")
axes[0].tick_params("x", labelsize=8)
axes[0].locator_params("y", integer=True)
if run.has_ratings:
    axes[1].bar(data.scale.values, data.per_level, 0.8 * data.scale.step, color=GREY)
    axes[1].set(xlabel="rating", ylabel="how often")
    second = "how often each rating was given"
else:
    axes[1].plot(
        np.arange(len(data.items)) + 1, np.sort(data.per_item)[::-1], color=GREY
    )
    axes[1].set(xlabel="items, most popular first", ylabel="users", ylim=(0, None))
    second = "how many users each item has"
finish()

say(f"The first chart shows how much is known of each user, and the second {second}.")
if (sizes < 5).any():
    say(
        f"For {counted((sizes < 5).sum(), 'user')} there are fewer than five items, "
        "which says little about their taste."
    )

# %% [markdown] tags=["first-page"]
# ### How well it can be predicted

# %% jupyter={"source_hidden": true} tags=["hide-input", "first-page"]
SIMPLE = {
    "Most popular": "the most popular items",
    "Recently popular": "the items that are popular of late",
}
is_personal = bool(contest) and contest.choice not in SIMPLE
if contest:
    scored = contest.table().set_index("measure")
    in_order = [contest.choice, *scored.index]
    simple = next(label for label in in_order if label in SIMPLE)
    best_model = next(label for label in in_order if label not in SIMPLE)
    hits = 100 * scored["hit_rate"]
    tested = int(scored["users"].iloc[0])
    verb = "liked" if run.has_ratings else "chose"
    say(
        f"We hid {hidden} of the data, and made a list of up to ten items for each of "
        f"{counted(tested, 'user')}. A list counts as a success if it holds a new "
        f"item that the user {verb} in the hidden part."
    )
    names = {best_model: "Personal lists", simple: "Popular items"}
    bars(hits[list(names)].rename(names), "% of the lists that succeed", 0)
    verdict = "not clearly better, so the simple rule is the one to use"
    say(
        f"Personal lists succeed for {hits[best_model]:.0f}% of the users. The simple "
        f"rule, showing everyone {SIMPLE[simple]}, succeeds for {hits[simple]:.0f}%. "
        "Counting every hit and its place on the list, personal lists are "
        f"{'better by more than luck' if is_personal else verdict}."
    )
    if tested < 50:
        say("With so few users, these figures are rough.")
else:
    say("No user has enough items for a list to be tested.")

# %% jupyter={"source_hidden": true} tags=["hide-input", "first-page"]
if run.has_ratings:
    errors = quick.table().set_index("measure")["mae"]
    outcome = f"The model that a quick test chose misses by {errors[quick.choice]:.2f}."
    if quick.choice == "Global mean":
        outcome = "Nothing that we tried in a quick test is clearly better."
    say(
        "As for the ratings themselves, always guessing their average misses a hidden "
        f"one by {errors['Global mean']:.2f} on average. {outcome}"
    )


# %% [markdown] tags=["first-page"]
# ### Some example lists


# %% jupyter={"source_hidden": true} tags=["hide-input", "first-page"]
def name_of(row, column):
    return row["title"] if pd.notna(row.get("title")) else row[column]


def reason(user, item):
    """Put the largest terms of a score into words."""
    terms = model.why(user, item).query("contribution > 0")
    users = counted(data.per_item[data.items.codes([item])[0]], "user")
    if terms.empty or terms["term"].iloc[0] == "popular":
        return f"It is popular: {users} in all."
    if terms["term"].iloc[0] == "similar user":
        return "People with much the same items have it."
    own = terms.dropna(subset="neighbour") if "neighbour" in terms else terms[:0]
    own = own[own["term"] != "similar user"].drop_duplicates("neighbour").head(2)
    names = [f"“{name_of(row, 'neighbour')}”" for _, row in own.iterrows()]
    reasons = ["It is popular of late."] * (terms["term"].iloc[0] == "popular of late")
    if names:
        reasons.append(f"It goes with {listed(names)}, which they have.")
    return " ".join(reasons)


examples = data.users.given[
    by_size[[len(by_size) // 4, len(by_size) // 2, -1]]
].unique()
rows = [
    {
        "user": row["user"],
        "suggestion": name_of(row, "item"),
        "why": reason(row["user"], row["item"]),
    }
    for _, row in model.recommend(examples.tolist(), n=3).iterrows()
]
if rows:
    say(
        "These are the first suggestions for a few users, from one with little data to "
        "the most active. "
        + (
            ""
            if is_personal
            else "Everyone gets the same list, less what they have already."
        )
    )
    show(pd.DataFrame(rows), cards=True)
    if str(rows[0]["user"]).startswith("Person "):
        say("The users have made-up labels here, so that you can pass this report on.")
else:
    say("The users that we looked at have every item already.")

# %% [markdown] tags=["first-page"]
# ### What to do next

# %% jupyter={"source_hidden": true} tags=["hide-input", "first-page"]
say("First check the counts above against what you expected, and read the examples.")
if not is_personal:
    say(
        "For now, show everyone the popular items. Run this report again when there "
        "are more users, or more items for each."
    )
if getattr(model, "measure", None) is None:  # a command can build this model
    options = " --measure popular" * isinstance(model, bsim.Popular)
    options += " --ignore-times" * (not model.recent and data.timestamp is not None)
    say(
        "For a spreadsheet with ten suggestions for every user, run this with your "
        "file in place of FILE, and with any options for reading it that you gave the "
        "report:",
        f"bsim recommend FILE{options} --csv lists.csv",
    )
    if not run.has_ratings:
        say("Those lists hold only new items. For things to buy again too, add --seen.")
else:
    say(
        "To get every user's list, pass the model's code on to someone who runs Python."
    )
say(
    "A test on past data cannot show what people do once they see suggestions. So try "
    "the lists on some of your users before you rely on them."
)


# %% [markdown]
# ## Exercises
#
# **1.** Lists can be accurate and still nearly alike for everyone. One sign of that is
# how many different items they hold, as a share of all their places. Predict that share
# for a list of popular items, and then write it.


# %% tags=["exercise"]
def variety(lists):
    """Return the number of different items over the number of rows."""


same = pd.DataFrame({"user": [1, 1, 2, 2, 3, 3], "item": list("ababab")})
variety_cases = [((same,), 0.333), ((same.assign(item=list("abcdea")),), 0.833)]
check(variety, variety_cases)

# %% [markdown]
# <details><summary>Solution</summary>
#
# For one list that everyone gets, it is about one over the number of users. It is a
# little more, because what a user has already is left out. A personal model should be
# well above that.
#
# ```python
# def variety(lists):
#     return lists["item"].nunique() / len(lists)
#
# check(variety, variety_cases)
# print(variety(bsim.Popular().fit(data).recommend()), variety(personal.recommend()))
# ```
#
# </details>
#
# **2.** Recommend again, but pass `exclude=[item]`. Predict what happens to the other
# scores.
#
# <details><summary>Solution</summary>
#
# They stay, and each item moves up a place. A score depends only on the user and the
# item, so a filter never changes one.
#
# ```python
# show(model.recommend(user, n=4, exclude=[item]), 3)
# ```
#
# </details>
