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
# # 11. The ledger: which claims hold?
#
# This chapter closes the reproduction. It takes each claim of the paper's sections 4 and 5, and checks it
# twice: under the paper's protocol (chapters 6 to 8) and under the fair one (chapter 9). Every verdict is
# computed from the figures beside it.
#
# Data sets that were not part of this run are shown from the results stored with bsim. `bsim study`
# recomputes them.

# %% tags=["parameters"]
workspace = None  # the folder in which chapters 6 to 9 left their tables

# %%
from bsim.report import figures
from bsim.report.display import finding, listed, show
from bsim.study import ledger, printed, protocols, store

found = store.gather(workspace, protocols.NEEDED)
found = {name: found[name] for name in printed.FULL}
show(store.provenance(found))

# %% [markdown]
# ## The main claim
#
# Is BS the most accurate measure? Each panel sets it against the best of a group. The first is the paper's
# own comparison; the others are fair ones, with 95% intervals and a filled mark where the gap is significant.

# %%
overview = ledger.overview(found)
figures.overview(overview)
show(overview)


# %%
def where(group, side):
    """The data sets on which BS is significantly ahead of a group's best (-1) or behind it (1)."""
    rows = overview[overview["against"] == group]
    return listed(rows["data"][rows["significant"] & (side * rows["difference"] > 0)], "no data set")


source = "Stored results" if all(results.stored for results in found.values()) else "Results"
finding(
    f"{source} on the paper's five public data sets. Under the paper's protocol BS is significantly ahead of its seven "
    f"rivals in MAE on {where(ledger.THEIR_WAY, -1)}. On all ratings, with every measure tuned, it is ahead of them on "
    f"{where(ledger.FAIR_WAY, -1)}, and behind on {where(ledger.FAIR_WAY, 1)}. A rival that the paper leaves out beats it "
    f"on {where('rivals left out', 1)}, and a predictor without neighbours beats it on {where('no neighbours', 1)}.",
    headline=True,
)

# %% [markdown]
# ## Claim by claim
#
# A claim must fit on every data set that it names; ✓ and ✗ mark each. It **holds** if it fits under the fair
# protocol. If not, it **holds only under the paper's protocol** or **does not hold**.
#
# A figure is a difference in MAE unless the claim says otherwise, and below 0 the measure named first is
# better. Under the paper's protocol it is averaged over $K$. "BS beats" needs that protocol's significance
# test to agree, so a ✗ beside a negative gap means "not shown", rather than "false". We read "comparable" as
# a gap under 0.005.

# %%
claims = ledger.ledger(found)
show(claims)

# %%
count = claims["verdict"].value_counts().reindex(ledger.VERDICTS, fill_value=0)
finding(
    f"Of {len(claims)} claims, {count[ledger.HOLDS]} hold, {count[ledger.ONLY_THERE]} hold only under the paper's "
    f"protocol, {count[ledger.FAILS]} do not hold on every data set that they name, and "
    f"{count[ledger.UNTESTED]} cannot be tested here.",
    headline=True,
)

# %% [markdown]
# Many claims that do not hold miss on one data set, by a few thousandths. The journal's figures were not
# available to us as numbers, and its folds are unknown. That the authors' description was enough to reproduce
# their conference curves (chapter 10) is to their credit.
#
# ## Errata
#
# | Where | Printed | Should be |
# |---|---|---|
# | Table II, a6, BS-1 | 0.336 | 0.335, as in the conference version |
# | Table III, FilmTrust's scale | 1 to 5 | 0.5 to 4, in steps of 0.5 |
# | Table III, items in MovieLens 1M | 3,952 | 3,952 is the highest id; 3,706 items have ratings |
# | Section 4.2, the mean of BS | 0.54 | 0.54 before delta is subtracted, 0.50 after |
#
# ## The readings that we chose
#
# The paper leaves these open. `docs/method.md` has the full rules.
#
# | Question | Our reading | Why |
# |---|---|---|
# | Which ratings are scored? | Both ways; "the paper's protocol" is covered ratings | Only that matches the published curves |
# | Who are the neighbours? | The K most similar among the item's raters | The same |
# | Who wins a tie? | The lower user number | The same; it matters at small K |
# | Which prior? | Empirical on data, uniform on bare vectors | The same; Table II states the uniform one |
# | Whose Gaussian in Equation 5? | The user's | The paper's example; chapter 8 tries the item's |
# | What does the t-test pair? | The ten values of K | Tables IV to VI have 9 degrees of freedom |
# | How does MSD become a similarity? | 1 / d, and 1 where d = 0 | It matches the published curves |
# | What does SM divide by? | All users | The same |
# | Which BS is in Figures 5 to 8? | The best betas of section 5.3, with delta = 0.04 | Section 5.4 fixes the betas first |
