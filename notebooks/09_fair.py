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
# Which measure should you use on this data? Chapter 6 cannot say, for four reasons. This chapter mends each.
#
# | In the paper's protocol | Here |
# |---|---|
# | Each measure is scored on the ratings that it covers | All are scored on the same ratings |
# | Seven rivals | Also six stronger or newer ones, and four predictors without neighbours |
# | Betas and rho are chosen on the test ratings | Every setting, and K, is chosen inside the training folds |
# | A t-test across K | A bootstrap over users, with Holm's correction |

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
measures = []  # your own, as "file.py:name"
scheduler = None  # the address of a Dask scheduler
workspace = None  # a folder that keeps finished parts

# %%
from bsim.report import figures
from bsim.report.display import finding, say, show
from bsim.study import Study

study = Study(dataset, reading, folds, seed, measures, scheduler, workspace)
fair = study.comparison
finding(fair.advice(), study.code(fair.code(fair.best)), headline=True)

# %% [markdown]
# ## The same exam for everyone
#
# `mae` and `rmse` are on all test ratings. `mae_common` is on the ratings for which every measure has a
# neighbour, so that no fallback enters it.

# %%
table = fair.table()
show(table.drop(columns=["n", "n_common"]))
say(f"All: {table['n'][0]:,} ratings. Common: {table['n_common'][0]:,}.")

# %% [markdown]
# The rivals that the paper leaves out are the cosine of mean-centred profiles (Centred COS), PCC discounted
# for a small overlap in two ways (Weighted and Shrunk), shrunk PCC of residuals from biases (Baseline PCC),
# MSD times the share of items in common (Jaccard MSD), and MSD as $1 / (1 + d)$. "Biases" is the global mean
# plus a regularised offset for the user and one for the item.
#
# ## What the tuning chose
#
# Each fold holds out up to a fifth of its own training ratings. It picks a measure's settings there, and then
# $K$, from 5 to 200. BS gets the 66 betas without system bias, its default, and three settings with another
# $c$.

# %%
votes = fair.choices.value_counts(["measure", "model"]).rename("folds").reset_index()
usual = table[["measure"]].assign(model=[fair.code(measure) for measure in table["measure"]])
show(usual.merge(votes))

# %% [markdown]
# ## Which differences are real?
#
# Each mark is BS's error minus a rival's, on the same ratings. Left of the line, BS is better. The bar is a
# 95% interval from resampling users, since one user's ratings rise and fall together. A filled mark stays
# significant after Holm's correction for the number of rivals.


# %%
def forest(view):
    if not fair.table(view)["n"].any():
        return say("This view is empty: no test rating belongs to it.")
    panels = {
        metric.upper(): fair.against("BS", view, metric).query("other != 'Global mean'") for metric in ("mae", "rmse")
    }
    figures.forest(panels, "BS minus the rival")
    show(fair.against("BS", view).drop(columns="p"))


forest("all")

# %% [markdown]
# The picture leaves out the global mean, which would stretch its axis. The table is for MAE.
#
# ### Cold users

# %%
forest("cold_users")

# %% [markdown]
# ### Niche items

# %%
forest("niche_items")

# %% [markdown]
# ### The parts of BS
#
# Chapters 7 and 8 again, on fair terms: each row changes one thing in the BS that a fold chose.

# %%
show(fair.against("BS", variants=True).drop(columns="p"))

# %% [markdown]
# ## How often does the paper's test cry wolf?
#
# We build two methods that are equally good. A coin deals each user to PCC or COS for the first method, and
# the second method takes the other measure. A sound test at the 5% level should call them different in about
# 5% of 400 deals.
#
# The t-test across $K$ treats ten points of one curve as ten experiments. They share their test ratings, so a
# fluke repeats ten times.

# %%
alarms = study["null"].set_index("test")["false_alarms"]
show(alarms.reset_index(), 3)

# %%
gaps = fair.against("BS").merge(table, left_on="other", right_on="measure").query("kind != 'no neighbours'")
real = gaps.loc[gaps["significant"], "difference"]
finding(
    f"Of {len(gaps)} rival measures, tuned BS is significantly better than {(real < 0).sum()} and significantly "
    f"worse than {(real > 0).sum()}. Between two equally good methods the t-test across K finds a difference "
    f"{alarms['t-test across K']:.0%} of the time, and the bootstrap {alarms['bootstrap over users']:.0%}."
)
