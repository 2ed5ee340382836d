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
# The paper's Table II sets BS beside PCC and COS on 13 small pairs of vectors. Its last column, BS-1, is BS
# without chance correlation. The prior is uniform and every co-rating has weight 1.
#
# ## Our values

# %%
from bsim.report.display import finding, listed, say, show
from bsim.study import analysis, printed

cells = analysis.table_ii()
ours = cells.pivot(index="id", columns="measure", values="ours")[["PCC", "COS", "BS", "BS-1"]]
show(printed.TABLE_II[["problem", "u", "v"]].join(ours), index=True)

# %% [markdown]
# ## Against the printed values
#
# A cell agrees if our value rounds to the printed one, or if both are undefined. These are the printed
# values, and then the cells that do not agree.

# %%
show(printed.TABLE_II[ours.columns], index=True)

# %%
errata = cells[~cells["agrees"]]
show(errata)
assert list(zip(errata["id"], errata["measure"], strict=True)) == [("a6", "BS-1")]

# %% [markdown]
# This is an erratum in the journal. Chapter 3 found a raw similarity of 0.375 for a6, and 0.375 − 0.04 =
# 0.335, which is what the conference version prints.

# %%
named = listed(f"{c.id}'s {c.measure} is {c.ours:.3f}, not {c.printed:.3f}" for c in errata.itertuples())
finding(f"{cells['agrees'].sum()} of the {len(cells)} cells reproduce. The exception is an erratum: {named}.")

# %% [markdown]
# ## What the table shows

# %%
bs, without_chance = ours["BS"], ours["BS-1"]
say(
    f"More evidence counts for more: three equal ratings give {bs['a1']:.3f} (a1) and one gives "
    f"{bs['a7']:.3f} (a7). Without chance correlation both give {without_chance[['a1', 'a7']].mean():.2f}."
)
say(f"BS is 0 for {listed(sorted(bs.index[bs == 0], key=lambda name: int(name[1:])))}, the complete opposites.")

# %% [markdown]
# These are examples, chosen to show the measure at its best. They say nothing yet about predictions.
