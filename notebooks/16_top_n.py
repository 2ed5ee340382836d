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
# # 16. Beyond the paper: the top ten
#
# Users see a short list, not an error in stars. Does a measure that predicts well also put the right items on
# top?

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
measures = []  # your own, as "file.py:name"
scheduler = None  # the address of a Dask scheduler
workspace = None  # a folder that keeps finished parts

# %% [markdown]
# ## The test
#
# On the first fold, for up to 500 random users, every item that the user has not rated competes for ten
# places. A **hit** is an item that they rated in the test fold at least three quarters up the scale.
#
# - **Precision** is the share of the list that hits; **recall** is the share of the user's liked items that
#   the list finds.
# - **NDCG** discounts a hit at place $j$ by $1 / \log_2(j + 1)$, and divides by the best possible total.
# - **Catalogue** is the share of all items that appear in any of these lists.
#
# `recommend` can rank by the predicted **rating**, or by **votes**, the total similarity of the neighbours
# who rated the item. The bar to clear is a list of the most rated items. All measures have $K = 50$, and BS
# has $\beta_1 = 0.1$, $\beta_2 = 0$ and $c = 0.9$ as in chapter 14.

# %%
from bsim.report import figures
from bsim.report.display import finding, show
from bsim.study import Study

study = Study(dataset, reading, folds, seed, measures, scheduler, workspace)
lists = study["top_n"]

# %% [markdown]
# ## Result

# %%
if lists.empty:
    finding("No known user has a liked rating in the test fold, so lists cannot be scored.")
else:
    figures.bars(lists, "ndcg", by="rank_by")
    show(lists.sort_values("ndcg", ascending=False, kind="stable"))
    ndcg = lists.set_index(["rank_by", "measure"])["ndcg"]
    finding(
        f"The most popular items reach an NDCG of {ndcg['popularity'].max():.3f}. BS reaches "
        f"{ndcg['rating', 'BS']:.3f} by rating and {ndcg['votes', 'BS']:.3f} by votes. The best list is "
        f"{ndcg.idxmax()[1]} by {ndcg.idxmax()[0]}, with {ndcg.max():.3f}."
    )

# %% [markdown]
# Only an item that the user chose to rate can hit. That favours popular items, and counts against a good
# suggestion that they never saw. These figures come from one fold and have no intervals, so read small gaps
# as ties.
