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
# chapter mends each. The first and the last are our inferences about the paper, which
# does not say what it scores, or what its test pairs.
#
# | In the paper's protocol, as we read it | Here |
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
    c_note,
    check,
    finding,
    finish,
    forest,
    gather,
    panels,
    say,
    show,
    thinned,
)

# %%
run = Run(dataset, reading, folds, seed, measures, scheduler, workspace)
train, test = run.first_fold()

# %% [markdown]
# ## A rival without neighbours
#
# Some users are kind, and some items are good. The **bias model**
# ([Koren (2008)](../docs/references.bib#koren2008)) knows nothing else. It adds a
# user's and an item's **bias** to the mean $\mu$ of all ratings:
#
# $$
# b_{u,i} = \mu + b_u + b_i
# $$
#
# ### Shrinkage
#
# How large is an item's bias? Say that its one rating lies 2 above the mean. A bias of
# 2 would make it the best film ever, on one person's word. This is the coin's problem
# from [chapter 2](02_derivation.ipynb#From-a-coin-to-Bayes'-rule), and Bayes' rule
# solves it again, now with bell curves.
#
# Call the unknown $\theta$. Most biases are small, so the prior is normal around 0,
# with the variance $\tau^2$. Each of $n$ readings $z_j$ is $\theta$ plus normal noise,
# with the variance $\sigma^2$. Likelihood times prior is
#
# $$
# e^{-\sum_j (z_j - \theta)^2 / 2\sigma^2} \times e^{-\theta^2 / 2\tau^2}
# $$
#
# Write $\lambda = \sigma^2 / \tau^2$, multiply out the squares, and drop what does not
# hold $\theta$. The exponent becomes
#
# $$
# -\frac{(n + \lambda) \, \theta^2 - 2 \theta \sum_j z_j}{2\sigma^2}
# $$
#
# That is a parabola in $\theta$, so the posterior is a bell curve too. Its peak and its
# width are
#
# $$
# E[\theta] = \frac{\sum_j z_j}{n + \lambda}, \quad \mathrm{Var}[\theta] = \frac{\sigma^2}{n + \lambda}
# $$
#
# So the estimate is the average of the $n$ real readings and $\lambda$ imagined ones
# that are all 0. This is **Gaussian shrinkage**, and $\lambda$ is its **penalty**. In
# the figure every reading is 2, and $\lambda = 8$. Watch the posterior leave 0, and
# narrow, as the readings add up.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
theta = np.linspace(-1, 2.5, 400)
axes = panels(height=2.5)
for n, shade in {0: "#9aa3ad", 1: "#3b6ea5", 8: "#2a8c82", 50: "#d62728"}.items():
    density = np.exp(-n * (2 - theta) ** 2 / 2) * np.exp(-8 * theta**2 / 2)
    density /= np.trapezoid(density, theta)
    axes[0].plot(theta, density, color=shade, label=f"n = {n}")
axes[0].set(xlabel="the item's bias", ylabel="density")
finish(axes)


# %% [markdown]
# One rating moves the bias to $2/9$, and eight move it halfway. Chapters
# [14](14_blend.ipynb), [19](19_posterior.ipynb) and [20](20_factors.ipynb) all build on
# this one result.
#
# ### The biases
#
# Each bias is the shrunk mean of what the other terms leave over. An item's bias
# depends on how kind its raters are, and the other way round, so users and items take
# turns until the values settle.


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
# This model knows nothing about taste, and yet it is hard to beat. On the sample, every
# measure of similar users loses to it under Equation 19. That is the predictor's fault,
# as [we shall see](#The-predictor-or-the-measure?).
#
# ## A trap: pairing by K
#
# Before we trust a test of significance, we should try it where we know the answer. So
# we build two methods that are equally good. A coin gives each user PCC or COS for the
# first method, and the second method takes the other measure. That only flips the sign
# of the user's gap.
#
# A sound test at the 5% level should be fooled in about 5% of 400 such deals. The
# paper's t-test is one-sided (section 5.5), so it is fooled when it calls the *first*
# method better. We also run the test that the next section builds.


# %% tags=["definitions"]
def false_alarms(run, deals=400):
    errors = bsim.evaluate(run.ratings, ["pcc", "cos"], **run.options).by_user()
    gaps = (errors["pcc"] - errors["cos"]).to_numpy()  # [user, K]
    rng = np.random.default_rng(run.seed)
    coins = rng.choice(np.array([-1, 1], np.int8), (len(gaps), deals))
    by_t_test, by_bootstrap = [], []
    for signs in np.array_split(coins, 4, axis=1):  # a few at a time, to spare memory
        by_t_test += [across_k(curve)[1] for curve in signs.T @ gaps]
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
finding(
    f"Between two equally good methods on {run.name}, a one-sided t-test across K "
    f"calls the first one better {null['false_alarms'][0]:.0%} of the time."
)


# %% [markdown]
# Tossing a coin would give 50%. The t-test treats ten points of one curve as ten
# experiments. But they share their test ratings, so a method that was lucky at one $K$
# is lucky at all of them, and the fluke repeats ten times.
#
# ## Which differences are real?
#
# What we want to know is whether a gap would come again *with other users*. We cannot
# get others. The **bootstrap** ([Efron (1979)](../docs/references.bib#efron1979)) lets
# the users that we have stand in for everyone. It draws as many users as there are,
# with replacement, so that some come twice and some not at all, and computes the gap
# again. The middle 95% of a thousand such gaps is a 95% **confidence interval**. Such
# intervals hold the true gap about 19 times in 20.
#
# We draw users, and not single ratings, because one user's ratings rise and fall
# together. And both methods are scored on the same draw, so the luck that they share
# cancels. That makes it a **paired** test.


# %%
def bootstrap(gaps, user, draws=1000):
    """Return the 95% interval of the mean gap, with a gap for each rating."""
    by_user = pd.Series(gaps).groupby(user)
    total, count = by_user.sum().to_numpy(), by_user.size().to_numpy()
    rng = np.random.default_rng(0)
    drawn = (rng.integers(len(total), size=len(total)) for _ in range(draws))
    means = [total[users].sum() / count[users].sum() for users in drawn]
    return np.quantile(means, [0.025, 0.975])


five_gaps = np.array([-0.3, -0.2, -0.1, 0.1, 0.2])
print("5 users:  ", bootstrap(five_gaps, np.arange(5)).round(3))
print("500 users:", bootstrap(np.tile(five_gaps, 100), np.arange(500)).round(3))

# %% [markdown]
# Both little examples have a mean gap of −0.06. With five users, the interval reaches
# well past 0, so the gap could be luck. With five hundred it does not, and the gap is
# **significant**. Now for real errors.

# %%
pairs = test.to_frame()
miss_of_bs = abs(bsim.KNN("bs", 50).fit(train).predict(pairs) - test.rating)
low, high = bootstrap(miss_of_bs - miss_of_biases, test.user)
print(f"Untuned BS minus the biases: from {low:.4f} to {high:.4f}")
print(c_note(bsim.Bayesian(), train))

# %% [markdown]
# On the sample the whole interval is above 0, so untuned BS really is worse than the
# biases.
#
# ### Many tests at once
#
# Each test is fooled one time in twenty, so among twenty rivals one is likely to pass
# by luck. **Holm's rule** ([Holm (1979)](../docs/references.bib#holm1979)) keeps the
# chance of *any* false alarm at 5%. Sort the $m$ p-values. Multiply the smallest by
# $m$, the next by $m - 1$, and so on. Go through them in that order, and stop at the
# first that is not below 0.05: it fails, and so do all after it.
#
# Take 0.01, 0.03 and 0.04. They become 0.03, 0.06 and 0.04. The first passes and the
# second fails. The third fails too, although it is below 0.05, because its evidence is
# weaker than that of a test which has just failed.
#
# ## How often does the paper's test cry wolf?
#
# Here are the false alarms of both tests, in the experiment above, on this data and in
# the stored results.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
alarms = {f"{run.name}, this run": null}
alarms |= {
    results.run["name"]: results["null"] for results in gather(None, ["null"]).values()
}
shares = {name: rows.set_index("test")["false_alarms"] for name, rows in alarms.items()}
show(pd.DataFrame(shares).T.rename_axis("data").map("{:.0%}".format), index=True)

# %% [markdown]
# The bootstrap is far nearer to 5%, but it is not exact. With 400 deals, each figure
# has a standard error of about one point. So the sample's 8% is nearly three standard
# errors too high, while the others run from 3% to 7%. Treat a p-value just under 0.05
# with some doubt.
#
# The figure also proves less than it seems to. The coins make the users independent,
# which is just what the bootstrap assumes. Real users share items and neighbours, and
# the split adds noise of its own. That is what `repeats` is for.
#
# ## The contest
#
# `bsim.compare` does all this for every method. Each fold holds out a fifth of its own
# training ratings. There it picks each measure's settings, and then $K$, from 5 to no
# limit at all. Only then does it look at the test ratings, which avoids [chapter 7's
# trap](07_evidence.ipynb#A-trap:-tuning-on-the-test-set).
#
# We let every measure find similar *users*, as in the paper, and also similar *items*
# ([Sarwar et al. (2001)](../docs/references.bib#sarwar2001)). We add the variants of
# chapters [7](07_evidence.ipynb) and [8](08_corrections.ipynb), each as one change to
# the BS that a fold chose.

# %% tags=["definitions"]
VARIANTS = {
    "Consistency": {"beta1": 1.0, "beta2": 0.0},
    "Singularity": {"beta1": 0.0, "beta2": 1.0},
    "Semantics": {"beta1": 0.0, "beta2": 0.0},
    "No chance correlation": {"chance": False},
    "No posterior": {"posterior": False},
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
of_bs = [fair.model("BS", fold).measure for fold in fair.choices["fold"].unique()]
notes = sorted({c_note(bs, run.ratings) for bs in of_bs})
say(f"The tuning tries c too. Over the folds: {' '.join(notes)}")


# %% [markdown]
# `mae` and `rmse` are on all test ratings. `common` is the MAE on those for which every
# measure has a neighbour, so no fallback enters it. On the sample, similar items beat
# similar users, and the biases beat every measure of similar users.
#
# [The method](../docs/method.md#The-other-measures) defines the rivals that the paper
# leaves out. Among them are Jaccard MSD
# ([Candillier et al. (2008)](../docs/references.bib#candillier2008)), Weighted PCC
# ([Ma et al. (2007)](../docs/references.bib#ma2007)), and Shrunk and Baseline PCC
# ([Koren (2010)](../docs/references.bib#koren2010)), all of which discount small
# overlaps. Blend is built in [chapter 14](14_blend.ipynb), and Posterior in [chapter
# 19](19_posterior.ipynb).
#
# ### Each rival against BS
#
# Each mark is the MAE of BS minus that of a rival. Left of the line BS is better, as in
# every such figure of this book, and a filled mark is significant. The picture leaves
# out the three plain means, which would stretch its axis. With `repeats`, a verdict
# that changes with the seed is called **unsettled**.
#
# The verdicts have Holm's correction, and the intervals do not. So a row can be a tie
# although its interval leaves out 0.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def show_against_bs(rows):
    verdicts = list(map(Verdict.of, rows["verdict"]))
    names = {"other": "model", "difference": "MAE of BS minus its"}
    rows = rows[["other", "difference", "low", "high"]].rename(columns=names)
    show(rows.assign(**{"BS is": verdicts}))


def report(comparison, view):
    rows = comparison.against("BS", view)
    if rows["low"].isna().all():
        say("This view has too few users for an interval.")
        return
    rows = rows[~rows["other"].astype(str).str.endswith(" mean")]
    if view != "all":
        rows = rows[~rows["other"].astype(str).str.contains("by item")]
    forest({view.replace("_", " "): rows}, "MAE of BS minus the other's")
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
# Each row is the BS that a fold chose, with one change, and with $K$ tuned again. Where
# BS is "better", the change makes the error larger. A change that the tuning had made
# already gives 0. A change can be significant, and still far too small to matter.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
show_against_bs(fair.against("BS", variants=True))


# %% [markdown]
# ## The predictor or the measure?
#
# So far every measure has used [Equation
# 19](06_evaluation.ipynb#How-a-measure-is-tested). The [residual
# predictor](14_blend.ipynb#Step-1:-average-residuals,-and-doubt-them) starts from the
# biases, and trusts a few faint neighbours less. Here is the contest of the user-based
# measures under it. Compare the gain in each row with the gaps between the rows.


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
# On the sample, all fifteen now beat the biases. So they had found something about
# taste after all, and Equation 19 wasted it. Changing the predictor gains more than any
# change of measure under it.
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
# **1.** Write Holm's rule for p-values that are sorted from the smallest, and return
# how many of them pass. Before you start: can a new test, added to the family, ever
# make an old one pass that had failed?


# %% tags=["exercise"]
def passing(p_values):
    """Return the number of tests that pass Holm's rule at 0.05."""


holm_cases = [
    (([0.01, 0.02, 0.04],), 3),
    (([0.03, 0.04],), 0),
    (([0.01, 0.03, 0.04],), 1),
]
check(passing, holm_cases)

# %% [markdown]
# <details><summary>Solution</summary>
#
# It cannot: each old p-value keeps its multiplier or gets a larger one. So adding
# rivals never helps you to a result. The first case shows Holm's gain over multiplying
# everything by $m$, and the other two need the rule to stop.
#
# ```python
# def passing(p_values):
#     is_below = np.multiply(p_values, np.arange(len(p_values), 0, -1)) < 0.05
#     return np.cumprod(is_below).sum()
#
# check(passing, holm_cases)
# ```
#
# </details>
#
# **2.** Call `bootstrap` as if every rating had a user of its own. Predict what happens
# to the interval, and say why that is wrong.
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
#
# **3.** Fit the biases with almost no penalty, and with a huge one. Predict which way
# the error on the test ratings moves each time.
#
# <details><summary>Solution</summary>
#
# Up, both times. Without a penalty, an item's one rating becomes its bias, noise and
# all. With a huge one every bias is 0, which leaves the global mean.
#
# ```python
# for penalty in 0.01, 5, 10_000:
#     mean, of_user, of_item = fit_biases(train, penalty, penalty)
#     print(penalty, abs(mean + of_user[test.user] + of_item[test.item] - test.rating).mean())
# ```
#
# </details>
