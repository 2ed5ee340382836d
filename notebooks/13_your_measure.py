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
# # 13. Your own measure
#
# How do you test a measure of your own, and get it into a paper? Write it as one plain
# function. The same contest that tunes its rivals then tunes it, and exports the table
# and the figures.

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
second = None  # a second data set; by default a third of the first one's ratings
folds = 5
seed = 0
scheduler = None  # the address of a Dask scheduler
field_guide = False  # True adds chapter 18's twelve measures, and about a minute
export = None  # a folder for league.tex, and for the figures as PDF and SVG

# %% [markdown]
# ## Write it
#
# Ours is **concordance**. It counts the co-rated items on which two users stand on the
# same side of the item's mean, less those on which they stand apart. Adding `shrink` to
# the divisor discounts small overlaps.
#
# | The function gets | Which holds |
# |---|---|
# | `pair.a`, `pair.b`, `pair.items` | Arrays over the co-rated items |
# | `pair.user`, `pair.other` | Whole profiles: `items`, `ratings`, `mean`, `sd` |
# | `pair.data` | The training set: `levels`, `item_mean`, `item_sd`, `item_counts` |
#
# Its other arguments are its settings. It may use NumPy, loops and helper functions, as
# far as numba compiles them.

# %%
from itertools import product
from pathlib import Path

import numpy as np

import bsim
from bsim.notebook import (
    Run,
    check,
    curves,
    finding,
    finish,
    forest,
    line,
    panels,
    paper_table,
    show,
    to_latex,
)

# %% [markdown]
# **This is the only cell to edit.** Give the measure a label, and list the values to
# try for each setting. For a measure without settings, leave `to_try` empty.

# %%
LABEL = "Concordance"
to_try = {"shrink": [3, 10, 25, 50, 100, 200, 400, 1600]}


@bsim.measure
def mine(pair, shrink=10.0):
    means = pair.data.item_mean[pair.items]
    return np.sign((pair.a - means) * (pair.b - means)).sum() / (len(pair.a) + shrink)


# %% [markdown]
# ## Tune it, and its rivals
#
# Calling a measure gives the same one with other settings, and compiles nothing again.
# `compare` takes a list of such candidates, and chooses among them inside the training
# ratings, as it does for everyone.
#
# Here it runs on the first fold of two data sets. For a manuscript, drop `test=` and
# add `repeats=3`.

# %%
combinations = [
    dict(zip(to_try, values, strict=True)) for values in product(*to_try.values())
]
extra = {LABEL: [mine(**settings) for settings in combinations]}
if field_guide:
    extra["field guide"] = "all"
rivals = ["BS", "PCC", "COS", "Jaccard MSD", "Centred COS", "Baseline PCC", "Posterior"]

run = Run(dataset, reading, folds, seed, scheduler=scheduler)
train, test = run.first_fold()
splits = {run.name: (train, test)}
if second is None:
    splits["Thinned to a third"] = train.split(0, 3, seed)[1], test
else:
    other = Run(second, None, folds, seed)
    splits[other.name] = other.first_fold()

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# A third of a tiny data set may have too little to tune on.
splits = {name: pair for name, pair in splits.items() if np.ptp(pair[0].rating) > 0}

# %%
options = {"rivals": rivals, "blend": False, **run.options}
contests = {
    name: bsim.compare(pair[0], extra, test=pair[1], **options)
    for name, pair in splits.items()
}

# %% [markdown]
# ### How much does the setting matter?
#
# A reviewer will ask. These are the scores that the tuning went by. If the best value
# is at an end of the range, widen the range.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
varied = [name for name, values in to_try.items() if len(values) > 1]
if varied:
    axes = panels(1, len(contests), height=2.6)
    for ax, (name, contest) in zip(axes, contests.items(), strict=True):
        lowest = contest.sensitivity(LABEL).groupby(varied[0])["mae"].min()
        line(ax, lowest.rename(str), LABEL, markevery=1)
        ax.set(title=name, xlabel=varied[0])
        ax.tick_params("x", rotation=90)
    axes[0].set(ylabel="MAE inside the training set")
    finish()

# %% [markdown]
# ### Against K
#
# Each measure has the settings that the tuning chose for it on the first data set, and
# only $K$ varies. Lines differ in dashes and markers, so they can be told apart in
# grey.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
folder = Path(export) if export else None
if folder:
    folder.mkdir(parents=True, exist_ok=True)


def exported(draw, name):
    """Draw a figure. With `export`, save it in both formats."""
    for file in [folder / f"{name}.pdf", folder / f"{name}.svg"] if folder else [None]:
        draw(save=file)


first = contests[run.name]
tuned = {
    label: first.model(label).measure for label in [LABEL, "BS", "PCC", "Posterior"]
}
summary = bsim.evaluate(train, tuned, test=test, **run.options).summary()
exported(lambda save: curves(summary, save=save), "curves")

# %% [markdown]
# ## The table and the figure for a paper
#
# `paper_table` puts the contests side by side. In its LaTeX, each column's best is
# bold, and a star marks a score that is significantly worse than it. The ± is half of a
# score's 95% interval over users. The table needs `booktabs`.

# %%
table = paper_table(contests)
latex = to_latex(table)
if folder:
    (folder / "league.tex").write_text(latex, "utf-8")

# %% jupyter={"source_hidden": true} tags=["hide-input"]
show(
    table.set_axis(table.columns.map(", ".join), axis=1).rename_axis("model"),
    index=True,
)
print("\n".join(latex.splitlines()[:6]), "\n...")

# %% [markdown]
# The ± is often larger than a gap that is significant. Two measures are scored on the
# same users, so most of their luck is shared, and it cancels in a **paired**
# difference. That is what the figure shows: your MAE minus each rival's, with [the
# bootstrap](09_fair.ipynb#Which-differences-are-real?). Left of the line yours is
# better, and a filled mark is significant.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
gaps = {name: contest.against(LABEL) for name, contest in contests.items()}
gaps = {name: rows[~rows["other"].str.endswith(" mean")] for name, rows in gaps.items()}
exported(
    lambda save: forest(gaps, f"MAE of {LABEL} minus the rival's", save), "differences"
)

verdicts = gaps[run.name].query("other in @rivals")["verdict"]
finding(
    f"On the first fold of {run.name}, {LABEL} is significantly better than "
    f"{(verdicts == 'better').sum()} of {len(verdicts)} tuned rival measures, and "
    f"significantly worse than {(verdicts == 'worse').sum()}."
)

# %% [markdown]
# Concordance loses on the sample, as most first ideas do. Now try yours.
#
# To have your measure in chapters 6, 9, 16 and 17 of a report, save its cell as
# `mine.py`, with its two imports, and run `bsim report --measure mine.py:mine`.
#
# ## Exercises
#
# **1.** Write the Jaccard index: of the items that either user rated, the share that
# both did. The check takes your function with or without `@bsim.measure`.


# %% tags=["exercise"]
def jaccard(pair):
    """Return the share of their items that the two users have in common."""


jaccard_cases = [
    ((bsim.pair([5, 3, np.nan], [np.nan, 4, 2]),), 0.333),
    ((bsim.pair([1, 2], [5, 5]),), 1),
]
check(jaccard, jaccard_cases)

# %% [markdown]
# <details><summary>Solution</summary>
#
# The two profiles count the common items twice, so we take them off once. `bsim.pair`
# builds a pair in plain Python, where `print` and a debugger work.
#
# ```python
# @bsim.measure
# def jaccard(pair):
#     return len(pair.a) / (len(pair.user.items) + len(pair.other.items) - len(pair.a))
#
# check(jaccard, jaccard_cases)
# ```
#
# </details>
#
# **2.** Write a measure that also scores two users with no item in common, by how close
# their means are. It needs `@bsim.measure(overlap=False)`.
#
# <details><summary>Solution</summary>
#
# Without that option, such a pair is never passed to your function. With it every pair
# is, which takes longer on large data.
#
# ```python
# @bsim.measure(overlap=False)
# def alike_in_kindness(pair):
#     return 1 / (1 + abs(pair.user.mean - pair.other.mean))
#
# print(bsim.similarity([5, np.nan], [np.nan, 4], alike_in_kindness))
# ```
#
# </details>
