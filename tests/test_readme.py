"""Each figure in the README's findings follows from the stored results."""

import re
from ast import literal_eval

import pandas as pd
from helpers import WORKBOOK, python_blocks, random_frame

from bsim.notebook import PAPER_SETS, STORED_RESULTS, definitions, gather

README = (WORKBOOK / "README.md").read_text("utf-8")
NUMBER = r"\d+(?:\.\d+)?"


def stored(name, index):
    return pd.read_csv(STORED_RESULTS / f"{name}.csv", index_col=index)


def about_the_paper():
    ledger = definitions(11)
    found = gather(None, ledger.NEEDED)
    points = definitions(10).beside_published(found).query("figure == 3")
    yield f"All {(points['gap'] <= 0.01).sum()} published points come out within 0.01"

    main = ledger.overview(found)
    fairly, *left_out = ledger.GROUPS
    wins = main[(main["against"] == fairly) & (main["verdict"] == "better")]
    losses = main[main["against"].isin(left_out) & (main["verdict"] == "worse")]
    yield f"BS beats the paper's rivals on {len(wins)} of {len(PAPER_SETS)} data sets"
    yield f"On {losses['data'].nunique()} it loses to something"

    (hollow,) = set(wins["data"]) & set(ledger.abstaining(found))
    yield f"on {hollow} only by abstaining"

    claims = ledger.ledger(found)
    holding = claims["topic"][[verdict == ledger.HOLDS for verdict in claims["verdict"]]]
    small = sum(holding == "Small examples")
    yield f"Of its {len(claims)} claims, {len(holding) - small} hold either way on real data"
    yield f"{small} more are small examples"

    parts = pd.concat(found[name]["parts"] for name in PAPER_SETS)
    gaps = parts.query("other == 'Chance alone' and k == 50 and metric == 'mae' and view == 'all'")
    is_unweighted = gaps["setting"] == "c = 0"
    yield f"chance correlation alone is within {gaps['difference'][~is_unweighted].abs().max():.3f}"
    yield f"gains up to {-gaps['difference'][is_unweighted].min():.3f}"
    alarms = [found[name]["null"]["false_alarms"][0] for name in PAPER_SETS]
    yield f"calls the first one better {min(alarms):.0%} to {max(alarms):.0%} of the time"


def about_our_models():
    svd = stored("svd", "dataset")["blend_verdict"]
    yield f"beats a tuned SVD on {(svd == 'better').sum()} of {len(svd)} data sets"
    records = stored("records", "dataset")
    yield "RMSE of {:.3f} on MovieLens 100K and {:.3f} on MovieLens 1M".format(*records["Factors"])
    yield "edges ahead, with {:.3f} and {:.3f}".format(*records["Blend"])
    published = records[["GLocal-K", "myFM with dates"]].min(axis=1)
    yield "figures that we know are {:.3f} and {:.3f}".format(*published)

    ease = stored("lists", "measure").loc["EASE", "verdict"].tolist()
    counts = map(ease.count, ["better", "tie", "worse"])
    yield "it wins on {} data sets, ties on {} and loses on {}".format(*counts)
    ndcg = stored("events", ["dataset", "measure"])["ndcg"]
    shop = ndcg["online-retail"]
    yield f"NDCG is {shop['Recommender'] / shop['Recently popular']:.1f} times that of recently"
    gowalla = ndcg["gowalla"]
    yield f"it is {gowalla['Recommender']:.3f}, where `implicit`'s ALS has {gowalla['ALS']:.3f}"
    settings = stored("events", ["dataset", "measure"])["settings"]["gowalla", "ALS"]
    yield f"at {literal_eval(settings)['factors']} factors"
    yield "published figures are 0.147 for EASE, 0.155 for LightGCN and 0.160 for BSPM"


def test_every_figure_of_the_findings_is_a_stored_one():
    section = README.partition("## Findings")[2].partition("![")[0]
    text = " ".join(re.sub(r"\(\[chapter.*?\)\)", "", section).split())
    for phrase in *about_the_paper(), *about_our_models():
        assert phrase in text
        text = text.replace(phrase, "")
    assert re.findall(NUMBER, text) == []


def test_its_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random_frame(0, 200, 250, 8000).to_csv("mine.csv", index=False)
    names = {}
    exec("\n".join(python_blocks(README)), names)
    assert len(names["model"].recommend(196)) == 10
