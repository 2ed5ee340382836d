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
# # 6. Eight measures on real ratings
#
# Which measure predicts best? This chapter runs the paper's comparison (sections 5.5 to 5.7) on one data set.

# %% tags=["parameters"]
dataset = "sample"  # a data set's name, or a file
reading = {}  # options for a file, such as {"user": "reader", "scale": [1, 5]}
folds = 5
seed = 0
measures = []  # your own, as "file.py:name"
scheduler = None  # the address of a Dask scheduler
workspace = None  # a folder that keeps finished parts

# %%
import pandas as pd

from bsim.evaluation.result import side_by_side
from bsim.report import figures
from bsim.report.display import finding, say, show
from bsim.study import Study, paper, printed

study = Study(dataset, reading, folds, seed, measures, scheduler, workspace)
say(repr(study.ratings))
show(pd.DataFrame({"how the data was read": study.ratings.notes}))

# %% [markdown]
# ## The data
#
# These are the statistics of the paper's Table III and Figure 3. The paper's rule for $c$ is one step of the
# scale over the standard deviation of all ratings, or 0 if their mode and mean are more than 1 apart. `cold`
# is the share of users with fewer than 5 ratings.

# %%
statistics = study["statistics"].assign(source="computed")
if study.ratings.dataset in printed.FULL:
    as_printed = printed.TABLE_III.loc[[study.ratings.dataset]].drop(columns=["beta1", "beta2"])
    statistics = pd.concat([statistics, as_printed.assign(source="printed")])
show(statistics.set_index("source"), index=True)
figures.profiles(study["profiles"])

# %% [markdown]
# The paper's own data sets run with its printed $c$ and best betas. Any other gets the default betas and the
# rule, which can flip between folds.

# %%
say(f"BS here is bsim.{study.setup.bs!r}.")
show(study["c"].rename(columns={"used": "c used", "automatic": "c by the rule"}).rename_axis("fold"), 3, index=True)

# %% [markdown]
# ## How a measure is tested
#
# The ratings are dealt into folds, and each fold is predicted from the others. For user $u$ and item $i$, the
# **neighbours** $N$ are the $K$ raters of $i$ most similar to $u$, among those with a similarity above 0.
#
# $$
# p_{u,i} = \bar r_u + \frac{\sum_{v \in N} s_{u,v} (r_{v,i} - \bar r_v)}{\sum_{v \in N} s_{u,v}} \tag{19}
# $$
#
# $$
# \mathrm{MAE} = \frac{1}{|\Omega|} \sum_{\Omega} |p_{u,i} - r_{u,i}| \qquad
# \mathrm{RMSE} = \sqrt{\frac{1}{|\Omega|} \sum_{\Omega} (p_{u,i} - r_{u,i})^2} \tag{20}
# $$
#
# What is the test set $\Omega$? A measure may find no neighbour. The published curves leave those ratings out
# and score only the **covered** ones, so each measure sits a different exam. We also score **all** ratings,
# falling back on the user's mean. **Coverage** is the covered share.
#
# The rivals are PCC and COS; MSD, the inverse of the mean squared difference; iufCOS, which plays down
# popular items; caPCC, a power of PCC; and two heuristics, PIP and SM. The user's mean is there for scale.

# %%
curves = study["curves"]
similarities = [name for name in curves["measure"].unique() if name != "User mean"]


def report(view):
    """Curves, the table at K = 50, and the paper's t-test against the best other measure."""
    if not curves.loc[curves["view"] == view, "n"].any():
        return say("This view is empty: no test rating belongs to it.")
    figures.curves(curves, similarities, view)
    show(side_by_side(curves, 50, view))
    show(paper.paper_test(curves, "BS", similarities[1:], view))


# %% [markdown]
# ## All users
#
# The curves are the paper's Figure 6 (left) and the same on all ratings (right). The first table is at
# $K = 50$.
#
# The second is the paper's Table V: a one-sided t-test that pairs the ten values of $K$, on covered ratings.
# A negative difference favours BS. Chapter 9 shows why its p-values are too small.

# %%
report("all")

# %% [markdown]
# ## Cold users
#
# These users have fewer than 5 training ratings (Figure 7 and Table VI).

# %%
report("cold_users")

# %% [markdown]
# ## Niche items
#
# These items have fewer than 5 training ratings, so $K$ makes no difference (Figure 8), and the t-test has no
# variance to go on.

# %%
report("niche_items")

# %% [markdown]
# ## The power in caPCC
#
# caPCC raises PCC to a power $\rho$. The paper tries seven values and keeps 0.5, as we do above. This is the
# MAE on covered ratings, averaged over $K$.

# %%
searched = study["rho"].groupby(["measure", "view"], sort=False)["mae"].mean().unstack(sort=False)
show(searched, index=True)

# %% [markdown]
# ## Result

# %%
table = side_by_side(curves, 50).set_index("measure")
place = table.loc[similarities, ["mae", "mae_covered"]].rank(method="min", na_option="bottom").loc["BS"]
best = table.loc[similarities, "mae"].idxmin()
finding(
    f"At K = 50, BS takes place {place['mae_covered']:.0f} of {len(similarities)} by MAE on the ratings it covers, "
    f"which are {table['coverage']['BS']:.0%} of them. On all ratings it takes place {place['mae']:.0f}, with "
    f"{table['mae']['BS']:.4f}; the best measure is {best} with {table['mae'][best]:.4f}, and the user's mean "
    f"has {table['mae']['User mean']:.4f}."
)
if table["coverage"]["BS"] < table["coverage"]["COS"] - 0.05:
    say(
        f"BS covers far fewer ratings than COS, which has {table['coverage']['COS']:.0%}. Where evidence is scant or "
        "negative, chance correlation outweighs the raw similarity and leaves 0. Chapters 7 to 9 try other settings."
    )
