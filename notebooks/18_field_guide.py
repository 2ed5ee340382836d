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
# # 18. A field guide to similarity measures
#
# Which of the many published measures should a new one be compared with? Few of them
# matter. When all 27 of bsim's are tuned alike, the best are those that allow for
# biases and for small overlaps, and many that look different pick the same neighbours.
#
# This chapter shows twelve measures that a reviewer may ask for, and then ranks them
# with the other fifteen. To place your own among them, see [chapter
# 13](13_your_measure.ipynb).

# %% tags=["parameters"]
folds = 5
seed = 0
recompute = []  # data sets whose stored results to compute again; minutes each
scheduler = None  # the address of a Dask scheduler
workspace = None  # a folder for the result tables

# %% tags=["definitions"]
import numpy as np
import pandas as pd
from scipy.cluster import hierarchy

import bsim
from bsim.measures import CATALOGUE, catalogue
from bsim.notebook import (
    Run,
    check,
    finding,
    finish,
    gather,
    line,
    listed,
    panels,
    provenance,
    show,
    show_source,
)

# %% [markdown]
# ## The measures
#
# Here $a$ and $b$ are two users' $n$ co-ratings, $n_u$ and $n_v$ are their whole
# counts, and $m$ is the middle of the scale. We did not have most of the papers' own
# text, so the formulas are as the literature quotes them.
#
# | Measure | Its idea, and its formula |
# |---|---|
# | **jaccard**, by [Jaccard (1901)](../docs/references.bib#jaccard1901) | Choosing the same items is what counts. $J = n / (n_u + n_v - n)$ |
# | **spearman**, by [Herlocker et al. (1999)](../docs/references.bib#herlocker1999) | Only the order of ratings means anything. PCC of the ranks |
# | **constrained_pcc**, by [Shardanand and Maes (1995)](../docs/references.bib#shardanand1995) | The middle divides like from dislike. COS of $a - m$ and $b - m$ |
# | **adjusted_cos**, by [Sarwar et al. (2001)](../docs/references.bib#sarwar2001) | Liking what all like is no evidence. COS, less each item's mean |
# | **tmj**, by [Sun et al. (2017)](../docs/references.bib#sun2017) | Both overlap and distance. $J$ times $1 - \frac{\lVert a - b \rVert}{\lVert a \rVert + \lVert b \rVert}$ |
# | **nhsm**, by [Liu et al. (2014)](../docs/references.bib#liu2014) | PIP with bounded factors. A sum like PIP's, through logistic curves, times the overlap and the likeness of habits |
# | **bcf**, by [Patra et al. (2015)](../docs/references.bib#patra2015) | It needs no co-rated item. $J$, plus a sum over *all* pairs of the two users' items, weighted by how alike their ratings are spread |
# | **hellinger**, by [Hellinger (1909)](../docs/references.bib#hellinger1909) | People who use the scale alike. 1 less the distance of the users' shares of each level |
# | **relevant_jaccard**, by [Bag et al. (2019)](../docs/references.bib#bag2019) | Prefer a neighbour who knows more. $R$ is one over $1 + \frac{1}{n} + \frac{U}{1 + U} + \frac{1}{1 + V}$, for the $U$ and $V$ items that just one has |
# | **rjmsd**, by [Bag et al. (2019)](../docs/references.bib#bag2019) | The same, with distance. $R$ times 1 less the mean squared difference |
# | **smd**, by [Amer et al. (2021)](../docs/references.bib#amer2021) | What neither chose counts too. The mean of $2n / (n_u + n_v)$ and the share of all items that both or neither has |
# | **ipwr**, by [Ayub et al. (2019)](../docs/references.bib#ayub2019) | Similar means and spreads. A mixture of a PCC around the items' means and the likeness of habits |
#
# Each is one plain function of a pair, in `bsim.measures.catalogue`. Its docstring has
# the exact formula, and says what it was **checked against**: another implementation,
# or nothing. Where a source leaves room, it says which reading we took.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
show_source(
    *(measure.function for measure in CATALOGUE.values()), folded="The twelve functions"
)
helpers = (
    "cosine ranks shared_share relevance habit_gap z_by_level root_shares ipcc_norm"
)
show_source(
    *(getattr(catalogue, name) for name in helpers.split()), folded="Their helpers"
)

# %% [markdown]
# ## On the problem cases
#
# These are the four cases of [chapter 1](01_why.ipynb#Four-problems), and a pair that
# agrees. Each is a data set of just two users, so a measure that needs the items' means
# has little to go on. A dash means undefined.

# %%
cases = {
    "equal": ([2, 4, 4], [2, 4, 4]),
    "flat": ([1, 1, 1], [5, 5, 5]),
    "opposite": ([2, 4, 4], [4, 2, 2]),
    "single": ([1], [5]),
    "cross": ([1, 3], [4, 2]),
}
values = {
    case: {
        name: measure.in_python(bsim.pair(u, v)) for name, measure in CATALOGUE.items()
    }
    for case, (u, v) in cases.items()
}
show(pd.DataFrame(values).rename_axis("measure"), 2, index=True)


# %% [markdown]
# Several give the equal pair and the opposite pair the same value. They look only at
# *which* items were rated, or at how each user spreads their ratings.
#
# ## The league
#
# Every measure, and with BS its betas and its $c$, is tuned inside the training ratings
# of the first fold, as in [chapter 9](09_fair.ipynb#The-contest), and scored on that
# fold's test ratings. That is done under the paper's predictor ("mean") and under the
# residual one, for all users and for cold ones. For lists, the measure as tuned picks
# 200 neighbours, who vote as in [chapter 16](16_top_n.ipynb#Would-BS's-neighbours-do?).


# %% tags=["definitions"]
def contest(run, predictor, train, test):
    options = {"predictor": predictor, "blend": False, **run.options}
    return bsim.compare(train, "all", test=test, **options)


def scores(comparison, view="all"):
    rows = comparison.table(view).query(
        "kind not in ['no neighbours', 'other model'] and n > 0"
    )
    return rows.set_index("measure")["mae"]


def standings(score, against_first, against_posterior):
    """Rank some scores, best first, and say which are tied with the first."""
    table = score.to_frame("score")
    table["rank"] = (
        (score - score.iloc[0]).abs().round(6).rank(method="min").astype(int)
    )
    first, ours = against_first.set_index("other"), against_posterior.set_index("other")
    table["tied"] = first["verdict"].reindex(score.index) != "better"
    table = table.assign(
        posterior=ours["verdict"], posterior_alone=ours["verdict_alone"]
    )
    return table.reset_index()


def league(run):
    train, test = run.first_fold()
    tables = []
    for predictor in "mean", "residual":
        found = contest(run, predictor, train, test)
        for name, view in {"all": "all", "cold": "cold_users"}.items():
            score = scores(found, view)
            if len(score):
                gaps = [
                    found.against(label, view)
                    for label in (score.index[0], "Posterior")
                ]
                tables.append(
                    standings(score, *gaps).assign(test=f"{predictor}, {name}")
                )

    tuned = {label: found.model(label).measure for label in scores(found).index}
    models = {
        label: bsim.Recommender(measure, head=0) for label, measure in tuned.items()
    }
    lists = bsim.evaluate_top_n(train, test, models, max_users=1000, seed=run.seed)
    ndcg = lists.set_index("measure")["ndcg"].drop("Most popular")
    ndcg = ndcg.sort_values(ascending=False, kind="stable")
    gaps = [lists.differences(label) for label in (ndcg.index[0], "Posterior")]
    return pd.concat([*tables, standings(ndcg, *gaps).assign(test="lists")])


# %% [markdown]
# Sparsity is what most of these measures claim to cure. So on two data sets we also
# thin the training ratings, and tune and score everyone again. And we count how many of
# a user's 20 nearest neighbours two measures have in common.


# %% tags=["definitions"]
def thinning(run):
    train, test = run.first_fold()
    part = train.fold_numbers(20, run.seed)
    tables = []
    for kept in 1, 0.4, 0.15, 0.05:
        for predictor in "mean", "residual":
            found = contest(run, predictor, train.take(part < round(20 * kept)), test)
            table = found.table().query("kind != 'other model'")[
                ["measure", "kind", "mae", "coverage"]
            ]
            tables.append(table.assign(kept=kept, predictor=predictor))
    return pd.concat(tables)


def shared_neighbours(run, k=20):
    nearest = {
        name: bsim.KNN(name, k).fit(run.ratings).neighbour_matrix() > 0
        for name in bsim.MEASURES
    }
    rows = [
        (one, other, (mine * theirs).sum() / max(mine.sum(), theirs.sum()))
        for one, mine in nearest.items()
        for other, theirs in nearest.items()
    ]
    return pd.DataFrame(rows, columns=["one", "other", "shared"])


# %% [markdown]
# These experiments take minutes for each data set, so the chapter shows stored results
# unless you name some in `recompute`.

# %%
for name in recompute:
    run = Run(name, None, folds, seed, scheduler=scheduler, workspace=workspace)
    run.save({"league": league(run)})
    if name in ("filmtrust", "ml-100k"):
        run.save({"thinning": thinning(run)})
    if name == "ml-100k":
        run.save({"neighbours": shared_neighbours(run)})

found = gather(workspace, ["league"])
show(provenance(found))


# %% [markdown]
# Each cell is a measure's mean rank over the data sets, and darker is better. Every
# data set has its own table, such as
# [FilmTrust's](../reports/results/filmtrust/league.csv), which also says who is tied
# with the first.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def draw_table(table, cmap, limits, text=None, height=7.0):
    (ax,) = panels(height=height)
    picture = ax.imshow(table, cmap=cmap, aspect="auto", vmin=limits[0], vmax=limits[1])
    for (row, column), value in np.ndenumerate(table if text else np.zeros((0, 0))):
        ink = "white" if sum(picture.to_rgba(value)[:3]) < 1.6 else "black"
        ax.text(
            column,
            row,
            text.format(value),
            color=ink,
            ha="center",
            va="center",
            size=8.5,
        )
    ax.set_xticks(
        range(table.shape[1]), table.columns, rotation=0 if text else 90, size=8.5
    )
    ax.set_yticks(range(len(table)), table.index, size=8.5)
    ax.grid(False)
    finish()


rows = pd.concat(results["league"] for results in found.values())
tests = ["mean, all", "mean, cold", "residual, all", "residual, cold", "lists"]
rank = rows.pivot_table("rank", "measure", "test")[tests]
rank = rank.sort_values("residual, all", kind="stable")
draw_table(
    rank.rename(columns=lambda test: test.replace(", ", "\n")),
    "Blues_r",
    (1, 27),
    "{:.1f}",
)
leaders = pd.DataFrame(
    {
        "best mean rank": rank.idxmin(),
        "its rank": rank.min(),
        "BS's rank": rank.loc["BS"],
    }
)
show(leaders.rename_axis("task"), 1, index=True)

# %% [markdown]
# No measure leads everywhere. Those near the top for ratings allow for biases or for
# small overlaps. The column for lists is nearly another league, in which overlap
# matters most: its leaders all multiply by the share of common items. They use the
# ratings' values too, and plain Jaccard is a little behind them.
#
# ## Which pick the same neighbours?
#
# The darker a cell, the more of a user's 20 nearest the two measures have in common, on
# MovieLens 100K. Each dark block is a family that a comparison needs only one member
# of.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
shared = gather(workspace, ["neighbours"])["ml-100k"]["neighbours"]
shared = shared.pivot(index="one", columns="other", values="shared")
order = shared.index[hierarchy.leaves_list(hierarchy.linkage(shared, "average"))]
draw_table(shared.loc[order, order], "Greys", (0, 1), height=5.6)

# %% [markdown]
# ## As the ratings thin out
#
# Each curve is a measure's MAE minus that of the tuned biases, which use no neighbours.
# Below 0, neighbours help. The grey lines are the other measures.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
thinned = {
    name: results["thinning"]
    for name, results in gather(workspace, ["thinning"]).items()
}
axes = panels(len(thinned), 2, height=2.6, sharex=True)
sparsest = {"mean": [], "residual": []}
for (name, table), row in zip(thinned.items(), axes.reshape(-1, 2), strict=True):
    for predictor, ax in zip(sparsest, row, strict=True):
        own = table[table["predictor"] == predictor]
        mae = own.pivot(index="kept", columns="measure", values="mae")
        measures = own.loc[own["kind"] != "no neighbours", "measure"].unique()
        gaps = mae[measures].sub(mae["Biases"], axis=0)
        ax.plot(gaps.index, gaps.to_numpy(), color="#cccccc", lw=0.7)
        for measure in "BS", "PCC", "Posterior", "nhsm", "bcf":
            line(ax, gaps[measure], measure)
        ax.set(title=f"{name}, {predictor}", xscale="log")
        ax.set_xticks(gaps.index, [f"{kept:.0%}" for kept in gaps.index])
        sparsest[predictor].append(gaps.iloc[0].min())
axes[0].figure.supxlabel("share of the training ratings kept", size="medium")
finish(axes)
finding(
    f"With 5% of the ratings of {listed(thinned)}, the best measure's MAE minus that "
    f"of the biases is {min(sparsest['mean']):+.4f} under the paper's predictor, and "
    f"{min(sparsest['residual']):+.4f} under the residual one."
)


# %% [markdown]
# No measure cures sparsity, because no formula can make up for co-ratings that are not
# there. Under the paper's predictor, thin data makes all of them worse than no
# neighbours at all. The residual predictor falls back on the biases, so it loses little
# and gains little.
#
# ## Exercises
#
# **1.** A paper proposes the Dice coefficient: twice the number of common items, over
# the sum of the two users' counts. Write it. Then decide, without running a contest,
# whether it will pick other neighbours than Jaccard does.


# %% tags=["exercise"]
def dice(pair):
    """Return 2 n / (the number of items of u + that of v)."""


dice_cases = [
    ((bsim.pair([5, 3, np.nan], [np.nan, 4, 2]),), 0.5),
    ((bsim.pair([1, 2], [5, 5]),), 1),
    ((bsim.pair([5, 3, 1, 2], [4, np.nan, np.nan, np.nan]),), 0.4),
]
check(dice, dice_cases)

# %% [markdown]
# <details><summary>Solution</summary>
#
# It equals $2J / (1 + J)$ for the Jaccard index $J$, so it picks exactly the same
# neighbours. Many "new" measures are related to old ones in this way.
#
# ```python
# def dice(pair):
#     return 2 * len(pair.a) / (len(pair.user.items) + len(pair.other.items))
#
# check(dice, dice_cases)
# ```
#
# </details>
#
# **2.** Which of the twelve can score two users who have no item in common? Decide from
# the table, and then check.
#
# <details><summary>Solution</summary>
#
# BCF, which compares items by their ratings, and Hellinger, which compares users by
# theirs.
#
# ```python
# apart = bsim.pair([5, 4, np.nan, np.nan], [np.nan, np.nan, 5, 3])
# print([name for name, m in CATALOGUE.items() if not np.isnan(m.in_python(apart))])
# ```
#
# </details>
