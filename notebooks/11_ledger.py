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
# This chapter closes the reproduction. It takes each claim of the paper's sections 4 and 5, and checks it twice: under
# the paper's protocol (chapters [6](06_evaluation.ipynb) to [8](08_corrections.ipynb)) and under the fair one ([chapter 9](09_fair.ipynb)). Every verdict
# is computed from the figures beside it; you can go straight to [the verdicts](#Claim-by-claim). [The evidence](#The-evidence) follows, with the paper's own figures and
# tables drawn again.
#
# Data sets that were not part of this run are shown from the results stored with bsim. `bsim study` recomputes them.

# %% tags=["parameters"]
workspace = None  # the folder in which chapters 6 to 9 left their tables

# %% tags=["definitions"]
from functools import cache, partial

import numpy as np
import pandas as pd

from bsim.notebook import (
    STORED_RESULTS,
    Link,
    by_k,
    colour,
    definitions,
    finding,
    finish,
    gather,
    interval,
    line,
    listed,
    panels,
    provenance,
    show,
)  # fmt: skip

paper, FACTORS = definitions(6), list(definitions(7).FACTORS)
FULL, SHORT, TABLE_III = paper.FULL, paper.SHORT, paper.TABLE_III
NEEDED = ["statistics", "profiles", "curves", "rho", "grid", "factors", "variants", "fair", "choices", "differences"]
RIVALS, TRADITIONAL = ["PCC", "COS", "MSD", "iufCOS", "caPCC", "PIP", "SM"], ["PCC", "COS", "MSD"]

# %%
found = gather(workspace, NEEDED)
show(provenance(found := {name: found[name] for name in FULL}))

# %% [markdown]
# ## Two protocols
#
# Each reads one data set's tables, and can give a measure's error and test BS against another. The paper's has the
# printed settings, covered ratings, errors averaged over $K$, and the t-test across $K$.


# %% tags=["definitions"]
class PaperProtocol:
    scored = "covered"

    def __init__(self, results):
        self.results, self.dataset = results, results.run["dataset"]
        curves = pd.concat([results[name] for name in ("curves", "rho", "factors", "variants")])
        curves = pd.concat([curves, curves[curves["measure"] == "BS"].assign(measure="With system bias")])
        self.by_k = cache(partial(by_k, curves.drop_duplicates(["measure", "k", "view", "scored"])))

    def error(self, measure, view="all", metric="mae"):
        return self.by_k(view, metric)[measure].mean()

    def test(self, other, view="all", metric="mae"):
        p = paper.across_k(self.by_k(view, metric)["BS"] - self.by_k(view, metric)[other])[1]
        return "better" if p < 0.05 else "worse" if p > 0.95 else "tie"

    def best_rho(self):
        return paper.RHOS[min(paper.RHOS, key=self.error)]


# %% [markdown]
# The fair one has tuned settings, all ratings, and the bootstrap over users. "BS beats all seven" asks each of seven
# tests to pass, so luck cannot help it, and it needs no correction.


# %% tags=["definitions"]
class FairProtocol:
    scored = "all"

    def __init__(self, results):
        self.results, self.dataset = results, results.run["dataset"]
        self.errors = results["fair"].set_index(["view", "measure"])
        self.gaps = results["differences"].query("reference == 'BS'").set_index(["other", "view", "metric"])

    def error(self, measure, view="all", metric="mae"):
        return self.errors.loc[(view, measure), metric]

    def test(self, other, view="all", metric="mae"):
        gap = self.gaps.loc[other, view, metric]  # a flip between a tie and a loss is no doubt in BS's favour
        return "tie" if gap["verdict_alone"] == "unsettled" and gap["difference"] > 0 else gap["verdict_alone"]

    def best_rho(self):
        """The one that most folds chose."""
        code = self.results["choices"].query("measure == 'caPCC'")["model"].replace("'capcc'", "rho=0.5", regex=True)
        return code.str.extract(r"rho=([\d.]+)")[0].astype(float).fillna(1).mode()[0]


# %% [markdown]
# ## The main claim
#
# Is BS the most accurate measure? Each panel sets it against the best of a group. The first is the paper's own
# comparison. The others are fair ones, with 95% intervals. A filled mark is a significant gap: BS beats the whole
# group, or loses to its best after Holm's correction.

# %% tags=["definitions"]
GROUPS = {
    "paper's rivals, fair protocol": "in the paper",
    "rivals left out": "left out",
    "no neighbours": "no neighbours",
}
THEIR_WAY = "paper's rivals, paper's protocol"


def against_groups(results):
    theirs, fair = PaperProtocol(results), FairProtocol(results)
    best = min(RIVALS, key=theirs.error)
    yield THEIR_WAY, best, theirs.error("BS") - theirs.error(best), np.nan, np.nan, theirs.test(best)
    for group, kind in GROUPS.items():
        others = results["fair"].query(f"view == 'all' and kind == '{kind}' and measure != 'BS'")["measure"]
        gap = fair.gaps.loc[best := min(others, key=fair.error), "all", "mae"]
        verdict = gap["verdict"] if gap["difference"] > 0 else weakest(map(fair.test, others))
        yield group, best, gap["difference"], gap["low"], gap["high"], verdict


def weakest(verdicts):
    return min(verdicts, key=["worse", "tie", "unsettled", "better"].index)


def overview(found):
    rows = [(SHORT[name], *row) for name in FULL if name in found for row in against_groups(found[name])]
    table = pd.DataFrame(rows, columns=["data", "against", "best rival", "difference", "low", "high", "verdict"])
    return table.assign(significant=table["verdict"].isin(["better", "worse"]))


# %% tags=["definitions"]
def draw_overview(table):
    axes = panels(2, 2, width=7, height=2.5, sharey=True)
    for ax, (title, rows) in zip(axes, table.groupby("against", sort=False), strict=True):
        for place, (row, rival) in enumerate(zip(rows.itertuples(), rows["best rival"], strict=True)):
            interval(ax, row, place, colour(rival))
            name = ax.annotate(rival, (row.difference, place), (0, 6), textcoords="offset points", ha="center")
            name.set(size=8, bbox={"color": "white", "pad": 0.5})
        ax.axvline(0, color="#444444", lw=1, zorder=1)
        ax.margins(x=0.25)
        ax.locator_params("x", nbins=4)
        ax.set(title=title, yticks=range(len(rows)), yticklabels=rows["data"], ylim=(len(rows) - 0.5, -0.9))
    axes[0].figure.supxlabel("MAE of BS minus that of the group's best; left of the line, BS is better", size=10)
    finish()


# %%
draw_overview(main := overview(found))
show(main.drop(columns="significant"))


def where(group, verdict):
    return listed(main.query("against == @group and verdict == @verdict")["data"], "no data set")


fairly, left_out, plain = GROUPS
finding(
    f"{'Stored results' if all(own.stored for own in found.values()) else 'Results'} on the paper's five public data sets. "
    f"Under the paper's protocol BS is significantly ahead of its seven rivals in MAE on {where(THEIR_WAY, 'better')}. On all "
    f"ratings, with every measure tuned, it is ahead of them on {where(fairly, 'better')}, and behind on "
    f"{where(fairly, 'worse')}. A rival that the paper leaves out beats it on {where(left_out, 'worse')}, and a predictor "
    f"without neighbours beats it on {where(plain, 'worse')}.",
    headline=True,
)

# %% [markdown]
# ## How a claim is checked
#
# A check gives a figure and a mark for one data set. The figure is a gap in MAE unless the claim says otherwise: the
# measure named first minus the other, so below 0 the first is better.
#
# | Mark | Where the paper claims significance | Where it only states an order |
# |---|---|---|
# | ✓ | Significant, as claimed | In the claimed order |
# | ≈ | A tie: no win, and no loss on every seed | Level, or the other way by less than 0.001 |
# | ? | A win on some seeds only | |
# | ✗ | Significant, the other way | The other way |
#
# We read "comparable" as a gap under 0.005.

# %% tags=["definitions"]
CLOSE, TIE = 0.005, 0.001
MARKS = {"better": "✓", "tie": "≈", "unsettled": "?", "worse": "✗", True: "✓", False: "✗"}


def ordered(gap):
    """The mark for a gap that should be below 0."""
    return "✓" if round(gap, 4) < 0 else "≈" if gap < TIE else "✗"


def beats(others, view="all", metric="mae", tested=True):
    def check(p):
        best = min(others, key=lambda other: p.error(other, view, metric))
        gap = p.error("BS", view, metric) - p.error(best, view, metric)
        mark = MARKS[weakest(p.test(other, view, metric) for other in others)] if tested else ordered(gap)
        return f"{gap:+z.4f}" + f" to {best}" * (len(others) > 1), mark

    return check


# %% tags=["definitions"]
def lower(one, other, view="all", metric="mae", but_on=()):
    def check(p):
        gap = p.error(one, view, metric) - p.error(other, view, metric)
        return f"{gap:+z.4f}", ordered(-gap if p.dataset in but_on else gap)

    return check


def close(one, other, view="all"):
    return lambda p: (f"{(gap := p.error(one, view) - p.error(other, view)):+z.4f}", MARKS[abs(gap) < CLOSE])


def ranked(among, place, expected, view="all"):
    """`expected` names the measure in that place on each data set."""

    def check(p):
        ours, theirs = sorted(among, key=lambda measure: p.error(measure, view))[place], expected[p.dataset]
        return ours, "✓" if ours == theirs else ordered(abs(p.error(ours, view) - p.error(theirs, view)))

    return check


# %% [markdown]
# ## The claims
#
# Each has its section, its words, the data sets that it names, its check, and the heading of its evidence.
#
# ### The data and the prior

# %% tags=["definitions"]
MOVIELENS, SPARSE = ("ml-100k", "ml-1m"), ("epinions", "bookcrossing")
DENSE, WITH_COLD = ("filmtrust", *MOVIELENS), ("filmtrust", *SPARSE)
NOT_EPINIONS = (*DENSE, "bookcrossing")


def as_in_table_iii(p):
    ours, printed = p.results["statistics"].iloc[0], TABLE_III.loc[p.dataset]
    off = [name for name in ("users", "ratings") if abs(ours[name] / printed[name] - 1) > 0.005]
    off += ["c"] * int(round(ours["c"], 1) != printed["c"])
    return ", ".join(f"{name} {ours[name]:.4g}" for name in off) or "as printed", MARKS[not off]


def cold_share(p):
    low, high = {"filmtrust": (0, 0.2), "epinions": (0.35, 0.45), "bookcrossing": (0.75, 0.85)}[p.dataset]
    return f"{(share := p.results['statistics']['cold'][0]):.0%}", MARKS[low <= share <= high]


ON_DATA = [
    ("3.1", "The uniform prior works as well as the learnt one.",
        FULL, close("Uniform prior", "BS"), "Figure 5"),
    ("5.1", "Table III's users, ratings and c.",
        FULL, as_in_table_iii, "Table III"),
    ("5.1", "Users with under 5 ratings: below 20% of FilmTrust, about 40% of Epinions, 80% of BookCrossing.",
        WITH_COLD, cold_share, "Table III"),
]  # fmt: skip

# %% [markdown]
# ### The factors and the corrections


# %% tags=["definitions"]
def grid(p):
    return p.results["grid"].query("scored == @p.scored").set_index(["beta1", "beta2"])["mae"]


def printed_betas(p):
    gap = grid(p)[tuple(TABLE_III.loc[p.dataset, ["beta1", "beta2"]])] - grid(p).min()
    return "{:+z.4f} to ({:g}, {:g})".format(gap, *grid(p).idxmin()), MARKS[gap < CLOSE]


def same_at_each_k(p):
    winners = by_k(p.results["factors"], scored=p.scored)[FACTORS].idxmin(axis=1)
    return f"{(winners == winners[10]).sum()} of {len(winners)}", MARKS[winners.nunique() == 1]


# %% tags=["definitions"]
BEST = {name: "Semantics" if name in MOVIELENS else "Consistency" for name in FULL}
WORST = {name: "Singularity" if name in DENSE else "Semantics" for name in FULL}
FOUR = "Figure 4 and Table IV"
ON_PARTS = [
    ("5.3", "The printed betas are the best of the grid at K = 10 (we accept comparable).",
        FULL, printed_betas, FOUR),
    ("5.3", "Table IV: the combination significantly beats each factor alone on FilmTrust and MovieLens.",
        DENSE, beats(FACTORS), FOUR),
    ("5.3", "Table IV: the same in RMSE.",
        DENSE, beats(FACTORS, metric="rmse"), FOUR),
    ("5.3", "Consistency alone is comparable with the combination on Epinions and BookCrossing.",
        SPARSE, close("Consistency", "BS"), FOUR),
    ("5.3", "The best single factor is semantics on MovieLens, and consistency elsewhere.",
        FULL, ranked(FACTORS, 0, BEST), FOUR),
    ("5.3", "The worst is singularity on FilmTrust and MovieLens, and semantics elsewhere.",
        FULL, ranked(FACTORS, -1, WORST), FOUR),
    ("5.3", "Other K show similar trends: we count those where K = 10's best factor wins.",
        FULL, same_at_each_k, FOUR),
    ("5.4", "BS outperforms BS without chance correlation on every data set.",
        FULL, beats(["No chance correlation"], tested=False), "Figure 5"),
    ("5.4", "BS without system bias is comparable with BS.",
        FULL, close("No system bias", "With system bias"), "Figure 5"),
]  # fmt: skip

# %% [markdown]
# ### All users


# %% tags=["definitions"]
def newer_lead(p):
    gap = max(map(p.error, ["PIP", "SM"])) - min(map(p.error, TRADITIONAL))
    return f"{gap:+z.4f}", ordered(gap if p.dataset in MOVIELENS else -gap)


# %% tags=["definitions"]
TABLE_V = dict(
    zip(FULL, [("caPCC", -7.4407), ("PIP", -3.0699), ("SM", -7.9515), ("SM", 3.4852), ("COS", -32.6342)], strict=True)
)
SIX = "Figure 6 and Table V"
ON_ALL = [
    ("5.5", "BS outperforms PCC, COS and MSD on every data set.",
        FULL, beats(TRADITIONAL, tested=False), SIX),
    ("5.5", "MSD always lies between PCC and COS.",
        FULL, ranked(TRADITIONAL, 1, dict.fromkeys(FULL, "MSD")), SIX),
    ("5.5", "PCC is better than COS on FilmTrust and MovieLens, and worse elsewhere.",
        FULL, lower("PCC", "COS", but_on=SPARSE), SIX),
    ("5.5", "The best rho for caPCC is 0.5.",
        FULL, lambda p: (f"{p.best_rho():g}", MARKS[p.best_rho() == 0.5]), SIX),
    ("5.5", "caPCC slightly beats PCC on every data set.",
        FULL, lower("caPCC", "PCC"), SIX),
    ("5.5", "iufCOS works very much like COS.",
        FULL, close("iufCOS", "COS"), SIX),
    ("5.5", "SM is better than PIP, except on MovieLens 100K.",
        FULL, lower("SM", "PIP", but_on=["ml-100k"]), SIX),
    ("5.5", "PIP and SM both beat the traditional measures on MovieLens, and only there.",
        FULL, newer_lead, SIX),
    ("5.5", "Table V names the best of the seven rivals.",
        FULL, ranked(RIVALS, 0, {k: v[0] for k, v in TABLE_V.items()}), SIX),
    ("5.5", "Table V: BS significantly beats all seven rivals in MAE, except on Epinions.",
        NOT_EPINIONS, beats(RIVALS), SIX),
    ("5.5", "Table V: the same in RMSE.",
        NOT_EPINIONS, beats(RIVALS, metric="rmse"), SIX),
    ("5.5", "On Epinions BS is very close to SM.",
        ["epinions"], close("BS", "SM"), SIX),
    ("5.5", "On Epinions BS significantly beats the other six.",
        ["epinions"], beats(RIVALS[:-1]), SIX),
]  # fmt: skip

# %% [markdown]
# ### Cold users and niche items
#
# The paper has no test for niche items, so those claims go by the gap alone.


# %% tags=["definitions"]
def iuf_at_small_k(p):
    errors = by_k(p.results["curves"], "cold_users", scored=p.scored).loc[5]
    return f"{(gap := errors['iufCOS'] - errors['COS']):+z.4f}", ordered(gap)


# %% tags=["definitions"]
TABLE_VI = dict(zip(WITH_COLD, [("PCC", -13.0566), ("SM", -51.2374), ("PCC", -1680.479)], strict=True))
COLD, NICHE, SEVEN = "cold_users", "niche_items", "Figure 7 and Table VI"
ON_FEW = [
    ("5.6", "Table VI: for cold users BS significantly beats all seven in MAE.",
        WITH_COLD, beats(RIVALS, COLD), SEVEN),
    ("5.6", "Table VI: the same in RMSE, except on FilmTrust.",
        SPARSE, beats(RIVALS, COLD, "rmse"), SEVEN),
    ("5.6", "For FilmTrust's cold users PCC is better than BS in RMSE.",
        ["filmtrust"], lower("PCC", "BS", COLD, "rmse"), SEVEN),
    ("5.6", "Table VI names the best of the seven rivals.",
        WITH_COLD, ranked(RIVALS, 0, {k: v[0] for k, v in TABLE_VI.items()}, COLD), SEVEN),
    ("5.6", "For cold users caPCC and PCC hardly differ.",
        WITH_COLD, close("caPCC", "PCC", COLD), SEVEN),
    ("5.6", "For cold users iufCOS is better than COS at small K (we take 5).",
        WITH_COLD, iuf_at_small_k, SEVEN),
    ("5.6", "For cold users PCC is better than COS, except on Epinions.",
        WITH_COLD, lower("PCC", "COS", COLD, but_on=["epinions"]), SEVEN),
    ("5.6", "For cold users MSD is better than PIP.",
        WITH_COLD, lower("MSD", "PIP", COLD), SEVEN),
    ("5.7", "On niche items BS outperforms all seven, except on Epinions.",
        NOT_EPINIONS, beats(RIVALS, NICHE, tested=False), "Figure 8"),
    ("5.7", "On Epinions' niche items BS is close to the best of them.",
        ["epinions"], lambda p: near_the_best(p, NICHE), "Figure 8"),
    ("5.7", "On niche items caPCC is better than PCC.",
        FULL, lower("caPCC", "PCC", NICHE), "Figure 8"),
    ("5.7", "On niche items iufCOS is similar to COS.",
        FULL, close("iufCOS", "COS", NICHE), "Figure 8"),
    ("5.7", "On niche items SM is similar to COS.",
        FULL, close("SM", "COS", NICHE), "Figure 8"),
]  # fmt: skip

# %% [markdown]
# ### The summary
#
# The footnote on matrix factorisation is about $K = 30$ and BiasedMF, which Surprise calls SVD. It predicts every
# rating, so we score BS on all ratings under both protocols.


# %% tags=["definitions"]
def near_the_best(p, view, metric="mae"):
    gap = p.error("BS", view, metric) - min(p.error(rival, view, metric) for rival in RIVALS)
    return f"{gap:+z.4f}", MARKS[gap < CLOSE]


def often_near(protocols):
    """Pooled over the data sets, the three views and both errors."""
    cases = [(p, view, metric) for p in protocols for view in ("all", COLD, NICHE) for metric in ("mae", "rmse")]
    cases = [(p, *rest) for p, *rest in cases if p.dataset in WITH_COLD or rest[0] != COLD]
    near = [
        near_the_best(p, *rest)[1] == "✓" for p, *rest in cases if beats(RIVALS, *rest, rest[0] != NICHE)(p)[1] != "✓"
    ]
    return f"{sum(near)} of {len(near)} cases", MARKS[2 * sum(near) >= len(near)]


def against_svd(metric, competitive):
    def check(p):
        at_30 = by_k(p.results["curves"], "all", metric, "all").loc[30, "BS"]
        ours = at_30 if isinstance(p, PaperProtocol) else p.error("BS", metric=metric)
        gap = ours - pd.read_csv(STORED_RESULTS / "svd.csv", index_col="dataset").loc[p.dataset, metric]
        return f"{gap:+z.4f}", MARKS[(gap < CLOSE) == competitive]

    return check


# %% tags=["definitions"]
MF = "Matrix factorisation"
IN_SUMMARY = [
    ("5.8", "Where BS does not win, it is often comparable with the best of the seven (we ask for half of the cases).",
        (), often_near, SIX),
    ("5.8", "BS is not competitive with matrix factorisation, FilmTrust aside (RMSE).",
        (*MOVIELENS, *SPARSE), against_svd("rmse", False), MF),
    ("5.8", "On FilmTrust, BS at K = 30 is competitive with BiasedMF.",
        ["filmtrust"], against_svd("mae", True), MF),
]  # fmt: skip
CLAIMS = ON_DATA + ON_PARTS + ON_ALL + ON_FEW + IN_SUMMARY

# %% [markdown]
# ### Claims that need no ratings
#
# These rest on chapters [4](04_table_ii.ipynb) and [5](05_trends.ipynb), the latter with 20,000 pairs of each length.


# %% tags=["definitions"]
def on_table_ii():
    cells = definitions(4).table_ii()
    ours = cells.pivot(index="id", columns="measure", values="ours")
    bs, larger, most = ours["BS"], ours["BS-1"] - ours["BS"], (cells["ours"] - cells["printed"]).abs().max()
    figure = f"{cells['agrees'].sum()} of {len(cells)} exactly; at most {most:.4f} off"
    yield "Table II's values, to one unit in the last digit.", figure, most < 0.0011
    figure = f"BS in {bs.count()} of {len(bs)} rows, PCC in {ours['PCC'].count()}"
    yield "BS gives a value where PCC has none.", figure, bs.notna().all()
    figure = "{:.3f} > {:.3f}; {:.3f} > {:.3f}".format(*bs[["a1", "a7", "a2", "a8"]])
    yield "More evidence gives a higher BS.", figure, bs["a1"] > bs["a7"] and bs["a2"] > bs["a8"]
    opposite = bs[["a3", "a4", "a9", "a10"]].max()
    yield "Diametrically opposite ratings give 0.", f"at most {opposite:g}", opposite == 0
    yield "Without chance correlation BS is larger.", f"by {larger.min():.3f} to {larger.max():.3f}", larger.min() >= 0


# %% tags=["definitions"]
def on_trends():
    mean, sd = definitions(5).trends(20_000)
    for measure, printed in {"PCC": 0.5, "COS": 0.82, "BS": 0.54}.items():
        settled = mean.loc[101:, measure].mean()
        yield f"On random vectors {measure} settles at {printed}.", f"{settled:.3f}", round(settled, 2) == printed
    settled = sd.loc[101:, "BS"].mean()
    yield "The sd of BS is around 0.22.", f"{settled:.3f} on long vectors", abs(settled - 0.22) < 0.01
    short, long, cos = sd.loc[2, "PCC"], sd.loc[20, "PCC"], sd.loc[20, "COS"]
    figure = f"sd of PCC {short:.2f} at length 2, {long:.2f} at 20; COS {cos:.2f} at 20"
    fits = short > sd.loc[2:, "BS"].max() > long > cos
    yield "PCC varies widely on short vectors, and COS very little.", figure, fits


# %% [markdown]
# An **erratum** is a statement that the paper's own numbers, or its own data, contradict. No protocol is needed.


# %% tags=["definitions"]
def against_itself(found):
    claim = "Consistency and semantics always get greater weights than singularity."
    betas = TABLE_III[["beta1", "beta2"]].assign(beta3=(1 - TABLE_III["beta1"] - TABLE_III["beta2"]).round(1))
    off = betas.index[betas["beta2"] >= betas[["beta1", "beta3"]].min(axis=1)]
    figure = "; ".join("{} ({:g}, {:g}, {:zg})".format(SHORT.get(name, "Flixster"), *betas.loc[name]) for name in off)
    yield "5.3", claim, f"Its own optimum: {figure}", off.empty, FOUR

    claim = "For cold users SM works relatively better than the other rivals on all data sets."
    off = [f"{rival} on {SHORT[name]}" for name, (rival, _) in TABLE_VI.items() if rival != "SM"]
    yield "5.6", claim, f"Table VI names {listed(off)}", not off, SEVEN

    ours = pd.concat({name: found[name]["statistics"].iloc[0][["items", "low", "high", "density"]] for name in FULL})
    off = [f"{SHORT[n]} {c} {value:.4g}" for (n, c), value in ours.items() if abs(value / TABLE_III[c][n] - 1) > 0.005]
    yield "5.1", "Table III's items, scales and densities.", f"In the data: {listed(off)}", not off, "Table III"


# %% [markdown]
# ## Claim by claim
#
# A claim **holds** if it has a ✓ on every data set that it names, under both protocols. It is **unsettled** if only a
# ? keeps it from holding under the fair one.

# %% tags=["definitions"]
HOLDS, ONLY_THERE, ONLY_FAIRLY, UNSETTLED, FAILS, ERRATUM, UNTESTED = VERDICTS = (
    "holds", "holds only under the paper's protocol", "holds only under the fair protocol", "unsettled", "does not hold",
    "erratum", "cannot be tested here",
)  # fmt: skip


def verdict(theirs, fair):
    """From the marks under each protocol."""
    if set(fair) == {"✓"}:
        return HOLDS if set(theirs) == {"✓"} else ONLY_FAIRLY
    if set(fair) <= {"✓", "?"}:
        return UNSETTLED
    return ONLY_THERE if set(theirs) == {"✓"} else FAILS


def marked(protocols, datasets, check):
    """The text of a cell, and its marks. A claim without data sets pools them all."""
    checks = {f"{SHORT[name]} ": check(protocols[name]) for name in datasets} or {"": check(protocols.values())}
    lines = [f"{mark} {name}{figure}" for name, (figure, mark) in checks.items()]
    return "\n".join(lines), [mark for _, mark in checks.values()]


def here(heading):
    return Link(heading, "#" + heading.replace(" ", "-"))


# %% tags=["definitions"]
def rows_of_the_ledger(found):
    protocols = [{name: kind(found[name]) for name in FULL} for kind in (PaperProtocol, FairProtocol)]
    for section, text, datasets, check, heading in CLAIMS:
        figures, marks = zip(*(marked(each, datasets, check) for each in protocols), strict=True)
        yield section, text, verdict(*marks), *figures, here(heading)
    for section, claims, page in ("4.1", on_table_ii(), "04_table_ii.ipynb"), ("4.2", on_trends(), "05_trends.ipynb"):
        for text, figure, fits in claims:
            yield (
                section,
                text,
                HOLDS if fits else FAILS,
                f"{MARKS[fits]} {figure}",
                "",
                Link(f"Chapter {page[1]}", page),
            )
    for section, text, figure, fits, heading in against_itself(found):
        yield section, text, HOLDS if fits else ERRATUM, figure, "", here(heading)
    yield "5.1", "Every result on Flixster.", UNTESTED, "Its sample is unpublished", "", here("Table III")


def ledger(found):
    columns = ["section", "the paper says", "verdict", "paper's protocol", "fair protocol", "evidence"]
    return pd.DataFrame(rows_of_the_ledger(found), columns=columns).sort_values("section", kind="stable")


# %%
show(claims := ledger(found), cards=True)
count = claims["verdict"].value_counts().reindex(VERDICTS, fill_value=0)
finding(
    f"Of {len(claims)} claims, {count[HOLDS]} hold under both protocols, {count[ONLY_THERE]} only under the paper's and "
    f"{count[ONLY_FAIRLY]} only under the fair one. {count[FAILS]} do not hold on every data set that they name. Errata: "
    f"{count[ERRATUM]}. Unsettled: {count[UNSETTLED]}. Not testable here: {count[UNTESTED]}.",
    headline=True,
)

# %% [markdown]
# Many claims that do not hold miss on one data set, by a few thousandths, and the paper's folds are unknown. That the
# authors' description was enough to reproduce their conference curves ([chapter 10](10_published.ipynb)) is to their credit.
#
# Two more slips change no verdict. Table II's BS-1 for a6 is 0.335, not 0.336. And the mean of 0.54 in section 4.2 is
# before $\delta$ is subtracted.
#
# ## The evidence
#
# Curves are under the paper's protocol, on covered ratings. Beside each t-test stand the rival and the t that the
# paper prints. Each part ends with the fair protocol's MAE, on all ratings.


# %%
def draw(table, measures, view="all", datasets=FULL):
    axes = panels(len(datasets), 2, height=2.1, sharex=True)
    for ax, (name, metric) in zip(axes, [(name, m) for name in datasets for m in ("mae", "rmse")], strict=True):
        errors = by_k(found[name][table], view, metric)
        for measure in measures:
            line(ax, errors[measure], measure)
        ax.set(title=SHORT[name], ylabel=metric.upper(), xlabel="K" * (name == datasets[-1]))
    finish(axes)


def t_tests(table, others, printed, view="all"):
    tests = {SHORT[name]: paper.paper_test(found[name][table], "BS", others, view) for name in printed}
    rows = pd.concat(tests, names=["data", None]).droplevel(1).drop(columns=["view", "df"])
    rows["printed"] = [text for rival, t in printed.values() for text in (f"{rival}, t = {t}", None)]
    show(rows, index=True)


def errors(protocol, measures, view="all", datasets=FULL):
    own = {SHORT[name]: protocol(found[name]) for name in datasets}
    table = pd.DataFrame({name: {measure: p.error(measure, view) for measure in measures} for name, p in own.items()})
    show(table.rename_axis("fair MAE" if protocol is FairProtocol else "covered MAE"), index=True)


# %% [markdown]
# ### Table III
#
# MovieLens 1M's 3,952 is its highest id, not its number of rated items. FilmTrust's ratings run from 0.5 to 4.

# %%
statistics = pd.concat({SHORT[name]: results["statistics"] for name, results in found.items()}, names=["data", None])
show(statistics.droplevel(1), 5, index=True)

# %% [markdown]
# ### Figure 4 and Table IV
#
# BS has the printed betas here. [Chapter 7](07_evidence.ipynb) has the experiment.

# %%
draw("factors", ["BS", *FACTORS])
t_tests(
    "factors",
    FACTORS,
    dict(zip(DENSE, [("Consistency", -30.0271), ("Semantics", -2.0664), ("Semantics", -5.1098)], strict=True)),
)
errors(FairProtocol, ["BS", *FACTORS])

# %% [markdown]
# ### Figure 5
#
# [Chapter 8](08_corrections.ipynb) has the experiment. Under the fair protocol, most folds choose a BS without system bias.

# %%
draw("variants", shown := ["BS", "No chance correlation", "No system bias", "Uniform prior"])
errors(FairProtocol, [*shown, "With system bias"])

# %% [markdown]
# ### Figure 6 and Table V
#
# All users. Chapters [6](06_evaluation.ipynb) and [9](09_fair.ipynb) have the experiments. The full tables are stored for each data set, such as
# FilmTrust's [curves](../reports/results/filmtrust/curves.csv), [fair scores](../reports/results/filmtrust/fair.csv)
# and [differences](../reports/results/filmtrust/differences.csv).

# %%
EVERYONE = found["filmtrust"]["fair"].query("view == 'all' and kind in ['in the paper', 'left out', 'no neighbours']")[
    "measure"
]
draw("curves", ["BS", *RIVALS])
t_tests("curves", RIVALS, TABLE_V)
errors(FairProtocol, EVERYONE)

# %% [markdown]
# ### Figure 7 and Table VI
#
# Cold users. MovieLens has none.

# %%
draw("curves", ["BS", *RIVALS], COLD, WITH_COLD)
t_tests("curves", RIVALS, TABLE_VI, COLD)
errors(FairProtocol, EVERYONE, COLD, WITH_COLD)

# %% [markdown]
# ### Figure 8
#
# Niche items, for which $K$ makes no difference.

# %%
axes = panels(len(FULL), 2, height=1.9, sharey=True)
for ax, (name, metric) in zip(axes, [(name, m) for name in FULL for m in ("mae", "rmse")], strict=True):
    own = by_k(found[name]["curves"], NICHE, metric).loc[50, [*RIVALS[::-1], "BS"]]
    ax.scatter(own, own.index, color=[colour(measure) for measure in own.index])
    ax.set(title=f"{SHORT[name]}, {metric.upper()}")
    ax.locator_params("x", nbins=4)
finish()
errors(PaperProtocol, ["BS", *RIVALS], NICHE)
errors(FairProtocol, EVERYONE, NICHE)

# %% [markdown]
# ### Matrix factorisation
#
# These are [Surprise's SVD](../reports/results/svd.csv), tuned inside the same training folds.
# [Chapter 14](14_blend.ipynb#Against-matrix-factorisation) goes on from here.

# %%
show(pd.read_csv(STORED_RESULTS / "svd.csv")[["dataset", "mae", "rmse"]])

# %% [markdown]
# ## The readings that we chose
#
# The paper leaves these open. [The method](../docs/method.md) has the full rules.
#
# | Question | Our reading | Why |
# |---|---|---|
# | Which ratings are scored? | Both ways; "the paper's protocol" is covered ratings | Only that matches the conference version's curves |
# | Who are the neighbours? | The K most similar among the item's raters | The same |
# | Who wins a tie? | The lower user number | The same; it matters at small K |
# | Which prior? | Empirical on data, uniform on bare vectors | The same; Table II states the uniform one |
# | How does MSD become a similarity? | 1 / d, and 1 where d = 0 | The same |
# | What does SM divide by? | All users, and the top of the scale | The same; CF4J divides by the scale's range |
# | Whose Gaussian in Equation 5? | The user's | The paper's example; chapter 8 tries the item's |
# | What does the t-test pair? | The ten values of K | Tables IV to VI have 9 degrees of freedom |
# | Which BS is in Figures 5 to 8? | The best betas of section 5.3, with delta = 0.04 | Section 5.4 fixes the betas first |
