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
# Many measures have been published since the paper, and a reviewer will ask for them. This chapter shows twelve more,
# and then ranks all 27 of bsim's on equal terms. To place your own among them, see
# [chapter 13](13_your_measure.ipynb#Place-it-in-the-league).

# %% tags=["parameters"]
folds = 5
seed = 0
recompute = []  # data sets whose stored results to compute again; minutes each
scheduler = None  # the address of a Dask scheduler
workspace = None  # a folder for the result tables

# %% tags=["definitions"]
import inspect

import numpy as np
import pandas as pd
import seaborn as sns
from IPython.display import Markdown, display
from scipy.cluster import hierarchy

import bsim
from bsim.measures import CATALOGUE
from bsim.notebook import Run, definitions, finding, finish, gather, line, listed, panels, provenance, say, show

# %% [markdown]
# ## The measures
#
# Each is one plain function of a pair, as in [chapter 13](13_your_measure.ipynb). We did not have the sources
# themselves, only their formulas as the literature quotes them. Where those leave room, the docstring says which
# reading we took. Check it against the source before you cite a result.

# %%
helpers = [getattr(bsim.measures.catalogue, name) for name in ("cosine", "ranks", "z_by_level", "root_shares")]
functions = [measure.function for measure in CATALOGUE.values()] + helpers
display(Markdown("\n".join(f"```python\n{inspect.getsource(function)}```" for function in functions)))

# %% [markdown]
# ## On the problem cases
#
# These are the four cases of [chapter 1](01_why.ipynb), and the pairs of [Table II](04_table_ii.ipynb). Each pair is
# a data set of two users, so a measure that needs the items' means has little to go on. A dash means undefined.


# %%
def plainly(measure, u, v):
    return measure.in_python(bsim.pair(u, v))


printed = definitions(4).TABLE_II
pairs = definitions(1).CASES | {name: (row["u"], row["v"]) for name, row in printed.iterrows()}
values = pd.DataFrame({case: {name: plainly(m, *uv) for name, m in CATALOGUE.items()} for case, uv in pairs.items()})
show(values.iloc[:, :4].rename_axis("measure"), 2, index=True)
show(values.iloc[:, 4:].rename_axis("measure"), 2, index=True)
blind = values.index[values[["a1", "a2", "a3", "a4", "a5"]].nunique(axis=1, dropna=False) == 1]
say(f"These cannot tell the pairs a1 to a5 apart: {listed(blind)}.")

# %% [markdown]
# ## The league
#
# Every measure is tuned alike inside the training ratings of the first fold, as in [chapter 9](09_fair.ipynb), and
# scored on that fold's test ratings. That is done under the paper's predictor ("mean") and under the residual one,
# for all users and for cold ones. For lists, the measure as tuned picks the 200 neighbours of
# [chapter 16's step 3](16_top_n.ipynb#Step-3:-neighbours,-for-every-item).
#
# A measure is **tied** with the first if the bootstrap, with Holm's correction, cannot tell them apart.


# %% tags=["definitions"]
def contest(run, extra, predictor, train=None):
    whole, test = run.first_fold()
    train = whole if train is None else train
    return bsim.compare(train, extra, test=test, predictor=predictor, blend=False, **run.options)


def scores(comparison, view="all"):
    rows = comparison.table(view).query("kind not in ['no neighbours', 'other model'] and n > 0")
    return rows.set_index("measure")["mae"]


def standings(score, against):
    """`score` is best first. `posterior` is the verdict on Posterior against each row."""
    first, ours = (against(label).set_index("other") for label in (score.index[0], "Posterior"))
    table = score.to_frame("score").assign(rank=(score - score.iloc[0]).abs().round(6).rank(method="min").astype(int))
    table["tied"] = first["verdict"].reindex(score.index).fillna("tie") == "tie"
    return table.assign(posterior=ours["verdict"], posterior_alone=ours["verdict_alone"]).reset_index()


# %% tags=["definitions"]
def league(run):
    tables = []
    for predictor in ("mean", "residual"):
        found = contest(run, "all", predictor)
        for view in ("all", "cold_users"):
            if len(score := scores(found, view)):
                table = standings(score, lambda label, found=found, view=view: found.against(label, view))
                tables.append(table.assign(test=f"{predictor}, {view.replace('_users', '')}"))
    tuned = {label: eval(found.code(label)).measure for label in scores(found).index}
    models = {label: bsim.Recommender(measure, head=0) for label, measure in tuned.items()}
    lists = bsim.evaluate_top_n(*run.first_fold(), models, max_users=1000, seed=run.seed)
    ndcg = lists.set_index("measure")["ndcg"].drop("Most popular").sort_values(ascending=False, kind="stable")
    return {"league": pd.concat([*tables, standings(ndcg, lists.differences).assign(test="lists")])}


# %% [markdown]
# Sparsity is what most of these measures claim to cure. So on the smaller data sets we also thin the training
# ratings, and tune and score everyone again.


# %% tags=["definitions"]
def thin(run):
    train, tables = run.first_fold()[0], []
    draw = np.random.default_rng(run.seed).random(len(train))
    for kept in (1, 0.4, 0.15, 0.05):
        for predictor in ("mean", "residual"):
            table = contest(run, "all", predictor, train.take(draw < kept)).table().query("kind != 'other model'")
            tables.append(table[["measure", "kind", "mae", "coverage"]].assign(kept=kept, predictor=predictor))
    return {"thinning": pd.concat(tables)}


def which_neighbours(run, k=20):
    """The share of a user's k nearest that two measures have in common, at their default settings."""
    nearest = {name: bsim.KNN(name, k).fit(run.ratings).neighbour_matrix() > 0 for name in bsim.MEASURES}
    shared = [(a, b, (A * B).sum() / max(A.sum(), B.sum())) for a, A in nearest.items() for b, B in nearest.items()]
    return {"neighbours": pd.DataFrame(shared, columns=["one", "other", "shared"])}


# %%
for name in recompute:
    run = Run(name, None, folds, seed, [], scheduler, workspace)
    run.save(league(run) | (thin(run) if name in ("filmtrust", "ml-100k") else {}))
    run.save(which_neighbours(run) if name == "ml-100k" else {})

found = gather(workspace, ["league"])
show(provenance(found))
rows = pd.concat(results["league"].assign(data=name) for name, results in found.items())

# %% [markdown]
# Each cell is a measure's mean rank over the data sets, and in brackets the number on which it is first or tied with
# the first. Every data set has its own table, such as [FilmTrust's](../reports/results/filmtrust/league.csv).

# %%
rank, tied = (
    rows.pivot_table(column, "measure", "test", how, sort=False) for column, how in [("rank", "mean"), ("tied", "sum")]
)
rank = rank.loc[
    rank.mean(axis=1).sort_values(kind="stable").index, sorted(rank.columns, key=lambda test: test == "lists")
]
cells = rank.map("{:.1f}".format) + tied.loc[rank.index, rank.columns].map(" ({:.0f})".format)
sets = rows.groupby("test")["data"].nunique()
show(cells.rename(columns=lambda test: f"{test} ({sets[test]} sets)"), index=True)

# %% [markdown]
# And the ranks on each data set for all users, under the residual predictor. A star marks a tie with the first.

# %%
some = rows[rows["test"] == "residual, all"]
some = some.assign(cell=some["rank"].astype(str) + np.where(some["tied"], "*", ""))
show(
    some.pivot(index="measure", columns="data", values="cell").loc[rank["residual, all"].sort_values().index],
    index=True,
)

# %% [markdown]
# ## Which pick the same neighbours?
#
# This is the share of each user's 20 nearest that two measures have in common, on MovieLens 100K. Measures that look
# alike on paper need not agree, and many that look different do.

# %%
shared = gather(workspace, ["neighbours"])["ml-100k"]["neighbours"].pivot(index="one", columns="other", values="shared")
order = shared.index[hierarchy.leaves_list(hierarchy.linkage(shared, "average"))]
(ax,) = panels(width=8, height=6.6)
sns.heatmap(
    shared.loc[order, order], vmin=0, vmax=1, cmap="Greys", square=True, xticklabels=True, yticklabels=True, ax=ax
)
ax.set(xlabel="", ylabel="")
finish()
closest = shared.where(np.triu(np.ones(shared.shape, bool), 1)).stack().nlargest(3)
say(f"The closest pairs: {listed(f'{a} and {b} ({share:.0%})' for (a, b), share in closest.items())}.")

# %% [markdown]
# ## As the ratings thin out
#
# Each curve is a measure's MAE minus that of the biases, which use no neighbours. Below 0, neighbours help. The grey
# lines are the other measures.

# %%
thinned = {name: results["thinning"] for name, results in gather(workspace, ["thinning"]).items()}
cases = [(name, predictor) for name in thinned for predictor in ("mean", "residual")]
axes, sparsest = panels(len(thinned), 2, height=2.8, sharex=True), {}
for ax, (name, predictor) in zip(axes, cases, strict=True):
    own = thinned[name].query("predictor == @predictor and (kind != 'no neighbours' or measure == 'Biases')")
    mae = own.pivot(index="kept", columns="measure", values="mae")
    gaps = mae.drop(columns="Biases").sub(mae["Biases"], axis=0)
    ax.plot(gaps.index, gaps.to_numpy(), color="#cccccc", lw=0.7)
    for measure in ("BS", "PCC", "Posterior", "nhsm", "bcf"):
        line(ax, gaps[measure], measure)
    ax.set(title=f"{name}, {predictor} predictor", xscale="log", xlabel="share of the training ratings kept")
    ax.set_xticks(gaps.index, [f"{kept:.0%}" for kept in gaps.index])
    sparsest[name, predictor] = gaps.iloc[0].min()
finish(axes)

# %%
leaders = [f"{rank[test].idxmin()} ({test})" for test in rank]
best_gap = pd.Series(sparsest).groupby(level=1).min()
finding(
    f"Over {len(found)} data sets, the best mean ranks among {len(rank)} measures go to {listed(leaders)}. BS has a mean "
    f"rank of {rank['mean, all']['BS']:.1f} under the paper's predictor, and {rank['residual, all']['BS']:.1f} under the "
    f"residual one. With 5% of the ratings of {listed(thinned)}, the best measure's MAE minus that of plain biases is "
    f"{best_gap['mean']:+.4f} under the paper's predictor and {best_gap['residual']:+.4f} under the residual one."
)

# %% [markdown]
# ## Exercises
#
# **1.** Which of the twelve can score two users who have no item in common?
#
# <details><summary>Solution</summary>
#
# BCF, which compares items by their ratings, and Hellinger, which compares users by theirs.
#
# ```python
# apart = [5, 4, np.nan, np.nan], [np.nan, np.nan, 5, 3]
# assert [name for name, m in CATALOGUE.items() if not np.isnan(plainly(m, *apart))] == ["bcf", "hellinger"]
# ```
#
# </details>
#
# **2.** Show that `relevant_jaccard` is not symmetric.
#
# <details><summary>Solution</summary>
#
# ```python
# few, many = [4, np.nan, np.nan], [4, 3, 5]
# assert plainly(CATALOGUE["relevant_jaccard"], few, many) > plainly(CATALOGUE["relevant_jaccard"], many, few)
# ```
#
# </details>
