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
# # 10. Do we reproduce the published curves?
#
# Does the code in this book give the authors' figures? As far as they can be checked,
# yes: every point of their conference version's curves comes out within 0.01 of a star,
# and most are far closer.
#
# That has to be shown before we judge their claims. The journal's figures were not
# available to us as numbers. But the conference version,
# [Guo et al. (2013)](../docs/references.bib#guo2013), draws its curves as vectors, so
# its values can be read to about 0.0003. They are of MAE alone, with the $c$ of Table
# III, and with consistency as the only factor. So they test neither singularity nor
# semantics. They match only if covered ratings are scored.
#
# This check is not blind. Where the papers leave a rule open, we chose the reading that
# matches these curves, and [chapter 11](11_ledger.ipynb#The-readings-that-we-chose)
# lists those choices.

# %% tags=["parameters"]
workspace = None  # the folder in which chapters 6 to 9 left their tables

# %% [markdown]
# ## Their points beside ours
#
# Ours are in the tables that chapters 6 to 8 saved. A data set that was not part of
# this run is taken from the results that are stored with bsim, as the table says.

# %% tags=["definitions"]
import pandas as pd

from bsim.notebook import (
    DATA,
    PAPER_SETS,
    colour,
    finding,
    finish,
    gather,
    line,
    panels,
    provenance,
    say,
    show,
)

TABLES = ["curves", "factors", "variants"]


def beside_published(found):
    """Return each published point with ours, and the gap between them."""
    tables = [
        found[name][table].assign(dataset=name)
        for name in PAPER_SETS
        for table in TABLES
    ]
    ours = pd.concat(tables).query(
        "view == 'all' and scored == 'covered' and measure != 'BS'"
    )
    ours = ours.replace({"measure": {"Consistency": "BS"}}).rename(
        columns={"mae": "ours"}
    )
    theirs = pd.read_csv(DATA / "published" / "ijcai2013_mae.csv")
    both = theirs.merge(ours[["dataset", "measure", "k", "ours"]])
    return both.assign(gap=(both["ours"] - both["mae"]).abs())


# %%
found = gather(workspace, TABLES)
points = beside_published(found)
show(provenance({name: found[name] for name in PAPER_SETS}))


# %% [markdown]
# ## Six measures on five data sets
#
# Lines are ours, and circles are the authors' (their Figure 3). Their folds are
# unknown, so a small gap is to be expected. Flixster is left out, because their sample
# of it is unpublished. The table has the largest gap in MAE over the ten values of $K$.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def draw(points):
    names = [name for name in PAPER_SETS if name in set(points["dataset"])]
    axes = panels((len(names) + 1) // 2, 2, height=2.4)
    for ax, name in zip(axes, names, strict=False):
        own = points[points["dataset"] == name].set_index("k")
        for measure, curve in own.groupby("measure"):
            line(ax, curve["ours"], measure, marker="")
            ax.plot(curve["mae"], "o", mfc="none", ms=4, color=colour(measure))
        ax.set(title=f"{PAPER_SETS[name]}, MAE", xlabel="K")
    axes[-1].set_visible(len(names) == len(axes))
    finish(axes)
    show(points.pivot_table("gap", "dataset", "measure", "max"), index=True)


of_measures = points[points["figure"] == 3]
draw(of_measures)

# %% [markdown]
# ## The parts of BS
#
# Their Figure 2 drops chance correlation, and then the weights of the evidence
# ($c = 0$). Again, look for circles that leave their lines.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
of_parts = points[points["figure"] == 2]
draw(of_parts)
places = of_measures.groupby(["dataset", "k"])[["mae", "ours"]].rank()
is_same = places["mae"] == places["ours"]
same_order = is_same.groupby([of_measures["dataset"], of_measures["k"]]).all()
say(
    f"The six measures come in the published order in {same_order.sum()} of the "
    f"{len(same_order)} combinations of data set and K."
)
gap = of_measures["gap"]
finding(
    f"Of the {len(gap)} points of the conference version, for six measures on five "
    "data sets, "
    f"{(gap <= 0.01).sum()} are reproduced to within 0.01 in MAE. The mean gap is "
    f"{gap.mean():.4f} and the largest is {gap.max():.4f}. For the parts of BS, the "
    f"largest is {of_parts['gap'].max():.4f}."
)

# %% [markdown]
# ## What it means
#
# The circles sit on the lines, and it is to the authors' credit that their description
# was enough for this. Where two measures are closer than the gap between our folds and
# theirs, their order can still differ, as the count above shows.
#
# The match does not prove that our code is theirs in every detail. Some of the
# journal's claims fail in [chapter 11](11_ledger.ipynb) even under its own protocol.
# For example, its Table IV has $t = -2.07$ for MovieLens 100K, where we get $+3.73$. We
# do not know the cause. It may lie in singularity or semantics, which these curves do
# not test, or in the folds.
