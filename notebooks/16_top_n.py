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
# Users see a short list, not an error in stars. Does a measure that predicts well also put the right items on top? We
# find that out, and then build `bsim.Recommender`.

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
measures = []  # more measures: names, objects or "file.py:name"
scheduler = None  # the address of a Dask scheduler
workspace = None  # a folder for the result tables

# %% tags=["definitions"]
import numpy as np
import pandas as pd
import seaborn as sns
from scipy import sparse

import bsim
from bsim.measures import PAPER
from bsim.notebook import STORED_RESULTS, Run, definitions, finding, finish, listed, panels, say, show

# %% [markdown]
# ## The test
#
# On the first fold, for up to 500 random users, every item that the user has not rated competes for ten places. A
# **hit** is an item that they **liked** in the test fold: one rated at least three quarters up the scale.
#
# - **Precision** is the share of the list that hits; **recall** is the share of the user's liked items that the list
#   finds. **F1** is their harmonic mean.
# - **NDCG** discounts a hit at place $j$ by $1 / \log_2(j + 1)$, and divides by the best possible total.
# - **Catalogue** is the share of all items that appear in any of these lists.
#
# The bar to clear is a list of the most rated items.


# %% tags=["definitions"]
def score_lists(run, models, **options):
    train, test = run.first_fold()
    if not (test.liked & (train.per_user[test.user] > 0)).any():
        return pd.DataFrame(columns=["measure"])
    return bsim.evaluate_top_n(train, test, models, max_users=500, seed=run.seed, **options)


# %% [markdown]
# ## Why ranking by predicted rating fails
#
# `KNN` can rank by the predicted **rating**, or by **votes**, the total similarity of the neighbours who rated the
# item. All measures have $K = 50$, and BS is that of [chapter 14](14_blend.ipynb).

# %% tags=["definitions"]
BS = definitions(14).BS
RIVALS = {"Centred COS": "centred_cos", "Baseline PCC": "pearson_baseline", "Jaccard MSD": "jaccard_msd"}


def rank_by_prediction(run):
    measures = {"BS": BS} | {label: PAPER[label] for label in ("PCC", "COS", "PIP", "SM")} | RIVALS | run.own
    return {"top_n": score_lists(run, measures, k=50).drop(columns=["f1", "n"], errors="ignore")}


# %%
run = Run(dataset, reading, folds, seed, measures, scheduler, workspace)
run.save(tables := rank_by_prediction(run))
by_prediction = tables["top_n"]
if len(by_prediction):
    (ax,) = panels(width=7, height=3.6)
    sns.barplot(by_prediction, x="ndcg", y="measure", hue="rank_by", palette="Greys_r", edgecolor="black", ax=ax)
    sns.move_legend(ax, "upper left", bbox_to_anchor=(1, 1))
    finish()
show(by_prediction)

# %% [markdown]
# A predicted rating says how much the user would like an item *if they chose it*. It says nothing of whether they
# would choose it, and the highest predictions tend to go to little-known items with a few devoted raters. Votes count
# who chose the item.
#
# ## Step 1: predict the choice itself
#
# Let $X$ hold a 1 for each (user, item) that was rated. Steck's EASE (2019) learns a weight $B_{ij}$ from each item
# to each other, so that $XB$ resembles $X$. It is a ridge regression in which no item may predict itself. We allow a
# target $Y$ other than $X$. With $P = (X^T X + \lambda I)^{-1}$, the solution is
#
# $$
# B = P X^T Y - P \, \mathrm{diag}(g)
# $$
#
# where each $g_j$ is chosen to make $B_{jj} = 0$.


# %%
def ridge(X, Y, penalty):
    P = np.linalg.inv((X.T @ X).toarray() + penalty * np.eye(X.shape[1]))
    free = P @ (X.T @ Y).toarray()
    return free - P * (free.diagonal() / P.diagonal())


# %% [markdown]
# ## Step 2: from what was rated to what is liked
#
# EASE ignores the ratings' values. We count a liked item as 1, and one that was merely rated as 0.5 in $X$ and 0.2 in
# $Y$. Any object with `fit` and `recommend` can be tested. This one covers the 1,000 most rated items, with a fixed
# penalty.


# %%
class Ridge:
    def __init__(self, rated_input=1.0, rated_target=1.0):
        self.merely_rated = rated_input, rated_target

    def fit(self, ratings):
        self.ratings, self.head = ratings, np.argsort(-ratings.per_item, kind="stable")[:1000]
        shape, where = (len(ratings.users), len(ratings.items)), (ratings.user, ratings.item)
        self.X, Y = (
            sparse.csr_array((np.where(ratings.liked, 1, v), where), shape)[:, self.head] for v in self.merely_rated
        )
        self.B = ridge(self.X, Y, penalty=200)

    def recommend(self, user, n):
        x = self.X[self.ratings.users.codes([user])]
        scores = np.where(x.toarray() > 0, -np.inf, x @ self.B)[0]
        best = np.argsort(-scores.round(9), kind="stable")[:n]
        return self.ratings.items.given[self.head[best[scores[best] > -np.inf]]]


# %% [markdown]
# ## Step 3: neighbours, for every item
#
# $B$ grows with the square of the number of items, so it can only cover the head of a large catalogue. For the rest,
# we add the share of a user's 200 nearest neighbours who liked the item. Neighbours are those who rated and liked the
# same things: the cosine of the rows of $X$, with popular items played down.
#
# `bsim.Recommender` is these three steps, with a head of 4,000. It also gives less weight to users who rate very
# much, and shrinks the weights of popular items more. It learns the penalty and the mix on a part of its training
# ratings. To see whether BS's neighbours add anything, we put BS in the cosine's place.

# %%
models = {
    "Step 1, EASE": Ridge(),
    "Step 2": Ridge(0.5, 0.2),
    "Neighbours alone": bsim.Recommender(head=0),
    "BS's neighbours alone": bsim.Recommender(BS, head=0),
    "Recommender": bsim.Recommender(seed=seed),
    "Recommender, no neighbours": bsim.Recommender(k=0, seed=seed),
    "Recommender, BS's neighbours": bsim.Recommender(BS, seed=seed),
}
run.save({"lists": (lists := score_lists(run, models))})
show(lists.drop(columns=["rank_by", "n"], errors="ignore"))

# %% [markdown]
# Here is Recommender's NDCG minus each other's, with the [bootstrap](09_fair.ipynb#Which-differences-are-real?).

# %%
if lists.empty:
    finding(f"No known user of {run.name} has a liked rating in the test fold, so lists cannot be scored.")
else:
    show(lists.differences("Recommender")[["other", "difference", "low", "high", "p_holm", "verdict"]])
    ndcg, knn = lists.set_index("measure")["ndcg"], by_prediction.set_index(["measure", "rank_by"])["ndcg"]
    with_bs = lists.differences("Recommender, BS's neighbours").set_index("other").loc["Recommender, no neighbours"]
    effect = {
        "better": "improve the lists",
        "worse": "make the lists worse",
        "tie": "add nothing that the data can show",
    }
    finding(
        f"On {run.name}, Recommender reaches an NDCG of {ndcg['Recommender']:.3f} and the most rated items "
        f"{ndcg['Most popular']:.3f}. KNN with BS reaches {knn['BS', 'rating']:.3f} by rating and "
        f"{knn['BS', 'votes']:.3f} by votes. Added to the ridge, BS's neighbours {effect[with_bs['verdict_alone']]} "
        f"({with_bs['difference']:+z.3f})."
    )

# %% [markdown]
# Only an item that the user chose to rate can hit. That favours popular items, and counts against a good suggestion
# that they never saw.
#
# ## Against the established models
#
# [These results](../reports/results/lists.csv) are stored from `benchmarks/lists.py`. EASE, RP3beta and iALS are
# irspack's, each tuned inside the training ratings of the first fold. Recommender's design was settled on inner
# splits of FilmTrust, MovieLens 100K and Epinions, so the other data sets are its test. Up to 10,000 users of each
# are scored. The tables are NDCG, then catalogue coverage.

# %%
stored = pd.read_csv(STORED_RESULTS / "lists.csv")
for column in ("ndcg", "catalogue"):
    show(stored.pivot_table(column, "dataset", "measure", sort=False), 3, index=True)
gain = (table := stored.pivot_table("ndcg", "dataset", "measure", sort=False))["Recommender"] / table["EASE"] - 1
say(
    f"Against tuned EASE, Recommender's NDCG differs by {gain.min():+.0%} to {gain.max():+.0%}, and by {gain.mean():+.1%} on average."
)
ahead = [f"{row.measure} on {row.dataset}" for row in stored[stored["verdict"] == "worse"].itertuples()]
say(f"Significantly ahead of it: {listed(ahead, 'none of them')}.")

# %% [markdown]
# ## Exercises
#
# **1.** Check that `ridge` lets no item predict itself.
#
# <details><summary>Solution</summary>
#
# ```python
# X = sparse.csr_array(np.random.default_rng(0).integers(2, size=(30, 6)).astype(float))
# assert np.allclose(ridge(X, X, 5).diagonal(), 0)
# ```
#
# </details>
#
# **2.** Take the top item of one user's list apart with `why`. Do the parts add up to its score?
#
# <details><summary>Solution</summary>
#
# ```python
# model = bsim.Recommender().fit(run.ratings)
# top = model.recommend(n=1).iloc[0]
# assert np.isclose(model.why(top["user"], top["item"])["contribution"].sum(), top["score"])
# ```
#
# </details>
