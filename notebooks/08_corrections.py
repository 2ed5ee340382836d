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
# [Equation 18](02_derivation.ipynb#From-the-posterior-to-a-similarity) subtracts two things from the raw similarity:
# chance correlation and the system bias. Section 5.4 of the paper finds the first critical and the second hardly
# noticeable. We take each away in turn, and then try the two choices that the paper leaves open.

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
measures = []  # more measures: names, objects or "file.py:name"
scheduler = None  # the address of a Dask scheduler
workspace = None  # a folder for the result tables

# %% tags=["definitions"]
import bsim
from bsim.notebook import Run, curves, definitions, finding, say, show, side_by_side

paper = definitions(6)  # the printed betas

# %% [markdown]
# ## The variants
#
# Calling a measure gives the same one with other settings. Whose Gaussian it is only matters where $\beta_2 > 0$, so
# we also try both with singularity as the only factor. On three data sets the conference version has curves for two
# more variants, which [chapter 10](10_published.ipynb) checks.

# %% tags=["definitions"]
CORRECTIONS = {
    "No chance correlation": {"chance": False},
    "No system bias": {"delta": 0.0},
    "Uniform prior": {"prior": "uniform"},
    "Item singularity": {"singularity": "item"},
}


def try_corrections(run):
    BS = paper.paper_bs(run.ratings)
    variants = {"BS": BS} | {label: BS(**change) for label, change in CORRECTIONS.items()}
    variants |= {
        f"{whose.title()} singularity alone": bsim.Bayesian(0, 1, singularity=whose) for whose in ("user", "item")
    }
    if run.ratings.dataset in paper.FULL[:3]:
        variants |= {"BS-no-chance": bsim.Bayesian(chance=False), "BS-no-weights": bsim.Bayesian(c=0)}
    return {"variants": bsim.evaluate(run.ratings, variants, **run.options).summary().query("view == 'all'")}


# %%
run = Run(dataset, reading, folds, seed, measures, scheduler, workspace)
run.save(tables := try_corrections(run))
variants = tables["variants"]
table = side_by_side(variants, 50).set_index("measure")
say(f"Each variant changes one thing in bsim.{paper.paper_bs(run.ratings)!r}. Tables are at K = 50.")

# %% [markdown]
# ## Chance correlation and system bias
#
# This is the paper's Figure 5, where the two variants are called BS-1 and BS-2. Watch the coverage: chance
# correlation sets many similarities to 0, and the ratings that lose their last neighbour are not scored on the left.

# %%
shown = ["BS", "No chance correlation", "No system bias"]
curves(variants, shown)
show(table.loc[shown], index=True)

# %% [markdown]
# ## Which prior, and whose singularity?
#
# The prior can be uniform, or learnt from the training ratings, which is our default. The Gaussian of
# [Equation 5](02_derivation.ipynb#Gaussian-singularity) can be the user's, as in the paper's example, or the item's.

# %%
shown = ["BS", "Uniform prior", "Item singularity"]
curves(variants, shown)
show(table.loc[[*shown, "User singularity alone", "Item singularity alone"]], index=True)

# %% [markdown]
# ## Result
#
# Each variant's MAE minus that of BS, averaged over $K$. Above 0, the change hurts.

# %%
errors = variants.groupby(["measure", "scored"])["mae"].mean().unstack()
change = (errors - errors.loc["BS"]).loc[list(CORRECTIONS), ["covered", "all"]]
show(change, index=True)

# %%
chance, bias = change.loc["No chance correlation"], change.loc["No system bias"]
finding(
    f"On all ratings of {run.name}, dropping chance correlation changes the MAE by {chance['all']:+z.4f}, and takes "
    f"coverage from {table['coverage']['BS']:.0%} to {table['coverage']['No chance correlation']:.0%}. Dropping the "
    f"system bias changes the MAE by {bias['all']:+z.4f}."
)

# %% [markdown]
# ## Exercises
#
# **1.** A larger $\delta$ works as a threshold on the similarity. Try 0.04, 0.3 and 0.6. Which way must coverage
# move?
#
# <details><summary>Solution</summary>
#
# It can only fall, since a neighbour needs a similarity above 0.
#
# ```python
# deltas = {delta: paper.paper_bs(run.ratings)(delta=delta) for delta in (0.04, 0.3, 0.6)}
# coverage = bsim.evaluate(run.ratings, deltas, 50, **run.options).table().set_index("measure")["coverage"]
# assert coverage[0.04] >= coverage[0.3] >= coverage[0.6]
# ```
#
# </details>
