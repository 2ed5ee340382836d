"""The ledger: each claim of sections 4 and 5, our figures under both protocols, and the verdict they give."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..evaluation.fair import LEFT_OUT, NO_NEIGHBOURS
from .analysis import table_ii, trends
from .claims import CLAIMS, RIVALS
from .printed import FULL, conference_curves
from .protocols import FairProtocol, PaperProtocol
from .store import Results

HOLDS, ONLY_THERE, FAILS, UNTESTED = VERDICTS = (
    "holds",
    "holds only under the paper's protocol",
    "does not hold",
    "cannot be tested here",
)
SHORT = dict(zip(FULL, ["FilmTrust", "ML-100K", "ML-1M", "Epinions", "BookCrossing"], strict=True))
THEIR_WAY, FAIR_WAY = "paper's rivals, paper's protocol", "paper's rivals, fair protocol"
COLUMNS = ["section", "the paper says", "paper's protocol", "fair protocol", "verdict"]


def verdict(paper: list[bool], fair: list[bool]) -> str:
    """From a check for each data set that the claim names. Conclusions rest on the fair protocol."""
    if not paper:
        return UNTESTED
    return HOLDS if all(fair) else ONLY_THERE if all(paper) else FAILS


def ledger(found: dict[str, Results]) -> pd.DataFrame:
    rows: list[tuple] = [
        (section, text, figure, "needs no ratings", verdict([fits], [fits]))
        for section, text, figure, fits in _section_4()
    ]
    protocols = [{name: kind(found[name]) for name in FULL if name in found} for kind in (PaperProtocol, FairProtocol)]
    for claim in CLAIMS:
        names = claim.datasets if set(claim.datasets) <= set(found) else []
        checks = [{name: claim.check(protocol[name]) for name in names} for protocol in protocols]
        figures = [
            "\n".join(f"{'✓' if fits else '✗'} {SHORT[name]} {figure}" for name, (figure, fits) in each.items())
            for each in checks
        ]
        rows.append((claim.section, claim.text, *figures, verdict(*([fits for _, fits in c.values()] for c in checks))))
    return pd.DataFrame(rows, columns=COLUMNS).sort_values("section", kind="stable", key=lambda s: s.replace("5", "6"))


def _section_4() -> Iterator[tuple[str, str, str, bool]]:
    cells = table_ii()
    ours = cells.pivot(index="id", columns="measure", values="ours")
    bs, most = ours["BS"], (cells["ours"] - cells["printed"]).abs().max()
    figure = f"{cells['agrees'].sum()} of {len(cells)} cells; the largest gap is {most:.4f}"
    yield "4.1", "Table II's values, to one unit in the last digit.", figure, most < 0.0011
    figure = f"BS is defined in {bs.count()} of {len(bs)} rows, PCC in {ours['PCC'].count()}"
    yield "4.1", "BS gives a value where PCC has none.", figure, bs.notna().all()
    figure = "{:.3f} > {:.3f}; {:.3f} > {:.3f}".format(*bs[["a1", "a7", "a2", "a8"]])
    yield "4.1", "More evidence gives a higher BS.", figure, bs["a1"] > bs["a7"] and bs["a2"] > bs["a8"]
    opposite = bs[["a3", "a4", "a9", "a10"]].max()
    yield "4.1", "Diametrically opposite ratings give 0.", f"at most {opposite:g}", opposite == 0
    gap = ours["BS-1"] - bs
    yield ("4.1", "Without chance correlation BS is larger.", f"by {gap.min():.3f} to {gap.max():.3f}", gap.min() >= 0)

    trend = trends(20_000).set_index(["measure", "length"])
    mean, sd = (trend[column].unstack("measure") for column in ("mean", "sd"))
    for measure, printed in {"PCC": 0.5, "COS": 0.82, "BS": 0.54}.items():
        settled, note = mean.loc[101:, measure].mean(), " before delta" * (measure == "BS")
        yield (
            "4.2",
            f"On random vectors {measure} settles at {printed}.",
            f"{settled:.3f}{note}",
            round(settled, 2) == printed,
        )
    spread = sd.loc[2:, "BS"]
    settled = spread.loc[101:].mean()
    figure = f"{settled:.3f} on long vectors; {spread.min():.2f} to {spread.max():.2f} from length 2"
    yield "4.2", "The sd of BS is around 0.22.", figure, abs(settled - 0.22) < 0.01
    figure = f"PCC {sd.loc[2, 'PCC']:.2f} at length 2, {sd.loc[20, 'PCC']:.2f} at 20; COS {sd.loc[20, 'COS']:.2f} at 20"
    fits = sd.loc[2, "PCC"] > spread.max() > sd.loc[20, "PCC"] > sd.loc[20, "COS"]
    yield "4.2", "PCC varies widely on short vectors, and COS very little.", figure, fits


def overview(found: dict[str, Results]) -> pd.DataFrame:
    """BS's MAE minus that of the best in each group of rivals, on each of the paper's full data sets."""
    rows: list[tuple] = []
    for name in (name for name in FULL if name in found):
        paper, fair = PaperProtocol(found[name]), FairProtocol(found[name])
        gaps = found[name]["differences"].query("reference == 'BS' and view == 'all' and metric == 'mae'")
        best = min(RIVALS, key=paper.error)
        gap = paper.error("BS") - paper.error(best)
        rows.append(
            (SHORT[name], THEIR_WAY, best, gap, np.nan, np.nan, paper.bs_beats(best) or paper.beats(best, "BS"))
        )
        groups = {FAIR_WAY: RIVALS, "rivals left out": LEFT_OUT, "no neighbours": NO_NEIGHBOURS}
        for group, others in groups.items():
            best = min(others, key=fair.error)
            rows.append(
                (
                    SHORT[name],
                    group,
                    best,
                    *gaps.set_index("other").loc[best, ["difference", "low", "high", "significant"]],
                )
            )
    return pd.DataFrame(rows, columns=["data", "against", "best rival", "difference", "low", "high", "significant"])


def beside_published(found: dict[str, Results]) -> pd.DataFrame:
    """Each published point with ours, and `gap`, ours minus theirs."""
    ours = []
    for name in (name for name in FULL if name in found):
        curves = pd.concat([found[name][table] for table in ("curves", "factors", "variants")])
        curves = curves.query("view == 'all' and scored == 'covered' and measure != 'BS'")
        # The conference version's BS has consistency alone.
        ours.append(
            curves[["measure", "k"]].replace("Consistency", "BS").assign(dataset=name, ours=curves["mae"].to_numpy())
        )
    both = conference_curves().merge(pd.concat(ours))
    return both.assign(gap=both["ours"] - both["mae"])
