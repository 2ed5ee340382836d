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
# Which of the paper's claims hold? Most of what it says about its own experiments
# reproduces. But its headline, that BS is the most accurate measure, depends on the way
# it scores, and holds on only some data sets once every measure sits the same exam.
#
# Each claim of the paper's sections 4 and 5 is checked twice: under **the paper's
# protocol** (chapters [6](06_evaluation.ipynb) to [8](08_corrections.ipynb)), and under
# **the fair one** ([chapter 9](09_fair.ipynb)). The verdicts come first. [How a claim
# is checked](#How-a-claim-is-checked) and [the evidence](#The-evidence) follow. The
# folded cells hold the checks and the list of claims.

# %% tags=["parameters"]
workspace = None  # the folder in which chapters 6 to 9 left their tables

# %% jupyter={"source_hidden": true} tags=["definitions", "hide-input"]
# The two protocols. Each reads one data set's tables.
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

import bsim
from bsim.notebook import (
    PAPER_SETS,
    STORED_RESULTS,
    Link,
    Verdict,
    across_k,
    by_k,
    colour,
    finding,
    finish,
    forest,
    gather,
    interval,
    line,
    listed,
    panels,
    paper_test,
    provenance,
    show,
    table_ii,
    table_iii,
)

NEEDED = ["statistics", "curves", "rho", "grid", "factors", "variants"]
NEEDED += ["profiles", "fair", "choices", "differences"]
RIVALS = ["PCC", "COS", "MSD", "iufCOS", "caPCC", "PIP", "SM"]
TRADITIONAL = RIVALS[:3]
FACTORS = ["Consistency", "Singularity", "Semantics"]
TABLE_III = table_iii()


def margin(results, stars):
    """Scale a margin that is meant for ratings from 1 to 5 to a data set's range."""
    low, high = results["statistics"].loc[0, ["low", "high"]]
    return stars * (high - low) / 4


class PaperProtocol:
    """The printed settings, covered ratings, a mean over K, and the t-test across K."""

    def __init__(self, results, scored="covered"):
        self.results = results
        self.dataset = results.run["dataset"]
        self.scored = scored
        curves = pd.concat(
            [results[name] for name in ("curves", "rho", "factors", "variants")]
        )
        with_bias = curves[curves["measure"] == "BS"].assign(measure="With system bias")
        curves = pd.concat([curves, with_bias]).drop_duplicates(
            ["measure", "k", "view", "scored"]
        )
        self.by_k = cache(partial(by_k, curves, scored=scored))

    def error(self, measure, view="all", metric="mae"):
        return self.by_k(view, metric)[measure].mean()

    def test(self, other, view="all", metric="mae"):
        errors = self.by_k(view, metric)
        _, p = across_k(errors["BS"] - errors[other])
        return "better" if p < 0.05 else "worse" if p > 0.95 else "tie"

    def interval(self, other, view, metric):
        return ""

    def is_noise(self, other, view, metric):
        return False

    def best_rho(self):
        """Return NaN if an earlier release's tables lack these ratings."""
        tried = self.results["rho"].query("scored == @self.scored")["measure"].unique()
        label = min(tried, key=self.error, default="nan")
        return float(label.removeprefix("rho = "))


class FairProtocol:
    """Tuned settings, all ratings, and the bootstrap over users."""

    scored = "all"

    def __init__(self, results):
        self.results = results
        self.dataset = results.run["dataset"]
        self.errors = results["fair"].set_index(["view", "measure"])
        of_bs = results["differences"].query("reference == 'BS'")
        self.gaps = of_bs.set_index(["other", "view", "metric"])

    def error(self, measure, view="all", metric="mae"):
        return self.errors.loc[(view, measure), metric]

    def test(self, other, view="all", metric="mae"):
        gap = self.gaps.loc[other, view, metric]
        # A flip between a tie and a loss is no doubt in BS's favour.
        is_no_win = gap["verdict_alone"] == "unsettled" and gap["difference"] > 0
        return "tie" if is_no_win else gap["verdict_alone"]

    def interval(self, other, view, metric):
        gap = self.gaps.loc[other, view, metric]
        return f" ± {(gap['high'] - gap['low']) / 2:.4f}"

    def is_noise(self, other, view, metric):
        gap = self.gaps.loc[other, view, metric]
        return gap["low"] < 0 < gap["high"]


# %% jupyter={"source_hidden": true} tags=["definitions", "hide-input"]
# The checks. Each takes a protocol, and returns a figure and a mark.

MARKS = {
    "better": "✓",
    "tie": "≈",
    "unsettled": "?",
    "worse": "✗",
    True: "✓",
    False: "✗",
}
COLD, NICHE = "cold_users", "niche_items"
ALL = tuple(PAPER_SETS)
MOVIELENS = "ml-100k", "ml-1m"
SPARSE = "epinions", "bookcrossing"
DENSE = "filmtrust", *MOVIELENS
WITH_COLD = "filmtrust", *SPARSE
NOT_EPINIONS = *DENSE, "bookcrossing"


def weakest(verdicts):
    return min(verdicts, key=["worse", "tie", "unsettled", "better"].index)


def ordered(p, gap):
    """Mark a gap that should be below 0."""
    return "✓" if round(gap, 4) < 0 else "≈" if gap < margin(p.results, 0.001) else "✗"


def is_close(p, gap):
    return gap < margin(p.results, 0.005)


def beats(others, view="all", metric="mae", tested=True):
    """Check BS against each of some others, and show the one that decides the mark."""

    def check(p):
        def gap_to(other):
            return p.error("BS", view, metric) - p.error(other, view, metric)

        def mark_of(other):
            if tested:
                return MARKS[p.test(other, view, metric)]
            return "≈" if p.is_noise(other, view, metric) else ordered(p, gap_to(other))

        rival = min(others, key=lambda one: ("✗≈?✓".index(mark_of(one)), -gap_to(one)))
        figure = f"{gap_to(rival):+z.4f}{p.interval(rival, view, metric)} to {rival}"
        return figure, mark_of(rival)

    return check


def with_fixed_power(check):
    """A claim about rho = 0.5 must not be tested on a rho that was tuned."""
    return lambda p: check(PaperProtocol(p.results, p.scored))


def lower(one, other, view="all", metric="mae", but_on=()):
    def check(p):
        gap = p.error(one, view, metric) - p.error(other, view, metric)
        return f"{gap:+z.4f}", ordered(p, -gap if p.dataset in but_on else gap)

    return check


def close(one, other, view="all"):
    def check(p):
        gap = p.error(one, view) - p.error(other, view)
        around = p.interval(other, view, "mae") if one == "BS" else ""
        return f"{gap:+z.4f}{around}", MARKS[is_close(p, abs(gap))]

    return check


def ranked(among, place, expected, view="all"):
    """Check the measure in one place, which `expected` names for each data set."""

    def check(p):
        ours = sorted(among, key=lambda measure: p.error(measure, view))[place]
        theirs = expected[p.dataset]
        gap = abs(p.error(ours, view) - p.error(theirs, view))
        return (
            (ours, "✓")
            if ours == theirs
            else (f"{ours}, not {theirs}", ordered(p, gap))
        )

    return check


def as_in_table_iii(p):
    ours = p.results["statistics"].iloc[0]
    printed = TABLE_III.loc[p.dataset]
    off = [
        name
        for name in ("users", "ratings")
        if abs(ours[name] / printed[name] - 1) > 0.005
    ]
    if round(ours["c"], 1) != printed["c"]:
        off.append("c")
    return listed((f"{name} {ours[name]:.4g}" for name in off), "as printed"), MARKS[
        not off
    ]


def cold_share(p):
    ranges = {
        "filmtrust": (0, 0.2),
        "epinions": (0.35, 0.45),
        "bookcrossing": (0.75, 0.85),
    }
    low, high = ranges[p.dataset]
    share = p.results["statistics"]["cold"][0]
    return f"{share:.0%}", MARKS[low <= share <= high]


def printed_betas(p):
    grid = (
        p.results["grid"]
        .query("scored == @p.scored")
        .set_index(["beta1", "beta2"])["mae"]
    )
    gap = grid[tuple(TABLE_III.loc[p.dataset, ["beta1", "beta2"]])] - grid.min()
    return "{:+z.4f} to ({:g}, {:g})".format(gap, *grid.idxmin()), MARKS[
        is_close(p, gap)
    ]


def similar_at_each_k(p):
    errors = by_k(p.results["factors"], scored=p.scored)[FACTORS]
    gap = (errors[errors.loc[10].idxmin()] - errors.min(axis=1)).max()
    return f"at most {gap:+z.4f}", MARKS[is_close(p, gap)]


def best_rho_is_a_half(p):
    best = p.best_rho()
    return ("not stored", "?") if np.isnan(best) else (f"{best:g}", MARKS[best == 0.5])


def heuristics_lead(p):
    gap = max(map(p.error, ["PIP", "SM"])) - min(map(p.error, TRADITIONAL))
    return f"{gap:+z.4f}", ordered(p, gap if p.dataset in MOVIELENS else -gap)


def iuf_at_small_k(p):
    errors = by_k(p.results["curves"], COLD, scored=p.scored).loc[5]
    gap = errors["iufCOS"] - errors["COS"]
    return f"{gap:+z.4f}", ordered(p, gap)


def near_the_best(p, view=NICHE, metric="mae"):
    best = min(RIVALS, key=lambda rival: p.error(rival, view, metric))
    gap = p.error("BS", view, metric) - p.error(best, view, metric)
    return f"{gap:+z.4f}{p.interval(best, view, metric)}", MARKS[is_close(p, gap)]


def often_near(protocols):
    """Pool the data sets, the three views and both errors."""
    is_near = []
    for p in protocols:
        for view in ("all", COLD, NICHE) if p.dataset in WITH_COLD else ("all", NICHE):
            for metric in "mae", "rmse":
                _, mark = beats(RIVALS, view, metric, tested=view != NICHE)(p)
                if mark != "✓":
                    is_near.append(near_the_best(p, view, metric)[1] == "✓")
    return f"{sum(is_near)} of {len(is_near)} cases", MARKS[
        2 * sum(is_near) >= len(is_near)
    ]


def against_svd(metric, competitive):
    """SVD predicts every rating. BS is scored as each protocol scores it."""

    def check(p):
        at_30 = by_k(p.results["curves"], "all", metric, p.scored).loc[30, "BS"]
        ours = at_30 if isinstance(p, PaperProtocol) else p.error("BS", metric=metric)
        svd = pd.read_csv(STORED_RESULTS / "svd.csv", index_col="dataset")
        gap = ours - svd.loc[p.dataset, metric]
        return f"{gap:+z.4f}", MARKS[is_close(p, gap) == competitive]

    return check


# %% jupyter={"source_hidden": true} tags=["definitions", "hide-input"]
# The claims: each one's section, words, data sets and check.
class Claim(NamedTuple):
    section: str
    words: str
    datasets: tuple
    check: object


BEST_FACTOR = {
    name: "Semantics" if name in MOVIELENS else "Consistency" for name in ALL
}
WORST_FACTOR = {name: "Singularity" if name in DENSE else "Semantics" for name in ALL}
# The best rival and the t that Tables IV to VI print.
TABLE_IV = {
    "filmtrust": ("Consistency", -30.0271),
    "ml-100k": ("Semantics", -2.0664),
    "ml-1m": ("Semantics", -5.1098),
}
TABLE_V = {
    "filmtrust": ("caPCC", -7.4407),
    "ml-100k": ("PIP", -3.0699),
    "ml-1m": ("SM", -7.9515),
    "epinions": ("SM", 3.4852),
    "bookcrossing": ("COS", -32.6342),
}
TABLE_VI = {
    "filmtrust": ("PCC", -13.0566),
    "epinions": ("SM", -51.2374),
    "bookcrossing": ("PCC", -1680.479),
}
# Their t for RMSE, where our copy of the paper has it.
RMSE_IV = {"filmtrust": ("Consistency", -65.3828), "ml-100k": ("Semantics", -2.9583)}
RMSE_V = {
    "filmtrust": ("caPCC", -7.5298),
    "ml-1m": ("SM", -28.2894),
    "bookcrossing": ("COS", -19.4044),
}
RMSE_VI = {"filmtrust": ("PCC", 19.2953)}
NAMED_IN_V = {name: rival for name, (rival, _) in TABLE_V.items()}
NAMED_IN_VI = {name: rival for name, (rival, _) in TABLE_VI.items()}

CLAIMS = {
    "All users": [
        Claim(
            "5.5",
            "BS significantly beats all seven rivals in MAE, except on Epinions.",
            NOT_EPINIONS,
            beats(RIVALS),
        ),
        Claim(
            "5.5",
            "BS significantly beats all seven rivals in RMSE, except on Epinions.",
            NOT_EPINIONS,
            beats(RIVALS, metric="rmse"),
        ),
        Claim(
            "5.5",
            "BS outperforms PCC, COS and MSD on every data set.",
            ALL,
            beats(TRADITIONAL, tested=False),
        ),
        Claim(
            "5.5",
            "On Epinions BS is very close to SM.",
            ("epinions",),
            close("BS", "SM"),
        ),
        Claim(
            "5.5",
            "On Epinions BS significantly beats all rivals but SM.",
            ("epinions",),
            beats(RIVALS[:-1]),
        ),
        Claim(
            "5.5",
            "The best of the seven rivals is the one that Table V names.",
            ALL,
            ranked(RIVALS, 0, NAMED_IN_V),
        ),
        Claim(
            "5.5",
            "MSD always lies between PCC and COS.",
            ALL,
            ranked(TRADITIONAL, 1, dict.fromkeys(ALL, "MSD")),
        ),
        Claim(
            "5.5",
            "PCC is better than COS on FilmTrust and MovieLens, and worse elsewhere.",
            ALL,
            lower("PCC", "COS", but_on=SPARSE),
        ),
        Claim(
            "5.5",
            "The best power for caPCC is 0.5.",
            ALL,
            with_fixed_power(best_rho_is_a_half),
        ),
        Claim(
            "5.5",
            "caPCC slightly beats PCC on every data set.",
            ALL,
            with_fixed_power(lower("caPCC", "PCC")),
        ),
        Claim("5.5", "iufCOS works very much like COS.", ALL, close("iufCOS", "COS")),
        Claim(
            "5.5",
            "SM is better than PIP, except on MovieLens 100K.",
            ALL,
            lower("SM", "PIP", but_on=["ml-100k"]),
        ),
        Claim(
            "5.5",
            "PIP and SM both beat PCC, COS and MSD on MovieLens, and only there.",
            ALL,
            heuristics_lead,
        ),
        Claim(
            "5.8",
            "Where BS does not win, it is often (we ask for half of the time) "
            "comparable with the best rival.",
            (),
            often_near,
        ),
    ],
    "Cold users": [
        Claim(
            "5.6",
            "For cold users BS significantly beats all seven rivals in MAE.",
            WITH_COLD,
            beats(RIVALS, COLD),
        ),
        Claim(
            "5.6",
            "For cold users BS significantly beats all seven rivals in RMSE, except "
            "on FilmTrust.",
            SPARSE,
            beats(RIVALS, COLD, "rmse"),
        ),
        Claim(
            "5.6",
            "For FilmTrust's cold users PCC is better than BS in RMSE.",
            ("filmtrust",),
            lower("PCC", "BS", COLD, "rmse"),
        ),
        Claim(
            "5.6",
            "For cold users the best rival is the one that Table VI names.",
            WITH_COLD,
            ranked(RIVALS, 0, NAMED_IN_VI, COLD),
        ),
        Claim(
            "5.6",
            "For cold users caPCC and PCC hardly differ.",
            WITH_COLD,
            with_fixed_power(close("caPCC", "PCC", COLD)),
        ),
        Claim(
            "5.6",
            "For cold users iufCOS is better than COS at small K (we take 5).",
            WITH_COLD,
            iuf_at_small_k,
        ),
        Claim(
            "5.6",
            "For cold users PCC is better than COS, except on Epinions.",
            WITH_COLD,
            lower("PCC", "COS", COLD, but_on=["epinions"]),
        ),
        Claim(
            "5.6",
            "For cold users MSD is better than PIP.",
            WITH_COLD,
            lower("MSD", "PIP", COLD),
        ),
    ],
    "Niche items": [
        Claim(
            "5.7",
            "On niche items BS outperforms all seven rivals, except on Epinions.",
            NOT_EPINIONS,
            beats(RIVALS, NICHE, tested=False),
        ),
        Claim(
            "5.7",
            "On Epinions' niche items BS is close to the best rival.",
            ("epinions",),
            near_the_best,
        ),
        Claim(
            "5.7",
            "On niche items caPCC is better than PCC.",
            ALL,
            with_fixed_power(lower("caPCC", "PCC", NICHE)),
        ),
        Claim(
            "5.7",
            "On niche items iufCOS is similar to COS.",
            ALL,
            close("iufCOS", "COS", NICHE),
        ),
        Claim(
            "5.7",
            "On niche items SM is similar to COS.",
            ALL,
            close("SM", "COS", NICHE),
        ),
    ],
    "The three factors": [
        Claim(
            "5.3",
            "The printed betas are the best of the grid at K = 10 (we accept "
            "comparable).",
            ALL,
            printed_betas,
        ),
        Claim(
            "5.3",
            "On FilmTrust and MovieLens the mixture significantly beats each factor "
            "alone in MAE.",
            DENSE,
            beats(FACTORS),
        ),
        Claim(
            "5.3",
            "On FilmTrust and MovieLens the mixture significantly beats each factor "
            "alone in RMSE.",
            DENSE,
            beats(FACTORS, metric="rmse"),
        ),
        Claim(
            "5.3",
            "On Epinions and BookCrossing the mixture is comparable with consistency "
            "alone.",
            SPARSE,
            close("BS", "Consistency"),
        ),
        Claim(
            "5.3",
            "The best single factor is semantics on MovieLens, and consistency "
            "elsewhere.",
            ALL,
            ranked(FACTORS, 0, BEST_FACTOR),
        ),
        Claim(
            "5.3",
            "The worst single factor is singularity on FilmTrust and MovieLens, and "
            "semantics elsewhere.",
            ALL,
            ranked(FACTORS, -1, WORST_FACTOR),
        ),
        Claim(
            "5.3",
            "Other values of K show similar trends (we ask that the best factor at "
            "K = 10 stays comparable with the best).",
            ALL,
            similar_at_each_k,
        ),
    ],
    "The corrections and the prior": [
        Claim(
            "5.4",
            "BS outperforms BS without chance correlation on every data set.",
            ALL,
            beats(["No chance correlation"], tested=False),
        ),
        Claim(
            "5.4",
            "BS without the system bias is comparable with BS that has it.",
            ALL,
            close("No system bias", "With system bias"),
        ),
        Claim(
            "3.1",
            "The learnt prior and the uniform one work equally well.",
            ALL,
            close("BS", "Uniform prior"),
        ),
    ],
    "Matrix factorisation": [
        Claim(
            "5.8",
            "BS is not competitive with matrix factorisation in RMSE, FilmTrust aside.",
            (*MOVIELENS, *SPARSE),
            against_svd("rmse", False),
        ),
        Claim(
            "5.8",
            "On FilmTrust, BS at K = 30 is competitive with matrix factorisation.",
            ("filmtrust",),
            against_svd("mae", True),
        ),
    ],
    "The data": [
        Claim(
            "5.1",
            "The data sets have the users, the ratings and the c of Table III.",
            ALL,
            as_in_table_iii,
        ),
        Claim(
            "5.1",
            "Cold users are under 20% of FilmTrust's, about 40% of Epinions' and 80% "
            "of BookCrossing's.",
            WITH_COLD,
            cold_share,
        ),
    ],
}


# %% jupyter={"source_hidden": true} tags=["definitions", "hide-input"]
# Claims that need no protocol. Each yields its words, a figure, and whether it fits.
def on_table_ii():
    printed = table_ii()
    measures = {
        "PCC": "pcc",
        "COS": "cos",
        "BS": "bs",
        "BS-1": bsim.Bayesian(chance=False),
    }
    pairs = printed[["u", "v"]].to_numpy()
    ours = {
        name: [bsim.similarity(u, v, m) for u, v in pairs]
        for name, m in measures.items()
    }
    ours = pd.DataFrame(ours, printed.index)
    bs = ours["BS"]

    off = (ours - printed[ours.columns]).abs().max(axis=None)
    yield (
        "Table II's values are right, to one unit in the last digit.",
        f"at most {off:.4f} off",
        off < 0.0011,
    )
    figure = f"BS in {bs.count()} of {len(bs)} rows, PCC in {ours['PCC'].count()}"
    yield "BS gives a value where PCC has none.", figure, bs.notna().all()
    figure = "{:.3f} > {:.3f}; {:.3f} > {:.3f}".format(*bs[["a1", "a7", "a2", "a8"]])
    yield (
        "More evidence gives a higher BS.",
        figure,
        bs["a1"] > bs["a7"] and bs["a2"] > bs["a8"],
    )
    opposite = bs[["a3", "a4", "a9", "a10"]].max()
    yield (
        "Completely opposite ratings give a BS of 0.",
        f"at most {opposite:g}",
        opposite == 0,
    )
    larger = ours["BS-1"] - bs
    figure = f"by {larger.min():.3f} to {larger.max():.3f}"
    yield "Without chance correlation BS is larger.", figure, larger.min() >= 0


def of_strangers(length, pairs=50_000):
    """Return PCC on 0 to 1, COS, and BS before delta, for random vectors."""
    u, v = (
        np.random.default_rng(0)
        .integers(1, 6, (2, pairs, length), np.int8)
        .astype("f4")
    )
    prior = np.array([5, 8, 6, 4, 2]) / 25
    gamma = np.column_stack(
        [(abs(u - v) == distance).sum(axis=1) for distance in range(5)]
    )
    w = np.maximum(gamma - length * prior, 0)

    def cos(a, b):
        return (a * b).sum(axis=1) / np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1))

    with np.errstate(invalid="ignore"):
        pcc = cos(u - u.mean(axis=1, keepdims=True), v - v.mean(axis=1, keepdims=True))
        bs = 1 - w @ np.arange(5) / w.sum(axis=1) / 4 - (prior**gamma).prod(axis=1)
    return pd.DataFrame({"PCC": (1 + pcc) / 2, "COS": cos(u, v), "BS": np.fmax(bs, 0)})


def on_strangers():
    short, middling, long = map(of_strangers, [2, 20, 150])
    for measure, printed in {"PCC": 0.5, "COS": 0.82, "BS": 0.54}.items():
        settled = float(long[measure].mean())
        yield (
            f"On random vectors {measure} settles at {printed}.",
            f"{settled:.3f}",
            round(settled, 2) == printed,
        )
    sd = long["BS"].std()
    yield (
        "On random vectors the sd of BS is around 0.22.",
        f"{sd:.3f}",
        abs(sd - 0.22) < 0.01,
    )
    sds = short["PCC"].std(), middling["PCC"].std(), middling["COS"].std()
    figure = (
        "sd of PCC {:.2f} at length 2 and {:.2f} at 20; of COS {:.2f} at 20".format(
            *sds
        )
    )
    yield (
        "PCC varies widely on short random vectors, and COS very little.",
        figure,
        sds[0] > sd > sds[1] > sds[2],
    )


def against_itself(found):
    """Yield the statements that the paper's own numbers or data can contradict."""
    beta1, beta2 = TABLE_III["beta1"], TABLE_III["beta2"]
    off = TABLE_III.index[beta2 >= np.minimum(beta1, (1 - beta1 - beta2).round(1))]
    claim = "Consistency and semantics always get greater weights than singularity."
    yield (
        "The three factors",
        "5.3",
        claim,
        f"Not in its own optimum for {listed(off)}",
        off.empty,
    )

    off = [
        f"{rival} on {PAPER_SETS[name]}"
        for name, rival in NAMED_IN_VI.items()
        if rival != "SM"
    ]
    claim = "For cold users SM works better than the other rivals on all data sets."
    yield "Cold users", "5.6", claim, f"Its Table VI names {listed(off)}", not off

    off = []
    for name, title in PAPER_SETS.items():
        ours = found[name]["statistics"].iloc[0][["items", "low", "high", "density"]]
        differs = abs(ours / TABLE_III.loc[name, ours.index] - 1) > 0.005
        off += [
            f"{title} {column} {value:.4g}" for column, value in ours[differs].items()
        ]
    claim = "The data sets have the items, the scales and the densities of Table III."
    yield "The data", "5.1", claim, f"In the data: {listed(off)}", not off


# %% jupyter={"source_hidden": true} tags=["definitions", "hide-input"]
# From marks to verdicts.
HOLDS = Verdict("holds", "good")
ONLY_THERE = Verdict("holds only under the paper's protocol", "mixed")
ONLY_FAIRLY = Verdict("holds only under the fair protocol", "mixed")
UNSETTLED = Verdict("unsettled", "mixed")
FAILS = Verdict("does not hold", "bad")
ERRATUM = Verdict("erratum", "bad")
UNTESTED = Verdict("cannot be tested here", "none")
VERDICTS = [HOLDS, ONLY_THERE, ONLY_FAIRLY, UNSETTLED, FAILS, ERRATUM, UNTESTED]


def verdict(theirs, fair):
    if set(fair) == {"✓"}:
        return HOLDS if set(theirs) == {"✓"} else ONLY_FAIRLY
    if set(fair) <= {"✓", "?"}:
        return UNSETTLED
    return ONLY_THERE if set(theirs) == {"✓"} else FAILS


def marked(protocols, claim):
    """Return a cell's text and marks. A claim without data sets pools them."""
    checks = {PAPER_SETS[name]: claim.check(protocols[name]) for name in claim.datasets}
    checks = checks or {"Pooled": claim.check(protocols.values())}
    lines = [f"{mark} {name} {figure}" for name, (figure, mark) in checks.items()]
    return "\n".join(lines), [mark for _, mark in checks.values()]


def ledger(found):
    theirs = {name: PaperProtocol(found[name]) for name in ALL}
    fair = {name: FairProtocol(found[name]) for name in ALL}
    rows = []
    for topic, claims in CLAIMS.items():
        for claim in claims:
            figures, marks = zip(
                marked(theirs, claim), marked(fair, claim), strict=True
            )
            rows.append((topic, claim.section, claim.words, verdict(*marks), *figures))
    for section, claims in {"4.1": on_table_ii(), "4.2": on_strangers()}.items():
        for words, figure, fits in claims:
            rows.append(
                ("Small examples", section, words, HOLDS if fits else FAILS, figure, "")
            )
    for topic, section, words, figure, fits in against_itself(found):
        rows.append((topic, section, words, HOLDS if fits else ERRATUM, figure, ""))
    rows.append(
        (
            "The data",
            "5.1",
            "Every result on Flixster.",
            UNTESTED,
            "Its sample is unpublished",
            "",
        )
    )
    columns = [
        "topic",
        "section",
        "the paper says",
        "verdict",
        "paper's protocol",
        "fair protocol",
    ]
    return pd.DataFrame(rows, columns=columns)


THEIR_WAY = "paper's rivals, its protocol"
GROUPS = {
    "paper's rivals, fair protocol": "in the paper",
    "rivals that it left out": "left out",
    "no neighbours at all": "no neighbours",
}


def against_groups(results):
    theirs, fair = PaperProtocol(results), FairProtocol(results)
    best = min(RIVALS, key=theirs.error)
    gap = theirs.error("BS") - theirs.error(best)
    yield THEIR_WAY, best, gap, np.nan, np.nan, theirs.test(best)
    for group, kind in GROUPS.items():
        rows = results["fair"].query(
            f"view == 'all' and kind == '{kind}' and measure != 'BS'"
        )
        best = min(rows["measure"], key=fair.error)
        gap = fair.gaps.loc[best, "all", "mae"]
        is_ahead = gap["difference"] <= 0
        result = (
            weakest(map(fair.test, rows["measure"])) if is_ahead else gap["verdict"]
        )
        yield group, best, gap["difference"], gap["low"], gap["high"], result


def overview(found):
    rows = [
        (PAPER_SETS[name], *row) for name in ALL for row in against_groups(found[name])
    ]
    columns = ["data", "against", "rival", "difference", "low", "high", "verdict"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(significant=table["verdict"].isin(["better", "worse"]))


# %% [markdown]
# ## The main claim
#
# Is BS the most accurate measure? Each panel sets it against the best of a group, with
# user-based neighbours. The first is the paper's own comparison, with its printed betas
# and the $c$ of its Table III. The others are fair ones, in which BS's betas and $c$
# are tuned, with 95% intervals. Left of the line BS is better, and a filled mark is
# significant.

# %% jupyter={"source_hidden": true} tags=["hide-input", "overview"]
everything = gather(workspace, NEEDED)
found = {name: everything[name] for name in ALL}
main = overview(found)

axes = panels(2, 2, height=2.5, sharey=True)
for ax, (title, rows) in zip(axes, main.groupby("against", sort=False), strict=True):
    for place, row in enumerate(rows.itertuples()):
        interval(ax, row, place, colour(row.rival))
        name = ax.annotate(
            row.rival, (row.difference, place), (0, 6), textcoords="offset points"
        )
        name.set(size=8, ha="center", bbox={"color": "white", "pad": 0.5})
    ax.axvline(0, color="#444444", lw=1, zorder=1)
    ax.margins(x=0.3)
    ax.locator_params("x", nbins=3)
    ax.set_yticks(range(len(rows)), rows["data"])
    ax.set(title=title, ylim=(len(rows) - 0.5, -0.9))
axes[0].figure.supxlabel("MAE of BS minus that of the group's best", size="medium")
finish()


# %% jupyter={"source_hidden": true} tags=["definitions", "hide-input"]
def abstaining(found):
    """Name the data sets on which the user's mean, BS's own fallback, beats BS."""
    fair = {PAPER_SETS[name]: FairProtocol(found[name]) for name in ALL}
    return [name for name, p in fair.items() if p.error("User mean") < p.error("BS")]


# %% jupyter={"source_hidden": true} tags=["hide-input"]
WORDS = {"better": Verdict("BS wins", "good"), "worse": Verdict("BS loses", "bad")}
cells = main.assign(
    cell=[WORDS.get(word, Verdict(word, "none")) for word in main["verdict"]]
)
cells = cells.pivot(index="data", columns="against", values="cell")
show(cells.loc[list(PAPER_SETS.values()), [THEIR_WAY, *GROUPS]], index=True)

wins = main[main["verdict"] == "better"]
fairly, *outside = GROUPS
fair_wins = wins.loc[wins["against"] == fairly, "data"]
hollow = [name for name in fair_wins if name in abstaining(found)]
beaten = main.query("against in @outside and verdict == 'worse'")["data"].nunique()
caveat = (
    f" On {listed(hollow)}, though, it wins by abstaining: its own fallback beats it."
)
finding(
    f"Scored the paper's way, BS beats its seven rivals on "
    f"{sum(wins['against'] == THEIR_WAY)} of its {len(ALL)} public data sets. With "
    f"every measure tuned and scored on all ratings, it does so on {len(fair_wins)}."
    f"{caveat if hollow else ''} On {beaten} of the five it loses to a rival that the "
    "paper leaves out, or to a predictor without neighbours.",
    headline=True,
)


# %% [markdown]
# A fair win needs a second look where a measure seldom answers. On all ratings, it then
# gets the fallback's score. If the fallback is better than any neighbour, the measure
# that abstains most will win. So the next table has BS's coverage, the MAE of its
# fallback, and its place among the paper's eight measures on the ratings that every
# measure covers.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def second_look(results):
    rows = results["fair"].query("view == 'all'").set_index("measure")
    place = rows.loc[["BS", *RIVALS], "mae_common"].rank()["BS"]
    return {
        "coverage": f"{rows['coverage']['BS']:.0%}",
        "BS": rows["mae"]["BS"],
        "user's mean": rows["mae"]["User mean"],
        "common ratings": int(rows["n_common"]["BS"]),
        "place on those": int(place),
    }


show(
    pd.DataFrame({"data": PAPER_SETS[name], **second_look(found[name])} for name in ALL)
)

# %% [markdown]
# On BookCrossing, BS answers for less than a fifth of the ratings, and would do better
# never to answer. Where all measures answer, it is in the lower half. So that win shows
# caution, and not a better choice of neighbours.
#
# ## What the paper does not test
#
# The paper takes away each correction, but never the posterior. [Chapter
# 8](08_corrections.ipynb#Taking-away-the-posterior) does, and explains the result. The
# table has the MAE of BS minus that of chance correlation alone, so below 0 the
# posterior helps. The first three columns are at $K = 50$, and the last is under the
# fair protocol, where the rest of BS was tuned with the posterior in it.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
parts = gather(workspace, ["parts"])
at_50 = "other == 'Chance alone' and k == 50 and metric == 'mae' and view == 'all'"
gaps = {
    title: parts[name]["parts"].query(at_50).set_index("setting")["difference"]
    for name, title in PAPER_SETS.items()
}
gaps = pd.DataFrame(gaps).T.rename_axis("data")
gaps["tuned"] = [
    FairProtocol(found[name]).gaps["difference"].get(("No posterior", "all", "mae"))
    for name in ALL
]
show(gaps, index=True)
as_printed = gaps[["default betas", "printed betas"]].abs().max(axis=None)
finding(
    "With the paper's c, the posterior that gives BS its name changes the MAE by at "
    f"most {as_printed:.4f} on any of the five: chance correlation does the work. "
    f"With c = 0 it is worth up to {-gaps['c = 0'].min():.4f}.",
    headline=True,
)

# %% [markdown]
# ## Claim by claim
#
# A claim **holds** if it has a ✓ on every data set that it names, under both protocols.
# A figure is a gap in MAE, unless the claim names RMSE: the measure named first minus
# the other, so below 0 the first is better. The ± is half of its 95% interval. ✓ is as
# claimed, ≈ is level, ? changes with the seed, and ✗ is the other way.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
claims = ledger(found)
count = {each: sum(cell == each for cell in claims["verdict"]) for each in VERDICTS}
show(pd.DataFrame({"verdict": list(count), "claims": list(count.values())}))
is_small = claims["topic"] == "Small examples"
small = sum(cell == HOLDS for cell in claims["verdict"][is_small])
finding(
    f"Of {len(claims)} claims, {count[HOLDS] - small} hold on real data under both "
    f"protocols, and {small} more are small examples that check out. "
    f"{count[ONLY_THERE]} hold only under the paper's protocol, and "
    f"{count[ONLY_FAIRLY]} only under the fair one. {count[FAILS]} do not hold on "
    f"every data set that they name. The rest: {count[UNSETTLED]} unsettled, "
    f"{count[ERRATUM]} errata and {count[UNTESTED]} that cannot be tested.",
    headline=True,
)


def show_topic(topic, evidence):
    rows = claims[claims["topic"] == topic]
    words = rows["the paper says"] + " (section " + rows["section"] + ")"
    table = rows.drop(columns=["topic", "section"]).assign(**{"the paper says": words})
    table = table.loc[:, (table != "").any()]
    show(table.assign(evidence=[evidence] * len(table)), cards=True)


# %% [markdown]
# Many claims that do not hold miss on one data set, by a few thousandths, and the
# paper's folds are unknown.
#
# ### All users

# %% jupyter={"source_hidden": true} tags=["hide-input"]
show_topic("All users", Link("Figure 6", "#Figure-6-and-Table-V"))

# %% [markdown]
# ### Cold users

# %% jupyter={"source_hidden": true} tags=["hide-input"]
show_topic("Cold users", Link("Figure 7", "#Figure-7-and-Table-VI"))

# %% [markdown]
# ### Niche items
#
# The paper has no test for niche items, so under its protocol these claims go by the
# gap alone. Under the fair one, a gap of BS whose interval holds 0 is noise, and gets
# ≈.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
show_topic("Niche items", Link("Figure 8", "#Figure-8"))

# %% [markdown]
# ### The three factors

# %% jupyter={"source_hidden": true} tags=["hide-input"]
show_topic("The three factors", Link("Figure 4", "#Figure-4-and-Table-IV"))

# %% [markdown]
# ### The corrections and the prior

# %% jupyter={"source_hidden": true} tags=["hide-input"]
show_topic("The corrections and the prior", Link("Figure 5", "#Figure-5"))

# %% [markdown]
# ### Matrix factorisation
#
# The paper's footnote 13 compares with LibRec's published figures for BiasedMF, on
# other folds. Our rival is the same model as Surprise has it, under the name SVD, and
# [tuned inside our training folds](../reports/results/svd.csv).

# %% jupyter={"source_hidden": true} tags=["hide-input"]
show_topic(
    "Matrix factorisation",
    Link("Chapter 14", "14_blend.ipynb#Against-matrix-factorisation"),
)

# %% [markdown]
# ### Small examples
#
# Two more slips change no verdict. Table II's BS-1 for a6 is 0.335, and not 0.336. And
# the mean of 0.54 on random vectors is before the system bias is subtracted.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
show_topic("Small examples", Link("Chapters 4 and 5", "04_table_ii.ipynb"))

# %% [markdown]
# ### The data
#
# An **erratum** is a statement that the paper's own numbers, or its own data,
# contradict.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
show_topic("The data", Link("Table III", "#Table-III"))

# %% [markdown]
# ## How a claim is checked
#
# The paper's protocol has the printed settings and scores covered ratings. It averages
# errors over $K$, and tests with the t-test across $K$. The fair protocol has tuned
# settings, scores all ratings, and tests with the bootstrap over users.
#
# | Mark | Where the paper claims significance | Where it only states an order |
# |---|---|---|
# | ✓ | Significant, as claimed | In the claimed order |
# | ≈ | A tie | Level, or the other way by less than 0.001 |
# | ? | A win on some seeds only | |
# | ✗ | Significant, the other way | The other way |
#
# We read "comparable" as a gap under 0.005. That margin and the 0.001 are for a scale
# of 1 to 5, and grow with a data set's range. Claims about caPCC concern its power of
# 0.5, so the fair protocol scores them on all ratings without tuning it.
#
# Where BS must beat several rivals, a cell shows the one that decides its mark. "BS
# beats all seven" asks each of seven tests to pass, so luck cannot help it, and it
# needs no correction. A claim is **unsettled** if only a ? keeps it from holding under
# the fair protocol.
#
# Data sets that were not part of this run are shown from the results that are stored
# with bsim. `bsim study` computes them again.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
show(provenance(found))


# %% [markdown]
# ## The evidence
#
# Each part first redraws the paper's figure, on covered ratings, and repeats its t-test
# beside the printed one. A dash there means that the row is lost from our copy of the
# paper. Then come the fair protocol's intervals: BS minus each rival, so that left of
# the line BS is better.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def draw_curves(table, measures, view="all", datasets=ALL):
    axes = panels(len(datasets), 2, height=1.9, sharex=True)
    for name, row in zip(datasets, axes.reshape(-1, 2), strict=True):
        for ax, metric in zip(row, ["mae", "rmse"], strict=True):
            errors = by_k(found[name][table], view, metric)
            for measure in measures:
                line(ax, errors[measure], measure)
            ax.set(title=f"{PAPER_SETS[name]}, {metric.upper()}")
    for ax in axes[-2:]:
        ax.set(xlabel="K")
    finish(axes)


def t_tests(table, others, printed, printed_rmse, view="all"):
    rows = []
    for name in printed:
        ours = paper_test(found[name][table], "BS", others, view).drop(columns="p")
        theirs = [printed[name], printed_rmse.get(name)]
        ours["printed"] = [each and "{}, t = {}".format(*each) for each in theirs]
        ours.insert(0, "data", PAPER_SETS[name])
        rows.append(ours)
    show(pd.concat(rows))


def draw_intervals(others, view="all", datasets=ALL):
    gaps = {}
    for name in datasets:
        of_bs = FairProtocol(found[name]).gaps.xs(
            (view, "mae"), level=["view", "metric"]
        )
        gaps[PAPER_SETS[name]] = of_bs.loc[others].reset_index()
    forest(gaps, "MAE of BS minus the other's, under the fair protocol")


OTHERS = [*RIVALS, "Jaccard MSD", "Centred COS", "Baseline PCC", "Biases"]

# %% [markdown]
# ### Figure 6 and Table V
#
# All users. BS is the red line, and in MAE it runs below the rest everywhere but on
# Epinions. In the intervals, notice that the rivals which beat it are mostly those that
# the paper leaves out. The full tables are stored for each data set, such as
# FilmTrust's [curves](../reports/results/filmtrust/curves.csv), [fair
# scores](../reports/results/filmtrust/fair.csv) and
# [differences](../reports/results/filmtrust/differences.csv).

# %% jupyter={"source_hidden": true} tags=["hide-input"]
draw_curves("curves", ["BS", *RIVALS])
t_tests("curves", RIVALS, TABLE_V, RMSE_V)
draw_intervals(OTHERS)

# %% [markdown]
# ### Figure 7 and Table VI
#
# Cold users, of whom MovieLens has none. On the two sparse data sets the curves are
# nearly flat, since a cold user seldom has more than a few neighbours to choose from.
# In the intervals, the biases beat BS because they shrink a mean that rests on a few
# ratings.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
draw_curves("curves", ["BS", *RIVALS], COLD, WITH_COLD)
t_tests("curves", RIVALS, TABLE_VI, RMSE_VI, COLD)
draw_intervals(OTHERS, COLD, WITH_COLD)

# %% [markdown]
# ### Figure 8
#
# Niche items, for which $K$ makes no difference. The tables have both errors on covered
# ratings. The intervals are wide on the dense data sets, which have few such ratings.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
for metric in "mae", "rmse":
    covered = {
        title: by_k(found[name]["curves"], NICHE, metric).loc[50]
        for name, title in PAPER_SETS.items()
    }
    table = pd.DataFrame(covered).loc[["BS", *RIVALS]]
    show(table.rename_axis(metric.upper()), index=True)
draw_intervals(OTHERS, NICHE)

# %% [markdown]
# ### Figure 4 and Table IV
#
# The mixture with the printed betas, and each factor alone. The mixture is seldom far
# from the best single factor.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
draw_curves("factors", ["BS", *FACTORS])
t_tests("factors", FACTORS, TABLE_IV, RMSE_IV)
draw_intervals(FACTORS)

# %% [markdown]
# ### Figure 5
#
# The corrections. Only the curve without chance correlation leaves the others by much.
# Under the fair protocol, most folds choose a BS without the system bias.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
variants = ["No chance correlation", "No system bias", "Uniform prior"]
draw_curves("variants", ["BS", *variants])
draw_intervals([*variants, "With system bias"])

# %% [markdown]
# ### Table III
#
# MovieLens 1M's printed 3,952 is its highest id, and not its number of rated items.
# FilmTrust's ratings run from 0.5 to 4. The densities are in per cent, and
# BookCrossing's is a tenth of the printed one.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
statistics = {
    PAPER_SETS[name]: results["statistics"] for name, results in found.items()
}
statistics = pd.concat(statistics, names=["data", None]).droplevel(1)
statistics["density"] *= 100
statistics["printed density"] = 100 * TABLE_III["density"].rename(PAPER_SETS)
show(statistics, 3, index=True)

# %% [markdown]
# ### Figure 3
#
# How many ratings the users have, as a share of each data set's users. MovieLens kept
# only users with at least 20. In BookCrossing most have fewer than five, which is why
# neighbours are so hard to find there.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
axes = panels(height=2.8)
for name, title in PAPER_SETS.items():
    users = found[name]["profiles"].set_index("ratings")["users"]
    line(axes[0], 100 * users / users.sum(), title, markevery=1)
axes[0].set(xlabel="ratings of a user", ylabel="% of the users")
axes[0].tick_params("x", labelsize=8)
finish(axes)

# %% [markdown]
# ## The readings that we chose
#
# The paper leaves these open. [The method](../docs/method.md) has the full rules.
#
# | Question | Our reading | Why |
# |---|---|---|
# | What is Equation 7, which our copy lacks? | The middle of the scale agrees with both sides | PIP, its source, has it so. The text instead calls the middle positive |
# | Which ratings are scored? | The paper's protocol scores covered ratings | Only that matches the conference curves |
# | Who are the neighbours? | The K most similar among the item's raters | It matches those curves |
# | Who wins a tie? | The lower user number | It matches them, at small K |
# | Which prior? | Learnt on data, and uniform on bare vectors | It matches them, and Table II |
# | How does MSD become a similarity? | 1 / d, and 1 where d = 0 | It matches them |
# | What does SM divide by? | All users, and the top of the scale | It matches them |
# | Whose Gaussian is in Equation 5? | The user's | The paper's example |
# | What does the t-test pair? | The ten values of K | Tables IV to VI have 9 degrees of freedom |
# | Which BS is in Figures 5 to 8? | The best betas, with delta = 0.04 | Section 5.4 fixes the betas first |
