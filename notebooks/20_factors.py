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
# # 20. A learnt Bayesian similarity
#
# Can the paper's idea, a prior that evidence updates, match the best published
# predictors? It comes close, if the prior is on people's *tastes*, and in a blend with
# neighbours it edges ahead. The similarity of two items then follows from the
# posterior, and every prediction is still a sum over the user's own ratings.
#
# BS fixes by hand what makes two ratings alike, and [its posterior does
# little](08_corrections.ipynb#Why-the-posterior-does-so-little). Here the posterior
# does all the work. The model is the variational matrix factorisation of
# [Lim and Teh (2007)](../docs/references.bib#lim2007), with a prior that looks at which
# items a user chose, as in the SVD++ of
# [Koren (2008)](../docs/references.bib#koren2008).

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
workspace = None  # a folder for the result tables

# %% tags=["definitions"]
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import svds

import bsim
from bsim.notebook import (
    PAPER_SETS,
    STORED_RESULTS,
    Run,
    Verdict,
    bars,
    check,
    finding,
    finish,
    panels,
    show,
)

# %% [markdown]
# ## One user, by hand
#
# Suppose that films differ in two ways, action and romance, and that we know each
# film's vector $z$. A user's taste $t$ says how much they like each. With ratings
# measured from the usual level,
#
# $$
# y = t \cdot z + \text{noise}
# $$
#
# Before we see a rating we believe that $t \sim N(m, S)$. This is
# [shrinkage](09_fair.ipynb#Shrinkage) for a vector. There, precisions added up, the
# prior's and one for each reading, and the mean was the average that they weighted. The
# same holds here, with matrices in place of numbers. With noise of variance $s^2$, a
# film adds the precision $z z^T / s^2$, which lies all in its own direction: an action
# film teaches us about action alone. So the posterior is normal, with the covariance
# $C$ and the mean $\mu$:
#
# $$
# C = \left(S^{-1} + \textstyle\sum_j z_j z_j^T / s^2\right)^{-1}
# $$
#
# $$
# \mu = C \left(S^{-1} m + \textstyle\sum_j z_j y_j / s^2\right)
# $$
#
# Take $m = 0$, $S = I$ and $s = 1$. Ann rates a pure action film, $z = (2, 0)$, at
# $y = 1.5$. Her precision for action becomes $1 + 4 = 5$, and her mean
# $2 \times 1.5 / 5 = 0.6$. About romance we have learnt nothing.


# %%
def posterior(z, y):
    covariance = np.linalg.inv(np.eye(2) + z.T @ z)
    return covariance @ z.T @ y, covariance


films = np.array([[2, 0], [1, 1], [0, 2], [1.5, -1], [-1, 1.5], [2, 0.5]])
given = np.array([1.5, 0.2, -1.0, 1.6, -1.3, 1.1])
mean, covariance = posterior(films[:1], given[:1])
print("mean", mean, "variances", covariance.diagonal())

# %% [markdown]
# Each ellipse holds about two fifths of the belief. It narrows in the direction of each
# film that she rates.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
circle = np.array([np.cos(np.linspace(0, 7, 100)), np.sin(np.linspace(0, 7, 100))])
axes = panels(width=4.6, height=4.2)
for count, shade in {0: "#9aa3ad", 1: "#3b6ea5", 2: "#2a8c82", 6: "#d62728"}.items():
    mean, covariance = posterior(films[:count], given[:count])
    outline = mean[:, None] + np.linalg.cholesky(covariance) @ circle
    axes[0].plot(*outline, color=shade, label=f"{count} of her ratings")
    axes[0].plot(*mean, "o", color=shade)
axes[0].set(xlabel="taste for action", ylabel="taste for romance", aspect="equal")
finish(axes)


# %% [markdown]
# ### Where the similarity comes from
#
# Her predicted rating of a new film $i$ is $z_i \cdot \mu$. Put in the formula for
# $\mu$, and it is one term for her prior taste, plus a sum over the films that she
# rated:
#
# $$
# \hat y_i = z_i^T C S^{-1} m + \sum_j \frac{z_i^T C z_j}{s^2} \; y_j
# $$
#
# The first term is 0 while $m = 0$, and `explain` calls it "prior taste". The sum is a
# neighbourhood predictor. The fraction is the **learnt similarity** of the two films,
# for Ann. Through $C$, five films of one series share their weight, where BS would
# count each in full.
#
# ## The whole model
#
# Nobody tells us the films' vectors. But if we knew the users' tastes, the same
# formulas would give each film's posterior. So the two sides take turns, which is
# called **variational Bayes**. Three details complete it.
#
# - **Biases.** A user is $(p, b, 1)$ and an item is $(q, 1, c)$, so their product holds
#   a bias for each.
# - **Doubt.** A film's vector is itself uncertain, so $z z^T$ becomes its expected
#   value. An obscure film then moves a taste less.
# - **A prior that knows you.** Which films someone chose to rate says much about them.
#   So $m$ is a ridge regression on features of their choices, and $S$ is the spread
#   that it leaves.


# %% tags=["definitions"]
def choice_features(rated, rank=50):
    """Describe each row by what it chose, by how much, and by a constant."""
    count = np.maximum(rated.sum(axis=1), 1)
    rank = min(rank, min(rated.shape) - 1)
    along = np.zeros((len(count), 0))
    if rank:
        u, s, _ = svds(rated / np.sqrt(count)[:, None], rank, random_state=0)
        along = u * s
    return np.column_stack([along, np.log(count) - np.log(count).mean(), count**0])


class Side:
    """The users or the items. Each row is (factors, bias, 1)."""

    def __init__(self, rated, y, features, factors, rng):
        self.rated, self.y, self.features = rated, y, features
        self.mean = rng.normal(0, 0.1, (rated.shape[0], factors + 2))
        self.mean[:, -2:] = 0, 1
        self.covariance = np.zeros((*self.mean.shape, factors + 2))
        self.prior_mean = np.zeros_like(self.mean[:, :-1])
        self.prior_precision = 10 * np.eye(factors + 1)

    def as_the_other_sees_it(self):
        """Return E[e] and E[e e'], in the order (factors, 1, bias)."""
        order = [*range(self.mean.shape[1] - 2), -1, -2]
        moments = self.covariance + self.mean[:, :, None] * self.mean[:, None, :]
        return self.mean[:, order], moments[:, order][:, :, order]

    def update(self, other, noise):
        mean, moments = other.as_the_other_sees_it()
        sums = (self.rated @ moments.reshape(len(mean), -1)).reshape(
            self.covariance.shape
        )
        evidence = (
            self.y @ mean[:, :-1] - sums[:, :-1, -1]
        )  # the other's bias comes off
        C = np.linalg.inv(self.prior_precision + sums[:, :-1, :-1] / noise)
        target = self.prior_mean @ self.prior_precision + evidence / noise
        mu = np.einsum("nab,nb->na", C, target)
        self.mean[:, :-1] = mu
        self.covariance[:, :-1, :-1] = C

        F = self.features
        self.prior_mean = F @ np.linalg.solve(F.T @ F + np.eye(F.shape[1]), F.T @ mu)
        left = mu - self.prior_mean
        self.prior_precision = np.linalg.inv(left.T @ left / len(mu) + C.mean(axis=0))


# %% [markdown]
# Fitting is now a loop. To keep it short, the noise is fixed at 0.6 of the ratings'
# variance.


# %% tags=["definitions"]
def fit_and_predict(train, test, factors=8, with_choices=True, rounds=15):
    shape = len(train.users), len(train.items)
    where = train.user, train.item
    rated = sparse.csr_array((np.ones(len(train)), where), shape)
    centre, spread = train.rating.mean(), train.rating.std()
    y = sparse.csr_array(((train.rating - centre) / spread, where), shape)

    def side(rated, y):
        features = (
            choice_features(rated) if with_choices else np.ones((rated.shape[0], 1))
        )
        return Side(rated, y, features, factors, rng)

    rng = np.random.default_rng(0)
    users, items = side(rated, y), side(rated.T, y.T)
    for _ in range(rounds):
        users.update(items, noise=0.6)
        items.update(users, noise=0.6)
    item_mean, _ = items.as_the_other_sees_it()
    products = np.sum(users.mean[test.user] * item_mean[test.item], axis=1)
    return (centre + spread * products).clip(train.scale.low, train.scale.high)


# %% [markdown]
# ## What each part gains
#
# `bsim.Factors` is the same model, compiled. It also learns the noise, and how erratic
# each user and item is, and it sets the number of factors by how dense the data is.
# These are RMSEs on the first fold. On the sample, tastes gain over the biases, and the
# prior from choices gains again, since most users have too few ratings to pin a taste
# down without it.

# %%
run = Run(dataset, reading, folds, seed, workspace=workspace)
train, test = run.first_fold()
factors = bsim.Factors(seed=seed).fit(train)
neighbours = bsim.Blend(seed=seed, factors=False).fit(train)
predictions = {
    "Biases alone": fit_and_predict(train, test, factors=0, with_choices=False),
    "With tastes": fit_and_predict(train, test, with_choices=False),
    "With the prior from choices": fit_and_predict(train, test),
    "bsim.Factors": factors.predict(test.to_frame()),
    "Blend of neighbours": neighbours.predict(test.to_frame()),
}

# %% jupyter={"source_hidden": true} tags=["hide-input"]
squares = pd.DataFrame(predictions).sub(test.rating, axis=0) ** 2
rmse = squares.mean() ** 0.5
is_cold = train.per_user[test.user] < 5
run.save(
    {
        "learnt": pd.DataFrame(
            {"rmse": rmse, "cold_rmse": squares[is_cold].mean() ** 0.5}
        ).reset_index(names="model")
    }
)
bars(rmse, "RMSE", mark="bsim.Factors", zero=False)
finding(
    f"On the first fold of {run.name}, Factors has an RMSE of "
    f"{rmse['bsim.Factors']:.4f}. Biases alone have {rmse['Biases alone']:.4f}, and "
    f"the blend of neighbours has {rmse['Blend of neighbours']:.4f}."
)

# %% [markdown]
# ## The learnt similarity beside BS's
#
# Here are the nearest items to the three most rated ones, under each. BS has its
# defaults, and by item that means $c = 0$. BS asks whether two items get the same
# ratings, so any two well-liked ones seem alike. The learnt similarity leaves an item's
# general appeal out, and compares whom it appeals to.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
with_bs = bsim.KNN("bs", by="item").fit(train)
name = "item" if train.titles is None else "title"
rows = []
for code in np.argsort(-train.per_item, kind="stable")[: min(3, train.n_items)]:
    item = train.items.given[code]
    row = {"item": item if train.titles is None else train.titles[code]}
    for label, model in {"learnt": factors, "BS": with_bs}.items():
        row[label] = "\n".join(model.similar_items(item, 3)[name].astype(str))
    rows.append(row)
show(pd.DataFrame(rows), cards=True)

# %% [markdown]
# `explain` gives the sum for any prediction. `deviation` is how far the user's rating
# lay from what is usual for that item. No one rating adds much, because they share the
# weight.

# %%
user, item = test.to_frame()[["user", "item"]].iloc[0]
terms = factors.explain(user, item)
show(terms.drop(columns="overlap").head(8), 3)

# %% [markdown]
# ## Against the records
#
# These figures are stored from `benchmarks/accuracy.py`, with nothing tuned on test
# ratings. First come [two published splits](../reports/results/records.csv). GLocal-K
# is a neural model by [Han et al. (2021)](../docs/references.bib#han2021). The best
# figures that we know are those of the Bayesian SVD++ in myFM's example notebooks. That
# model has more to go on than ours. It sees each test rating's date, and it treats
# ratings as ordered classes (ordered probit). On MovieLens 100K it also has attributes
# of the users and the films.
#
# `Factors`, a single model like theirs, comes close to both records. `Blend` edges
# ahead, but it is an ensemble. And MovieLens 1M has no fixed split, so their tenth is
# not ours, and a gap of 0.002 could be luck.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
show(pd.read_csv(STORED_RESULTS / "records.csv"))

# %% [markdown]
# Then [the paper's data sets](../reports/results/svd.csv), on five folds. The verdicts
# are about `Factors` alone, against the blend of neighbours. It wins where users have
# many ratings.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
stored = pd.read_csv(STORED_RESULTS / "svd.csv", index_col="dataset").rename(PAPER_SETS)
table = pd.DataFrame({"neighbours": stored["neighbours_rmse"]})
verdicts = stored["factors_against_neighbours"]
table["Factors"] = list(map(Verdict.of, verdicts, stored["factors_rmse"]))
table["Blend"] = stored["blend_rmse"]
table["cold users: neighbours"] = stored["neighbours_cold_rmse"]
table["cold users: Factors"] = stored["factors_cold_rmse"]
show(table, index=True)

# %% [markdown]
# Last, [Bayesian SVD++](../reports/results/bayesian_svd.csv) of
# [Rendle et al. (2019)](../docs/references.bib#rendle2019), as myFM's `MyFMRegressor`.
# That has neither dates nor ordered probit, and it is weaker than the records: 0.8833
# and 0.8161 in myFM's own notebooks. We ran it on as many of the same folds as its
# sampler could finish. We did not run it on the two sparse sets. The verdicts are about
# `Blend`.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
stored = pd.read_csv(STORED_RESULTS / "bayesian_svd.csv", index_col="dataset").rename(
    PAPER_SETS
)
table = pd.DataFrame({"folds": stored["folds"], "Bayesian SVD++": stored["rmse"]})
table["Blend"] = list(map(Verdict.of, stored["blend_verdict"], stored["blend_rmse"]))
show(table, index=True)


# %% [markdown]
# ## Where it does not win
#
# Learning a vector takes ratings. On sparse data most users and items have only a few,
# and `Factors` alone gains nothing over the blend of neighbours, or loses to it. The
# same goes for cold users. That is why `Blend` keeps both, and lets held-out ratings
# decide their weights.
#
# ## Exercises
#
# **1.** A user has rated one action film, and a new one gets the similarity 0.8 to it.
# Now they rate a second, just like the first. Does each get 0.8? Decide, and then write
# the similarities for $S = I$ and $s = 1$.


# %% tags=["exercise"]
def learnt_similarities(new_film, rated_films):
    """Return z_i' C z_j for each rated film j."""


action = np.array([2.0, 0.0])
similarity_cases = [
    ((action, np.array([action])), [0.8]),
    ((action, np.array([action, action, [0, 2]])), [0.444, 0.444, 0]),
]
check(learnt_similarities, similarity_cases)

# %% [markdown]
# <details><summary>Solution</summary>
#
# One action film gets the weight 0.8. Two of them do not get 0.8 each: they say the
# same thing, so they share it. The romance says nothing about action.
#
# ```python
# def learnt_similarities(new_film, rated_films):
#     covariance = np.linalg.inv(np.eye(2) + rated_films.T @ rated_films)
#     return rated_films @ covariance @ new_film
#
# check(learnt_similarities, similarity_cases)
# ```
#
# </details>
#
# **2.** Ask `factors.predict_interval` about the most rated item, for the most active
# user and for a stranger. Why are the two widths not further apart?
#
# <details><summary>Solution</summary>
#
# More ratings remove doubt about a taste, but not the noise in each rating, and the
# noise is the larger part.
#
# ```python
# busiest = train.users.given[train.per_user.argmax()]
# best_known = train.items.given[train.per_item.argmax()]
# show(factors.predict_interval([busiest, "a stranger"], best_known), 2)
# ```
#
# </details>
