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
# Which measure should you use on this data? [Chapter 6](06_evaluation.ipynb) cannot say, for four reasons. This
# chapter mends each.
#
# | In the paper's protocol | Here |
# |---|---|
# | Each measure is scored on the ratings that it covers | All are scored on the same ratings |
# | Seven rivals | Also six that it leaves out, our Posterior, four predictors without neighbours, and two better predictors |
# | Betas and rho are chosen on the test ratings | Every setting, and K, is chosen inside the training folds |
# | A t-test across K | A bootstrap over users, with Holm's correction |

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
from scipy import stats

import bsim
from bsim.notebook import Run, definitions, finding, forest, listed, say, show

# %% [markdown]
# ## What to use
#
# `bsim.compare` runs the contest. We add the variants of [chapters 7](07_evidence.ipynb) and
# [8](08_corrections.ipynb), each as one change to the BS that a fold chose.

# %% tags=["definitions"]
VARIANTS = definitions(7).FACTORS | definitions(8).CORRECTIONS | {"With system bias": {"delta": 0.04}}


def compare_fairly(run, repeats=1):
    return bsim.compare(run.ratings, run.own, variants=VARIANTS, repeats=repeats, **run.options)


def as_tables(comparison, names=("fair", "choices", "differences")):
    return dict(zip(names, [comparison.scores, comparison.choices, comparison.differences], strict=True))


# %%
run = Run(dataset, reading, folds, seed, measures, scheduler, workspace)
fair = compare_fairly(run, repeats)
run.save(as_tables(fair), repeats=repeats)
finding(
    f"For lists of items to show on {run.name}, use bsim.Recommender(), which chapter 16 tests. {fair.advice()}",
    run.code(fair.code(fair.choice)),
    headline=True,
)

# %% [markdown]
# ## The same ratings for everyone
#
# `mae` and `rmse` are on all test ratings. `mae_common` is on the ratings for which every measure has a neighbour, so
# that no fallback enters it.

# %%
table = fair.table()
show(table.drop(columns=["n", "n_common"]))
say(f"All: {table['n'][0]:,} ratings. Common: {table['n_common'][0]:,}.")

# %% [markdown]
# The rivals that the paper leaves out are the cosine of mean-centred profiles (Centred COS), PCC discounted for a
# small overlap in two ways (Weighted and Shrunk), shrunk PCC of residuals from biases (Baseline PCC), MSD times the
# share of items in common (Jaccard MSD), and MSD as $1 / (1 + d)$. "Biases" is the global mean plus an offset for the
# user and one for the item, each shrunk towards 0. Blend is built in [chapter 14](14_blend.ipynb), and Posterior in
# [chapter 19](19_posterior.ipynb).
#
# ## What the tuning chose
#
# Each fold holds out up to a fifth of its own training ratings. It picks a measure's settings there, and then $K$,
# from 5 to no limit at all. Every setting gets a grid that spans its useful range: 70 candidates for BS, 64 for the
# biases' two penalties, 30 for Posterior, and 7 or 8 for a measure with one setting.

# %%
votes = fair.choices.value_counts(["measure", "model"]).rename("folds").reset_index()
show(table[["measure"]].assign(model=[fair.code(measure) for measure in table["measure"]]).merge(votes))

# %% [markdown]
# ## Which differences are real?
#
# One user's ratings rise and fall together, so the user is the unit. The **bootstrap** draws as many users as there
# are, with replacement, a thousand times over, and computes each gap again. The middle 95% of those gaps is the
# interval, and their spread gives the p-value.
#
# Among twenty tests at the 5% level, one is likely to pass by luck. **Holm's correction** guards against that: of $m$
# p-values it multiplies the smallest by $m$, the next by $m - 1$, and so on. A gap is significant if its corrected
# p-value is below 0.05. With `repeats`, a verdict that changes with the seed is called **unsettled**.
#
# Each mark is BS's error minus a rival's. Left of the line BS is better, and a filled mark is significant. The
# picture leaves out the global mean, which would stretch its axis. The table is for MAE.


# %%
def against_bs(view):
    if not fair.table(view)["n"].any():
        return say(f"No test rating of {run.name} belongs to this view. Chapter 11 has it for the paper's data sets.")
    gaps = {metric.upper(): fair.against("BS", view, metric) for metric in ("mae", "rmse")}
    forest({metric: rows[rows["other"] != "Global mean"] for metric, rows in gaps.items()}, "BS minus the rival")
    show(gaps["MAE"][["other", "difference", "low", "high", "p_holm", "verdict"]])


against_bs("all")

# %% [markdown]
# ### Cold users
#
# [Chapter 11](11_ledger.ipynb#Figure-7-and-Table-VI) has this view for the paper's data sets.

# %%
against_bs("cold_users")

# %% [markdown]
# ### Niche items

# %%
against_bs("niche_items")

# %% [markdown]
# ### The parts of BS
#
# Each row makes one change to the BS that a fold chose, and tunes K again. `difference` is the MAE without the change
# minus that with it, so "better" says that the change hurts. A change that the tuning had made already gives 0.

# %%
show(fair.against("BS", variants=True)[["other", "difference", "low", "high", "p_holm", "verdict"]])

# %% [markdown]
# ## The predictor or the measure?
#
# So far every measure has used [Equation 19](06_evaluation.ipynb#How-a-measure-is-tested). The
# [residual predictor](14_blend.ipynb#Step-1:-average-residuals,-and-doubt-them) starts from the biases, and trusts a
# few faint neighbours less. Here is the whole contest under it, with its damping tuned for everyone.

# %%
residual = bsim.compare(run.ratings, run.own, predictor="residual", repeats=repeats, blend=False, **run.options)
run.save(as_tables(residual, ["residual", "residual_choices", "residual_differences"]))

mae = pd.DataFrame(
    {name: c.table().set_index("measure")["mae"] for name, c in {"mean": fair, "residual": residual}.items()}
)
rivals = table.query("kind not in ['no neighbours', 'other model']")["measure"]
mae = mae.loc[rivals].assign(gain=mae["mean"] - mae["residual"]).sort_values("residual", kind="stable")
show(mae, index=True)
finding(
    f"On {run.name}, the residual predictor lowers a measure's MAE by {mae['gain'].min():z.4f} to "
    f"{mae['gain'].max():z.4f}. Under it, all {len(mae)} measures lie within {np.ptp(mae['residual']):.4f} of each other."
)

# %% [markdown]
# ## How often does the paper's test cry wolf?
#
# We build two methods that are equally good. A coin deals each user to PCC or COS for the first method, and the
# second takes the other measure. That flips the sign of the user's gap. A sound test at the 5% level should call the
# two different in about 5% of 400 deals.


# %% tags=["definitions"]
def false_alarms(run, deals=400):
    errors = bsim.evaluate(run.ratings, ["pcc", "cos"], **run.options).by_user()
    gaps, count = (errors["pcc"] - errors["cos"]).to_numpy(), run.ratings.per_user  # [user, K]
    signs = np.random.default_rng(run.seed).choice(np.array([-1, 1], np.int8), (len(gaps), deals))
    across, bootstrap = [], []
    for some in np.array_split(signs, 4, axis=1):  # a few at a time, to spare memory
        by_deal = gaps.T @ some
        t = by_deal.mean(axis=0) / np.maximum(stats.sem(by_deal), 1e-12)
        across += list(2 * stats.t.sf(abs(t), len(by_deal) - 1))
        at_50 = pd.DataFrame(some * gaps[:, -1:]).assign(nothing=0.0)
        bootstrap += list(bsim.paired_differences(at_50, count, "nothing", run.seed + 1)["p"])
    shares = (np.array([across, bootstrap]) < 0.05).mean(axis=1)
    return {"null": pd.DataFrame({"test": ["t-test across K", "bootstrap over users"], "false_alarms": shares})}


# %%
run.save(null := false_alarms(run))
show(null["null"], 3)

# %% [markdown]
# The t-test treats ten points of one curve as ten experiments. They share their test ratings, so a fluke repeats ten
# times.
#
# The bootstrap's figure proves less. The coins make users independent, which is just what the bootstrap assumes, so
# it is near 5% largely by construction. Real users share items and neighbours, and the split adds noise of its own.
# That is what `repeats` is for.

# %%
verdicts = fair.against("BS").set_index("other")["verdict"][rivals[rivals != "BS"]]
count, alarms = verdicts.value_counts().reindex(["better", "worse"], fill_value=0), null["null"]["false_alarms"]
flips = f" The verdict on {listed(verdicts.index[verdicts == 'unsettled'])} changes with the seed."
finding(
    f"On {run.name}, tuned BS is significantly better than {count['better']} of {len(verdicts)} rival measures and "
    f"significantly worse than {count['worse']}.{flips * ('unsettled' in set(verdicts))} Between two equally good "
    f"methods, the t-test across K finds a difference {alarms[0]:.0%} of the time."
)

# %% [markdown]
# ## Exercises
#
# **1.** Apply Holm's correction by hand to the p-values 0.01, 0.02 and 0.04. Which stay below 0.05?
#
# <details><summary>Solution</summary>
#
# All three: they become 0.03, 0.04 and 0.04. A corrected value is never allowed below the one before it.
#
# ```python
# corrected = np.maximum.accumulate(np.array([0.01, 0.02, 0.04]) * [3, 2, 1])
# assert np.allclose(corrected, [0.03, 0.04, 0.04])
# ```
#
# </details>
#
# **2.** Which rows can the data not tell from the biases, in RMSE?
#
# <details><summary>Solution</summary>
#
# ```python
# say(listed(fair.against("Biases", metric="rmse").query("verdict == 'tie'")["other"]))
# ```
#
# </details>
