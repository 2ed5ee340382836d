"""Recommender beside tuned EASE, RP3beta and iALS: python benchmarks/lists.py [DATA ...]

It writes reports/results/lists.csv, which chapter 16 reads.
"""

import sys

import list_rivals as rivals
import pandas as pd
from common import PAPER_SETS, at_an_edge, store

import bsim


def with_verdicts(table: bsim.TopN) -> pd.DataFrame:
    """Add Recommender's lead over each row, tested on its own."""
    gaps = table.differences("Recommender").set_index("other")
    gaps = gaps[["difference", "low", "high"]].assign(verdict=gaps["verdict_alone"])
    return table[["measure", "ndcg", "recall", "catalogue", "users"]].join(gaps, "measure")


def quality(data: str) -> pd.DataFrame:
    """Return one data set's rows."""
    models: dict[str, object] = {"Recommender": bsim.Recommender()}
    settings, edges = {}, {}
    for rival in rivals.RIVALS:
        family, settings[rival], models[rival] = rivals.best_of(data, rival)
        edges[rival] = at_an_edge(settings[rival], rivals.ladders_of(data, family))
    rows = with_verdicts(bsim.evaluate_top_n(*rivals.exam(data), models))
    rows.insert(0, "dataset", data)
    return rows.assign(
        settings=rows["measure"].map(settings), at_an_edge=rows["measure"].map(edges)
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or [*PAPER_SETS, "sample"]:
        store("lists", quality(name))
