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
# # 4. Table II, recomputed
#
# The paper's Table II sets BS beside PCC and COS on 13 small pairs of vectors, a few for each of the problems of
# [chapter 1](01_why.ipynb). Its last column, BS-1, is BS without
# [chance correlation](02_derivation.ipynb#From-the-posterior-to-a-similarity). The prior is uniform and every co-rating has weight 1.
#
# ## The printed values

# %% tags=["definitions"]
import numpy as np
import pandas as pd

import bsim
from bsim.notebook import finding, listed, say, show

TABLE_II = pd.DataFrame(
    [
        ("a1", "flat", [1, 1, 1], [1, 1, 1], np.nan, 1.0, 0.952, 0.96),
        ("a2", "flat", [1, 1, 1], [2, 2, 2], np.nan, 1.0, 0.677, 0.71),
        ("a3", "flat", [1, 1, 1], [5, 5, 5], np.nan, 1.0, 0.0, 0.0),
        ("a4", "opposite", [1, 5, 1], [5, 1, 5], -1.0, 0.404, 0.0, 0.0),
        ("a5", "opposite", [2, 4, 4], [4, 2, 2], -1.0, 0.816, 0.446, 0.46),
        ("a6", "opposite", [2, 4, 4, 1], [4, 2, 2, 5], -1.0, 0.681, 0.334, 0.336),
        ("a7", "single", [1], [1], np.nan, 1.0, 0.76, 0.96),
        ("a8", "single", [1], [2], np.nan, 1.0, 0.39, 0.71),
        ("a9", "single", [1], [5], np.nan, 1.0, 0.0, 0.0),
        ("a10", "cross", [1, 5], [5, 1], -1.0, 0.385, 0.0, 0.0),
        ("a11", "cross", [1, 3], [4, 2], -1.0, 0.707, 0.332, 0.383),
        ("a12", "cross", [5, 1], [5, 4], 1.0, 0.888, 0.530, 0.5616),
        ("a13", "cross", [4, 3], [3, 1], 1.0, 0.949, 0.485, 0.5623),
    ],
    columns=["id", "problem", "u", "v", "PCC", "COS", "BS", "BS-1"],
).set_index("id")

# %% [markdown]
# ## Our values
#
# A cell agrees if our value rounds to the printed one, at three decimals or the four printed, or if both are
# undefined.

# %% tags=["definitions"]
COLUMNS = {"PCC": "pcc", "COS": "cos", "BS": "bs", "BS-1": bsim.Bayesian(chance=False)}


def table_ii():
    cells = []
    for name, row in TABLE_II.iterrows():
        for column, measure in COLUMNS.items():
            ours, printed = bsim.similarity(row["u"], row["v"], measure), row[column]
            half_a_digit = 0.0005 if round(printed, 3) == printed else 0.00005
            cells.append(
                (name, column, ours, printed, np.isclose(ours, printed, 0, half_a_digit + 1e-12, equal_nan=True))
            )
    return pd.DataFrame(cells, columns=["id", "measure", "ours", "printed", "agrees"])


# %%
cells = table_ii()
ours = cells.pivot(index="id", columns="measure", values="ours")[list(COLUMNS)]
show(TABLE_II[["problem", "u", "v"]].join(ours), index=True)

# %%
named = listed(
    f"{c.id}'s {c.measure} is {c.ours:.3f}, not {c.printed:.3f}" for c in cells[~cells["agrees"]].itertuples()
)
finding(f"{cells['agrees'].sum()} of the {len(cells)} cells of Table II reproduce. Those that do not: {named}.")

# %% [markdown]
# The value for a6 is an **erratum**, a slip in the journal. [Chapter 3](03_worked_example.ipynb) found a raw similarity of
# 0.375, and 0.375 − 0.04 = 0.335, which is what the conference version prints.
#
# ## What the table shows

# %%
bs, without_chance = ours["BS"], ours["BS-1"]
say(
    f"More evidence counts for more: three equal ratings give {bs['a1']:.3f} (a1) and one gives {bs['a7']:.3f} (a7). "
    f"Without chance correlation they give {without_chance['a1']:.2f} and {without_chance['a7']:.2f}."
)
say(f"BS is 0 for {listed(name for name in TABLE_II.index if bs[name] == 0)}, the complete opposites.")

# %% [markdown]
# These are examples, chosen to show the measure at its best. They say nothing yet about predictions.
#
# ## Exercises
#
# **1.** Why is a8 lower than a2, although the ratings are 1 apart in both?
#
# <details><summary>Solution</summary>
#
# Both have the raw similarity 0.75. Strangers are 1 apart with probability 0.32, and three times running with $0.32^3$.
#
# ```python
# assert np.allclose(bs[["a8", "a2"]], [0.75 - 0.32 - 0.04, 0.75 - 0.32**3 - 0.04])
# ```
#
# </details>
#
# **2.** Find a pair that BS treats badly: two users with the same taste, one of whom is simply stricter.
#
# <details><summary>Solution</summary>
#
# BS sees only distances, so it cannot tell a steady offset from disagreement.
#
# ```python
# stricter, opposed = bsim.similarity([1, 3, 1, 3], [3, 5, 3, 5]), bsim.similarity([2, 4, 2, 4], [4, 2, 4, 2])
# assert stricter == opposed
# ```
#
# </details>
