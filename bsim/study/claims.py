"""The claims of the paper's section 5, each as a check on one data set: our figure, and whether it fits.

A gap is a difference in error; below 0 the first-named measure is better. A claim that BS
outperforms needs the protocol's test to agree. An order among the others goes by the gap alone.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..measures import PAPER
from ..paths import STORED_RESULTS
from .paper import FACTORS, by_k
from .printed import FULL, TABLE_III
from .protocols import Protocol

CLOSE = 0.005  # our reading of "comparable": a gap smaller than this
Check = Callable[[Protocol], tuple[str, bool]]

MOVIELENS, SPARSE = ("ml-100k", "ml-1m"), ("epinions", "bookcrossing")
DENSE, WITH_COLD = ("filmtrust", *MOVIELENS), ("filmtrust", *SPARSE)
NOT_EPINIONS = (*DENSE, "bookcrossing")
RIVALS, TRADITIONAL = [label for label in PAPER if label != "BS"], ["PCC", "COS", "MSD"]


class Claim(NamedTuple):
    section: str
    text: str
    datasets: Sequence[str]
    check: Check


def beats(others: Sequence[str], view: str = "all", metric: str = "mae") -> Check:
    def check(p: Protocol) -> tuple[str, bool]:
        best = min(others, key=lambda other: p.error(other, view, metric))
        gap = p.error("BS", view, metric) - p.error(best, view, metric)
        name = f" to {best}" if len(others) > 1 else ""
        return f"{gap:+z.4f}{name}", all(p.bs_beats(other, view, metric) for other in others)

    return check


def lower(one: str, other: str, view: str = "all", but_on: Sequence[str] = ()) -> Check:
    def check(p: Protocol) -> tuple[str, bool]:
        gap = p.error(one, view) - p.error(other, view)
        return f"{gap:+z.4f}", gap > 0 if p.dataset in but_on else gap < 0

    return check


def close(one: str, other: str, view: str = "all") -> Check:
    def check(p: Protocol) -> tuple[str, bool]:
        gap = p.error(one, view) - p.error(other, view)
        return f"{gap:+z.4f}", abs(gap) < CLOSE

    return check


def ranked(among: Sequence[str], place: int, expected: Callable[[str], str], view: str = "all") -> Check:
    def check(p: Protocol) -> tuple[str, bool]:
        found = sorted(among, key=lambda measure: p.error(measure, view))[place]
        return found, found == expected(p.dataset)

    return check


def _table_iii(p: Protocol) -> tuple[str, bool]:
    ours, printed = p.results["statistics"].iloc[0], TABLE_III.loc[p.dataset]
    off = [name for name in ("users", "items", "ratings", "low", "high") if abs(ours[name] / printed[name] - 1) > 0.005]
    off += ["c"] if round(ours["c"], 1) != printed["c"] else []
    return ", ".join(f"{name} {ours[name]:.4g}" for name in off) or "as printed", not off


def _cold_share(p: Protocol) -> tuple[str, bool]:
    share = p.results["statistics"]["cold"][0]
    low, high = {"filmtrust": (0, 0.2), "epinions": (0.35, 0.45), "bookcrossing": (0.75, 0.85)}[p.dataset]
    return f"{share:.0%}", low <= share <= high


def _grid(p: Protocol) -> pd.Series:
    return p.results["grid"].query("scored == @p.scored").set_index(["beta1", "beta2"])["mae"]


def _printed_betas(p: Protocol) -> tuple[str, bool]:
    gap = _grid(p)[tuple(TABLE_III.loc[p.dataset, ["beta1", "beta2"]])] - _grid(p).min()
    return "{:+z.4f} to ({:g}, {:g})".format(gap, *_grid(p).idxmin()), gap < CLOSE


def _singularity_least(p: Protocol) -> tuple[str, bool]:
    one, two = _grid(p).idxmin()
    return f"({one:g}, {two:g})", two <= min(one, round(1 - one - two, 1))


def _same_at_each_k(p: Protocol) -> tuple[str, bool]:
    winners = by_k(p.results["factors"], scored=p.scored)[list(FACTORS)].idxmin(axis=1)
    return f"{(winners == winners[10]).sum()} of {len(winners)}", winners.nunique() == 1


def _newer_lead(p: Protocol) -> tuple[str, bool]:
    gap = max(map(p.error, ["PIP", "SM"])) - min(map(p.error, TRADITIONAL))
    return f"{gap:+z.4f}", (gap < 0) == (p.dataset in MOVIELENS)


def _against_svd(metric: str, behind: bool) -> Check:
    def check(p: Protocol) -> tuple[str, bool]:
        gap = p.error("BS", metric=metric) - svd_results().loc[p.dataset, metric]
        return f"{gap:+z.4f}", (gap > CLOSE) == behind

    return check


def _near_the_best(p: Protocol) -> tuple[str, bool]:
    gaps = np.array([p.error("BS", metric=m) - min(p.error(r, metric=m) for r in RIVALS) for m in ("mae", "rmse")])
    return "{:+z.4f}, {:+z.4f}".format(*gaps), bool((gaps < CLOSE).all())


def svd_results() -> pd.DataFrame:
    """Surprise's SVD, tuned and scored on the study's folds by benchmarks/accuracy.py."""
    return pd.read_csv(STORED_RESULTS / "svd.csv", index_col="dataset")


CLAIMS = [
    Claim("3.1", "The uniform prior works as well as the learnt one.", FULL, close("Uniform prior", "BS")),
    Claim("5.1", "Table III's counts, scales and c.", FULL, _table_iii),
    Claim(
        "5.1",
        "Users with under 5 ratings: below 20% of FilmTrust, about 40% of Epinions, 80% of BookCrossing.",
        WITH_COLD,
        _cold_share,
    ),
    Claim("5.3", "The printed betas are the best of the grid at K = 10 (we accept comparable).", FULL, _printed_betas),
    Claim(
        "5.3",
        "The combination beats each factor alone on FilmTrust and MovieLens, in MAE.",
        DENSE,
        beats(list(FACTORS)),
    ),
    Claim("5.3", "The same in RMSE.", DENSE, beats(list(FACTORS), metric="rmse")),
    Claim(
        "5.3",
        "Consistency alone is comparable with the combination on Epinions and BookCrossing.",
        SPARSE,
        close("Consistency", "BS"),
    ),
    Claim(
        "5.3",
        "The best single factor is semantics on MovieLens, and consistency elsewhere.",
        FULL,
        ranked(list(FACTORS), 0, lambda data: "Semantics" if data in MOVIELENS else "Consistency"),
    ),
    Claim(
        "5.3",
        "The worst is singularity on FilmTrust and MovieLens, and semantics elsewhere.",
        FULL,
        ranked(list(FACTORS), -1, lambda data: "Singularity" if data in DENSE else "Semantics"),
    ),
    Claim("5.3", "Singularity has the smallest weight in the best combination.", FULL, _singularity_least),
    Claim(
        "5.3", "Other K show the same trends: we count those where K = 10's best factor wins.", FULL, _same_at_each_k
    ),
    Claim("5.4", "Subtracting chance correlation helps on every data set.", FULL, beats(["No chance correlation"])),
    Claim(
        "5.4",
        "Dropping the system bias makes no discernible difference.",
        FULL,
        close("No system bias", "With system bias"),
    ),
    Claim("5.5", "BS outperforms PCC, COS and MSD on every data set.", FULL, beats(TRADITIONAL)),
    Claim("5.5", "MSD always lies between PCC and COS.", FULL, ranked(TRADITIONAL, 1, lambda _: "MSD")),
    Claim(
        "5.5",
        "PCC is better than COS on FilmTrust and MovieLens, and worse elsewhere.",
        FULL,
        lower("PCC", "COS", but_on=SPARSE),
    ),
    Claim("5.5", "The best rho for caPCC is 0.5.", FULL, lambda p: (f"{p.best_rho():g}", p.best_rho() == 0.5)),
    Claim("5.5", "caPCC slightly beats PCC on every data set.", FULL, lower("caPCC", "PCC")),
    Claim("5.5", "iufCOS works very much like COS.", FULL, close("iufCOS", "COS")),
    Claim("5.5", "SM is better than PIP, except on MovieLens 100K.", FULL, lower("SM", "PIP", but_on=["ml-100k"])),
    Claim("5.5", "PIP and SM both beat the traditional measures on MovieLens, and only there.", FULL, _newer_lead),
    Claim(
        "5.5",
        "Table V: BS significantly beats all seven rivals in MAE, except on Epinions.",
        NOT_EPINIONS,
        beats(RIVALS),
    ),
    Claim("5.5", "Table V: the same in RMSE.", NOT_EPINIONS, beats(RIVALS, metric="rmse")),
    Claim("5.5", "On Epinions BS is very close to SM.", ["epinions"], close("BS", "SM")),
    Claim("5.5", "On Epinions BS significantly beats the other six.", ["epinions"], beats(RIVALS[:-1])),
    Claim(
        "5.6",
        "Table VI: for cold users BS significantly beats all seven in MAE.",
        WITH_COLD,
        beats(RIVALS, "cold_users"),
    ),
    Claim("5.6", "Table VI: the same in RMSE, except on FilmTrust.", SPARSE, beats(RIVALS, "cold_users", "rmse")),
    Claim("5.6", "For cold users caPCC and PCC hardly differ.", WITH_COLD, close("caPCC", "PCC", "cold_users")),
    Claim(
        "5.6",
        "For cold users PCC is better than COS, except on Epinions.",
        WITH_COLD,
        lower("PCC", "COS", "cold_users", ["epinions"]),
    ),
    Claim("5.6", "For cold users PIP is worse than MSD.", WITH_COLD, lower("MSD", "PIP", "cold_users")),
    Claim(
        "5.6",
        "For cold users SM is the best of the seven rivals.",
        WITH_COLD,
        ranked(RIVALS, 0, lambda _: "SM", "cold_users"),
    ),
    Claim(
        "5.7",
        "On niche items BS outperforms all seven, except on Epinions.",
        NOT_EPINIONS,
        beats(RIVALS, "niche_items"),
    ),
    Claim("5.7", "On niche items caPCC is better than PCC.", FULL, lower("caPCC", "PCC", "niche_items")),
    Claim("5.7", "On niche items iufCOS is similar to COS.", FULL, close("iufCOS", "COS", "niche_items")),
    Claim("5.8", "BS is never more than slightly worse than the best of the seven (MAE, RMSE).", FULL, _near_the_best),
    Claim(
        "5.8",
        "User-based kNN is behind matrix factorisation (RMSE, against a tuned SVD), FilmTrust aside.",
        (*MOVIELENS, *SPARSE),
        _against_svd("rmse", behind=True),
    ),
    Claim("5.8", "On FilmTrust BS is competitive with it (MAE).", ["filmtrust"], _against_svd("mae", behind=False)),
    Claim("5", "Every result on Flixster: the paper's sample of it is unpublished.", [], _table_iii),
]
