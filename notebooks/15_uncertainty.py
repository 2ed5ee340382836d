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
# A predicted 4.0 for a steady user and a well-known film is worth more than a 4.0 for a stranger. `Blend` can
# say so, with an interval that should hold the rating a stated share of the time.

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
measures = []  # your own, as "file.py:name"
scheduler = None  # the address of a Dask scheduler
workspace = None  # a folder that keeps finished parts

# %% [markdown]
# ## From held-out errors to an interval
#
# Blend already has errors $e$ on the ratings that it held out. A linear regression predicts their size,
# $\hat\sigma$, from how erratic and how little known the user and the item are, and from the prediction $p$
# itself. Let $q$ be the quantiles of $e / \hat\sigma$. The 80% interval is
#
# $$
# [\, p + q_{0.1} \hat\sigma, \; p + q_{0.9} \hat\sigma \,]
# $$
#
# clipped to the scale. No bell curve is assumed, so it can reach further down than up.
#
# ```python
# bsim.Blend().fit(ratings).predict_interval(users, items, level=0.8)
# ```
#
# ## Is the promise kept?
#
# We check on the first fold's test ratings, which the model has never seen. A calibrated interval follows the
# dotted line. One width for everyone could do that on average, so we also check the predictions that the
# model is most and least sure of.

# %%
from bsim.report import figures
from bsim.report.display import finding, show
from bsim.study import Study

study = Study(dataset, reading, folds, seed, measures, scheduler, workspace)
calibration = study["calibration"]
figures.calibration(calibration)
show(calibration[calibration["promised"].isin([0.5, 0.8, 0.95])], 3)

# %%
overall = calibration[calibration["ratings"] == "all"].set_index("promised")
widths = calibration.loc[calibration["promised"] == 0.8, "width"]
finding(
    f"The 80% intervals hold {overall['held'][0.8]:.1%} of held-out ratings, and no level is off by more than "
    f"{100 * (overall['held'] - overall.index).abs().max():.1f} points. Their mean width runs from {widths.min():.2f} to "
    f"{widths.max():.2f} between the groups."
)

# %% [markdown]
# The promise is an average over ratings like the training ones. It is not one for each user, nor for a later
# time.
