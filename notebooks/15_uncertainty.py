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
# # 15. Beyond the paper: how sure is a prediction?
#
# A predicted 4.0 for a steady user and a well-known film is worth more than a 4.0 for a stranger. The `Blend` of
# [chapter 14](14_blend.ipynb) can say so, with an interval that should hold the rating a stated share of the time.

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
measures = []  # more measures: names, objects or "file.py:name"
scheduler = None  # the address of a Dask scheduler
workspace = None  # a folder for the result tables

# %% tags=["definitions"]
import pandas as pd
import seaborn as sns

import bsim
from bsim.notebook import Run, finding, finish, panels, show

# %% [markdown]
# ## From held-out errors to an interval
#
# Blend already has errors $e$ on the ratings that it held out. A linear regression predicts their size, $\hat\sigma$,
# from how erratic and how little known the user and the item are, and from the prediction $p$ itself. Let $q_x$ be
# the value that a share $x$ of all $e / \hat\sigma$ lie below. The 80% interval is
#
# $$
# [\, p + q_{0.1} \hat\sigma, \; p + q_{0.9} \hat\sigma \,]
# $$
#
# clipped to the scale. No bell curve is assumed, so it can reach further down than up.
#
# ## Is the promise kept?
#
# We check on the first fold's test ratings, which the model has never seen. An interval is **calibrated** if it holds
# the rating as often as it promises. One width for everyone could do that on average, so we also check the
# predictions that the model is most and least sure of.

# %% tags=["definitions"]
LEVELS = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95]


def calibrate(run):
    train, test = run.first_fold()
    model = bsim.Blend(seed=run.seed).fit(train)
    ranges = model.predict_interval(test.users.given[test.user], test.items.given[test.item], LEVELS)
    low, high = (ranges[end].to_numpy().reshape(len(LEVELS), -1) for end in ("low", "high"))
    held, width = (low <= test.rating) & (test.rating <= high), high - low

    place = pd.Series(width[LEVELS.index(0.8)]).rank(method="first", pct=True).to_numpy()
    groups = {"all": place > 0, "narrowest third": place <= 1 / 3, "widest third": place > 2 / 3}
    groups["cold users"] = train.per_user[test.user] < 5
    rows = [
        (name, level, held[at, some].mean(), width[at, some].mean(), some.sum())
        for name, some in groups.items()
        for at, level in enumerate(LEVELS)
        if some.any()
    ]
    return {"calibration": pd.DataFrame(rows, columns=["ratings", "promised", "held", "width", "n"])}


# %%
run = Run(dataset, reading, folds, seed, measures, scheduler, workspace)
run.save(tables := calibrate(run))
calibration = tables["calibration"]

left, right = panels(1, 2, height=3.2)
left.plot([0, 1], [0, 1], color="#999999", ls=":")
sns.lineplot(calibration, x="promised", y="held", hue="ratings", style="ratings", markers=True, ax=left)
sns.lineplot(calibration, x="promised", y="width", hue="ratings", style="ratings", markers=True, legend=False, ax=right)
finish()
show(calibration[calibration["promised"].isin([0.5, 0.8, 0.95])], 3)

# %%
overall = calibration[calibration["ratings"] == "all"].set_index("promised")
widths = calibration.loc[calibration["promised"] == 0.8, "width"]
finding(
    f"On {run.name} the 80% intervals hold {overall['held'][0.8]:.1%} of held-out ratings, and no level is off by more "
    f"than {100 * (overall['held'] - overall.index).abs().max():.1f} points. Their mean width runs from "
    f"{widths.min():.2f} to {widths.max():.2f} between the groups."
)

# %% [markdown]
# The promise is an average over ratings like the training ones. It is not one for each user, nor for a later time.
#
# ## Exercises
#
# **1.** How wide is the 80% interval for a user whom the model has never met, beside that of the most active user?
#
# <details><summary>Solution</summary>
#
# ```python
# model, item = bsim.Blend().fit(run.ratings), run.ratings.items.given[run.ratings.per_item.argmax()]
# both = model.predict_interval(["a stranger", run.ratings.users.given[run.ratings.per_user.argmax()]], item)
# show(both.assign(width=both["high"] - both["low"]), 2)
# ```
#
# </details>
