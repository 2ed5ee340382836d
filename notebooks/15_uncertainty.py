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
# # 15. How sure is a prediction?
#
# Can a recommender say how far to trust a predicted rating? Yes, on average. Its errors
# on held-out ratings give an interval that holds the true rating about as often as it
# promises, and that is narrower where more is known.
#
# A predicted 4.0 for a steady user and a well-known film is worth more than a 4.0 for a
# stranger. We build such an interval in two steps, and then test the one in `Blend`.

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
workspace = None  # a folder for the result tables

# %% tags=["definitions"]
import numpy as np
import pandas as pd

import bsim
from bsim.notebook import Run, check, finding, finish, line, panels, show

# %% [markdown]
# ## Step 1: one width for everyone
#
# The method is **split conformal prediction**, by
# [Papadopoulos et al. (2002)](../docs/references.bib#papadopoulos2002) and
# [Lei et al. (2018)](../docs/references.bib#lei2018). Its reason needs no model of the
# errors. Say that we hold out nine ratings, and sort a model's errors on them. They cut
# the line into ten stretches. A new rating is just one more of the same kind, so its
# error is as likely to fall into any one stretch as into another. Eight of the ten lie
# between the lowest error and the highest, so that range is an 80% interval.
#
# With thousands of held-out errors, the same argument gives their 10% and 90%
# quantiles. They must be errors on ratings that the model has not seen, or they would
# not be of the same kind as new ones. A small blend will do as the model: the mean of
# two predictors, one with similar users and one with similar items.

# %%
run = Run(dataset, reading, folds, seed, workspace=workspace)
train, test = run.first_fold()
rest, held = train.split(seed=seed)
sides = [
    bsim.KNN("pearson_baseline", 50, by, "residual", damping=0.2).fit(rest)
    for by in ("user", "item")
]


def small_blend(ratings):
    return np.mean([side.predict(ratings.to_frame()) for side in sides], axis=0)


errors = held.rating - small_blend(held)
below, above = np.quantile(errors, [0.1, 0.9])
print(f"Four in five errors lie between {below:.2f} and {above:.2f}.")

# %% [markdown]
# So an 80% interval runs from the prediction plus the first number to the prediction
# plus the second. No bell curve is assumed, and it may reach further down than up.
#
# ## Step 2: wider for the erratic
#
# Some users are harder to predict than others. We guess an error's size $\hat\sigma$
# from how much the user's ratings vary, [shrunk](09_fair.ipynb#Shrinkage) towards the
# usual as if five more were average. Then we take the quantiles $q$ of the errors
# *divided by* their guessed sizes. The argument above holds for these scaled errors
# too, even if the guess is poor.
#
# $$
# [\, p + q_{0.1} \hat\sigma, \; p + q_{0.9} \hat\sigma \,]
# $$

# %%
by_user = pd.Series(rest.rating).groupby(rest.user)
miss = abs(rest.rating - by_user.transform("mean"))
total = np.bincount(rest.user, miss, len(rest.users))
size = (total + 5 * miss.mean() + 1e-9) / (rest.per_user + 5)

low, high = np.quantile(errors / size[held.user], [0.1, 0.9])

# %% [markdown]
# Is the promise kept? We check on the test ratings, which neither step has seen. One
# width for everyone can be right on average, and still be wrong for most people.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
new_errors = test.rating - small_blend(test)
guessed = size[test.user]
is_held = {
    "one width": (below <= new_errors) & (new_errors <= above),
    "scaled": (low * guessed <= new_errors) & (new_errors <= high * guessed),
}
is_steady = guessed <= np.median(guessed)
group = np.where(is_steady, "steady users", "erratic users")
shares = pd.DataFrame(is_held).groupby(group).mean()
show(shares.rename_axis("share held by the 80% interval"), 3, index=True)

# %% [markdown]
# On the sample, one width promises too little to steady users and too much to erratic
# ones. Scaling brings both near 80%.
#
# ## The interval of Blend
#
# `Blend` does the same with more clues to the size, which a linear regression weighs:
#
# - how erratic the user and the item are, and how little is known of each;
# - where on the scale the prediction lies;
# - the doubt that [Factors](20_factors.ipynb) has about it.
#
# An interval is **calibrated** if it holds the rating as often as it promises. We check
# ten levels, and also the predictions that the model is most and least sure of.

# %% tags=["definitions"]
LEVELS = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95]


def calibrate(run):
    train, test = run.first_fold()
    pairs = test.to_frame()
    model = bsim.Blend(seed=run.seed).fit(train)
    ranges = model.predict_interval(pairs["user"], pairs["item"], LEVELS)
    truth = np.tile(test.rating, len(LEVELS))
    ranges["held"] = (ranges["low"] <= truth) & (truth <= ranges["high"])
    ranges["width"] = ranges["high"] - ranges["low"]

    place = ranges.query("level == 0.8")["width"].rank(pct=True).to_numpy()
    groups = {
        "all": place > 0,
        "narrowest third": place <= 1 / 3,
        "widest third": place > 2 / 3,
    }
    groups["cold users"] = train.per_user[test.user] < 5
    how = {"held": ("held", "mean"), "width": ("width", "mean"), "n": ("held", "size")}
    tables = {
        name: ranges[np.tile(is_in, len(LEVELS))].groupby("level").agg(**how)
        for name, is_in in groups.items()
    }
    return pd.concat(tables, names=["ratings", "promised"]).reset_index()


# %%
calibration = calibrate(run)
run.save({"calibration": calibration})

# %% jupyter={"source_hidden": true} tags=["hide-input"]
axes = panels(1, 2)
axes[0].plot([0, 1], [0, 1], color="#999999", lw=1)
for name, rows in calibration.set_index("promised").groupby("ratings", sort=False):
    line(axes[0], rows["held"], name)
    line(axes[1], rows["width"], name)
axes[0].set(title="share held", xlabel="share promised")
axes[1].set(title="mean width", xlabel="share promised")
finish(axes)

at_80 = calibration[calibration["promised"] == 0.8].set_index("ratings")
show(at_80, 3, index=True)
finding(
    f"On {run.name}, Blend's 80% intervals hold {at_80['held']['all']:.1%} of the "
    "test ratings. Between the groups, their mean width runs from "
    f"{at_80['width'].min():.2f} to {at_80['width'].max():.2f}."
)


# %% [markdown]
# ## Exercises
#
# **1.** You have only a few held-out errors, and you take the range from the lowest to
# the highest as your interval. How often will it hold a new error? With four errors it
# is not 100%. Write the rule, by step 1's argument.


# %% tags=["exercise"]
def share_held(count):
    """Return the chance that a new error lies within the range of this many."""


held_cases = [((9,), 0.8), ((4,), 0.6), ((1,), 0), ((199,), 0.99)]
check(share_held, held_cases)

# %% [markdown]
# <details><summary>Solution</summary>
#
# The $n$ errors make $n + 1$ equally likely stretches, and the two at the ends lie
# outside. So even the whole range of 19 errors is only a 90% interval. That is why
# honest intervals need many held-out ratings.
#
# ```python
# def share_held(count):
#     return (count - 1) / (count + 1)
#
# check(share_held, held_cases)
# ```
#
# </details>
#
# **2.** Take the quantiles from the errors on `rest`, which the small blend was fitted
# to. Predict whether that 80% interval holds more or less than 80% of `new_errors`.
#
# <details><summary>Solution</summary>
#
# Less. A model's errors on its own training ratings are smaller than those on new ones,
# so the interval is too narrow.
#
# ```python
# start, end = np.quantile(rest.rating - small_blend(rest), [0.1, 0.9])
# print(np.mean((start <= new_errors) & (new_errors <= end)))
# ```
#
# </details>
