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
# function. The same contest that tunes its rivals then tunes it, and this chapter
# exports the table, the figures and a script that makes the table again.
#
# There are two places to edit: the parameters below, for the data and the folder to
# export to, and [one cell](#Write-it) for the measure.

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
second = None  # a second data set; by default a third of the first one's ratings
folds = 5
seed = 0
scheduler = None  # the address of a Dask scheduler
field_guide = False  # True adds chapter 18's twelve measures, and about a minute
export = None  # a folder for league.tex, the figures and rerun.py
metric = "mae"  # or "rmse": what every model is tuned by
repeats = 1  # cross-validations, each with its own seed; 3 suits a manuscript

# %% tags=["definitions"]
import inspect
import json
from itertools import product
from pathlib import Path
from pprint import pformat

import numpy as np

import bsim
from bsim.notebook import (
    Run,
    c_note,
    check,
    curves,
    finding,
    finish,
    forest,
    line,
    panels,
    paper_table,
    say,
    show,
    to_latex,
)

# %% [markdown]
# ## Start from BS
#
# A measure is a function of a `pair`, and its other arguments are its settings. It may
# use NumPy, loops and helper functions, as far as numba compiles them.
#
# | The function gets | Which holds |
# |---|---|
# | `pair.a`, `pair.b`, `pair.items` | Arrays over the co-rated items |
# | `pair.user`, `pair.other` | Whole profiles: `items`, `ratings`, `mean`, `sd` |
# | `pair.data` | The training set: `levels`, `level_counts`, `item_mean`, `item_sd`, `item_counts` |
#
# Here is BS in that form, with its default factor, consistency. To make a variant, copy
# it into the next section, and change a line. [Chapter 2](02_derivation.ipynb) has the
# other two factors in the same form.


# %% tags=["definitions"]
def prior_shares(level_counts):
    """Equation 3, divided by its total."""
    p = level_counts / level_counts.sum()
    shares = np.zeros(len(p))
    for j in range(len(p)):
        for k in range(len(p)):
            shares[abs(j - k)] += p[j] * p[k]
    return shares


def plain_bs(pair, c=0.0, delta=0.04):
    levels = pair.data.levels
    n = len(levels)
    gamma = np.zeros(n)
    for j in range(len(pair.a)):
        distance = abs(pair.a[j] - pair.b[j])
        width = c * pair.data.item_sd[pair.items[j]]
        weight = max(1 - distance / width, -1.0) if width > 0 else 1.0  # Eq. 4
        gamma[round(distance / (levels[1] - levels[0]))] += weight

    shares = prior_shares(pair.data.level_counts)
    w = np.maximum(gamma - shares * gamma.sum(), 0)  # Eq. 15, less what cancels
    if w.sum() < 1e-9 or n * n + gamma.sum() < 1e-9:
        return 0.0
    raw = 1 - np.sum(w * np.arange(n)) / w.sum() / (n - 1)  # Eq. 14 and 16
    chance = np.exp(np.sum(gamma * np.log(np.maximum(shares, 1e-300))))  # Eq. 17
    return max(raw - chance - delta, 0.0)  # Eq. 18


# %% [markdown]
# Before you change anything, make sure that the copy is right. We set it against the
# fast BS on some pairs of users, with $c = 0.9$ so that the weights matter.

# %%
run = Run(dataset, reading, folds, seed, scheduler=scheduler)
some = run.ratings.users.given[:8]
gaps = [
    plain_bs(bsim.pair(u, v, ratings=run.ratings), c=0.9)
    - bsim.similarity(u, v, bsim.Bayesian(c=0.9), ratings=run.ratings)
    for u, v in product(some, some)
]
print(f"The largest gap over {len(gaps)} pairs is {np.abs(gaps).max():.6f}.")

# %% [markdown]
# ## Write it
#
# Our example is a **concordance**, after
# [Lathia et al. (2007)](../docs/references.bib#lathia2007). It counts the co-rated
# items on which two users stand on the same side of the item's mean, less those on
# which they stand apart. Adding `shrink` to the divisor discounts small overlaps.
#
# **This is the cell to edit.** Give the measure a label, and list the values to try for
# each setting. For a measure without settings, leave `to_try` empty. `without` names
# the parts to take away later. The exported script copies this whole cell, so keep any
# helpers and imports of your measure in it.

# %%
LABEL = "Concordance"
to_try = {"shrink": [3, 10, 25, 50, 100, 200, 400, 1600]}
without = {"No shrinking": {"shrink": 0}}


@bsim.measure
def mine(pair, shrink=10.0):
    means = pair.data.item_mean[pair.items]
    balance = 0.0
    for j in range(len(means)):
        balance += np.sign((pair.a[j] - means[j]) * (pair.b[j] - means[j]))
    return balance / (len(means) + shrink)


# %% [markdown]
# ## Tune it, and its rivals
#
# Calling a measure gives the same one with other settings, and compiles nothing again.
# `compare` takes a list of such candidates, and chooses among them inside each fold's
# training ratings, as it does for everyone. `residual=` gives your measure a second
# row, under [the better
# predictor](14_blend.ipynb#Step-1:-average-residuals,-and-doubt-them).
#
# The contest is a cross-validation on the whole of each data set.


# %%
def candidates():
    grid = product(*to_try.values())
    return [mine(**dict(zip(to_try, values, strict=True))) for values in grid]


def contests_on(data, settings, field_guide, client=None):
    extra = {LABEL: candidates()} | ({"field guide": "all"} if field_guide else {})
    options = {"residual": [LABEL], "blend": False, "client": client, **settings}
    return {
        name: bsim.compare(ratings, extra, **options) for name, ratings in data.items()
    }


# %%
rivals = ["BS", "PCC", "COS", "Centred COS"]
settings = {
    "rivals": rivals,
    "metric": metric,
    "folds": folds,
    "seed": seed,
    "repeats": repeats,
}

data = {run.name: run.ratings}
readers = {run.name: run.reader()}
checksums = {run.name: run.facts["checksum"]}
if second is not None:
    other = Run(second, None, folds, seed)
    name = other.name if other.name != run.name else f"{other.name}, the second"
    data[name], readers[name] = other.ratings, other.reader()
    checksums[name] = other.facts["checksum"]
elif len(run.ratings) >= 300:  # a third of fewer would be too little to tune on
    data["A third of it"] = run.ratings.split(0, 3, seed)[1]
    readers["A third of it"] = f"{run.reader()}.split(0, 3, {seed})[1]"

contests = contests_on(data, settings, field_guide, scheduler)
first = contests[run.name]

# %% [markdown]
# ### How much does the setting matter?
#
# A reviewer will ask. These are the scores that the tuning went by, averaged over the
# folds. A valley in the middle is what you hope for. A choice at the edge of a grid
# means that a wider grid might do better, and the table lists every such choice, the
# rivals' too.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
varied = [name for name, values in to_try.items() if len(values) > 1]
if varied:
    axes = panels(1, len(contests), height=2.6)
    for ax, (name, contest) in zip(axes, contests.items(), strict=True):
        by_fold = contest.sensitivity(LABEL).groupby([varied[0], "fold"])[metric].min()
        line(ax, by_fold.groupby(varied[0]).mean().rename(str), LABEL, markevery=1)
        ax.set(title=name, xlabel=varied[0])
        ax.tick_params("x", rotation=90)
    axes[0].set(ylabel=f"{metric.upper()} inside the training set")
    finish()
show(first.edges())

# %% [markdown]
# ### Against K
#
# Each measure has the settings that the first fold chose for it, and only $K$ varies. A
# measure whose curve is still falling on the right would like more neighbours. Lines
# differ in dashes and markers, so they can be told apart in grey.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
folder = Path(export) if export else None
if folder:
    folder.mkdir(parents=True, exist_ok=True)


def files_for(name):
    return folder and [folder / f"{name}.pdf", folder / f"{name}.svg"]


train, test = run.first_fold()
tuned = {label: first.model(label, 0).measure for label in [LABEL, "BS", "PCC"]}
summary = bsim.evaluate(train, tuned, test=test, **run.options).summary()
curves(summary, save=files_for("curves"))
say(c_note(tuned["BS"], train))

# %% [markdown]
# ### What each part is worth
#
# An **ablation** takes one part away at a time. The other settings are tuned again, or
# the variant would lose for want of tuning. Each difference is the variant's error
# minus that of the whole measure, here on the first fold, so above 0 the part was
# useful.

# %%
if without:
    parts = bsim.ablate(train, candidates(), without, metric, test=test, **run.options)
    show(parts[["variant", metric, "difference", "low", "high", "verdict"]])


# %% [markdown]
# ## The table and the figure for a paper
#
# `paper_table` puts the contests side by side. `rows=` picks and orders the rows, and
# `labels=` renames them. In the LaTeX, each column's best is bold, and a star marks a
# score that is significantly worse than it. Both are worked out for the rows that are
# shown, and the caption says so. The table needs `booktabs`, and `graphicx` to shrink
# if it is wider than the page.


# %%
def table_of(contests, rivals):
    labels = next(iter(contests.values())).table()["measure"]
    guide = [label for label in labels if label in bsim.measures.CATALOGUE]
    rows = ["User mean", "Biases", *rivals, *guide, LABEL, f"{LABEL}, residual"]
    return paper_table(contests, rows=rows, labels={"Biases": "Biases alone"})


table = table_of(contests, rivals)
latex = to_latex(table)

# %% jupyter={"source_hidden": true} tags=["hide-input"]
show(
    table.set_axis(table.columns.map(", ".join), axis=1).rename_axis("model"),
    index=True,
)
print("\n".join(latex.splitlines()[:10]), "\n...")

# %% [markdown]
# The ± is often larger than a gap that is significant. Two measures are scored on the
# same users, so most of their luck is shared, and it cancels in a **paired**
# difference. That is what the figure shows: your error minus each rival's, with [the
# bootstrap](09_fair.ipynb#Which-differences-are-real?). Left of the line yours is
# better, and a filled mark is significant.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
gaps = {
    name: each.against(LABEL, among=[*rivals, "Biases"])
    for name, each in contests.items()
}
forest(gaps, f"{metric.upper()} of {LABEL} minus the rival's", files_for("differences"))

verdicts = gaps[run.name].query("other in @rivals")["verdict"]
finding(
    f"On {run.name}, by {metric.upper()}, {LABEL} is significantly better than "
    f"{(verdicts == 'better').sum()} of {len(verdicts)} tuned rival measures, and "
    f"significantly worse than {(verdicts == 'worse').sum()}."
)


# %% [markdown]
# Concordance loses on the sample, as most first ideas do: a sign throws away how far
# from the mean two ratings are. Its residual row does far better, but then so would its
# rivals', so compare like with like.
#
# To test lists, pass the same candidates to `bsim.compare_top_n`, with
# `rivals=["BS", "EASE"]`. [The manual](../docs/using.md#Write-it-up) puts both kinds of
# result in one table. To have your measure in chapters 6, 9, 16 and 17 of a report,
# save its cell as `mine.py`, with its two imports, and run
# `bsim report --measure mine.py:mine`.
#
# ## A script that makes the table again
#
# A reviewer cannot rerun a notebook that you went on editing. So we write out your cell
# and the three functions above, with the data and the settings. Run alone, the script
# refuses data that has changed, writes the same `league.tex` beside itself, and notes
# in `record.json` what it ran: the checksums, the seeds, every grid and bsim's version.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
# The script's last lines
def write_up(folder, contests, settings, checksums):
    latex = to_latex(table_of(contests, settings["rivals"]))
    (folder / "league.tex").write_text(latex, "utf-8")
    seeds = range(settings["seed"], settings["seed"] + settings["repeats"])
    record = {"bsim": bsim.__version__, **settings, "seeds": list(seeds)}
    record |= {"checksums": checksums, "grids": next(iter(contests.values())).grids()}
    (folder / "record.json").write_text(
        json.dumps(record, indent=1, default=str), "utf-8"
    )


HEADER = f'''"""Makes league.tex and record.json. Written by bsim {bsim.__version__}."""

import json
from itertools import product
from pathlib import Path

import numpy as np

import bsim
from bsim.notebook import paper_table, to_latex
'''
sources = "".join(f"    {name!r}: {call},\n" for name, call in readers.items())
MAIN = f"""data = {{\n{sources}}}
checksums = {pformat(checksums, sort_dicts=False)}
settings = {pformat(settings, sort_dicts=False)}

for name, checksum in checksums.items():
    if data[name].checksum != checksum:
        raise SystemExit(f"{{name}} is not the data that the table was made from.")
contests = contests_on(data, settings, field_guide={bool(field_guide)})
write_up(Path(__file__).parent, contests, settings, checksums)
"""
your_cell = "".join(inspect.findsource(mine.function)[0])
functions = map(inspect.getsource, [candidates, contests_on, table_of, write_up])
script = (
    "\n\n\n".join(part.strip() for part in [HEADER, your_cell, *functions, MAIN]) + "\n"
)

# %%
if folder:
    write_up(folder, contests, settings, checksums)
    (folder / "rerun.py").write_text(script, "utf-8")
print(script)


# %% [markdown]
# ## Exercises
#
# **1.** Write the Jaccard index: of the items that either user rated, the share that
# both did. Then predict whether it can beat BS at predicting ratings, although it never
# looks at one. The check takes your function with or without `@bsim.measure`.


# %% tags=["exercise"]
def jaccard(pair):
    """Return the share of their items that the two users have in common."""


nan = np.nan
jaccard_cases = [
    ((bsim.pair([5, 3, nan], [nan, 4, 2]),), 0.333),
    ((bsim.pair([1, 2], [5, 5]),), 1),
    ((bsim.pair([5, 3, 1, 2, nan], [4, nan, nan, nan, nan]),), 0.25),
]
check(jaccard, jaccard_cases)

# %% [markdown]
# <details><summary>Solution</summary>
#
# The two profiles count the common items twice, so we take them off once. It comes
# close to BS, because which films people choose says much about their taste, and
# because it favours neighbours with a large overlap. `bsim.pair` builds a pair in plain
# Python, where `print` and a debugger work.
#
# ```python
# @bsim.measure
# def jaccard(pair):
#     return len(pair.a) / (len(pair.user.items) + len(pair.other.items) - len(pair.a))
#
# check(jaccard, jaccard_cases)
# show(bsim.evaluate(train, {"Jaccard": jaccard, "BS": "bs"}, 50, test=test).table())
# ```
#
# </details>
#
# **2.** Write a measure that also scores two users with no item in common, by how close
# their means are. It needs `@bsim.measure(overlap=False)`. Why is that not the default?
#
# <details><summary>Solution</summary>
#
# Without that option, such a pair is never passed to your function. With it every pair
# is, and on sparse data nearly all pairs are of that kind, so it takes far longer.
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
