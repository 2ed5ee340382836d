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
# # 9. A fair comparison
#
# Which predictor of ratings should you use on this data? To find out, every method has
# to sit the same exam, get the same tuning, and win by more than luck. Under those
# rules BS is a good measure, but seldom the best, and how the neighbours are used
# matters as much as how they are found.
#
# [Chapter 6](06_evaluation.ipynb) cannot answer the question, for four reasons. This
# chapter mends each.
#
# | In the paper's protocol | Here |
# |---|---|
# | Each measure is scored on the ratings that it covers | All are scored on the same ratings |
# | Seven rivals | Also rivals that it leaves out, and predictors without neighbours |
# | Settings are chosen on the test ratings | They are chosen inside the training ratings |
# | A t-test across K | A bootstrap over users |

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
measures = []  # more measures: names, objects or "file.py:name"
scheduler = None  # the address of a Dask scheduler
workspace = None  # a folder for the result tables
repeats = 1  # cross-validations, each with its own seed

# %% tags=["definitions"]
import numpy as np
import pandas as pd

import bsim
from bsim.notebook import (
    Run,
    Verdict,
    across_k,
    bars,
    check,
    finding,
    forest,
    say,
    show,
    thinned,
    turned_round,
)

# %%
run = Run(dataset, reading, folds, seed, measures, scheduler, workspace)
train, test = run.first_fold()

# %% [markdown]
# ## A rival without neighbours
#
# Some users are kind, and some items are good. The **bias model** knows nothing else:
#
# $$
# b_{u,i} = \mu + b_u + b_i
# $$
#
# A bias is the mean of what the other terms leave over. We divide by the count plus a
# **penalty**, so that one rating cannot make a large bias. Users and items take turns
# until the values settle.


# %%
def fit_biases(train, user_penalty=3, item_penalty=8):
    mean = train.rating.mean()
    user, item, centred = train.user, train.item, train.rating - mean
    of_user = np.zeros(len(train.users))
    for _ in range(15):
        left_over = np.bincount(item, centred - of_user[user], len(train.items))
        of_item = left_over / (train.per_item + item_penalty)
        left_over = np.bincount(user, centred - of_item[item], len(train.users))
        of_user = left_over / (train.per_user + user_penalty)
    return mean, of_user, of_item


mean, of_user, of_item = fit_biases(train)
by_biases = mean + of_user[test.user] + of_item[test.item]
miss_of_biases = abs(by_biases.clip(train.scale.low, train.scale.high) - test.rating)
package = bsim.evaluate(train, "biases", test=test).table()["mae"][0]
print(f"MAE by hand {miss_of_biases.mean():.4f}, by the package {package:.4f}")

# %% [markdown]
# A similarity measure that cannot beat this has found nothing about taste.
#
# ## Which differences are real?
#
# Suppose that BS has a slightly lower error than the biases. Would it still, with other
# users? The **bootstrap** finds out with the users that we have. It draws as many users
# as there are, with replacement, and computes the gap again. After a thousand such
# draws, the middle 95% of the gaps is the **interval**.
#
# We draw users, and not single ratings, because one user's ratings rise and fall
# together.


# %%
def bootstrap(gaps, user, draws=1000):
    """Return the 95% interval of the mean gap, with a gap for each rating."""
    by_user = pd.Series(gaps).groupby(user)
    total, count = by_user.sum().to_numpy(), by_user.size().to_numpy()
    rng = np.random.default_rng(0)
    drawn = (rng.integers(len(total), size=len(total)) for _ in range(draws))
    means = [total[users].sum() / count[users].sum() for users in drawn]
    return np.quantile(means, [0.025, 0.975])


pairs = test.to_frame()
miss_of_bs = abs(bsim.KNN("bs", 50).fit(train).predict(pairs) - test.rating)
low, high = bootstrap(miss_of_bs - miss_of_biases, test.user)
print(f"Untuned BS minus the biases: from {low:.4f} to {high:.4f}")

# %% [markdown]
# If that interval leaves out 0, the gap is **significant**. But among twenty such
# tests, one is likely to pass by luck. **Holm's correction** guards against that. Of
# $m$ p-values it multiplies the smallest by $m$, the next by $m - 1$, and so on, and
# each must still be below 0.05.
#
# ## The contest
#
# `bsim.compare` does all this for every method. Each fold holds out a fifth of its own
# training ratings. There it picks each measure's settings, and then $K$, from 5 to no
# limit at all. Only then does it look at the test ratings.
#
# We let every measure find similar *users*, as in the paper, and also similar *items*.
# We add the variants of chapters [7](07_evidence.ipynb) and [8](08_corrections.ipynb),
# each as one change to the BS that a fold chose.

# %% tags=["definitions"]
VARIANTS = {
    "Consistency": {"beta1": 1.0, "beta2": 0.0},
    "Singularity": {"beta1": 0.0, "beta2": 1.0},
    "Semantics": {"beta1": 0.0, "beta2": 0.0},
    "No chance correlation": {"chance": False},
    "No system bias": {"delta": 0.0},
    "With system bias": {"delta": 0.04},
    "Uniform prior": {"prior": "uniform"},
    "Item singularity": {"singularity": "item"},
}


def compare_fairly(run, repeats=1):
    options = {"by": "both", "variants": VARIANTS, "repeats": repeats}
    return bsim.compare(run.ratings, run.own, **options, **run.options)


def as_tables(comparison, names=("fair", "choices", "differences")):
    tables = comparison.scores, comparison.choices, comparison.differences
    return dict(zip(names, tables, strict=True))


# %%
fair = compare_fairly(run, repeats)
run.save(as_tables(fair), repeats=repeats)

# %% jupyter={"source_hidden": true} tags=["hide-input"]
table = fair.table()
covered = table["coverage"].map("{:.0%}".format)
show(
    table[["measure", "mae", "rmse"]].assign(
        common=table["mae_common"], covered=covered
    )
)
say(f"{fair.unknown} Every measure has a neighbour for {table['n_common'][0]:,}.")

# %% [markdown]
# `mae` and `rmse` are on all test ratings. `common` is the MAE on those for which every
# measure has a neighbour, so no fallback enters it. [The
# method](../docs/method.md#The-other-measures) defines the rivals that the paper leaves
# out. Blend is built in [chapter 14](14_blend.ipynb), and Posterior in [chapter
# 19](19_posterior.ipynb).
#
# ### Each rival against BS
#
# Each mark is a rival's MAE minus that of BS. Left of the line the rival is better, and
# a filled mark is significant. The picture leaves out the three plain means, which
# would stretch its axis. With `repeats`, a verdict that changes with the seed is called
# **unsettled**.
#
# The verdicts have Holm's correction, and the intervals do not. So a row can be a tie
# although its interval leaves out 0.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def show_against_bs(rows):
    verdicts = list(map(Verdict.of, rows["verdict"]))
    names = {"other": "model", "difference": "its MAE minus BS's"}
    rows = rows[["other", "difference", "low", "high"]].rename(columns=names)
    show(rows.assign(**{"it is": verdicts}))


def report(comparison, view):
    rows = turned_round(comparison.against("BS", view))
    if rows["low"].isna().all():
        say("This view has too few users for an interval.")
        return
    rows = rows[~rows["other"].astype(str).str.endswith(" mean")]
    if view != "all":
        rows = rows[~rows["other"].astype(str).str.contains("by item")]
    forest({view.replace("_", " "): rows}, "its MAE minus that of BS")
    show_against_bs(rows)


report(fair, "all")

# %% [markdown]
# ### Cold users
#
# These have fewer than 5 training ratings. This view and the next show the user-based
# measures. If the data has hardly any cold users, we make some by **thinning**: in the
# first fold, every fourth user keeps just three training ratings, and the contest runs
# again.

# %%
with_cold_users = fair
if fair.against("BS", "cold_users")["low"].isna().all():
    say(f"{run.name} has too few cold users, so these were made by thinning.")
    options = {"test": test, "blend": False, **run.options}
    with_cold_users = bsim.compare(thinned(train, seed), run.own, **options)

# %% jupyter={"source_hidden": true} tags=["hide-input"]
report(with_cold_users, "cold_users")

# %% [markdown]
# Little is known of a cold user's own mean, and Equation 19 trusts it fully. The biases
# shrink it, which usually counts for more here than any choice of neighbours.
#
# ### Niche items
#
# These have fewer than 5 training ratings. Equation 19 gives one neighbour's opinion as
# much weight as fifty, so here too the cautious methods tend to win.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
report(fair, "niche_items")

# %% [markdown]
# ### The parts of BS
#
# Each row is the BS that a fold chose, with one change, and with $K$ tuned again.
# "Worse" means that the change makes the error larger. A change that the tuning had
# made already gives 0. A change can be significant, and still far too small to matter.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
show_against_bs(turned_round(fair.against("BS", variants=True)))

# %% [markdown]
# ## The predictor or the measure?
#
# So far every measure has used [Equation
# 19](06_evaluation.ipynb#How-a-measure-is-tested). The [residual
# predictor](14_blend.ipynb#Step-1:-average-residuals,-and-doubt-them) starts from the
# biases, and trusts a few faint neighbours less. Here is the contest of the user-based
# measures under it.


# %% tags=["definitions"]
def compare_on_residuals(run, repeats=1):
    options = {"predictor": "residual", "blend": False, "repeats": repeats}
    return bsim.compare(run.ratings, run.own, **options, **run.options)


# %%
residual = compare_on_residuals(run, repeats)
run.save(as_tables(residual, ["residual", "residual_choices", "residual_differences"]))

# %% jupyter={"source_hidden": true} tags=["hide-input"]
on_residuals = (
    residual.table().query("kind != 'no neighbours'").set_index("measure")["mae"]
)
on_means = table.set_index("measure")["mae"][on_residuals.index]
gain = on_means - on_residuals
show(
    pd.DataFrame({"Equation 19": on_means, "residual": on_residuals, "gain": gain}),
    index=True,
)
finding(
    f"On {run.name}, the residual predictor lowers a measure's MAE by "
    f"{gain.min():z.4f} to {gain.max():z.4f}. Under it, all {len(gain)} measures lie "
    f"within {np.ptp(on_residuals):.4f} of each other."
)

# %% [markdown]
# ## How often does the paper's test cry wolf?
#
# We build two methods that are equally good. A coin gives each user PCC or COS for the
# first method, and the second method takes the other measure. That only flips the sign
# of the user's gap. A sound test at the 5% level should call the two different in about
# 5% of 400 such deals.


# %% tags=["definitions"]
def false_alarms(run, deals=400):
    errors = bsim.evaluate(run.ratings, ["pcc", "cos"], **run.options).by_user()
    gaps = (errors["pcc"] - errors["cos"]).to_numpy()  # [user, K]
    rng = np.random.default_rng(run.seed)
    coins = rng.choice(np.array([-1, 1], np.int8), (len(gaps), deals))
    by_t_test, by_bootstrap = [], []
    for signs in np.array_split(coins, 4, axis=1):  # a few at a time, to spare memory
        one_sided = np.array([across_k(curve)[1] for curve in signs.T @ gaps])
        by_t_test += list(2 * np.minimum(one_sided, 1 - one_sided))
        at_50 = pd.DataFrame(signs * gaps[:, -1:]).assign(nothing=0.0)
        tests = bsim.paired_differences(
            at_50, run.ratings.per_user, "nothing", run.seed + 1
        )
        by_bootstrap += list(tests["p"])
    shares = (np.array([by_t_test, by_bootstrap]) < 0.05).mean(axis=1)
    names = ["t-test across K", "bootstrap over users"]
    return pd.DataFrame({"test": names, "false_alarms": shares})


# %%
null = false_alarms(run)
run.save({"null": null})

# %% jupyter={"source_hidden": true} tags=["hide-input"]
bars(100 * null.set_index("test")["false_alarms"], "% of false alarms", digits=0)
finding(
    f"Between two equally good methods on {run.name}, the paper's t-test finds a "
    f"difference {null['false_alarms'][0]:.0%} of the time."
)

# %% [markdown]
# The t-test treats ten points of one curve as ten experiments. They share their test
# ratings, so a fluke repeats ten times.
#
# The bootstrap's figure proves less than it seems to. The coins make the users
# independent, which is just what the bootstrap assumes. Real users share items and
# neighbours, and the split adds noise of its own. That is what `repeats` is for.
#
# ## What to use
#
# The advice takes the simplest model that the most accurate one does not beat
# significantly. A model with neighbours must also beat the best predictor without them.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
finding(fair.advice(), run.code(fair.code(fair.choice)), headline=True)

# %% [markdown]
# ## Exercises
#
# **1.** Write Holm's correction, for p-values that are sorted from the smallest. A
# corrected value may never be below the one before it, nor above 1.


# %% tags=["exercise"]
def holm(p_values):
    """Return the corrected p-values."""


holm_cases = [
    (([0.01, 0.02, 0.04],), [0.03, 0.04, 0.04]),
    (([0.02, 0.025, 0.6, 0.7],), [0.08, 0.08, 1, 1]),
]
check(holm, holm_cases)

# %% [markdown]
# <details><summary>Solution</summary>
#
# In the first case all three stay below 0.05. In the second, two results that pass
# alone no longer do.
#
# ```python
# def holm(p_values):
#     multiplied = np.multiply(p_values, np.arange(len(p_values), 0, -1))
#     return np.minimum(np.maximum.accumulate(multiplied), 1)
#
# check(holm, holm_cases)
# ```
#
# </details>
#
# **2.** Call `bootstrap` as if every rating had a user of its own. What happens to the
# interval, and why is that wrong?
#
# <details><summary>Solution</summary>
#
# It usually shrinks. It now assumes that each rating is a new piece of luck, although a
# method that suits a user suits most of their ratings.
#
# ```python
# gaps = miss_of_bs - miss_of_biases
# print(np.ptp(bootstrap(gaps, test.user)), np.ptp(bootstrap(gaps, np.arange(len(gaps)))))
# ```
#
# </details>
