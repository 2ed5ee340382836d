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
# # 7. Which evidence matters?
#
# BS weighs each co-rating by a mixture of consistency, singularity and semantics (Equation 12). Section 5.3
# of the paper claims that a tuned mixture beats each factor alone.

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
from bsim.study import Study, paper, printed

study = Study(dataset, reading, folds, seed, measures, scheduler, workspace)

# %% [markdown]
# ## The grid of betas
#
# There are 66 mixtures in steps of 0.1, each tried at $K = 10$. Darker is worse. The corners are the single
# factors: semantics at the origin, consistency on the right, singularity at the top.
#
# As in the paper, this search looks at the test ratings, so its best point is flattered. Chapter 9 repeats it
# inside the training folds.

# %%
grid = study["grid"]
theirs = study.setup.bs.betas[:2] if study.ratings.dataset in printed.FULL else None
figures.beta_grid(grid, theirs)

# %%
points = grid.dropna().sort_values("mae", kind="stable").groupby("scored").head(1).assign(point="our best")
chosen = grid[(grid["beta1"] == study.setup.bs.beta1) & (grid["beta2"] == study.setup.bs.beta2)]
show(points)
show(chosen.assign(point="the paper's" if theirs else "used in chapter 6"))

# %% [markdown]
# ## Each factor alone
#
# This is the paper's Figure 4. "BestComb" is our best point on covered ratings, as the paper would choose it.
# "BS" is the setting of chapter 6.

# %%
factors = study["factors"]
figures.curves(factors)
show(side_by_side(factors, 50))

# %% [markdown]
# Table IV tests the best mixture against the best single factor, with the t-test across $K$. A dash means
# that the two are the same setting.

# %%
show(paper.paper_test(factors, "BestComb", list(paper.FACTORS)))

# %% [markdown]
# ## Result

# %%
best = points.set_index("scored").loc["all"]
alone = side_by_side(factors, 10).set_index("measure").loc[list(paper.FACTORS), "mae"]
finding(
    f"On all ratings at K = 10 the best mixture is beta1 = {best['beta1']:g}, beta2 = {best['beta2']:g}, with an MAE "
    f"of {best['mae']:.4f}. The best single factor is {alone.idxmin().lower()}, with {alone.min():.4f}."
)
say(f"Across the grid, coverage runs from {grid['coverage'].min():.0%} to {grid['coverage'].max():.0%}.")
