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
# # 16. The top ten
#
# Does a model that predicts ratings well also make good lists? No: ranking by predicted
# rating usually loses to a list of the most popular items. A good list needs a model of
# what users will *choose*, and this chapter builds one.
#
# It works on ratings, and also on events such as clicks and purchases, where every item
# that a user has counts as liked.

# %% tags=["parameters", "takes-events"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
measures = []  # more measures: names, objects or "file.py:name"
workspace = None  # a folder for the result tables

# %% tags=["definitions"]
import numpy as np
import pandas as pd
from scipy import sparse

import bsim
from bsim.notebook import (
    STORED_RESULTS,
    Run,
    Verdict,
    bars,
    c_note,
    check,
    finding,
    say,
    show,
    turned_round,
)

# %% [markdown]
# ## The test
#
# On the first fold, for up to 500 random users, every item that the user does not have
# yet competes for ten places. A **hit** is an item that they **liked** in the test set:
# one that they rated at least three quarters up the scale.
#
# **NDCG** ([Järvelin and Kekäläinen (2002)](../docs/references.bib#jarvelin2002))
# counts a hit at place $j$ as $1 / \log_2(j + 1)$, and divides the total by the best
# possible one. So it runs from 0 to 1, and rewards hits near the top. [The
# method](../docs/method.md#Lists) defines the other metrics.


# %% tags=["definitions"]
def score_lists(run, models, **options):
    train, test = run.first_fold()
    if not (test.liked & (train.per_user[test.user] > 0)).any():
        say("No known user has a liked test rating, so lists cannot be scored.")
        return None
    return bsim.evaluate_top_n(
        train, test, models, max_users=500, seed=run.seed, **options
    )


# %%
run = Run(dataset, reading, folds, seed, measures, workspace=workspace, events=True)
train, test = run.first_fold()

# %% [markdown]
# ## Why ranking by predicted rating fails
#
# `KNN` can rank by the predicted **rating**, or by **votes**: the total similarity of
# the neighbours who rated the item. This part needs ratings, and it has $K = 50$. First
# look at one user's ten under each way of ranking, with each item's number of raters.

# %%
BS = bsim.Bayesian(beta1=0.1, beta2=0, c=0.9, delta=0)  # the paper's for MovieLens 1M
knns = {"BS": BS, "PCC": "pcc", "Jaccard MSD": "jaccard_msd"} | run.own
by_prediction = score_lists(run, knns, k=50) if run.has_ratings else None


def ten_of(model, user, **options):
    rows = model.recommend(user, **options)
    raters = train.per_item[train.items.codes(rows["item"])]
    return pd.Series(map("{} [{}]".format, rows.get("title", rows["item"]), raters))


if run.has_ratings:
    user = train.users.given[train.per_user.argsort(kind="stable")[-train.n_users // 2]]
    knn = bsim.KNN(BS, 50).fit(train)
    tens = {f"by {way}": ten_of(knn, user, rank_by=way) for way in ("rating", "votes")}
    show(pd.DataFrame(tens))
    say(c_note(BS, train))

# %% jupyter={"source_hidden": true} tags=["hide-input"]
if by_prediction is not None:
    run.save({"top_n": by_prediction})
    labels = by_prediction["measure"] + " by " + by_prediction["rank_by"]
    labels[0] = "Most popular"
    bars(by_prediction["ndcg"].set_axis(labels), "NDCG", 3, mark="Most popular")


# %% [markdown]
# The bars score such lists for all the tested users. A predicted rating says how much
# the user would like an item *if they chose it*. It says nothing of whether they would.
# On the sample, the highest predictions go to old classics that few people pick, and
# that those few love. Votes do better, because they count who chose the item.
#
# ## Step 1: predict the choice itself
#
# Let $X$ have a row for each user and a column for each item, with a 1 where the user
# has the item. EASE, by [Steck (2019)](../docs/references.bib#steck2019), learns a
# weight $B_{ij}$ from each item to each other, so that $XB$ resembles a target $Y$. It
# is a **ridge regression**, least squares with a penalty $\lambda$ on the weights, in
# which no item may predict itself. The penalty is [shrinkage](09_fair.ipynb#Shrinkage)
# again, for many unknowns at once.
#
# With $P = (X^T X + \lambda I)^{-1}$, the solution is
#
# $$
# B = P X^T Y - P \, \mathrm{diag}(g)
# $$
#
# where each $g_j$ is chosen to make $B_{jj} = 0$. $B$ grows with the square of the
# number of items, so it can cover only the **head**, the most popular ones. Here that
# is 1,000.


# %%
def ridge(X, Y, penalty=200, head=1000):
    """Return the function that scores all items for a row of X."""
    top = np.argsort(-(X > 0).sum(axis=0), kind="stable")[:head]
    inputs, targets = X[:, top], Y[:, top]
    P = np.linalg.inv((inputs.T @ inputs).toarray() + penalty * np.eye(len(top)))
    free = P @ (inputs.T @ targets).toarray()
    B = free - P * (free.diagonal() / P.diagonal())

    def scores(x):
        out = np.zeros(len(x))
        out[top] = x[top] @ B
        return out

    return scores


# %% [markdown]
# ## Step 2: from what was rated to what is liked
#
# So far a rating's value is ignored. Now a liked item counts as 1, and one that was
# merely rated as 0.5 in $X$ and 0.2 in $Y$. For events without ratings this changes
# nothing.
#
# ## Step 3: a walk that reaches every item
#
# For the **tail**, the items beyond the head, we walk: from a user's items to everyone
# who has them, and on to those people's items. Each step divides by a power of the
# counts, so that busy users and best sellers do not drown the rest. With $A$ for the
# matrix so scaled, the walk is $G = A^T A$.
#
# Its favourites are still items that are popular all around the user. A second round,
# $G^2$, finds just those, so we **sharpen** the walk by subtracting it. The idea is
# that of GF-CF, by [Shen et al. (2021)](../docs/references.bib#shen2021), and BSPM, by
# [Choi et al. (2023)](../docs/references.bib#choi2023). No items-by-items matrix is
# ever built.
#
# Dividing by a tiny count has a price: one obscure item that two light users share can
# outweigh all else. So we **smooth** the counts, by adding 30 to each. Like chapter 2's
# prior, those 30 imagined ratings keep a few real ones from counting for too much.


# %%
def walk(X, Y, sharpening=0.9, smoothing=30):
    of_user = (X.sum(axis=1) + smoothing)[:, None] ** -0.3
    count = X.sum(axis=0) + smoothing
    A = (X * of_user / np.sqrt(count)).tocsr()
    votes = (Y * of_user / np.sqrt(count)).T.tocsr()
    strongest = np.ones(X.shape[1])
    for _ in range(15):  # finds G's largest eigenvalue, which we divide by
        strongest = A.T @ (A @ strongest) / np.linalg.norm(strongest)
    largest = np.linalg.norm(strongest)

    def scores(x):
        near = A @ (x / count**0.4)
        further = A @ (A.T @ near) / largest
        return count**0.4 * (votes @ (near - sharpening * further)) / largest

    return scores


# %% [markdown]
# ## Step 4: add them
#
# The ridge is the more precise, and the walk sees further. Any object with `fit` and
# `recommend` can be tested, so a small class puts the steps together.


# %%
class Steps:
    def __init__(self, *parts, rated=(0.5, 0.2)):
        self.parts = parts
        self.rated = rated

    def fit(self, ratings):
        self.ratings = ratings
        shape = len(ratings.users), len(ratings.items)
        where = ratings.user, ratings.item
        self.X, Y = (
            sparse.csr_array((np.where(ratings.liked, 1, v), where), shape)
            for v in self.rated
        )
        self.scorers = [part(self.X, Y) for part in self.parts]

    def recommend(self, user, n):
        (x,) = self.X[self.ratings.users.codes([user])].toarray()
        scores = np.where(x > 0, -np.inf, sum(scorer(x) for scorer in self.scorers))
        best = np.argsort(-scores.round(9), kind="stable")[:n]
        return self.ratings.items.given[best[x[best] == 0]]


# %% [markdown]
# `bsim.Recommender` is these four steps with a head of 4,000. It also gives less weight
# to users who have very many items, and it learns the penalty, the sharpening, the
# smoothing and the mix on a part of its training data.

# %%
steps = {
    "1: ridge": Steps(ridge, rated=(1.0, 1.0)),
    "2: ridge on likes": Steps(ridge),
    "3: walk alone": Steps(lambda X, Y: walk(X, Y, sharpening=0, smoothing=0.5)),
    "3: sharpened": Steps(lambda X, Y: walk(X, Y, smoothing=0.5)),
    "3: and smoothed": Steps(walk),
    "4: both": Steps(ridge, walk),
    "Recommender": bsim.Recommender(seed=seed),
}
lists = score_lists(run, steps)

# %% jupyter={"source_hidden": true} tags=["hide-input"]
if lists is None:
    finding(f"The lists of {run.name} cannot be scored.")
else:
    run.save({"lists": lists})
    ndcg = lists.set_index("measure")["ndcg"]
    bars(ndcg, "NDCG", 3, mark="Recommender")
    show(lists[["measure", "ndcg", "recall", "catalogue", "novelty", "diversity"]], 3)
    lead = lists.differences("Recommender").set_index("other").loc["Most popular"]
    finding(
        f"On {run.name}, Recommender has an NDCG of {ndcg['Recommender']:.3f}, and "
        f"the most popular items have {ndcg['Most popular']:.3f}. The verdict on "
        f"Recommender is: {lead['verdict']}."
    )


# %% [markdown]
# In the table, `recall` is the share of the likes that were found, and `catalogue` the
# share of all items that reach some list. On the sample, the ridge doubles the score of
# the popular items, and sharpening both lifts the walk and spreads it over more items.
#
# The hand-made steps are not tuned, and 500 users leave a noise of about 0.01, so read
# the large steps and not the small ones. Tuning is noisy too, so on small data
# `Recommender` can land below them.
#
# Only an item that the user went on to choose can hit. That favours popular items, and
# counts against a good suggestion that they never saw.
#
# ## Would BS's neighbours do?
#
# The paper's measure could pick the voters, in place of the walk. To be fair to it, we
# give it as many candidates as a cosine of likes, with $c$ at 0 and at 0.9, and tune
# both inside the training ratings. Then we add each winner to the same ridge, with a
# share that is tuned too.


# %%
def try_neighbours(train, test):
    kinds_of_bs = [bsim.Bayesian(), BS, bsim.Bayesian(0.2, 0.2, c=0.9, delta=0)]
    ks = [10, 30, 60, 100, 300, 1000]
    alone = {
        "BS": [
            bsim.Recommender(bs, k, head=0) for bs in kinds_of_bs for k in (30, 300)
        ],
        "Cosine": [bsim.Recommender(bsim.LikedCosine(), k, head=0) for k in ks],
    }
    tuned = bsim.compare_top_n(
        train, alone, test=test, rivals=[], max_users=500, seed=seed
    )
    models = {f"{label} alone": tuned.model(label) for label in alone}
    models |= {
        f"Ridge and {label}": tuned.model(label).set_params(head=1000)
        for label in alone
    }
    return score_lists(run, models | {"Ridge alone": bsim.Recommender(k=0, head=1000)})


# %% jupyter={"source_hidden": true} tags=["hide-input"]
if run.has_ratings and lists is not None:
    with_neighbours = try_neighbours(train, test)
    gaps = turned_round(with_neighbours.differences("Ridge alone")).set_index("other")
    table = with_neighbours.set_index("measure")[["ndcg"]]
    table[["gain over the ridge", "low", "high"]] = gaps[["difference", "low", "high"]]
    show(table, 3, index=True)


# %% [markdown]
# An interval that holds 0 means that the data cannot tell the two apart. BS looks at
# how two users rate the items that they share. For lists it matters more *which* items
# they share, and the cosine sees that. Beside the ridge, though, neither has much to
# add on the sample.
#
# ## Against the established models
#
# [These results](../reports/results/lists.csv) are stored from `benchmarks/lists.py`.
# The rivals are EASE; RP3beta, a walk by
# [Paudel et al. (2017)](../docs/references.bib#paudel2017); and iALS, the matrix
# factorisation of [Hu et al. (2008)](../docs/references.bib#hu2008). They get the same
# graded inputs as Recommender, and each is tuned inside the training ratings of the
# first fold. EASE covers the 4,000 or the 12,000 most rated items, whichever tunes
# better. Each verdict is about that rival, against Recommender, for up to 10,000 users.
# The table behind the link has each rival's settings, and names any that ended at the
# edge of its grid.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def show_stored(table):
    stored = turned_round(pd.read_csv(STORED_RESULTS / f"{table}.csv"))
    stored["cell"] = [
        f"{row.ndcg:.4f}" if pd.isna(row.verdict) else Verdict.of(row.verdict, row.ndcg)
        for row in stored.itertuples()
    ]
    cells = stored.pivot(index="dataset", columns="measure", values="cell")
    show(cells.loc[stored["dataset"].unique(), stored["measure"].unique()], index=True)


show_stored("lists")

# %% [markdown]
# On ratings, a well-tuned EASE is about as good. It trails a little on MovieLens 1M,
# and clearly only on Epinions. On BookCrossing, RP3beta is as good too, and iALS might
# catch up: it was still gaining at 512 factors, the most that we tried there.
#
# What Recommender adds is that it needs no tuning from you, and that it follows time.
# Its design was settled on inner splits of these data sets and of the next two, with
# their test scores in sight, so none is a blind test.
#
# [On events](../reports/results/events.csv), the rivals are EASE and the `implicit`
# library's ALS, which is that same factorisation. Gowalla has 41,000 places, most of
# them in the tail, and its lists have 20 items. Online Retail is split by time, which
# is the subject of [the next chapter](17_time.ipynb).

# %% jupyter={"source_hidden": true} tags=["hide-input"]
show_stored("events")

# %% [markdown]
# These two rivals are not the best that is known on Gowalla. ALS is fixed at 128
# factors, and its penalty ended at the edge of its grid. EASE covers only the 12,000
# most popular items, which costs it much. On the same split, the BARS leaderboard gives
# EASE 0.147 over all items, and LightGCN
# ([He et al. (2020)](../docs/references.bib#he2020)) 0.155. BSPM's published 0.160 is
# ahead of Recommender.
#
# ## A blind test
#
# Two published splits were kept aside until the models were final, and each was then
# run once, with default settings. Nothing was designed or tuned on them. Douban has
# ratings, where a lower RMSE is better, and Amazon CDs has purchases.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
blind = pd.read_csv(STORED_RESULTS / "blind.csv")
show(blind[["dataset", "measure", "metric", "score", "source"]])


# %% [markdown]
# On Douban, `Blend` is a little ahead of the published figure, but by less than twice
# its standard error of about 0.005, and `Factors` alone is behind it. On Amazon CDs,
# Recommender is clearly ahead of UltraGCN. Later papers may have higher figures on
# both.

# %% [markdown]
# ## Exercises
#
# **1.** One list has a single hit, in first place. Another has two hits, in places 2
# and 3. The user liked five items. Predict which list NDCG prefers, and whether either
# can reach 1. Then write it.


# %% tags=["exercise"]
def ndcg_of(hits, liked):
    """Return the list's NDCG. `hits` has a 1 or a 0 for each place."""


ndcg_cases = [
    (([1, 0, 0], 1), 1),
    (([0, 0, 1], 1), 0.5),
    (([0, 1, 1], 5), 0.531),
    (([1, 0, 0], 5), 0.469),
]
check(ndcg_of, ndcg_cases)

# %% [markdown]
# <details><summary>Solution</summary>
#
# The second, narrowly: the discount is mild, so two lower hits outweigh one at the top.
# Neither reaches 1, because the best possible list has a hit in each of its first
# places, until the liked items or the places run out.
#
# ```python
# def ndcg_of(hits, liked):
#     discount = 1 / np.log2(np.arange(len(hits)) + 2)
#     return discount @ hits / discount[:liked].sum()
#
# check(ndcg_of, ndcg_cases)
# ```
#
# </details>
#
# **2.** Check that `ridge` lets no item predict itself: score a user who has just one
# item. What would go wrong otherwise?
#
# <details><summary>Solution</summary>
#
# That item's own score is 0. Without the constraint, the best way to reproduce $X$
# would be to copy it, and the model would learn little about other items.
#
# ```python
# X = sparse.csr_array(np.random.default_rng(0).integers(2, size=(30, 6)).astype(float))
# print(ridge(X, X, penalty=5)(np.array([1, 0, 0, 0, 0, 0])).round(3))
# ```
#
# </details>
