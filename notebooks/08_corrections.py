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
# # 8. Do the corrections help?
#
# Equation 18 subtracts two things from the raw similarity: chance correlation and the system bias. Section
# 5.4 of the paper finds the first critical and the second hardly noticeable. We take each away in turn, and
# then try the two choices that the paper leaves open.

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
measures = []  # your own, as "file.py:name"
scheduler = None  # the address of a Dask scheduler
workspace = None  # a folder that keeps finished parts

# %%
from bsim.evaluation.result import side_by_side
from bsim.report import figures
from bsim.report.display import finding, say, show
from bsim.study import Study, paper

study = Study(dataset, reading, folds, seed, measures, scheduler, workspace)
variants = study["variants"]
table = side_by_side(variants, 50).set_index("measure")
say(f"Each variant changes one thing in bsim.{study.setup.bs!r}. Tables are at K = 50.")

# %% [markdown]
# ## Chance correlation and system bias
#
# This is the paper's Figure 5, where the two variants are called BS-1 and BS-2. Watch the coverage: chance
# correlation sets many similarities to 0, which removes hard ratings from the exam on the left.

# %%
shown = ["BS", "No chance correlation", "No system bias"]
figures.curves(variants, shown)
show(table.loc[shown], index=True)

# %% [markdown]
# ## Which prior, and whose singularity?
#
# The prior can be uniform, or learnt from the training ratings, which is our default. The Gaussian of
# Equation 5 can be the user's, as in the paper's example, or the item's. That only matters where
# $\beta_2 > 0$, so the last two rows compare them with singularity as the only factor.

# %%
shown = ["BS", "Uniform prior", "Item singularity"]
figures.curves(variants, shown)
show(table.loc[[*shown, "User singularity alone", "Item singularity alone"]], index=True)

# %% [markdown]
# ## Result
#
# Each variant's MAE minus that of BS, averaged over $K$. Above 0, the change hurts.

# %%
errors = variants.groupby(["measure", "scored"])["mae"].mean().unstack()
change = (errors - errors.loc["BS"]).loc[list(paper.CORRECTIONS), ["covered", "all"]]
show(change, index=True)

# %%
chance, bias = change.loc["No chance correlation"], change.loc["No system bias"]
finding(
    f"On all ratings, dropping chance correlation changes the MAE by {chance['all']:+z.4f}, and takes coverage from "
    f"{table['coverage']['BS']:.0%} to {table['coverage']['No chance correlation']:.0%}. Dropping the system bias "
    f"changes the MAE by {bias['all']:+z.4f}."
)
