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
# Before judging the paper's claims, we should show that this code is the authors' method. The conference
# version (Guo, Zhang and Yorke-Smith, IJCAI 2013) draws its curves as vectors, so its values can be read to
# about 0.0003. It scores covered ratings and uses consistency as the only factor.
#
# Data sets that were not part of this run are shown from the results stored with bsim.

# %% tags=["parameters"]
workspace = None  # the folder in which chapters 6 to 9 left their tables

# %%
from bsim.report import figures
from bsim.report.display import finding, show
from bsim.study import ledger, printed, store

found = store.gather(workspace, ["curves", "factors", "variants"])
found = {name: found[name] for name in printed.FULL}
show(store.provenance(found))
points = ledger.beside_published(found)

# %% [markdown]
# ## Six measures on five data sets
#
# Lines are ours and circles are the authors' (their Figure 3). Their folds are unknown, so a small gap is to
# be expected. Flixster is left out because their sample of it is unpublished.

# %%
measures = points[points["figure"] == 3]
figures.published(measures)

# %% [markdown]
# The largest gap in MAE over the ten values of $K$:

# %%
gap = measures["gap"].abs()
show(gap.groupby([measures["dataset"], measures["measure"]]).max().unstack(), index=True)

# %% [markdown]
# ## The parts of BS
#
# Their Figure 2 drops chance correlation, and then the evidence weights ($c = 0$).

# %%
parts = points[points["figure"] == 2]
figures.published(parts)
show(parts["gap"].abs().groupby([parts["dataset"], parts["measure"]]).max().unstack(), index=True)

# %%
finding(
    f"{(gap <= 0.01).sum()} of the {len(gap)} published points for six measures on five data sets are reproduced to "
    f"within 0.01 in MAE. The mean gap is {gap.mean():.4f} and the largest is {gap.max():.4f}. For the parts of BS "
    f"they are {parts['gap'].abs().mean():.4f} and {parts['gap'].abs().max():.4f}."
)
