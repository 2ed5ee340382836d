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
# Before judging the paper's claims, we should show that this code is the authors' method. The journal's figures were
# not available to us as numbers. But the conference version (Guo, Zhang and Yorke-Smith, IJCAI 2013) draws its curves
# as vectors, so its values can be read to about 0.0003. It scores covered ratings and uses consistency as the only
# factor.
#
# This check is not blind. Where the papers leave a rule open (the prior, ties between neighbours, the form of MSD, the
# divisor in SM), we chose the reading that matches these curves. [Chapter 11](11_ledger.ipynb#The-readings-that-we-chose) lists
# them.
#
# Data sets that were not part of this run are shown from the results stored with bsim.

# %% tags=["parameters"]
workspace = None  # the folder in which chapters 6 to 9 left their tables

# %% tags=["definitions"]
import pandas as pd

from bsim.notebook import DATA, colour, definitions, finding, finish, gather, line, panels, provenance, show

paper = definitions(6)


def beside_published(found):
    """Each published point with ours, and `gap`, ours minus theirs."""
    tables = [
        found[name][table].assign(dataset=name) for name in paper.FULL for table in ("curves", "factors", "variants")
    ]
    ours = pd.concat(tables).query("view == 'all' and scored == 'covered' and measure != 'BS'")
    ours = ours.replace({"measure": {"Consistency": "BS"}}).rename(columns={"mae": "ours"})
    both = pd.read_csv(DATA / "published" / "ijcai2013_mae.csv").merge(ours[["dataset", "measure", "k", "ours"]])
    return both.assign(gap=both["ours"] - both["mae"])


# %%
found = gather(workspace, ["curves", "factors", "variants"])
show(provenance({name: found[name] for name in paper.FULL}))
points = beside_published(found)

# %% [markdown]
# ## Six measures on five data sets
#
# Lines are ours and circles are the authors' (their Figure 3). Their folds are unknown, so a small gap is to be
# expected. Flixster is left out because their sample of it is unpublished. The table has the largest gap in MAE over
# the ten values of $K$.


# %% tags=["definitions"]
def draw(points):
    names = [name for name in paper.FULL if name in set(points["dataset"])]
    axes = panels(-(-len(names) // 2), 2, height=2.7)
    for ax, name in zip(axes, names, strict=False):
        for measure, curve in points[points["dataset"] == name].set_index("k").groupby("measure"):
            line(ax, curve["ours"], measure, marker="")
            ax.plot(curve["mae"], "o", mfc="none", ms=4, color=colour(measure))
        ax.set(title=paper.SHORT[name], xlabel="K", ylabel="MAE")
    axes[-1].set_visible(len(names) == len(axes))
    finish(axes)


def largest_gaps(points):
    return points["gap"].abs().groupby([points["dataset"], points["measure"]]).max().unstack()


# %%
draw(measures := points[points["figure"] == 3])
show(largest_gaps(measures), index=True)

# %% [markdown]
# ## The parts of BS
#
# Their Figure 2 drops chance correlation, and then the evidence weights ($c = 0$).

# %%
draw(parts := points[points["figure"] == 2])
show(largest_gaps(parts), index=True)

# %%
gap = measures["gap"].abs()
finding(
    f"{(gap <= 0.01).sum()} of the {len(gap)} points of the 2013 conference version, for six measures on five data sets, "
    f"are reproduced to within 0.01 in MAE. The mean gap is {gap.mean():.4f} and the largest is {gap.max():.4f}. For the "
    f"parts of BS they are {parts['gap'].abs().mean():.4f} and {parts['gap'].abs().max():.4f}."
)
